//! Decides whether wrapping an entry would break or weaken it. The facts about a host are in its row of the rules,
//! and those about Windows are in `windows_command`.
//!
//! Wrapping is what `setup` does: it puts `mcpreap wrap` in front of the entry's command, so that the host sees mcpreap
//! as the command. An entry with a `SkipReason` is left unwrapped, unless the user overrides that.

use std::io::Read;
use std::path::{Path, PathBuf, is_separator};
use std::sync::Arc;

use itertools::Itertools;

use super::windows_command::{has_no_console, is_hidden_by_path, is_script, may_rely_on_cmd, starts_wsl};
use crate::config::{HostRule, Rules, SyncedFile};
use crate::files::{RegularFile, SafePath, find_in_folders};
use crate::hosts::entry::Entry;
use crate::model::paths;
use crate::model::text::{basename, has, readable, readable_path};

/// Folders that are on the PATH of any host, however it was started.
const SYSTEM_FOLDERS: &[&str] = &["/usr/bin", "/bin"];
/// How much of a `#!` line Linux reads.
const SHEBANG_BYTES: u64 = 256;

/// Why an entry should not be wrapped.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SkipReason {
    /// The host runs the entry on another machine, which lacks mcpreap's path.
    Remote,
    /// The host copies the file to the user's other machines.
    Synced { host: String },
    /// The host looks the package up in a list of malware, but only if it sees this command.
    MalwareCheck { host: String, command: String },
    /// The host finds the command, or its interpreter, in a folder that may not be on PATH.
    FoundByHost { host: String, command: String },
    /// The host starts this command in a special way.
    SpecialCommand { host: String, command: String },
    /// The host leaves out a plugin's server while this entry has the same command line. After wrapping, both start.
    ReplacesPlugin { host: String, plugin: String },
    /// Privacy permissions, such as macOS's Full Disk Access, were granted to the command, and not to mcpreap.
    Permissions { host: String },
    /// The server runs in WSL, where a Windows process can neither see nor end it.
    Wsl,
    /// On Windows, the command is a script for which only the host finds an interpreter.
    Script { command: String },
    /// On Windows, the words have variables or operators of cmd, through which the host may start them.
    CmdSyntax,
    /// On Windows, the command has no console, and `wrap` in front of it may get one with a window.
    NoConsole { command: String },
    /// On Windows, the entry sets a PATH that does not lead to its command.
    HiddenByPath { command: String },
}

impl SkipReason {
    /// Whether `setup --server NAME` wraps the entry all the same.
    pub fn can_be_overridden(&self) -> bool {
        *self != Self::Remote
    }

    /// Whether the path in the entry is also run on other machines.
    pub fn involves_other_machines(&self) -> bool {
        matches!(self, Self::Remote | Self::Synced { .. })
    }
}

/// Why the entry should not be wrapped, whether or not it already is.
///
/// Only the plugins' entries among `others` count, so a caller may pass every entry that it knows.
pub fn skip_reason(entry: &Entry, others: &[Arc<Entry>], rules: &Rules) -> Option<SkipReason> {
    skip_reason_on(std::env::consts::OS, entry, others, rules)
}

/// `skip_reason` on the operating system with this name.
fn skip_reason_on(system: &str, entry: &Entry, others: &[Arc<Entry>], rules: &Rules) -> Option<SkipReason> {
    if entry.is_remote {
        return Some(SkipReason::Remote);
    }
    let commands =
        server_command_lines(entry).into_iter().filter_map(|line| line.into_iter().next()).collect_vec();
    for row in rules.rows_of_hosts(&entry.hosts) {
        let host = row.name.clone();
        if row.wrapping.synced.iter().any(|synced| is_synced(entry, synced)) {
            return Some(SkipReason::Synced { host });
        }
        if let Some(reason) = commands.iter().find_map(|command| reason_of_command(command, entry, row)) {
            return Some(reason);
        }
        if let Some(plugin) = replaced_plugin(entry, others, row) {
            return Some(SkipReason::ReplacesPlugin { host, plugin });
        }
        if has(&row.wrapping.permissions_on, system) {
            return Some(SkipReason::Permissions { host });
        }
    }
    if system == "windows" { reason_on_windows(entry) } else { None }
}

