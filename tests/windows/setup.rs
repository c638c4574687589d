//! `setup`, its undo, and what `doctor` says of the entries.

use std::fs::{self, File};
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use windows_sys::Win32::Storage::FileSystem::{FILE_SHARE_DELETE, FILE_SHARE_READ, FILE_SHARE_WRITE};

use crate::support::*;

/// Writes a config with these entries, alone in its folder.
fn config(stage: &Stage, entries: Value) -> PathBuf {
    stage.file("my project/mcp.json", format!("{:#}", json!({"mcpServers": entries})))
}

fn line(options: &str, file: &Path) -> String {
    format!("setup --yes --no-config --host-config {} {options}", quoted(file))
}

/// The command and arguments of one entry.
fn entry(file: &Path, name: &str) -> Vec<String> {
    let text = fs::read_to_string(file).unwrap();
    let document: Value = serde_json::from_str(text.trim_start_matches('\u{feff}')).unwrap();
    let entry = &document["mcpServers"][name];
    let words = [&entry["command"]].into_iter().chain(entry["args"].as_array().into_iter().flatten());
    words.map(|word| word.as_str().unwrap().to_owned()).collect()
}

fn is_mcpreap(path: &str) -> bool {
    fs::canonicalize(path).unwrap() == fs::canonicalize(MCPREAP).unwrap()
}

/// Runs a copy of mcpreap that lies at this path below the scene's folder.
fn run_copy(stage: &Stage, path: &str, line: &str) -> Output {
    let copy = stage.file(stage.root.join(path), fs::read(MCPREAP).unwrap());
    let mut command = Command::new(copy);
    stage.prepare(command.args(stage.arguments(line)).stdin(Stdio::null()));
    command.output().unwrap().into()
}

#[test]
fn every_form_is_wrapped_once_and_restored_to_the_byte() {
    scene(|s| {
        let entries = json!({"mcpServers": {
            "npx": {"command": "npx", "args": ["-y", "a"]},
            "cmd": {"command": "cmd", "args": ["/c", "npx", "-y", "a", "%USERPROFILE%"]},
            "path": {"command": r"C:\Program Files\nodejs\node.exe", "args": [r"C:\my servers\a.js"]},
            "alone": {"command": r"C:\tools\a.exe"},
            "line": {"command": "cmd /c npx -y a"},
        }});
        let before = format!("\u{feff}{entries:#}\n").replace('\n', "\r\n");
        let file = s.file("mcp.json", &before);
        s.run(&line("", &file)).exited(0).says("Wrapped 5 servers").says("is in a build folder");
        assert_eq!(entry(&file, "cmd")[1..], ["wrap", "--", "cmd", "/c", "npx", "-y", "a", "%USERPROFILE%"]);
        assert_eq!(entry(&file, "path")[3], r"C:\Program Files\nodejs\node.exe");
        assert!(is_mcpreap(&entry(&file, "alone")[0]));
        assert!(is_mcpreap(entry(&file, "line")[0].strip_suffix(" wrap -- cmd /c npx -y a").unwrap()));
        let wrapped = fs::read_to_string(&file).unwrap();
        assert!(wrapped.starts_with('\u{feff}') && !wrapped.replace("\r\n", "").contains('\n'));

        fs::write(&file, wrapped.replace("mcpreap.exe", "McpReap.EXE")).unwrap();
        s.run(&line("", &file)).exited(0).says("5 servers already wrapped");
        s.run(&line("--undo", &file)).exited(0).says("Unwrapped 5 servers");
        assert_eq!(fs::read_to_string(&file).unwrap(), before);
    });
}

#[test]
fn toml_yaml_and_utf16_get_a_path_with_backslashes() {
    scene(|s| {
        let json = "\u{feff}{\"mcpServers\": {\"a\": {\"command\": \"uvx\", \"args\": [\"é\"]}}}";
        for (name, before) in [
            ("a.toml", b"[mcp_servers.a]\r\ncommand = 'C:\\tools\\new.exe'\r\nargs = ['x']\r\n".to_vec()),
            ("a.yaml", b"mcp_servers:\r\n  a:\r\n    command: C:\\tools\\new.exe\r\n".to_vec()),
            ("a.json", json.encode_utf16().flat_map(u16::to_le_bytes).collect()),
        ] {
            let file = s.file(name, &before);
            s.run(&line("", &file)).exited(0).says("Wrapped 1 server");
            s.run(&line("--undo", &file)).exited(0).says("Unwrapped 1 server");
            assert_eq!(fs::read(&file).unwrap(), before);
        }
    });
}

