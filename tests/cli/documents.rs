//! Help, man pages and completions.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use crate::support::Stage;
use crate::terminal::Terminal;
use crate::{has_tool, scene};

const REGENERATE: &str = "it has drifted from the definitions: run packaging/generate";

fn project(path: &str) -> std::path::PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn files(folder: &Path) -> BTreeMap<String, String> {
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
        for (shell, file) in [
            ("bash", "mcpreap.bash"),
            ("zsh", "_mcpreap"),
            ("fish", "mcpreap.fish"),
            ("powershell", "_mcpreap.ps1"),
        ] {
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
        assert_eq!(commands.len(), 14);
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
fn the_help_gives_each_commands_own_default_for_grace() {
    scene(|s| {
        for (command, default) in [("wrap", "5s"), ("sweep", "2s"), ("run", "2s"), ("watch", "2s")] {
            let help = s.run(&format!("help {command}")).exited(0).out;
            let line = help.lines().find(|line| line.trim_start().starts_with("--grace")).unwrap();
            assert!(line.ends_with(&format!("[default: {default}]")), "{command}: {line}");
        }
    });
}

/// The keys of each of the config's tables, by the heading that the man page has for the table.
type KeysByHeading = BTreeMap<String, BTreeSet<String>>;

/// Adds the keys of one table and of the tables in it, as the config's error for an unknown key lists them.
/// `document` is a config with `@` in the table's place. Nothing is added if that place takes no table.
fn add_accepted_keys(s: &Stage, path: &[&str], document: &str, accepted: &mut KeysByHeading) {
    s.file("probe.toml", document.replace('@', if path.is_empty() { "probe = 1" } else { "{ probe = 1 }" }));
    let error = s.run("list --config probe.toml").exited(2).err;
    let Some((_, listed)) = error.split_once("unknown field `probe`") else { return };
    let keys: BTreeSet<String> = listed.split('`').skip(1).step_by(2).map(str::to_owned).collect();
    for key in &keys {
        for pair in [format!("{key} = @"), format!("{key} = [@]")] {
            let table = if path.is_empty() { pair } else { format!("{{ {pair} }}") };
            add_accepted_keys(s, &[path, &[key]].concat(), &document.replace('@', &table), accepted);
        }
    }
    let heading = if path.is_empty() { "KEYS".to_owned() } else { format!("KEYS OF {}", path.join(".")) };
    accepted.insert(heading.to_uppercase(), keys);
}

/// Returns the terms in the page's sections of keys. Each must be followed by a sentence.
fn documented_keys(page: &str) -> KeysByHeading {
    let mut documented = KeysByHeading::new();
    for section in page.split("\n.SH ").filter(|section| section.trim_start_matches('"').starts_with("KEYS"))
    {
        let mut items = section.split("\n.TP\n");
        let keys = documented.entry(items.next().unwrap().trim_matches('"').to_owned()).or_default();
        for item in items {
            let (term, meaning) = item.split_once('\n').unwrap();
            assert!(meaning.ends_with('.'), "{item}");
            keys.insert(term.replace("\\fB", "").replace("\\fR", ""));
        }
    }
    documented
}

#[test]
fn the_configs_page_explains_each_key_that_the_config_accepts() {
    scene(|s| {
        let mut accepted = KeysByHeading::new();
        add_accepted_keys(s, &[], "@", &mut accepted);
        assert!(accepted["KEYS OF HOST.WRAPPING.SYNCED"].contains("marker"));
        assert_eq!(documented_keys(&s.run("man config").exited(0).out), accepted);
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
