//! `run`: it finds what its command has leaked by the job object, and touches nothing else.

use serde_json::Value;

use crate::support::*;
use crate::wrap::keeper;

/// A test runner that exits with this status on its cue, and leaves its children.
fn job(children: &[&Proc], status: i32) -> Proc {
    process("pytest").habit(Habit::ExitsOnCue(status)).above(children)
}

/// Starts `run` with these options, and a report and a log in the scene's home.
fn start(s: &Stage, options: &str, job: &Proc) -> Proc {
    let run = s.supervisor(&format!("run --report leaks.json {options}"), job);
    let run = run.wire(Wire::Null).logging_to(&s.file("stderr.log", ""));
    s.start(&run);
    run
}

/// Lets the job exit, and returns the status of `run`.
fn finish(s: &Stage, run: &Proc) -> i32 {
    s.cue(&run.children[0]);
    s.await_death(&run.children[0]);
    s.await_exit(run)
}

fn read(s: &Stage, name: &str) -> String {
    std::fs::read_to_string(s.home.join(name)).unwrap()
}

fn report(s: &Stage) -> Value {
    Output { status: 0, out: read(s, "leaks.json"), err: String::new() }.document("run")
}

#[test]
fn check_fails_only_a_passing_command_that_leaked() {
    scene(|s| {
        s.orphan(&[&piped("mcp-server-time")]);
        for (status, expected) in [(0, 3), (0x1234_5678, 0x1234_5678)] {
            let leak = s.memory();
            let run = start(s, "--check --grace 300ms", &job(&[&leak], status));
            assert_eq!(finish(s, &run), expected);
            s.assert_ended(&[&leak]);
            assert!(read(s, "stderr.log").contains("the command leaked"));
            assert_eq!((&report(s)["command_status"], &report(s)["leaked"]), (&status.into(), &true.into()));
        }
    });
}

#[test]
fn a_server_that_exits_by_itself_is_no_leak() {
    scene(|s| {
        let server = piped("mcp-server-git").habit(Habit::ExitsAtEof);
        let run = start(s, "--check --grace 1m", &job(&[&server], 0));
        assert_eq!(finish(s, &run), 0);
        s.assert_ended(&[&server]);
        assert_eq!(read(s, "stderr.log"), "");
    });
}

#[test]
fn other_leftovers_are_only_named_unless_all_is_given() {
    scene(|s| {
        let named = daemon("indexer");
        let run = start(s, "--grace 300ms", &job(&[&named], 0));
        assert_eq!(finish(s, &run), 0);
        let log = read(s, "stderr.log");
        assert!(log.contains("indexer") && log.contains("--all") && !log.contains("warning"), "{log}");

        let (leftover, window) = (daemon("indexer"), daemon("editor").habit(Habit::ShowsWindow));
        let run = start(s, "--all --grace 300ms", &job(&[&leftover, &window], 0));
        assert_eq!(finish(s, &run), 0);
        s.assert_ended(&[&leftover]);
    });
}

#[test]
fn two_jobs_never_touch_each_other() {
    scene(|s| {
        let (ours, theirs) = (piped("mcp-server-git"), piped("mcp-server-git"));
        let test = job(&[&theirs], 0);
        start(s, "", &job(&[&test], 0));
        s.kill(&test);
        let run = start(s, "--all --grace 300ms", &job(&[&ours], 0));
        finish(s, &run);
        s.assert_ended(&[&ours]);
    });
}

#[test]
fn the_report_says_which_test_started_a_leak() {
    scene(|s| {
        let leak = piped("mcp-server-git").env("PYTEST_CURRENT_TEST", "tests/test_git.py::test_log (call)");
        let run = start(s, "--grace 300ms", &job(&[&leak], 0));
        finish(s, &run);
        s.assert_ended(&[&leak]);
        assert_eq!(column(&report(s)["origins"], "test"), ["tests/test_git.py::test_log (call)"]);
    });
}

#[test]
fn a_runners_ctrl_c_cancels_a_job_that_ignores_it() {
    scene(|s| {
        let leak = piped("mcp-server-git").console(Console::Own);
        let job = job(&[&leak], 0).habit(Habit::IgnoresCtrlC);
        let run = start(s, "--grace 300ms", &job);
        s.press_ctrl_c(&run);
        assert_ne!(s.await_exit(&run), 0);
        s.assert_ended(&[&job]);
        assert_eq!(s.await_note(&job, "ctrl_c"), "1");
        assert_eq!(report(s)["leaked"], true);
    });
}

#[test]
fn a_terminated_run_still_sees_its_job_through() {
    scene(|s| {
        let leak = piped("mcp-server-git");
        let job = job(&[&leak], 5);
        let run = start(s, "--grace 300ms", &job);
        let keeper = keeper();
        s.kill(&run);
        s.cue(&job);
        keeper.await_exit();
        s.assert_ended(&[&job]);
        assert_eq!(report(s)["command_status"], 5);
    });
}

#[test]
fn a_server_that_its_wrap_is_already_ending_is_no_leak() {
    scene(|s| {
        // A client like Node takes `wrap` along, so that only its keeper is left.
        for habit in [Habit::Reads, Habit::TakesChildrenAlong] {
            let wrap =
                s.supervisor("wrap --linger 1h --grace 1h", &s.memory().whose_leaf(Habit::IgnoresCtrlC));
            let run = start(s, "--check --grace 300ms", &job(&[&wrap], 0).habit(habit));
            assert_eq!(finish(s, &run), 0, "{}", read(s, "stderr.log"));
            s.assert_ended(&[&wrap]);
            assert_eq!(read(s, "stderr.log"), "mcpreap: ended 1 server that wrap was still waiting for\n");
        }
    });
}
