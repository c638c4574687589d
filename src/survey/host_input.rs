//! Reads whether anyone still gives input to a host. That helps a person choose a session to free.
//!
//! It is read after the verdicts are made, and only of hosts, so it can affect no state and costs little.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use crate::model::{Descriptor, Direction, Endpoint, FdTarget, Liveness, Pid, Process, Wires};
use crate::os::System;

/// The facts about one host's input.
#[derive(Clone, Copy, Debug, Default)]
pub struct HostInput {
    /// How long the host's terminal has had no input. `None` if it has no terminal, or that cannot be read.
    pub terminal_idle: Option<Duration>,
    /// Whether the host prints to no terminal, and nobody can write to the pipe or socket that is its stdin.
    pub is_headless_with_dead_stdin: bool,
}

/// Reads the input of each of these hosts. A host may be given more than once.
pub fn read_host_inputs<'a>(
    system: &dyn System,
    hosts: impl IntoIterator<Item = &'a Arc<Process>>,
) -> HashMap<Pid, HostInput> {
    let mut inputs = HashMap::new();
    for host in hosts {
        inputs.entry(host.pid()).or_insert_with(|| HostInput {
            terminal_idle: terminal_idle(system, host),
            is_headless_with_dead_stdin: is_headless(host) && has_dead_stdin(system, host),
        });
    }
    inputs
}

fn terminal_idle(system: &dyn System, host: &Process) -> Option<Duration> {
    // A host that another program drives through pipes takes no input from the terminal on its stderr.
    if is_headless(host) && host.endpoint(0).is_some() {
        return None;
    }
    // /dev/tty is one file for all terminals, so its access time says nothing about this one.
    let is_one_terminal = |descriptor: &&Descriptor| match &descriptor.fd_target {
        FdTarget::Terminal(path) => path != Path::new("/dev/tty"),
        _ => false,
    };
    system.terminal_idle_time(host.pid(), host.each_descriptor().find(is_one_terminal)?)
}

/// Whether the host's stdout is no terminal. A host that prints to a terminal may be in use although its stdin is dead,
/// as in `echo PROMPT | host`.
fn is_headless(host: &Process) -> bool {
    !matches!(host.fd_target(1), Some(FdTarget::Terminal(_)))
}

fn has_dead_stdin(system: &dyn System, host: &Process) -> bool {
    let Some(stdin) = host.each_descriptor().find(|descriptor| descriptor.number == 0) else { return false };
    let Some(endpoint) = stdin.fd_target.endpoint() else { return false };
    let mut wires = Wires::default();
    match endpoint {
        Endpoint::Pipe { .. } => _ = wires.pipes.insert(endpoint, system.probe_pipe(host.pid(), stdin)),
        Endpoint::Socket(handle) => {
            wires.sockets = system.sockets(&HashMap::from([(handle, (host.pid(), 0))]))
        }
    }
    wires.liveness(endpoint, Direction::In) == Liveness::Dead && system.passes_check()
}
