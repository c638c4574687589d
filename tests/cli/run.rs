//! `run`.

use nix::sys::signal::Signal;

use crate::json::{checked, column};
use crate::support::isolation::Isolation;
use crate::support::*;
use crate::{scene, scene_with};

pub fn job(children: &[&Proc], status: i32) -> Proc {
    process("pytest").above(children).habit(Habit::ExitsOnCue(status))
}

/// Lets the job's command exit, and returns the status of `run`.
pub fn finish(s: &Stage, run: &Proc) -> i32 {
    signal(s.pid(&run.children[0]), Signal::SIGUSR1);
    s.await_death(&run.children[0]);
    s.await_exit(run)
}

#[test]
fn check_fails_only_a_passing_command_that_leaked() {
    scene(|s| {
        for (options, own_status, expected) in
            [("", 0, 0), ("--check", 0, 3), ("--check --leak-exit-code 9", 0, 9), ("--check", 4, 4)]
        {
            let server = s.memory();
            let run = s.supervisor(&format!("run --grace 0.1 {options}"), &job(&[&server], own_status));
            let _ends = s.start(&run);
            assert_eq!(finish(s, &run), expected);
            s.assert_ended(&[&server]);
        }
        s.run("run -- no-such-program").exited(127);
        s.run("run --report no/such/folder.json -- true").exited(125);
    });
}

#[test]
fn servers_that_exit_by_themselves_are_no_leak() {
    scene(|s| {
        let slow = real(["sh", "-c", "cat; sleep 0.5"]);
        let servers = [
            s.memory().whose_leaf(Habit::ExitsAtEof),
            piped("mcp-server-git").launching(&slow),
            s.supervisor("wrap --name foo --linger 1", &process("deaf")),
        ];
        let run = s.supervisor("run --check --grace 60 --cleanup-timeout 200", &job(&servers.each_ref(), 0));
        let _ends = s.start(&run);
        assert_eq!(finish(s, &run), 0);
        s.assert_ended(&servers.each_ref());
    });
}

#[test]
fn other_leftovers_are_only_named_unless_all_is_given() {
    scene(|s| {
        for options in ["", "--all --exclude postgres --exclude mcp-server-time"] {
            let (leaked, excluded) = (s.memory(), s.uvx("mcp-server-time").wire(Wire::Null));
            let others = [
                daemon("notes-mcp --transport http"),
                host("codex app-server", &[&s.uvx("mcp-server-git")]),
                daemon("redis-server"),
            ];
            let kept = [daemon("postgres"), daemon("ssh-agent")];
            let command =
                job(&[&leaked, &excluded, &others[0], &others[1], &others[2], &kept[0], &kept[1]], 0);
            let log = s.home.join(format!("stderr{}", options.len()));
            let run = Proc {
                stderr: Some(log.clone()),
                ..s.supervisor(&format!("run --grace 0.2 --report report.json {options}"), &command)
            };
            let _ends = s.start(&run);
            assert_eq!(finish(s, &run), 0);
            s.assert_ended(
                &[&leaked]
                    .into_iter()
                    .chain(others.iter().filter(|_| !options.is_empty()))
                    .collect::<Vec<_>>(),
            );
            let report = checked("run", &std::fs::read_to_string(s.home.join("report.json")).unwrap());
            assert!(
                column(&report["leftovers"], "pid").contains(&s.pid(&kept[0]).into())
                    && report["leaked"] == true
            );
            let log = std::fs::read_to_string(log).unwrap();
            let heading =
                |name: &str| log.split("left running").skip(1).find(|part| part.contains(name)).unwrap();
            let remedy = if options.is_empty() { " (--all would end" } else { " (--exclude spares" };
            assert!(heading("postgres").starts_with(remedy), "{log}");
            assert!(heading("ssh-agent").starts_with(" (no option ends"), "{log}");
        }
    });
}

#[test]
fn all_ends_both_processes_of_a_supervisor_inside_the_job() {
    scene(|s| {
        let inner =
            s.supervisor("run --grace 100", &process("deaf").habit(Habit::IgnoresTerm)).wire(Wire::Null);
        let run = s.supervisor("run --all --grace 0.2", &job(&[&inner], 0));
        let _ends = s.start(&run);
        let keeper = s.keeper(&inner);
        assert_eq!(finish(s, &run), 0);
        assert!(!is_alive(keeper));
        s.assert_ended(&[&inner]);
    });
}

