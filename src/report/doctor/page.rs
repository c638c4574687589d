//! Lays the findings of `doctor` out as text for a terminal.

use clap::ValueEnum;
use itertools::Itertools;
use owo_colors::OwoColorize;

use super::messages::{Topic, Wording};
use crate::doctor::{Diagnosis, Finding, Platform, Severity};
use crate::report::layout::{count, paragraph};
use crate::report::style::Style;

/// The spaces up to the column in which a finding's text starts.
const INDENT: &str = "           ";

/// Returns the whole output: a title, every finding, and the totals.
pub fn text(diagnosis: &Diagnosis, platform: &Platform, style: &Style) -> String {
    let backend = platform.backend.to_possible_value().unwrap_or_default();
    let title = format!(
        "mcpreap {} on {}, {} back end",
        env!("CARGO_PKG_VERSION"),
        style.text(&platform.system),
        backend.get_name()
    );
    let total = match diagnosis.count(Severity::Problem) {
        0 => "No problems".to_owned(),
        problems => count(problems, "problem"),
    };
    let notes = count(diagnosis.count(Severity::Note), "note");
    format!("{}\n{}\n{total}, {notes}.\n", style.say(&title), sections(diagnosis.findings.iter(), style))
}

/// Returns the output for `--quiet`, which has only the problems.
pub fn problems(diagnosis: &Diagnosis, style: &Style) -> String {
    sections(diagnosis.findings.iter().filter(|finding| finding.severity() == Severity::Problem), style)
}

/// Returns the findings below a heading for each check. The findings of one check must be adjacent.
fn sections<'a>(findings: impl Iterator<Item = &'a Finding>, style: &Style) -> String {
    let mut text = String::new();
    for (topic, findings) in &findings.chunk_by(|finding| Topic::of(finding)) {
        text += &format!("{}\n", topic.heading().bold());
        text.extend(findings.map(|finding| lines(finding, style)));
    }
    text
}

/// Returns one finding: its severity, its sentence, and its command on a separate line.
fn lines(finding: &Finding, style: &Style) -> String {
    let mark = match finding.severity() {
        Severity::Ok => "ok     ".green().to_string(),
        Severity::Note => "note   ".yellow().to_string(),
        Severity::Problem => "problem".bright_red().to_string(),
    };
    let prefix = format!("  {mark}  ");
    let Wording { text, advice } = Wording::of(finding, style);
    let text = style.text(&text);
    match advice {
        None => paragraph(&prefix, INDENT, &text, style.width),
        Some(advice) => {
            let sentences = paragraph(&prefix, INDENT, &format!("{text} {}", advice.purpose), style.width);
            format!("{sentences}{INDENT}  {}\n", advice.command)
        }
    }
}
