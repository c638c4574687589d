//! The text of a sweep: its plan, and what became of each target.

use std::sync::Arc;
use std::time::Duration;

use itertools::Itertools;
use owo_colors::OwoColorize;

use super::layout::{bytes, count, cut, fold, paragraph};
use super::rows::{self, Footprint};
use super::style::{Style, paint};
use super::{console, containers, words};
use crate::model::{Container, Outcome, Pid, Process};
use crate::plan::{Decision, Plan, ProcessDecision, SharedWith, SpareReason, Spared, TargetTree};
use crate::stop::{ContainerResult, SweepResult};
use crate::verdict::{Server, State};

/// The most trees that are shown process by process. With more, the copies of a server share one heading.
const MAX_DETAILED: usize = 10;
/// The most items that one list shows without `--verbose`.
const MAX_LINES: usize = 25;

/// A sweep's plan and its result, to be reported.
pub struct SweepReport<'a> {
    pub plan: &'a Plan,
    /// The result of carrying out the plan, or `None` in a dry run.
    pub sweep_result: Option<&'a SweepResult>,
    pub style: &'a Style,
}

/// The way in which spared servers that are active or services are reported.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum HealthyServers {
    /// Each has a line with its reason.
    Listed,
    /// One sentence gives their number.
    Counted,
}

/// The two lists into which the report sorts the target trees.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Section {
    /// The trees that were ended or, in a dry run, would be.
    Ended,
    /// The trees in which a process survived or could not be signalled, or a container was not stopped.
    Failed,
}

/// How much of a target tree is shown.
#[derive(Clone, Copy, PartialEq, Eq)]
enum TreeDetail {
    EachProcess,
    HeadingOnly,
}

