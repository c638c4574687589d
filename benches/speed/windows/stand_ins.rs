//! Copies of this program that look like the processes of `npx` servers, or like any other program.

use std::io::{BufRead, BufReader};
use std::os::windows::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

/// The variable that makes a copy a stand-in. It holds the steps below that one, as JSON.
const STEPS_BELOW: &str = "STAND_IN_STEPS";

/// A process of a chain: its program, and the rest of its command line.
type Step = (PathBuf, String);

/// Starts stand-ins, and is their host.
pub struct StandIns {
    folder: PathBuf,
    /// The top process of each chain, with the host's ends of its pipes.
    tops: Vec<Child>,
}

impl StandIns {
    pub fn new(folder: &Path) -> Self {
        let this_program = std::env::current_exe().expect("this program has a path");
        for name in ["cmd.exe", "node.exe", "service.exe"] {
            std::fs::copy(&this_program, folder.join(name)).expect("this program can be copied");
        }
        Self { folder: folder.to_owned(), tops: Vec::new() }
    }

    /// Starts the four processes that `npx -y PACKAGE` gives.
    pub fn start_server(&mut self, package: &str) {
        let (cmd, node) = (self.folder.join("cmd.exe"), self.folder.join("node.exe"));
        let modules = self.folder.join("node_modules");
        let modules = modules.display();
        self.start(&[
            (cmd.clone(), format!("/c npx -y {package}")),
            (node.clone(), format!(r#""{modules}\npm\bin\npx-cli.js" -y {package}"#)),
            (cmd, format!("/d /s /c {package}")),
            (node, format!(r#""{modules}\.bin\\..\{package}\dist\index.js""#)),
        ]);
    }

    /// Does what the death of a Node host does: the top process ends, and the pipes close.
    pub fn orphan_last_server(&mut self) {
        let mut top = self.tops.pop().expect("a server was started");
        top.kill().expect("a child can be ended");
        top.wait().expect("a child can be waited for");
    }

    pub fn start_idle_process(&mut self) {
        self.start(&[(self.folder.join("service.exe"), format!("--instance {}", self.tops.len()))]);
    }

    /// Returns when the last process of the chain runs.
    fn start(&mut self, steps: &[Step]) {
        let mut command = first_command(steps).expect("a chain has a process");
        command.current_dir(&self.folder).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut top = command.spawn().expect("a stand-in starts");
        let mut line = String::new();
        let output = top.stdout.as_mut().expect("its output is a pipe");
        BufReader::new(output).read_line(&mut line).expect("a stand-in's output can be read");
        assert_eq!(line.trim(), "ready");
        self.tops.push(top);
    }
}

fn first_command(steps: &[Step]) -> Option<Command> {
    let ((program, arguments), below) = steps.split_first()?;
    let mut command = Command::new(program);
    command.raw_arg(arguments).env(STEPS_BELOW, serde_json::to_string(below).expect("paths are Unicode"));
    Some(command)
}

/// In a stand-in, this never returns.
pub fn play_role_if_given() {
    let Ok(steps) = std::env::var(STEPS_BELOW) else { return };
    let steps: Vec<Step> = serde_json::from_str(&steps).expect("the steps are JSON");
    if let Some(mut below) = first_command(&steps) {
        below.status().expect("a stand-in starts");
    } else {
        println!("ready");
        // An idle server has a read pending, and that makes Windows delay a question about the pipe.
        std::io::stdin().lines().map_while(Result::ok).for_each(drop);
    }
    loop {
        std::thread::park();
    }
}
