//! Runs many small reads on a few threads, and walks away from any that blocks.
//!
//! Reading `cmdline` waits for the target's memory lock, and any path may be on a dead mount.
//! Neither can be interrupted, so a stuck thread is left behind and others take over its queue.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError, mpsc};
use std::time::Duration;

use nix::time::ClockId;

use super::crew::Crew;

const TICK: Duration = Duration::from_millis(25);
/// Two clocks are never read at the same instant.
const CLOCK_SLACK: Duration = Duration::from_micros(200);
const ITEMS_WORTH_A_THREAD: usize = 24;
const MAX_WORKERS: usize = 4;
const MAX_THREADS: usize = 256;

struct Queue<I, T, F> {
    items: Vec<I>,
    read: F,
    next: AtomicUsize,
    finished: AtomicUsize,
    results: Mutex<Vec<Option<T>>>,
}

/// The result for each item, in order. `None` stands for a read that made no progress for `patience`.
pub fn gather<I, T, F>(crew: &Crew, items: Vec<I>, patience: Duration, read: F) -> Vec<Option<T>>
where
    I: Send + Sync + 'static,
    T: Send + 'static,
    F: Fn(&I) -> T + Send + Sync + 'static,
{
    let count = items.len();
    if count == 0 {
        return Vec::new();
    }
    let results = Mutex::new(std::iter::repeat_with(|| None).take(count).collect());
    let queue =
        Arc::new(Queue { items, read, next: AtomicUsize::new(0), finished: AtomicUsize::new(0), results });
    let (all_done, wait_for_all) = mpsc::channel();
    let hire = |wanted: usize| {
        let spawn = |_: &usize| {
            let (queue, all_done) = (queue.clone(), all_done.clone());
            crew.run(move || queue.work(&all_done))
        };
        (0..wanted).filter(spawn).count()
    };
    let mut threads = hire(cores().min(count.div_ceil(ITEMS_WORTH_A_THREAD)));
    if threads == 0 {
        // A machine in trouble may have no thread left to give.
        queue.work(&all_done);
    }

    // Patience is counted in our own wake-ups, so that it stretches when the whole machine is slow.
    let (mut finished, mut computed, mut waited) = (0, workers_cpu_time(), Duration::ZERO);
    while waited < patience && wait_for_all.recv_timeout(TICK).is_err() {
        let (now_finished, now_computed) = (queue.finished.load(Ordering::Relaxed), workers_cpu_time());
        if now_finished == finished {
            let unclaimed = count.saturating_sub(queue.next.load(Ordering::Relaxed));
            threads += hire(threads.min(unclaimed).min(MAX_THREADS.saturating_sub(threads)));
        }
        // Parsing a file of tens of megabytes is slow without being stuck.
        let has_progressed = now_finished > finished || now_computed > computed + CLOCK_SLACK;
        waited = if has_progressed { Duration::ZERO } else { waited + TICK };
        (finished, computed) = (now_finished, now_computed);
    }
    queue.next.store(count, Ordering::Relaxed);
    std::mem::take(&mut queue.results.lock().unwrap_or_else(PoisonError::into_inner))
}

impl<I, T, F: Fn(&I) -> T> Queue<I, T, F> {
    fn work(&self, all_done: &mpsc::Sender<()>) {
        loop {
            let index = self.next.fetch_add(1, Ordering::Relaxed);
            let Some(item) = self.items.get(index) else { return };
            let result = (self.read)(item);
            if let Some(slot) = self.results.lock().unwrap_or_else(PoisonError::into_inner).get_mut(index) {
                *slot = Some(result);
            }
            if self.finished.fetch_add(1, Ordering::Relaxed) + 1 == self.items.len() {
                let _ = all_done.send(());
            }
        }
    }
}

/// That of every thread but the calling one.
fn workers_cpu_time() -> Duration {
    let read = |clock: ClockId| clock.now().map(Duration::from).unwrap_or_default();
    read(ClockId::CLOCK_PROCESS_CPUTIME_ID).saturating_sub(read(ClockId::CLOCK_THREAD_CPUTIME_ID))
}

fn cores() -> usize {
    static CORES: OnceLock<usize> = OnceLock::new();
    *CORES
        .get_or_init(|| std::thread::available_parallelism().map_or(1, |cores| cores.get().min(MAX_WORKERS)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_read_that_computes_for_longer_than_the_patience_is_awaited() {
        let compute = |_: &()| {
            let spent = || Duration::from(ClockId::CLOCK_THREAD_CPUTIME_ID.now().unwrap());
            while spent() < Duration::from_millis(1500) {}
        };
        assert_eq!(gather(&Crew::default(), vec![()], Duration::from_millis(500), compute), [Some(())]);
    }

    #[test]
    fn reads_that_never_return_cost_only_their_own_results() {
        let blocks = |item: &usize| item.is_multiple_of(10);
        let read = move |item: &usize| {
            if blocks(item) {
                loop {
                    std::thread::park();
                }
            }
            *item
        };
        let expected: Vec<Option<usize>> = (0..100).map(|item| (!blocks(&item)).then_some(item)).collect();
        assert_eq!(gather(&Crew::default(), (0..100).collect(), Duration::from_secs(1), read), expected);
    }
}
