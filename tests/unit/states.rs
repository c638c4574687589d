//! The state of each shape of server, and which of its descendants go with it.

use super::{Lab, pids};
use crate::model::{Direction, FdTarget, Pid, Socket};
use crate::tests::fake::Holder::{Hidden, Nobody, Parent, Process};
use crate::tests::fake::{Fake, INIT};

/// Builds a shape below a live host, and returns the process to ask about.
type Shape = fn(&mut Fake, Pid) -> Pid;

const ENTRIES: &str = r#"{"mcpServers": {
    "far": {"command": "ssh", "args": ["vm", "tool"]},
    "board": {"command": "board", "env": {"UI": "81"}},
    "bridge": {"command": "mcp-remote", "args": ["http://localhost:83/mcp"]},
    "web": {"url": "http://localhost:82/mcp"}
}}"#;
const MCP_BROWSER: &str = "chrome --user-data-dir=/h/.cache/ms-playwright/mcp-chrome";

fn moved(m: &mut Fake, host: Pid, holder: crate::tests::fake::Holder) -> Pid {
    let server = m.start(host, "python3 -m mcp_server_time");
    server.pipe(6, Direction::In, holder).pipe(7, Direction::Out, holder).pid
}

/// `tee in.log | a-mcp | LAST`, run by a shell with this wire.
fn pipeline(m: &mut Fake, shell: &str, last: &str, holder: crate::tests::fake::Holder) -> Pid {
    let shell = m.orphan(shell).wire(holder, holder).pid;
    let first = m.start(shell, "tee in.log").pipe(1, Direction::Out, Nobody).pid;
    let server = m.start(shell, "a-mcp").joins(0, first, 1).pipe(1, Direction::Out, Nobody).pid;
    m.start(shell, last).joins(0, server, 1);
    server
}

fn ssh(m: &mut Fake, reader: crate::tests::fake::Holder) -> Pid {
    m.orphan("ssh vm tool").open(1, FdTarget::Null).pipe(5, Direction::Out, reader).pid
}

