//! A machine in trouble: none of this may lead to a wrong kill, a hang or a false "done".

use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::process::CommandExt;

use nix::sys::resource::{Resource, setrlimit};
use nix::sys::signal::Signal;

use crate::support::isolation::Isolation;
use crate::support::stage::Output;
use crate::support::*;
use crate::{linux_scene, scene, scene_with};

#[test]
fn more_targets_than_descriptors() {
    scene(|s| {
        let servers: Vec<Proc> =
            (0..100).map(|_| piped("mcp-server-git").habit(Habit::IgnoresTerm)).collect();
        s.orphan(&servers.iter().collect::<Vec<_>>());
        let mut sweep = s.command("sweep --grace 0.2");
        // SAFETY: setrlimit is safe between fork and exec.
        #[allow(unsafe_code)]
        unsafe {
            sweep.pre_exec(|| Ok(setrlimit(Resource::RLIMIT_NOFILE, 24, 24)?))
        };
        Output::from(sweep.output().unwrap()).exited(0).says("100 killed");
        s.assert_ended(&servers.iter().collect::<Vec<_>>());
    });
}

#[test]
fn trees_that_fork_while_they_are_swept() {
    scene_with(Isolation::Namespace, |s| {
        let before = living();
        let in_own_group = s.uvx("mcp-server-git").whose_leaf(Habit::ForksOnTerm);
        let in_hosts_group = s.memory().whose_leaf(Habit::ForksOnTerm);
        let relentless = s.memory().whose_leaf(Habit::KeepsForkingOnTerm);
        s.orphan(&[&in_own_group, &in_hosts_group]);
        s.sweep("--grace 0.5 --cleanup-timeout 100", &[&in_own_group, &in_hosts_group]);
        assert_eq!(living(), before);
        // Its children detach themselves.
        s.orphan(&[&relentless]);
        s.sweep("--grace 0.5 --cleanup-timeout 100 --include-suspect --yes", &[&relentless]);
        assert_eq!(living(), before);
    });
}

#[test]
fn processes_and_threads_that_come_and_go_change_no_verdict() {
    scene(|s| {
        let (live, leaked) =
            (piped("mcp-server-git").habit(Habit::Churns), piped("mcp-server-time").habit(Habit::Churns));
        s.start(&host("claude", &[&live]).habit(Habit::Churns));
        s.orphan(&[&leaked]);
        for _ in 0..30 {
            let list = s.json("list");
            assert_eq!(
                [&live, &leaked].map(|proc| s.row_in(&list, proc)["state"].clone()),
                ["active", "orphaned"]
            );
        }
        s.sweep("", &[&leaked]);
    });
}

#[test]
fn a_chain_five_thousand_deep() {
    scene_with(Isolation::Namespace, |s| {
        let before = living();
        // Each fork inherits its ancestors' memory maps, so the line is made of shorter ones joined by exec.
        let links = (0..50).fold(None, |below: Option<Proc>, _| {
            Some(process("worker").habit(Habit::Descends(99)).above(&Vec::from_iter(&below)))
        });
        let server = piped("mcp-server-git").above(&[&links.unwrap()]);
        s.orphan(&[&server]);
        s.run("tree").exited(0).says("5001 processes");
        s.sweep("--cleanup-timeout 100 --grace 50", &[&server]);
        assert_eq!(living(), before);
    });
}

#[test]
fn the_end_of_a_huge_argv_still_counts() {
    linux_scene(|s| {
        let huge = |last: &str| {
            Proc::new(
                ["mcp-server-git".to_owned()]
                    .into_iter()
                    .chain(vec!["/x".repeat(50_000); 20])
                    .chain([last.to_owned()]),
            )
            .wire(Wire::Pipes)
        };
        let (leaked, service) = (huge("--verbose"), huge("--transport=http"));
        s.orphan(&[&leaked, &service]);
        assert!(s.run("list --verbose").out.len() < 50_000);
        s.sweep("", &[&leaked]);
    });
}

#[test]
fn two_sweeps_at_once_both_succeed() {
    scene(|s| {
        let servers: Vec<Proc> = (0..20).map(|_| s.memory().whose_leaf(Habit::IgnoresTerm)).collect();
        s.start(&host("claude", &[&s.uvx("mcp-server-git")]));
        s.orphan(&servers.iter().collect::<Vec<_>>());
        for sweep in [(); 2].map(|()| s.command("sweep --grace 0.3").spawn().unwrap()) {
            Output::from(sweep.wait_with_output().unwrap()).exited(0);
        }
        s.assert_ended(&servers.iter().collect::<Vec<_>>());
    });
}

