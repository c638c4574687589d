//! The rounds of a sweep, on a fake machine that records each pin, check and signal.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::fake::{Fake, Holder, INIT};
use super::live::{LiveMachine, Step};
use crate::config::{ConfigSources, Rules};
use crate::model::{FdTarget, Outcome, Pid};
use crate::os::Signal::{Continue, Kill, Stop, Term};
use crate::plan::Plan;
use crate::stop::{Sweep, Timing};
use crate::survey::{Request, Surveyor};
use crate::verdict::Verdicts;

/// Runs a plain sweep, and returns the machine with each target's outcome. `between` happens after the plan is made.
fn sweep_after(
    live: LiveMachine,
    between: impl FnOnce(&LiveMachine),
) -> (Arc<LiveMachine>, Vec<(Pid, Outcome)>) {
    let (live, timeout) = (Arc::new(live), Duration::from_secs(600));
    let sources = ConfigSources { disabled: true, ..ConfigSources::default() };
    let mut surveyor = Surveyor::new(live.clone(), Rules::built_in().unwrap(), sources, timeout);
    let mut plan = Plan::of_plain_sweep(&Verdicts::new(surveyor.scan(&Request::default()).unwrap()));
    between(&live);
    let timing = Timing { grace: Duration::from_millis(20), timeout };
    let result = Sweep::new(&mut surveyor, timing, Instant::now()).carry_out(&mut plan).unwrap();
    let outcomes = plan.targets().map(|target| (target.pid(), result.outcomes[&target.id()])).collect();
    (live, outcomes)
}

fn sweep(live: LiveMachine) -> (Arc<LiveMachine>, Vec<(Pid, Outcome)>) {
    sweep_after(live, |_| {})
}

fn one_orphan() -> (Fake, Pid) {
    let mut machine = Fake::new();
    let server = machine.orphan("mcp-server-git").pid;
    (machine, server)
}

#[test]
fn a_target_is_pinned_then_checked_then_signalled() {
    let (machine, server) = one_orphan();
    let (live, outcomes) = sweep(LiveMachine::new(&machine));
    assert_eq!(live.steps(), [Step::Pin(server), Step::Check(server), Step::Send(server, Term)]);
    assert_eq!(outcomes, [(server, Outcome::Terminated)]);
}

#[test]
fn whoever_takes_over_the_pid_gets_no_signal_whenever_that_happens() {
    let (machine, server) = one_orphan();
    let reuse = move |machine: &mut Fake| machine.reuse(server, "postgres");
    let before_the_pin = sweep_after(LiveMachine::new(&machine), |live| reuse(&mut live.machine()));
    let before_the_check = sweep(LiveMachine::new(&machine).on(Step::Pin(server), reuse));
    let before_the_signal = sweep(LiveMachine::new(&machine).on(Step::Check(server), reuse));
    for (live, outcomes) in [before_the_pin, before_the_check, before_the_signal] {
        assert_eq!((live.signals(), outcomes), (vec![], vec![(server, Outcome::AlreadyGone)]));
    }
}

#[test]
fn every_target_has_its_term_before_any_is_killed() {
    let (mut machine, stubborn) = one_orphan();
    let stopped = machine.orphan("mcp-server-time").stopped().pid;
    let live = LiveMachine::new(&machine).on(Step::Send(stubborn, Term), |_| {});
    let live = live.on(Step::Send(stopped, Term), |_| {});
    let (live, outcomes) =
        sweep(live.on(Step::Send(stopped, Continue), move |machine| machine.exit(stopped)));
    assert_eq!(live.signals(), [(stubborn, Term), (stopped, Term), (stopped, Continue), (stubborn, Kill)]);
    assert_eq!(outcomes, [(stubborn, Outcome::Killed), (stopped, Outcome::Terminated)]);
}

#[test]
fn a_child_forked_on_term_is_ended_and_a_hosts_replacement_is_not() {
    let (machine, server) = one_orphan();
    let (live, _) = sweep(LiveMachine::new(&machine).on(Step::Send(server, Term), move |machine| {
        machine.start(server, "worker");
        machine.exit(server);
        machine.orphan("mcp-server-git");
    }));
    assert_eq!(live.signals(), [(server, Term), (server + 1, Term)]);
}

#[test]
fn a_tree_that_forks_is_stopped_before_it_is_killed() {
    let (machine, server) = one_orphan();
    let forks = move |machine: &mut Fake| _ = machine.start(server, "worker");
    let (live, _) = sweep(LiveMachine::new(&machine).on(Step::Send(server, Term), forks));
    let to_server: Vec<_> = live.signals().into_iter().filter(|(pid, _)| *pid == server).collect();
    assert_eq!(to_server, [(server, Term), (server, Stop), (server, Kill)]);
    assert!(live.signals().contains(&(server + 1, Term)));
}

#[test]
fn a_refusal_is_reported_and_holds_up_no_other_target() {
    let (mut machine, forbidden) = one_orphan();
    let other = machine.orphan("mcp-server-time").pid;
    let mut live = LiveMachine::new(&machine);
    live.forbidden = Some(forbidden);
    assert_eq!(sweep(live).1, [(forbidden, Outcome::Denied), (other, Outcome::Terminated)]);
}

#[test]
fn without_sessions_a_descendant_is_ended_only_on_its_pipes() {
    for has_sessions in [true, false] {
        let mut machine = Fake::new();
        let server = machine.start(INIT, "mcp-server-git").wire(Holder::Nobody, Holder::Nobody);
        let server = if has_sessions { server.session().pid } else { server.without_session().pid };
        let on_pipes = machine.serve(server, "gopls").pid;
        let off_pipes = machine.start(server, "make").open(0, FdTarget::Null).open(1, FdTarget::Null).pid;
        let ended: Vec<Pid> = sweep(LiveMachine::new(&machine)).1.into_iter().map(|(pid, _)| pid).collect();
        assert_eq!((ended.contains(&on_pipes), ended.contains(&off_pipes)), (true, has_sessions));
    }
}
