//! The messages between the proxy and the keeper. Each is a line of JSON, and each direction has a pipe of its own.
//!
//! No other process has these pipes, so EOF on a pipe means that the other process is gone.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::os::windows::io::OwnedHandle;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::handles::GivenHandle;
use crate::model::Pid;

/// The keeper's first message.
#[derive(Serialize, Deserialize)]
pub struct Greeting {
    pub keeper: Pid,
}

/// The proxy's first message, which it sends before it starts the command.
#[derive(Serialize, Deserialize)]
pub struct Setup {
    /// The proxy's own arguments, which the keeper parses too.
    pub args: Vec<OsString>,
    pub proxy: Pid,
    /// A handle to the proxy, which keeps its PID from being reused.
    pub proxy_handle: GivenHandle,
    pub job: GivenHandle,
    /// The proxy's stdin, stdout and stderr. A handle that is missing or is a console is `None`.
    pub standard_handles: [Option<GivenHandle>; 3],
    pub stderr_is_console: bool,
    /// The console's width, if stdout is one.
    pub columns: Option<u16>,
}

/// The proxy's second message: the command has started.
#[derive(Serialize, Deserialize)]
pub struct Started {
    pub child: GivenHandle,
}

/// The proxy's later messages, each for a Ctrl+C or Ctrl+Break that has reached the command too.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Interruption {
    /// Either key while stdin is a console, so that the user has probably pressed it. It does not cancel the job.
    FromTerminal,
    /// A Ctrl+C from a program such as a CI runner, which is taken as an INT.
    Interrupt,
    /// A Ctrl+Break from a program, which is taken as a TERM.
    Terminate,
}

/// The keeper's later messages.
#[derive(Serialize, Deserialize)]
pub enum Notice {
    /// The sweep is about to begin. The proxy closes its copy of stdout and leaves the console, where it can.
    Release,
    /// The keeper has done its work, and its exit code will be the proxy's.
    Finished,
}

/// The writing endpoint of one direction.
pub struct Sender(File);

impl Sender {
    pub fn new(pipe: impl Into<OwnedHandle>) -> Self {
        Self(pipe.into().into())
    }

    pub fn send(&self, message: &impl Serialize) -> io::Result<()> {
        (&self.0).write_all((serde_json::to_string(message)? + "\n").as_bytes())
    }
}

/// The reading endpoint of one direction.
pub struct Receiver(BufReader<File>);

impl Receiver {
    pub fn new(pipe: impl Into<OwnedHandle>) -> Self {
        Self(BufReader::new(pipe.into().into()))
    }

    /// Waits for the next message. Returns `None` once the other process is gone.
    pub fn receive<Message: DeserializeOwned>(&mut self) -> Option<Message> {
        let mut line = String::new();
        self.0.read_line(&mut line).ok()?;
        serde_json::from_str(&line).ok()
    }
}
