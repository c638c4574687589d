//! Parses a config in any syntax into one JSON tree. A parser's message may quote a secret from the file, and is
//! never shown.
//!
//! A file that cannot be parsed gives a `Refusal` instead: the line, and a reason that is safe to show.

use std::borrow::Cow;
use std::path::Path;

use jsonc_parser::errors::{ParseError, ParseErrorKind};
use serde_json::{Value, json};
use serde_saphyr::Error as YamlError;
use serde_saphyr::budget::BudgetBreach;
use toml_parser::lexer::TokenKind;

use super::{crushrc, json};
use crate::files::{self, Refusal};
use crate::model::text;

/// A host may keep its history in the same JSON file as its servers, so this limit is the larger one.
const JSON_LIMIT_MIB: u64 = 128;
const OTHER_LIMIT_MIB: u64 = 4;
const MAX_DEPTH: usize = 64;
const MAX_VALUES: usize = 250_000;
const MAX_YAML_TEXT_MIB: usize = 64;

/// The syntax of a config.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Syntax {
    /// JSON, with comments, trailing commas and the rest of JSON5.
    Json,
    Toml,
    Yaml,
    /// YAML between two `---` lines at the top of a Markdown file.
    FrontMatter,
    /// Crush's Bash script.
    Crushrc,
    /// The file's name implies no syntax, so `detected` guesses one from the text.
    Unknown,
}

impl Syntax {
    /// The syntax that the file's name implies.
    pub fn of(path: &Path) -> Self {
        let name = text::readable_path(path.file_name().unwrap_or_default()).to_ascii_lowercase();
        match name.rsplit('.').next().unwrap_or_default() {
            "json" | "jsonc" | "json5" | "code-workspace" => Self::Json,
            "toml" => Self::Toml,
            "yaml" | "yml" => Self::Yaml,
            "md" => Self::FrontMatter,
            "crushrc" => Self::Crushrc,
            _ => Self::Unknown,
        }
    }

    /// This syntax or, if it is `Unknown`, the one that the text seems to have.
    pub fn detected(self, text: &str) -> Self {
        if self != Self::Unknown {
            return self;
        }
        if text.trim_start().starts_with(['{', '/']) {
            return Self::Json;
        }
        if toml(text).is_ok() { Self::Toml } else { Self::Yaml }
    }

    /// The size of the largest file that is read.
    pub fn limit_mib(self) -> u64 {
        if self == Self::Json { JSON_LIMIT_MIB } else { OTHER_LIMIT_MIB }
    }

    /// What stands between a key and its value.
    pub fn assignment(self) -> &'static str {
        if self == Self::Toml { " = " } else { ": " }
    }
}

/// Parses a config's text. Of JSON, only what lies at the key paths `keys` is built.
pub fn parse<'a>(text: impl Into<Cow<'a, str>>, syntax: Syntax, keys: &[String]) -> Result<Value, Refusal> {
    let text = text.into();
    let document = match syntax.detected(&text) {
        Syntax::Json => json::parse(text, keys, MAX_VALUES).map_err(json_refusal)?,
        Syntax::Toml => toml(&text)?,
        Syntax::Yaml | Syntax::Unknown => yaml(&text)?,
        Syntax::FrontMatter => markdown(&text)?,
        Syntax::Crushrc => crushrc::parse(&text),
    };
    if is_deeper_than(&document, MAX_DEPTH) {
        return Err(Refusal::new(too_deep()));
    }
    Ok(document)
}

fn is_deeper_than(value: &Value, depth: usize) -> bool {
    let exceeds = |inner: &Value| depth == 0 || is_deeper_than(inner, depth - 1);
    match value {
        Value::Array(items) => items.iter().any(exceeds),
        Value::Object(map) => map.values().any(exceeds),
        _ => false,
    }
}

fn invalid(syntax: &str, cause: Option<&str>) -> String {
    format!("is not valid {syntax}{}", cause.map(|cause| format!(": {cause}")).unwrap_or_default())
}

fn too_deep() -> String {
    format!("is nested deeper than the limit of {MAX_DEPTH}")
}

fn too_many_values() -> String {
    format!("holds more than the limit of {MAX_VALUES} values")
}

fn json_refusal(error: ParseError) -> Refusal {
    let why = match error.kind() {
        ParseErrorKind::NestingDepthExceeded => too_deep(),
        ParseErrorKind::Custom(_) if json::has_too_many_values(&error) => too_many_values(),
        ParseErrorKind::Custom(_) => "is not valid JSON".to_owned(),
        // The other kinds print as fixed phrases, which quote nothing from the file.
        kind => invalid("JSON", Some(&kind.to_string().to_lowercase())),
    };
    Refusal { line: Some(error.line_display()), why }
}

