//! Root neither reads nor writes, through another user's link, what that user could not.

use std::fs;
use std::os::unix::fs::{PermissionsExt, chown, lchown, symlink};
use std::path::{Path, PathBuf};

use serde_json::json;

use crate::support::isolation::Isolation::Root;
use crate::support::*;
use crate::{scene, scene_with};

const USER: u32 = 54321;

fn config(name: &str) -> String {
    json!({"mcpServers": {name: {"command": "tool"}}}).to_string()
}

fn with_mode(path: PathBuf, mode: u32) -> PathBuf {
    fs::set_permissions(&path, fs::Permissions::from_mode(mode)).unwrap();
    path
}

fn users(path: PathBuf) -> PathBuf {
    chown(&path, Some(USER), None).unwrap();
    path
}

fn users_link(s: &Stage, name: &str, target: &Path) {
    let link = s.file(name, "");
    fs::remove_file(&link).unwrap();
    symlink(target, &link).unwrap();
    lchown(&link, Some(USER), None).unwrap();
}

/// Runs in `their`, which is also its home.
fn start_users_process(s: &Stage) {
    let home = s.home.join("their");
    s.start(&host("claude", &[]).owned_by(USER).within(&home).env("HOME", &home));
}

#[test]
fn a_users_link_or_include_reads_only_what_the_user_could() {
    scene_with(Root, |s| {
        let secret = with_mode(s.file("secret.json", config("planted")), 0o600);
        let hidden = s.file("private/mcp.json", config("planted"));
        let private = with_mode(s.home.join("private"), 0o700);
        symlink(&secret, s.home.join("roots-link.json")).unwrap();
        users_link(s, "their/.claude.json", &secret);
        users_link(s, "their/.gemini/settings.json", &hidden);
        users_link(s, "their/.cursor", &private);
        users_link(s, "their/.qwen/settings.json", &s.home.join("roots-link.json"));
        users(s.file("their/.openclaw/openclaw.json", json!({"$include": secret}).to_string()));
        users(s.file("their/.hermes/config.yaml", "model: x"));
        users_link(s, "their/.hermes/spawn-ledger.json", &secret);

        users_link(
            s,
            "their/.lmstudio/mcp.json",
            &with_mode(s.file("open.json", config("everyones")), 0o644),
        );
        let own = with_mode(users(s.file("dotfiles/mcp.json", config("their-own"))), 0o600);
        users_link(s, "their/.kiro/settings/mcp.json", &own);
        start_users_process(s);

        let output = s.run("configs").exited(0).never_says("planted").says("everyones").says("their-own");
        for file in [".claude.json", ".gemini", ".cursor", ".qwen", "secret.json", "spawn-ledger"] {
            let is_its_warning =
                |line: &str| line.contains(file) && line.contains("another user's symbolic link");
            assert!(output.err.lines().any(is_its_warning), "{file}: {}", output.err);
        }
        s.run("configs --host-config roots-link.json").says("planted");
    });
}

#[test]
fn a_users_link_does_not_fetch_what_root_has_read_for_itself() {
    scene_with(Root, |s| {
        users_link(s, "their/.claude.json", &with_mode(s.file(".claude.json", config("roots")), 0o600));
        start_users_process(s);
        let configs = s.json("configs");
        assert_eq!(configs["configs"].to_string().matches(r#""name":"roots""#).count(), 1, "{configs}");
    });
}

#[test]
fn a_users_link_writes_only_what_the_user_could() {
    scene_with(Root, |s| {
        let precious = s.file("etc/precious", "kept");
        users_link(s, "file", &precious);
        users_link(s, "dangling", &s.home.join("etc/new"));
        users_link(s, "folder", &s.home.join("etc"));
        users_link(s, "kernels", Path::new("/proc/self/cwd/etc/precious"));
        symlink("file", s.home.join("roots")).unwrap();
        for path in ["file", "dangling", "folder/precious", "folder/new", "kernels", "roots"] {
            for line in [format!("snapshot --output {path}"), format!("run --report {path} -- touch ran")] {
                assert_ne!(s.run(&line).says("another user's symbolic link").status, 0);
            }
        }
        assert_eq!(fs::read_to_string(precious).unwrap(), "kept");
        assert_eq!(s.home.join("etc").read_dir().unwrap().count(), 1);
        assert!(!s.home.join("ran").exists());

        let own = users(s.file("their/own", ""));
        users_link(s, "to-own", &own);
        users_link(s, "to-their", &users(s.home.join("their")));
        for (path, written) in [("to-own", own), ("to-their/new", s.home.join("their/new"))] {
            s.run(&format!("snapshot --output {path}")).exited(0);
            assert!(fs::read_to_string(written).unwrap().starts_with('{'));
        }
    });
}

#[test]
fn a_report_swapped_for_a_link_during_the_run_is_not_written() {
    scene_with(Root, |s| {
        let precious = s.file("precious", "kept");
        users_link(s, "trap", &precious);
        s.run("run --report report -- mv trap report").says("another user's symbolic link");
        assert_eq!(fs::read_to_string(precious).unwrap(), "kept");
    });
}

#[test]
fn the_callers_own_links_are_written_through() {
    scene(|s| {
        let target = s.file("target", "x".repeat(100_000));
        symlink(&target, s.home.join("link")).unwrap();
        s.run("snapshot --output link").exited(0);
        assert!(s.home.join("link").is_symlink());
        serde_json::from_slice::<serde_json::Value>(&fs::read(target).unwrap()).unwrap();
        assert!(s.run("run --report /dev/stdout -- true").exited(0).out.starts_with('{'));
    });
}

#[test]
fn a_report_to_stdout_comes_after_what_its_file_already_holds() {
    scene(|s| {
        let log = s.file("log", "earlier\n");
        s.shell("mcpreap run --report /dev/stdout -- echo passed >> log").exited(0);
        assert!(fs::read_to_string(log).unwrap().starts_with("earlier\npassed\n{"));
    });
}

#[test]
fn a_users_link_lends_no_name_from_a_manifest_that_the_user_could_not_read() {
    scene_with(Root, |s| {
        for (package, mode) in [("planted", 0o600), ("everyones", 0o644)] {
            let manifest = json!({"name": format!("{package}-mcp"), "bin": "index.js"}).to_string();
            with_mode(s.file(&format!("{mode}/package.json"), manifest), mode);
            users_link(s, &format!("their/{mode}.js"), &s.file(&format!("{mode}/index.js"), ""));
            let script = s.home.join(format!("their/{mode}.js"));
            s.orphan(&[&piped(&format!("node {}", script.display())).owned_by(USER)]);
        }
        s.run("list --json").says("everyones-mcp").never_says("planted");
    });
}
