//! One run of an engine's CLI. It never blocks its caller, and does not outlive its `Call`.

use std::io::{self, Read};
use std::os::fd::{AsFd, OwnedFd};
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use bstr::ByteSlice;
use rustix::event::{PollFd, PollFlags};

use super::program;
use crate::model::text::readable;
use crate::model::{Engine, Pid};

const MAX_OUTPUT_MIB: usize = 64;
const MAX_COMPLAINT: usize = 200;
/// A helper of the CLI's may hold its pipes open, so its exit need not end them.
const EXIT_CHECK: Duration = Duration::from_millis(20);

pub struct Call {
    child: Child,
    has_exited: bool,
    /// Stdout and stderr: the pipe until its end, and what has come through it.
    streams: [(Option<std::fs::File>, Vec<u8>); 2],
}

pub struct Response {
    pub has_succeeded: bool,
    pub output: Vec<u8>,
    /// The end of what it said on stderr. For people only.
    pub complaint: String,
}

impl Call {
    /// No shell is involved, and `operands` come after `--`.
    pub fn start(engine: &Engine, subcommand: &[&str], operands: &[&str]) -> io::Result<Self> {
        let mut command = program::command(engine)?;
        command.args(subcommand).args((!operands.is_empty()).then_some("--")).args(operands);
        let mut child = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let pipes = [child.stdout.take().map(OwnedFd::from), child.stderr.take().map(OwnedFd::from)];
        Ok(Self { child, has_exited: false, streams: pipes.map(|pipe| (pipe.map(Into::into), Vec::new())) })
    }

    pub fn pid(&self) -> Pid {
        self.child.id().cast_signed()
    }

    /// `None` if it still runs at `deadline`.
    pub fn response_by(&mut self, deadline: Instant) -> io::Result<Option<Response>> {
        loop {
            let status = self.child.try_wait()?;
            self.has_exited = status.is_some();
            while self.read_for(Duration::ZERO)? {}
            if let Some(status) = status {
                let (output, complaint) = (std::mem::take(&mut self.streams[0].1), self.complaint());
                return Ok(Some(Response { has_succeeded: status.success(), output, complaint }));
            }
            let Some(left) = deadline.checked_duration_since(Instant::now()) else { return Ok(None) };
            // With both pipes at their end, it is about to exit.
            let is_exiting = self.streams.iter().all(|(pipe, _)| pipe.is_none());
            self.read_for(left.min(if is_exiting { EXIT_CHECK / 10 } else { EXIT_CHECK }))?;
        }
    }

    /// Returns whether anything came.
    fn read_for(&mut self, span: Duration) -> io::Result<bool> {
        let open = self.streams.iter().filter_map(|(pipe, _)| pipe.as_ref());
        let mut polled: Vec<PollFd<'_>> =
            open.map(|pipe| PollFd::from_borrowed_fd(pipe.as_fd(), PollFlags::IN)).collect();
        crate::os::poll(&mut polled, Some(span));
        let ready: Vec<bool> = polled.iter().map(|polled| !polled.revents().is_empty()).collect();
        let open = self.streams.iter_mut().filter(|(pipe, _)| pipe.is_some());
        for ((pipe, bytes), _) in open.zip(&ready).filter(|(_, is_ready)| **is_ready) {
            let mut chunk = [0; 16 * 1024];
            match pipe.as_mut().map_or(Ok(0), |pipe| pipe.read(&mut chunk))? {
                0 => *pipe = None,
                length => bytes.extend_from_slice(&chunk[..length]),
            }
            if bytes.len() > MAX_OUTPUT_MIB << 20 {
                return Err(io::Error::other(format!(
                    "its answer is over the limit of {MAX_OUTPUT_MIB} MiB"
                )));
            }
        }
        Ok(ready.contains(&true))
    }

    fn complaint(&self) -> String {
        let last = self.streams[1].1.lines().map(<[u8]>::trim_ascii).rfind(|line| !line.is_empty());
        readable(last.unwrap_or_default()).chars().take(MAX_COMPLAINT).collect()
    }
}

impl Drop for Call {
    /// It is our own child and leads its group, whose number cannot be reused until we collect it.
    fn drop(&mut self) {
        if self.has_exited {
            return;
        }
        let _ = nix::sys::signal::killpg(nix::unistd::Pid::from_raw(self.pid()), nix::sys::signal::SIGKILL);
        // One that is stuck in the kernel must not hold us up.
        let until = Instant::now() + 10 * EXIT_CHECK;
        while matches!(self.child.try_wait(), Ok(None)) && Instant::now() < until {
            std::thread::sleep(EXIT_CHECK / 10);
        }
    }
}
