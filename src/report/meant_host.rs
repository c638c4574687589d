//! Suggests a corrected command when the user gave a host's PID or name in place of a server's. A host is never ended.
//!
//! For example, `sweep --pid 8` spares PID 8 if that is an editor, and the text here then suggests
//! `sweep --host-pid 8`, which selects the editor's servers. The suggestion is only printed.

use std::collections::HashSet;

use super::console;
use super::style::Style;
use super::words;
use crate::model::{Glob, Pid};
use crate::plan::{HostPid, Proposal, Selection};
use crate::verdict::Verdicts;

/// The command that is being corrected.
#[derive(Clone, Copy)]
pub enum Command {
    /// `list` or `tree`, by its name.
    Show(&'static str),
    Sweep,
    DryRun,
}

/// The command that the user typed, with what is needed to correct it.
pub struct Given<'a> {
    pub command: Command,
    pub selection: &'a Selection,
    pub verdicts: &'a Verdicts,
    pub style: &'a Style,
}

/// Whether the glob matches no running server's name, and matches the host of a running server.
pub fn names_only_a_host(glob: &Glob, verdicts: &Verdicts) -> bool {
    if verdicts.servers.iter().any(|server| glob.matches_any(&server.names.selectable)) {
        return false;
    }
    let by_host = Selection { hosts: vec![glob.clone()], ..Selection::default() };
    by_host.apply(verdicts, &Default::default()).is_ok_and(|selected| !selected.servers.is_empty())
}

impl Given<'_> {
    /// Returns the `--host` command for each `--server` that names a host.
    pub fn for_names(&self) -> String {
        let mut text = String::new();
        // The suggestion would replace the user's own `--host`, and so select servers that the user had left out.
        if !self.selection.hosts.is_empty() {
            return text;
        }
        for glob in self.selection.servers.iter().filter(|glob| names_only_a_host(glob, self.verdicts)) {
            let meant =
                Selection { servers: Vec::new(), hosts: vec![glob.clone()], ..self.selection.clone() };
            let host = words::option("--host", glob.as_str().to_owned());
            let sentence = format!(
                "To select the servers of {}{}:",
                self.style.text(glob.as_str()),
                self.sessions(&meant)
            );
            text += &self.style.suggest(&sentence, &self.corrected(["--server", "--host"], host, meant));
        }
        text
    }

    /// Returns a remark on how many running hosts the corrected selection `meant` covers, and whether one of them is an
    /// ancestor of this mcpreap. It is empty for a single host that is no ancestor.
    fn sessions(&self, meant: &Selection) -> String {
        let selection = Selection { idle_for: None, ..meant.clone() };
        let selected = selection.apply(self.verdicts, &Default::default()).unwrap_or_default();
        let hosts: HashSet<Pid> = selected.servers.iter().filter_map(|server| server.host_pid()).collect();
        let mut remark = String::new();
        if hosts.len() > 1 {
            remark += &format!(" in all its {} sessions", hosts.len());
        }
        if hosts.iter().any(|host| self.verdicts.snapshot.caller.ancestors.contains(host)) {
            remark += ", including the session that runs this command";
        }
        remark
    }

    /// Returns the lines for stderr that give the `--host-pid` command. `None` unless `pid` is a host that has
    /// servers, is in no server's tree, and no `--host-pid` was given.
    pub fn for_pid(&self, pid: Pid) -> Option<String> {
        if !self.verdicts.hosted.contains_key(&pid) || self.verdicts.server_of(pid).is_some() {
            return None;
        }
        if !self.selection.host_pids.is_empty() {
            return None;
        }
        let meant =
            Selection { pids: Vec::new(), host_pids: vec![HostPid::Given(pid)], ..self.selection.clone() };
        let command =
            self.corrected(["--pid", "--host-pid"], words::option("--host-pid", pid.to_string()), meant);
        let why =
            format!("PID {pid} was spared: it is a host, and a host is never ended. To end its servers:");
        Some(format!("{}  {command}\n", console::complaint(&why)))
    }

    /// Returns the given command with `added` in place of every option in `removed`. A sweep also gets the
    /// `--include-*` options that it needs to end the servers of the corrected selection `meant`.
    fn corrected(&self, removed: [&str; 2], added: Vec<String>, meant: Selection) -> String {
        let mut options = words::without_options(&self.style.repeated, &removed);
        options.extend(added);
        if let Command::Show(name) = self.command {
            return self.style.suggestion(name, options);
        }
        let include = Proposal::new(&meant, self.verdicts).include;
        options.extend(words::options(include).into_iter().map(str::to_owned));
        if matches!(self.command, Command::DryRun) {
            options.push("--dry-run".to_owned());
        }
        self.style.sweep_command(options)
    }
}
