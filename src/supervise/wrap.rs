//! The steps of `wrap`, in the keeper. `wrap` forwards the client's signals, waits, and then ends what is left.
//!
//! The client is the host that started `wrap`, and is not to be confused with a container client. It has left once it
//! has died or closed the server's stdin. The probe is an idle child of the keeper, which shows whether a signal went
//! to the whole process group.

use std::collections::HashSet;
use std::ffi::OsString;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use itertools::Itertools;

use super::containers::LabelledClient;
use super::supervisee::{Supervisee, Supervisor, Variable};
#[cfg(unix)]
use super::unix::{Client, Keeper, run_unsupervised, start, stdin_handle};
use super::wakeup::Cause;
#[cfg(windows)]
use super::windows::{Client, Keeper, run_unsupervised, start, stdin_handle};
use crate::model::{Exit, Outcome, ProcessId, marker};
use crate::os::{Backend, System};
use crate::plan::{EndMethod, Plan};
use crate::stop::{Signaller, Sweep, SweepResult, Timing};
use crate::survey::{Extent, Request, Surveyor};

/// One server to be wrapped, and how.
pub struct Wrap<'a> {
    pub command: &'a [OsString],
    /// The value of `--name`.
    pub name: Option<&'a str>,
    /// The value of `--scope`: a label by which `list` and `sweep` can select the server.
    pub scope: Option<&'a str>,
    /// How long the server may run on after its client has left.
    pub linger: Duration,
    pub timing: Timing,
    /// Reads the configs. It is called only when there is something to end, so that a start costs next to nothing.
    pub open_surveyor: &'a dyn Fn(Arc<dyn System>) -> Result<Surveyor>,
    /// Prints a line on stderr.
    pub complain: fn(&str),
    /// Reports a fault. It is called at once, since the server may then run on for long.
    pub on_fault: fn(Fault),
}

/// A failure of mcpreap's own. The server runs on as if it were not wrapped.
pub enum Fault {
    /// The keeper could not be started, so the server is started without one.
    CannotSupervise(anyhow::Error),
    /// The server's tree could not be read or swept.
    CannotEnd(anyhow::Error),
}

/// What `wrap` did when its server's tree was to be ended.
#[derive(Default)]
pub struct WrapResult {
    /// The server's exit status. `None` if it could not be ended.
    pub status: Option<u32>,
    /// The first timer that ran out while something was still running.
    pub timer: Option<Timer>,
    /// The sweep of what was left, if one was needed.
    pub sweep: Option<(Plan, SweepResult)>,
    pub warnings: Vec<String>,
}

/// A time limit of `wrap`'s own, with its length.
#[derive(Clone, Copy)]
pub enum Timer {
    /// The server outlived its client.
    Linger(Duration),
    /// A process outlived its TERM.
    Grace(Duration),
}

impl Wrap<'_> {
    /// Starts the server, and returns in the keeper once the server's tree has ended and `report` has been called.
    pub fn supervise(&self, report: impl FnOnce(&WrapResult)) -> Result<Exit> {
        let container_client = LabelledClient::new(self.command);
        let command =
            container_client.as_ref().map_or_else(|| self.command.to_vec(), LabelledClient::command);
        let supervisee =
            Supervisee { command: &command, variables: &|| self.marker(), complain: self.complain };
        // `start` makes a second process. The caller stays behind as the proxy, and only the keeper gets `Ok`.
        let mut keeper = match start(supervisee, Supervisor::Wrap) {
            Ok(keeper) => keeper,
            Err(error) => {
                (self.on_fault)(Fault::CannotSupervise(error));
                return Err(run_unsupervised(supervisee).into());
            }
        };
        let cause = Client::find(&keeper).wait_for_shutdown(&mut keeper, self.linger, self.timing.timeout);
        let mut shutdown = Shutdown {
            wrap: self,
            keeper,
            container_client,
            spared: HashSet::new(),
            result: WrapResult::default(),
        };
        if let Err(error) = shutdown.end_tree(cause) {
            shutdown.keeper.with_stderr(|| (self.on_fault)(Fault::CannotEnd(error)));
            shutdown.keeper.wait_for_exit(None);
        }
        shutdown.keeper.end_probe();
        shutdown.keeper.collect();
        let result = WrapResult { status: shutdown.keeper.status(), ..shutdown.result };
        shutdown.keeper.with_stderr(|| report(&result));
        shutdown.keeper.finish();
        Ok(result.status.map_or(Exit::Supervisor, Exit::Command))
    }

    /// Returns the variables that name the server.
    fn marker(&self) -> Vec<Variable> {
        vec![
            (marker::NAME, self.name.map(str::to_owned)),
            (marker::SCOPE, self.scope.map(str::to_owned)),
            (marker::SUBJECT, subject()),
        ]
    }
}

/// Returns the value of `marker::SUBJECT` for this process: its PID, start time and stdin. Descendants inherit the name
/// and the scope, so this says which process and wire those are about.
fn subject() -> Option<String> {
    let system = Backend::NATIVE.open().ok()?;
    let own = system.stat(system.pid_view().own_pid?).ok()??;
    Some(marker::subject(own.id, stdin_handle(system.as_ref()).unwrap_or(0)))
}

