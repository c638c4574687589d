//! Splits a Windows command line into words, and joins words into one.
//!
//! Windows gives a process one string. Nearly every program splits it as the C runtime does. cmd.exe does not: what
//! follows its `/c` is a command string, like that of `sh -c`, and stays one word here.

use bstr::{BString, ByteSlice};

use super::windows_path::has_program_extension;

const BLANKS: [char; 2] = [' ', '\t'];

/// Returns the words of a command line.
///
/// For cmd.exe they are the program, its switches up to `/c` or `/k`, and the command string without the quotes that
/// cmd removes from around it.
#[cfg_attr(not(windows), allow(dead_code))]
pub fn split(line: &str) -> Vec<BString> {
    let line = line.trim_start_matches(BLANKS);
    if line.is_empty() {
        return Vec::new();
    }
    let (program, rest) = split_program(line);
    let args = if is_cmd(&program) { split_cmd_arguments(rest) } else { None };
    let mut words = vec![program.into()];
    words.extend(args.unwrap_or_else(|| split_arguments(rest.as_bytes())));
    words
}

/// Whether the word names cmd.exe.
pub fn is_cmd(program: &str) -> bool {
    let name = program.rsplit(['/', '\\']).next().unwrap_or(program);
    name.eq_ignore_ascii_case("cmd") || name.eq_ignore_ascii_case("cmd.exe")
}

/// Returns the first word and the rest of the line. In the first word, a backslash escapes nothing.
fn split_program(line: &str) -> (String, &str) {
    let mut program = String::new();
    let mut is_quoted = false;
    for (index, character) in line.char_indices() {
        // cmd also takes `cmd/c`.
        let starts_switch = character == '/' && is_cmd(&program) && line[index..].find(BLANKS) == Some(2);
        if character == '"' {
            is_quoted = !is_quoted;
        } else if !is_quoted && (BLANKS.contains(&character) || starts_switch) {
            return (program, &line[index..]);
        } else {
            program.push(character);
        }
    }
    (program, "")
}

/// Splits the arguments after a program's name by the C runtime's rules.
pub fn split_arguments(text: &[u8]) -> Vec<BString> {
    let mut words = Vec::new();
    let mut word: Option<BString> = None;
    let mut is_quoted = false;
    let mut bytes = text.iter().copied().peekable();
    while let Some(byte) = bytes.next() {
        if !is_quoted && BLANKS.contains(&char::from(byte)) {
            words.extend(word.take());
            continue;
        }
        let word = word.get_or_insert_default();
        match byte {
            b'\\' => {
                let count = 1 + std::iter::from_fn(|| bytes.next_if_eq(&b'\\')).count();
                let precedes_quote = bytes.peek() == Some(&b'"');
                word.extend(std::iter::repeat_n(b'\\', if precedes_quote { count / 2 } else { count }));
                if precedes_quote && count % 2 == 1 {
                    word.extend(bytes.next());
                }
            }
            b'"' if is_quoted && bytes.next_if_eq(&b'"').is_some() => word.push(b'"'),
            b'"' => is_quoted = !is_quoted,
            other => word.push(other),
        }
    }
    words.extend(word);
    words
}

/// Returns the text that `split_arguments` splits into these words.
pub fn join_arguments(words: &[BString]) -> BString {
    bstr::join(" ", words.iter().map(|word| quoted(word))).into()
}

/// Returns the word in quotes, if the C runtime would otherwise split or change it.
fn quoted(word: &[u8]) -> Vec<u8> {
    if !word.is_empty() && word.find_byteset(" \t\"").is_none() {
        return word.to_vec();
    }
    let mut text = vec![b'"'];
    let mut backslashes = 0;
    for &byte in word {
        if byte == b'"' {
            text.extend(std::iter::repeat_n(b'\\', backslashes + 1));
        }
        backslashes = if byte == b'\\' { backslashes + 1 } else { 0 };
        text.push(byte);
    }
    text.extend(std::iter::repeat_n(b'\\', backslashes));
    text.push(b'"');
    text
}

/// Returns cmd's switches and its command string. `None` if no switch announces a command string.
fn split_cmd_arguments(text: &str) -> Option<Vec<BString>> {
    let mut words: Vec<BString> = Vec::new();
    let mut rest = text.trim_start_matches(BLANKS);
    loop {
        let letters = rest.strip_prefix('/')?;
        // `/r` is an old spelling of `/c`. Neither needs a blank after it.
        if let Some(command) = letters.strip_prefix(['c', 'C', 'k', 'K', 'r', 'R']) {
            let always_strips = words.iter().any(|switch| switch.eq_ignore_ascii_case(b"/s"));
            let command = command.trim_matches(BLANKS);
            let keeps_quotes = !always_strips && quotes_only_a_program(command);
            words.push(rest[.."/c".len()].into());
            words.push(if keeps_quotes { command.into() } else { without_outer_quotes(command).into() });
            return Some(words);
        }
        let (switch, after) = rest.split_at(letters.find([' ', '\t', '/']).map_or(rest.len(), |at| at + 1));
        words.push(switch.into());
        rest = after.trim_start_matches(BLANKS);
    }
}

