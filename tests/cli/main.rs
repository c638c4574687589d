//! Drives the binary against real processes. Each test is a scene in a PID namespace of its own,
//! in which every process that the test does not expect to be ended must survive.

#![cfg(target_os = "linux")]

#[path = "../support/mod.rs"]
mod support;

mod both_backends;
mod config_faults;
mod documents;
mod faults;
mod host_configs;
mod isolation_faults;
mod json;
mod leaks;
mod links;
mod naming;
mod output;
mod own_config;
mod proofs;
mod recognition;
mod released;
mod run;
mod selection;
mod setup;
mod snapshots;
mod spared;
mod terminal;
mod watch;
mod wrap;

use std::io::Write;
use std::sync::Mutex;

use support::Stage;
use support::isolation::Isolation;

fn scene(play: impl FnOnce(&mut Stage)) {
    scene_with(Isolation::Subreaper, play);
}

/// Runs the calling test again, isolated, and plays the scene there.
fn scene_with<F: FnOnce(&mut Stage)>(needed: Isolation, play: F) {
    if Isolation::current().is_some() {
        // Only to turn a hang into a failure.
        nix::unistd::alarm::set(600);
        let mut stage = Stage::new();
        play(&mut stage);
        return stage.assert_ended(&[]);
    }
    let test = std::any::type_name::<F>().trim_end_matches("::{{closure}}").split_once("::").unwrap().1;
    if Isolation::best() < needed {
        return skip(&format!("{test} needs {} isolation", needed.name()));
    }
    // With no namespace, scenes would see each other's processes, and through them each other's configs.
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = (Isolation::best() == Isolation::Subreaper).then(|| TURN.lock());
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
