//! Reads one launcher's arguments, by its row in the rules, up to the program that it runs.

use bstr::{BStr, BString, ByteSlice};

use super::shell::ShellCommand;
use crate::config::{LauncherRule, Runs};
use crate::model::text::{has, readable, split_value};
use crate::model::{Platform, ProgramKind, Runtime, any_matches};

/// What a launcher runs.
pub enum Next {
    /// A program of this kind, and its arguments.
    Program(ProgramKind, Vec<BString>),
    /// A shell's command string.
    Shell(BString),
    /// The main command in a string of cmd or PowerShell.
    Command(ShellCommand),
    /// The words after a flag such as `python -c`: the code, and its arguments.
    Inline(Vec<BString>),
}

/// One launcher's arguments, taken apart.
pub struct LauncherArgs {
    pub next: Next,
    /// The value of one of the rule's `package_flags`.
    pub package: Option<BString>,
    /// The value of one of the rule's `dir_flags`.
    pub dir: Option<BString>,
    /// The value of one of the rule's `project_flags`.
    pub project: Option<BString>,
    /// The other options and their values, and the operands before the program.
    pub options: Vec<BString>,
    /// Whether an option that the rules do not know came before a word that could be its value.
    pub has_guessed: bool,
}

/// How a command line is to be read.
#[derive(Clone, Copy)]
pub struct ParseMode {
    /// Whether the words were split from a title that the process wrote over its arguments.
    pub retitled: bool,
    pub platform: Platform,
    /// Whether to make the opposite of the launcher's usual guess at unknown options.
    pub reverses_guess: bool,
}

/// Reads the launcher's arguments. Returns `None` if they begin with none of its subcommands.
pub fn read(launcher: &LauncherRule, args: &[BString], mode: ParseMode) -> Option<LauncherArgs> {
    if launcher.subcommands.is_empty() {
        return read_after("", launcher, args, mode);
    }
    launcher.subcommands.iter().find_map(|subcommand| read_after(subcommand, launcher, args, mode))
}

/// Reads the arguments if their first operands are the words of `subcommand`.
fn read_after(
    subcommand: &str,
    launcher: &LauncherRule,
    args: &[BString],
    mode: ParseMode,
) -> Option<LauncherArgs> {
    let mut reader = Reader::new(launcher, args, mode);
    let mut subcommand_words = subcommand.split_whitespace();
    let mut operands_to_skip = launcher.skipped_operands;
    let mut is_after_dashes = false;
    while let Some(word) = reader.words.next() {
        if word == "--" && !is_after_dashes {
            is_after_dashes = true;
        } else if word.len() > 1 && word.starts_with(b"-") && !is_after_dashes {
            if let Some(next) = reader.read_option(word) {
                reader.found.next = next;
                break;
            }
        } else if let Some(expected) = subcommand_words.next() {
            if expected != word {
                return None;
            }
        } else if (launcher.assignments && sets_variable(word))
            || (launcher.after_dashes && !is_after_dashes)
            || operands_to_skip > 0
        {
            operands_to_skip = operands_to_skip.saturating_sub(1);
            reader.found.options.push(word.clone());
        } else {
            reader.found.next = reader.program_at(word);
            break;
        }
    }
    if subcommand_words.next().is_some() {
        return None;
    }
    Some(reader.found)
}

/// Whether `env` or `sudo` takes the word for a variable. Unlike a shell, they allow any name, such as `x-api-key`.
fn sets_variable(word: &[u8]) -> bool {
    word.contains(&b'=') && !word.starts_with(b"/")
}

/// The state of one pass over a launcher's arguments.
struct Reader<'a> {
    launcher: &'a LauncherRule,
    mode: ParseMode,
    /// The arguments that have not been read yet.
    words: std::slice::Iter<'a, BString>,
    /// What the program will be. A flag such as `-m` changes it.
    runs: Runs,
    found: LauncherArgs,
}

impl<'a> Reader<'a> {
    fn new(launcher: &'a LauncherRule, args: &'a [BString], mode: ParseMode) -> Self {
        let next = Next::Program(ProgramKind::Nothing, Vec::new());
        let found = LauncherArgs {
            next,
            package: None,
            dir: None,
            project: None,
            options: Vec::new(),
            has_guessed: false,
        };
        Self { launcher, mode, words: args.iter(), runs: launcher.runs, found }
    }

