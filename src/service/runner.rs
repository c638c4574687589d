//! The runner: the process that the scheduled task starts, and that runs `watch` as its child.
//!
//! It does what systemd and launchd do and Task Scheduler does not: it keeps the output in a log, starts `watch` again
//! after a failure, and stops it when `setup` asks.

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::log::Log;
use super::task_scheduler::RUNNER;
use crate::model::Exit;
use crate::os::task_folder::TaskFolder;
use crate::os::task_process::TaskProcess;

const RESTART_DELAY: Duration = Duration::from_secs(30);
const CHECK_INTERVAL: Duration = Duration::from_millis(500);

/// Acts as the runner if the arguments are `mcpreap run-service FOLDER ARGS...`. Returns `None` for any others.
pub fn run_if_runner(args: &[OsString]) -> Option<Exit> {
    let [_, runner, folder, watch_args @ ..] = args else { return None };
    if runner != RUNNER {
        return None;
    }
    let folder = TaskFolder::at(Path::new(folder));
    let log = Log::new(folder.log());
    Some(match run(&folder, &log, watch_args) {
        Ok(()) => Exit::Done,
        Err(error) => {
            log.note(&format!("cannot run: {error:#}"));
            Exit::Incomplete
        }
    })
}

fn run(folder: &TaskFolder, log: &Log, watch_args: &[OsString]) -> Result<()> {
    // `None` means that another runner is already running.
    let Some(_lock) = folder.lock().context("cannot take its lock")? else { return Ok(()) };
    let process = TaskProcess::enter_job().context("cannot make a job")?;
    let must_stop = || folder.is_stop_requested() || process.was_ended();
    log.note("started");
    while let Some(status) = run_watch(watch_args, log, &must_stop).context("cannot start watch")? {
        // `Exit::Refused` is bad usage or an unsafe environment, which a restart does not mend.
        if status.success() || status.code().map(i64::from) == Some(Exit::Refused.code().into()) {
            log.note(&format!("has lost watch ({status})"));
            break;
        }
        log.note(&format!("has lost watch ({status}), and starts it again in {} s", RESTART_DELAY.as_secs()));
        let restart = Instant::now() + RESTART_DELAY;
        while Instant::now() < restart && !must_stop() {
            std::thread::sleep(CHECK_INTERVAL);
        }
    }
    log.note("stopped");
    Ok(())
}

/// Runs `watch` until it exits, and returns its status. Returns `None` if it was stopped instead.
fn run_watch(args: &[OsString], log: &Log, must_stop: &dyn Fn() -> bool) -> io::Result<Option<ExitStatus>> {
    if must_stop() {
        return Ok(None);
    }
    let (output, writer) = io::pipe()?;
    let mut watch = Command::new(std::env::current_exe()?)
        .args(args)
        .env("NO_COLOR", "1")
        .stdin(Stdio::null())
        .stdout(writer.try_clone()?)
        .stderr(writer)
        .spawn()?;
    let log = log.clone();
    let copier = std::thread::Builder::new().spawn(move || {
        for line in BufReader::new(output).split(b'\n').map_while(Result::ok) {
            log.add_line(&line);
        }
    })?;
    let status = wait_or_stop(&mut watch, must_stop)?;
    // A child of `watch` may still hold the pipe, so the last lines get only a moment.
    let deadline = Instant::now() + CHECK_INTERVAL;
    while !copier.is_finished() && Instant::now() < deadline {
        std::thread::sleep(CHECK_INTERVAL / 50);
    }
    Ok(status)
}

/// Waits for `watch` to exit, and returns its status. Once `must_stop` holds, it kills `watch` and returns `None`.
fn wait_or_stop(watch: &mut Child, must_stop: &dyn Fn() -> bool) -> io::Result<Option<ExitStatus>> {
    while !must_stop() {
        if let Some(status) = watch.try_wait()? {
            return Ok(Some(status));
        }
        std::thread::sleep(CHECK_INTERVAL);
    }
    watch.kill()?;
    watch.wait().map(|_| None)
}
