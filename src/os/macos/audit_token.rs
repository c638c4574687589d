//! Pins a process by an audit token, which macOS has from 14.2 on. The kernel itself then checks that the PID has not
//! been reused.

use nix::errno::Errno;

use crate::model::Pid;
use crate::os::bare_pid::BarePid;
use crate::os::control::{PinnedProcess, SendError, Signal};
use crate::os::system::System;

/// The C type `audit_token_t`. The kernel reads only word 5, the PID, and word 7, its version.
type AuditToken = [u32; 8];

/// A PID with its version, which changes at each exec and at each reuse.
struct TokenPin<'a, S> {
    system: &'a dyn System,
    pid: Pid,
    version: u32,
    /// The function that signals by token.
    send: S,
}

/// Pins by token if there is a `sender`, and otherwise by the bare PID.
pub fn pin<'a>(
    system: &'a dyn System,
    pid: Pid,
    sender: Option<impl Fn(AuditToken, Signal) -> Result<(), Errno> + 'a>,
) -> Box<dyn PinnedProcess + 'a> {
    match (sender, system.serials(pid)) {
        (Some(send), Some(serials)) => Box::new(TokenPin { system, pid, version: serials.version, send }),
        _ => Box::new(BarePid(pid)),
    }
}

impl<S: Fn(AuditToken, Signal) -> Result<(), Errno>> TokenPin<'_, S> {
    /// Sends the signal with the token. Returns `None` if the kernel takes no token, and nothing was sent.
    fn send_by_token(&self, signal: Signal) -> Option<Result<(), SendError>> {
        let is_current = || self.system.serials(self.pid).is_some_and(|now| now.version == self.version);
        match (self.send)([0, 0, 0, 0, 0, self.pid.cast_unsigned(), 0, self.version], signal) {
            Ok(()) => Some(Ok(())),
            Err(Errno::ESRCH | Errno::EINVAL | Errno::ENOSYS) => {
                // If the version is unchanged, the token is not stale, so the kernel must lack support for it.
                if is_current() { None } else { Some(Err(SendError::Stale)) }
            }
            Err(_) => Some(Err(SendError::Denied)),
        }
    }
}

impl<S: Fn(AuditToken, Signal) -> Result<(), Errno>> PinnedProcess for TokenPin<'_, S> {
    fn send(&self, signal: Signal) -> Result<(), SendError> {
        self.send_by_token(signal).unwrap_or_else(|| BarePid(self.pid).send(signal))
    }
}

/// Looks `proc_signal_with_audittoken` up. Linking to it would keep the program from starting on an older macOS.
#[cfg(target_os = "macos")]
#[allow(unsafe_code)]
pub fn find_sender() -> Option<impl Fn(AuditToken, Signal) -> Result<(), Errno>> {
    use nix::libc::{RTLD_DEFAULT, c_int, c_void, dlsym};
    type Function = unsafe extern "C" fn(*mut AuditToken, c_int) -> c_int;
    // SAFETY: libproc.h gives the function this type, and the null of a missing symbol becomes `None`.
    let function = unsafe {
        let symbol = dlsym(RTLD_DEFAULT, c"proc_signal_with_audittoken".as_ptr());
        std::mem::transmute::<*mut c_void, Option<Function>>(symbol)
    }?;
    Some(move |mut token: AuditToken, signal: Signal| {
        let number = nix::sys::signal::Signal::from(signal) as c_int;
        // SAFETY: it only reads the token. It returns the error's number, and not -1.
        match unsafe { function(&raw mut token, number) } {
            0 => Ok(()),
            error => Err(Errno::from_raw(error)),
        }
    })
}

/// Returns a sender that refuses every signal. Off macOS this back end runs only on the tests' model, whose PIDs must
/// never be signalled.
#[cfg(not(target_os = "macos"))]
pub fn find_sender() -> Option<impl Fn(AuditToken, Signal) -> Result<(), Errno>> {
    Some(|_, _| Err(Errno::EPERM))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tests::macos_model::{LAUNCHD, Mac};

    /// What becomes of a signal if `meanwhile` happens after the pin. `refusal` is the answer to a valid token.
    fn outcome(meanwhile: fn(&Mac, Pid), refusal: Option<Errno>) -> Option<Result<(), SendError>> {
        let mac = Mac::new();
        let (system, pid) = (mac.open(), mac.start(LAUNCHD, "mcp-server-git"));
        let send = |token: AuditToken, _| {
            let holder = system.serials(token[5].cast_signed()).filter(|holder| holder.version == token[7]);
            holder.ok_or(Errno::ESRCH).and_then(|_| refusal.map_or(Ok(()), Err))
        };
        let pinned = TokenPin { system: &system, pid, version: system.serials(pid).unwrap().version, send };
        meanwhile(&mac, pid);
        pinned.send_by_token(Signal::Term)
    }

    #[test]
    fn an_exec_or_a_reuse_of_the_pid_makes_the_pin_stale() {
        let reuse = |mac: &Mac, pid| {
            mac.exit(pid);
            mac.start_as(pid, LAUNCHD, "postgres");
        };
        assert_eq!(outcome(|_, _| {}, None), Some(Ok(())));
        assert_eq!(outcome(Mac::exec, None), Some(Err(SendError::Stale)));
        assert_eq!(outcome(reuse, None), Some(Err(SendError::Stale)));
    }

    #[test]
    fn a_kernel_that_takes_no_token_leaves_it_to_the_bare_pid() {
        for errno in [Errno::ESRCH, Errno::EINVAL, Errno::ENOSYS] {
            assert_eq!(outcome(|_, _| {}, Some(errno)), None);
        }
        assert_eq!(outcome(|_, _| {}, Some(Errno::EPERM)), Some(Err(SendError::Denied)));
    }
}
