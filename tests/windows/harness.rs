//! The stand-ins do what the other scenes rely on, and a scene leaves the rest of the machine alone.

use std::io::{Read, Write};

use crate::support::*;

#[test]
fn a_chain_through_real_shims_runs_and_passes_its_arguments_on() {
    scene(|s| {
        let server = s.npx(MEMORY, "mcp-server-memory", "--flag");
        let ends = s.start(&server);
        assert_eq!(s.args(server.leaf()).last().unwrap(), "--flag");
        let name = |proc: &&Proc| listed(s.pid(proc)).unwrap().name.to_lowercase();
        let names: Vec<String> = server.everyone().iter().map(name).collect();
        assert_eq!(names, ["cmd.exe", "node.exe", "cmd.exe", "node.exe"]);
        assert_eq!(s.read_note(server.leaf(), "eof"), None);
        drop(ends);
        s.await_note(server.leaf(), "eof");
    });
}

#[test]
fn a_stand_in_echoes_and_exits_at_the_end_of_input() {
    scene(|s| {
        let server = piped("server").habit(Habit::Echoes);
        let ends = s.start(&server);
        ends.input.unwrap().write_all(b"ping").unwrap();
        let mut answer = String::new();
        ends.output.unwrap().read_to_string(&mut answer).unwrap();
        assert_eq!((answer.as_str(), s.await_exit(&server)), ("ping", 0));
    });
}

#[test]
fn ctrl_c_reaches_everyone_on_one_console_and_nobody_else() {
    scene(|s| {
        let (shares, apart) = (piped("shares"), piped("apart").console(Console::Own));
        let parent = host("parent", &[&shares, &apart]).habit(Habit::IgnoresCtrlC);
        s.start(&parent);
        s.press_ctrl_c(&parent);
        s.await_death(&shares);
        assert_eq!(s.await_note(&parent, "ctrl_c"), "1");
    });
}

#[test]
fn a_host_like_node_takes_only_its_own_children_along() {
    scene(|s| {
        let server = s.memory();
        let parent = host("claude", &[&server]).habit(Habit::TakesChildrenAlong);
        s.start(&parent);
        s.kill(&parent);
        s.await_death(&server);
    });
}

#[test]
fn a_scene_ends_all_of_its_processes_and_can_open_no_others() {
    let mut started = Vec::new();
    scene(|s| {
        s.orphan(&[&daemon("postgres").habit(Habit::Listens).habit(Habit::ShowsWindow), &s.uvx("server")]);
        started = members();
        assert!(Member::open(listed(std::process::id()).unwrap().parent).is_none());
    });
    assert!(started.len() >= 7 && !started.iter().any(Member::is_alive));
}

#[test]
#[should_panic(expected = "WRONGLY ENDED")]
fn a_scene_fails_if_a_process_dies_that_it_does_not_name() {
    scene(|s| {
        let bystander = daemon("postgres");
        s.start(&bystander);
        let member = Member::open(s.pid(&bystander)).unwrap();
        member.terminate();
        member.await_exit();
    });
}
