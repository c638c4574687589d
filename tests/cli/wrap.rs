//! `wrap`.

use std::fs::File;
use std::io::{Read, Write};

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::isolation_faults::Cgroup;
use crate::support::isolation::Isolation;
use crate::support::*;
use crate::{scene, scene_with};

const WRAP: &str = "wrap --name foo --linger 0.1 --grace 0.2";

/// A server that ignores EOF and TERM, with a child that has left its group and does so too.
fn worst_server() -> Proc {
    process("opaque").habit(Habit::IgnoresTerm).above(&[&daemon("runaway").habit(Habit::IgnoresTerm)])
}

/// The PID, name and state of the one server that `list` shows.
fn only_row(s: &Stage) -> Value {
    let list = s.run("list --json").exited(0).document("list");
    let [row] = list["servers"].as_array().unwrap().as_slice() else { panic!("{list}") };
    json!([row["pid"], row["name"], row["state"]])
}

#[test]
fn the_server_gets_the_wire_itself_and_its_status_comes_back() {
    scene(|s| {
        let server = process("opaque").habit(Habit::Echoes);
        let wrap = s.supervisor("wrap --name foo --linger 100", &server);
        let mut ends: Vec<File> = s.start(&wrap).into_iter().map(File::from).collect();
        if cfg!(target_os = "linux") {
            let stdin = |proc: &Proc| std::fs::read_link(format!("/proc/{}/fd/0", s.pid(proc))).unwrap();
            assert_eq!(stdin(&server), stdin(&wrap));
        }
        assert_eq!(vitals(s.pid(&server)).unwrap().group, nix::unistd::getpgrp().as_raw());
        ends.remove(0).write_all(b"ping").unwrap();
        let mut answer = String::new();
        ends[0].read_to_string(&mut answer).unwrap();
        assert_eq!((answer.as_str(), s.await_exit(&wrap)), ("ping", 0));
        s.assert_ended(&[&server]);

        s.file("plain", "");
        for (command, status) in
            [("sh -c 'exit 7'", 7), ("sh -c 'kill -9 $$'", 137), ("no-such-program", 127), ("./plain", 126)]
        {
            assert_eq!(s.run(&format!("wrap --name foo -- {command}")).exited(status).out, "");
        }
    });
}

#[test]
fn a_closed_wire_ends_every_descendant() {
    scene(|s| {
        for wire in [Wire::Pipes, Wire::Sockets] {
            let wrap = s.supervisor(WRAP, &worst_server()).wire(wire);
            let mut ends = s.start(&wrap);
            s.assert_ended(&[]);
            if rustix::net::shutdown(&ends[0], rustix::net::Shutdown::Write).is_err() {
                ends.remove(0);
            }
            assert_eq!(s.await_exit(&wrap), 137);
            s.assert_ended(&[&wrap]);
        }
    });
}

#[test]
fn term_ends_every_descendant_but_what_is_the_users() {
    scene(|s| {
        let (runaway, tmux) =
            (daemon("runaway").habit(Habit::IgnoresTerm), daemon("tmux new -d").above(&[&process("bash")]));
        let server = process("opaque").habit(Habit::TidiesUpOnTerm).above(&[&runaway, &tmux]);
        let wrap = s.supervisor("wrap --name foo --linger 1000 --grace 2", &server);
        let _ends = s.start(&wrap);
        signal(s.pid(&wrap), Signal::SIGTERM);
        assert_eq!(s.await_exit(&wrap), 0);
        s.assert_ended_alone(&[&server, &runaway]);
    });
}

#[test]
fn the_servers_exit_ends_what_it_left() {
    scene(|s| {
        let server = worst_server().habit(Habit::ExitsOnCue(5));
        let wrap = s.supervisor(WRAP, &server);
        let _ends = s.start(&wrap);
        signal(s.pid(&wrap), Signal::SIGUSR1);
        assert_eq!(s.await_exit(&wrap), 5);
        s.assert_ended(&[&wrap]);
    });
}

#[test]
fn the_clients_death_counts_even_if_a_sibling_holds_the_wire() {
    scene(|s| {
        let wrap = s.supervisor(WRAP, &worst_server());
        let client = host("claude", &[&wrap, &process("sibling")])
            .habit(Habit::LeaksDescriptors)
            .habit(Habit::SpawnsFromThread);
        s.start(&client);
        s.kill(&client);
        s.await_death(&wrap);
        s.assert_ended(&[&wrap]);
    });
}

#[test]
fn a_launchers_death_is_not_the_clients() {
    scene(|s| {
        let server = process("opaque").habit(Habit::Echoes);
        let launcher = piped("sh -c mcpreap")
            .above(&[&s.supervisor("wrap --name foo --linger 0", &server).wire(Wire::Inherited)]);
        let mut ends: Vec<File> = s.start(&launcher).into_iter().map(File::from).collect();
        s.kill(&launcher);
        for _ in 0..5 {
            assert_eq!(s.row(&server)["state"], "active");
            ends[0].write_all(b"x").unwrap();
            ends[1].read_exact(&mut [0]).unwrap();
        }
        s.assert_ended(&[]);
        drop(ends);
        s.await_death(&launcher.children[0]);
        s.assert_ended(&[&server]);
    });
}

