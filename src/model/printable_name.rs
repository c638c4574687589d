//! Decides whether a program's name is safe to print.
//!
//! The word that was taken for the program can be something else, such as a URL with a key in it, or the value of an
//! option that the rules do not know.
//!
//! Output then shows the innermost launcher's name instead, such as `npx`. In `npx --unknown Zq7wXr9tKm notes`, for
//! example, `Zq7wXr9tKm` may be the program or a token.

use super::launch::{Launch, ProgramKind};
use super::platform::Platform;
use super::secret::{is_command_line, looks_like_key};
use super::text::{has, name_words, readable};
use super::url::PublicUrl;
use super::windows_path;

impl Launch {
    /// The program's name or, if that may be a secret, its launcher's.
    pub fn printable_name(&self) -> &str {
        if !self.name_may_be_secret() {
            return &self.name;
        }
        self.through.last().map_or("unnamed", String::as_str)
    }

    /// Whether `name` may be a piece of something else: a URL's key, a whole command line or an option's value.
    pub fn name_may_be_secret(&self) -> bool {
        let program = readable(&self.program);
        if self.kind == ProgramKind::Package && program.starts_with(&format!("{} @ ", self.name)) {
            // In Python's `NAME @ URL`, the name is no part of the URL.
            return false;
        }
        if is_command_line(&program) {
            return self.script_stem().is_none() || self.name.contains(char::is_whitespace);
        }
        if let Some((scheme, rest)) = program.split_once("://") {
            return !self.is_named_by_url(scheme, rest);
        }
        self.has_unknown_option && self.may_be_an_options_value(&program)
    }

    /// Whether the name is that of a script or package in the URL's path.
    fn is_named_by_url(&self, scheme: &str, rest: &str) -> bool {
        if looks_like_key(&self.name) || self.name.contains([':', '@', '=']) {
            return false;
        }
        if self.script_stem().is_some() {
            return true;
        }
        let scheme = scheme.rsplit('@').next().unwrap_or(scheme);
        let is_in_path = PublicUrl::split(scheme, rest).is_some_and(|url| url.path.contains(&self.name));
        is_in_path && (self.kind == ProgramKind::Package || self.mentions_mcp())
    }

    /// Whether the program's word may really be the value of an unknown option. A word that has the shape of a
    /// program is not taken for one.
    fn may_be_an_options_value(&self, program: &str) -> bool {
        if looks_like_key(&self.name) {
            return true;
        }
        let is_path = ["/", "./", "../", "~/"].iter().any(|start| program.starts_with(start))
            || (Platform::NATIVE.is_windows() && windows_path::below_drive(program).is_some());
        let is_owner_and_name = self.name.contains('/') && !self.name.contains(char::is_uppercase);
        if is_path || is_owner_and_name || self.script_stem().is_some() || self.mentions_mcp() {
            return false;
        }
        // A dotted name, such as a Java class, is taken as the program if no other word could be.
        if !self.is_ambiguous && self.name.contains('.') {
            return false;
        }
        let is_lower_case_word = self.name.chars().all(|c| c.is_ascii_lowercase() || "-_.".contains(c));
        let follows_option = self.options.last().is_some_and(|last| last.starts_with(b"-"));
        !is_lower_case_word || (self.is_ambiguous && follows_option)
    }

    fn mentions_mcp(&self) -> bool {
        has(&name_words(&self.name), "mcp")
    }
}
