//! The selection options, the guards of the --include-* options, and the exit statuses.

use serde_json::Value;

use crate::support::isolation::Isolation;
use crate::support::*;
use crate::{linux_scene, scene, scene_with};

#[test]
fn names_match_whole_or_as_globs() {
    scene(|s| {
        let [git, github, time] =
            ["mcp-server-git", "mcp-server-github", "mcp-server-time"].map(|name| s.uvx(name));
        let memory = s.memory();
        s.orphan(&[&git, &github, &time, &memory]);
        s.sweep("--server mcp-server-gti", &[]).says("No such server").says("Did you mean mcp-server-git");
        s.sweep("--server mcp-server-git", &[&git]);
        s.sweep("--server 'mcp-server-*' --exclude '*time' --exclude '@model*'", &[&github]);
        s.sweep("-s mcp-server-memory -s mcp-server-time", &[&memory, &time]);
    });
}

#[test]
fn a_name_does_not_override_a_state() {
    scene(|s| {
        let server = s.memory();
        s.start(&host("claude", &[&server]));
        s.sweep(&format!("--server {MEMORY}"), &[]).says("active").says("needs --include-active");
        let pid = s.pid(server.leaf());
        s.run(&format!("sweep --pid {pid} --exclude notes"))
            .says(&format!("mcpreap sweep --exclude notes --pid {pid} --include-active"));
        s.run(&format!("sweep --pid {pid}"))
            .exited(1)
            .says(&format!("mcpreap sweep --pid {pid} --include-active"));
        s.run(&format!("sweep --pid {pid} --include-active")).exited(2).says("--yes");
        s.sweep(&format!("--pid {pid} --include-active --dry-run"), &[]).says("Would end");
        s.sweep(&format!("--pid {pid} --include-active --yes"), &[&server]);
        s.sweep(&format!("--pid {pid}"), &[]);
    });
}

#[test]
fn include_active_needs_a_selection() {
    scene_with(Isolation::Namespace, |s| {
        let server = s.memory();
        s.start(&host("claude", &[&server]));
        for options in [
            "--include-active",
            "--include-services",
            "--include-active --exclude x",
            "--include-active --keep-newest 0",
        ] {
            s.run(&format!("sweep --yes {options}")).exited(2).says("need a selection");
        }
        s.sweep("--include-active --yes --server '*'", &[&server]);
    });
}

#[test]
fn a_pid_that_is_no_server_is_spared() {
    scene(|s| {
        let other = daemon("postgres");
        s.start(&other);
        s.run(&format!("sweep --pid {} --include-active --include-services --yes", s.pid(&other)))
            .exited(1)
            .says("belongs to no MCP server");
        s.assert_ended(&[]);
    });
}

#[test]
fn by_host_directory_age_and_user() {
    scene(|s| {
        let (of_codex, in_job, elsewhere) =
            (s.memory(), s.memory().within(&s.home.join("job/a")), s.memory().within(&s.home.join("job2")));
        s.start(&host("codex", &[&of_codex]));
        s.start(&host("claude", &[&s.memory()]));
        s.orphan(&[&in_job, &elsewhere]);
        s.sweep("--older-than 1h", &[]);
        s.sweep("--user 54321", &[]);
        s.sweep("--host codex --include-active --yes", &[&of_codex]);
        // Only Linux is sure to remember the path of a folder that is gone.
        if cfg!(target_os = "linux") {
            std::fs::remove_dir_all(s.home.join("job")).unwrap();
        }
        s.sweep(&format!("--under {}/job", s.home.display()), &[&in_job]);
        s.sweep(&format!("--older-than 0 --user {}", nix::unistd::getuid()), &[&elsewhere]);
    });
}

#[test]
fn a_hook_selects_the_servers_of_its_own_host() {
    scene(|s| {
        let sweep = s.arguments("sweep --host-pid self --include-active --yes").join(" ");
        let hook = real([
            "sh",
            "-c",
            &format!(
                "while [ ! -e go ]; do sleep 0.01; done; mcpreap {sweep} && touch done; exec sleep 1000"
            ),
        ]);
        let server = s.memory();
        s.start(&host("python3 agent.py", &[&server, &hook]));
        s.start(&host("claude", &[&s.memory()]));
        s.file("go", "");
        until("the hook has run", || s.home.join("done").exists().then_some(()));
        s.assert_ended(&[&server]);
        s.run("sweep --host-pid 4194303").exited(1).says("no such process");
    });
}

#[test]
fn a_hook_is_refused_where_the_servers_may_be_another_sessions() {
    scene(|s| {
        let sweep = s.arguments("sweep --host-pid self --include-active --yes").join(" ");
        let hook = |name: &str| {
            let script = format!("mcpreap {sweep} 2>{name}.err; echo $? >>{name}.err; mv {name}.err {name}");
            real(["sh", "-c", &format!("while [ ! -e go ]; do sleep 0.01; done; {script}; exec sleep 1000")])
        };
        s.start(&host("codex app-server", &[&s.memory(), &hook("daemon")]));
        s.start(&host("claude", &[&s.memory(), &s.memory(), &hook("copies")]));
        s.start(&host("claude", &[&s.memory(), &host("bun agent.ts", &[&hook("nested")])]));
        s.file("go", "");
        for (name, why) in
            [("daemon", "several sessions"), ("copies", "several sessions"), ("nested", "an agent")]
        {
            let said = until("the hook has run", || std::fs::read_to_string(s.home.join(name)).ok());
            assert!(said.contains(why) && said.ends_with("\n2\n"), "{name}: {said}");
        }
    });
}

