//! A `[[server]]` row: a program that is known to be an MCP server, and how to read its command line.

use serde::Deserialize;

use super::rule_table::Rule;
use crate::model::Glob;

/// One known server.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ServerRule {
    /// The names of its binaries, scripts, modules, packages or images.
    pub programs: Vec<Glob>,
    /// The subcommands that make the program a server. If none are listed, it needs none.
    pub subcommands: Vec<String>,
    /// Arguments of which the program needs one to be a server, if any are listed.
    pub needs_args: Vec<String>,
    /// Flags that take one word, which is then no subcommand.
    pub value_flags: Vec<String>,
    /// Flags that take two words.
    pub pair_flags: Vec<String>,
    /// Flags that take no value, and that the program may have while it serves.
    pub switches: Vec<Glob>,
    /// Whether the operands are folders or names, and never subcommands.
    pub takes_paths: bool,
    /// Whether the server exists to run the user's commands, which are then not its helpers.
    pub runs_commands: bool,
    /// Whether the server listens for OAuth or a dashboard even in stdio mode.
    pub may_listen: bool,
    /// The paths of Unix sockets on which the server listens for internal use. They say nothing about its other
    /// listeners.
    pub sockets: Vec<Glob>,
    /// Whether the transport is stdio, whatever the arguments say.
    pub always_stdio: bool,
    /// Whether the transport is HTTP when nothing says otherwise.
    pub http_by_default: bool,
    /// Whether the server is a gateway that listens, unless its first operand is a URL.
    pub stdio_if_given_url: bool,
    /// Arguments that choose HTTP.
    pub http_args: Vec<String>,
    /// Arguments that choose stdio.
    pub stdio_args: Vec<String>,
    /// Variables that choose HTTP by being set.
    pub http_variables: Vec<String>,
    /// `NAME=value` pairs that choose stdio.
    pub stdio_variables: Vec<String>,
    /// Whether the row comes from mcpreap's own config, and so declares the program to be a server.
    #[serde(skip)]
    pub is_users: bool,
}

impl Rule for ServerRule {
    fn programs(&self) -> &[Glob] {
        &self.programs
    }
}
