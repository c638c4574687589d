//! Finds whether a server was told to serve HTTP instead of stdio.
//!
//! Such a server needs no stdio client, so `state` makes it a service, which a plain sweep spares even if its wire is
//! dead.

use std::sync::Arc;

use bstr::{BStr, BString, ByteSlice};

use super::reason::HttpSign;
use crate::config::{Rules, ServerRule};
use crate::evidence::{matching_rules, operands};
use crate::model::text::{flag_values, has, readable, split_value};
use crate::model::{Environ, Process, ProgramKind};

/// How a server was told to talk to its clients.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Transport {
    /// Stdio, said outright or known from a rule.
    Stdio,
    Http(HttpSign),
    /// `--port` alone, which may be a port to serve on or one to connect to.
    Port(u16),
    Unstated,
}

/// The `[[server]]` rules that match a process of the chain.
pub fn server_rules<'a>(chain: &[Arc<Process>], rules: &'a Rules) -> Vec<&'a ServerRule> {
    chain.iter().flat_map(|process| matching_rules(&process.program, rules)).collect()
}

/// The transport of the server whose processes are `chain`. The server's own arguments win over its launchers', a
/// later argument over an earlier one, and any argument over a variable.
pub fn of(chain: &[Arc<Process>], server_rules: &[&ServerRule], rules: &Rules) -> Transport {
    let launches = || chain.iter().rev().map(|process| process.launch());
    // Without `-i` a container gets no stdin, so its server cannot be a stdio one.
    if launches().any(|launch| launch.is_container_client() && !launch.has_switch('i', "interactive")) {
        return Transport::Http(HttpSign::ContainerWithoutStdin);
    }
    if server_rules.iter().any(|rule| rule.always_stdio) {
        return Transport::Stdio;
    }
    if launches().any(|launch| launch.serves_http) {
        return Transport::Http(HttpSign::InHttpServer);
    }
    // `mcp-proxy URL` serves stdio, and `mcp-proxy COMMAND` serves HTTP.
    if let Some(rule) = server_rules.iter().find(|rule| rule.stdio_if_given_url) {
        let first = launches().find_map(|launch| operands(&launch.args, rule).first().copied());
        let is_url =
            first.is_some_and(|first| first.starts_with(b"http://") || first.starts_with(b"https://"));
        return if is_url { Transport::Stdio } else { Transport::Http(HttpSign::ListeningGateway) };
    }
    let in_args = |args: &[BString]| {
        (0..args.len()).rev().find_map(|index| stated_at(index, args, server_rules, rules))
    };
    let stated = launches().find_map(|launch| in_args(&launch.args));
    if let Some(stated) = stated.or_else(|| stated_in_environment(chain.last()?, server_rules, rules)) {
        return stated;
    }
    if server_rules.iter().any(|rule| rule.http_by_default) {
        return Transport::Http(HttpSign::ByDefault);
    }
    let port =
        launches().find_map(|launch| readable(flag_values(&launch.args, "--port").last()?).parse().ok());
    port.map_or(Transport::Unstated, Transport::Port)
}

/// The transport that the argument at `index` states, with its value if it is a flag.
fn stated_at(
    index: usize,
    args: &[BString],
    server_rules: &[&ServerRule],
    rules: &Rules,
) -> Option<Transport> {
    let (flag, attached) = split_value(&args[index]);
    if attached.is_some_and(|value| value == "false") {
        return None;
    }
    if server_rules.iter().any(|rule| has(&rule.http_args, flag)) {
        // A gateway's `--stdio` names the server behind it, and the gateway itself listens.
        let sign =
            if flag == "--stdio" { HttpSign::ListeningGateway } else { HttpSign::Given(readable(flag)) };
        return Some(Transport::Http(sign));
    }
    if flag == "--stdio" || server_rules.iter().any(|rule| has(&rule.stdio_args, flag)) {
        return Some(Transport::Stdio);
    }
    if has(&rules.transport.http_args, flag) {
        return Some(Transport::Http(HttpSign::Given(readable(flag))));
    }
    if has(&rules.transport.flags, flag) {
        let value = attached.or(args.get(index + 1).map(|next| next.as_bstr()))?;
        return from_name(value, &format!("{flag} "), rules);
    }
    if args[..index].last().is_some_and(|previous| previous.starts_with(b"-")) {
        // The word is the value of some other flag, and no subcommand.
        return None;
    }
    from_name(&args[index], "", rules)
}

/// The transport that the server's variables state, if they state one.
fn stated_in_environment(leaf: &Process, server_rules: &[&ServerRule], rules: &Rules) -> Option<Transport> {
    if let Some(name) =
        server_rules.iter().flat_map(|rule| &rule.http_variables).find(|name| variable(leaf, name).is_some())
    {
        return Some(Transport::Http(HttpSign::VariableIsSet(name.clone())));
    }
    let mut stdio_settings =
        server_rules.iter().flat_map(|rule| &rule.stdio_variables).filter_map(|pair| pair.split_once('='));
    if stdio_settings.any(|(name, value)| variable(leaf, name).is_some_and(|actual| actual == value)) {
        return Some(Transport::Stdio);
    }
    rules
        .transport
        .variables
        .iter()
        .find_map(|name| from_name(variable(leaf, name)?, &format!("{name}="), rules))
}

/// The value of a variable as the server gets it. A container gets what its container client passes on, and not
/// that client's environment.
fn variable<'a>(process: &'a Process, name: &str) -> Option<&'a BStr> {
    let mut is_inherited = process.launch().kind != ProgramKind::Image;
    for option in process.launch().options.iter().rev() {
        let (given, value) = split_value(option.strip_prefix(b"--env=").unwrap_or(option));
        if given != name {
            continue;
        }
        if value.is_some() {
            return value;
        }
        // `--env NAME` with no value passes the container client's on.
        is_inherited = true;
    }
    if is_inherited { process.variable(name) } else { None }
}

/// The transport that `value` names, if it names one. `given_as` is the flag or variable to show before it.
fn from_name(value: &[u8], given_as: &str, rules: &Rules) -> Option<Transport> {
    if value.eq_ignore_ascii_case(b"stdio") {
        return Some(Transport::Stdio);
    }
    if is_http(value, rules) {
        return Some(Transport::Http(HttpSign::Given(format!("{given_as}{}", readable(value)))));
    }
    None
}

fn is_http(word: &[u8], rules: &Rules) -> bool {
    has(&rules.transport.http_values, word.to_ascii_lowercase())
}

/// Whether an argument or a variable of the chain hints at HTTP, and the server was not told to use stdio. Its
/// listeners may then be for MCP clients, so nothing explains them.
pub fn may_be_http(chain: &[Arc<Process>], transport: &Transport, rules: &Rules) -> bool {
    *transport != Transport::Stdio && chain.iter().any(|process| hints_at_http(process, rules))
}

/// Whether a word for HTTP is among the process's arguments, or is the value of a variable about the transport.
fn hints_at_http(process: &Process, rules: &Rules) -> bool {
    let in_argument = |arg: &BString| {
        let (flag, value) = split_value(arg);
        if !flag.starts_with(b"-") {
            return is_http(arg, rules);
        }
        flag.split_str("-").chain(value.map(|value| value.as_bytes())).any(|word| is_http(word, rules))
    };
    let mut variables = process.program.environ.iter().flat_map(Environ::pairs);
    process.launch().args.iter().any(in_argument)
        || variables.any(|(name, value)| name.contains_str("TRANSPORT") && is_http(value, rules))
}
