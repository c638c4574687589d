//! Knowing less never ends more: neither a lost witness nor something unreadable turns a spared process into a target.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::json;

use super::Lab;
use super::memory::Watch;
use crate::model::{FdTarget, Pid, Socket};
use crate::tests::fake::{Holder, INIT, Started};

const SERVER: &str = "import '@modelcontextprotocol/sdk/server/stdio.js';";
const CLIENT: &str = "import '@modelcontextprotocol/sdk/client/index.js';";
/// Each case writes and reads many files, which is slow on Windows.
const CASES: u32 = if cfg!(windows) { 60 } else { 600 };
const FILES: [&str; 4] = ["package.json", "cli.js", "a.js", "b.js"];

/// One program, with its witnesses and its reasons to be spared.
#[derive(Clone, Debug)]
struct Program {
    parent: Index,
    stdio: u8,
    habit: u8,
    package: &'static str,
    args: &'static str,
    is_declared: bool,
    depends_on_sdk: bool,
    imports_server: bool,
    imports_client: bool,
    unreadable_file: Option<&'static str>,
    hides_descriptors: bool,
    hides_environment: bool,
}

#[derive(Clone, Copy, Debug)]
enum Loss {
    Name,
    Entry,
    Dependency,
    ServerImport,
    File(&'static str),
    Descriptors,
    Environment,
}

fn program() -> impl Strategy<Value = Program> {
    let package =
        select(&["notes", "mcp-notes", "notes-mcp", "notes-mcp", "@wonderwhy-er/desktop-commander"][..]);
    let args = select(&["", "", "", "mcp", "serve", "crawl", "--setup"][..]);
    let flags = any::<[bool; 4]>();
    (any::<Index>(), 0..6_u8, 0..12_u8, package, args, flags).prop_map(
        |(parent, stdio, habit, package, args, flags)| {
            let [is_declared, depends_on_sdk, imports_server, imports_client] = flags;
            let (unreadable_file, hides_descriptors, hides_environment) = (None, false, false);
            Program {
                parent,
                stdio,
                habit,
                package,
                args,
                is_declared,
                depends_on_sdk,
                imports_server,
                imports_client,
                unreadable_file,
                hides_descriptors,
                hides_environment,
            }
        },
    )
}

fn loss() -> impl Strategy<Value = Loss> {
    let others =
        [Loss::Name, Loss::Entry, Loss::Dependency, Loss::ServerImport, Loss::Descriptors, Loss::Environment];
    select([&others[..], &FILES.map(Loss::File)].concat())
}

impl Program {
    fn suffer(&mut self, loss: Loss) {
        match loss {
            // That name is more than a witness: it says what the server is for.
            Loss::Name if self.package.starts_with('@') => {}
            Loss::Name => self.package = "notes",
            Loss::Entry => self.is_declared = false,
            Loss::Dependency => self.depends_on_sdk = false,
            Loss::ServerImport => self.imports_server = false,
            Loss::File(name) => self.unreadable_file = Some(name),
            Loss::Descriptors => self.hides_descriptors = true,
            Loss::Environment => self.hides_environment = true,
        }
    }

    fn install(&self, folder: &str, number: usize, lab: &Lab) {
        // Each program has a name of its own: on Unix that of a link, and on Windows that of its script.
        let script = if cfg!(unix) { "cli.js".to_owned() } else { format!("cli{number}") };
        let dependencies =
            if self.depends_on_sdk { json!({"@modelcontextprotocol/sdk": "1"}) } else { json!({}) };
        let name = if self.package.starts_with('@') {
            self.package.to_owned()
        } else {
            format!("@{folder}/{}", self.package)
        };
        let manifest = json!({"name": name, "bin": script, "dependencies": dependencies}).to_string();
        let (server, client) =
            (if self.imports_server { SERVER } else { "" }, if self.imports_client { CLIENT } else { "" });
        for (name, content) in
            FILES.into_iter().zip([&manifest, "import './a.js'; import './b.js'", server, client])
        {
            // Root can read any file, but not one that holds NUL bytes as text.
            lab.file(
                &format!("{folder}/{}", name.replace("cli.js", &script)),
                if self.unreadable_file == Some(name) { "\0" } else { content },
            );
        }
    }

