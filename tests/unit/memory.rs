//! What `watch` can prove from an earlier look, and what it must still spare.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use itertools::Itertools;
use serde_json::json;

use super::Lab;
use crate::config::{ConfigSources, OwnConfig};
use crate::model::{FdTarget, Pid, Socket};
use crate::plan::{Mode, Plan, Policy, Selection};
use crate::survey::{Request, Surveyor};
use crate::tests::fake::{Fake, Holder, INIT, Started};
use crate::verdict::Memory;
use crate::watch::scan_with_memory;

/// A `watch --sweep` on a fake machine. It plans, and sends no signal.
pub struct Watch {
    pub lab: Lab,
    pub memory: Memory,
    selection: Selection,
}

impl Watch {
    pub fn new() -> Self {
        let watch = Self { lab: Lab::new(), memory: Memory::default(), selection: Selection::default() };
        watch.protect("");
        watch.declare(&[]);
        watch
    }

    /// Writes mcpreap's config, with the host `studio` and a rule for this name if it is not empty.
    pub fn protect(&self, name: &str) {
        let rules = if name.is_empty() { json!([]) } else { json!([name]) };
        let host = "[[host]]\nname = 'studio'\nprograms = ['studio']\nsystem = ['@/studio.json']";
        self.lab.file("own.toml", &format!("protect = {rules}\n{host}"));
    }

    pub fn hosts_config(&self) -> PathBuf {
        self.lab.expand("@/studio.json").into()
    }

    fn declare(&self, entries: &[(&str, &str)]) {
        let entry = |line: &str| json!({"command": line.split(' ').collect_vec()});
        let entries: serde_json::Map<_, _> =
            entries.iter().map(|(name, line)| ((*name).to_owned(), entry(line))).collect();
        self.lab.file("studio.json", &json!({"mcpServers": entries}).to_string());
    }

    pub fn host(&mut self) -> Pid {
        self.lab.machine.start(INIT, "studio").daemon().pid
    }

    /// Takes one look, and returns what a sweep would end once every orphan has settled.
    pub fn targets(&mut self) -> Vec<Pid> {
        let sources =
            ConfigSources { explicit: Some(self.lab.expand("@/own.toml").into()), ..Default::default() };
        let rules = OwnConfig::load(&sources).unwrap().rules().unwrap();
        let system = Arc::new(self.lab.machine.clone());
        let mut surveyor = Surveyor::new(system, rules, sources, Duration::from_secs(60));
        let verdicts = scan_with_memory(&mut surveyor, Request::default(), &mut self.memory).unwrap();
        let servers = self.selection.apply(&verdicts, &Default::default()).unwrap().servers;
        let mode = Mode::Watch { settled: servers.iter().map(|server| server.id()).collect() };
        let plan = Plan::new(&verdicts, &servers, Policy::new(mode, &self.selection, &verdicts.snapshot));
        plan.targets().map(|target| target.pid()).sorted().collect()
    }

    /// Looks at the whole tree, lets these processes exit, and returns the targets after that.
    fn targets_after(&mut self, exits: &[Pid]) -> Vec<Pid> {
        assert_eq!(self.targets(), [0; 0]);
        exits.iter().for_each(|pid| self.lab.machine.exit(*pid));
        self.targets()
    }

    /// A declared script and, on its wire, a program that says nothing of MCP. Returns the host and both of them.
    fn behind_a_script(&mut self) -> [Pid; 3] {
        self.lab.file("start.sh", "");
        self.declare(&[("notes", "sh @/start.sh")]);
        let (host, line) = (self.host(), self.lab.expand("sh @/start.sh"));
        let script = self.lab.machine.serve(host, &line).pid;
        [host, script, self.lab.machine.start(script, "bundle").pid]
    }
}

#[test]
fn a_name_goes_on_protecting_a_server_whose_entry_is_edited() {
    for (protected, is_ended) in [("billing", false), ("", true)] {
        let mut watch = Watch::new();
        watch.protect(protected);
        watch.declare(&[("billing", "notes-mcp --db a.db")]);
        let host = watch.host();
        let server = watch.lab.machine.serve(host, "notes-mcp --db a.db").pid;
        assert_eq!(watch.targets(), [0; 0]);
        watch.declare(&[("billing", "notes-mcp --db b.db")]);
        assert_eq!(watch.targets_after(&[host]).contains(&server), is_ended);
    }
}

