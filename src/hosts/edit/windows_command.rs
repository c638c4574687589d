//! Finds the commands that would not work behind `wrap` on Windows.
//!
//! A host there starts a program directly, and anything else through cmd or an interpreter. Once the command is
//! `mcpreap.exe`, it does neither. `wrap` starts only programs and batch files, and passes each argument on as it is.

use std::path::Path;

use object::ReadCache;
use object::pe::{IMAGE_SUBSYSTEM_WINDOWS_GUI, ImageDosHeader, ImageNtHeaders64};
use object::read::pe::{ImageNtHeaders, ImageOptionalHeader};

use crate::files::{RegularFile, SafePath, find_executable, find_in_folders, find_on_path, system_folders};
use crate::model::command_line::is_cmd;

/// The extensions of the scripts for which some host finds an interpreter.
const SCRIPT_EXTENSIONS: [&str; 7] = ["ps1", "js", "mjs", "cjs", "py", "sh", "vbs"];
/// The words at which cmd ends a command.
const OPERATORS: [&str; 4] = ["&", "&&", "|", "||"];

/// Whether the command, directly or through `cmd /c`, starts its server in WSL.
pub fn starts_wsl(words: &[String]) -> bool {
    let Some((first, args)) = words.split_first() else { return false };
    let mut program = first.as_str();
    if is_cmd(first) {
        let command = args.iter().find(|word| !word.starts_with('/'));
        program = command.and_then(|command| command.split_whitespace().next()).unwrap_or_default();
    }
    let name = program.rsplit(['/', '\\']).next().unwrap_or(program);
    name.eq_ignore_ascii_case("wsl") || name.eq_ignore_ascii_case("wsl.exe")
}

/// Whether the command names a script that is neither a program nor a batch file.
pub fn is_script(command: &str) -> bool {
    if find_executable(command.as_ref()).is_some() {
        return false;
    }
    let path = Path::new(command);
    has_extension(path, &SCRIPT_EXTENSIONS)
        || (path.is_absolute() && path.is_file())
        || find_on_path(command, |program| program.with_extension("ps1").is_file()).is_some()
}

/// Whether the command is a 64-bit GUI program, such as `pythonw`. Windows makes no console for such a program, but
/// may open a console window for mcpreap in its place.
pub fn has_no_console(command: &str) -> bool {
    let subsystem = || {
        let program = RegularFile::open(&SafePath::to(&find_executable(command.as_ref())?).ok()?).ok()?;
        let file = &ReadCache::new(&program.file);
        let mut offset = ImageDosHeader::parse(file).ok()?.nt_headers_offset().into();
        Some(ImageNtHeaders64::parse(file, &mut offset).ok()?.0.optional_header().subsystem())
    };
    subsystem() == Some(IMAGE_SUBSYSTEM_WINDOWS_GUI)
}

/// Whether the entry's variables set a PATH on which `wrap` would not find the command. Without `wrap` the entry may
/// work, because some hosts search their own PATH.
pub fn is_hidden_by_path(command: &str, variables: &[(String, String)]) -> bool {
    let Some((_, path)) = variables.iter().find(|(name, _)| name.eq_ignore_ascii_case("PATH")) else {
        return false;
    };
    // Only the host knows what a placeholder stands for, which is usually its own PATH.
    if command.contains(std::path::is_separator) || path.contains('$') {
        return false;
    }
    let system_folders = std::env::join_paths(system_folders()).unwrap_or_default();
    [path.as_ref(), system_folders.as_os_str()]
        .iter()
        .all(|folders| find_in_folders(folders, command, Path::is_file).is_none())
}

/// Whether the words mean something to cmd, and the host may start them through cmd.
pub fn may_rely_on_cmd(words: &[String]) -> bool {
    let Some((command, args)) = words.split_first() else { return false };
    let is_built_into_cmd = ["call", "start"].iter().any(|name| command.eq_ignore_ascii_case(name));
    if has_variable(command) || is_built_into_cmd {
        return true;
    }
    // A host starts an `.exe` directly, so `wrap` changes nothing. An explicit `cmd /c` still runs behind `wrap`.
    let file = find_executable(command.as_ref()).unwrap_or_else(|| command.into());
    if is_cmd(command) || has_extension(&file, &["exe", "com"]) {
        return false;
    }
    args.iter().any(|word| is_cmd_syntax(word))
}

/// Whether cmd would expand the word, take its quotes off, or take it for an operator or a redirection.
fn is_cmd_syntax(word: &str) -> bool {
    let is_quoted = word.len() > 1 && word.starts_with('"') && word.ends_with('"');
    let is_redirection = word.trim_start_matches(['1', '2']).starts_with(['<', '>']);
    has_variable(word) || is_quoted || is_redirection || OPERATORS.contains(&word)
}

/// Whether the word has a `%NAME%`. The escapes of a URL, as in `%C3%A9`, have only two characters between the signs.
fn has_variable(word: &str) -> bool {
    let Some((_, after_first)) = word.split_once('%') else { return false };
    let Some((enclosed, _)) = after_first.rsplit_once('%') else { return false };
    enclosed.split('%').any(|name| {
        name.len() > 2
            && !name.starts_with(|first: char| first.is_ascii_digit())
            && name.chars().all(|character| character.is_ascii_alphanumeric() || "_()".contains(character))
    })
}

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|found| extensions.iter().any(|known| found.eq_ignore_ascii_case(known)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(line: &str) -> Vec<String> {
        line.split(' ').map(str::to_owned).collect()
    }

    #[test]
    fn wsl_is_known_in_any_case_and_behind_cmd() {
        for line in ["wsl node a.js", r"C:\Windows\System32\WSL.EXE -e npx", "cmd /d /c wsl npx"] {
            assert!(starts_wsl(&words(line)), "{line}");
        }
        for line in ["npx wsl", "cmd /c npx wsl", "wsl-mcp"] {
            assert!(!starts_wsl(&words(line)), "{line}");
        }
    }

    #[test]
    fn only_what_may_pass_through_cmd_relies_on_it() {
        for line in
            [r"%APPDATA%\a.exe", r"a.cmd %USERPROFILE%\x", "a.cmd 2>nul", "a.cmd && b", r#"a.cmd "x""#]
        {
            assert!(may_rely_on_cmd(&words(line)), "{line}");
        }
        for line in
            ["a.exe %TEMP%", "cmd /c npx %TEMP%", "a.cmd http://a/%C3%A9%20b%20?c&d", r#"a.cmd {"a":1} 5%"#]
        {
            assert!(!may_rely_on_cmd(&words(line)), "{line}");
        }
    }
}
