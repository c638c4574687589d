//! Redacts a command line word by word. What may be shown of a word depends on the word before it.
//!
//! To redact is to replace what may be a secret by `***` before it is printed: `tool --token abc --port 80` becomes
//! `tool --token *** --port 80`. A word's slot is its role, such as a flag's value, which the word before it
//! determines. A word is shown only if its form is known to be harmless in that slot.

use itertools::Itertools;

use super::forms::{
    built_in_rules, consists_of, in_unix_form, is_path, is_plain, is_secret_name, is_small_number,
    is_upper_case, looks_like_credential,
};
use super::placeholder::Template;
use super::url::redact_url;
use crate::argv;
use crate::config::Rules;
use crate::model::secret::{MASK, looks_like_key};
use crate::model::text::{basename, has, readable};
use crate::model::{Argv, Launch, Platform, any_matches, paths};

/// The most levels of nested command strings, as in `sh -c "sh -c '...'"`, that are split into words.
const MAX_DEPTH: usize = 3;

/// The kind of word that is expected next.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Slot {
    /// The first word of the command line.
    Program,
    /// A word that is no flag's value.
    Operand,
    /// The value of a flag that is known to be harmless.
    HarmlessValue,
    /// The value of any other flag.
    Value,
    /// The word after `-e` or `--env`: a variable's name, perhaps with `=value`.
    Variable,
    /// The value of a flag such as `--token`. It may start with a dash, or equal the program's name.
    Secret,
    /// A word that may continue a secret, as in `--tokens a b`. It is masked unless it is a flag or a program.
    RestOfSecret,
}

/// The way in which a command line was split into words.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Boundaries {
    /// Each word is one argument.
    Exact,
    /// One argument may span several words, as in a process's title. So a hidden value may go on until the next flag.
    Lost,
}

/// Returns the words of a command line with their secrets masked. `argv` may be only the start of a long command line.
pub fn words(argv: &Argv) -> Vec<String> {
    let Some(rules) = built_in_rules() else { return vec![MASK.to_owned()] };
    let redactor = Redactor { rules, launch: &argv::parse(argv, rules), depth: 0 };
    let boundaries = if argv.retitled { Boundaries::Lost } else { Boundaries::Exact };
    redactor.line(&argv.words.iter().map(readable).collect_vec(), Slot::Program, boundaries)
}

/// The context in which the words of one command line are redacted.
#[derive(Clone, Copy)]
struct Redactor<'a> {
    rules: &'a Rules,
    /// The program that the whole command line runs, and its launchers.
    launch: &'a Launch,
    /// The number of shell command strings that enclose the words at hand.
    depth: usize,
}

