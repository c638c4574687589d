//! Secrets of every kind are planted in command lines and configs, and no output may have them.

use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;

use nix::sys::signal::Signal;
use serde_json::{Map, Value, json};

use crate::json::column;
use crate::support::isolation::Isolation;
use crate::support::*;
use crate::{scene, scene_with};

/// Every secret has this in it, in either case.
const PLANTED: &str = "q7w";

/// Command lines with a secret. A config declares each, so that each is a server.
const SERVERS: &[&str] = &[
    "uv run https://tools.example/mcp_server.py?token=Zq7wXr9tKm",
    "uv run https://tools.example/a_server.py?sig=ab/q7w",
    "uv run https://tools.example/b_server.py#q7w",
    "uv run https://me:q7w@tools.example",
    "uv run https://me:q7w#1@tools.example/c_server.py",
    "uv run https://tools.example/run/Zq7wXr9tKm",
    "uv run https://tools.example/s/q7w",
    "deno run https://tools.example/mod.ts?key=q7w",
    "bun run https://tools.example/task?key=q7w",
    "npx https://tools.example/notes.tgz?sig=a:q7w/q7w",
    "uvx git+https://me:a/q7w@git.example/notes",
    "uvx --from https://tools.example/notes.whl?sig=a/q7w notes",
    "a-mcp -t Zq7w",
    "b-mcp -pZq7w",
    "c-mcp --token -q7w",
    "k-mcp -password horse-q7w",
    "l-mcp -apiKey q7w -connStr horse-q7w",
    "env x-api-key=q7w m-mcp",
    "mcp-remote https://0a1bq7w2c3d4e5f6a7b8.mcp.example/sse",
    "mcp-remote https://mcp.example/v1/Zq7wXrKtAm/sse",
    "uvx --unheard q7w d-mcp",
    "uvx --unheard mcp_Zq7wXr9tKm e-mcp",
    "npx --unheard Zq7w",
    "npx --unheard f-mcp Zq7w",
    "uv run --unheard Zq7w python -c pass",
    "java --unheard Zq7w com.acme.Main",
    "nohup 'g-mcp --token Zq7w'",
    "h-mcp '${TOKEN:-q7w}'",
    "i-mcp --SECHZq7wXr9tKm",
    "j-mcp --key-Zq7wXr9tKm=1",
    "notes --mcp-Zq7wXr9tKm",
];

#[track_caller]
fn assert_hidden(what: &str, text: &str) {
    let leaks: Vec<&str> = text.lines().filter(|line| line.to_lowercase().contains(PLANTED)).collect();
    assert!(leaks.is_empty(), "{what} printed {leaks:#?}");
}

#[track_caller]
fn run_hidden(s: &Stage, line: &str) -> String {
    let output = s.run(line).exited(0);
    let text = output.out + &output.err;
    assert!(!text.is_empty(), "{line}");
    assert_hidden(line, &text);
    text
}

fn declare(s: &Stage, lines: &[&str]) {
    let entry = |(index, line): (usize, &&str)| {
        let words = words(line);
        (format!("entry{index}"), json!({"command": words[0], "args": words[1..], "cwd": s.home}))
    };
    let entries: Map<String, Value> = lines.iter().enumerate().map(entry).collect();
    s.file(".cursor/mcp.json", json!({"mcpServers": entries}).to_string());
}

/// Runs each command that only reads, in each of its forms.
fn inspect(s: &Stage, parent: &Proc, servers: &[Proc]) {
    let pids: Vec<String> = servers.iter().map(|server| s.pid(server).to_string()).collect();
    for line in [
        "list",
        "list --server q",
        "list --server entry0x",
        "tree",
        "snapshot",
        "configs",
        "sweep --dry-run --include-active --include-suspect --server '*'",
        &format!("snapshot --recursive {}", s.pid(parent)),
        &format!("classify {}", pids.join(" ")),
    ] {
        for form in ["", "--verbose", "--json"] {
            run_hidden(s, &format!("{line} {form}"));
        }
    }
    s.run("snapshot --show-secrets --output saved.json").exited(0);
    assert_hidden("the snapshot file", &std::fs::read_to_string(s.home.join("saved.json")).unwrap());
}

