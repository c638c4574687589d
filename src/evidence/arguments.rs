//! Tells a program's operands from its switches and its flags' values, without knowing all of its flags.

use bstr::{BString, ByteSlice};

use super::witness::Doubt;
use crate::config::{Rules, ServerRule};
use crate::model::text::{flag_values, has, readable};
use crate::model::{Launch, Position, any_matches};

#[derive(Default)]
pub struct Arguments<'a> {
    pub operands: Vec<&'a BString>,
    /// The flags that were given no value.
    pub switches: Vec<&'a BString>,
}

impl<'a> Arguments<'a> {
    /// A flag takes the next word, unless it is known as a switch or that word is a flag too.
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
                arguments.switches.extend(value.is_none().then_some(arg));
            }
        }
        arguments
    }

    /// `subcommand` is the one that a witness has found at their start.
    pub fn doubts(
        &self,
        subcommand: Option<&str>,
        launch: &Launch,
        rows: &[&ServerRule],
        rules: &Rules,
    ) -> Vec<Doubt> {
        let (mut doubts, words) = (Vec::new(), &rules.words);
        let (leading, rest) = self.operands.split_at(subcommand.map_or(0, |found| found.split(' ').count()));
        // `serve` says what the program does. After `run` or `server`, the next word may still be `migrate` or `stop`.
        let verbs = rest.iter().take_while(|operand| has(&words.serving_verbs, operand)).count();
        let is_outright = leading.iter().chain(&rest[..verbs]).any(|verb| has(&words.outright_verbs, verb));
        let operand = rest.get(verbs).filter(|_| !is_outright && !rows.iter().any(|row| row.takes_paths));
        doubts.extend(operand.is_some_and(|operand| is_plain_word(operand)).then_some(Doubt::Operand));
        for switch in self.switches.iter().filter(|switch| !goes_with_serving(switch, rows, rules)) {
            doubts.push(Doubt::Switch(is_long_name(switch).then(|| readable(switch))));
        }
        // An image's operands replace its command.
        let names_a_program =
            operand.is_some_and(|operand| operand.contains_str("bin/") || operand.ends_with(b".sh"));
        if launch.position == Position::Image
            && (names_a_program || flag_values(&launch.options, "--entrypoint").next().is_some())
        {
            doubts.push(Doubt::OtherCommand);
        }
        doubts
    }
}

fn is_long_name(switch: &[u8]) -> bool {
    switch.starts_with(b"--") && switch.iter().all(|byte| byte.is_ascii_lowercase() || *byte == b'-')
}

fn is_flag(word: &[u8]) -> bool {
    word.starts_with(b"-") && word.get(1).is_some_and(|second| !second.is_ascii_digit())
}

fn goes_with_serving(switch: &BString, rows: &[&ServerRule], rules: &Rules) -> bool {
    let name = readable(switch);
    any_matches(&rules.words.serving_switches, &name)
        || rows.iter().any(|row| any_matches(&row.switches, &name))
}

/// No path, URL, number or assignment.
fn is_plain_word(word: &[u8]) -> bool {
    word.first().is_some_and(u8::is_ascii_alphanumeric)
        && word.iter().any(u8::is_ascii_alphabetic)
        && word.find_byteset("/.=@").is_none()
}

/// The arguments that are neither flags nor the values of the row's flags.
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

/// `mcp` is also the start of `mcp list` and `mcp add`, which manage servers.
pub fn begins_with(operands: &[&BString], subcommand: &str, rules: &Rules) -> bool {
    let mut given = operands.iter();
    let is_other_verb = |word: &&BString| {
        is_plain_word(word) && word[0].is_ascii_lowercase() && !has(&rules.words.serving_verbs, word)
    };
    subcommand.split(' ').all(|step| given.next().is_some_and(|word| *word == step || step == "*"))
        && !(subcommand == "mcp" && given.next().is_some_and(is_other_verb))
}
