//! Parsers for the values of options.

use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{PathBufValueParser, TypedValueParser};

use crate::config::parse_duration;
use crate::model::{Glob, Pid, Uid};
use crate::os::users;
use crate::plan::HostPid;

/// Parses a name or glob, which must not be blank.
pub fn name(text: &str) -> Result<Glob, &'static str> {
    text.to_owned().try_into()
}

/// Parses a value of `--exclude`. On Windows it matches more loosely than `name`: in any case, with or without `.exe`.
pub fn excluded_name(text: &str) -> Result<Glob, &'static str> {
    name(text).map(Glob::for_sparing)
}

/// Parses the `--name` or `--scope` of `wrap`, which must not be blank.
pub fn word(text: &str) -> Result<String, &'static str> {
    name(text).map(|_| text.to_owned())
}

/// Returns the parser of a path, which expands a `~` that no shell has expanded, as in `--config=~/x.toml`.
pub fn path() -> impl TypedValueParser<Value = PathBuf> {
    PathBufValueParser::new().map(|path| users::expand_home(&path))
}

pub fn pid(text: &str) -> Result<Pid, &'static str> {
    text.parse().ok().filter(|pid| *pid > 0).ok_or("expected a process ID")
}

/// Parses a PID, or `self`.
pub fn host_pid(text: &str) -> Result<HostPid, &'static str> {
    if text == "self" { Ok(HostPid::Own) } else { pid(text).map(HostPid::Given) }
}

/// Parses a user's name or number.
pub fn user(text: &str) -> Result<Uid, &'static str> {
    users::resolve(text).ok_or("there is no such user")
}

/// Parses a duration above zero.
pub fn interval(text: &str) -> Result<Duration, String> {
    let interval = parse_duration(text)?;
    if interval.is_zero() { Err("it must be above zero".to_owned()) } else { Ok(interval) }
}
