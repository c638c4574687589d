//! Files in the released formats. Version 0.1.0 read this config, and wrote this snapshot.

use serde_json::Value;

use crate::json::{RELEASED, faults};
use crate::support::*;
use crate::{linux_scene, scene};

const CONFIG: &str = include_str!("../released/config-1.toml");
const SNAPSHOT: &str = include_str!("../released/snapshot-1.json");

#[test]
fn a_config_of_format_1_keeps_its_meaning() {
    scene(|s| {
        s.file(".config/mcpreap/config.toml", CONFIG);
        s.file(".studio/tools.yaml", "agent:\n  tools:\n    notes:\n      command: jotter\n");
        let (by_rule, by_host) = (piped("acme --level high bridge --tools"), piped("jotter"));
        let (by_name, by_command) = (piped("billing-mcp"), piped("notes-mcp --keep-alive=1"));
        let service = piped("acme bridge --tools --web");
        s.orphan(&[&by_rule, &by_host, &by_name, &by_command, &service]);
        assert_eq!([&by_name, &by_command].map(|server| s.row(server)["protected"].take()), [true, true]);
        assert_eq!(s.row(&service)["state"], "service");
        s.run("classify -- python3 -m acme.background_worker").says("gateway-child");
        s.sweep("--host atelier", &[&by_host]);
        s.sweep("", &[&by_rule]);
    });
}

#[test]
fn a_snapshot_of_format_1_still_marks_a_moment() {
    linux_scene(|s| {
        s.file("old.json", SNAPSHOT);
        s.run("list --since-snapshot old.json").exited(2).says("from another boot");
        let (earlier, later) = (piped("a-mcp"), piped("b-mcp"));
        s.orphan(&[&earlier]);
        // A snapshot holds only in its own boot, so the file is moved to this one.
        let (mut moved, now): (Value, Value) = (SNAPSHOT.parse().unwrap(), s.json("snapshot"));
        assert_eq!(faults(RELEASED, "snapshot", &moved), [""; 0]);
        for field in ["epoch", "ticks"] {
            moved["taken"][field] = now["taken"][field].clone();
        }
        s.file("old.json", moved.to_string());
        s.orphan(&[&later]);
        s.sweep("--since-snapshot old.json", &[&later]);
    });
}
