//! Whether a server was told to serve HTTP instead of stdio.

use std::sync::Arc;

use bstr::{BStr, BString, ByteSlice};

use super::reason::HttpSign;
use crate::config::{Rules, ServerRule};
use crate::evidence::operands;
use crate::model::text::{flag_values, has, readable, split_value};
use crate::model::{Environ, Position, Process};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Transport {
    /// Said outright.
    Stdio,
    Http(HttpSign),
    /// `--port` alone: one to serve on, or one to dial.
    Port(u16),
    Unstated,
}

/// What is said nearest to the server counts.
pub fn of(chain: &[Arc<Process>], known: &[&ServerRule], rules: &Rules) -> Transport {
    let launches = || chain.iter().rev().map(|link| link.launch());
    if launches().any(|launch| launch.is_container_client() && !launch.has_switch('i', "interactive")) {
        return Transport::Http(HttpSign::ContainerWithoutStdin);
    }
    if known.iter().any(|rule| rule.always_stdio) {
        return Transport::Stdio;
    }
    if launches().any(|launch| launch.serves_http) {
        return Transport::Http(HttpSign::InHttpServer);
    }
    if let Some(rule) = known.iter().find(|rule| rule.stdio_if_given_url) {
        let first = launches().find_map(|launch| operands(&launch.args, rule).first().copied());
        let is_url =
            first.is_some_and(|first| first.starts_with(b"http://") || first.starts_with(b"https://"));
        return if is_url { Transport::Stdio } else { Transport::Http(HttpSign::ListeningGateway) };
    }
    let in_args =
        |args: &[BString]| (0..args.len()).rev().find_map(|index| stated_at(index, args, known, rules));
    let stated = launches().find_map(|launch| in_args(&launch.args));
    if let Some(stated) = stated.or_else(|| stated_in_environment(chain.last()?, known, rules)) {
        return stated;
    }
    if known.iter().any(|rule| rule.http_by_default) {
        return Transport::Http(HttpSign::ByDefault);
    }
    let port =
        launches().find_map(|launch| readable(flag_values(&launch.args, "--port").last()?).parse().ok());
    port.map_or(Transport::Unstated, Transport::Port)
}

fn stated_at(index: usize, args: &[BString], known: &[&ServerRule], rules: &Rules) -> Option<Transport> {
    let (flag, attached) = split_value(&args[index]);
    let http = || Some(Transport::Http(HttpSign::Given(readable(flag))));
    if attached.is_some_and(|value| value == "false") {
        None
    } else if known.iter().any(|rule| has(&rule.http_args, flag)) {
        // A gateway's `--stdio` names the server behind it.
        if flag == "--stdio" { Some(Transport::Http(HttpSign::ListeningGateway)) } else { http() }
    } else if flag == "--stdio" || known.iter().any(|rule| has(&rule.stdio_args, flag)) {
        Some(Transport::Stdio)
    } else if has(&rules.transport.http_args, flag) {
        http()
    } else if has(&rules.transport.flags, flag) {
        named(attached.or(args.get(index + 1).map(|next| next.as_bstr()))?, &format!("{flag} "), rules)
    } else if args[..index].last().is_some_and(|previous| previous.starts_with(b"-")) {
        // The value of some other flag, and no subcommand.
        None
    } else {
        named(&args[index], "", rules)
    }
}

fn stated_in_environment(leaf: &Process, known: &[&ServerRule], rules: &Rules) -> Option<Transport> {
    if let Some(name) =
        known.iter().flat_map(|rule| &rule.http_variables).find(|name| variable(leaf, name).is_some())
    {
        return Some(Transport::Http(HttpSign::VariableIsSet(name.clone())));
    }
    let mut stdio_settings =
        known.iter().flat_map(|rule| &rule.stdio_variables).filter_map(|pair| pair.split_once('='));
    if stdio_settings.any(|(name, value)| variable(leaf, name).is_some_and(|own| own == value)) {
        return Some(Transport::Stdio);
    }
    rules.transport.variables.iter().find_map(|name| named(variable(leaf, name)?, &format!("{name}="), rules))
}

/// A container gets what its client passes on, not the client's own environment.
fn variable<'a>(process: &'a Process, name: &str) -> Option<&'a BStr> {
    let mut is_inherited = process.launch().position != Position::Image;
    for option in process.launch().options.iter().rev() {
        match split_value(option.strip_prefix(b"--env=").unwrap_or(option)) {
            (given, Some(value)) if given == name => return Some(value),
            (given, _) => is_inherited |= given == name,
        }
    }
    process.variable(name).filter(|_| is_inherited)
}

fn named(value: &[u8], given_as: &str, rules: &Rules) -> Option<Transport> {
    if value.eq_ignore_ascii_case(b"stdio") {
        return Some(Transport::Stdio);
    }
    is_http(value, rules).then(|| Transport::Http(HttpSign::Given(format!("{given_as}{}", readable(value)))))
}

fn is_http(word: &[u8], rules: &Rules) -> bool {
    has(&rules.transport.http_values, word.to_ascii_lowercase())
}

/// Whether anything that it was given speaks of HTTP. Then a listener is not there for OAuth or a dashboard.
pub fn hints_at_http(process: &Process, rules: &Rules) -> bool {
    let in_argument = |arg: &BString| match split_value(arg) {
        (flag, value) if flag.starts_with(b"-") => {
            flag.split_str("-").chain(value.map(|value| value.as_bytes())).any(|word| is_http(word, rules))
        }
        _ => is_http(arg, rules),
    };
    let mut variables = process.program.environ.iter().flat_map(Environ::pairs);
    process.launch().args.iter().any(in_argument)
        || variables.any(|(name, value)| name.contains_str("TRANSPORT") && is_http(value, rules))
}
