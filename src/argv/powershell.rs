//! Reads the arguments and the command string of PowerShell, without running anything.

use bstr::{BString, ByteSlice};

use super::shell::ShellCommand;
use crate::model::text::{has, readable};

/// What PowerShell was started to run.
pub enum Job {
    /// A command string.
    Command(BString),
    /// A script, and its arguments.
    File(Vec<BString>),
}

/// Options that take no value, each with the length of its shortest abbreviation.
const SWITCHES: [(&str, usize); 5] =
    [("noprofile", 3), ("nologo", 3), ("noninteractive", 4), ("sta", 3), ("mta", 3)];
/// Options that take one, in the same form.
const VALUE_OPTIONS: [(&str, usize); 8] = [
    ("executionpolicy", 2),
    ("ep", 2),
    ("windowstyle", 1),
    ("inputformat", 3),
    ("outputformat", 1),
    ("version", 1),
    ("workingdirectory", 2),
    ("wd", 2),
];

/// Returns what PowerShell runs before it exits. `None` with any other option, such as `-NoExit` or
/// `-EncodedCommand`, and if it reads its commands from stdin.
pub fn job(args: &[BString]) -> Option<Job> {
    let mut rest = args;
    loop {
        let (word, after) = rest.split_first()?;
        let word = readable(word).to_ascii_lowercase();
        if !word.starts_with(['-', '/']) {
            return Some(if word.ends_with(".ps1") { Job::File(rest.to_vec()) } else { command(rest) });
        }
        let name = word.trim_start_matches(['-', '/']);
        let is_given = |(option, shortest): (&str, usize)| name.len() >= shortest && option.starts_with(name);
        if is_given(("command", 1)) {
            return (after != ["-"]).then(|| command(after));
        } else if is_given(("file", 1)) {
            return Some(Job::File(after.to_vec()));
        } else if SWITCHES.into_iter().any(is_given) {
            rest = after;
        } else if VALUE_OPTIONS.into_iter().any(is_given) {
            rest = after.get(1..)?;
        } else {
            return None;
        }
    }
}

/// Joins the words into a command string as PowerShell does: with spaces, and without quoting any.
fn command(words: &[BString]) -> Job {
    Job::Command(bstr::join(" ", words).into())
}

/// Returns the last command, not counting a closing `exit`. `None` if the string has a block, an expression or a
/// pipeline, whose work goes on inside PowerShell.
///
/// The command never counts as alone: its name may be a function or a cmdlet, which can do anything.
pub fn main_command(line: &[u8]) -> Option<ShellCommand> {
    let mut command = ShellCommand::default();
    for mut words in statements(line)? {
        // Drop the call operator, and redirections such as `2>&1`.
        words
            .retain(|word| word != "&" && !word.trim_start_with(|c| "123456*".contains(c)).starts_with(b">"));
        let Some(first) = words.first().map(|first| first.to_ascii_lowercase()) else { continue };
        if first == b"exit" {
            continue;
        }
        if first.starts_with(b"$env:") {
            command.assignments.push(words.concat()["$env:".len()..].into());
        } else if has(&["cd", "chdir", "set-location", "pushd", "push-location"], &first) {
            command.dir = words[1..].last().cloned();
        }
        command.words = words;
    }
    Some(command)
}

/// Splits the string into statements, and each of those into words. `None` at an unquoted `{`, `(` or single `|`.
fn statements(line: &[u8]) -> Option<Vec<Vec<BString>>> {
    let (mut statements, mut words) = (Vec::new(), Vec::new());
    let mut word: Option<BString> = None;
    let mut open_quote = None;
    let mut bytes = line.iter().copied().peekable();
    while let Some(byte) = bytes.next() {
        // Outside quotes, `&&` and `||` end a statement. Inside them, a doubled quote is a literal one.
        let is_doubled = b"&|'\"".contains(&byte) && bytes.peek() == Some(&byte);
        match (open_quote, byte) {
            (None | Some(b'"'), b'`') => word.get_or_insert_default().extend(bytes.next()),
            (Some(quote), _) if byte == quote && is_doubled => {
                word.get_or_insert_default().extend(bytes.next())
            }
            (Some(quote), _) if byte == quote => open_quote = None,
            (None, b'\'' | b'"') => {
                open_quote = Some(byte);
                word.get_or_insert_default();
            }
            (None, b' ' | b'\t' | b'\r') => words.extend(word.take()),
            (None, _) if is_doubled || b";\n".contains(&byte) => {
                if is_doubled {
                    bytes.next();
                }
                words.extend(word.take());
                statements.push(std::mem::take(&mut words));
            }
            // `${NAME}` is a variable.
            (None, b'{') if word.as_ref().is_some_and(|word| word.ends_with(b"$")) => {
                word.get_or_insert_default().push(byte);
            }
            (None, b'{' | b'(' | b'|') => return None,
            // The call operator needs no blank after it.
            (None, b'&') if word.is_none() => words.push("&".into()),
            _ => word.get_or_insert_default().push(byte),
        }
    }
    words.extend(word);
    statements.push(words);
    Some(statements)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_statement_runs_where_cd_went() {
        let line = br#"$env:A = 'x;y'; cd "C:\a b" && &'C:\it''s\t.exe' a` b '' 2>&1; exit $LASTEXITCODE"#;
        let expected = ShellCommand {
            words: vec![r"C:\it's\t.exe".into(), "a b".into(), "".into()],
            assignments: vec!["A=x;y".into()],
            dir: Some(r"C:\a b".into()),
            is_alone: false,
        };
        assert_eq!(main_command(line), Some(expected));
    }
}
