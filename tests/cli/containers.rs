//! Containers under a stand-in engine, which can fail in every way. tests/engines has the real ones.

use serde_json::{Value, json};

use crate::engine::{Docker, Local, description};
use crate::support::isolation::Isolation;
use crate::support::{Habit, HangUp, Proc, Stage, await_tick_after, host, piped};
use crate::{scene, scene_with};

const WARNING: &str = "docker did not describe its containers, so they are left alone:";

/// A container in sight whose client was killed, and which the engine can stop.
fn leak(s: &Stage) -> (Docker, Local) {
    let (docker, leaked) = (Docker::new(), s.container("mcp/time", HangUp::Input));
    docker.knows(&[&leaked.description]);
    docker.set("stop", &ending(s, &[&leaked.init]));
    (docker, leaked)
}

/// Like an engine, it returns when they are gone.
fn ending(s: &Stage, procs: &[&Proc]) -> String {
    let end = |pid| format!("kill -9 {pid}; while kill -0 {pid} 2>/dev/null; do sleep 0.01; done\n");
    procs.iter().map(|proc| end(s.pid(proc))).collect()
}

/// A dead host's client, whose engine is on another machine.
fn remote_leak(s: &Stage, client: &Proc, name: &str) -> (Docker, String) {
    let (docker, id) = (Docker::new(), "ab".repeat(32));
    s.orphan(&[client]);
    docker.knows(&[&description(&id, name, "mcp/time", 1)]);
    docker.set("stop", &format!("kill -9 {}", s.pid(client)));
    (docker, id)
}

fn named_client() -> Proc {
    piped("docker run -i --rm --name clock mcp/time").habit(Habit::IgnoresTerm)
}

fn states(docker: &Docker, s: &Stage) -> Vec<Value> {
    let list = docker.run(s, "list --json").exited(0).document("list");
    let mut rows = list["servers"].as_array().unwrap().clone();
    rows.sort_by_key(|row| row["pid"].as_i64());
    rows.iter().map(|row| row["state"].clone()).collect()
}

#[test]
fn no_engine_is_asked_with_no_container_in_sight() {
    scene_with(Isolation::Namespace, |s| {
        let (docker, server) = (Docker::new(), s.memory());
        s.orphan(&[&server]);
        s.start(&host("bash", &[&piped("docker build ."), &piped("docker logs -f mcp")]));
        docker.run(s, "sweep").exited(0);
        s.assert_ended(&[&server]);
        assert_eq!(docker.calls(), [""; 0]);
    });
}

#[test]
fn one_call_describes_all_and_one_stops_the_leaked_by_their_full_ids() {
    scene_with(Isolation::Namespace, |s| {
        let docker = Docker::new();
        let [first, second, job] =
            ["mcp/time", "mcp/git", "acme/backup"].map(|image| s.container(image, HangUp::Input));
        let used = s.container("mcp/fetch", HangUp::Nothing);
        docker.knows(&[&first, &second, &job, &used].map(|one| &one.description));
        docker.set("stop", &ending(s, &[&first.init, &second.init]));

        let plan = docker.run(s, "sweep --dry-run --json").exited(0).document("sweep");
        assert_eq!(docker.calls().iter().filter(|call| call.contains("container inspect")).count(), 1);
        assert_eq!(docker.stops(), [""; 0]);
        let planned: Vec<&str> =
            plan["containers"].as_array().unwrap().iter().map(|stop| stop["id"].as_str().unwrap()).collect();

        docker.run(s, "sweep --grace 2500ms").exited(0).says("2 of 2 containers stopped");
        assert_eq!(docker.stops(), [format!("-t 3 -- {}", planned.join(" "))]);
        assert!(planned.contains(&first.id.as_str()) && planned.contains(&second.id.as_str()));
        s.assert_ended(&[&first.init, &second.init]);
    });
}

