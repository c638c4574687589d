//! `watch`.

use std::io::{BufRead, BufReader};
use std::sync::mpsc::{self, Receiver};

use serde_json::Value;

use crate::support::*;

struct Watch {
    proc: Proc,
    lines: Receiver<String>,
}

impl Watch {
    fn start(s: &Stage, options: &str) -> Self {
        let proc = s.mcpreap(&format!("watch --json --interval 100ms {options}"));
        let output = BufReader::new(s.start(&proc).output.unwrap());
        let (sender, lines) = mpsc::channel();
        std::thread::spawn(move || {
            output.lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
        Self { proc, lines }
    }

    fn await_event(&mut self, kinds: &str, name: &str) -> Value {
        loop {
            let line = until(&format!("{name} is {kinds}"), || self.lines.try_recv().ok());
            let event = checked("watch", &line);
            println!("{event}");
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

    /// Under Wine, a `watch` that has scanned starting processes now and then cannot be attached to for Ctrl+C. The
    /// likely cause is that a listed handle has become the process's console connection by the time it is copied, and
    /// that Wine takes the console from whoever closes such a copy.
    fn stop(self, s: &Stage) {
        assert!(s.is_alive(&self.proc));
        s.kill(&self.proc);
    }
}

#[test]
fn it_exits_with_success_on_ctrl_c() {
    scene(|s| {
        let _ends = s.start(&piped("mcp-server-git"));
        let mut watch = Watch::start(s, "");
        watch.await_event("found", "mcp-server-git");
        s.press_ctrl_c(&watch.proc);
        assert_eq!(s.await_exit(&watch.proc), 0);
    });
}

#[test]
fn it_reports_starts_changes_and_ends_and_ends_nothing() {
    scene(|s| {
        let mut watch = Watch::start(s, "");
        watch.pass_a_round(s);
        let server = piped("mcp-server-git").habit(Habit::Reads);
        let claude = host("claude", &[&server]);
        s.start(&claude);
        assert_eq!(watch.await_event("started", "mcp-server-git")["state"], "active");
        s.kill(&claude);
        assert_eq!(watch.await_event("changed", "mcp-server-git")["state"], "orphaned");
        watch.pass_a_round(s);
        s.assert_ended(&[]);
        s.kill(&server);
        watch.await_event("ended", "mcp-server-git");
        watch.stop(s);
    });
}

#[test]
fn it_sweeps_what_has_stayed_orphaned_and_goes_on() {
    scene(|s| {
        let (first, second) = (s.memory(), s.uvx("mcp-server-time"));
        let claude = host("claude", &[&second]);
        s.start(&claude);
        s.orphan(&[&first]);
        let mut watch = Watch::start(s, "--sweep");
        assert_eq!(watch.await_event("swept", MEMORY)["processes"], 4);
        s.assert_ended(&[&first]);
        s.kill(&claude);
        watch.await_event("swept", "mcp-server-time");
        s.assert_ended(&[&second]);
        watch.stop(s);
    });
}

#[test]
fn it_spares_the_helper_of_a_server_that_has_exited() {
    scene(|s| {
        let server = piped("mcp-server-git").above(&[&piped("gopls")]);
        s.start(&host("claude", &[&server]));
        let mut watch = Watch::start(s, "--sweep");
        watch.pass_a_round(s);
        s.kill(&server);
        watch.await_event("ended", "mcp-server-git");
        (0..3).for_each(|_| watch.pass_a_round(s));
        watch.stop(s);
    });
}

#[test]
fn it_does_not_keep_a_host_from_seeing_the_end_of_a_servers_output() {
    scene(|s| {
        let server = piped("mcp-server-git").habit(Habit::Reads);
        let ends = s.start(&server);
        let mut watch = Watch::start(s, "");
        watch.pass_a_round(s);
        s.kill(&server);
        assert_eq!(std::io::read_to_string(ends.output.unwrap()).unwrap(), "");
        watch.stop(s);
    });
}

#[test]
fn it_exits_when_its_reader_has_left() {
    scene(|s| {
        let watch = s.mcpreap("watch --interval 100ms");
        drop(s.start(&watch));
        let _ends = s.start(&piped("mcp-server-git"));
        assert_eq!(s.await_exit(&watch), 0);
    });
}
