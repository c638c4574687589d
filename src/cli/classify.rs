//! The `classify` command: explains running processes, or a command line.
//!
//! It prints each one's role and the evidence for it and, for a running process, what a sweep without `--include-*`
//! would do. Nothing is signalled.

use anyhow::Result;
use itertools::Itertools;

use super::args::ClassifyArgs;
use super::context::Context;
use super::reply::Reply;
use crate::model::text::as_word;
use crate::plan::Plan;
use crate::report::explain::Explanation;
use crate::survey::{Extent, Request};

pub fn run(mut context: Context, args: &ClassifyArgs) -> Result<Reply> {
    let extent = if args.pids.is_empty() { Extent::Requested } else { Extent::Machine };
    let verdicts = context.scan(&Request { extent, pids: args.pids.clone(), ..Request::default() })?;
    let processes = &verdicts.snapshot.processes;
    let plan = Plan::of_plain_sweep(&verdicts);
    let found = args.pids.iter().filter_map(|pid| processes.get(pid));
    let mut explanations = found.map(|process| Explanation::of(process, &verdicts, &plan)).collect_vec();
    if !args.argv.is_empty() {
        let words = args.argv.iter().map(|word| as_word(word).to_owned()).collect();
        let program = context.surveyor.for_command_line(words);
        explanations.push(Explanation::of_command(verdicts.for_command_line(program), &verdicts));
    }
    let text = || explanations.iter().map(|explanation| explanation.text(&context.style)).join("\n");
    let mut reply = context.reply(&verdicts, text, |json| json.classify(&explanations))?;
    for pid in args.pids.iter().filter(|pid| !processes.contains_key(pid)) {
        reply.fail(&format!("there is no process {pid} to inspect"));
    }
    Ok(reply)
}
