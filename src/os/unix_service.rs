//! Installs, removes and asks about a service of the calling user: a unit of systemd, or on macOS an agent of
//! launchd.

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

use super::users;
use crate::files;
use crate::model::text::readable;

/// How long an agent may take to stop. launchd gives a job 20 seconds between TERM and KILL.
const UNLOAD_ALLOWANCE: Duration = Duration::from_secs(25);
const UNLOAD_CHECK_INTERVAL: Duration = Duration::from_millis(50);

/// A Unix service manager, which reads each service from a file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Daemon {
    Systemd,
    Launchd,
}

/// One service, and the means to reach its manager.
pub struct UnixService {
    manager: Daemon,
    /// The manager's command: `systemctl` or `launchctl`.
    tool: PathBuf,
    name: &'static str,
    /// The unit or the property list.
    pub file: PathBuf,
}

impl UnixService {
    /// The service with this name, whether or not it is installed. The manager is not asked.
    pub fn locate(manager: Daemon, name: &'static str) -> Result<Self> {
        let (tool, file) = match manager {
            Daemon::Systemd => {
                ("systemctl", users::own_config_folder().map(|folder| folder.join("systemd/user").join(name)))
            }
            Daemon::Launchd => (
                "launchctl",
                users::own_home().map(|home| home.join(format!("Library/LaunchAgents/{name}.plist"))),
            ),
        };
        Ok(Self { manager, tool: tool.into(), name, file: file.context("there is no home folder")? })
    }

    /// Fails where no service manager answers.
    pub fn reach_manager(&self) -> Result<()> {
        match self.manager {
            Daemon::Systemd => self.run(&["show", "--property=Version"]),
            Daemon::Launchd => self.run(&["print", &login_domain()]),
        }
    }

    /// Whether the service has a running process. `None` where no service manager answers.
    pub fn is_running(&self) -> Option<bool> {
        self.reach_manager().ok()?;
        Some(match self.manager {
            Daemon::Systemd => self.run(&["is-active", self.name]).is_ok(),
            // launchd also prints a job that is loaded and has exited.
            Daemon::Launchd => self
                .output_of(&["print", &self.job()])
                .is_ok_and(|job| job.lines().any(|line| line.trim() == "state = running")),
        })
    }

    /// Writes the service's file, enables the service and starts it. A service that already runs is restarted, so
    /// that it runs this text.
    pub fn install(&self, text: &str) -> Result<()> {
        files::write_atomically(&self.file, text)?;
        if self.manager == Daemon::Systemd {
            self.run(&["daemon-reload"])?;
            self.run(&["enable", self.name])?;
            return self.run(&["restart", self.name]);
        }
        // launchd refuses a file that others may write.
        #[cfg(unix)]
        std::fs::set_permissions(&self.file, std::os::unix::fs::PermissionsExt::from_mode(0o644))?;
        self.unload()?;
        self.run(&["enable", &self.job()])?;
        self.run(&["bootstrap", &login_domain(), self.file.to_str().context("the home folder is not UTF-8")?])
    }

    /// Stops the service, and removes its file.
    pub fn remove(&self) -> Result<()> {
        match self.manager {
            Daemon::Systemd => self.run(&["disable", "--now", self.name])?,
            Daemon::Launchd => self.unload()?,
        }
        std::fs::remove_file(&self.file).with_context(|| format!("cannot remove {}", self.file.display()))?;
        if self.manager == Daemon::Systemd { self.run(&["daemon-reload"]) } else { Ok(()) }
    }

    /// Has launchd stop the agent, and waits until it has.
    ///
    /// `bootout` can return, even with an error, while the job is still exiting. Until it has exited, `bootstrap`
    /// fails.
    fn unload(&self) -> Result<()> {
        let job = self.job();
        let deadline = Instant::now() + UNLOAD_ALLOWANCE;
        let bootout = self.run(&["bootout", &job]);
        while self.run(&["print", &job]).is_ok() {
            if Instant::now() >= deadline {
                bootout?;
                bail!("launchd has not stopped {job}");
            }
            std::thread::sleep(UNLOAD_CHECK_INTERVAL);
        }
        Ok(())
    }

    /// Returns launchd's name for the agent.
    fn job(&self) -> String {
        format!("{}/{}", login_domain(), self.name)
    }

    /// Runs the manager's tool, and fails if that does.
    fn run(&self, args: &[&str]) -> Result<()> {
        self.output_of(args).map(drop)
    }

    /// Runs the manager's tool, and returns its output if it succeeds.
    fn output_of(&self, args: &[&str]) -> Result<String> {
        let mut args = args.to_vec();
        if self.manager == Daemon::Systemd {
            args.insert(0, "--user");
        }
        let tool = self.tool.display();
        let output = Command::new(&self.tool).args(&args).stdin(Stdio::null()).output();
        let output = output.with_context(|| format!("cannot run {tool}"))?;
        ensure!(
            output.status.success(),
            "{tool} {}: {}",
            args.join(" "),
            readable(output.stderr.trim_ascii())
        );
        Ok(readable(output.stdout))
    }
}

/// Returns launchd's name for the user's login session.
fn login_domain() -> String {
    format!("gui/{}", users::own_uid())
}

#[cfg(unix)]
#[cfg(test)]
mod tests {
    use super::*;

    /// A launchctl that refuses what launchd refuses. A job stays for one more question after its `bootout`.
    const LAUNCHCTL: &str = r#"
        case $1 in
            bootout) mv loaded exiting ;;
            print) case $2 in */a) if [ -e loaded ]; then cat state; else rm exiting; fi ;; esac ;;
            bootstrap) [ ! -e loaded ] && [ ! -e exiting ] && cp "$3" loaded ;;
        esac"#;

    #[test]
    fn an_agent_is_loaded_replaced_and_removed() {
        let folder = tempfile::tempdir().unwrap();
        let at = |name: &str| folder.path().join(name);
        // A file that this process has written may still be open in another test's fork, and so refuse to run.
        let script = format!("#!/bin/sh\ncd \"${{0%/*}}\"{LAUNCHCTL}");
        let write = Command::new("sh")
            .args(["-c", r#"echo "$1" >"$0" && chmod +x "$0""#])
            .arg(at("tool"))
            .arg(script)
            .status();
        assert!(write.unwrap().success());
        let service =
            UnixService { manager: Daemon::Launchd, tool: at("tool"), name: "a", file: at("a.plist") };
        std::fs::write(at("state"), "a = {\n\tstate = running\n}\n").unwrap();
        assert_eq!(service.is_running(), Some(false));
        for text in [include_str!("../../tests/released/service-1.plist"), "second"] {
            service.install(text).unwrap();
            assert_eq!(std::fs::read_to_string(at("loaded")).unwrap(), text);
        }
        assert_eq!(service.is_running(), Some(true));
        std::fs::write(at("state"), "a = {\n\tstate = not running\n}\n").unwrap();
        assert_eq!(service.is_running(), Some(false));
        service.remove().unwrap();
        assert!(!at("loaded").exists() && !at("exiting").exists() && !service.file.exists());
    }
}
