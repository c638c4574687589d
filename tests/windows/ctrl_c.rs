//! Ctrl+C stands in for TERM. It reaches a whole console, so it is sent only where everyone is to be ended.

use crate::support::*;

/// A server on a console of its own.
fn alone(habit: Habit) -> Proc {
    piped("mcp-server-git").console(Console::Own).habit(habit)
}

/// Sweeps, and returns what became of each process of the one server that is ended.
fn outcomes(s: &Stage, options: &str) -> Vec<serde_json::Value> {
    let sweep = s.json(&format!("sweep {options}"));
    let ended = sweep["servers"].as_array().unwrap().iter().find(|server| server["action"] == "end").unwrap();
    column(&ended["targets"], "outcome")
}

#[test]
fn a_leak_alone_on_its_console_gets_time_to_tidy_up() {
    scene(|s| {
        let server = alone(Habit::TidiesUpOnCtrlC);
        s.orphan(&[&server]);
        assert_eq!(outcomes(s, "--grace 30 --cleanup-timeout 60"), ["terminated"]);
        s.assert_ended(&[&server]);
        assert!(s.read_note(&server, "tidy").is_some());
    });
}

#[test]
fn a_whole_chain_gets_it_once_and_one_that_ignores_it_is_killed() {
    scene(|s| {
        let server = s.uvx("mcp-server-git").whose_leaf(Habit::IgnoresCtrlC);
        s.orphan(&[&server]);
        assert_eq!(outcomes(s, "--grace 5").last().unwrap(), "killed");
        s.assert_ended(&[&server]);
        assert_eq!(s.read_note(server.leaf(), "ctrl_c").as_deref(), Some("1"));
    });
}

#[test]
fn two_leaks_that_share_a_console_both_get_it() {
    scene(|s| {
        let servers = ["a-mcp-server", "b-mcp-server"].map(|name| piped(name).habit(Habit::TidiesUpOnCtrlC));
        s.orphan(&servers.each_ref());
        s.sweep("--grace 30 --cleanup-timeout 60", &servers.each_ref());
        assert!(servers.iter().all(|server| s.read_note(server, "tidy").is_some()));
    });
}

#[test]
fn it_is_not_sent_to_a_console_that_the_host_is_on() {
    scene(|s| {
        let leaked = piped("mcp-server-git").hung_up(HangUp::Both);
        s.start(&host("claude", &[&leaked, &piped("mcp-server-time")]));
        assert_eq!(outcomes(s, ""), ["killed"]);
        s.assert_ended(&[&leaked]);
        assert_eq!(s.read_note(&leaked, "ctrl_c"), None);
    });
}

#[test]
fn it_is_not_sent_to_a_console_with_a_stranger_an_excluded_server_or_a_spared_helper() {
    scene(|s| {
        let leaks = [(); 3].map(|()| piped("mcp-server-git"));
        let [with_stranger, with_excluded, with_helper] = leaks;
        let with_helper = with_helper.above(&[&process("viewer").habit(Habit::ShowsWindow)]);
        s.orphan(&[&with_stranger, &process("build")]);
        s.orphan(&[&with_excluded, &piped("mcp-server-time")]);
        s.orphan(&[&with_helper]);
        s.run("sweep --exclude mcp-server-time").exited(0);
        let leaks = [&with_stranger, &with_excluded, &with_helper];
        s.assert_ended_alone(&leaks);
        assert!(leaks.iter().all(|leak| s.read_note(leak, "ctrl_c").is_none()));
    });
}

#[test]
fn a_leak_without_a_console_is_killed() {
    scene(|s| {
        let server = piped("mcp-server-git").console(Console::Detached);
        s.orphan(&[&server]);
        assert_eq!(outcomes(s, ""), ["killed"]);
        s.assert_ended(&[&server]);
    });
}

#[test]
fn a_dry_run_sends_none() {
    scene(|s| {
        let server = alone(Habit::IgnoresCtrlC);
        s.orphan(&[&server]);
        s.sweep("--dry-run", &[]).says("Would end 1 server");
        assert_eq!(s.read_note(&server, "ctrl_c"), None);
    });
}

#[test]
fn the_users_own_ctrl_c_stops_a_sweep_before_it_kills() {
    scene(|s| {
        let server = alone(Habit::IgnoresCtrlC);
        s.orphan(&[&server]);
        let sweep = s.mcpreap("sweep --grace 1h --cleanup-timeout 2h");
        let ends = s.start(&sweep);
        s.await_note(&server, "ctrl_c");
        s.press_ctrl_c(&sweep);
        let said = std::io::read_to_string(ends.output.unwrap()).unwrap();
        assert!(said.contains("Interrupted"), "{said}");
        assert_eq!(s.await_exit(&sweep), 1);
    });
}