#[test]
fn two_jobs_never_touch_each_other() {
    scene(|s| {
        let servers = [(); 2].map(|()| s.memory().hung_up(HangUp::Both));
        let runs = servers.each_ref().map(|server| s.supervisor("run --all --grace 0.1", &job(&[server], 0)));
        let _ends = runs.each_ref().map(|run| s.start(run));
        s.orphan(&[&s.memory()]);
        for (run, server) in runs.iter().zip(&servers) {
            assert_eq!(finish(s, run), 0);
            s.assert_ended(&[server]);
        }
    });
}

#[test]
fn a_cancelled_job_is_cleaned_up_even_if_it_ignores_term() {
    scene(|s| {
        for (habit, status) in [(Habit::Adopts, 143), (Habit::IgnoresTerm, 137)] {
            let run = s.supervisor(
                "run --grace 0.3 --cleanup-timeout 3",
                &job(&[&s.uvx("mcp-server-git")], 0).habit(habit),
            );
            let _ends = s.start(&run);
            signal(s.pid(&run), Signal::SIGTERM);
            assert_eq!(s.await_exit(&run), status);
            s.assert_ended(&[&run]);
        }
    });
}

#[test]
fn int_cancels_the_job_and_overrides_any_grace_period() {
    scene(|s| {
        let (server, log) = (piped("mcp-server-git").habit(Habit::IgnoresTerm), s.home.join("report.json"));
        let command = job(&[&server], 0).habit(Habit::IgnoresTerm);
        let script = format!("trap '' INT; exec {}", s.shell_line(&command));
        let options = words("run --grace 1000 --cleanup-timeout 5000 --report report.json -- sh -c");
        let run = real([vec![MCPREAP.to_owned()], options, vec![script]].concat()).above(&[&command]);
        s.start(&run);
        signal(s.pid(&run), Signal::SIGINT);
        assert_eq!(s.await_exit(&run), 137);
        assert!(s.read_note(&command, "term").is_some() && s.read_note(&server, "term").is_some());
        assert_eq!(checked("run", &std::fs::read_to_string(log).unwrap())["leaked"], true);
        s.assert_ended(&[&run]);
    });
}

#[test]
fn int_reaches_the_command_and_hurries_a_cleanup_that_has_begun() {
    scene(|s| {
        for has_begun in [false, true] {
            let server = piped("mcp-server-git").habit(Habit::IgnoresTerm);
            let run = s.supervisor("run --grace 1000 --cleanup-timeout 0.1", &job(&[&server], 0));
            let _ends = s.start(&run);
            if has_begun {
                signal(s.pid(&run.children[0]), Signal::SIGUSR1);
                s.await_note(&server, "term");
            }
            signal(s.pid(&run), Signal::SIGINT);
            assert_eq!(s.await_exit(&run), if has_begun { 0 } else { 130 });
            s.assert_ended(&[&run]);
        }
    });
}

#[test]
fn a_full_stderr_holds_back_neither_the_report_nor_a_signal() {
    scene(|s| {
        let _full = full_pipe(&s.home.join("log"));
        for (report, cue) in
            [("a.json", Signal::SIGTERM), ("b.json", Signal::SIGINT), ("log", Signal::SIGHUP)]
        {
            let server = s.memory();
            let run =
                s.supervisor(&format!("run --check --grace 0.1 --report {report}"), &job(&[&server], 0));
            let run = Proc { stderr: Some(s.home.join("log")), ..run };
            let _ends = s.start(&run);
            signal(s.pid(&run.children[0]), Signal::SIGUSR1);
            s.await_death(&server);
            until("the report is there", || s.home.join(report).exists().then_some(()));
            signal(s.pid(&run), cue);
            assert_eq!(s.await_exit(&run), 3);
            s.assert_ended(&[&run]);
        }
    });
}

#[test]
fn a_killed_run_still_sees_its_job_through() {
    scene(|s| {
        let command = job(&[&s.memory()], 0);
        let run = s.supervisor("run --grace 0.1 --report report.json", &command);
        let _ends = s.start(&run);
        let keeper = s.keeper(&run);
        s.kill(&run);
        s.sweep("", &[]);
        signal(s.pid(&command), Signal::SIGUSR1);
        await_gone(keeper);
        assert_eq!(
            checked("run", &std::fs::read_to_string(s.home.join("report.json")).unwrap())["leaked"],
            true
        );
        s.assert_ended(&[&command]);
    });
}