#[test]
fn a_host_keeps_the_replacement_that_it_starts() {
    scene(|s| {
        for server in [piped("mcp-server-git").group(Group::Session), process("mcp-server-git")] {
            // This one keeps the sweep going until the replacement is there to be seen.
            let slow = piped("mcp-server-time").habit(Habit::IgnoresTerm);
            let restarter = piped("restarter").above(&[&server]).habit(Habit::RestartsChild);
            let parent = host("claude", &[&restarter, &slow]);
            s.start(&parent);
            let first = s.pid(&server);
            let line = format!("sweep --include-active --yes --grace 100 -p {first} -p {}", s.pid(&slow));
            let sweep = s.command(&line).spawn().unwrap();
            let second = until("it is replaced", || Some(s.pid(&server)).filter(|&pid| pid != first));
            s.kill(&slow);
            Output::from(sweep.wait_with_output().unwrap()).exited(0);
            assert_eq!(s.pid(&server), second);
            s.assert_ended(&[]);
        }
    });
}

#[test]
fn term_in_the_grace_period_reports_and_sends_nothing_more() {
    scene(|s| {
        let (obeys, stays) = (piped("mcp-server-git"), piped("mcp-server-time").habit(Habit::IgnoresTerm));
        s.orphan(&[&obeys, &stays]);
        let sweep = s.command("sweep --json --grace 1000").spawn().unwrap();
        s.await_note(&stays, "term");
        s.await_death(&obeys);
        signal(sweep.id().cast_signed(), Signal::SIGTERM);
        let report = Output::from(sweep.wait_with_output().unwrap()).exited(1).document("sweep");
        assert_eq!(
            (&report["totals"]["terminated"], &report["totals"]["survived"], &report["interrupted"]),
            (&1.into(), &1.into(), &true.into())
        );
        let mut targets = report["servers"].as_array().unwrap().iter().map(|server| &server["targets"][0]);
        let ended = targets.find(|target| target["outcome"] == "terminated").unwrap();
        assert_eq!(report["totals"]["freed_memory_bytes"], ended["memory_bytes"]);
        s.assert_ended(&[]);
    });
}

#[cfg(target_os = "linux")]
#[test]
fn a_closed_full_or_blocked_output_does_not_stop_the_sweep() {
    scene(|s| {
        let stubborn = || {
            let server = s.memory().whose_leaf(Habit::IgnoresTerm);
            s.orphan(&[&server]);
            server
        };
        let closed = std::io::pipe().unwrap().1;
        for (stdout, status) in
            [(std::process::Stdio::from(closed), 0), (File::create("/dev/full").unwrap().into(), 1)]
        {
            let server = stubborn();
            Output::from(s.command("sweep --grace 0.1").stdout(stdout).output().unwrap())
                .exited(status)
                .never_says("panic");
            s.assert_ended(&[&server]);
        }
        let (mut reader, mut blocked) = std::io::pipe().unwrap();
        blocked.write_all(&vec![b'\n'; rustix::pipe::fcntl_getpipe_size(&reader).unwrap()]).unwrap();
        let server = stubborn();
        let mut sweep = s.command("sweep --grace 0.1").stdout(blocked).spawn().unwrap();
        s.await_death(server.leaf());
        reader.read_to_end(&mut Vec::new()).unwrap();
        assert!(sweep.wait().unwrap().success());
        s.assert_ended(&[&server]);
    });
}

#[test]
fn thousands_of_probes_lose_no_byte_and_change_no_flag() {
    linux_scene(|s| {
        let wires = (0..60).map(|index| if index < 50 { Wire::Pipes } else { Wire::Sockets });
        let servers: Vec<Proc> =
            wires.map(|wire| process("mcp-server-echo").wire(wire).habit(Habit::Echoes)).collect();
        let mut ends: Vec<Vec<File>> =
            servers.iter().map(|server| s.start(server).into_iter().map(File::from).collect()).collect();
        let flags = || -> Vec<String> {
            let info = |server: &Proc, fd: i32| {
                std::fs::read_to_string(format!("/proc/{}/fdinfo/{fd}", s.pid(server))).unwrap()
            };
            servers.iter().flat_map(|server| [info(server, 0), info(server, 1)]).collect()
        };
        let before = flags();
        for round in 0..25_u8 {
            let mut list = s.command("list --quiet --check").spawn().unwrap();
            let sent: Vec<u8> = (0..=255).map(|byte: u8| byte.wrapping_add(round)).collect();
            while list.try_wait().unwrap().is_none() {
                ends.iter_mut().for_each(|pair| pair[0].write_all(&sent).unwrap());
                for pair in &mut ends {
                    let mut echoed = [0; 256];
                    pair[1].read_exact(&mut echoed).unwrap();
                    assert_eq!(echoed[..], sent);
                }
            }
            assert!(list.wait().unwrap().success());
        }
        assert_eq!((flags(), s.json("list")["totals"]["active"].clone()), (before, 60.into()));
        drop(ends);
        servers.iter().for_each(|server| s.await_death(server));
    });
}