#[test]
fn requests_that_are_queued_at_the_close_are_still_answered() {
    scene(|s| {
        let slow = "for i in 1 2 3; do sleep 0.6; read -r line; echo $line; done";
        s.shell(&format!("printf 'a\\nb\\nc\\n' | mcpreap wrap --name foo --linger 1 -- sh -c '{slow}'"))
            .exited(0)
            .says("a b c");
    });
}

#[test]
fn what_a_killed_wrap_left_stays_one_row_until_it_is_ended() {
    scene(|s| {
        for wire in [Wire::Pipes, Wire::Sockets] {
            let worker = process("worker").habit(Habit::IgnoresTerm);
            let server = process("opaque").above(&[&worker, &daemon("runaway")]);
            let wrap = s.supervisor("wrap --name foo --grace 1000", &server).wire(wire);
            let _ends = s.start(&wrap);
            let keeper = s.keeper(&wrap);
            assert_eq!(only_row(s), json!([s.pid(&wrap), "foo", "active"]));
            s.kill(&wrap);
            s.await_note(&worker, "term");
            assert_eq!(only_row(s).as_array().unwrap()[..2], [json!(keeper), json!("foo")]);
            s.kill(&worker);
            await_gone(keeper);
            s.assert_ended(&[&server]);
        }
    });
}

#[test]
fn a_kill_of_the_group_leaves_nothing_that_had_left_it() {
    scene(|s| {
        let wrap = s.supervisor(WRAP, &worst_server()).group(Group::Own);
        let _ends = s.start(&wrap);
        let keeper = s.keeper(&wrap);
        nix::sys::signal::killpg(nix::unistd::Pid::from_raw(s.pid(&wrap)), Signal::SIGKILL).unwrap();
        await_gone(keeper);
        s.await_death(&wrap);
        s.assert_ended(&[&wrap]);
    });
}

#[test]
fn a_sweep_sees_through_wrap_to_a_dead_wire() {
    scene(|s| {
        let server = process("opaque").above(&[&process("worker").habit(Habit::IgnoresTerm)]);
        let wrap = s.supervisor("wrap --linger 1000", &server);
        let ends = s.start(&wrap);
        let keeper = s.keeper(&wrap);
        drop(ends);
        assert_eq!(only_row(s), json!([s.pid(&wrap), "opaque", "orphaned"]));
        s.sweep("--grace 0.2", &[&wrap]);
        assert!(!is_alive(keeper));
    });
}

#[test]
fn eof_reaches_the_client_while_the_rest_is_still_being_ended() {
    scene(|s| {
        let slow = daemon("slow").habit(Habit::IgnoresTerm);
        let server = process("opaque").above(&[&slow]).habit(Habit::ExitsOnCue(5));
        let wrap = s.supervisor("wrap --grace 100", &server);
        let mut ends: Vec<File> = s.start(&wrap).into_iter().map(File::from).collect();
        signal(s.pid(&server), Signal::SIGUSR1);
        assert_eq!(ends[1].read(&mut [0]).unwrap(), 0);
        s.await_death(&server);
        s.assert_ended(&[]);
        s.kill(&slow);
        assert_eq!(s.await_exit(&wrap), 5);
    });
}

#[test]
fn a_backend_that_listens_is_left_unless_it_is_on_the_wire() {
    scene(|s| {
        let (backend, attached) =
            (daemon("backend").habit(Habit::Listens), process("worker").habit(Habit::Listens));
        let server = process("opaque").above(&[&backend, &attached]);
        let wrap = s.supervisor(WRAP, &server);
        drop(s.start(&wrap));
        assert_eq!(s.await_exit(&wrap), 143);
        s.assert_ended_alone(&[&server, &attached]);
    });
}

#[cfg(target_os = "linux")]
#[test]
fn a_detached_backend_is_left_if_it_has_only_inherited_stdin_or_has_a_client() {
    scene(|s| {
        let backend = || process("backend").habit(Habit::Listens);
        let (on_log, in_use, unused) = (backend(), backend(), backend());
        let server = process("mcp-server-git").habit(Habit::Listens);
        let watcher = process("node --watch backend.js").above(&[&backend()]);
        // A shell gives a background command /dev/null as stdin, unless it is told otherwise.
        let start =
            |(proc, output): (&Proc, &str)| format!("setsid {} <&3 3<&- {output} &", s.shell_line(proc));
        let starts = [(&on_log, ">log"), (&watcher, ">log"), (&in_use, ""), (&unused, ""), (&server, "")]
            .map(start)
            .join(" ");
        let script = format!("exec 3<&0; {starts} read line");
        let wrap = real([MCPREAP, "wrap", "--grace", "0.2", "--", "sh", "-c", &script]).wire(Wire::Pipes);
        let wire = s.start(&wrap);
        let watcher = s.pid(&watcher);
        let all = [&on_log, &in_use, &unused, &server];
        let ports = all.map(|listener| s.await_note(listener, "port"));
        let connect = |port| std::net::TcpStream::connect(format!("127.0.0.1:{port}")).unwrap();
        let _clients = [ports[1], ports[3]].map(connect);
        drop(wire);
        s.await_exit(&wrap);
        assert_eq!(all.map(|listener| is_alive(s.pid(listener))), [true, true, false, false]);
        assert!(is_alive(watcher));
    });
}

