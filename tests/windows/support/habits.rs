//! What a stand-in does while it runs.

use std::fs::File;
use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::windows::io::{AsRawHandle, FromRawHandle, IntoRawHandle, OwnedHandle};
use std::path::{Path, PathBuf};
use std::process::{Child, exit};
use std::ptr::{null, null_mut};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering};
use std::thread;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use windows_sys::Win32::System::Console::*;
use windows_sys::Win32::System::JobObjects::*;
use windows_sys::Win32::UI::WindowsAndMessaging::*;
use windows_sys::core::BOOL;
use windows_sys::w;

use super::job::Job;
use super::stand_in::{Proc, keep_standard_handles_private, set_inherited};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Habit {
    /// Exits with its first child's status, as a launcher does.
    ExitsWithChild,
    /// Its children, but not theirs, are terminated when it dies. Node's job does that.
    TakesChildrenAlong,
    /// Later children inherit its ends of earlier children's pipes.
    LeaksHandles,
    /// Stays alive. Like every stand-in, it counts them in the note "ctrl_c".
    IgnoresCtrlC,
    /// Takes its time, leaves the note "tidy", and exits.
    TidiesUpOnCtrlC,
    /// Exits with this status after `Stage::cue`.
    ExitsOnCue(i32),
    /// Always has a read pending, as an idle server does. At the end of input it leaves the note "eof", and stays.
    Reads,
    ExitsAtEof,
    /// Copies its input to its output, and exits at the end of input.
    Echoes,
    /// Writes until its output is full, and stays in that write.
    FillsOutput,
    /// Uses the processor, and writes, all the time.
    Works,
    /// Keeps its pipes under other handles, and points its standard ones at NUL and stderr, as the Python SDK does.
    MovesWire,
    /// Leaves its port in the note "port".
    Listens,
    Connects(u16),
    ShowsWindow,
    /// Sends Ctrl+C to the console of this process, and exits.
    PressesCtrlC(u32),
}

/// This process's part, and the folder of its scene.
static PART: OnceLock<(Proc, PathBuf)> = OnceLock::new();

/// The note "pid" is left last, so it says that all habits are in place.
pub(super) fn play(proc: Proc, root: PathBuf) -> ! {
    let (proc, root) = PART.get_or_init(|| (proc, root));
    keep_standard_handles_private();
    // SAFETY: the handler is a function that may run on any thread.
    unsafe { SetConsoleCtrlHandler(Some(on_console_event), 1) };
    let mut children = spawn_children(proc, root);
    for habit in &proc.habits {
        take_up(habit, proc, root);
    }
    proc.leave_note(root, "args", serde_json::json!(std::env::args().skip(1).collect::<Vec<_>>()));
    proc.leave_note(root, "pid", std::process::id());
    if proc.habits.contains(&Habit::ExitsWithChild) {
        exit(children[0].wait().unwrap().code().unwrap());
    }
    loop {
        thread::park();
    }
}

/// Starts the children, and keeps its ends of their pipes open for good.
fn spawn_children(proc: &Proc, root: &Path) -> Vec<Child> {
    let like_node = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
        | JOB_OBJECT_LIMIT_BREAKAWAY_OK
        | JOB_OBJECT_LIMIT_SILENT_BREAKAWAY_OK;
    let job = proc.habits.contains(&Habit::TakesChildrenAlong).then(|| Job::new(like_node));
    let mut children = Vec::new();
    for child in &proc.children {
        let (child, ends) = child.spawn(root, |_| {});
        if let Some(job) = &job {
            job.assign(child.as_raw_handle());
        }
        for end in ends.input.map(OwnedHandle::from).into_iter().chain(ends.output.map(OwnedHandle::from)) {
            set_inherited(&end, proc.habits.contains(&Habit::LeaksHandles));
            std::mem::forget(end);
        }
        children.push(child);
    }
    std::mem::forget(job);
    children
}

