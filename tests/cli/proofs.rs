//! The parts of the three proofs that only a real kernel or real files can show.

use serde_json::json;

use crate::json::column;
use crate::support::*;
use crate::{has_tool, linux_scene, scene};

const PYTHON_SERVER: &str = "from mcp.server.fastmcp import FastMCP\n";

#[test]
fn a_launcher_does_not_make_a_published_binary_of_a_loose_script() {
    scene(|s| {
        s.file("scripts/eval-mcp", "import time\n");
        let script = process("python3 ./scripts/eval-mcp").within(&s.home);
        s.orphan(&[&piped("timeout 600 ./scripts/eval-mcp").within(&s.home).launching(&script)]);
        s.spares(&[(&script, "suspect")]);
    });
}

#[test]
fn a_job_that_has_changed_its_folder_is_not_judged_by_the_script_there() {
    scene(|s| {
        s.file("jobs/main.py", "import os\n");
        let folder = s.file("server/main.py", PYTHON_SERVER).with_file_name("");
        let started_in =
            |first: &str| piped("python3 main.py").within(&folder).env("PWD", s.home.join(first));
        // A host that gives a server its folder leaves its own in `PWD`.
        let (job, server, of_a_host) = (started_in("jobs"), started_in("server"), started_in(""));
        s.orphan(&[&job, &server, &of_a_host]);
        s.sweep("", &[&server, &of_a_host]);
    });
}

#[test]
fn a_descendant_goes_only_if_something_attaches_it() {
    scene(|s| {
        let display = s.home.join("wayland-1");
        s.start(&daemon("compositor").habit(Habit::ListensAt(display.clone())));
        let editor = process("scribble").habit(Habit::ConnectsTo(display));
        let (backend, worker) = (daemon("graphd").habit(Habit::Listens), daemon("indexer"));
        let attached = piped("git cat-file").group(Group::Session);
        let server = piped("notes-mcp").above(&[&editor, &backend, &worker, &attached]);
        s.orphan(&[&server]);
        assert_eq!(column(&s.row(&server)["pruned"], "kind"), ["window", "shared_backend", "detached"]);
        s.run("list").says("it has a window");
        s.run("sweep --dry-run").says("Would end 1 server (2 processes").says("others may use it");
        s.run("sweep --include-suspect --yes").exited(0);
        s.assert_ended_alone(&[&server, &attached, &worker]);
    });
}

#[test]
fn wrap_ends_what_is_detached_and_leaves_a_shared_backend() {
    scene(|s| {
        let (backend, worker) = (daemon("graphd").habit(Habit::Listens), daemon("indexer"));
        let by_udp = daemon("statsd").habit(Habit::TakesDatagrams);
        let server = process("opaque").above(&[&backend, &by_udp, &worker]);
        let wrap = s.supervisor("wrap --linger 0", &server);
        drop(s.start(&wrap));
        s.await_exit(&wrap);
        s.assert_ended_alone(&[&server, &worker]);
    });
}

#[test]
fn a_finished_job_is_the_second_witness_of_a_lead_that_nothing_speaks_against() {
    scene(|s| {
        let (lead, doubted) = (piped("acme mcp"), piped("docs-mcp crawl"));
        let job = process("pytest").above(&[&lead, &doubted]).habit(Habit::ExitsOnCue(0));
        let run = s.supervisor("run --check --grace 0.2", &job);
        let _ends = s.start(&run);
        signal(s.pid(&job), nix::sys::signal::Signal::SIGUSR1);
        assert_eq!(s.await_exit(&run), 3);
        s.assert_ended_alone(&[&job, &lead]);
    });
}

#[test]
fn a_fork_that_has_inherited_a_moved_wire_is_only_a_suspect() {
    linux_scene(|s| {
        let server = || piped("python3 -m mcp_server_time").habit(Habit::MovesWire);
        let (leaked, forked) = (server(), server().habit(Habit::Descends(1)));
        s.orphan(&[&leaked, &forked]);
        let parent = vitals(s.pid(&forked)).unwrap().parent;
        signal(parent, nix::sys::signal::Signal::SIGKILL);
        until("the job has lost its parent", || (!is_alive(parent)).then_some(()));

        s.sweep("--verbose", &[&leaked]).says("forked from a server");
    });
}

