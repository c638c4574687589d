//! Which programs are servers by their command lines, and how sure that is.

use super::Lab;

const SERVERS: &[(&str, &str)] = &[
    ("npx -y @modelcontextprotocol/server-filesystem /srv", "@modelcontextprotocol/server-filesystem"),
    ("npx @playwright/mcp@latest", "@playwright/mcp"),
    ("bunx -y @upstash/context7-mcp", "@upstash/context7-mcp"),
    ("deno run -A npm:@upstash/context7-mcp", "@upstash/context7-mcp"),
    ("pnpm dlx @wonderwhy-er/desktop-commander@latest", "@wonderwhy-er/desktop-commander"),
    ("npx -y task-master-ai", "task-master-ai"),
    ("npx -y firebase-tools@latest mcp", "firebase-tools"),
    ("npx -y @smithery/cli run notes", "@smithery/cli"),
    ("uvx awslabs.aws-api-mcp-server@latest", "awslabs.aws-api-mcp-server"),
    ("uvx --from git+https://example.com/oraios/serena serena start-mcp-server", "serena"),
    ("uv run --with mcp mcp run app.py", "mcp"),
    ("python3 -u -m mcp_server_git", "mcp_server_git"),
    ("docker run -i --rm -e TOKEN hashicorp/terraform-mcp-server:0.4.0", "hashicorp/terraform-mcp-server"),
    ("docker run -i mcp/filesystem", "mcp/filesystem"),
    ("go run example.com/acme/cmd/notes-mcp@latest", "notes-mcp"),
    ("java -jar /opt/druid-mcp-server-1.0.0.jar", "druid-mcp-server-1.0.0.jar"),
    ("python3 -m weather_mcp.server", "weather_mcp.server"),
    ("/v/bin/python /v/bin/notes-mcp", "notes-mcp"),
    ("docs-mcp serve docs --db x.sqlite --read-only", "docs-mcp"),
    ("docs-mcp /srv/docs --level high", "docs-mcp"),
    ("npx @playwright/mcp --isolated --no-sandbox", "@playwright/mcp"),
    ("uvx --next-year notes-mcp", "notes-mcp"),
    ("uvx fastmcp-remote https://example.com --transport sse", "fastmcp-remote"),
    ("acme mcp --stdio", "acme"),
    ("acme --mcp-stdio", "acme"),
    ("toolbox --prebuilt postgres --stdio", "toolbox"),
    ("php artisan boost:mcp", "artisan"),
    ("aspire mcp start", "aspire"),
    ("gh aw mcp-server", "gh"),
    ("claude mcp serve", "claude"),
    ("codex -c model=x mcp-server", "codex"),
    ("goose mcp developer", "goose"),
    ("openclaw-mcp", "openclaw-mcp"),
    ("node /usr/lib/node_modules/openclaw/openclaw.mjs mcp serve", "openclaw"),
    ("npx -y @acme/redis-client-mcp", "@acme/redis-client-mcp"),
    ("npx @modelcontextprotocol/server-filesystem build", "@modelcontextprotocol/server-filesystem"),
];

const OTHERS: &[(&str, &str)] = &[
    ("vim mcp-server.py", "other"),
    ("ssh mcp-server", "other"),
    ("make mcp", "other"),
    ("python3 -m pytest tests/test_mcp_server.py", "other"),
    ("node /srv/mcp-server/node_modules/.bin/tsc", "other"),
    ("/srv/mcp-server/bin/worker", "other"),
    ("npx @modelcontextprotocol/inspector mcp-server-git", "other"),
    ("npx -p task-master-ai task-master list", "other"),
    ("npm run mcp", "other"),
    ("uv pip install mcp-server-git", "other"),
    ("uv run --with mcp-server-git pytest", "other"),
    ("docker logs -f mcp-server", "other"),
    ("docker run -i --name mcp-server postgres", "other"),
    ("firebase emulators:start", "other"),
    ("toolbox enter", "other"),
    ("bunx --cwd docs-mcp tsx job.ts", "other"),
    ("agent --mcp servers.json", "other"),
    ("dumpcap", "other"),
    ("'sshd: mcp [priv]'", "other"),
    ("claude -p --mcp-config mcp.json", "host"),
    ("claude mcp add x", "host"),
    ("codex mcp list", "host"),
    ("codex exec mcp-server", "host"),
    ("/home/u/.local/share/claude/versions/2.1.0", "host"),
    ("node --max-old-space-size=8192 /usr/bin/gemini", "host"),
    ("agent --use-system-ca /home/u/.local/share/cursor-agent/versions/1/index.js", "host"),
    ("'Cursor Helper: mcp-process'", "host"),
    ("/home/u/.vscode-server/bin/c/node /home/u/.vscode-server/bin/c/out/bootstrap-fork", "host"),
    ("python3 -I -c \"import runpy; runpy.run_module('hermes_cli.main')\" gateway run", "host"),
    ("/bin/sh /opt/h/hermes_cli/process_supervisor.sh 9", "gateway-child"),
    ("openclaw-gateway", "host"),
    ("python3 -m tui_gateway.slash_worker mcp-server-git", "gateway-child"),
    ("java -DORG.ECLIPSE.EQUINOX.LAUNCHER=1 Main", "gateway-child"),
];

