//! `watch`.

use std::io::{BufRead, BufReader, Lines};
use std::process::{Child, ChildStdout};

use nix::sys::signal::Signal;
use serde_json::Value;

use crate::json::checked;
use crate::scene;
use crate::support::*;

struct Watch {
    child: Child,
    lines: Lines<BufReader<ChildStdout>>,
    seen: Vec<Value>,
}

impl Watch {
    fn start(s: &Stage, options: &str) -> Self {
        let mut command = s.command(&format!("watch --json --interval 30ms {options}"));
        let mut child =
            command.stderr(std::fs::File::create(s.home.join("warnings")).unwrap()).spawn().unwrap();
        Self { lines: BufReader::new(child.stdout.take().unwrap()).lines(), child, seen: Vec::new() }
    }

    fn await_event(&mut self, kinds: &str, name: &str) -> Value {
        loop {
            let event = checked("watch", &self.lines.next().unwrap().unwrap());
            self.seen.push(event.clone());
            if kinds.contains(event["event"].as_str().unwrap()) && event["name"] == name {
                return event;
            }
        }
    }

    /// Returns after at least one whole round that began after this call.
    fn pass_a_round(&mut self, s: &Stage) {
        let marker = piped("marker-mcp");
        let _ends = s.start(&marker);
        self.await_event("found started", "marker-mcp");
        s.kill(&marker);
        self.await_event("ended", "marker-mcp");
    }

    fn stop(mut self) -> Vec<Value> {
        signal(self.child.id().cast_signed(), Signal::SIGTERM);
        assert_eq!(self.child.wait().unwrap().code(), Some(0));
        self.seen
    }
}

#[test]
fn it_reports_starts_changes_and_ends_and_ends_nothing() {
    scene(|s| {
        let mut watch = Watch::start(s, "");
        watch.pass_a_round(s);
        let server = piped("mcp-server-git");
        let claude = host("claude", &[&server]);
        s.start(&claude);
        assert_eq!(watch.await_event("started", "mcp-server-git")["state"], "active");
        s.kill(&claude);
        assert_eq!(watch.await_event("changed", "mcp-server-git")["state"], "orphaned");
        (0..3).for_each(|_| watch.pass_a_round(s));
        s.assert_ended(&[]);
        s.kill(&server);
        watch.await_event("ended", "mcp-server-git");
        watch.stop();
    });
}

#[test]
fn a_server_that_comes_to_fit_the_selection_is_found_and_not_started() {
    scene(|s| {
        let server = piped("mcp-server-git");
        let _ends = s.start(&server);
        let mut watch = Watch::start(s, "--idle-for 100ms");
        assert_eq!(watch.await_event("found started", "mcp-server-git")["event"], "found");
        watch.stop();
    });
}

#[test]
fn it_sweeps_only_what_has_stayed_orphaned() {
    scene(|s| {
        let server = s.memory();
        s.start(&host("claude", &[&s.uvx("mcp-server-git")]));
        s.orphan(&[&server]);
        let mut patient = Watch::start(s, "--sweep --settle 1h");
        patient.pass_a_round(s);
        patient.stop();
        s.assert_ended(&[]);
        let mut watch = Watch::start(s, "--sweep");
        let swept = watch.await_event("swept", MEMORY);
        assert_eq!(swept["processes"], 3);
        assert!(swept["freed_memory_bytes"].as_u64().unwrap() > 0, "{swept}");
        s.assert_ended(&[&server]);
        watch.stop();
    });
}

#[test]
fn a_pile_gets_a_single_warning() {
    scene(|s| {
        let copies = [(); 4].map(|()| piped("mcp-server-git"));
        s.start(&host("codex", &copies.each_ref()));
        let mut watch = Watch::start(s, "--sweep");
        assert_eq!(watch.await_event("pile", "mcp-server-git")["copies"], 4);
        s.kill(&copies[0]);
        watch.pass_a_round(s);
        assert_eq!(watch.stop().iter().filter(|event| event["event"] == "pile").count(), 1);
        s.assert_ended(&[]);
    });
}

