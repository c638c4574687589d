//! Parsers for the values of options.

use std::time::Duration;

use crate::config::parse_duration;
use crate::model::{Glob, Pid, Uid};
use crate::os::users;
use crate::plan::HostPid;

pub fn name(text: &str) -> Result<Glob, &'static str> {
    text.to_owned().try_into()
}

pub fn word(text: &str) -> Result<String, &'static str> {
    name(text).map(|_| text.to_owned())
}

pub fn pid(text: &str) -> Result<Pid, &'static str> {
    text.parse().ok().filter(|pid| *pid > 0).ok_or("expected a process ID")
}

pub fn host_pid(text: &str) -> Result<HostPid, &'static str> {
    if text == "self" { Ok(HostPid::Own) } else { pid(text).map(HostPid::Given) }
}

pub fn user(text: &str) -> Result<Uid, &'static str> {
    users::resolve(text).ok_or("there is no such user")
}

pub fn interval(text: &str) -> Result<Duration, String> {
    let interval = parse_duration(text)?;
    if interval.is_zero() { Err("it must be above zero".to_owned()) } else { Ok(interval) }
}
