//! Splits a wrapped command line, such as `mcpreap wrap -- npx notes`, into mcpreap's prefix and the server's command.

use std::path::Path;

use crate::model::paths;
use crate::model::text::{as_path, as_word, has};

pub const PROGRAM: &str = "mcpreap";
pub const SUBCOMMAND: &str = "wrap";
pub const DASHES: &str = "--";
/// The options of `wrap` that take no value.
const SWITCHES: &[&str] = &["--json", "-v", "--verbose", "-q", "--quiet", "--show-secrets", "--no-config"];

/// Whether the file is called mcpreap. On Windows that may be in any case, and with `.exe`.
pub fn is_mcpreap(program: &Path) -> bool {
    paths::names_program(as_word(program), PROGRAM)
}

/// Returns the command after `mcpreap wrap` and its options, if the words start that way.
pub fn wrapped_command<W: AsRef<[u8]>>(words: &[W]) -> Option<&[W]> {
    let (program, mut rest) = words.split_first()?;
    if !is_mcpreap(as_path(program.as_ref())) {
        return None;
    }
    let mut is_wrap = false;
    loop {
        let word = rest.first()?.as_ref();
        if word == DASHES.as_bytes() {
            return is_wrap.then_some(&rest[1..]);
        } else if word.starts_with(b"-") {
            let stands_alone = word.contains(&b'=') || has(SWITCHES, word);
            rest = rest.get(if stands_alone { 1 } else { 2 }..)?;
        } else if word == SUBCOMMAND.as_bytes() && !is_wrap {
            is_wrap = true;
            rest = &rest[1..];
        } else {
            return is_wrap.then_some(rest);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_command_starts_after_wraps_own_options() {
        for (line, command) in [
            ("/bin/mcpreap wrap -- npx -- x", Some("npx -- x")),
            ("mcpreap -q wrap --name wrap --linger=5s wrap -v", Some("wrap -v")),
            ("mcpreap run -- npx", None),
            ("mcpreap wrap --name", None),
            ("not-mcpreap wrap -- npx", None),
        ] {
            let words: Vec<&str> = line.split(' ').collect();
            assert_eq!(wrapped_command(&words).map(|words| words.join(" ")).as_deref(), command, "{line}");
        }
    }
}
