//! Marking servers in `top`, and sweeping them.

use super::*;
use crate::scene_with;
use crate::support::isolation::Isolation;
use crate::support::*;

const CONFIG: &str = ".config/mcpreap/config.toml";

#[test]
fn all_orphans_are_ended_by_the_plan_of_a_dry_run_and_only_after_a_yes() {
    scene_with(Isolation::Namespace, |s| {
        let orphan = s.memory();
        s.orphan(&[&orphan]);
        s.start(&host("claude", &[&piped("mcp-server-git")]));
        let dry_run = s.run(&format!("sweep --dry-run --pid {}", s.pid(&orphan))).out;
        let mut screen = top(s, LIVE);
        screen.press("x");
        screen.await_text("Nothing is marked.");
        for refusal in ["n", "\r"] {
            screen.press("ox");
            screen.await_text("n no");
            screen.press(refusal);
            screen.await_text("q quit");
            s.assert_ended(&[]);
        }
        screen.press("x");
        let text = screen.await_text("n no");
        for line in dry_run.lines().filter(|line| !line.starts_with("Dry run")) {
            assert!(text.contains(&line.split_whitespace().collect::<Vec<_>>().join(" ")), "{line}");
        }
        assert!(!text.contains("may be in use"));
        s.orphan(&[&piped("mcp-server-time")]);
        screen.press("y");
        screen.await_text("Ended 1 server");
        s.assert_ended(&[&orphan]);
        screen.press("qq");
        assert_eq!(screen.await_exit(), Some(0));
        screen.await_restored();
        screen.await_text("3 processes:");
    });
}

#[test]
fn a_marked_session_loses_its_servers_and_keeps_its_host() {
    scene_with(Isolation::Namespace, |s| {
        let servers = [s.memory(), piped("mcp-server-git")];
        let stale = host("claude", &[&servers[0], &servers[1]]);
        s.start(&stale);
        s.start(&host("claude", &[&piped("mcp-server-git")]));
        s.orphan(&[&piped("mcp-server-time")]);
        let screen = top(s, FROZEN);
        go_to(&screen, &format!("({})", s.pid(&stale)));
        screen.press(" x");
        screen.await_text("may be in use. A yes counts as --include-active");
        screen.await_text("Quitting");
        screen.await_text("End 2 servers (4 processes");
        screen.press("y");
        screen.await_text("Ended 2 servers");
        s.assert_ended(&[&servers[0], &servers[1]]);
    });
}

#[test]
fn a_marked_directory_of_a_shared_host_loses_only_its_own_servers() {
    scene_with(Isolation::Namespace, |s| {
        let within = |folder: &str| piped("mcp-server-git").within(&s.home.join(folder));
        let (shop, blog) = (within("shop"), within("blog"));
        s.start(&host("codex app-server", &[&shop, &blog]));
        let screen = top(s, FROZEN);
        screen.await_text("serves several sessions: 2 servers");
        go_to(&screen, "shop: 1 server");
        screen.press(" x");
        screen.await_text("End 1 server");
        screen.press("y");
        screen.await_text("Ended 1 server");
        s.assert_ended(&[&shop]);
    });
}

#[test]
fn a_long_plan_names_every_target() {
    scene_with(Isolation::Namespace, |s| {
        let orphans: Vec<Proc> = (10..40).map(|number| piped(&format!("mcp-server-n{number}"))).collect();
        s.orphan(&orphans.iter().collect::<Vec<_>>());
        let screen = top(s, FROZEN);
        screen.resize(80, 150);
        screen.press("ox");
        screen.await_text("End 30 servers");
        for orphan in &orphans {
            screen.await_text(&format!("{} mcp-server-n", s.pid(orphan)));
        }
    });
}

