//! `setup`: which files it touches, what it says, and what it leaves. The forms of a file are in tests/unit/round_trip.rs.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, lchown, symlink};
use std::path::Path;

use serde_json::{Value, json};

use crate::json::faults;
use crate::scene_with;
use crate::support::isolation::Isolation::{Namespace, Root};
use crate::support::stage::Output;
use crate::support::*;
use crate::terminal::Terminal;

pub const PLAIN: &str = r#"{"mcpServers": {"notes": {"command": "npx", "args": ["-y", "notes-mcp"]}}}"#;
pub const CODEX: &str = "[mcp_servers.git]\ncommand = \"uvx\"\nargs = [\"mcp-server-git\"]\n";
const STRANGER: u32 = 54321;

pub fn read(path: &Path) -> String {
    fs::read_to_string(path).unwrap()
}

pub fn is_wrapped(path: &Path) -> bool {
    read(path).contains(MCPREAP)
}

pub fn document(output: Output) -> Value {
    let document = serde_json::from_str(&output.out).unwrap();
    assert_eq!(faults("docs/schemas", "setup", &document), [""; 0]);
    document
}

#[test]
fn it_wraps_once_says_what_to_do_next_and_undoes() {
    scene_with(Namespace, |s| {
        let (claude, codex) = (s.file(".claude.json", PLAIN), s.file(".codex/config.toml", CODEX));
        s.run("setup").exited(2).says("needs --yes");
        s.run("setup --dry-run").exited(0).says(&format!("- npx -y notes-mcp + {MCPREAP} wrap -- npx -y"));
        assert_eq!(read(&claude), PLAIN);

        s.run("setup --yes").exited(0).says("Restart claude-code, codex.").says("mcpreap setup --undo");
        let entry = &serde_json::from_str::<Value>(&read(&claude)).unwrap()["mcpServers"]["notes"];
        assert_eq!(*entry, json!({"command": MCPREAP, "args": ["wrap", "--", "npx", "-y", "notes-mcp"]}));
        let inode = claude.metadata().unwrap().ino();
        s.run("setup").exited(0).says("2 servers already wrapped");
        assert_eq!(claude.metadata().unwrap().ino(), inode);
        s.run("configs").says("notes 0 running wrapped npx -y notes-mcp").never_says(MCPREAP);

        let undone = document(s.run("setup --undo --yes --json").exited(0));
        assert_eq!(undone["totals"]["changed"], 2);
        assert_eq!(undone["restart"], json!(["claude-code", "codex"]));
        assert_eq!([read(&claude), read(&codex)], [PLAIN, CODEX]);
    });
}

#[test]
fn it_asks_and_keeps_what_a_host_wrote_meanwhile() {
    scene_with(Namespace, |s| {
        let (claude, codex) = (s.file(".claude.json", PLAIN), s.file(".codex/config.toml", CODEX));
        let ask = || {
            let terminal = Terminal::open(s.command("setup"));
            assert!(terminal.await_text("Wrap 2 servers in 2 files? [y/N]").contains("(claude-code): notes"));
            terminal
        };
        let mut declined = ask();
        declined.press("\n");
        assert_eq!(declined.child.wait().unwrap().code(), Some(1));
        assert!(!is_wrapped(&claude) && !is_wrapped(&codex));

        let (mut agreed, newer) = (ask(), PLAIN.replace("notes", "other"));
        fs::write(&claude, &newer).unwrap();
        agreed.press("y\n");
        agreed.await_text("changed by another program");
        assert_eq!(agreed.child.wait().unwrap().code(), Some(1));
        assert_eq!(read(&claude), newer);
        assert!(is_wrapped(&codex));
    });
}

