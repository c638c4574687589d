//! How entries are matched to processes, whose they are, and Hermes's profiles.

use serde_json::json;

use crate::isolation_faults::{ALICE, BOB};
use crate::support::isolation::Isolation;
use crate::support::*;
use crate::{scene, scene_with};

fn config(name: &str, line: &str) -> String {
    let words = words(line);
    json!({"mcpServers": {name: {"command": words[0], "args": words[1..]}}}).to_string()
}

#[test]
fn a_generic_command_matches_only_in_its_own_place() {
    scene(|s| {
        s.file("shop/.mcp.json", config("stock", "bun server.ts"));
        s.file(".claude.json", config("anywhere", "python3 main.py"));
        let within = |line: &str, folder: &str| piped(line).within(&s.home.join(folder));
        let server = within("bun server.ts", "shop");
        s.orphan(&[
            &server,
            &within("bun server.ts", "blog"),
            &within("bun server.ts", "shop/admin"),
            &within("python3 main.py", "blog"),
        ]);
        s.sweep("", &[&server]).says("stock");
    });
}

#[test]
fn the_last_process_of_a_tree_keeps_its_name() {
    scene(|s| {
        s.file(".claude.json", config("foo", &format!("npx -y {MEMORY}@2025.1.0")));
        let plugin = s.file(
            ".claude/plugins/cache/m/chat/1/.mcp.json",
            config("chat", "bun run --cwd ${CLAUDE_PLUGIN_ROOT} --silent start"),
        );
        s.file(
            ".claude/plugins/cache/m/chat/1/package.json",
            r#"{"scripts": {"start": "bun install && bun server.ts"}}"#,
        );
        let (node, bun) = (s.memory(), piped("bun server.ts").within(plugin.parent().unwrap()));
        s.orphan(&[&node, &bun]);
        s.kill(&node);
        s.kill(&node.children[0]);
        s.sweep("--server foo", &[&node]);
        s.sweep("--server chat", &[&bun]).says("plugin:chat:chat");
    });
}

#[test]
fn every_entry_that_fits_is_shown_and_accepted() {
    scene(|s| {
        s.file(".claude.json", config("git", "uvx mcp-server-git"));
        s.file(".cursor/mcp.json", config("repo", "uvx mcp-server-git==1.0"));
        let (leaked, of_cursor) = (s.uvx("mcp-server-git"), s.uvx("mcp-server-git"));
        s.start(&host("cursor", &[&of_cursor]));
        s.orphan(&[&leaked]);
        s.run("list").says("git, repo orphaned");
        s.run("configs").says("git 1 running").says("repo 2 running");
        s.run("configs --verbose").says(".codex/config.toml (not there)");
        s.sweep("--server git --exclude repo", &[]);
        s.sweep("--server git --include-active --yes", &[&leaked]);
        s.sweep("--server git", &[]).says("in a host's config, but no copy of it is running");
    });
}

#[test]
fn a_config_never_makes_a_held_wire_an_orphan() {
    scene(|s| {
        s.file(".claude.json", config("plain", "npx plain"));
        let server = s.npx("plain", "plain", &[]).hung_up(HangUp::Input);
        s.start(&host("claude", &[&server]));
        s.kill(&server);
        s.sweep("--server plain", &[]).says("active");
    });
}

