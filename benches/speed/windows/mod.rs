//! The benchmark for Windows: `list` against a program that only reads each process's command line.

mod stand_ins;
mod system;

use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use self::stand_ins::StandIns;
use crate::measure::race;

const PROCESSES: usize = 100;
const SERVERS: usize = 10;
/// What the goal allows for one wait for a pipe's state, on top of twice the reader's time.
const PIPE_DEADLINE_MS: f64 = 250.0;
/// The argument that makes this program the one that `list` is compared with.
const READ_COMMAND_LINES: &str = "--read-command-lines";

pub fn main() {
    stand_ins::play_role_if_given();
    if std::env::args().any(|arg| arg == READ_COMMAND_LINES) {
        let lines: Vec<String> = system::pids().into_iter().filter_map(system::command_line).collect();
        println!("{}", lines.join("\n"));
        return;
    }

    system::end_descendants_at_exit();
    let home = tempfile::tempdir().expect("a folder can be made");
    write_config(home.path());
    let mut stand_ins = StandIns::new(home.path());
    for index in 0..SERVERS {
        stand_ins.start_server(&package(index));
        if index % 2 == 1 {
            stand_ins.orphan_last_server();
        }
    }
    for _ in system::pids().len()..PROCESSES {
        stand_ins.start_idle_process();
    }
    check_that_both_see_the_servers(home.path());

    let [list, reader] = race(21, [mcpreap(home.path(), &["list"]), command_line_reader()]);
    println!(
        "list, {} processes, {SERVERS} servers: {list:.1} ms; reading each command line: {reader:.1} ms; \
         the goal, twice that plus {PIPE_DEADLINE_MS} ms: {:.1} ms",
        system::pids().len(),
        2.0 * reader + PIPE_DEADLINE_MS
    );
}

fn package(index: usize) -> String {
    format!("tool{index}-mcp")
}

fn write_config(home: &Path) {
    let entry = |index| (format!("name{index}"), json!({"command": "npx", "args": ["-y", package(index)]}));
    let config = json!({"mcpServers": (0..SERVERS).map(entry).collect::<serde_json::Map<_, _>>()});
    std::fs::write(home.join(".claude.json"), config.to_string()).expect("the config can be written");
}

fn mcpreap(home: &Path, args: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_mcpreap"));
    command.args(args).stdin(Stdio::null()).current_dir(home);
    command.env("USERPROFILE", home).env("APPDATA", home).env("LOCALAPPDATA", home);
    command
}

fn command_line_reader() -> Command {
    let mut command = Command::new(std::env::current_exe().expect("this program has a path"));
    command.arg(READ_COMMAND_LINES).stdin(Stdio::null());
    command
}

/// A program that finds nothing would be fast for no good reason.
fn check_that_both_see_the_servers(home: &Path) {
    let output = mcpreap(home, &["list", "--json", "--under", "."]).output().expect("mcpreap runs");
    let listed: Value = serde_json::from_slice(&output.stdout).expect("mcpreap prints JSON");
    let servers = listed["servers"].as_array().expect("the JSON has servers");
    let count = |state: &str| servers.iter().filter(|server| server["state"] == state).count();
    assert_eq!([count("active"), count("orphaned")], [SERVERS / 2; 2], "{listed:#}");

    let output = command_line_reader().output().expect("this program runs");
    let lines = String::from_utf8_lossy(&output.stdout);
    assert!((0..SERVERS).all(|index| lines.contains(&package(index))), "{lines}");
}