impl SweepReport<'_> {
    /// Returns what became of a target, or `None` in a dry run.
    pub fn outcome(&self, target: &Process) -> Option<Outcome> {
        self.sweep_result?.outcomes.get(&target.id()).copied()
    }

    /// Says in one string how to stop the container of `target`, if that is a container client that survived.
    pub fn advice(&self, target: &Process) -> Option<String> {
        let [find, stop] = self.stop_commands(target)?;
        Some(format!("{} `{find}`, and then `{stop}`", containers::STOP_BY_HAND))
    }

    /// Returns the commands that find and stop the container of `target`, if that is a container client that survived.
    fn stop_commands(&self, target: &Process) -> Option<[String; 2]> {
        if self.outcome(target) != Some(Outcome::Survived) {
            return None;
        }
        containers::commands_for_survivor(target)
    }

    /// Returns what became of a container, or `None` in a dry run.
    pub fn stopped(&self, container: &Container) -> Option<&ContainerResult> {
        self.sweep_result?.containers.get(&container.id)
    }

    /// Returns the whole report: what is spared, what is ended, and a closing line.
    pub fn text(&self, healthy: HealthyServers) -> String {
        self.spared_and_targets(healthy) + &self.closing_line()
    }

    /// Returns the report without its closing line.
    pub fn spared_and_targets(&self, healthy: HealthyServers) -> String {
        self.spared(healthy) + &self.target_trees()
    }

    /// Returns the report for a person who has already seen the plan: what could not be ended, and the closing line.
    pub fn text_after_plan(&self) -> String {
        self.section(Section::Failed) + &self.closing_line()
    }

    fn closing_line(&self) -> String {
        if self.plan.target_trees.is_empty() {
            return "Nothing to end.\n".to_owned();
        }
        match self.sweep_result {
            Some(result) => self.tally(result),
            None => "Dry run: nothing was signalled.\n".to_owned(),
        }
    }

    /// Returns both sections: the trees that were ended, and those that could not be.
    pub fn target_trees(&self) -> String {
        self.section(Section::Ended) + &self.section(Section::Failed)
    }

    /// Returns the trees that could not be ended and the tally, or nothing if the sweep is complete.
    pub fn failures(&self) -> String {
        let Some(result) = self.sweep_result else { return String::new() };
        if result.is_complete() {
            return String::new();
        }
        self.section(Section::Failed) + &self.tally(result)
    }

    /// Says how many processes had each outcome, how many containers were stopped, why the sweep stopped early,
    /// and how much memory it freed.
    pub fn tally(&self, result: &SweepResult) -> String {
        let numbers = result.outcomes.values().counts();
        let mut sentences = Vec::new();
        if !result.outcomes.is_empty() || result.containers.is_empty() {
            let describe =
                |outcome: &Outcome| Some(format!("{} {}", numbers.get(outcome)?, words::outcome(*outcome)));
            let outcomes = Outcome::ALL.iter().filter_map(describe).join(", ");
            sentences.push(format!("{}: {outcomes}.", count(result.outcomes.len(), "process")));
        }
        sentences.extend(containers::tally(result));
        if result.interrupted {
            sentences.push("Interrupted: nothing more was sent.".to_owned());
        } else if result.unconfirmed && !numbers.contains_key(&Outcome::Survived) {
            sentences.push("Time ran out before a look could confirm that nothing is left.".to_owned());
        }
        let outcomes = sentences.join(" ");
        let freed = match result.freed_memory(self.plan.targets()) {
            0 => "No memory was freed.".to_owned(),
            freed => format!("Freed {}.", bytes(freed)),
        };
        if outcomes.len() + 1 + freed.len() > self.style.width {
            return format!("{}{freed}\n", self.style.say(&outcomes));
        }
        format!("{outcomes} {freed}\n")
    }

    fn has_failed(&self, target: &Process) -> bool {
        self.outcome(target).is_some_and(Outcome::is_failure)
    }

    fn section_of(&self, tree: &TargetTree) -> Section {
        let mut stops = tree.containers().filter_map(|target| self.stopped(&target.container));
        let has_failure = stops.any(|stopped| stopped.outcome.is_failure())
            || tree.processes().any(|target| self.has_failed(target));
        if has_failure { Section::Failed } else { Section::Ended }
    }

    /// Returns one section with its title, or nothing if no tree belongs to it.
    fn section(&self, section: Section) -> String {
        let belongs = |tree: &&TargetTree| !tree.targets.is_empty() && self.section_of(tree) == section;
        let trees = self.plan.target_trees.iter().filter(belongs).collect_vec();
        if trees.is_empty() {
            return String::new();
        }
        let verb = match (section, self.sweep_result) {
            (Section::Failed, _) => "Could not end",
            (Section::Ended, Some(_)) => "Ended",
            (Section::Ended, None) => "Would end",
        };
        let servers = trees.iter().filter(|tree| tree.server.is_some()).count();
        let amount = Footprint::of(trees.iter().flat_map(|tree| tree.processes())).describe(servers);
        let has_room = self.style.verbose || trees.len() <= MAX_DETAILED;
        let groups = fold(trees, |tree| {
            let server = tree.server.as_ref()?;
            // A tree with a spared descendant or a container has remarks of its own, so it shares no heading.
            let stands_alone =
                has_room || !tree.spared_subtrees.is_empty() || tree.containers().next().is_some();
            Some((server.name(), server.state(), rows::directory(server), stands_alone.then(|| server.pid())))
        });
        let detail = if has_room || section == Section::Failed {
            TreeDetail::EachProcess
        } else {
            TreeDetail::HeadingOnly
        };
        let lines = self.limited(&groups, Vec::len, |copies| self.tree_lines(copies, detail));
        format!("{}\n{lines}\n", format!("{verb} {amount}:").bold())
    }

    /// Returns the heading, the processes and the remarks of one tree, or one heading for several copies of a server.
    fn tree_lines(&self, copies: &[&TargetTree], detail: TreeDetail) -> String {
        let tree = copies[0];
        let mut text = match &tree.server {
            Some(server) => self.heading(server, copies.len(), &words::why_ended(tree.reason, server)),
            None => "  other leftovers\n".to_owned(),
        };
        if copies.len() == 1 && detail == TreeDetail::EachProcess {
            let failed_first =
                tree.processes().sorted_by_key(|target| !self.has_failed(target)).collect_vec();
            text += &self.limited(&failed_first, |_| 1, |target| self.target_line(target));
        }
        let indented =
            |remark: &String| paragraph("    ", "      ", &self.style.text(remark), self.style.width);
        text += &self.limited(&self.remarks(tree), |_| 1, indented);
        for commands in tree.processes().filter_map(|target| self.stop_commands(target)) {
            text += &indented(&containers::STOP_BY_HAND.to_owned());
            text += &commands.map(|command| format!("      {}\n", self.style.text(&command))).concat();
        }
        text
    }

    /// Describes the first `MAX_LINES` items, and counts the rest. Each hidden item adds its `size` to that count.
    fn limited<T>(&self, items: &[T], size: impl Fn(&T) -> usize, describe: impl Fn(&T) -> String) -> String {
        let (shown, hidden) = self.style.shown(items, MAX_LINES);
        let mut text: String = shown.iter().map(describe).collect();
        if !hidden.is_empty() {
            text +=
                &format!("  … and {} more; --verbose shows all\n", hidden.iter().map(size).sum::<usize>());
        }
        text
    }

    /// Returns a server's line: its name, its number of copies, its PID, its state and `reason`.
    fn heading(&self, server: &Server, copies: usize, reason: &str) -> String {
        let name = cut(&self.style.full_name(server), self.style.width.saturating_sub(4));
        let mark = rows::copies_mark(copies);
        let pid = rows::first_pid(server, copies);
        let line =
            format!("{}{mark} ({pid}), {}: {}", name.bold(), paint(server.state()), self.style.text(reason));
        paragraph("  ", "      ", &line, self.style.width)
    }

    /// Returns a target's line: its PID, its outcome if there is one, and its command line.
    fn target_line(&self, target: &Process) -> String {
        let outcome = self
            .outcome(target)
            .map(|outcome| format!(" {:<12}", words::outcome(outcome)))
            .unwrap_or_default();
        self.style.process_line(&format!("    {}{outcome}", target.pid()), target, self.style.width) + "\n"
    }

    /// Returns the sentences below a tree: on its containers, its spared descendants and, under `--verbose`, its
    /// shared process group.
    fn remarks(&self, tree: &TargetTree) -> Vec<String> {
        let mut remarks = Vec::new();
        if let Some((group, shared_with)) = tree.shared_group
            && self.style.verbose
        {
            let other = match shared_with {
                SharedWith::Caller => "the caller",
                SharedWith::Host => "its host",
            };
            remarks.push(format!("group {group} is shared with {other}, so each process is signalled alone"));
        }
        for target in tree.containers() {
            remarks.push(containers::stop_remark(&target.container, self.stopped(&target.container)));
        }
        for subtree in &tree.spared_subtrees {
            remarks
                .push(format!("spared {}", words::subtree(subtree, &words::why_spared(subtree.why, None))));
        }
        remarks
    }

    /// Returns the part of the report about the spared servers.
    fn spared(&self, healthy: HealthyServers) -> String {
        let is_only_counted = |spared: &&Spared| {
            let is_healthy = matches!(spared.server.state(), State::Active | State::Service);
            healthy == HealthyServers::Counted && is_healthy && !spared.awaits_targets
        };
        let (counted, listed): (Vec<&Spared>, Vec<&Spared>) =
            self.plan.spared.iter().partition(is_only_counted);
        let mut text = String::new();
        if !counted.is_empty() {
            let servers = count(counted.len(), "healthy server");
            text += &self.style.say(&format!("Spared {servers}; --verbose lists them."));
            text += "\n";
        }
        if !listed.is_empty() {
            let servers = count(listed.len(), if counted.is_empty() { "server" } else { "more server" });
            text += &format!("{}\n{}\n", format!("Spared {servers}:").bold(), self.spared_lines(listed));
        }
        text
    }

    /// Returns a line for each group of spared copies. Servers that are spared for a reason other than their state,
    /// such as a `protect` rule, come first.
    fn spared_lines(&self, spared: Vec<&Spared>) -> String {
        let mut groups = fold(spared, |one| {
            (
                one.server.name(),
                rows::directory(&one.server),
                words::spared(one),
                self.style.verbose.then(|| one.server.pid()),
            )
        });
        groups.sort_by_key(|copies| {
            let is_for_its_state = matches!(copies[0].why, SpareReason::Needs(_) | SpareReason::Dead);
            (is_for_its_state, copies[0].server.state())
        });
        self.limited(&groups, Vec::len, |copies| {
            self.heading(&copies[0].server, copies.len(), &words::spared(copies[0]))
        })
    }
}

