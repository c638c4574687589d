//! The threads of one look. A look has a dozen stages, and starting a thread costs more than most of them.

use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Mutex, PoisonError, Weak};

type Errand = Box<dyn FnOnce() + Send>;
/// The inbox of each thread that has nothing to do. A thread that is stuck never comes back here.
type Idle = Mutex<Vec<Sender<Errand>>>;

/// Its idle threads end when it is dropped.
#[derive(Default)]
pub struct Crew(Arc<Idle>);

impl Crew {
    /// False if no thread is idle and none can be started.
    pub fn run(&self, errand: impl FnOnce() + Send + 'static) -> bool {
        let inbox = self.0.lock().unwrap_or_else(PoisonError::into_inner).pop();
        if let Some(inbox) = inbox {
            return inbox.send(Box::new(errand)).is_ok();
        }
        let idle = Arc::downgrade(&self.0);
        let serve = move || {
            errand();
            while let Some(next) = await_errand(&idle) {
                next();
            }
        };
        std::thread::Builder::new().spawn(serve).is_ok()
    }

    /// For a crew that a stuck thread may keep from ever being dropped.
    pub fn dismiss(&self) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).clear();
    }
}

fn await_errand(idle: &Weak<Idle>) -> Option<Errand> {
    let (inbox, errands) = mpsc::channel();
    idle.upgrade()?.lock().unwrap_or_else(PoisonError::into_inner).push(inbox);
    errands.recv().ok()
}
