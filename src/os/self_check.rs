//! Has a back end read wires whose state is known, because this process has just made them.

use std::collections::HashMap;
use std::fmt;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;

use anyhow::{Context, Result};

use super::system::{System, own_pid};
use crate::model::Direction::{In, Out};
use crate::model::Liveness::{Dead, Live};
use crate::model::{Descriptors, Direction, End, Liveness, Pid, Wires};

/// This process as it knows itself, without asking the back end. Descriptors go by their numbers.
pub trait Rig {
    fn pid(&self) -> Pid;
    #[cfg(any(target_os = "macos", test))]
    fn parent(&self) -> Pid;
    #[cfg(any(target_os = "macos", test))]
    fn argv(&self) -> Vec<bstr::BString>;
    /// The reading end comes first.
    fn pipe(&mut self) -> io::Result<[i32; 2]>;
    fn socket_pair(&mut self) -> io::Result<[i32; 2]>;
    fn finish_sending(&mut self, socket: i32) -> io::Result<()>;
    fn close(&mut self, number: i32);
}

/// One direction of one descriptor, and the truth about it.
#[derive(Debug)]
struct Specimen {
    what: &'static str,
    number: i32,
    direction: Direction,
    truth: Liveness,
    /// The descriptor of its other end, while that is open.
    far: Option<i32>,
}

#[derive(Debug)]
pub struct Misreading {
    what: &'static str,
    truth: Liveness,
    /// It is the truth if only the other end was mistaken.
    reading: Liveness,
}

/// All are made first and read at once, since on Linux each question about sockets lists them all.
pub fn misreadings(system: &dyn System, rig: &mut dyn Rig) -> Result<Vec<Misreading>> {
    let specimens = make_specimens(rig).context("it cannot make wires of its own")?;
    let descriptors = system.descriptors(rig.pid()).context("it cannot read its own descriptors")?;
    let wires = probe(system, rig.pid(), &descriptors, &specimens);
    let end = |number: i32| descriptors.get(number)?.end();
    let mut misreadings = Vec::new();
    for Specimen { what, number, direction, truth, far } in specimens {
        let reading = end(number).map_or(Liveness::Unknown, |end| wires.liveness(end, direction));
        let far_end = end(number).and_then(|end| wires.far_end(end));
        if reading != truth || far.is_some_and(|far| end(far) != far_end) {
            misreadings.push(Misreading { what, truth, reading });
        }
    }
    Ok(misreadings)
}

fn make_specimens(rig: &mut dyn Rig) -> io::Result<Vec<Specimen>> {
    let ([reader, writer], [lone_reader, lost_writer], [lost_reader, lone_writer]) =
        (rig.pipe()?, rig.pipe()?, rig.pipe()?);
    let ([held, holder], [half_closed, finished], [lone, lost]) =
        (rig.socket_pair()?, rig.socket_pair()?, rig.socket_pair()?);
    rig.finish_sending(finished)?;
    [lost_writer, lost_reader, lost].into_iter().for_each(|number| rig.close(number));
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
        .map(|(what, number, direction, truth, far)| Specimen { what, number, direction, truth, far })
        .into())
}

fn probe(system: &dyn System, pid: Pid, descriptors: &Descriptors, specimens: &[Specimen]) -> Wires {
    let (mut pipes, mut sockets) = (HashMap::new(), HashMap::new());
    for held in descriptors.0.iter().filter(|held| specimens.iter().any(|made| made.number == held.number)) {
        match held.opened.end() {
            Some(End::Socket(handle)) => _ = sockets.insert(handle, (pid, held.number)),
            Some(pipe) => _ = pipes.insert(pipe, system.probe_pipe(pid, held)),
            None => {}
        }
    }
    Wires { pipes, sockets: system.sockets(&sockets) }
}

#[cfg(target_os = "linux")]
impl Misreading {
    pub fn is_false_death(&self) -> bool {
        (self.truth, self.reading) == (Live, Dead)
    }
}

impl fmt::Display for Misreading {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.reading {
            reading if reading == self.truth => {
                write!(formatter, "it mistook the other end of {}", self.what)
            }
            Live => write!(formatter, "it read {} as live", self.what),
            Dead => write!(formatter, "it read {} as dead", self.what),
            Liveness::Unknown => write!(formatter, "it could not read {}", self.what),
        }
    }
}

impl std::error::Error for Misreading {}

/// What it has made is closed when it is dropped.
#[derive(Default)]
pub struct OwnProcess(HashMap<i32, OwnedFd>);

impl OwnProcess {
    fn keep(&mut self, (one, other): (impl Into<OwnedFd>, impl Into<OwnedFd>)) -> [i32; 2] {
        [one.into(), other.into()].map(|end| {
            let number = end.as_raw_fd();
            self.0.insert(number, end);
            number
        })
    }
}

impl Rig for OwnProcess {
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
        Ok(self.keep(io::pipe()?))
    }

    fn socket_pair(&mut self) -> io::Result<[i32; 2]> {
        Ok(self.keep(UnixStream::pair()?))
    }

    fn finish_sending(&mut self, socket: i32) -> io::Result<()> {
        let socket = self.0.get(&socket).ok_or(io::ErrorKind::NotFound)?;
        Ok(rustix::net::shutdown(socket, rustix::net::Shutdown::Write)?)
    }

    fn close(&mut self, number: i32) {
        self.0.remove(&number);
    }
}
