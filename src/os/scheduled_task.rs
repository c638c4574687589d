//! Registers, starts and deletes a scheduled task of the calling user on Windows.
//!
//! Only the exit status of `schtasks` decides anything, since its messages are in the user's language.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use super::task_folder::TaskFolder;
use super::users;
use crate::files;

/// How long the task may take to start.
const START_ALLOWANCE: Duration = Duration::from_secs(20);
const START_CHECK_INTERVAL: Duration = Duration::from_millis(50);

/// One user's task, whether or not it is registered.
pub struct ScheduledTask {
    /// The task's name. It ends in the user's SID, since all users' tasks are in one list.
    pub name: String,
    /// The user's SID.
    pub user: String,
    pub folder: TaskFolder,
    /// A copy of the XML that was registered. `schtasks` prints a task in a code page that lacks most characters.
    pub file: PathBuf,
}

impl ScheduledTask {
    pub fn locate(name: &str) -> Result<Self> {
        let user = users::own_sid().context("cannot tell which Windows account this is")?;
        let folder = TaskFolder::own().context("there is no home folder")?;
        let file = folder.path.join(format!("{name}.xml"));
        Ok(Self { name: format!("{name}-{user}"), user, folder, file })
    }

    /// The task as Task Scheduler has it, if it does. Only the ASCII in it is reliable.
    pub fn registered(&self) -> Option<String> {
        self.schtasks("/Query", &["/XML".as_ref()]).ok().filter(|xml| !xml.is_empty())
    }

    /// Whether the task runs now, and is registered for the next logon.
    pub fn is_running(&self) -> bool {
        self.folder.has_runner() && self.registered().is_some()
    }

    /// Registers the task and starts it. One that already runs is stopped first, unless the registration fails.
    pub fn install(&self, xml: &str) -> Result<()> {
        // schtasks refuses XML that is declared as UTF-8, or has its byte-order mark.
        let bytes: Vec<u8> =
            "\u{feff}".encode_utf16().chain(xml.encode_utf16()).flat_map(u16::to_le_bytes).collect();
        let draft = self.file.with_extension("new.xml");
        files::write_atomically(&draft, &bytes)?;
        let created = self.schtasks("/Create", &["/XML".as_ref(), draft.as_os_str(), "/F".as_ref()]);
        remove_if_there(&draft)?;
        created?;
        files::write_atomically(&self.file, &bytes)?;
        self.folder.stop_runner()?;
        self.start()
    }

    /// Deletes the task, and stops it. Its log stays.
    pub fn remove(&self) -> Result<()> {
        if self.registered().is_some() {
            self.schtasks("/Delete", &["/F".as_ref()])?;
        }
        self.folder.stop_runner()?;
        remove_if_there(&self.file)
    }

    /// Starts the task, and waits until it runs. `/Run` succeeds even if the task's program cannot be started.
    fn start(&self) -> Result<()> {
        self.schtasks("/Run", &[])?;
        let deadline = Instant::now() + START_ALLOWANCE;
        while !self.folder.has_runner() {
            ensure!(
                Instant::now() < deadline,
                "the task {} is registered, but has not started; it runs only while you are logged on to the desktop",
                self.name
            );
            std::thread::sleep(START_CHECK_INTERVAL);
        }
        Ok(())
    }

    /// Runs `schtasks` on the task with an action such as `/Query`, and returns its output if it succeeds.
    fn schtasks(&self, action: &str, options: &[&OsStr]) -> Result<String> {
        let mut command = Command::new("schtasks.exe");
        command.args([action, "/TN", &self.name]).args(options).stdin(Stdio::null());
        let output = command.output().context("cannot run schtasks")?;
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).replace('\0', "").trim().to_owned();
        ensure!(output.status.success(), "schtasks {action} /TN {}: {}", self.name, text(&output.stderr));
        Ok(text(&output.stdout))
    }
}

fn remove_if_there(file: &Path) -> Result<()> {
    if !file.exists() {
        return Ok(());
    }
    std::fs::remove_file(file).with_context(|| format!("cannot remove {}", file.display()))
}
