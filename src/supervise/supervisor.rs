//! The one supervisor under `wrap` and `run`. As a subreaper it stays the ancestor of all that its
//! command starts, whatever their names, groups or environments become.

use std::collections::HashSet;
use std::ffi::OsString;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result};
use nix::errno::Errno;
use nix::sys::signal::{SigHandler, SigSet, SigmaskHow, Signal};
use nix::sys::signalfd::{SfdFlags, SignalFd};
use nix::unistd::{self, ForkResult};
use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::process::{WaitId, WaitIdOptions, WaitOptions};

use crate::model::{Failure, Pid, ProcessId};
use crate::os::linux::Procfs;
use crate::os::{System, own_pid};
use crate::plan::Supervised;
use crate::stop::signal::forward_to_child;
use crate::survey::{Extent, Extras, Request, Surveyor};
use crate::verdict::Verdicts;

const STOP_SIGNALS: [Signal; 3] = [Signal::SIGTSTP, Signal::SIGTTIN, Signal::SIGTTOU];

pub struct Supervisor {
    child: Pid,
    signals: SignalFd,
    /// As a shell would give it, once the child has been collected.
    status: Option<u8>,
    was_asked_to_stop: bool,
    /// The user pressed Ctrl-C.
    was_interrupted: bool,
    /// Children from before an `exec` made this process a supervisor. They are not the command's.
    inherited: HashSet<ProcessId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wakeup {
    Exited,
    /// TERM has arrived, and has not been passed on.
    Terminate,
    /// The watched descriptor with this index is ready.
    Ready(usize),
    Timeout,
}

impl Supervisor {
    /// Must be called before any thread is started. `prepare` runs in the child, which knows its own PID.
    pub fn spawn(
        command: &[OsString],
        prepare: impl FnOnce(&mut Command),
        complain: fn(&str),
    ) -> Result<Self> {
        let (program, args) = command.split_first().context("no command was given")?;
        nix::sys::prctl::set_child_subreaper(true).context("cannot become a subreaper")?;
        // Blocked before the fork, so that none is lost. A fault of our own is not held back by this.
        let original_mask = SigSet::all().thread_swap_mask(SigmaskHow::SIG_BLOCK)?;
        let signals = SignalFd::with_flags(&SigSet::all(), SfdFlags::SFD_CLOEXEC | SfdFlags::SFD_NONBLOCK)?;
        // SAFETY: the default action runs no code of ours. An inherited SIG_IGN would discard the child's status.
        #[allow(unsafe_code)]
        unsafe { nix::sys::signal::signal(Signal::SIGCHLD, SigHandler::SigDfl) }?;
        let inherited = existing_children().unwrap_or_default();
        // SAFETY: this process has one thread, so the child may allocate and lock as usual.
        #[allow(unsafe_code)]
        match unsafe { unistd::fork() }.context("cannot start a process")? {
            ForkResult::Parent { child } => Ok(Self {
                child: child.as_raw(),
                signals,
                status: None,
                was_asked_to_stop: false,
                was_interrupted: false,
                inherited,
            }),
            ForkResult::Child => {
                let mut command = Command::new(program);
                prepare(command.args(args));
                let _ = original_mask.thread_set_mask();
                let failure = Failure::of_exec(program, &command.exec());
                complain(&failure.to_string());
                std::process::exit(failure.exit.code().into())
            }
        }
    }

    pub fn look_below(&self, surveyor: &mut Surveyor, extent: Extent) -> Result<Supervised> {
        let extras = Extras { environments: true, ..Extras::default() };
        let snapshot =
            surveyor.look(&Request { extent, trees: vec![own_pid()], extras, ..Request::default() })?;
        Supervised::new(Verdicts::new(snapshot), self.inherited.clone())
            .context("this process is not in /proc")
    }

    /// The child's PID, for as long as it is certainly the child's.
    pub fn child(&self) -> Option<Pid> {
        self.status.is_none().then_some(self.child)
    }

    pub fn status(&self) -> Option<u8> {
        self.status
    }

    pub fn signal_child(&self, signal: Signal) {
        self.child().into_iter().for_each(|child| forward_to_child(child, signal));
    }

