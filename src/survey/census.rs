//! The cheap look at a process: its argv, and for a script what its files say.

use std::collections::HashMap;
use std::hash::Hash;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use bstr::{BString, ByteSlice};

use super::crew::Crew;
use super::gather::gather;
use crate::argv;
use crate::config::Rules;
use crate::engines::is_engines_program;
use crate::evidence::source::{self, EntryPoint, Python};
use crate::evidence::{Kind, has_sign_in_argv, identify, may_gain_from_dependency};
use crate::files::Root;
use crate::model::{Argv, Opened, Pid, Position, Program, RunState, Runtime, Source, Uid, text};
use crate::os::{System, users};

#[derive(Debug)]
pub struct Sighting {
    pub uid: Uid,
    pub program: Program,
    pub is_candidate: bool,
    pub host: Option<String>,
}

/// Shared by the threads of one look.
pub struct Reader {
    pub system: Arc<dyn System>,
    pub rules: Arc<Rules>,
    pub crew: Crew,
    patience: Duration,
    own_uid: Uid,
    no_source: Arc<Source>,
    sources: Mutex<HashMap<(Root, EntryPoint), Arc<Source>>>,
}

impl Reader {
    pub fn new(system: Arc<dyn System>, rules: Arc<Rules>, patience: Duration) -> Self {
        let (crew, no_source, sources) = Default::default();
        Self { system, rules, crew, patience, own_uid: users::own_uid(), no_source, sources }
    }

    /// The result of `read` for each item, or `None` where it blocked.
    pub fn each<I: Send + Sync + 'static, T: Send + 'static>(
        self: &Arc<Self>,
        items: Vec<I>,
        read: impl Fn(&Self, &I) -> T + Send + Sync + 'static,
    ) -> Vec<Option<T>> {
        let reader = self.clone();
        gather(&self.crew, items, self.patience, move |item| read(&reader, item))
    }

    /// What `read` found without blocking.
    pub fn filter_map<I: Send + Sync + 'static, T: Send + 'static>(
        self: &Arc<Self>,
        items: Vec<I>,
        read: impl Fn(&Self, &I) -> Option<T> + Send + Sync + 'static,
    ) -> Vec<T> {
        self.each(items, read).into_iter().flatten().flatten().collect()
    }

    pub fn may_inspect(&self, uid: Uid) -> bool {
        self.own_uid == 0 || self.own_uid == uid
    }

    /// `None` for a kernel thread, and for a process that is gone or hidden.
    pub fn sight(&self, pid: Pid) -> Option<Sighting> {
        let mut glance = self.system.glance(pid)?;
        if glance.argv.words.is_empty() {
            let stat = self.system.stat(pid).ok()?.filter(|stat| !stat.kernel_thread)?;
            if stat.run_state == RunState::Zombie {
                glance.argv = Argv { words: vec![stat.comm.into()], retitled: true };
            }
        }
        let mut program = self.program(glance.argv, glance.cwd, Some(pid));
        let kind = identify(&program, None, &self.rules);
        let host = if let Kind::Host(name) = &kind { Some(name.clone()) } else { None };
        let is_candidate = kind.is_candidate();
        // A launcher's environment is its server's, and is read there.
        let needs_environ = host.is_some() || (is_candidate && program.launch.waits.is_none());
        if needs_environ && self.may_inspect(glance.uid) {
            program.environ = self.system.environ(pid);
        }
        Some(Sighting { uid: glance.uid, program, is_candidate, host })
    }

    /// For a command line that is not running.
    pub fn imagine(&self, words: Vec<BString>) -> Program {
        self.program(Argv::new(words, Path::is_file), std::env::current_dir().ok(), None)
    }

    fn program(&self, argv: Argv, cwd: Option<PathBuf>, pid: Option<Pid>) -> Program {
        let (launch, source) = (argv::parse(&argv, &self.rules), self.no_source.clone());
        let mut program = Program { argv, launch, cwd, source, in_container: false, environ: None };
        if let Some(entry_point) = self.entry_point(&program, pid) {
            let root = Root(pid.and_then(|pid| self.system.foreign_root(pid)));
            program.in_container = root.0.is_some();
            program.source = self.source(root, entry_point);
        }
        program
    }

    /// Files are opened only for a process that has a hint, or whose stdio could be a wire.
    fn entry_point(&self, program: &Program, pid: Option<Pid>) -> Option<EntryPoint> {
        let (launch, cwd) = (&program.launch, program.cwd.as_deref());
        let is_python = launch.runtime == Some(Runtime::Python);
        let python = || is_python.then(|| self.python(program, pid)).flatten();
        let may_serve = || {
            has_sign_in_argv(launch)
                || match pid.and_then(|pid| self.system.stdin(pid)) {
                    Some(Opened::Terminal(_) | Opened::File(_)) => false,
                    // Its SDK may have moved the wire.
                    Some(Opened::Null) => is_python,
                    _ => true,
                }
        };
        match launch.position {
            Position::Script if may_serve() => {
                Some(EntryPoint::Script { path: program.location()?, python: python() })
            }
            Position::Script => program.location().map(EntryPoint::Unopened),
            Position::Module if is_python && may_serve() => Some(EntryPoint::Module {
                name: launch.name.clone(),
                cwd: cwd?.to_owned(),
                python: python()?,
            }),
            Position::Binary
                if launch.through.is_empty()
                    && may_gain_from_dependency(launch, &self.rules)
                    && may_serve() =>
            {
                let given = || program.location().filter(|_| launch.is_located());
                pid.map_or_else(given, |pid| self.system.exe(pid)).map(EntryPoint::Binary)
            }
            _ => None,
        }
    }

    fn python(&self, program: &Program, pid: Option<Pid>) -> Option<Python> {
        let absolute = |path: &[u8]| text::absolute(program.cwd.as_deref(), text::as_path(path));
        let environ = pid.and_then(|pid| self.system.environ(pid)).unwrap_or_default();
        let folders = environ
            .get("PYTHONPATH")
            .iter()
            .flat_map(|list| list.split_str(":"))
            .filter_map(absolute)
            .collect();
        Some(Python { interpreter: absolute(program.argv.words.first()?)?, folders })
    }

    fn source(&self, root: Root, entry_point: EntryPoint) -> Arc<Source> {
        let cache = || self.sources.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (root, entry_point);
        if let Some(known) = cache().get(&key) {
            return known.clone();
        }
        // The lock is not held while reading: one file on a dead mount must not stop the rest.
        let source = Arc::new(source::read(&key.0, &key.1, &self.rules.entry_script));
        cache().entry(key).or_insert(source).clone()
    }
}

impl Sighting {
    /// What a config could tell it from other processes by, if nothing else makes it of interest.
    pub fn likeness(&self) -> Option<impl Hash> {
        let Program { launch, cwd, source, .. } = &self.program;
        let is_plain = !self.is_candidate
            && self.host.is_none()
            && launch.waits.is_none()
            && !is_engines_program(launch);
        is_plain.then(|| {
            (
                self.uid,
                cwd.as_ref().map(|cwd| cwd.as_os_str()),
                &launch.program,
                &launch.options,
                Arc::as_ptr(source),
            )
        })
    }
}