#[test]
fn it_keeps_to_the_users_own_stdio_entries() {
    scene_with(Namespace, |s| {
        let own = s.file(".cursor/mcp.json", PLAIN);
        let remote = r#"{"mcpServers": {"a": {"url": "http://localhost:1"}, "b": {"command": "x", "url": "http://localhost:1"}}}"#;
        s.file("shop/.git/HEAD", "");
        let spared = [
            s.file(".claude.json", remote),
            s.file(".claude/plugins/cache/market/tool/1.0/.mcp.json", PLAIN),
            s.file("managed.json", PLAIN),
            s.file("shop/.mcp.json", PLAIN),
            s.file("shop/opencode.json", PLAIN),
            s.file("other-home/.claude.json", PLAIN),
        ];
        s.start(&real(["env", &format!("HOME={}/other-home", s.home.display()), "sleep", "1000"]));
        let variables =
            "GEMINI_CLI_SYSTEM_SETTINGS_PATH=$HOME/managed.json OPENCODE_CONFIG=$PWD/opencode.json";
        s.shell(&format!("cd shop && {variables} mcpreap setup --yes"))
            .exited(0)
            .says("is in a Git checkout");
        assert!(is_wrapped(&own));
        assert_eq!(spared.iter().find(|path| is_wrapped(path)), None);

        s.run("setup --yes --host-config shop/.mcp.json")
            .exited(0)
            .says("--undo --host-config shop/.mcp.json");
        assert!(is_wrapped(&spared[3]));
    });
}

#[test]
fn servers_and_hosts_are_selected_as_elsewhere() {
    scene_with(Namespace, |s| {
        s.file(".claude.json", PLAIN);
        s.file(".codex/config.toml", CODEX);
        for (options, name) in
            [("--host claude", "notes"), ("--server mcp-server-git", "git"), ("--exclude 'no*'", "git")]
        {
            let plan = document(s.run(&format!("setup --dry-run --json {options}")).exited(0));
            assert_eq!((&plan["totals"]["planned"], &plan["servers"][0]["name"]), (&json!(1), &json!(name)));
        }
        s.run("setup --server ntoes").exited(0).says("Did you mean notes?");
        s.run("setup --host claud").exited(0).says("No host is named 'claud'. Did you mean claude");
        s.run("setup --dry-run --host claude").exited(0).never_says("No host");
    });
}

#[test]
fn only_a_name_and_never_a_glob_wraps_a_skipped_entry() {
    scene_with(Namespace, |s| {
        let hermes = "mcp_servers:\n  notes: {command: npx, args: [notes-mcp]}\n  \
                      'git[1]': {command: uvx, args: [git-mcp]}\n  crm: {command: crm}\n";
        let file = s.file(".hermes/config.yaml", hermes);
        for (options, planned, skipped) in [
            ("--server '*'", 1, 2),
            ("--server 'note?'", 0, 1),
            ("--server crm --server '*-mcp'", 1, 2),
            ("--server notes", 1, 0),
            ("--server notes-mcp --server '*'", 2, 1),
            ("--server 'git[[]1[]]'", 1, 0),
        ] {
            let plan = document(s.run(&format!("setup --dry-run --json {options}")).exited(0));
            assert_eq!(
                [&plan["totals"]["planned"], &plan["totals"]["skipped"]],
                [planned, skipped],
                "{options}"
            );
        }
        s.run("setup --yes --server '*'").exited(0).says("malware").never_says("--server wraps");
        assert_eq!(read(&file).matches(MCPREAP).count(), 1);
        assert!(read(&file).contains("command: npx") && read(&file).contains("command: uvx"));
    });
}

