//! The description of a process, and how it is started.

use std::fs::File;
use std::io::{PipeReader, PipeWriter};
use std::os::windows::io::AsRawHandle;
use std::os::windows::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};

use serde::{Deserialize, Serialize};
use windows_sys::Win32::Foundation::{HANDLE_FLAG_INHERIT, SetHandleInformation};
use windows_sys::Win32::System::Threading::{CREATE_NEW_PROCESS_GROUP, CREATE_NO_WINDOW, DETACHED_PROCESS};

use super::habits::{self, Habit};

/// The extension of the file beside a stand-in's program that holds its part.
const PART: &str = "part";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Proc {
    pub id: u32,
    /// A stand-in's first word names its program, without ".exe". Unless that is absolute, it gets a folder of its own.
    pub argv: Vec<String>,
    pub children: Vec<Proc>,
    /// The argv is a real program's, which starts the children itself.
    pub is_real: bool,
    pub wire: Wire,
    pub hang_up: HangUp,
    pub console: Console,
    pub habits: Vec<Habit>,
    pub env: Vec<(String, String)>,
    pub cwd: Option<PathBuf>,
    /// A file that its stderr is appended to, instead of NUL.
    pub stderr: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Wire {
    #[default]
    Inherited,
    Null,
    Pipes,
    /// The console of the stand-in that starts it, for stderr too.
    Console,
}

/// Which of the child's pipes the parent closes at once.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum HangUp {
    #[default]
    Nothing,
    Input,
    Output,
    Both,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Console {
    /// For the top of a tree, this means `Own`.
    #[default]
    Parents,
    /// A new one without a window, as Node's `windowsHide` gives.
    Own,
    /// No console and a new process group, as Node's `detached` gives.
    Detached,
}

/// The parent's ends of a child's pipes. Dropping one closes it.
#[derive(Default)]
pub struct Ends {
    pub input: Option<PipeWriter>,
    pub output: Option<PipeReader>,
}

impl Proc {
    pub fn new(argv: impl IntoIterator<Item = impl Into<String>>) -> Self {
        static NEXT_ID: AtomicU32 = AtomicU32::new(0);
        let argv = argv.into_iter().map(Into::into).collect();
        Self { id: NEXT_ID.fetch_add(1, Ordering::Relaxed), argv, ..Self::default() }
    }

    pub fn everyone(&self) -> Vec<&Self> {
        std::iter::once(self).chain(self.children.iter().flat_map(Self::everyone)).collect()
    }

    pub(super) fn note(&self, root: &Path, topic: &str) -> PathBuf {
        root.join("notes").join(format!("{}.{topic}", self.id))
    }

    /// A renamed file appears at once with all of its content.
    pub(super) fn leave_note(&self, root: &Path, topic: &str, content: impl ToString) {
        let draft = self.note(root, &format!("{topic}.draft"));
        std::fs::write(&draft, content.to_string()).unwrap();
        // Renaming fails while a virus scanner has the draft open.
        super::until("the note is in place", || std::fs::rename(&draft, self.note(root, topic)).ok());
    }

    pub(super) fn folder(&self, root: &Path) -> PathBuf {
        root.join("programs").join(self.id.to_string())
    }

    pub(super) fn program(&self, root: &Path) -> PathBuf {
        if self.is_real {
            self.argv[0].clone().into()
        } else {
            self.folder(root).join(format!("{}.exe", self.argv[0]))
        }
    }

    /// Makes a stand-in's program, and writes its part beside it.
    pub(super) fn install(&self, root: &Path) {
        let program = self.program(root);
        std::fs::create_dir_all(program.parent().unwrap()).unwrap();
        std::fs::write(program.with_extension(PART), serde_json::to_vec(&(root, self)).unwrap()).unwrap();
        // Programs that are hard links to one file can all be listed under the first one's name.
        if !program.exists() {
            std::fs::copy(std::env::current_exe().unwrap(), program).unwrap();
        }
    }

    pub(super) fn spawn(&self, root: &Path, prepare: impl FnOnce(&mut Command)) -> (Child, Ends) {
        let mut command = Command::new(self.program(root));
        prepare(command.args(&self.argv[1..]));
        command.envs(self.env.iter().cloned());
        let open = |path| File::options().append(true).create(true).open(path).unwrap();
        command.stderr(self.stderr.as_ref().map(open).map_or_else(Stdio::null, Stdio::from));
        if let Some(cwd) = &self.cwd {
            command.current_dir(cwd);
        }
        command.creation_flags(match self.console {
            Console::Parents => 0,
            Console::Own => CREATE_NO_WINDOW,
            Console::Detached => DETACHED_PROCESS | CREATE_NEW_PROCESS_GROUP,
        });
        let ends = self.connect(&mut command);
        let child = command.spawn().unwrap();
        if self.is_real {
            self.leave_note(root, "pid", child.id());
        }
        (child, ends)
    }

    fn connect(&self, command: &mut Command) -> Ends {
        match self.wire {
            Wire::Inherited => Ends::default(),
            Wire::Null => {
                command.stdin(Stdio::null()).stdout(Stdio::null());
                Ends::default()
            }
            Wire::Console => {
                let open = |name| File::options().read(true).write(true).open(name).unwrap();
                command.stdin(open("CONIN$")).stdout(open("CONOUT$")).stderr(open("CONOUT$"));
                Ends::default()
            }
            Wire::Pipes => {
                let ((stdin, input), (output, stdout)) = (std::io::pipe().unwrap(), std::io::pipe().unwrap());
                command.stdin(stdin).stdout(stdout);
                Ends {
                    input: matches!(self.hang_up, HangUp::Nothing | HangUp::Output).then_some(input),
                    output: matches!(self.hang_up, HangUp::Nothing | HangUp::Input).then_some(output),
                }
            }
        }
    }
}

/// Says whether every later child gets this handle.
pub(super) fn set_inherited(handle: &impl AsRawHandle, is_inherited: bool) {
    let flags = if is_inherited { HANDLE_FLAG_INHERIT } else { 0 };
    // SAFETY: the call only fails on a wrong handle.
    unsafe { SetHandleInformation(handle.as_raw_handle(), HANDLE_FLAG_INHERIT, flags) };
}

/// Keeps this process's standard handles from children that are given others, as Node does.
pub(super) fn keep_standard_handles_private() {
    set_inherited(&std::io::stdin(), false);
    set_inherited(&std::io::stdout(), false);
    set_inherited(&std::io::stderr(), false);
}

/// Plays the part that lies beside this program, if there is one, and then never returns.
pub(super) fn play_if_cast() {
    let Ok(part) = std::fs::read(std::env::current_exe().unwrap().with_extension(PART)) else { return };
    let (root, proc): (PathBuf, Proc) = serde_json::from_slice(&part).unwrap();
    habits::play(proc, root)
}
