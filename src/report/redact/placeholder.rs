//! Placeholders in a config's words, such as `${HOME}`. A placeholder is no secret, but its default may be one.

use super::forms::{
    consists_of, is_path, is_secret_name, is_small_number, is_upper_case, looks_like_credential,
};
use crate::config::Rules;
use crate::model::Platform;
use crate::model::secret::{MASK, looks_like_key};

/// The most bytes that are searched for a closing brace. Without a limit, `${${${...` would take quadratic time.
const LONGEST_PLACEHOLDER: usize = 256;
/// The prefixes that a name may have, as in `${env:HOME}`. Any other colon may start a value, as in
/// `${TOKEN:abc}`, so such text is no placeholder unless it has the form `${NAME:-default}`.
const NAMESPACES: [&str; 5] = ["env:", "input:", "config:", "command:", "workspaceFolder:"];

/// One word, taken apart into its placeholders and the text around them.
pub struct Template {
    /// The word without its placeholders. Only this part still has to be judged.
    pub literal: String,
    /// The whole word, with each default hidden unless it is harmless.
    pub shown: String,
    /// Whether the word has a default that is shown, or a `$NAME` without braces. After `--password`, either may be
    /// the password.
    pub may_be_password: bool,
}

/// The placeholder at the start of a text.
struct Placeholder<'a> {
    /// The whole placeholder, such as `${PORT:-80}`.
    written: &'a str,
    name: &'a str,
    default: Option<&'a str>,
}

impl Template {
    pub fn of(word: &str, rules: &Rules) -> Self {
        let mut template = Self { literal: String::new(), shown: String::new(), may_be_password: false };
        let mut rest = word;
        while let Some(character) = rest.chars().next() {
            if let Some(placeholder) = Placeholder::at_start_of(rest, rules) {
                template.add(&placeholder, rules);
                rest = &rest[placeholder.written.len()..];
            } else {
                template.literal.push(character);
                template.shown.push(character);
                rest = &rest[character.len_utf8()..];
            }
        }
        template
    }

    /// Appends a placeholder to `shown`, with its default masked unless that is harmless.
    fn add(&mut self, placeholder: &Placeholder<'_>, rules: &Rules) {
        let Placeholder { written, name, default } = *placeholder;
        let Some(default) = default.filter(|default| !default.is_empty()) else {
            self.may_be_password |= !written.ends_with('}');
            self.shown += written;
            return;
        };
        let is_harmless = (is_small_number(default) || is_path(default))
            && !looks_like_credential(default, rules)
            && !is_secret_name(name, rules);
        self.may_be_password |= is_harmless;
        self.shown += &format!("${{{name}:-{}}}", if is_harmless { default } else { MASK });
    }
}

impl<'a> Placeholder<'a> {
    /// Parses `${NAME}`, `{env:NAME}`, `{file:PATH}`, `$NAME` or, on Windows, `%NAME%` at the start of `text`.
    fn at_start_of(text: &'a str, rules: &Rules) -> Option<Self> {
        if text.starts_with("${") || text.starts_with("{env:") || text.starts_with("{file:") {
            return Self::in_braces(text, rules);
        }
        if Platform::NATIVE.is_windows()
            && let Some((name, _)) = text.strip_prefix('%').and_then(|rest| rest.split_once('%'))
        {
            let is_variable = !name.is_empty() && is_upper_case(name);
            return is_variable.then(|| Self { written: &text[..name.len() + 2], name, default: None });
        }
        let after_dollar = text.strip_prefix('$')?;
        let name = after_dollar.split(|c: char| !c.is_alphanumeric() && c != '_').next()?;
        if name.is_empty() || !is_upper_case(name) {
            return None;
        }
        Some(Self { written: &text[..=name.len()], name, default: None })
    }

    fn in_braces(text: &'a str, rules: &Rules) -> Option<Self> {
        let open = text.find('{')?;
        let close = closing_brace(text)?;
        let inside = &text[open + 1..close];
        let (name, default) = match inside.split_once(":-") {
            Some((name, default)) => (name, Some(default)),
            None => (inside, None),
        };
        if !is_name(name) || name.split([':', '.', '/']).any(|part| looks_like_credential(part, rules)) {
            return None;
        }
        Some(Self { written: &text[..=close], name, default })
    }
}

/// Returns the position of the `}` that matches the first `{`.
fn closing_brace(text: &str) -> Option<usize> {
    let mut depth = 0;
    for (index, byte) in text.bytes().take(LONGEST_PLACEHOLDER).enumerate() {
        match byte {
            b'{' => depth += 1,
            b'}' if depth == 1 => return Some(index),
            b'}' => depth -= 1,
            _ => {}
        }
    }
    None
}

/// Whether the text between the braces is only a name. In `${TOKEN-x}` and `${TOKEN:=x}` it also holds a value, which
/// may be a secret.
fn is_name(inside: &str) -> bool {
    if let Some(path) = inside.strip_prefix("file:") {
        return is_path(path);
    }
    if let Some(name) = NAMESPACES.iter().find_map(|namespace| inside.strip_prefix(namespace)) {
        return consists_of(name, "_.-");
    }
    // The inner braces and spaces are those of `${{ secrets.KEY }}`.
    let name = inside.trim_matches(['{', '}', ' ']);
    // `${/}` is VS Code's path separator.
    name == "/" || (!name.is_empty() && consists_of(name, "_.") && !looks_like_key(name))
}
