//! What a command printed. Every JSON document that a scene reads is first checked against its schema.

use std::path::Path;

use serde_json::Value;

#[derive(Debug)]
pub struct Output {
    pub status: i32,
    pub out: String,
    pub err: String,
}

impl From<std::process::Output> for Output {
    fn from(output: std::process::Output) -> Self {
        let text = |bytes: Vec<u8>| String::from_utf8(bytes).expect("the output is UTF-8");
        Self { status: output.status.code().unwrap(), out: text(output.stdout), err: text(output.stderr) }
    }
}

impl Output {
    #[track_caller]
    pub fn exited(self, status: i32) -> Self {
        assert_eq!(self.status, status, "{}{}", self.out, self.err);
        self
    }

    /// Looks in both streams, across line breaks.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.flat().contains(text), "{text:?} is not in:\n{}{}", self.out, self.err);
        self
    }

    #[track_caller]
    pub fn never_says(self, text: &str) -> Self {
        assert!(!self.flat().contains(text), "{text:?} is in:\n{}{}", self.out, self.err);
        self
    }

    fn flat(&self) -> String {
        format!("{} {}", self.out, self.err).split_whitespace().collect::<Vec<_>>().join(" ")
    }

    /// Parses stdout as a document of this kind, such as "list".
    #[track_caller]
    pub fn document(&self, kind: &str) -> Value {
        checked(kind, &self.out)
    }
}

/// Parses a document, which must fit docs/schemas/KIND.json.
#[track_caller]
pub fn checked(kind: &str, text: &str) -> Value {
    let document: Value = serde_json::from_str(text).unwrap_or_else(|error| panic!("{error}: {text}"));
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("docs/schemas/{kind}.json"));
    let schema: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    let validator = jsonschema::validator_for(&schema).unwrap();
    let faults: Vec<String> = validator.iter_errors(&document).map(|error| error.to_string()).collect();
    assert_eq!(faults, [""; 0], "{text}");
    document
}

/// Returns one field of each row.
pub fn column(rows: &Value, field: &str) -> Vec<Value> {
    rows.as_array().unwrap().iter().map(|row| row[field].clone()).collect()
}
