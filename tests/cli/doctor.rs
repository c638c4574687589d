//! `doctor`. What it says of the service is in service.rs.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::json::faults;
use crate::support::isolation::Isolation::{Namespace, Root};
use crate::support::stage::Output;
use crate::support::*;
use crate::{scene, scene_with};

const CONFIRMED: &str = "A server on pipes was spared while held, then proved an orphan, and ended. \
    ok A server on sockets was spared while held, then proved an orphan, and ended.";
const GONE: &str = "/old place/mcpreap";

impl Stage {
    /// Runs a script that finds the scene's own tools first.
    pub fn with_tools(&self, script: &str) -> Output {
        self.shell(&format!("PATH=$HOME/bin:$PATH; {script}"))
    }
}

/// The message and the command of each problem. The exit status and the text must agree with them.
#[track_caller]
pub fn problems(s: &Stage, options: &str) -> Vec<(String, String)> {
    let output = s.with_tools(&format!("mcpreap doctor --json {options}"));
    let document: Value = serde_json::from_str(&output.out).unwrap();
    assert_eq!(faults("docs/schemas", "doctor", &document), [""; 0]);
    let text = s.with_tools(&format!("mcpreap doctor --quiet {options}")).exited(output.status).out;
    let mut found = Vec::new();
    for finding in document["findings"].as_array().unwrap().iter().filter(|one| one["severity"] == "problem")
    {
        let [message, command] = ["message", "command"].map(|key| finding[key].as_str().unwrap().to_owned());
        assert!(text.lines().any(|line| line.trim() == command), "{command} is no line of:\n{text}");
        found.push((message, command));
    }
    assert_eq!((output.status, text.is_empty()), (i32::from(!found.is_empty()), found.is_empty()), "{text}");
    assert_eq!(document["totals"]["problems"], found.len());
    found
}

/// Runs each problem's command, after which no problem may be left.
#[track_caller]
pub fn mend(s: &Stage, options: &str) {
    let found = problems(s, options);
    assert!(!found.is_empty());
    for (_, command) in found {
        let consent = if command.starts_with("mcpreap setup") { " --yes" } else { "" };
        s.with_tools(&format!("{command}{consent}")).exited(0);
    }
    assert_eq!(problems(s, options), []);
}

fn wrapped(wrapper: &str, line: &str) -> Value {
    json!({"command": wrapper, "args": words(&format!("wrap -- {line}"))})
}

fn claude_config(s: &Stage, servers: Value) -> std::path::PathBuf {
    s.file(".claude.json", json!({"mcpServers": servers}).to_string())
}

/// The test servers that exist, zombies included.
#[cfg(target_os = "linux")]
fn test_servers() -> Vec<i32> {
    let runs_mcpreap =
        |pid: i32| fs::read_to_string(format!("/proc/{pid}/comm")).is_ok_and(|name| name == "mcpreap\n");
    let leads_a_group = |pid: i32| stat(pid).is_some_and(|fields| fields[2] == pid.to_string());
    pids().into_iter().filter(|&pid| runs_mcpreap(pid) && leads_a_group(pid)).collect()
}

/// Makes these system calls of the command and its children do nothing, and fail with `errno` unless that is 0.
#[cfg(target_os = "linux")]
fn disable_calls(command: &mut std::process::Command, calls: &[i64], errno: i32) {
    use std::os::unix::process::CommandExt;

    use nix::libc::{self, BPF_ABS, BPF_JEQ, BPF_JMP, BPF_LD, BPF_RET, BPF_W, sock_filter};
    let step = |code: u32, k: u32, jf: u8| sock_filter { code: code as u16, jt: 0, jf, k };
    let mut steps = vec![step(BPF_LD | BPF_W | BPF_ABS, 0, 0)];
    for &call in calls {
        steps.push(step(BPF_JMP | BPF_JEQ, call as u32, 1));
        steps.push(step(BPF_RET, libc::SECCOMP_RET_ERRNO | errno as u32, 0));
    }
    steps.push(step(BPF_RET, libc::SECCOMP_RET_ALLOW, 0));
    #[allow(unsafe_code)]
    // SAFETY: the closure makes only system calls, and the kernel copies the filter during the call.
    unsafe {
        command.pre_exec(move || {
            let filter = libc::sock_fprog { len: steps.len() as u16, filter: steps.as_mut_ptr() };
            nix::sys::prctl::set_no_new_privs()?;
            let result = libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER, &raw const filter);
            Ok(nix::errno::Errno::result(result).map(drop)?)
        });
    }
}

#[cfg(target_os = "linux")]
const SIGNAL_CALLS: [i64; 2] = [nix::libc::SYS_kill, nix::libc::SYS_pidfd_send_signal];

