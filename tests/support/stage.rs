//! One scene: a scratch home, a cast of processes, and the binary to run against them.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::os::fd::OwnedFd;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use nix::sys::signal::Signal;
use nix::sys::wait::{WaitStatus, waitpid};

use super::isolation::Isolation;
use super::{MCPREAP, Proc, cwd, host, is_alive, pids, piped, signal, until, vitals, words};

pub struct Stage {
    pub root: PathBuf,
    pub home: PathBuf,
    /// Options for every command.
    pub options: Vec<&'static str>,
    /// Everyone who must be alive, unless a test says that a sweep ended them.
    cast: RefCell<Vec<Proc>>,
    _folder: tempfile::TempDir,
}

#[derive(Debug)]
pub struct Output {
    pub status: i32,
    pub out: String,
    pub err: String,
}

impl From<std::process::Output> for Output {
    fn from(output: std::process::Output) -> Self {
        let text = |bytes: Vec<u8>| String::from_utf8(bytes).expect("the output is UTF-8");
        Self {
            status: output.status.code().expect("mcpreap exits by itself"),
            out: text(output.stdout),
            err: text(output.stderr),
        }
    }
}

impl Output {
    #[track_caller]
    pub fn exited(self, status: i32) -> Self {
        assert_eq!(self.status, status, "{}{}", self.out, self.err);
        self
    }

    /// Looks in both streams, across line breaks.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        let flat = format!("{} {}", self.out, self.err).split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(flat.contains(text), "{text:?} is not in:\n{}{}", self.out, self.err);
        self
    }

    #[track_caller]
    pub fn never_says(self, text: &str) -> Self {
        assert!(
            !self.out.contains(text) && !self.err.contains(text),
            "{text:?} is in:\n{}{}",
            self.out,
            self.err
        );
        self
    }
}

impl Stage {
    /// Starts with a bystander: re-parented, with dead stdio and "mcp" in its argv, in the caller's own group.
    pub fn new() -> Self {
        assert!(Isolation::current().is_some(), "a scene must be isolated");
        let folder = tempfile::Builder::new().prefix("scene").tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        let home = root.join("home");
        for open in [&root, &home, &root.join("notes")] {
            std::fs::create_dir_all(open).unwrap();
            std::fs::set_permissions(open, std::fs::Permissions::from_mode(0o777)).unwrap();
        }
        let stage = Self { root, home, options: Vec::new(), cast: RefCell::default(), _folder: folder };
        let parent = host("bash", &[&piped("tail -f mcp-server.log")]).group(super::Group::Parents);
        stage.start(&parent);
        stage.kill(&parent);
        stage
    }

