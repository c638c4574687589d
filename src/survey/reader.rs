//! Runs reads on threads with a timeout, and does the cheap read of a process: its argv, and for a script what its
//! files say.
//!
//! The cheap read picks the candidates, which are the processes worth reading in detail. A program's source is the
//! facts from its script or binary and its package's manifest, such as whether it is built on an MCP SDK.

use std::collections::HashMap;
use std::hash::Hash;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use bstr::{BString, ByteSlice};

use crate::argv;
use crate::config::Rules;
use crate::engines::is_engines_program;
use crate::evidence::source::{self, EntryPoint, Python};
use crate::evidence::{
    FileCache, Kind, has_sign_in_argv, identify, may_be_executable_stub, may_gain_from_dependency,
};
use crate::files::{Root, real_path};
use crate::model::{
    Argv, Environ, FdTarget, LauncherKind, Pid, Platform, Program, ProgramKind, RunState, Runtime, Source,
    Uid, paths, text,
};
use crate::os::{System, ThreadPool, map_with_timeout, users};

/// What the cheap read has found of one process.
#[derive(Debug)]
pub struct ScannedProcess {
    pub uid: Uid,
    pub program: Program,
    /// Whether the program may be a server, a launcher of one or a helper, and so is worth the details.
    pub is_candidate: bool,
    /// The name of the known host that the process is.
    pub host: Option<String>,
}

/// The place for what one program's files say. The first thread that needs it reads them, and the others wait.
type SourceSlot = Arc<OnceLock<Arc<Source>>>;

/// The access to the machine that the threads of one scan share.
pub struct Reader {
    pub system: Arc<dyn System>,
    pub rules: Arc<Rules>,
    pub thread_pool: ThreadPool,
    read_timeout: Duration,
    own_uid: Uid,
    /// The empty source, which all programs without one share.
    no_source: Arc<Source>,
    /// The sources that this scan has read, so that copies of one program share one.
    sources: Mutex<HashMap<(Root, EntryPoint), SourceSlot>>,
    files: Arc<FileCache>,
}

impl Reader {
    pub fn new(
        system: Arc<dyn System>,
        rules: Arc<Rules>,
        files: Arc<FileCache>,
        read_timeout: Duration,
    ) -> Self {
        Self {
            system,
            rules,
            thread_pool: ThreadPool::default(),
            read_timeout,
            own_uid: users::own_uid(),
            no_source: Arc::default(),
            sources: Mutex::default(),
            files,
        }
    }

    /// The result of `read` for each item, or `None` where it blocked.
    pub fn each<I: Send + Sync + 'static, T: Send + 'static>(
        self: &Arc<Self>,
        items: Vec<I>,
        read: impl Fn(&Self, &I) -> T + Send + Sync + 'static,
    ) -> Vec<Option<T>> {
        let reader = self.clone();
        map_with_timeout(&self.thread_pool, items, self.read_timeout, move |item| read(&reader, item))
    }

    /// The results that `read` found without blocking.
    pub fn filter_map<I: Send + Sync + 'static, T: Send + 'static>(
        self: &Arc<Self>,
        items: Vec<I>,
        read: impl Fn(&Self, &I) -> Option<T> + Send + Sync + 'static,
    ) -> Vec<T> {
        self.each(items, read).into_iter().flatten().flatten().collect()
    }

    /// Whether this mcpreap process may read the environments of that user's processes.
    pub fn may_inspect(&self, uid: Uid) -> bool {
        self.own_uid == 0 || self.own_uid == uid
    }

    /// The cheap read of one process. A kernel thread, and a process that is gone or hidden, gives `None`.
    pub fn scan_process(&self, pid: Pid) -> Option<ScannedProcess> {
        let mut basic_info = self.system.basic_info(pid)?;
        if basic_info.argv.words.is_empty() {
            let stat = self.system.stat(pid).ok()?.filter(|stat| !stat.is_part_of_system)?;
            if stat.run_state == RunState::Zombie {
                basic_info.argv = Argv { words: vec![stat.comm.into()], retitled: true };
            }
        }
        let mut program = self.program(basic_info.argv, basic_info.cwd, Some(pid));
        let kind = identify(&program, None, &self.rules);
        let host = if let Kind::Host(name) = &kind { Some(name.clone()) } else { None };
        let is_candidate = kind.is_candidate();
        // A launcher's environment is its server's, and is read there.
        let needs_environ = host.is_some() || (is_candidate && program.launch.launcher_kind.is_none());
        if needs_environ && self.may_inspect(basic_info.uid) {
            program.environ = self.system.environ(pid);
        }
        Some(ScannedProcess { uid: basic_info.uid, program, is_candidate, host })
    }