#[cfg(target_os = "linux")]
#[test]
fn without_a_subreaper_it_warns_and_ends_what_it_has_seen() {
    scene(|s| {
        deny_subreapers();
        s.run("wrap -- sh -c 'exit 7'").exited(7).says("no subreapers");
        let wrap = s.supervisor(WRAP, &worst_server());
        drop(s.start(&wrap));
        assert_eq!(s.await_exit(&wrap), 137);
        s.assert_ended(&[&wrap]);
    });
}

#[test]
fn a_full_stderr_does_not_keep_the_keeper_of_a_killed_wrap() {
    scene(|s| {
        let _full = full_pipe(&s.home.join("log"));
        let wrap =
            Proc { stderr: Some(s.home.join("log")), ..s.supervisor(&format!("{WRAP} -v"), &worst_server()) };
        let ends = s.start(&wrap);
        let keeper = s.keeper(&wrap);
        s.kill(&wrap);
        drop(ends);
        await_gone(keeper);
        s.assert_ended(&[&wrap]);
    });
}

#[test]
fn the_name_outlives_both_processes_and_condemns_nobody() {
    scene(|s| {
        let (on_the_wire, off_the_wire) = (process("child").group(Group::Session), daemon("daemon"));
        let (server, lone) =
            (process("mcp-server-git").above(&[&on_the_wire, &off_the_wire]), process("mcp-server-time"));
        let wraps =
            [s.supervisor("wrap --name foo --scope work", &server), s.supervisor("wrap --name bar", &lone)];
        let ends = wraps.each_ref().map(|wrap| s.start(wrap));
        for wrap in &wraps {
            signal(s.keeper(wrap), Signal::SIGKILL);
            assert_eq!(s.await_exit(wrap), 125);
        }
        let row = s.row(&server);
        assert_eq!(
            (&row["name"], &row["scopes"][0], &row["state"]),
            (&"foo".into(), &"work".into(), &"active".into())
        );
        s.sweep("", &[]);
        s.kill(&server);
        drop(ends);
        s.sweep("", &[&lone]).says("bar");
    });
}

#[test]
fn a_descendant_that_cannot_die_does_not_hold_wrap() {
    scene_with(Isolation::Root, |s| {
        let Some(freezer) = Cgroup::freezer(s) else { return };
        let frozen = daemon("frozen");
        let server = process("opaque").above(&[&frozen]);
        let wrap = s.supervisor(&format!("{WRAP} --cleanup-timeout 1"), &server);
        let ends = s.start(&wrap);
        freezer.freeze(s, &frozen);
        drop(ends);
        assert_eq!(s.await_exit(&wrap), 143);
        s.assert_ended_alone(&[&server]);
        drop(freezer);
        s.await_death(&frozen);
    });
}

#[test]
fn what_the_server_did_not_start_or_the_user_has_since_protected_is_left() {
    scene(|s| {
        let (earlier, from_tmux, indexer) = (
            process("earlier-job"),
            daemon("nohup-job").env("TMUX", "/tmp/tmux-0/default,1,0"),
            daemon("indexer"),
        );
        let server = process("opaque").above(&[&from_tmux, &indexer]).habit(Habit::ExitsOnCue(0));
        let line = |proc: &Proc| s.shell_line(proc);
        let wrap =
            real(["sh", "-c", &format!("{} & exec mcpreap {WRAP} -- {}", line(&earlier), line(&server))])
                .wire(Wire::Pipes)
                .above(&[&earlier, &server]);
        let _ends = s.start(&wrap);
        s.file(".config/mcpreap/config.toml", "protect = [\"indexer\"]");
        signal(s.pid(&server), Signal::SIGUSR1);
        assert_eq!(s.await_exit(&wrap), 0);
        s.assert_ended_alone(&[&server]);
    });
}

#[test]
fn a_child_that_detaches_just_as_the_server_exits_does_not_escape() {
    scene_with(Isolation::Namespace, |s| {
        let before = living();
        for _ in 0..40 {
            s.run("wrap --name foo -- sh -c '(setsid sleep 1000 >/dev/null 2>&1 &) &'").exited(0);
            assert_eq!(living(), before);
        }
    });
}
