//! Reads the arguments and the command string of Windows's cmd.exe, without running anything.

use bstr::{BString, ByteSlice};

use super::shell::ShellCommand;
use crate::model::command_line::{join_arguments, split_arguments};
use crate::model::text::{has, readable};
use crate::model::windows_path;

/// Returns the command string after `/c`. `None` for a cmd that stays to read more commands, as one with `/k` does.
///
/// In a running process's arguments the string is one word. In a config's entry it may be several, which the host will
/// quote and join.
pub fn command_string(args: &[BString]) -> Option<BString> {
    let mut args = args.iter();
    loop {
        let switch = args.next()?.to_ascii_lowercase();
        if switch == b"/c" || switch == b"/r" {
            break;
        }
        if switch == b"/k" || !switch.starts_with(b"/") {
            return None;
        }
    }
    // A lone path such as `C:\Program Files\a.cmd` needs quotes, or it would be split at its space.
    match args.as_slice() {
        [line] if !windows_path::is_program_path(&readable(line)) => Some(line.clone()),
        words => Some(join_arguments(words)),
    }
}

/// Returns the last command, not counting the `filters` that its output is piped through, nor a closing `exit`.
/// `None` if the string has a loop, a condition or a group, and so no one command that it ends with.
pub fn main_command(line: &[u8], filters: &[String]) -> Option<ShellCommand> {
    let segments = split_list(line);
    let mut command = ShellCommand { is_alone: segments.len() == 1, ..ShellCommand::default() };
    for Segment { source, operator } in segments {
        let mut words = words_of(&without_redirections(source));
        if words.first().is_some_and(|first| first.eq_ignore_ascii_case(b"call")) {
            words.remove(0);
        }
        let Some((first, args)) = words.split_first() else { continue };
        let name = windows_path::without_program_extension(&readable(first)).to_ascii_lowercase();
        if name.starts_with('(') || has(&["for", "if"], &name) {
            return None;
        }
        if (operator == "|" && has(filters, &name)) || name == "exit" {
            continue;
        }
        if name == "set" {
            command.assignments.push(bstr::join(" ", args).into());
        } else if has(&["cd", "chdir", "pushd"], &name) {
            // The folder needs no quotes, and `/d` lets it be on another drive.
            let pieces = args.iter().filter(|arg| !arg.eq_ignore_ascii_case(b"/d"));
            command.dir = Some(bstr::join(" ", pieces).into());
        }
        command.words = words;
    }
    Some(command)
}

/// Returns the words of all commands in the string, with the operators between them.
pub fn all_words(line: &[u8]) -> Vec<BString> {
    let mut words = Vec::new();
    for Segment { source, operator } in split_list(line) {
        if !operator.is_empty() {
            words.push(operator.into());
        }
        words.extend(words_of(source));
    }
    words
}

/// The text of one command in a list or a pipeline.
struct Segment<'a> {
    source: &'a [u8],
    /// The `&`, `&&`, `|` or `||` before the command. The first has none.
    operator: &'static str,
}

/// What one byte of a command string is to cmd.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    /// A caret, which makes the next byte literal.
    Escape,
    /// A quote, a byte between quotes, or one after a caret.
    Literal,
    /// A byte that may be a blank or an operator.
    Bare,
}

/// Returns the role of each byte. To cmd, a backslash and a single quote mean nothing.
fn roles(line: &[u8]) -> Vec<Role> {
    let mut roles = Vec::with_capacity(line.len());
    let mut is_quoted = false;
    for &byte in line {
        let role = if roles.last() == Some(&Role::Escape) {
            Role::Literal
        } else if byte == b'"' {
            is_quoted = !is_quoted;
            Role::Literal
        } else if is_quoted {
            Role::Literal
        } else if byte == b'^' {
            Role::Escape
        } else {
            Role::Bare
        };
        roles.push(role);
    }
    roles
}

