//! The slips of pasting and saving that an editor does not show, and that a parser calls something else.

/// What is likely to be wrong on the line that a parser has refused. Lines count from 1.
pub fn slip_on_line(text: &str, line: usize) -> Option<&'static str> {
    let line = text.lines().nth(line.checked_sub(1)?)?;
    if line.starts_with("```") {
        Some("there is a Markdown code fence")
    } else if line.contains(|c: char| c.is_whitespace() && !c.is_ascii()) {
        Some("there is a no-break or other unusual space")
    } else if line.contains(['“', '”', '‘', '’']) {
        Some("there are curly quotes")
    } else {
        None
    }
}
