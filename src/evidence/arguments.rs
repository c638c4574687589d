//! Separates a program's operands from its switches and its flags' values, without knowing all of its flags.
//!
//! A switch is a flag without a value, and an operand is a word that is neither a flag nor a flag's value. Either may
//! ask for other work than serving, as in `notes-mcp migrate`. That is a doubt: the program is then at most a possible
//! server, unless something such as an entry declares it. `rows` are the program's `[[server]]` rows in the rules.

use bstr::{BString, ByteSlice};

use super::witness::Doubt;
use crate::config::{Rules, ServerRule};
use crate::model::text::{flag_values, has, readable};
use crate::model::{Launch, ProgramKind, any_matches, paths};

/// A program's arguments, without the flags that have values and without those values.
#[derive(Default)]
pub struct Arguments<'a> {
    pub operands: Vec<&'a BString>,
    /// The flags that were given no value.
    pub switches: Vec<&'a BString>,
}

impl<'a> Arguments<'a> {
    /// Picks the operands and switches out of `args`. A flag takes the next word as its value, unless that word is a
    /// flag too. A known switch takes only `true` or `false`.
    pub fn of(args: &'a [BString], rows: &[&ServerRule], rules: &Rules) -> Self {
        let (mut arguments, mut args) = (Self::default(), args.iter().filter(|arg| *arg != "--").peekable());
        while let Some(arg) = args.next() {
            if !is_flag(arg) {
                arguments.operands.push(arg);
            } else if rows.iter().any(|row| has(&row.pair_flags, arg)) {
                args.nth(1);
            } else if rows.iter().any(|row| has(&row.value_flags, arg)) {
                args.next();
            } else if !arg.contains(&b'=') {
                let is_switch = goes_with_serving(arg, rows, rules) || has(&rules.words.other_switches, arg);
                let value =
                    args.next_if(|next| !is_flag(next) && (!is_switch || has(&["true", "false"], next)));
                if value.is_none() {
                    arguments.switches.push(arg);
                }
            }
        }
        arguments
    }

    /// The reasons to think that these arguments ask for another job than serving.
    /// `subcommand` is a server subcommand, such as `mcp serve`. If it is given, the operands must begin with it.
    pub fn doubts(
        &self,
        subcommand: Option<&str>,
        launch: &Launch,
        rows: &[&ServerRule],
        rules: &Rules,
    ) -> Vec<Doubt> {
        let mut doubts = Vec::new();
        let operand = self.unexplained_operand(subcommand, rows, rules);
        if operand.is_some_and(|operand| is_plain_word(operand)) {
            doubts.push(Doubt::Operand);
        }
        for switch in self.switches.iter().filter(|switch| !goes_with_serving(switch, rows, rules)) {
            doubts.push(Doubt::Switch(readable(switch)));
        }
        // An image's operands replace its command.
        let names_a_program =
            operand.is_some_and(|operand| operand.contains_str("bin/") || operand.ends_with(b".sh"));
        if launch.kind == ProgramKind::Image
            && (names_a_program || flag_values(&launch.options, "--entrypoint").next().is_some())
        {
            doubts.push(Doubt::OtherCommand);
        }
        doubts
    }

    /// The first operand after the subcommand and any serving verbs, if it could still name another job.
    fn unexplained_operand(
        &self,
        subcommand: Option<&str>,
        rows: &[&ServerRule],
        rules: &Rules,
    ) -> Option<&BString> {
        if rows.iter().any(|row| row.takes_paths) {
            return None;
        }
        let words = &rules.words;
        let (leading, rest) = self.operands.split_at(subcommand.map_or(0, |found| found.split(' ').count()));
        let verbs = rest.iter().take_while(|operand| has(&words.serving_verbs, operand)).count();
        // `serve` says what the program does. After `run` or `server`, the next word may still be `migrate` or `stop`.
        if leading.iter().chain(&rest[..verbs]).any(|verb| has(&words.outright_verbs, verb)) {
            return None;
        }
        rest.get(verbs).copied()
    }
}

/// Whether the word is a flag. A lone `-` and a negative number are not.
fn is_flag(word: &[u8]) -> bool {
    word.starts_with(b"-") && word.get(1).is_some_and(|second| !second.is_ascii_digit())
}

/// Whether the rules list the switch as one that a server is run with, such as `--stdio` or `--verbose`.
fn goes_with_serving(switch: &BString, rows: &[&ServerRule], rules: &Rules) -> bool {
    let name = readable(switch);
    any_matches(&rules.words.serving_switches, &name)
        || rows.iter().any(|row| any_matches(&row.switches, &name))
}

/// Whether the word could be a subcommand: it is no path, URL, number or assignment.
fn is_plain_word(word: &[u8]) -> bool {
    word.first().is_some_and(u8::is_ascii_alphanumeric)
        && word.iter().any(u8::is_ascii_alphabetic)
        && word.find_byteset(".=@").is_none()
        && word.find_byteset(paths::SEPARATORS).is_none()
}

/// The arguments that are neither flags nor the values of the row's flags. Unlike in `Arguments::of`, a flag that the
/// row does not list takes no value.
pub fn operands<'a>(args: &'a [BString], row: &ServerRule) -> Vec<&'a BString> {
    let mut operands = Vec::new();
    let mut args = args.iter();
    while let Some(arg) = args.next() {
        if has(&row.value_flags, arg) {
            args.next();
        } else if has(&row.pair_flags, arg) {
            args.nth(1);
        } else if !arg.starts_with(b"-") {
            operands.push(arg);
        }
    }
    operands
}

/// Whether the operands begin with `subcommand`, in which `*` stands for any word.
/// `mcp list` and `mcp add` manage servers, so they do not count as `mcp`.
pub fn begins_with(operands: &[&BString], subcommand: &str, rules: &Rules) -> bool {
    let mut given = operands.iter();
    let is_other_verb = |word: &&BString| {
        is_plain_word(word) && word[0].is_ascii_lowercase() && !has(&rules.words.serving_verbs, word)
    };
    subcommand.split(' ').all(|part| given.next().is_some_and(|word| *word == part || part == "*"))
        && !(subcommand == "mcp" && given.next().is_some_and(is_other_verb))
}
