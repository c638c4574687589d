//! The `configs` command: shows the hosts' configs and their servers.
//!
//! It scans the machine to count the running copies of each entry. `BrokenWrappers` are the copies of mcpreap that
//! entries name and that cannot be started.

use anyhow::Result;

use super::context::Context;
use super::reply::Reply;
use crate::report::configs;
use crate::survey::{BrokenWrappers, Request};

pub fn run(mut context: Context) -> Result<Reply> {
    let verdicts = context.scan(&Request::default())?;
    let own_files = &context.config.files;
    let broken = BrokenWrappers::among(verdicts.snapshot.declarations.entries());
    context.reply(
        &verdicts,
        || configs::text(&verdicts, own_files, &broken, &context.style),
        |json| json.configs(own_files, &broken),
    )
}
