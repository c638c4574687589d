//! Drives the binary against real processes. Each test is a scene in a PID namespace of its own, or on macOS in a
//! folder, in which every process that the test does not expect to be ended must survive.

#![cfg(all(native_backend, unix))]

#[path = "../support/mod.rs"]
mod support;

mod both_backends;
mod config_faults;
mod containers;
mod doctor;
mod documents;
mod engine;
mod engine_faults;
mod faults;
mod harness;
mod host_configs;
mod isolation_faults;
mod json;
mod leaks;
mod links;
mod naming;
mod output;
mod own_config;
#[cfg(target_os = "linux")]
mod pid_reuse;
mod products;
mod proofs;
mod recognition;
mod released;
mod run;
mod run_protect;
mod secrets;
mod selection;
mod service;
mod sessions;
mod setup;
mod setup_harmless;
mod setup_released;
mod snapshots;
mod spared;
mod terminal;
mod top;
mod watch;
mod wrap;
mod wrap_signals;

use std::io::Write;
use std::sync::Mutex;

use support::Stage;
use support::isolation::Isolation;

fn scene(play: impl FnOnce(&mut Stage)) {
    scene_with(Isolation::Folder, play);
}

/// For what only Linux has, such as /proc.
fn linux_scene(play: impl FnOnce(&mut Stage)) {
    if cfg!(target_os = "linux") { scene(play) } else { skip(&format!("{} needs Linux", name_of(&play))) }
}

fn name_of<F>(_play: &F) -> &'static str {
    std::any::type_name::<F>().trim_end_matches("::{{closure}}").split_once("::").unwrap().1
}

/// Runs the calling test again, isolated, and plays the scene there.
fn scene_with(needed: Isolation, play: impl FnOnce(&mut Stage)) {
    if Isolation::current().is_some() {
        // Only to turn a hang into a failure.
        nix::unistd::alarm::set(600);
        let mut stage = Stage::new();
        play(&mut stage);
        return stage.assert_ended(&[]);
    }
    let test = name_of(&play);
    if Isolation::best() < needed {
        return skip(&format!("{test} needs {} isolation", needed.name()));
    }
    // With no namespace, scenes would see each other's processes, and through them each other's configs.
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = (Isolation::best() == Isolation::Folder).then(|| TURN.lock());
    // A file, since a pipe would be held open by whatever the scene leaves behind.
    let log = tempfile::NamedTempFile::new().unwrap();
    let mut command = Isolation::best().command();
    command
        .args(["--exact", test, "--nocapture"])
        .stdout(log.as_file().try_clone().unwrap())
        .stderr(log.as_file().try_clone().unwrap());
    let status = command.status().unwrap();
    let log = String::from_utf8_lossy(&std::fs::read(log.path()).unwrap()).into_owned();
    log.lines().filter_map(|line| line.split_once("SKIPPED: ")).for_each(|(_, why)| skip(why));
    assert!(status.success() && log.contains("1 passed"), "{log}");
}

/// If `MCPREAP_TEST_EXPECTED_SKIPS` is set, one of its lines must be part of the reason.
fn skip(why: &str) {
    if let Ok(expected) = std::env::var("MCPREAP_TEST_EXPECTED_SKIPS") {
        assert!(
            expected.lines().any(|line| !line.is_empty() && why.contains(line)),
            "unexpected skip: {why}"
        );
    }
    // Written past the harness's capture, so that it is seen.
    std::io::stderr().write_all(format!("SKIPPED: {why}\n").as_bytes()).unwrap();
}

fn has_tool(name: &str) -> bool {
    let is_there =
        std::env::split_paths(&std::env::var_os("PATH").unwrap()).any(|folder| folder.join(name).exists());
    if !is_there {
        skip(&format!("{name} is not installed"));
    }
    is_there
}
