//! Which programs are servers, and how sure that is.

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
    ("pipx run mcp-atlassian", "mcp-atlassian"),
    ("python3 -u -m mcp_server_git", "mcp_server_git"),
    ("python3 -m acme.mcp.server", "acme.mcp.server"),
    ("docker run -i --rm -e TOKEN hashicorp/terraform-mcp-server:0.4.0", "hashicorp/terraform-mcp-server"),
    ("docker run -i mcp/filesystem", "mcp/filesystem"),
    ("java -jar /opt/Acme.McpServer.jar", "Acme.McpServer.jar"),
    ("dnx Acme.FooMcp@1.0 --yes", "Acme.FooMcp"),
    ("go run example.com/acme/cmd/notes-mcp@latest", "notes-mcp"),
    ("env A=1 mcp-grafana", "mcp-grafana"),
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
    ("python3 logs_mcp_server.py", "logs_mcp_server.py"),
    ("npx @modelcontextprotocol/server-filesystem build", "@modelcontextprotocol/server-filesystem"),
];

const OTHERS: &[(&str, &str)] = &[
    ("vim mcp-server.py", "other"),
    ("ssh mcp-server", "other"),
    ("make mcp", "other"),
    ("python3 -m pytest tests/test_mcp_server.py", "other"),
    ("python3 test_mcp_server.py", "other"),
    ("python3 -m mcp_server_git.migrate", "other"),
    ("node mcp-client.js", "other"),
    ("node /srv/mcp-server/node_modules/.bin/tsc", "other"),
    ("/srv/mcp-server/bin/worker", "other"),
    ("bash install-mcp.sh", "other"),
    ("npx @modelcontextprotocol/inspector mcp-server-git", "other"),
    ("npx -p task-master-ai task-master list", "other"),
    ("npx create-mcp-server", "other"),
    ("npm run mcp", "other"),
    ("uv pip install mcp-server-git", "other"),
    ("uv run --with mcp-server-git pytest", "other"),
    ("docker logs -f mcp-server", "other"),
    ("docker run -i --name mcp-server postgres", "other"),
    ("firebase emulators:start", "other"),
    ("toolbox enter", "other"),
    ("dumpcap", "other"),
    ("/src/target/debug/deps/mcp_server-3f9a1c2b7d8e4f60", "other"),
    ("python3 train_mcp.py", "other"),
    ("npx @playwright/mcp install-browser chrome", "other"),
    ("docker run -i --entrypoint pg_dump mcp/postgres db", "other"),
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
    ("openclaw-gateway", "host"),
    ("python3 -m tui_gateway.slash_worker mcp-server-git", "gateway-child"),
    ("java -DORG.ECLIPSE.EQUINOX.LAUNCHER=1 Main", "gateway-child"),
];

/// Only a certain server becomes an orphan when its wire is dead.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Sureness {
    Certain,
    Lead,
    Nothing,
}
use Sureness::*;

fn sureness(lab: &mut Lab, line: &str) -> Sureness {
    let pid = lab.orphan_in("", line);
    match lab.server(pid)["state"].as_str() {
        Some("orphaned") => Certain,
        Some("suspect") => Lead,
        None => Nothing,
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

#[test]
fn a_weak_sign_is_only_a_lead() {
    for line in ["acme mcp", "mcp-backup", "python3 download_mcp_dataset.py", "bash notes-mcp.sh"] {
        assert_eq!(sureness(&mut Lab::new(), line), Lead, "{line}");
    }
}

const PYTHON_SERVER: &str = "from mcp.server.fastmcp import FastMCP\n";
const NODE_SERVER: &str = "import { Server } from '@modelcontextprotocol/sdk/server/index.js';\n";

#[test]
fn a_programs_files_speak_for_it() {
    let registered = r#"{"name": "notes", "mcpName": "x/notes", "bin": {"notes": "a.js", "dump": "b.js"}}"#;
    let on_the_sdk = r#"{"name": "acme", "bin": "a.js", "dependencies": {"@modelcontextprotocol/sdk": "1"}}"#;
    let both = format!("{PYTHON_SERVER}from mcp import ClientSession\n");
    type Files<'a> = &'a [(&'a str, &'a str)];
    let cases: &[(Files<'_>, &str, Sureness)] = &[
        (&[("a.py", PYTHON_SERVER)], "python3 a.py", Certain),
        (&[("a.py", PYTHON_SERVER)], "python3 -m a", Certain),
        (&[("a.py", PYTHON_SERVER)], "python3 a.py serve", Certain),
        (&[("a.py", PYTHON_SERVER)], "python3 a.py crawl", Lead),
        (&[("a.py", &both)], "python3 a.py", Lead),
        (&[("a.py", "# from mcp.server import Server")], "python3 a.py", Nothing),
        (&[("a.js", NODE_SERVER)], "node a.js", Certain),
        (&[("index.js", NODE_SERVER)], "node .", Certain),
        (&[("package.json", registered), ("a.js", "")], "node a.js", Certain),
        (&[("package.json", registered), ("b.js", "")], "node b.js", Nothing),
        (&[("package.json", on_the_sdk), ("a.js", "")], "node a.js", Nothing),
        (&[("package.json", on_the_sdk), ("a.js", "")], "node a.js mcp", Certain),
    ];
    for (files, line, expected) in cases {
        let mut lab = Lab::new();
        for (name, content) in *files {
            lab.file(name, content);
        }
        assert_eq!(sureness(&mut lab, line), *expected, "{line} with {files:?}");
    }
}
