//! Live sessions: how `list` tells a stale one, and how a person frees its servers.

use std::process::Command;
use std::time::{Duration, SystemTime};

use nix::sys::time::TimeVal;

use crate::support::*;
use crate::terminal::Terminal;
use crate::{linux_scene, scene};

/// Returns the arguments of the last command that the text suggests.
fn last_command(text: &str) -> &str {
    text.lines().rev().find_map(|line| line.strip_prefix("  mcpreap ")).unwrap_or_else(|| panic!("{text}"))
}

/// Starts a host on a terminal of its own, whose last input was `idle` ago.
fn start_session(s: &Stage, agent: &Proc, idle: Duration) -> Terminal {
    let mut command = Command::new("sh");
    s.prepare(command.args(["-c", &format!("tty; echo named; {}; exit", s.shell_line(agent))]));
    let terminal = Terminal::open(command);
    let device = terminal.await_text("named").lines().next().unwrap().trim().to_owned();
    for proc in agent.everyone() {
        s.pid(proc);
    }
    let last_input = (SystemTime::now() - idle).duration_since(SystemTime::UNIX_EPOCH).unwrap();
    let time = TimeVal::new(last_input.as_secs().try_into().unwrap(), 0);
    nix::sys::stat::utimes(device.as_str(), &time, &time).unwrap();
    terminal
}

#[test]
fn the_command_for_an_idle_session_frees_its_servers_and_shows_its_plan_once() {
    scene(|s| {
        let (stale_server, fresh_server) = (piped("mcp-server-git"), piped("mcp-server-git"));
        let stale = process("claude").above(&[&stale_server]);
        let fresh = process("claude").above(&[&fresh_server]);
        let _fresh = start_session(s, &fresh, Duration::from_secs(600));
        assert!(last_command(&s.run("list").says("idle 10m").out).starts_with("top"));

        let _stale = start_session(s, &stale, Duration::from_secs(3 * 3600));
        let top = screen::Screen::open(s.command("top")).await_text("idle 3h: 1 server");
        assert_eq!(top.matches(" + host ").count(), 2, "{top}");
        let list = s.run("list").exited(0).says("idle 3h").says("quitting the host frees the rest").out;
        let mut terminal = Terminal::open(s.command(last_command(&list)));
        assert!(terminal.await_text("[y/N]").contains("Would end 1 server"));
        terminal.press("y\n");
        let result = terminal.await_text("1 process: 1 terminated. Freed ");
        assert!(!result.contains("Ended") && !result.contains("active"), "{result}");
        assert!(terminal.child.wait().unwrap().success());
        assert!(!is_alive(s.pid(&stale_server)));
        assert!([&stale, &fresh, &fresh_server].iter().all(|proc| is_alive(s.pid(proc))));
    });
}

#[test]
fn a_headless_agent_is_stale_once_its_stdin_is_dead() {
    scene(|s| {
        for wire in [Wire::Pipes, Wire::Sockets] {
            let server = piped("mcp-server-git");
            let endpoints = s.start(&process("claude -p").wire(wire).above(&[&server]));
            s.run("list").never_says("--include-active");
            drop(endpoints);
            let list = s.run("list").says("its stdin is dead").out;
            s.sweep("", &[]);
            s.run(&format!("{} --yes", last_command(&list))).exited(0);
            s.assert_ended(&[&server]);
        }
    });
}

#[test]
fn a_hosts_pid_or_name_ends_nothing_and_the_meant_command_works() {
    scene(|s| {
        let (first, second) = (piped("a-mcp"), piped("b-mcp"));
        let codex = host("codex", &[&first]);
        s.start(&codex);
        s.start(&host("claude", &[&second]));
        let by_pid = s.run(&format!("sweep {}", s.pid(&codex))).exited(1).says("it is a host").err;
        let by_name = s.sweep("claude-code", &[]).says("is a host").out;
        for (text, server) in [(by_pid, &first), (by_name, &second)] {
            s.run(&format!("{} --yes", last_command(&text)))
                .exited(0)
                .says("Freed")
                .never_says("shared with");
            s.assert_ended(&[server]);
        }
    });
}

#[test]
fn idle_for_names_the_busy_process_and_shows_progress_only_on_a_terminal() {
    linux_scene(|s| {
        let indexer = daemon("indexer").habit(Habit::Works);
        let server = s.uvx("mcp-server-git").with_helpers(&[&indexer]);
        s.start(&host("codex", &[&server]));
        let named = format!("indexer ({})", s.pid(&indexer));
        assert_eq!(s.sweep("--idle-for 1s", &[]).says("was not idle").says(&named).err, "");
        assert!(s.json("list --idle-for 1s")["notes"].to_string().contains(&named));
        s.run("list --idle-for 1s --server other").never_says("was not idle");
        let terminal = Terminal::open(s.command("list --idle-for 2s"));
        for text in ["2s left", "1s left", "was not idle"] {
            terminal.await_text(text);
        }
    });
}
