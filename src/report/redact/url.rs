//! Hides the secrets in URLs: the login, the query, and a key in the host or the path.

use itertools::Itertools;

use super::forms::{
    built_in_rules, consists_of, has_capital, has_digit, is_secret_name, looks_like_credential,
};
use super::placeholder::Template;
use crate::config::Rules;
use crate::model::secret::{MASK, looks_like_key};
use crate::model::url::{PublicUrl, has_valid_port};

/// Redacts the URLs in a name or a sentence, and leaves its other words alone.
pub fn text(text: &str) -> String {
    text.split(' ').map(word_of_sentence).join(" ")
}

/// Redacts a word if it is a URL, and keeps the quotes and punctuation around it.
fn word_of_sentence(word: &str) -> String {
    let Some((before, _)) = word.split_once("://") else {
        // A URL without its scheme can still be recognised by its query.
        return match word.split_once('?') {
            Some((location, query)) if query.contains('=') => format!("{location}?{MASK}"),
            _ => word.to_owned(),
        };
    };
    let opening = &word[..before.len() - before.trim_start_matches(['\'', '"', '`', '(']).len()];
    let url = word[opening.len()..].trim_end_matches(['\'', '"', '`', ')', ',', '.', ':']);
    let closing = &word[opening.len() + url.len()..];
    let shown = built_in_rules().and_then(|rules| redact_url(url, rules));
    format!("{opening}{}{closing}", shown.as_deref().unwrap_or(MASK))
}

/// Returns a URL with its secrets masked, or `None` if the word is no URL.
pub fn redact_url(word: &str, rules: &Rules) -> Option<String> {
    // Placeholders' defaults are masked first, since they may hold any of the characters at which a URL is split.
    let word = Template::of(word, rules).shown;
    let (scheme, rest) = word.split_once("://")?;
    if !consists_of(scheme, "+:-") || scheme.len() >= 24 {
        return None;
    }
    let Some(url) = PublicUrl::split(scheme, rest) else { return Some(format!("{scheme}://{MASK}")) };
    let login = if url.had_login { "***@" } else { "" };
    let query = if url.had_query { "?***" } else { "" };
    Some(format!("{scheme}://{login}{}{}{query}", redact_host(url.host, rules), redact_path(url.path, rules)))
}

/// Hides each label of a host name that looks like a key.
fn redact_host(host: &str, rules: &Rules) -> String {
    let Template { literal, shown, .. } = Template::of(host, rules);
    if !consists_of(&literal, "-_.:[],") || !has_valid_port(&literal) {
        return MASK.to_owned();
    }
    let is_key = |label: &str| looks_like_key(label) || looks_like_credential(label, rules);
    shown.split('.').map(|label| if is_key(label) { MASK } else { label }).join(".")
}

/// Hides each path segment that looks like a key, or that follows a segment such as `token`.
fn redact_path(path: &str, rules: &Rules) -> String {
    let mut segments = Vec::new();
    let mut follows_secret_name = false;
    for segment in path.split('/') {
        let Template { literal, shown, may_be_password } = Template::of(segment, rules);
        let is_harmless = if follows_secret_name {
            literal.is_empty() && !may_be_password
        } else {
            is_harmless_segment(&literal, rules)
        };
        segments.push(if is_harmless { shown } else { MASK.to_owned() });
        // Zapier's keys follow `/s/`.
        follows_secret_name = literal == "s" || is_secret_name(&literal, rules);
    }
    segments.join("/")
}

/// Whether a path segment may be shown. A long one with a digit or a capital may be a generated ID that grants access.
fn is_harmless_segment(segment: &str, rules: &Rules) -> bool {
    let is_opaque = (segment.len() >= 12 && has_digit(segment) && !segment.contains('.'))
        || (segment.len() >= 20 && has_capital(segment));
    consists_of(segment, "-_.@~")
        && !is_opaque
        && !looks_like_key(segment)
        && !looks_like_credential(segment, rules)
}
