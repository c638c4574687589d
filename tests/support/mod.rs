//! Real processes with the argv, descriptors and groups of MCP hosts and servers, in a private
//! PID namespace where there can be one. The tests and the benchmark share this.

#![allow(unsafe_code, reason = "stand-ins fork, move descriptors and run before main")]
#![allow(dead_code, reason = "the tests and the benchmark each use a part")]

pub mod isolation;
pub mod screen;
pub mod shapes;
pub mod stage;
pub mod stand_in;
pub mod table;

use std::time::{Duration, Instant};

pub use self::shapes::*;
pub use self::stage::Stage;
pub use self::stand_in::{Group, Habit, HangUp, Proc, Wire};
pub use self::table::*;

pub const MCPREAP: &str = env!("CARGO_BIN_EXE_mcpreap");

/// This binary is also every stand-in and each namespace's init, so it must branch off before the harness starts.
#[used]
#[cfg_attr(target_os = "linux", unsafe(link_section = ".init_array"))]
#[cfg_attr(target_os = "macos", unsafe(link_section = "__DATA,__mod_init_func"))]
static BEFORE_MAIN: extern "C" fn() = {
    extern "C" fn before_main() {
        stand_in::play_if_cast();
        isolation::be_init_if_asked();
    }
    before_main
};

/// Waits for a condition. The limit only turns a hang into a failure.
#[track_caller]
pub fn until<T>(what: &str, mut condition: impl FnMut() -> Option<T>) -> T {
    let limit = Instant::now() + Duration::from_secs(120);
    loop {
        if let Some(value) = condition() {
            return value;
        }
        assert!(Instant::now() < limit, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(3));
    }
}

#[track_caller]
pub fn await_gone(pid: i32) {
    until(&format!("process {pid} is dead"), || (!is_alive(pid)).then_some(()));
}

pub fn signal(pid: i32, signal: nix::sys::signal::Signal) {
    assert!(pid > 1);
    let _ = nix::sys::signal::kill(nix::unistd::Pid::from_raw(pid), signal);
}

/// Makes this thread, and all that it starts, find no subreapers, as under gVisor.
#[cfg(target_os = "linux")]
pub fn deny_subreapers() {
    use nix::libc::{self, BPF_ABS, BPF_JEQ, BPF_JMP, BPF_LD, BPF_RET, BPF_W, sock_filter};
    let step = |code: u32, k: u32, jf: u8| sock_filter { code: code as u16, jt: 0, jf, k };
    let load = |offset: u32| step(BPF_LD | BPF_W | BPF_ABS, offset, 0);
    let unless_equal_skip = |value: u32, steps: u8| step(BPF_JMP | BPF_JEQ, value, steps);
    let argument = |index: u32| load(16 + 8 * index + if cfg!(target_endian = "big") { 4 } else { 0 });
    let mut steps = [
        load(0),
        unless_equal_skip(libc::SYS_prctl as u32, 5),
        argument(0),
        unless_equal_skip(libc::PR_SET_CHILD_SUBREAPER as u32, 3),
        argument(1),
        unless_equal_skip(1, 1),
        step(BPF_RET, libc::SECCOMP_RET_ERRNO | libc::EINVAL as u32, 0),
        step(BPF_RET, libc::SECCOMP_RET_ALLOW, 0),
    ];
    let filter = libc::sock_fprog { len: steps.len() as u16, filter: steps.as_mut_ptr() };
    nix::sys::prctl::set_no_new_privs().unwrap();
    // SAFETY: the kernel copies the filter during the call.
    let result = unsafe { libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER, &raw const filter) };
    assert_eq!(result, 0);
}

/// Makes a named pipe that takes no more bytes for as long as the result is held.
pub fn full_pipe(path: &std::path::Path) -> std::fs::File {
    use std::os::unix::fs::OpenOptionsExt;
    nix::unistd::mkfifo(path, nix::sys::stat::Mode::S_IRWXU).unwrap();
    let mut options = std::fs::File::options();
    let pipe = options.read(true).write(true).custom_flags(nix::libc::O_NONBLOCK).open(path).unwrap();
    while rustix::io::write(&pipe, &[0; 4096]).is_ok() {}
    pipe
}
