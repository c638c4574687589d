//! A plan, and what became of it.

use std::sync::Arc;
use std::time::Duration;

use crossterm::style::Stylize;
use itertools::Itertools;

use super::layout::{count, cut, fold, paragraph};
use super::rows::{self, Footprint};
use super::style::{Style, paint};
use super::words;
use crate::model::text::readable;
use crate::model::{Container, Outcome, Pid, Process};
use crate::plan::{Decision, Doomed, Fate, Plan, SharedWith, SpareReason, Spared};
use crate::stop::{Ending, Stopped};
use crate::verdict::{Server, State};

/// Up to this many trees are shown process by process. More are folded.
const MAX_DETAILED: usize = 10;
const MAX_LINES: usize = 25;

pub struct Account<'a> {
    pub plan: &'a Plan,
    /// `None` in a dry run.
    pub ending: Option<&'a Ending>,
    pub style: &'a Style,
}

impl Account<'_> {
    pub fn outcome(&self, target: &Process) -> Option<Outcome> {
        self.ending?.outcomes.get(&target.id()).copied()
    }

    /// How to stop the container of a client that survived.
    pub fn advice(&self, client: &Process) -> Option<String> {
        let launch = client.launch();
        (client.container.is_none()
            && launch.is_container_client()
            && self.outcome(client) == Some(Outcome::Survived))
        .then_some(())?;
        let (engine, image) = (launch.through.first()?, readable(&launch.program));
        Some(format!(
            "KILL would strand its container. Find it with `{engine} ps --filter ancestor={image}` and end it with `{engine} stop`"
        ))
    }

    pub fn stopped(&self, container: &Container) -> Option<&Stopped> {
        self.ending?.containers.get(&container.id)
    }

    fn stopping(&self, container: &Container) -> String {
        let name = words::container(container);
        match self.stopped(container).map(|stopped| (stopped.outcome, &stopped.complaint)) {
            None => format!("would stop the {name}"),
            Some((Outcome::Terminated | Outcome::Killed, _)) => format!("stopped the {name}"),
            Some((outcome, None)) => format!("the {name}: {}", words::outcome(outcome)),
            Some((outcome, Some(why))) => format!("the {name}: {}; {why}", words::outcome(outcome)),
        }
    }

    /// `is_narrowed` says that the user has picked the servers out.
    pub fn text(&self, is_narrowed: bool) -> String {
        let result = match self.ending {
            _ if self.plan.doomed.is_empty() => "Nothing to end.\n".to_owned(),
            None => "Dry run: nothing was signalled.\n".to_owned(),
            Some(ending) => self.tally(ending),
        };
        self.spared(is_narrowed || self.style.verbose) + &self.doomed() + &result
    }

    pub fn doomed(&self) -> String {
        self.section(if self.ending.is_some() { "Ended" } else { "Would end" }, false)
            + &self.section("Could not end", true)
    }

    /// Only what went wrong.
    pub fn failures(&self) -> String {
        match self.ending {
            Some(ending) if !ending.is_complete() => {
                self.section("Could not end", true) + &self.tally(ending)
            }
            _ => String::new(),
        }
    }

    pub fn tally(&self, ending: &Ending) -> String {
        let numbers = ending.outcomes.values().counts();
        let part =
            |outcome: &Outcome| Some(format!("{} {}", numbers.get(outcome)?, words::outcome(*outcome)));
        let caveat =
            match (ending.interrupted, ending.unconfirmed && !numbers.contains_key(&Outcome::Survived)) {
                (true, _) => " Interrupted: nothing more was sent.",
                (false, true) => " Time ran out before a look could confirm that nothing is left.",
                (false, false) => "",
            };
        let parts = Outcome::ALL.iter().filter_map(part).join(", ");
        let stopped = ending.containers.values().filter(|stopped| !stopped.outcome.is_failure()).count();
        let sentences = [
            (!parts.is_empty() || ending.containers.is_empty())
                .then(|| format!("{}: {parts}.", count(ending.outcomes.len(), "process"))),
            (!ending.containers.is_empty())
                .then(|| format!("{stopped} of {} stopped.", count(ending.containers.len(), "container"))),
        ];
        self.style.say(&format!("{}{caveat}", sentences.into_iter().flatten().join(" ")))
    }

    fn has_failed(&self, target: &Process) -> bool {
        self.outcome(target).is_some_and(Outcome::is_failure)
    }

    fn has_failure(&self, doomed: &Doomed) -> bool {
        let mut stops = doomed.containers().filter_map(|target| self.stopped(&target.container));
        stops.any(|stopped| stopped.outcome.is_failure())
            || doomed.processes().any(|target| self.has_failed(target))
    }

    fn section(&self, verb: &str, failed: bool) -> String {
        let mut trees = self.plan.doomed.iter().filter(|doomed| !doomed.targets.is_empty()).collect_vec();
        trees.retain(|doomed| self.has_failure(doomed) == failed);
        if trees.is_empty() {
            return String::new();
        }
        let servers = trees.iter().filter(|doomed| doomed.server.is_some()).count();
        let amount = Footprint::of(trees.iter().flat_map(|doomed| doomed.processes())).describe(servers);
        let is_detailed = self.style.verbose || trees.len() <= MAX_DETAILED;
        // A tree with something more to tell is not folded into the others.
        let groups = fold(trees, |doomed| {
            let is_alone = is_detailed || !doomed.kept.is_empty() || doomed.containers().next().is_some();
            doomed
                .server
                .as_ref()
                .map(|server| (server.name(), server.state(), is_alone.then(|| server.pid())))
        });
        let lines = self.limited(&groups, Vec::len, |copies| self.tree(copies, is_detailed || failed));
        format!("{}\n{lines}\n", format!("{verb} {amount}:").bold())
    }

    fn tree(&self, copies: &[&Doomed], with_targets: bool) -> String {
        let doomed = copies[0];
        let mut text = match &doomed.server {
            Some(server) => self.heading(server, copies.len(), &words::why_ended(doomed.reason, server)),
            None => "  other leftovers\n".to_owned(),
        };
        if copies.len() == 1 && with_targets {
            let targets = doomed.processes().sorted_by_key(|target| !self.has_failed(target)).collect_vec();
            text += &self.limited(&targets, |_| 1, |target| self.target(target));
        }
        let indented =
            |remark: &String| paragraph("    ", "      ", &self.style.text(remark), self.style.width);
        text + &self.limited(&self.remarks(doomed), |_| 1, indented)
    }

    fn limited<T>(&self, items: &[T], size: impl Fn(&T) -> usize, describe: impl Fn(&T) -> String) -> String {
        let (shown, hidden) = self.style.shown(items, MAX_LINES);
        let hidden: usize = hidden.iter().map(size).sum();
        let more = (hidden > 0).then(|| format!("  … and {hidden} more; --verbose shows all\n"));
        shown.iter().map(describe).chain(more).collect()
    }

    fn heading(&self, server: &Server, copies: usize, reason: &str) -> String {
        let name = cut(&self.style.full_name(server), self.style.width.saturating_sub(4)).bold();
        let (mark, pid) = (rows::copies_mark(copies), rows::first_pid(server, copies));
        let line = format!("{name}{mark} ({pid}), {}: {}", paint(server.state()), self.style.text(reason));
        paragraph("  ", "      ", &line, self.style.width)
    }

    fn target(&self, target: &Process) -> String {
        let outcome = self
            .outcome(target)
            .map(|outcome| format!(" {:<12}", words::outcome(outcome)))
            .unwrap_or_default();
        self.style.process_line(&format!("    {}{outcome}", target.pid()), target, self.style.width) + "\n"
    }

    fn remarks(&self, doomed: &Doomed) -> Vec<String> {
        let mut remarks = Vec::new();
        if let Some((group, with)) = doomed.shared_group {
            let other = match with {
                SharedWith::Caller => "the caller",
                SharedWith::Host => "its host",
            };
            remarks.push(format!("group {group} is shared with {other}, so each process is signalled alone"));
        }
        remarks.extend(doomed.containers().map(|target| self.stopping(&target.container)));
        remarks.extend(doomed.processes().filter_map(|target| self.advice(target)));
        for kept in &doomed.kept {
            remarks.push(format!("spared {}", words::offshoot(kept, &words::why_spared(kept.why, None))));
        }
        remarks
    }

    fn spared(&self, lists_healthy: bool) -> String {
        let is_healthy = |one: &&Spared| {
            matches!(one.server.state(), State::Active | State::Service) && !one.awaits_targets
        };
        let (healthy, spared): (Vec<&Spared>, Vec<&Spared>) =
            self.plan.spared.iter().partition(|one| !lists_healthy && is_healthy(one));
        let mut text = String::new();
        if !healthy.is_empty() {
            text = self
                .style
                .say(&format!("Spared {}; --verbose lists them.", count(healthy.len(), "healthy server")))
                + "\n";
        }
        if spared.is_empty() {
            return text;
        }
        let heading = format!(
            "Spared {}:",
            count(spared.len(), if healthy.is_empty() { "server" } else { "more server" })
        );
        let unfolded = self.style.verbose;
        let mut groups =
            fold(spared, |one| (one.server.name(), words::spared(one), unfolded.then(|| one.server.pid())));
        groups.sort_by_key(|copies| {
            (matches!(copies[0].why, SpareReason::Needs(_) | SpareReason::Dead), copies[0].server.state())
        });
        let lines = self.limited(&groups, Vec::len, |copies| {
            self.heading(&copies[0].server, copies.len(), &words::spared(copies[0]))
        });
        format!("{text}{}\n{lines}\n", heading.bold())
    }
}

