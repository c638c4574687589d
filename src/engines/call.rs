//! One run of an engine's CLI. The caller waits for it only until a deadline, and dropping the `Call` kills it.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsFd, OwnedFd};
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use bstr::ByteSlice;
use rustix::event::{PollFd, PollFlags};

use super::program;
use super::response::Response;
use crate::model::text::readable;
use crate::model::{Engine, Pid};

const MAX_OUTPUT_MIB: usize = 64;
/// How many characters of an error message are shown.
const MAX_COMPLAINT: usize = 200;
/// How often to check whether the CLI has exited. A child of the CLI may hold its pipes open after that.
const EXIT_CHECK: Duration = Duration::from_millis(20);

/// A CLI that has been started, and what it has printed so far.
pub struct Call {
    child: Child,
    has_exited: bool,
    stdout: Stream,
    stderr: Stream,
}

/// One output of the CLI.
struct Stream {
    /// The pipe, until its end of file.
    pipe: Option<File>,
    bytes: Vec<u8>,
}

impl Stream {
    fn new(pipe: Option<impl Into<OwnedFd>>) -> Self {
        Self { pipe: pipe.map(|pipe| File::from(pipe.into())), bytes: Vec::new() }
    }

    /// Reads once from a pipe that is ready.
    fn read_chunk(&mut self) -> io::Result<()> {
        let Some(pipe) = &mut self.pipe else { return Ok(()) };
        let mut chunk = [0; 16 * 1024];
        match pipe.read(&mut chunk)? {
            0 => self.pipe = None,
            length => self.bytes.extend_from_slice(&chunk[..length]),
        }
        if self.bytes.len() > MAX_OUTPUT_MIB << 20 {
            return Err(io::Error::other(format!("its answer is over the limit of {MAX_OUTPUT_MIB} MiB")));
        }
        Ok(())
    }
}

impl Call {
    /// Starts the CLI. No shell is involved, and `operands` come after `--`.
    pub fn start(engine: &Engine, subcommand: &[&str], operands: &[&str]) -> io::Result<Self> {
        let mut command = program::command(engine)?;
        command.args(subcommand);
        if !operands.is_empty() {
            command.arg("--").args(operands);
        }
        let mut child = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let stdout = Stream::new(child.stdout.take());
        let stderr = Stream::new(child.stderr.take());
        Ok(Self { child, has_exited: false, stdout, stderr })
    }

    pub fn pid(&self) -> Pid {
        self.child.id().cast_signed()
    }

    /// Waits for the CLI to exit, and returns `None` if it still runs at `deadline`.
    pub fn response_by(&mut self, deadline: Instant) -> io::Result<Option<Response>> {
        loop {
            let status = self.child.try_wait()?;
            self.has_exited = status.is_some();
            while self.read_for(Duration::ZERO)? {}
            if let Some(status) = status {
                let output = std::mem::take(&mut self.stdout.bytes);
                let complaint = self.complaint();
                return Ok(Some(Response { has_succeeded: status.success(), output, complaint }));
            }
            let Some(left) = deadline.checked_duration_since(Instant::now()) else { return Ok(None) };
            // A CLI that has closed both pipes is about to exit.
            let is_exiting = self.stdout.pipe.is_none() && self.stderr.pipe.is_none();
            self.read_for(left.min(if is_exiting { EXIT_CHECK / 10 } else { EXIT_CHECK }))?;
        }
    }

    /// Waits up to `timeout` for output, and reads it. Returns whether any pipe was ready.
    fn read_for(&mut self, timeout: Duration) -> io::Result<bool> {
        let pipes = [&self.stdout.pipe, &self.stderr.pipe].into_iter().flatten();
        let mut polled: Vec<PollFd<'_>> =
            pipes.map(|pipe| PollFd::from_borrowed_fd(pipe.as_fd(), PollFlags::IN)).collect();
        crate::os::poll(&mut polled, Some(timeout));
        let ready: Vec<bool> = polled.iter().map(|polled| !polled.revents().is_empty()).collect();
        let open = [&mut self.stdout, &mut self.stderr].into_iter().filter(|stream| stream.pipe.is_some());
        for (stream, &is_ready) in open.zip(&ready) {
            if is_ready {
                stream.read_chunk()?;
            }
        }
        Ok(ready.contains(&true))
    }

    /// Returns the last line of the CLI's stderr that is not blank, cut to `MAX_COMPLAINT` characters.
    fn complaint(&self) -> String {
        let last = self.stderr.bytes.lines().map(<[u8]>::trim_ascii).rfind(|line| !line.is_empty());
        readable(last.unwrap_or_default()).chars().take(MAX_COMPLAINT).collect()
    }
}

impl Drop for Call {
    /// Kills a CLI that still runs, with its group. The CLI is mcpreap's own child and leads that group, whose
    /// number cannot be reused until the child is collected.
    fn drop(&mut self) {
        if self.has_exited {
            return;
        }
        let _ = nix::sys::signal::killpg(nix::unistd::Pid::from_raw(self.pid()), nix::sys::signal::SIGKILL);
        // A CLI that is stuck in the kernel must not hold us up.
        let until = Instant::now() + 10 * EXIT_CHECK;
        while matches!(self.child.try_wait(), Ok(None)) && Instant::now() < until {
            std::thread::sleep(EXIT_CHECK / 10);
        }
    }
}
