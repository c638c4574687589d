//! Whole commands on the model of a Mac.

use std::sync::Arc;
use std::time::Duration;

use itertools::Itertools;
use nix::errno::Errno;
use serde_json::Value;

use super::macos_records::{LIES, distort};
use super::{Lab, pids};
use crate::config::{ConfigSources, OwnConfig};
use crate::model::{Pid, marker};
use crate::os::macos::Question;
use crate::os::macos::layout::{PROC_PIDUNIQIDENTIFIERINFO, TSI_S_ESTABLISHED, TSI_S_LISTEN};
use crate::plan::Plan;
use crate::survey::{Extent, Request, Surveyor};
use crate::tests::macos_model::{Held, LAUNCHD, Mac, Tcp};
use crate::verdict::Verdicts;

type Join = fn(&Mac, (Pid, i32), (Pid, i32));
const SOCKETS: Join = |mac, one, other| mac.socket_pair(one, other, "");

/// A host, and a server whose wire it holds as 10 and 11.
fn serve(mac: &Mac, join: Join) -> (Pid, Pid) {
    let host = mac.start(LAUNCHD, "claude");
    let server = mac.start(host, "mcp-server-git --repository .");
    join(mac, (server, 0), (host, 10));
    join(mac, (host, 11), (server, 1));
    (host, server)
}

fn orphan(mac: &Mac) -> Pid {
    let (host, server) = serve(mac, SOCKETS);
    mac.exit(host);
    server
}

fn json(mac: &Mac, line: &str) -> Value {
    serde_json::from_str(&Lab::new().run_on(Arc::new(mac.open()), &format!("--json {line}"))).unwrap()
}

fn only_server(mac: &Mac) -> Value {
    let [server] = <[Value; 1]>::try_from(json(mac, "list")["servers"].as_array().unwrap().clone()).unwrap();
    server
}

fn targets(mac: &Mac) -> Vec<Pid> {
    let servers = json(mac, "sweep --dry-run")["servers"].take();
    servers.as_array().unwrap().iter().flat_map(|server| pids(&server["targets"])).collect()
}

fn tcp(mac: &Mac, (pid, number): (Pid, i32), local_port: u16, remote_port: u16) {
    let state = if remote_port == 0 { TSI_S_LISTEN } else { TSI_S_ESTABLISHED };
    mac.hold(pid, number, |handle| Held::Tcp(Tcp { handle, local_port, remote_port, state }));
}

#[test]
fn the_wire_decides_on_pipes_as_on_sockets() {
    type Event = fn(&Mac, Pid, Pid);
    let events: &[(&str, Event)] = &[
        ("active", |_, _, _| {}),
        ("orphaned", |mac, host, _| mac.exit(host)),
        ("orphaned", |mac, host, _| [10, 11].into_iter().for_each(|number| mac.close(host, number))),
        ("active", |mac, host, _| mac.close(host, 10)),
        ("active", |mac, host, _| mac.change(host, |task| task.uid += 1)),
        ("zombie", |mac, _, server| mac.become_zombie(server)),
        ("unknown", |mac, _, server| (0..2).for_each(|number| mac.hold(server, number, |_| Held::Fifo))),
        ("service", |mac, _, server| mac.open_device(server, 0, "/dev/ttys001")),
        ("service", |mac, _, server| mac.open_device(server, 0, "/dev/null")),
    ];
    for join in [Mac::pipe, SOCKETS] {
        for (row, (state, event)) in events.iter().enumerate() {
            let mac = Mac::new();
            let (host, server) = serve(&mac, join);
            event(&mac, host, server);
            assert_eq!(only_server(&mac)["state"], *state, "row {row}");
            assert_eq!(targets(&mac), Vec::from_iter((*state == "orphaned").then_some(server)), "row {row}");
        }
    }
}

#[test]
fn the_host_is_whoever_holds_the_other_end_even_half_closed() {
    for join in [Mac::pipe, SOCKETS] {
        let mac = Mac::new();
        let (starter, server) = serve(&mac, join);
        let holder = mac.start(LAUNCHD, "gateway");
        join(&mac, (server, 0), (holder, 10));
        SOCKETS(&mac, (holder, 11), (server, 1));
        mac.finish_sending(holder, 11);
        mac.exit(starter);
        assert_eq!(only_server(&mac)["host_pid"], holder);
    }
    let mac = Mac::new();
    mac.finish_sending(serve(&mac, SOCKETS).0, 10);
    assert_eq!(only_server(&mac)["state"], "active");
}