    fn behave(&self, started: Started<'_>) -> Pid {
        let started = match self.stdio {
            0 => started,
            1 => started.daemon(),
            2 => started.wire(Holder::Parent, Holder::Parent),
            3 => started.wire(Holder::Hidden, Holder::Hidden),
            _ => started.session().wire(Holder::Nobody, Holder::Nobody),
        };
        let started = match self.habit {
            0 => started.listens(80, None),
            1 => started.listens(81, Some(INIT)),
            2 => started.env("BIND", "82").listens(82, None),
            3 => started.env("MCP_TRANSPORT", "http"),
            4 => started.dials("/run/wayland-0"),
            5 => started.open(9, FdTarget::TerminalMaster),
            6 => started.socket(Socket::Opaque),
            _ => started,
        };
        let started = if self.hides_environment { started.hides_environment() } else { started };
        if self.hides_descriptors { started.hides_descriptors().pid } else { started.pid }
    }
}

/// Starts the programs below `top`, and returns their PIDs.
fn start(programs: &[Program], top: Pid, lab: &mut Lab) -> Vec<Pid> {
    let (mut parents, mut entries) = (vec![top], json!({}));
    for (number, program) in programs.iter().enumerate() {
        let folder = format!("p{number}");
        program.install(&folder, number, lab);
        let script = format!("{folder}/cli{number}");
        let line = lab.expand(&format!("node @/{script} {}", program.args));
        #[cfg(unix)]
        std::os::unix::fs::symlink("cli.js", lab.expand(&format!("@/{script}"))).unwrap();
        if program.is_declared {
            entries[&folder] = json!({"command": line.split_whitespace().collect::<Vec<_>>()});
        }
        let parent = *program.parent.get(&parents);
        parents.push(program.behave(lab.machine.start(parent, &line)));
    }
    lab.file("mcp.json", &json!({"mcpServers": entries}).to_string());
    parents.split_off(1)
}

/// The processes that a plain sweep would end, each with the server on whose account.
fn targets(programs: &[Program]) -> Vec<(Pid, Pid)> {
    let mut lab = Lab::new();
    start(programs, INIT, &mut lab);
    let servers = lab.json("sweep --dry-run")["servers"].take();
    let of_server = |server: &serde_json::Value| {
        super::pids(&server["targets"])
            .into_iter()
            .map(|target| (target, server["pid"].as_i64().unwrap() as Pid))
            .collect::<Vec<_>>()
    };
    servers.as_array().unwrap().iter().flat_map(of_server).collect()
}

proptest! {
    #![proptest_config(crate::tests::properties::seeded(CASES))]

    #[test]
    fn knowing_less_never_ends_more(mut programs in prop::collection::vec(program(), 1..5), which in any::<Index>(), loss in loss()) {
        let before = targets(&programs);
        which.get_mut(&mut programs).suffer(loss);
        for (target, server) in targets(&programs) {
            prop_assert!(before.iter().any(|(earlier, _)| *earlier == target), "{target}, with the server {server}");
        }
    }
}

/// A program that is likely to be on its parent's pipes, so that `watch` has something to remember.
fn attached_program() -> impl Strategy<Value = Program> {
    (program(), select(&[0, 1, 2, 2, 2][..])).prop_map(|(program, stdio)| Program { stdio, ..program })
}

proptest! {
    #![proptest_config(crate::tests::properties::seeded(CASES / 2))]

    #[test]
    fn forgetting_a_fact_never_ends_more(
        programs in prop::collection::vec(attached_program(), 2..6),
        exits in any::<[bool; 6]>(),
        protect in select(&["", "", "p0", "p1", "cli1"][..]),
    ) {
        let mut watch = Watch::new();
        watch.protect(protect);
        let host = watch.host();
        let pids = start(&programs, host, &mut watch.lab);
        std::fs::copy(watch.lab.expand("@/mcp.json"), watch.hosts_config()).unwrap();
        watch.targets();
        watch.lab.machine.exit(host);
        pids.iter().zip(exits).filter(|(_, exits)| *exits).for_each(|(pid, _)| watch.lab.machine.exit(*pid));

        let memory = watch.memory.clone();
        let with_all = watch.targets();
        for pid in memory.observed_pids() {
            watch.memory = memory.clone();
            watch.memory.forget_observation(pid);
            let with_less = watch.targets();
            prop_assert!(with_less.iter().all(|target| with_all.contains(target)), "{with_less:?}, {with_all:?}");
        }
    }
}
