//! Where in which file an entry's command is written.

use std::path::PathBuf;

use serde_json::Value;

/// The keys and list indices that lead from the top of a document to one value.
pub type KeyPath = Vec<String>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Site {
    pub file: PathBuf,
    pub entry: KeyPath,
    pub command: KeyPath,
    pub form: Form,
}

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

pub fn below(address: &[String], step: impl ToString) -> KeyPath {
    address.iter().cloned().chain([step.to_string()]).collect()
}

pub fn value_at<'a>(document: &'a Value, address: &[String]) -> Option<&'a Value> {
    address.iter().try_fold(document, |value, step| match value {
        Value::Array(items) => items.get(step.parse::<usize>().ok()?),
        _ => value.get(step),
    })
}
