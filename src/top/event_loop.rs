//! Starts the threads, and handles their events until `top` is quit.

use std::io::IsTerminal;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Duration;

use anyhow::{Context, Result};

use super::draw::draw;
use super::events::{self, Event};
use super::keys::{self, Effect};
use super::scanner::Scanner;
use super::state::{State, Summary, View};
use super::terminal::Terminal;
use super::worker::{Job, Worker};
use crate::os::Interrupt;
use crate::os::terminal::{self, Notice, StopScope};
use crate::report::Style;

/// Shows the screen until a key or a signal ends it. The terminal is untouched if the first scan fails.
pub fn run(mut scanner: Scanner, interval: Duration, style: &Style) -> Result<Summary> {
    let mut state = State::new(scanner.scan()?, style);
    let (sender, events) = mpsc::channel();
    let interrupt = Arc::new(Interrupt::catch()?);
    let notices = sender.clone();
    terminal::forward_notices(interrupt.clone(), move |notice| _ = notices.send(Event::System(notice)))
        .context("cannot catch signals")?;
    let worker = Worker { scanner, interval, interrupt: interrupt.clone(), events: sender.clone() };
    let jobs = worker.spawn().context("cannot start a thread")?;
    events::forward_keys(sender).context("cannot start a thread")?;

    let interaction = interact(&mut state, &events, &jobs);
    if matches!(state.view, View::Sweeping) {
        break_off_sweep(&mut state, &events, &interrupt)?;
    }
    interrupt.release();
    // A terminal that has hung up cannot be drawn on, and that is no fault.
    if std::io::stdout().is_terminal() {
        interaction.context("cannot draw on the terminal")?;
    }
    Ok(state.summary)
}

/// Draws after every event, so each key acts on what has been shown. The terminal is given back on return.
fn interact(state: &mut State, events: &Receiver<Event>, jobs: &Sender<Job>) -> Result<()> {
    let mut terminal = Terminal::open();
    loop {
        terminal.draw(|buffer| draw(state, buffer))?;
        match events.recv()? {
            Event::Key(key) => match keys::press(state, key) {
                Some(Effect::Quit) => return Ok(()),
                Some(Effect::Suspend) => terminal.suspend(StopScope::OwnGroup)?,
                Some(Effect::Repaint) => terminal.forget_screen(),
                // This cannot fail: the worker runs until `jobs` is dropped, and a panic in it ends the process.
                Some(Effect::Start(job)) => _ = jobs.send(job),
                None => {}
            },
            Event::System(Notice::Resized) => terminal.forget_screen(),
            Event::System(Notice::Suspend) => terminal.suspend(StopScope::OwnProcess)?,
            Event::System(Notice::Continued) => terminal.resume(),
            Event::System(Notice::Quit) => return Ok(()),
            Event::Worker(report) => state.apply(report),
        }
    }
}

/// Interrupts the sweep as Ctrl-C does in `sweep`, and waits for its result. A second Ctrl-C ends the wait.
fn break_off_sweep(state: &mut State, events: &Receiver<Event>, interrupt: &Interrupt) -> Result<()> {
    interrupt.raise()?;
    interrupt.release();
    while matches!(state.view, View::Sweeping) {
        if let Event::Worker(report) = events.recv()? {
            state.apply(report);
        }
    }
    Ok(())
}