#[test]
fn config_changes_are_picked_up_and_a_broken_config_ends_nothing() {
    scene(|s| {
        let replace =
            |name: &str, content: &str| std::fs::rename(s.file("draft", content), s.home.join(name)).unwrap();
        let config = ".config/mcpreap/config.toml";
        s.file(config, "");
        let mut watch = Watch::start(s, "--sweep --settle 0");
        watch.pass_a_round(s);
        replace(config, "protect = [");
        watch.pass_a_round(s);
        let (kept, unnamed) = (piped("kept-mcp"), piped("tool"));
        s.orphan(&[&kept, &unnamed]);
        watch.pass_a_round(s);
        s.assert_ended(&[]);
        replace(config, "protect = [\"kept-mcp\"]");
        replace(".claude.json", r#"{"mcpServers": {"foo": {"command": "tool"}}}"#);
        watch.await_event("swept", "foo");
        watch.stop();
        s.assert_ended(&[&unnamed]);
        assert_eq!(
            std::fs::read_to_string(s.home.join("warnings"))
                .unwrap()
                .matches("nothing is ended until")
                .count(),
            1
        );
    });
}

#[test]
fn watching_one_host_ends_with_what_that_host_leaked() {
    scene(|s| {
        let server = s.memory();
        let claude = host("claude", &[&server]);
        s.start(&claude);
        s.orphan(&[&s.memory()]);
        let mut watch = Watch::start(s, &format!("--sweep --host-pid {}", s.pid(&claude)));
        watch.await_event("found", MEMORY);
        s.kill(&claude);
        assert!(watch.child.wait().unwrap().success());
        s.assert_ended(&[&server]);
    });
}

#[test]
fn a_server_that_loses_its_row_before_it_dies_still_ends() {
    scene(|s| {
        s.file(".claude.json", r#"{"mcpServers": {"foo": {"command": "tool"}}}"#);
        let server = piped("tool");
        s.orphan(&[&server]);
        let mut watch = Watch::start(s, "");
        watch.await_event("found", "foo");
        std::fs::remove_file(s.home.join(".claude.json")).unwrap();
        watch.pass_a_round(s);
        assert!(watch.seen.iter().all(|event| event["event"] != "ended" || event["name"] != "foo"));
        s.kill(&server);
        watch.await_event("ended", "foo");
        watch.stop();
    });
}

#[test]
fn started_with_a_broken_config_the_service_waits_and_ends_nothing() {
    scene(|s| {
        let config = s.file("own.toml", "protect = [");
        let server = piped("mcp-server-git");
        s.orphan(&[&server]);
        s.run("watch --config own.toml").exited(2);
        let mut watch = Watch::start(s, "--sweep --settle 0 --config own.toml");
        watch.pass_a_round(s);
        s.assert_ended(&[]);
        std::fs::rename(s.file("draft", "protect = []"), config).unwrap();
        watch.await_event("swept", "mcp-server-git");
        s.assert_ended(&[&server]);
        watch.stop();
    });
}

#[test]
fn it_ends_the_helper_of_a_server_that_it_saw_and_says_what_it_saw() {
    scene(|s| {
        let (helper, editors) = (piped("gopls"), piped("gopls"));
        let server = piped("mcp-server-git").above(&[&helper]);
        let editor = host("nvim", &[&editors]);
        s.start(&host("claude", &[&server]));
        s.start(&editor);
        let mut watch = Watch::start(s, "--sweep");
        watch.pass_a_round(s);
        s.kill(&editor);
        s.kill(&server);
        let event = watch.await_event("swept", "mcp-server-git");
        let seen = &event["remembered"];
        assert_eq!((&event["pid"], &event["state"]), (&s.pid(&helper).into(), &"orphaned".into()));
        assert_eq!((&seen["seen_as"], &seen["server_pid"]), (&"helper".into(), &s.pid(&server).into()));
        assert!(seen["time"].as_str() <= event["time"].as_str());
        watch.pass_a_round(s);
        watch.stop();
        s.assert_ended(&[&helper]);
    });
}

#[test]
fn a_client_that_came_and_went_between_two_rounds_keeps_a_port_unexplained() {
    crate::linux_scene(|s| {
        s.file(".claude.json", r#"{"mcpServers": {"a": {"command": "a-mcp"}, "b": {"command": "b-mcp"}}}"#);
        let [unused, used] = ["a-mcp", "b-mcp"].map(|name| piped(name).habit(Habit::ListensBriefly));
        let claude = host("claude", &[&unused, &used]);
        s.start(&claude);
        let port = u16::try_from(s.await_note(&used, "port")).unwrap();
        std::io::read_to_string(std::net::TcpStream::connect(("127.0.0.1", port)).unwrap()).unwrap();
        let mut watch = Watch::start(s, "--sweep");
        watch.pass_a_round(s);
        s.kill(&claude);
        assert_eq!(watch.await_event("swept", "a")["remembered"]["seen_as"], "stdio_server");
        (0..3).for_each(|_| watch.pass_a_round(s));
        watch.stop();
        s.assert_ended(&[&unused]);
    });
}
