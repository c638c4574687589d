//! Real processes with the command lines, pipes and consoles of MCP hosts and servers. Neither Node nor Python is needed.
//!
//! A test is a **scene**. It describes trees of `Proc`s, starts them on a `Stage`, and runs mcpreap against them:
//!
//! ```ignore
//! scene(|s| {
//!     let (leaked, live) = (s.memory(), piped("mcp-server-git").habit(Habit::Reads));
//!     s.start(&host("claude", &[&live]));
//!     s.orphan(&[&leaked]); // Starts it below a host, and kills the host.
//!     s.sweep("", &[&leaked]).says("1 server");
//! });
//! ```
//!
//! **Every process must survive the scene**, unless the scene names it in `sweep`, `assert_ended`, `kill`,
//! `await_death` or `await_exit`. To wait for anything else, use `until`.
//!
//! A `Proc` is a **stand-in**, which is this test binary under another name, or else a `real` program such as cmd.exe.
//! A stand-in ignores its arguments and the end of its input, exits on Ctrl+C, and does what its `Habit`s say. It
//! leaves **notes** for `Stage::await_note`, among them "args" and "ctrl_c". It plays its part whoever starts it:
//!
//! | To have it started by | Use |
//! |---|---|
//! | The scene, or another stand-in | `Stage::start` and `Proc::above` |
//! | `cmd /c NAME`, through a shim | `Stage::cmd` |
//! | `mcpreap wrap` or `mcpreap run` | `Stage::supervisor` |
//! | Anything else, such as a config's entry | `Stage::install` or `Stage::shim`, and `Stage::enlist` once it runs |
//!
//! A command line is split at spaces. Double quotes keep a word together, and a backslash is plain text.
//!
//! Windows has no PID namespace, so scenes share the machine with its user, and take turns. These things keep them apart:
//!
//! - Every command gets a scratch profile, with its own `USERPROFILE`, `APPDATA`, `LOCALAPPDATA` and `ProgramData`.
//! - `Stage::command` confines each selection to the scene's folder, with `--under`.
//! - A `setup` that searches for configs could find real ones through the user's processes. It is allowed only in a
//!   `scene_on_disposable_machine`.
//! - Nothing is started on the user's console, so no Ctrl+C can reach that.
//! - This process and all that it starts are in one job. A scene ends only members of that job, by handle, and the
//!   job ends the rest if the tests crash. So start no process outside a scene.

#![allow(unsafe_code, reason = "stand-ins call Windows, and run before main")]
#![allow(dead_code, reason = "each file of scenes uses a part")]

mod habits;
mod job;
mod output;
mod screen;
mod shapes;
mod stage;
mod stand_in;

use std::io::Write;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

pub use self::habits::Habit;
#[allow(unused_imports, reason = "each file of scenes uses a part")]
pub use self::{job::*, output::*, screen::*, shapes::*, stage::*, stand_in::*};

pub const MCPREAP: &str = env!("CARGO_BIN_EXE_mcpreap");

/// This binary is also every stand-in, so it must branch off before the harness starts.
#[used]
#[unsafe(link_section = ".CRT$XCU")]
static BEFORE_MAIN: extern "C" fn() = {
    extern "C" fn before_main() {
        stand_in::play_if_cast();
    }
    before_main
};

/// Plays a scene, checks that everyone else has survived it, and ends all of its processes.
pub fn scene(play: impl FnOnce(&mut Stage)) {
    play_in_turn(Machine::Shared, play);
}

/// Plays a scene that may change what lies outside its folder. It is skipped on a person's own Windows.
pub fn scene_on_disposable_machine(play: impl FnOnce(&mut Stage)) {
    let is_hosted_runner = std::env::var("RUNNER_ENVIRONMENT").is_ok_and(|kind| kind == "github-hosted");
    if !is_hosted_runner && !is_wine() {
        return skip(&format!("{} needs Wine or a hosted runner", std::any::type_name_of_val(&play)));
    }
    play_in_turn(Machine::Disposable, play);
}

fn play_in_turn(machine: Machine, play: impl FnOnce(&mut Stage)) {
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    // Only to turn a hang into a failure.
    let (_is_playing, over) = mpsc::channel::<()>();
    let name = std::any::type_name_of_val(&play);
    std::thread::spawn(move || {
        if over.recv_timeout(Duration::from_secs(600)) == Err(RecvTimeoutError::Timeout) {
            let _ = writeln!(std::io::stderr(), "{name} hangs");
            std::process::exit(1);
        }
    });
    let mut stage = Stage::new(machine);
    play(&mut stage);
    stage.assert_ended(&[]);
}

/// Waits for a condition. The limit only turns a hang into a failure.
#[track_caller]
pub fn until<T>(what: &str, mut condition: impl FnMut() -> Option<T>) -> T {
    let limit = Instant::now() + Duration::from_secs(60);
    loop {
        if let Some(value) = condition() {
            return value;
        }
        assert!(Instant::now() < limit, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// Says that something was not tested, past the harness's capture.
pub fn skip(why: &str) {
    std::io::stderr().write_all(format!("SKIPPED: {why}\n").as_bytes()).unwrap();
}

/// Whether the tests run under Wine, which gives each of its processes this variable.
pub fn is_wine() -> bool {
    std::env::var_os("WINECONFIGDIR").is_some()
}
