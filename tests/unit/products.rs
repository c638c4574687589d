//! The habits of particular hosts and servers, each beside a look-alike that must be spared.

use super::Lab;
use crate::tests::fake::INIT;

const NODE_SERVER: &str =
    "import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';\n";

fn helper(app: &str) -> String {
    format!(
        "/Applications/{app}.app/Contents/Frameworks/{app} Helper (Plugin).app/Contents/MacOS/{app} Helper (Plugin)"
    )
}

/// Only the case of a name tells two of them apart.
#[test]
#[cfg(unix)]
fn each_host_on_macos_is_told_from_the_others() {
    let own_claude_code =
        "/Users/me/Library/Application Support/Claude/claude-code/2.1/claude.app/Contents/MacOS/claude";
    for (program, expected) in [
        ("/Applications/Claude.app/Contents/MacOS/Claude".to_owned(), "claude-desktop"),
        (helper("Claude"), "claude-desktop"),
        (own_claude_code.to_owned(), "claude-code"),
        ("/opt/homebrew/bin/claude".to_owned(), "claude-code"),
        (helper("Kiro"), "kiro"),
        (helper("Windsurf"), "windsurf"),
        (helper("Devin"), "windsurf"),
        (helper("Code - Insiders"), "vscode"),
        (helper("VSCodium"), "vscode"),
        (helper("Antigravity"), "antigravity"),
    ] {
        let mut lab = Lab::new();
        let host = lab.machine.start(INIT, &format!("'{program}' --enable-logging")).daemon().pid;
        let server = lab.machine.serve(host, "a-mcp").pid;
        assert_eq!(lab.targets(&format!("--include-active --host {expected}")), [server], "{program}");
        let other = if expected == "claude-code" { "claude-desktop" } else { "claude-code" };
        assert_eq!(lab.targets(&format!("--include-active --host {other}")), [0; 0], "{program}");
    }
}

#[test]
fn an_editors_binary_is_a_server_only_where_it_runs_a_servers_script_as_node() {
    for (line, as_node, is_server) in [
        ("/usr/share/code/code @/server.js", "1", true),
        ("/opt/cursor/cursor --no-warnings @/server.js", "1", true),
        (&format!("'{}' @/server.js", helper("Code")), "1", true),
        ("/usr/share/code/code @/declared.js", "1", true),
        ("/usr/share/code/code @/server.js", "", false),
        ("/usr/share/code/code @/declared.js", "", false),
        ("/usr/share/code/code @/resources/app/out/cli.js @/server.js", "1", false),
        ("/usr/share/code/code @/server.js --type=extensionHost", "1", false),
        ("/usr/share/code/code @/tsserver.js", "1", false),
        ("vim @/server.js", "1", false),
    ] {
        let mut lab = Lab::new();
        lab.file("server.js", NODE_SERVER);
        lab.file("resources/app/out/cli.js", NODE_SERVER);
        lab.file("tsserver.js", "");
        lab.file("declared.js", "");
        lab.file(
            "mcp.json",
            r#"{"servers": {"a": {"command": "/usr/share/code/code", "args": ["@/declared.js"]}}}"#,
        );
        let expanded = lab.expand(line);
        let orphan = lab.machine.orphan(&expanded);
        let pid =
            if as_node.is_empty() { orphan.pid } else { orphan.env("ELECTRON_RUN_AS_NODE", as_node).pid };
        assert_eq!(lab.targets("").contains(&pid), is_server, "{line} with '{as_node}'");
        assert_eq!(lab.server(pid).is_null(), !is_server, "{line} with '{as_node}'");
    }
}

#[test]
fn a_servers_own_switch_is_no_doubt_and_any_other_still_is() {
    for (line, state) in [
        ("npx -y mongodb-mcp-server@latest --readOnly", "orphaned"),
        ("uvx mcp-server-motherduck --db-path md: --read-write", "orphaned"),
        ("npx @softeria/ms-365-mcp-server --org-mode", "orphaned"),
        ("npx @softeria/ms-365-mcp-server --org-mode --login", "suspect"),
        ("npx @softeria/ms-365-mcp-server --org-mode --http 3000", "service"),
        ("mongodb-mcp-server --readOnly setup", "suspect"),
        ("docs-mcp --org-mode", "suspect"),
    ] {
        let mut lab = Lab::new();
        let pid = lab.machine.orphan(line).pid;
        assert_eq!(lab.server(pid)["state"], state, "{line}");
    }
}

#[test]
fn a_stdio_server_that_is_known_to_listen_is_an_orphan_unless_it_is_in_use_or_serves_http() {
    for (line, client, state) in [
        ("agentation-mcp server", None, "orphaned"),
        ("gmail-mcp", None, "orphaned"),
        ("gmail-mcp", Some(INIT), "service"),
        ("gmail-mcp auth", None, "suspect"),
        ("agentation-mcp server --http-only", None, "suspect"),
        ("mail-mcp", None, "suspect"),
    ] {
        let mut lab = Lab::new();
        let pid = lab.machine.orphan(line).listens(4747, client).pid;
        assert_eq!(lab.server(pid)["state"], state, "{line}");
    }
}

#[test]
fn agent_browsers_chrome_goes_with_its_server_and_is_a_suspect_alone() {
    const CHROME: &str = "chrome --user-data-dir=/tmp/agent-browser-chrome-5f1c";
    let mut lab = Lab::new();
    let server = lab.machine.orphan("a-mcp").pid;
    let driven = lab.machine.start(server, CHROME).daemon().pid;
    lab.machine.start(server, "chrome --user-data-dir=/home/me/agent-browser").daemon();
    let alone = lab.machine.start(INIT, &CHROME.replace("5f1c", "77aa")).daemon().pid;
    assert_eq!(lab.targets(""), [server, driven]);
    assert_eq!(lab.server(alone)["state"], "suspect");
}
