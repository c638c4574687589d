//! The macOS back end, on libproc and sysctl.
//!
//! Only `calls` needs a Mac. All that decodes or decides is written against `Kernel`, and is tested
//! on every system against the model in tests/unit/macos_model.
//!
//! The module `libproc` is the back end: it implements `System` and `ProcessControl`. It reads a process's identity and
//! owner through `processes`, its argv and environment through `arguments`, its open files and pipes through
//! `descriptors`, its sockets through `sockets`, and whether it has a window through `windows`. `audit_token` pins a
//! process for a signal.
//!
//! Below those, `kernel` has the `Kernel` trait, which returns the kernel's answers as bytes, and `calls` implements it
//! with the C calls. `layout` declares the structs in those bytes, with the macros of `record`.

mod arguments;
pub mod audit_token;
#[cfg(target_os = "macos")]
pub mod calls;
mod descriptors;
pub mod kernel;
pub mod layout;
pub mod libproc;
pub mod processes;
pub mod record;
mod sockets;
mod windows;

#[cfg(test)]
pub use self::kernel::Question;
pub use self::libproc::Libproc;
