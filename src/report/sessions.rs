//! The end of the summary: the sessions that look stale, each with the command that ends its servers.
//!
//! A session is a live host with its servers. Nothing proves that one is abandoned, so the command asks first.

use std::cmp::Reverse;
use std::time::Duration;

use itertools::Itertools;

use super::layout::{self, count};
use super::rows::{Footprint, Listing};
use super::style::Style;
use super::words;
use crate::model::RunState;
use crate::plan::{HostPid, Proposal, Selection};
use crate::verdict::Host;

/// How long a terminal must have had no input for its session to look stale.
const LONG_IDLE: Duration = Duration::from_secs(3600);
/// The most sessions that get a command without `--verbose`.
const MAX_SESSIONS: usize = 5;

/// The reason why a session looks stale.
#[derive(Clone, Copy)]
enum Staleness {
    /// The host is suspended, as by Ctrl-Z.
    Stopped,
    /// The host prints to no terminal, and nobody can write to its stdin.
    DeadStdin,
    /// The host's terminal has had no input for this long.
    Idle(Duration),
}

/// A session that looks stale, and the sweep that would end its servers.
struct StaleSession<'a> {
    host: &'a Host,
    why: Staleness,
    proposal: Proposal,
}

/// Suggests a command for each stale session, the largest first. With none, it suggests `top` if any host is listed.
/// The commands select no server that `given`, the listing's own selection, leaves out.
pub fn next_step(listing: &Listing<'_>, given: &Selection, style: &Style) -> String {
    let hosts = listing.servers.iter().filter_map(|server| server.host.as_ref());
    let hosts = hosts.unique_by(|host| host.process.pid()).collect_vec();
    if hosts.is_empty() {
        return String::new();
    }
    let mut stale = hosts.into_iter().filter_map(|host| StaleSession::of(host, listing, given)).collect_vec();
    if stale.is_empty() {
        let sentence = "To watch the live sessions, and choose what to end:";
        return format!("\n{}", style.suggest(sentence, &style.suggestion("top", &style.sources)));
    }
    stale.sort_by_cached_key(|session| Reverse(session.freed_memory()));
    let (shown, hidden) = style.shown(&stale, MAX_SESSIONS);
    let mut text = String::new();
    if !hidden.is_empty() {
        text += "\n";
        text +=
            &style.say(&format!("{} sessions look stale; --verbose shows all. The largest:", stale.len()));
    }
    for session in shown {
        text += "\n";
        text += &session.suggestion(style);
    }
    text
}

/// Returns why the host looks stale, if it does.
fn staleness(host: &Host, listing: &Listing<'_>) -> Option<Staleness> {
    if host.process.stat.run_state == RunState::Stopped {
        return Some(Staleness::Stopped);
    }
    // A shared host, such as an editor, gets its input by other ways than its terminal or its stdin.
    if host.is_shared {
        return None;
    }
    let input = listing.host_input(host.process.pid());
    if input.is_headless_with_dead_stdin {
        return Some(Staleness::DeadStdin);
    }
    input.terminal_idle.filter(|idle| *idle >= LONG_IDLE).map(Staleness::Idle)
}

impl<'a> StaleSession<'a> {
    /// Returns the host's session if it looks stale, and a sweep would end any of its servers.
    fn of(host: &'a Host, listing: &Listing<'_>, given: &Selection) -> Option<Self> {
        let pid = host.process.pid();
        let verdicts = listing.verdicts;
        // A gateway is itself a server, whose own row tells whether it is in use. The caller's host is in use.
        if verdicts.server_of(pid).is_some() || verdicts.snapshot.caller.ancestors.contains(&pid) {
            return None;
        }
        let why = staleness(host, listing)?;
        let selection = Selection { host_pids: vec![HostPid::Given(pid)], ..given.clone() };
        let proposal = Proposal::new(&selection, verdicts);
        if proposal.ends_nothing() {
            return None;
        }
        Some(Self { host, why, proposal })
    }

    fn freed_memory(&self) -> u64 {
        Footprint::of(self.proposal.plan.targets()).memory
    }

    fn suggestion(&self, style: &Style) -> String {
        let process = &self.host.process;
        let why = match self.why {
            Staleness::Stopped => "is stopped".to_owned(),
            Staleness::DeadStdin => "can get no more input, since its stdin is dead".to_owned(),
            Staleness::Idle(idle) => format!("has had no input for {}", layout::age(idle)),
        };
        let sentence = format!(
            "{} ({}) {why}. Ending its {} would free {}, and quitting the host frees the rest ({}). \
             To see the plan and be asked:",
            style.text(&self.host.name),
            process.pid(),
            count(self.proposal.plan.target_trees.len(), "server"),
            layout::bytes(self.freed_memory()),
            layout::bytes(process.status.memory_bytes),
        );
        let mut selection = words::without_options(&style.repeated, &["--host-pid"]);
        selection.extend(words::option("--host-pid", process.pid().to_string()));
        let options = selection.iter().map(String::as_str);
        style.suggest(&sentence, &style.sweep_command(options.chain(words::options(self.proposal.include))))
    }
}
