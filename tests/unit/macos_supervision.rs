//! What `wrap` plans on the model of a Mac.

use std::process::Command;

use itertools::Itertools;
use serde_json::json;

use super::Lab;
use super::macos_records::{LIES, distort};
use super::macos_verdicts::surveyor;
use crate::model::{Pid, marker};
use crate::os::System;
use crate::plan::{Plan, Supervised};
use crate::survey::{Extent, Extras, Request};
use crate::tests::macos_model::{LAUNCHD, Mac};
use crate::verdict::Verdicts;

const TOKEN: &str = "0123456789abcdef";

fn keeper_of(mac: &Mac) -> Pid {
    let keeper = mac.open().pid_view().own_pid.unwrap();
    mac.pipe((keeper, 0), (LAUNCHD, 9));
    keeper
}

/// `tracked` were seen below the keeper, and `client` is the command line of its container.
fn plan(mac: &Mac, tracked: &[Pid], client: Option<&str>) -> Plan {
    let mut surveyor = surveyor(mac);
    let known = tracked.iter().map(|&pid| surveyor.system.stat(pid).unwrap().unwrap().id).collect();
    let request = Request {
        extent: Extent::Requested,
        trees: tracked.iter().copied().chain(surveyor.system.pid_view().own_pid).collect(),
        extras: Extras { environments: true, ..Extras::default() },
        own_client: client.map(|line| line.split(' ').map(Into::into).collect()),
        ..Request::default()
    };
    let left =
        Supervised::new(Verdicts::new(surveyor.scan(&request).unwrap()), Default::default(), &known).unwrap();
    left.plan_after_wrap(None, client.and(Some(TOKEN)), &Default::default())
}

fn targets(plan: &Plan) -> Vec<Pid> {
    plan.targets().map(|target| target.pid()).sorted().collect()
}

#[test]
fn a_tracked_orphan_is_ended_unless_it_could_have_come_from_tmux() {
    let mac = Mac::new();
    let server = mac.start(keeper_of(&mac), "opaque");
    let [helper, launcher, job] =
        ["helper", "/bin/sh run.sh", "/bin/sh job.sh"].map(|line| mac.start(server, line));
    [launcher, job].into_iter().for_each(|pid| mac.change(pid, |task| task.variables = None));
    [helper, job].into_iter().for_each(|pid| mac.open_device(pid, 0, "/dev/null"));
    mac.exit(server);
    assert_eq!(targets(&plan(&mac, &[helper, launcher, job], None)), [helper, launcher]);
}

#[test]
fn after_a_failed_self_check_no_descendant_is_ended() {
    let mac = Mac::new();
    let server = mac.start(keeper_of(&mac), "opaque");
    let helper = mac.start(server, "helper");
    mac.exit(server);
    assert_eq!(targets(&plan(&mac, &[helper], None)), [helper]);
    distort(&mac, LIES[0].1);
    assert!(targets(&plan(&mac, &[helper], None)).is_empty());
}

/// Its containers are in a virtual machine, so only its CLI can tell of them.
fn docker_desktop(lab: &Lab, id: &str) -> String {
    let container = json!([{
        "Id": id, "Name": "/eager_turing", "Created": "2026-01-01T00:00:00Z", "Image": "sha256:1",
        "State": {"Running": true, "Pid": 1}, "ExecIDs": null,
        "Config": {
            "Image": "mcp/time", "Tty": false, "OpenStdin": true, "StdinOnce": true,
            "Labels": {marker::LABEL: TOKEN},
        },
        "HostConfig": {"RestartPolicy": {"Name": "no"}, "PublishAllPorts": false},
    }]);
    let script = format!("#!/bin/sh\ncase $1 in ps) echo {id} ;; container) echo '{container}' ;; esac\n");
    // A file that this process has written may still be open in another test's fork, and so refuse to run.
    let (draft, docker) = (lab.file("draft", &script), lab.expand("@/docker"));
    assert!(Command::new("install").arg(draft).arg(&docker).status().unwrap().success());
    docker
}

#[test]
fn its_container_is_stopped_whether_or_not_the_client_still_runs() {
    let (mac, lab, id) = (Mac::new(), Lab::new(), "ab".repeat(32));
    let line = format!("{} run {} -i --rm mcp/time", docker_desktop(&lab, &id), marker::label_option(TOKEN));
    let stopped = |tracked: &[Pid]| {
        let plan = plan(&mac, tracked, Some(&line));
        let containers = plan.target_trees.iter().flat_map(|target_tree| target_tree.containers());
        containers.map(|target| target.container.id.as_str().to_owned()).collect_vec()
    };
    let client = mac.start(keeper_of(&mac), &line);
    assert_eq!(stopped(&[client]), [id.as_str()]);
    mac.exit(client);
    assert_eq!(stopped(&[]), [id.as_str()]);
}

#[test]
fn a_client_in_a_sandbox_has_no_engine_asked() {
    for is_sandboxed in [false, true] {
        let (mac, lab) = (Mac::new(), Lab::new());
        let docker = docker_desktop(&lab, &"ab".repeat(32));
        let client = mac.start(LAUNCHD, &format!("{docker} run -i {} mcp/time", marker::label_option(TOKEN)));
        mac.change(client, |task| task.is_sandboxed = is_sandboxed);
        assert_eq!(surveyor(&mac).scan(&Request::default()).unwrap().containers.is_empty(), is_sandboxed);
    }
}