/// Splits the line at each operator that is neither quoted nor escaped.
fn split_list(line: &[u8]) -> Vec<Segment<'_>> {
    let roles = roles(line);
    let mut segments = Vec::new();
    let (mut start, mut operator) = (0, "");
    for index in (0..line.len()).filter(|&index| roles[index] == Role::Bare) {
        // The `&` of `2>&1` is no operator.
        let follows_arrow = index > 0 && roles[index - 1] == Role::Bare && b"<>".contains(&line[index - 1]);
        if index < start || follows_arrow {
            continue;
        }
        let mut operators = ["&&", "||", "&", "|"].into_iter();
        if let Some(next) = operators.find(|next| line[index..].starts_with(next.as_bytes())) {
            segments.push(Segment { source: &line[start..index], operator });
            (start, operator) = (index + next.len(), next);
        }
    }
    segments.push(Segment { source: &line[start..], operator });
    segments.retain(|segment| !segment.source.trim_ascii().is_empty());
    segments
}

/// Returns one command's text without parts such as `2>nul` and `> "a b.log"`.
fn without_redirections(source: &[u8]) -> Vec<u8> {
    let roles = roles(source);
    let is_bare =
        |index: usize, set: &[u8]| roles.get(index) == Some(&Role::Bare) && set.contains(&source[index]);
    let mut remaining = Vec::new();
    let mut index = 0;
    while index < source.len() {
        if !is_bare(index, b"<>") {
            remaining.push(source[index]);
            index += 1;
            continue;
        }
        // A lone digit before the arrow is the number of a handle.
        if matches!(remaining[..], [b'0'..=b'9'] | [.., b' ' | b'\t', b'0'..=b'9']) {
            remaining.pop();
        }
        while is_bare(index, b"<> \t") {
            index += 1;
        }
        while index < source.len() && !is_bare(index, b"<> \t") {
            index += 1;
        }
    }
    remaining
}

/// Returns one command's program, and the arguments that this program will see.
fn words_of(source: &[u8]) -> Vec<BString> {
    // A leading `@` only turns off the echo.
    let source = source.trim_start_with(|c| c.is_ascii_whitespace() || c == '@');
    let is_blank = |(byte, role): (&u8, Role)| role == Role::Bare && byte.is_ascii_whitespace();
    let length = source.iter().zip(roles(source)).position(is_blank).unwrap_or(source.len());
    let (program, args) = source.split_at(length);
    if program.is_empty() {
        return Vec::new();
    }
    let mut unescaped = without_escapes(args);
    // A batch file has its arguments read a second time, so npm and cross-spawn escape them twice.
    if args.contains_str("^^^") {
        unescaped = without_escapes(&unescaped);
    }
    let mut words = vec![without_escapes(program).replace("\"", "").into()];
    words.extend(split_arguments(&unescaped));
    words
}

fn without_escapes(text: &[u8]) -> Vec<u8> {
    text.iter().zip(roles(text)).filter(|(_, role)| *role != Role::Escape).map(|(byte, _)| *byte).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_carets_and_redirections_do_not_split_a_command() {
        for (line, words) in [
            (r#""C:\a b\t.cmd" "x&y" z^|z 2>&1 >"a b.log" <nul"#, &[r"C:\a b\t.cmd", "x&y", "z|z"][..]),
            (r#"C:\a^ b\t.cmd ^"-y^" ^"p^ q^&r^""#, &[r"C:\a b\t.cmd", "-y", "p q&r"]),
            (r#"t ^^^"C:\a^^^ b^^^" p@^^^^1"#, &["t", r"C:\a b", "p@^1"]),
            ("@call t it's 2 2>nul", &["t", "it's", "2"]),
        ] {
            let command = main_command(line.as_bytes(), &[]).unwrap();
            assert_eq!(command.words, words, "{line}");
            assert!(command.is_alone, "{line}");
        }
    }

    #[test]
    fn the_last_of_a_list_runs_where_cd_went() {
        let line = br#"cd /D C:\a b&& set "A=1 2"& first || second x | FINDSTR.exe y & exit 0"#;
        let expected = ShellCommand {
            words: vec!["second".into(), "x".into()],
            assignments: vec!["A=1 2".into()],
            dir: Some(r"C:\a b".into()),
            is_alone: false,
        };
        assert_eq!(main_command(line, &["findstr".to_owned()]), Some(expected));
    }
}
