//! `setup --service` against a stand-in for schtasks, which lies beside a copy of mcpreap and so is found first.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use crate::schtasks;
use crate::support::*;

/// A copy of mcpreap that reaches only the stand-in.
struct Installation<'a> {
    stage: &'a Stage,
    folder: PathBuf,
    log: PathBuf,
}

impl<'a> Installation<'a> {
    fn new(stage: &'a Stage) -> Self {
        let folder = stage.root.join("tools");
        schtasks::install(&folder);
        fs::copy(MCPREAP, folder.join("mcpreap.exe")).unwrap();
        Self { stage, folder, log: stage.local_app_data.join(r"mcpreap\watch.log") }
    }

    fn run(&self, line: &str) -> Output {
        let mut command = Command::new(self.folder.join("mcpreap.exe"));
        self.stage.prepare(command.args(words(line)).stdin(Stdio::null()));
        command.output().unwrap().into()
    }

    fn task(&self) -> Option<String> {
        fs::read_to_string(self.folder.join(schtasks::TASK)).ok()
    }

    /// Waits for the runner and its `watch`, and returns them in that order.
    fn processes(&self) -> [Member; 2] {
        until("the runner has started watch", || {
            let copies = || {
                members()
                    .into_iter()
                    .filter(|one| listed(one.pid).is_some_and(|row| row.name == "mcpreap.exe"))
            };
            copies().find_map(|runner| {
                let watch =
                    copies().find(|one| listed(one.pid).is_some_and(|row| row.parent == runner.pid))?;
                Some([runner, watch])
            })
        })
    }

    fn await_log(&self, text: &str) {
        until(text, || fs::read_to_string(&self.log).ok()?.contains(text).then_some(()));
    }
}

#[test]
fn the_task_sweeps_and_logs_until_it_is_replaced_and_removed() {
    scene_on_disposable_machine(|s| {
        let copy = Installation::new(s);
        copy.run("setup --service --dry-run").exited(0).says("Would install");
        assert!(copy.task().is_none() && !s.local_app_data.join("mcpreap").exists());

        copy.run("setup --service --yes").exited(0).says(r"mcpreap\watch.log");
        let first = copy.processes();
        let leaked = s.memory();
        let config = s.file("R&D é/my config.toml", "grace = \"1s\"\n");
        s.orphan(&[&leaked]);
        copy.run(&format!("setup --service --yes --config {}", quoted(&config))).exited(0);
        assert!(!first[1].is_alive());
        assert_eq!(first[0].await_exit(), 0);
        assert!(copy.task().unwrap().contains("R&amp;D é"));
        copy.run("doctor").says(r"It is running, and reads ~\R&D é\my config.toml");

        let second = copy.processes();
        copy.await_log(" swept ");
        s.assert_ended(&[&leaked]);
        copy.run("setup --undo --service --yes").exited(0).says("Stopped and removed");
        assert!(!second[1].is_alive() && copy.task().is_none());
        assert_eq!(second[0].await_exit(), 0);
        copy.run("setup --undo --service --yes").exited(0).says("Nothing to undo");
        copy.run("doctor").says("It is not installed");
    });
}

#[test]
fn watch_is_started_again_after_a_failure_and_dies_with_the_runner() {
    scene_on_disposable_machine(|s| {
        let copy = Installation::new(s);
        copy.run("setup --service --yes").exited(0);
        let [_, failing] = copy.processes();
        failing.terminate();
        copy.await_log("starts it again");
        let [runner, watch] = copy.processes();
        runner.terminate();
        watch.await_exit();
        copy.run("doctor").exited(1).says("installed, but not running").says("mcpreap setup --service");
    });
}

#[test]
fn ending_the_tasks_conhost_stops_the_service() {
    scene_on_disposable_machine(|s| {
        let copy = Installation::new(s);
        copy.run("setup --service --yes").exited(0);
        let [runner, watch] = copy.processes();
        let parent = listed(runner.pid).unwrap().parent;
        // Under Wine, conhost is the runner's child.
        let is_its_console =
            |row: Listed| row.name == "conhost.exe" && (row.pid == parent || row.parent == runner.pid);
        members().iter().find(|one| listed(one.pid).is_some_and(is_its_console)).unwrap().terminate();
        watch.await_exit();
        runner.await_exit();
    });
}

#[test]
fn a_refused_registration_changes_nothing() {
    scene_on_disposable_machine(|s| {
        let copy = Installation::new(s);
        let denial = copy.folder.join(schtasks::DENIAL);
        fs::write(&denial, "").unwrap();
        copy.run("setup --service --yes").exited(1).says("schtasks /Create").says("Zugriff verweigert");
        assert_eq!(s.local_app_data.join("mcpreap").read_dir().unwrap().count(), 0);

        fs::remove_file(&denial).unwrap();
        copy.run("setup --service --yes").exited(0);
        let running = copy.processes();
        fs::write(&denial, "").unwrap();
        copy.run("setup --service --yes").exited(1);
        copy.run("setup --undo --service --yes").exited(1).says("schtasks /Delete");
        assert!(running.iter().all(Member::is_alive));
    });
}

#[test]
fn the_undo_needs_only_one_of_the_task_and_its_file() {
    scene_on_disposable_machine(|s| {
        let copy = Installation::new(s);
        for lost in [copy.folder.join(schtasks::TASK), copy.log.with_file_name("mcpreap-watch.xml")] {
            copy.run("setup --service --yes").exited(0);
            let [runner, _] = copy.processes();
            fs::remove_file(lost).unwrap();
            copy.run("setup --undo --service --yes").exited(0).says("Stopped and removed");
            assert_eq!((runner.await_exit(), copy.task()), (0, None));
        }
        let own = "<Task><Description>Mine</Description></Task>";
        fs::write(copy.folder.join(schtasks::TASK), own).unwrap();
        copy.run("setup --service --yes").exited(1).says("was not written by setup");
        assert_eq!(copy.task().unwrap(), own);
    });
}
