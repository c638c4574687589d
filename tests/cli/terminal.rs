//! What only happens on a terminal.

use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::sync::{Arc, Mutex};

use crate::support::*;
use crate::{has_tool, scene};

pub struct Terminal {
    keyboard: File,
    screen: Arc<Mutex<String>>,
    pub child: Child,
}

impl Terminal {
    pub fn open(mut command: Command) -> Self {
        let size = nix::pty::Winsize { ws_row: 40, ws_col: 120, ws_xpixel: 0, ws_ypixel: 0 };
        let pty = nix::pty::openpty(&size, None).unwrap();
        rustix::io::fcntl_setfd(&pty.master, rustix::io::FdFlags::CLOEXEC).unwrap();
        let end = || pty.slave.try_clone().unwrap();
        command.stdin(end()).stdout(end()).stderr(end()).env("TERM", "xterm");
        // SAFETY: both calls are safe between fork and exec.
        #[allow(unsafe_code)]
        unsafe {
            command.pre_exec(|| {
                Ok(rustix::process::setsid()
                    .and_then(|_| rustix::process::ioctl_tiocsctty(rustix::stdio::stdin()))?)
            })
        };
        let (keyboard, screen) = (File::from(pty.master), Arc::<Mutex<String>>::default());
        let (mut display, shared) = (keyboard.try_clone().unwrap(), screen.clone());
        std::thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(length @ 1..) = display.read(&mut buffer) {
                shared.lock().unwrap().push_str(&String::from_utf8_lossy(&buffer[..length]));
            }
        });
        Self { keyboard, screen, child: command.spawn().unwrap() }
    }

    pub fn shell(s: &Stage, line: &str) -> Self {
        let argv = words(line);
        let mut command = Command::new(&argv[0]);
        s.prepare(command.args(&argv[1..]));
        Self::open(command)
    }

    pub fn press(&mut self, keys: &str) {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
    }

    /// Waits for `text`, and returns and clears all up to its end.
    pub fn await_text(&self, text: &str) -> String {
        until(&format!("the terminal shows {text:?}"), || {
            let mut screen = self.screen.lock().unwrap();
            let end = screen.find(text)? + text.len();
            Some(screen.drain(..end).collect())
        })
    }

    fn await_stopped(&self, count: usize) {
        let session = self.child.id().cast_signed();
        let stopped = || {
            living()
                .into_iter()
                .filter_map(vitals)
                .filter(|vitals| vitals.is_stopped && vitals.session == session)
                .count()
        };
        until(&format!("{count} processes are stopped"), || (stopped() == count).then_some(()));
    }

    fn status(mut self) -> Option<i32> {
        self.child.wait().unwrap().code()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if std::thread::panicking() {
            println!("The terminal still shows: {:?}", self.screen.lock().unwrap());
        }
    }
}

#[test]
fn colour_is_for_terminals_unless_asked_for() {
    scene(|s| {
        s.orphan(&[&s.memory()]);
        let is_coloured = |command: Command| Terminal::open(command).await_text("--dry-run").contains('\x1b');
        let mut with_no_color = s.command("list");
        with_no_color.env("NO_COLOR", "1");
        assert!(is_coloured(s.command("list")));
        assert!(!is_coloured(with_no_color) && !is_coloured(s.command("list --color never")));
        s.run("list").never_says("\x1b");
        s.run("list --color always").says("\x1b[");
    });
}

#[test]
fn an_include_option_asks_first() {
    scene(|s| {
        let server = s.memory();
        s.start(&host("claude", &[&server]));
        for (answer, status, ended) in [("\n", 1, &[][..]), ("y\n", 0, &[&server])] {
            let mut terminal = Terminal::open(s.command("sweep --include-active --server '*'"));
            terminal.await_text("[y/N]");
            s.assert_ended(&[]);
            terminal.press(answer);
            assert_eq!(terminal.status(), Some(status));
            s.assert_ended(ended);
        }
    });
}