/// Returns the lines for stderr that say why a process named by `--pid` is spared, and which command would end it.
/// `None` if it is a target, or is dead and belongs to no server.
pub fn spared_pid(pid: Pid, decided: &ProcessDecision, style: &Style) -> Option<String> {
    let complaint = |why: &str| console::complaint(&format!("PID {pid} was spared: {why}"));
    match (decided.decision, &decided.server) {
        (Decision::End(_), _) | (Decision::Spare(SpareReason::Dead), None) => None,
        (Decision::Spare(SpareReason::Needs(needed)), Some(server)) => {
            let pid = pid.to_string();
            let kept = words::without_options(&style.repeated, &["--pid"]);
            let selection = kept.iter().map(String::as_str).chain(["--pid", &pid]);
            let command = style.sweep_command(selection.chain(words::options(needed)));
            let why = format!("it is {}. To end it:", words::state(server.state()));
            Some(format!("{}  {command}\n", complaint(&why)))
        }
        _ => Some(complaint(&style.text(&words::process_decision(decided)))),
    }
}

/// Returns the line that tells a terminal which processes the sweep is waiting for. The next such line overwrites it.
pub fn progress(awaited: &[Arc<Process>], left: Duration, style: &Style) -> String {
    let describe = |process: &Arc<Process>| format!("{} ({})", words::short_name(process), process.pid());
    let names = awaited.iter().take(5).map(describe).join(", ");
    let line = format!(
        "Waiting up to {}s for {}: {names}",
        left.as_secs_f64().ceil(),
        count(awaited.len(), "process")
    );
    cut(&style.text(&line), style.width.saturating_sub(1))
}

/// Returns the line that tells a terminal how much longer `--idle-for` watches. The next such line overwrites it.
pub fn idle_progress(left: Duration, style: &Style) -> String {
    let line = format!("Watching which servers stay idle: {}s left", left.as_secs_f64().ceil());
    cut(&line, style.width.saturating_sub(1))
}
