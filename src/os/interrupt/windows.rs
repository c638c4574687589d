//! Turns Ctrl+C and Ctrl+Break into something that can be waited for.
//!
//! The closing of the console is recorded too, but Windows then ends the process as soon as the handler returns.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Result, ensure};
use windows_sys::Win32::System::Console::{CTRL_C_EVENT, SetConsoleCtrlHandler};
use windows_sys::core::BOOL;

/// The state that the handler shares with `Interrupt`. Windows calls the handler on a thread of its own.
struct State {
    has_happened: bool,
    is_released: bool,
}

static STATE: Mutex<State> = Mutex::new(State { has_happened: false, is_released: false });
static CHANGED: Condvar = Condvar::new();

/// The record of whether a console control event has come.
pub struct Interrupt(());

impl Interrupt {
    /// Installs the handler. From then on Ctrl+C and Ctrl+Break do not end the process.
    pub fn catch() -> Result<Self> {
        *state() = State { has_happened: false, is_released: false };
        // SAFETY: the handler is a function, so it lives as long as the process.
        #[allow(unsafe_code)]
        let is_installed = unsafe { SetConsoleCtrlHandler(Some(on_event), 1) } != 0;
        ensure!(is_installed, "cannot catch Ctrl+C: {}", std::io::Error::last_os_error());
        Ok(Self(()))
    }

    /// Lets the events end this process as usual from now on, so that a write that blocks can be broken off.
    pub fn release(&self) {
        state().is_released = true;
    }

    /// Has the effect of a first Ctrl+C on this process alone.
    pub fn raise(&self) -> std::io::Result<()> {
        on_event(CTRL_C_EVENT);
        Ok(())
    }

    pub fn has_happened(&self) -> bool {
        state().has_happened
    }

    /// Returns true at once. Windows cannot report whether a write will block, so a blocked write is broken off by a
    /// second Ctrl+C, which ends the process.
    pub fn await_room_in_stdout(&self) -> bool {
        true
    }

    /// Sleeps for `duration`, or until interrupted.
    pub fn sleep(&self, duration: Duration) {
        drop(CHANGED.wait_timeout_while(state(), duration, |state| !state.has_happened));
    }
}

fn state() -> MutexGuard<'static, State> {
    STATE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Records an event, and returns whether it is handled. Windows ends the process for an unhandled event: any but the
/// first, and any after `release`.
extern "system" fn on_event(_event: u32) -> BOOL {
    let mut state = state();
    let is_handled = !state.is_released && !state.has_happened;
    state.has_happened = true;
    CHANGED.notify_all();
    is_handled.into()
}
