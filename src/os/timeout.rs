//! Runs many small reads on a few threads, and abandons any that blocks.
//!
//! Reading `cmdline` waits for the target's memory lock, any path may be on a dead mount, and on Windows a query about
//! a pipe waits for any read that is pending on it. None of these can be interrupted, so a stuck thread is left behind
//! and others take the remaining items.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError, mpsc};
use std::time::Duration;

use super::machine::others_cpu_time;
use super::thread_pool::ThreadPool;

/// How often the waiting thread checks for progress.
const TICK: Duration = Duration::from_millis(25);
/// The growth of `others_cpu_time` that does not count as progress. That time is the difference of two clocks, which
/// are never read at the same instant.
const CLOCK_SLACK: Duration = Duration::from_micros(200);
/// One thread is started for this many items, up to the number of cores.
const ITEMS_WORTH_A_THREAD: usize = 24;
/// The most threads to start with.
const MAX_WORKERS: usize = 4;
/// The most threads in all, with those that take over from stuck ones.
const MAX_THREADS: usize = 256;

/// The work and the results that the threads share.
struct Queue<I, T, F> {
    items: Vec<I>,
    read: F,
    /// The index of the first item that no thread has taken.
    next: AtomicUsize,
    /// The number of items that are done.
    finished: AtomicUsize,
    results: Mutex<Vec<Option<T>>>,
}

/// Returns the result of `read` for each item, in order. Once no read has made progress for `read_timeout`, those that
/// are not done give `None`.
///
/// Progress is a finished item, or CPU time used by any other thread of this process.
pub fn map_with_timeout<I, T, F>(
    thread_pool: &ThreadPool,
    items: Vec<I>,
    read_timeout: Duration,
    read: F,
) -> Vec<Option<T>>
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
    // Starts up to `wanted` workers, and returns how many were started.
    let spawn = |wanted: usize| {
        let mut started = 0;
        for _ in 0..wanted {
            let queue = queue.clone();
            let all_done = all_done.clone();
            if thread_pool.run(move || queue.work(&all_done)) {
                started += 1;
            }
        }
        started
    };
    let mut threads = spawn(cores().min(count.div_ceil(ITEMS_WORTH_A_THREAD)));
    if threads == 0 {
        // No thread could be started, as at the limit on processes. The reads run here, without a timeout.
        queue.work(&all_done);
    }

    // The timeout is counted in this thread's wake-ups, so that it stretches when the whole machine is slow.
    let mut finished = 0;
    let mut computed = others_cpu_time();
    let mut waited = Duration::ZERO;
    while waited < read_timeout && wait_for_all.recv_timeout(TICK).is_err() {
        let now_finished = queue.finished.load(Ordering::Relaxed);
        let now_computed = others_cpu_time();
        if now_finished == finished {
            // Every thread may be stuck, so their number is doubled.
            let unclaimed = count.saturating_sub(queue.next.load(Ordering::Relaxed));
            threads += spawn(threads.min(unclaimed).min(MAX_THREADS.saturating_sub(threads)));
        }
        // Parsing a file of tens of megabytes is slow without being stuck.
        let has_progressed = now_finished > finished || now_computed > computed + CLOCK_SLACK;
        waited = if has_progressed { Duration::ZERO } else { waited + TICK };
        finished = now_finished;
        computed = now_computed;
    }
    // A thread that comes back late finds no more work, and no place for its result.
    queue.next.store(count, Ordering::Relaxed);
    std::mem::take(&mut queue.results.lock().unwrap_or_else(PoisonError::into_inner))
}

impl<I, T, F: Fn(&I) -> T> Queue<I, T, F> {
    /// Reads items until none is left. The thread that finishes the last one sends `all_done`.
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

/// The number of cores to use, which is at most `MAX_WORKERS`.
fn cores() -> usize {
    static CORES: OnceLock<usize> = OnceLock::new();
    *CORES
        .get_or_init(|| std::thread::available_parallelism().map_or(1, |cores| cores.get().min(MAX_WORKERS)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[cfg(unix)]
    fn a_read_that_computes_for_longer_than_the_timeout_is_awaited() {
        let compute = |_: &()| {
            let spent = || Duration::from(nix::time::ClockId::CLOCK_THREAD_CPUTIME_ID.now().unwrap());
            while spent() < Duration::from_millis(1500) {}
        };
        assert_eq!(
            map_with_timeout(&ThreadPool::default(), vec![()], Duration::from_millis(500), compute),
            [Some(())]
        );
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
        assert_eq!(
            map_with_timeout(&ThreadPool::default(), (0..100).collect(), Duration::from_secs(1), read),
            expected
        );
    }
}
