//! What `run` says about where each leak came from.
//!
//! The job is the command that `run` supervises. A leak's origin is when in the job it started and, if known, in which
//! test and by which process. It is printed as a sentence and, in GitHub Actions, also as an annotation.

use super::layout::cut;
use super::style::Style;
use super::words;
use crate::supervise::origins::LeakOrigin;

/// How seriously GitHub Actions shows an annotation.
#[derive(Clone, Copy)]
pub enum Level {
    Error,
    Warning,
}

/// The most leaks that get a line, unless `--verbose` is given.
const MAX_LINES: usize = 25;
/// The most columns that the command line of the process that started a leak may take.
const LONGEST_COMMAND: usize = 200;

/// Returns a section with one sentence for each leak.
pub fn text(origins: &[LeakOrigin], style: &Style) -> String {
    let (shown, hidden) = style.shown(origins, MAX_LINES);
    let mut text = String::new();
    for origin in shown {
        text += &format!("  {}\n", sentence(origin, style));
    }
    if !hidden.is_empty() {
        text += &format!("  … and {} more; --verbose shows all\n", hidden.len());
    }
    if text.is_empty() { text } else { format!("Where they came from:\n{text}\n") }
}

/// Returns one workflow command of GitHub Actions for each leak.
pub fn annotations(origins: &[LeakOrigin], level: Level, style: &Style) -> String {
    let level = match level {
        Level::Error => "error",
        Level::Warning => "warning",
    };
    let annotation = |origin: &LeakOrigin| {
        let message = sentence(origin, style).replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A");
        format!("::{level} title=Leaked process::{message}\n")
    };
    style.shown(origins, MAX_LINES).0.iter().map(annotation).collect()
}

/// Says where one leak came from. The sentence begins with a fixed word, because GitHub Actions would obey a line that
/// began with a process name such as `::error::`.
fn sentence(origin: &LeakOrigin, style: &Style) -> String {
    let name = match &origin.server {
        Some(server) => server.name().to_owned(),
        None => words::short_name(&origin.process),
    };
    let (pid, seconds) = (origin.process.pid(), origin.started_after.as_secs_f64());
    let mut sentence = format!("PID {pid} ({}) started {seconds:.1}s into the job", style.text(&name));
    if let Some(test) = &origin.test {
        sentence += &format!(", in {}", style.test_name(test).for_terminal());
    }
    if let Some(starter) = &origin.starter {
        sentence +=
            &format!(", by PID {} ({})", starter.pid, cut(&style.command(&starter.argv), LONGEST_COMMAND));
    }
    sentence
}
