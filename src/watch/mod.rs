//! The rounds of `watch`: each one scans the machine, reports what has changed, and may end orphans.

mod history;
mod watcher;

pub use self::history::{Change, WatchEvent};
#[cfg(test)]
pub use self::watcher::scan_with_memory;
pub use self::watcher::{Round, Settings, Watcher};
