//! Parses a command line into a `Launch`, one launcher at a time.
//!
//! In `env A=1 npx -y pkg`, the program is first `env`. That is a launcher, so its arguments are read, and the
//! program becomes `npx`. That is a launcher too, and the program becomes `pkg`.

use bstr::BString;

use super::launcher_args::{self, LauncherArgs, Next, ParseMode};
use super::shell::{self, ShellCommand};
use super::specifier::{package_name, program_name};
use super::windows;
use crate::config::{LauncherRule, Rules};
use crate::model::text::readable;
use crate::model::{
    Argv, Container, Launch, LauncherKind, Platform, Program, ProgramKind, Runtime, windows_path,
};

/// How many nested launchers are followed.
const MAX_LAYERS: usize = 16;

/// Returns what the command line runs.
///
/// An option that the rules do not know may or may not take the next word as its value. Then both readings are tried,
/// and the result `is_ambiguous` if they find different programs.
pub fn parse(argv: &Argv, rules: &Rules) -> Launch {
    parse_on(Platform::NATIVE, argv, rules)
}

/// As `parse`, by the conventions of any platform.
pub(super) fn parse_on(platform: Platform, argv: &Argv, rules: &Rules) -> Launch {
    let mode = ParseMode { retitled: argv.retitled, platform, reverses_guess: false };
    let usual = parse_with(mode, argv, rules);
    if !usual.is_ambiguous {
        return usual;
    }
    let reversed = parse_with(ParseMode { reverses_guess: true, ..mode }, argv, rules);
    let is_same_program = usual.through.len() == reversed.through.len() && usual.program == reversed.program;
    // A launcher that was given no program would not be running, so a reading that finds none is wrong.
    if is_same_program || reversed.kind == ProgramKind::Nothing {
        return Launch { is_ambiguous: false, ..usual };
    }
    if usual.kind == ProgramKind::Nothing {
        return Launch { is_ambiguous: false, ..reversed };
    }
    usual
}

/// Parses the container's recorded or reconstructed `run` command, as if a container client were running it.
pub fn program_of(container: &Container, rules: &Rules) -> Program {
    let argv = Argv::exact(container.command.clone());
    Program { launch: parse(&argv, rules), argv, ..Program::default() }
}

/// Parses the command line with one way of guessing at unknown options.
fn parse_with(mode: ParseMode, argv: &Argv, rules: &Rules) -> Launch {
    let mut launch = Launch::default();
    let mut next = Next::Program(ProgramKind::Binary, argv.words.clone());
    let platform = mode.platform;
    for _ in 0..MAX_LAYERS {
        match next {
            Next::Program(kind, words) => set_program(&mut launch, kind, words, platform),
            Next::Shell(line) => {
                enter_shell(&mut launch, shell::main_command(&line, &rules.words.output_filters), platform);
            }
            Next::Command(command) => enter_shell(&mut launch, command, platform),
            Next::Inline(words) => enter_inline(&mut launch, &words, platform, rules),
        }
        let Some(behind) = look_behind(&mut launch, mode, rules) else { break };
        next = behind;
    }
    if platform.is_windows() && windows::is_users_script(&launch, rules) {
        enter_windows_script(&mut launch);
    }
    if launch.runtime == Some(Runtime::Shell) && launch.kind == ProgramKind::Script {
        launch.launcher_kind.get_or_insert(LauncherKind::Script);
    }
    launch
}

/// If the launch's program is a launcher, records it and returns what it runs.
fn look_behind(launch: &mut Launch, mode: ParseMode, rules: &Rules) -> Option<Next> {
    if matches!(launch.kind, ProgramKind::Nothing | ProgramKind::Image | ProgramKind::Task) {
        return None;
    }
    let name = launcher_name(launch);
    if mode.platform.is_windows()
        && launch.kind == ProgramKind::Binary
        && let Some(next) = windows::run_by_shell(&name, &launch.args, rules)
    {
        if launch.through.is_empty() {
            launch.runtime = Some(Runtime::Shell);
        }
        launch.through.push(name);
        return Some(next);
    }
    let (launcher, read) = as_launcher(&name, launch, mode, rules)?;
    Some(pass_through(launch, name, launcher, read, mode.platform))
}

/// Makes the first of `words` the launch's program, and the rest its arguments.
fn set_program(launch: &mut Launch, expected: ProgramKind, mut words: Vec<BString>, platform: Platform) {
    launch.program = if words.is_empty() { BString::default() } else { words.remove(0) };
    launch.args = words;
    if platform.is_windows() && !matches!(expected, ProgramKind::Image | ProgramKind::Task) {
        launch.program = windows::normal_word(&launch.program);
    }
    launch.name = readable(&launch.program);
    launch.kind = actual_kind(launch, expected, platform);
    launch.name = program_name(launch.kind, &launch.name);
    if platform.is_windows() && matches!(launch.kind, ProgramKind::Binary | ProgramKind::Script) {
        launch.name.truncate(windows_path::without_program_extension(&launch.name).len());
    }
}

