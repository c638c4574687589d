//! Reads `crushrc`, a config of the host Crush. It is a Bash script, and is never run. Only lines such as
//! `mcp add notes --command node --args notes.js` are read.

use itertools::Itertools;
use serde_json::{Map, Value, json};

use crate::model::text;

/// Returns the script's servers in the form of Crush's JSON config.
pub fn parse(text: &str) -> Value {
    let mut servers = Map::new();
    // Bash removes a backslash and the line break after it, except in a comment.
    let code = text.lines().filter(|line| !line.trim_start().starts_with('#')).join("\n");
    let joined = code.replace("\\\n", "");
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
    fn lines_are_continued_as_bash_continues_them() {
        let script = "# a note \\\nmcp add notes \\\n  --command notes-\\\nmcp\n";
        for text in [script.to_owned(), script.replace('\n', "\r\n")] {
            assert_eq!(parse(&text)["mcp"]["notes"]["command"], "notes-mcp");
        }
    }
}
