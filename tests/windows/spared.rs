//! What a plain sweep must leave alone.

use crate::support::*;

#[test]
fn servers_in_use_whatever_they_wait_for() {
    scene(|s| {
        let servers = [
            piped("mcp-server-git"),
            piped("mcp-server-time").habit(Habit::Reads),
            piped("mcp-server-fetch").habit(Habit::Reads).habit(Habit::FillsOutput),
            s.memory(),
            s.uvx("mcp-server-sqlite"),
        ];
        s.start(&host("claude", &servers.each_ref()));
        s.spares(&servers.each_ref().map(|server| (server, "active")));
    });
}

#[test]
fn a_scan_takes_no_byte_from_a_wire_and_does_not_keep_it_open() {
    use std::io::{Read, Write};
    scene(|s| {
        let server = piped("mcp-server-git").habit(Habit::Echoes);
        let ends = s.start(&server);
        let mut input = ends.input.unwrap();
        input.write_all(b"before ").unwrap();
        s.spares(&[(&server, "active")]);
        input.write_all(b"after").unwrap();
        drop(input);
        let mut echoed = String::new();
        ends.output.unwrap().read_to_string(&mut echoed).unwrap();
        assert_eq!((echoed.as_str(), s.await_exit(&server)), ("before after", 0));
    });
}

#[test]
fn a_server_with_only_one_direction_closed() {
    scene(|s| {
        let servers = [HangUp::Input, HangUp::Output]
            .map(|hang_up| [piped("mcp-server-git").hung_up(hang_up), s.memory().hung_up(hang_up)]);
        let servers: Vec<&Proc> = servers.iter().flatten().collect();
        s.start(&host("python smoke_test.py", &servers));
        let states: Vec<_> = servers.iter().map(|&server| (server, "active")).collect();
        s.spares(&states).says("still reads its output").says("can write to its wire");
    });
}

#[test]
fn a_server_that_still_answers_after_its_launcher_died() {
    scene(|s| {
        let (python, node) = (s.uvx("mcp-server-time"), s.memory());
        s.start(&host("python agent.py", &[&python, &node]));
        s.kill(&python);
        s.kill(&node);
        s.spares(&[(python.leaf(), "active"), (node.leaf(), "active")]);
    });
}

#[test]
fn a_server_whose_far_ends_a_third_process_inherited() {
    scene(|s| {
        let (server, heir) = (s.memory(), daemon("updater"));
        let claude = host("claude", &[&server, &heir]).habit(Habit::LeaksHandles);
        s.start(&claude);
        s.kill(&claude);
        s.spares(&[(&server, "active")]);
        s.kill(&heir);
        s.sweep("", &[&server]);
    });
}

#[test]
fn servers_that_have_no_stdio_client_by_design() {
    scene(|s| {
        let services = [
            piped("context7-mcp --transport http"),
            piped("weather-mcp").env("MCP_TRANSPORT", "sse"),
            daemon("mcp-server-git"),
        ];
        s.orphan(&services.each_ref());
        s.spares(&services.each_ref().map(|service| (service, "service"))).says("its stdin is NUL");
        s.sweep("--include-services --yes --server context7-mcp", &[&services[0]]);
    });
}

#[test]
fn a_server_that_was_started_by_hand_on_a_console() {
    scene(|s| {
        let server = process("mcp-server-git").wire(Wire::Console).habit(Habit::Reads);
        s.orphan(&[&server]);
        s.spares(&[(&server, "service")]).says("terminal");
    });
}

#[test]
fn a_server_that_listens_is_only_a_suspect_and_with_a_client_a_service() {
    scene(|s| {
        let server = piped("other-mcp").habit(Habit::Listens);
        s.orphan(&[&server]);
        s.spares(&[(&server, "suspect")]).says(&format!("it listens on port {}", s.port(&server)));
        let client = daemon("client").habit(Habit::Connects(s.port(&server)));
        s.start(&client);
        s.spares(&[(&server, "service")]).says("someone outside its tree is connected");
        s.sweep("--include-suspect --yes", &[]);
        s.kill(&client);
        until("the server has closed the connection", || {
            (s.row(&server)["state"] == "suspect").then_some(())
        });
        s.sweep("--include-suspect --yes", &[&server]);
    });
}

