//! Turns a config in any syntax into one JSON tree. A parser's message may quote the file, and is never shown.

use std::borrow::Cow;
use std::path::Path;

use jsonc_parser::errors::{ParseError, ParseErrorKind};
use serde_json::{Map, Value, json};
use serde_saphyr::Error as YamlError;
use serde_saphyr::budget::BudgetBreach;
use toml_parser::lexer::TokenKind;

use super::json;
use crate::files::{self, Refusal};
use crate::model::text;

const JSON_LIMIT_MIB: u64 = 128;
const OTHER_LIMIT_MIB: u64 = 4;
const MAX_DEPTH: usize = 64;
const MAX_VALUES: usize = 250_000;
const MAX_YAML_TEXT_MIB: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Syntax {
    /// With comments, trailing commas and the rest of JSON5.
    Json,
    Toml,
    Yaml,
    FrontMatter,
    Crushrc,
    Unknown,
}

impl Syntax {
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

    /// The text decides where the file's name does not.
    pub fn settled(self, text: &str) -> Self {
        match self {
            Self::Unknown if text.trim_start().starts_with(['{', '/']) => Self::Json,
            Self::Unknown if toml(text).is_ok() => Self::Toml,
            Self::Unknown => Self::Yaml,
            known => known,
        }
    }

    pub fn limit_mib(self) -> u64 {
        if self == Self::Json { JSON_LIMIT_MIB } else { OTHER_LIMIT_MIB }
    }

    /// What stands between a key and its value.
    pub fn assignment(self) -> &'static str {
        if self == Self::Toml { " = " } else { ": " }
    }
}

/// `keys` are all the key paths that anyone will ask this document for.
pub fn parse<'a>(text: impl Into<Cow<'a, str>>, syntax: Syntax, keys: &[String]) -> Result<Value, Refusal> {
    let text = text.into();
    let document = match syntax.settled(&text) {
        Syntax::Json => json::parse(text, keys, MAX_VALUES).map_err(json_refusal)?,
        Syntax::Toml => toml(&text)?,
        Syntax::Yaml | Syntax::Unknown => yaml(&text)?,
        // Null stands for a file that may be half saved. Prose with no servers is not one.
        Syntax::FrontMatter if text.starts_with("---") && front_matter_end(&text).is_none() => Value::Null,
        Syntax::FrontMatter if front_matter(&text).is_empty() => json!({}),
        Syntax::FrontMatter => yaml(front_matter(&text))?,
        Syntax::Crushrc => crushrc(&text),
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
        _ if json::has_too_many_values(&error) => too_many_values(),
        ParseErrorKind::Custom(_) => "is not valid JSON".to_owned(),
        // The other kinds are fixed phrases.
        kind => invalid("JSON", Some(&kind.to_string().to_lowercase())),
    };
    Refusal { line: Some(error.line_display()), why }
}

fn toml(text: &str) -> Result<Value, Refusal> {
    toml::from_str(text).map_err(|error| {
        let line = error.span().map(|span| files::line_at(text, span.start));
        let has_lone_cr = text.lines().any(|line| line.contains('\r'));
        let slip =
            has_lone_cr.then_some("a line ends in CR alone").or_else(|| files::slip_on_line(text, line?));
        Refusal { line, why: if toml_depth(text) > MAX_DEPTH { too_deep() } else { invalid("TOML", slip) } }
    })
}

/// The parser's errors have no kinds, so the brackets are counted.
fn toml_depth(text: &str) -> usize {
    let (mut depth, mut deepest) = (0_usize, 0);
    for token in toml_parser::Source::new(text).lex() {
        match token.kind() {
            TokenKind::LeftSquareBracket | TokenKind::LeftCurlyBracket => depth += 1,
            TokenKind::RightSquareBracket | TokenKind::RightCurlyBracket => depth = depth.saturating_sub(1),
            _ => {}
        }
        deepest = deepest.max(depth);
    }
    deepest
}