/// Why the entry's command would not work behind `wrap` on Windows, under any host.
fn reason_on_windows(entry: &Entry) -> Option<SkipReason> {
    let readings = server_command_lines(entry);
    if readings.iter().any(|words| starts_wsl(words)) {
        return Some(SkipReason::Wsl);
    }
    // `risk_of_command` refuses a whole command line with an operator on every system. It gets no skip reason here,
    // which would suggest that `--server` can override the refusal.
    let is_shell_line =
        entry.words.first().is_some_and(|line| line.contains(' ') && line.contains(['&', '|', '<', '>']));
    if !is_shell_line && readings.iter().any(|words| may_rely_on_cmd(words)) {
        return Some(SkipReason::CmdSyntax);
    }
    // The reasons below print the command's last path component. A command with a space that is no file may be a whole
    // command line, which may end in a secret, so it gets none of them.
    readings.iter().filter_map(|words| words.first()).find_map(|command| {
        let path = resolved(entry, command).map_or_else(|| command.clone(), readable_path);
        let is_one_path = !command.contains(char::is_whitespace) || Path::new(&path).is_file();
        if !is_one_path {
            return None;
        }
        let name = basename(command).to_owned();
        if is_script(&path) {
            Some(SkipReason::Script { command: name })
        } else if is_hidden_by_path(command, &entry.env) {
            Some(SkipReason::HiddenByPath { command: name })
        } else if has_no_console(&path) {
            Some(SkipReason::NoConsole { command: name })
        } else {
            None
        }
    })
}

/// The entry's `command_lines` or, if it is wrapped, the one behind `wrap`.
fn server_command_lines(entry: &Entry) -> Vec<Vec<String>> {
    match entry.wrapped_words() {
        Some(words) => vec![words],
        None => entry.command_lines(),
    }
}

/// Why the host of `row` must see this command, and not mcpreap, as the entry's command.
fn reason_of_command(command: &str, entry: &Entry, row: &HostRule) -> Option<SkipReason> {
    let (host, name) = (row.name.clone(), basename(command).to_owned());
    if is_among(&row.wrapping.checked_commands, command) {
        return Some(SkipReason::MalwareCheck { host, command: name });
    }
    if !command.contains(is_separator) && is_among(&row.wrapping.special_commands, command) {
        return Some(SkipReason::SpecialCommand { host, command: name });
    }
    if is_found_by_host(command, entry, row) {
        return Some(SkipReason::FoundByHost { host, command: name });
    }
    None
}

/// Whether the command is one of these programs, or a path of one.
fn is_among(programs: &[String], command: &str) -> bool {
    programs.iter().any(|program| paths::names_program(command.as_bytes(), program))
}

/// Whether the command starts only because the host searches beyond PATH, or adds to it.
fn is_found_by_host(command: &str, entry: &Entry, row: &HostRule) -> bool {
    let wrapping = &row.wrapping;
    let is_searched_for = is_among(&wrapping.searched_commands, command);
    if !command.contains(is_separator) {
        let mut folders = wrapping.searched_folders.iter().filter_map(|folder| resolved(entry, folder));
        return is_searched_for
            || folders.any(|folder| find_in_folders(folder.as_os_str(), command, Path::is_file).is_some());
    }
    if !wrapping.adds_folder_to_path {
        return false;
    }
    let Some(path) = resolved(entry, command) else { return is_searched_for };
    if path.parent().is_some_and(|folder| SYSTEM_FOLDERS.iter().any(|system| folder == Path::new(system))) {
        return false;
    }
    is_searched_for || interpreter_on_path(&path).is_some_and(|name| path.with_file_name(name).is_file())
}

/// The absolute path that a word of the entry stands for.
fn resolved(entry: &Entry, word: &str) -> Option<PathBuf> {
    entry.resolve(word, &|_| None).path_for(b"").filter(|path| path.is_absolute())
}

/// The program that a script's `#!/usr/bin/env PROGRAM` line looks for on PATH.
fn interpreter_on_path(script: &Path) -> Option<String> {
    let opened = RegularFile::open(&SafePath::to(script).ok()?).ok()?;
    let mut head = Vec::new();
    opened.file.take(SHEBANG_BYTES).read_to_end(&mut head).ok()?;
    let line = readable(head.strip_prefix(b"#!")?.split(|&byte| byte == b'\n').next()?);
    let mut words = line.split_whitespace();
    if basename(words.next()?) != "env" {
        return None;
    }
    words.find(|word| !word.starts_with('-') && !word.contains(['=', '/'])).map(str::to_owned)
}