    /// The program of a command line that is not running.
    pub fn for_command_line(&self, words: Vec<BString>) -> Program {
        self.program(Argv::new(words, Path::is_file), std::env::current_dir().ok(), None)
    }

    /// Parses a command line and reads its program's files. `pid` is the process that runs it, if one does.
    fn program(&self, argv: Argv, cwd: Option<PathBuf>, pid: Option<Pid>) -> Program {
        let launch = if let Some(as_node) = argv::parse_as_node(&argv, &self.rules)
            && pid.is_some_and(|pid| self.runs_as_node(pid))
        {
            as_node
        } else {
            argv::parse(&argv, &self.rules)
        };
        let source = self.no_source.clone();
        let real_cwd = cwd.as_deref().and_then(|cwd| self.with_links_followed(cwd));
        let mut program = Program {
            argv,
            launch,
            cwd,
            real_cwd,
            source,
            in_container: false,
            may_run_other_file: false,
            environ: None,
        };
        if let Some(entry_point) = self.entry_point(&program, pid) {
            let root = Root(pid.and_then(|pid| self.system.foreign_root(pid)));
            program.in_container = root.0.is_some();
            program.source = self.source(root, entry_point);
            program.may_run_other_file = pid.is_some_and(|pid| self.may_run_other_file(&program, pid));
        }
        if self.is_executable_shim(&program, pid) {
            program.launch.launcher_kind.get_or_insert(LauncherKind::Tool);
        }
        program
    }

    /// Whether the process may have changed its working directory, so that the server's script which was read is not
    /// the one that it runs. No system records the first working directory, but `PWD` usually still names it.
    fn may_run_other_file(&self, program: &Program, pid: Pid) -> bool {
        let (launch, script) = (&program.launch, text::as_path(&program.launch.program));
        let is_relative = launch.kind == ProgramKind::Script && script.is_relative() && launch.dir.is_none();
        if !is_relative || program.source.imports.server.is_none() || program.in_container {
            return false;
        }
        let environ = self.system.environ(pid).unwrap_or_default();
        let Some(first_folder) = environ.get("PWD").map(|folder| text::as_path(folder)) else { return false };
        let Ok(at_start) = real_path(&first_folder.join(script)) else { return false };
        program.location().and_then(|now| real_path(&now).ok()) != Some(at_start)
    }

    /// Returns the real path of a Windows working directory, if a `protect` rule may be about it.
    fn with_links_followed(&self, cwd: &Path) -> Option<PathBuf> {
        if !Platform::NATIVE.is_windows() || self.rules.protect.iter().all(|rule| rule.under.is_none()) {
            return None;
        }
        cwd.canonicalize().ok()
    }

    /// Whether a Windows process only starts the real program. Its command line may be the same as that program's.
    fn is_executable_shim(&self, program: &Program, pid: Option<Pid>) -> bool {
        let is_shim = |exe: &Path| argv::is_executable_shim(&text::readable_path(exe), &self.rules);
        program.source.is_executable_stub || self.is_windows_executable(program, pid, is_shim)
    }

    /// Whether the system is Windows and the executable's path passes the test. Most command lines start with that
    /// path, which saves asking the system.
    fn is_windows_executable(
        &self,
        program: &Program,
        pid: Option<Pid>,
        test: impl Fn(&Path) -> bool,
    ) -> bool {
        let (Platform::Windows, Some(first)) = (Platform::NATIVE, program.argv.words.first()) else {
            return false;
        };
        let given = text::as_path(first).with_extension("exe");
        if given.is_absolute() && !test(&given) {
            return false;
        }
        pid.map_or(Some(given), |pid| self.system.exe(pid)).is_some_and(|exe| test(&exe))
    }

    /// Whether an Electron binary was told to act as Node.
    fn runs_as_node(&self, pid: Pid) -> bool {
        let environ = self.system.environ(pid).unwrap_or_default();
        environ.get(argv::RUN_AS_NODE).is_some_and(|value| !value.is_empty())
    }