#[test]
fn each_shape_has_its_state_and_reason() {
    let shapes: &[(&str, &str, Shape)] = &[
        ("orphaned", "nobody holds", |m, _| m.orphan("a-mcp").pid),
        ("orphaned", "nobody holds", |m, host| m.start(host, "a-mcp").wire(Nobody, Nobody).pid),
        ("orphaned", "nobody holds", |m, host| moved(m, host, Nobody)),
        ("orphaned", "nobody holds", |m, _| m.orphan("mcp-remote https://x").listens(80, None).pid),
        ("orphaned", "nobody holds", |m, _| m.orphan("a-mcp --port 5432").pid),
        ("orphaned", "npm that launched it is gone", |m, host| {
            let server = m.orphan("a-mcp").wire(Nobody, Process(host));
            server.env("npm_lifecycle_event", "npx").env("npm_lifecycle_script", "'a-mcp'").pid
        }),
        ("orphaned", "its server is gone", |m, _| m.start(INIT, MCP_BROWSER).daemon().pid),
        ("orphaned", "its server is gone", |m, _| m.orphan(MCP_BROWSER).dials("/tmp/.X11-unix/X0").pid),
        ("suspect", "a person may have opened it", |m, _| {
            m.start(INIT, MCP_BROWSER).daemon().dials("/tmp/.X11-unix/X0").pid
        }),
        ("active", "claude-code (3) can write", |m, host| m.serve(host, "a-mcp").pid),
        ("active", "claude-code (3) can write", |m, host| moved(m, host, Parent)),
        ("active", "claude-code (3) still reads", |m, host| m.start(host, "a-mcp").wire(Nobody, Parent).pid),
        ("active", "could not be identified", |m, _| m.orphan("a-mcp").wire(Hidden, Hidden).pid),
        ("active", "still on its wire", |m, _| m.orphan(MCP_BROWSER).wire(Hidden, Hidden).pid),
        ("unknown", "host seems alive", |m, host| m.serve(host, "a-mcp").hides_descriptors().pid),
        ("suspect", "wire cannot be read", |m, _| m.orphan("a-mcp").hides_descriptors().pid),
        ("suspect", "wire cannot be read", |m, _| m.orphan("a-mcp").open(0, FdTarget::Fifo("/f".into())).pid),
        ("suspect", "listens on port 80", |m, _| m.orphan("a-mcp").listens(80, None).pid),
        ("suspect", "about to serve port 80", |m, _| m.orphan("a-mcp --port 80").pid),
        ("suspect", "publishes a port", |m, _| m.orphan("docker run -i -p 80:80 mcp/a").pid),
        ("suspect", "not certain", |m, _| m.orphan("acme mcp").pid),
        ("suspect", "any Playwright or Puppeteer script", |m, _| {
            m.start(INIT, "chrome --user-data-dir=/tmp/playwright_chromiumdev_profile-x").daemon().pid
        }),
        ("suspect", "its parent may have", |m, host| m.start(host, MCP_BROWSER).wire(Nobody, Nobody).pid),
        ("service", "stdin is /dev/null", |m, _| m.start(INIT, "a-mcp").daemon().pid),
        ("service", "stdin is /dev/null", |m, _| {
            let with_exited_child = m.start(INIT, "python3 -m mcp_server_time").daemon();
            with_exited_child.pipe(5, Direction::Out, Nobody).pipe(6, Direction::In, Nobody).pid
        }),
        ("service", "stdin is a terminal", |m, host| m.start(host, "a-mcp").terminal().pid),
        ("service", "stdout is a file", |m, _| m.orphan("a-mcp").open(1, FdTarget::File("/log".into())).pid),
        ("service", "--transport http", |m, _| m.orphan("a-mcp --transport http").pid),
        ("service", "MCP_TRANSPORT=sse", |m, _| m.orphan("a-mcp").env("MCP_TRANSPORT", "sse").pid),
        ("service", "unless it is told otherwise", |m, _| m.orphan("figma-developer-mcp").pid),
        ("service", "not attached to stdin", |m, _| m.orphan("docker run mcp/a").pid),
        ("service", "not attached to stdin", |m, _| m.orphan("docker run -i --interactive=0 mcp/a").pid),
        ("service", "not attached to stdin", |m, _| m.orphan("docker run -i=false mcp/a").pid),
        ("service", "port that it was given", |m, _| m.orphan("a-mcp --port 80").listens(80, None).pid),
        ("service", "someone outside", |m, host| m.orphan("a-mcp").listens(80, Some(host)).pid),
        ("service", "service manager", |m, _| {
            m.orphan("a-mcp").env("INVOCATION_ID", "1").hides_descriptors().pid
        }),
        ("orphaned", "nobody holds", |m, _| ssh(m, Nobody)),
        ("active", "still reads", |m, _| ssh(m, Hidden)),
        ("service", "stdout is /dev/null", |m, _| m.orphan("ssh vm tool").open(1, FdTarget::Null).pid),
        ("service", "stdout is /dev/null", |m, _| {
            m.orphan("a-mcp").open(1, FdTarget::Null).pipe(5, Direction::Out, Nobody).pid
        }),
        ("unknown", "host seems alive", |m, host| {
            let server = moved(m, host, Nobody);
            m.process(server).socket(Socket::Opaque).pid
        }),
        ("orphaned", "nobody holds", |m, _| pipeline(m, "bash run.sh", "tee out.log", Nobody)),
        ("orphaned", "nobody holds", |m, _| {
            pipeline(m, "sh -c 'tee in.log | a-mcp | tee out.log'", "tee out.log", Nobody)
        }),
        ("active", "can write", |m, _| pipeline(m, "bash run.sh", "tee out.log", Hidden)),
        ("active", "can write", |m, _| pipeline(m, "bash run.sh", "python3 store.py", Nobody)),
        ("service", "stdout is a file", |m, _| {
            let shell = m.orphan("sh -c 'a-mcp >log'").pid;
            m.start(shell, "a-mcp").open(1, FdTarget::File("/log".into())).pid
        }),
        ("suspect", "serves a terminal", |m, _| m.orphan("a-mcp").open(9, FdTarget::TerminalMaster).pid),
        ("suspect", "environment cannot be read", |m, _| m.orphan("a-mcp").hides_environment().pid),
        ("suspect", "listens on port 80", |m, _| m.orphan("board").listens(80, None).pid),
        ("orphaned", "nobody holds", |m, _| wrapped(m, "board").listens(80, None).pid),
        ("orphaned", "nobody holds", |m, _| wrapped(m, "board").env("UI", "81").listens(81, None).pid),
        ("suspect", "listens on port 80", |m, _| {
            wrapped(m, "board").env("BIND", ":80").listens(80, None).pid
        }),
        ("suspect", "listens on port 83", |m, _| wrapped(m, "board").listens(83, None).pid),
        ("suspect", "listens on port 82", |m, _| wrapped(m, "board").listens(82, None).pid),
        ("zombie", "claude-code (3) must collect it", |m, host| m.serve(host, "a-mcp").zombie().pid),
    ];
    for (row, (state, reason, shape)) in shapes.iter().enumerate() {
        let mut lab = Lab::new();
        lab.file("mcp.json", ENTRIES);
        let host = lab.machine.start(INIT, "claude").daemon().pid;
        let pid = shape(&mut lab.machine, host);
        let server = lab.server(pid);
        assert_eq!(server["state"], *state, "row {row}: {server}");
        let reason = reason.replace("/dev/null", if cfg!(windows) { "NUL" } else { "/dev/null" });
        assert!(server["reason"].as_str().unwrap().contains(&reason), "row {row}: {server}");
        assert_eq!(lab.targets("").contains(&pid), *state == "orphaned", "row {row}");
    }
}