/// Whether the entry is in this file, and the host's sync is turned on.
fn is_synced(entry: &Entry, synced: &SyncedFile) -> bool {
    let Some(file) = entry.origin.path() else { return false };
    file.ancestors().skip(1).any(|folder| {
        let is_that_file = file
            .strip_prefix(folder)
            .is_ok_and(|below| paths::matches_any(std::slice::from_ref(&synced.file), &readable_path(below)));
        is_that_file && folder.join(&synced.marker).exists()
    })
}

/// The name of the host's plugin that has a server with the entry's command line.
fn replaced_plugin(entry: &Entry, others: &[Arc<Entry>], row: &HostRule) -> Option<String> {
    if !row.wrapping.replaces_equal_plugin || entry.origin.plugin.is_some() {
        return None;
    }
    let lines = server_command_lines(entry);
    let mut equal =
        others.iter().filter(|other| other.hosts.contains(&row.name) && lines.contains(&other.words));
    equal.find_map(|other| Some(other.origin.plugin.as_ref()?.name.clone()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::for_tests;

    fn entry(host: &str, line: &str) -> Entry {
        Entry { hosts: vec![host.to_owned()], words: shlex::split(line).unwrap(), ..Entry::default() }
    }

    fn reason(entry: &Entry) -> Option<SkipReason> {
        skip_reason_on("linux", entry, &[], for_tests())
    }

    #[test]
    fn a_command_has_the_same_reason_bare_and_wrapped() {
        for (host, line, expected) in [
            ("hermes", "npx -y a", "MalwareCheck"),
            ("hermes", "/opt/bin/pipx run a", "MalwareCheck"),
            ("hermes", "node a.js", "FoundByHost"),
            ("hermes", "/nvm/v22/bin/npm exec a", "FoundByHost"),
            ("hermes", "/usr/bin/node a.js", if cfg!(unix) { "None" } else { "FoundByHost" }),
            ("hermes", "python3 npx", "None"),
            ("goose", "uvx a", "MalwareCheck"),
            ("goose", "pipx run a", "None"),
            ("opencode", "opencode x a", "SpecialCommand"),
            ("opencode", "npx a", "None"),
            ("claude-code", "npx a", "None"),
        ] {
            let bare = reason(&entry(host, line));
            assert!(format!("{bare:?}").contains(expected), "{host} {line}: {bare:?}");
            assert_eq!(reason(&entry(host, &format!("/bin/mcpreap wrap -- {line}"))), bare);
            assert_eq!(reason(&entry(host, &format!("'/bin/mcpreap wrap -- {line}'"))), bare);
        }
    }

    #[test]
    #[cfg(unix)]
    fn a_program_that_only_its_host_can_start_is_known_by_its_files() {
        use crate::hosts::Origin;

        let home = tempfile::tempdir().unwrap();
        for (file, text) in [
            (".npm-global/bin/notes", "#!/usr/bin/env node\n"),
            ("nvm/bin/notes", "#!/usr/bin/env -S node --no-warnings\n"),
            ("nvm/bin/direct", "#!/usr/bin/node\n"),
            ("nvm/bin/node", ""),
        ] {
            let file = home.path().join(file);
            std::fs::create_dir_all(file.parent().unwrap()).unwrap();
            std::fs::write(file, text).unwrap();
        }
        let origin = Arc::new(Origin { home: Some(home.path().to_owned()), ..Origin::default() });
        let is_skipped =
            |host, line| reason(&Entry { origin: origin.clone(), ..entry(host, line) }).is_some();
        assert!(is_skipped("goose", "notes") && is_skipped("hermes", "${HOME}/nvm/bin/notes"));
        assert!(!is_skipped("goose", "other") && !is_skipped("goose", "${HOME}/nvm/bin/notes"));
        assert!(!is_skipped("hermes", "${HOME}/nvm/bin/direct"));
        assert!(!is_skipped("hermes", "${HOME}/.npm-global/bin/notes"));
    }

    #[test]
    fn claude_desktops_entries_are_skipped_on_macos_alone() {
        let on = |system, host| skip_reason_on(system, &entry(host, "uvx a"), &[], for_tests());
        assert_eq!(
            on("macos", "claude-desktop"),
            Some(SkipReason::Permissions { host: "claude-desktop".into() })
        );
        assert_eq!([on("linux", "claude-desktop"), on("macos", "claude-code")], [None, None]);
    }
}