    /// The file or module at which the program's code starts, if it is worth reading.
    fn entry_point(&self, program: &Program, pid: Option<Pid>) -> Option<EntryPoint> {
        let launch = &program.launch;
        let is_python = launch.runtime == Some(Runtime::Python);
        match launch.kind {
            ProgramKind::Script => {
                let path = program.location()?;
                if !self.may_serve(program, pid) {
                    return Some(EntryPoint::Unopened(path));
                }
                let python = if is_python { self.python(program, pid) } else { None };
                Some(EntryPoint::Script { path, python })
            }
            ProgramKind::Module => {
                if !is_python || !self.may_serve(program, pid) {
                    return None;
                }
                let cwd = program.cwd.clone()?;
                Some(EntryPoint::Module {
                    name: launch.name.clone(),
                    cwd,
                    python: self.python(program, pid)?,
                })
            }
            ProgramKind::Binary => self.binary_to_read(program, pid).map(EntryPoint::Binary),
            _ => None,
        }
    }

    /// The executable of a native program, if an SDK among its dependencies could change its verdict, or if it may be
    /// the stub of a Python package.
    fn binary_to_read(&self, program: &Program, pid: Option<Pid>) -> Option<PathBuf> {
        let launch = &program.launch;
        if !launch.through.is_empty() {
            return None;
        }
        let is_worth_reading = may_gain_from_dependency(launch, &self.rules)
            || self.is_windows_executable(program, pid, may_be_executable_stub);
        if !is_worth_reading || !self.may_serve(program, pid) {
            return None;
        }
        if let Some(pid) = pid {
            return self.system.exe(pid);
        }
        if launch.is_located() { program.location() } else { None }
    }

    /// Whether the program has a hint in its argv, or its stdin could be a wire. Only then are its files opened.
    fn may_serve(&self, program: &Program, pid: Option<Pid>) -> bool {
        if has_sign_in_argv(&program.launch) {
            return true;
        }
        match pid.and_then(|pid| self.system.stdin(pid)) {
            Some(FdTarget::Terminal(_) | FdTarget::File(_)) => false,
            // Python's SDK may have moved the wire.
            Some(FdTarget::Null) => program.launch.runtime == Some(Runtime::Python),
            _ => true,
        }
    }

    /// The interpreter and the `PYTHONPATH` of a Python program.
    fn python(&self, program: &Program, pid: Option<Pid>) -> Option<Python> {
        let absolute = |path: &[u8]| text::absolute(program.cwd.as_deref(), text::as_path(path));
        let environ = pid.and_then(|pid| self.system.environ(pid)).unwrap_or_default();
        let folders = environ
            .get("PYTHONPATH")
            .iter()
            .flat_map(|list| list.split_str(paths::LIST_SEPARATOR))
            .filter_map(absolute)
            .collect();
        Some(Python { interpreter: absolute(program.argv.words.first()?)?, folders })
    }

    /// What the entry point's files say. They are read once in a scan.
    fn source(&self, root: Root, entry_point: EntryPoint) -> Arc<Source> {
        let key = (root, entry_point);
        let slot = self
            .sources
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .entry(key.clone())
            .or_default()
            .clone();
        // The lock is not held while reading: one file on a dead mount must not stop the rest.
        slot.get_or_init(|| Arc::new(source::read(&key.0, &key.1, &self.files, &self.rules.entry_script)))
            .clone()
    }
}

impl ScannedProcess {
    /// A key that is equal for processes that no config could tell apart. A process that is of interest in any
    /// other way has none.
    pub fn twin_key(&self) -> Option<impl Hash> {
        let Program { launch, cwd, source, .. } = &self.program;
        if self.is_candidate
            || self.host.is_some()
            || launch.launcher_kind.is_some()
            || is_engines_program(launch)
        {
            return None;
        }
        let cwd = cwd.as_ref().map(|cwd| cwd.as_os_str());
        Some((self.uid, cwd, &launch.program, &launch.options, Arc::as_ptr(source)))
    }
}

/// The environment of this mcpreap process.
pub fn own_environ() -> Environ {
    let variables = std::env::vars_os();
    Environ::from_pairs(
        variables.map(|(name, value)| (name.into_encoded_bytes(), value.into_encoded_bytes())),
    )
}
