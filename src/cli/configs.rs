//! `configs`.

use anyhow::Result;

use super::context::Context;
use super::reply::Reply;
use crate::report::configs;
use crate::survey::Request;

pub fn run(mut context: Context) -> Result<Reply> {
    let verdicts = context.look(&Request::default())?;
    let own_files = &context.config.files;
    context.reply(
        &verdicts,
        || configs::text(&verdicts, own_files, &context.style),
        |json| json.configs(own_files),
    )
}
