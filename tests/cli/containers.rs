//! Containers under a stand-in engine. tests/engines has the real ones.

use nix::sys::signal::Signal;
use serde_json::json;

use crate::engine::{Docker, Local, description, ending, leak, named_client, remote_leak, states};
use crate::support::isolation::Isolation;
use crate::support::*;
use crate::{scene, scene_with};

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
fn an_entry_declares_only_a_container_that_it_could_have_made() {
    scene_with(Isolation::Namespace, |s| {
        let (docker, leaked) = (Docker::new(), s.container("myapp", HangUp::Input));
        let (own, other) = (s.home.display().to_string(), "/srv/other");
        let bind = |source: &str| json!({"Binds": [format!("{source}:/app")], "Source": source});
        let mount =
            |source: &str| json!({"Mounts": [{"Source": source, "Target": "/app"}], "Source": source});
        for (options, settings, is_declared) in [
            ("", json!({}), true),
            ("", json!({"Env": ["MODE=worker"]}), false),
            ("-e MODE", json!({"Env": ["MODE=worker"]}), true),
            ("-e MODE=mcp", json!({"Env": ["MODE=worker"]}), false),
            ("--env-file .env", json!({"Env": ["MODE=worker"]}), false),
            ("", bind(other), false),
            ("-v /srv/other:/app", bind(other), true),
            ("-v .:/app", bind(&own), true),
            ("-v .:/app", bind(other), false),
            ("-v ${workspaceFolder}:/app", bind(other), false),
            ("--mount type=bind,src=/srv/other,dst=/app", mount(other), true),
            ("--mount type=bind,src=/srv/other,dst=/app", mount(&own), false),
        ] {
            let args = words(&format!("run -i {options} myapp"));
            s.file(
                ".mcp.json",
                json!({"mcpServers": {"app": {"command": "docker", "args": args}}}).to_string(),
            );
            let mut description = leaked.description.clone();
            description["Config"]["Env"] = settings["Env"].clone();
            for field in ["Binds", "Mounts"] {
                description["HostConfig"][field] = settings[field].clone();
            }
            description["Mounts"] = json!([{"Source": settings["Source"].as_str().unwrap_or("")}]);
            docker.knows(&[&description]);
            let expected = Vec::from_iter(is_declared.then_some(json!("orphaned")));
            assert_eq!(states(&docker, s), expected, "{options} and {settings}");
        }
    });
}

#[test]
fn what_a_client_has_started_is_left_to_its_engine() {
    scene(|s| {
        let client = piped("podman run -i --network shared mcp/time").above(&[&process("slirp4netns")]);
        s.orphan(&[&client]);
        s.run("sweep --include-suspect --yes").exited(0).says("engine has started it");
        s.assert_ended_alone(&[&client]);
    });
}

#[test]
fn a_helpers_container_that_may_serve_others_outlasts_a_sweep_and_a_wrap() {
    scene_with(Isolation::Namespace, |s| {
        let docker = Docker::new();
        for (name, is_wrapped) in [("", false), ("--name db", false), ("", true), ("--name db", true)] {
            let helper = process(&format!("docker run {name} -p 5432:5432 postgres"));
            let server = process("mcp-server-git").above(&[&helper]);
            let wrap = s.supervisor("wrap --linger 0", &server).env("PATH", docker.on_path());
            let wire = s.start(&if is_wrapped { wrap.clone() } else { server.clone().wire(Wire::Pipes) });
            let mut database = description(&"ab".repeat(32), "db", "postgres", 1);
            database["HostConfig"]["PublishAllPorts"] = true.into();
            database["ExecIDs"] = json!(["1"]);
            docker.knows(&[&database]);
            drop(wire);
            if is_wrapped {
                s.await_exit(&wrap);
            } else {
                docker.run(s, "sweep").exited(0).says("its container may serve others");
            }
            s.assert_ended_alone(&[&server]);
            s.kill(&helper);
        }
        assert_eq!(docker.stops(), [""; 0]);
    });
}

#[test]
fn a_client_gets_no_term_while_a_container_that_may_be_its_own_is_a_service() {
    scene_with(Isolation::Namespace, |s| {
        let docker = Docker::new();
        s.orphan(&[&piped("docker run -i --env-file http.env mcp/time")]);
        let mut service = s.container("mcp/time", HangUp::Input).description;
        service["Config"]["Env"] = json!(["MCP_TRANSPORT=http"]);
        docker.knows(&[&service]);
        assert_eq!(states(&docker, s), ["suspect", "service"]);
        docker.run(s, "sweep").exited(0);
    });
}

/// Waits until `run` has asked about the container, kills the job's Docker client, and lets the job exit. `run` must then
/// stop that container, and nothing else.
fn assert_run_stops(own: Local, run: &Proc, docker: &Docker, s: &Stage) {
    let job = &run.children[0];
    docker.set("stop", &ending(s, &[&own.init]));
    docker.set("inspect", &format!("cat answer; case $* in *{}*) : >seen ;; esac", own.id));
    until("the container has been asked about", || docker.path("state/seen").exists().then_some(()));
    // The keeper passes a signal on only when that look is over.
    signal(s.pid(run), Signal::SIGTERM);
    s.await_note(job, "term");

    s.kill(&job.children[0]);
    drop(own.wire);
    signal(s.pid(job), Signal::SIGUSR1);

    assert_eq!(s.await_exit(run), 3);
    s.assert_ended_alone(&[job, &own.init]);
    assert_eq!(docker.stops(), [format!("-t 0 -- {}", own.id)]);
}

#[test]
fn run_stops_the_container_of_a_client_that_its_job_has_killed_and_no_other() {
    scene_with(Isolation::Namespace, |s| {
        let (docker, stranger) = (Docker::new(), s.container("mcp/time", HangUp::Input));
        await_tick_after(s.pid(&stranger.init));
        let client = piped("docker run -i --rm mcp/time");
        let job = process("pytest").above(&[&client]).habit(Habit::ExitsOnCue(0)).habit(Habit::IgnoresTerm);
        let run =
            s.supervisor("run --check --grace 0 --cleanup-timeout 200", &job).env("PATH", docker.on_path());
        docker.knows(&[&stranger.description]);
        let _wire = s.start(&run);
        let own = s.container("mcp/time", HangUp::Nothing);
        docker.knows(&[&stranger.description, &own.description]);
        assert_run_stops(own, &run, &docker, s);
    });
}

#[test]
fn run_finds_a_named_container_that_appears_only_after_its_image_is_pulled() {
    scene_with(Isolation::Namespace, |s| {
        let docker = Docker::new();
        let client = piped("docker run -i --rm --name clock mcp/time");
        let job = process("pytest").above(&[&client]).habit(Habit::ExitsOnCue(0)).habit(Habit::IgnoresTerm);
        let run =
            s.supervisor("run --check --grace 0 --cleanup-timeout 200", &job).env("PATH", docker.on_path());
        docker.set("inspect", "echo []; echo 'No such container: clock' >&2; : >missed; exit 1");
        let _wire = s.start(&run);
        until("the name has been asked about", || docker.path("state/missed").exists().then_some(()));
        let mut own = s.container("mcp/time", HangUp::Nothing);
        own.description["Name"] = "/clock".into();
        docker.knows(&[&own.description]);
        assert_run_stops(own, &run, &docker, s);
    });
}
