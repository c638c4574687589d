//! The process trees and configs of Windows get the verdicts that their Unix twins get.

use serde_json::{Value, json};

use super::{Lab, pids};
use crate::model::Pid;
use crate::tests::fake::{Holder, INIT};

const CMD: &str = r"C:\Windows\System32\cmd.exe";
const NODE: &str = r"C:\Program Files\nodejs\node.exe";
const BASE_PYTHON: &str = r"C:\Python312\python.exe";
const POWERSHELL: &str = r"C:\Windows\System32\WindowsPowerShell\v1.0\powershell.exe";
const PYTHON_SERVER: &str = "from mcp.server.fastmcp import FastMCP\n";

/// Each process's executable and command line, from the top down.
type Chain<'a> = &'a [(&'a str, &'a str)];

impl Lab {
    /// In this text, `@\` stands for the lab's folder.
    fn expand_path(&self, text: &str) -> String {
        text.replace(r"@\", &format!(r"{}\", self.folder.path().display()))
    }

    /// Starts each process below the one before it, with nobody on their wire.
    fn leak(&mut self, chain: Chain<'_>) -> Vec<Pid> {
        let mut started: Vec<Pid> = Vec::new();
        for (exe, line) in chain {
            let (exe, line) = (self.expand_path(exe), self.expand_path(line));
            let process = match started.last() {
                Some(parent) => self.machine.start(*parent, "new"),
                None => self.machine.orphan("new").within(self.folder.path()),
            };
            started.push(process.runs(&exe, &line).pid);
        }
        started
    }

    fn declare(&self, command: &[&str]) {
        let words: Vec<String> = command.iter().map(|word| self.expand_path(word)).collect();
        let entry = json!({"command": words[0], "args": words[1..]});
        self.file("mcp.json", &json!({"mcpServers": {"declared": entry}}).to_string());
    }

    /// Installs a package whose name and code say nothing of MCP, as `npm install --global` does.
    fn install_with_npm(&self) {
        self.file(
            "npm/node_modules/@acme/kit/package.json",
            r#"{"name": "@acme/kit", "bin": {"notes": "a.js"}}"#,
        );
        self.file("npm/node_modules/@acme/kit/a.js", "");
        self.file(
            "npm/notes.cmd",
            "@ECHO off\r\n\"%_prog%\"  \"%dp0%\\node_modules\\@acme\\kit\\a.js\" %*\r\n",
        );
    }

    /// Installs a server whose name says nothing of MCP, with the stubs that uv and conda write.
    fn install_in_venv(&self) {
        let script = self.expand_path("#!@\\v\\Scripts\\python.exe\nfrom notes.cli import main\nmain()\n");
        let stub = format!("MZPK\x03\x04{}__main__.py{script}PK\x01\x02", "\0".repeat(26));
        self.file("v/Scripts/notes.exe", &stub);
        self.file("local/bin/notes.exe", &stub);
        self.file("v/Scripts/conda-notes.exe", "MZ");
        self.file("v/Scripts/conda-notes-script.py", &script);
        self.file("v/Lib/site-packages/notes/cli.py", PYTHON_SERVER);
        self.file(
            "v/Lib/site-packages/notes-1.dist-info/entry_points.txt",
            "[console_scripts]\r\nnotes = a:b\r\n",
        );
        self.file("v/Lib/site-packages/notes-1.dist-info/METADATA", "Name: acme-notes\r\n");
    }

    /// The PIDs of the launchers and the server, without any helper.
    fn chain_of(&self, pid: Pid) -> Vec<Pid> {
        let mut processes = self.server(pid)["processes"].take();
        processes.as_array_mut().unwrap().retain(|process| process["role"] != "helper");
        pids(&processes)
    }
}

const NPX: Chain<'static> = &[
    (
        CMD,
        r#"cmd.exe /d /e:on /v:off /s /c ""C:\Program Files\nodejs\npx.cmd" "-y" "@acme/notes-mcp" "C:\My Notes"""#,
    ),
    (
        NODE,
        r#""C:\Program Files\nodejs\\node.exe" "C:\n\npm\bin\npx-cli.js" -y @acme/notes-mcp "C:\My Notes""#,
    ),
    (CMD, r#"C:\Windows\system32\cmd.exe /d /s /c notes-mcp ^^^"C:\My^^^ Notes^^^""#),
    (NODE, r#""node" "C:\c\node_modules\.bin\\..\@acme\notes-mcp\dist\index.js" "C:\My Notes""#),
];

#[test]
fn whatever_is_left_of_an_npx_chain_is_one_orphan() {
    for lost in 0..NPX.len() {
        let mut lab = Lab::new();
        let chain = lab.leak(&NPX[lost..]);
        let server = lab.server(chain[0]);
        assert_eq!(
            (&server["name"], &server["state"]),
            (&json!("@acme/notes-mcp"), &json!("orphaned")),
            "{lost}"
        );
        assert_eq!(lab.chain_of(chain[0]), chain);
        assert_eq!(lab.targets(""), chain);
    }
}

#[test]
fn the_executables_above_a_python_server_are_its_launchers() {
    const VENV_PYTHON: &str = r"@\v\Scripts\python.exe";
    let chains: [Chain<'_>; 5] = [
        &[
            (r"C:\b\uvx.exe", r"C:\b\uvx.EXE --from acme-notes notes"),
            (r"C:\b\uv.exe", r#""C:\b\uv.exe" tool uvx --from acme-notes notes"#),
            (r"@\v\Scripts\notes.exe", "notes"),
            (VENV_PYTHON, r#""@\v\Scripts\python.exe" "@\v\Scripts\notes.exe""#),
            (BASE_PYTHON, r#""C:\Python312\python.exe" "@\v\Scripts\notes.exe""#),
        ],
        &[
            (r"@\local\bin\notes.exe", r"@\LOCAL\bin\notes.EXE"),
            (VENV_PYTHON, r"@\v\Scripts\python.exe @\local\bin\notes.exe"),
            (BASE_PYTHON, r"C:\Python312\python.exe @\local\bin\notes.exe"),
        ],
        &[
            (r"@\v\Scripts\conda-notes.exe", "conda-notes"),
            (BASE_PYTHON, r"python @\v\Scripts\conda-notes-script.py"),
        ],
        // Since Python 3.13, the environment's python.exe passes its command line on unchanged.
        &[VENV_PYTHON, BASE_PYTHON].map(|exe| (exe, r"@\v\Scripts\python.exe -m notes.cli")),
        &[(r"C:\Windows\py.exe", r"py -3 .\own.py"), (BASE_PYTHON, r"C:\Python312\python.exe .\own.py")],
    ];
    for processes in chains {
        let mut lab = Lab::new();
        lab.install_in_venv();
        lab.file("own.py", PYTHON_SERVER);
        let chain = lab.leak(processes);
        assert_eq!(lab.server(chain[0])["state"], "orphaned", "{processes:?}");
        assert_eq!(lab.chain_of(chain[0]), chain, "{processes:?}");
    }
}

#[test]
fn a_gateways_server_is_a_separate_one_though_both_are_an_index_js() {
    let mut lab = Lab::new();
    let (mut parent, mut expected) = (INIT, Vec::new());
    for package in ["hub-mcp", "notes-mcp"] {
        lab.file(
            &format!("{package}/package.json"),
            &json!({"name": package, "bin": "index.js"}).to_string(),
        );
        let line = format!("node {}", lab.file(&format!("{package}/index.js"), "").display());
        parent = lab.machine.serve(parent, "new").runs(NODE, &line).pid;
        expected.push((parent, package));
    }
    for (pid, package) in expected {
        assert_eq!(lab.server(pid)["name"], package);
    }
}

#[test]
fn a_shell_that_stays_or_has_other_work_outlives_the_server() {
    for (exe, line, is_ended) in [
        (CMD, "cmd /c notes-mcp", true),
        (CMD, r"cmd /c cd /d C:\a && notes-mcp", true),
        (POWERSHELL, "powershell -NoProfile -Command notes-mcp", true),
        (CMD, "cmd", false),
        (CMD, "cmd /k notes-mcp", false),
        (CMD, "cmd /c notes-mcp & backup", false),
        (POWERSHELL, "powershell -NoExit -Command notes-mcp", false),
        (POWERSHELL, "powershell -Command notes-mcp; backup", false),
        (POWERSHELL, "powershell -Command Invoke-Nightly", false),
    ] {
        let mut lab = Lab::new();
        let chain = lab.leak(&[(exe, line), (r"C:\b\notes-mcp.exe", "notes-mcp")]);
        assert_eq!(lab.targets(""), chain[usize::from(!is_ended)..], "{line}");
    }
}

#[test]
fn a_name_in_a_batch_file_or_behind_wsl_proves_nothing() {
    for (exe, line) in [
        (CMD, r"cmd /c C:\tools\restart-mcp.bat"),
        (POWERSHELL, r"powershell -File C:\tools\restart-mcp.ps1"),
        (r"C:\Windows\System32\wsl.exe", "wsl.exe mcp serve"),
    ] {
        let mut lab = Lab::new();
        lab.leak(&[(exe, line)]);
        assert_eq!(lab.targets(""), [0; 0], "{line}");
    }
}

#[test]
fn an_entry_declares_its_process_in_any_spelling() {
    let installed = r#""node" "@\npm\\node_modules\@acme\kit\a.js""#;
    for (entry, exe, line, is_declared) in [
        (&["cmd", "/c", "npx", "-y", "@acme/kit"][..], NODE, installed, true),
        (&["CMD.exe", "/C", "npx -y @acme/kit"], NODE, installed, true),
        (&["notes"], NODE, installed, true),
        (&["notes.cmd"], NODE, installed, true),
        (&[r"@\npm\notes.cmd"], NODE, installed, true),
        (&[r"@\npm\notes"], NODE, installed, true),
        (&["notes", "serve"], NODE, installed, false),
        (&["other.cmd"], NODE, installed, false),
        (&["node", "c:/work/ÉTÉ/a.js"], NODE, r"node.exe C:\Work\été\A.JS", true),
        (&[r"node C:\Work\a.js x"], NODE, r"node.exe C:\Work\a.js x", true),
        (&["node", r"C:\Work\a.js"], NODE, r"node.exe D:\Work\a.js", false),
        (&[r"C:\My Tools\tool"], r"C:\My Tools\Tool.exe", r#""C:\My Tools\Tool.exe""#, true),
        (&["tool.exe", "%TOKEN%"], r"C:\b\tool.exe", "TOOL abc", true),
        (&["cmd", "/c", r"C:\My Tools\go.bat"], CMD, r#"cmd /c "c:\my tools\go.bat""#, true),
        (
            &["npx", "rig"],
            r"C:\node_modules\rig-win32-x64\rig.exe",
            r"C:\node_modules\rig-win32-x64\rig.exe",
            true,
        ),
        (&[r"@\rig\bin\rig.bat"], r"C:\j\java.exe", r"java -cp C:\x.jar;@\rig\lib\Rig.jar Main", true),
        (
            &["dotnet.exe", "run", "--project", r"@\App"],
            r"@\App\bin\Debug\App.exe",
            r"@\app\bin\Debug\App.exe",
            true,
        ),
    ] {
        let mut lab = Lab::new();
        lab.install_with_npm();
        lab.file(
            "rig/bin/rig.bat",
            "set CLASSPATH=%APP_HOME%\\lib\\Rig.jar\r\njava -cp \"%CLASSPATH%\" Main %*\r\n",
        );
        lab.file("App/App.csproj", "");
        lab.declare(entry);
        let pid = lab.leak(&[(exe, line)])[0];
        assert_eq!(lab.server(pid)["name"] == "declared", is_declared, "{entry:?} against {line}");
    }
}

#[test]
fn a_projects_entry_holds_in_any_spelling_of_its_folder() {
    for (cwd, is_declared) in [(r"c:\WORK\app\src", true), (r"C:\Work\apple", false)] {
        let mut lab = Lab::new();
        let config = json!({"projects": {"C:/Work/App": {"mcpServers": {"declared": {"command": "tool"}}}}});
        lab.file("mcp.json", &config.to_string());
        let pid = lab.machine.orphan("tool.exe").within(cwd).pid;
        assert_eq!(lab.server(pid)["name"] == "declared", is_declared, "{cwd}");
    }
}

#[test]
fn hosts_are_known_by_their_executables() {
    for (exe, host) in [
        (r"C:\Users\u\AppData\Local\AnthropicClaude\app-1.0.0\claude.exe", "claude-desktop"),
        (r"C:\Program Files\WindowsApps\Claude_1.0.0.0_x64__abc\app\Claude.exe", "claude-desktop"),
        (r"C:\Users\u\.local\bin\claude.exe", "claude-code"),
        (r"C:\Users\u\AppData\Roaming\Claude\claude-code\2.1.0\claude.exe", "claude-code"),
        (r"C:\Program Files\Microsoft VS Code\Code.exe", "vscode"),
        (r"C:\Program Files\Microsoft VS Code Insiders\Code - Insiders.exe", "vscode"),
        (r"C:\Program Files\cursor\Cursor.exe", "cursor"),
        (r"C:\n\vendor\CODEX.EXE", "codex"),
        (r"C:\Users\u\AppData\Local\cursor-agent\versions\1\node.exe", "cursor"),
    ] {
        let mut lab = Lab::new();
        let script =
            if exe.ends_with("node.exe") { exe.replace("node.exe", "index.js") } else { String::new() };
        let parent = lab.machine.start(INIT, "new").runs(exe, &format!("\"{exe}\" {script}")).pid;
        let server = lab.machine.serve(parent, "notes-mcp.exe").pid;
        assert_eq!(lab.targets(&format!("--include-active --host {host}")), [server], "{exe}");
    }
}

#[test]
fn only_an_automated_browser_is_ended_with_its_server() {
    for (program, args, is_ended) in [
        ("chrome.exe", r"--user-data-dir=C:\Users\u\AppData\Local\ms-playwright\mcp-chrome", true),
        ("MSEdge.exe", r#""--user-data-dir=C:\a b\Temp\playwright_chromiumdev_profile-x""#, true),
        ("chrome.exe", "https://example.com", false),
        ("wsl.exe", "make", false),
        ("Code.exe", ".", false),
    ] {
        let mut lab = Lab::new();
        let exe = format!(r"C:\b\{program}");
        let chain = lab.leak(&[(r"C:\b\notes-mcp.exe", "notes-mcp"), (&exe, &format!("{exe} {args}"))]);
        assert_eq!(lab.targets("").contains(&chain[1]), is_ended, "{program} {args}");
    }
}

/// What a sweep would end with this `protect` rule.
fn targets_with_rule(lab: &Lab, rule: &str) -> anyhow::Result<Value> {
    let config = lab.file("own.toml", &format!("protect = [{rule}]"));
    let args = ["mcpreap", "--json", "sweep", "--dry-run", "--config"].map(Into::into);
    let invocation = crate::cli::parse([&args[..], &[config.into()]].concat()).unwrap();
    let reply = crate::cli::execute(invocation, &|_| Ok(std::sync::Arc::new(lab.machine.clone())))?;
    Ok(serde_json::from_str::<Value>(&reply.output)?["servers"][0]["targets"].take())
}

#[test]
fn protect_and_exclude_hold_in_any_spelling() {
    let mut lab = Lab::new();
    let chain = lab.leak(NPX);
    lab.machine.process(chain[0]).within(r"C:\Work\App\src");
    for (rule, spares) in [
        ("'Notes-MCP'", true),
        ("'notes-mcp.cmd'", true),
        ("'NODE.EXE'", true),
        (r"{ command = 'node *\@acme\notes-mcp\*' }", true),
        ("{ command = '*npx -y @acme/notes-mcp c:/my notes' }", true),
        ("{ under = 'c:/work/APP' }", true),
        ("'other.exe'", false),
        (r"{ under = 'C:\Work\Ap' }", false),
    ] {
        let targets = targets_with_rule(&lab, rule).unwrap();
        assert_eq!(targets.as_array().is_none_or(Vec::is_empty), spares, "{rule}");
    }
    let error = targets_with_rule(&lab, r#"{ under = "C:\temp\new" }"#).unwrap_err();
    assert!(format!("{error:#}").contains("single quotes"), "{error:#}");
    assert_eq!(lab.targets("--exclude NOTES-mcp.exe"), [0; 0]);
    assert_eq!(lab.targets("--exclude other.exe"), chain);
}

#[test]
fn configs_are_found_in_the_folders_that_a_hosts_variables_name() {
    let mut lab = Lab::new();
    let mut expected = Vec::new();
    for (name, file) in [
        ("desktop", "Roaming/Claude/claude_desktop_config.json"),
        ("msix", "Local/Packages/Claude_abc/LocalCache/Roaming/Claude/claude_desktop_config.json"),
        ("code", "home/.claude.json"),
        ("vscode", "Roaming/Code/User/mcp.json"),
        ("project", "App/.MCP.json"),
    ] {
        // As Windows PowerShell saves a file: UTF-16 with a byte-order mark.
        let text = format!("\u{feff}{{\r\n\"mcpServers\": {{\"in-{name}\": {{\"command\": \"a\"}}}}}}\r\n");
        std::fs::write(
            lab.file(file, ""),
            text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
        )
        .unwrap();
        expected.push(format!("\"in-{name}\""));
    }
    let [roaming, local, home] =
        ["Roaming", "Local", "home"].map(|name| lab.expand_path(&format!(r"@\{name}")));
    for project in ["App", "APP"] {
        let host = lab.machine.start(INIT, "claude.exe").within(lab.folder.path().join(project));
        let host = host.env("AppData", &roaming).env("LOCALAPPDATA", &local).env("UserProfile", &home);
        host.wire(Holder::Hidden, Holder::Hidden);
    }
    let invocation = crate::cli::parse(["mcpreap", "--json", "configs"].map(Into::into).into()).unwrap();
    let reply = crate::cli::execute(invocation, &|_| Ok(std::sync::Arc::new(lab.machine.clone()))).unwrap();
    for name in expected {
        assert_eq!(reply.output.matches(&format!("\"name\": {name}")).count(), 1, "{name}: {}", reply.output);
    }
}