#[test]
fn a_lead_that_the_job_abandoned_is_a_leak_unless_it_listens() {
    scene(|s| {
        let (lead, listening) = (piped("mcp-trello"), piped("mcp-jira").habit(Habit::Listens));
        let run = s.supervisor("run --check --grace 0.1", &job(&[&lead, &listening], 0));
        let _ends = s.start(&run);
        assert_eq!(finish(s, &run), 3);
        s.assert_ended(&[&lead]);
    });
}

#[cfg(target_os = "linux")]
#[test]
fn without_a_subreaper_it_warns_and_ends_the_leaks_that_it_has_seen() {
    scene(|s| {
        deny_subreapers();
        s.run("run -- sh -c 'exit 7'").exited(7).says("no subreapers");
        s.orphan(&[&s.memory()]);
        let run = s.supervisor("run --grace 0.1", &job(&[&s.memory()], 0));
        let _ends = s.start(&run);
        signal(s.pid(&run), Signal::SIGTERM);
        assert_eq!(s.await_exit(&run), 143);
        s.assert_ended(&[&run]);
    });
}

#[test]
fn as_a_containers_init_it_collects_zombies_and_ends_leaks() {
    scene_with(Isolation::Namespace, |s| {
        let server = process("mcp-server-git");
        let start = s.shell_line(&server);
        let ready = server.note(&s.root, "pid");
        let script = format!(
            "(true & echo $! >orphan); while [ -e /proc/$(cat orphan) ]; do sleep 0.01; done\n\
             true | {start} | true &\n\
             while [ ! -L {} ]; do sleep 0.01; done\n",
            ready.display()
        );
        s.file("job.sh", script);
        s.shell(
            "unshare --pid --fork --mount-proc --kill-child mcpreap run --check --grace 0.2 -- sh job.sh",
        )
        .exited(3)
        .says("1 terminated");
        s.assert_ended(&[]);
    });
}

#[test]
fn a_server_that_may_have_a_client_outside_the_job_is_only_named() {
    scene(|s| {
        let server = process("mcp-server-git");
        let start = s.shell_line(&server);
        let ready = server.note(&s.root, "pid");
        s.file(
            "job.sh",
            format!(
                "mkfifo in out; {start} 0<>in 1<>out 2>/dev/null &\nwhile [ ! -L {} ]; do sleep 0.01; done",
                ready.display()
            ),
        );
        s.run("run --check --grace 0.1 -- sh job.sh").exited(0).says("left running").says("suspect");
        assert!(is_alive(s.pid(&server)));
    });
}

#[test]
fn a_server_on_the_jobs_log_is_a_leak_unless_it_may_be_about_to_listen() {
    scene(|s| {
        let (leaked, starting) = (process("mcp-server-git"), process("web-mcp --port 8123"));
        let mut script = String::new();
        for server in [&leaked, &starting] {
            let ready = server.note(&s.root, "pid");
            script += &format!(": | {} 2>/dev/null &\n", s.shell_line(server));
            script += &format!("while [ ! -L {} ]; do sleep 0.01; done\n", ready.display());
        }
        let job = real([MCPREAP, "run", "--check", "--grace", "0.1", "--", "sh", "-c", &script]);
        let run = job.wire(Wire::Pipes);
        let _log = s.start(&run);
        assert_eq!(s.await_exit(&run), 3);
        assert!(!is_alive(s.pid(&leaked)) && is_alive(s.pid(&starting)));
    });
}

#[test]
fn a_server_that_its_wrap_is_already_ending_is_no_leak() {
    scene(|s| {
        for options in ["", "--all"] {
            let detached = daemon("indexer").habit(Habit::IgnoresTerm);
            let server = process("deaf").habit(Habit::Listens).above(&[&detached]);
            let wraps = [Wire::Pipes, Wire::Null].map(|wire| {
                let server = if wire == Wire::Pipes { server.clone() } else { process("deaf") };
                s.supervisor("wrap --linger 1000", &server).wire(wire)
            });
            let line = format!("run --check --grace 0.2 --report report.json {options}");
            let run = s.supervisor(&line, &job(&wraps.each_ref(), 0));
            let _ends = s.start(&run);
            assert_eq!(finish(s, &run), 0);
            s.assert_ended(&wraps.each_ref());
            let report = checked("run", &std::fs::read_to_string(s.home.join("report.json")).unwrap());
            assert_eq!(report["leaked"], false);
        }
    });
}

