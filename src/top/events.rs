//! What the main thread waits for, and the thread that turns keys into events.

use std::io;
use std::sync::Arc;
use std::sync::mpsc::Sender;
use std::thread;
use std::time::Duration;

use crossterm::event::{KeyEvent, KeyEventKind};

use super::scanner::Scan;
use super::sweep::{FinishedSweep, Proposal};
use crate::model::Process;
use crate::os::terminal::Notice;

const RETRY_DELAY: Duration = Duration::from_millis(100);

pub enum Event {
    Key(KeyEvent),
    System(Notice),
    Worker(Report),
}

/// A message from the thread that scans and sweeps. Its text still has to pass `Style`.
pub enum Report {
    Scanned(Box<Scan>),
    ScanFailed(String),
    Proposed(Box<Proposal>),
    /// The processes that a sweep is waiting for, and for how much longer.
    Waiting(Vec<Arc<Process>>, Duration),
    Swept(Box<FinishedSweep>),
    /// Why a plan could not be made or carried out. Nothing was signalled.
    Refused(String),
}

/// Starts a thread that sends an event for each key press and each resize of the terminal.
pub fn forward_keys(events: Sender<Event>) -> io::Result<()> {
    thread::Builder::new().spawn(move || {
        loop {
            let event = match crossterm::event::read() {
                // Windows also reports each key's release, which must not count as a second press.
                Ok(crossterm::event::Event::Key(key)) if key.kind != KeyEventKind::Release => Event::Key(key),
                Ok(crossterm::event::Event::Resize(..)) => Event::System(Notice::Resized),
                Ok(_) => continue,
                // The terminal may have no size for a moment. If it is gone, drawing fails and ends `top`.
                Err(_) => {
                    thread::sleep(RETRY_DELAY);
                    Event::System(Notice::Resized)
                }
            };
            if events.send(event).is_err() {
                return;
            }
        }
    })?;
    Ok(())
}