pub fn toml(text: &str) -> Result<Value, Refusal> {
    toml::from_str(text).map_err(|error| {
        let line = error.span().map(|span| files::line_at(text, span.start));
        let has_lone_cr = text.lines().any(|line| line.contains('\r'));
        let hint =
            has_lone_cr.then_some("a line ends in CR alone").or_else(|| files::hint_for_line(text, line?));
        Refusal { line, why: if toml_depth(text) > MAX_DEPTH { too_deep() } else { invalid("TOML", hint) } }
    })
}

/// How deeply the text's brackets nest. The parser's error does not distinguish deep nesting from bad syntax.
fn toml_depth(text: &str) -> usize {
    let (mut depth, mut deepest) = (0_usize, 0);
    for lexeme in toml_parser::Source::new(text).lex() {
        match lexeme.kind() {
            TokenKind::LeftSquareBracket | TokenKind::LeftCurlyBracket => depth += 1,
            TokenKind::RightSquareBracket | TokenKind::RightCurlyBracket => depth = depth.saturating_sub(1),
            _ => {}
        }
        deepest = deepest.max(depth);
    }
    deepest
}

fn yaml(text: &str) -> Result<Value, Refusal> {
    // An argument such as `no` or `007` must stay the word that it is.
    let options = serde_saphyr::options! {
        strict_booleans: true,
        leading_zero_numbers_as_strings: true,
        duplicate_keys: serde_saphyr::DuplicateKeyPolicy::LastWins,
        non_finite_float_policy: serde_saphyr::NonFiniteFloatPolicy::AsString,
        with_snippet: false,
        budget: serde_saphyr::budget! {
            enforce_alias_anchor_ratio: false,
            max_depth: MAX_DEPTH,
            max_nodes: MAX_VALUES,
            max_aliases: MAX_VALUES,
            max_anchors: MAX_VALUES,
            max_merge_keys: MAX_VALUES,
            max_total_scalar_bytes: MAX_YAML_TEXT_MIB << 20,
        },
    };
    serde_saphyr::from_str_with_options(text, options).map_err(|error| {
        let line = error.location().and_then(|location| usize::try_from(location.line()).ok());
        Refusal { line, why: yaml_fault(&error, line.and_then(|line| yaml_hint(text, line))) }
    })
}

/// What is likely to be wrong at the line that the parser has refused.
fn yaml_hint(text: &str, line: usize) -> Option<&'static str> {
    let refused = text.lines().nth(line.checked_sub(1)?)?;
    if refused.trim_start_matches(' ').starts_with('\t') {
        return Some("a tab is used to indent");
    }
    // With a no-break space after its colon, `key: value` is one scalar. The parser then fails only on the next line.
    files::hint_for_line(text, line).or_else(|| files::hint_for_line(text, line - 1))
}

/// Describes a YAML error without quoting the file.
fn yaml_fault(error: &YamlError, hint: Option<&str>) -> String {
    match error {
        YamlError::AliasError { error, .. } => yaml_fault(error, hint),
        YamlError::Budget { breach: BudgetBreach::Depth { .. }, .. }
        | YamlError::AliasReplayStackDepthExceeded { .. } => too_deep(),
        YamlError::Budget { breach: BudgetBreach::ScalarBytes { .. }, .. } => {
            format!("holds more than the limit of {MAX_YAML_TEXT_MIB} MiB of text, with its aliases expanded")
        }
        YamlError::Budget { .. } | YamlError::AliasReplayLimitExceeded { .. } => {
            too_many_values() + ", with its aliases expanded"
        }
        _ => invalid("YAML", hint),
    }
}

/// Parses the front matter of a Markdown file.
fn markdown(text: &str) -> Result<Value, Refusal> {
    // Unclosed front matter may be half saved, and null marks the config as blank. A file with no servers gives `{}`.
    if text.starts_with("---") && front_matter_end(text).is_none() {
        return Ok(Value::Null);
    }
    let matter = front_matter(text);
    if matter.is_empty() { Ok(json!({})) } else { yaml(matter) }
}

/// Returns the front matter with its opening `---`, so that line numbers stay the file's.
///
/// Hosts accept front matter that is not YAML, so the result is empty unless it mentions `mcpServers`.
pub fn front_matter(text: &str) -> &str {
    let matter = front_matter_end(text).map(|offset| &text[..offset]);
    matter.filter(|matter| matter.contains("mcpServers")).unwrap_or_default()
}

/// Where the closing `---` starts. As in YAML, a CR alone ends a line too.
fn front_matter_end(text: &str) -> Option<usize> {
    if !text.starts_with("---") {
        return None;
    }
    text.match_indices("---").map(|(start, _)| start).find(|&start| text[..start].ends_with(['\n', '\r']))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_extension_in_capitals_names_the_same_syntax() {
        assert_eq!(Syntax::of(Path::new("AGENT.MD")), Syntax::FrontMatter);
    }

    #[test]
    fn yaml_words_stay_words() {
        assert_eq!(yaml("args: [no, on, 007, 8080]").unwrap(), json!({"args": ["no", "on", "007", 8080]}));
    }
}
