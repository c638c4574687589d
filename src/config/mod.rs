//! The rules that say what mcpreap knows about launchers, servers and hosts, and mcpreap's own config, which adds
//! to them.

mod broken;
mod duration;
mod host_rule;
mod launcher_rule;
mod own;
mod protect;
mod rule_table;
mod rules;
mod sections;
mod server_rule;
mod strict;

pub use self::broken::BrokenConfig;
pub use self::duration::parse_duration;
pub use self::host_rule::{HostRule, Profiles, SyncedFile};
pub use self::launcher_rule::{LauncherRule, Runs};
pub use self::own::{ConfigSources, OwnConfig, system_file};
pub use self::rules::Rules;
pub use self::sections::{BuilderRule, EntryScript, Words};
pub use self::server_rule::ServerRule;
#[cfg(test)]
pub use self::{protect::Protect, rules::for_tests};
