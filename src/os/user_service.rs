//! One unit of the caller's own systemd.

use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use super::users;
use crate::files;
use crate::model::text::readable;

const LIMIT_MIB: u64 = 1;

pub struct UserService {
    name: &'static str,
    pub file: PathBuf,
}

impl UserService {
    /// Fails where no service manager answers.
    pub fn open(name: &'static str) -> Result<Self> {
        systemctl(&["show", "--property=Version"]).context("there is no service manager for this user")?;
        let folder = users::own_config_folder().context("there is no home folder")?;
        Ok(Self { name, file: folder.join("systemd/user").join(name) })
    }

    /// The text of the unit, if it is there.
    pub fn installed(&self) -> Result<Option<String>> {
        let text = self.file.symlink_metadata().ok().map(|_| files::read_text(&self.file, LIMIT_MIB));
        text.transpose().with_context(|| self.file.display().to_string())
    }

    /// A unit that already runs is restarted, so that it runs this text.
    pub fn install(&self, text: &str) -> Result<()> {
        if let Some(folder) = self.file.parent() {
            std::fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
        }
        files::write_atomically(&self.file, text)?;
        systemctl(&["daemon-reload"])?;
        systemctl(&["enable", self.name])?;
        systemctl(&["restart", self.name])
    }

    pub fn remove(&self) -> Result<()> {
        systemctl(&["disable", "--now", self.name])?;
        std::fs::remove_file(&self.file).with_context(|| format!("cannot remove {}", self.file.display()))?;
        systemctl(&["daemon-reload"])
    }
}

fn systemctl(args: &[&str]) -> Result<()> {
    let output = Command::new("systemctl").arg("--user").args(args).stdin(Stdio::null()).output();
    let output = output.context("cannot run systemctl")?;
    ensure!(
        output.status.success(),
        "systemctl --user {}: {}",
        args.join(" "),
        readable(output.stderr.trim_ascii())
    );
    Ok(())
}