#[test]
fn hosts_point_to_configs_by_variable_and_on_their_command_lines() {
    scene(|s| {
        s.file("elsewhere/.claude.json", config("moved", "tool-a"));
        s.file("extra.json", config("by-file", "tool-b"));
        s.file(".openclaw/openclaw.json", "{mcp: {$include: './more.json5'}}");
        s.file(
            ".openclaw/more.json5",
            "{$include: 'openclaw.json', servers: {included: {command: 'tool-f'}}}",
        );
        let servers = ["a", "b", "c", "d", "e", "f"].map(|letter| piped(&format!("tool-{letter}")));
        let claude = format!("claude --mcp-config extra.json '{}'", config("inline", "tool-c"));
        s.start(&host(&claude, &[&servers[1], &servers[2]]));
        s.start(&host(
            "codex -c mcp_servers.override.command=old -c mcp_servers.override.command=tool-d",
            &[&servers[3]],
        ));
        s.start(
            &host("opencode", &[&servers[4]])
                .env("OPENCODE_CONFIG_CONTENT", r#"{"mcp": {"content": {"command": ["tool-e"]}}}"#),
        );
        s.orphan(&[&servers[0].clone().env("CLAUDE_CONFIG_DIR", s.home.join("elsewhere")), &servers[5]]);
        let list = s.json("list");
        assert_eq!(
            servers.map(|server| s.row_in(&list, &server)["name"].clone()),
            ["moved", "by-file", "inline", "override", "content", "included"]
        );
    });
}

#[test]
fn a_config_names_only_its_owners_processes() {
    scene_with(Isolation::Root, |s| {
        s.file(".claude.json", config("roots", "tool-r"));
        for file in [
            s.file("alice/.claude.json", config("hers", "tool-a")),
            s.file("shared/.mcp.json", config("shared", "tool-s")),
        ] {
            std::os::unix::fs::chown(file, Some(ALICE), None).unwrap();
        }
        let start = |line: &str| piped(line).env("HOME", s.home.join("alice")).within(&s.home.join("shared"));
        let hers = [start("tool-a"), start("tool-s")];
        s.orphan_of(ALICE, &hers.each_ref());
        s.orphan_of(BOB, &[&start("tool-a"), &start("tool-s"), &piped("tool-r")]);
        s.orphan(&[&start("tool-a"), &start("tool-s")]);
        s.sweep("", &hers.each_ref()).says("hers").says("shared");
    });
}

fn profile(s: &Stage, name: &str, packages: &[&str]) {
    let entries: String = packages
        .iter()
        .map(|package| format!("  {package}:\n    command: uvx\n    args: [{package}]\n"))
        .collect();
    s.file(&format!(".hermes/{name}/config.yaml"), format!("mcp_servers:\n{entries}"));
}

#[test]
fn a_scope_ends_one_profile_and_spares_what_fits_several() {
    scene(|s| {
        profile(s, ".", &["home-mcp"]);
        profile(s, "profiles/work", &["work-mcp", "shared-mcp"]);
        profile(s, "profiles/play", &["play-mcp", "shared-mcp"]);
        let [home, work, play, shared] =
            ["home-mcp", "work-mcp", "play-mcp", "shared-mcp"].map(|name| s.uvx(name));
        s.start(&host(HERMES, &[&home, &work, &play, &shared]));
        s.start(&host("claude", &[&s.uvx("work-mcp")]));
        s.sweep("--scope work --include-active --yes", &[&work]).says("fits several profiles (play, work)");
        s.sweep("--profile default --include-active --yes", &[&home]);
        s.sweep("--scope work --scope play --include-active --yes", &[&play, &shared]);
    });
}

#[test]
fn a_log_a_variable_or_a_flag_settles_the_profile() {
    scene(|s| {
        profile(s, "profiles/work", &["shared-mcp"]);
        profile(s, "profiles/play", &["shared-mcp"]);
        let logging = |name: &str| Proc {
            stderr: Some(s.file(&format!(".hermes/profiles/{name}/logs/mcp-stderr.log"), "")),
            ..s.uvx("shared-mcp")
        };
        let (by_log, by_variable, by_flag) = (logging("work"), s.uvx("shared-mcp"), s.uvx("shared-mcp"));
        s.orphan(&[&by_log, &logging("play")]);
        s.start(&host(HERMES, &[&by_variable]).env("HERMES_HOME", s.home.join(".hermes/profiles/work")));
        s.start(&host("hermes -p work gateway run", &[&by_flag]));
        s.start(&host("hermes -p play gateway run", &[&s.uvx("shared-mcp")]));
        s.sweep("--scope work --include-active --yes", &[&by_log, &by_variable, &by_flag]);
    });
}

#[test]
fn an_entry_does_not_fit_every_use_of_a_tool() {
    scene(|s| {
        for (file, line) in [
            (".claude.json", "sh -c 'notes | tee /tmp/log'"),
            (".cursor/mcp.json", "make run"),
            (".lmstudio/mcp.json", "acme ${MODE:-bridge}"),
            (".gemini/settings.json", "docker exec -i ${BOX} ${COMMAND}"),
        ] {
            s.file(file, config("foo", line));
        }
        let servers = [piped("notes"), piped("acme bridge")];
        s.orphan(&servers.each_ref());
        s.orphan(
            &["tee /tmp/log", "make run", "acme backup", "docker exec -i db pg_dumpall"]
                .map(piped)
                .each_ref(),
        );
        s.sweep("", &servers.each_ref());
    });
}

#[test]
fn entries_that_differ_only_in_a_variable_are_no_copies_of_each_other() {
    scene(|s| {
        let entry = |url: &str| json!({"command": "db-mcp", "env": {"URL": url}});
        s.file(
            ".claude.json",
            json!({"mcpServers": {"prod": entry("${PROD}"), "dev": entry("${DEV}"), "local": entry("here")}})
                .to_string(),
        );
        let servers = ["one", "two", "here"].map(|url| piped("db-mcp").env("URL", url));
        s.start(&host("claude", &servers.each_ref()));
        s.sweep("--keep-newest 1 --include-active --yes", &[]);
        s.sweep("--server local --include-active --yes", &[&servers[2]]);
    });
}
