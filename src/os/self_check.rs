//! The self-check: a back end reads wires whose state is known, because this process has just made them.
//!
//! A kernel that reports a live wire as dead would make a healthy server look like an orphan. A back end that fails the
//! check describes no descriptors, so that no wire counts as dead. Each back end decides which misreadings fail it.

use std::collections::HashMap;
use std::fmt;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;

use anyhow::{Context, Result};

use super::system::{System, own_pid};
use crate::model::Direction::{In, Out};
use crate::model::Liveness::{Dead, Live};
use crate::model::{Descriptors, Direction, Endpoint, Liveness, Pid, Wires};

/// The process that the check reads: its true identity, and the calls that make its pipes and sockets. Each `i32` is a
/// descriptor's number.
///
/// The real one is `OwnProcess`. Tests give a process of a modelled machine.
pub trait SelfCheckIo {
    fn pid(&self) -> Pid;
    #[cfg(any(target_os = "macos", test))]
    fn parent(&self) -> Pid;
    #[cfg(any(target_os = "macos", test))]
    fn argv(&self) -> Vec<bstr::BString>;
    /// Makes a pipe, and returns its reading endpoint and its writing one.
    fn pipe(&mut self) -> io::Result<[i32; 2]>;
    fn socket_pair(&mut self) -> io::Result<[i32; 2]>;
    /// Shuts down the sending direction of a socket.
    fn finish_sending(&mut self, socket: i32) -> io::Result<()>;
    fn close(&mut self, number: i32);
}

/// One direction of one descriptor, and its true liveness.
#[derive(Debug)]
struct TestCase {
    /// The case in words, for an error message.
    what: &'static str,
    number: i32,
    direction: Direction,
    truth: Liveness,
    /// The descriptor of the far endpoint, while that is open.
    far: Option<i32>,
}

/// A test case that the back end got wrong.
#[derive(Debug)]
pub struct Misreading {
    what: &'static str,
    truth: Liveness,
    /// What the back end read. It equals `truth` if only the far endpoint was mistaken.
    reading: Liveness,
}

/// Runs the check, and returns the cases that the back end got wrong.
///
/// All wires are made first and read at once, since on Linux each call of `System::sockets` lists every Unix socket.
pub fn misreadings(system: &dyn System, check_io: &mut dyn SelfCheckIo) -> Result<Vec<Misreading>> {
    let cases = make_cases(check_io).context("it cannot make wires of its own")?;
    let descriptors = system.descriptors(check_io.pid()).context("it cannot read its own descriptors")?;
    let wires = probe(system, check_io.pid(), &descriptors, &cases);
    let endpoint_at = |number: i32| descriptors.get(number)?.endpoint();
    let mut misreadings = Vec::new();
    for TestCase { what, number, direction, truth, far } in cases {
        let near = endpoint_at(number);
        let reading = near.map_or(Liveness::Unknown, |near| wires.liveness(near, direction));
        let far_endpoint = near.and_then(|near| wires.far_endpoint(near));
        if reading != truth || far.is_some_and(|far| endpoint_at(far) != far_endpoint) {
            misreadings.push(Misreading { what, truth, reading });
        }
    }
    Ok(misreadings)
}