#[test]
fn a_dead_wire_is_not_enough_where_the_server_has_another_use() {
    type Trait = fn(&Mac, Pid);
    let traits: &[(&str, Trait)] = &[
        ("orphaned", |mac, server| mac.hold(server, 2, |_| Held::Revoked)),
        ("orphaned", |mac, server| tcp(mac, (server, 5), 50_000, 443)),
        ("suspect", |mac, server| tcp(mac, (server, 5), 8080, 0)),
        ("service", |mac, server| {
            tcp(mac, (server, 5), 8080, 0);
            tcp(mac, (server, 6), 8080, 50_000);
        }),
        ("suspect", |mac, server| {
            tcp(mac, (server, 5), 8080, 0);
            tcp(mac, (server, 6), 8080, 50_000);
            tcp(mac, (server, 7), 50_000, 8080);
        }),
        ("suspect", |mac, server| {
            mac.hold(server, 5, |handle| Held::UnixListener { handle, path: "/s", queued: 0 })
        }),
        ("service", |mac, server| {
            mac.hold(server, 5, |handle| Held::UnixListener { handle, path: "/s", queued: 1 })
        }),
        ("service", |mac, server| {
            mac.hold(server, 5, |handle| Held::UnixListener { handle, path: "/s", queued: 0 });
            mac.socket_pair((server, 6), (LAUNCHD, 6), "/s");
        }),
        ("suspect", |mac, server| mac.open_device(server, 5, "/dev/ptmx")),
        ("suspect", |mac, server| mac.change(server, |task| task.variables = None)),
    ];
    for (row, (state, give)) in traits.iter().enumerate() {
        let mac = Mac::new();
        give(&mac, orphan(&mac));
        assert_eq!(only_server(&mac)["state"], *state, "row {row}");
    }
    let mac = Mac::new();
    tcp(&mac, (orphan(&mac), 5), 8080, 0);
    assert!(only_server(&mac).to_string().contains("port 8080"));
}

#[test]
fn a_descendant_that_may_be_an_app_is_left() {
    type Trait = fn(&Mac, Pid);
    const PYTHON: &str = "/opt/Python.framework/Resources/Python.app/Contents/MacOS/Python plot.py";
    let descendants: &[(&str, Option<&str>, Trait)] = &[
        ("worker", None, |_, _| {}),
        (PYTHON, None, |_, _| {}),
        ("/Applications/Xcode.app/Contents/Developer/usr/bin/git fetch", None, |_, _| {}),
        ("/Applications/Blender.app/Contents/MacOS/Blender", Some("window"), |_, _| {}),
        (PYTHON, Some("window"), |mac, pid| {
            mac.change(pid, |task| task.threads.push("com.apple.NSEventThread"))
        }),
        ("worker", Some("unreadable"), |mac, pid| mac.change(pid, |task| task.threads.clear())),
        ("worker", Some("unreadable"), |mac, pid| mac.change(pid, |task| task.argc = 1000)),
        ("sudo worker", Some("unreadable"), |mac, pid| mac.change(pid, |task| task.uid += 1)),
        ("xterm-like", Some("window"), |mac, pid| {
            mac.change(pid, |task| task.variables = Some(b"DISPLAY=/tmp/org.xquartz:0\0".to_vec()));
            mac.socket_pair((LAUNCHD, 6), (pid, 6), "/tmp/org.xquartz:0");
        }),
        ("statsd", Some("shared_backend"), |mac, pid| {
            (0..2).for_each(|number| mac.open_device(pid, number, "/dev/null"));
            mac.hold(pid, 5, |handle| Held::Udp { handle, port: 8125 });
        }),
    ];
    for (line, left_because, give) in descendants {
        let mac = Mac::new();
        let server = orphan(&mac);
        let child = mac.start(server, line);
        give(&mac, child);
        assert_eq!(only_server(&mac)["pruned"][0]["kind"].as_str(), *left_because, "{line}");
        assert_eq!(targets(&mac).contains(&child), left_because.is_none(), "{line}");
    }
}

#[test]
fn a_browser_that_launchd_opened_on_a_servers_profile_is_no_leftover() {
    const CHROME: &str = "'/Applications/Google Chrome.app/Contents/MacOS/Google Chrome' \
                          --user-data-dir=/Users/me/Library/Caches/ms-playwright/mcp-chrome-1a";
    let mac = Mac::new();
    // As after `open -na`, which is how a person logs in to a site for the server.
    mac.start(LAUNCHD, CHROME);
    let server = mac.start(LAUNCHD, "node");
    let leftover = mac.start(server, CHROME);
    mac.exit(server);
    assert_eq!(targets(&mac), [leftover]);

    mac.lie(|question, truth| match question {
        Question::Process { flavor: PROC_PIDUNIQIDENTIFIERINFO, .. } => Err(Errno::EINVAL),
        _ => truth,
    });
    assert!(targets(&mac).is_empty(), "without serials the two look the same");
}

