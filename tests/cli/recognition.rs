//! The roles of real processes, and what `classify` says of them.

use std::fs;
use std::os::unix::fs::{PermissionsExt, lchown, symlink};

use crate::json::column;
use crate::support::isolation::Isolation;
use crate::support::*;
use crate::{scene, scene_with};

const NODE_SERVER: &str = "import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';\n";
const NODE_STDIO: &str =
    "import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';\n";

fn node(script: &std::path::Path) -> Proc {
    piped(&format!("node {}", script.display()))
}

#[test]
fn a_snapshot_gives_each_descendant_its_role() {
    scene(|s| {
        let jdtls = || piped("java -Declipse.product=org.eclipse.jdt.ls.core Main");
        let server = s.uvx("mcp-language-server").with_helpers(&[&jdtls()]);
        let gateway = host("python3 agent.py", &[&server, &jdtls(), &piped("git status")]);
        s.start(&gateway);
        let pid = s.pid(&gateway);
        assert_eq!(
            column(&s.json(&format!("snapshot {pid}"))["processes"], "role"),
            ["launcher", "gateway-child", "other"]
        );
        let below = s.json(&format!("snapshot {pid} --recursive"));
        assert_eq!(
            column(&below["processes"], "role"),
            ["launcher", "server", "helper", "gateway-child", "other"]
        );
        let ancestor = &s.row_in(&s.json("snapshot"), &server)["ancestors"][0];
        assert_eq!((&ancestor["pid"], &ancestor["role"]), (&pid.into(), &"host".into()));
    });
}

#[test]
fn classify_says_why_a_sweep_would_end_or_spare() {
    scene(|s| {
        let agent = daemon("ssh-agent");
        let (live, leaked) = (s.memory(), s.uvx("mcp-server-git").with_helpers(&[&agent]));
        s.start(&host("claude", &[&live]));
        s.orphan(&[&leaked]);
        let explain = |proc: &Proc| s.run(&format!("classify {}", s.pid(proc))).exited(0);
        explain(leaked.leaf()).says("role: server").says("would end it: nobody holds");
        explain(&live).says("role: launcher").says("needs --include-active");
        explain(&agent).says("pruned from the tree of mcp-server-git");
        s.run(&format!("classify {} 4194303", s.pid(&live)))
            .exited(1)
            .says("no process 4194303")
            .says("role: launcher");
    });
}

#[test]
fn a_job_that_borrows_from_the_servers_module_is_spared() {
    scene(|s| {
        s.file("notes/server.js", format!("{NODE_SERVER}export const FOLDER = 'data', limit = 5;"));
        let job = node(&s.file("notes/reindex.js", "import { limit } from './server.js';"));
        let takes_constant = node(&s.file("notes/backup.js", "import { FOLDER } from './server.js';"));
        let server = node(&s.file("notes/main.js", format!("{NODE_STDIO}import './server.js';")));
        s.orphan(&[&job, &takes_constant, &server]);
        s.run(&format!("classify {}", s.pid(&takes_constant))).says("may only borrow");
        s.run(&format!("classify {}", s.pid(&job)))
            .says("only through its own modules")
            .says("no import of a stdio transport");
        s.sweep("", &[&server]);
    });
}

#[test]
#[cfg(target_os = "linux")]
fn watch_reads_a_script_again_only_when_it_has_changed() {
    use std::io::{BufRead, BufReader};

    use nix::sys::inotify::{AddWatchFlags, InitFlags, Inotify};
    use nix::sys::signal::Signal;

    scene(|s| {
        let script = s.file("tool.js", " ".repeat(NODE_STDIO.len()));
        let _wire = s.start(&node(&script));
        let inotify = Inotify::init(InitFlags::IN_CLOEXEC).unwrap();
        let uses = AddWatchFlags::IN_OPEN | AddWatchFlags::IN_ACCESS | AddWatchFlags::IN_CLOSE_NOWRITE;
        inotify.add_watch(&script, uses).unwrap();
        let mut watch = s.command("watch --json --interval 30ms").spawn().unwrap();

        // Each round opens the script, to learn whether it has changed.
        let mut rounds_without_a_read = 0;
        until("ten rounds in a row have not read the script", || {
            for event in inotify.read_events().unwrap() {
                if event.mask == AddWatchFlags::IN_ACCESS {
                    rounds_without_a_read = 0;
                } else if event.mask == AddWatchFlags::IN_OPEN {
                    rounds_without_a_read += 1;
                }
            }
            (rounds_without_a_read > 10).then_some(())
        });

        fs::write(&script, NODE_STDIO).unwrap();
        let mut events = BufReader::new(watch.stdout.take().unwrap()).lines();
        assert!(events.any(|event| event.unwrap().contains("tool.js")));
        signal(watch.id().cast_signed(), Signal::SIGTERM);
        watch.wait().unwrap();
    });
}

#[test]
fn a_users_link_does_not_fetch_a_script_that_was_parsed_for_root() {
    scene_with(Isolation::Root, |s| {
        const USER: u32 = 54321;
        for (mode, users_role) in [(0o600, "other"), (0o644, "server")] {
            let script = s.file(&format!("{mode}.js"), NODE_STDIO);
            fs::set_permissions(&script, fs::Permissions::from_mode(mode)).unwrap();
            let link = s.home.join(format!("link-{mode}.js"));
            symlink(&script, &link).unwrap();
            lchown(&link, Some(USER), None).unwrap();
            // Root's process has the lower PID, so its script is in the cache when the user's is looked at.
            let (roots, users) = (node(&script), node(&link).owned_by(USER));
            s.orphan(&[&roots]);
            s.orphan(&[&users]);
            let classified = s.json(&format!("classify {} {}", s.pid(&roots), s.pid(&users)));
            assert_eq!(column(&classified["processes"], "role"), ["server", users_role]);
        }
    });
}
