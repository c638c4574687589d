//! A program on a pseudoconsole, as Windows Terminal runs it.

use std::io::{PipeWriter, Read, Write};
use std::os::windows::ffi::OsStrExt;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::process::Command;
use std::ptr::{null, null_mut};
use std::sync::{Arc, Mutex};

use windows_sys::Win32::System::Console::*;
use windows_sys::Win32::System::Threading::*;

use super::{Member, Proc, Stage, Wire, is_wine, process, quoted, until};

pub struct Screen {
    pub process: Member,
    console: HPCON,
    keys: PipeWriter,
    emulator: Arc<Mutex<vt100::Parser>>,
    /// All that the console has sent since the last key.
    sent: Arc<Mutex<Vec<u8>>>,
}

impl Screen {
    /// Starts the program below a stand-in for a shell, which exits with its status. Neither has to survive the scene.
    pub fn open(s: &Stage, program: Proc, columns: u16, rows: u16) -> Self {
        let mut shell = Command::new(s.install(&process("shell").launching(&program.wire(Wire::Console))));
        s.prepare(&mut shell);
        let ((input, keys), (mut shown, output)) = (std::io::pipe().unwrap(), std::io::pipe().unwrap());
        let mut console = 0;
        // SAFETY: the console takes copies of both handles.
        let result = unsafe {
            CreatePseudoConsole(
                size(columns, rows),
                input.as_raw_handle(),
                output.as_raw_handle(),
                0,
                &raw mut console,
            )
        };
        assert_eq!(result, 0);
        let parser = vt100::Parser::new(rows.try_into().unwrap(), columns.try_into().unwrap(), 0);
        let emulator = Arc::new(Mutex::new(parser));
        let sent = Arc::new(Mutex::new(Vec::new()));
        let (fed, recorded) = (emulator.clone(), sent.clone());
        std::thread::spawn(move || {
            let mut bytes = [0; 4096];
            while let Ok(length @ 1..) = shown.read(&mut bytes) {
                fed.lock().unwrap().process(&bytes[..length]);
                recorded.lock().unwrap().extend(&bytes[..length]);
            }
        });
        Self { process: spawn(&shell, console), console, keys, emulator, sent }
    }

    pub fn press(&mut self, keys: &str) {
        self.sent.lock().unwrap().clear();
        self.keys.write_all(keys.as_bytes()).unwrap();
    }

    pub fn resize(&self, columns: u16, rows: u16) {
        let mut emulator = self.emulator.lock().unwrap();
        emulator.screen_mut().set_size(rows.try_into().unwrap(), columns.try_into().unwrap());
        drop(emulator);
        // SAFETY: the console is open.
        assert_eq!(unsafe { ResizePseudoConsole(self.console, size(columns, rows)) }, 0);
    }

    /// Has `top` draw every cell again. Only Wine needs that, where a word that was drawn in parts cannot be found.
    pub fn repaint(&mut self) {
        if is_wine() {
            self.keys.write_all(b"\x0c").unwrap();
        }
    }

    /// What the screen shows. Wine's console takes escape sequences for text, and breaks lines within them. There,
    /// this is what was written since the last key.
    pub fn text(&self) -> String {
        if is_wine() {
            return String::from_utf8_lossy(&self.sent.lock().unwrap()).replace(['\r', '\n'], "");
        }
        self.emulator.lock().unwrap().screen().contents()
    }

    #[track_caller]
    pub fn await_text(&self, text: &str) {
        until(&format!("the screen shows {text:?}"), || self.text().contains(text).then_some(()));
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        if std::thread::panicking() {
            println!("{}", self.text());
        }
        // SAFETY: the console is open, and is not used again.
        unsafe { ClosePseudoConsole(self.console) };
    }
}

fn size(columns: u16, rows: u16) -> COORD {
    COORD { X: columns.cast_signed(), Y: rows.cast_signed() }
}

fn wide(text: impl AsRef<std::ffi::OsStr>) -> Vec<u16> {
    text.as_ref().encode_wide().chain([0]).collect()
}

/// `Command` cannot name a pseudoconsole.
fn spawn(command: &Command, console: HPCON) -> Member {
    let mut line = wide(quoted(command.get_program()));
    let variable = |(name, value): (&std::ffi::OsStr, Option<&std::ffi::OsStr>)| {
        wide(format!("{}={}", name.display(), value.unwrap().display()))
    };
    let variables: Vec<u16> = command.get_envs().flat_map(variable).chain([0]).collect();
    let folder = wide(command.get_current_dir().unwrap());

    let mut attributes = [0_usize; 32];
    let mut room = size_of_val(&attributes);
    let mut startup =
        STARTUPINFOEXW { lpAttributeList: attributes.as_mut_ptr().cast(), ..Default::default() };
    startup.StartupInfo.cb = size_of::<STARTUPINFOEXW>() as u32;
    let (list, kind) = (startup.lpAttributeList, PROC_THREAD_ATTRIBUTE_PSEUDOCONSOLE as usize);
    let mut started = PROCESS_INFORMATION::default();
    // SAFETY: every buffer outlives the calls, the strings end in a null, and the new handles are ours alone.
    unsafe {
        assert_ne!(InitializeProcThreadAttributeList(list, 1, 0, &raw mut room), 0);
        let value = std::ptr::without_provenance(console.cast_unsigned());
        assert_ne!(
            UpdateProcThreadAttribute(list, 0, kind, value, size_of::<HPCON>(), null_mut(), null()),
            0
        );
        let is_started = CreateProcessW(
            null(),
            line.as_mut_ptr(),
            null(),
            null(),
            0,
            EXTENDED_STARTUPINFO_PRESENT | CREATE_UNICODE_ENVIRONMENT,
            variables.as_ptr().cast(),
            folder.as_ptr(),
            &raw const startup.StartupInfo,
            &raw mut started,
        );
        assert_ne!(is_started, 0, "{}", std::io::Error::last_os_error());
        DeleteProcThreadAttributeList(list);
        let _handles = [started.hProcess, started.hThread].map(|handle| OwnedHandle::from_raw_handle(handle));
        Member::open(started.dwProcessId).unwrap()
    }
}