#[cfg(target_os = "linux")]
#[test]
fn a_moved_wire_in_another_network_namespace_is_unknown() {
    use std::os::fd::OwnedFd;
    use std::process::{Command, Stdio};
    crate::scene_with(isolation::Isolation::Root, |s| {
        let pair = || {
            let elsewhere = std::thread::spawn(|| {
                nix::sched::unshare(nix::sched::CloneFlags::CLONE_NEWNET).unwrap();
                std::os::unix::net::UnixStream::pair().unwrap()
            });
            elsewhere.join().unwrap()
        };
        let ((input, _feed), (output, _drain)) = (pair(), pair());
        // A child that has finished left it two dead pipes.
        let spent: [OwnedFd; 2] = [std::io::pipe().unwrap().0.into(), std::io::pipe().unwrap().1.into()];
        let wire = [OwnedFd::from(input), OwnedFd::from(output)];
        for end in spent.iter().chain(&wire) {
            rustix::io::fcntl_setfd(end, rustix::io::FdFlags::empty()).unwrap();
        }
        let server = process("python3 -m mcp_server_time");
        let mut command = Command::new("sh");
        command.args(["-c", &format!("exec {}", s.shell_line(&server))]);
        s.prepare(command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()));
        let mut child = command.spawn().unwrap();
        drop((spent, wire));
        s.pid(&server);
        s.spares(&[(&server, "unknown")]);
        assert!(child.try_wait().unwrap().is_none());
        child.kill().and_then(|()| child.wait()).unwrap();
    });
}

#[test]
fn a_server_whose_live_host_hung_up_is_given_time_before_it_counts() {
    scene(|s| {
        let server = piped("notes-mcp").hung_up(HangUp::Both);
        s.start(&host("claude", &[&server]));
        // The allowance is a least time, so no slow machine can make this fail.
        for line in ["list --check", "sweep --check"] {
            let started = std::time::Instant::now();
            s.run(line).exited(3);
            assert!(started.elapsed().as_millis() >= 250, "{line}");
        }
        s.assert_ended(&[&server]);
    });
}

#[test]
fn a_go_binary_names_the_sdk_that_it_is_built_on() {
    linux_scene(|s| {
        if !has_tool("objcopy") {
            return;
        }
        let info = s.file("info", "path\texample.com/tracker\ndep\tgithub.com/mark3labs/mcp-go\tv0.43.0\t\n");
        s.shell(&format!("objcopy --add-section .go.buildinfo={} /bin/sh tracker", info.display())).exited(0);
        s.file("cut-short", &std::fs::read(s.home.join("tracker")).unwrap()[..4096]);
        let confidence =
            |line: &str| s.json(&format!("classify -- {line}"))["processes"][0]["confidence"].take();
        let lines =
            ["./tracker mcp", "./tracker serve", "./tracker sync", "./cut-short mcp", "/bin/true mcp"];
        assert_eq!(
            lines.map(confidence),
            [json!("certain"), json!("lead"), json!(null), json!("lead"), json!("lead")]
        );
    });
}

#[test]
fn a_module_that_is_no_readable_file_is_a_doubt_and_blocks_nothing() {
    scene(|s| {
        for folder in ["whole", "fifo", "looped"] {
            s.file(&format!("{folder}/app.py"), format!("{PYTHON_SERVER}import tools\n"));
        }
        s.file("whole/tools.py", "import app\n");
        nix::unistd::mkfifo(&s.home.join("fifo/tools.py"), nix::sys::stat::Mode::S_IRWXU).unwrap();
        std::os::unix::fs::symlink("tools.py", s.home.join("looped/tools.py")).unwrap();
        let [whole, fifo, looped] =
            ["whole", "fifo", "looped"].map(|folder| piped(&format!("python3 {folder}/app.py")));
        s.orphan(&[&whole, &fifo, &looped]);
        assert_eq!([&fifo, &looped].map(|server| s.row(server)["confidence"].take()), ["lead", "lead"]);
        s.sweep("", &[&whole]);
    });
}

