//! The rules, and mcpreap's own config, which adds to them.

mod own;
mod protect;
mod rules;
mod strict;

pub use self::own::{ConfigSources, OwnConfig, parse_duration};
pub use self::rules::{
    BuilderRule, EntryScript, HostRule, LauncherRule, Profiles, Rules, Runs, ServerRule, Words,
};
#[cfg(test)]
pub use self::{protect::Protect, rules::for_tests};