#[test]
fn a_wrapped_shim_gets_its_arguments_with_or_without_cmd() {
    scene(|s| {
        for (name, prefix) in [("plain", &[][..]), ("through", &["cmd", "/c"])] {
            let server = process("node").habit(Habit::ExitsAtEof);
            s.shim(&s.bin, name, &server);
            s.install(&server);
            s.file(s.bin.join(name), "#!/bin/sh\n");
            let words = [prefix, &[name, "-y", r"C:\my files"]].concat();
            let file = config(s, json!({"a": {"command": words[0], "args": words[1..]}}));
            s.run(&line("", &file)).exited(0).says("Wrapped 1 server");
            let wrapped = entry(&file, "a");
            let mut command = Command::new(&wrapped[0]);
            s.prepare(command.args(&wrapped[1..]).stdin(Stdio::piped()).stdout(Stdio::piped()));
            let wrap = command.spawn().unwrap();
            assert_eq!(s.args(&server), ["-y", r"C:\my files"]);
            assert!(wrap.wait_with_output().unwrap().status.success());
        }
    });
}

#[test]
fn an_entry_that_would_not_work_behind_wrap_is_skipped() {
    scene(|s| {
        s.file(s.bin.join("notes.ps1"), "");
        let script = s.file("my servers/start", "#!/usr/bin/env node\n");
        let explorer = std::path::Path::new(&std::env::var("SystemRoot").unwrap()).join("explorer.exe");
        for (words, reason) in [
            (&["WSL.exe", "node", "a.js"][..], "runs in WSL"),
            (&["cmd", "/c", "wsl", "npx", "a"], "runs in WSL"),
            (&[r"C:\servers\a.py"], "a.py is a script"),
            (&[script.to_str().unwrap()], "start is a script"),
            (&["notes"], "notes is a script"),
            (&["npx", "a", r"%USERPROFILE%\notes"], "put cmd /c before"),
            (&[r"%LOCALAPPDATA%\a.exe"], "put cmd /c before"),
            (&["call", "npx", "a"], "put cmd /c before"),
            (&[explorer.to_str().unwrap(), "a"], "runs without a console"),
        ] {
            let file = config(s, json!({"a": {"command": words[0], "args": words[1..]}}));
            s.run(&line("", &file)).exited(0).says(reason).says("1 server skipped");
            assert_eq!(entry(&file, "a"), words);
        }
    });
}

#[test]
fn an_entry_with_a_path_of_its_own_is_wrapped_only_if_wrap_would_find_its_command() {
    scene(|s| {
        for (command, said) in [("node", "does not lead to node"), ("cmd", "1 server")] {
            let file =
                config(s, json!({"a": {"command": command, "args": ["a"], "env": {"Path": r"C:\tools"}}}));
            s.run(&line("", &file)).exited(0).says(said);
            assert_eq!(entry(&file, "a").contains(&"wrap".to_owned()), command == "cmd");
        }
        let mut wrap = s.command("wrap -- cmd /c exit 7");
        assert_eq!(wrap.env("PATH", r"C:\tools").status().unwrap().code(), Some(7));
    });
}

#[test]
fn a_hosts_malware_check_is_kept_under_any_spelling_of_the_command() {
    scene_on_disposable_machine(|s| {
        let text = "mcp_servers:\n  a:\n    command: C:\\nodejs\\NPX.cmd\n    args: [a]\n";
        let file = s.file(".hermes/config.yaml", text);
        s.run("setup --yes").exited(0).says("checks a package for malware");
        assert_eq!(fs::read_to_string(file).unwrap(), text);
    });
}

