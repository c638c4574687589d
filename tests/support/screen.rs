//! A program on a pseudo-terminal, with an emulator that keeps the screen as a person would see it.

use std::fs::File;
use std::io::{Read, Write};
use std::num::NonZeroU16;
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::sync::{Arc, Mutex};

use nix::sys::termios::{LocalFlags, tcgetattr};
use rustix::termios::{Winsize, tcsetwinsize};

use super::until;

pub struct Screen {
    master: File,
    /// Held so that the terminal's modes outlast the program.
    slave: OwnedFd,
    output: Arc<Mutex<Output>>,
    pub child: Child,
}

/// All that the program has written.
struct Output {
    emulator: vt100::Parser,
    bytes: Vec<u8>,
}

/// Starts the command as the leader of a session on a new terminal of 80×24. Returns the master and the slave too.
pub fn spawn_on_terminal(mut command: Command) -> (Child, File, OwnedFd) {
    let size = nix::pty::Winsize { ws_row: 24, ws_col: 80, ws_xpixel: 0, ws_ypixel: 0 };
    let pty = nix::pty::openpty(&size, None).unwrap();
    for endpoint in [&pty.master, &pty.slave] {
        rustix::io::fcntl_setfd(endpoint, rustix::io::FdFlags::CLOEXEC).unwrap();
    }
    let slave = || pty.slave.try_clone().unwrap();
    command.stdin(slave()).stdout(slave()).stderr(slave()).env("TERM", "xterm");
    // SAFETY: both calls are safe between fork and exec.
    unsafe {
        command.pre_exec(|| {
            rustix::process::setsid()?;
            Ok(rustix::process::ioctl_tiocsctty(rustix::stdio::stdin())?)
        })
    };
    (command.spawn().unwrap(), pty.master.into(), pty.slave)
}

/// A number of rows or columns for the emulator, which cannot have none.
fn side(cells: u16) -> NonZeroU16 {
    NonZeroU16::new(cells).unwrap_or(NonZeroU16::MIN)
}

impl Screen {
    pub fn open(command: Command) -> Self {
        let (child, master, slave) = spawn_on_terminal(command);
        let output = Arc::new(Mutex::new(Output {
            emulator: vt100::Parser::new(side(24), side(80), 0),
            bytes: Vec::new(),
        }));
        let mut reader = master.try_clone().unwrap();
        let shared = output.clone();
        std::thread::spawn(move || {
            let mut buffer = vec![0; 1 << 16];
            while let Ok(length @ 1..) = reader.read(&mut buffer) {
                let mut output = shared.lock().unwrap();
                output.emulator.process(&buffer[..length]);
                output.bytes.extend(&buffer[..length]);
            }
        });
        Self { master, slave, output, child }
    }

    pub fn pid(&self) -> i32 {
        self.child.id().cast_signed()
    }

    pub fn press(&self, keys: &str) {
        (&self.master).write_all(keys.as_bytes()).unwrap();
    }

    /// Gives the terminal a new size, and clears the emulator's screen so that only a new drawing fills it.
    pub fn resize(&self, columns: u16, rows: u16) {
        let mut output = self.output.lock().unwrap();
        output.emulator.process(b"\x1b[2J");
        output.emulator.screen_mut().set_size(side(rows), side(columns));
        tcsetwinsize(&self.master, Winsize { ws_row: rows, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 })
            .unwrap();
    }

    pub fn emulated(&self) -> vt100::Screen {
        self.output.lock().unwrap().emulator.screen().clone()
    }

    /// Returns the screen's rows, with single spaces between their words.
    pub fn text(&self) -> String {
        let screen = self.emulated();
        let rows = screen
            .rows(0, screen.size().1.get())
            .map(|row| row.split_whitespace().collect::<Vec<_>>().join(" "));
        rows.collect::<Vec<_>>().join("\n")
    }

    /// Returns all that has been written, with its escape sequences.
    pub fn raw_output(&self) -> String {
        String::from_utf8_lossy(&self.output.lock().unwrap().bytes).into_owned()
    }

    /// Waits until the screen's text meets the condition, and returns that text.
    #[track_caller]
    pub fn await_that(&self, what: &str, condition: impl Fn(&str) -> bool) -> String {
        until(what, || Some(self.text()).filter(|text| condition(text)))
    }

    /// Waits until the screen shows `wanted`, even across rows, and returns the screen's text.
    #[track_caller]
    pub fn await_text(&self, wanted: &str) -> String {
        self.await_that(&format!("the screen shows {wanted:?}"), |text| {
            text.replace('\n', " ").contains(wanted)
        })
    }

    /// Whether the terminal echoes, edits lines and sends signals.
    pub fn is_cooked(&self) -> bool {
        let cooked = LocalFlags::ECHO | LocalFlags::ICANON | LocalFlags::ISIG;
        tcgetattr(&self.slave).unwrap().local_flags.contains(cooked)
    }

    /// Waits until the terminal is as a shell expects it.
    #[track_caller]
    pub fn await_restored(&self) {
        self.await_that("the terminal is restored", |_| {
            let screen = self.emulated();
            self.is_cooked() && !screen.alternate_screen() && !screen.hide_cursor()
        });
    }

    pub fn await_exit(&mut self) -> Option<i32> {
        until("the program has exited", || self.child.try_wait().unwrap()).code()
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        if std::thread::panicking() {
            println!("The screen shows:\n{}", self.text());
        }
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