#[test]
fn no_command_prints_a_secret_of_a_declared_server() {
    scene(|s| {
        declare(s, SERVERS);
        let servers: Vec<Proc> = SERVERS.iter().map(|line| piped(line)).collect();
        let cursor = host("cursor", &servers.iter().collect::<Vec<_>>());
        s.start(&cursor);
        assert_eq!(s.json("list")["totals"]["servers"], SERVERS.len());
        s.run("tree --verbose --show-secrets").says("Zq7wXr9tKm");
        inspect(s, &cursor, &servers);

        for form in ["", "--json"] {
            let mut watch = s.command(&format!("watch {form}")).spawn().unwrap();
            let mut lines = BufReader::new(watch.stdout.take().unwrap()).lines();
            for _ in SERVERS {
                assert_hidden("watch", &lines.next().unwrap().unwrap());
            }
            signal(watch.id().cast_signed(), Signal::SIGTERM);
            assert_hidden("watch", &String::from_utf8(watch.wait_with_output().unwrap().stderr).unwrap());
        }

        s.kill(&cursor);
        let sweep = s.sweep("--verbose --include-suspect --yes", &servers.iter().collect::<Vec<_>>());
        assert_hidden("sweep", &(sweep.out + &sweep.err));
    });
}

#[test]
fn no_command_prints_a_secret_without_a_config() {
    scene(|s| {
        let servers: Vec<Proc> = SERVERS.iter().map(|line| piped(line)).collect();
        let parent = host("uvx --unheard Zq7w some-host", &servers.iter().collect::<Vec<_>>());
        s.start(&parent);
        inspect(s, &parent, &servers);
        assert_eq!(s.row(&servers[0])["name"], "mcp_server.py");
        for line in SERVERS {
            run_hidden(s, &format!("classify -- {line}"));
            run_hidden(s, &format!("classify --json -- mcpreap wrap -- {line}"));
        }
    });
}

#[test]
fn setup_prints_no_secret() {
    scene_with(Isolation::Namespace, |s| {
        let lines = ["'npx notes --token Zq7w'", "mcpreap wrap -- '/bin/notes serve --key Zq7w'"];
        declare(s, &[SERVERS, &lines].concat());
        for line in [
            "setup --dry-run",
            "setup --dry-run --json",
            "setup --yes --verbose",
            "configs --json",
            "configs --verbose",
            "setup --undo --yes --json",
        ] {
            assert!(run_hidden(s, line).contains("entry0"), "{line}");
        }
    });
}

#[test]
fn the_report_of_run_has_no_secret() {
    scene(|s| {
        for form in ["--verbose", "--json"] {
            let servers: Vec<Proc> = SERVERS.iter().map(|line| piped(line)).collect();
            let job = process("job").above(&servers.iter().collect::<Vec<_>>());
            let log = s.file("stderr", "");
            let run = Proc {
                stderr: Some(log.clone()),
                ..s.supervisor(&format!("run --all --report report.json {form}"), &job)
            };
            let _ends = s.start(&run);
            s.kill(&job);
            s.await_exit(&run);
            s.assert_ended(&servers.iter().collect::<Vec<_>>());
            for file in [log, s.home.join("report.json")] {
                let report = std::fs::read_to_string(file).unwrap();
                assert!(report.contains("mcp_server.py"), "{report}");
                assert_hidden("run", &report);
            }
        }
    });
}

#[test]
fn a_suggested_command_shows_no_secret_in_an_entrys_name() {
    scene(|s| {
        for (name, glob) in
            [("https://h.example/mcp?key=q7w", "https://*"), ("h.example/mcp?key=q7w", "h.example*")]
        {
            let entries = json!({name: {"command": "npx", "args": ["notes"]}});
            s.file(".hermes/config.yaml", json!({"mcp_servers": entries}).to_string());
            let text = run_hidden(s, "setup --dry-run");
            assert!(text.contains(&format!("--server '{glob}'")), "{text}");
        }
    });
}

#[test]
fn a_command_that_cannot_start_is_named_without_its_arguments() {
    scene(|s| {
        for command in ["wrap", "run"] {
            for (word, named) in [
                ("npx notes --token q7w", "npx …: command not found; give the command and each argument"),
                ("notes q7w", "notes …: command not found"),
                ("/bin/sh a/q7w", "/bin/sh …: command not found"),
                ("/no/such/node server.js q7w", "/no/such/node …: command not found"),
                ("KEY=q7w notes", "KEY=*** …: command not found"),
                ("https://me:q7w@mcp.example/sse", "https://***: command not found"),
                ("notes\nq7w\nhttps://mcp.example", "notes …: command not found"),
                ("/no such/folder/notes", "/no such/folder/notes: command not found"),
            ] {
                s.run(&format!("{command} -- '{word}'")).exited(127).says(named).never_says(PLANTED);
            }
        }
        s.run("'wrap -- notes --token q7w'").exited(2).says("wrap …").never_says(PLANTED);
    });
}

