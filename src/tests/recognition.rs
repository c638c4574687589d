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
enum Sureness {
    Certain,
    Lead,
    Nothing,
}
use Sureness::*;

fn sureness(lab: &mut Lab, line: &str) -> Sureness {
    let pid = lab.orphan_in("", line);
    let server = lab.server(pid);
    match (server["confidence"].as_str(), server["state"].as_str()) {
        (Some("certain"), Some("orphaned")) => Certain,
        (Some("lead"), Some("suspect")) => Lead,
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
        assert_eq!(sureness(&mut lab, line), Lead, "{line}");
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
    assert_eq!(sureness(&mut lab, "docs-mcp crawl"), Lead);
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

const PYTHON_SERVER: &str = "from mcp.server.fastmcp import FastMCP\n";
const NODE_SERVER: &str = "import { Server } from '@modelcontextprotocol/sdk/server/index.js';\n";

#[test]
fn a_programs_files_speak_for_it() {
    let registered = r#"{"name": "notes", "mcpName": "x/notes", "bin": {"notes": "a.js", "dump": "b.js"}}"#;
    let on_the_sdk = r#"{"name": "acme", "bin": "a.js", "dependencies": {"@modelcontextprotocol/sdk": "1"}}"#;
    let both = format!("{PYTHON_SERVER}from mcp import ClientSession\n");
    let huge = format!("{NODE_SERVER}{}", " ".repeat(3 << 20));
    let guarded = format!("{PYTHON_SERVER}if __name__=='__main__':\n    main()\n");
    let endless = format!("{NODE_SERVER}{}", "import './gone.js';\n".repeat(10_000));
    let over_http =
        "import { McpServer } from '@modelcontextprotocol/server';\nimport '@modelcontextprotocol/hono';";
    let client = "import { Client } from '@modelcontextprotocol/sdk/client/index.js';";
    let stub = ("v/bin/mcp-notes", "from notes.cli import main\nmain()");
    let entry_points = (
        "v/lib/python3.12/site-packages/notes-1.dist-info/entry_points.txt",
        "[console_scripts]\nmcp-notes = notes.cli:main",
    );
    let metadata = (
        "v/lib/python3.12/site-packages/notes-1.dist-info/METADATA",
        "Name: notes\nRequires-Dist: mcp[cli]>=1",
    );
    let deps = ("Notes.deps.json", r#"{"libraries": {"ModelContextProtocol/1.0.0": {}}}"#);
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
        (&[("package.json", on_the_sdk), ("a.js", "")], "node a.js --mcp", Certain),
        (&[("package.json", on_the_sdk), ("a.js", "")], "node a.js serve", Lead),
        (&[("package.json", on_the_sdk), ("a.js", client)], "node a.js mcp", Lead),
        (&[("package.json", on_the_sdk), ("build-mcp.js", "")], "node build-mcp.js", Lead),
        (&[("package.json", "{"), ("a.js", NODE_SERVER)], "node a.js", Lead),
        (&[stub, entry_points, metadata], "v/bin/python v/bin/mcp-notes", Certain),
        (&[stub, entry_points], "v/bin/python v/bin/mcp-notes", Lead),
        (&[deps, ("Notes.dll", "")], "dotnet Notes.dll mcp", Certain),
        (&[("Notes.dll", "")], "dotnet Notes.dll mcp", Lead),
        (&[("bin/backup-mcp", "import shutil")], "python3 bin/backup-mcp", Lead),
        (&[("sync_mcp.py", "import shutil")], "python3 -m sync_mcp", Lead),
        (&[("a.js", over_http)], "node a.js", Lead),
        (&[("a.js", &huge)], "node a.js", Nothing),
        (&[("thermostat_mcp/__main__.py", "import spidev")], "python3 -m thermostat_mcp", Lead),
        // Through its own modules.
        (&[("job.py", "from app import connect"), ("app.py", &guarded)], "python3 job.py", Lead),
        (&[("job.py", "import app\napp.connect()"), ("app.py", &guarded)], "python3 job.py", Lead),
        (&[("cli.py", "from app import main"), ("app.py", &guarded)], "python3 cli.py", Certain),
        (&[("cli.py", "import app\napp.main()"), ("app.py", &guarded)], "python3 cli.py", Certain),
        (
            &[("w/__main__.py", PYTHON_SERVER), ("w/__init__.py", "from mcp import ClientSession")],
            "python3 -m w",
            Lead,
        ),
        (&[("a.js", "import '~/chat'; import './b.js'"), ("b.js", NODE_SERVER)], "node a.js", Lead),
        (&[("a.js", &endless)], "node a.js", Lead),
        (
            &[
                ("a.js", "require('./lib')"),
                ("lib/index.js", "export * from '../b.js'"),
                ("b.ts", NODE_SERVER),
            ],
            "node a.js",
            Certain,
        ),
        (&[("a.js", "import './b.js'"), ("b.js", "import './a.js'")], "node a.js", Nothing),
        (&[("a.js", "if (x) import('./b.js')"), ("b.js", NODE_SERVER)], "node a.js", Lead),
        (
            &[("a.js", "if (x) import('./b.js')\nimport './b.js'"), ("b.js", NODE_SERVER)],
            "node a.js",
            Certain,
        ),
        (
            &[("a.js", "import './b.js'; import './c.js'"), ("b.js", NODE_SERVER), ("c.js", client)],
            "node a.js",
            Lead,
        ),
        (
            &[("a.js", "import './b.js'; import './c.js'"), ("b.js", NODE_SERVER), ("c.js", &huge)],
            "node a.js",
            Lead,
        ),
        (&[("w/__main__.py", "from . import app"), ("w/app.py", PYTHON_SERVER)], "python3 -m w", Certain),
        (
            &[("w/__init__.py", PYTHON_SERVER), ("w/db.py", ""), ("job.py", "from w import db")],
            "python3 job.py",
            Nothing,
        ),
        (
            &[("a.py", "if __name__ == '__main__':\n    import b"), ("b.py", PYTHON_SERVER)],
            "python3 a.py",
            Certain,
        ),
        (&[("a.py", "import fastmcp"), ("fastmcp.py", "import spidev")], "python3 a.py", Nothing),
        (
            &[
                stub,
                ("v/lib/python3.12/site-packages/_notes.pth", "@/src"),
                ("src/notes/cli.py", PYTHON_SERVER),
            ],
            "v/bin/python v/bin/mcp-notes",
            Certain,
        ),
    ];
    for (files, line, expected) in cases {
        let mut lab = Lab::new();
        for (name, content) in *files {
            lab.file(name, content);
        }
        assert_eq!(
            sureness(&mut lab, line),
            *expected,
            "{line} with {:?}",
            files.iter().map(|file| file.0).collect::<Vec<_>>()
        );
    }
}

#[test]
fn an_entry_covers_what_its_command_turns_into() {
    for (declared, running, expected) in [
        ("@/rig-1.2/bin/rig bridge", "java -cp @/rig-1.2/lib/core.jar Main bridge", Certain),
        ("@/rig-1.2/bin/rig bridge", "java -cp @/rig-1.2/lib/core.jar Main reindex", Nothing),
        ("@/rig-1.2/bin/rig bridge", "java -cp @/other/lib/core.jar Main bridge", Nothing),
        ("@/rig-1.2/bin/rig", "java -jar @/rig-1.2/lib/rig.jar", Certain),
        ("@/rig-1.2/bin/rig", "java -jar @/rig-1.2/lib/backup.jar", Nothing),
        ("@/rig-1.2/bin/rig", "java -jar @/rig-1.2/lib/ig.jar", Nothing),
        ("@/rig-1.2/bin/rig -v", "@/rig-1.2/bin/backup -v", Nothing),
        ("@/rig-1.2/bin/rig bridge", "@/rig-1.2/.venv/bin/pytest bridge", Nothing),
        ("@/usr/bin/rig bridge", "@/usr/bin/other bridge", Nothing),
        ("@/rig/bin/rig bridge", "@/rig/bin/other bridge", Nothing),
        ("npx rig bridge", "/n/node_modules/rig-linux-x64/engine bridge", Certain),
        ("npx rig bridge", "/n/node_modules/rigging/engine bridge", Nothing),
        ("npx rig", "/n/node_modules/rig/vendor/ffmpeg", Nothing),
        ("dotnet run --project @/App -- a", "@/App/bin/Debug/App a", Certain),
        ("dotnet run --project @/App", "@/App/bin/Debug/testhost", Nothing),
        ("cargo run --manifest-path @/App/Cargo.toml --bin notes", "@/App/target/debug/notes", Certain),
    ] {
        let mut lab = Lab::new();
        for script in ["rig-1.2/bin/rig", "usr/bin/rig", "rig/bin/rig"] {
            lab.file(script, "#!/bin/sh\nexec java -jar $APP/lib/rig.jar \"$@\"");
        }
        lab.file("rig/pyvenv.cfg", "");
        lab.file("App/Cargo.toml", "");
        lab.file(
            "mcp.json",
            &serde_json::json!({"mcpServers": {"it": {"command": declared.split(' ').collect::<Vec<_>>()}}})
                .to_string(),
        );
        assert_eq!(sureness(&mut lab, running), expected, "{declared} against {running}");
    }
}