#[test]
fn the_test_leak_is_ended_and_a_real_one_is_not() {
    scene(|s| {
        s.orphan(&[&s.memory(), &piped("notes-mcp")]);
        // Without a namespace, other processes would lead it to real configs.
        s.run("doctor --no-config").says(CONFIRMED);
        s.assert_ended(&[]);
    });
}

#[test]
fn it_changes_nothing_and_leaves_nothing() {
    scene_with(Namespace, |s| {
        claude_config(s, json!({"notes": {"command": "notes-mcp"}}));
        let list_files = "find \"$HOME\" -printf '%p %s %T@\\n'";
        let before = (s.shell(list_files).out, pids());
        let output = s.shell("TMPDIR=$HOME mcpreap doctor").exited(0).says(CONFIRMED);
        output
            .says("note No server is wrapped")
            .says("note It is not installed")
            .says("No problems, 2 notes.");
        let (files, processes) = (s.shell(list_files).out, pids());
        assert_eq!(files, before.0);
        assert!(processes.iter().all(|pid| before.1.contains(pid)));
        assert_eq!(problems(s, ""), []);
    });
}

#[test]
fn the_test_leak_depends_on_no_config_and_on_nothing_that_doctor_inherits() {
    scene_with(Namespace, |s| {
        s.orphan(&[&piped("notes-mcp")]);
        let config = s.file(".config/mcpreap/config.toml", "protect = [\"*\"]\ncleanup_timeout = 0");
        for caller in [
            "",
            "MCP_TRANSPORT=http",
            "exec 7<>/dev/ptmx;",
            "trap '' TERM; env --ignore-signal=CHLD",
            "mcpreap run --check --all --",
            "unshare --pid --fork --mount-proc",
        ] {
            s.shell(&format!("{caller} mcpreap doctor")).exited(0).says(CONFIRMED);
        }
        // A server that runs commands for an agent.
        s.shell("cp /bin/sh shell-mcp; : | ./shell-mcp -c 'mcpreap doctor; exit' | cat").says(CONFIRMED);
        fs::write(&config, "\nprotect = [").unwrap();
        s.run("doctor").exited(1).says("config.toml:2").says(CONFIRMED);
        s.run("doctor --config gone.toml").exited(1).says("gone.toml: cannot be read").says(CONFIRMED);
    });
}

#[test]
fn it_says_what_a_back_end_cannot_do() {
    scene_with(Namespace, |s| {
        s.orphan(&[&piped("notes-mcp")]);
        if cfg!(feature = "portable") {
            s.run("doctor --backend portable").exited(0).says("sees no wires").never_says("proved");
        }
        s.run("doctor --backend libproc").exited(2);
        let foreign = s.shell("unshare --pid --fork mcpreap doctor").exited(1);
        foreign.says("another PID namespace").says("No leak was started").says("Not checked");
        s.shell("unshare --pid --fork unshare --mount-proc mcpreap doctor").exited(0).says(CONFIRMED);
        claude_config(s, json!({"notes": wrapped(GONE, "notes-mcp")}));
        s.shell("unshare --mount sh -c 'mount -t tmpfs none /proc && mcpreap doctor'")
            .exited(1)
            .says("/proc is not mounted")
            .says("is gone");
    });
}

#[cfg(target_os = "linux")]
#[test]
fn a_machine_that_cannot_prove_or_end_a_leak_has_a_problem() {
    scene_with(Namespace, |s| {
        // The sockets of other processes are described over netlink.
        for (calls, failure) in [
            (
                &SIGNAL_CALLS[..],
                "on pipes was proved an orphan, but the sweep did not confirm its end (outcome: denied)",
            ),
            (&[nix::libc::SYS_socket], "on sockets was spared while held, but its state was unknown"),
        ] {
            let mut command = s.command("doctor");
            disable_calls(&mut command, calls, nix::libc::EPERM);
            Output::from(command.output().unwrap()).exited(1).says(failure);
            assert_eq!(test_servers(), [0; 0]);
        }
    });
}

#[cfg(target_os = "linux")]
#[test]
fn the_test_leak_does_not_outlive_an_interrupted_or_killed_doctor() {
    use nix::sys::signal::Signal::{SIGHUP, SIGINT, SIGKILL, SIGTERM};
    scene_with(Namespace, |s| {
        for interruption in [SIGINT, SIGTERM, SIGHUP, SIGKILL] {
            let mut command = s.command("doctor");
            // Its signals are lost, so the test server stays for as long as a sweep waits.
            disable_calls(&mut command, &SIGNAL_CALLS, 0);
            let doctor = command.spawn().unwrap();
            let server = until("the test server runs", || test_servers().pop());
            s.run("list").says("No MCP servers");
            signal(doctor.id().cast_signed(), interruption);
            let output = doctor.wait_with_output().unwrap();
            if interruption == SIGKILL {
                await_gone(server);
            } else {
                Output::from(output).exited(1).says("interrupted");
                assert_eq!(test_servers(), [0; 0]);
            }
        }
    });
}