/// Marks the program as a batch file or a PowerShell script. It has no process of its own, and its shell runs it.
fn enter_windows_script(launch: &mut Launch) {
    launch.kind = ProgramKind::Script;
    launch.name = program_name(launch.kind, &readable(&launch.program));
    if launch.runtime == Some(Runtime::Shell) {
        launch.launcher_kind = Some(LauncherKind::Script);
    }
}

/// Returns `expected`, unless the program's word shows another kind: `npx ./local` runs a script, and not a package.
/// `launch.name` must still be that whole word.
fn actual_kind(launch: &Launch, expected: ProgramKind, platform: Platform) -> ProgramKind {
    let word = &launch.name;
    if word.is_empty() || word == "-" {
        return ProgramKind::Nothing;
    }
    // A colon that is not a drive's belongs to a URL, or to `module:function`.
    let after_drive = if platform.is_windows() { windows_path::below_drive(word) } else { None };
    let has_colon = after_drive.unwrap_or(word).contains(':');
    match expected {
        ProgramKind::Script if word.starts_with("npm:") || word.starts_with("jsr:") => ProgramKind::Package,
        ProgramKind::Package if word.starts_with(['.', '/']) || word.ends_with(".go") => ProgramKind::Script,
        ProgramKind::Package if after_drive.is_some() => ProgramKind::Script,
        ProgramKind::Binary | ProgramKind::Module if !has_colon && launch.script_stem().is_some() => {
            ProgramKind::Script
        }
        other => other,
    }
}

/// Makes the main command of a shell's command string the launch's program.
fn enter_shell(launch: &mut Launch, command: ShellCommand, platform: Platform) {
    launch.launcher_kind.get_or_insert(if command.is_alone {
        LauncherKind::Shell
    } else {
        LauncherKind::ShellList
    });
    launch.dir = command.dir.or(launch.dir.take());
    launch.options.extend(command.assignments);
    set_program(launch, ProgramKind::Binary, command.words, platform);
}

/// Handles code that is given in an argument. Such code is no program, unless it is Python that starts a host's module.
fn enter_inline(launch: &mut Launch, words: &[BString], platform: Platform, rules: &Rules) {
    if launch.runtime == Some(Runtime::Python)
        && let Some((code, args)) = words.split_first()
        && let Some(module) = host_module_in(&readable(code), rules)
    {
        set_program(launch, ProgramKind::Module, [&[module.into()], args].concat(), platform);
    } else {
        set_program(launch, ProgramKind::Nothing, Vec::new(), platform);
    }
}

/// Returns the host's module that Python code imports from or runs, as in `from hermes_cli.main import main`.
fn host_module_in<'a>(code: &'a str, rules: &Rules) -> Option<&'a str> {
    let rests = ["from ", "run_module("].into_iter().flat_map(|keyword| code.split(keyword).skip(1));
    let mut modules = rests
        .filter_map(|rest| rest.trim_start_matches(['\'', '"', '\\']).split([' ', '\'', '"', '\\']).next());
    modules.find(|module| module.contains('.') && rules.hosts.named(module).next().is_some())
}

/// The program's name without a version, as the rules list launchers. `python3.13t` is python, and
/// `python-lsp-server` is not.
fn launcher_name(launch: &Launch) -> String {
    let mut name = launch.key();
    if !name.starts_with("python") {
        name.truncate(name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.').len());
    } else if !name.contains(['-', '_']) {
        name.truncate("python".len());
    }
    name
}

/// Returns the first launcher rule that fits the launch's program and arguments, with those arguments read.
fn as_launcher<'a>(
    name: &str,
    launch: &Launch,
    mode: ParseMode,
    rules: &'a Rules,
) -> Option<(&'a LauncherRule, LauncherArgs)> {
    let mut launchers =
        rules.launchers.named(name).filter(|launcher| !launcher.windows_only || mode.platform.is_windows());
    launchers.find_map(|launcher| Some((launcher, launcher_args::read(launcher, &launch.args, mode)?)))
}