#[test]
fn the_report_says_which_test_started_a_leak_and_annotates_it_on_github() {
    crate::linux_scene(|s| {
        let test = "tests/a.py::test_100%\n::error::planted ##[error]";
        for options in ["", "--json"] {
            let server = s.memory().env("API_TOKEN", "planted-secret");
            let test_file = process("node b.test.js").env("PYTEST_CURRENT_TEST", test).above(&[&server]);
            let command = process("pytest").launching(&test_file);
            let run =
                s.supervisor(&format!("run --check --grace 0 --report report.json {options}"), &command);
            let run = Proc { stderr: Some(s.file("log", "")), ..run.env("GITHUB_ACTIONS", "true") };
            let _ends = s.start(&run);
            await_two_walks(s.keeper(&run));
            s.kill(&test_file);
            assert_eq!(s.await_exit(&run), 3);
            s.assert_ended(&[&run]);

            let report = checked("run", &std::fs::read_to_string(s.home.join("report.json")).unwrap());
            let [origin] = report["origins"].as_array().unwrap().as_slice() else { panic!("{report}") };
            assert_eq!((&origin["pid"], &origin["test"]), (&s.pid(&server).into(), &test.into()));
            assert_eq!(origin["started_by"]["pid"], s.pid(&test_file));
            let log = std::fs::read_to_string(s.home.join("log")).unwrap();
            let commands: Vec<&str> =
                log.lines().filter(|line| line.trim_start().starts_with("::")).collect();
            assert_eq!(commands.len(), usize::from(options.is_empty()), "{log}");
            assert!(
                commands.iter().all(|line| line.contains("test_100%25") && line.contains("node b.test.js"))
            );
            assert!(!log.contains("planted-secret"), "{log}");
            assert_eq!(log.contains("##["), !options.is_empty(), "{log}");
        }
    });
}

#[test]
fn the_report_shows_no_secret_from_a_tests_parameters_or_a_title() {
    crate::linux_scene(|s| {
        for (test, shown) in [
            ("t.py::a[admin-2] (call)", "t.py::a[admin-2] (call)"),
            ("t.py::a[Bearer Zq7wXr9tKm] (call)", "t.py::a[***] (call)"),
            ("t.py::a[sk-Zq7wXr9tKm] (call)", "t.py::a[***] (call)"),
            ("t.py::a[https://u:Zq7wXr9tKm@h/x]", "t.py::a[***]"),
        ] {
            // Setting `$0` would overwrite the environment, so the title is given to exec.
            s.file("db.sh", ": >up; sleep 50; :");
            let leak = r#"perl -e 'exec {"/bin/sh"} "db -p " . reverse "mKt9rXw7qZ"' <db.sh >&- 2>&- &"#;
            let script = s.file("job.sh", format!("rm -f up; {leak} until [ -e up ]; do sleep 0.01; done"));
            let mut run = s.command(&format!("run --all -- sh {}", script.display()));
            let log = run.env("PYTEST_CURRENT_TEST", test).output().unwrap().stderr;
            let log = String::from_utf8(log).unwrap();
            assert!(log.contains(&format!(", in {shown}")) && !log.contains("Zq7"), "{log}");
        }
    });
}

/// Waits until the keeper has read the job's processes twice. The one thread that does so sleeps in between.
fn await_two_walks(keeper: i32) {
    let sleeps = || {
        let threads = std::fs::read_dir(format!("/proc/{keeper}/task")).unwrap().flatten();
        let others = threads.filter(|thread| thread.file_name().to_str() != Some(&keeper.to_string()));
        let statuses = others.filter_map(|thread| std::fs::read_to_string(thread.path().join("status")).ok());
        let count = |status: String| -> Option<u64> {
            status.lines().find_map(|line| line.strip_prefix("voluntary_ctxt_switches:"))?.trim().parse().ok()
        };
        statuses.filter_map(count).sum::<u64>()
    };
    let before = sleeps();
    until("the keeper has walked its tree", || (sleeps() >= before + 4).then_some(()));
}

#[test]
fn a_check_that_passes_says_so_if_all_would_fail_it() {
    scene(|s| {
        let leftover = daemon("redis-server");
        let run =
            Proc { stderr: Some(s.file("log", "")), ..s.supervisor("run --check", &job(&[&leftover], 0)) };
        let _ends = s.start(&run);
        assert_eq!(finish(s, &run), 0);
        assert!(std::fs::read_to_string(s.home.join("log")).unwrap().contains("would fail with --all"));
        s.run("run --check -- true").exited(0).never_says("--all");
    });
}