#[test]
fn a_sweep_shows_what_it_waits_for_and_ctrl_c_ends_the_wait() {
    scene(|s| {
        let server = piped("mcp-server-git").habit(Habit::IgnoresTerm);
        s.orphan(&[&server]);
        let mut terminal = Terminal::open(s.command("sweep --grace 1000"));
        terminal.await_text(&format!("for 1 process: mcp-server-git ({})", s.pid(&server)));
        terminal.press("\x03");
        terminal.await_text("Interrupted");
        assert_eq!(terminal.status(), Some(1));
        s.assert_ended(&[]);
    });
}

#[test]
fn job_control_works_through_run() {
    scene(|s| {
        if !has_tool("bash") {
            return;
        }
        s.file("job.sh", "trap 'echo got-$((1+1)); exit 7' INT; echo ready-$((1+1)); while read -r line; do echo \"heard-$line\"; done");
        let mut terminal = Terminal::shell(s, "bash --norc -i");
        terminal.press("mcpreap run -- sh job.sh\n");
        terminal.await_text("ready-2");
        terminal.press("\x1a");
        terminal.await_text("Stopped");
        terminal.press("fg\n");
        terminal.await_text("sh job.sh");
        terminal.press("hello\n");
        terminal.await_text("heard-hello");
        terminal.press("\x03");
        terminal.await_text("got-2");
        terminal.press("echo status-$?\n");
        terminal.await_text("status-7");

        s.file(
            "deploy.sh",
            "mcpreap run -- sh -c 'echo ready-$((1+2)); exec sleep 1000' </dev/null; echo went-on",
        );
        terminal.press("bash deploy.sh\n");
        terminal.await_text("ready-3");
        terminal.press("\x1a");
        terminal.await_text("Stopped");
        terminal.await_stopped(3);
        terminal.press("fg\n");
        terminal.await_text("fg");
        terminal.await_text("bash deploy.sh");
        terminal.await_stopped(0);
        terminal.press("\x03");
        terminal.await_text("^C");
        terminal.press("echo status-$?\n");
        assert!(!terminal.await_text("status-130").contains("went-on"));
        s.assert_ended(&[]);
    });
}

#[test]
fn with_no_shell_above_run_ctrl_z_stops_nothing() {
    scene(|s| {
        s.file("job.sh", "echo ready; read -r line; echo \"heard-$line\"; exit 7");
        let mut terminal = Terminal::open(s.command("run -- sh job.sh"));
        terminal.await_text("ready");
        terminal.press("\x1a");
        terminal.await_text("^Z");
        terminal.press("hello\n");
        terminal.await_text("heard-hello");
        assert_eq!(terminal.status(), Some(7));
    });
}

#[test]
fn ctrl_c_is_the_commands_and_cancels_nothing() {
    scene(|s| {
        s.file("job.sh", "trap 'echo caught; sleep 0.5 && exit 7' INT; echo ready; read -r line");
        let mut terminal = Terminal::open(s.command("run --grace 0 --cleanup-timeout 0.1 -- sh job.sh"));
        terminal.await_text("ready");
        terminal.press("\x03");
        terminal.await_text("caught");
        assert_eq!(terminal.status(), Some(7));
    });
}

#[test]
fn a_helper_on_the_hosts_terminal_stays_in_the_tree_of_a_killed_wrap() {
    scene(|s| {
        let server = process("opaque").above(&[&process("helper").wire(Wire::Null)]);
        let wrap = s.supervisor("wrap", &server).group(Group::Own);
        let client = process("claude").above(&[&wrap]);
        let shell = format!("{} & exec sleep 1000", s.shell_line(&client));
        let _terminal = Terminal::shell(s, &format!("sh -c {}", shlex::try_quote(&shell).unwrap()));
        client.everyone().into_iter().for_each(|proc| _ = s.pid(proc));
        let (keeper, helper) = (s.keeper(&wrap), s.pid(&server.children[0]));
        s.kill(&wrap);
        await_gone(keeper);
        assert!(!is_alive(helper));
    });
}