fn take_up(habit: &Habit, proc: &'static Proc, root: &'static Path) {
    let read_to_end = || _ = io::copy(&mut io::stdin(), &mut io::sink());
    match *habit {
        Habit::ExitsOnCue(status) => in_background(move || {
            while !proc.note(root, "cue").exists() {
                thread::sleep(Duration::from_millis(20));
            }
            exit(status)
        }),
        Habit::Reads => in_background(move || {
            read_to_end();
            proc.leave_note(root, "eof", 1);
        }),
        Habit::ExitsAtEof => in_background(move || {
            read_to_end();
            exit(0)
        }),
        Habit::Echoes => in_background(|| exit(echo().is_err().into())),
        Habit::FillsOutput => in_background(|| while io::stdout().write_all(&[b'\n'; 4096]).is_ok() {}),
        Habit::Works => in_background(|| {
            loop {
                std::fs::write("NUL", "work").unwrap();
            }
        }),
        Habit::MovesWire => move_wire(),
        Habit::Listens => {
            let listener = TcpListener::bind("127.0.0.1:0").unwrap();
            proc.leave_note(root, "port", listener.local_addr().unwrap().port());
            in_background(move || {
                for mut client in listener.incoming().flatten() {
                    in_background(move || _ = io::copy(&mut client, &mut io::sink()));
                }
            });
        }
        Habit::Connects(port) => std::mem::forget(TcpStream::connect(("127.0.0.1", port)).unwrap()),
        Habit::ShowsWindow => show_window(),
        Habit::PressesCtrlC(pid) => press_ctrl_c(pid),
        Habit::ExitsWithChild
        | Habit::TakesChildrenAlong
        | Habit::LeaksHandles
        | Habit::IgnoresCtrlC
        | Habit::TidiesUpOnCtrlC => {}
    }
}

fn in_background(work: impl FnOnce() + Send + 'static) {
    thread::spawn(work);
}

fn echo() -> io::Result<()> {
    let mut buffer = [0; 4096];
    loop {
        let length = io::stdin().read(&mut buffer)?;
        if length == 0 {
            return Ok(());
        }
        io::stdout().write_all(&buffer[..length])?;
        io::stdout().flush()?;
    }
}

fn move_wire() {
    let null = File::open("NUL").unwrap().into_raw_handle();
    for (which, replacement) in [(STD_INPUT_HANDLE, null), (STD_OUTPUT_HANDLE, io::stderr().as_raw_handle())]
    {
        // SAFETY: nothing else owns a standard handle, and nothing uses the old one after it is replaced.
        unsafe {
            let old = OwnedHandle::from_raw_handle(GetStdHandle(which));
            std::mem::forget(old.try_clone().unwrap());
            SetStdHandle(which, replacement);
        }
    }
}

/// Returns once the window is there. It does not take the keyboard's focus.
fn show_window() {
    let (shown, await_shown) = std::sync::mpsc::channel();
    // SAFETY: the strings are static, and the window belongs to the thread that takes its messages.
    in_background(move || unsafe {
        let (class, title, none) = (w!("STATIC"), w!("A test's window"), null_mut());
        let window =
            CreateWindowExW(0, class, title, WS_OVERLAPPEDWINDOW, 0, 0, 300, 200, none, none, none, null());
        ShowWindow(window, SW_SHOWNOACTIVATE);
        shown.send(IsWindowVisible(window) != 0).unwrap();
        let mut message = MSG::default();
        while GetMessageW(&raw mut message, null_mut(), 0, 0) > 0 {
            DispatchMessageW(&raw const message);
        }
    });
    assert!(await_shown.recv().unwrap());
}

fn press_ctrl_c(pid: u32) -> ! {
    // SAFETY: these calls take no pointers, and this process does not use the console that it leaves.
    let is_sent = unsafe {
        FreeConsole() != 0
            && AttachConsole(pid) != 0
            && SetConsoleCtrlHandler(None, 1) != 0
            && GenerateConsoleCtrlEvent(CTRL_C_EVENT, 0) != 0
    };
    exit(i32::from(!is_sent))
}

/// Returns false to have Windows end the process.
extern "system" fn on_console_event(event: u32) -> BOOL {
    static COUNT: AtomicU32 = AtomicU32::new(0);
    let (proc, root) = PART.get().unwrap();
    if event != CTRL_C_EVENT {
        return 0;
    }
    proc.leave_note(root, "ctrl_c", COUNT.fetch_add(1, Ordering::Relaxed) + 1);
    if proc.habits.contains(&Habit::TidiesUpOnCtrlC) {
        thread::sleep(Duration::from_millis(300));
        proc.leave_note(root, "tidy", 1);
        exit(0);
    }
    proc.habits.contains(&Habit::IgnoresCtrlC).into()
}
