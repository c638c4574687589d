//! What a person sees at a glance, and that each suggested command selects what its sentence says.

use serde_json::json;

use super::Lab;
use crate::model::Pid;
use crate::tests::fake::{DRIVE, INIT};

#[test]
fn sessions_are_told_apart_and_the_parts_add_up() {
    let mut lab = Lab::new();
    let m = &mut lab.machine;
    let shell = m.start(INIT, "bash").terminal().pid;
    let small = m.start(shell, "claude").within("/srv/shop").stopped().pid;
    m.serve(small, "a-mcp");
    let large = m.start(INIT, "claude").daemon().within("/srv/blog").pid;
    let gateway = m.serve(large, "hub-mcp").within("/srv/gone (deleted)").pid;
    m.serve(gateway, "b-mcp").within("/srv");
    m.orphan("c-mcp");
    let list = lab.run("list").replace(&format!(" {DRIVE}/"), " /");
    let headings: Vec<&str> = list.lines().filter(|line| line.contains(": 1 server")).collect();
    let expected = [
        "no host: 1 server, 9.0M",
        "hub-mcp (7) in /srv/gone (deleted): 1 server, 8.0M + host 7.0M",
        "claude-code (6) in /srv/blog, has lost its parent: 1 server, 7.0M + host 6.0M",
        "claude-code (4) in /srv/shop on pts/1, stopped: 1 server, 5.0M + host 4.0M",
    ];
    assert_eq!(headings, expected, "{list}");
    assert!(list.contains("4 servers (4 processes, 29M)") && list.contains("dir deleted"), "{list}");
    assert!(lab.run("list --sort memory").starts_with("SERVER   STATE     PID  HOST"));
}

#[test]
fn a_sweep_ends_with_its_result_and_lists_healthy_servers_only_on_request() {
    let mut lab = Lab::new();
    let host = lab.machine.start(INIT, "claude").daemon().pid;
    lab.machine.serve(host, "a-mcp");
    lab.machine.orphan("b-mcp");
    let plain = lab.run("sweep --dry-run");
    assert!(plain.starts_with("Spared 1 healthy server;") && !plain.contains("a-mcp"), "{plain}");
    for line in ["sweep --dry-run --verbose", "sweep --dry-run a-mcp b-mcp", "sweep --dry-run 4 5"] {
        let text = lab.run(line);
        assert!(text.find("a-mcp").unwrap() < text.find("Would end 1 server").unwrap(), "{text}");
    }
}

#[test]
fn the_command_for_a_pile_selects_its_older_copies_and_nothing_else() {
    for name in ["notes", "neo4jKnowledgeGraph", "db*", "[db]", "-db", "my 'db'", "d\u{1b}b", "db2"] {
        for neighbours_in in ["/srv/blog", "/srv/shop/docs"] {
            let mut lab = Lab::new();
            let entry = |argument: &str| json!({"command": "tool", "args": [argument]});
            lab.file(
                "mcp.json",
                &json!({"mcpServers": {name: entry("/a"), "db-eu": entry("/b")}}).to_string(),
            );
            let host = lab.machine.start(INIT, "claude").daemon().pid;
            let mut start = |line: &str, folder: &str| lab.machine.serve(host, line).within(folder).pid;
            let pile: [Pid; 3] = std::array::from_fn(|_| start("tool /a", "/srv/shop"));
            for _ in 0..2 {
                start("tool /b", "/srv/shop");
                start("tool /a", neighbours_in);
            }
            let list = lab.run("list");
            let suggested: Vec<&str> =
                list.lines().filter_map(|line| line.strip_prefix("  mcpreap sweep ")).collect();
            assert_eq!(suggested.len(), 1, "{list}");
            let options = suggested[0].replace("--no-config", "").replace("--dry-run", "");
            assert_eq!(lab.targets(&options), pile[..2], "{list}");
        }
    }
}

#[test]
fn a_copy_for_each_directory_is_no_pile() {
    let mut lab = Lab::new();
    let host = lab.machine.start(INIT, "opencode serve").daemon().pid;
    for folder in ["/a", "/b", "/c"] {
        lab.machine.serve(host, "a-mcp").within(folder);
    }
    assert_eq!(lab.json("list")["piles"], json!([]));
}

#[test]
fn a_misspelt_host_or_scope_gets_near_names() {
    let mut lab = Lab::new();
    let wrap = lab.machine.orphan("mcpreap wrap --scope work -- tool").pid;
    lab.machine.start(wrap, "tool");
    assert!(lab.run("list --scope wrok").contains("Did you mean work?"));
    assert!(lab.run("list --host hermse").contains("Did you mean hermes"));
}

#[test]
fn a_hosts_pid_shows_its_servers_and_sweeps_none() {
    let mut lab = Lab::new();
    let host = lab.machine.start(INIT, "claude").daemon().pid;
    lab.machine.serve(host, "a-mcp");
    lab.machine.orphan("b-mcp");
    let tree = lab.run(&format!("tree {host}"));
    assert!(tree.contains("a-mcp") && !tree.contains("b-mcp"), "{tree}");
    assert!(lab.targets(&format!("{host} --include-active")).is_empty());
}
