//! Finds the main command in a shell's command string, without running anything.
//!
//! In `sh -c 'cd /app && node a.js | tee log'` that is `node a.js`, which then counts as the shell's program.

use bstr::{BString, ByteSlice};

use crate::model::text::{self, has};

/// The main command of a command string.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct ShellCommand {
    pub words: Vec<BString>,
    /// The `NAME=value` words before the command.
    pub assignments: Vec<BString>,
    /// The folder of the last `cd`.
    pub dir: Option<BString>,
    /// Whether the string holds no other command.
    pub is_alone: bool,
}

/// Returns the last command, not counting the `filters` that its output is piped through, nor `exit` and `wait`.
pub fn main_command(line: &[u8], filters: &[String]) -> ShellCommand {
    let segments = split_list(line);
    let mut command = ShellCommand { is_alone: segments.len() == 1, ..ShellCommand::default() };
    for Segment { source, is_piped_into } in segments {
        let mut words = without_redirections(
            text::split_shell_words(source).unwrap_or_else(|| text::split_at_spaces(source)),
        );
        let program = words.first().and_then(|first| first.rsplit_str("/").next()).unwrap_or_default();
        if (is_piped_into && has(filters, program)) || has(&["exit", "wait"], program) {
            continue;
        }
        let assignments = words.iter().take_while(|word| is_assignment(word)).count();
        command.assignments = words.drain(..assignments).collect();
        if words.len() == 2 && words[0] == "cd" {
            command.dir = Some(words[1].clone());
        }
        command.words = words;
    }
    // `if a; then b; fi` ends in `fi`, which is no program, and would match every other line that ends so. The whole
    // line is added as its argument, so that an entry matches only a shell with that very line.
    if command.words.first().is_some_and(|first| has(&["fi", "done", "esac", "}", ")"], first)) {
        command.words.push(line.into());
    }
    command
}

/// Whether the word has the form `NAME=value`.
fn is_assignment(word: &[u8]) -> bool {
    let Some((name, _)) = word.split_once_str("=") else { return false };
    name.first().is_some_and(|first| !first.is_ascii_digit())
        && name.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

/// The text of one command in a list or a pipeline.
struct Segment<'a> {
    source: &'a [u8],
    is_piped_into: bool,
}

/// Splits the line at each `;`, `&`, `|` and newline outside quotes.
fn split_list(line: &[u8]) -> Vec<Segment<'_>> {
    let segment = |range: std::ops::Range<usize>| {
        let before = &line[..range.start];
        Segment { source: &line[range], is_piped_into: before.ends_with(b"|") && !before.ends_with(b"||") }
    };
    let mut segments = Vec::new();
    let mut start = 0;
    let mut open_quote = None;
    let mut is_escaped = false;
    for (index, &byte) in line.iter().enumerate() {
        if is_escaped {
            is_escaped = false;
        } else if byte == b'\\' && open_quote != Some(b'\'') {
            is_escaped = true;
        } else if let Some(quote) = open_quote {
            if byte == quote {
                open_quote = None;
            }
        } else if b"'\"".contains(&byte) {
            open_quote = Some(byte);
        } else if b";&|\n".contains(&byte) && !is_in_redirection(line, index) {
            segments.push(segment(start..index));
            start = index + 1;
        }
    }
    segments.push(segment(start..line.len()));
    segments.retain(|segment| !segment.source.trim_ascii().is_empty());
    segments
}

/// Whether the byte at `index` is the `&` of `>&`, `<&` or `&>`.
fn is_in_redirection(line: &[u8], index: usize) -> bool {
    let follows_arrow = index > 0 && b"<>".contains(&line[index - 1]);
    line[index] == b'&' && (follows_arrow || line.get(index + 1) == Some(&b'>'))
}

/// Drops words such as `2>log`, and a bare `>` together with the file's name after it.
fn without_redirections(words: Vec<BString>) -> Vec<BString> {
    let mut remaining = Vec::new();
    let mut words = words.into_iter();
    while let Some(word) = words.next() {
        let operator = word.trim_start_with(|c| c.is_ascii_digit() || c == '&');
        if !matches!(operator.first(), Some(b'<' | b'>')) {
            remaining.push(word);
        } else if operator.find_not_byteset("<>").is_none() {
            words.next();
        }
    }
    remaining
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_and_redirections_do_not_split_a_command() {
        let command = main_command(b"A=1 tool 'a;b' \"c|d\" e\\&f > log 2>&1 &", &[]);
        assert_eq!(command.words, ["tool", "a;b", "c|d", "e&f"]);
        assert!(command.is_alone);
    }

    #[test]
    fn the_last_of_a_list_runs_where_cd_went() {
        let command =
            main_command(b"cd '/a b' && first; second | third | tee log; exit 0", &["tee".to_owned()]);
        assert_eq!(
            (command.words, command.dir, command.is_alone),
            (vec!["third".into()], Some("/a b".into()), false)
        );
    }
}