/// Only a certain server becomes an orphan when its wire is dead.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sureness {
    Certain,
    Possible,
    Nothing,
}
use Sureness::*;

pub fn sureness(lab: &mut Lab, line: &str) -> Sureness {
    let pid = lab.orphan_in("", line);
    let server = lab.server(pid);
    match (server["confidence"].as_str(), server["state"].as_str()) {
        (Some("certain"), Some("orphaned")) => Certain,
        (Some("lead"), Some("suspect")) => Possible,
        (None, None) => Nothing,
        other => panic!("{line} is {other:?}"),
    }
}

#[test]
fn servers_are_known_by_their_program_position() {
    for (line, name) in SERVERS {
        let mut lab = Lab::new();
        assert_eq!(sureness(&mut lab, line), Certain, "{line}");
        assert_eq!(lab.json("list")["servers"][0]["name"], *name, "{line}");
    }
}

#[test]
fn look_alikes_hosts_and_gateway_children_are_no_servers() {
    for (line, role) in OTHERS {
        assert_eq!(Lab::new().json(&format!("classify -- {line}"))["processes"][0]["role"], *role, "{line}");
    }
}

const LEADS: &[&str] = &[
    "python3 -m acme.mcp.server",
    "java -jar /opt/Acme.McpServer.jar",
    "dnx Acme.FooMcp@1.0 --yes",
    "env A=1 mcp-grafana",
    "pipx run mcp-atlassian",
    "python3 logs_mcp_server.py",
    "python3 test_mcp_server.py",
    "python3 -m mcp_server_git.migrate",
    "node mcp-client.js",
    "bash install-mcp.sh",
    "/src/target/debug/deps/mcp_server-3f9a1c2b7d8e4f60",
    "python3 train_mcp.py",
    "npx @playwright/mcp install-browser chrome",
    "docker run -i --entrypoint pg_dump mcp/postgres db",
    "acme mcp",
    "acme --mcp",
    "mcp-backup",
    "python3 download_mcp_dataset.py",
    "python3 mcp_adc.py",
    "bash notes-mcp.sh",
    "bash /h/bin/restart-mcp",
    "node keep-alive-mcp",
    "java -jar RetroMCP.jar",
    "'Recall MCP' '' ''",
    "'notes-mcp worker' ''",
    "docs-mcp crawl",
    "docs-mcp --db x.sqlite migrate",
    "docs-mcp --verbose crawl",
    "docs-mcp --force reindex",
    "docs-mcp --setup",
    "docs-mcp --help",
    "docs-mcp server stop",
    "docs-mcp serve --reindex",
    "acme mcp start --help",
    "uvx --next-year notes-mcp ruff",
    "docker run -i --next-year alpine mcp/time",
    "docker run -i mcp/time /bin/sh",
];

#[test]
fn a_hint_or_a_doubt_leaves_a_lead_and_says_what_would_settle_it() {
    for line in LEADS {
        let mut lab = Lab::new();
        assert_eq!(sureness(&mut lab, line), Possible, "{line}");
        assert!(lab.json("list")["servers"][0]["evidence"].to_string().contains("would settle it"), "{line}");
    }
}

#[test]
fn a_declaration_holds_against_every_doubt() {
    let mut lab = Lab::new();
    lab.file(
        "mcp.json",
        r#"{"mcpServers": {"docs": {"command": "docs-mcp", "args": ["crawl", "--setup"]}}}"#,
    );
    assert_eq!(sureness(&mut lab, "docs-mcp crawl --setup"), Certain);
    assert_eq!(sureness(&mut lab, "docs-mcp crawl"), Possible);
}

#[test]
fn a_doubt_in_any_link_that_shows_the_arguments_counts() {
    for (launcher, server) in [
        ("npx docs-mcp crawl", "docs-mcp '' ''"),
        ("npx docs-mcp", "node /x/cli.js crawl"),
        ("npx docs-mcp crawl", "node /x/crawler.js"),
    ] {
        let mut lab = Lab::new();
        let top = lab.machine.orphan(launcher).pid;
        lab.machine.start(top, server);
        assert_eq!(lab.server(top)["state"], "suspect", "{launcher} above {server}");
    }
}