#[test]
fn a_helper_with_a_window_or_a_port_of_its_own() {
    scene(|s| {
        let (editor, backend) =
            (process("viewer").habit(Habit::ShowsWindow), daemon("backend").habit(Habit::Listens));
        let server = piped("mcp-server-git").above(&[&editor, &backend]);
        s.orphan(&[&server]);
        s.run("sweep --include-suspect --yes").exited(0).says("it has a window").says("others may use it");
        s.assert_ended_alone(&[&server]);
    });
}

#[test]
fn a_guess_is_only_a_suspect() {
    scene(|s| {
        let guessed = piped("acme mcp");
        s.orphan(&[&guessed, &piped("findstr mcp"), &piped("claude mcp list")]);
        s.spares(&[(&guessed, "suspect")]).says("not certain to be an MCP server");
        s.sweep("--include-suspect --yes", &[&guessed]);
    });
}

#[test]
fn the_commands_that_a_server_ran_for_the_user() {
    scene(|s| {
        let command = s.cmd("/c", "vite", &process("node vite.js")).wire(Wire::Pipes);
        let server =
            s.npx("@wonderwhy-er/desktop-commander", "desktop-commander", "").with_helpers(&[&command]);
        s.orphan(&[&server]);
        s.run("sweep").exited(0).says("it may be a command run for the user");
        s.assert_ended_alone(&server.everyone()[..4]);
    });
}

#[test]
fn what_is_protected_or_excluded_and_everything_in_a_dry_run() {
    scene(|s| {
        let (protected, excluded) = (piped("kept-mcp"), s.memory());
        let helper = process("Precious");
        let other = piped("mcp-server-git").above(&[&helper]);
        s.file(s.app_data.join(r"mcpreap\config.toml"), "protect = ['kept-mcp', 'precious.exe']\r\n");
        s.orphan(&[&protected, &excluded, &other]);
        s.sweep("--dry-run", &[]).says("Would end 2 servers").says("a protect rule matches it");
        s.run("sweep --exclude mcp-server-memory").exited(0);
        s.assert_ended_alone(&[&other]);
    });
}

#[test]
fn the_tree_that_the_sweep_itself_runs_in() {
    scene(|s| {
        let sweep = s.mcpreap("sweep");
        let log = s.home.join("log");
        let line = sweep.argv.iter().map(quoted).collect::<Vec<_>>().join(" ");
        let gate = process("gate").habit(Habit::ExitsOnCue(0));
        let script = format!("@{}\r\n@{line} >draft\r\n@ren draft log\r\n", quoted(s.install(&gate)));
        let script = s.file("job.cmd", script);
        let shell = real(["cmd.exe", "/d", "/c", script.to_str().unwrap()]).above(&[&gate]);
        let (around, other) = (piped("mcp-server-git").above(&[&shell]), s.memory());
        s.orphan(&[&around, &other]);
        s.cue(&gate);
        s.await_death(&gate);
        s.await_death(&shell);
        let said = std::fs::read_to_string(log).unwrap();
        assert!(said.contains("this process or one of"), "{said}");
        s.assert_ended(&[&other]);
    });
}

#[test]
fn whatever_works_outside_the_selected_folder() {
    scene(|s| {
        let [inside, outside] =
            ["My App", "My App 2"].map(|name| piped("mcp-server-git").within(&s.home.join(name)));
        s.orphan(&[&inside, &outside]);
        let folder = s.home.join("MY APP");
        s.sweep(&format!("--under {}", quoted(folder)), &[&inside]);
    });
}
