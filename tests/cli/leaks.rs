//! What a plain sweep must end.

use serde_json::json;

use crate::support::*;
use crate::{linux_scene, scene};

#[test]
fn an_orphan_adopted_by_any_subreaper() {
    linux_scene(|s| {
        let server = s.memory();
        let claude = host("claude", &[&server]);
        s.start(&host("/opt/ci/shim", &[&claude]).habit(Habit::Adopts));
        s.kill(&claude);
        s.sweep("", &[&server]);
    });
}

#[test]
fn the_copy_that_a_live_host_hung_up_on() {
    scene(|s| {
        let old = s.uvx("mcp-server-git").hung_up(HangUp::Both);
        s.start(&host(HERMES, &[&old, &s.uvx("mcp-server-git")]));
        s.sweep("", &[&old]);
    });
}

#[test]
fn node_after_the_client_half_closed_and_ended_npm() {
    scene(|s| {
        let server = s.memory().hung_up(HangUp::Input);
        s.start(&host("claude", &[&server, &s.memory()]));
        s.sweep("", &[]);
        s.kill(&server);
        s.sweep("", &[&server]).says("npm that launched it is gone");
    });
}

#[test]
fn a_python_server_whose_wire_has_moved() {
    scene(|s| {
        let server = |module: &str| {
            piped(&format!("python3 -m {module}"))
                .above(&[&piped("git cat-file --batch")])
                .habit(Habit::MovesWire)
        };
        let (leaked, live) = (server("mcp_server_time"), server("mcp_server_git"));
        s.start(&host("python3 agent.py", &[&live]));
        s.orphan(&[&leaked]);
        assert_eq!(s.row(&live)["host"], "agent.py");
        s.sweep("", &[&leaked]);
    });
}

#[test]
fn a_server_known_only_from_its_script_or_manifest() {
    scene(|s| {
        let script = s.file("weather/main.py", "from mcp.server.fastmcp import FastMCP\n");
        s.file("queue/main.py", "# from mcp.server import Server\n");
        let manifest = json!({"name": "notes", "mcpName": "io.example/notes", "bin": {"notes": "a.js", "notes-export": "b.js"}});
        let package = s.file("notes/package.json", manifest.to_string()).with_file_name("");
        s.file("notes/a.js", "");
        s.file("notes/b.js", "");
        let by_script = piped("python3 main.py").within(script.parent().unwrap());
        let by_manifest = piped("node a.js").within(&package);
        s.orphan(&[
            &by_script,
            &by_manifest,
            &piped("python3 main.py").within(&s.home.join("queue")),
            &piped("node b.js").within(&package),
        ]);
        s.sweep("", &[&by_script, &by_manifest]);
    });
}

#[test]
fn a_wrapper_script_goes_with_its_server_but_a_busy_shell_stays() {
    scene(|s| {
        let wrapped = piped("bash start.sh").above(&[&process("mcp-server-git")]);
        let (in_script, in_list) = (process("mcp-server-time"), process("mcp-server-fetch"));
        let script = piped("bash ci.sh").above(&[&in_script, &process("postgres")]);
        s.orphan(&[&wrapped, &script, &piped("sh -c 'mcp-server-fetch; ./deploy'").above(&[&in_list])]);
        s.sweep("", &[&wrapped, &in_script, &in_list]);
    });
}

#[test]
fn a_server_whose_wire_only_another_orphan_held() {
    scene(|s| {
        let (first, second) = (s.uvx("mcp-server-git"), s.uvx("mcp-server-time"));
        let parent = host("claude", &[&first, &second]).habit(Habit::LeaksDescriptors);
        s.start(&parent);
        s.kill(&parent);
        s.run("sweep --dry-run").says("A target holds its wire");
        s.sweep("", &[&first, &second]);
    });
}

#[test]
fn a_server_whose_first_thread_has_exited() {
    linux_scene(|s| {
        let server = piped("mcp-server-git").habit(Habit::EndsFirstThread).habit(Habit::IgnoresTerm);
        s.orphan(&[&server]);
        until("its first thread is gone", || (stat(s.pid(&server))?[0] == "Z").then_some(()));
        s.sweep("--grace 0.1", &[&server]).says("1 killed");
    });
}