    /// Forwards signals and collects zombies until something happens. It never wakes without cause.
    pub fn next(&mut self, watched: &[(BorrowedFd<'_>, PollFlags)], until: Option<Instant>) -> Wakeup {
        loop {
            if self.drain_signals() {
                return Wakeup::Terminate;
            }
            if self.status.is_some() {
                return Wakeup::Exited;
            }
            let mut polled: Vec<PollFd<'_>> =
                watched.iter().map(|(fd, flags)| PollFd::new(fd, *flags)).collect();
            polled.push(PollFd::from_borrowed_fd(self.signals.as_fd(), PollFlags::IN));
            let left = until.map(|until| until.saturating_duration_since(Instant::now()));
            let _ = rustix::event::poll(
                &mut polled,
                left.and_then(|left| Timespec::try_from(left).ok()).as_ref(),
            );
            if let Some(index) =
                polled[..watched.len()].iter().position(|polled| !polled.revents().is_empty())
            {
                return Wakeup::Ready(index);
            }
            if until.is_some_and(|until| Instant::now() >= until) {
                return Wakeup::Timeout;
            }
        }
    }

    /// Waits for the child alone, passing any further TERM on.
    pub fn wait_for_child(&mut self, until: Option<Instant>) {
        while self.next(&[], until) == Wakeup::Terminate {
            self.signal_child(Signal::SIGTERM);
        }
    }

    /// For when nothing but the child itself can be known.
    pub fn end_child(&mut self, kill_at: Instant, give_up_at: Instant) {
        self.signal_child(Signal::SIGTERM);
        self.signal_child(Signal::SIGCONT);
        self.wait_for_child(Some(kill_at));
        self.signal_child(Signal::SIGKILL);
        self.wait_for_child(Some(give_up_at));
    }

    /// Collects every zombie, and returns whether any descendant is left.
    pub fn collect(&mut self) -> bool {
        loop {
            match rustix::process::wait(WaitOptions::NOHANG | WaitOptions::UNTRACED) {
                Ok(Some((pid, status))) if Some(pid.as_raw_pid()) == self.child() => {
                    let ended =
                        status.exit_status().or(status.terminating_signal().map(|signal| 128 + signal));
                    self.status = ended.and_then(|status| u8::try_from(status).ok());
                    if let Some(signal) =
                        status.stopping_signal().and_then(|signal| Signal::try_from(signal).ok())
                    {
                        self.stop_with_child(signal);
                    }
                }
                Ok(Some(_)) => {}
                Ok(None) => return true,
                Err(errno) => return errno.raw_os_error() != Errno::ECHILD as i32,
            }
        }
    }

    /// Returns whether TERM was among them.
    fn drain_signals(&mut self) -> bool {
        let (mut is_terminated, mut has_news_of_children) = (false, false);
        while let Ok(Some(info)) = self.signals.read_signal() {
            match Signal::try_from(info.ssi_signo.cast_signed()) {
                Ok(Signal::SIGCHLD) => has_news_of_children = true,
                Ok(Signal::SIGTERM) => is_terminated = true,
                Ok(Signal::SIGPIPE) | Err(_) => {}
                Ok(signal) => {
                    self.was_asked_to_stop = STOP_SIGNALS.contains(&signal)
                        || (self.was_asked_to_stop && signal != Signal::SIGCONT);
                    self.was_interrupted |= signal == Signal::SIGINT && info.ssi_code == nix::libc::SI_KERNEL;
                    let child_has_it = info.ssi_pid.cast_signed() == self.child
                        || (info.ssi_code == nix::libc::SI_KERNEL && self.terminal_reached_child(signal));
                    if !child_has_it {
                        self.signal_child(signal);
                    }
                }
            }
        }
        // Last, because signals are read lowest first and CHLD comes before the TSTP that caused it.
        if has_news_of_children {
            self.collect();
        }
        is_terminated
    }

    /// A terminal signals its whole foreground group, but tells only the session's leader of a hang-up.
    fn terminal_reached_child(&self, signal: Signal) -> bool {
        let is_hang_up = matches!(signal, Signal::SIGHUP | Signal::SIGCONT)
            && unistd::getsid(None) == Ok(unistd::getpid());
        !is_hang_up && unistd::getpgid(Some(unistd::Pid::from_raw(self.child))) == Ok(unistd::getpgrp())
    }

    /// A shell sees only us, so its job stops when we do. Without a shell nobody would continue us.
    fn stop_with_child(&mut self, signal: Signal) {
        let terminal = std::fs::File::open("/dev/tty").ok();
        let is_foreground_job = || {
            terminal.as_ref().and_then(|terminal| rustix::termios::tcgetpgrp(terminal).ok())
                == Some(rustix::process::getpid())
        };
        // A full-screen program reads Ctrl-Z as a key and stops itself.
        let is_job_control = terminal.is_some() && (signal != Signal::SIGSTOP || is_foreground_job());
        if std::mem::take(&mut self.was_asked_to_stop) || is_job_control {
            take_default_action(signal);
        }
    }

    /// A shell abandons its script after Ctrl-C only if its child died of it, as our command did.
    pub fn die_if_interrupted(&mut self) {
        // The child's death can be collected before the signal that caused it has been read.
        self.drain_signals();
        if self.was_interrupted && self.status == Some(128 + Signal::SIGINT as u8) {
            take_default_action(Signal::SIGINT);
        }
    }
}

fn take_default_action(signal: Signal) {
    let only = SigSet::from(signal);
    let _ = nix::sys::signal::raise(signal)
        .and_then(|()| only.thread_unblock())
        .and_then(|()| only.thread_block());
}

fn existing_children() -> Option<HashSet<ProcessId>> {
    let any_child = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    rustix::process::waitid(WaitId::All, any_child).ok()?;
    let procfs = Procfs::open().ok()?;
    let stats = procfs.pids().ok()?.into_iter().filter_map(|pid| procfs.stat(pid).ok()?);
    Some(stats.filter(|stat| stat.parent == own_pid()).map(|stat| stat.id).collect())
}
