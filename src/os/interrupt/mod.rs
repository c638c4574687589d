//! `Interrupt`: the record of whether mcpreap has been asked to stop, as by Ctrl-C.

#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(unix)]
pub use self::unix::Interrupt;
#[cfg(windows)]
pub use self::windows::Interrupt;
