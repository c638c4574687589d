//! What a command is allowed to end.

use std::collections::HashSet;
use std::sync::Arc;

use super::selection::Selection;
use crate::engines::is_monitor;
use crate::hosts::Origin;
use crate::model::{End, Glob, Pid, Process, ProcessId};
use crate::survey::{Caller, Snapshot};

#[derive(Clone, Debug)]
pub struct Policy {
    pub mandate: Mandate,
    pub selection: Selection,
    caller: Caller,
    /// Shims and conmons.
    monitors: HashSet<Pid>,
    /// Configs that are broken or empty, while a protected or excluded name is found nowhere else.
    blind_spots: Vec<Arc<Origin>>,
}

#[derive(Clone, Debug)]
pub enum Mandate {
    Sweep(Include),
    /// Only these have been orphans for long enough.
    Watch {
        settled: HashSet<ProcessId>,
    },
    /// `run`, once its command has ended.
    Job {
        all: bool,
        /// The job's own output.
        log: Option<End>,
        /// What has lost its parent within the job.
        adopted: HashSet<ProcessId>,
        /// Something is left that belongs to no server.
        has_possible_host: bool,
    },
    /// `wrap`, once its server's time is over.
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

    pub fn with(self, other: Self) -> Self {
        Self {
            suspect: self.suspect || other.suspect,
            active: self.active || other.active,
            services: self.services || other.services,
        }
    }

    pub fn covers(self, needed: Self) -> bool {
        self.suspect >= needed.suspect && self.active >= needed.active && self.services >= needed.services
    }
}

impl Policy {
    pub fn new(mandate: Mandate, selection: &Selection, snapshot: &Snapshot) -> Self {
        let declarations = &snapshot.declarations;
        // A glob that has matched one name may be meant for others too.
        let is_configured = |glob: &&Glob| {
            glob.is_literal() && glob.matches_any(declarations.entries().flat_map(|entry| entry.names()))
        };
        let running = || {
            snapshot.processes.values().flat_map(|process| {
                [&process.launch().name[..]].into_iter().chain(process.program.source.package())
            })
        };
        let is_running = |glob: &Glob| glob.is_literal() && glob.matches_any(running());
        let mut protected = snapshot.rules.protect.iter().filter_map(|rule| rule.name.as_ref());
        let misses_a_name = protected.any(|glob| !is_configured(&glob))
            || selection.excluded.iter().any(|glob| !is_configured(&glob) && !is_running(glob));
        let broken = declarations
            .configs
            .iter()
            .filter(|config| misses_a_name && (config.is_blank || !config.refusals.is_empty()));
        let blind_spots = broken.map(|config| config.origin.clone()).collect();
        let monitors = snapshot.processes.values().filter(|process| is_monitor(process.launch()));
        let monitors = monitors.map(|monitor| monitor.pid()).collect();
        Self { mandate, selection: selection.clone(), caller: snapshot.caller.clone(), monitors, blind_spots }
    }

    pub fn is_untouchable(&self, process: &Process) -> bool {
        let pid = process.pid();
        pid <= 1
            || process.stat.kernel_thread
            || pid == self.caller.pid
            || self.caller.ancestors.contains(&pid)
    }

    pub fn is_undescribed_init(&self, process: &Process) -> bool {
        process.is_init() && process.container.is_none() && self.monitors.contains(&process.stat.parent)
    }

    /// Whether a config that cannot be read just now could have given it a protected name.
    pub fn is_in_blind_spot(&self, process: &Process) -> bool {
        self.blind_spots.iter().any(|origin| {
            let folders = process
                .program
                .cwd
                .as_ref()
                .filter(|_| process.own_container().is_none())
                .zip(origin.project.as_ref());
            origin.user.is_none_or(|user| process.may_be_of(user))
                && folders.is_none_or(|(cwd, root)| cwd.starts_with(root))
        })
    }
}
