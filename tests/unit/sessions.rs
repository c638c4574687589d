//! What `list` says about live sessions, and that the commands it gives select what their sentences say.

use super::Lab;
use crate::model::Pid;
use crate::tests::fake::{DRIVE, Holder, INIT, Started};

/// The options of each `sweep` that the output suggests, as `Lab::targets` takes them.
fn suggested(text: &str) -> Vec<String> {
    let commands = text.lines().filter_map(|line| line.strip_prefix("  mcpreap sweep "));
    commands.map(|options| options.replace("--no-config", "").replace("--dry-run", "")).collect()
}

fn flat(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn only_a_stale_session_gets_the_command_that_frees_its_servers() {
    type Shape = fn(Started<'_>) -> Started<'_>;
    let dead_stdin: Shape = |host| host.daemon().wire(Holder::Nobody, Holder::Hidden);
    let cases: [(&str, Shape, Option<&str>); 11] = [
        ("claude", |host| host.terminal().idle(3599), None),
        ("claude", |host| host.terminal().idle(3600), Some("has had no input for 60m")),
        ("claude", |host| host.terminal().stopped(), Some("is stopped")),
        ("claude", |host| host.daemon(), None),
        ("claude -p", dead_stdin, Some("its stdin is dead")),
        ("claude -p", |host| host.daemon().wire(Holder::Hidden, Holder::Hidden), None),
        ("claude", |host| host.terminal().pipe(0, crate::model::Direction::In, Holder::Nobody), None),
        ("codex app-server", |host| host.terminal().idle(90_000), None),
        ("codex app-server", |host| host.daemon(), None),
        ("codex app-server", dead_stdin, None),
        ("codex app-server", |host| host.daemon().stopped(), Some("is stopped")),
    ];
    for (line, shape, why) in cases {
        let mut lab = Lab::new();
        let host = lab.machine.start(INIT, line).daemon().pid;
        let servers = ["a-mcp", "b-mcp"].map(|server| lab.machine.serve(host, server).pid);
        shape(lab.machine.process(host));
        let other = lab.machine.start(INIT, "claude").terminal().idle(5).pid;
        lab.machine.serve(other, "a-mcp");

        let list = lab.run("list");
        let last = list.lines().last().unwrap();
        assert_eq!(lab.json("list")["totals"]["active"], 3, "{list}");
        assert!(lab.targets("").is_empty(), "{list}");
        let Some(why) = why else {
            assert!(last.starts_with("  mcpreap top") && suggested(&list).is_empty(), "{list}");
            continue;
        };
        assert!(last.ends_with(&format!("--host-pid {host} --include-active")), "{list}");
        let sentence = format!(
            "{why}. Ending its 2 servers would free 9.0M, and quitting the host frees the rest (3.0M)"
        );
        assert!(flat(&list).contains(&sentence), "{list}");
        assert_eq!(lab.targets(&suggested(&list)[0]), servers);
    }
}

#[test]
fn a_session_with_a_possible_server_also_needs_include_suspect() {
    let mut lab = Lab::new();
    let host = lab.machine.start(INIT, "claude").terminal().idle(7200).pid;
    let servers = ["a-mcp", "acme mcp"].map(|server| lab.machine.serve(host, server).pid);
    let list = lab.run("list");
    assert!(
        list.contains("on pts/1, idle 2h") && list.ends_with("--include-active --include-suspect\n"),
        "{list}"
    );
    assert_eq!(lab.targets(&suggested(&list)[0]), servers);
    let json = &lab.json("list")["hosts"][0];
    assert_eq!(
        (&json["terminal_idle_seconds"], &json["host_memory_bytes"]),
        (&7200.into(), &(3 << 20).into())
    );
}

#[test]
fn a_suggestion_ends_nothing_that_the_listing_left_out() {
    let mut lab = Lab::new();
    let host = lab.machine.start(INIT, "claude").terminal().stopped().pid;
    let [first, _] = ["a-mcp", "b-mcp"].map(|server| lab.machine.serve(host, server).pid);
    for options in ["--exclude b-mcp".to_owned(), format!("a-mcp --host-pid {host}")] {
        let list = lab.run(&format!("list {options}"));
        assert_eq!(lab.targets(&suggested(&list)[0]), [first], "{list}");
    }

    let mut lab = Lab::new();
    let host = lab.machine.start(INIT, "claude").daemon().pid;
    let gateways = [(); 3].map(|()| lab.machine.serve(host, "hub-mcp").pid);
    lab.machine.serve(gateways[0], "b-mcp");
    let list = lab.run("list --exclude b-mcp");
    assert_eq!(lab.targets(&suggested(&list)[0]), gateways[..2], "{list}");
}

#[test]
fn a_possible_server_does_not_make_a_suggestion_end_what_another_has_detached() {
    let mut lab = Lab::new();
    let host = lab.machine.start(INIT, "claude").terminal().stopped().pid;
    let [certain, _] = ["a-mcp", "acme mcp"].map(|server| lab.machine.serve(host, server).pid);
    lab.machine.start(certain, "pg_dump shop").daemon();
    assert_eq!(lab.targets(&suggested(&lab.run("list"))[0]), [certain]);
}

#[test]
fn a_host_on_pipes_is_not_idle_for_the_terminal_on_its_stderr() {
    let mut lab = Lab::new();
    let host = lab.machine.start(INIT, "claude").terminal().idle(7200).pid;
    let terminal = crate::model::FdTarget::Terminal("/dev/pts/1".into());
    lab.machine.process(host).wire(Holder::Hidden, Holder::Hidden).open(2, terminal);
    lab.machine.serve(host, "a-mcp");
    let list = lab.run("list");
    assert!(list.contains("on pts/1") && !list.contains("idle") && suggested(&list).is_empty(), "{list}");
}

#[test]
fn a_hosts_name_is_corrected_with_the_number_of_its_sessions_and_never_against_a_given_host() {
    let mut lab = Lab::new();
    for line in ["claude", "claude", "codex"] {
        let host = lab.machine.start(INIT, line).daemon().pid;
        lab.machine.serve(host, "a-mcp");
    }
    assert!(flat(&lab.run("sweep --dry-run claude")).contains("in all its 2 sessions"));
    assert!(suggested(&lab.run("sweep --dry-run claude --host codex")).is_empty());
}

#[test]
fn a_shared_hosts_servers_are_grouped_by_their_directories() {
    let mut lab = Lab::new();
    let host = lab.machine.start(INIT, "codex app-server").daemon().within("/first").pid;
    for (server, folder) in [("a-mcp", "/web"), ("a-mcp", "/api"), ("b-mcp", "/web"), ("b-mcp", "/api")] {
        lab.machine.serve(host, server).within(folder);
    }
    let list = lab.run("list");
    let expected = [
        "codex (3), serves several sessions: 4 servers, 22M + host 3.0M",
        " in /api: 2 servers, 12M",
        "  b-mcp",
        "  a-mcp",
        " in /web: 2 servers, 10M",
        "  b-mcp",
        "  a-mcp",
    ];
    for (line, start) in list.lines().skip(1).zip(expected) {
        assert!(line.starts_with(&start.replace(" /", &format!(" {DRIVE}/"))), "{start:?} in:\n{list}");
    }
    assert!(lab.run("tree").contains(&format!("a-mcp active in {DRIVE}/web")));
    assert_eq!(lab.json("list")["hosts"][0]["serves_several_sessions"], true);
}

#[test]
fn copies_in_different_directories_never_share_a_line() {
    let mut lab = Lab::new();
    let host = lab.machine.start(INIT, "claude").daemon().pid;
    for number in 0..11 {
        lab.machine.serve(host, "a-mcp").within(format!("/p{number}"));
        lab.machine.orphan("b-mcp").within(format!("/p{number}"));
    }
    for line in ["list", "list --sort name", "tree", "sweep --dry-run a-mcp b-mcp"] {
        assert!(!lab.run(line).contains('×'), "{}", lab.run(line));
    }
    assert_eq!(lab.run("list").matches(&format!(" in {DRIVE}/p7\n")).count(), 2);
}

#[test]
fn each_host_gets_one_command_for_its_servers_with_more_than_two_copies() {
    let mut lab = Lab::new();
    let hosts = ["claude", "codex"].map(|line| lab.machine.start(INIT, line).daemon().pid);
    let mut older = |host: Pid, line: &str, copies: usize| {
        let pids: Vec<Pid> = (0..copies).map(|_| lab.machine.serve(host, line).pid).collect();
        pids[..copies - 1].to_vec()
    };
    let first = [older(hosts[0], "a-mcp", 4), older(hosts[0], "b-mcp", 3)].concat();
    older(hosts[0], "c-mcp", 2);
    older(hosts[1], "a-mcp", 2);
    let second = older(hosts[1], "c-mcp", 3);

    let list = lab.run("list");
    let commands = suggested(&list);
    assert!(commands.iter().all(|command| command.contains("--keep-newest 1")), "{list}");
    assert_eq!(commands.iter().map(|options| lab.targets(options)).collect::<Vec<_>>(), [first, second]);
    assert!(flat(&list).contains("holds 4 copies of a-mcp, 3 copies of b-mcp."), "{list}");
    assert!(flat(&list).contains("all but the newest of each would free 37M"), "{list}");
}

#[test]
fn a_hosts_name_selects_nothing_and_gets_the_command_that_was_meant() {
    let mut lab = Lab::new();
    let host = lab.machine.start(INIT, "claude").daemon().pid;
    let server = lab.machine.serve(host, "a-mcp").pid;
    lab.machine.serve(host, "b-mcp");
    let text = lab.run("sweep --dry-run claude-code --exclude b-mcp");
    assert!(text.contains(" --host claude-code --include-active --dry-run\n"), "{text}");
    assert_eq!(lab.targets(&suggested(&text)[0]), [server]);
    assert!(lab.targets("claude-code --include-active").is_empty());
    assert!(lab.run("list claude-code").ends_with(" --host claude-code\n"));
}