#[test]
fn a_search_for_modules_that_meets_a_limit_is_a_doubt() {
    scene(|s| {
        s.file("app.py", PYTHON_SERVER);
        (0..=4096).for_each(|n| _ = s.file(&format!("crowded/lib/python3/site-packages/{n}"), ""));
        let with_folders = |count| piped("python3 app.py").env("PYTHONPATH", vec!["/none"; count].join(":"));
        let (within, beyond) = (with_folders(31), with_folders(32));
        let crowded = piped("crowded/bin/python3 app.py");
        s.orphan(&[&within, &beyond, &crowded]);
        assert_eq!([&beyond, &crowded].map(|server| s.row(server)["confidence"].take()), ["lead", "lead"]);
        s.sweep("", &[&within]);
    });
}

#[test]
fn a_ledger_declares_only_the_process_of_that_boot_and_start_time() {
    linux_scene(|s| {
        let servers = [piped("opaque a"), piped("opaque b"), piped("opaque c"), piped("opaque d")];
        s.orphan(&servers.each_ref());
        let boot = std::fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap();
        let row = |server: &Proc, boot: &str, late: f64, purpose: &str| {
            let ticks: f64 = stat(s.pid(server)).unwrap()[19].parse().unwrap();
            json!({"pid": s.pid(server), "boot_id": boot.trim(), "boot_start": (ticks + late) / 100.0, "purpose": purpose})
        };
        let rows = [
            row(&servers[0], &boot, 0.0, "mcp-helper"),
            row(&servers[1], "another", 0.0, "mcp-helper"),
            row(&servers[2], &boot, 1.0, "mcp-helper"),
            row(&servers[3], &boot, 0.0, "dashboard"),
        ];
        s.file(".hermes/config.yaml", "model: x\n");
        s.file(".hermes/spawn-ledger.json", json!(rows).to_string());
        s.sweep("", &[&servers[0]]);
    });
}

#[test]
fn a_log_in_the_default_home_settles_no_profile() {
    scene(|s| {
        for home in [".hermes", ".hermes/profiles/work"] {
            s.file(&format!("{home}/config.yaml"), "mcp_servers:\n  notes:\n    command: notes-mcp\n");
        }
        let (log, server) = (s.file(".hermes/logs/mcp-stderr.log", ""), process("notes-mcp"));
        let line = format!("exec {} 2>>{}", s.shell_line(&server), log.display());
        s.start(&host(
            "hermes gateway run",
            &[&real(["sh", "-c", &line]).wire(Wire::Pipes).above(&[&server])],
        ));
        assert_eq!(s.row(&server)["scopes"], json!(["default", "work"]));
        s.sweep("--scope default --include-active --yes", &[]).says("fits several profiles");
    });
}

#[test]
fn a_server_that_may_be_protected_still_gets_its_clients_term() {
    scene(|s| {
        s.file(".config/mcpreap/config.toml", "protect = ['billing']");
        s.file(".claude.json", "");
        let server = process("opaque");
        let wrap = s.supervisor("wrap --linger 100", &server);
        let _ends = s.start(&wrap);
        signal(s.pid(&wrap), nix::sys::signal::Signal::SIGTERM);
        assert_eq!(s.await_exit(&wrap), 143);
        s.assert_ended(&[&server]);
    });
}

#[test]
fn wrap_leaves_what_a_command_runner_behind_a_gateway_has_started() {
    scene(|s| {
        let job = daemon("make");
        let gateway = process("opaque").above(&[&job]).habit(Habit::ExitsOnCue(0));
        let line = format!("exec {}", s.shell_line(&gateway));
        let script = s.file("gateway", &line);
        let wrap = real([
            MCPREAP,
            "wrap",
            "--",
            "sh",
            script.to_str().unwrap(),
            "npx @wonderwhy-er/desktop-commander@1",
        ]);
        let wrap = wrap.wire(Wire::Pipes).above(&[&gateway]);
        let _ends = s.start(&wrap);
        signal(s.pid(&gateway), nix::sys::signal::Signal::SIGUSR1);
        assert_eq!(s.await_exit(&wrap), 0);
        s.assert_ended_alone(&[&gateway]);
    });
}
