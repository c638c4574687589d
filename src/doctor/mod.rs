//! The checks of `doctor`. Each returns its findings as values, and none writes a file.
//!
//! The only processes that are signalled are those that `trial` has started.

mod diagnosis;
mod entries;
mod finding;
mod host_configs;
mod own_config;
mod platform;
mod restarts;
mod service_check;
mod test_server;
mod trial;

pub use self::diagnosis::Diagnosis;
pub use self::finding::{
    BackendFinding, BrokenFile, ConfigFinding, EntryFinding, EntryGroup, Finding, HostConfigFinding,
    RestartFinding, ServiceFinding, ServiceOptions, Severity, StaleHost, TrialFailure, WireKind,
};
pub use self::platform::Platform;
pub use self::test_server::{is_test_server, run_test_server};
