//! The folder of the scheduled task on Windows, through which `setup` and `doctor` reach the task's runner.
//!
//! The runner is the mcpreap process that the task starts. Task Scheduler says whether a task runs only in the user's
//! language, and ends only the task's first process. So the runner holds a lock here for as long as it runs, and exits
//! when the file `watch.stop` appears.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use super::users;

const LOCK: &str = "watch.lock";
const STOP_REQUEST: &str = "watch.stop";
/// How long a runner may take to stop.
const STOP_ALLOWANCE: Duration = Duration::from_secs(15);
const CHECK_INTERVAL: Duration = Duration::from_millis(50);

/// A folder with a runner's lock and log. It need not exist.
pub struct TaskFolder {
    pub path: PathBuf,
}

impl TaskFolder {
    /// The caller's folder, `%LOCALAPPDATA%\mcpreap`. Unlike the config folder, it is not copied to other machines.
    pub fn own() -> Option<Self> {
        let given = std::env::var_os("LOCALAPPDATA").map(PathBuf::from).filter(|folder| folder.is_absolute());
        let local = given.or_else(|| Some(users::own_home()?.join("AppData").join("Local")))?;
        Some(Self::at(&local.join("mcpreap")))
    }

    pub fn at(path: &Path) -> Self {
        Self { path: path.to_owned() }
    }

    pub fn log(&self) -> PathBuf {
        self.path.join("watch.log")
    }

    /// Makes this process the runner until the returned file is closed. Returns `None` if there already is one.
    #[cfg(windows)]
    pub fn lock(&self) -> io::Result<Option<File>> {
        use std::os::windows::fs::OpenOptionsExt;

        use windows_sys::Win32::Storage::FileSystem::{FILE_SHARE_READ, FILE_SHARE_WRITE};

        /// How often the lock is tried. `has_runner` in another process holds it for a moment too.
        const ATTEMPTS: usize = 20;

        fs::create_dir_all(&self.path)?;
        // The file must not be deleted meanwhile, or nothing would show that there is a runner to stop.
        let mut options = File::options();
        options.write(true).create(true).truncate(false).share_mode(FILE_SHARE_READ | FILE_SHARE_WRITE);
        let file = options.open(self.path.join(LOCK))?;
        for _ in 0..ATTEMPTS {
            match file.try_lock() {
                Ok(()) => {
                    // An interrupted `setup` may have left a stop request. A `setup` that still waits writes its
                    // request again.
                    _ = fs::remove_file(self.path.join(STOP_REQUEST));
                    return Ok(Some(file));
                }
                Err(TryLockError::WouldBlock) => std::thread::sleep(CHECK_INTERVAL),
                Err(TryLockError::Error(error)) => return Err(error),
            }
        }
        Ok(None)
    }

    #[cfg(windows)]
    pub fn is_stop_requested(&self) -> bool {
        self.path.join(STOP_REQUEST).exists()
    }

    pub fn has_runner(&self) -> bool {
        let is_held = |file: File| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock));
        File::open(self.path.join(LOCK)).is_ok_and(is_held)
    }

    /// Asks the runner to stop, if there is one, and waits until it has.
    pub fn stop_runner(&self) -> Result<()> {
        let request = self.path.join(STOP_REQUEST);
        let has_stopped = self.request_until_stopped(&request);
        _ = fs::remove_file(&request);
        let has_stopped = has_stopped.with_context(|| format!("cannot write {}", request.display()))?;
        ensure!(has_stopped, "the running service has not stopped; end its mcpreap.exe in Task Manager");
        Ok(())
    }

    /// Writes the stop request again and again, and returns whether the runner stopped within `STOP_ALLOWANCE`.
    fn request_until_stopped(&self, request: &Path) -> io::Result<bool> {
        let deadline = Instant::now() + STOP_ALLOWANCE;
        while self.has_runner() {
            if Instant::now() >= deadline {
                return Ok(false);
            }
            fs::write(request, "")?;
            std::thread::sleep(CHECK_INTERVAL);
        }
        Ok(true)
    }
}
