//! Other users, other namespaces, cgroups, and a /proc that hides, lies or hangs.

use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};

#[cfg(target_os = "linux")]
use nix::mount::{MsFlags, mount};

use crate::support::isolation::Isolation;
use crate::support::stage::Output;
use crate::support::*;
use crate::{scene_with, skip};

pub const ALICE: u32 = 54_321;
pub const BOB: u32 = 54_322;

impl Stage {
    /// The build folder may be closed to other users, so they get a copy.
    fn run_as(&self, uid: u32, line: &str) -> Output {
        let copy = self.root.join("mcpreap");
        if !copy.exists() {
            std::fs::copy(MCPREAP, &copy).unwrap();
        }
        let mut command = std::process::Command::new(copy);
        self.prepare(command.args(words(line)).uid(uid).gid(uid));
        command.output().unwrap().into()
    }

    pub fn orphan_of(&self, uid: u32, children: &[&Proc]) {
        let parent = host("claude", children).owned_by(uid);
        self.start(&parent);
        self.kill(&parent);
    }
}

#[test]
fn another_users_leak_is_roots_to_end() {
    scene_with(Isolation::Root, |s| {
        let (hers, his) = (s.memory(), s.memory());
        s.orphan_of(ALICE, &[&hers]);
        s.orphan_of(BOB, &[&his]);
        s.run_as(ALICE, "sweep").exited(0).says("1 server of other users could not be inspected");
        s.assert_ended(&[&hers]);
        s.run_as(ALICE, &format!("sweep --user {BOB} --include-suspect --yes")).exited(1).says("3 denied");
        s.sweep(&format!("--user {ALICE}"), &[]);
        s.sweep("", &[&his]);
    });
}

#[test]
fn a_process_that_is_not_dumpable_is_never_ended_on_a_guess() {
    scene_with(Isolation::Root, |s| {
        let private = || piped("mcp-server-git").habit(Habit::IsNotDumpable);
        let (leaked, live, of_hidden_host) = (private(), private(), s.uvx("mcp-server-time"));
        s.orphan_of(ALICE, &[&leaked]);
        s.start(&host("claude", &[&live, &of_hidden_host]).owned_by(ALICE).habit(Habit::IsNotDumpable));
        s.kill(&of_hidden_host);
        let list = s.run_as(ALICE, "sweep --json").exited(0).document("sweep");
        assert_eq!(
            [&leaked, &live, of_hidden_host.leaf()].map(|proc| s.row_in(&list, proc)["state"].clone()),
            ["suspect", "unknown", "active"]
        );
        s.sweep("", &[&leaked]);
    });
}

#[cfg(target_os = "linux")]
#[test]
fn hidepid_hides_a_live_host_but_not_its_hold_on_the_wire() {
    scene_with(Isolation::Root, |s| {
        let (live, leaked) = (s.memory().owned_by(ALICE), s.memory());
        let of_roots_pipes = piped("mcp-server-git").owned_by(ALICE);
        s.start(&host("claude", &[&live, &of_roots_pipes]));
        s.orphan_of(ALICE, &[&leaked]);
        mount(Some("proc"), "/proc", Some("proc"), MsFlags::empty(), Some("hidepid=2")).unwrap();
        s.run_as(ALICE, "sweep --include-suspect --yes").exited(0).says("hidepid");
        s.assert_ended(&[&leaked]);
    });
}

#[test]
fn a_socket_of_another_network_namespace_is_unknown_and_not_dead() {
    scene_with(Isolation::Namespace, |s| {
        let (live, leaked) = (s.memory(), s.memory().hung_up(HangUp::Both));
        let claude = host("claude", &[&live, &leaked]);
        s.start(
            &real([words("unshare --net"), claude.as_command(&s.root)].concat())
                .wire(Wire::Null)
                .above(&[&claude]),
        );
        assert_eq!(s.json("list")["totals"]["unknown"], 2);
        s.sweep("", &[]);
    });
}

