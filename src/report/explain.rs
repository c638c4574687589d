//! Explains single processes: their role, the evidence for it, and what a sweep would do. `classify`, `snapshot` and
//! `run` print these explanations.

use std::sync::Arc;

use itertools::Itertools;
use owo_colors::OwoColorize;

use super::style::{Style, paint};
use super::tree::Depths;
use super::{evidence, words};
use crate::evidence::{Confidence, Evidence};
use crate::model::Process;
use crate::plan::{Decision, Plan, ProcessDecision};
use crate::verdict::{CommandVerdict, Role, Server, Verdicts};

/// One process's role, the evidence for it, and what a plain sweep (one without `--include-*`) would do to it.
pub struct Explanation {
    pub process: Arc<Process>,
    pub role: Role,
    pub name: String,
    pub evidence: Vec<String>,
    /// The confidence that it is a server. `None` unless it is a server, a launcher or a leftover helper.
    pub confidence: Option<Confidence>,
    /// The server whose tree holds the process.
    pub server: Option<Arc<Server>>,
    /// The decision of a plain sweep, or `None` for a command line that is not running.
    pub process_decision: Option<ProcessDecision>,
}

impl Explanation {
    /// Explains a running process. `plan` is the plan of a plain sweep.
    pub fn of(process: &Arc<Process>, verdicts: &Verdicts, plan: &Plan) -> Self {
        let server = verdicts.server_of(process.pid()).cloned();
        let role = verdicts.role(process);
        let mut confidence = None;
        // A helper at the top of its tree is a leftover whose server is gone, and has a confidence of its own.
        if let Some(server) = &server
            && (role != Role::Helper || server.id() == process.id())
        {
            confidence = Some(server.confidence);
        }
        let name = match &server {
            Some(server) => server.name().to_owned(),
            None => verdicts.snapshot.label(process),
        };
        let evidence = evidence::of_process(process, verdicts);
        let process_decision = Some(plan.process_decision(process, verdicts));
        Self { process: process.clone(), role, name, evidence, confidence, server, process_decision }
    }

    /// Explains a command line that is not running.
    pub fn of_command(verdict: CommandVerdict, verdicts: &Verdicts) -> Self {
        let evidence = evidence::of_command(&verdict, verdicts);
        Self {
            process: verdict.process,
            role: verdict.role,
            confidence: verdict.kind.evidence().and_then(Evidence::confidence),
            name: verdict.name,
            evidence,
            server: None,
            process_decision: None,
        }
    }

    /// Whether a plain sweep would end the process.
    pub fn is_swept(&self) -> bool {
        self.process_decision.as_ref().is_some_and(|decided| matches!(decided.decision, Decision::End(_)))
    }

    /// Says why a plain sweep would end or spare the process.
    pub fn why(&self) -> String {
        match (&self.process_decision, self.role) {
            (Some(decided), _) => words::process_decision(decided),
            (None, Role::Server | Role::Helper) => {
                "depends on its state, which only a running process has".into()
            }
            (None, _) => "never ends it, unless it is in a server's tree".into(),
        }
    }

    /// Returns the block that `classify` prints for the process.
    pub fn text(&self, style: &Style) -> String {
        let name = match &self.server {
            Some(server) => style.full_name(server),
            None => style.text(&self.name),
        };
        let is_running = self.process_decision.is_some();
        let title = if is_running { format!("{}: {name}", self.process.pid()) } else { name };
        let mut text = format!("{}\n", title.bold());
        text += &style.field("command", &style.command(&self.process.program.argv));
        let mark = if self.confidence == Some(Confidence::Possible) { " (a lead)" } else { "" };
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
        text + &style.field("sweep", &format!("{}{}", self.sweep_action(), style.text(&self.why())))
    }

    /// Returns the words that go before `why` in the text.
    fn sweep_action(&self) -> &'static str {
        match self.process_decision.as_ref().map(|decided| decided.decision) {
            Some(Decision::End(_)) => "would end it: ",
            Some(Decision::Spare(_)) => "would spare it: ",
            None => "",
        }
    }
}

/// Returns the text of `snapshot PID`: a line for each process in `below`, indented under its parent.
pub fn children(parent: &Process, below: &[Explanation], verdicts: &Verdicts, style: &Style) -> String {
    let heading = format!("{} ({})", style.text(&verdicts.snapshot.label(parent)), parent.pid());
    let mut text = format!("{}{}\n", heading.bold(), if below.is_empty() { " has no children." } else { "" });
    let mut depths = Depths::default();
    for Explanation { process, role, server, .. } in below {
        let mut label = format!("  {}{} {}", depths.indent(process), process.pid(), words::role(*role));
        if let Some(server) = server.as_ref().filter(|server| server.id() == process.id()) {
            label += &format!(" [{}, {}]", style.full_name(server), words::state(server.state()));
        }
        text += &(style.process_line(&label, process, style.width) + "\n");
    }
    text
}

/// Returns the block that `snapshot` prints for a server: its state, its host and its ancestors.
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

/// Lists the processes that a job left running, grouped by the option that would end them. The two plans are what
/// `run --all` would do, with the given `--exclude` options and without them.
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

/// Lists processes that a job left running, under the heading `remedy`. A server's whole tree gets one line.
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
