//! The key paths at which a config may list its servers.
//!
//! A key path such as `projects/{project}/mcpServers` leads through nested maps. `/` separates its steps, which are
//! keys, and a step in braces stands for any key. Most key paths come from the `keys` of the `[[host]]` rules.

use itertools::Itertools;

use super::entry;
use crate::config::Rules;

/// The key that is tried in every host's files.
pub const USUAL_KEY: &str = "mcpServers";
/// The key that includes other files. Their content is read as part of the map that has this key.
pub const INCLUDE_KEY: &str = "$include";
/// The key path in the JSON of Claude Code's `--agents`, where each agent lists its servers.
pub const AGENTS_KEY: &str = "{agent}/mcpServers";

/// Returns every key path that `collect` may look at in any file. The JSON parser drops all else.
pub fn all_keys(rules: &Rules) -> Vec<String> {
    let of_hosts = rules.hosts.rows.iter().flat_map(|host| &host.keys).map(String::as_str);
    let mut keys = Vec::new();
    for key in of_hosts.chain([AGENTS_KEY]) {
        let steps = key.split('/').collect_vec();
        // An include may stand at any step. The included file then holds the rest of the path, and may include again.
        for start in 0..steps.len() {
            keys.push(steps[start..].join("/"));
            for include_at in start..steps.len() {
                keys.push([&steps[start..include_at], &[INCLUDE_KEY]].concat().join("/"));
            }
        }
    }
    // A file may also be one entry, or a map of entries.
    keys.extend(entry::FIELDS.iter().flat_map(|field| [field.to_string(), format!("{{name}}/{field}")]));
    keys
}