/// The ending of one server's tree.
struct Shutdown<'a> {
    wrap: &'a Wrap<'a>,
    keeper: Keeper,
    /// The command, if it runs a container.
    container_client: Option<LabelledClient>,
    /// The processes that a scan spared while the server still ran. Later scans spare them too.
    spared: HashSet<ProcessId>,
    result: WrapResult,
}

impl Shutdown<'_> {
    /// Gives the server its time to exit, which depends on the cause, and then sweeps what is left.
    fn end_tree(&mut self, cause: Cause) -> Result<()> {
        let (started, grace) = (Instant::now(), self.wrap.timing.grace);
        match cause {
            Cause::ServerExited => {}
            // There is no scan here: asking a container's engine is slow, and would delay forwarding the host's KILL.
            Cause::Terminated if self.container_client.is_some() => {
                self.keeper.wait_for_exit(Some(started + grace))
            }
            Cause::Terminated | Cause::ClientLeft => {
                // A protect rule can match the server only while it runs. So scan now, and remember what is spared.
                let (plan, _) = self.plan()?;
                if plan.target_trees.is_empty() {
                    self.keeper.wait_for_exit(None);
                    return Ok(());
                }
                let permanent = plan.spared_subtrees().filter(|subtree| subtree.why.is_permanent());
                self.spared = permanent.map(|subtree| subtree.process.id()).collect();
                if cause == Cause::Terminated {
                    self.keeper.wait_for_exit(Some(started + grace));
                } else {
                    self.terminate_server(&plan);
                }
            }
        }
        self.keeper.end_probe();
        let has_descendants = self.keeper.collect();
        if has_descendants || self.container_client.is_some() {
            self.end_the_rest()?;
        }
        Ok(())
    }

    /// Sends TERM to the process that `wrap` started, and gives it time to end its own helpers.
    fn terminate_server(&mut self, plan: &Plan) {
        let Some(method) = self.end_method_of_server(plan) else { return };
        self.result.timer = Some(Timer::Linger(self.wrap.linger));
        // A container is stopped by its engine, with the signal that its image asks for.
        if matches!(method, EndMethod::AfterContainer(_)) {
            return;
        }
        if self.keeper.terminate_child_once() {
            self.keeper.wait_for_exit(Some(Instant::now() + self.wrap.timing.grace / 2));
        }
    }

    /// Sweeps all that is left below the keeper, which may include the server.
    fn end_the_rest(&mut self) -> Result<()> {
        let Timing { grace, timeout } = self.wrap.timing;
        let started = Instant::now();
        // The client learns of the server's exit from EOF, which our copies of its output would hold back.
        self.keeper.release_output();
        let (mut plan, mut surveyor) = self.plan()?;
        let ends_server = self.end_method_of_server(&plan).is_some();

        let earlier_term = self.keeper.earlier_term(grace);
        let grace_left = match &earlier_term {
            // Whoever gets a first TERM late still has half of the grace period.
            Some(term) => term.kill_at.saturating_duration_since(Instant::now()).max(grace / 2),
            None => grace,
        };
        // A sweep polls `cutoff` for an earlier deadline. `wrap` has none, and uses the poll to forward signals.
        let mut pass_signals_on = || {
            self.keeper.read_signals();
            None
        };
        let mut sweep = Sweep::new(&mut surveyor, Timing { grace: grace_left, timeout }, started);
        sweep.earlier_term = earlier_term;
        sweep.cutoff = Some(&mut pass_signals_on);
        let sweep_result = sweep.carry_out(&mut plan)?;

        if ends_server || sweep_result.outcomes.values().contains(&Outcome::Killed) {
            self.result.timer.get_or_insert(Timer::Grace(grace));
        }
        self.result.sweep = Some((plan, sweep_result));
        if !ends_server {
            // A protected server gets only the signals that its client sends.
            self.keeper.wait_for_exit(None);
        }
        Ok(())
    }

    /// Scans all that is below the keeper, and decides what may be ended.
    fn plan(&mut self) -> Result<(Plan, Surveyor)> {
        let mut surveyor = (self.wrap.open_surveyor)(self.keeper.open_system()?)?;
        // This fails where no signal may be sent.
        Signaller::new(surveyor.system.as_ref())?;
        let own_client = self.container_client.as_ref().map(|client| client.words.clone());
        let request = Request { extent: Extent::Requested, own_client, ..Request::default() };
        let below = self.keeper.scan_below(&mut surveyor, request)?;
        let snapshot = &below.verdicts.snapshot;
        let mut server = None;
        if let Some(pid) = self.keeper.child() {
            server = snapshot.processes.get(&pid);
            // No protect rule can be tried on a process that cannot be read.
            ensure!(server.is_some() && !snapshot.unanswered.contains(&pid), "the server cannot be read");
        }
        self.result.warnings = surveyor.fault().into_iter().chain(snapshot.engine_faults.clone()).collect();
        let label_value = self.container_client.as_ref().map(|client| client.label_value.as_str());
        Ok((below.plan_after_wrap(server, label_value, &self.spared), surveyor))
    }

    /// How the plan ends the process that `wrap` started. `None` if that has exited or is spared.
    fn end_method_of_server(&self, plan: &Plan) -> Option<EndMethod> {
        let server = self.keeper.child()?;
        let mut targets = plan.target_trees.iter().flat_map(|tree| tree.signalled());
        targets.find(|target| target.process.pid() == server).map(|target| target.method.clone())
    }
}