#[test]
fn a_server_keeps_its_name_without_its_launcher_and_is_ended_only_once_its_wire_is_dead() {
    let mut watch = Watch::new();
    watch.selection.servers = vec!["notes".to_owned().try_into().unwrap()];
    let [host, script, server] = watch.behind_a_script();
    assert_eq!(watch.targets_after(&[script]), [0; 0]);
    assert_eq!(watch.targets_after(&[host]), [server]);

    watch.lab.machine.exit(server);
    assert_eq!(watch.targets(), [0; 0]);
    assert!(watch.memory.is_empty());
}

#[test]
fn nothing_is_proven_of_a_tree_that_was_never_active_or_of_another_program() {
    let mut unseen = Watch::new();
    let [host, script, _] = unseen.behind_a_script();
    [host, script].into_iter().for_each(|pid| unseen.lab.machine.exit(pid));
    assert_eq!(unseen.targets(), [0; 0]);

    let mut watch = Watch::new();
    let [host, script, server] = watch.behind_a_script();
    assert_eq!(watch.targets_after(&[script]), [0; 0]);
    watch.lab.machine.process(server).exec("pg_dump shop");
    assert_eq!(watch.targets_after(&[host]), [0; 0]);
}

#[test]
fn a_rule_or_an_exclusion_for_the_server_spares_what_it_left() {
    for is_excluded in [false, true] {
        let mut watch = Watch::new();
        let [host, script, server] = watch.behind_a_script();
        let helper = watch.lab.machine.serve(server, "gopls").pid;
        let nested = watch.lab.machine.serve(script, "mcp-server-git").pid;
        assert_eq!(watch.targets_after(&[host, script, server]), [helper, nested]);
        if is_excluded {
            watch.selection.excluded = vec!["notes".to_owned().try_into().unwrap()];
        } else {
            watch.protect("notes");
        }
        assert_eq!(watch.targets(), [0; 0]);
    }
}

type Start = fn(&mut Fake, Pid) -> Started<'_>;

#[test]
fn a_port_is_explained_only_if_the_declaring_host_ran_the_entry_over_stdio() {
    let table: [(bool, &str, Start); 7] = [
        (true, "studio", |m, host| m.serve(host, "board-mcp")),
        (false, "node deploy.js", |m, host| m.serve(host, "board-mcp")),
        (false, "cursor", |m, host| m.serve(host, "board-mcp")),
        (false, "studio", |m, host| m.serve(host, "board-mcp").env("PORT", "4747")),
        (false, "studio", |m, host| m.serve(host, "board-mcp").env("BOARD_TRANSPORT", "sse")),
        (false, "studio", |m, host| m.serve(host, "board-mcp").env("_", "/usr/bin/board-mcp")),
        (false, "studio", |m, host| {
            let shell = m.serve(host, "sh -c 'SSE=1 board-mcp'").pid;
            m.start(shell, "board-mcp")
        }),
    ];
    for (row, (is_ended, parent, start)) in table.into_iter().enumerate() {
        let mut watch = Watch::new();
        watch.declare(&[("board", "board-mcp")]);
        let parent = watch.lab.machine.start(INIT, parent).daemon().pid;
        let server = start(&mut watch.lab.machine, parent).listens(4747, None).pid;
        assert_eq!(watch.targets_after(&[parent]).contains(&server), is_ended, "row {row}");
    }
}

#[test]
fn a_port_that_has_had_an_outside_client_stays_unexplained() {
    let mut watch = Watch::new();
    watch.declare(&[("board", "board-mcp")]);
    let host = watch.host();
    let server = watch.lab.machine.serve(host, "board-mcp").listens(4747, Some(INIT)).pid;
    assert_eq!(watch.targets(), [0; 0]);
    watch.lab.machine.disconnect_clients();
    assert_eq!(watch.lab.server(server)["state"], "active");
    assert_eq!(watch.targets_after(&[host]), [0; 0]);
}

