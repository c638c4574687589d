//! The process that `doctor` leaks: this program under another name, which ignores the end of its input.
//!
//! Its stderr is the reading endpoint of a pipe from `doctor`. It exits when that pipe closes, so it cannot
//! outlive `doctor`, even if that is killed.

use std::fs::File;
use std::io::{self, Read, Write};
use std::process::Child;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use super::finding::WireKind;
use crate::model::Pid;
use crate::os::{Interrupt, lone_copy};

/// The test server's name. No built-in rule takes it for a server's name, so no other mcpreap reports or ends
/// the process.
pub const NAME: &str = "mcpreap-doctor-leak";
const START_TIMEOUT: Duration = Duration::from_secs(30);
const INTERRUPT_CHECK_INTERVAL: Duration = Duration::from_millis(20);

/// A running test server. Dropping it kills and collects the process.
pub struct TestServer {
    child: Child,
    /// The client's endpoints of its stdin and stdout.
    wire: Option<[File; 2]>,
    /// The writing endpoint of its stderr.
    stderr: Option<File>,
}

impl TestServer {
    /// Starts the process and waits until it runs.
    pub fn start(kind: WireKind, interrupt: &Interrupt) -> Result<Self> {
        let (stdin, to_stdin) = lone_copy::channel(kind == WireKind::Sockets)?;
        let (from_stdout, stdout) = lone_copy::channel(kind == WireKind::Sockets)?;
        let (stderr, to_stderr) = lone_copy::channel(false)?;
        let program = std::env::current_exe().context("cannot find mcpreap's own path")?;
        // The caller's variables could make it look like an HTTP server.
        let child = lone_copy::command(&program, NAME)
            .stdin(stdin)
            .stdout(stdout)
            .stderr(stderr)
            .spawn()
            .context("cannot start a copy of mcpreap")?;
        let mut server = Self { child, wire: None, stderr: Some(to_stderr) };
        server.wire = Some([to_stdin, await_greeting(from_stdout, interrupt)?]);
        Ok(server)
    }

    pub fn pid(&self) -> Pid {
        self.child.id().cast_signed()
    }

    /// Closes the client's endpoints of the wire, which makes a leak of the server.
    pub fn abandon(&mut self) {
        self.wire = None;
    }

    /// Whether the process outlived the sweep, as the kernel tells its parent. No back end is asked.
    pub fn has_survived(mut self) -> bool {
        // A process that is still alive now exits by itself, and with success.
        self.stderr = None;
        self.child.wait().is_ok_and(|status| status.success())
    }
}

impl Drop for TestServer {
    fn drop(&mut self) {
        // Closing its stderr makes the server exit, even where a sandbox denies signals.
        self.stderr = None;
        // With SIGCHLD ignored the kernel collects the child, and its PID may then be another's.
        if matches!(self.child.try_wait(), Ok(None)) {
            let _ = self.child.kill();
            let _ = self.child.wait();
        }
    }
}

/// Waits for the byte that the server writes once it is ready to be scanned, and returns `output`.
fn await_greeting(mut output: File, interrupt: &Interrupt) -> Result<File> {
    let (sender, greeted) = mpsc::channel();
    std::thread::Builder::new().spawn(move || sender.send(output.read_exact(&mut [0]).map(|()| output)))?;
    let deadline = Instant::now() + START_TIMEOUT;
    loop {
        if let Ok(output) = greeted.recv_timeout(INTERRUPT_CHECK_INTERVAL) {
            return output.context("the test server exited at its start");
        }
        ensure!(
            Instant::now() < deadline && !interrupt.has_happened(),
            "the test server did not start in time"
        );
    }
}

/// Whether this process was started as the test server.
pub fn is_test_server() -> bool {
    lone_copy::is_named(NAME)
}

/// Runs as the test server: writes one byte to say that it is ready, and waits until the pipe on its stderr closes.
pub fn run_test_server() -> io::Result<()> {
    // A listening socket or a terminal that `doctor`'s caller left open would be a reason to spare the server.
    lone_copy::close_inherited_descriptors();
    // Like an idle server, it has a read pending. On Windows that blocks every query of its stdin handle.
    std::thread::Builder::new().spawn(|| io::stdin().read_to_end(&mut Vec::new()))?;
    io::stdout().write_all(b"\n")?;
    lone_copy::stderr()?.read_to_end(&mut Vec::new()).map(drop)
}
