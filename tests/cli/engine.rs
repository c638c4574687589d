//! A stand-in for `docker`: a script that writes down its calls, and answers as a test says.

use std::fs::Permissions;
use std::os::fd::OwnedFd;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::stage::Output;
use crate::support::{Group, Habit, HangUp, Proc, Stage, piped, process};

const SCRIPT: &str = r#"#!/bin/sh
PATH=/usr/bin:/bin
cd "${0%/*}/state" || exit
echo "$(id -u) ${DOCKER_HOST-unset} $*" >>calls
case " $* " in
*" container inspect "*) . ./inspect ;;
*" image inspect "*) . ./image; echo '[{"Id": "sha256:1", "Config": {"Cmd": ["serve"]}}]' ;;
*" stop "*) . ./stop ;;
*" ps "*) cat running ;;
esac
"#;

pub struct Docker {
    /// The scene's own folders are open to all, so root would run nothing from them.
    folder: tempfile::TempDir,
}

/// What Docker says of a container that `run -i` has made. `init` is on the engine's machine.
pub fn description(id: &str, name: &str, image: &str, init: i32) -> Value {
    json!({
        "Id": id,
        "Name": format!("/{name}"),
        "Created": jiff::Timestamp::now(),
        "Image": "sha256:1",
        "State": {"Running": true, "Pid": init},
        "Config": {"Image": image, "Tty": false, "OpenStdin": true, "StdinOnce": true, "Cmd": ["serve"]},
        "HostConfig": {"RestartPolicy": {"Name": "no"}, "PublishAllPorts": false},
    })
}

/// A container's processes, as its engine's machine shows them.
pub struct Local {
    pub id: String,
    pub init: Proc,
    pub description: Value,
    /// The engine's ends of its stdio.
    pub wire: Vec<OwnedFd>,
}

impl Stage {
    /// `HangUp::Input` is what the engine does once the client has gone.
    pub fn container(&self, image: &str, stdin: HangUp) -> Local {
        let init = process("/app/main serve");
        let id = format!("{:064x}", init.id);
        let shim = piped(&format!("containerd-shim-runc-v2 -namespace moby -id {id}")).group(Group::Session);
        let wire = self.start(&shim.hung_up(stdin).above(&[&init]));
        let description = description(&id, &format!("box{}", init.id), image, self.pid(&init));
        Local { id, init, description, wire }
    }
}

impl Docker {
    pub fn new() -> Self {
        let docker = Self { folder: tempfile::tempdir().unwrap() };
        std::fs::create_dir(docker.path("state")).unwrap();
        std::fs::write(docker.path("docker"), SCRIPT).unwrap();
        ["calls", "image", "running", "stop"].iter().for_each(|name| docker.set(name, ""));
        for (name, mode) in [("", 0o755), ("docker", 0o755), ("state", 0o777), ("state/calls", 0o666)] {
            docker.chmod(name, mode);
        }
        docker
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn chmod(&self, name: &str, mode: u32) {
        std::fs::set_permissions(self.path(name), Permissions::from_mode(mode)).unwrap();
    }

    /// `inspect`, `image` and `stop` hold shell commands, and `running` what `ps` prints.
    pub fn set(&self, name: &str, content: &str) {
        std::fs::write(self.path("state/draft"), content).unwrap();
        std::fs::rename(self.path("state/draft"), self.path("state").join(name)).unwrap();
    }

    pub fn knows(&self, descriptions: &[&Value]) {
        self.set("answer", &json!(descriptions).to_string());
        self.set("inspect", "cat answer");
    }

    /// Each is the caller's user, its `DOCKER_HOST` and its arguments.
    pub fn calls(&self) -> Vec<String> {
        std::fs::read_to_string(self.path("state/calls")).unwrap().lines().map(str::to_owned).collect()
    }

    pub fn stops(&self) -> Vec<String> {
        self.calls().iter().filter_map(|call| Some(call.split_once(" stop ")?.1.to_owned())).collect()
    }

    /// A PATH that has this one first.
    pub fn on_path(&self) -> String {
        format!("{}:{}", self.folder.path().display(), std::env::var("PATH").unwrap())
    }

    /// Runs mcpreap with this one alone on PATH.
    pub fn run(&self, s: &Stage, line: &str) -> Output {
        s.command(line).env("PATH", self.folder.path()).output().unwrap().into()
    }
}

/// A container in sight whose client was killed, and which the engine can stop.
pub fn leak(s: &Stage) -> (Docker, Local) {
    let (docker, leaked) = (Docker::new(), s.container("mcp/time", HangUp::Input));
    docker.knows(&[&leaked.description]);
    docker.set("stop", &ending(s, &[&leaked.init]));
    (docker, leaked)
}

/// Like an engine, it returns when they are gone.
pub fn ending(s: &Stage, procs: &[&Proc]) -> String {
    let end = |pid| format!("kill -9 {pid}; while kill -0 {pid} 2>/dev/null; do sleep 0.01; done\n");
    procs.iter().map(|proc| end(s.pid(proc))).collect()
}

/// A dead host's client, whose engine is on another machine.
pub fn remote_leak(s: &Stage, client: &Proc, name: &str) -> (Docker, String) {
    let (docker, id) = (Docker::new(), "ab".repeat(32));
    s.orphan(&[client]);
    docker.knows(&[&description(&id, name, "mcp/time", 1)]);
    docker.set("stop", &format!("kill -9 {}", s.pid(client)));
    (docker, id)
}

pub fn named_client() -> Proc {
    piped("docker run -i --rm --name clock mcp/time").habit(Habit::IgnoresTerm)
}

pub fn states(docker: &Docker, s: &Stage) -> Vec<Value> {
    let list = docker.run(s, "list --json").exited(0).document("list");
    let mut rows = list["servers"].as_array().unwrap().clone();
    rows.sort_by_key(|row| row["pid"].as_i64());
    rows.iter().map(|row| row["state"].clone()).collect()
}
