//! A pool that lets the stages of one scan reuse their threads. A scan has a dozen stages, and starting a thread costs
//! more than most of them.

use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Mutex, PoisonError, Weak};

type Job = Box<dyn FnOnce() + Send>;
/// The inbox of each thread that has nothing to do. A thread that is stuck never comes back here.
type Idle = Mutex<Vec<Sender<Job>>>;

/// A pool that starts a thread whenever none is idle. Its idle threads end when it is dropped.
#[derive(Default)]
pub struct ThreadPool(Arc<Idle>);

impl ThreadPool {
    /// Runs the job on another thread. Returns false if none is idle and none can be started.
    pub fn run(&self, job: impl FnOnce() + Send + 'static) -> bool {
        let inbox = self.0.lock().unwrap_or_else(PoisonError::into_inner).pop();
        if let Some(inbox) = inbox {
            return inbox.send(Box::new(job)).is_ok();
        }
        let idle = Arc::downgrade(&self.0);
        let serve = move || {
            job();
            while let Some(next) = wait_for_job(&idle) {
                next();
            }
        };
        std::thread::Builder::new().spawn(serve).is_ok()
    }

    /// Ends the idle threads. A stuck thread may hold a reference to the pool, which is then never dropped.
    pub fn end_idle_threads(&self) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).clear();
    }
}

/// Marks the calling thread as idle, and waits for its next job. Returns `None` once the pool is dropped or ends its
/// idle threads.
fn wait_for_job(idle: &Weak<Idle>) -> Option<Job> {
    let (inbox, jobs) = mpsc::channel();
    idle.upgrade()?.lock().unwrap_or_else(PoisonError::into_inner).push(inbox);
    jobs.recv().ok()
}
