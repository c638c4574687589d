//! What only a Windows command line has: cmd and PowerShell, paths in many spellings, and shims.
//!
//! A shim is a small file that an installer writes, and that only starts the real program, as `npx.cmd` does. Unix has
//! a symbolic link in its place.

use bstr::BString;

use super::cmd;
use super::launcher_args::Next;
use super::powershell::{self, Job};
use crate::config::Rules;
use crate::model::text::readable;
use crate::model::{Launch, ProgramKind, is_script_extension, windows_path};

/// Returns what cmd or PowerShell runs, if `name` is one of them. A shell that stays open runs `Nothing`.
pub fn run_by_shell(name: &str, args: &[BString], rules: &Rules) -> Option<Next> {
    let next = match name {
        "cmd" => cmd::command_string(args)
            .and_then(|line| cmd::main_command(&line, &rules.windows.output_filters))
            .map(Next::Command),
        "powershell" | "pwsh" => powershell::job(args).and_then(|job| match job {
            Job::Command(line) => powershell::main_command(&line).map(Next::Command),
            Job::File(words) => Some(Next::Program(ProgramKind::Script, words)),
        }),
        _ => return None,
    };
    Some(next.unwrap_or(Next::Program(ProgramKind::Nothing, Vec::new())))
}

/// Normalizes the word that names a program. A path gets forward slashes and a lower-case extension, and a URL stays.
pub fn normal_word(word: &[u8]) -> BString {
    let word = readable(word);
    if word.contains("://") && windows_path::below_drive(&word).is_none() {
        return word.into();
    }
    let mut path = windows_path::normalized(&word);
    if let Some(dot) = path.rfind('.')
        && (windows_path::has_program_extension(&path)
            || is_script_extension(&path[dot + 1..].to_ascii_lowercase()))
    {
        path[dot..].make_ascii_lowercase();
    }
    path.into()
}

/// Whether the program is a batch file or a PowerShell script that is no shim, and so may do anything.
pub fn is_users_script(launch: &Launch, rules: &Rules) -> bool {
    let path = readable(&launch.program);
    matches!(launch.kind, ProgramKind::Binary | ProgramKind::Script)
        && windows_path::is_shell_script(&path)
        && !lies_in(&path, &rules.windows.script_shim_folders)
}

/// Whether the executable at `path` only starts the real program with the same arguments, and waits for it.
pub fn is_executable_shim(path: &str, rules: &Rules) -> bool {
    let path = windows_path::folded(path);
    let is_python = path.rsplit('/').next().is_some_and(|name| name.starts_with("python"));
    // The python.exe of a virtual environment starts the one that the environment was made from.
    (is_python && lies_in(&path, &["scripts"])) || lies_in(&path, &rules.windows.executable_shim_folders)
}

