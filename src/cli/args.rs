//! The command line. Help, man pages and completions are all generated from it.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand, ValueEnum};

use super::selection::SelectionArgs;
use super::values::{interval, name, pid, word};
use crate::config::parse_duration;
use crate::model::{Exit, Glob, Pid};
use crate::os::Backend;
use crate::plan::PILE_ABOVE;
use crate::report::rows::Sort;

/// Inspect MCP server process trees and end the ones that have provably leaked
#[derive(Parser)]
#[command(name = "mcpreap", version, max_term_width = 100)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub global: Global,
}

#[derive(Args, Clone)]
#[command(next_help_heading = "General")]
pub struct Global {
    /// Print JSON instead of tables
    #[arg(long, global = true)]
    pub json: bool,
    /// Show every copy, with its details
    #[arg(short, long, global = true)]
    pub verbose: bool,
    /// Print only what went wrong
    #[arg(short, long, global = true)]
    pub quiet: bool,
    /// auto, always or never
    #[arg(long, global = true, value_name = "WHEN", default_value = "auto", hide_possible_values = true)]
    pub color: clap::ColorChoice,
    /// Do not redact secrets in command lines
    #[arg(long, global = true)]
    pub show_secrets: bool,
    /// mcpreap's own config file
    #[arg(long, global = true, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Also read this host's config file
    #[arg(long, global = true, value_name = "FILE")]
    pub host_config: Vec<PathBuf>,
    /// Search for no config, ours or a host's
    #[arg(long, global = true, conflicts_with = "config")]
    pub no_config: bool,
    /// procfs (Linux), libproc (macOS) or portable
    #[arg(long, global = true, value_name = "NAME", hide_possible_values = true)]
    pub backend: Option<Backend>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Show each MCP server and its state (the default)
    List(ListArgs),
    /// Show the servers as trees: host, process group, process
    Tree(TreeArgs),
    /// Explain what a process or a command line is
    Classify(ClassifyArgs),
    /// Show a process's children, or record every server
    Snapshot(SnapshotArgs),
    /// End the trees of leaked servers
    Sweep(SweepArgs),
    /// Put wrap in front of every server in your hosts' configs
    Setup(SetupArgs),
    /// Run one server so that it cannot leak
    Wrap(WrapArgs),
    /// Run a host or a CI job, then end what it leaked
    Run(RunArgs),
    /// Report changes as they happen, and optionally end orphans
    Watch(WatchArgs),
    /// Show the hosts' config files and their servers
    Configs,
    /// Print a shell's completion script
    Completions(CompletionsArgs),
    /// Print a man page
    Man(ManArgs),
}

#[derive(Args)]
pub struct ListArgs {
    #[command(flatten)]
    pub check: CheckArgs,
    #[command(flatten)]
    pub view: TreeArgs,
}

#[derive(Args)]
pub struct TreeArgs {
    /// One flat table in this order
    #[arg(long, value_name = "KEY")]
    pub sort: Option<Sort>,
    #[command(flatten)]
    pub selection: SelectionArgs,
}

#[derive(Args, Default)]
pub struct CheckArgs {
    /// Exit 3 if there is an orphan
    #[arg(long)]
    pub check: bool,
    /// Also if one host holds more than N copies in one directory
    #[arg(long, value_name = "N")]
    pub max_copies: Option<usize>,
}

#[derive(Args)]
#[group(required = true, multiple = false)]
pub struct ClassifyArgs {
    /// Processes to explain
    #[arg(value_name = "PID", value_parser = pid)]
    pub pids: Vec<Pid>,
    /// A command line to explain; it is not run
    #[arg(last = true, value_name = "ARGV")]
    pub argv: Vec<OsString>,
}

#[derive(Args)]
pub struct SnapshotArgs {
    /// Show this process's children instead of every server
    #[arg(value_parser = pid)]
    pub pid: Option<Pid>,
    /// Show all below PID
    #[arg(short, long, requires = "pid")]
    pub recursive: bool,
    /// Save it, for --since-snapshot or a bug report
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
}

#[derive(Args, Default)]
pub struct TimingArgs {
    /// From TERM to KILL [default: 2s; in wrap, 1s]
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    pub grace: Option<Duration>,
    /// Give up on survivors after this [default: 15s]
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    pub cleanup_timeout: Option<Duration>,
}

