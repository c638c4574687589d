//! Parses the arguments. A mistake in them becomes an error message of one line.

use std::error::Error as _;
use std::ffi::OsString;

use clap::error::{ContextKind, ErrorKind};
use clap::{Arg, ArgMatches, Args, CommandFactory, FromArgMatches};

use super::args::{Cli, Command, Global, WrapArgs};
use super::{manual, selection, values};
use crate::model::Exit;
use crate::model::secret::without_arguments;
use crate::model::text::readable_path;
use crate::report::{Style, console, words};

/// A parsed command line.
pub struct Invocation {
    pub command: Command,
    pub global: Global,
    pub style: Style,
}

/// Returns clap's definition of the command line, with each command's examples added to its help.
pub fn definition() -> clap::Command {
    let with_examples = |command: clap::Command| {
        let examples = manual::page(command.get_name()).map(manual::Page::examples_as_help);
        command.after_help(examples.unwrap_or_default())
    };
    with_examples(Cli::command()).mut_subcommands(with_examples)
}

/// Parses the arguments, of which the first is the program's name. On `Err`, help or an error has been printed, and
/// mcpreap is to exit with that status.
pub fn parse(mut args: Vec<OsString>) -> Result<Invocation, Exit> {
    if let Some(invocation) = parse_wrap(&args) {
        return Ok(invocation);
    }
    let mut definition = definition();
    let mut own_args = args.iter().skip(1).take_while(|arg| *arg != "--");
    let given_command = own_args.find(|arg| definition.find_subcommand(arg).is_some()).cloned();
    let mut matches = definition.try_get_matches_from_mut(&args);
    // Bare `mcpreap` is `list`, with all of its options.
    let needs_list = match &matches {
        Ok(matches) => matches.subcommand().is_none(),
        Err(error) => error.kind() == ErrorKind::UnknownArgument && given_command.is_none(),
    };
    if needs_list {
        args.insert(args.len().min(1), "list".into());
        matches = definition.try_get_matches_from_mut(&args);
    }
    match matches.and_then(|matches| invocation(&definition, &matches)) {
        Ok(invocation) => Ok(invocation),
        Err(help) if !help.use_stderr() => {
            let _ = help.print();
            Err(Exit::Done)
        }
        Err(error) => {
            console::complain(&complaint(&error));
            let supervises = given_command.is_some_and(|command| command == "wrap" || command == "run");
            Err(if supervises { Exit::Supervisor } else { Exit::Refused })
        }
    }
}

/// Parses `mcpreap wrap …` without defining the other commands, which would delay the start of every wrapped server.
/// Returns `None` for any other command, for `--help` and for a mistake, all of which need the whole definition.
fn parse_wrap(args: &[OsString]) -> Option<Invocation> {
    if args.get(1)? != "wrap" {
        return None;
    }
    let wrap = WrapArgs::augment_args(clap::Command::new("wrap"));
    let mut definition = Global::augment_args(clap::Command::new("mcpreap")).subcommand(wrap);
    let matches = definition.try_get_matches_from_mut(args).ok()?;
    invocation(&definition, &matches).ok()
}

fn invocation(definition: &clap::Command, matches: &ArgMatches) -> Result<Invocation, clap::Error> {
    let Cli { command, global } = Cli::from_arg_matches(matches)?;
    let command = command.ok_or_else(|| clap::Error::new(ErrorKind::MissingSubcommand))?;
    let style = Style {
        width: console::width(),
        verbose: global.verbose,
        show_secrets: global.show_secrets,
        sources: given_options(definition, matches, is_source),
        repeated: given_options(definition, matches, is_source_or_selection),
    };
    Ok(Invocation { command, global, style })
}

/// Returns clap's error as one line. A word that it quotes may be a whole command line, so that word's arguments, which
/// may be secret, are left out.
fn complaint(error: &clap::Error) -> String {
    let context =
        |kind: ContextKind| error.get(kind).map(ToString::to_string).filter(|text| !text.is_empty());
    let arg =
        context(ContextKind::InvalidArg).or(context(ContextKind::InvalidSubcommand)).unwrap_or_default();
    let mut line = match (error.kind(), context(ContextKind::InvalidValue), context(ContextKind::PriorArg)) {
        (ErrorKind::InvalidSubcommand, ..) => format!("there is no command '{}'", without_arguments(&arg)),
        (ErrorKind::UnknownArgument, ..) => format!("unexpected argument '{}'", without_arguments(&arg)),
        (ErrorKind::MissingRequiredArgument, ..) => format!("missing: {arg}"),
        (ErrorKind::ArgumentConflict, _, Some(other)) if other == arg => {
            format!("'{arg}' can be given only once")
        }
        (ErrorKind::ArgumentConflict, _, Some(other)) => format!("'{arg}' cannot be used with '{other}'"),
        (_, Some(value), _) => format!("invalid value '{}' for '{arg}'", without_arguments(&value)),
        (ErrorKind::InvalidValue | ErrorKind::ValueValidation, ..) => format!("'{arg}' needs a value"),
        (kind, ..) => format!("{kind} {arg}").trim_end().to_owned(),
    };
    if let Some(cause) = error.source() {
        line += &format!(": {cause}");
    }
    if let Some(choices) = context(ContextKind::ValidValue) {
        line += &format!("; it takes {choices}");
    }
    let near = [ContextKind::SuggestedSubcommand, ContextKind::SuggestedArg, ContextKind::SuggestedValue]
        .into_iter()
        .find_map(context);
    let near = match arg.as_str() {
        "ls" | "ps" | "status" => Some("list".to_owned()),
        "kill" | "clean" | "reap" | "prune" => Some("sweep".to_owned()),
        _ => near,
    };
    if let Some(near) = near {
        line += &format!("; did you mean {near}?");
    }
    line
}

/// Returns the given options that `is_wanted` picks, as words that a suggested command can repeat.
fn given_options(
    definition: &clap::Command,
    matches: &ArgMatches,
    is_wanted: fn(&Arg) -> bool,
) -> Vec<String> {
    let Some((name, matches)) = matches.subcommand() else { return Vec::new() };
    let Some(command) = definition.find_subcommand(name) else { return Vec::new() };
    let mut words = Vec::new();
    for arg in command.get_arguments().filter(|arg| is_wanted(arg)) {
        let id = arg.get_id().as_str();
        let option = arg.get_long().map(|long| format!("--{long}"));
        if !arg.get_action().takes_values() {
            if matches.get_flag(id) {
                words.extend(option);
            }
            continue;
        }
        for value in matches.get_raw(id).into_iter().flatten().map(readable_path) {
            let option_for_operand = if values::pid(&value).is_ok() { "--pid" } else { "--server" };
            words.extend(words::option(option.as_deref().unwrap_or(option_for_operand), value));
        }
    }
    words
}

/// Whether the option says where configs or processes are read.
fn is_source(arg: &Arg) -> bool {
    ["config", "host_config", "no_config", "backend"].contains(&arg.get_id().as_str())
}

fn is_source_or_selection(arg: &Arg) -> bool {
    is_source(arg) || arg.get_help_heading() == Some(selection::HEADING)
}
