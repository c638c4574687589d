//! Turns the servers that Codex and goose take on their command lines into the JSON tree of a config.

use itertools::Itertools;
use serde_json::{Value, json};

use super::document::{Syntax, parse, toml};
use crate::files::Refusal;
use crate::model::text;

/// Parses the values of Codex's `-c`, such as `mcp_servers.notes.command=node`. A value that is not TOML is a string.
/// If a key is given twice, the last value wins.
pub fn toml_overrides(overrides: &[String]) -> Result<Value, Refusal> {
    let line = |given: &String| {
        let (key, value) = given.split_once('=')?;
        [given.clone(), format!("{key}={}", json!(value))].into_iter().find(|line| toml(line).is_ok())
    };
    // `unique_by` keeps the first of each, so the list is reversed for it, and then reversed back.
    let last_of_each_key = overrides.iter().rev().unique_by(|&given| given.split('=').next().map(str::trim));
    parse(last_of_each_key.filter_map(line).collect_vec().iter().rev().join("\n"), Syntax::Toml, &[])
}

/// Parses goose's `[NAME:][VARIABLE=VALUE]... COMMAND [ARGUMENT]...`.
pub fn command_line(line: &str) -> Result<Value, Refusal> {
    let is_name =
        |name: &str| name.len() > 1 && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
    let named = line.split_once(':').filter(|(name, rest)| is_name(name) && !rest.starts_with("//"));
    let (name, line) = named.unwrap_or(("mcp", line));
    let words = text::split_configured_line(line).ok_or(Refusal::new("has a quote that is not closed"))?;
    let env: Vec<(&str, &str)> = words.iter().map_while(|word| word.split_once('=')).collect();
    let command = Some(&words[env.len()..]).filter(|command| !command.is_empty());
    Ok(json!({"mcpServers": {name: {"command": command, "env": Value::from_iter(env)}}}))
}
