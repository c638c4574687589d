//! Format "setup 1". The files in tests/released/setup-1/after are what the first release with `setup` made of those
//! in before/, with mcpreap installed at `INSTALLED`.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::scene_with;
use crate::setup::read;
use crate::setup_harmless::follow;
use crate::support::isolation::Isolation::Namespace;
use crate::support::*;

const INSTALLED: &str = "/usr/local/bin/mcpreap";
/// Each sample, and where its host keeps it.
const FILES: &[(&str, &str)] = &[
    ("agent.md", ".claude/agents/tester.md"),
    ("claude.json", ".claude.json"),
    ("codex.toml", ".codex/config.toml"),
    ("cursor.json", ".cursor/mcp.json"),
    ("hermes.yaml", ".hermes/config.yaml"),
    ("opencode.jsonc", ".config/opencode/opencode.jsonc"),
];

fn sample(folder: &str, name: &str) -> String {
    read(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/released/setup-1").join(folder).join(name))
}

fn install_samples(s: &Stage, mcpreap: &str) {
    for (name, place) in FILES {
        s.file(place, sample("after", name).replace(INSTALLED, mcpreap));
    }
}

#[track_caller]
fn assert_restored(s: &Stage) {
    for (name, place) in FILES {
        assert_eq!(read(&s.home.join(place)), sample("before", name), "{name}");
    }
}

#[test]
fn the_undo_restores_every_byte() {
    scene_with(Namespace, |s| {
        install_samples(s, INSTALLED);
        s.run("setup --undo --yes").exited(0).says("Unwrapped 12 servers in 6 files");
        assert_restored(s);
    });
}

#[test]
fn each_entry_starts_its_server_with_its_arguments() {
    scene_with(Namespace, |s| {
        for program in ["bin/ready", "bin/npx"] {
            let script = s.file(program, "#!/bin/sh\nprintf '%s|' \"${0##*/}\" \"$@\"\n");
            fs::set_permissions(script, fs::Permissions::from_mode(0o755)).unwrap();
        }
        install_samples(s, MCPREAP);
        let plan = crate::setup::document(s.run("setup --undo --dry-run --json --show-secrets").exited(0));
        let start = |entry: &serde_json::Value| {
            let words: Vec<String> = serde_json::from_value(entry["before"].clone()).unwrap();
            assert_eq!(words[..2], [MCPREAP, "wrap"]);
            let line = shlex::try_join(words.iter().map(String::as_str)).unwrap();
            let answer = s.shell(&format!("PATH=$HOME/bin:$PATH {line}")).exited(0).out;
            format!("{} {answer}", entry["name"].as_str().unwrap())
        };
        let mut answers: Vec<String> = plan["servers"].as_array().unwrap().iter().map(start).collect();
        answers.sort();
        let expected = [
            "alone ready|",
            "far ready|far|",
            "first ready|shared|",
            "inline ready|",
            "line ready|--stdio|",
            "line-with-args ready|last|",
            "list ready|--stdio|",
            "literal ready|",
            "local ready|",
            "second ready|shared|",
            "vetted npx|-y|notes-mcp|",
            "with-args ready|--|two words|",
        ];
        assert_eq!(answers, expected);
    });
}

#[test]
fn entries_that_would_be_skipped_stay_wrapped_until_the_suggested_command_is_run() {
    scene_with(Namespace, |s| {
        install_samples(s, MCPREAP);
        let output = s.run("setup --yes").exited(0).says("12 servers already wrapped");
        follow(s, &output, "--undo --host hermes --server vetted").says("Unwrapped 1 server");
        follow(s, &output, "--undo --host codex --server far").says("Unwrapped 1 server");
        s.run("setup --yes").exited(0).says("10 servers already wrapped").never_says("earlier");
        s.run("setup --undo --yes").exited(0);
        assert_restored(s);
    });
}

#[test]
fn a_path_that_is_gone_is_replaced_unless_another_machine_runs_it() {
    scene_with(Namespace, |s| {
        install_samples(s, "/gone/mcpreap");
        s.run("setup --yes").exited(0).says("Wrapped 11 servers");
        assert!(
            read(&s.home.join(".codex/config.toml"))
                .contains("[mcp_servers.far]\ncommand = \"/gone/mcpreap\"")
        );
        s.run("setup --undo --yes").exited(0);
        assert_restored(s);
    });
}
