//! Reads one launcher's arguments, by its row in the rules, up to what it runs.

use bstr::{BStr, BString, ByteSlice};

use super::shell;
use crate::config::{LauncherRule, Runs};
use crate::model::text::{has, readable, split_value};
use crate::model::{Position, Runtime, any_matches};

pub enum Next {
    Program(Position, Vec<BString>),
    Shell(BString),
    /// Code in an argument, and the arguments after it.
    Inline(Vec<BString>),
}

/// What one launcher hands on.
pub struct Handover {
    pub next: Next,
    pub package: Option<BString>,
    pub dir: Option<BString>,
    pub options: Vec<BString>,
    /// An option that the rules do not know came before a word that could be its value.
    pub has_guessed: bool,
}

/// How a command line is to be taken.
#[derive(Clone, Copy)]
pub struct Manner {
    pub retitled: bool,
    /// Make the opposite of the launcher's usual guess at unknown options.
    pub contrary: bool,
}

/// `None` if the arguments begin with none of the launcher's subcommands.
pub fn read(launcher: &LauncherRule, args: &[BString], manner: Manner) -> Option<Handover> {
    if launcher.subcommands.is_empty() {
        return read_after("", launcher, args, manner);
    }
    launcher.subcommands.iter().find_map(|subcommand| read_after(subcommand, launcher, args, manner))
}

fn read_after(
    subcommand: &str,
    launcher: &LauncherRule,
    args: &[BString],
    manner: Manner,
) -> Option<Handover> {
    let nothing = Next::Program(Position::Nothing, Vec::new());
    let mut handover =
        Handover { next: nothing, package: None, dir: None, options: Vec::new(), has_guessed: false };
    let mut expected = subcommand.split_whitespace();
    let (mut runs, mut skipped, mut options_ended) = (launcher.runs, launcher.skipped_operands, false);
    let mut words = args.iter();
    while let Some(word) = words.next() {
        let after = words.as_slice();
        if word == "--" && !options_ended {
            options_ended = true;
        } else if word.len() > 1 && word.starts_with(b"-") && !options_ended {
            let (flag, attached) = split_flag(launcher, word);
            if has(&launcher.inline_flags, &flag) {
                handover.next = Next::Inline(after.to_vec());
                break;
            }
            let Some(announced) = announced_by(launcher, &flag) else {
                let known = if attached.is_some() {
                    Some(false)
                } else {
                    takes_value(launcher, &flag, after.first())
                };
                handover.has_guessed |= known.is_none();
                let takes_next = known.unwrap_or(launcher.assumes_values != manner.contrary);
                let separate = if takes_next { words.next() } else { None };
                handover.add_option(launcher, &flag, word, attached, separate);
                continue;
            };
            // Attached, the program is here. Otherwise it is the next operand.
            runs = announced;
            if let Some(program) = attached.filter(|_| launcher.runtime != Some(Runtime::Shell)) {
                handover.next = next(runs, [&[program.to_owned()], after].concat());
                break;
            }
        } else if let Some(step) = expected.next() {
            (step == word).then_some(())?;
        } else if (launcher.assignments && shell::is_assignment(word))
            || (launcher.after_dashes && !options_ended)
            || skipped > 0
        {
            skipped = skipped.saturating_sub(1);
            handover.options.push(word.clone());
        } else {
            // After a shell's command string come its positional parameters, not more of the command.
            let is_whole = runs == Runs::Line && !manner.retitled && launcher.runtime == Some(Runtime::Shell);
            handover.next =
                next(runs, [std::slice::from_ref(word), if is_whole { &[] } else { after }].concat());
            break;
        }
    }
    expected.next().is_none().then_some(handover)
}

impl Handover {
    fn add_option(
        &mut self,
        launcher: &LauncherRule,
        flag: &[u8],
        word: &BString,
        attached: Option<&BStr>,
        separate: Option<&BString>,
    ) {
        let value = attached.map(BStr::to_owned).or(separate.cloned());
        if has(&launcher.package_flags, flag) {
            self.package = value;
        } else if has(&launcher.dir_flags, flag) {
            self.dir = value;
        } else {
            self.options.extend([word].into_iter().chain(separate).cloned());
        }
    }
}

fn next(runs: Runs, words: Vec<BString>) -> Next {
    let position = match runs {
        Runs::Line => return Next::Shell(bstr::join(" ", words).into()),
        Runs::Command => Position::Binary,
        Runs::Package => Position::Package,
        Runs::Script => Position::Script,
        Runs::Module => Position::Module,
        Runs::Image => Position::Image,
        Runs::TaskOrScript if words.first().is_some_and(|word| word.find_byteset("./").is_some()) => {
            Position::Script
        }
        Runs::Task | Runs::TaskOrScript => Position::Task,
        Runs::Nothing => Position::Nothing,
    };
    Next::Program(position, words)
}

/// What the program is, for a flag that comes directly before it.
fn announced_by(launcher: &LauncherRule, flag: &[u8]) -> Option<Runs> {
    let kinds = [
        (&launcher.module_flags, Runs::Module),
        (&launcher.script_flags, Runs::Script),
        (&launcher.shell_flags, Runs::Line),
    ];
    kinds.into_iter().find(|(flags, _)| has(flags, flag)).map(|(_, runs)| runs)
}

/// `None` if nothing tells.
fn takes_value(launcher: &LauncherRule, flag: &[u8], following: Option<&BString>) -> Option<bool> {
    if [&launcher.value_flags, &launcher.package_flags, &launcher.dir_flags]
        .iter()
        .any(|flags| has(flags, flag))
    {
        return Some(true);
    }
    let is_switch = any_matches(&launcher.switches, &readable(flag))
        || flag.starts_with(b"--no-")
        || following.is_some_and(|word| word.starts_with(b"-"));
    is_switch.then_some(false)
}

/// The flag in `word` that matters, and the value attached to it.
fn split_flag<'a>(launcher: &LauncherRule, word: &'a [u8]) -> (BString, Option<&'a BStr>) {
    if launcher.clusters && !word.starts_with(b"--") {
        for (index, &letter) in word.iter().enumerate().skip(1) {
            let (flag, rest) = ([b'-', letter], &word[index + 1..]);
            if rest.is_empty() {
                return (flag.into(), None);
            }
            let starts_program = announced_by(launcher, &flag).is_some() || has(&launcher.inline_flags, flag);
            if rest.starts_with(b"=")
                || starts_program
                || takes_value(launcher, &flag, None).unwrap_or(launcher.assumes_values)
            {
                return (flag.into(), Some(rest.trim_start_with(|c| c == '=').as_bstr()));
            }
        }
    }
    let (flag, value) = split_value(word);
    (flag.to_owned(), value)
}