#[test]
fn a_descendant_goes_with_its_server_or_is_left_with_a_reason() {
    let shapes: &[(&str, Option<&str>, Shape)] = &[
        ("a-mcp", None, |m, server| m.start(server, "worker").pid),
        ("a-mcp", None, |m, server| m.serve(server, "git cat-file").session().pid),
        ("a-mcp", None, |m, server| m.serve(server, "b-mcp").pid),
        ("a-mcp", None, |m, server| m.start(server, MCP_BROWSER).daemon().pid),
        ("a-mcp", Some("kept"), |m, server| m.start(server, "tmux new -d").daemon().pid),
        ("a-mcp", Some("kept"), |m, server| m.serve(server, "codex exec review").pid),
        ("a-mcp", Some("persons_browser"), |m, server| m.start(server, "firefox").pid),
        ("a-mcp", Some("in_use_outside"), |m, server| m.start(server, "b-mcp").wire(Hidden, Hidden).pid),
        ("a-mcp", None, |m, server| {
            m.start(server, "worker").open(0, FdTarget::Null).open(1, FdTarget::Null).pid
        }),
        ("a-mcp", None, |m, server| m.serve(server, "chroma").session().listens(80, Some(server)).pid),
        ("a-mcp", None, |m, server| m.start(server, MCP_BROWSER).daemon().dials("/tmp/.X11-unix/X0").pid),
        ("a-mcp", None, |m, server| {
            m.start(server, "chrome --remote-debugging-port=9222").daemon().listens(9222, Some(server)).pid
        }),
        ("a-mcp", Some("persons_browser"), |m, server| {
            m.start(server, "chrome").listens(9222, Some(server)).pid
        }),
        ("a-mcp", Some("window"), |m, server| m.start(server, "scribble").dials("@/tmp/.X11-unix/X1").pid),
        ("a-mcp", Some("window"), |m, server| {
            m.start(server, "scribble").env("WAYLAND_DISPLAY", "d").dials("/run/d").pid
        }),
        ("a-mcp", Some("serves_terminal"), |m, server| {
            m.serve(server, "termd").open(9, FdTarget::TerminalMaster).pid
        }),
        ("a-mcp", Some("shared_backend"), |m, server| {
            m.start(server, "graphd").daemon().listens(80, None).pid
        }),
        ("a-mcp", Some("shared_backend"), |m, server| {
            m.start(server, "graphd").daemon().listens(80, Some(INIT)).pid
        }),
        ("a-mcp", Some("shared_backend"), |m, server| {
            m.start(server, "graphd").open(0, FdTarget::Null).open(1, FdTarget::Null).listens(80, None).pid
        }),
        ("a-mcp", Some("detached"), |m, server| m.start(server, "indexer").daemon().pid),
        ("a-mcp", Some("unreadable"), |m, server| m.start(server, "worker").hides_descriptors().pid),
        ("a-mcp", Some("in_use_outside"), |m, server| m.start(server, "worker").wire(Hidden, Hidden).pid),
        ("desktop-commander", Some("users_command"), |m, server| m.serve(server, "make").pid),
    ];
    for (row, (line, left_because, shape)) in shapes.iter().enumerate() {
        let mut lab = Lab::new();
        let server = lab.machine.orphan(line).pid;
        let child = shape(&mut lab.machine, server);
        let grandchild = lab.machine.start(child, "sleep 1").pid;
        let pruned = lab.server(server)["pruned"].take();
        match left_because {
            None => assert_eq!(lab.targets(""), [server, child, grandchild], "row {row}"),
            Some(kind) => {
                assert_eq!(lab.targets(""), [server], "row {row}");
                assert_eq!(pids(&pruned), [child, grandchild], "row {row}");
                assert_eq!(pruned[0]["kind"], *kind, "row {row}");
                let is_suspect = ["detached", "users_command"].contains(kind);
                assert_eq!(lab.targets("--include-suspect").contains(&child), is_suspect, "row {row}");
            }
        }
    }
}

