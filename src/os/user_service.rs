//! One service of the caller's own: a unit of systemd, or on macOS an agent of launchd.

use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

use super::users;
use crate::files;
use crate::model::text::readable;

const LIMIT_MIB: u64 = 1;
/// launchd gives a job 20 seconds between TERM and KILL.
const UNLOAD_ALLOWANCE: Duration = Duration::from_secs(25);
const UNLOAD_CHECK: Duration = Duration::from_millis(50);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Manager {
    Systemd,
    Launchd,
}

impl Manager {
    pub const NATIVE: Self = if cfg!(target_os = "macos") { Self::Launchd } else { Self::Systemd };
}

pub struct UserService {
    manager: Manager,
    /// `systemctl` or `launchctl`.
    tool: PathBuf,
    name: &'static str,
    pub file: PathBuf,
}

impl UserService {
    /// Fails where no service manager answers.
    pub fn open(manager: Manager, name: &'static str) -> Result<Self> {
        let (tool, file) = match manager {
            Manager::Systemd => {
                ("systemctl", users::own_config_folder().map(|folder| folder.join("systemd/user").join(name)))
            }
            Manager::Launchd => (
                "launchctl",
                users::own_home().map(|home| home.join(format!("Library/LaunchAgents/{name}.plist"))),
            ),
        };
        let service =
            Self { manager, tool: tool.into(), name, file: file.context("there is no home folder")? };
        match manager {
            Manager::Systemd => service.ask(&["show", "--property=Version"]),
            Manager::Launchd => service.ask(&["print", &login_domain()]),
        }
        .context("there is no service manager for this user")?;
        Ok(service)
    }

    /// The text of its file, if that is there.
    pub fn installed(&self) -> Result<Option<String>> {
        let text = self.file.symlink_metadata().ok().map(|_| files::read_text(&self.file, LIMIT_MIB));
        text.transpose().with_context(|| self.file.display().to_string())
    }

    /// One that already runs is restarted, so that it runs this text.
    pub fn install(&self, text: &str) -> Result<()> {
        if let Some(folder) = self.file.parent() {
            std::fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
        }
        files::write_atomically(&self.file, text)?;
        if self.manager == Manager::Systemd {
            self.ask(&["daemon-reload"])?;
            self.ask(&["enable", self.name])?;
            return self.ask(&["restart", self.name]);
        }
        // launchd refuses a file that others may write.
        std::fs::set_permissions(&self.file, PermissionsExt::from_mode(0o644))?;
        self.unload()?;
        self.ask(&["enable", &self.job()])?;
        self.ask(&["bootstrap", &login_domain(), self.file.to_str().context("the home folder is not UTF-8")?])
    }

    pub fn remove(&self) -> Result<()> {
        match self.manager {
            Manager::Systemd => self.ask(&["disable", "--now", self.name])?,
            Manager::Launchd => self.unload()?,
        }
        std::fs::remove_file(&self.file).with_context(|| format!("cannot remove {}", self.file.display()))?;
        if self.manager == Manager::Systemd { self.ask(&["daemon-reload"]) } else { Ok(()) }
    }

    /// `bootout` can return, even with an error, while the job is still exiting. Until then `bootstrap` fails.
    fn unload(&self) -> Result<()> {
        let (job, deadline) = (self.job(), Instant::now() + UNLOAD_ALLOWANCE);
        let answer = self.ask(&["bootout", &job]);
        while self.ask(&["print", &job]).is_ok() {
            if Instant::now() >= deadline {
                answer?;
                bail!("launchd has not stopped {job}");
            }
            std::thread::sleep(UNLOAD_CHECK);
        }
        Ok(())
    }

    fn job(&self) -> String {
        format!("{}/{}", login_domain(), self.name)
    }

    fn ask(&self, args: &[&str]) -> Result<()> {
        let scope = (self.manager == Manager::Systemd).then_some("--user");
        let (tool, args) = (self.tool.display(), scope.iter().chain(args).copied().collect::<Vec<_>>());
        let output = Command::new(&self.tool).args(&args).stdin(Stdio::null()).output();
        let output = output.with_context(|| format!("cannot run {tool}"))?;
        ensure!(
            output.status.success(),
            "{tool} {}: {}",
            args.join(" "),
            readable(output.stderr.trim_ascii())
        );
        Ok(())
    }
}

fn login_domain() -> String {
    format!("gui/{}", users::own_uid())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// It refuses what launchd refuses, and a job stays for one more question after its `bootout`.
    const LAUNCHCTL: &str = r#"
        case $1 in
            bootout) mv loaded exiting ;;
            print) [ -e loaded ] || rm exiting ;;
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
        let service = UserService {
            manager: Manager::Launchd,
            tool: at("tool"),
            name: "a",
            file: at("agents/a.plist"),
        };
        for text in ["first", "second"] {
            service.install(text).unwrap();
            assert_eq!(std::fs::read_to_string(at("loaded")).unwrap(), text);
        }
        service.remove().unwrap();
        assert!(!at("loaded").exists() && !at("exiting").exists() && service.installed().unwrap().is_none());
    }
}
