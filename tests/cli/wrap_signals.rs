//! What a client's signals, and faults of mcpreap's own, do to a wrapped server.

use std::fs::File;
use std::io::{Read, Write};

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

use crate::support::isolation::Isolation;
use crate::support::*;
use crate::{scene, scene_with};

const OWN_CONFIG: &str = ".config/mcpreap/config.toml";

fn stubborn(proc: Proc) -> Proc {
    proc.habit(Habit::IgnoresTerm)
}

/// `wrap` in a group of its own, with its stderr in a file.
fn wrap(s: &Stage, options: &str, server: &Proc) -> Proc {
    let stderr = Some(s.file("log", ""));
    Proc { stderr, ..s.supervisor(&format!("wrap {options}"), server).group(Group::Own) }
}

fn log(s: &Stage) -> String {
    std::fs::read_to_string(s.home.join("log")).unwrap()
}

fn terms<const N: usize>(s: &Stage, procs: [&Proc; N]) -> [i32; N] {
    procs.map(|proc| s.read_note(proc, "term").unwrap_or(0))
}

#[test]
fn each_process_gets_one_term_however_the_client_addresses_it() {
    scene(|s| {
        for is_for_group in [false, true] {
            let (in_group, detached) = (stubborn(process("worker")), stubborn(daemon("indexer")));
            let server = stubborn(process("opaque")).above(&[&in_group, &detached]);
            let wrap = wrap(s, "--grace 1", &server);
            let _ends = s.start(&wrap);
            if is_for_group {
                killpg(Pid::from_raw(s.pid(&wrap)), Signal::SIGTERM).unwrap();
            } else {
                signal(s.pid(&wrap), Signal::SIGTERM);
            }
            assert_eq!(s.await_exit(&wrap), 137);
            assert_eq!(terms(s, [&server, &in_group, &detached]), [1, 1, 1]);
            s.assert_ended(&[&wrap]);
            let log = log(s);
            assert!(log.lines().count() == 1 && log.contains("KILL to 3 processes"), "{log}");
        }
    });
}

#[test]
fn a_client_that_signals_part_or_all_of_the_tree_costs_the_server_one_term() {
    scene(|s| {
        for reaches_server in [true, false] {
            let server = stubborn(process("opaque"));
            let wrap = wrap(s, "--grace 1", &server);
            let _ends = s.start(&wrap);
            let keeper = s.keeper(&wrap);
            if reaches_server {
                let is_keepers_child = |pid: &i32| vitals(*pid).is_some_and(|own| own.parent == keeper);
                pids().into_iter().filter(is_keepers_child).for_each(|pid| signal(pid, Signal::SIGTERM));
                s.await_note(&server, "term");
            }
            signal(keeper, Signal::SIGTERM);
            signal(s.pid(&wrap), Signal::SIGTERM);
            assert_eq!((s.await_exit(&wrap), terms(s, [&server])), (137, [1]));
            s.assert_ended(&[&wrap]);
        }
    });
}

#[test]
fn helpers_get_no_term_until_the_server_has_exited() {
    scene(|s| {
        let helper = process("worker").habit(Habit::Echoes);
        let server = stubborn(process("opaque")).habit(Habit::ExitsOnCue(0)).above(&[&helper]);
        let wrap = wrap(s, "--grace 1000", &server);
        let mut ends: Vec<File> = s.start(&wrap).into_iter().map(File::from).collect();
        signal(s.pid(&wrap), Signal::SIGTERM);
        s.await_note(&server, "term");
        for _ in 0..3 {
            assert_eq!(s.row(&server)["state"], "active");
            ends[0].write_all(b"x").unwrap();
            ends[1].read_exact(&mut [0]).unwrap();
        }
        signal(s.pid(&wrap), Signal::SIGUSR1);
        assert_eq!((s.await_exit(&wrap), log(s).as_str()), (0, ""));
        s.assert_ended(&[&wrap]);
    });
}

#[test]
fn a_launcher_that_dies_of_the_groups_term_costs_its_server_no_second_one() {
    scene(|s| {
        for _ in 0..5 {
            let server = stubborn(process("opaque"));
            let wrap = wrap(s, "--grace 0.5", &process("sh -c opaque").launching(&server));
            let _ends = s.start(&wrap);
            killpg(Pid::from_raw(s.pid(&wrap)), Signal::SIGTERM).unwrap();
            assert_eq!((s.await_exit(&wrap), terms(s, [&server])), (143, [1]));
            s.assert_ended(&[&wrap]);
        }
    });
}

#[test]
fn a_script_that_signals_its_own_group_is_not_ended_for_it() {
    scene(|s| {
        let script = "trap '' TERM; kill 0; sh -c 'kill 0'; cat";
        let wrap = real([MCPREAP, "wrap", "--grace", "0", "--", "sh", "-c", script]);
        let wrap = wrap.wire(Wire::Pipes).group(Group::Own);
        let mut ends: Vec<File> = s.start(&wrap).into_iter().map(File::from).collect();
        for _ in 0..3 {
            ends[0].write_all(b"x").unwrap();
            ends[1].read_exact(&mut [0]).unwrap();
            s.run("list").exited(0);
        }
        ends.remove(0);
        assert_eq!(s.await_exit(&wrap), 0);
    });
}

