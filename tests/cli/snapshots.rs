//! The text and JSON of the commands that end something. `INSTA_UPDATE=always cargo test` accepts a change.

use std::io::{BufRead, BufReader};

use nix::sys::signal::Signal;

use crate::scene;
use crate::support::*;

/// Compares all but the PIDs, sizes, times and scratch paths.
fn assert_snapshot(name: &str, text: &str) {
    let mut settings = insta::Settings::clone_current();
    settings.add_filter(r#""cwd": ".*""#, r#""cwd": "…""#);
    settings.add_filter(r"\b\d[\d.]*[KM]\b", "SIZE");
    settings.add_filter(r"\d{4}-\d\d-\d\dT[\d:]+Z", "TIME");
    settings.add_filter(r#"("\w*(pid|pgid|uid|ticks|bytes|seconds|group)": ?)[\d.]+"#, "${1}N");
    // Whether `run` has seen who started a leak is a matter of timing.
    settings
        .add_filter(r"PID \d+ (\(.*?\)) started [\d.]+s into the job.*", "PID $1 started TIME into the job");
    settings.add_filter(r#"(?s)"started_by": (null|\{.*?\})"#, r#""started_by": …"#);
    settings.add_filter(r"\(\d+\)", "(PID)");
    settings.add_filter(r"(?m)^( +)\d+ ", "${1}PID ");
    settings.add_filter(r"group \d+", "group N");
    settings.set_omit_expression(true);
    settings.set_prepend_module_to_snapshot(false);
    settings.bind(|| insta::assert_snapshot!(name, text));
}

fn leak() -> Proc {
    piped("notes-mcp").group(Group::Session).above(&[&piped("indexer").habit(Habit::IgnoresTerm)])
}

#[test]
fn a_live_sweep() {
    scene(|s| {
        for (name, option) in [("sweep", ""), ("sweep.json", "--json")] {
            let server = leak();
            s.orphan(&[&server]);
            assert_snapshot(name, &s.sweep(&format!("--grace 1 {option}"), &[&server]).out);
        }
    });
}

#[test]
fn a_job_that_leaked() {
    scene(|s| {
        for (name, option) in [("run", ""), ("run.json", "--json")] {
            let (server, log) = (leak(), s.home.join(name));
            let job = process("pytest").above(&[&server, &daemon("postgres")]).habit(Habit::ExitsOnCue(0));
            let run = s.supervisor(&format!("run --grace 1 {option}"), &job);
            let run = Proc { stderr: Some(log.clone()), ..run };
            let _ends = s.start(&run);
            signal(s.pid(&job), Signal::SIGUSR1);
            s.await_death(&job);
            assert_eq!(s.await_exit(&run), 0);
            s.assert_ended(&[&server]);
            assert_snapshot(name, &std::fs::read_to_string(log).unwrap());
        }
    });
}

#[test]
fn a_wrapped_server_whose_client_left() {
    scene(|s| {
        let log = s.home.join("log");
        let wrap = s.supervisor("wrap -v --name notes --linger 0", &leak().wire(Wire::Inherited));
        let wrap = Proc { stderr: Some(log.clone()), ..wrap };
        drop(s.start(&wrap));
        assert_eq!(s.await_exit(&wrap), 143);
        s.assert_ended(&[&wrap]);
        assert_snapshot("wrap", &std::fs::read_to_string(log).unwrap());
    });
}

#[test]
fn a_watch_that_sweeps() {
    scene(|s| {
        for (name, option) in [("watch", ""), ("watch.json", "--json")] {
            let server = leak();
            s.orphan(&[&server]);
            let line = format!("watch --sweep --interval 0.05 --grace 1 {option}");
            let mut watch = s.command(&line).spawn().unwrap();
            let lines = BufReader::new(watch.stdout.take().unwrap()).lines();
            let log: Vec<String> = lines.take(2).map(Result::unwrap).collect();
            signal(watch.id().cast_signed(), Signal::SIGTERM);
            assert!(watch.wait().unwrap().success());
            s.assert_ended(&[&server]);
            assert_snapshot(name, &log.join("\n"));
        }
    });
}
