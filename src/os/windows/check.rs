//! The self-check: the back end reads this process, whose parameters and pipes are known.
//!
//! Much of what the back end reads has no documented layout. If it misreads any of this, it describes no descriptors,
//! so that no wire counts as dead.

use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::descriptors::number_of;
use super::kernel::{HandleValue, Kernel, Purpose};
use super::processes;
use crate::model::{Descriptors, Direction, Liveness, ProcessId};
use crate::os::system::System;

/// How long the reading thread is given to block in its read, after it has said that it is about to.
const READ_DELAY: Duration = Duration::from_millis(10);

/// Runs the check. The error says what the back end got wrong.
pub fn run(kernel: &impl Kernel, system: &dyn System) -> Result<()> {
    let own = processes::open(kernel, kernel.own_pid(), Purpose::ReadMemory).ok();
    let own = own.context("it cannot open itself")?;
    ensure!(
        kernel.parameters(&own.handle).ok() == Some(kernel.own_parameters()?),
        "it misread its own command line, folder or standard handles"
    );
    check_pipes(kernel, system, own.id)
}

/// Makes live pipes, one of them with a read pending, and fails if the back end reads any as dead.
///
/// A dead pipe that is misread only spares a leak, and `doctor` finds that out.
fn check_pipes(kernel: &impl Kernel, system: &dyn System, own: ProcessId) -> Result<()> {
    let make_pipe = || kernel.make_pipe().context("it cannot make pipes of its own");
    let [(_reader, reader), (_writer, writer)] = make_pipe()?;
    let [(pending_end, pending), (silent_end, _)] = make_pipe()?;
    let cases = [
        ("the input from a held pipe", reader, Direction::In),
        ("the output to a held pipe", writer, Direction::Out),
        ("the input from a held pipe that is being read", pending, Direction::In),
    ];
    std::thread::scope(|scope| {
        let (about_to_read, wait_for_reader) = mpsc::channel();
        let read = move || {
            let _ = about_to_read.send(());
            kernel.read_to_end(&pending_end);
        };
        std::thread::Builder::new().spawn_scoped(scope, read).context("it cannot start a thread")?;
        let _ = wait_for_reader.recv();
        std::thread::sleep(READ_DELAY);
        let result = check_live(system, own, &cases);
        // This ends the read.
        drop(silent_end);
        result
    })
}

/// Fails unless the back end lists each of these handles of this process, and reads none as dead.
fn check_live(system: &dyn System, own: ProcessId, cases: &[(&str, HandleValue, Direction)]) -> Result<()> {
    // The tables of the scan in progress are older than the pipes.
    system.pids()?;
    let Descriptors(mut descriptors) =
        system.descriptors(own.pid).context("it cannot read its own handles")?;
    descriptors
        .retain(|descriptor| cases.iter().any(|(_, value, _)| number_of(*value) == Some(descriptor.number)));
    let held: Vec<_> = descriptors.iter().map(|descriptor| (own, descriptor.clone())).collect();
    let wires = system.probe_together(&held).unwrap_or_default();
    let descriptors = Descriptors(descriptors);
    for (what, value, direction) in cases {
        let endpoint = number_of(*value).and_then(|number| descriptors.get(number)?.endpoint());
        let endpoint = endpoint.filter(|endpoint| endpoint.carries(*direction));
        let endpoint = endpoint.with_context(|| format!("it did not find {what}"))?;
        ensure!(wires.liveness(endpoint, *direction) != Liveness::Dead, "it read {what} as dead");
    }
    Ok(())
}
