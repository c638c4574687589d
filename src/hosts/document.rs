//! Turns a config in any syntax into one JSON tree. A parser's message may quote the file, and is never shown.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::Path;

use jsonc_parser::errors::ParseErrorKind;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};
use serde_saphyr::Error as YamlError;
use serde_saphyr::budget::BudgetBreach;
use toml_parser::lexer::TokenKind;

use crate::files::{self, Refusal};
use crate::model::text;

const JSON_LIMIT_MIB: u64 = 128;
const OTHER_LIMIT_MIB: u64 = 4;
const MAX_DEPTH: usize = 64;
/// Above this size only the wanted keys of a JSON file are kept.
const PRUNE_ABOVE: usize = 256 * 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
        match text::readable_path(path.file_name().unwrap_or_default()).rsplit('.').next().unwrap_or_default()
        {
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
pub fn read(path: &Path, keys: &[&str]) -> Result<Value, Refusal> {
    let syntax = Syntax::of(path);
    parse(&files::read_text(path, syntax.limit_mib())?, syntax, keys)
}

pub fn parse(text: &str, syntax: Syntax, keys: &[&str]) -> Result<Value, Refusal> {
    let document = match syntax.settled(text) {
        Syntax::Json => json(&without_lone_surrogates(text), keys)?,
        Syntax::Toml => toml(text)?,
        Syntax::Yaml | Syntax::Unknown => yaml(text)?,
        Syntax::FrontMatter => yaml(front_matter(text))?,
        Syntax::Crushrc => crushrc(text),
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

fn too_deep() -> String {
    format!("is nested deeper than the limit of {MAX_DEPTH}")
}

fn json(text: &str, keys: &[&str]) -> Result<Value, Refusal> {
    if text.len() > PRUNE_ABOVE {
        let paths: Vec<Vec<&str>> = keys.iter().map(|key| key.split('/').collect()).collect();
        if let Some(document) = pruned(text, &paths.iter().map(Vec::as_slice).collect::<Vec<_>>()) {
            return Ok(document);
        }
    }
    jsonc_parser::parse_to_serde_value(text, &jsonc_parser::ParseOptions::default()).map_err(|error| {
        let is_too_deep = matches!(error.kind(), ParseErrorKind::NestingDepthExceeded);
        Refusal {
            line: Some(error.line_display()),
            why: if is_too_deep { too_deep() } else { "is not valid JSON".to_owned() },
        }
    })
}

/// JavaScript writes half a surrogate pair for an emoji that was cut, and the parsers refuse that.
/// Its replacement is as long, so every offset stays.
pub fn without_lone_surrogates(text: &str) -> Cow<'_, str> {
    const ESCAPE: usize = r"\uXXXX".len();
    let unit = |at: usize| u16::from_str_radix(text.get(at..at + ESCAPE)?.strip_prefix(r"\u")?, 16).ok();
    let (mut mended, mut done) = (Cow::Borrowed(text), 0);
    for (at, _) in text.match_indices('\\') {
        if at < done {
            continue;
        }
        done = at + r"\\".len();
        match unit(at) {
            Some(0xd800..0xdc00) if matches!(unit(at + ESCAPE), Some(0xdc00..0xe000)) => {
                done = at + 2 * ESCAPE
            }
            Some(0xd800..0xe000) => mended.to_mut().replace_range(at..at + ESCAPE, r"\ufffd"),
            _ => {}
        }
    }
    mended
}

/// Skips the tens of megabytes of history beside the servers without building them. Strict JSON only.
fn pruned(text: &str, paths: &[&[&str]]) -> Option<Value> {
    if paths.iter().any(|path| path.is_empty()) || !text.trim_start().starts_with('{') {
        return serde_json::from_str(text).ok();
    }
    let mut kept = Map::new();
    for (key, raw) in serde_json::from_str::<BTreeMap<String, &RawValue>>(text).ok()? {
        let wanted = paths.iter().filter_map(|path| path.split_first());
        let below: Vec<&[&str]> = wanted
            .filter(|(step, _)| **step == key || step.starts_with('{'))
            .map(|(_, below)| below)
            .collect();
        if !below.is_empty() {
            kept.insert(key, pruned(raw.get(), &below)?);
        }
    }
    Some(kept.into())
}

fn toml(text: &str) -> Result<Value, Refusal> {
    toml::from_str(text).map_err(|error| Refusal {
        line: error.span().map(|span| files::line_at(text, span.start)),
        why: if toml_depth(text) > MAX_DEPTH { too_deep() } else { "is not valid TOML".to_owned() },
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
    parse(&overrides.iter().filter_map(line).collect::<Vec<_>>().join("\n"), Syntax::Toml, &[])
}

fn yaml(text: &str) -> Result<Value, Refusal> {
    // An argument such as `no` or `007` must stay the word that it is.
    let options = serde_saphyr::options! {
        strict_booleans: true,
        leading_zero_numbers_as_strings: true,
        duplicate_keys: serde_saphyr::DuplicateKeyPolicy::LastWins,
        non_finite_float_policy: serde_saphyr::NonFiniteFloatPolicy::AsString,
        with_snippet: false,
        budget: serde_saphyr::budget! { enforce_alias_anchor_ratio: false },
    };
    serde_saphyr::from_str_with_options(text, options).map_err(|error| Refusal {
        line: error.location().and_then(|location| usize::try_from(location.line()).ok()),
        why: yaml_fault(&error),
    })
}

fn yaml_fault(error: &YamlError) -> String {
    match error {
        YamlError::AliasError { error, .. } => yaml_fault(error),
        YamlError::Budget { breach: BudgetBreach::Depth { .. }, .. } => too_deep(),
        YamlError::Budget { .. }
        | YamlError::AliasReplayLimitExceeded { .. }
        | YamlError::AliasExpansionLimitExceeded { .. }
        | YamlError::AliasReplayStackDepthExceeded { .. } => {
            "expands to more aliases or nodes than the limit".to_owned()
        }
        _ => "is not valid YAML".to_owned(),
    }
}

/// Keeps the opening `---`, so that line numbers stay the file's. Hosts accept front matter that
/// is not YAML, so it is left alone unless it speaks of servers.
pub fn front_matter(text: &str) -> &str {
    let end = text.strip_prefix("---").and_then(|rest| rest.find("\n---"));
    end.map(|end| &text[..end + "---\n".len()])
        .filter(|matter| matter.contains("mcpServers"))
        .unwrap_or_default()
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
    fn a_large_file_keeps_only_the_wanted_keys() {
        let history = "x".repeat(PRUNE_ABOVE);
        let text = format!(
            r#"{{"projects": {{"/p": {{"history": ["{history}\ud83d"], "mcpServers": {{"a": 1}}}}}}}}"#
        );
        let document = parse(&text, Syntax::Json, &["projects/{project}/mcpServers"]).unwrap();
        assert_eq!(document, json!({"projects": {"/p": {"mcpServers": {"a": 1}}}}));
    }

    #[test]
    fn only_half_a_surrogate_pair_is_replaced() {
        let document = parse(r#"["\ud83d", "\ud83d\ude00", "\ude00\ud83dx", "\\ud83d"]"#, Syntax::Json, &[]);
        assert_eq!(document.unwrap(), json!(["\u{fffd}", "😀", "\u{fffd}\u{fffd}x", r"\ud83d"]));
    }

    #[test]
    fn yaml_words_stay_words() {
        assert_eq!(yaml("args: [no, on, 007, 8080]").unwrap(), json!({"args": ["no", "on", "007", 8080]}));
    }
}
