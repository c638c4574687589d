//! The globs of options, of configs and of the rules.

use itertools::Itertools;
use serde::Deserialize;

/// Matches a whole text, literally or as a glob in which `*` also crosses `/`.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct Glob {
    text: String,
    pattern: Option<glob::Pattern>,
}

impl Glob {
    pub fn new(text: &str) -> Self {
        if !text.contains(['*', '?', '[']) {
            return Self { text: text.to_owned(), pattern: None };
        }
        // The crate reserves `**` for whole path components.
        let single_stars: String = text.chars().dedup_by(|a, b| (*a, *b) == ('*', '*')).collect();
        Self { text: text.to_owned(), pattern: glob::Pattern::new(&single_stars).ok() }
    }

    pub fn exactly(text: &str) -> Self {
        Self::new(&glob::Pattern::escape(text))
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub fn is_literal(&self) -> bool {
        self.pattern.is_none()
    }

    pub fn matches(&self, text: &str) -> bool {
        self.text == text || self.pattern.as_ref().is_some_and(|pattern| pattern.matches(text))
    }

    pub fn matches_any(&self, texts: impl IntoIterator<Item = impl AsRef<str>>) -> bool {
        texts.into_iter().any(|text| self.matches(text.as_ref()))
    }
}

impl TryFrom<String> for Glob {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        if text.trim().is_empty() { Err("the value is empty") } else { Ok(Self::new(&text)) }
    }
}

pub fn any_matches(globs: &[Glob], text: &str) -> bool {
    globs.iter().any(|glob| glob.matches(text))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn globs_match_whole_names() {
        assert!(Glob::new("*").matches("@scope/name"));
        assert!(Glob::new("mcp-**-[gt]i*").matches("mcp-server-git"));
        assert!(Glob::new("odd[").matches("odd["));
        assert!(!Glob::new("mcp-server-git").matches("mcp-server-github"));
    }
}