#[test]
fn a_client_counts_though_it_and_the_listener_are_in_different_network_namespaces() {
    scene_with(Isolation::Namespace, |s| {
        let behind = |prefix: &str, proc: &Proc, wire| {
            real([words(prefix), proc.as_command(&s.root)].concat()).wire(wire)
        };
        let (here, elsewhere) = ("env", "unshare --net");
        for (index, (of_server, of_client)) in
            [(here, elsewhere), (elsewhere, here), (elsewhere, elsewhere)].into_iter().enumerate()
        {
            let path = s.home.join(format!("{index}.sock"));
            let server = process("mcp-remote https://example.com").habit(Habit::ListensAt(path.clone()));
            s.orphan(&[&behind(of_server, &server, Wire::Pipes)]);
            s.pid(&server);
            let client = process("client").habit(Habit::ConnectsTo(path));
            s.start(&behind(of_client, &client, Wire::Null));
            s.pid(&client);
            s.spares(&[(&server, "service")]);
        }
    });
}

#[test]
fn a_wrapped_server_in_another_network_namespace_is_one_server() {
    scene_with(Isolation::Namespace, |s| {
        let server = process("mcp-server-git").wire(Wire::Inherited);
        let argv =
            [words("unshare --net"), vec![MCPREAP.to_owned()], words("wrap --"), server.as_command(&s.root)];
        let _wire = s.start(&real(argv.concat()).wire(Wire::Pipes).above(&[&server]));
        let list = s.json("list");
        assert_eq!((&list["totals"]["servers"], &list["totals"]["processes"]), (&1.into(), &4.into()));
    });
}

#[test]
fn the_init_of_a_nested_pid_namespace_is_a_service() {
    scene_with(Isolation::Namespace, |s| {
        let server = process("mcp-server-git");
        s.orphan(&[
            &real([words("unshare --pid --fork"), server.as_command(&s.root)].concat()).wire(Wire::Pipes)
        ]);
        assert_eq!(s.pid(&server), 1);
        let before = living();
        s.sweep("--verbose", &[]).says("container's init");
        assert_eq!(living(), before);
    });
}

#[test]
fn without_our_own_proc_nothing_is_signalled() {
    scene_with(Isolation::Namespace, |s| {
        s.orphan(&[&s.memory()]);
        for backend in ["procfs", "portable"] {
            s.shell(&format!("unshare --pid --fork mcpreap sweep --backend {backend}"))
                .exited(2)
                .says("another PID namespace");
        }
        s.shell("unshare --pid --fork mcpreap watch --sweep").exited(2);
        s.shell("unshare --pid --fork mcpreap list").exited(0).says("orphaned").says("warning");
        s.shell("unshare --mount sh -c 'mount -t tmpfs none /proc && mcpreap sweep'")
            .exited(2)
            .says("/proc is not mounted");
        s.assert_ended(&[]);
    });
}

#[cfg(target_os = "linux")]
#[test]
fn a_proc_read_that_blocks_spares_that_process_and_holds_up_no_other() {
    scene_with(Isolation::Namespace, |s| {
        let helper = daemon("may-be-anything");
        let (stuck, leaked) = (piped("mcp-server-time"), piped("mcp-server-git").above(&[&helper]));
        s.orphan(&[&stuck, &leaked]);
        // Opening a FIFO that has no writer blocks just as a held memory lock does.
        let fifo = s.root.join("fifo");
        nix::unistd::mkfifo(&fifo, nix::sys::stat::Mode::S_IRWXU).unwrap();
        for proc in [&stuck, &helper] {
            mount(
                Some(&fifo),
                format!("/proc/{}/cmdline", s.pid(proc)).as_str(),
                None::<&str>,
                MsFlags::MS_BIND,
                None::<&str>,
            )
            .unwrap();
        }
        s.run("sweep --cleanup-timeout 6")
            .exited(0)
            .says("2 process(es) did not answer")
            .says("it could not be read");
        s.assert_ended_alone(&[&leaked]);
    });
}

#[cfg(target_os = "linux")]
#[test]
fn a_project_on_a_dead_mount_may_have_named_a_protected_server() {
    use std::os::fd::AsRawFd;

    scene_with(Isolation::Root, |s| {
        let entry = r#"{"mcpServers": {"billing": {"command": "mcp-server-git"}}}"#;
        let project = s.file("project/.mcp.json", entry).with_file_name("");
        s.file(".config/mcpreap/config.toml", "protect = ['billing']");
        let (billing, elsewhere) = (piped("mcp-server-git").within(&project), piped("mcp-server-time"));
        s.orphan(&[&billing, &elsewhere]);
        // Nobody reads the device, so every request waits for good.
        let Ok(device) = std::fs::File::options().read(true).write(true).open("/dev/fuse") else {
            return skip("there is no FUSE");
        };
        let options = format!("fd={},rootmode=40000,user_id=0,group_id=0", device.as_raw_fd());
        mount(Some("dead"), &project, Some("fuse"), MsFlags::empty(), Some(options.as_str())).unwrap();
        s.sweep("--cleanup-timeout 6", &[&elsewhere])
            .says("did not answer in time")
            .says("a protect rule or --exclude may name it");
        drop(device);
        nix::mount::umount(&project).unwrap();
        s.sweep("", &[]).says("a protect rule matches it");
    });
}

