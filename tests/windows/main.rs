//! Drives the binary against real processes on Windows. `support` says how to write a scene.

#![cfg(windows)]

mod support;

mod ctrl_c;
mod harness;
mod leaks;
mod output;
mod reading;
mod run;
mod schtasks;
mod service;
mod setup;
mod spared;
mod top;
mod watch;
mod wrap;
