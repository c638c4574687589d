//! Takes over the terminal, and gives it back: at the end, before Ctrl-Z suspends `top`, and after a panic.

use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use crossterm::cursor::{Hide, Show};
use crossterm::terminal::{
    Clear, ClearType, EnterAlternateScreen, LeaveAlternateScreen, disable_raw_mode, enable_raw_mode,
};
use crossterm::{execute, queue};
use ratatui::backend::{Backend, CrosstermBackend};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Color;

use crate::os::terminal::{self, StopScope};

/// The size of a terminal that reports none, as a serial line does.
const USUAL_AREA: Rect = Rect::new(0, 0, 80, 24);
/// The most columns, and the most rows, that are drawn.
const MAX_SIDE: u16 = 1000;
/// The status with which Rust exits after a panic.
const PANIC_STATUS: i32 = 101;

/// Whether the terminal is in raw mode and shows the alternate screen. The panic hook reads it on any thread.
static IS_TAKEN: AtomicBool = AtomicBool::new(false);

/// The terminal on stdout, which is given back when this is dropped.
///
/// ratatui's own `Terminal` is not used: it panics when it is dropped after a hang-up, and it waits for the
/// terminal to answer a query before it clears the screen.
pub struct Terminal {
    /// What is on the screen, or `None` if that is not known.
    shown: Option<Buffer>,
    has_color: bool,
}

impl Terminal {
    /// Installs the panic hook. The terminal is taken at the first drawing.
    pub fn open() -> Self {
        let print_panic = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            // The lock keeps the main thread from drawing again, until the process has exited.
            let _stdout = io::stdout().lock();
            give_back();
            print_panic(panic);
            std::process::exit(PANIC_STATUS);
        }));
        let has_color = anstream::AutoStream::choice(&io::stdout()) != anstream::ColorChoice::Never;
        Self { shown: None, has_color }
    }

    /// Has `render` fill an empty screen, and writes the cells that differ. A background job draws nothing.
    pub fn draw(&mut self, render: impl FnOnce(&mut Buffer)) -> io::Result<()> {
        if terminal::is_in_background() {
            return Ok(());
        }
        let mut buffer = Buffer::empty(area());
        render(&mut buffer);
        if !self.has_color {
            for cell in &mut buffer.content {
                cell.set_fg(Color::Reset).set_bg(Color::Reset);
            }
        }

        // The lock keeps the panic hook from giving the terminal back in the middle of a drawing.
        let _stdout = io::stdout().lock();
        let mut output = Vec::new();
        let shown = match self.shown.take() {
            Some(shown) if shown.area == buffer.area => shown,
            _ => {
                take()?;
                queue!(output, Clear(ClearType::All))?;
                Buffer::empty(buffer.area)
            }
        };
        CrosstermBackend::new(&mut output).draw(shown.diff(&buffer).into_iter())?;
        self.shown = Some(buffer);
        let mut screen = terminal::screen()?;
        screen.write_all(&output)?;
        screen.flush()
    }

    /// Makes the next drawing write every cell.
    pub fn forget_screen(&mut self) {
        self.shown = None;
    }

    /// Makes the next drawing take the terminal anew. After a STOP, which cannot be caught, the shell has reset it.
    pub fn resume(&mut self) {
        give_back();
        self.forget_screen();
    }

    /// Gives the terminal back, and stops until a CONT arrives.
    pub fn suspend(&mut self, scope: StopScope) -> io::Result<()> {
        give_back();
        self.forget_screen();
        terminal::suspend(scope)
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        give_back();
    }
}

/// Switches to raw mode and the alternate screen, unless that has been done.
fn take() -> io::Result<()> {
    if IS_TAKEN.swap(true, Ordering::SeqCst) {
        return Ok(());
    }
    enable_raw_mode()?;
    let mut stdout = terminal::screen()?;
    execute!(stdout, EnterAlternateScreen, Hide)
}

/// Restores the terminal. Errors are ignored, since they mean that it has hung up.
fn give_back() {
    if IS_TAKEN.swap(false, Ordering::SeqCst) {
        let _ = terminal::screen().and_then(|mut stdout| execute!(stdout, LeaveAlternateScreen, Show));
        let _ = disable_raw_mode();
    }
}

fn area() -> Rect {
    match terminal::size() {
        Some((columns, rows)) if columns > 0 && rows > 0 => {
            Rect::new(0, 0, columns.min(MAX_SIDE), rows.min(MAX_SIDE))
        }
        _ => USUAL_AREA,
    }
}

#[cfg(unix)]
#[cfg(test)]
mod tests {
    use std::fs::File;
    use std::io::Read;
    use std::process::Command;

    use super::*;

    const ROLE: &str = "MCPREAP_TEST_PANICS";

    /// Runs itself again on a pseudo-terminal, where a second thread panics.
    #[test]
    fn a_panic_on_any_thread_gives_the_terminal_back_before_its_message() {
        if std::env::var_os(ROLE).is_some() {
            let mut terminal = Terminal::open();
            terminal.draw(|_| {}).unwrap();
            assert!(crossterm::terminal::is_raw_mode_enabled().unwrap());
            let _ = std::thread::spawn(|| panic!("on purpose")).join();
            return;
        }
        let pty = nix::pty::openpty(None, None).unwrap();
        let modes = || nix::sys::termios::tcgetattr(&pty.slave).unwrap().local_flags;
        let modes_before = modes();
        let slave = || pty.slave.try_clone().unwrap();
        let mut child = Command::new(std::env::current_exe().unwrap())
            .args(["a_panic_on_any_thread_gives_the_terminal_back", "--nocapture"])
            .env(ROLE, "1")
            .env("RUST_BACKTRACE", "0")
            .stdin(slave())
            .stdout(slave())
            .stderr(slave())
            .spawn()
            .unwrap();
        let mut master = File::from(pty.master);
        let mut emulator = vt100::Parser::new(24.try_into().unwrap(), 80.try_into().unwrap(), 0);
        let mut has_been_taken = false;
        while !emulator.screen().contents().contains("RUST_BACKTRACE") {
            let mut byte = [0];
            master.read_exact(&mut byte).unwrap();
            emulator.process(&byte);
            has_been_taken |= emulator.screen().alternate_screen();
        }
        assert_eq!(child.wait().unwrap().code(), Some(PANIC_STATUS));
        let screen = emulator.screen();
        assert!(has_been_taken && !screen.alternate_screen() && !screen.hide_cursor());
        assert!(screen.contents().contains("on purpose"));
        assert_eq!(modes(), modes_before);
    }
}
