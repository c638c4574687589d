//! Puts text into the XML templates of launchd and Task Scheduler, and takes it out again.

/// The characters that are escaped, each with its XML entity.
///
/// `&` comes first, since the other entities contain one. `{` is escaped so that no path is taken for a placeholder.
const ENTITIES: [(&str, &str); 4] = [("&", "&amp;"), ("<", "&lt;"), (">", "&gt;"), ("{", "&#123;")];

pub fn escaped(value: &str) -> String {
    ENTITIES.iter().fold(value.to_owned(), |text, (plain, entity)| text.replace(plain, entity))
}

pub fn unescaped(value: &str) -> String {
    ENTITIES.iter().rev().fold(value.to_owned(), |text, (plain, entity)| text.replace(entity, plain))
}

/// Returns the text between the first `opening` and the next `closing`.
pub fn between<'a>(text: &'a str, opening: &str, closing: &str) -> Option<&'a str> {
    Some(text.split_once(opening)?.1.split_once(closing)?.0)
}
