//! Takes the place of call.rs on Windows, where no engine's CLI is run.
//!
//! Containers there are in a virtual machine. mcpreap cannot see who uses one, so it can prove nothing about it.

use std::io;
use std::time::Instant;

use super::response::Response;
use crate::model::{Engine, Pid};

/// A run of a CLI, of which there is none.
pub enum Call {}

impl Call {
    pub fn start(_engine: &Engine, _subcommand: &[&str], _operands: &[&str]) -> io::Result<Self> {
        Err(io::Error::new(io::ErrorKind::Unsupported, "mcpreap does not see containers on Windows"))
    }

    pub fn pid(&self) -> Pid {
        match *self {}
    }

    pub fn response_by(&mut self, _deadline: Instant) -> io::Result<Option<Response>> {
        match *self {}
    }
}
