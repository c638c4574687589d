//! Sees through launchers and interpreters, one layer at a time.

use bstr::BString;

use super::launcher_args::{self, Handover, Manner, Next};
use super::shell;
use super::specifier::{package_name, program_name};
use crate::config::{LauncherRule, Rules};
use crate::model::text::readable;
use crate::model::{Argv, Container, Launch, Position, Program, Runtime, Waits};

const MAX_LAYERS: usize = 16;

pub fn parse(argv: &Argv, rules: &Rules) -> Launch {
    let manner = Manner { retitled: argv.retitled, contrary: false };
    let usual = parse_in(manner, argv, rules);
    if !usual.is_ambiguous {
        return usual;
    }
    let contrary = parse_in(Manner { contrary: true, ..manner }, argv, rules);
    // A launcher that was given no program would not be running.
    match (
        usual.through.len() == contrary.through.len() && usual.program == contrary.program,
        usual.position,
        contrary.position,
    ) {
        (true, ..) | (_, _, Position::Nothing) => Launch { is_ambiguous: false, ..usual },
        (_, Position::Nothing, _) => Launch { is_ambiguous: false, ..contrary },
        _ => usual,
    }
}

/// What a container's client runs, or would if it were there.
pub fn program_of(container: &Container, rules: &Rules) -> Program {
    let argv = Argv::exact(container.command.clone());
    Program { launch: parse(&argv, rules), argv, ..Program::default() }
}

fn parse_in(manner: Manner, argv: &Argv, rules: &Rules) -> Launch {
    let mut launch = Launch::default();
    let mut next = Next::Program(Position::Binary, argv.words.clone());
    for _ in 0..MAX_LAYERS {
        match next {
            Next::Program(position, words) => set_program(&mut launch, position, words),
            Next::Shell(line) => enter_shell(&mut launch, &line, rules),
            Next::Inline(words) => enter_inline(&mut launch, &words, rules),
        }
        let name = launcher_name(&launch);
        let Some((launcher, handover)) = as_launcher(&name, &launch, manner, rules) else { break };
        next = pass_through(&mut launch, name, launcher, handover);
    }
    if launch.runtime == Some(Runtime::Shell) && launch.position == Position::Script {
        launch.waits.get_or_insert(Waits::Script);
    }
    launch
}

fn set_program(launch: &mut Launch, position: Position, mut words: Vec<BString>) {
    launch.program = if words.is_empty() { BString::default() } else { words.remove(0) };
    launch.args = words;
    let program = readable(&launch.program);
    launch.name.clone_from(&program);
    // The word itself can show that it is something other than what its launcher usually takes.
    launch.position = match position {
        _ if program.is_empty() || program == "-" => Position::Nothing,
        Position::Script if program.starts_with("npm:") || program.starts_with("jsr:") => Position::Package,
        Position::Package if program.starts_with(['.', '/']) || program.ends_with(".go") => Position::Script,
        Position::Binary | Position::Module if !program.contains(':') && launch.script_stem().is_some() => {
            Position::Script
        }
        other => other,
    };
    launch.name = program_name(launch.position, &program);
}

fn enter_shell(launch: &mut Launch, line: &[u8], rules: &Rules) {
    let command = shell::main_command(line, &rules.words.output_filters);
    launch.waits.get_or_insert(if command.is_alone { Waits::Shell } else { Waits::ShellList });
    launch.dir = command.dir.or(launch.dir.take());
    launch.options.extend(command.assignments);
    set_program(launch, Position::Binary, command.words);
}

/// Inline code is no program, unless it only stands for a host: one whose module it imports or runs.
fn enter_inline(launch: &mut Launch, words: &[BString], rules: &Rules) {
    let code =
        words.first().filter(|_| launch.runtime == Some(Runtime::Python)).map(readable).unwrap_or_default();
    let rests = ["from ", "run_module("].into_iter().flat_map(|lead| code.split(lead).skip(1));
    let mut modules = rests
        .filter_map(|rest| rest.trim_start_matches(['\'', '"', '\\']).split([' ', '\'', '"', '\\']).next());
    match modules.find(|module| module.contains('.') && rules.hosts.named(module).next().is_some()) {
        Some(module) => set_program(launch, Position::Module, [&[module.into()], &words[1..]].concat()),
        None => set_program(launch, Position::Nothing, Vec::new()),
    }
}

/// Without a version: `python3.13t` is python, and `python-lsp-server` is not.
fn launcher_name(launch: &Launch) -> String {
    let mut name = launch.key();
    if !name.starts_with("python") {
        name.truncate(name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.').len());
    } else if !name.contains(['-', '_']) {
        name.truncate("python".len());
    }
    name
}

fn as_launcher<'a>(
    name: &str,
    launch: &Launch,
    manner: Manner,
    rules: &'a Rules,
) -> Option<(&'a LauncherRule, Handover)> {
    if matches!(launch.position, Position::Nothing | Position::Image | Position::Task) {
        return None;
    }
    let mut launchers = rules.launchers.named(name);
    launchers.find_map(|launcher| Some((launcher, launcher_args::read(launcher, &launch.args, manner)?)))
}

fn pass_through(launch: &mut Launch, name: String, launcher: &LauncherRule, handover: Handover) -> Next {
    if launcher.runtime.is_none() {
        launch.waits.get_or_insert(Waits::Tool);
    } else if launch.through.is_empty() {
        launch.runtime = launcher.runtime;
    }
    launch.through.push(name);
    launch.is_ambiguous |= handover.has_guessed;
    launch.serves_http |= launcher.serves_http;
    launch.package = handover.package.map(|spec| package_name(&readable(spec))).or(launch.package.take());
    launch.dir = handover.dir.or(launch.dir.take());
    launch.options.extend(handover.options);
    handover.next
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::config::for_tests;
    use crate::model::Position::*;
    use crate::model::text;

    #[test]
    fn the_program_is_found_behind_each_launcher() {
        for (line, position, name, args) in [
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
                (launch.position, launch.name.as_str(), readable(bstr::join(" ", &launch.args)).as_str()),
                (position, name, args),
                "{line}"
            );
            assert!(!launch.is_ambiguous, "{line}");
        }
    }

    proptest! {
        #![proptest_config(crate::model::testing::seeded(2000))]

        #[test]
        fn any_argv_parses_to_a_program_or_to_nothing(words in prop::collection::vec(crate::model::testing::awkward_word(), 0..10)) {
            let launch = parse(&Argv::exact(words), for_tests());
            prop_assert!(launch.position == Nothing || !launch.program.is_empty());
            prop_assert!(launch.through.len() <= MAX_LAYERS);
        }
    }
}