/// Records one launcher in the launch, and returns what that launcher runs.
fn pass_through(
    launch: &mut Launch,
    name: String,
    launcher: &LauncherRule,
    read: LauncherArgs,
    platform: Platform,
) -> Next {
    // `launcher_kind` and `runtime` describe the process itself, so the outermost launcher or interpreter sets them.
    if launcher.runtime.is_none() {
        launch.launcher_kind.get_or_insert(LauncherKind::Tool);
    } else if launch.through.is_empty() {
        launch.runtime = launcher.runtime;
    }
    launch.through.push(name);
    launch.is_ambiguous |= read.has_guessed;
    launch.has_unknown_option |= read.has_guessed;
    launch.serves_http |= launcher.serves_http;
    if let Some(spec) = read.package {
        let spec = if platform.is_windows() { windows::normal_word(&spec) } else { spec };
        launch.package = Some(package_name(&readable(spec)));
    }
    launch.dir = read.dir.or(launch.dir.take());
    launch.project = read.project.or(launch.project.take());
    launch.options.extend(read.options);
    read.next
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::config::for_tests;
    use crate::model::ProgramKind::*;
    use crate::model::text;

    #[test]
    fn the_program_is_found_behind_each_launcher() {
        for (line, kind, name, args) in [
            ("npx -y --registry https://r.example @a/b@1.2 x", Package, "@a/b", "x"),
            ("npx -p pkg@latest bin x", Package, "bin", "x"),
            ("npx -c 'FOO=1 tool x'", Binary, "tool", "x"),
            ("node /usr/lib/node_modules/npm/bin/npx-cli.js -y pkg", Package, "pkg", ""),
            ("'npm exec pkg a b'", Package, "pkg", "a b"),
            ("npm x --package=a -- b", Package, "b", ""),
            ("pnpm --package a dlx -s b x", Package, "b", "x"),
            ("yarn dlx -q -p a b", Package, "b", ""),
            ("bunx --bun pkg", Package, "pkg", ""),
            ("bun run --cwd /r --shell=bun --silent start", Task, "start", ""),
            ("bun server.ts", Script, "server.ts", ""),
            ("npx tsx watch.ts x", Script, "watch.ts", "x"),
            ("/b/uv tool uvx -p 3.13 --with x 'a.b-c[d]==1' y", Package, "a.b-c", "y"),
            ("uvx git+https://token@example.com/o/repo.git@feature/x", Package, "repo", ""),
            ("uv --directory /d run --extra e -m pkg.mod x", Module, "pkg.mod", "x"),
            ("uv run python3.12 -um mod", Module, "mod", ""),
            ("uv pip install pkg", Binary, "uv", "pip install pkg"),
            ("pipx run --spec a --path b", Package, "b", ""),
            ("deno run -A -c d.json npm:@a/b@2 x", Package, "@a/b", "x"),
            (
                "docker -H tcp://h run -ip 80:80 --rm -e K -v=/a:/b r.io:5000/a/b:1 x",
                Image,
                "r.io:5000/a/b",
                "x",
            ),
            ("podman container run --replace -it img@sha256:00", Image, "img", ""),
            ("java -Xmx1g -cp lib/* -Dm=1 com.acme.Main x", Module, "com.acme.Main", "x"),
            ("java -jar /o/a.jar x", Script, "a.jar", "x"),
            ("dotnet dnx --source s A.B@1.0 --yes", Package, "A.B", "--yes"),
            ("dotnet run --project /p/A.B", Script, "A.B", ""),
            ("dotnet A.B.dll", Script, "A.B.dll", ""),
            ("go run -tags t example.com/o/r/cmd/tool@latest x", Package, "tool", "x"),
            ("env -u A B=1 -S 'node -r pre main.js' x", Script, "main.js", "x"),
            ("bash -o pipefail -lc 'cd /x && exec env A=1 tool x 2>>log' arg0", Binary, "tool", "x"),
            ("timeout -s KILL 5 sudo -u me tool", Binary, "tool", ""),
            ("python3 /h/mcp_stdio_watchdog.py --ppid 4 -- uvx pkg", Package, "pkg", ""),
            ("mcpreap wrap --name n -- npx pkg", Package, "pkg", ""),
            ("python3 -c code file", Nothing, "", ""),
            ("python3 -I -c 'import os; from hermes_cli.main import main' x", Module, "hermes_cli.main", "x"),
            ("deno x -A --preload a.ts --conditions b npm:pkg", Package, "pkg", ""),
            ("pn --registry https://r.example dlx pkg", Package, "pkg", ""),
            ("pnx pkg x", Package, "pkg", "x"),
            ("bun --install force --define A=1 --import a.ts main.ts", Script, "main.ts", ""),
            ("npx -g pkg x", Package, "pkg", "x"),
            ("npx --never-heard-of pkg", Package, "pkg", ""),
            ("pipx run --cooldown 7 pkg", Package, "pkg", ""),
            ("python-lsp-server x", Binary, "python-lsp-server", "x"),
        ] {
            let launch =
                parse(&Argv::new(text::split_shell_words(line.as_bytes()).unwrap(), |_| false), for_tests());
            assert_eq!(
                (launch.kind, launch.name.as_str(), readable(bstr::join(" ", &launch.args)).as_str()),
                (kind, name, args),
                "{line}"
            );
            assert!(!launch.is_ambiguous, "{line}");
        }
    }

    proptest! {
        #![proptest_config(crate::tests::properties::seeded(2000))]

        #[test]
        fn any_argv_parses_to_a_program_or_to_nothing(words in prop::collection::vec(crate::tests::properties::awkward_word(), 0..10)) {
            let launch = parse(&Argv::exact(words), for_tests());
            prop_assert!(launch.kind == Nothing || !launch.program.is_empty());
            prop_assert!(launch.through.len() <= MAX_LAYERS);
        }
    }
}