#[test]
fn a_server_whose_parent_never_waits_ends_as_a_zombie() {
    linux_scene(|s| {
        let server = piped("github-mcp-server stdio").hung_up(HangUp::Both);
        let parent = host("copilot", &[&server]).habit(Habit::NeverWaits);
        s.start(&parent);
        s.sweep("", &[&server]);
        s.run(&format!("classify {}", s.pid(&server)))
            .says("zombie")
            .says(&format!("copilot ({}) must collect it", s.pid(&parent)));
    });
}

#[test]
fn helpers_that_outlived_their_server() {
    scene(|s| {
        let profile = s.home.join(".cache/ms-playwright/mcp-chrome-1a");
        let handler = |profile: &std::path::Path| {
            daemon(&format!(
                "/opt/google/chrome/chrome_crashpad_handler --database={}/Crashpad",
                profile.display()
            ))
        };
        let (browser, its_handler) = (chrome(&profile, ""), handler(&profile));
        let language_server =
            piped(&format!("{}/.serena/language_servers/static/jre/bin/java Main", s.home.display()));
        let personal = s.home.join(".config/google-chrome");
        let scripted = chrome("/tmp/playwright_chromiumdev_profile-x".as_ref(), "");
        s.orphan(&[
            &browser,
            &its_handler,
            &language_server,
            &chrome(&personal, ""),
            &handler(&personal),
            &scripted,
        ]);
        s.file(
            ".claude.json",
            r#"{"mcpServers": {"web": {"command": "npx", "args": ["@playwright/mcp@latest"]}}}"#,
        );
        s.sweep("--exclude web", &[&language_server]);
        s.sweep("", &[&browser, &its_handler]);
        s.sweep("--include-suspect --yes", &[&scripted]);
    });
}

#[test]
fn a_rule_explains_a_port_and_an_entry_alone_does_not() {
    scene(|s| {
        s.file(".cursor/mcp.json", r#"{"mcpServers": {"docs": {"command": "docs-mcp"}}}"#);
        let oauth = s
            .npx("mcp-remote", "mcp-remote", &["https://example.com/sse", "--transport", "sse-only"])
            .whose_leaf(Habit::Listens);
        let (configured, unexplained) =
            (piped("docs-mcp").habit(Habit::Listens), piped("other-mcp").habit(Habit::Listens));
        let dials_a_database = piped("mysql-mcp --port 3306");
        s.orphan(&[&oauth, &configured, &unexplained, &dials_a_database]);
        s.sweep("", &[&oauth, &dials_a_database]).says("suspect");
        s.sweep("--include-suspect --yes", &[&configured, &unexplained]);
    });
}

#[test]
fn a_gateway_that_is_itself_a_server_goes_with_the_servers_it_hosts() {
    scene(|s| {
        let inner = s.uvx("mcp-server-git");
        let gateway = piped("docker mcp gateway run").above(&[&inner]);
        s.orphan(&[&gateway]);
        let list = s.json("list");
        assert_eq!(
            (&s.row_in(&list, &inner)["host_pid"], &list["totals"]["processes"]),
            (&s.pid(&gateway).into(), &3.into())
        );
        s.sweep("", &[&gateway]);
    });
}

#[test]
fn a_container_client_gets_term_and_never_kill() {
    scene(|s| {
        let obeys = piped("docker run -i --rm mcp/time");
        let stays =
            piped("podman run -i --rm registry.example/github/github-mcp-server:1").habit(Habit::IgnoresTerm);
        s.orphan(&[&obeys, &stays]);
        let report = s.run("sweep --grace 0 --cleanup-timeout 0").exited(1).says("survived").out;
        let find = "podman ps --filter ancestor=registry.example/github/github-mcp-server:1";
        assert!(report.lines().any(|line| line.trim() == find), "{report}");
        s.assert_ended(&[&obeys]);
    });
}