#[test]
fn an_entry_whose_mcpreap_is_gone_is_not_called_wrapped_and_is_mended_alone() {
    scene_with(Namespace, |s| {
        let entries = json!({
            "it's $(touch ran) *": wrapped(GONE, "a-mcp"),
            "-dash\u{1b}[2J": wrapped(GONE, "b-mcp"),
            "line": {"command": "/old/mcpreap wrap -- c-mcp"},
            "it's $(touch ran) left bare": {"command": "d-mcp"},
        });
        let file = claude_config(s, entries.clone());
        let project = s.file("a 'project'/.mcp.json", json!({"mcpServers": entries}).to_string());
        s.start(&host("claude", &[]).within(project.parent().unwrap()));
        s.run("configs").says("cannot start a-mcp").says("/old place/mcpreap is gone").never_says("wrapped");
        let entry = &s.json("configs")["configs"][0]["servers"][0];
        assert_eq!((&entry["wrapped_command"], &entry["broken_wrapper"]), (&Value::Null, &GONE.into()));

        s.run("doctor").exited(1).never_says("\u{1b}");
        mend(s, "");
        for mended in [file, project] {
            assert_eq!(fs::read_to_string(mended).unwrap().matches(MCPREAP).count(), 3);
        }
        s.run("configs").says("wrapped a-mcp").never_says("cannot start");
        assert!(!s.home.join("ran").exists());
    });
}

#[test]
fn what_setup_cannot_mend_gets_another_command() {
    scene_with(Namespace, |s| {
        let plain_file = s.file("my bin/mcpreap", "");
        let file = claude_config(s, json!({"notes": wrapped(plain_file.to_str().unwrap(), "notes-mcp")}));
        assert!(problems(s, "")[0].1.starts_with("chmod +x"));
        mend(s, "");

        claude_config(s, json!({"notes": {"command": GONE, "args": words("wrap --name n -- notes-mcp")}}));
        assert_eq!(problems(s, "")[0].1, format!("${{EDITOR:-vi}} {}", file.display()));

        claude_config(
            s,
            json!({"bare": wrapped("mcpreap", "a-mcp"), "lost": wrapped(MCPREAP, "/gone/b-mcp")}),
        );
        s.run("doctor")
            .exited(0)
            .says("the server's own program is not there")
            .never_says("not on this PATH");
        s.shell(&format!("PATH=/nowhere {MCPREAP} doctor")).exited(0).says("not on this PATH");
    });
}

#[test]
fn an_entry_that_the_user_may_have_insisted_on_is_a_note_unless_it_cannot_start() {
    scene_with(Namespace, |s| {
        let hermes = format!("mcp_servers:\n  notes: {}\n", wrapped(MCPREAP, "npx notes-mcp"));
        s.file(".hermes/config.yaml", hermes);
        s.file("node/npx", "");
        s.shell(&format!("PATH=$HOME/node {MCPREAP} doctor")).exited(0).says("malware").says("setup --undo");
        s.shell(&format!("PATH=/nowhere {MCPREAP} doctor")).exited(1).says("npx is not on PATH");
        fs::remove_dir_all(s.home.join(".hermes")).unwrap();

        let codex = s.file(
            ".codex/config.toml",
            format!(
                "[mcp_servers.far]\ncommand = {GONE:?}\nargs = [\"wrap\", \"--\", \"far-mcp\"]\n\
                 experimental_environment = \"remote\"\n"
            ),
        );
        let found = problems(s, "");
        assert!(found.len() == 1 && found[0].0.contains("runs on another machine"), "{found:?}");
        mend(s, "");
        assert!(!fs::read_to_string(codex).unwrap().contains("wrap"));
    });
}

#[test]
fn a_synced_file_is_not_given_this_machines_path() {
    scene_with(Namespace, |s| {
        s.file(".config/Code/User/sync/mcp/lastSyncmcp.json", "{}");
        let entries = json!({"servers": {"notes": wrapped(GONE, "notes-mcp")}});
        let file = s.file(".config/Code/User/mcp.json", entries.to_string());
        mend(s, "");
        assert!(!fs::read_to_string(file).unwrap().contains("mcpreap"));
    });
}

