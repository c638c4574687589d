//! mcpreap's own config.

use crate::scene;
use crate::support::stage::Output;
use crate::support::*;

const USUAL: &str = ".config/mcpreap/config.toml";

#[test]
fn protect_rules_outrank_every_option() {
    scene(|s| {
        s.file(
            ".claude.json",
            r#"{"mcpServers": {"billing": {"command": "uvx", "args": ["mcp-server-git"]}}}"#,
        );
        s.file(USUAL, r#"protect = ["billing", "indexer", { command = "* --keep*" }, { name = "*-mcp", under = "~/prod" }]"#);
        let helper = daemon("indexer").above(&[&process("worker")]);
        let with_helper = piped("mcp-server-time").above(&[&helper]);
        let protected =
            [s.uvx("mcp-server-git"), piped("a-mcp --keep=1"), piped("b-mcp").within(&s.home.join("prod"))];
        let elsewhere = piped("b-mcp");
        s.orphan(&[&with_helper, &elsewhere, &protected[0], &protected[1], &protected[2]]);
        // A new checkout takes the folder's place.
        std::fs::remove_dir(s.home.join("prod"))
            .and_then(|()| std::fs::create_dir(s.home.join("prod")))
            .unwrap();
        s.run("sweep --server '*' --include-active --include-suspect --yes")
            .exited(0)
            .says("a protect rule matches it");
        s.assert_ended_alone(&[&with_helper, &elsewhere]);
        s.run("list --check").exited(0);
        s.sweep("--no-config", &protected.each_ref());
    });
}

#[test]
fn a_protected_or_excluded_server_outlives_the_gateway_above_it() {
    scene(|s| {
        s.file(USUAL, "[[protect]]\nname = \"mcp-server-git\"\n");
        let gateway =
            piped("docker mcp gateway run").above(&[&s.uvx("mcp-server-git"), &s.uvx("mcp-server-time")]);
        s.orphan(&[&gateway]);
        s.run("sweep --exclude mcp-server-time").exited(0);
        s.assert_ended_alone(&[&gateway]);
    });
}

#[test]
fn the_option_wins_over_the_variable_and_the_variable_over_the_usual_file() {
    scene(|s| {
        let [usual, by_variable, by_option] =
            [USUAL, "variable.toml", "option.toml"].map(|name| s.file(name, "").display().to_string());
        let read = |line: &str, variable: &str| {
            let output = Output::from(s.command(line).env("MCPREAP_CONFIG", variable).output().unwrap());
            output.document("configs")["own_configs"].as_array().unwrap().last().cloned()
        };
        assert_eq!(read("configs --json", ""), Some(usual.into()));
        assert_eq!(read("configs --json", &by_variable), Some(by_variable.as_str().into()));
        assert_eq!(
            read(&format!("configs --json --config {by_option}"), &by_variable),
            Some(by_option.into())
        );
        assert_eq!(read("configs --json --no-config", &by_variable), None);
    });
}

#[test]
fn extra_servers_hosts_markers_and_a_default_grace() {
    scene(|s| {
        let config = r#"
            grace = 0
            cleanup_timeout = "1m"
            gateway_child_markers = ["Acme.Worker"]
            [[server]]
            programs = ["acme"]
            subcommands = ["bridge"]
            [[host]]
            name = "studio"
            programs = ["studiod"]
            user = ["~/.studio/tools.yaml"]
            keys = ["agent/tools"]
        "#;
        s.file(USUAL, config);
        s.file(".studio/tools.yaml", "agent:\n  tools:\n    paint: {command: painter}\n");
        let (bridge, painter) = (piped("acme bridge").habit(Habit::TidiesUpOnTerm), piped("painter"));
        s.start(&host("studiod", &[&painter]));
        s.orphan(&[&bridge, &piped("acme build")]);
        s.run("classify -- python3 -m acme.worker").says("gateway-child");
        s.sweep("", &[&bridge]).says("1 killed");
        s.sweep("--host studio --server paint --include-active --yes", &[&painter]);
    });
}

#[test]
fn a_broken_config_stops_everything_before_any_signal() {
    scene(|s| {
        s.orphan(&[&s.memory()]);
        for (content, complaint) in [
            ("protect = [", "config.toml:1"),
            ("\nprotcet = [\"x\"]", "config.toml:2: unknown field `protcet`"),
            ("[[protect]]\nnmae = \"x\"", "config.toml:2: unknown field `nmae`"),
            ("[[protect]]", "needs `name`"),
            ("protect = [{ user = \"no-such-user\" }]", "no such user"),
            ("protect = [{ under = \"relative\" }]", "absolute path"),
            ("grace = \"soon\"", "expected a duration"),
            ("version = 2", "version = 1"),
        ] {
            s.file(USUAL, content);
            s.run("sweep").exited(2).says(complaint);
        }
        s.run("run -- touch ran").exited(125);
        assert!(!s.home.join("ran").exists());
        std::fs::remove_file(s.home.join(USUAL)).unwrap();
        s.run("sweep --config missing.toml").exited(2).says("missing.toml");
        std::os::unix::fs::symlink("moved.toml", s.home.join(USUAL)).unwrap();
        s.run("sweep").exited(2);
        s.assert_ended(&[]);
    });
}

#[test]
fn a_rule_is_not_lost_with_the_hosts_config_that_gives_its_name() {
    scene(|s| {
        let whole = r#"{"mcpServers": {"billing": {"command": "uvx", "args": ["mcp-server-git"]}}}"#;
        s.file(USUAL, r#"protect = ["billing"]"#);
        s.file(".claude.json", &whole[..30]);
        let other = s.memory();
        s.orphan(&[&s.uvx("mcp-server-git"), &other]);
        s.sweep("", &[]).says("a protect rule or --exclude may name it");
        s.file(".claude.json", whole);
        s.file(".cursor/mcp.json", "{ broken");
        s.sweep("", &[&other]);
    });
}
