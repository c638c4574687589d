//! A process that looks like any other from outside, and has the habits that a scene asks for.

use std::ffi::OsString;
use std::fs::File;
use std::net::{TcpListener, TcpStream};
use std::os::fd::{IntoRawFd, OwnedFd};
use std::os::unix::net::{UnixListener, UnixStream};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use nix::libc;
use nix::sys::signal::{SigSet, Signal};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::{ForkResult, Pid, fork};
use serde::{Deserialize, Serialize};

const PLAY: &str = "STAND_IN";
const BECOME: &str = "STAND_IN_EXEC";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Proc {
    pub id: u32,
    pub argv: Vec<OsString>,
    pub children: Vec<Proc>,
    /// The argv is a real program's, which starts the children itself.
    pub is_real: bool,
    pub wire: Wire,
    pub hang_up: HangUp,
    pub group: Group,
    pub habits: Vec<Habit>,
    pub env: Vec<(String, String)>,
    pub cwd: Option<PathBuf>,
    pub stderr: Option<PathBuf>,
    pub uid: Option<u32>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Wire {
    #[default]
    Inherited,
    Null,
    Pipes,
    Sockets,
}

/// What the parent closes at once.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum HangUp {
    #[default]
    Nothing,
    Input,
    Both,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Group {
    #[default]
    Parents,
    Own,
    Session,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Habit {
    ExitsWithChild,
    RestartsChild,
    NeverWaits,
    SpawnsFromThread,
    /// Later children inherit its ends of earlier children's wires.
    LeaksDescriptors,
    /// On macOS launchd does so instead.
    Adopts,
    /// Counts them in the note "term".
    IgnoresTerm,
    /// Takes its time, and leaves the note "tidy".
    TidiesUpOnTerm,
    ForksOnTerm,
    KeepsForkingOnTerm,
    /// Exits with this status on USR1.
    ExitsOnCue(i32),
    ExitsAtEof,
    Echoes,
    Works,
    /// Starts and ends threads and children all the time.
    Churns,
    /// Forks a line of this many descendants.
    Descends(usize),
    MovesWire,
    EndsFirstThread,
    IsNotDumpable,
    /// Leaves its port in the note "port".
    Listens,
    /// The same, and it closes each connection at once.
    ListensBriefly,
    ListensAt(PathBuf),
    TakesDatagrams,
    Connects(u16),
    ConnectsTo(PathBuf),
}

impl Proc {
    pub fn new(argv: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        static NEXT_ID: AtomicU32 = AtomicU32::new(0);
        Self {
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            argv: argv.into_iter().map(Into::into).collect(),
            ..Self::default()
        }
    }

    pub fn everyone(&self) -> Vec<&Self> {
        std::iter::once(self).chain(self.children.iter().flat_map(Self::everyone)).collect()
    }

    pub fn note(&self, root: &Path, topic: &str) -> PathBuf {
        root.join(format!("notes/{}.{topic}", self.id))
    }

    /// A link appears at once with all of its content.
    fn leave_note(&self, root: &Path, topic: &str, content: impl ToString) {
        let draft = self.note(root, &format!("draft{}", std::process::id()));
        std::os::unix::fs::symlink(content.to_string(), &draft).unwrap();
        std::fs::rename(draft, self.note(root, topic)).unwrap();
    }

    fn script(&self, root: &Path) -> PathBuf {
        std::fs::write(self.note(root, "json"), serde_json::to_vec(self).unwrap()).unwrap();
        self.note(root, "json")
    }

    /// A command line by which a real program can start this stand-in.
    pub fn as_command(&self, root: &Path) -> Vec<String> {
        let exe = std::env::current_exe().unwrap();
        vec!["env".to_owned(), format!("{BECOME}={}", self.script(root).display()), exe.display().to_string()]
    }

    fn command(&self, root: &Path) -> Command {
        // Another user may have no way to the build folder.
        let own = if cfg!(target_os = "linux") {
            "/proc/self/exe".into()
        } else {
            std::env::current_exe().unwrap()
        };
        let mut command = Command::new(if self.is_real { self.argv[0].as_os_str() } else { own.as_os_str() });
        command.arg0(&self.argv[0]).args(&self.argv[1..]).env_remove(BECOME).env_remove(PLAY);
        command.envs((!self.is_real).then(|| (PLAY, self.script(root))));
        command
    }

    /// Returns the child's PID and our ends of its wire.
    pub fn spawn(&self, root: &Path, prepare: impl FnOnce(&mut Command)) -> (Pid, Vec<OwnedFd>) {
        let mut command = self.command(root);
        prepare(&mut command);
        command.envs(self.env.iter().cloned());
        let log =
            self.stderr.as_ref().map(|path| File::options().append(true).create(true).open(path).unwrap());
        command.stderr(log.map_or_else(Stdio::null, Stdio::from));
        if let Some(cwd) = &self.cwd {
            command.current_dir(cwd);
        }
        if let Some(uid) = self.uid {
            command.uid(uid).gid(uid);
        }
        let group = self.group;
        // SAFETY: these calls are safe between fork and exec.
        unsafe {
            command.pre_exec(move || {
                SigSet::empty().thread_set_mask()?;
                match group {
                    Group::Parents => {}
                    Group::Own => nix::unistd::setpgid(Pid::from_raw(0), Pid::from_raw(0))?,
                    Group::Session => _ = nix::unistd::setsid()?,
                }
                Ok(())
            })
        };
        let ours = self.connect(&mut command);
        let pid = command.spawn().unwrap().id().cast_signed();
        if self.is_real {
            self.leave_note(root, "pid", pid);
        }
        (Pid::from_raw(pid), ours)
    }

    fn connect(&self, command: &mut Command) -> Vec<OwnedFd> {
        let pair = || -> (OwnedFd, OwnedFd) {
            match self.wire {
                Wire::Sockets => UnixStream::pair().map(|(read, write)| (read.into(), write.into())).unwrap(),
                _ => std::io::pipe().map(|(read, write)| (read.into(), write.into())).unwrap(),
            }
        };
        match self.wire {
            Wire::Inherited => return Vec::new(),
            Wire::Null => {
                command.stdin(Stdio::null()).stdout(Stdio::null());
                return Vec::new();
            }
            Wire::Pipes | Wire::Sockets => {}
        }
        let ((stdin, feed), (drain, stdout)) = (pair(), pair());
        command.stdin(stdin).stdout(stdout);
        match (self.hang_up, self.wire) {
            (HangUp::Nothing, _) => vec![feed, drain],
            (HangUp::Both, _) => Vec::new(),
            // Node half-closes the socket and keeps it.
            (HangUp::Input, Wire::Sockets) => {
                rustix::net::shutdown(&feed, rustix::net::Shutdown::Write).unwrap();
                vec![feed, drain]
            }
            (HangUp::Input, _) => vec![drain],
        }
    }

    fn has(&self, habit: &Habit) -> bool {
        self.habits.contains(habit)
    }

    fn spawn_children(&self, root: &Path) -> Vec<Pid> {
        let keep = |(pid, ends): (Pid, Vec<OwnedFd>)| {
            for end in ends {
                if self.has(&Habit::LeaksDescriptors) {
                    rustix::io::fcntl_setfd(&end, rustix::io::FdFlags::empty()).unwrap();
                }
                std::mem::forget(end);
            }
            pid
        };
        self.children.iter().map(|child| keep(child.spawn(root, |_| {}))).collect()
    }

    #[cfg(target_os = "linux")]
    fn prepare_process(&self) {
        let name = Path::new(&self.argv[0]).file_name().unwrap_or_default().as_encoded_bytes();
        nix::sys::prctl::set_name(&std::ffi::CString::new(name).unwrap()).unwrap();
        nix::sys::prctl::set_child_subreaper(self.has(&Habit::Adopts)).unwrap();
    }

    /// macOS drops a CHLD that has no handler, even while it is blocked and awaited.
    #[cfg(target_os = "macos")]
    fn prepare_process(&self) {
        signal_hook::flag::register(libc::SIGCHLD, std::sync::Arc::default()).unwrap();
    }

    fn play(&'static self, root: &'static Path) -> ! {
        self.prepare_process();
        let on_term =
            [Habit::IgnoresTerm, Habit::TidiesUpOnTerm, Habit::ForksOnTerm, Habit::KeepsForkingOnTerm];
        let catches_term = on_term.iter().any(|habit| self.has(habit));
        let awaited: SigSet = [Signal::SIGCHLD, Signal::SIGUSR1]
            .into_iter()
            .chain(catches_term.then_some(Signal::SIGTERM))
            .collect();
        awaited.thread_block().unwrap();
        let depth = self
            .habits
            .iter()
            .find_map(|habit| if let Habit::Descends(depth) = habit { Some(*depth) } else { None });
        // Each parent stays behind, and the last child plays the part.
        if (0..depth.unwrap_or(0)).any(|_| !is_forked_child()) {
            idle();
        }
        let mut children = if self.has(&Habit::SpawnsFromThread) {
            let (send, receive) = std::sync::mpsc::channel();
            std::thread::spawn(move || send.send(self.spawn_children(root)).map(|()| idle()));
            receive.recv().unwrap()
        } else {
            self.spawn_children(root)
        };
        self.habits.iter().for_each(|habit| self.take_up(habit, root));
        self.leave_note(root, "pid", std::process::id());
        #[cfg(target_os = "linux")]
        if self.has(&Habit::EndsFirstThread) {
            std::thread::spawn(idle);
            // SAFETY: it ends this one thread, whose stack nothing else refers to.
            unsafe { libc::syscall(libc::SYS_exit, 0) };
        }
        loop {
            match awaited.wait().unwrap() {
                Signal::SIGCHLD if !self.has(&Habit::NeverWaits) => {
                    while let Ok(WaitStatus::Exited(pid, _) | WaitStatus::Signaled(pid, ..)) =
                        waitpid(None, Some(WaitPidFlag::WNOHANG))
                    {
                        if children.contains(&pid) && self.has(&Habit::ExitsWithChild) {
                            std::process::exit(0);
                        } else if children.contains(&pid) && self.has(&Habit::RestartsChild) {
                            children = self.spawn_children(root);
                        }
                    }
                }
                Signal::SIGTERM => self.on_term(root),
                Signal::SIGUSR1 => self.habits.iter().for_each(|habit| {
                    if let Habit::ExitsOnCue(status) = habit {
                        std::process::exit(*status)
                    }
                }),
                _ => {}
            }
        }
    }

    fn take_up(&self, habit: &Habit, root: &Path) {
        let stdio = || {
            (
                File::from(rustix::io::dup(std::io::stdin()).unwrap()),
                File::from(rustix::io::dup(std::io::stdout()).unwrap()),
            )
        };
        match habit {
            Habit::ExitsAtEof => {
                _ = std::thread::spawn(|| {
                    std::process::exit(
                        std::io::copy(&mut std::io::stdin(), &mut std::io::sink()).is_err().into(),
                    )
                })
            }
            Habit::Echoes => {
                let (mut input, mut output) = stdio();
                std::thread::spawn(move || {
                    std::process::exit(std::io::copy(&mut input, &mut output).is_err().into())
                });
            }
            Habit::Works => forever(|| {
                std::fs::write("/dev/null", "work").unwrap();
                std::thread::sleep(Duration::from_millis(5));
            }),
            Habit::Churns => forever(|| {
                std::thread::spawn(|| Command::new("true").status()).join().unwrap().ok();
            }),
            Habit::MovesWire => {
                std::mem::forget((stdio(), UnixStream::pair().unwrap()));
                rustix::stdio::dup2_stdin(File::open("/dev/null").unwrap()).unwrap();
                rustix::stdio::dup2_stdout(std::io::stderr()).unwrap();
            }
            #[cfg(target_os = "linux")]
            Habit::IsNotDumpable => nix::sys::prctl::set_dumpable(false).unwrap(),
            Habit::Listens | Habit::ListensBriefly => {
                let keeps_clients = *habit == Habit::Listens;
                let listener = TcpListener::bind("127.0.0.1:0").unwrap();
                self.leave_note(root, "port", listener.local_addr().unwrap().port());
                forever(move || {
                    _ = listener.accept().map(|(client, _)| keeps_clients.then(|| client.into_raw_fd()))
                });
            }
            Habit::TakesDatagrams => std::mem::forget(std::net::UdpSocket::bind("127.0.0.1:0").unwrap()),
            Habit::ListensAt(path) => {
                let listener = UnixListener::bind(path).unwrap();
                forever(move || _ = listener.accept().map(|(client, _)| client.into_raw_fd()));
            }
            Habit::Connects(port) => _ = TcpStream::connect(("127.0.0.1", *port)).unwrap().into_raw_fd(),
            Habit::ConnectsTo(path) => _ = UnixStream::connect(path).unwrap().into_raw_fd(),
            _ => {}
        }
    }

    fn on_term(&self, root: &Path) {
        static TERMS: AtomicU32 = AtomicU32::new(0);
        self.leave_note(root, "term", TERMS.fetch_add(1, Ordering::Relaxed) + 1);
        if self.has(&Habit::TidiesUpOnTerm) {
            std::thread::sleep(Duration::from_millis(300));
            self.leave_note(root, "tidy", 1);
            std::process::exit(0);
        } else if self.has(&Habit::ForksOnTerm) {
            if is_forked_child() { idle() } else { std::process::exit(0) }
        } else if self.has(&Habit::KeepsForkingOnTerm) {
            for _ in 0..2000 {
                if is_forked_child() {
                    // Out of the group and off the wire, it has only its ancestry to give it away.
                    nix::unistd::setsid().unwrap();
                    rustix::stdio::dup2_stdin(std::io::stderr())
                        .and_then(|()| rustix::stdio::dup2_stdout(std::io::stderr()))
                        .unwrap();
                    idle();
                }
                std::thread::sleep(Duration::from_millis(2));
            }
        }
    }
}

fn is_forked_child() -> bool {
    // SAFETY: a stand-in with a forking habit has one thread.
    matches!(unsafe { fork() }.unwrap(), ForkResult::Child)
}

fn forever(step: impl Fn() + Send + 'static) {
    std::thread::spawn(move || {
        loop {
            step();
        }
    });
}

fn idle() -> ! {
    loop {
        nix::unistd::pause();
    }
}

pub fn play_if_cast() {
    let Some(script) = std::env::var_os(BECOME).or_else(|| std::env::var_os(PLAY)).map(PathBuf::from) else {
        return;
    };
    let proc: &Proc = Box::leak(serde_json::from_slice(&std::fs::read(&script).unwrap()).unwrap());
    let root: &Path = Box::leak(script.parent().unwrap().parent().unwrap().into());
    if std::env::var_os(BECOME).is_some() {
        panic!("{}", proc.command(root).envs(proc.env.iter().cloned()).exec());
    }
    proc.play(root)
}
