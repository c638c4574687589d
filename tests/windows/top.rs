//! `top`, and the question of `sweep`, on a pseudoconsole.

use crate::support::*;

fn top(s: &Stage) -> Screen {
    let screen = Screen::open(s, s.mcpreap("top --interval 1h"), 120, 40);
    screen.await_text("quit");
    screen
}

#[track_caller]
fn await_page(screen: &mut Screen, word: &str) {
    until(&format!("top shows {word:?}"), || {
        screen.repaint();
        screen.text().contains(word).then_some(())
    });
}

#[test]
fn it_ends_the_marked_orphans_after_a_yes_and_prints_the_result() {
    scene(|s| {
        let (leaked, live) = (piped("mcp-server-git"), piped("mcp-server-time"));
        s.start(&host("claude", &[&live]));
        s.orphan(&[&leaked]);
        let mut screen = top(s);
        await_page(&mut screen, "mcp-server-git");
        screen.press("ox");
        await_page(&mut screen, "meanwhile?");
        s.assert_ended(&[]);
        screen.press("y");
        s.await_death(&leaked);
        await_page(&mut screen, "Freed");
        // Wine's pseudoconsole takes Ctrl+C for the end of its input.
        screen.press(if is_wine() { "qq" } else { "\x03" });
        assert_eq!(screen.process.await_exit(), 0);
        screen.await_text("Freed");
    });
}

#[test]
fn the_release_of_a_key_is_no_second_press() {
    scene(|s| {
        s.orphan(&[&piped("mcp-server-git")]);
        let mut screen = top(s);
        // A second `q` would quit, where the first only leaves the details.
        screen.press("j\r");
        await_page(&mut screen, "Processes");
        screen.press("q/");
        await_page(&mut screen, "Filter:");
        assert!(screen.process.is_alive());
    });
}

#[test]
fn it_draws_anew_when_the_window_is_resized() {
    scene(|s| {
        if is_wine() {
            return skip("resizing a pseudoconsole needs Windows");
        }
        let screen = top(s);
        screen.resize(16, 4);
        screen.await_text("Too small");
    });
}

#[test]
fn it_gives_the_console_back_to_the_shell() {
    scene(|s| {
        let mut screen = Screen::open(s, real(["cmd.exe", "/d"]), 120, 40);
        screen.press(&format!("mcpreap top --under {}\r", quoted(&s.root)));
        screen.await_text("quit");
        // Ctrl-Z has no meaning here.
        screen.press("\x1aq");
        let is_top = |member: &Member| listed(member.pid).is_some_and(|row| row.name == "mcpreap.exe");
        until("top has exited", || (!members().iter().any(is_top)).then_some(()));
        screen.press("exit %errorlevel%7\r");
        assert_eq!(screen.process.await_exit(), 7);
    });
}

#[test]
fn without_a_console_it_names_the_commands_to_use_instead() {
    scene(|s| _ = s.run("top").exited(2).says("top needs a terminal").says("mcpreap watch"));
}

#[test]
fn a_sweep_beyond_proof_asks_and_takes_the_answer() {
    scene(|s| {
        let server = piped("mcp-server-git");
        s.start(&host("claude", &[&server]));
        for (answer, status, ended) in [("n\r", 1, &[][..]), ("y\r", 0, &[&server])] {
            let mut screen = Screen::open(s, s.mcpreap("sweep --include-active"), 120, 40);
            screen.await_text("[y/N]");
            screen.press(answer);
            assert_eq!(screen.process.await_exit(), status);
            s.assert_ended(ended);
        }
    });
}