#[test]
fn no_secret_is_shown_in_a_diff_or_an_entry_to_paste() {
    scene_with(Namespace, |s| {
        let minified = r#"{"mcpServers":{"u":{"url":"https://h","headers":{"A":"planted"}},"a":{"env":{"B":"planted"},"command":"npx","args":["a-mcp","--api-key","planted"]}}}"#;
        s.file(".claude.json", minified);
        let locked = s.file(".cursor/mcp.json", minified);
        fs::set_permissions(&locked, fs::Permissions::from_mode(0o444)).unwrap();
        for options in ["--dry-run --verbose", "--dry-run --json", "--yes"] {
            s.run(&format!("setup {options}")).exited(1).says("--api-key").never_says("planted");
        }
        s.run("setup --show-secrets")
            .says(r#""args": ["wrap", "--", "npx", "a-mcp", "--api-key", "planted"]"#);
    });
}

#[test]
fn a_file_that_cannot_be_edited_stays_whole_and_the_others_go_on() {
    scene_with(Namespace, |s| {
        let good = s.file(".claude.json", PLAIN);
        let left = [
            (s.file(".gemini/settings.json", &PLAIN[..40]), "is not valid JSON"),
            (
                s.file(".config/crush/crushrc", "mcp add a --command x\n"),
                r#"--args "wrap" --args "--" --args "x""#,
            ),
            (s.file(".codex/config.toml", [b"# caf\xe9\n", CODEX.as_bytes()].concat()), "is not valid UTF-8"),
            (
                s.file(".aws/amazonq/mcp.json", PLAIN.replace("npx", "$BIN/npx")),
                "has a variable in its command",
            ),
            (s.file(".cursor/mcp.json", PLAIN), "has hard links"),
        ];
        fs::hard_link(s.home.join(".cursor/mcp.json"), s.home.join("twin")).unwrap();
        let contents = || left.each_ref().map(|(path, _)| fs::read(path).unwrap());
        let before = contents();
        left.iter().fold(s.run("setup --yes").exited(1), |output, (_, why)| output.says(why));
        assert_eq!(contents(), before);
        assert!(is_wrapped(&good));
    });
}

#[test]
fn a_link_and_a_mode_stay_and_a_file_of_two_hosts_is_edited_once() {
    scene_with(Namespace, |s| {
        let real = s.file(".cursor/mcp.json", PLAIN);
        fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
        symlink(&real, s.home.join(".claude.json")).unwrap();
        s.run("setup --yes").exited(0).says("Wrapped 1 server in 1 file. Restart claude-code, cursor.");
        assert!(s.home.join(".claude.json").is_symlink() && is_wrapped(&real));
        assert_eq!(real.metadata().unwrap().mode() & 0o777, 0o640);
    });
}

#[test]
fn another_users_file_is_edited_only_by_name_and_stays_theirs() {
    scene_with(Root, |s| {
        let (theirs, roots) = (s.file(".claude.json", PLAIN), s.file("roots.json", PLAIN));
        chown(&theirs, Some(STRANGER), Some(STRANGER)).unwrap();
        s.run("setup --yes").exited(0).says("Nothing to wrap");
        s.run("setup --undo --yes")
            .exited(0)
            .says(".claude.json belongs to another user")
            .says("Read 0 configs");
        s.run("setup --yes --host-config .claude.json").exited(0);
        let file = theirs.metadata().unwrap();
        assert_eq!((is_wrapped(&theirs), file.uid(), file.gid()), (true, STRANGER, STRANGER));

        symlink(&roots, s.home.join("link.json")).unwrap();
        lchown(s.home.join("link.json"), Some(STRANGER), None).unwrap();
        s.run("setup --yes --host-config link.json").exited(1).says("another user's symbolic link");
        assert!(!is_wrapped(&roots));
    });
}

#[test]
fn the_path_is_the_one_on_path_and_a_dead_one_is_replaced() {
    scene_with(Namespace, |s| {
        let (config, link) = (s.file(".claude.json", PLAIN), s.home.join("bin/mcpreap"));
        s.file("decoy/mcpreap", "");
        fs::create_dir(s.home.join("bin")).unwrap();
        symlink(MCPREAP, &link).unwrap();
        s.shell(&format!("PATH=$HOME/decoy:bin:$HOME/bin {MCPREAP} setup --yes")).exited(0);
        assert!(read(&config).contains(&format!("\"{}\"", link.display())));
        s.run("setup").exited(0).says("already wrapped");

        fs::remove_file(&link).unwrap();
        s.shell(&format!("PATH=$HOME/decoy {MCPREAP} setup --yes")).exited(0);
        assert!(is_wrapped(&config));
        s.run("setup --undo --yes").exited(0);
        assert_eq!(read(&config), PLAIN);
    });
}

#[test]
fn a_wrap_that_was_written_by_hand_stays() {
    scene_with(Namespace, |s| {
        let text = json!({"mcpServers": {
            "a": {"command": MCPREAP, "args": ["wrap", "--linger", "5s", "--", "x"]},
            "b": {"command": "mcpreap", "args": ["wrap", "--", "x"]},
            "c": {"command": "sh", "args": ["-c", "exec mcpreap wrap -- x"]},
        }});
        let config = s.file(".claude.json", text.to_string());
        s.run("setup --yes").exited(0).says("3 servers already wrapped");
        s.run("setup --undo --yes").exited(0).says("was wrapped by hand");
        assert_eq!(read(&config), text.to_string());
    });
}

#[test]
fn a_rewritten_entry_runs_and_is_listed_by_its_name_with_its_own_command() {
    scene_with(Namespace, |s| {
        let program = s.file("bin/serve", "#!/bin/sh\necho ready\nread line\n");
        fs::set_permissions(&program, fs::Permissions::from_mode(0o755)).unwrap();
        let config =
            s.file(".claude.json", json!({"mcpServers": {"notes": {"command": program}}}).to_string());
        s.run("setup --yes").exited(0);

        let entry = &serde_json::from_str::<Value>(&read(&config)).unwrap()["mcpServers"]["notes"];
        let args: Vec<String> = serde_json::from_value(entry["args"].clone()).unwrap();
        let mut server = s.command(&args.join(" ")).stdin(std::process::Stdio::piped()).spawn().unwrap();
        std::io::Read::read_exact(server.stdout.as_mut().unwrap(), &mut [0; 6]).unwrap();
        s.run("list --verbose --server notes").says(&format!("command: {} wrapped: yes", program.display()));
        server.wait().unwrap();
    });
}

fn link(s: &Stage, from: &str, to: &str) {
    let from = s.home.join(from);
    fs::create_dir_all(from.parent().unwrap()).unwrap();
    symlink(s.home.join(to), from).unwrap();
}

const AGENT: &str = "---\nmcpServers:\n  - a:\n      command: x\n---\n";

#[test]
fn a_link_or_a_variable_does_not_make_a_projects_or_plugins_file_the_users() {
    scene_with(Namespace, |s| {
        let plugin = ".claude/plugins/cache/market/tool/1.0/.mcp.json";
        s.file("shop/.git/HEAD", "");
        let spared = [
            s.file("shop/.mcp.json", PLAIN),
            s.file("shop/.claude/agents/a.md", AGENT),
            s.file(plugin, PLAIN),
            s.file("plain/.opencode/opencode.json", PLAIN),
        ];
        link(s, ".cursor/mcp.json", "shop/.mcp.json");
        link(s, ".claude/agents", "shop/.claude/agents");
        link(s, ".lmstudio/mcp.json", plugin);
        s.shell("OPENCODE_CONFIG_DIR=$HOME/plain/.opencode mcpreap setup --yes")
            .exited(0)
            .says("opencode.json leads to a project's file")
            .says("mcp.json leads to a plugin's file");
        assert_eq!(spared.iter().find(|path| is_wrapped(path)), None);

        s.run("setup --yes --host-config shop/.mcp.json").exited(0).never_says(".cursor/mcp.json leads");
        assert!(is_wrapped(&spared[0]));
    });
}

#[test]
fn dotfiles_and_a_moved_home_stay_the_users() {
    scene_with(Namespace, |s| {
        for mark in ["dotfiles/.git/HEAD", "stowed/.git/HEAD", "rc/.git/HEAD", "rc/.zshrc"] {
            s.file(mark, "");
        }
        let own = [
            s.file("dotfiles/.claude/agents/a.md", AGENT),
            s.file("stowed/cursor/.cursor/mcp.json", PLAIN),
            s.file("stowed/opencode/opencode.json", PLAIN),
            s.file("rc/.codex/config.toml", CODEX),
            s.file("moved/.gemini/settings.json", PLAIN),
        ];
        link(s, ".claude/agents", "dotfiles/.claude/agents");
        link(s, ".cursor/mcp.json", "stowed/cursor/.cursor/mcp.json");
        link(s, ".config/opencode", "stowed/opencode");
        link(s, ".codex", "rc/.codex");
        s.shell("GEMINI_CLI_HOME=$HOME/moved mcpreap setup --yes").exited(0);
        assert_eq!(own.iter().find(|path| !is_wrapped(path)), None);
    });
}

#[test]
fn a_whole_command_line_is_redacted_word_by_word() {
    scene_with(Namespace, |s| {
        let text = r#"{"mcpServers": {"a": {"command": "npx -y foo --api-key", "args": ["planted"]}}}"#;
        s.file(".claude.json", text);
        let locked = s.file(".cursor/mcp.json", text);
        fs::set_permissions(&locked, fs::Permissions::from_mode(0o444)).unwrap();
        s.run("configs").says("npx -y foo --api-key ***").never_says("planted");
        s.run("configs --json").says(r#""--api-key""#).never_says("planted");
        let plan = document(s.run("setup --dry-run --json").never_says("planted"));
        assert_eq!(plan["servers"][0]["before"], json!(["npx", "-y", "foo", "--api-key", "***"]));
        s.run("setup --yes --verbose")
            .says(&format!("- npx -y foo --api-key *** + {MCPREAP} wrap -- npx -y foo --api-key ***"))
            .says(&format!(r#""command": "{MCPREAP} wrap -- npx -y foo --api-key""#))
            .never_says("planted");
    });
}

#[test]
fn it_refuses_while_wrap_would_lose_the_users_rules() {
    scene_with(Namespace, |s| {
        let config = s.file(".claude.json", PLAIN);
        for rules in ["protect = [{ user = \"root\" }]", "[[server]]\nprograms = [\"x\"]"] {
            s.file("xdg/mcpreap/config.toml", rules);
            for line in [
                "XDG_CONFIG_HOME=$HOME/xdg mcpreap setup --yes",
                "MCPREAP_CONFIG=xdg/mcpreap/config.toml mcpreap setup --yes",
                "mcpreap setup --yes --config xdg/mcpreap/config.toml",
            ] {
                s.shell(line).exited(2).says("link the file at ~/.config/mcpreap/config.toml");
            }
        }
        assert_eq!(read(&config), PLAIN);

        s.file("harmless.toml", "grace = 3\nprotect = []");
        s.run("setup --yes --config harmless.toml").exited(0).says("Wrapped 1 server");
        s.run("setup --undo --yes --config xdg/mcpreap/config.toml").exited(0).says("Unwrapped 1 server");
        link(s, ".config/mcpreap/config.toml", "xdg/mcpreap/config.toml");
        s.run("setup --yes --config xdg/mcpreap/config.toml").exited(0).says("Wrapped 1 server");
    });
}

/// Runs with a PATH on which there is only the scene's own `systemctl`, if any.
fn service(s: &Stage, options: &str) -> Output {
    s.shell(&format!("PATH=$HOME/bin {MCPREAP} setup --service {options}"))
}

fn fake_systemctl(s: &Stage, script: &str) {
    let path = s.file("bin/systemctl", format!("#!/bin/sh\n{script}\n"));
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

#[test]
fn the_service_is_installed_started_and_removed() {
    scene_with(Namespace, |s| {
        let (config, unit) =
            (s.file(".claude.json", PLAIN), s.home.join(".config/systemd/user/mcpreap-watch.service"));
        fake_systemctl(s, r#"[ "$2" = show ] || printf '%s; ' "$*" >>"$HOME/calls""#);
        service(s, "").exited(2).says("needs --yes");
        assert_eq!(document(service(s, "--dry-run --json").exited(0))["service"]["step"], "install");
        assert!(!unit.exists());

        service(s, "--yes").exited(0).says("mcpreap setup --undo --service");
        assert!(read(&unit).contains(&format!("\nExecStart=\"{MCPREAP}\" watch --sweep\n")));
        service(s, "--undo --yes").exited(0);
        service(s, "--undo --yes").exited(0).says("Nothing to undo");
        assert!(!unit.exists() && !is_wrapped(&config));
        assert_eq!(
            read(&s.home.join("calls")).replace("--user ", "").replace("mcpreap-watch.service", "UNIT"),
            "daemon-reload; enable UNIT; restart UNIT; disable --now UNIT; daemon-reload; "
        );

        fs::write(&unit, "[Service]\n").unwrap();
        service(s, "--yes").exited(1).says("was not written by setup");
        service(s, "--undo --yes").exited(1);
        assert_eq!(read(&unit), "[Service]\n");
    });
}

#[test]
fn without_a_service_manager_it_says_so_and_writes_nothing() {
    scene_with(Namespace, |s| {
        service(s, "--yes").exited(1).says("there is no service manager");
        fake_systemctl(s, "echo 'Failed to connect to bus' >&2; exit 1");
        service(s, "--yes").exited(1).says("there is no service manager").says("Failed to connect to bus");
        assert!(!s.home.join(".config").exists());
    });
}
