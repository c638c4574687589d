//! Tells the words that `wrap` adds to a command line from the server's own.

use crate::model::text::{as_path, has};

pub const PROGRAM: &str = "mcpreap";
pub const SUBCOMMAND: &str = "wrap";
pub const DASHES: &str = "--";
/// Every other option of `wrap` takes a value.
const SWITCHES: &[&str] = &["--json", "-v", "--verbose", "-q", "--quiet", "--show-secrets", "--no-config"];

/// What follows `wrap` and its options. `None` if the words do not start with it.
pub fn wrapped_command<W: AsRef<[u8]>>(words: &[W]) -> Option<&[W]> {
    let (program, mut rest) = words.split_first()?;
    if !as_path(program.as_ref()).ends_with(PROGRAM) {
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
            (is_wrap, rest) = (true, &rest[1..]);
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
