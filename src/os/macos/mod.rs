//! The macOS back end, on libproc and sysctl.
//!
//! Only `calls` needs a Mac. All that decodes or decides is written against `Kernel`, and is tested
//! on every system against `model`.

mod arguments;
#[cfg(target_os = "macos")]
pub mod calls;
mod descriptors;
mod kernel;
pub mod layout;
mod libproc;
#[cfg(test)]
pub mod model;
mod processes;
mod record;
mod sockets;
mod windows;

#[cfg(test)]
pub use self::kernel::Question;
pub use self::libproc::Libproc;