#[test]
fn protect_is_read_anew_for_the_plan_and_again_after_the_yes() {
    scene_with(Isolation::Namespace, |s| {
        let unprotected = piped("mcp-server-fetch");
        s.orphan(&[&piped("mcp-server-git"), &piped("mcp-server-time"), &unprotected]);
        let screen = top(s, FROZEN);
        s.file(CONFIG, "protect = [");
        screen.press("ox");
        screen.await_text("Nothing was signalled.");
        s.file(CONFIG, r#"protect = ["mcp-server-git"]"#);
        screen.press("qx");
        screen.await_text("a protect rule matches it");
        screen.await_text("End 2 servers");
        s.file(CONFIG, r#"protect = ["mcp-server-git", "mcp-server-time"]"#);
        screen.press("y");
        screen.await_text("Ended 1 server");
        s.assert_ended(&[&unprotected]);
    });
}

#[test]
fn a_plan_that_has_grown_is_asked_about_again() {
    scene_with(Isolation::Namespace, |s| {
        let orphans = [piped("mcp-server-git"), piped("mcp-server-time")];
        s.orphan(&[&orphans[0], &orphans[1]]);
        s.file(CONFIG, r#"protect = ["mcp-server-git"]"#);
        let screen = top(s, FROZEN);
        screen.press("ox");
        screen.await_text("End 1 server");
        s.file(CONFIG, "");
        screen.press("y");
        screen.await_text("The plan has changed, so nothing was signalled. End 2 servers");
        s.assert_ended(&[]);
        screen.press("y");
        screen.await_text("Ended 2 servers");
        s.assert_ended(&[&orphans[0], &orphans[1]]);
    });
}

#[test]
fn the_cursor_and_the_marks_follow_their_server_when_rows_move() {
    scene_with(Isolation::Namespace, |s| {
        let (chosen, vanishing) = (piped("mcp-server-git"), piped("mcp-server-fetch"));
        s.start(&host("claude", &[&chosen, &vanishing]));
        let screen = top(s, LIVE);
        screen.press("ssss");
        screen.await_text("by name");
        go_to(&screen, "server-fetch");
        s.kill(&vanishing);
        screen
            .await_that("its row is gone", |text| !text.contains("server-fetch") && !text.contains("zombie"));
        screen.press(" ");
        screen.await_text("The cursor is on no row.");

        go_to(&screen, "server-git");
        s.orphan(&[&piped("mcp-server-alpha")]);
        screen.await_text("server-alpha orphaned");
        screen.press(" ");
        screen.await_text(">● mcp-server-git");
        s.orphan(&[&piped("mcp-server-beta")]);
        screen.await_text("server-beta orphaned");
        screen.press("x");
        screen.await_text("End 1 server");
        screen.press("y");
        screen.await_text("Ended 1 server");
        s.assert_ended(&[&chosen]);
    });
}

#[cfg(target_os = "linux")]
#[test]
fn another_server_under_a_marked_pid_is_never_ended() {
    scene_with(Isolation::Namespace, |s| {
        // Kills the orphan, and starts the same program as an orphan under its PID.
        let replace = |orphan: &Proc| {
            let pid = s.pid(orphan);
            await_tick_after(pid);
            s.kill(orphan);
            let successor = piped("mcp-server-git");
            std::fs::write("/proc/sys/kernel/ns_last_pid", (pid - 1).to_string()).unwrap();
            drop(s.start(&successor));
            assert_eq!(s.pid(&successor), pid);
            successor
        };
        let first = piped("mcp-server-git");
        drop(s.start(&first));

        let screen = top(s, FROZEN);
        screen.press("o");
        screen.await_text("Marked: 1 server");
        let second = replace(&first);
        screen.press("x");
        screen.await_text("is gone, or has left the selection");
        screen.await_text("Nothing to end.");
        screen.press("yq");
        screen.await_text("q quit");
        drop(screen);

        let screen = top(s, FROZEN);
        screen.press("ox");
        screen.await_text("End 1 server");
        replace(&second);
        screen.press("y");
        screen.await_text("The plan has changed, so nothing was signalled.");
        s.assert_ended(&[]);
    });
}

#[cfg(target_os = "linux")]
#[test]
fn a_marked_orphan_that_has_become_active_is_spared_even_beside_a_marked_active_server() {
    scene_with(Isolation::Namespace, |s| {
        let (revived, active) = (piped("mcp-server-git"), piped("mcp-server-time"));
        s.orphan(&[&revived]);
        s.start(&host("claude", &[&active]));
        let screen = top(s, FROZEN);
        go_to(&screen, "server-time");
        screen.press(" o");
        screen.await_text("Marked: 2 servers");
        // Opening a pipe through /proc gives it a writer again.
        let _writer =
            std::fs::File::options().write(true).open(format!("/proc/{}/fd/0", s.pid(&revived))).unwrap();
        screen.press("x");
        screen.await_text("was orphaned when it was marked, and has become active");
        screen.await_text("End 1 server");
        screen.press("y");
        screen.await_text("Ended 1 server");
        s.assert_ended(&[&active]);
    });
}

#[test]
fn the_selection_and_the_filter_bound_what_is_marked() {
    scene_with(Isolation::Namespace, |s| {
        let chosen = piped("mcp-server-git");
        let session = host("claude", &[&chosen, &piped("mcp-server-time")]);
        s.start(&session);
        s.orphan(&[&piped("mcp-server-git")]);
        let screen = top(s, &format!("{LIVE} --host-pid {}", s.pid(&session)));
        s.kill(&session);
        screen.await_text(": 2 orphaned");
        screen.press("/git\rox");
        screen.await_text("End 1 server");
        screen.press("y");
        screen.await_text("Ended 1 server");
        s.assert_ended(&[&chosen]);
    });
}

#[test]
fn ctrl_c_breaks_off_a_sweep_and_says_what_survived() {
    scene_with(Isolation::Namespace, |s| {
        s.orphan(&[&piped("mcp-server-git").habit(Habit::IgnoresTerm)]);
        let mut screen = top(s, "--grace 1000");
        screen.press("ox");
        screen.await_text("n no");
        screen.press("y");
        screen.await_text("for 1 process: mcp-server-git");
        screen.press("\x03");
        assert_eq!(screen.await_exit(), Some(1));
        screen.await_restored();
        screen.await_text("1 survived");
        screen.await_text("Interrupted");
    });
}