#[test]
fn a_missing_interpreter_is_named() {
    scene(|s| {
        let script = |name: &str, content: &str| {
            let path = s.file(&format!("bin/{name}"), content);
            std::fs::set_permissions(path, std::fs::Permissions::from_mode(0o755)).unwrap();
        };
        script("stale", "#! /no/such/python --token=q7w\n");
        script("dos", "#!/bin/sh\r\nexit\r\n");
        for command in ["wrap", "run"] {
            for folder in ["", "./bin/"] {
                let start = |name: &str| {
                    let line = format!("PATH=$PATH:$HOME/bin mcpreap {command} -- {folder}{name}");
                    s.shell(&line).exited(127).never_says("command not found").never_says(PLANTED)
                };
                start("stale").says("stale: its interpreter /no/such/python is missing");
                start("dos").says("its interpreter /bin/sh\\r is missing").says("CRLF");
            }
        }
    });
}

#[test]
fn a_placeholder_is_shown_without_its_secret_default() {
    scene(|s| {
        declare(s, &["node ${CLAUDE_PLUGIN_ROOT}/dist/index.js --token ${TOKEN:-q7w} -t stdio"]);
        s.run("configs --verbose")
            .says("node ${CLAUDE_PLUGIN_ROOT}/dist/index.js --token ${TOKEN:-***} -t stdio");
    });
}

#[test]
fn servers_that_differ_only_in_a_hidden_part_are_no_copies_of_each_other() {
    scene(|s| {
        let server =
            |token: &str| piped(&format!("uv run https://tools.example/mcp_server.py?token={token}"));
        let (other, copies) = (server("other"), [server("q7w"), server("q7w"), server("q7w")]);
        s.start(&host("claude", &[&other, &copies[0], &copies[1], &copies[2]]));
        let list = run_hidden(s, "list");
        let suggestion = list.lines().find_map(|line| line.strip_prefix("  mcpreap sweep ")).unwrap();
        let targets = column(&s.json(&format!("sweep {suggestion}"))["servers"], "pid");
        assert_eq!(targets.len(), 2);
        assert!(!targets.contains(&s.pid(&other).into()));
    });
}

#[test]
fn a_switch_that_looks_like_a_key_is_masked_in_the_command_and_the_evidence() {
    scene(|s| {
        let explained = run_hidden(s, "classify -- baz-mcp --SECHZq7wXr9tKm --dryRun");
        for shown in ["baz-mcp --*** --dryRun", "its switch --*** is", "its switch --dryRun is"] {
            assert!(explained.contains(shown), "{explained}");
        }
    });
}

/// The first entry in the JSON of a dry run of `setup`, even if `setup` would leave it as it is.
fn planned_change(s: &Stage) -> Value {
    let mut plan: Value = serde_json::from_str(&s.run("setup --dry-run --json").out).unwrap();
    plan["servers"][0].take()
}

/// Declares one entry, and returns its command as the JSON of `configs` and of `setup` both show it.
fn shown_command(s: &Stage, command: &str, args: &[&str]) -> Value {
    s.file(
        ".cursor/mcp.json",
        json!({"mcpServers": {"sky": {"command": command, "args": args}}}).to_string(),
    );
    let shown = s.json("configs")["configs"][0]["servers"][0]["command"].take();
    assert_eq!(planned_change(s)["before"], shown);
    shown
}

#[test]
fn a_path_with_spaces_and_its_own_args_is_one_word() {
    scene_with(Isolation::Namespace, |s| {
        for path in ["/opt/tools/Sky Client", "/OneDrive - Acme/Sky v2", "../My Tools/sky"] {
            assert_eq!(shown_command(s, path, &["mcp"]), json!([path, "mcp"]));
            assert_eq!(shown_command(s, path, &[]), json!([path]));
        }
        let path = "./Codex Computer Use.app/Contents/MacOS/Sky Client";
        assert_eq!(shown_command(s, path, &["mcp"]), json!([path, "mcp"]));
        let after = planned_change(s)["after"].take();
        assert_eq!(after.as_array().unwrap()[1..], ["wrap", "--", path, "mcp"]);
        s.run("setup --dry-run").says(&format!("- {path} mcp")).never_says("***");
        s.run("configs --verbose").says(&format!("{path} mcp"));

        s.run("setup --yes").exited(0);
        assert_eq!(s.json("configs")["configs"][0]["servers"][0]["wrapped_command"], json!([path, "mcp"]));
    });
}

#[test]
fn a_command_line_with_further_args_is_still_redacted_word_by_word() {
    scene_with(Isolation::Namespace, |s| {
        for (line, shown) in [
            ("./notes --token q7w", json!(["./notes", "--token", "***", "***"])),
            ("./notes Zq7w", json!(["./notes", "***", "mcp"])),
            ("./notes me:q7w", json!(["./notes", "***", "mcp"])),
            ("/usr/bin/node server.js", json!(["/usr/bin/node", "server.js", "mcp"])),
        ] {
            assert_eq!(shown_command(s, line, &["mcp"]), shown);
        }
    });
}
