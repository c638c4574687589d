//! A back end that checks itself only when that matters, as on Linux.

use std::sync::atomic::Ordering;

use super::Lab;
use crate::tests::fake::{Holder, INIT};

#[test]
fn a_dead_wire_is_believed_only_after_the_check_and_a_live_one_costs_none() {
    let mut lab = Lab::new();
    let host = lab.machine.start(INIT, "claude").daemon().pid;
    let server = lab.machine.start(host, "mcp-server-git").wire(Holder::Parent, Holder::Parent).pid;
    assert_eq!(lab.server(server)["state"], "active");
    assert!(!lab.machine.is_checked.load(Ordering::Relaxed));

    lab.machine.misreads_pipes = true;
    assert!(lab.targets("").is_empty());
    assert_eq!(lab.server(server)["state"], "unknown");
    assert!(lab.json("list")["warnings"][0].as_str().unwrap().contains("it misread a pipe"));
}