/// Codex's `-c key=value`, whose value is a string if it is not TOML.
pub fn toml_overrides(overrides: &[String]) -> Result<Value, Refusal> {
    let line = |given: &String| {
        let (key, value) = given.split_once('=')?;
        [given.clone(), format!("{key}={}", json!(value))].into_iter().find(|line| toml(line).is_ok())
    };
    parse(overrides.iter().filter_map(line).collect::<Vec<_>>().join("\n"), Syntax::Toml, &[])
}

/// goose's `[NAME:][VARIABLE=VALUE]... COMMAND [ARGUMENT]...`.
pub fn command_line(line: &str) -> Result<Value, Refusal> {
    let is_name =
        |name: &str| name.len() > 1 && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
    let named = line.split_once(':').filter(|(name, rest)| is_name(name) && !rest.starts_with("//"));
    let (name, line) = named.unwrap_or(("mcp", line));
    let words = shlex::split(line).ok_or(Refusal::new("has a quote that is not closed"))?;
    let env: Vec<(&str, &str)> = words.iter().map_while(|word| word.split_once('=')).collect();
    let command = Some(&words[env.len()..]).filter(|command| !command.is_empty());
    Ok(json!({"mcpServers": {name: {"command": command, "env": Value::from_iter(env)}}}))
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
        Refusal { line, why: yaml_fault(&error, line.and_then(|line| yaml_slip(text, line))) }
    })
}

/// A space that is no space makes one word of a pair, which the parser notices only on the next line.
fn yaml_slip(text: &str, line: usize) -> Option<&'static str> {
    let refused = text.lines().nth(line.checked_sub(1)?)?;
    if refused.trim_start_matches(' ').starts_with('\t') {
        return Some("a tab is used to indent");
    }
    files::slip_on_line(text, line).or_else(|| files::slip_on_line(text, line - 1))
}

fn yaml_fault(error: &YamlError, slip: Option<&str>) -> String {
    match error {
        YamlError::AliasError { error, .. } => yaml_fault(error, slip),
        YamlError::Budget { breach: BudgetBreach::Depth { .. }, .. }
        | YamlError::AliasReplayStackDepthExceeded { .. } => too_deep(),
        YamlError::Budget { breach: BudgetBreach::ScalarBytes { .. }, .. } => {
            format!("holds more than the limit of {MAX_YAML_TEXT_MIB} MiB of text, with its aliases expanded")
        }
        YamlError::Budget { .. } | YamlError::AliasReplayLimitExceeded { .. } => {
            too_many_values() + ", with its aliases expanded"
        }
        _ => invalid("YAML", slip),
    }
}

/// Keeps the opening `---`, so that line numbers stay the file's. Hosts accept front matter that
/// is not YAML, so it is left alone unless it speaks of servers.
pub fn front_matter(text: &str) -> &str {
    let matter = front_matter_end(text).map(|end| &text[..end]);
    matter.filter(|matter| matter.contains("mcpServers")).unwrap_or_default()
}

/// Where the closing `---` starts. As in YAML, a CR alone ends a line too.
fn front_matter_end(text: &str) -> Option<usize> {
    text.starts_with("---").then_some(())?;
    text.match_indices("---").map(|(start, _)| start).find(|&start| text[..start].ends_with(['\n', '\r']))
}

/// A Bash script, which is never run: only its `mcp add` lines are read.
fn crushrc(text: &str) -> Value {
    let mut servers = Map::new();
    let joined = text.replace("\\\r\n", " ").replace("\\\n", " ");
    for words in joined.lines().filter_map(|line| text::split_shell_words(line.as_bytes())) {
        let [mcp, add, name, flags @ ..] = &words[..] else { continue };
        let values = |flag: &str| text::flag_values(flags, flag).map(text::readable).collect::<Vec<_>>();
        if mcp == "mcp" && add == "add" {
            let entry = json!({"command": values("--command").first(), "url": values("--url").first(), "args": values("--args")});
            servers.insert(text::readable(name), entry);
        }
    }
    json!({ "mcp": servers })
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
