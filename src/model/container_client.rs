//! What a command line says of a container client, such as `docker run -i IMAGE`.
//!
//! The container is no descendant of its client, so the client's options are what shows how the two are connected. With
//! `-i` and without `-d`, the client passes its stdin on, as a stdio server in a container needs.

use super::launch::{Launch, ProgramKind};
use super::text::readable;

impl Launch {
    /// Whether the command has a container engine run an image.
    pub fn is_container_client(&self) -> bool {
        self.kind == ProgramKind::Image
            && self.has_outermost_launcher(&["docker", "docker-tools", "podman", "podman-remote", "nerdctl"])
    }

    /// Whether a container client was given a switch: by its long name, by its letter, or in a cluster such as `-it`.
    ///
    /// A value such as `=false` turns it off, and the last mention wins.
    pub fn has_switch(&self, letter: char, long: &str) -> bool {
        let mut options = self.options.iter().rev().map(readable);
        options.find_map(|option| switch_value(&option, letter, long)).unwrap_or(false)
    }

    /// Whether the command is a container client that runs in the foreground and passes its stdin to the container.
    pub fn is_attached_client(&self) -> bool {
        self.is_container_client() && self.has_switch('i', "interactive") && !self.has_switch('d', "detach")
    }
}

/// Whether this option turns the switch on or off. `None` if it does not mention the switch.
fn switch_value(option: &str, letter: char, long: &str) -> Option<bool> {
    let after_name = if let Some(flag) = option.strip_prefix("--") {
        flag.strip_prefix(long).filter(|rest| rest.is_empty() || rest.starts_with('='))?
    } else {
        // `d`, `i`, `t`, `q` and `P` are the short options of `docker run` that take no value.
        // After any other letter, the rest of the word is that option's value.
        let is_other_switch = |c: char| "ditqP".contains(c) && c != letter;
        option.strip_prefix('-')?.trim_start_matches(is_other_switch).strip_prefix(letter)?
    };
    // These are the spellings of Go's `strconv.ParseBool`, which the engines use.
    Some(!matches!(after_name, "=false" | "=False" | "=FALSE" | "=f" | "=F" | "=0"))
}
