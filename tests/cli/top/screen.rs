//! What `top` draws, and the keys that change it.

use super::*;
use crate::support::isolation::Isolation;
use crate::support::*;
use crate::{scene, scene_with};

#[test]
fn without_a_terminal_it_points_to_list_and_watch() {
    scene(|s| {
        s.run("top").exited(2).says("needs a terminal").says("mcpreap list mcpreap watch");
        let mut screen = Screen::open(s.command("top --json"));
        screen.await_text("mcpreap list --json mcpreap watch --json");
        assert_eq!(screen.await_exit(), Some(2));
    });
}

#[test]
fn it_shows_the_groups_of_list_and_follows_changes() {
    scene_with(Isolation::Namespace, |s| {
        let screen = top(s, LIVE);
        screen.await_text("No MCP servers are running.");
        let session = host("claude", &[&piped("mcp-server-git"), &piped("mcp-server-git")]);
        s.start(&session);
        s.orphan(&[&piped("mcp-server-time")]);
        screen.await_text("1 orphaned, 2 active");
        screen.await_text("mcp-server-git ×2 active");
        screen.await_text("mcp-server-time orphaned");
        screen.await_text("█");
        // The memory at the end of a heading may differ from one scan to the next.
        let list = s.run("list").out;
        for word in ["no host", &format!("({})", s.pid(&session))] {
            let (heading, _memory) = row(&list, word).rsplit_once(' ').unwrap();
            screen.await_text(heading);
        }
        s.kill(&session);
        screen.await_text("3 orphaned");
    });
}

#[test]
fn cpu_and_idle_time_tell_a_working_server_from_a_waiting_one() {
    scene_with(Isolation::Namespace, |s| {
        let working =
            piped("mcp-server-git").above(&[&process("helper").habit(Habit::Churns).habit(Habit::Works)]);
        s.start(&host("claude", &[&working, &piped("mcp-server-time")]));
        let figures = |text: &str, name: &str| -> Option<(u32, u32)> {
            let mut words = row(text, name).split(' ').skip_while(|word| !word.ends_with('%'));
            Some((
                words.next()?.strip_suffix('%')?.parse().ok()?,
                words.next()?.strip_suffix('s')?.parse().ok()?,
            ))
        };
        top(s, LIVE).await_that("one has worked while the other was idle", |text| {
            matches!(figures(text, "server-git"), Some((1.., 0)))
                && matches!(figures(text, "server-time"), Some((0, 2..)))
        });
        let screen = top(s, &format!("{LIVE} --idle-for 2s"));
        screen.await_that("only the idle one is shown", |text| {
            text.contains("server-time") && !text.contains("server-git")
        });
    });
}

#[test]
fn keys_move_fold_sort_filter_and_open() {
    scene_with(Isolation::Namespace, |s| {
        let memory = s.memory();
        let copies = [piped("mcp-server-git"), piped("mcp-server-git")];
        s.start(&host("claude", &[&memory, &copies[0], &copies[1], &piped("alpha-mcp-server")]));
        let mut screen = top(s, FROZEN);
        go_to(&screen, "server-git");
        screen.press(LEFT);
        screen.await_that("the session is folded", |text| {
            text.contains("> ▸ claude") && !text.contains("server-git")
        });
        screen.press(RIGHT);
        screen.await_text("×2");
        screen.press("c");
        screen.await_text(&format!("mcp-server-git active {} ", s.pid(&copies[1])));

        let is_first = |text: &str, name: &str| text.lines().nth(2).unwrap().contains(name);
        screen.press("s");
        screen.await_that("the largest is first", |text| {
            text.contains("by memory") && is_first(text, "@model")
        });
        screen.press("sss");
        screen.await_that("names are in order", |text| {
            text.contains("by name")
                && text.find("alpha").is_some_and(|alpha| Some(alpha) < text.find("server-git"))
        });
        screen.press("s/MEMORY\r");
        screen.await_that("one row is left", |text| text.contains("1 of 4 fit") && !text.contains("alpha"));

        screen.press("j\r");
        screen.await_text("evidence:");
        screen.await_text("can write to its wire");
        screen.await_text(&format!("{} launcher npm exec", s.pid(&memory)));
        screen.await_text(&format!("{} server node", s.pid(memory.leaf())));
        screen.press("q");
        screen.await_text("1 of 4 fit");
        screen.press(ESCAPE);
        screen.await_text("alpha");
        screen.press("q");
        assert_eq!(screen.await_exit(), Some(0));
    });
}