#[test]
fn an_engine_that_fails_gives_one_warning_and_its_containers_are_spared() {
    scene_with(Isolation::Namespace, |s| {
        let (docker, leaked) = leak(s);
        s.container("mcp/git", HangUp::Input);
        let changed = |change: fn(&mut Value)| {
            let mut description = leaked.description.clone();
            change(&mut description);
            format!("echo '[{description}]'")
        };
        let nonsense = "its answer is not what `inspect` prints";
        for (answer, cause) in [
            ("exec sleep 600".to_owned(), "no answer within 1s"),
            (
                "echo 'permission denied on the socket' >&2; exit 1".to_owned(),
                "permission denied on the socket",
            ),
            ("echo '[]'; echo 'no daemon' >&2; exit 1".to_owned(), "no daemon"),
            ("echo '<html>hunter2'".to_owned(), nonsense),
            (changed(|one| one["Id"] = "--all".into()), nonsense),
            (changed(|one| one["Config"]["Tty"] = "hunter2".into()), nonsense),
            (changed(|one| _ = one["HostConfig"].take()), nonsense),
        ] {
            docker.set("inspect", &answer);
            let patience = if cause.starts_with("no answer") { "2s" } else { "200s" };
            let output = docker.run(s, &format!("sweep --grace 0 --cleanup-timeout {patience}")).exited(0);
            assert_eq!(output.err.matches("did not describe").count(), 1, "{output:?}");
            output.says(&format!("{WARNING} {cause}")).never_says("hunter2");
        }
        docker.set("inspect", "exec cat /dev/zero");
        docker.run(s, "sweep --cleanup-timeout 200s").exited(0).says("over the limit of 64 MiB");
        assert_eq!(docker.stops(), [""; 0]);
        std::fs::remove_file(docker.path("docker")).unwrap();
        docker.run(s, "sweep").exited(0).says(&format!("{WARNING} it is not on PATH"));
    });
}

#[test]
fn the_client_of_a_silent_engine_is_a_suspect() {
    scene(|s| {
        let client = named_client();
        let (docker, _) = remote_leak(s, &client, "clock");
        docker.set("inspect", "echo 'no daemon' >&2; exit 1");
        assert_eq!(states(&docker, s), ["suspect"]);
        docker.run(s, "sweep").exited(0).says(WARNING);
        assert_eq!(s.read_note(&client, "term"), None);
    });
}

#[test]
fn an_engine_that_names_another_process_as_the_init_is_not_believed() {
    scene_with(Isolation::Namespace, |s| {
        let (docker, mut leaked) = leak(s);
        let other = piped("sleep 600").hung_up(HangUp::Both);
        s.start(&other);
        leaked.description["State"]["Pid"] = s.pid(&other).into();
        docker.knows(&[&leaked.description]);
        docker.run(s, "sweep").exited(0);
        assert_eq!(docker.stops(), [""; 0]);
    });
}

#[test]
fn a_failed_stop_is_exit_1_and_the_init_is_never_signalled() {
    scene_with(Isolation::Namespace, |s| {
        let (docker, leaked) = leak(s);
        for (stop, cause) in [
            ("echo 'cannot stop it' >&2; exit 1", "cannot stop it".into()),
            ("exit 0", Value::Null),
            ("exec sleep 600", "it had not answered by the end".into()),
        ] {
            docker.set("stop", stop);
            let report =
                docker.run(s, "sweep --json --grace 0 --cleanup-timeout 6s").exited(1).document("sweep");
            let stop = &report["containers"][0];
            assert_eq!(
                [&stop["id"], &stop["outcome"], &stop["complaint"], &report["complete"]],
                [&json!(leaked.id), &json!("survived"), &cause, &json!(false)]
            );
        }
        docker.set("image", "chmod 777 ../docker");
        docker.run(s, "sweep").exited(1).says("denied");
    });
}

#[test]
fn what_is_meant_to_last_is_a_service() {
    scene_with(Isolation::Namespace, |s| {
        let (docker, leaked) = leak(s);
        for (section, field, value) in [
            ("Config", "StdinOnce", json!(false)),
            ("Config", "Tty", json!(true)),
            ("Config", "Labels", json!({"com.docker.compose.project": "shop"})),
            ("Config", "Labels", json!({"io.kubernetes.pod.name": "shop"})),
            ("HostConfig", "RestartPolicy", json!({"Name": "unless-stopped"})),
            ("HostConfig", "PortBindings", json!({"80/tcp": [{"HostPort": "8080"}]})),
            ("HostConfig", "PublishAllPorts", json!(true)),
        ] {
            let mut description = leaked.description.clone();
            description[section][field] = value;
            docker.knows(&[&description]);
            assert_eq!(states(&docker, s), ["service"], "{field}");
            docker.run(s, "sweep --include-suspect --yes").exited(0);
        }
        assert_eq!(docker.stops(), [""; 0]);
    });
}