#[test]
fn an_app_has_not_lost_its_parent() {
    let (mac, lab) = (Mac::new(), Lab::new());
    serve(&mac, SOCKETS);
    assert!(!lab.run_on(Arc::new(mac.open()), "list").contains("lost its parent"));
    let shell = mac.start(LAUNCHD, "zsh");
    let host = mac.start(shell, "codex");
    let server = mac.start(host, "mcp-server-time");
    (0..2).for_each(|number| SOCKETS(&mac, (server, number), (host, 10 + number)));
    mac.exit(shell);
    assert!(lab.run_on(Arc::new(mac.open()), "list").contains("lost its parent"));
}

#[test]
fn a_title_shows_no_variable_even_when_secrets_are_asked_for() {
    let mac = Mac::new();
    mac.change(orphan(&mac), |task| {
        task.arguments = b"npm exec mcp-server-git@1.2.3\0".to_vec();
        task.variables = Some(b"A=secret\0B=secret\0".to_vec());
    });
    let list = json(&mac, "list --show-secrets").to_string();
    assert!(list.contains(r#"["npm","exec","mcp-server-git@1.2.3"]"#) && !list.contains("secret"), "{list}");
}

#[test]
fn on_a_kernel_that_lies_nothing_is_an_orphan_and_one_warning_says_why() {
    for (complaint, distortion) in LIES {
        let mac = Mac::new();
        let leaked = orphan(&mac);
        serve(&mac, Mac::pipe);
        assert_eq!(
            (targets(&mac), json(&mac, "list")["warnings"].to_string()),
            (vec![leaked], "[]".to_owned())
        );
        distort(&mac, *distortion);
        let list = json(&mac, "list");
        let states: Vec<&Value> =
            list["servers"].as_array().unwrap().iter().map(|server| &server["state"]).collect();
        assert!(
            states.len() == 2 && states.iter().all(|state| *state == "suspect" || *state == "unknown"),
            "{list}"
        );
        let [warning] = &list["warnings"].as_array().unwrap()[..] else { panic!("{list}") };
        assert!(warning.as_str().unwrap().contains(complaint) && targets(&mac).is_empty());
    }
}

pub fn surveyor(mac: &Mac) -> Surveyor {
    let sources = ConfigSources { disabled: true, ..ConfigSources::default() };
    let rules = OwnConfig::load(&sources).unwrap().rules().unwrap();
    Surveyor::new(Arc::new(mac.open()), rules, sources, Duration::from_secs(60))
}

#[test]
fn a_new_server_that_is_given_a_dead_ones_handles_does_not_join_its_sweep() {
    let mac = Mac::new();
    let mut surveyor = surveyor(&mac);
    let leaked = orphan(&mac);
    let mut plan = Plan::of_plain_sweep(&Verdicts::new(surveyor.scan(&Request::default()).unwrap()));
    mac.exit(leaked);
    let (_, derived_program) = serve(&mac, SOCKETS);
    let wire_endpoints = plan.target_trees[0].wire().iter().copied().collect();
    let again =
        surveyor.scan(&Request { extent: Extent::Again, wire_endpoints, ..Request::default() }).unwrap();
    assert!(again.processes[&derived_program].holds(plan.target_trees[0].wire()[0]));
    plan.grow(&Verdicts::new(again));
    assert_eq!(plan.targets().map(|target| target.pid()).collect_vec(), [leaked]);
}

#[test]
fn a_snapshot_that_the_portable_back_end_took_still_divides_time() {
    let (mac, lab) = (Mac::new(), Lab::new());
    orphan(&mac);
    for (seconds, listed) in [(1_700_000_060, 1), (1_700_000_061, 0)] {
        let taken = format!(
            r#""time": "", "backend": "portable", "epoch": "boot at 1700000000", "ticks": {seconds}"#
        );
        lab.file("before.json", &format!(r#"{{"version": 1, "taken": {{{taken}}}}}"#));
        let list =
            lab.run_on(Arc::new(mac.open()), "--json --backend libproc list --since-snapshot @/before.json");
        assert_eq!(
            serde_json::from_str::<Value>(&list).unwrap()["servers"].as_array().unwrap().len(),
            listed
        );
    }
}

#[test]
fn a_name_from_wrap_spares_a_process_that_only_inherited_it() {
    let mac = Mac::new();
    let variables = format!("{}=billing\0{}=999:1:0\0", marker::NAME, marker::SUBJECT);
    mac.change(orphan(&mac), |task| task.variables = Some(variables.into_bytes()));
    let selected = |line| json(&mac, line)["servers"].as_array().unwrap().len();
    assert_eq!(["list", "list --exclude billing", "list --server billing"].map(selected), [1, 0, 0]);
}
