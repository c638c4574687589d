//! A PID that goes to another process in the middle of a sweep, with pidfds and without.

use std::os::unix::process::CommandExt;
use std::process::Command;

use nix::libc;
use nix::sys::signal::Signal;

use crate::scene_with;
use crate::support::isolation::Isolation;
use crate::support::stage::Output;
use crate::support::*;
use crate::terminal::Terminal;

/// No refusal, an old kernel's, and an old container profile's.
const PIDFD_REFUSALS: [Option<i32>; 3] = [None, Some(libc::ENOSYS), Some(libc::EPERM)];

#[allow(unsafe_code)]
fn refusing_pidfds(mut command: Command, errno: Option<i32>) -> Command {
    let Some(errno) = errno else { return command };
    let step = |code: u32, jt: u8, jf: u8, k: u32| libc::sock_filter { code: code as u16, jt, jf, k };
    let mut filter = [
        step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0, 0),
        step(libc::BPF_JMP | libc::BPF_JEQ, 0, 1, libc::SYS_pidfd_open as u32),
        step(libc::BPF_RET, 0, 0, libc::SECCOMP_RET_ERRNO | errno as u32),
        step(libc::BPF_RET, 0, 0, libc::SECCOMP_RET_ALLOW),
    ];
    // SAFETY: only system calls run between fork and exec, and the filter outlives the one that reads it.
    unsafe {
        command.pre_exec(move || {
            let program = libc::sock_fprog { len: 4, filter: filter.as_mut_ptr() };
            nix::sys::prctl::set_no_new_privs()?;
            nix::errno::Errno::result(libc::prctl(
                libc::PR_SET_SECCOMP,
                libc::SECCOMP_MODE_FILTER,
                &raw const program,
            ))?;
            Ok(())
        })
    };
    command
}

/// Kills `victim`, and gives its PID to a new process that leads a group of the same number.
fn reuse_pid(s: &Stage, victim: &Proc) {
    let pid = s.pid(victim);
    await_tick_after(pid);
    s.kill(victim);
    until("its PID is free", || stat(pid).is_none().then_some(()));
    let heir = daemon("heir").above(&[&process("heirs-child")]);
    std::fs::write("/proc/sys/kernel/ns_last_pid", (pid - 1).to_string()).unwrap();
    s.start(&heir);
    assert_eq!(s.pid(&heir), pid);
}

#[test]
fn a_pid_reused_between_the_look_and_term() {
    scene_with(Isolation::Namespace, |s| {
        for refusal in PIDFD_REFUSALS {
            let server = piped("mcp-server-git").group(Group::Session);
            s.start(&host("claude", &[&server]));
            // The question holds the sweep between its look and its first signal.
            let mut terminal = Terminal::open(refusing_pidfds(
                s.command("sweep --include-active -s mcp-server-git"),
                refusal,
            ));
            terminal.await_text("[y/N]");
            reuse_pid(s, &server);
            terminal.press("y\n");
            terminal.await_text("1 already gone");
            assert!(terminal.child.wait().unwrap().success());
            s.assert_ended(&[]);
        }
    });
}

#[test]
fn a_pid_reused_between_term_and_kill() {
    scene_with(Isolation::Namespace, |s| {
        for refusal in PIDFD_REFUSALS {
            let stubborn = |name: &str| piped(name).group(Group::Session).habit(Habit::IgnoresTerm);
            let (replaced, control) = (stubborn("mcp-server-git"), stubborn("mcp-server-time"));
            s.orphan(&[&replaced, &control]);
            let sweep = refusing_pidfds(s.command("sweep --grace 3"), refusal).spawn().unwrap();
            s.await_note(&control, "term");
            signal(sweep.id().cast_signed(), Signal::SIGSTOP);
            reuse_pid(s, &replaced);
            signal(sweep.id().cast_signed(), Signal::SIGCONT);
            Output::from(sweep.wait_with_output().unwrap()).exited(0).says("1 terminated, 1 killed");
            s.assert_ended(&[&control]);
        }
    });
}
