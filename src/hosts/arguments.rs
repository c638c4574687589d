//! Compares an entry's arguments with those of a live process.
//!
//! A `Signature` is an entry's command, parsed like a process's command line. Its `args` are patterns, in which a
//! placeholder such as `${TOKEN}` is a wildcard. The answer is a `Fit`. `Exact` and `ByTitle` (a match with the title
//! that a process wrote over its command line) can make the process a certain server. `Loose` can only give the entry's
//! name to a process that is known to be a server.

use bstr::{BString, ByteSlice};
use itertools::Itertools;

use super::fit::Fit;
use super::pattern::{Pattern, Piece};
use super::signature::{Signature, compared_arguments};
use crate::config::Rules;
use crate::model::text::has;
use crate::model::{Program, paths};

/// Returns how well the program's arguments match the entry's, if at all.
pub fn by_arguments(signature: &Signature, program: &Program, rules: &Rules) -> Option<Fit> {
    let wanted = &signature.args;
    let given = compared_arguments(&program.launch).collect_vec();
    if wanted.len() != given.len()
        || !wanted.iter().zip(&given).all(|(wanted, given)| same_argument(wanted, given))
    {
        return by_joined_arguments(wanted, &given, program);
    }
    // An ordinary tool's last argument says what it does, so a wildcard there would match unrelated uses of the tool.
    let is_any_command =
        has(&rules.words.ordinary_tools, &program.launch.name) && wanted.last().is_some_and(Pattern::is_wild);
    // `signature.args` has a wildcard for every placeholder, but `signature.launch.args` has the values that are known.
    // So `tool ${MODE:-serve}` matches `tool migrate` above, and here `serve` shows that to be another subcommand.
    let subcommand = signature.launch.args.first().filter(|first| first.chars().all(char::is_alphabetic));
    let is_other_subcommand =
        subcommand.zip(given.first()).is_some_and(|(declared, given)| !declared.eq_ignore_ascii_case(given));
    let is_other_job = is_other_subcommand || has_wildcard_for_job(signature, &given);
    Some(if is_any_command || is_other_job { Fit::Loose } else { Fit::Exact })
}

/// Whether a bare placeholder has matched a word that may choose another job: a switch, or a plain word in place of a
/// path. So `tool ${workspaceFolder}` declares neither `tool --watch` nor `tool reindex`.
fn has_wildcard_for_job(signature: &Signature, given: &[&BString]) -> bool {
    let is_path = |word: &BString| word.starts_with(b".") || word.find_byteset(paths::SEPARATORS).is_some();
    let known = &signature.launch.args;
    let starts_with_path = known.first().is_some_and(is_path);
    signature.args.iter().zip(given).enumerate().any(|(position, (wanted, given))| {
        let may_choose_job =
            given.starts_with(b"-") || (position == 0 && starts_with_path && !is_path(given));
        !wanted.has_text() && may_choose_job && !known.contains(given)
    })
}

/// Joins each side's arguments with spaces and compares the two lines, for arguments that do not match one by one.
/// A process title has lost the boundaries between its arguments.
fn by_joined_arguments(wanted: &[Pattern], given: &[&BString], program: &Program) -> Option<Fit> {
    let wanted = Pattern::from_spelled(&bstr::join(" ", wanted.iter().map(Pattern::spelled)));
    let given = bstr::join(" ", given);
    if !program.argv.retitled {
        // One placeholder can expand to several arguments.
        return (wanted.is_wild() && wanted.matches(&given)).then_some(Fit::Loose);
    }
    if wanted.matches(&given) || unmasked(&given).matches(&wanted.spelled()) {
        return Some(Fit::ByTitle);
    }
    // A title that the server has set may drop every argument.
    (given.is_empty() && program.launch.launcher_kind.is_none()).then_some(Fit::Loose)
}

/// Returns a title with a wildcard for each `***`, by which npm masks what looks secret.
/// So the title `--key ***` matches an entry's `--key abc`.
fn unmasked(title: &[u8]) -> Pattern {
    let shown = title.split_str("***").map(|text| Piece::Text(Pattern::literal(text).spelled()));
    Itertools::intersperse(shown, Piece::Anything).collect()
}

/// Whether one argument matches. A config may hold a number or a boolean there. The parser keeps a number's value and
/// not its spelling, and a host may pass a boolean as `true` or `True`.
fn same_argument(wanted: &Pattern, given: &BString) -> bool {
    // An entry's number `1.10` is read as `1.1`. An f64 tells apart all numbers of up to 15 digits, so a word of 16
    // characters or more is compared only as text.
    let decimal = |word: &BString| {
        word.to_str().ok().filter(|text| text.contains('.') && text.len() < 16)?.parse::<f64>().ok()
    };
    let spelled = wanted.spelled();
    wanted.matches(given)
        || decimal(&spelled).is_some_and(|number| Some(number) == decimal(given))
        || (has(&["true", "false"], &spelled) && spelled.eq_ignore_ascii_case(given))
}
