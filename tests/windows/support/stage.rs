//! One scene: a scratch profile, a cast of processes, and the binary to run against them.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::ffi::OsString;
use std::os::windows::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::rc::Rc;

use serde_json::Value;
use windows_sys::Win32::System::Console::SetConsoleCtrlHandler;
use windows_sys::Win32::System::Threading::CREATE_NO_WINDOW;

use super::job::{Member, enter_own_job, listed, members};
use super::stand_in::keep_standard_handles_private;
use super::{Console, Ends, Habit, MCPREAP, Output, Proc, Wire, host, piped, process, until, words};

/// The variables that every Windows program may rely on.
const SYSTEM_VARIABLES: [&str; 5] = ["SystemRoot", "SystemDrive", "windir", "ComSpec", "PATHEXT"];

#[derive(Clone, Copy, PartialEq)]
pub enum Machine {
    Shared,
    Disposable,
}

pub struct Stage {
    pub root: PathBuf,
    /// `USERPROFILE`, and the working directory of every command.
    pub home: PathBuf,
    pub app_data: PathBuf,
    pub local_app_data: PathBuf,
    pub program_data: PathBuf,
    pub program_files: PathBuf,
    /// The first folder of `PATH`.
    pub bin: PathBuf,
    machine: Machine,
    /// Everyone who must be alive, unless the scene says that they were ended.
    cast: RefCell<Vec<Proc>>,
    /// By `Proc::id`. It is `None` for a process that was gone before it could be opened.
    handles: RefCell<HashMap<u32, Option<Rc<Member>>>>,
    _folder: tempfile::TempDir,
}