#[test]
fn the_newest_copies_are_kept_for_each_host_directory_and_argument() {
    scene(|s| {
        let copy = || s.uvx("mcp-server-git");
        let (oldest, older) = (copy(), copy());
        let others = [copy(), copy().within(&s.home.join("other")), s.uvx("mcp-server-git --repository /b")];
        let dead = copy().hung_up(HangUp::Both);
        s.start(&host("codex", &[&oldest, &older, &others[0], &others[1], &others[2], &dead]));
        s.start(&host("codex", &[&copy()]));
        s.sweep("--keep-newest 1", &[&dead]);
        s.run("list --check --max-copies 2").exited(3);
        s.run("list --check --max-copies 3").exited(0);
        s.sweep("--keep-newest 1 --include-active --yes", &[&oldest, &older]);
    });
}

#[test]
fn only_a_copy_that_does_nothing_is_idle() {
    linux_scene(|s| {
        let idle = s.uvx("mcp-server-git");
        let busy = s.uvx("mcp-server-git").with_helpers(&[&daemon("indexer").habit(Habit::Works)]);
        s.start(&host("codex", &[&idle, &busy]));
        s.sweep("--idle-for 1s", &[]);
        s.sweep("--idle-for 1s --include-active --yes", &[&idle]);
    });
}

#[test]
fn check_fails_on_an_orphan_even_after_ending_it() {
    scene(|s| {
        let server = s.memory();
        s.orphan(&[&server]);
        s.run("sweep --check --dry-run").exited(3);
        let quiet = s.run("sweep --check --quiet").exited(3);
        assert_eq!(quiet.out + &quiet.err, "");
        s.assert_ended(&[&server]);
        s.run("sweep --check").exited(0);
    });
}

#[test]
fn a_snapshot_that_cannot_be_trusted_stops_the_sweep() {
    scene(|s| {
        s.run("snapshot --output good.json").exited(0);
        let text = std::fs::read_to_string(s.home.join("good.json")).unwrap();
        let good = crate::json::checked("snapshot", &text);
        let server = s.memory();
        s.orphan(&[&server]);
        let changed = |pointer: &str, value: Value| {
            let mut document = good.clone();
            *document.pointer_mut(pointer).unwrap() = value;
            document.to_string()
        };
        for (content, complaint) in [
            (text[..text.len() / 2].to_owned(), "truncated"),
            (changed("/version", 2.into()), "newer mcpreap"),
            (changed("/taken/epoch", "other".into()), "another boot"),
            (r#"{"version": 1}"#.to_owned(), "not a snapshot"),
            ("{\n// note\n}".to_owned(), "bad.json:2: is not a snapshot file: it is not valid JSON"),
        ] {
            s.file("bad.json", content);
            s.run("sweep --since-snapshot bad.json").exited(2).says(complaint);
        }
        s.sweep("--since-snapshot good.json", &[&server]);
    });
}

#[test]
fn bad_usage_is_one_line_and_signals_nothing() {
    scene(|s| {
        s.orphan(&[&s.memory()]);
        for (line, status) in [
            ("sweep --bogus", 2),
            ("sweep --server ''", 2),
            ("sweep --under ''", 2),
            ("sweep --grace soon", 2),
            ("sweep --older-than 1M", 2),
            ("sweep --pid 0", 2),
            ("sweep --pid=-1", 2),
            ("sweep --user no-such-user", 2),
            ("sweep --host-config missing.json", 2),
            ("sweep --cgroup .", 2),
            ("sweep --backend portable --idle-for 1", 2),
            ("swep", 2),
            ("classify", 2),
            ("snapshot x", 2),
            ("snapshot 4194303", 1),
            ("watch --interval 0", 2),
            ("wrap --name foo", 125),
            ("run --bogus -- true", 125),
        ] {
            let output = s.run(line).exited(status);
            assert!(output.out.is_empty() && output.err.lines().count() == 1, "{line}: {output:?}");
        }
        s.assert_ended(&[]);
    });
}

#[test]
fn a_threads_id_is_no_process() {
    linux_scene(|s| {
        let server = piped("mcp-server-git").habit(Habit::Works);
        s.orphan(&[&server]);
        let threads = std::fs::read_dir(format!("/proc/{}/task", s.pid(&server))).unwrap().flatten();
        let thread = threads
            .map(|entry| entry.file_name().into_string().unwrap())
            .find(|id| *id != s.pid(&server).to_string())
            .unwrap();
        s.run(&format!("classify {thread}")).exited(1);
        s.sweep(&format!("--pid {thread}"), &[]);
    });
}
