//! `setup` does no harm: what it skips and names, what it warns of, and how its undo always works.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::json::column;
use crate::scene_with;
use crate::setup::{CODEX, PLAIN, document, is_wrapped, read};
use crate::support::isolation::Isolation::{Namespace, Root};
use crate::support::stage::Output;
use crate::support::*;
use crate::terminal::Terminal;

const HERMES: &str =
    "mcp_servers:\n  notes:\n    command: npx\n    args: [-y, notes-mcp]\n  crm:\n    command: crm\n";
const REMOTE: &str = "[mcp_servers.far]\ncommand = \"far\"\nexperimental_environment = \"remote\"\n";

fn sorted_names(entries: &Value) -> Vec<String> {
    let mut names: Vec<String> =
        column(entries, "name").iter().map(|name| name.as_str().unwrap().into()).collect();
    names.sort();
    names
}

/// Runs the command that the output suggests, and that holds `part`.
pub fn follow(s: &Stage, output: &Output, part: &str) -> Output {
    let line = output.out.lines().find(|line| line.starts_with("  mcpreap ") && line.contains(part));
    s.shell(&format!("{} --yes", line.unwrap_or_else(|| panic!("{}", output.out)))).exited(0)
}

#[test]
fn what_wrapping_would_weaken_is_skipped_with_its_reason_and_is_no_failure() {
    scene_with(Namespace, |s| {
        let hermes = s.file(".hermes/config.yaml", HERMES);
        s.file(".config/Code/User/sync/mcp/lastSyncmcp.json", "{}");
        s.file(".claude/plugins/cache/market/jotter/1.0/.mcp.json", PLAIN);
        let skipped = [
            s.file(".config/goose/config.yaml", "extensions:\n  git: {cmd: uvx, args: [a]}\n"),
            s.file(
                ".config/opencode/opencode.json",
                r#"{"mcp": {"bun": {"command": ["opencode", "x", "a"]}}}"#,
            ),
            s.file(".codex/config.toml", REMOTE),
            s.file(
                ".config/zed/settings.json",
                r#"{"context_servers": {"ssh": {"command": "x", "remote": true}}}"#,
            ),
            s.file(".config/Code/User/mcp.json", r#"{"servers": {"synced": {"command": "x"}}}"#),
            s.file(".claude.json", PLAIN.replace(r#""notes":"#, r#""twin":"#)),
        ];
        let wrapped = [
            s.file(".config/VSCodium/User/mcp.json", r#"{"servers": {"local": {"command": "x"}}}"#),
            s.file(".codex/work.config.toml", REMOTE.replace("remote", "local")),
            s.file(".cursor/mcp.json", PLAIN),
        ];
        let plan = document(s.run("setup --dry-run --json").exited(0));
        assert_eq!(sorted_names(&plan["skipped"]), ["bun", "far", "git", "notes", "ssh", "synced", "twin"]);
        assert_eq!((&plan["totals"]["skipped"], &plan["totals"]["planned"]), (&json!(7), &json!(4)));

        s.run("setup --yes")
            .exited(0)
            .says("config.yaml, because hermes checks a package for malware")
            .says("because it runs on another machine")
            .says("because vscode syncs this file")
            .says("because the plugin jotter has the same command");
        assert_eq!(skipped.iter().find(|path| is_wrapped(path)), None);
        assert_eq!(wrapped.iter().find(|path| !is_wrapped(path)), None);
        assert!(read(&hermes).contains("command: npx\n") && is_wrapped(&hermes));
    });
}

#[test]
fn a_name_overrides_a_skip_after_a_warning_unless_the_entry_runs_elsewhere() {
    scene_with(Namespace, |s| {
        let (hermes, codex) = (s.file(".hermes/config.yaml", HERMES), s.file(".codex/config.toml", REMOTE));
        s.run("setup --yes --server far").exited(0).says("Skipped 'far'").never_says("all the same");
        assert_eq!(read(&codex), REMOTE);

        let mut declined = Terminal::open(s.command("setup --server notes"));
        assert!(declined.await_text("[y/N]").contains("malware"));
        declined.press("\n");
        declined.child.wait().unwrap();

        let first = s.run("setup --yes").exited(0);
        follow(s, &first, "--server notes").says("warning: --server wraps 'notes'");
        assert_eq!(read(&hermes).matches(MCPREAP).count(), 2);
        s.run("setup --undo --yes").exited(0);
        assert_eq!(read(&hermes), HERMES);
    });
}

#[test]
fn a_users_row_for_a_known_host_loses_none_of_its_skips() {
    scene_with(Namespace, |s| {
        s.file(".config/mcpreap/config.toml", "[[host]]\nname = \"hermes\"\nuser = [\"~/agent.yaml\"]\n");
        s.file(".hermes/config.yaml", HERMES);
        assert_eq!(sorted_names(&document(s.run("setup -n --json"))["skipped"]), ["notes"]);
    });
}

#[test]
fn a_users_row_for_a_known_host_hides_nothing_of_the_built_in_one() {
    scene_with(Namespace, |s| {
        let row = |name| format!("[[host]]\nname = \"{name}\"\nuser = [\"~/{name}.json\"]\n");
        s.file(".config/mcpreap/config.toml", row("claude-code") + &row("amazon-q"));
        s.file(".claude.json", PLAIN);
        s.run("setup -n --host claude").exited(0).says("Would wrap 1 server");
        s.file("amazon-q.json", r#"{"mcpServers": {"a": {"command": "${HOME}/a"}}}"#);
        s.run("setup -n --host amazon-q").says("expands none in args");
    });
}

#[test]
fn a_named_file_that_is_broken_is_reported_under_any_host() {
    scene_with(Namespace, |s| {
        s.file("broken.json", "{");
        s.run("setup --undo --no-config --host cursor --host-config broken.json")
            .exited(1)
            .says("broken.json");
    });
}

#[test]
fn an_entry_that_is_left_fails_the_run_and_holds_back_no_other() {
    scene_with(Namespace, |s| {
        let text = format!("[mcp_servers.odd]\ncommand = \"~/odd\"\n{CODEX}");
        let config = s.file(".codex/config.toml", &text);
        s.run("setup --dry-run").exited(1).says("Left 'odd' as it is").says("Would wrap 1 server in 1 file");
        let done = document(s.run("setup --yes --json").exited(1));
        assert_eq!(column(&done["servers"], "outcome"), ["changed", "left"]);
        assert!(done["problems"][0].as_str().unwrap().contains("'odd'"));
        assert!(read(&config).starts_with("[mcp_servers.odd]\ncommand = \"~/odd\"\n") && is_wrapped(&config));
        s.run("setup --undo --yes").exited(0);
        assert_eq!(read(&config), text);
    });
}

#[test]
fn it_names_the_servers_of_projects_and_plugins_and_the_service_that_covers_them() {
    scene_with(Namespace, |s| {
        let named = |name: &str| PLAIN.replace("notes", name);
        s.file(".cursor/mcp.json", PLAIN);
        s.run("setup --dry-run").never_says("--service");

        s.file(".claude/plugins/cache/market/chat/1.0/.mcp.json", named("relay"));
        s.file("shop/.mcp.json", named("stock"));
        s.file("blog/.mcp.json", named("posts"));
        s.start(&host("claude", &[]).within(&s.home.join("blog")));
        s.shell("cd shop && mcpreap setup --yes")
            .exited(0)
            .says("shop/.mcp.json: stock")
            .says("mcpreap setup --service");
        let again = document(s.run("setup --json").exited(0));
        assert_eq!(sorted_names(&again["elsewhere"]), ["plugin:chat:relay", "posts"]);
        let command =
            format!("mcpreap setup --host-config {}/blog/.mcp.json --server posts", s.home.display());
        s.run("setup --server posts").exited(0).says(&command).never_says("is named");
        s.shell(&format!("{command} --yes")).exited(0).says("Wrapped 1 server");
        s.run("setup").says("1 server already wrapped").says("plugin:chat:relay").never_says("posts");
    });
}

#[test]
fn the_question_has_a_line_for_each_file_and_the_diff_only_on_request() {
    scene_with(Namespace, |s| {
        let entries: serde_json::Map<_, _> =
            (0..24).map(|n| (format!("s{n}"), json!({"command": "tool"}))).collect();
        s.file(".claude.json", json!({"mcpServers": entries}).to_string());
        for (line, has_diff) in [("setup", false), ("setup --verbose", true)] {
            let mut terminal = Terminal::open(s.command(line));
            let question = terminal.await_text("Wrap 24 servers in 1 file? [y/N]");
            assert!(question.contains("s23") && question.contains("wrap tool") == has_diff, "{question}");
            assert_eq!(question.lines().count() > 10, has_diff, "{question}");
            terminal.press("\n");
            terminal.child.wait().unwrap();
        }
    });
}

#[test]
fn a_build_folder_gets_a_warning_and_the_installed_copy_takes_its_entries() {
    scene_with(Namespace, |s| {
        let (config, installed) = (s.file(".claude.json", PLAIN), s.file("bin/mcpreap", ""));
        fs::copy(MCPREAP, &installed).unwrap();
        s.run("setup --yes").exited(0).says("is in a build folder");

        s.shell("bin/mcpreap setup --yes").exited(0).says("Wrapped 1 server").never_says("build folder");
        assert!(read(&config).contains(installed.to_str().unwrap()) && !is_wrapped(&config));
        s.run("setup --yes").exited(0).says("already wrapped").never_says("build folder");
        s.run("setup --undo --yes").exited(0);
        assert_eq!(read(&config), PLAIN);
    });
}

#[test]
fn a_signal_while_it_writes_leaves_no_copy_of_the_config() {
    scene_with(Namespace, |s| {
        let config = s.file(".cursor/mcp.json", PLAIN);
        // The kernel sends SIGXFSZ at the first write, which is the one moment that a test can be sure to hit.
        s.shell("ulimit -c 0; ulimit -f 0; mcpreap setup --yes; kill -l $?").says("XFSZ");
        assert_eq!(fs::read_dir(s.home.join(".cursor")).unwrap().count(), 1);
        assert_eq!(read(&config), PLAIN);
    });
}

#[test]
fn the_undo_needs_no_config_of_mcpreaps_and_says_what_that_costs() {
    scene_with(Namespace, |s| {
        let config = s.file(".claude.json", PLAIN);
        for line in ["mcpreap setup --undo --yes", "MCPREAP_CONFIG=/gone.toml mcpreap setup --undo --yes"] {
            s.file(".config/mcpreap/config.toml", "");
            s.run("setup --yes").exited(0);
            s.file(".config/mcpreap/config.toml", "protect = [\n");
            s.run("setup --yes").exited(2);
            s.shell(line).exited(0).says("the files of its [[host]] rows are not read");
            assert_eq!(read(&config), PLAIN);
        }
    });
}

#[test]
fn the_undo_names_what_it_did_not_read_and_what_still_needs_mcpreap() {
    scene_with(Namespace, |s| {
        let project = s.file("my shop/.mcp.json", PLAIN);
        s.file(".claude.json", PLAIN);
        s.run("setup --yes --no-config").exited(0).says("with --no-config").never_says("your own configs");
        s.run("setup --yes --no-config --host-config 'my shop/.mcp.json'").exited(0);
        s.run("setup --undo").exited(0).says("Read 1 config, and found").never_says("service");
        s.run("setup --undo --no-config").exited(0).says("Read 0 configs").says("With --no-config");

        s.file(".config/systemd/user/mcpreap-watch.service", "");
        let undo = s.shell("cd 'my shop' && mcpreap setup --undo").says("The service is still installed");
        follow(s, &undo, "--host-config");
        assert_eq!(read(&project), PLAIN);
    });
}

#[test]
fn the_undo_keeps_a_comment_that_was_put_into_the_added_list() {
    scene_with(Namespace, |s| {
        let config = s.file(".claude.json", r#"{"mcpServers": {"a": {"command": "notes"}}}"#);
        s.run("setup --yes").exited(0);
        s.file(".claude.json", read(&config).replace('[', "[ /* mine */ "));
        s.run("setup --undo --yes").exited(0);
        assert_eq!(read(&config), r#"{"mcpServers": {"a": {"command": "notes", "args": [ /* mine */ ]}}}"#);
    });
}

#[test]
fn a_folder_that_cannot_be_entered_is_named() {
    scene_with(Root, |s| {
        let folder = s.file(".codex/config.toml", CODEX).with_file_name("");
        fs::set_permissions(folder, fs::Permissions::from_mode(0o700)).unwrap();
        fs::copy(MCPREAP, s.home.join("mcpreap")).unwrap();
        s.shell("setpriv --reuid 54321 --regid 54321 --clear-groups ./mcpreap setup --undo")
            .says(".codex cannot be entered");
    });
}
