//! Hosts' configs as people really save them, and files that must be refused.

use serde_json::json;

use crate::json::column;
use crate::scene;
use crate::support::*;

const CLEAN: [(&str, &str); 3] = [
    (".cursor/mcp.json", "{\n\"mcpServers\": {\n\"a\": {\"command\": \"tööl\", \"args\": [\"80\"]}\n}\n}\n"),
    (".codex/config.toml", "[mcp_servers.a]\ncommand = \"tööl\"\nargs = [\"80\"]\n"),
    (".hermes/config.yaml", "mcp_servers:\n  a:\n    command: tööl\n    args: [\"80\"]\n"),
];

fn commands(s: &Stage, path: &std::path::Path) -> Vec<serde_json::Value> {
    let configs = s.json(&format!("configs --no-config --host-config {}", path.display()));
    assert_eq!(configs["warnings"], json!([]));
    column(&configs["configs"][0]["servers"], "command")
}

#[test]
fn every_way_of_saving_a_file_reads_the_same() {
    scene(|s| {
        for (name, clean) in CLEAN {
            let utf16 = |text: &str, unit: fn(u16) -> [u8; 2]| {
                text.encode_utf16().flat_map(unit).collect::<Vec<u8>>()
            };
            let marked = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
            let comment = if name.ends_with("json") { "/* note */ // more\n" } else { "# note\n" };
            for saved in [
                marked.clone().into_bytes(),
                utf16(&marked, u16::to_le_bytes),
                utf16(&marked, u16::to_be_bytes),
                format!("{comment}{}", clean.replace("\"80\"]", "80,]")).into_bytes(),
            ] {
                assert_eq!(commands(s, &s.file(name, &saved)), [json!(["tööl", "80"])], "{name}: {saved:?}");
            }
            assert!(commands(s, &s.file(name, "")).is_empty());
            let unmarked = s.file(name, utf16(clean, u16::to_le_bytes));
            s.run(&format!("configs --host-config {}", unmarked.display())).exited(0).says("byte-order mark");
        }
    });
}

#[test]
fn a_bad_entry_does_not_lose_its_neighbours() {
    scene(|s| {
        let entries = json!({"a": null, "b": 7, "c": {"command": 7}, "d": {"args": []}, "e": {"command": ""}, "good": {"command": "x", "env": [], "new": 1}});
        assert_eq!(
            commands(s, &s.file("mcp.json", json!({"mcpServers": entries}).to_string())),
            [json!(["x"])]
        );
    });
}

#[test]
fn a_broken_file_is_one_warning_that_quotes_nothing() {
    scene(|s| {
        let server = s.memory();
        s.orphan(&[&server]);
        s.file(".mcp.json", "{\n\"mcpServers\": {\n\"planted\" ] planted");
        s.file(".codex/config.toml", "a = 1\nplanted = planted\n");
        s.file(".hermes/config.yaml", "a: 1\nb: 2\n  planted: [planted\n");
        let output = s
            .sweep("", &[&server])
            .says(".mcp.json:3: is not valid JSON")
            .says("config.toml:2: is not valid TOML")
            .says("config.yaml:3: is not valid YAML");
        assert_eq!(output.never_says("planted").err.lines().count(), 3);
    });
}

#[test]
fn hostile_files_are_refused_by_name() {
    scene(|s| {
        let vacant = |name: &str| {
            let path = s.file(name, "");
            std::fs::remove_file(&path).unwrap();
            path
        };
        nix::unistd::mkfifo(&vacant(".claude.json"), nix::sys::stat::Mode::S_IRWXU).unwrap();
        std::os::unix::fs::symlink("/dev/zero", vacant(".cursor/mcp.json")).unwrap();
        std::os::unix::fs::symlink("settings.json", vacant(".gemini/settings.json")).unwrap();
        std::fs::File::create(vacant(".qwen/settings.json")).unwrap().set_len(1 << 40).unwrap();
        s.file(".lmstudio/mcp.json", "[".repeat(500_000));
        s.file(".codex/config.toml", format!("a = {}", "[".repeat(500_000)));
        let bomb: String = (1..30)
            .map(|level| {
                format!("a{level}: &a{level} [{}]\n", vec![format!("*a{}", level - 1); 9].join(", "))
            })
            .collect();
        s.file(".hermes/config.yaml", format!("a0: &a0 x\n{bomb}"));
        let server = s.memory();
        s.orphan(&[&server]);
        let warnings = s.sweep("", &[&server]).err;
        for (file, why) in [
            (".claude.json", "FIFO"),
            (".cursor", "device"),
            (".gemini", "loop"),
            (".qwen", "128 MiB"),
            (".lmstudio", "deeper"),
            (".codex", "deeper"),
            (".hermes", "aliases"),
        ] {
            assert!(
                warnings.lines().any(|line| line.contains(file) && line.contains(why)),
                "{file}: {warnings}"
            );
        }
    });
}

#[test]
fn a_claude_json_of_tens_of_megabytes_works() {
    scene(|s| {
        let history = format!("[{}0]", r#"{"display": "an earlier prompt", "pasted": {}},"#.repeat(700_000));
        s.file(".claude.json", format!(r#"{{"projects": {{"/p": {{"history": {history}}}}}, "mcpServers": {{"foo": {{"command": "tool"}}}}}}"#));
        let servers = [piped("tool"), piped("tool")];
        s.orphan(&servers.each_ref());
        s.sweep("--server foo", &servers.each_ref());
    });
}
