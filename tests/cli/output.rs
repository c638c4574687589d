//! What people see.

use std::os::unix::ffi::OsStringExt;

use crate::json::column;
use crate::scene;
use crate::support::*;

fn assert_fits(text: &str, lines: usize) {
    let is_command = |line: &&str| line.starts_with("  mcpreap ");
    assert!(text.lines().filter(|line| !is_command(line)).all(|line| line.chars().count() <= 80), "{text}");
    assert!(text.lines().count() <= lines, "{text}");
}

#[test]
fn an_empty_machine_gets_a_friendly_line() {
    scene(|s| {
        s.run("").exited(0).says("No MCP server");
        s.sweep("", &[]).says("Nothing to end.");
        assert_eq!(s.json("list")["totals"]["orphaned"], 0);
    });
}

#[test]
fn hundreds_of_leaks_fit_a_screen_or_two() {
    scene(|s| {
        let copies: Vec<Proc> = (0..150).map(|_| piped("mcp-server-git")).collect();
        let distinct: Vec<Proc> = (0..60)
            .map(|number| piped(&format!("an-unusually-long-name-that-goes-on-and-on-{number}-mcp")))
            .collect();
        s.start(&host(
            "claude",
            &[&s.npx(
                "@modelcontextprotocol/server-sequential-thinking",
                "mcp-server-sequential-thinking",
                &[],
            )],
        ));
        s.orphan(&copies.iter().chain(&distinct).collect::<Vec<_>>());
        let list =
            s.run("list").says("mcp-server-git ×150 orphaned").says("A sweep would end 210 servers").out;
        assert!(list.lines().nth(2).unwrap().contains("×150"), "{list}");
        assert_fits(&list, 55);
        assert_fits(&s.run("tree").out, 100);
        assert_fits(&s.run("sweep --dry-run").out, 70);
        assert_eq!(s.run("list --verbose").out.matches("command:   mcp-server-git").count(), 150);
    });
}

#[test]
fn a_pile_under_a_live_host_gets_a_warning_and_only_a_dry_run() {
    scene(|s| {
        let copies = [s.memory(), s.memory(), s.memory()];
        s.start(&host("codex", &copies.each_ref()));
        let list = s.run("list").says("holds 3 copies").says("may be in use").never_says("--yes").out;
        let suggestion = list.lines().find_map(|line| line.strip_prefix("  mcpreap ")).unwrap();
        s.run(suggestion).exited(0).says("Would end 2 servers");
        s.run("tree").says("shared with a host");
        assert_eq!(s.json("list")["piles"][0]["copies"], 3);
        s.assert_ended(&[]);
    });
}

#[test]
fn rows_sort_as_asked() {
    scene(|s| {
        s.start(&host("claude", &[&piped("b-mcp"), &s.uvx("a-mcp")]));
        s.orphan(&[&piped("c-mcp")]);
        let order = |key: &str| column(&s.json(&format!("list --sort {key}"))["servers"], "name");
        assert_eq!(order("state"), ["c-mcp", "a-mcp", "b-mcp"]);
        assert_eq!(order("name"), ["a-mcp", "b-mcp", "c-mcp"]);
        assert_eq!(order("age"), ["b-mcp", "a-mcp", "c-mcp"]);
        assert_eq!(order("processes")[0], "a-mcp");
    });
}

#[test]
fn verbose_shows_command_ports_and_directory() {
    scene(|s| {
        let server = piped("notes-mcp --flag").habit(Habit::Listens).within(&s.home.join("work"));
        s.orphan(&[&server]);
        s.run("list -v")
            .says("notes-mcp --flag")
            .says("home/work")
            .says(&format!("ports: {}", s.await_note(&server, "port")));
    });
}

#[test]
fn secrets_and_escapes_reach_no_output() {
    scene(|s| {
        let args = [
            "--api-key",
            "planted1",
            "postgres://u:planted2@db/x",
            "--header",
            "Authorization: Bearer planted3",
            "\x1b]0;x\x07\u{9b}",
        ];
        let mut server =
            s.npx("@upstash/context7-mcp", "context7-mcp", &args).within(&s.home.join("dir\x1b[31m"));
        server = server.with_leaf(|mut leaf| {
            leaf.argv.push(std::ffi::OsString::from_vec(b"caf\xe9".to_vec()));
            leaf
        });
        let inline = r#"{"mcpServers": {"x": {"command": "x", "args": ["--token", "planted4"], "env": {"A": "planted5"}}}}"#;
        let claude = Proc::new(["claude", "--mcp-config", inline])
            .wire(Wire::Null)
            .above(&[&server])
            .env("KEY", "planted6");
        s.start(&claude);
        let (pid, host) = (s.pid(server.leaf()), s.pid(&claude));
        let lines = [
            "list",
            "tree",
            "snapshot",
            "configs",
            &format!("snapshot {host} -r"),
            &format!("classify {pid} {host}"),
            &format!("sweep -n -p {pid} --include-active"),
        ];
        for line in lines {
            for form in ["--verbose", "--json", ""] {
                s.run(&format!("{line} {form}"))
                    .exited(0)
                    .never_says("planted")
                    .never_says("\x1b")
                    .never_says("\x07")
                    .never_says("\u{9b}");
            }
        }
        s.run("tree -v --show-secrets").says("planted1").says("caf\\xe9").never_says("\x1b");
        s.run("snapshot --show-secrets --output saved.json").exited(0);
        let saved = std::fs::read_to_string(s.home.join("saved.json")).unwrap();
        assert!(saved.contains("context7-mcp") && !saved.contains("planted"));
    });
}

#[test]
fn a_command_of_other_tools_points_to_ours() {
    scene(|s| {
        for (given, meant) in [("ls", "list"), ("ps", "list"), ("kill 7", "sweep"), ("clean", "sweep")] {
            s.run(given).exited(2).says(&format!("did you mean {meant}?"));
        }
        s.run("sweep notes 7").exited(2).says("not both");
    });
}

#[test]
fn each_profile_counts_only_its_own_copies() {
    scene(|s| {
        for profile in ["work", "play"] {
            let config = s.file(
                &format!(".hermes/profiles/{profile}/config.yaml"),
                "mcp_servers:\n  notes:\n    command: notes-mcp\n",
            );
            s.start(
                &host("hermes gateway run", &[&piped("notes-mcp")])
                    .env("HERMES_HOME", config.parent().unwrap()),
            );
        }
        assert_eq!(s.run("configs").out.matches("1 running").count(), 2);
        s.run("list").says("profile work").says("profile play");
        s.start(&host("hermes gateway run", &[&piped("notes-mcp")]));
        assert_eq!(s.run("configs").out.matches("1 to 2 running").count(), 2);
    });
}
