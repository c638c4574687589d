//! The thread that scans after each interval, and plans and sweeps when it is asked to.

use std::io;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::Duration;

use anyhow::Result;

use super::events::{Event, Report};
use super::scanner::Scanner;
use super::sweep::{self, Confirmation, Proposal};
use crate::model::Process;
use crate::os::Interrupt;
use crate::plan::Marks;

/// The worker's stack size. It is that of a main thread, on which the other commands scan.
const STACK_BYTES: usize = 8 << 20;

/// A request to the worker. Each is answered by one `Proposed`, `Swept` or `Refused`.
pub enum Job {
    Propose(Marks),
    CarryOut(Box<Proposal>),
}

pub struct Worker {
    pub scanner: Scanner,
    pub interval: Duration,
    pub interrupt: Arc<Interrupt>,
    pub events: Sender<Event>,
}

impl Worker {
    /// Starts the thread, which runs until the returned sender is dropped.
    pub fn spawn(mut self) -> io::Result<Sender<Job>> {
        let (sender, jobs) = mpsc::channel();
        std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || {
            loop {
                match jobs.recv_timeout(self.interval) {
                    Ok(job) => self.answer(job),
                    Err(RecvTimeoutError::Timeout) => self.refresh(),
                    Err(RecvTimeoutError::Disconnected) => return,
                }
            }
        })?;
        Ok(sender)
    }

    fn refresh(&mut self) {
        let config_fault = self.scanner.reload_config().err();
        let report = match self.scanner.scan() {
            Ok(mut scan) => {
                if let Some(fault) = config_fault {
                    scan.warnings
                        .insert(0, format!("nothing can be ended until the config is mended: {fault:#}"));
                }
                Report::Scanned(Box::new(scan))
            }
            Err(error) => Report::ScanFailed(format!("the table is out of date: {error:#}")),
        };
        send(&self.events, report);
    }

    fn answer(&mut self, job: Job) {
        let report = self.work_on(job).unwrap_or_else(|error| Report::Refused(format!("{error:#}")));
        send(&self.events, report);
        if !self.interrupt.has_happened() {
            self.refresh();
        }
    }

    fn work_on(&mut self, job: Job) -> Result<Report> {
        let shown = match job {
            Job::Propose(marks) => {
                return Ok(Report::Proposed(Box::new(sweep::propose(&mut self.scanner, marks)?)));
            }
            Job::CarryOut(shown) => *shown,
        };
        let mut progress =
            |awaited: &[Arc<Process>], left| send(&self.events, Report::Waiting(awaited.to_vec(), left));
        Ok(match sweep::carry_out(&mut self.scanner, shown, &self.interrupt, &mut progress)? {
            Confirmation::CarriedOut(finished) => Report::Swept(Box::new(finished)),
            Confirmation::Revised(proposal) => Report::Proposed(Box::new(proposal)),
        })
    }
}

/// Sends a report. That fails only when the main thread is about to exit.
fn send(events: &Sender<Event>, report: Report) {
    let _ = events.send(Event::Worker(report));
}
