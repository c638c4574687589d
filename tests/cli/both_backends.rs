//! Behaviour that does not depend on seeing wires. Each test runs against both back ends.

use crate::json::column;
use crate::scene;
use crate::support::*;

/// `$leaks` gets the options that make a sweep end leaks: the portable back end can only suspect them.
macro_rules! on_both {
    ($(fn $name:ident($stage:ident, $leaks:pat) $body:block)*) => {$(
        mod $name {
            use super::*;

            fn play($stage: &Stage, $leaks: &str) $body

            #[test]
            fn native() {
                scene(|stage| play(stage, ""));
            }

            // On macOS sysinfo misreads the titles that these scenes have.
            #[cfg(all(feature = "portable", target_os = "linux"))]
            #[test]
            fn portable() {
                scene(|stage| {
                    stage.options = vec!["--backend", "portable"];
                    play(stage, "--include-suspect --yes");
                });
            }
        }
    )*};
}

/// As on a desktop, where the user's systemd adopts orphans.
fn orphan(s: &Stage, children: &[&Proc]) {
    let parent = host("claude", children);
    s.start(&host("/usr/lib/systemd/systemd --user", &[&parent]).habit(Habit::Adopts));
    s.kill(&parent);
}

on_both! {
    fn leaked_trees_end_and_healthy_ones_stay(s, leaks) {
        let (node, python) = (s.memory(), s.uvx("mcp-server-git"));
        s.start(&host("codex app-server", &[&s.memory(), &s.uvx("mcp-server-git")]));
        orphan(s, &[&node, &python]);
        s.run("list --check").exited(3);
        s.sweep(&format!("{leaks} --dry-run"), &[]).says("Would end 2 servers");
        s.sweep(leaks, &[&node, &python]).says("Ended 2 servers");
        s.run("list --check").exited(0);
    }

    fn kill_follows_term(s, leaks) {
        let server = s.memory().with_helpers(&[&process("indexer").habit(Habit::IgnoresTerm)]).whose_leaf(Habit::IgnoresTerm);
        orphan(s, &[&server]);
        s.sweep(&format!("{leaks} --grace 1"), &[&server]).says("2 killed");
        assert!(s.read_note(server.leaf(), "term").is_some());
    }

    fn a_stopped_server_gets_to_tidy_up(s, leaks) {
        let server = s.uvx("mcp-server-git").whose_leaf(Habit::TidiesUpOnTerm);
        orphan(s, &[&server]);
        s.stop(server.leaf());
        s.sweep(&format!("{leaks} --grace 100"), &[&server]);
        assert!(s.read_note(server.leaf(), "tidy").is_some());
    }

    fn children_of_a_second_thread_belong_to_the_tree(s, leaks) {
        let helper = process("indexer");
        let server = piped("mcp-server-git").above(&[&helper]).habit(Habit::SpawnsFromThread);
        // With this many other processes, following the lists of children is cheaper than a scan.
        let crowd: Vec<Proc> = (0..30).map(|_| process("filler")).collect();
        s.start(&host("crowd", &crowd.iter().collect::<Vec<_>>()));
        orphan(s, &[&server]);
        let children = s.json(&format!("snapshot {}", s.pid(&server)));
        assert_eq!(column(&children["processes"], "pid"), [s.pid(&helper)]);
        s.sweep(leaks, &[&server]);
    }

    fn a_reparented_member_of_the_servers_own_group_belongs_to_it(s, leaks) {
        let middle = process("sh -c 'indexer &'").wire(Wire::Null).above(&[&process("indexer")]);
        let server = s.uvx("mcp-server-git").with_helpers(&[&middle]);
        orphan(s, &[&server]);
        s.kill(&middle);
        s.sweep(leaks, &[&server]);
    }

    fn the_callers_own_group_is_never_signalled(s, leaks) {
        let server = s.memory();
        let parent = host("node tests.js", &[&server, &process("postgres")]).group(Group::Parents);
        s.start(&host("tini", &[&parent]).group(Group::Parents).habit(Habit::Adopts));
        s.kill(&parent);
        s.run("tree").says("shared with the caller");
        s.sweep(&format!("{leaks} --verbose"), &[&server]).says("shared with the caller, so each process is signalled alone");
    }

    fn what_is_the_users_is_pruned(s, leaks) {
        let firefox = process("firefox https://example.com").wire(Wire::Null).above(&[&process("firefox -contentproc")]);
        let tmux = daemon("tmux new -d").above(&[&process("bash")]);
        let gradle = daemon("java -cp gradle.jar org.gradle.launcher.daemon.bootstrap.GradleDaemon");
        let automated = chrome("/tmp/playwright_chromiumdev_profile-x".as_ref(), "");
        let server = s.uvx("atlassian-mcp").with_helpers(&[&firefox, &tmux, &gradle, &daemon("ssh-agent"), &automated]);
        orphan(s, &[&server]);
        s.run(&format!("sweep {leaks}")).exited(0).says("spared firefox").says("spared tmux");
        s.assert_ended_alone(&[&server, server.leaf(), &automated, &automated.children[0]]);
    }

    fn a_gateways_other_children_stay(s, leaks) {
        let server = s.uvx("mcp-server-git").group(Group::Parents);
        let worker = piped("python3 -m tui_gateway.slash_worker --session-key mcp-server-git");
        let jdtls = piped("java -jar /opt/plugins/org.eclipse.equinox.launcher_1.6.jar");
        orphan(s, &[&server, &worker, &jdtls, &piped("python3 /opt/mcp_death_supervisor.py")]);
        s.sweep(leaks, &[&server]);
    }

    fn a_configured_name_picks_one_of_two_entries(s, leaks) {
        let entry = |folder: &str| serde_json::json!({"command": "npx", "args": ["-y", "files-mcp@latest", folder]});
        s.file(".claude.json", serde_json::json!({"mcpServers": {"foo": entry("/a"), "bar": entry("/b")}}).to_string());
        let (first, second) = (s.npx("files-mcp", "files", &["/a"]), s.npx("files-mcp", "files", &["/b"]));
        orphan(s, &[&first, &second]);
        s.sweep(&format!("{leaks} --server foo"), &[&first]);
    }

    fn one_hosts_servers_end_with_include_active(s, _) {
        let (node, python) = (s.memory(), s.uvx("mcp-server-git"));
        let gateway = host(HERMES, &[&node, &python, &piped("python3 -m tui_gateway.entry")]);
        s.start(&gateway);
        s.start(&host(HERMES, &[&s.memory()]));
        s.sweep(&format!("--host-pid {}", s.pid(&gateway)), &[]);
        s.sweep(&format!("--host-pid {} --include-active --yes -v", s.pid(&gateway)), &[&node, &python]).says("shared with its host");
    }

    fn a_snapshot_separates_before_from_after(s, leaks) {
        let (before, after) = (s.memory(), s.memory());
        orphan(s, &[&before]);
        s.run("snapshot --output before.json").exited(0);
        // Whole seconds round a start time down by up to one more.
        s.run("snapshot").exited(0);
        orphan(s, &[&after]);
        s.sweep(&format!("{leaks} --since-snapshot before.json"), &[&after]);
    }
}

#[cfg(feature = "portable")]
#[test]
fn the_portable_back_end_only_suspects() {
    scene(|s| {
        s.options = vec!["--backend", "portable"];
        let leaked = s.memory();
        let job = daemon("mcp-server-git").env("XPC_SERVICE_NAME", "com.example.git");
        orphan(s, &[&leaked, &job]);
        assert_eq!([&leaked, &job].map(|proc| s.row(proc)["state"].clone()), ["suspect", "service"]);
        s.run("list").says("cannot see wires").says("--include-suspect --dry-run");
        s.sweep("", &[]);
    });
}