#[derive(Args)]
pub struct SweepArgs {
    /// Print the plan and signal nothing
    #[arg(short = 'n', long)]
    pub dry_run: bool,
    /// Also end what only looks abandoned
    #[arg(long)]
    pub include_suspect: bool,
    /// Also end selected servers that are in use
    #[arg(long)]
    pub include_active: bool,
    /// Also end selected services
    #[arg(long)]
    pub include_services: bool,
    /// Do not ask before an --include-* sweep
    #[arg(short, long)]
    pub yes: bool,
    #[command(flatten)]
    pub timing: TimingArgs,
    #[command(flatten)]
    pub check: CheckArgs,
    #[command(flatten)]
    pub selection: SelectionArgs,
}

#[derive(Args)]
pub struct SetupArgs {
    /// Take out what setup put in
    #[arg(long)]
    pub undo: bool,
    /// Install the user service for watch --sweep instead
    #[arg(long, conflicts_with_all = ["server", "exclude", "host"])]
    pub service: bool,
    /// Show the change and write nothing
    #[arg(short = 'n', long)]
    pub dry_run: bool,
    /// Do not ask
    #[arg(short, long)]
    pub yes: bool,
    /// Only this server, by name, package or binary; or glob
    #[arg(short, long, value_name = "NAME", value_parser = name)]
    pub server: Vec<Glob>,
    /// All but this server
    #[arg(long, value_name = "NAME", value_parser = name)]
    pub exclude: Vec<Glob>,
    /// Only this host's configs
    #[arg(long, value_name = "NAME", value_parser = name)]
    pub host: Vec<Glob>,
}

#[derive(Args)]
pub struct WrapArgs {
    /// The name that list and --server know it by
    #[arg(long, value_parser = word)]
    pub name: Option<String>,
    /// A label for --scope
    #[arg(long, alias = "profile", value_name = "NAME", value_parser = word)]
    pub scope: Option<String>,
    /// Time to exit after end of input
    #[arg(long, value_name = "TIME", value_parser = parse_duration, default_value = "2s")]
    pub linger: Duration,
    #[command(flatten)]
    pub timing: TimingArgs,
    /// The server's command line
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    pub command: Vec<OsString>,
}

#[derive(Args)]
pub struct RunArgs {
    /// Fail if the command passed but leaked
    #[arg(long)]
    pub check: bool,
    /// The status for that
    #[arg(long, value_name = "N", default_value_t = Exit::Leak.code(), requires = "check")]
    pub leak_exit_code: u8,
    /// Also end services and all other leftovers
    #[arg(long)]
    pub all: bool,
    /// Spare this server or program; a glob works
    #[arg(long, value_name = "NAME", value_parser = name)]
    pub exclude: Vec<Glob>,
    /// Write what was found and done, as JSON
    #[arg(long, value_name = "FILE")]
    pub report: Option<PathBuf>,
    #[command(flatten)]
    pub timing: TimingArgs,
    /// The job's or host's command line
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    pub command: Vec<OsString>,
}

#[derive(Args)]
pub struct WatchArgs {
    /// Time between looks
    #[arg(long, value_name = "TIME", value_parser = interval, default_value = "15s")]
    pub interval: Duration,
    /// End servers that stay orphaned
    #[arg(long)]
    pub sweep: bool,
    /// For how long [default: two intervals]
    #[arg(long, value_name = "TIME", value_parser = parse_duration, requires = "sweep")]
    pub settle: Option<Duration>,
    /// Warn of more copies under one host
    #[arg(long, value_name = "N", default_value_t = PILE_ABOVE)]
    pub max_copies: usize,
    #[command(flatten)]
    pub timing: TimingArgs,
    #[command(flatten)]
    pub selection: SelectionArgs,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Shell {
    Bash,
    Zsh,
    Fish,
}

#[derive(Args)]
#[group(required = true, multiple = false)]
pub struct CompletionsArgs {
    /// The shell
    pub shell: Option<Shell>,
    /// Print the server names that the scripts offer
    #[arg(long)]
    pub names: bool,
}

#[derive(Args)]
pub struct ManArgs {
    /// A command, or "config" for the config file
    pub page: Option<String>,
    /// Write every page into this folder instead
    #[arg(long, value_name = "DIR", conflicts_with = "page")]
    pub dir: Option<PathBuf>,
}

impl Command {
    pub fn supervises(&self) -> bool {
        matches!(self, Self::Wrap(_) | Self::Run(_))
    }
}
