//! Every form that `setup` edits, through real files: it gets the right words, and the undo gives back the same bytes.

use std::path::Path;

use itertools::Itertools;
use proptest::prelude::*;
use proptest::sample::select;

use super::fake::DRIVE;
use crate::config::{ConfigSources, for_tests};
use crate::hosts::edit::{EntryFilter, Goal, OwnEntries, Setup};
use crate::model::Glob;

const WRAPPER: &str = if cfg!(windows) { "C:/opt/é/mcpreap.exe" } else { "/opt/é/mcpreap" };

/// A file's name and its text, in which CMD is a command and ARGS is a list in brackets.
const LAYOUTS: &[(&str, &str)] = &[
    ("a.json", r#"{"mcpServers":{"a":{"command":CMD,"args":ARGS,"env":{"K":"é"}},"b":{"command":CMD}}}"#),
    ("a.json", "// é\n{\n\t\"servers\": {\n\t\t\"a\": {\n\t\t\t\"command\": CMD, // why\n\t\t},\n\t},\n}"),
    ("a.json", "{\"mcpServers\": {\"a\": {\n  \"args\": /* x */ ARGS,\n  \"command\": CMD\n}}}\n"),
    ("a.json", r#"{"cut": "\ud83d", "projects": {"/p/\ud83d": {"mcpServers": {"a/b": {"command": CMD}}}}}"#),
    ("a.json", r#"{"mcpServers": {"a": {"command": "lost", "command": CMD}, "u": {"url": "https://h"}}}"#),
    ("a.json", r#"{"mcp": {"a": {"command": [CMD]}, "b": {"command": [ CMD, "x", ]}}}"#),
    ("a.json", "{\"mcp\": {\"a\": {\"command\": [\n    CMD,\n    \"x\"\n]}}}"),
    (
        "a.json",
        r#"{"context_servers": {"a": {"command": {"path": CMD, "args": ARGS}}, "b": {"command": {"path": CMD}}}}"#,
    ),
    (
        "a.json",
        r#"{"mcpServers": {"a": {"transport": {"command": CMD, "args": ARGS}}, "b": {"config": {"command": CMD}}}}"#,
    ),
    (
        "a.json",
        r#"{"mcpServerCommand": "npx -y a", "mcpServers": {"b": {"command": "uvx 'b c'", "args": ARGS}}}"#,
    ),
    ("a.json", r#"{"name": "a", "command": CMD, "args": ARGS}"#),
    ("a.json5", "{mcp: {servers: {a: {command: CMD, args: ARGS}, b: {command: 'x'}}}}"),
    (
        "a.toml",
        "# é\n[mcp_servers.a]\n  command = CMD # why\n  args = ARGS\n[x]\n[mcp_servers.a.env]\nK = 'v'\n",
    ),
    ("a.toml", "[mcp_servers.\"a.b\"]\nenabled = false\ncommand=CMD"),
    (
        "a.toml",
        "mcp_servers.a.command = CMD\nmodel = 1\nmcp_servers.b.command = 'x'\nmcp_servers.b.args = ARGS\n",
    ),
    ("a.toml", "[mcp_servers]\na = { command = CMD }\nb = {args=ARGS,command=\"\"\"x\"\"\"}\n"),
    ("a.yaml", "# é\nmcp_servers:\n  a:\n    command: CMD  # why\n    args: ARGS\n  b:\n    command: CMD\n"),
    ("a.yaml", "extensions:\n  a:\n    args:\n    - -y # why\n    - 8080\n    cmd: CMD\n  b:\n    cmd: x"),
    (
        "a.yaml",
        "mcpServers:\n  - command: CMD\n    name: a\n  - name: b\n    command: x\n    args:\n      -   'y'\n",
    ),
    ("a.yaml", "---\nmcp_servers: {a: {command: CMD, args: ARGS}, b: {command: x}}\n"),
    ("a.yaml", "mcp_servers:\n  a:\n    command: ${HOME}/a,b\n    args: ARGS\n  b:\n    command: npx -y b\n"),
    (
        "a.yaml",
        "base: &base\n  command: CMD\nmcp_servers:\n  a: *base\n  b:\n    <<: *base\n    args: ARGS\n",
    ),
    ("a.yaml", "x: &x ARGS\nmcp_servers:\n  a: {command: &c CMD, args: *x}\n  b: {command: *c, args: *x}\n"),
    ("a.md", "---\nmcpServers:\n  - other\n  - a:\n      command: CMD\n---\ncommand: prose\n"),
    ("mcp", "[mcp_servers.a]\ncommand = CMD\n"),
];
const COMMANDS: &[&str] = &[r#""npx""#, "'uvx'", r#""/opt/\u00e9/a""#, r#""${HOME}/bin/天""#, r#""wrap""#];
const ARGUMENTS: &[&str] = &[r#""-y""#, r#""--""#, r#""""#, "8080", "true", r#""a, \"b\" # ]""#, "'é'"];
/// What opens a list, parts its items, and closes it.
const BRACKETS: &[[&str; 3]] =
    &[["[", ",", "]"], ["[ ", ", ", " ]"], ["[\n        ", ",\n        ", "\n      ]"], ["[", ", ", ",]"]];

fn list() -> impl Strategy<Value = String> {
    (select(BRACKETS), prop::collection::vec(select(ARGUMENTS), 0..4)).prop_map(
        |([open, comma, close], items)| {
            let close = if items.is_empty() { close.trim_start_matches(',') } else { close };
            format!("{open}{}{close}", items.join(comma))
        },
    )
}

fn encodings(text: &str) -> [Vec<u8>; 4] {
    let marked = format!("\u{feff}{text}");
    let utf16 = |order: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(order).collect();
    [text.into(), marked.clone().into(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)]
}

fn entries(path: &Path) -> OwnEntries {
    let sources = ConfigSources { host_files: vec![path.to_owned()], disabled: true, explicit: None };
    OwnEntries::find(&sources, for_tests())
}

/// The file's bytes afterwards, or why it was left.
fn run(path: &Path, goal: Goal, filter: &EntryFilter) -> Result<Vec<u8>, String> {
    let mut setup = Setup::plan(entries(path), filter, goal, &[], for_tests());
    setup.carry_out();
    match setup.file_edits.iter().flat_map(|file_edit| file_edit.problems()).next() {
        Some(refusal) => Err(refusal.why),
        None => Ok(std::fs::read(path).unwrap()),
    }
}

/// Names every entry, so that none is skipped for its host's sake.
fn wrap(path: &Path) -> Result<Vec<u8>, String> {
    let servers = entries(path).all.iter().map(|(_, entry)| Glob::exactly(&entry.name)).collect();
    run(path, Goal::Wrap(WRAPPER.to_owned()), &EntryFilter { servers, ..EntryFilter::default() })
}

fn undo(path: &Path) -> Result<Vec<u8>, String> {
    run(path, Goal::Undo, &EntryFilter::default())
}

fn with_file<T>(name: &str, content: impl AsRef<[u8]>, test: impl FnOnce(&Path) -> T) -> T {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(name), content).unwrap();
    test(&folder.path().join(name))
}

fn assert_round_trip(name: &str, content: &[u8]) -> Vec<u8> {
    with_file(name, content, |path| {
        let stdio =
            || entries(path).all.into_iter().map(|(_, entry)| entry).filter(|entry| entry.url.is_none());
        let own = stdio().map(|entry| entry.command_lines().into_iter().next()).collect_vec();
        assert!(!own.is_empty());
        let wrapped = wrap(path).unwrap();
        assert_eq!(stdio().map(|entry| entry.wrapped_words()).collect_vec(), own);
        assert!(stdio().all(|entry| entry.command_lines().iter().any(|line| line[0] == WRAPPER)));
        assert_eq!(wrap(path).unwrap(), wrapped);
        assert_eq!(undo(path).unwrap(), content);
        wrapped
    })
}

proptest! {
    #![proptest_config(crate::tests::properties::seeded(600))]

    #[test]
    fn setup_wraps_every_entry_and_undo_restores_every_byte(
        (name, layout) in select(LAYOUTS),
        command in select(COMMANDS),
        args in list(),
        is_crlf in any::<bool>(),
        encoding in 0..4_usize,
    ) {
        let text = layout.replace("CMD", command).replace("ARGS", &args);
        let text = if is_crlf { text.replace('\n', "\r\n") } else { text };
        let wrapped = assert_round_trip(name, &encodings(&text)[encoding]);
        let wrapped = encoding_rs::UTF_8.decode(&wrapped).0;
        if is_crlf && text.contains('\n') {
            prop_assert!(!wrapped.replace("\r\n", "").contains('\n'));
        }
    }

    #[test]
    fn a_damaged_file_is_left_whole_or_makes_the_round_trip(
        (name, layout) in select(LAYOUTS),
        args in list(),
        place in any::<prop::sample::Index>(),
        damage in select(&["", ",", "\n", "\r", "#", "/**/", "&z ", "!!str ", "|\n        ", "? ", "[", "é", "\"", "\t"][..]),
        cut in 0..3_usize,
    ) {
        let mut characters = layout.replace("CMD", "'x'").replace("ARGS", &args).chars().collect_vec();
        let at = place.index(characters.len() - cut);
        characters.splice(at..at + cut, damage.chars());
        let text = String::from_iter(characters);
        with_file(name, &text, |path| {
            let is_complete = wrap(path).is_ok();
            if is_complete || std::fs::read_to_string(path).unwrap() != text {
                undo(path).unwrap();
            }
            assert_eq!(std::fs::read_to_string(path).unwrap(), text);
        });
    }
}

#[test]
fn many_aliases_of_one_anchor_are_edited() {
    let servers = (0..150).map(|index| format!("  s{index}: {{command: s{index}, env: *env}}\n")).join("");
    assert_round_trip("a.yaml", format!("env: &env {{K: v}}\nmcp_servers:\n{servers}").as_bytes());
}

#[test]
fn a_path_with_a_space_is_written_everywhere_but_in_a_whole_command_line() {
    let wrapper = format!("{DRIVE}/my tools/mcpreap");
    let wrap = |path: &Path| run(path, Goal::Wrap(wrapper.clone()), &EntryFilter::default());
    with_file("a.yaml", "a:\n  command: x\n", |path| {
        assert_eq!(
            wrap(path).unwrap(),
            format!("a:\n  command: {wrapper}\n  args: [\"wrap\", x]\n").as_bytes()
        );
        assert_eq!(undo(path).unwrap(), b"a:\n  command: x\n");
    });
    assert!(with_file("a.yaml", "a:\n  command: x y\n", wrap).unwrap_err().contains("would need quotes"));
}

#[test]
fn undo_works_after_a_host_has_written_the_file_anew() {
    for (name, rewritten, restored) in [
        (
            "a.yaml",
            "extensions:\n  a:\n    args:\n    - wrap\n    - --\n    - x\n    cmd: /b/mcpreap\n",
            "extensions:\n  a:\n    args: []\n    cmd: x\n",
        ),
        (
            "a.json",
            "{\"a\": {\n  \"command\": \"/b/mcpreap\",\n  \"args\": [\n    \"wrap\",\n    \"x\"\n  ]\n}}",
            "{\"a\": {\n  \"command\": \"x\"\n}}",
        ),
        (
            "a.toml",
            "[mcp_servers.a]\ncommand = '/b/mcpreap'\nargs = ['wrap', 'x', '--added']\n",
            "[mcp_servers.a]\ncommand = 'x'\nargs = ['--added']\n",
        ),
    ] {
        let rewritten = rewritten.replace("/b/", &format!("{DRIVE}/b/"));
        assert_eq!(String::from_utf8(with_file(name, &rewritten, undo).unwrap()).unwrap(), restored);
    }
}

#[test]
fn what_cannot_be_edited_safely_is_left_with_its_reason() {
    let filter = EntryFilter { excluded: vec![Glob::new("spared")], ..EntryFilter::default() };
    for (servers, why) in [
        ("  a: &a {command: x}\n  spared: *a", "more than the selected"),
        ("  spared: &a {command: x}\n  a: *a", "more than the selected"),
        ("  a: {command: x, args: &list [y]}\nother: *list", "more than the selected"),
        ("  a: {command: x, args: [!!str 1]}", "'a', which is written in a form"),
        ("  a: {command: x, args: y z}", "'a', which is written in a form"),
        ("  a: {command: x, args: &e []}\n  b: {command: y, args: *e}", "restored exactly"),
        (
            "  a:\n    command: x\n    args:\n    - &y y\n  spared: {command: x, args: [*y]}",
            "'a', which has a form",
        ),
        ("  a: {command: ~/x}", "starts with ~"),
        ("  a: {command: cd x && y}", "only a shell"),
        ("  a: {command: /no such/x}", "a path with a space"),
        ("  a: {command: My Tools/x}", "a path with a space"),
        ("  a: {command: 'x '}", "a path with a space"),
        ("  a: {command: /no/such --stdio, args: [x]}", "a path with a space"),
    ] {
        let text = format!("mcp_servers:\n{servers}\n");
        with_file("a.yaml", &text, |path| {
            let refusal = run(path, Goal::Wrap(WRAPPER.to_owned()), &filter).unwrap_err();
            assert!(refusal.contains(why), "{servers}: {refusal}");
            assert_eq!(std::fs::read_to_string(path).unwrap(), text);
        });
    }
}

#[test]
fn an_entry_that_is_left_holds_back_only_those_that_share_its_text() {
    let text = "base: &base {command: x, args: [y]}\nlist: &list [y]\nother: *list\nmcp_servers:\n  \
        first: {command: x}\n  twin1: *base\n  tilde: {command: ~/x}\n  block:\n    command: x\n    args:\n    - >-\n      y\n  \
        twin2: *base\n  shared1: {command: x, args: *list}\n  shared2: {command: y, args: *list}\n  last: {command: x}\n";
    with_file("a.yaml", text, |path| {
        wrap(path).unwrap_err();
        let all = entries(path).all.into_iter().map(|(_, entry)| entry);
        let wrapped = all.filter(|entry| entry.wrapped_words().is_some()).map(|entry| entry.name.clone());
        assert_eq!(wrapped.sorted().collect_vec(), ["first", "last", "twin1", "twin2"]);
        assert_eq!(undo(path).unwrap(), text.as_bytes());
    });
}

#[test]
fn a_command_with_spaces_and_its_own_args_is_a_path_unless_it_starts_with_a_program() {
    for (command, expected) in [
        ("./Desk Tool.app/Client", &[WRAPPER, "wrap", "--", "./Desk Tool.app/Client", "mcp"][..]),
        ("/opt/A - B/x", &[WRAPPER, "wrap", "--", "/opt/A - B/x", "mcp"]),
        ("Desk Tool", &[WRAPPER, "wrap", "--", "Desk Tool", "mcp"]),
        ("npx desk", &[&format!("{WRAPPER} wrap -- npx desk"), "mcp"]),
        ("desk --stdio", &[&format!("{WRAPPER} wrap -- desk --stdio"), "mcp"]),
    ] {
        let text = format!("[mcp_servers.a]\ncommand = '{command}'\nargs = ['mcp']\n");
        with_file("a.toml", &text, |path| {
            wrap(path).unwrap();
            assert_eq!(entries(path).all[0].1.words, expected);
            assert_eq!(undo(path).unwrap(), text.as_bytes());
        });
    }
}

#[test]
fn no_other_setting_changes_through_an_anchor() {
    for (before, entry, other) in [
        ("terminal: {volumes: &v [/a]}", "{command: x, args: *v}", "terminal.volumes"),
        ("quick: {st: {command: &c x}}", "{command: *c, args: [y]}", "quick.st.command"),
        ("hook: {command: &c x, when: start}", "{command: *c, args: [y]}", "hook.command"),
        ("tts: {by: &b {command: x, args: [z]}}", "{<<: *b, args: [y]}", "tts.by.command"),
        ("tts: &b {command: x, args: [z]}", "{<<: *b, args: [y]}", "tts.command"),
        ("base: &b {command: x}\ntts: *b", "{<<: *b, args: [y]}", "tts.command"),
        ("", "{command: &c x, args: [y], env: {path: *c}}", "mcp_servers.a.env.path"),
    ] {
        let text = format!("{before}\nmcp_servers:\n  a: {entry}\n");
        with_file("a.yaml", &text, |path| {
            let refusal = wrap(path).unwrap_err();
            assert!(refusal.contains(&format!("'{other}' would change too")), "{text}: {refusal}");
            assert_eq!(std::fs::read_to_string(path).unwrap(), text);
        });
    }
}
