//! Where in which file an entry's command is written, so that `setup` can edit it.

use std::path::PathBuf;

use serde_json::Value;

/// The keys and list indices that lead from the top of a document to one value.
pub type KeyPath = Vec<String>;

/// The position of an entry in a file.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct EntryLocation {
    pub file: PathBuf,
    /// The key path of the entry, such as `["mcpServers", "notes"]`.
    pub entry: KeyPath,
    /// The key path of the entry's command, from the top of the file.
    pub command: KeyPath,
    pub form: Form,
}

/// How an entry's command and arguments are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Form {
    /// A string, and no `args`.
    Alone,
    /// A string, and `args` beside it.
    WithArgs,
    /// One list of the command and its arguments.
    List,
    /// One string that holds a whole command line.
    Line,
}

/// Returns the key path with one more step.
pub fn below(key_path: &[String], step: impl ToString) -> KeyPath {
    key_path.iter().cloned().chain([step.to_string()]).collect()
}

pub fn value_at<'a>(document: &'a Value, key_path: &[String]) -> Option<&'a Value> {
    key_path.iter().try_fold(document, |value, step| match value {
        Value::Array(items) => items.get(step.parse::<usize>().ok()?),
        _ => value.get(step),
    })
}
