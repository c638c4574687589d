//! Help, man pages and completions.

use std::path::Path;

use crate::terminal::Terminal;
use crate::{has_tool, scene};

const REGENERATE: &str = "it has drifted from the definitions: run packaging/generate";

fn project(path: &str) -> std::path::PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn files(folder: &Path) -> std::collections::BTreeMap<String, String> {
    let read = |entry: std::fs::DirEntry| {
        (entry.file_name().into_string().unwrap(), std::fs::read_to_string(entry.path()).unwrap())
    };
    std::fs::read_dir(folder).unwrap().flatten().map(read).collect()
}

#[test]
fn the_committed_pages_and_completions_are_current() {
    scene(|s| {
        s.run("man --dir man").exited(0);
        assert!(files(&s.home.join("man")) == files(&project("man")), "man/: {REGENERATE}");
        for (shell, file) in [("bash", "mcpreap.bash"), ("zsh", "_mcpreap"), ("fish", "mcpreap.fish")] {
            assert!(
                s.run(&format!("completions {shell}")).out == files(&project("completions"))[file],
                "{file}: {REGENERATE}"
            );
        }
    });
}

#[test]
fn each_command_has_a_short_help_with_examples_and_a_full_page() {
    scene(|s| {
        let overview = s.run("--help").exited(0).says("Examples:").out;
        let listed =
            overview.split("Commands:\n").nth(1).unwrap().lines().take_while(|line| !line.is_empty());
        let commands: Vec<&str> =
            listed.filter_map(|line| line.split_whitespace().next()).filter(|&name| name != "help").collect();
        assert_eq!(commands.len(), 12);
        for command in commands {
            let help = String::from_utf8(
                s.command(&format!("help {command}")).env("COLUMNS", "80").output().unwrap().stdout,
            )
            .unwrap();
            assert!(help.contains("Examples:") && help.lines().count() <= 60, "{help}");
            s.run(&format!("man {command}"))
                .says("EXAMPLES")
                .says("EXIT STATUS")
                .says("FILES")
                .says("ENVIRONMENT");
        }
    });
}

#[test]
fn the_pages_pass_mandocs_lint() {
    scene(|s| {
        if has_tool("mandoc") {
            assert_eq!(
                s.shell(&format!("mandoc -T lint -W warning {}/*", project("man").display())).exited(0).out,
                ""
            );
        }
    });
}

#[test]
fn tab_offers_the_names_on_this_machine_in_real_shells() {
    scene(|s| {
        s.file(
            ".claude.json",
            r#"{"mcpServers": {"weatherdesk": {"command": "x"}, "$(touch ran)": {"command": "y"}}}"#,
        );
        s.orphan(&[&s.npx("@zebra/tools-mcp", "tools-mcp", &[])]);
        let folder = project("completions");
        let folder = folder.display();
        for (shell, setup) in [
            ("bash --norc -i", format!("source {folder}/mcpreap.bash")),
            ("zsh -f -i", format!("fpath=({folder} $fpath); autoload -U compinit; compinit -u -D")),
            ("fish --no-config -i", format!("source {folder}/mcpreap.fish")),
        ] {
            if !has_tool(shell.split(' ').next().unwrap()) {
                continue;
            }
            let mut terminal = Terminal::shell(s, shell);
            terminal.press(&format!("{setup}; printf 'set%s\\n' up\n"));
            terminal.await_text("setup");
            terminal.press("mcpreap list --server weatherd\t\n");
            terminal.await_text("'weatherdesk' is in a host's config");
            terminal.press("mcpreap sweep --dry-r\t --exclude=weatherd\t -s @zeb\t\n");
            terminal.await_text("Would end 1 server");
        }
        assert!(!s.home.join("ran").exists());
        s.assert_ended(&[]);
    });
}
