//! The text and JSON of each command that only reads. `INSTA_UPDATE=always cargo test` accepts a change.

use super::Lab;
use crate::tests::fake::INIT;

/// Servers in five states, a pile, a gateway, and descendants that are left.
fn busy_lab() -> Lab {
    let mut lab = Lab::new();
    lab.file(
        "mcp.json",
        r#"{"mcpServers": {
            "memory": {"command": "npx", "args": ["-y", "@modelcontextprotocol/server-memory"]},
            "off": {"command": "other", "args": ["--token", "hunter2"], "disabled": true},
            "remote": {"url": "https://example.com/mcp"}
        }}"#,
    );
    let m = &mut lab.machine;
    let claude = m.start(INIT, "claude").daemon().pid;
    for _ in 0..3 {
        m.serve(claude, "mcp-server-git --repository /srv/shop");
    }
    m.serve(claude, "time-mcp").zombie();
    let npm = m.orphan("'npm exec @modelcontextprotocol/server-memory' '' ''").pid;
    let shell = m.start(npm, "sh -c mcp-server-memory").pid;
    let node = m.start(shell, "node /h/.npm/_npx/1/node_modules/.bin/mcp-server-memory").pid;
    let tmux = m.start(node, "tmux new -d").daemon().pid;
    m.start(tmux, "bash");
    m.orphan("acme mcp --api-key hunter2");
    m.orphan("uvx an-unusually-long-name-that-goes-on-and-on-mcp --transport http").listens(8080, None);
    let gateway = m.orphan("docker mcp gateway run").pid;
    m.serve(gateway, "fetch-mcp");
    lab
}

#[test]
fn every_command_prints_what_it_did() {
    for (name, line) in [
        ("list", "list"),
        ("list_verbose", "list --verbose --server 'mem*'"),
        ("list_of_nothing", "list --server memroy"),
        ("tree", "tree"),
        ("classify", "classify 3 4 7 8 10 11 13 16"),
        ("classify_command", "classify -- uvx notes-mcp --transport http"),
        ("snapshot", "snapshot"),
        ("snapshot_of_pid", "snapshot 8 --recursive"),
        ("configs", "configs"),
        ("sweep", "sweep --dry-run"),
        ("sweep_of_active", "sweep --dry-run --include-active --server mcp-server-git --keep-newest 2"),
    ] {
        let mut settings = insta::Settings::clone_current();
        settings.add_filter(r"/tmp/lab\w{6}", "/tmp/labXXXXXX");
        settings.add_filter(r#""(uid|time)": .*,"#, r#""$1": …,"#);
        settings.set_omit_expression(true);
        settings.set_prepend_module_to_snapshot(false);
        settings.bind(|| {
            insta::assert_snapshot!(name, busy_lab().run(line));
            insta::assert_snapshot!(format!("{name}.json"), busy_lab().run(&format!("--json {line}")));
        });
    }
}
