//! What a plain sweep must leave alone.

use crate::scene;
use crate::support::*;

#[test]
fn a_server_that_still_answers_after_its_launcher_died() {
    scene(|s| {
        let (python, node) = (s.uvx("mcp-server-time"), s.memory());
        s.start(&host("python3 agent.py", &[&python, &node]));
        s.kill(&python);
        s.kill(&node);
        s.spares(&[(python.leaf(), "active"), (node.leaf(), "active")])
            .says("agent.py")
            .says("can write to its wire");
    });
}

#[test]
fn a_server_whose_answers_are_still_awaited() {
    scene(|s| {
        let server = s.uvx("mcp-server-git").hung_up(HangUp::Input);
        s.start(&host("python3 smoke_test.py", &[&server]));
        s.spares(&[(&server, "active")]).says("still reads its output");
    });
}

#[test]
fn a_server_that_only_inherited_npms_variables() {
    scene(|s| {
        let server = piped("mcp-server-git").hung_up(HangUp::Input);
        let client = host("node test.js", &[&server])
            .env("npm_lifecycle_event", "npx")
            .env("npm_lifecycle_script", "'vitest'");
        s.start(&client);
        s.spares(&[(&server, "active")]);
    });
}

#[test]
fn a_stopped_host_keeps_its_servers_and_stays_stopped() {
    scene(|s| {
        let claude = host("claude", &[&s.memory()]);
        s.start(&claude);
        s.stop(&claude);
        s.spares(&[(&claude.children[0], "active")]);
        assert!(vitals(s.pid(&claude)).unwrap().is_stopped);
    });
}

#[test]
fn servers_in_http_mode_whose_starter_has_left() {
    scene(|s| {
        let services = [
            piped("context7-mcp --transport http"),
            piped("github-mcp-server http"),
            piped("playwright-mcp --port 8931"),
            piped("playwright-mcp").env("PLAYWRIGHT_MCP_PORT", "8931"),
            piped("weather-mcp").env("MCP_TRANSPORT", "sse"),
            piped("figma-developer-mcp"),
            piped("mcp-proxy uvx mcp-server-git"),
            piped("supergateway --stdio 'npx foo'"),
            piped("docker run --rm mcp/time"),
            daemon("mcp-server-git"),
        ];
        let stdio = [
            piped("grafana-mcp --transport sse -t stdio"),
            piped("figma-developer-mcp --stdio"),
            piped("mcp-proxy --transport sse https://example.com"),
        ];
        s.orphan(&services.iter().chain(&stdio).collect::<Vec<_>>());
        assert_eq!(s.json("list")["totals"]["service"], services.len());
        s.sweep("", &stdio.each_ref());
        s.sweep("--include-services --yes --server context7-mcp", &[&services[0]]);
    });
}

#[test]
fn a_server_with_a_client_on_a_port_or_a_socket() {
    scene(|s| {
        let path = s.home.join("api.sock");
        let by_port = piped("mcp-remote https://example.com").habit(Habit::Listens);
        let by_path = piped("mcp-remote https://example.org").habit(Habit::ListensAt(path.clone()));
        let browser = chrome(&s.home.join(".cache/ms-playwright/mcp-chrome"), "").habit(Habit::Listens);
        s.orphan(&[&by_port, &by_path, &browser]);
        let port = |proc: &Proc| Habit::Connects(s.await_note(proc, "port").try_into().unwrap());
        let client =
            daemon("client").habit(port(&by_port)).habit(port(&browser)).habit(Habit::ConnectsTo(path));
        s.start(&client);
        s.spares(&[(&by_port, "service"), (&by_path, "service"), (&browser, "service")])
            .says("someone outside its tree is connected");
        s.kill(&client);
        s.sweep("", &[&by_port, &by_path, &browser]);
    });
}

#[test]
fn a_server_on_a_named_fifo_is_only_a_suspect() {
    scene(|s| {
        nix::unistd::mkfifo(&s.home.join("requests"), nix::sys::stat::Mode::S_IRWXU).unwrap();
        let server = process("mcp-server-git");
        let line = format!("exec {} 0<>requests", s.shell_line(&server));
        s.orphan(&[&real(["sh", "-c", &line]).wire(Wire::Pipes).above(&[&server])]);
        s.spares(&[(&server, "suspect")]);
    });
}

#[test]
fn a_guess_is_only_a_suspect() {
    scene(|s| {
        let guessed = piped("acme mcp");
        s.orphan(&[&guessed, &piped("grep mcp"), &piped("claude mcp list")]);
        s.spares(&[(&guessed, "suspect")]).says("not certain to be an MCP server");
        s.sweep("--include-suspect --yes", &[&guessed]);
    });
}