#[test]
fn a_file_that_vs_code_syncs_is_skipped() {
    scene_on_disposable_machine(|s| {
        let text = json!({"servers": {"a": {"command": "npx", "args": ["a"]}}}).to_string();
        s.file(s.app_data.join(r"Code\User\mcp.json"), text);
        s.file(s.app_data.join(r"Code\User\sync\mcp\last.json"), "");
        s.run("setup --yes").exited(0).says("syncs this file").says("1 server skipped");
    });
}

#[test]
fn a_config_in_app_data_is_the_users_own() {
    scene_on_disposable_machine(|s| {
        let text = json!({"mcpServers": {"a": {"command": "npx", "args": ["a"]}}}).to_string();
        let file = s.file(s.app_data.join(r"Claude\claude_desktop_config.json"), text);
        s.file(s.app_data.join(r"Claude\.git"), "");
        let rules = "[[protect]]\nname = \"a\"\n";
        let elsewhere = s.file("elsewhere.toml", rules);
        s.run(&format!("setup --yes --config {}", quoted(elsewhere))).exited(2).says(r"%APPDATA%\mcpreap");
        s.file(s.app_data.join(r"mcpreap\config.toml"), rules);
        s.run("setup --yes").exited(0).says("Restart claude-desktop");
        assert!(is_mcpreap(&entry(&file, "a")[0]));
    });
}

#[test]
fn a_locked_or_read_only_config_is_left_whole() {
    scene(|s| {
        let file = config(s, json!({"a": {"command": "npx", "args": ["a"]}}));
        let before = fs::read(&file).unwrap();
        let assert_whole = || {
            assert_eq!(fs::read(&file).unwrap(), before);
            assert_eq!(file.parent().unwrap().read_dir().unwrap().count(), 1);
        };
        let share_all = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
        for (is_writer, sharing) in [(false, 0), (false, FILE_SHARE_READ), (true, share_all)] {
            let held = File::options().read(true).write(is_writer).share_mode(sharing).open(&file).unwrap();
            s.run(&line("", &file)).exited(1).says("another program");
            drop(held);
            assert_whole();
        }
        let writable = file.metadata().unwrap().permissions();
        let mut read_only = writable.clone();
        read_only.set_readonly(true);
        fs::set_permissions(&file, read_only).unwrap();
        s.run(&line("", &file)).exited(1).says("is read-only");
        assert_whole();
        fs::set_permissions(&file, writable).unwrap();
        s.run(&line("", &file)).exited(0);
    });
}

#[test]
fn a_folder_with_a_space_is_written_by_its_short_name() {
    scene(|s| {
        let file = config(s, json!({"a": {"command": "npx", "args": ["a"]}}));
        let output = run_copy(s, r"Ann Marie\mcpreap.exe", &line("", &file)).exited(0);
        let wrapper = &entry(&file, "a")[0];
        assert!(fs::canonicalize(wrapper).unwrap().ends_with(r"Ann Marie\mcpreap.exe"));
        // A drive may have no short names.
        assert_eq!(wrapper.contains(' '), output.err.contains("has a space"));
        run_copy(s, r"R&D\mcpreap.exe", &line("", &file)).exited(2).says("could misread this path");
    });
}

#[test]
fn doctors_command_mends_an_entry_and_does_not_name_the_home() {
    scene(|s| {
        let gone = s.home.join(r"bin\mcpreap.exe");
        let file = config(s, json!({"R&D 100%": {"command": gone, "args": ["wrap", "--", "npx", "a"]}}));
        let doctor = format!("doctor --json --no-config --host-config {}", quoted(&file));
        let output = s.run(&doctor).exited(1).never_says(s.root.file_name().unwrap().to_str().unwrap());
        let document = output.document("doctor");
        let finding =
            document["findings"].as_array().unwrap().iter().find(|one| one["check"] == "entries").unwrap();
        assert!(finding["message"].as_str().unwrap().contains(r"~\bin\mcpreap.exe is gone"), "{finding}");

        let mut shell = Command::new("cmd.exe");
        s.prepare(shell.raw_arg(format!("/d /c {} --yes", finding["command"].as_str().unwrap())));
        Output::from(shell.output().unwrap()).exited(0);
        assert!(is_mcpreap(&entry(&file, "R&D 100%")[0]));
    });
}
