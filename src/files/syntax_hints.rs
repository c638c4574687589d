//! Recognises copy-and-paste mistakes, such as curly quotes, that are hard to see and that a parser does not name.
//!
//! The hint is added to the error message for a config that cannot be parsed.

/// What is likely to be wrong on the line that a parser has refused. Lines count from 1.
pub fn hint_for_line(text: &str, line: usize) -> Option<&'static str> {
    let line = text.lines().nth(line.checked_sub(1)?)?;
    if line.starts_with("```") {
        Some("there is a Markdown code fence")
    } else if line.contains(|c: char| c.is_whitespace() && !c.is_ascii()) {
        Some("there is a no-break or other unusual space")
    } else if line.contains(['“', '”', '‘', '’']) {
        Some("there are curly quotes")
    } else if has_windows_path_in_double_quotes(line) {
        Some("a backslash between double quotes has to be doubled")
    } else {
        None
    }
}

/// Whether a double-quoted string on the line starts with a drive and a single backslash, as in `"C:\Users"`.
fn has_windows_path_in_double_quotes(line: &str) -> bool {
    line.as_bytes().windows(5).any(|five| matches!(five, [b'"', _, b':', b'\\', next] if *next != b'\\'))
}
