//! Which process a host's entry means.

use serde_json::{Value, json};

use super::Lab;
use super::fake::DRIVE;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Match {
    /// The process is a server, under the entry's name.
    Named,
    /// It is a server on other evidence.
    Unnamed,
    NoServer,
}
use Match::*;

fn entry(line: &str) -> Value {
    let words = shlex::split(line).unwrap();
    json!({"command": words[0], "args": words[1..]})
}

fn matched(config: &Value, folder: &str, line: &str) -> Match {
    let mut lab = Lab::new();
    lab.file("mcp.json", &config.to_string());
    lab.file("app/package.json", r#"{"scripts": {"start": "tsc && node out.js"}}"#);
    let pid = lab.orphan_in(folder, line);
    match lab.server(pid) {
        Value::Null => NoServer,
        server if server["name"] == "it" => Named,
        _ => Unnamed,
    }
}

#[test]
fn an_entry_matches_through_launchers_and_placeholders() {
    for (declared, running, expected) in [
        ("tool a b", "tool a b", Named),
        ("tool a b", "/usr/bin/tool a b", Named),
        ("tool a b", "tool a c", NoServer),
        ("tool a", "tool a b", NoServer),
        ("tool 1.50 true", "tool 1.5 True", Named),
        ("'tool --flag' a", "tool --flag a", Named),
        ("@/opt/a/tool", "@/opt/a/tool", Named),
        ("@/opt/a/tool", "@/opt/b/tool", NoServer),
        ("npx -y tool@2 a", "'npm exec tool@2 a' '' ''", Named),
        ("npx -y tool --key secret", "'npm exec tool --key ***' ''", Named),
        ("npx -y @acme/tool", "node /x/node_modules/@acme/tool/dist/index.js", Named),
        ("uvx my_tool", "/usr/bin/uv tool uvx my-tool", Named),
        ("uvx --from a tool", "uvx --from b tool", NoServer),
        ("uvx notes-mcp --db a", "uvx notes-mcp --db b", Unnamed),
        ("docker run -i -e A img", "docker run -i -e A img", Named),
        ("docker run -i -e A img", "docker run -i -e B img", NoServer),
        ("sh -c 'tool | tee log'", "tool", Named),
        ("sh -c 'tool | tee log'", "tee log", NoServer),
        ("sh -c 'if a; then tool; fi'", "nohup sh -c 'if a; then tool; fi'", Named),
        ("sh -c 'if a; then tool; fi'", "nohup sh -c 'if a; then backup; fi'", NoServer),
        ("tool --key ${KEY}", "tool --key abc", Named),
        ("tool '--key=${{ secrets.KEY }}'", "tool --key=abc", Named),
        ("tool --key=${KEY}", "tool --other=abc", NoServer),
        ("tool '$${KEY}'", "tool '${KEY}'", Named),
        ("tool '$${KEY}'", "tool abc", NoServer),
        ("tool '$5 {a}' '[*]'", "tool '$5 {a}' '[*]'", Named),
        ("tool '[*]'", "tool '*'", NoServer),
        ("tool ${MODE:-bridge}", "tool backup", NoServer),
        ("tool ${MODE:-bridge}", "tool bridge", Named),
        ("tool a ${FLAG:---fast}", "tool a --fast", Named),
        ("tool ${workspaceFolder}", "tool /srv/shop", Named),
        ("tool ${workspaceFolder}", "tool reindex", NoServer),
        ("tool ${workspaceFolder}", "tool db:migrate", NoServer),
        ("tool ${REGION}", "tool eu", Named),
        ("tool a ${workspaceFolder}", "tool a --watch", NoServer),
        ("notes-mcp ${MODE}", "notes-mcp stdio", Named),
        ("${TOOL:-tool} a", "tool a", Named),
        ("node ${UNSET}/a.js", "node /x/a.js", NoServer),
        ("node ${UNSET}/notes-mcp", "node /x/notes-mcp", Named),
        ("notes-mcp ${ARGS}", "notes-mcp --a --b=1", Named),
        ("tool ${ARGS}", "tool --a --b=1", NoServer),
        ("${ANYTHING}", "notes-mcp", Unnamed),
        ("docker exec -i ${BOX} ${COMMAND}", "docker exec -i db pg_dumpall", NoServer),
        ("mcpreap wrap --name it -- tool a", "tool a", Named),
    ] {
        let config = json!({"mcpServers": {"it": entry(declared)}});
        assert_eq!(matched(&config, "", running), expected, "{declared} against {running}");
    }
}

#[test]
fn a_command_that_depends_on_its_folder_matches_only_there() {
    for (declared, folder, running, expected) in [
        ("bun server.ts", "app", "bun server.ts", Named),
        ("bun server.ts", "other", "bun server.ts", NoServer),
        ("bun server.ts", "app/admin", "bun server.ts", NoServer),
        ("node ${workspaceFolder}/a.js", "other", "node @/app/a.js", Named),
        ("node ${workspaceFolder}/a.js", "other", "node a.js", NoServer),
        ("make run", "app", "make run", Named),
        ("make run", "other", "make run", NoServer),
        ("npm start", "app", "node out.js", Named),
        ("uv run --project @/app a.py", "app", "uv run --project @/app a.py", Named),
        ("uv run --project @/app a.py", "other", "uv run --project @/app a.py", NoServer),
        ("uv run --project @/app tool", "app/below", "uv run --project @/app tool", Named),
        ("uv run --project @/app tool", "app", "uv run --project @/other tool", NoServer),
        ("tool", "app/below", "tool", Named),
        ("tool", "other", "tool", NoServer),
    ] {
        let config = json!({"projects": {"@/app": {"mcpServers": {"it": entry(declared)}}}});
        assert_eq!(matched(&config, folder, running), expected, "{declared} against {running} in {folder}");
    }
}

#[test]
fn an_entry_is_expanded_with_the_variables_of_the_process() {
    let mut lab = Lab::new();
    lab.file("mcp.json", &json!({"mcpServers": {"it": entry("node ${ROOT}/a.js")}}).to_string());
    let root = DRIVE.to_owned() + "/opt/${x}";
    let own = lab.machine.orphan("node '/opt/${x}/a.js'").env("ROOT", &root).pid;
    lab.machine.orphan("node /opt/y/a.js").env("ROOT", &root);
    assert_eq!(lab.targets(""), [own]);
}