#[test]
fn kill_reaches_the_server_alone_and_the_rest_gets_its_term() {
    scene(|s| {
        let helper = process("worker").habit(Habit::TidiesUpOnTerm);
        let server = stubborn(process("opaque")).above(&[&helper]);
        let wrap = wrap(s, "--linger 1000 --grace 1000", &server);
        let _ends = s.start(&wrap);
        let keeper = s.keeper(&wrap);
        s.kill(&wrap);
        await_gone(keeper);
        assert_eq!((terms(s, [&server]), s.read_note(&helper, "tidy")), ([0], Some(1)));
        s.assert_ended(&[&server]);
        until("the probe has exited", || s.run("list --json").out.contains("\"servers\": []").then_some(()));
    });
}

#[test]
fn after_the_linger_time_the_server_gets_term_and_the_log_gets_one_line() {
    scene(|s| {
        let helper = stubborn(process("worker"));
        let server = stubborn(process("opaque")).above(&[&helper]);
        let wrap = wrap(s, "--linger 0.1 --grace 1", &server);
        drop(s.start(&wrap));
        assert_eq!((s.await_exit(&wrap), terms(s, [&server, &helper])), (137, [1, 1]));
        s.assert_ended(&[&wrap]);
        let log = log(s);
        assert!(log.lines().count() == 1 && log.contains("100ms after its client left"), "{log}");
    });
}

#[test]
fn with_a_broken_config_the_server_starts_and_gets_only_its_clients_signals() {
    scene(|s| {
        for is_broken_at_start in [true, false] {
            s.file(OWN_CONFIG, if is_broken_at_start { "protect = [" } else { "" });
            let helper = process("worker");
            let server = process("opaque").habit(Habit::TidiesUpOnTerm).above(&[&helper]);
            let wrap = wrap(s, "--linger 0 --grace 0", &server);
            let ends = s.start(&wrap);
            assert_eq!(log(s).contains("the server starts"), is_broken_at_start);
            s.file(OWN_CONFIG, "protect = [");
            drop(ends);
            until("wrap warns", || log(s).contains("only passes the client's signals on").then_some(()));
            assert_eq!(terms(s, [&server]), [0]);
            signal(s.pid(&wrap), Signal::SIGTERM);
            assert_eq!(s.await_exit(&wrap), 0);
            s.assert_ended_alone(&[&server]);
        }
        s.run("--host-config missing.json wrap -- echo served").exited(0).says("served");
    });
}

#[test]
fn under_the_proc_of_another_namespace_nothing_is_ended() {
    scene_with(Isolation::Root, |s| {
        let server = "while ! grep -q 'only passes' log; do sleep 0.01; done; echo survived";
        s.shell(&format!(
            ": | unshare --pid --fork mcpreap wrap --linger 0 --grace 0 -- sh -c \"{server}\" 2>log"
        ))
        .exited(0)
        .says("survived");
    });
}

#[test]
fn where_no_process_can_be_started_the_server_runs_in_place_of_wrap() {
    scene_with(Isolation::Root, |s| {
        let binary = s.home.join("mcpreap");
        std::fs::copy(MCPREAP, &binary).unwrap();
        // A proxy, a keeper, a server and a probe are four. The limit counts all processes of the user.
        for limit in 1..=4 {
            let user = 40_000 + std::process::id() % 1000 * 10 + limit;
            let as_user =
                format!("setpriv --reuid {user} --regid {user} --clear-groups prlimit --nproc={limit}");
            let output = s.shell(&format!("{as_user} ./mcpreap wrap -- echo served")).exited(0);
            assert_eq!((output.out.as_str(), output.err.contains("unsupervised")), ("served\n", limit < 4));
        }
    });
}

#[test]
fn a_listener_behind_a_relay_is_ended_and_a_detached_backend_is_not() {
    scene(|s| {
        let listener = |line: &str| piped(line).habit(Habit::Listens);
        let detached = |line: &str| listener(line).group(Group::Session);
        let (in_session, server) = (listener("upstream"), detached("mcp-server-git"));
        let (backend, in_http_mode) = (detached("backend"), detached("mcp-server-time --transport http"));
        let (used, off_the_pipes) = (listener("database"), listener("cache").wire(Wire::Null));
        let same_program = detached("mcp-server-relay");
        let relay = process("mcp-server-relay").habit(Habit::ExitsAtEof);
        let relay = relay.above(&[
            &in_session,
            &server,
            &backend,
            &in_http_mode,
            &used,
            &off_the_pipes,
            &same_program,
        ]);
        let script = s.file("mcp-server-relay", format!("exec {}", s.shell_line(&relay)));
        let wrap =
            real([MCPREAP, "wrap", "--", "sh", script.to_str().unwrap()]).wire(Wire::Pipes).above(&[&relay]);
        let ends = s.start(&wrap);
        let port = u16::try_from(s.await_note(&used, "port")).unwrap();
        s.start(&daemon("psql").habit(Habit::Connects(port)));
        drop(ends);
        assert_eq!(s.await_exit(&wrap), 0);
        s.assert_ended_alone(&[&relay, &in_session, &server]);
    });
}
