//! Runs this binary again in a private PID namespace, or where there can be none, in a session of its own.

use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::OnceLock;

use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::sys::signal::{SigHandler, Signal, signal};
use nix::sys::wait::{WaitStatus, wait};
use nix::unistd::{ForkResult, fork};

const ROLE: &str = "MCPREAP_TEST_INIT";
const ISOLATION: &str = "MCPREAP_TEST_ISOLATION";
/// Set it to try the way without a namespace.
const NO_NAMESPACE: &str = "MCPREAP_TEST_NO_NAMESPACE";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Isolation {
    /// Other processes are in sight, and every selection is confined to the scene's folder. macOS has only this.
    Folder,
    Namespace,
    /// A namespace, and real root in it.
    Root,
}

impl Isolation {
    /// What this process runs in. `None` outside a scene.
    pub fn current() -> Option<Self> {
        let given = std::env::var(ISOLATION).ok()?;
        [Self::Folder, Self::Namespace, Self::Root].into_iter().find(|known| known.name() == given)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Folder => "folder",
            Self::Namespace => "namespace",
            Self::Root => "root",
        }
    }

    pub fn best() -> Self {
        static BEST: OnceLock<Isolation> = OnceLock::new();
        *BEST.get_or_init(|| {
            let works = |isolation: &Self| {
                isolation.wrap("true").stderr(Stdio::null()).status().is_ok_and(|status| status.success())
            };
            let is_real_root =
                std::fs::read_to_string("/proc/self/uid_map").is_ok_and(|map| map.contains("4294967295"));
            let mut options = [Self::Root, Self::Namespace].into_iter().skip(usize::from(!is_real_root));
            options
                .find(works)
                .filter(|_| cfg!(target_os = "linux") && std::env::var_os(NO_NAMESPACE).is_none())
                .unwrap_or(Self::Folder)
        })
    }

    fn wrap(self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        if self == Self::Folder {
            // Linux does not tell who is a subreaper, so it takes a name that mcpreap knows as one.
            let mut command = Command::new(program);
            command.arg0("init");
            return command;
        }
        let mut command = Command::new("unshare");
        command.args((self == Self::Namespace).then_some("--map-root-user"));
        command.args(["--pid", "--fork", "--mount-proc", "--kill-child"]).arg(program);
        command
    }

    /// This binary again, isolated.
    pub fn command(self) -> Command {
        let mut command = self.wrap(std::env::current_exe().unwrap());
        command.env(ROLE, "1").env(ISOLATION, self.name()).stdin(Stdio::null());
        // The usual folder there leaves too little of the 104 bytes that a socket's path may have.
        command.envs(cfg!(target_os = "macos").then_some(("TMPDIR", "/tmp")));
        command
    }
}

/// Forks. The child goes on to `main`, and the parent collects orphans until it is done.
pub fn be_init_if_asked() {
    if std::env::var_os(ROLE).is_none() {
        return;
    }
    // macOS allows 256 at first, and some scenes hold more wires.
    let (allowed, most) = getrlimit(Resource::RLIMIT_NOFILE).unwrap();
    setrlimit(Resource::RLIMIT_NOFILE, allowed.max(most.min(4096)), most).unwrap();
    #[cfg(target_os = "linux")]
    nix::sys::prctl::set_child_subreaper(true).unwrap();
    // SAFETY: before `main` there is only one thread, and nothing owns a descriptor.
    let forked = unsafe {
        // A pipe that the caller leaked to us would count as a possible wire of every stand-in.
        (3..1024).for_each(|descriptor| _ = nix::libc::close(descriptor));
        // A shell's `&` and `nohup` leave these ignored, and every stand-in would inherit that.
        for ignored in [Signal::SIGINT, Signal::SIGQUIT, Signal::SIGHUP] {
            signal(ignored, SigHandler::SigDfl).unwrap();
        }
        std::env::remove_var(ROLE);
        fork().unwrap()
    };
    let ForkResult::Parent { child } = forked else {
        nix::unistd::setsid().unwrap();
        return;
    };
    let status = loop {
        match wait() {
            Ok(WaitStatus::Exited(pid, status)) if pid == child => break status,
            Ok(WaitStatus::Signaled(pid, ..)) if pid == child => break 1,
            _ => {}
        }
    };
    // A namespace ends with its init. A subreaper ends its own children, and so adopts theirs.
    let own = std::process::id().cast_signed();
    while cfg!(target_os = "linux") && std::process::id() != 1 {
        let children = super::living()
            .into_iter()
            .filter(|&pid| super::vitals(pid).is_some_and(|vitals| vitals.parent == own));
        children.for_each(|pid| super::signal(pid, Signal::SIGKILL));
        if wait().is_err() {
            break;
        }
    }
    std::process::exit(status);
}