#[test]
fn what_would_pass_term_on_to_a_spared_program_is_spared_with_it() {
    let off_the_wire = |m: &mut Fake, server: Pid, line: &str| {
        m.start(server, line).open(0, FdTarget::Null).open(1, FdTarget::Null).pid
    };
    for (line, has_other_work, is_spared) in [
        ("npm start", false, true),
        ("timeout 8h node graphd.js", false, true),
        ("node --watch graphd.js", false, true),
        ("node worker.js", true, false),
        ("sh -c 'node graphd.js'", false, false),
    ] {
        let mut lab = Lab::new();
        let server = lab.machine.orphan("a-mcp").pid;
        let parent = off_the_wire(&mut lab.machine, server, line);
        lab.machine.start(parent, "node graphd.js").listens(80, None);
        let mut expected = if is_spared { vec![server] } else { vec![server, parent] };
        if has_other_work {
            expected.push(lab.machine.start(parent, "sleep 1").pid);
        }
        assert_eq!(lab.targets("--include-suspect"), expected, "{line}");
    }
}

#[test]
fn only_a_parent_that_exists_to_run_the_server_is_its_launcher() {
    for (parent, has_other_child, is_launcher) in [
        ("npx a-mcp", false, true),
        ("sh -c a-mcp", false, true),
        ("sh -c 'cd /x && a-mcp'", false, true),
        ("sh -c 'a-mcp; ./deploy'", false, false),
        ("bash start.sh", false, true),
        ("bash ci.sh", true, false),
        ("python3 agent.py", false, false),
    ] {
        let mut lab = Lab::new();
        let top = lab.machine.orphan(parent).pid;
        let server = lab.machine.start(top, "a-mcp").pid;
        if has_other_child {
            lab.machine.start(top, "postgres");
        }
        assert_eq!(lab.targets(""), if is_launcher { vec![top, server] } else { vec![server] }, "{parent}");
    }
}

#[test]
fn exclude_holds_at_any_depth_and_while_a_config_may_be_hiding_the_name() {
    for (config, excluded, is_spared) in [
        (r#"{"mcpServers": {"billing": {"command": "b-mcp"}}}"#, "billing", true),
        ("{}", "b-mcp", true),
        ("{}", "billing", false),
        (r#"{"mcpServers": {"billing": "#, "billing", true),
        ("", "billing", true),
    ] {
        for shares_wire in [false, true] {
            let mut lab = Lab::new();
            lab.file("mcp.json", config);
            let gateway = lab.machine.orphan("mcpreap wrap --name hub -- hub").pid;
            let hub = lab.machine.start(gateway, "hub").pid;
            let inner = if shares_wire {
                lab.machine.start(hub, "b-mcp").pid
            } else {
                lab.machine.serve(hub, "b-mcp").pid
            };
            let expected = if is_spared { vec![gateway, hub] } else { vec![gateway, hub, inner] };
            assert_eq!(lab.targets(&format!("--exclude {excluded}")), expected, "{config} {shares_wire}");
        }
    }
}

/// The server below an orphaned `wrap`.
fn wrapped<'a>(machine: &'a mut Fake, line: &str) -> crate::tests::fake::Started<'a> {
    let wrap = machine.orphan(&format!("mcpreap wrap -- {line}")).pid;
    machine.start(wrap, line)
}
