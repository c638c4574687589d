//! Waits for descriptors.

use std::time::Duration;

use rustix::event::{PollFd, Timespec};

/// The longest timeout. macOS refuses more milliseconds than an `int` holds.
const LONGEST: Duration = Duration::from_millis(i32::MAX as u64);

/// Waits until a descriptor is ready or the timeout has passed.
///
/// A signal cuts the wait short, so callers check `revents` and the clock, and try again.
pub fn poll(polled: &mut [PollFd<'_>], timeout: Option<Duration>) {
    let timeout = timeout.and_then(|timeout| Timespec::try_from(timeout.min(LONGEST)).ok());
    let _ = rustix::event::poll(polled, timeout.as_ref());
}
