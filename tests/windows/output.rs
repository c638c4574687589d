//! What a person on Windows reads, and pastes back.

use std::os::windows::process::CommandExt;
use std::process::Command;

use windows_sys::Win32::System::Threading::DETACHED_PROCESS;

use crate::support::*;

/// Returns the sweep that `list` suggests for the servers in this folder.
fn suggested_sweep(s: &Stage, folder: &std::path::Path) -> String {
    let list = s.run(&format!("list --under {}", quoted(folder))).exited(0).out;
    let line = list.lines().map(str::trim).find(|line| line.starts_with("mcpreap sweep"));
    line.unwrap_or_else(|| panic!("{list}")).to_owned()
}

/// Has cmd read the line as if it had been typed.
fn in_cmd(s: &Stage, line: &str) -> Output {
    let mut command = Command::new("cmd.exe");
    s.prepare(command.raw_arg(format!("/d /s /c \"{line}\"")));
    command.output().unwrap().into()
}

/// Has Windows PowerShell read the line. Returns `None` under Wine, whose PowerShell does nothing.
fn in_powershell(s: &Stage, line: &str) -> Option<Output> {
    if is_wine() {
        skip("pasting a command into PowerShell needs Windows");
        return None;
    }
    let script = s.file("pasted.ps1", format!("\u{feff}{line}\r\nexit $LASTEXITCODE\r\n"));
    let system = std::path::PathBuf::from(std::env::var_os("SystemRoot").unwrap());
    let mut command = Command::new(system.join(r"System32\WindowsPowerShell\v1.0\powershell.exe"));
    s.prepare(command.args(["-NoProfile", "-ExecutionPolicy", "Bypass", "-File"]).arg(script));
    Some(command.output().unwrap().into())
}

#[test]
fn a_suggested_command_means_the_same_in_cmd_and_powershell() {
    scene(|s| {
        let folder = s.home.join("R&D (it's ^old); Zoë");
        s.orphan(&[&piped("mcp-server-git").within(&folder), &piped("mcp-server-time")]);
        let line = suggested_sweep(s, &folder.join(""));
        for output in [Some(in_cmd(s, &line)), in_powershell(s, &line)].into_iter().flatten() {
            output.exited(0).says("Would end 1 server").says("mcp-server-git");
        }
    });
}

#[test]
fn no_shell_runs_a_part_of_a_folders_name() {
    scene(|s| {
        let folder = s.home.join("$(mkdir ran) %OS% & mkdir ran");
        s.orphan(&[&piped("mcp-server-git").within(&folder)]);
        let line = suggested_sweep(s, &folder);
        in_cmd(s, &line).exited(0).says("Nothing to end");
        if let Some(output) = in_powershell(s, &line) {
            output.exited(0).says("Would end 1 server");
        }
        assert!(!s.home.join("ran").exists());
    });
}

#[test]
fn a_tilde_in_an_options_path_is_the_profile_folder() {
    scene(|s| {
        s.file("own.toml", "protect = ['mcp-server-git']");
        let mut snapshot = s.command(r"snapshot --output ~\before.json");
        Output::from(snapshot.current_dir(&s.bin).output().unwrap()).exited(0);
        let (protected, other) = (piped("mcp-server-git"), piped("mcp-server-time"));
        s.orphan(&[&protected, &other]);
        s.sweep(r"--since-snapshot ~/before.json --config ~\own.toml", &[&other]);
    });
}

#[test]
fn a_table_is_printed_without_any_console() {
    scene(|s| {
        s.orphan(&[&piped("mcp-server-git")]);
        let output = s.command("list").creation_flags(DETACHED_PROCESS).output().unwrap();
        Output::from(output).exited(0).says("mcp-server-git orphaned").never_says("\x1b");
    });
}

#[test]
fn a_long_path_with_spaces_is_shortened_to_its_file_name() {
    scene(|s| {
        s.orphan(&[&s.memory()]);
        s.run("sweep --dry-run").exited(0).says(r"…\node.exe …\npx-cli.js -y");
    });
}

#[test]
fn the_help_and_the_reports_use_no_word_of_unix() {
    scene(|s| {
        s.start(&host("claude", &[&s.memory(), &piped("python -m mcp_server_git").habit(Habit::MovesWire)]));
        s.orphan(&[&s.uvx("mcp-server-time"), &daemon("mcp-server-fetch")]);
        let commands =
            ["list", "tree", "top", "sweep", "watch", "wrap", "run", "setup", "doctor", "snapshot"];
        let helps = commands.iter().map(|command| format!("help {command}"));
        let reports = ["--help", "list -v", "tree -v", "sweep -n -v", "snapshot", "sweep --include-active"];
        for line in helps.chain(reports.map(String::from)) {
            let output = s.run(&line);
            println!("{}{}", output.out, output.err);
            for word in
                ["TERM", "KILL", "sudo", "root can", "/dev/", "/proc", "PID 1,", "namespace", " group"]
            {
                assert!(!output.out.contains(word) && !output.err.contains(word), "{word} is in `{line}`");
            }
        }
    });
}

#[test]
fn completions_offer_powershell_and_the_names_on_this_machine() {
    scene(|s| {
        s.orphan(&[&s.memory()]);
        s.run("completions powershell")
            .exited(0)
            .says("Register-ArgumentCompleter")
            .says("completions --names");
        s.run("completions --names").exited(0).says(MEMORY);
    });
}
