//! Whole commands on a fake machine: tables of verdicts, and snapshots of the output.

mod advice;
mod architecture;
mod basic_info;
mod caution;
mod entries;
pub mod fake;
mod live;
#[cfg(unix)]
pub mod macos_model;
#[cfg(unix)]
mod macos_records;
#[cfg(unix)]
mod macos_supervision;
#[cfg(unix)]
mod macos_verdicts;
mod memory;
// The snapshots hold Unix paths.
#[cfg(unix)]
mod outputs;
mod plans;
mod products;
pub mod properties;
mod recognition;
mod recognition_by_files;
mod round_trip;
mod rounds;
mod self_check;
mod sessions;
mod states;
mod windows_model;
#[cfg(windows)]
mod windows_shapes;
mod windows_verdicts;

use std::path::PathBuf;
use std::sync::Arc;

use serde_json::Value;

use crate::cli;
use crate::model::Pid;
use crate::os::System;
use crate::tests::fake::Fake;

/// If this variable is set, each lab's folder is a link to another.
#[cfg(unix)]
const LINKED_LABS: &str = "MCPREAP_TEST_LINKED_LABS";

/// A fake machine with real files. In any text that it is given, `@/` stands for their folder.
struct Lab {
    machine: Fake,
    folder: tempfile::TempDir,
    /// Where `folder` leads, if that is a link.
    _link_target: Option<tempfile::TempDir>,
}

impl Lab {
    fn new() -> Self {
        let (folder, link_target) = lab_folder();
        let lab = Self { machine: Fake::new(), folder, _link_target: link_target };
        lab.file("mcp.json", "{}");
        lab
    }

    fn expand(&self, text: &str) -> String {
        // A backslash would be an escape in JSON and in a shell's words.
        let folder = self.folder.path().to_str().unwrap().replace('\\', "/");
        text.replace("@/", &format!("{folder}/"))
    }

    fn file(&self, name: &str, content: &str) -> PathBuf {
        let path = self.folder.path().join(in_native_layout(name));
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, self.expand(content)).unwrap();
        path
    }

    /// Starts an orphan in a folder below the lab's.
    fn orphan_in(&mut self, folder: &str, line: &str) -> Pid {
        let (line, folder) = (self.expand(line), self.folder.path().join(folder));
        self.machine.orphan(&line).within(folder).pid
    }

    /// The command's output. The only config that it reads is `mcp.json`.
    fn run(&self, line: &str) -> String {
        self.run_on(Arc::new(self.machine.clone()), line)
    }

    fn run_on(&self, system: Arc<dyn System>, line: &str) -> String {
        let line = self.expand(&format!("mcpreap --no-config --host-config @/mcp.json {line}"));
        let args = shlex::split(&line).unwrap().into_iter().map(Into::into).collect();
        let mut invocation = cli::parse(args).unwrap();
        invocation.style.width = 80;
        let reply = cli::execute(invocation, &|_| Ok(system.clone())).unwrap();
        anstream::adapter::strip_str(&reply.output).to_string()
    }

    fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.run(&format!("--json {line}"))).unwrap()
    }

    /// The innermost server whose tree holds the process, or null.
    fn server(&self, pid: Pid) -> Value {
        let servers = self.json("list --sort pid")["servers"].take();
        let holds = |server: &&Value| pids(&server["processes"]).contains(&pid);
        servers.as_array().unwrap().iter().rfind(holds).cloned().unwrap_or_default()
    }

    /// What a sweep with these options would end.
    fn targets(&self, options: &str) -> Vec<Pid> {
        let servers = self.json(&format!("sweep --dry-run {options}"))["servers"].take();
        let mut targets: Vec<Pid> =
            servers.as_array().unwrap().iter().flat_map(|server| pids(&server["targets"])).collect();
        targets.sort_unstable();
        targets
    }
}

/// Makes a lab's folder, and the one that it links to, if any.
#[cfg(unix)]
fn lab_folder() -> (tempfile::TempDir, Option<tempfile::TempDir>) {
    // Its path is printed, so it must have the same length everywhere.
    let folder = tempfile::Builder::new().prefix("lab").rand_bytes(6).tempdir_in("/tmp").unwrap();
    let link_target = std::env::var_os(LINKED_LABS).map(|_| tempfile::tempdir().unwrap());
    if let Some(target) = &link_target {
        std::fs::remove_dir(&folder).unwrap();
        std::os::unix::fs::symlink(target, &folder).unwrap();
    }
    (folder, link_target)
}

#[cfg(windows)]
fn lab_folder() -> (tempfile::TempDir, Option<tempfile::TempDir>) {
    // TEMP may be spelled with short names, such as `RUNNER~1`.
    let above = crate::files::real_path(&std::env::temp_dir()).unwrap();
    (tempfile::Builder::new().prefix("lab").rand_bytes(6).tempdir_in(above).unwrap(), None)
}

/// Returns the path that a file of a Python environment has on this system.
pub fn in_native_layout(unix_path: &str) -> String {
    if cfg!(windows) {
        unix_path.replace("v/lib/python3.12/", "v/Lib/").replace("v/bin/python", "v/Scripts/python")
    } else {
        unix_path.to_owned()
    }
}

fn pids(processes: &Value) -> Vec<Pid> {
    processes.as_array().unwrap().iter().map(|process| process["pid"].as_i64().unwrap() as Pid).collect()
}

/// On macOS /tmp is a link, so the path of every lab goes through one.
#[test]
#[cfg(target_os = "linux")]
fn the_tables_hold_in_a_linked_folder() {
    let tables = [
        "basic_info",
        "entries",
        "macos_verdicts",
        "outputs",
        "recognition",
        "recognition_by_files",
        "states",
    ];
    let output = std::process::Command::new(std::env::current_exe().unwrap())
        .args(tables.map(|table| format!("tests::{table}::")))
        .env(LINKED_LABS, "1")
        .output()
        .unwrap();
    let log = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success(), "{log}");
    for table in tables {
        assert!(log.contains(&format!("test tests::{table}::")), "no test of {table} ran:\n{log}");
    }
}
