//! Finds the main command in a shell's command string, without running anything.

use bstr::{BString, ByteSlice};

use crate::model::text::{self, has};

#[derive(Debug, Default, PartialEq, Eq)]
pub struct ShellCommand {
    pub words: Vec<BString>,
    pub assignments: Vec<BString>,
    /// Where an earlier `cd` went.
    pub dir: Option<BString>,
    pub is_alone: bool,
}

/// The last command, not counting the `filters` that its output is piped through, nor a closing `exit`.
pub fn main_command(line: &[u8], filters: &[String]) -> ShellCommand {
    let parts = split_list(line);
    let mut command = ShellCommand { is_alone: parts.len() == 1, ..ShellCommand::default() };
    for (is_piped_into, part) in parts {
        let mut words = without_redirections(
            text::split_shell_words(part).unwrap_or_else(|| text::split_at_spaces(part)),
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
    command
}

pub fn is_assignment(word: &[u8]) -> bool {
    let Some((name, _)) = word.split_once_str("=") else { return false };
    name.first().is_some_and(|first| !first.is_ascii_digit())
        && name.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

/// Splits at `;`, `&`, `|` and line ends outside quotes, and tells which parts follow a pipe.
fn split_list(line: &[u8]) -> Vec<(bool, &[u8])> {
    let part = |start: usize, end: usize| {
        (line[..start].ends_with(b"|") && !line[..start].ends_with(b"||"), &line[start..end])
    };
    let (mut parts, mut start, mut quote, mut escaped) = (Vec::new(), 0, None, false);
    for (index, &byte) in line.iter().enumerate() {
        let is_redirection = byte == b'&'
            && (index > 0 && b"<>".contains(&line[index - 1]) || line.get(index + 1) == Some(&b'>'));
        match byte {
            _ if escaped => escaped = false,
            b'\\' if quote != Some(b'\'') => escaped = true,
            _ if quote.is_some() => quote = quote.filter(|&open| open != byte),
            b'\'' | b'"' => quote = Some(byte),
            b';' | b'&' | b'|' | b'\n' if !is_redirection => {
                parts.push(part(start, index));
                start = index + 1;
            }
            _ => {}
        }
    }
    parts.push(part(start, line.len()));
    parts.retain(|(_, part)| !part.trim_ascii().is_empty());
    parts
}

fn without_redirections(words: Vec<BString>) -> Vec<BString> {
    let mut kept = Vec::new();
    let mut words = words.into_iter();
    while let Some(word) = words.next() {
        let operator = word.trim_start_with(|c| c.is_ascii_digit() || c == '&');
        if !matches!(operator.first(), Some(b'<' | b'>')) {
            kept.push(word);
        } else if operator.find_not_byteset("<>").is_none() {
            words.next();
        }
    }
    kept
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