impl Redactor<'_> {
    /// Redacts the words in order, each in the slot that the word before it has set.
    fn line(&self, words: &[String], first_slot: Slot, boundaries: Boundaries) -> Vec<String> {
        let mut shown: Vec<String> = Vec::new();
        let mut slot = first_slot;
        for word in words {
            let (text, next_slot) = self.word(word, slot);
            slot = next_slot;
            if boundaries == Boundaries::Lost {
                if slot == Slot::Operand && ends_in_hidden_value(&text) {
                    slot = Slot::RestOfSecret;
                }
                // One mask stands for all the words of a value.
                if text == MASK && shown.last().is_some_and(|last| last.ends_with(MASK)) {
                    continue;
                }
            }
            shown.push(text);
        }
        shown
    }

    /// Returns the redacted word, and the slot of the word after it.
    fn word(&self, word: &str, slot: Slot) -> (String, Slot) {
        let may_be_flag = slot != Slot::Secret || word.starts_with("--");
        if may_be_flag && let Some(flag) = self.flag(word) {
            return flag;
        }
        if Platform::NATIVE.is_windows()
            && !matches!(slot, Slot::Program | Slot::Secret)
            && let Some(shown) = self.windows_switch(word).or_else(|| self.windows_shell_word(word, slot))
        {
            return shown;
        }
        if slot == Slot::Program || (slot != Slot::Secret && self.is_program(word)) {
            return (self.program(word), Slot::Operand);
        }
        let next_slot = match slot {
            // As in `-H NAME VALUE` and `-e NAME VALUE`.
            Slot::Secret | Slot::RestOfSecret => Slot::RestOfSecret,
            Slot::Variable if !word.contains('=') => Slot::RestOfSecret,
            _ => Slot::Operand,
        };
        (self.value(word, slot), next_slot)
    }

    /// Whether the word is surely the program or one of its launchers, and not the value of an unknown option.
    fn is_program(&self, word: &str) -> bool {
        let launch = self.launch;
        let is_programs_word = match Platform::NATIVE {
            Platform::Unix => launch.program == word,
            Platform::Windows => launch.program == argv::normal_windows_word(word.as_bytes()),
        };
        if is_programs_word && !launch.is_ambiguous && !launch.name_may_be_secret() {
            return true;
        }
        let name = paths::comparable(paths::without_program_extension(basename(word)).as_bytes());
        (is_path(word) || is_plain(paths::without_program_extension(word))) && has(&launch.through, name)
    }

    /// Returns the program's word as it may be shown. A name or path, perhaps with a version, is shown whole.
    fn program(&self, word: &str) -> String {
        let Template { literal, shown, .. } = Template::of(word, self.rules);
        let literal = in_unix_form(&literal);
        let (name, version) = literal.split_at(literal.find(['=', '<', '>']).unwrap_or(literal.len()));
        let is_version = version.chars().all(|c| c.is_ascii_digit() || "=<>.,*".contains(c));
        if consists_of(name, "-_./@~:+[]^") && is_version && !literal.contains("://") {
            return shown;
        }
        // `MAX_DEPTH` keeps the word from being split as a command string, which would find the same program in it.
        Self { depth: MAX_DEPTH, ..*self }.value(word, Slot::Operand)
    }

    /// Returns the redacted flag, and the slot of the word after it. `None` if the word is no flag.
    fn flag(&self, word: &str) -> Option<(String, Slot)> {
        if word == "-" || word == "--" {
            return Some((word.to_owned(), Slot::Operand));
        }
        let (flag, attached_value) = match word.split_once('=') {
            Some((flag, value)) => (flag, Some(value)),
            None => (word, None),
        };
        let name = flag.strip_prefix("--").or(flag.strip_prefix('-'))?;
        if !name.starts_with(|c: char| c.is_ascii_alphabetic()) {
            return None;
        }
        let masked = format!("{}{MASK}", &flag[..2]);
        let slot = self.slot_after(flag);
        if !self.is_only_a_name(flag, name) || looks_like_key(name) {
            // The word may be a key, or `-p` with its value. It may also be a real flag, such as `-password`, and then
            // the next word is its value.
            return Some((masked, if attached_value.is_some() { Slot::Operand } else { slot }));
        }
        let Some(value) = attached_value else { return Some((flag.to_owned(), slot)) };
        let value_slot = if slot == Slot::Operand { Slot::Value } else { slot };
        Some((format!("{flag}={}", self.value(value, value_slot)), Slot::Operand))
    }

    /// As `flag`, for a Windows switch: `/name`, `/name:value` or `/name=value`.
    fn windows_switch(&self, word: &str) -> Option<(String, Slot)> {
        let rest = word.strip_prefix('/')?;
        let (name, value) = rest.split_at(rest.find([':', '=']).unwrap_or(rest.len()));
        if name.is_empty() || !consists_of(name, "-_") || looks_like_key(name) {
            return None;
        }
        let is_for_cmd = name.len() == 1 && has(&self.launch.through, "cmd") && !has(&self.launch.args, word);
        if is_for_cmd && has(&["", ":on", ":off"], value.to_ascii_lowercase()) {
            return Some((word.to_owned(), Slot::Operand));
        }
        let slot = self.slot_after(&format!("--{name}"));
        let Some((separator, value)) = value.split_at_checked(1) else {
            return Some((word.to_owned(), slot));
        };
        Some((format!("/{name}{separator}{}", self.value(value, slot)), Slot::Operand))
    }

    /// As `word`, for an operator or a command string of cmd or PowerShell. `None` for any other word.
    fn windows_shell_word(&self, word: &str, slot: Slot) -> Option<(String, Slot)> {
        if slot == Slot::RestOfSecret {
            return None;
        }
        if has(&["&", "&&", "||", "|"], word) {
            return Some((word.to_owned(), Slot::Operand));
        }
        // A command string that starts with a path must not pass for one path with spaces.
        let is_command_string = self.depth == 0
            && ["cmd", "powershell", "pwsh"].iter().any(|shell| has(&self.launch.through, shell))
            && word.contains(char::is_whitespace)
            && !self.is_program(word)
            && !has(&self.launch.args, word);
        is_command_string
            .then(|| (self.command_string(word).unwrap_or_else(|| MASK.to_owned()), Slot::Operand))
    }

    /// Whether the flag is a name alone, as `--port` and `-p` are. `-pPASSWORD` is not: it has a value attached. `name`
    /// is the flag without its dashes.
    fn is_only_a_name(&self, flag: &str, name: &str) -> bool {
        let is_long =
            flag.starts_with("--") || flag.starts_with("-D") || (is_plain(name) && !name.starts_with('p'));
        (is_long || name.len() == 1) && consists_of(name, "-_.") && !looks_like_credential(name, self.rules)
    }

    /// Returns the kind of word that follows this flag.
    fn slot_after(&self, flag: &str) -> Slot {
        if is_secret_name(flag, self.rules)
            || flag.starts_with("-D")
            || has(&["-k", "-H", "--header", "--headers"], flag)
        {
            Slot::Secret
        } else if has(&["-e", "--env"], flag) {
            Slot::Variable
        } else if has(&self.rules.redaction.harmless_flags, flag) {
            Slot::HarmlessValue
        } else if self.is_launchers_switch(flag) || has(&["--stdio", "--verbose", "--debug"], flag) {
            Slot::Operand
        } else {
            Slot::Value
        }
    }

    /// Whether a launcher takes this flag without a value. The program's own flag of that name may take one.
    fn is_launchers_switch(&self, flag: &str) -> bool {
        let mut launchers = self.launch.through.iter().flat_map(|name| self.rules.launchers.named(name));
        !has(&self.launch.args, flag) && launchers.any(|launcher| any_matches(&launcher.switches, flag))
    }

    /// Redacts a word that is neither a flag nor a program.
    fn value(&self, word: &str, slot: Slot) -> String {
        let template = Template::of(word, self.rules);
        let is_only_placeholders = template.literal.is_empty() && !word.is_empty();
        if matches!(slot, Slot::Secret | Slot::RestOfSecret) {
            let is_harmless = is_only_placeholders && !template.may_be_password;
            return if is_harmless { template.shown } else { MASK.to_owned() };
        }
        let is_harmless = if template.literal == word {
            self.is_harmless(word, slot)
        } else {
            is_only_placeholders || self.is_harmless_around_placeholders(&template.literal, slot)
        };
        if is_harmless {
            return template.shown;
        }
        let in_parts = self
            .command_string(word)
            .or_else(|| redact_url(word, self.rules))
            .or_else(|| self.assignment(word));
        in_parts.unwrap_or_else(|| MASK.to_owned())
    }

    /// Whether a word without placeholders has a form that may be shown in this slot.
    fn is_harmless(&self, word: &str, slot: Slot) -> bool {
        let fits_slot = match slot {
            Slot::Secret | Slot::RestOfSecret => return false,
            Slot::Program | Slot::Operand => is_plain(word) || has(&["&&", "||", "|", ";"], word),
            Slot::HarmlessValue => consists_of(word, "-_.,/@"),
            Slot::Variable => is_upper_case(word),
            // `-t` means a transport to one program and a token to another.
            Slot::Value => {
                has(&["", "true", "false", "stdio"], word) || has(&self.rules.transport.http_values, word)
            }
        };
        (fits_slot || is_small_number(word) || is_path(word)) && !looks_like_credential(word, self.rules)
    }

    /// Whether the text around a word's placeholders may be shown. A placeholder may stand for the start of a URL, so
    /// the text after it may hold a login, or a key as a path segment, as in `${BASE}/aBcDeFgHiJ/sse`.
    fn is_harmless_around_placeholders(&self, literal: &str, slot: Slot) -> bool {
        // The colon is that of a volume, as in `${PWD}:/data`.
        let literal = if literal.starts_with(":/") { &literal[1..] } else { literal };
        let has_login = literal.split('/').any(|segment| segment.trim_start_matches('@').contains('@'));
        self.is_harmless(literal, slot) && !has_login && !literal.split('/').any(looks_like_key)
    }

    /// Redacts the string that a shell was given to run. `None` if the word is no such string.
    fn command_string(&self, word: &str) -> Option<String> {
        if self.depth >= MAX_DEPTH {
            return None;
        }
        let is_for_cmd =
            Platform::NATIVE.is_windows() && (word.contains(['\\', '^']) || has(&self.launch.through, "cmd"));
        let words = if is_for_cmd {
            argv::words_in_cmd_string(word.as_bytes()).iter().map(readable).collect()
        } else {
            shlex::split(word)?
        };
        if words == [word] || !words.iter().any(|word| self.is_program(word)) {
            return None;
        }
        let inner = Self { depth: self.depth + 1, ..*self };
        Some(inner.line(&words, Slot::Operand, Boundaries::Lost).join(" "))
    }

    /// Redacts `NAME=value`. `None` if there is no variable's name before the `=`, as in base64 with its padding.
    fn assignment(&self, word: &str) -> Option<String> {
        let (name, value) = word.split_once('=')?;
        if name.is_empty()
            || !(is_plain(name) || is_upper_case(name))
            || looks_like_credential(name, self.rules)
        {
            return None;
        }
        Some(format!("{name}={}", self.value(value, Slot::Secret)))
    }
}

/// Whether a redacted word ends in a masked value that may go on in the next word. A URL may end in a mask too, but
/// holds no spaces.
fn ends_in_hidden_value(shown: &str) -> bool {
    shown.ends_with(MASK) && !shown.contains("://")
}