/// Why a process that `--pid` named lives on, and the command that would end it.
pub fn spared_pid(pid: Pid, fate: &Fate, style: &Style) -> Option<String> {
    let why = match (fate.decision, &fate.server) {
        (Decision::End(_), _) | (Decision::Spare(SpareReason::Dead), None) => return None,
        (Decision::Spare(SpareReason::Needs(needed)), Some(server)) => {
            let command = style.sweep_command(
                [
                    style.sources.iter().map(String::as_str).collect(),
                    vec!["--pid", &pid.to_string()],
                    words::options(needed),
                ]
                .concat(),
            );
            format!("it is {}. To end it: {command}", words::state(server.state()))
        }
        _ => style.text(&words::fate(fate)),
    };
    Some(format!("PID {pid} was spared: {why}"))
}

/// One line for a terminal, to be overwritten by the next.
pub fn progress(awaited: &[Arc<Process>], left: Duration, style: &Style) -> String {
    let names =
        awaited.iter().take(5).map(|process| format!("{} ({})", process.stat.comm, process.pid())).join(", ");
    let line = format!(
        "Waiting up to {}s for {}: {names}",
        left.as_secs_f64().ceil(),
        count(awaited.len(), "process")
    );
    cut(&style.text(&line), style.width.saturating_sub(1))
}
