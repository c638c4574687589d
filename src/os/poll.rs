//! Waits for descriptors.

use std::time::Duration;

use rustix::event::{PollFd, Timespec};

/// macOS refuses more milliseconds than an `int` holds.
const LONGEST: Duration = Duration::from_millis(i32::MAX as u64);

/// A signal cuts it short, so callers look at `revents` and the clock, and try again.
pub fn poll(polled: &mut [PollFd<'_>], span: Option<Duration>) {
    let timeout = span.and_then(|span| Timespec::try_from(span.min(LONGEST)).ok());
    let _ = rustix::event::poll(polled, timeout.as_ref());
}
