//! Engines that fail, and settings that must not be used.

use serde_json::{Value, json};

use crate::engine::{Docker, leak, named_client, remote_leak, states};
use crate::support::isolation::Isolation;
use crate::support::*;
use crate::{scene, scene_with};

const WARNING: &str = "docker did not describe its containers, so they are left alone:";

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
            ("exec sleep 600".to_owned(), "no answer within 2s"),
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

#[test]
fn root_takes_no_setting_that_a_user_controls_from_a_client_of_roots() {
    scene_with(Isolation::Root, |s| {
        let client = named_client().env("DOCKER_CONFIG", s.home.join("yet/to/be/made"));
        let (docker, _) = remote_leak(s, &client, "clock");
        docker.run(s, "sweep").exited(0).says(&format!("another user could replace {}", s.home.display()));
        assert_eq!(docker.calls(), [""; 0]);
    });
}

#[test]
fn a_users_engine_inherits_no_descriptor_of_roots() {
    scene_with(Isolation::Root, |s| {
        let (docker, _) = remote_leak(s, &named_client().owned_by(4242), "clock");
        docker.set("inspect", "if echo leaked >&7; then echo leaked >>calls; fi; cat answer");
        let log = s.file("log", "");
        s.shell(&format!("PATH={}:$PATH mcpreap list 7>>{}", docker.path("").display(), log.display()))
            .exited(0)
            .says("docker");
        assert_eq!((docker.calls().len(), std::fs::read(log).unwrap()), (1, Vec::new()));
    });
}

#[cfg(target_os = "linux")]
#[test]
fn a_process_in_a_sandbox_chooses_nothing_that_is_run() {
    scene_with(Isolation::Namespace, |s| {
        let (docker, root) = (Docker::new(), &s.root);
        let program = docker.path("docker");
        let line = format!("conmon -c {} --exit-command {}", "ab".repeat(32), program.display());
        let [confined, free] = [(); 2].map(|()| daemon(&line));
        std::thread::scope(|scope| {
            scope.spawn(|| {
                deny_subreapers();
                confined.spawn(root, |_| {});
            });
        });
        s.pid(&confined);
        s.run("list").exited(0);
        assert_eq!(docker.calls(), [""; 0]);
        s.start(&free);
        s.run("list").exited(0);
        assert_eq!(docker.calls().len(), 1);
    });
}

#[test]
fn no_option_signals_the_init_of_a_container_that_no_engine_has_described() {
    scene_with(Isolation::Namespace, |s| {
        let server = process("mcp-server-git");
        let monitor = words(r#"bash -c 'exec -a conmon unshare --pid --fork "$@"' -"#);
        s.orphan(&[&real([monitor, server.as_command(&s.root)].concat()).wire(Wire::Pipes)]);
        assert_eq!(s.pid(&server), 1);
        let before = living();
        s.sweep("mcp-server-git --include-services --yes", &[]).says("only its engine may stop");
        assert_eq!(living(), before);
    });
}

#[test]
fn a_lost_image_or_a_broken_off_stop_hides_no_container() {
    scene_with(Isolation::Namespace, |s| {
        let (docker, mut leaked) = leak(s);
        let mut job = s.container("mcp/git", HangUp::Input);
        (job.description["Image"], job.description["Config"]["Cmd"]) =
            (json!("sha256:2"), json!(["migrate"]));
        leaked.description["State"]["Running"] = false.into();
        docker.knows(&[&leaked.description, &job.description]);
        assert_eq!(states(&docker, s), ["orphaned", "suspect"]);
    });
}