#[test]
fn it_scrolls_and_survives_any_size_in_every_view() {
    scene_with(Isolation::Namespace, |s| {
        let servers: Vec<Proc> = (10..40).map(|number| piped(&format!("mcp-server-天気{number}"))).collect();
        s.start(&host("claude", &servers.iter().collect::<Vec<_>>()));
        let screen = top(s, FROZEN);
        screen.press("ssssG");
        await_cursor(&screen, "天気39");
        for (keys, last_hint) in [("", "q quit"), ("\r", "esc back"), ("q x", "n no")] {
            screen.press(keys);
            screen.await_text(last_hint);
            for (columns, rows) in
                [(1, 1), (2, 50), (200, 1), (29, 9), (30, 12), (31, 6), (0, 0), (300, 90), (80, 24)]
            {
                let written = screen.raw_output().len();
                screen.resize(columns, rows);
                screen.await_that("it has drawn again", |_| screen.raw_output().len() > written);
            }
            screen.await_text(last_hint);
        }
        // A plan that cannot be seen cannot be confirmed. Ctrl-L shows that the key before it has been read.
        screen.resize(20, 5);
        screen.await_text("Too small");
        let clearings = || screen.raw_output().matches("\x1b[2J").count();
        let before = clearings();
        screen.press("y\x0c");
        screen.await_that("it has drawn again", |_| clearings() > before);
        screen.resize(80, 24);
        screen.await_text("n no");
        s.assert_ended(&[]);
    });
}

#[test]
fn no_color_and_the_color_option_are_honoured() {
    scene_with(Isolation::Namespace, |s| {
        s.orphan(&[&s.memory()]);
        for (options, no_color, is_coloured) in
            [("", "", true), ("", "1", false), ("--color never", "", false), ("--color always", "1", true)]
        {
            let mut command = s.command(&format!("top {options}"));
            command.env("NO_COLOR", no_color);
            let screen = Screen::open(command);
            screen.await_text("q quit");
            screen.press("ox");
            screen.await_text("n no");
            let output = screen.raw_output();
            assert_eq!(
                output.contains("38;5;") || output.contains("48;5;"),
                is_coloured,
                "{options} {no_color}"
            );
        }
    });
}

#[test]
fn no_view_draws_a_foreign_escape_sequence_or_a_secret() {
    scene_with(Isolation::Namespace, |s| {
        const HOSTILE: &str = "\x1b]0;title\x07\x1b[5m\u{9b}\u{202e}";
        let config =
            serde_json::json!({"mcpServers": {format!("n{HOSTILE}"): {"command": "mcp-server-git"}}});
        s.file(".claude.json", config.to_string());
        let helper = Proc::new(["helper", HOSTILE, "--token", "Zq7wXr9tKm", "https://me:q7w@tools.example"]);
        let named = piped("mcp-server-git").above(&[&helper]);
        let by_url = piped("uv run https://tools.example/mcp_server.py?token=Zq7wXr9tKm");
        s.start(&host("claude", &[&named, &by_url]).within(&s.home.join(HOSTILE)));
        let mut screen = top(s, FROZEN);
        screen.resize(250, 50);
        screen.await_text(r"n\u{1b}]0;title");
        screen.await_text("mcp_server.py");
        for line in ["gj", "gjj"] {
            screen.press(&format!("{line}\r"));
            screen.await_text("Processes");
            screen.press("q");
            screen.await_text("q quit");
        }
        screen.press("g x");
        screen.await_text("--token ***");
        screen.press("y");
        screen.await_text("Ended 2 servers");
        screen.press("qq");
        assert_eq!(screen.await_exit(), Some(0));
        s.assert_ended(&[&named, &by_url]);
        let output = screen.raw_output();
        for forbidden in ["\x1b]", "\x07", "\x1b[5m", "\u{9b}", "\u{202e}", "q7w"] {
            assert!(!output.contains(forbidden), "{forbidden:?} is in {output:?}");
        }
    });
}
