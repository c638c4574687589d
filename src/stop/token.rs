//! Signals by audit token, which macOS has from 14.2 on. The kernel itself then checks whose the PID is.

use std::io;

use nix::errno::Errno;
use nix::sys::signal::Signal;

use crate::model::{ProcessId, RunState};
use crate::os::System;

/// Each exec voids a token.
const MAX_ATTEMPTS: usize = 3;

/// `audit_token_t`. The kernel reads only word 5, the PID, and word 7, its version.
type AuditToken = [u32; 8];

/// Returns the state that the target was in, or `None` if tokens do not serve and nothing was sent.
pub fn send_pinned(
    system: &dyn System,
    target: ProcessId,
    send: impl Fn(AuditToken) -> Result<(), Errno>,
) -> Option<io::Result<RunState>> {
    for _ in 0..MAX_ATTEMPTS {
        // Pin first, check second: if the start time still fits, the version can only be the target's.
        let version = system.serials(target.pid)?.version;
        let run_state = match confirm(system, target) {
            Ok(run_state) => run_state,
            Err(error) => return Some(Err(error)),
        };
        match send([0, 0, 0, 0, 0, target.pid.cast_unsigned(), 0, version]) {
            // It has died or called exec, and the next check tells which.
            Err(Errno::ESRCH) => {}
            Err(Errno::EINVAL | Errno::ENOSYS) => return None,
            sent => return Some(sent.map(|()| run_state).map_err(io::Error::from)),
        }
    }
    None
}

/// Fails with ESRCH only if the target is certainly dead.
pub fn confirm(system: &dyn System, target: ProcessId) -> io::Result<RunState> {
    Ok(system.run_state(target).map_err(|_| Errno::EPERM)?.ok_or(Errno::ESRCH)?)
}

/// `None` on an older macOS, where linking to the function would keep the program from starting.
#[cfg(target_os = "macos")]
#[allow(unsafe_code)]
pub fn sender(signal: Signal) -> Option<impl Fn(AuditToken) -> Result<(), Errno>> {
    use nix::libc::{RTLD_DEFAULT, c_int, c_void, dlsym};
    type Function = unsafe extern "C" fn(*mut AuditToken, c_int) -> c_int;
    // SAFETY: libproc.h gives the function this type, and the null of a missing symbol becomes `None`.
    let function = unsafe {
        let symbol = dlsym(RTLD_DEFAULT, c"proc_signal_with_audittoken".as_ptr());
        std::mem::transmute::<*mut c_void, Option<Function>>(symbol)
    }?;
    // SAFETY: it only reads the token. It returns the error's number, and not -1.
    Some(move |mut token: AuditToken| match unsafe { function(&raw mut token, signal as c_int) } {
        0 => Ok(()),
        number => Err(Errno::from_raw(number)),
    })
}

#[cfg(not(target_os = "macos"))]
pub fn sender(_signal: Signal) -> Option<fn(AuditToken) -> Result<(), Errno>> {
    None
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;
    use crate::model::Pid;
    use crate::os::macos::model::{LAUNCHD, Mac};

    /// What became of the signal, and how many processes the kernel gave it to. `meanwhile` happens
    /// after the check and before the first call.
    fn outcome(meanwhile: fn(&Mac, Pid)) -> (Option<Result<RunState, i32>>, usize) {
        let mac = Mac::new();
        let (system, pid) = (mac.open(), mac.start(LAUNCHD, "mcp-server-git"));
        let target = system.stat(pid).unwrap().unwrap().id;
        let (is_first, hits) = (Cell::new(true), Cell::new(0));
        let sent = send_pinned(&system, target, |token| {
            if is_first.replace(false) {
                meanwhile(&mac, pid);
            }
            let holder = system.serials(token[5].cast_signed()).filter(|holder| holder.version == token[7]);
            holder.map(|_| hits.set(hits.get() + 1)).ok_or(Errno::ESRCH)
        });
        (sent.map(|sent| sent.map_err(|error| error.raw_os_error().unwrap())), hits.get())
    }

    #[test]
    fn a_target_that_calls_exec_is_still_signalled_once() {
        assert_eq!(outcome(|_, _| {}), (Some(Ok(RunState::Running)), 1));
        assert_eq!(outcome(Mac::exec), (Some(Ok(RunState::Running)), 1));
    }

    #[test]
    fn whoever_takes_over_the_pid_is_not() {
        let reuse = |mac: &Mac, pid| {
            mac.exit(pid);
            mac.start_as(pid, LAUNCHD, "postgres");
        };
        assert_eq!(outcome(reuse), (Some(Err(Errno::ESRCH as i32)), 0));
    }

    #[test]
    fn a_kernel_that_takes_no_token_leaves_it_to_the_start_time() {
        let mac = Mac::new();
        let (system, pid) = (mac.open(), mac.start(LAUNCHD, "mcp-server-git"));
        let target = system.stat(pid).unwrap().unwrap().id;
        for errno in [Errno::ESRCH, Errno::EINVAL, Errno::ENOSYS] {
            assert!(send_pinned(&system, target, |_| Err(errno)).is_none());
        }
        assert!(send_pinned(&system, target, |_| Err(Errno::EPERM)).unwrap().is_err());
    }
}
