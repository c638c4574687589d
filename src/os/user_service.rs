//! Installs, removes and asks about a service of the calling user, under whichever service manager the system has.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::scheduled_task::ScheduledTask;
use super::unix_service::{Daemon, UnixService};
use crate::files;

/// The largest service file that is read.
const LIMIT_MIB: u64 = 1;

/// A service manager.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Manager {
    Systemd,
    Launchd,
    TaskScheduler,
}

impl Manager {
    pub const NATIVE: Self = if cfg!(windows) {
        Self::TaskScheduler
    } else if cfg!(target_os = "macos") {
        Self::Launchd
    } else {
        Self::Systemd
    };
}

/// One service, and the means to reach its manager.
pub enum UserService {
    Unix(UnixService),
    Task(ScheduledTask),
}

impl UserService {
    /// The service with this name, whether or not it is installed. The manager is not asked.
    pub fn locate(manager: Manager, name: &'static str) -> Result<Self> {
        match manager {
            Manager::Systemd => UnixService::locate(Daemon::Systemd, name).map(Self::Unix),
            Manager::Launchd => UnixService::locate(Daemon::Launchd, name).map(Self::Unix),
            Manager::TaskScheduler => ScheduledTask::locate(name).map(Self::Task),
        }
    }

    /// Returns the service as `locate` does, but fails where no service manager answers. Windows always has one.
    pub fn open(manager: Manager, name: &'static str) -> Result<Self> {
        let service = Self::locate(manager, name)?;
        if let Self::Unix(service) = &service {
            service.reach_manager().context("there is no service manager for this user")?;
        }
        Ok(service)
    }

    /// The unit, the property list, or the copy of the task's XML.
    pub fn file(&self) -> &Path {
        match self {
            Self::Unix(service) => &service.file,
            Self::Task(task) => &task.file,
        }
    }

    /// The service's log, if mcpreap itself writes that.
    pub fn log(&self) -> Option<PathBuf> {
        match self {
            Self::Unix(_) => None,
            Self::Task(task) => Some(task.folder.log()),
        }
    }

    /// Whether the service has a running process. `None` where no service manager answers.
    pub fn is_running(&self) -> Option<bool> {
        match self {
            Self::Unix(service) => service.is_running(),
            Self::Task(task) => Some(task.is_running()),
        }
    }

    /// Returns the text that defines the service, if it is installed.
    pub fn installed(&self) -> Result<Option<String>> {
        let file = self.file();
        if file.symlink_metadata().is_ok() {
            return files::read_text(file, LIMIT_MIB).map(Some).with_context(|| file.display().to_string());
        }
        match self {
            Self::Unix(_) => Ok(None),
            // A task stays registered without its file.
            Self::Task(task) => Ok(task.registered()),
        }
    }

    /// Installs the service with this text, and starts it. A service that already runs is restarted.
    pub fn install(&self, text: &str) -> Result<()> {
        if let Some(folder) = self.file().parent() {
            std::fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
        }
        match self {
            Self::Unix(service) => service.install(text),
            Self::Task(task) => task.install(text),
        }
    }

    /// Stops the service, and removes its file.
    pub fn remove(&self) -> Result<()> {
        match self {
            Self::Unix(service) => service.remove(),
            Self::Task(task) => task.remove(),
        }
    }
}
