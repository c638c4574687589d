//! What a command is allowed to end.
//!
//! A blind spot is a host's config that is empty or cannot be read (`refusals`). It may hold the name by which
//! `protect` or `--exclude` would spare a server, so `decide` spares a server that no config names and that the
//! broken config could declare. A job is the command that `run` started.

use std::collections::HashSet;
use std::sync::Arc;

use super::selection::Selection;
use crate::engines::is_monitor;
use crate::hosts::Origin;
use crate::model::{Endpoint, Glob, Pid, Process, ProcessId, paths, text};
use crate::survey::{Caller, Snapshot};

/// What `decide` has to know about the command and about who runs it.
#[derive(Clone, Debug)]
pub struct Policy {
    pub mode: Mode,
    pub selection: Selection,
    caller: Caller,
    /// The parents of containers' inits: shims and conmons.
    monitors: HashSet<Pid>,
    /// The configs that are broken or empty. The list is empty if every protected or excluded name is found elsewhere.
    blind_spots: Vec<Arc<Origin>>,
}

/// The command that a plan is for.
#[derive(Clone, Debug)]
pub enum Mode {
    /// `sweep` with its options. `list` and `classify` describe one.
    Sweep(Include),
    /// One round of `watch`.
    Watch {
        /// The servers that have been orphans for long enough.
        settled: HashSet<ProcessId>,
    },
    /// `run`, once its command has ended.
    Job {
        /// Whether `--all` was given.
        all: bool,
        /// The job's stdout.
        log: Option<Endpoint>,
        /// The processes that have lost their parent within the job.
        adopted: HashSet<ProcessId>,
        /// Whether something is left that belongs to no server, and so may be a host.
        has_possible_host: bool,
    },
    /// `wrap`, once its server has exited or its client has left. `run` also uses this for such a `wrap` in its job.
    Wrap,
}

/// The `--include-*` options: the states that a sweep may end besides `orphaned`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Include {
    pub suspect: bool,
    pub active: bool,
    pub services: bool,
}

impl Include {
    pub const NOTHING: Self = Self { suspect: false, active: false, services: false };
    pub const SUSPECT: Self = Self { suspect: true, ..Self::NOTHING };

    /// The options that are in either set.
    pub fn with(self, other: Self) -> Self {
        Self {
            suspect: self.suspect || other.suspect,
            active: self.active || other.active,
            services: self.services || other.services,
        }
    }

    /// Whether every `needed` option is among these.
    pub fn covers(self, needed: Self) -> bool {
        self.suspect >= needed.suspect && self.active >= needed.active && self.services >= needed.services
    }
}

impl Policy {
    pub fn new(mode: Mode, selection: &Selection, snapshot: &Snapshot) -> Self {
        let monitors = snapshot.processes.values().filter(|process| is_monitor(process.launch()));
        Self {
            mode,
            selection: selection.clone(),
            caller: snapshot.caller.clone(),
            monitors: monitors.map(|monitor| monitor.pid()).collect(),
            blind_spots: blind_spots(selection, snapshot),
        }
    }

    /// Whether the process is PID 1, a kernel thread, this mcpreap process or one of its ancestors.
    pub fn is_untouchable(&self, process: &Process) -> bool {
        let pid = process.pid();
        pid <= 1
            || process.stat.is_part_of_system
            || pid == self.caller.pid
            || self.caller.ancestors.contains(&pid)
    }

    /// Whether the process is the init of a container that no engine has described.
    pub fn is_undescribed_init(&self, process: &Process) -> bool {
        process.is_init() && process.container.is_none() && self.monitors.contains(&process.stat.parent)
    }

    /// Whether a config that cannot be read just now could have given the process a protected or excluded name.
    pub fn is_in_blind_spot(&self, process: &Process) -> bool {
        self.blind_spots.iter().any(|origin| may_apply_to(origin, process))
    }
}

/// The broken and empty configs, if a name that is to be spared may be hidden in one of them.
fn blind_spots(selection: &Selection, snapshot: &Snapshot) -> Vec<Arc<Origin>> {
    if !misses_a_name(selection, snapshot) {
        return Vec::new();
    }
    let configs = snapshot.declarations.configs.iter();
    let broken = configs.filter(|config| config.is_blank || !config.refusals.is_empty());
    broken.map(|config| config.origin.clone()).collect()
}

/// Whether a protected name is in no config, or an excluded name is neither in a config nor running.
///
/// Only a literal name can count as found: a glob that has matched one name may be meant for others too.
fn misses_a_name(selection: &Selection, snapshot: &Snapshot) -> bool {
    let is_configured = |glob: &Glob| {
        glob.is_literal() && glob.matches_any(snapshot.declarations.entries().flat_map(|entry| entry.names()))
    };
    let is_running = |glob: &Glob| {
        let names = snapshot.processes.values().flat_map(|process| {
            [&process.launch().name[..]].into_iter().chain(process.program.source.package())
        });
        glob.is_literal() && glob.matches_any(names)
    };
    let mut protected = snapshot.rules.protect.iter().filter_map(|rule| rule.name.as_ref());
    protected.any(|glob| !is_configured(glob))
        || selection.excluded.iter().any(|glob| !is_configured(glob) && !is_running(glob))
}

/// Whether a config could declare the process, going by the config's user and project.
fn may_apply_to(origin: &Origin, process: &Process) -> bool {
    if origin.user.is_some_and(|user| !process.may_belong_to(user)) {
        return false;
    }
    // The working directory of a container's init is inside the container, so it cannot rule a project out.
    if process.container_as_init().is_some() {
        return true;
    }
    match (&process.program.cwd, &origin.project) {
        (Some(cwd), Some(project)) => paths::is_within(text::undeleted(cwd), project),
        _ => true,
    }
}