/// Whether the file lies directly in a folder whose path ends in one of these.
fn lies_in(path: &str, folders: &[impl AsRef<str>]) -> bool {
    let path = format!("/{}", path.to_lowercase());
    let folder = path.rsplit_once('/').map_or("", |(folder, _)| folder);
    folders.iter().any(|end| folder.strip_suffix(end.as_ref()).is_some_and(|above| above.ends_with('/')))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::argv::launch::parse_on;
    use crate::config::for_tests;
    use crate::model::{Argv, LauncherKind, Platform, command_line, text};

    fn on_windows(line: &str) -> Launch {
        parse_on(Platform::Windows, &Argv::exact(command_line::split(line)), for_tests())
    }

    fn on_unix(line: &str) -> Launch {
        parse_on(Platform::Unix, &Argv::exact(text::split_shell_words(line.as_bytes()).unwrap()), for_tests())
    }

    #[test]
    fn a_windows_command_line_runs_what_its_unix_twin_does() {
        for (windows, unix) in [
            (
                r#"C:\WINDOWS\system32\cmd.exe /d /e:on /v:off /s /c ""C:\Program Files\nodejs\npx.cmd" "-y" "@a/b@1" "x y"""#,
                "sh -c \"npx -y @a/b@1 'x y'\"",
            ),
            (r#"cmd.exe /d /s /c "npx ^"-y^" ^"pkg^" ^"a^&b^"""#, "sh -c \"npx -y pkg 'a&b'\""),
            (r"CMD.EXE /C C:\nodejs\NPX.CMD -y pkg", "sh -c 'npx -y pkg'"),
            ("cmd /c cmd /c npx -y pkg", "sh -c 'npx -y pkg'"),
            (
                r#""C:\Program Files\nodejs\\node.exe" "C:\Program Files\nodejs\\node_modules\npm\bin\npx-cli.js" -y pkg"#,
                "node /n/npx-cli.js -y pkg",
            ),
            ("cmd.exe /d /s /c notes-mcp x", "sh -c 'notes-mcp x'"),
            (r"cmd /c C:\Users\u\AppData\Roaming\npm\notes-mcp.cmd x", "sh -c '/bin/notes-mcp x'"),
            (r"cmd /c node_modules\.bin\notes-mcp.CMD", "sh -c node_modules/.bin/notes-mcp"),
            (
                r#""node" "C:\n\node_modules\.bin\\..\@a\b\dist\index.js" x"#,
                "node /n/node_modules/@a/b/dist/index.js x",
            ),
            (r"cmd /c cd /d C:\a && set A=1&& node SERVER.JS", "sh -c 'cd /a && node SERVER.js'"),
            (r"C:\u\.local\bin\uvx.EXE pkg==1 x", "uvx pkg==1 x"),
            (r"\\?\C:\u\uv.exe tool uvx --from C:\src\pkg bin", "uv tool uvx --from /src/pkg bin"),
            (r"uv run C:\a\server.py", "uv run /a/server.py"),
            (r"npx C:\a\local", "npx /a/local"),
            (r"bun.exe src\main", "bun src/main"),
            (r"C:\v\Scripts\notes-mcp.exe x", "/v/bin/notes-mcp x"),
            (r#"C:\v\Scripts\Python.exe "C:\v\Scripts\notes-mcp.exe" x"#, "python /v/bin/notes-mcp x"),
            (r"python.exe C:\v\Scripts\pipx.exe run pkg", "python /v/bin/pipx run pkg"),
            (r"py.exe -3.12 -u -m a.b x", "uv run -m a.b x"),
            (r"py -V:3.13 a.py", "uv run a.py"),
            (r"cmd /c C:\u\AppData\Local\pnpm\pnpm.CMD dlx pkg", "sh -c 'pnpm dlx pkg'"),
            (r"java.exe -cp a.jar;b.jar com.acme.Main", "java -cp a.jar:b.jar com.acme.Main"),
            ("docker.exe run -i r.io:5000/a/b:1", "docker run -i r.io:5000/a/b:1"),
            (r"C:\bin\McpReap.exe wrap -- cmd /c npx -y pkg x", "mcpreap wrap -- npx -y pkg x"),
            (r#"powershell -NoP -ep Bypass -Command "npx -y pkg 'x y'""#, "sh -c \":; npx -y pkg 'x y'\""),
            (r"pwsh.exe -NoLogo -File C:\nodejs\npx.ps1 -y pkg", "npx -y pkg"),
            (r#""C:\Program Files\Git\bin\bash.exe" -c "npx pkg""#, "bash -c 'npx pkg'"),
        ] {
            let facts = |launch: Launch| {
                let installed = launch.installed_package().map(str::to_owned);
                let program = (launch.kind, launch.is_located(), launch.is_wrap(), launch.is_ambiguous);
                (program, launch.launcher_kind, launch.name, launch.package, installed, launch.args)
            };
            assert_eq!(facts(on_windows(windows)), facts(on_unix(unix)), "{windows}");
        }
    }

    #[test]
    fn a_shell_that_stays_or_may_have_other_work_is_no_launcher() {
        for line in [
            "cmd.exe",
            "cmd /k npx -y notes-mcp",
            "cmd /d /K cmd /c npx -y notes-mcp",
            "cmd /c for /l %i in () do npx -y notes-mcp",
            "cmd /c (backup & npx -y notes-mcp)",
            "cmd /c if exist a npx -y notes-mcp",
            "powershell",
            "powershell -NoExit -Command npx -y notes-mcp",
            "pwsh -noe -c npx -y notes-mcp",
            "pwsh -Command -",
            "pwsh -EncodedCommand bgBwAHgA",
            "pwsh -c while ($true) { npx -y notes-mcp }",
            "pwsh -c npx -y notes-mcp | Send-Report",
        ] {
            let launch = on_windows(line);
            assert_eq!((launch.kind, launch.launcher_kind), (ProgramKind::Nothing, None), "{line}");
        }
        for line in ["cmd /c npx -y notes-mcp & backup", "pwsh -c npx -y notes-mcp; backup"] {
            let launch = on_windows(line);
            assert_eq!((&launch.name[..], launch.launcher_kind), ("backup", Some(LauncherKind::ShellList)));
        }
    }

    #[test]
    fn a_users_script_may_do_anything() {
        for (line, name) in [
            (r#"cmd /c ""C:\my tools\restart-mcp.BAT" x""#, "restart-mcp.bat"),
            ("cmd /c restart-mcp.cmd", "restart-mcp.cmd"),
            (r"powershell -File .\restart-mcp.ps1", "restart-mcp.ps1"),
            (r"pwsh -c & 'C:\my tools\restart-mcp.ps1'", "restart-mcp.ps1"),
        ] {
            let launch = on_windows(line);
            let found = (launch.kind, &launch.name[..], launch.launcher_kind);
            assert_eq!(found, (ProgramKind::Script, name, Some(LauncherKind::Script)), "{line}");
        }
    }

    #[test]
    fn unix_gives_none_of_this_a_meaning() {
        for (line, name) in [
            (r"'/opt/a\npx' pkg", r"a\npx"),
            ("npx.cmd pkg", "npx.cmd"),
            ("uvx.EXE pkg", "uvx.EXE"),
            ("cmd /c npx pkg", "cmd"),
            ("pwsh -c npx pkg", "pwsh"),
            ("py -m pkg", "py"),
        ] {
            let launch = on_unix(line);
            assert_eq!((&launch.name[..], launch.launcher_kind), (name, None), "{line}");
        }
    }

    #[test]
    fn an_executable_shim_is_known_by_its_folder() {
        for (path, is_shim) in [
            (r"C:\app\.venv\Scripts\python.exe", true),
            (r"C:\Users\u\scoop\shims\NODE.exe", true),
            (r"C:\Python312\python.exe", false),
            (r"C:\app\.venv\Scripts\ruff.exe", false),
            (r"C:\myscripts\python.exe", false),
        ] {
            assert_eq!(is_executable_shim(path, for_tests()), is_shim, "{path}");
        }
    }

    proptest! {
        #![proptest_config(crate::tests::properties::seeded(2000))]

        #[test]
        fn any_command_string_parses_to_a_program_or_to_nothing(
            shell in prop::sample::select(&["cmd /c", "cmd /s /c", "pwsh -c", "powershell"][..]),
            line in r#"(call|set|cd|\$env:|\.exe|\.cmd|npx|C:|[ é2"'`^&|<>;{@.\\/-]){0,12}"#,
        ) {
            let launch = on_windows(&format!("{shell} {line}"));
            prop_assert!(launch.kind == ProgramKind::Nothing || !launch.program.is_empty());
        }
    }
}