/// Whether the command string's only pair of quotes is around a program's path, in which case cmd keeps it. cmd looks
/// for the file; this goes by the text.
fn quotes_only_a_program(command: &str) -> bool {
    let Some((inside, after)) = command.strip_prefix('"').and_then(|rest| rest.split_once('"')) else {
        return false;
    };
    if after.contains('"') || inside.contains(['&', '<', '>', '(', ')', '@', '^', '|']) {
        return false;
    }
    let Some((first, _)) = inside.split_once(BLANKS) else { return false };
    // `"C:\a b\npx.cmd"` is one path, and `"C:\node.exe C:\b.exe"` is a command with an argument.
    let is_one_path =
        first.contains(['/', '\\']) && !inside.rsplit(BLANKS).skip(1).any(has_program_extension);
    is_one_path && (has_program_extension(inside) || !after.is_empty())
}

/// Removes quotes as cmd does: if the command string starts with a quote, that one and the last one, wherever it is.
fn without_outer_quotes(command: &str) -> String {
    let Some(rest) = command.strip_prefix('"') else { return command.to_owned() };
    rest.rsplit_once('"').map_or(rest.to_owned(), |(inside, after)| format!("{inside}{after}"))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_line_is_split_as_the_c_runtime_does() {
        for (line, words) in [
            ("", &[][..]),
            (r#""C:\Program Files\a.exe"  b	"c d" """#, &[r"C:\Program Files\a.exe", "b", "c d", ""]),
            (r#""C:\a\" b"#, &[r"C:\a\", "b"]),
            (r#"p a\\b d"e f"g h"#, &["p", r"a\\b", "de fg", "h"]),
            (r#"p a\\\"b c d"#, &["p", r#"a\"b"#, "c", "d"]),
            (r#"p a\\\\"b c" d"#, &["p", r"a\\b c", "d"]),
            (r#"p a"b"" c d"#, &["p", r#"ab" c d"#]),
            (r#"p "é ^& 'x"#, &["p", "é ^& 'x"]),
            (r"C:/Git/cmd/git.exe /c a b", &["C:/Git/cmd/git.exe", "/c", "a", "b"]),
        ] {
            assert_eq!(split(line), words, "{line}");
        }
    }

    #[test]
    fn the_command_string_of_cmd_stays_one_word() {
        for (line, words) in [
            (
                r#"cmd.exe /d /e:on /s /c ""C:\a b\npx.cmd" "-y" "p"""#,
                &["cmd.exe", "/d", "/e:on", "/s", "/c", r#""C:\a b\npx.cmd" "-y" "p""#][..],
            ),
            (r#"CMD /D/S/C"npx ^"-y^" ^"p^"""#, &["CMD", "/D", "/S", "/C", r#"npx ^"-y^" ^"p^""#]),
            (r#"cmd/c a "b c" && d"#, &["cmd", "/c", r#"a "b c" && d"#]),
            (r#"cmd /c "C:\a b\npx.cmd" -y p"#, &["cmd", "/c", r#""C:\a b\npx.cmd" -y p"#]),
            (r#"cmd /c "C:\a b\run.bat""#, &["cmd", "/c", r#""C:\a b\run.bat""#]),
            (r#"cmd /c "C:\n\node.exe C:\b.exe""#, &["cmd", "/c", r"C:\n\node.exe C:\b.exe"]),
            (r#"cmd /c "npx -y p" 2>nul"#, &["cmd", "/c", "npx -y p 2>nul"]),
            ("cmd /k a b", &["cmd", "/k", "a b"]),
            ("cmd /q /é", &["cmd", "/q", "/é"]),
        ] {
            assert_eq!(split(line), words, "{line}");
        }
    }

    proptest! {
        #![proptest_config(crate::tests::properties::seeded(2000))]

        #[test]
        fn joined_words_split_into_the_same_words(words in prop::collection::vec(r#"[aé \t"\\]{0,6}"#, 0..4)) {
            let words: Vec<BString> = words.into_iter().map(BString::from).collect();
            prop_assert_eq!(split_arguments(&join_arguments(&words)), words);
        }

        #[test]
        fn any_line_of_cmd_starts_with_cmd(rest in r#"[/cské "\\^&.]{0,12}"#) {
            prop_assert_eq!(&split(&format!("cmd {rest}"))[0], "cmd");
        }
    }
}
