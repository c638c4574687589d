//! What a plain sweep must end.

use serde_json::json;

use crate::support::*;

#[test]
fn a_chain_through_cmd_is_swept_whole() {
    scene(|s| {
        let (leaked, live) = (s.memory(), s.memory());
        s.start(&host("claude", &[&live]));
        s.orphan(&[&leaked]);
        s.sweep("", &[&leaked]).says("Ended 1 server").says(MEMORY).says("4 processes");
        s.sweep("", &[]).says("Nothing to end");
    });
}

#[test]
fn what_a_killed_node_host_leaves_of_a_chain() {
    scene(|s| {
        let server = s.memory();
        let claude = host("claude", &[&server]).habit(Habit::TakesChildrenAlong);
        s.start(&claude);
        s.kill(&claude);
        s.await_death(&server);
        s.sweep("", &[&server]).says("3 processes");
    });
}

#[test]
fn the_copy_that_a_live_host_hung_up_on() {
    scene(|s| {
        let old = s.uvx("mcp-server-git").hung_up(HangUp::Both);
        s.start(&host("codex", &[&old, &s.uvx("mcp-server-git")]));
        s.sweep("", &[&old]);
    });
}

#[test]
fn a_python_server_that_has_moved_its_standard_handles_and_has_no_launcher() {
    scene(|s| {
        let server = |module: &str| piped(&format!("python -m {module}")).habit(Habit::MovesWire);
        let (leaked, live) = (server("mcp_server_time"), server("mcp_server_git"));
        s.start(&host("python agent.py", &[&live]));
        s.orphan(&[&leaked]);
        assert_eq!(s.row(&live)["state"], "active");
        s.sweep("", &[&leaked]);
    });
}

#[test]
fn a_server_whose_program_is_named_in_another_case() {
    scene(|s| {
        let server = piped("MCP-Server-Git");
        s.orphan(&[&server]);
        s.sweep("", &[&server]);
    });
}

#[test]
fn a_server_known_only_from_its_script_or_a_config() {
    scene(|s| {
        let script = s.file("my weather/main.py", "from mcp.server.fastmcp import FastMCP\r\n");
        s.file("queue/main.py", "# from mcp.server import Server\r\n");
        let by_script = piped("python main.py").within(script.parent().unwrap());
        let by_config = piped("tool --flag");
        let entry = json!({"command": s.install(&by_config), "args": ["--flag"]});
        s.file(".claude.json", json!({"mcpServers": {"notes": entry}}).to_string());
        s.orphan(&[&by_script, &by_config, &piped("python main.py").within(&s.home.join("queue"))]);
        s.sweep("", &[&by_script, &by_config]).says("notes");
    });
}

#[test]
fn helpers_on_the_servers_pipes_go_with_it_and_a_detached_one_stays() {
    scene(|s| {
        let (inherits, is_fed) = (process("worker"), piped("git cat-file --batch").habit(Habit::Reads));
        let server = piped("mcp-server-git").above(&[&inherits, &is_fed, &daemon("indexer")]);
        s.orphan(&[&server]);
        s.run("sweep").exited(0).says("spared indexer");
        s.assert_ended_alone(&[&server, &inherits, &is_fed]);
    });
}

#[test]
fn an_automated_browser_goes_with_its_server_and_a_persons_own_stays() {
    scene(|s| {
        let automated = chrome(&s.local_app_data.join(r"ms-playwright\mcp-chrome-1a"), "");
        let personal = chrome(&s.local_app_data.join(r"Google\Chrome\User Data"), "");
        let server = piped("playwright-mcp").above(&[&automated, &personal]);
        s.orphan(&[&server]);
        s.run("sweep").exited(0).says("a browser with no automation profile");
        s.assert_ended_alone(&[&server, &automated, &automated.children[0]]);
    });
}

#[test]
fn a_browser_that_outlived_its_server_only_as_a_suspect() {
    scene(|s| {
        let automated = chrome(&s.local_app_data.join(r"ms-playwright\mcp-chrome-1a"), "");
        s.orphan(&[&automated, &chrome(&s.local_app_data.join(r"Google\Chrome\User Data"), "")]);
        s.spares(&[(&automated, "suspect")]);
        s.sweep("--include-suspect --yes", &[&automated]);
    });
}
