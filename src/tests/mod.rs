//! Whole commands on a fake machine: tables of verdicts, and snapshots of the output.

mod architecture;
mod caution;
mod entries;
mod glance;
mod macos_records;
mod macos_supervision;
mod macos_verdicts;
mod outputs;
mod plans;
mod recognition;
mod round_trip;
mod self_check;
mod states;

use std::path::PathBuf;
use std::sync::Arc;

use serde_json::Value;

use crate::cli;
use crate::model::Pid;
use crate::os::System;
use crate::os::fake::Fake;

/// A fake machine with real files. In any text that it is given, `@/` stands for their folder.
struct Lab {
    machine: Fake,
    folder: tempfile::TempDir,
}

impl Lab {
    fn new() -> Self {
        // Its path is printed, so it must have the same length everywhere.
        let folder = tempfile::Builder::new().prefix("lab").rand_bytes(6).tempdir_in("/tmp").unwrap();
        let lab = Self { machine: Fake::new(), folder };
        lab.file("mcp.json", "{}");
        lab
    }

    fn expand(&self, text: &str) -> String {
        text.replace("@/", &format!("{}/", self.folder.path().display()))
    }

    fn file(&self, name: &str, content: &str) -> PathBuf {
        let path = self.folder.path().join(name);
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

fn pids(processes: &Value) -> Vec<Pid> {
    processes.as_array().unwrap().iter().map(|process| process["pid"].as_i64().unwrap() as Pid).collect()
}
