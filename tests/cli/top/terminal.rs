//! `top` gives the terminal back. The test for a panic is in src/top/terminal.rs.

use std::io::Read;
use std::process::Command;

use nix::sys::signal::Signal;

use super::*;
use crate::support::isolation::Isolation;
use crate::support::screen::spawn_on_terminal;
use crate::support::*;
use crate::{has_tool, scene_with};

#[test]
fn a_signal_ends_it_with_the_terminal_restored() {
    scene_with(Isolation::Namespace, |s| {
        use Signal::{SIGALRM, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
        for sent in [SIGTERM, SIGHUP, SIGINT, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM] {
            let mut screen = top(s, FROZEN);
            assert!(
                !screen.is_cooked()
                    && screen.emulated().alternate_screen()
                    && screen.emulated().hide_cursor()
            );
            signal(screen.pid(), sent);
            assert_eq!(screen.await_exit(), Some(0));
            screen.await_restored();
        }
    });
}

#[test]
fn it_exits_when_its_terminal_is_closed() {
    scene_with(Isolation::Namespace, |s| {
        let (mut child, mut master, _) = spawn_on_terminal(s.command("top"));
        master.read_exact(&mut [0]).unwrap();
        drop(master);
        assert_eq!(until("it has exited", || child.try_wait().unwrap()).code(), Some(0));
    });
}

#[test]
fn it_stops_and_continues_as_a_shells_job() {
    scene_with(Isolation::Namespace, |s| {
        if !has_tool("dash") {
            return;
        }
        // Unlike bash, dash does not repair the modes that a stopped job has left.
        let mut shell = Command::new("dash");
        s.prepare(shell.arg("-i"));
        let screen = Screen::open(shell);
        screen.press("mcpreap top --interval 1h\n");
        screen.await_text("q quit");
        let is_top = |pid: &i32| vitals(*pid).is_some_and(|vitals| vitals.parent == screen.pid());
        let pid = living().into_iter().find(is_top).unwrap();
        let stops: [&dyn Fn(); 2] = [&|| screen.press("\x1a"), &|| signal(pid, Signal::SIGTSTP)];
        for (stop, order) in stops.into_iter().zip(["by memory", "by CPU"]) {
            stop();
            until("it has stopped", || vitals(pid).filter(|vitals| vitals.is_stopped));
            screen.await_restored();
            screen.press("fg\n");
            screen.await_text("q quit");
            screen.press("s");
            screen.await_text(order);
        }
        screen.press("q");
        await_gone(pid);
        screen.await_restored();
    });
}

#[test]
fn with_no_shell_to_continue_it_ctrl_z_does_not_stop_it() {
    scene_with(Isolation::Namespace, |s| {
        let screen = top(s, FROZEN);
        screen.press("\x1as");
        screen.await_text("by memory");
        assert!(!screen.is_cooked());
    });
}

#[test]
fn after_a_stop_that_cannot_be_caught_it_draws_everything_again() {
    scene_with(Isolation::Namespace, |s| {
        let screen = top(s, FROZEN);
        signal(screen.pid(), Signal::SIGSTOP);
        until("it has stopped", || vitals(screen.pid()).filter(|vitals| vitals.is_stopped));
        // The size stays the same, so this only clears the screen.
        screen.resize(80, 24);
        signal(screen.pid(), Signal::SIGCONT);
        screen.await_text("q quit");
        assert!(!screen.is_cooked());
    });
}
