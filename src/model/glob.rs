//! The globs of options, of configs and of the rules.

use itertools::Itertools;
use serde::Deserialize;

use super::platform::Platform;
use super::windows_path;

/// A pattern that matches a whole text, literally or as a glob in which `*` also crosses `/`.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct Glob {
    text: String,
    /// The compiled glob. `None` if the text has no wildcard or is no valid glob, and so matches only itself.
    pattern: Option<glob::Pattern>,
    /// A piece of text that every match contains. Looking for it is much cheaper than trying the pattern.
    required: String,
    /// The glob in `loose` form, if it is to match other spellings too.
    loose: Option<Box<Self>>,
}

impl Glob {
    pub fn new(text: &str) -> Self {
        if !text.contains(['*', '?', '[']) {
            return Self { text: text.to_owned(), pattern: None, required: String::new(), loose: None };
        }
        // The crate reserves `**` for whole path components.
        let single_stars: String = text.chars().dedup_by(|a, b| (*a, *b) == ('*', '*')).collect();
        let pattern = glob::Pattern::new(&single_stars).ok();
        // On Windows the crate takes either slash for the other, so no slash is required.
        let before_brackets = text.split('[').next().unwrap_or_default();
        let longest = before_brackets.split(['*', '?', '/', '\\']).max_by_key(|piece| piece.len());
        Self { text: text.to_owned(), pattern, required: longest.unwrap_or_default().to_owned(), loose: None }
    }

    /// Returns a glob for this very text, with its wildcards escaped.
    pub fn exactly(text: &str) -> Self {
        Self::new(&glob::Pattern::escape(text))
    }

    /// Loosens this glob for a rule that spares, where matching too much is the safe error. On Windows it then matches
    /// in any case, with either slash, and with or without quotes and an extension such as `.exe`.
    pub fn for_sparing(self) -> Self {
        self.for_sparing_on(Platform::NATIVE)
    }

    fn for_sparing_on(self, platform: Platform) -> Self {
        Self { loose: platform.is_windows().then(|| Box::new(Self::new(&loose(&self.text)))), ..self }
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub fn is_literal(&self) -> bool {
        self.pattern.is_none()
    }

    pub fn matches(&self, text: &str) -> bool {
        self.text == text
            || self
                .pattern
                .as_ref()
                .is_some_and(|pattern| text.contains(&self.required) && pattern.matches(text))
            || self.loose.as_ref().is_some_and(|glob| glob.matches(&loose(text)))
    }

    pub fn matches_any(&self, texts: impl IntoIterator<Item = impl AsRef<str>>) -> bool {
        texts.into_iter().any(|text| self.matches(text.as_ref()))
    }
}

/// Returns a name or a command line without what differs between its spellings on Windows.
fn loose(text: &str) -> String {
    let text = windows_path::folded(&text.replace(['"', '^'], ""));
    text.split_whitespace().map(windows_path::without_program_extension).join(" ")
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

    #[test]
    fn on_windows_a_glob_that_spares_matches_any_spelling() {
        for (glob, text) in [
            ("Notes-MCP.exe", "notes-mcp"),
            ("node", "NODE.EXE"),
            (r"*\My App\server.js*", "node c:/my app//server.js --stdio"),
            (r#""C:\Program Files\nodejs\node.exe" a.js"#, r"C:\Program Files\nodejs\node a.js"),
            ("*npx -y notes*", r#"cmd /c npx.cmd ^"-y^" ^"notes^""#),
        ] {
            assert!(Glob::new(glob).for_sparing_on(Platform::Windows).matches(text), "{glob}");
            assert!(!Glob::new(glob).for_sparing_on(Platform::Unix).matches(text), "{glob}");
        }
        assert!(!Glob::new("notes.exe").for_sparing_on(Platform::Windows).matches("notes-mcp.exe"));
    }
}