impl Stage {
    /// Starts with a bystander, which has a dead parent, dead pipes, and "mcp" in its command line.
    pub(super) fn new(machine: Machine) -> Self {
        enter_own_job();
        keep_standard_handles_private();
        // A CI runner may have started the tests with Ctrl+C ignored, and every stand-in would inherit that.
        // SAFETY: no handler is given.
        unsafe { SetConsoleCtrlHandler(None, 0) };
        let folder = tempfile::Builder::new().prefix("scene").tempdir().unwrap();
        // `TEMP` may hold short names such as RUNNER~1.
        let long = folder.path().canonicalize().unwrap();
        let root = PathBuf::from(long.to_str().unwrap().trim_start_matches(r"\\?\"));
        let made = |path: &str| {
            std::fs::create_dir_all(root.join(path)).unwrap();
            root.join(path)
        };
        made("notes");
        made(r"home\AppData\Local\Temp");
        let stage = Self {
            home: made("home"),
            app_data: made(r"home\AppData\Roaming"),
            local_app_data: made(r"home\AppData\Local"),
            program_data: made("ProgramData"),
            program_files: made("Program Files"),
            bin: made("bin"),
            root,
            machine,
            cast: RefCell::default(),
            handles: RefCell::default(),
            _folder: folder,
        };
        let parent = host("pwsh", &[&piped("tail -f mcp-server.log")]);
        stage.start(&parent);
        stage.kill(&parent);
        stage
    }

    /// Writes a file. A relative name counts from `home`.
    pub fn file(&self, name: impl AsRef<Path>, content: impl AsRef<[u8]>) -> PathBuf {
        let path: PathBuf = self.home.join(name).components().collect();
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, content).unwrap();
        path
    }

    /// The value of `PATH`: `bin`, mcpreap's folder and the system's.
    pub fn path(&self) -> OsString {
        let system = PathBuf::from(std::env::var_os("SystemRoot").unwrap()).join("System32");
        std::env::join_paths([&*self.bin, Path::new(MCPREAP).parent().unwrap(), &system]).unwrap()
    }

    /// Gives a command the scratch profile and a console of its own. It drops the variables that were set before.
    pub fn prepare(&self, command: &mut Command) {
        command.env_clear().current_dir(&self.home).creation_flags(CREATE_NO_WINDOW);
        command.envs(SYSTEM_VARIABLES.iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
        command.env("PATH", self.path()).envs([
            ("HOME", &self.home),
            ("USERPROFILE", &self.home),
            ("APPDATA", &self.app_data),
            ("LOCALAPPDATA", &self.local_app_data),
            ("ProgramData", &self.program_data),
            ("ProgramFiles", &self.program_files),
            ("ProgramW6432", &self.program_files),
            ("TEMP", &self.local_app_data.join("Temp")),
            ("TMP", &self.local_app_data.join("Temp")),
        ]);
    }

    /// Makes the programs of a tree's stand-ins, and returns the top one's path. Whoever runs that starts the tree.
    pub fn install(&self, top: &Proc) -> PathBuf {
        for proc in top.everyone().into_iter().filter(|proc| !proc.is_real) {
            proc.install(&self.root);
        }
        top.program(&self.root)
    }

    /// Waits until all of a tree runs. From then on, all of it must survive.
    pub fn enlist(&self, top: &Proc) {
        for proc in top.everyone() {
            for child in proc.children.iter().filter(|child| proc.is_real && child.is_real) {
                // Neither of two real programs tells the second's PID, but the stand-in below it knows its parent.
                let below = listed(self.pid(&child.children[0])).unwrap();
                child.leave_note(&self.root, "pid", below.parent);
            }
            self.pid(proc);
            self.handle(proc);
            self.cast.borrow_mut().push(Proc { children: Vec::new(), ..proc.clone() });
        }
    }

    /// Starts a tree as our child, waits until all of it runs, and returns our ends of its pipes.
    pub fn start(&self, top: &Proc) -> Ends {
        self.install(top);
        let ends = self.spawn(top);
        self.enlist(top);
        ends
    }

    fn spawn(&self, top: &Proc) -> Ends {
        let console = if top.console == Console::Parents { Console::Own } else { top.console };
        let wire = if top.wire == Wire::Inherited { Wire::Null } else { top.wire };
        let (child, ends) =
            Proc { console, wire, ..top.clone() }.spawn(&self.root, |command| self.prepare(command));
        self.handles.borrow_mut().insert(top.id, Some(Rc::new(Member::of_child(child))));
        ends
    }

    /// Starts the trees under a host, and kills the host.
    pub fn orphan(&self, children: &[&Proc]) {
        let parent = host("claude", children);
        self.start(&parent);
        self.kill(&parent);
    }

    pub fn read_note(&self, proc: &Proc, topic: &str) -> Option<String> {
        std::fs::read_to_string(proc.note(&self.root, topic)).ok()
    }

    #[track_caller]
    pub fn await_note(&self, proc: &Proc, topic: &str) -> String {
        until(&format!("{} tells its {topic}", proc.argv[0]), || self.read_note(proc, topic))
    }

    /// The arguments that a stand-in has received.
    pub fn args(&self, proc: &Proc) -> Vec<String> {
        serde_json::from_str(&self.await_note(proc, "args")).unwrap()
    }

    pub fn pid(&self, proc: &Proc) -> u32 {
        self.await_note(proc, "pid").parse().unwrap()
    }

    pub fn port(&self, proc: &Proc) -> u16 {
        self.await_note(proc, "port").parse().unwrap()
    }

    fn handle(&self, proc: &Proc) -> Option<Rc<Member>> {
        self.handles
            .borrow_mut()
            .entry(proc.id)
            .or_insert_with(|| Member::open(self.pid(proc)).map(Rc::new))
            .clone()
    }

    pub fn is_alive(&self, proc: &Proc) -> bool {
        self.handle(proc).is_some_and(|member| member.is_alive())
    }

    /// Makes a stand-in with `Habit::ExitsOnCue` exit.
    pub fn cue(&self, proc: &Proc) {
        proc.leave_note(&self.root, "cue", 1);
    }

    /// Sends Ctrl+C to everyone on this process's console.
    pub fn press_ctrl_c(&self, proc: &Proc) {
        let pid = self.handle(proc).unwrap().pid;
        let keyboard = process("keyboard").habit(Habit::PressesCtrlC(pid));
        self.install(&keyboard);
        self.spawn(&keyboard);
        assert_eq!(self.await_exit(&keyboard), 0);
    }

    /// Terminates this one process.
    pub fn kill(&self, proc: &Proc) {
        self.handle(proc).unwrap().terminate();
        self.await_death(proc);
    }

    #[track_caller]
    pub fn await_death(&self, proc: &Proc) {
        until(&format!("{:?} is dead", proc.argv), || (!self.is_alive(proc)).then_some(()));
        self.cast.borrow_mut().retain(|other| other.id != proc.id);
    }

    /// Waits for the process's death, and returns its exit status.
    #[track_caller]
    pub fn await_exit(&self, proc: &Proc) -> i32 {
        self.await_death(proc);
        self.handle(proc).unwrap().await_exit()
    }

    /// These trees are dead right now, and everyone else is alive.
    #[track_caller]
    pub fn assert_ended(&self, trees: &[&Proc]) {
        self.assert_ended_alone(&trees.iter().flat_map(|tree| tree.everyone()).collect::<Vec<_>>());
    }

    /// These processes are dead right now, and everyone else is alive, their children too.
    #[track_caller]
    pub fn assert_ended_alone(&self, procs: &[&Proc]) {
        let doomed: BTreeSet<u32> = procs.iter().map(|proc| proc.id).collect();
        for proc in self.cast.borrow().iter() {
            let fault = if doomed.contains(&proc.id) { "was left running" } else { "was WRONGLY ENDED" };
            assert_ne!(self.is_alive(proc), doomed.contains(&proc.id), "{:?} {fault}", proc.argv);
        }
        self.cast.borrow_mut().retain(|proc| !doomed.contains(&proc.id));
    }

    /// The arguments for `line`, which begins with its command. A selection is confined to this scene.
    pub fn arguments(&self, line: &str) -> Vec<String> {
        let mut args = words(line);
        let has = |option: &str| args.iter().any(|arg| arg == option);
        let command = args[0].as_str();
        assert!(!command.starts_with('-') || args.len() == 1, "the command must come first");
        let is_harmless = command != "setup" || has("--dry-run") || (has("--no-config") && !has("--service"));
        assert!(is_harmless || self.machine == Machine::Disposable, "this setup needs a disposable machine");
        if !["list", "tree", "sweep", "watch", "top"].contains(&command) {
            return args;
        }
        // A second `--under` would widen the selection.
        match args.iter().position(|arg| arg == "--under") {
            Some(index) => assert!(Path::new(&args[index + 1].to_lowercase()).starts_with(self.lower_root())),
            None => args.extend(["--under".to_owned(), self.root.display().to_string()]),
        }
        args
    }

    fn lower_root(&self) -> String {
        self.root.display().to_string().to_lowercase()
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(MCPREAP);
        command.args(self.arguments(line)).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        self.prepare(&mut command);
        command
    }

    pub fn run(&self, line: &str) -> Output {
        self.command(line).output().unwrap().into()
    }

    /// Runs a live sweep, which must succeed and end exactly these trees.
    #[track_caller]
    pub fn sweep(&self, options: &str, trees: &[&Proc]) -> Output {
        self.assert_ended(&[]);
        let output = self.run(&format!("sweep {options}")).exited(0);
        println!("{}{}", output.out, output.err);
        self.assert_ended(trees);
        output
    }

    /// Runs a command with `--json`. It must succeed, and its document must fit the schema.
    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        let (command, rest) = line.split_once(' ').unwrap_or((line, ""));
        let kind = if command == "tree" { "list" } else { command };
        self.run(&format!("{command} --json {rest}")).exited(0).document(kind)
    }

    /// The row of `list` whose tree holds this process, or null.
    pub fn row(&self, proc: &Proc) -> Value {
        self.row_in(&self.json("list"), proc)
    }

    pub fn row_in(&self, document: &Value, proc: &Proc) -> Value {
        let pid = self.pid(proc);
        let holds =
            |row: &&Value| row["processes"].as_array().unwrap().iter().any(|member| member["pid"] == pid);
        document["servers"].as_array().unwrap().iter().rfind(holds).cloned().unwrap_or_default()
    }

    /// A plain sweep ends nothing, because of these states. An empty one means that it is no server.
    #[track_caller]
    pub fn spares(&self, states: &[(&Proc, &str)]) -> Output {
        let list = self.json("list");
        for (proc, state) in states {
            let row = self.row_in(&list, proc);
            assert_eq!(row["state"].as_str().unwrap_or_default(), *state, "{:?}: {row:#}", proc.argv);
        }
        self.sweep("--verbose", &[])
    }
}

impl Drop for Stage {
    fn drop(&mut self) {
        until("the scene's processes are gone", || {
            let left = members();
            left.iter().for_each(Member::terminate);
            left.is_empty().then_some(())
        });
    }
}