    /// Reads one option and its value. Returns what the launcher runs, if this option settles that.
    fn read_option(&mut self, word: &BString) -> Option<Next> {
        let (flag, attached) = split_flag(self.launcher, word);
        if has(&self.launcher.inline_flags, &flag) {
            return Some(Next::Inline(self.words.as_slice().to_vec()));
        }
        let Some(runs) = announced_by(self.launcher, &flag) else {
            self.add_option(word, &flag, attached);
            return None;
        };
        self.runs = runs;
        // The program is the attached value, as in `-mhttp.server`, or else the next operand. A shell always takes
        // the next operand: the `e` of `sh -ce` is another flag.
        if self.launcher.runtime == Some(Runtime::Shell) {
            return None;
        }
        Some(next(runs, self.mode.platform, [&[attached?.to_owned()], self.words.as_slice()].concat()))
    }

    /// Records an option that does not name the program.
    fn add_option(&mut self, word: &BString, flag: &[u8], attached: Option<&BStr>) {
        let separate = if attached.is_some() { None } else { self.take_value(flag) };
        let value = attached.map(BStr::to_owned).or(separate.cloned());
        if has(&self.launcher.package_flags, flag) {
            self.found.package = value;
        } else if has(&self.launcher.dir_flags, flag) {
            self.found.dir = value;
        } else if has(&self.launcher.project_flags, flag) {
            self.found.project = value;
        } else {
            self.found.options.extend([word].into_iter().chain(separate).cloned());
        }
    }

    /// Consumes the next word if it is the value of `flag`, or is guessed to be.
    fn take_value(&mut self, flag: &[u8]) -> Option<&'a BString> {
        let known = takes_value(self.launcher, flag, self.words.as_slice().first());
        self.found.has_guessed |= known.is_none();
        // `!=` is an exclusive or: the launcher's usual guess, or its opposite.
        let guess = self.launcher.assumes_values != self.mode.reverses_guess;
        if known.unwrap_or(guess) { self.words.next() } else { None }
    }

    /// Returns the program that starts at the operand `word`, with the remaining words as its arguments.
    fn program_at(&self, word: &BString) -> Next {
        // After a shell's command string come its positional parameters, not more of the command.
        if self.runs == Runs::Line && !self.mode.retitled && self.launcher.runtime == Some(Runtime::Shell) {
            return Next::Shell(word.clone());
        }
        next(self.runs, self.mode.platform, [std::slice::from_ref(word), self.words.as_slice()].concat())
    }
}

/// Returns what a launcher runs. `runs` is the kind that its rule expects, and `words` start at the program.
fn next(runs: Runs, platform: Platform, words: Vec<BString>) -> Next {
    let signs_of_path = if platform.is_windows() { "./\\" } else { "./" };
    let kind = match runs {
        Runs::Line => return Next::Shell(bstr::join(" ", words).into()),
        Runs::Command => ProgramKind::Binary,
        Runs::Package => ProgramKind::Package,
        Runs::Script => ProgramKind::Script,
        Runs::Module => ProgramKind::Module,
        Runs::Image => ProgramKind::Image,
        Runs::TaskOrScript
            if words.first().is_some_and(|word| word.find_byteset(signs_of_path).is_some()) =>
        {
            ProgramKind::Script
        }
        Runs::Task | Runs::TaskOrScript => ProgramKind::Task,
        Runs::Nothing => ProgramKind::Nothing,
    };
    Next::Program(kind, words)
}

/// Returns the kind of program that follows a flag such as `-m`, `-jar` or `-c`.
fn announced_by(launcher: &LauncherRule, flag: &[u8]) -> Option<Runs> {
    let kinds = [
        (&launcher.module_flags, Runs::Module),
        (&launcher.script_flags, Runs::Script),
        (&launcher.shell_flags, Runs::Line),
    ];
    kinds.into_iter().find(|(flags, _)| has(flags, flag)).map(|(_, runs)| runs)
}

/// Whether the flag takes the next word as its value. `None` if neither the rules nor that word settle it.
fn takes_value(launcher: &LauncherRule, flag: &[u8], following: Option<&BString>) -> Option<bool> {
    if [&launcher.value_flags, &launcher.package_flags, &launcher.dir_flags, &launcher.project_flags]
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

/// Splits an option into its flag and its attached value. Of a cluster such as `-ip80`, the flag is the first
/// letter that takes a value, or else the last.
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