#[test]
fn the_commands_that_a_server_ran_for_the_user() {
    scene(|s| {
        let command = piped("sh -c 'npm run dev'").above(&[&process("node vite.js")]);
        let commander = |command: &Proc| {
            s.npx("@wonderwhy-er/desktop-commander", "desktop-commander", &[]).with_helpers(&[command])
        };
        let server = commander(&command);
        s.orphan(&[&server]);
        s.run("sweep").exited(0).says("it may be a command run for the user");
        s.assert_ended_alone(&[&server, &server.children[0], server.leaf()]);

        let by_path = piped("/home/u/.local/share/claude/versions/2.1.0 mcp serve")
            .above(&[&piped("python3 train.py")]);
        s.orphan(&[&by_path]);
        s.run("sweep").exited(0);
        s.assert_ended_alone(&[&by_path]);

        let server = commander(&piped("make"));
        s.orphan(&[&server]);
        s.sweep("--include-suspect --yes", &[&server]);
    });
}

#[test]
fn a_process_on_another_terminal() {
    scene(|s| {
        let terminal = nix::pty::openpty(None, None).unwrap();
        rustix::io::fcntl_setfd(&terminal.master, rustix::io::FdFlags::CLOEXEC).unwrap();
        let path = nix::unistd::ttyname(&terminal.slave).unwrap();
        let editor = process("htop");
        // A session leader that opens a terminal takes it as its own.
        let line = format!("exec {} <{}", s.shell_line(&editor), path.display());
        let server = piped("mcp-server-git")
            .above(&[&real(["sh", "-c", &line]).group(Group::Session).above(&[&editor])]);
        s.orphan(&[&server]);
        s.run("sweep").exited(0).says("another terminal");
        s.assert_ended_alone(&[&server]);
    });
}

#[test]
fn the_tree_that_the_sweep_itself_runs_in() {
    scene(|s| {
        let script = format!(
            "while [ ! -e go ]; do sleep 0.01; done; mcpreap {} >out; mv out done; exec sleep 1000",
            s.arguments("sweep").join(" ")
        );
        let (around, other) =
            (piped("mcp-server-git").above(&[&real(["sh", "-c", &script]).wire(Wire::Null)]), s.memory());
        s.orphan(&[&around, &other]);
        s.file("go", "");
        let said = until("the sweep is done", || std::fs::read_to_string(s.home.join("done")).ok());
        assert!(said.contains("holds PID 1, this process"), "{said}");
        s.assert_ended(&[&other]);
    });
}

#[test]
fn an_agent_script_that_only_sounds_like_a_server() {
    scene(|s| {
        s.file("mcp_bot.py", "from mcp import (\n    ClientSession,\n)\n");
        s.file("agent.py", "from fastmcp import FastMCP\nfrom agents.mcp import MCPServerStdio\n");
        let agents = ["mcp_bot.py", "agent.py", "unreadable_mcp.py"]
            .map(|script| piped(&format!("python3 {script}")).above(&[&s.uvx("mcp-server-git")]));
        s.orphan(&agents.each_ref());
        s.orphan(&[&piped("github-mcp-server.test -test.v"), &piped("mcp-backup")]);
        s.file("mcp_stats.py", "import csv\n# Counts MCP servers.\n".repeat(10));
        s.orphan(&[&piped("python3 mcp_stats.py"), &piped("python3 download_mcp_dataset.py")]);
        s.spares(&agents.each_ref().map(|agent| (&agent.children[0], "active")));
        assert_eq!(s.json("list")["totals"]["orphaned"], 0);
    });
}

#[test]
fn a_listener_is_not_excused_when_anything_speaks_of_http() {
    scene(|s| {
        s.file(".claude.json", r#"{"mcpServers": {"a": {"command": "a-mcp", "args": ["--http-port", "80"]}, "b": {"command": "b-mcp", "url": "http://localhost"}}}"#);
        let servers = ["a-mcp --http-port 80", "b-mcp", "github-mcp-server --read-only http"]
            .map(|line| piped(line).habit(Habit::Listens));
        s.orphan(&servers.each_ref());
        s.spares(&[(&servers[0], "suspect"), (&servers[1], "suspect"), (&servers[2], "service")]);
    });
}

#[test]
fn a_persons_browser_in_a_sandbox_or_under_an_unknown_name() {
    scene(|s| {
        let sandboxed = daemon("bwrap firefox").above(&[&process("firefox")]);
        let server = piped("atlassian-mcp")
            .above(&[&sandboxed, &daemon("newbrowser").above(&[&process("newbrowser --type=zygote")])]);
        s.orphan(&[&server]);
        s.run("sweep").exited(0);
        s.assert_ended_alone(&[&server]);
    });
}
