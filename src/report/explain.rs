//! What single processes are, for `classify`, `snapshot` and `run`.

use std::sync::Arc;

use crossterm::style::Stylize;
use itertools::Itertools;

use super::style::{Style, paint};
use super::tree::Depths;
use super::{evidence, words};
use crate::evidence::{Confidence, Evidence};
use crate::model::Process;
use crate::plan::{Decision, Fate, Plan};
use crate::verdict::{Imagined, Role, Server, Verdicts};

pub struct Explanation {
    pub process: Arc<Process>,
    pub role: Role,
    pub name: String,
    pub evidence: Vec<String>,
    /// `None` unless it is a server or one of its launchers.
    pub confidence: Option<Confidence>,
    pub server: Option<Arc<Server>>,
    /// `None` for a command line that is not running.
    pub fate: Option<Fate>,
}

impl Explanation {
    /// `plan` is that of a plain sweep.
    pub fn of(process: &Arc<Process>, verdicts: &Verdicts, plan: &Plan) -> Self {
        let (server, role) = (verdicts.server_of(process.pid()).cloned(), verdicts.role(process));
        Self {
            process: process.clone(),
            role,
            confidence: server
                .as_ref()
                .filter(|server| role != Role::Helper || server.id() == process.id())
                .map(|server| server.confidence),
            name: server
                .as_ref()
                .map_or_else(|| verdicts.snapshot.label(process), |server| server.name().to_owned()),
            evidence: evidence::of_process(process, verdicts),
            server,
            fate: Some(plan.fate(process, verdicts)),
        }
    }

    pub fn of_command(imagined: Imagined) -> Self {
        let evidence = evidence::of_command(&imagined);
        Self {
            process: imagined.process,
            role: imagined.role,
            confidence: imagined.kind.evidence().and_then(Evidence::confidence),
            name: imagined.name,
            evidence,
            server: None,
            fate: None,
        }
    }

    pub fn is_swept(&self) -> bool {
        self.fate.as_ref().is_some_and(|fate| matches!(fate.decision, Decision::End(_)))
    }

    pub fn why(&self) -> String {
        match (&self.fate, self.role) {
            (Some(fate), _) => words::fate(fate),
            (None, Role::Server | Role::Helper) => {
                "depends on its state, which only a running process has".into()
            }
            (None, _) => "never ends it, unless it is in a server's tree".into(),
        }
    }

    pub fn text(&self, style: &Style) -> String {
        let (pid, verdict) = match self.fate {
            None => (String::new(), ""),
            Some(_) => (
                format!("{}: ", self.process.pid()),
                if self.is_swept() { "would end it: " } else { "would spare it: " },
            ),
        };
        let name =
            self.server.as_ref().map_or_else(|| style.text(&self.name), |server| style.full_name(server));
        let mut text = format!("{}\n", format!("{pid}{name}").bold());
        text += &style.field("command", &style.command(&self.process.program.argv));
        let mark = if self.confidence == Some(Confidence::Lead) { " (a lead)" } else { "" };
        text += &style.field("role", &format!("{}{mark}", words::role(self.role)));
        for (index, fact) in self.evidence.iter().enumerate() {
            text += &style.field(if index == 0 { "evidence" } else { "" }, &style.text(fact));
        }
        if let Some(server) = &self.server {
            text += &style.field(
                "state",
                &format!("{}: {}", paint(server.state()), style.text(&words::reason(server))),
            );
            text.extend(style.host_label(server).map(|host| style.field("host", &host)));
        }
        text + &style.field("sweep", &format!("{verdict}{}", style.text(&self.why())))
    }
}

/// A line for each process, indented below its parent.
pub fn children(parent: &Process, below: &[Explanation], verdicts: &Verdicts, style: &Style) -> String {
    let heading = format!("{} ({})", style.text(&verdicts.snapshot.label(parent)), parent.pid());
    let mut text = format!("{}{}\n", heading.bold(), if below.is_empty() { " has no children." } else { "" });
    let mut depths = Depths::default();
    for Explanation { process, role, server, .. } in below {
        let top_of = server.as_ref().filter(|server| server.id() == process.id());
        let what =
            top_of.map(|server| format!(" [{}, {}]", style.full_name(server), words::state(server.state())));
        let lead = format!(
            "  {}{} {}{}",
            depths.indent(process),
            process.pid(),
            words::role(*role),
            what.unwrap_or_default()
        );
        text += &(style.process_line(&lead, process, style.width) + "\n");
    }
    text
}

/// A server with its host and the line of its ancestors.
pub fn lineage(server: &Server, verdicts: &Verdicts, style: &Style) -> String {
    const MAX_ANCESTORS: usize = 12;
    let ancestors = verdicts.snapshot.ancestors(&server.top).take(MAX_ANCESTORS);
    let ancestors = ancestors
        .map(|ancestor| format!("{} ({})", verdicts.snapshot.label(ancestor), ancestor.pid()))
        .join(" < ");
    format!("{} ({}) {}\n", style.full_name(server).bold(), server.pid(), paint(server.state()))
        + &style.field("why", &style.text(&words::reason(server)))
        + &style.field("host", style.host_label(server).as_deref().unwrap_or("none"))
        + &style.field("ancestors", &style.text(&ancestors))
}

/// What a job left running, by what would end it. The plans are those of `run --all`, with and without `--exclude`.
#[cfg(native_backend)]
pub fn leftovers(left: &[Explanation], with_all: &Plan, without_exclude: &Plan, style: &Style) -> String {
    let remedy =
        |left: &&Explanation| match (with_all.ends(&left.process), without_exclude.ends(&left.process)) {
            (true, _) => "--all would end these",
            (false, true) => "--exclude spares these",
            (false, false) => "no option ends these: they are protected, in use or the user's",
        };
    let groups = left.iter().into_group_map_by(remedy).into_iter().sorted_by_key(|(remedy, _)| *remedy);
    groups.map(|(remedy, left)| leftover_group(&left, remedy, style)).collect()
}

/// A server's tree takes one line.
#[cfg(native_backend)]
fn leftover_group(left: &[&Explanation], remedy: &str, style: &Style) -> String {
    const MAX_LINES: usize = 20;
    let mut lines = Vec::new();
    for Explanation { process, role, server, .. } in left {
        let what = match server {
            Some(server) if server.id() != process.id() => continue,
            Some(server) => format!("{} ({})", style.text(server.name()), words::state(server.state())),
            None => words::role(*role).to_owned(),
        };
        lines.push(style.process_line(&format!("  {} {what}", process.pid()), process, style.width) + "\n");
    }
    match style.shown(&lines, MAX_LINES) {
        ([], _) => String::new(),
        (shown, []) => format!("mcpreap: left running ({remedy}):\n{}", shown.concat()),
        (shown, hidden) => {
            format!("mcpreap: left running ({remedy}):\n{}  … and {} more\n", shown.concat(), hidden.len())
        }
    }
}