#[test]
fn a_host_needs_a_restart_while_it_runs_a_wrapped_entry_bare() {
    scene_with(Namespace, |s| {
        claude_config(s, json!({"notes": wrapped(MCPREAP, "notes-mcp"), "git": {"command": "git-mcp"}}));
        s.start(&host("codex", &[&piped("notes-mcp")]));
        s.start(&host("claude", &[&piped("git-mcp"), &s.supervisor("wrap", &process("notes-mcp"))]));
        s.orphan(&[&piped("notes-mcp")]);
        s.run("doctor").exited(0).says("None waits for its host's restart");
        s.start(&host("my-agent", &[&piped("notes-mcp")]));
        s.run("doctor").exited(0).says("It is no known host");

        let stale = host("claude", &[&piped("notes-mcp"), &piped("git-mcp")]);
        s.start(&stale);
        let (pid, found) = (s.pid(&stale), problems(s, ""));
        let message = format!(
            "claude-code ({pid}) still runs notes without the wrap in its config, and needs a restart."
        );
        assert_eq!(found, [(message, format!("kill {pid}"))]);
        s.kill(&stale);
        assert_eq!(problems(s, ""), []);
    });
}

#[test]
fn no_secret_reaches_the_output() {
    scene_with(Namespace, |s| {
        // Redaction would let a plain word through, so no argument may be printed at all.
        let line = "notes-mcp planted /planted --token planted https://planted.example/planted";
        let mut entry = wrapped(GONE, line);
        entry["env"] = json!({"KEY": "planted", "PATH": "/planted"});
        claude_config(
            s,
            json!({
                "https://me:planted@example.com/?key=planted": entry,
                "running": wrapped(MCPREAP, "other-mcp planted"),
                "line": {"command": format!("/old/mcpreap wrap -- {line}")},
                "env": {"command": "/usr/bin/env KEY=planted /old/mcpreap", "args": ["wrap", "a"]},
                "lost": wrapped(MCPREAP, "/planted/server --key planted"),
                "web": {"url": "https://planted.example", "headers": {"Authorization": "planted"}},
            }),
        );
        s.file(".config/mcpreap/config.toml", "KEY=planted");
        s.file(".codex/config.toml", "[mcp_servers.a]\nenv = { KEY = planted }");
        s.file(".cursor/mcp.json", r#"{"mcpServers": {"a": {"env": {"KEY": "planted" "planted"}}"#);
        s.file(".hermes/config.yaml", "mcp_servers:\n  a: *planted\n");
        s.start(&host("claude --mcp-config '{planted' --key planted", &[&piped("other-mcp planted")]));
        for options in ["", "--verbose", "--json", "--quiet"] {
            let output =
                s.shell(&format!("KEY=planted mcpreap doctor {options}")).exited(1).never_says("planted");
            output
                .says("codex/config.toml:2")
                .says("mcp.json:1")
                .says("config.yaml:2")
                .says("needs a restart");
        }
        let (_, command) = problems(s, "").into_iter().find(|(message, _)| message.contains(GONE)).unwrap();
        s.shell(&format!("{command} --yes")).exited(0);
        s.run("doctor").never_says(GONE);
    });
}

#[test]
fn root_leaves_other_users_alone_and_a_user_is_told_of_a_closed_file() {
    scene_with(Root, |s| {
        const STRANGER: u32 = 54321;
        let theirs = s.root.join("project/.mcp.json");
        let leaked = piped("leaked-mcp").owned_by(STRANGER);
        s.orphan(&[&leaked]);
        s.start(&host("claude", &[]).within(theirs.parent().unwrap()).owned_by(STRANGER));
        fs::write(&theirs, json!({"mcpServers": {"theirs": wrapped(GONE, "a-mcp")}}).to_string()).unwrap();
        std::os::unix::fs::chown(&theirs, Some(STRANGER), None).unwrap();
        s.run("configs").says("theirs");
        s.run("doctor").exited(0).says(CONFIRMED).never_says("theirs");

        let closed = s.file(".codex/config.toml", "");
        std::os::unix::fs::chown(&closed, Some(STRANGER), None).unwrap();
        fs::set_permissions(&closed, fs::Permissions::from_mode(0o200)).unwrap();
        let copy = s.root.join("mcpreap");
        s.shell(&format!("cp {MCPREAP} {}", copy.display())).exited(0);
        s.shell(&format!("cd ../project; setpriv --reuid {STRANGER} {} doctor", copy.display()))
            .exited(1)
            .says(CONFIRMED)
            .says("theirs in")
            .says(&format!("chmod u+r {}", closed.display()));
    });
}
