//! A realistic config for each host, with the process that it leads to.

use crate::scene;
use crate::support::*;

/// The host, the file below the home, its content, the resulting argv, and the server's name.
/// HOME stands for the home. Processes run in HOME/app, and none has a name that says MCP.
const CASES: &[[&str; 5]] = &[
    [
        "claude-code",
        ".claude.json",
        r#"{"numStartups": 3, "projects": {"HOME/app": {"history": [], "mcpServers": {"stock": {"type": "stdio", "command": "node", "args": ["${HOME}/tools/stock.js", "--key", "${KEY}"], "env": {}}}}}}"#,
        "node HOME/tools/stock.js --key 1234",
        "stock",
    ],
    [
        "claude-code",
        ".claude/plugins/cache/market/chat/2.0/.mcp.json",
        r#"{"relay": {"command": "bun", "args": ["${CLAUDE_PLUGIN_ROOT}/server.ts"]}}"#,
        "bun HOME/.claude/plugins/cache/market/chat/1.9/server.ts",
        "plugin:chat:relay",
    ],
    [
        "claude-code",
        "app/.claude/agents/tester.md",
        "---\nname: tester\nmcpServers:\n  - github\n  - browser:\n      command: uvx\n      args: [pagebot]\n---\nYou test: things.\n",
        "/usr/bin/uv tool uvx pagebot",
        "browser",
    ],
    [
        "claude-desktop",
        ".config/Claude/claude_desktop_config.json",
        r#"{"mcpServers": {"notes": {"command": "HOME/My Tools/notes", "args": ["serve"]}}, "globalShortcut": ""}"#,
        "'HOME/My Tools/notes' serve",
        "notes",
    ],
    [
        "claude-desktop",
        ".config/Claude/Claude Extensions/acme.maps/manifest.json",
        r#"{"name": "maps", "server": {"type": "node", "mcp_config": {"command": "node", "args": ["${__dirname}${/}index.js", "${user_config.region}"]}}}"#,
        "node 'HOME/.config/Claude/Claude Extensions/acme.maps/index.js' eu",
        "maps",
    ],
    [
        "codex",
        ".codex/config.toml",
        "model = \"x\"\n[mcp_servers.docs]\ncommand = \"python3\"\nargs = [\"-m\", \"server\"]\ncwd = \"HOME/app\"\nenabled = false\n[mcp_servers.far]\nurl = \"https://example.com\"\n",
        "python3 -m server",
        "docs",
    ],
    [
        "gemini",
        ".gemini/settings.json",
        "{\n  // Mine.\n  \"mcpServers\": {\"tides\": {\"command\": \"$HOME/bin/tides\", \"args\": [\"--zone\", \"${ZONE:-utc}\"]}}\n}",
        "HOME/bin/tides --zone cet",
        "tides",
    ],
    [
        "qwen",
        ".qwen/extensions/lint/qwen-extension.json",
        r#"{"name": "lint", "mcpServers": {"linter": {"command": "node", "args": ["${extensionPath}/main.js"]}}}"#,
        "node HOME/.qwen/extensions/lint/main.js",
        "linter",
    ],
    [
        "cursor",
        "app/.cursor/mcp.json",
        r#"{"mcpServers": {"tickets": {"command": "npx -y @acme/tickets@2 --root ${workspaceFolder}"}}}"#,
        "'npm exec @acme/tickets@2 --root HOME/app'",
        "tickets",
    ],
    [
        "vscode",
        "app/.vscode/mcp.json",
        r#"{"inputs": [{"id": "pw"}], "servers": {"db": {"command": "docker", "args": ["run", "-i", "-e", "PW=${input:pw}", "acme/db:3"], "env": {"N": 1, "M": null},},},}"#,
        "docker run -i -e PW=x acme/db:3",
        "db",
    ],
    [
        "vscode",
        ".vscode-server/data/Machine/settings.json",
        r#"{"editor.tabSize": 2, "mcp.servers": {"remote": {"config": {"command": "~/bin/remote"}}}}"#,
        "HOME/bin/remote",
        "remote",
    ],
    [
        "copilot",
        ".copilot/mcp-config.json",
        r#"{"mcpServers": {"wiki": {"type": "local", "command": "deno", "args": ["run", "-A", "wiki.ts"], "cwd": "~/app", "tools": ["*"]}}}"#,
        "deno run -A wiki.ts",
        "wiki",
    ],
    [
        "windsurf",
        ".codeium/windsurf/mcp_config.json",
        r#"{"mcpServers": {"far": {"serverUrl": "https://example.com"}, "mail": {"command": "mailbridge", "args": ["${file:~/token}"], "disabled": true}}}"#,
        "/usr/local/bin/mailbridge abc",
        "mail",
    ],
    [
        "zed",
        ".config/zed/settings.json",
        r#"{"theme": "One", "context_servers": {"ext": {"settings": {}}, "old": {"command": {"path": "oldtool", "args": ["a b"], "env": null}}}}"#,
        "oldtool 'a b'",
        "old",
    ],
    [
        "opencode",
        "app/opencode.jsonc",
        r#"{"mcp": {"off": {"enabled": false}, "graph": {"type": "local", "command": ["bun", "x", "graphs", "{env:DEPTH}"], "environment": {"A": "b"}},}}"#,
        "bun x graphs 3",
        "graph",
    ],
    [
        "goose",
        ".config/goose/config.yaml",
        "extensions:\n  developer:\n    type: builtin\n  fetcher:\n    name: Fetcher\n    type: stdio\n    cmd: pipx\n    args:\n    - run\n    - fetchit\n    - no\n    envs: {}\n",
        "HOME/.cache/pipx/1/bin/python HOME/.cache/pipx/1/bin/fetchit no",
        "fetcher",
    ],
    [
        "cline",
        ".cline/data/settings/cline_mcp_settings.json",
        r#"{"mcpServers": {"jar": {"transport": {"type": "stdio", "command": "java", "args": ["-jar", "HOME/tools.jar"]}}}}"#,
        "java -jar ../tools.jar",
        "jar",
    ],
    [
        "roo",
        ".config/Code/User/globalStorage/rooveterinaryinc.roo-cline/settings/mcp_settings.json",
        r#"{"mcpServers": {"shell": {"command": "bash", "args": ["-c", "cd HOME/app && exec ./run-it --port 5432"], "alwaysAllow": []}}}"#,
        "./run-it --port 5432",
        "shell",
    ],
    [
        "continue",
        ".continue/config.yaml",
        "name: Mine\nmcpServers:\n  - name: Weather now\n    command: uv\n    args: [run, --directory, HOME/app, weather.py, '${{ secrets.KEY }}']\n",
        "HOME/app/.venv/bin/python3 weather.py k",
        "Weather now",
    ],
    ["continue", "app/.continue/mcpServers/single.json", r#"{"command": "onefile"}"#, "onefile", "single"],
    [
        "kiro",
        ".kiro/settings/mcp.json",
        r#"{"mcpServers": {"aws": {"command": "uvx", "args": ["acme.cloud_docs@latest"], "autoApprove": []}}}"#,
        "HOME/.cache/uv/x/bin/python HOME/.cache/uv/x/bin/acme.cloud-docs",
        "aws",
    ],
    [
        "amazon-q",
        ".aws/amazonq/cli-agents/default.json",
        r#"{"name": "default", "tools": ["*"], "mcpServers": {"cost": {"command": "dotnet", "args": ["HOME/Cost.dll"], "timeout": 5000}}}"#,
        "dotnet HOME/Cost.dll",
        "cost",
    ],
    [
        "hermes",
        ".hermes/config.yaml",
        "model: x\nmcp_servers:\n  home:\n    command: homectl\n    args: \"--room 'living room' --level 1.50\"\n  empty:\n",
        "homectl --room 'living room' --level 1.50",
        "home",
    ],
    [
        "openclaw",
        ".openclaw/openclaw.json",
        "{ mcp: { servers: { lights: { command: 'node', args: ['lights.js', 8], workingDirectory: 'HOME/app', env: { ON: true } }, }, }, }",
        "node lights.js 8",
        "lights",
    ],
    [
        "lm-studio",
        ".lmstudio/mcp.json",
        r#"{"mcpServers": {"rag": {"command": "python", "args": ["-m", "ragtools.stdio"]}}}"#,
        "/usr/bin/python3.12 -m ragtools.stdio",
        "rag",
    ],
    [
        "crush",
        ".config/crush/crushrc",
        "export A=1\nmcp add vault --command vaultd \\\n  --args --token --args \"$(touch HOME/ran)\"\n",
        "vaultd --token s3",
        "vault",
    ],
    [
        "crush",
        "app/.crush.json",
        r#"{"mcp": {"todo": {"type": "stdio", "command": "go", "args": ["run", "./todo"]}}}"#,
        "go run ./todo",
        "todo",
    ],
    [
        "kiro",
        ".kiro/agents/team/backend/dev.md",
        "---\ndescription: Backend\nmcpServers:\n  tables:\n    command: tablectl\n---\nYou write queries.\n",
        "tablectl",
        "tables",
    ],
    [
        "kiro",
        "app/.kiro/agents/team/ops.json",
        r#"{"mcpServers": {"pager": {"command": "pagectl"}}}"#,
        "pagectl",
        "pager",
    ],
    [
        "vscode",
        ".vscode/agent-plugins/github.com/acme/market/plugins/charts/.mcp.json",
        r#"{"mcpServers": {"charts": {"command": "node", "args": ["${CLAUDE_PLUGIN_ROOT}/main.js"]}}}"#,
        "node HOME/.vscode/agent-plugins/github.com/acme/market/plugins/charts/main.js",
        "charts",
    ],
    [
        "antigravity",
        ".gemini/antigravity/mcp_config.json",
        r#"{"mcpServers": {"far": {"serverUrl": "https://example.com"}, "edge": {"command": "edgectl", "args": ["shop"]}}}"#,
        "edgectl shop",
        "edge",
    ],
];

#[test]
fn each_hosts_config_names_its_server() {
    scene(|s| {
        let at_home = |text: &str| {
            text.replace("HOME/", &format!("{}/", s.home.display()))
                .replace(&format!("${}", s.home.display()), "$HOME")
        };
        let start = |argv: &str| piped(&at_home(argv)).within(&s.home.join("app"));
        let servers: Vec<Proc> = CASES.iter().map(|[.., argv, _]| start(argv)).collect();
        let with_other_arguments: Vec<Proc> =
            CASES.iter().map(|[.., argv, _]| start(&format!("{argv} --other"))).collect();
        s.orphan(&servers.iter().chain(&with_other_arguments).collect::<Vec<_>>());
        s.sweep("", &[]);
        CASES.iter().for_each(|[_, file, content, ..]| _ = s.file(file, at_home(content)));

        let list = s.json("list");
        assert_eq!(list["warnings"], serde_json::json!([]));
        for ([host, file, .., name], server) in CASES.iter().zip(&servers) {
            let row = s.row_in(&list, server);
            assert_eq!(row["name"], *name, "{file}");
            assert!(row["declared_by"].as_array().unwrap().contains(&(*host).into()), "{file}");
        }
        s.sweep("--no-config", &[]);
        s.sweep("--host zed", &[&servers[13]]);
        s.sweep("", &servers.iter().collect::<Vec<_>>());
        assert!(!s.home.join("ran").exists());
    });
}

#[test]
fn any_of_these_files_can_be_given_by_path() {
    scene(|s| {
        for [_, file, content, .., name] in CASES {
            let path = s.file(&format!("given/{}", file.rsplit('/').next().unwrap()), content);
            let configs = s.json(&format!("configs --no-config --host-config '{}'", path.display()));
            let names = crate::json::column(&configs["configs"][0]["servers"], "name");
            assert!(names.contains(&name.rsplit(':').next().unwrap().into()), "{file}: {names:?}");
        }
    });
}

#[test]
fn vscodes_variable_and_flag_lead_to_its_plugins() {
    scene(|s| {
        s.file("a/github.com/acme/one/.mcp.json", r#"{"by-variable": {"command": "x"}}"#);
        s.file("b/github.com/acme/two/ref_main/.mcp.json", r#"{"by-flag": {"command": "y"}}"#);
        s.run("configs").never_says("by-");
        s.start(
            &host("code --agent-plugins-dir b", &[])
                .within(&s.home)
                .env("VSCODE_AGENT_PLUGINS", s.home.join("a")),
        );
        s.run("configs").says("by-variable").says("by-flag");
    });
}

#[test]
fn gooses_extension_may_begin_with_a_name_and_variables() {
    scene(|s| {
        let (plain, named) = (piped("tides --zone=cet"), piped("winds"));
        let line = r#"goose session --with-extension 'A=1 B="x y" tides --zone=cet' --with-extension 'air:C=2 winds'"#;
        s.start(&host(line, &[&plain, &named]));
        assert_eq!(s.row(&plain)["declared_by"], serde_json::json!(["goose"]));
        assert_eq!(s.row(&named)["name"], "air");
    });
}
