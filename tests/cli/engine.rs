//! A stand-in for `docker`: a script that writes down its calls, and answers as a test says.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::stage::Output;
use crate::support::{HangUp, Proc, Stage, daemon, piped};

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
}

impl Stage {
    /// `HangUp::Input` is what the engine does once the client has gone.
    pub fn container(&self, image: &str, stdin: HangUp) -> Local {
        let init = piped("/app/main serve").hung_up(stdin);
        let id = format!("{:064x}", init.id);
        self.start(&daemon(&format!("containerd-shim-runc-v2 -namespace moby -id {id}")).above(&[&init]));
        let description = description(&id, &format!("box{}", init.id), image, self.pid(&init));
        Local { id, init, description }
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
        std::fs::write(self.path("state").join(name), content).unwrap();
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

    /// Runs mcpreap with this one alone on PATH.
    pub fn run(&self, s: &Stage, line: &str) -> Output {
        s.command(line).env("PATH", self.folder.path()).output().unwrap().into()
    }
}