    pub fn file(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.home.join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, content).unwrap();
        path
    }

    pub fn prepare(&self, command: &mut Command) {
        let kept: Vec<_> = command
            .get_envs()
            .filter_map(|(name, value)| Some((name.to_owned(), value?.to_owned())))
            .collect();
        let path =
            format!("{}:{}", Path::new(MCPREAP).parent().unwrap().display(), std::env::var("PATH").unwrap());
        command.env_clear().envs(kept).env("HOME", &self.home).env("PATH", path).current_dir(&self.home);
    }

    /// Starts a tree as our child, waits until all of it runs, and returns our ends of its wire.
    pub fn start(&self, top: &Proc) -> Vec<OwnedFd> {
        let (_, ends) = top.spawn(&self.root, |command| self.prepare(command));
        for proc in top.everyone() {
            self.pid(proc);
            self.cast.borrow_mut().push(Proc { children: Vec::new(), ..proc.clone() });
        }
        ends
    }

    /// Starts the trees under a host, and kills the host.
    pub fn orphan(&self, children: &[&Proc]) {
        let parent = host("claude", children);
        self.start(&parent);
        self.kill(&parent);
    }

    pub fn read_note(&self, proc: &Proc, topic: &str) -> Option<i32> {
        std::fs::read_link(proc.note(&self.root, topic)).ok()?.to_str()?.parse().ok()
    }

    pub fn await_note(&self, proc: &Proc, topic: &str) -> i32 {
        until(&format!("{:?} tells its {topic}", proc.argv[0]), || self.read_note(proc, topic))
    }

    pub fn pid(&self, proc: &Proc) -> i32 {
        self.await_note(proc, "pid")
    }

    /// Kills this one process. It may stay a zombie, unless it is our own child.
    pub fn kill(&self, proc: &Proc) {
        let pid = self.pid(proc);
        signal(pid, Signal::SIGKILL);
        let _ = waitpid(nix::unistd::Pid::from_raw(pid), None);
        self.await_death(proc);
    }

    pub fn await_death(&self, proc: &Proc) {
        let pid = self.pid(proc);
        until(&format!("{:?} is dead", proc.argv[0]), || (!is_alive(pid)).then_some(()));
        self.cast.borrow_mut().retain(|other| other.id != proc.id);
    }

    /// The second process of a real `wrap` or `run`, while its command lives.
    pub fn keeper(&self, supervisor: &Proc) -> i32 {
        vitals(self.pid(&supervisor.children[0])).unwrap().parent
    }

    /// The exit status of our own child.
    pub fn await_exit(&self, proc: &Proc) -> i32 {
        self.await_death(proc);
        match waitpid(nix::unistd::Pid::from_raw(self.pid(proc)), None).unwrap() {
            WaitStatus::Exited(_, status) => status,
            other => panic!("{other:?}"),
        }
    }

    pub fn stop(&self, proc: &Proc) {
        signal(self.pid(proc), Signal::SIGSTOP);
        until("it has stopped", || vitals(self.pid(proc))?.is_stopped.then_some(()));
    }

    /// These trees are dead right now, and everyone else is alive.
    #[track_caller]
    pub fn assert_ended(&self, trees: &[&Proc]) {
        self.assert_ended_alone(&trees.iter().flat_map(|tree| tree.everyone()).collect::<Vec<_>>());
    }

    #[track_caller]
    pub fn assert_ended_alone(&self, procs: &[&Proc]) {
        let doomed: BTreeSet<u32> = procs.iter().map(|proc| proc.id).collect();
        for proc in self.cast.borrow().iter() {
            let fault = if doomed.contains(&proc.id) { "was left running" } else { "was WRONGLY ENDED" };
            let argv: String = format!("{:?}", proc.argv).chars().take(200).collect();
            assert_ne!(is_alive(self.pid(proc)), doomed.contains(&proc.id), "{argv} {fault}");
        }
        self.cast.borrow_mut().retain(|proc| !doomed.contains(&proc.id));
    }

    /// The arguments for `line`. Without a namespace, a selection is confined to this scene.
    pub fn arguments(&self, line: &str) -> Vec<String> {
        let mut args = words(line);
        let selects =
            args.first().is_none_or(|first| ["list", "tree", "sweep", "watch"].contains(&first.as_str()));
        let is_exposed = Isolation::current() == Some(Isolation::Folder);
        // Other processes would lead it to real configs.
        assert!(!(is_exposed && line.starts_with("setup")), "setup needs a namespace");
        if selects && is_exposed && !line.contains(&format!("--under {}", self.root.display())) {
            args.extend(["--under".to_owned(), self.root.display().to_string()]);
        }
        args.splice(0..0, self.options.iter().map(|&option| option.to_owned()));
        args
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(MCPREAP);
        self.prepare(
            command
                .args(self.arguments(line))
                .stdin(Stdio::null())
                .stdout(Stdio::piped())
                .stderr(Stdio::piped()),
        );
        command
    }

    pub fn run(&self, line: &str) -> Output {
        self.command(line).output().unwrap().into()
    }

    /// A shell script that may call `mcpreap`. It is not confined.
    pub fn shell(&self, script: &str) -> Output {
        let mut command = Command::new("sh");
        self.prepare(command.args(["-c", script]).stdin(Stdio::null()));
        command.output().unwrap().into()
    }

    /// Runs a live sweep, which must succeed and end exactly these trees.
    #[track_caller]
    pub fn sweep(&self, options: &str, trees: &[&Proc]) -> Output {
        self.assert_ended(&[]);
        let output = self.run(&format!("sweep {options}")).exited(0);
        self.assert_ended(trees);
        output
    }
}

impl Drop for Stage {
    /// On macOS launchd adopts the orphans, and only their folder still shows that they are this scene's.
    fn drop(&mut self) {
        if Isolation::current() != Some(Isolation::Folder) {
            return;
        }
        let is_ours = |pid: &i32| cwd(*pid).is_some_and(|cwd| cwd.starts_with(&self.root));
        until("the scene's processes are gone", || {
            let left: Vec<i32> = pids().into_iter().filter(is_ours).collect();
            left.iter().filter(|pid| is_ours(pid)).for_each(|&pid| signal(pid, Signal::SIGKILL));
            left.is_empty().then_some(())
        });
    }
}
