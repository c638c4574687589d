//! The commands that only read: their text, and their JSON against the schemas.

use serde_json::json;

use crate::support::*;

#[test]
fn list_and_tree_describe_each_chain_and_its_host() {
    scene(|s| {
        let (live, leaked) = (s.uvx("mcp-server-git"), s.memory());
        let claude = host("claude", &[&live]);
        s.start(&claude);
        s.orphan(&[&leaked]);
        let list = s.json("tree");
        assert_eq!(list["backend"], "windows");
        assert_eq!(column(&list["servers"], "name"), [MEMORY, "mcp-server-git"]);
        let row = &list["servers"][0];
        assert_eq!((&row["pid"], &row["server_pid"]), (&s.pid(&leaked).into(), &s.pid(leaked.leaf()).into()));
        assert_eq!(column(&row["processes"], "role"), ["launcher", "launcher", "launcher", "server"]);
        assert_eq!(row["cwd"], json!(s.home));
        let host = &list["hosts"][0];
        assert_eq!((&host["name"], &host["pid"]), (&"claude-code".into(), &s.pid(&claude).into()));
        let totals =
            ["servers", "processes", "orphaned", "active"].map(|key| list["totals"][key].as_u64().unwrap());
        assert_eq!(totals, [2, 8, 1, 1]);
        s.run("list --check").exited(3).says("orphaned").says(&format!("claude-code ({})", s.pid(&claude)));
        let tree = s.run("tree").exited(0).says(&format!("{} server", s.pid(leaked.leaf())));
        tree.never_says("group").never_says("conhost");
    });
}

#[test]
fn the_systems_own_processes_cause_no_row_and_no_warning() {
    scene(|s| {
        let list = s.json("list");
        assert_eq!((&list["servers"], &list["warnings"]), (&json!([]), &json!([])));
        let text = s.run("list --verbose").exited(0).says("does not look into WSL");
        assert_eq!(text.err, "");
        // On a person's machine, servers may be running outside the scene.
        if is_wine() {
            s.run("list").says("No MCP servers are running.");
        }
    });
}

#[test]
fn classify_explains_processes_and_command_lines() {
    scene(|s| {
        let server = s.memory();
        s.orphan(&[&server]);
        let classified = s.json(&format!("classify {} {}", s.pid(&server), s.pid(server.leaf())));
        assert_eq!(column(&classified["processes"], "role"), ["launcher", "server"]);
        assert_eq!(column(&classified["processes"], "swept"), [true, true]);
        s.run(&format!("classify {}", std::process::id())).exited(0).says("would spare it");
        s.run("classify 2000000000").exited(1);
        for line in ["cmd /c npx -y notes-mcp", r"C:\nodejs\NPX.CMD notes-mcp", "uvx.exe notes-mcp"] {
            let explained = &s.json(&format!("classify -- {line}"))["processes"][0];
            assert_eq!(
                (&explained["role"], &explained["name"]),
                (&"server".into(), &"notes-mcp".into()),
                "{line}"
            );
        }
    });
}

#[test]
fn a_snapshot_shows_children_and_selects_what_started_after_it() {
    scene(|s| {
        let (earlier, later) = (s.memory(), piped("mcp-server-git"));
        s.orphan(&[&earlier]);
        let below = s.json(&format!("snapshot {} --recursive", s.pid(&earlier)));
        let pids: Vec<u32> = earlier.everyone()[1..].iter().map(|proc| s.pid(proc)).collect();
        assert_eq!(column(&below["processes"], "pid"), pids);
        s.run("snapshot --output before.json").exited(0);
        checked("snapshot", &std::fs::read_to_string(s.home.join("before.json")).unwrap());
        s.orphan(&[&later]);
        s.sweep("--since-snapshot before.json", &[&later]);
    });
}

#[test]
fn a_snapshot_that_powershell_saved_as_utf_16_is_read() {
    scene(|s| {
        let text = s.run("snapshot --json").exited(0).out.replace('\n', "\r\n");
        let units = "\u{feff}".encode_utf16().chain(text.encode_utf16());
        s.file("before.json", units.flat_map(u16::to_le_bytes).collect::<Vec<u8>>());
        let server = piped("mcp-server-git");
        s.orphan(&[&server]);
        s.sweep("--since-snapshot before.json", &[&server]);
    });
}

#[test]
fn configs_finds_the_hosts_files_and_counts_running_copies() {
    scene(|s| {
        let entry = json!({"command": "cmd", "args": ["/c", "npx", "-y", MEMORY]});
        let config = |name: &str| json!({"mcpServers": {name: entry}}).to_string();
        let packaged = r"Packages\Claude_pzs8sxrjxfjjc\LocalCache\Roaming\Claude\claude_desktop_config.json";
        let files = [
            s.file(s.app_data.join(r"Claude\claude_desktop_config.json"), config("installed")),
            s.file(s.local_app_data.join(packaged), config("packaged")),
            s.file(r".cursor\mcp.json", config("cursor")),
        ];
        s.orphan(&[&s.memory()]);
        let configs = s.json("configs");
        for file in files {
            let found =
                configs["configs"].as_array().unwrap().iter().find(|config| config["path"] == json!(file));
            let found = found.unwrap_or_else(|| panic!("{file:?} is not in {configs:#}"));
            assert_eq!(found["problems"], json!([]));
        }
        s.run("configs").exited(0).says(&format!("cursor 1 running cmd /c npx -y {MEMORY}"));
    });
}

#[test]
fn doctor_proves_and_ends_its_own_leak_and_no_other() {
    scene(|s| {
        s.orphan(&[&s.memory()]);
        let report = s.run("doctor --json").document("doctor");
        assert_eq!(report["backend"], "windows");
        s.run("doctor").says("was spared while held, then proved an orphan, and ended");
        let is_mcpreap = |member: &Member| listed(member.pid).is_some_and(|row| row.name == "mcpreap.exe");
        assert!(!members().iter().any(is_mcpreap));
    });
}

#[test]
fn servers_are_selected_by_host_user_and_idleness() {
    scene(|s| {
        let (idle, busy) =
            (piped("mcp-server-git").habit(Habit::Reads), piped("mcp-server-time").habit(Habit::Works));
        let claude = host("claude", &[&idle, &busy]);
        s.start(&claude);
        s.start(&host("codex", &[&piped("mcp-server-fetch")]));
        let of_claude = format!("--host-pid {}", s.pid(&claude));
        let uid = &s.row(&idle)["uid"];
        assert_eq!(s.json(&format!("list {of_claude} --user {uid}"))["totals"]["servers"], 2);
        if is_wine() {
            return skip("--idle-for needs Windows: Wine gives the caller's CPU time for every process");
        }
        s.sweep(&format!("{of_claude} --idle-for 500ms --include-active --yes"), &[&idle]);
    });
}

#[test]
fn what_has_no_meaning_on_windows_is_refused_in_a_sentence() {
    scene(|s| {
        s.orphan(&[&s.memory()]);
        for (line, named) in [
            ("sweep --cgroup self", "--cgroup"),
            ("sweep --backend procfs", "procfs"),
            ("sweep --backend libproc", "libproc"),
            ("sweep --backend portable", "portable"),
            ("sweep --user no-such-user", "no-such-user"),
        ] {
            let refusal = s.run(line).exited(2).says(named);
            assert_eq!((refusal.out.as_str(), refusal.err.lines().count()), ("", 1), "{}", refusal.err);
        }
    });
}