#[test]
fn only_a_plain_helper_on_the_servers_pipes_is_an_orphan_of_that_server() {
    let table: [(bool, Start); 12] = [
        (true, |m, server| m.serve(server, "gopls")),
        (true, |m, server| m.start(server, "bundle")),
        (false, |m, server| m.serve(server, "pg_dump").session()),
        (false, |m, server| m.serve(server, "make").open(0, FdTarget::Null)),
        (false, |m, server| m.start(server, "tail").wire(Holder::Nobody, Holder::Nobody)),
        (false, |m, server| m.serve(server, "ollama").listens(11434, None)),
        (false, |m, server| m.serve(server, "statsd").socket(Socket::BoundDatagram)),
        (false, |m, server| m.serve(server, "viewer").dials("/run/wayland-0")),
        (false, |m, server| m.serve(server, "claude -p review")),
        (false, |m, server| m.serve(server, "tmux new")),
        (false, |m, server| {
            let supervisor = m.serve(server, "supervise").pid;
            m.start(supervisor, "web").daemon().listens(80, None);
            m.process(supervisor)
        }),
        (false, |m, server| {
            let shell = m.serve(server, "sh -c 'claude -p review; notify'").pid;
            m.start(shell, "claude -p review");
            m.process(shell)
        }),
    ];
    for (row, (is_ended, start)) in table.into_iter().enumerate() {
        let mut watch = Watch::new();
        let host = watch.host();
        let server = watch.lab.machine.serve(host, "mcp-server-git").pid;
        let helper = start(&mut watch.lab.machine, server).pid;
        let expected = if is_ended { vec![helper] } else { Vec::new() };
        assert_eq!(watch.targets_after(&[host, server]), expected, "row {row}");
    }
}

#[test]
fn a_helper_is_judged_as_it_is_now() {
    let changes: [fn(Started<'_>) -> Started<'_>; 3] =
        [|now| now.session(), |now| now.listens(80, None), |now| now.dials("/run/wayland-0")];
    for change in changes {
        let mut watch = Watch::new();
        let host = watch.host();
        let server = watch.lab.machine.serve(host, "mcp-server-git").pid;
        let helper = watch.lab.machine.serve(server, "gopls").pid;
        assert_eq!(watch.targets_after(&[server]), [helper]);
        change(watch.lab.machine.process(helper));
        assert_eq!(watch.targets(), [0; 0]);
    }
}

#[test]
fn neither_a_lead_nor_a_server_that_runs_commands_leaves_an_orphan() {
    for line in ["mcp-trello", "claude mcp serve"] {
        let mut watch = Watch::new();
        let host = watch.host();
        let server = watch.lab.machine.serve(host, line).pid;
        watch.lab.machine.serve(server, "cargo build");
        assert_eq!(watch.targets_after(&[host, server]), [0; 0], "{line}");
    }
}

#[test]
fn a_helper_is_remembered_past_its_parents_exit_unless_that_was_a_host() {
    for (parent, is_ended) in [("bootstrap", true), ("claude -p review", false)] {
        let mut watch = Watch::new();
        let host = watch.host();
        let server = watch.lab.machine.serve(host, "mcp-server-git").session().pid;
        let parent = watch.lab.machine.serve(server, parent).pid;
        let helper = watch.lab.machine.start(parent, "gopls").pid;
        assert_eq!(watch.targets_after(&[parent]), [0; 0]);
        assert_eq!(watch.targets_after(&[server]).contains(&helper), is_ended);
    }
}

#[test]
fn an_entry_for_a_start_script_does_not_explain_the_port_of_what_it_starts() {
    let mut lab = Lab::new();
    lab.file("start.js", "");
    lab.file(
        "mcp.json",
        r#"{"mcpServers": {"a": {"command": ["node", "@/start.js"]}, "b": {"command": "b-mcp"}}}"#,
    );
    for (line, state) in [("node @/start.js", "suspect"), ("b-mcp", "orphaned")] {
        let declared = lab.orphan_in("", line);
        lab.machine.serve(declared, "app").listens(3000, None);
        assert_eq!(lab.server(declared)["state"], state, "{line}");
    }
}