/// Makes pipes and sockets in every state.
fn make_cases(check_io: &mut dyn SelfCheckIo) -> io::Result<Vec<TestCase>> {
    let [reader, writer] = check_io.pipe()?;
    let [lone_reader, lost_writer] = check_io.pipe()?;
    let [lost_reader, lone_writer] = check_io.pipe()?;
    let [held, holder] = check_io.socket_pair()?;
    let [half_closed, finished] = check_io.socket_pair()?;
    let [lone, lost] = check_io.socket_pair()?;
    check_io.finish_sending(finished)?;
    for number in [lost_writer, lost_reader, lost] {
        check_io.close(number);
    }
    let table = [
        ("the input from a held pipe", reader, In, Live, Some(writer)),
        ("the output to a held pipe", writer, Out, Live, Some(reader)),
        ("the input from a closed pipe", lone_reader, In, Dead, None),
        ("the output to a closed pipe", lone_writer, Out, Dead, None),
        ("the input from a held socket", held, In, Live, Some(holder)),
        ("the output to a held socket", held, Out, Live, Some(holder)),
        ("the input from a half-closed socket", half_closed, In, Dead, Some(finished)),
        ("the output to a half-closed socket", half_closed, Out, Live, Some(finished)),
        ("the input from a closed socket", lone, In, Dead, None),
        ("the output to a closed socket", lone, Out, Dead, None),
    ];
    Ok(table
        .map(|(what, number, direction, truth, far)| TestCase { what, number, direction, truth, far })
        .into())
}

/// Asks the back end about the cases' descriptors, as a scan would.
fn probe(system: &dyn System, pid: Pid, descriptors: &Descriptors, cases: &[TestCase]) -> Wires {
    let mut pipes = HashMap::new();
    let mut sockets = HashMap::new();
    for held in descriptors.0.iter().filter(|held| cases.iter().any(|case| case.number == held.number)) {
        match held.fd_target.endpoint() {
            Some(Endpoint::Socket(handle)) => _ = sockets.insert(handle, (pid, held.number)),
            Some(pipe) => _ = pipes.insert(pipe, system.probe_pipe(pid, held)),
            None => {}
        }
    }
    Wires { pipes, sockets: system.sockets(&sockets), ..Wires::default() }
}

#[cfg(target_os = "linux")]
impl Misreading {
    /// Whether a live wire was read as dead, which would make a healthy server look like an orphan.
    pub fn is_false_death(&self) -> bool {
        (self.truth, self.reading) == (Live, Dead)
    }
}

impl fmt::Display for Misreading {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.reading == self.truth {
            return write!(formatter, "it mistook the other end of {}", self.what);
        }
        match self.reading {
            Live => write!(formatter, "it read {} as live", self.what),
            Dead => write!(formatter, "it read {} as dead", self.what),
            Liveness::Unknown => write!(formatter, "it could not read {}", self.what),
        }
    }
}

impl std::error::Error for Misreading {}

/// This process, with the descriptors that the check has made. They are closed when it is dropped.
#[derive(Default)]
pub struct OwnProcess(HashMap<i32, OwnedFd>);

impl OwnProcess {
    /// Holds both descriptors open, and returns their numbers.
    fn hold(&mut self, (one, other): (impl Into<OwnedFd>, impl Into<OwnedFd>)) -> [i32; 2] {
        [one.into(), other.into()].map(|descriptor| {
            let number = descriptor.as_raw_fd();
            self.0.insert(number, descriptor);
            number
        })
    }
}

impl SelfCheckIo for OwnProcess {
    fn pid(&self) -> Pid {
        own_pid()
    }

    #[cfg(any(target_os = "macos", test))]
    fn parent(&self) -> Pid {
        nix::unistd::getppid().as_raw()
    }

    #[cfg(any(target_os = "macos", test))]
    fn argv(&self) -> Vec<bstr::BString> {
        std::env::args_os().map(|word| word.into_encoded_bytes().into()).collect()
    }

    fn pipe(&mut self) -> io::Result<[i32; 2]> {
        Ok(self.hold(io::pipe()?))
    }

    fn socket_pair(&mut self) -> io::Result<[i32; 2]> {
        Ok(self.hold(UnixStream::pair()?))
    }

    fn finish_sending(&mut self, socket: i32) -> io::Result<()> {
        let socket = self.0.get(&socket).ok_or(io::ErrorKind::NotFound)?;
        Ok(rustix::net::shutdown(socket, rustix::net::Shutdown::Write)?)
    }

    fn close(&mut self, number: i32) {
        self.0.remove(&number);
    }
}