/// A cgroup of the test's own. When dropped, it is thawed, emptied and removed.
pub struct Cgroup(PathBuf);

impl Cgroup {
    pub fn new(s: &Stage, hierarchy: &str, name: &str) -> Option<Self> {
        let mount = Path::new("/sys/fs/cgroup").join(hierarchy);
        let path = mount.join(format!("mcpreap-{}-{name}", s.root.file_name().unwrap().display()));
        let is_made = mount.join("cgroup.procs").exists() && std::fs::create_dir(&path).is_ok();
        is_made.then(|| Self(path))
    }

    pub fn freezer(s: &Stage) -> Option<Self> {
        Self::new(s, "freezer", "frozen").or_else(|| {
            skip("there is no cgroup v1 freezer");
            None
        })
    }

    fn add(&self, s: &Stage, tree: &Proc) {
        tree.everyone()
            .iter()
            .for_each(|proc| std::fs::write(self.0.join("cgroup.procs"), s.pid(proc).to_string()).unwrap());
    }

    pub fn freeze(&self, s: &Stage, tree: &Proc) {
        self.add(s, tree);
        let state = self.0.join("freezer.state");
        std::fs::write(&state, "FROZEN").unwrap();
        until("it is frozen", || {
            std::fs::read_to_string(&state).unwrap().starts_with("FROZEN").then_some(())
        });
    }
}

impl Drop for Cgroup {
    fn drop(&mut self) {
        let _ = std::fs::write(self.0.join("freezer.state"), "THAWED");
        until("the cgroup is removed", || {
            let members = std::fs::read_to_string(self.0.join("cgroup.procs")).unwrap();
            members
                .lines()
                .filter_map(|pid| pid.parse().ok())
                .filter(|&pid| pid > 1)
                .for_each(|pid| signal(pid, nix::sys::signal::Signal::SIGKILL));
            std::fs::remove_dir(&self.0).ok()
        });
    }
}

#[test]
fn a_target_that_cannot_die_has_survived() {
    scene_with(Isolation::Root, |s| {
        let Some(freezer) = Cgroup::freezer(s) else { return };
        let (frozen, mortal) = (piped("mcp-server-git"), piped("mcp-server-time"));
        s.orphan(&[&frozen, &mortal]);
        freezer.freeze(s, &frozen);
        let output =
            s.run("sweep --quiet --grace 0.5 --cleanup-timeout 2").exited(1).says("1 terminated, 1 survived");
        assert_eq!(output.out, "");
        s.assert_ended(&[&mortal]);
        drop(freezer);
        s.await_death(&frozen);
    });
}

#[test]
fn a_cgroup_keeps_a_sweep_to_one_job() {
    scene_with(Isolation::Root, |s| {
        let mut tried = 0;
        for hierarchy in ["", "unified", "pids"] {
            let (Some(ours), Some(theirs)) =
                (Cgroup::new(s, hierarchy, "job"), Cgroup::new(s, hierarchy, "job2"))
            else {
                continue;
            };
            let servers = [s.memory(), s.memory(), s.memory()];
            s.orphan(&servers.each_ref());
            ours.add(s, &servers[0]);
            theirs.add(s, &servers[1]);
            s.shell(&format!("echo $$ >{}/cgroup.procs && mcpreap sweep --cgroup self", ours.0.display()))
                .exited(0);
            s.assert_ended(&[&servers[0]]);
            s.sweep(&format!("--cgroup {}", ours.0.display()), &[]);
            s.sweep(&format!("--cgroup {}", theirs.0.display()), &[&servers[1]]);
            theirs.add(s, &servers[2]);
            s.sweep(&format!("--cgroup /{}", theirs.0.file_name().unwrap().display()), &[&servers[2]]);
            tried += 1;
        }
        if tried == 0 {
            skip("no cgroup can be made");
        }
    });
}
