//! Sends Ctrl+C to consoles that only the targets of a sweep are attached to.
//!
//! Ctrl+C reaches every process on a console, and can be sent only from that console. A process has at most one
//! console, so a short-lived copy of mcpreap attaches to each in turn, and this process keeps its own.

use std::collections::HashSet;
use std::io::{self, Write};
use std::os::windows::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use windows_sys::Win32::System::Console::{
    AttachConsole, CTRL_C_EVENT, FreeConsole, GenerateConsoleCtrlEvent, GetConsoleProcessList,
    SetConsoleCtrlHandler,
};
use windows_sys::Win32::System::Threading::DETACHED_PROCESS;

use super::process;
use super::query::checked;
use crate::model::{Pid, ProcessId};
use crate::os::system::own_pid;
use crate::os::windows::kernel::Purpose;

/// The only argument of the copy.
const SENDER_FLAG: &str = "--send-ctrl-c";
/// How long the copy may take, and how much longer for each target. A console does not answer while text in it is
/// being selected.
const ALLOWANCE: Duration = Duration::from_secs(3);
const ALLOWANCE_PER_TARGET: Duration = Duration::from_millis(10);
const CHECK_INTERVAL: Duration = Duration::from_millis(5);

/// Starts the copy, gives it the targets, and waits for it.
pub fn send(targets: &[ProcessId]) -> io::Result<()> {
    let mut sender = Command::new(std::env::current_exe()?)
        .arg(SENDER_FLAG)
        .creation_flags(DETACHED_PROCESS)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()?;
    let lines: String =
        targets.iter().map(|target| format!("{} {}\n", target.pid, target.start_ticks)).collect();
    if let Some(mut input) = sender.stdin.take() {
        input.write_all(lines.as_bytes())?;
    }
    let count = u32::try_from(targets.len()).unwrap_or(u32::MAX);
    let deadline = Instant::now() + ALLOWANCE + ALLOWANCE_PER_TARGET * count;
    while sender.try_wait()?.is_none() {
        if Instant::now() >= deadline {
            return sender.kill();
        }
        std::thread::sleep(CHECK_INTERVAL);
    }
    Ok(())
}

/// Whether this process was started as the copy.
pub fn is_sender() -> bool {
    std::env::args_os().skip(1).eq([SENDER_FLAG])
}

/// The main function of the copy. It reads a `PID START_TICKS` line for each target from stdin, and sends Ctrl+C to
/// each console that only targets are attached to.
pub fn run_sender() -> io::Result<()> {
    let input = io::read_to_string(io::stdin())?;
    // Each target stays open, so that its PID in a console's list can only be its own.
    let open = |target: ProcessId| {
        let handle = process::open(target.pid, Purpose::Query).ok()?;
        if process::life(&handle).ok()?.created == target.start_ticks {
            Some((target.pid, handle))
        } else {
            None
        }
    };
    let targets: Vec<_> = input.lines().filter_map(parse_target).filter_map(open).collect();
    let allowed: HashSet<Pid> = targets.iter().map(|(pid, _)| *pid).chain([own_pid()]).collect();
    let mut visited = HashSet::new();
    for (pid, _) in &targets {
        if visited.contains(pid) {
            continue;
        }
        let Ok(console) = Console::attach_to(*pid) else { continue };
        let Ok(attached) = console.attached() else { continue };
        if attached.iter().all(|pid| allowed.contains(pid)) {
            console.send_ctrl_c();
        }
        visited.extend(attached);
    }
    Ok(())
}

fn parse_target(line: &str) -> Option<ProcessId> {
    let (pid, start_ticks) = line.split_once(' ')?;
    Some(ProcessId { pid: pid.parse().ok()?, start_ticks: start_ticks.parse().ok()? })
}

/// This process's attachment to another's console. Dropping it detaches.
struct Console;

impl Console {
    /// Attaches to the console of the process, and ignores Ctrl+C there.
    fn attach_to(pid: Pid) -> io::Result<Self> {
        // SAFETY: the call takes only a number.
        checked(unsafe { AttachConsole(pid.cast_unsigned()) })?;
        let console = Self;
        // SAFETY: a null handler only sets the flag that ignores Ctrl+C.
        checked(unsafe { SetConsoleCtrlHandler(None, 1) })?;
        Ok(console)
    }

    /// Returns every process that is attached, which includes this one.
    fn attached(&self) -> io::Result<Vec<Pid>> {
        const CAPACITY: u32 = 4096;
        let mut pids = vec![0; CAPACITY as usize];
        // SAFETY: the buffer has room for as many PIDs as the call is told.
        let count = unsafe { GetConsoleProcessList(pids.as_mut_ptr(), CAPACITY) };
        // With too little room the call lists nobody.
        if count == 0 || count > CAPACITY {
            return Err(io::Error::last_os_error());
        }
        Ok(pids.into_iter().take(count as usize).map(u32::cast_signed).collect())
    }

    fn send_ctrl_c(&self) {
        // SAFETY: the call takes only numbers. Group 0 is every process on this console.
        unsafe { GenerateConsoleCtrlEvent(CTRL_C_EVENT, 0) };
    }
}

impl Drop for Console {
    fn drop(&mut self) {
        // SAFETY: the call takes nothing, and this process holds no handle to the console.
        unsafe { FreeConsole() };
    }
}
