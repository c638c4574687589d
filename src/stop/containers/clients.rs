//! How long a sweep waits for a container client.

use std::time::{Duration, Instant};

use super::stops::{ContainerStops, ENGINE_ALLOWANCE};
use crate::stop::awaited::Awaited;

/// How long a container client is awaited if its container is not known. The client passes TERM on, and gets the time
/// that `docker stop` gives a container by default.
pub const UNKNOWN_CONTAINER_GRACE: Duration = Duration::from_secs(10);

/// Updates each awaited container client whose container has got its outcome.
///
/// If the container is gone, the client has one grace period to clean up and exit, and is then due for KILL. If the
/// container still runs, the client is left running too, and is taken out of `awaited`.
pub fn schedule_clients_of_stopped(
    awaited: &mut Vec<Awaited>,
    stops: &ContainerStops<'_>,
    grace: Duration,
    latest_kill: Instant,
) {
    let kill_at = (Instant::now() + grace.max(ENGINE_ALLOWANCE)).min(latest_kill);
    awaited.retain_mut(|target| {
        let Some(container) = &target.waits_for_container else { return true };
        let Some(outcome) = stops.outcome(container) else { return true };
        target.waits_for_container = None;
        target.kill_at = Some(kill_at);
        !outcome.is_failure()
    });
}