#[test]
fn an_unnamed_container_is_an_orphan_only_when_every_client_in_use_is_accounted_for() {
    scene_with(Isolation::Namespace, |s| {
        let (docker, client) = (Docker::new(), || piped("docker run -i --rm mcp/time"));
        let oldest = s.container("mcp/time", HangUp::Input);
        await_tick_after(s.pid(&oldest.init));
        s.start(&host("claude", &[&client()]));
        let leaked = s.container("mcp/time", HangUp::Input);
        docker.knows(&[&oldest.description, &leaked.description]);
        assert_eq!(states(&docker, s), ["orphaned", "active", "unknown"]);

        let used = s.container("mcp/time", HangUp::Nothing);
        docker.knows(&[&oldest.description, &leaked.description, &used.description]);
        assert_eq!(states(&docker, s), ["orphaned", "active", "orphaned", "active"]);

        s.start(&host("claude", &[&client().hung_up(HangUp::Input)]));
        let answering = s.container("mcp/time", HangUp::Input);
        docker.knows(&[&oldest, &leaked, &used, &answering].map(|one| &one.description));
        assert_eq!(states(&docker, s)[3..], ["active", "active", "unknown"]);
        docker.run(s, "list").says("shown apart unless --name, --cidfile or wrap ties them");
    });
}

#[test]
fn a_remote_container_is_stopped_with_its_clients_settings_and_confirmed_by_its_engine() {
    scene(|s| {
        let client = piped("docker --context far run -i --rm --name clock mcp/time")
            .env("DOCKER_HOST", "unix:///nowhere")
            .habit(Habit::IgnoresTerm);
        let (docker, id) = remote_leak(s, &client, "clock");
        let list = docker.run(s, "list --json").document("list");
        assert_eq!(
            s.row_in(&list, &client)["container"],
            json!({"engine": "docker", "id": id, "name": "clock", "image": "mcp/time"})
        );

        docker.set("running", &id);
        docker.set("stop", "");
        docker.run(s, "sweep --grace 1s").exited(1).says("survived");
        s.assert_ended(&[]);

        docker.set("stop", &format!(": >running; kill -9 {}", s.pid(&client)));
        docker.run(s, "sweep --grace 1s").exited(0).says("1 of 1 container stopped");
        s.assert_ended(&[&client]);
        assert_eq!(s.read_note(&client, "term"), None);
        let own = format!(" unix:///nowhere --context far stop -t 1 -- {id}");
        assert_eq!(docker.calls().iter().filter(|call| call.ends_with(&own)).count(), 2);
    });
}

#[test]
fn a_name_ties_nothing_if_its_container_is_older_or_of_another_image() {
    scene(|s| {
        let client = named_client();
        let (docker, id) = remote_leak(s, &client, "clock");
        let mut older = description(&id, "clock", "mcp/time", 1);
        older["Created"] = "2020-01-01T00:00:00Z".into();
        for description in [older, description(&id, "clock", "postgres", 1)] {
            docker.knows(&[&description]);
            let plan = docker.run(s, "sweep --dry-run --json").exited(0).document("sweep");
            assert_eq!(plan["containers"], json!([]), "{description}");
        }
    });
}

#[test]
fn a_name_is_never_a_flag_and_passes_no_shell() {
    scene_with(Isolation::Namespace, |s| {
        let docker = Docker::new();
        docker.knows(&[]);
        let clients = ["--name=--help", "--name 'a;touch $HOME/x'"];
        let clients = clients.map(|name| piped(&format!("docker run -i {name} mcp/time")));
        s.start(&host("claude", &clients.each_ref()));
        docker.run(s, "list").exited(0);
        assert_eq!(docker.calls(), ["0 unset container inspect -- a;touch $HOME/x"]);
    });
}

#[test]
fn root_asks_a_users_engine_as_that_user() {
    scene_with(Isolation::Root, |s| {
        let client = named_client().env("DOCKER_HOST", "unix:///nowhere").owned_by(4242);
        let (docker, _) = remote_leak(s, &client, "clock");
        docker.run(s, "sweep").exited(0);
        s.assert_ended(&[&client]);
        assert_eq!(docker.stops().len(), 1);
        assert!(docker.calls().iter().all(|call| call.starts_with("4242 unix:///nowhere ")));
    });
}

#[test]
fn root_runs_no_program_that_another_user_could_replace() {
    scene_with(Isolation::Root, |s| {
        let (docker, _) = leak(s);
        let refusal = format!("{WARNING} another user could replace");
        docker.chmod("", 0o777);
        docker.run(s, "sweep").exited(0).says(&refusal);
        docker.chmod("", 0o755);
        std::os::unix::fs::chown(docker.path("docker"), Some(4242), None).unwrap();
        docker.run(s, "sweep").exited(0).says(&refusal);
        assert_eq!(docker.calls(), [""; 0]);
    });
}
