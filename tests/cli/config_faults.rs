//! Hosts' configs as people really save them, and files that must be refused.

use std::io::Write;

use serde_json::json;

use crate::json::column;
use crate::support::isolation::Isolation;
use crate::support::*;
use crate::{scene, scene_with};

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
            (".hermes", "250000 values, with its aliases"),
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

#[test]
fn a_file_reads_the_same_at_any_size() {
    scene(|s| {
        for history in [String::new(), "x".repeat(1 << 20)] {
            let entry = "{command: 'tool', args: [80,]}";
            for servers in [format!("mcpServers: {{a: {entry}}}"), format!("a: {entry}")] {
                let text = format!("{{history: [\"{history}\\ud83d\"], // note\n{servers}}}");
                assert_eq!(commands(s, &s.file("mcp.json", text)), [json!(["tool", "80"])]);
            }
        }
    });
}

/// The most memory that any command so far has held, in KiB.
fn peak_memory() -> i64 {
    let peak =
        nix::sys::resource::getrusage(nix::sys::resource::UsageWho::RUSAGE_CHILDREN).unwrap().max_rss();
    if cfg!(target_os = "macos") { peak / 1024 } else { peak }
}

#[test]
fn a_huge_file_is_held_once_even_if_it_is_cut_short() {
    const MIB: usize = 40;
    scene(|s| {
        let prompt = format!(r#"{{"display": "{}\ud83d", "pasted": {{}}}},"#, "é".repeat(100));
        let mut file = std::fs::File::create(s.file(".claude.json", "")).unwrap();
        write!(file, r#"{{"mcpServers": {{"foo": {{"command": "tool"}}}}, "history": ["#).unwrap();
        (0..(MIB << 20) / prompt.len()).for_each(|_| file.write_all(prompt.as_bytes()).unwrap());
        s.run("--no-config configs").exited(0);
        let allowed = peak_memory() + (MIB as i64 * 1024) * 3 / 2;

        let within_a_character = file.metadata().unwrap().len() - 30;
        write!(file, "0]}}").unwrap();
        assert_eq!(s.run("configs").says("foo").err, "");
        file.set_len(within_a_character).unwrap();
        assert_eq!(s.run("list").says(".claude.json:1: is not valid JSON").err.lines().count(), 1);
        assert!(peak_memory() < allowed, "{} KiB", peak_memory());
    });
}

#[test]
fn the_65th_include_is_refused_once() {
    scene(|s| {
        let part = |n| s.file(&format!("{n}.json"), json!({format!("s{n}"): {"command": "x"}}).to_string());
        let including = |count| {
            let parts: Vec<_> = (0..count).map(part).collect();
            let servers = json!({"$include": parts});
            s.file("all.json", json!({"mcpServers": servers, "mcp": {"servers": servers}}).to_string())
        };
        assert_eq!(commands(s, &including(64)).len(), 64);
        including(65);
        let output = s.run("list --host-config all.json").says("includes more than the limit of 64 files");
        assert_eq!(output.err.lines().count(), 1);
    });
}

#[test]
fn the_other_limits_name_themselves() {
    scene(|s| {
        s.file(".claude.json", format!(r#"{{"mcpServers": [{}]}}"#, "0,".repeat(250_000)));
        s.file(
            ".config/goose/config.yaml",
            format!("a: &a {}\nb: [{}]", "x".repeat(1 << 20), "*a,".repeat(65)),
        );
        s.file(".hermes/config.yaml", "model: x");
        s.file(".hermes/spawn-ledger.json", " ".repeat(5 << 20));
        (0..=4096).for_each(|n| _ = s.file(&format!(".claude/agents/{n}.md"), ""));
        s.run("list")
            .says(".claude.json:1: holds more than the limit of 250000 values")
            .says("holds more than the limit of 64 MiB of text")
            .says("spawn-ledger.json: is larger than the limit of 4 MiB")
            .says("*.md: matches more than the limit of 4096 paths");
    });
}

#[test]
fn only_an_unfinished_agent_is_taken_for_a_file_being_saved() {
    scene(|s| {
        s.file(".kiro/agents/prompts/review.md", "Review the change.\n");
        let server = s.memory();
        s.orphan(&[&server]);
        s.file(".kiro/agents/dev.md", "---\nmcpServ");
        s.run("sweep --exclude other");
        s.assert_ended(&[]);
        s.file(".kiro/agents/dev.md", "---\nmodel: x\n---\n");
        s.sweep("--exclude other", &[&server]);
    });
}

#[test]
fn an_agent_reads_the_same_with_any_line_end() {
    scene_with(Isolation::Namespace, |s| {
        for line_end in ["\n", "\r\n", "\r"] {
            let agent =
                "---\nmcpServers:\n  a:\n    command: tool\n---\nReview it.\n".replace('\n', line_end);
            let path = s.file("agent.md", &agent);
            assert_eq!(commands(s, &path), [json!(["tool"])], "{line_end:?}");
            s.run("setup --yes --host-config agent.md").exited(0).says("Wrapped 1 server");
            s.run("setup --undo --yes --host-config agent.md").exited(0);
            assert_eq!(std::fs::read_to_string(path).unwrap(), agent);
        }
    });
}

#[test]
fn a_variable_leads_to_its_config_however_many_programs_run() {
    scene(|s| {
        let config = s.file("elsewhere/config.toml", "[mcp_servers.billing]\ncommand = 'tool'\n");
        let crowd: Vec<Proc> = (0..510).map(|n| process(&format!("worker{n}"))).collect();
        s.start(&host("bash", &Vec::from_iter(&crowd)));
        s.start(&daemon("heir").env("CODEX_HOME", config.parent().unwrap()));
        s.run("configs").says("billing");
    });
}

#[test]
fn a_slip_that_an_editor_hides_is_named() {
    scene(|s| {
        let [(_, json), (_, toml), (_, yaml)] = CLEAN;
        for (name, text, cause) in [
            ("a.json", json.replace("}\n}\n", ""), "unterminated object"),
            ("a.toml", toml.replace('\n', "\r"), "CR alone"),
            ("a.toml", toml.replace("command ", "command\u{a0}"), "no-break"),
            ("a.toml", toml.replace("\"tööl\"", "“tööl”"), "curly quotes"),
            ("a.yaml", yaml.replace("command: ", "command:\u{a0}"), "no-break"),
            ("a.yaml", yaml.replace("  ", "\t"), "a tab"),
            ("a.yaml", format!("```yaml\n{yaml}```\n"), "code fence"),
        ] {
            s.file(name, text);
            s.run(&format!("list --host-config {name}")).exited(0).says(cause).never_says("tööl");
        }
        s.file("own.toml", "grace\u{a0}= 1");
        s.run("list --config own.toml").exited(2).says("no-break");
    });
}

#[test]
fn a_protect_rule_survives_stray_spaces_and_a_quoted_version() {
    scene(|s| {
        s.file(".config/mcpreap/config.toml", "version = '1'\nprotect = [' billing-mcp ']");
        let other = piped("notes-mcp");
        s.orphan(&[&piped("billing-mcp"), &other]);
        s.sweep("", &[&other]);
    });
}

#[test]
fn an_empty_list_of_servers_is_a_whole_config_with_none() {
    scene_with(Isolation::Namespace, |s| {
        assert!(commands(s, &s.file(".cursor/mcp.json", r#"{"mcpServers": []}"#)).is_empty());
        s.run("setup --yes").exited(0).says("Nothing to wrap");
        let server = s.memory();
        s.orphan(&[&server]);
        assert_eq!(s.sweep("--exclude other", &[&server]).err, "");
    });
}
