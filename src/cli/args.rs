//! The commands and their options. Help, man pages and completions are all generated from these definitions.
//!
//! The doc comment of a field or a variant is its line in `--help`, and has to make sense without its neighbours.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand, ValueEnum};

use super::selection::SelectionArgs;
use super::values::{excluded_name, interval, name, path, pid, word};
use crate::config::parse_duration;
use crate::model::{Exit, Glob, Pid};
use crate::os::Backend;
use crate::plan::DEFAULT_MAX_COPIES;
use crate::report::rows::Sort;

/// Inspect MCP server process trees and end the ones that have provably leaked
#[derive(Parser)]
#[command(name = "mcpreap", bin_name = "mcpreap", version, max_term_width = 100)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub global: Global,
}

/// The options that every command takes.
#[derive(Args, Clone)]
#[command(next_help_heading = "General")]
pub struct Global {
    /// Print JSON instead of text
    #[arg(long, global = true)]
    pub json: bool,
    /// Show every copy of each server, with its details
    #[arg(short, long, global = true)]
    pub verbose: bool,
    /// Print only what went wrong
    #[arg(short, long, global = true)]
    pub quiet: bool,
    /// Use colour: auto, always or never
    #[arg(long, global = true, value_name = "WHEN", default_value = "auto", hide_possible_values = true)]
    pub color: clap::ColorChoice,
    /// Do not redact secrets in command lines
    #[arg(long, global = true)]
    pub show_secrets: bool,
    /// Read mcpreap's own config from FILE
    #[arg(long, global = true, value_name = "FILE", value_parser = path())]
    pub config: Option<PathBuf>,
    /// Read FILE as one more MCP host's config
    #[arg(long, global = true, value_name = "FILE", value_parser = path())]
    pub host_config: Vec<PathBuf>,
    /// Search for neither mcpreap's nor hosts' configs
    #[arg(long, global = true, conflicts_with = "config")]
    pub no_config: bool,
    /// How to read processes: procfs, libproc, windows or portable
    #[arg(long, global = true, value_name = "NAME", hide_possible_values = true)]
    pub backend: Option<Backend>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Show each MCP server and its state (the default)
    List(ListArgs),
    /// Show each host's servers as trees of processes
    Tree(TreeArgs),
    /// Show the servers live, and end the ones that you mark
    Top(TopArgs),
    /// Explain what a process or a command line is
    Classify(ClassifyArgs),
    /// Show a process's children, or record every server
    Snapshot(SnapshotArgs),
    /// End the trees of leaked servers
    Sweep(SweepArgs),
    /// Put "mcpreap wrap" before each server in your hosts' configs
    Setup(SetupArgs),
    /// Check the configs, the user service and leak detection
    Doctor,
    /// Run one server, and end its tree when its client leaves
    Wrap(WrapArgs),
    /// Run a host or a CI job, then end what it leaked
    Run(RunArgs),
    /// Report servers as they change, and optionally end orphans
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

/// The options of `tree`, which `list` has too.
#[derive(Args)]
pub struct TreeArgs {
    /// Sort the servers by KEY (list then prints one flat table)
    #[arg(long, value_name = "KEY")]
    pub sort: Option<Sort>,
    #[command(flatten)]
    pub selection: SelectionArgs,
}

#[derive(Args)]
pub struct TopArgs {
    /// Time between scans
    #[arg(long, value_name = "TIME", value_parser = interval, default_value = "4s")]
    pub interval: Duration,
    #[command(flatten)]
    pub timing: TimingArgs,
    #[command(flatten)]
    pub selection: SelectionArgs,
}

/// The options that make `list` and `sweep` report a leak in their exit status.
#[derive(Args, Default)]
pub struct CheckArgs {
    /// Exit 3 if a selected server is orphaned
    #[arg(long)]
    pub check: bool,
    /// Exit 3 on an orphan, or if one host holds more than N copies of a server in one directory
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
    /// Show all descendants of PID, not only its children
    #[arg(short, long, requires = "pid")]
    pub recursive: bool,
    /// Save the snapshot to FILE, for --since-snapshot or a bug report
    #[arg(short, long, value_name = "FILE", value_parser = path())]
    pub output: Option<PathBuf>,
}

/// The options that time the ending of processes. A value that is not given comes from the config.
#[derive(Args, Default)]
pub struct TimingArgs {
    /// Time to exit before being killed [default: 2s]
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    pub grace: Option<Duration>,
    /// Time limit for ending processes [default: 15s]
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    pub cleanup_timeout: Option<Duration>,
}

#[derive(Args)]
pub struct SweepArgs {
    /// Print the plan and signal nothing
    #[arg(short = 'n', long)]
    pub dry_run: bool,
    /// Also end suspects: servers that look abandoned
    #[arg(long)]
    pub include_suspect: bool,
    /// Also end selected servers that are in use
    #[arg(long)]
    pub include_active: bool,
    /// Also end selected services, such as HTTP servers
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
    /// Unwrap the servers that setup wrapped, or with --service remove the service
    #[arg(long)]
    pub undo: bool,
    /// Install a user service that runs "mcpreap watch --sweep", and change no config
    #[arg(long, conflicts_with_all = ["server", "exclude", "host"])]
    pub service: bool,
    /// Show each entry before and after, and write nothing
    #[arg(short = 'n', long)]
    pub dry_run: bool,
    /// Make the changes without asking
    #[arg(short, long)]
    pub yes: bool,
    /// Change only this server (name, package, binary or glob). Unless NAME is a glob, it is wrapped even if setup would skip it
    #[arg(short, long, value_name = "NAME", value_parser = name)]
    pub server: Vec<Glob>,
    /// Leave this server's entry as it is
    #[arg(long, value_name = "NAME", value_parser = excluded_name)]
    pub exclude: Vec<Glob>,
    /// Change only this host's configs
    #[arg(long, value_name = "NAME", value_parser = name)]
    pub host: Vec<Glob>,
}

#[derive(Args)]
pub struct WrapArgs {
    /// Name the server, for list and --server
    #[arg(long, value_parser = word)]
    pub name: Option<String>,
    /// Label the server, for --scope in list and sweep
    #[arg(long, alias = "profile", value_name = "NAME", value_parser = word)]
    pub scope: Option<String>,
    /// Time that the server gets to exit after its input closes or its client dies
    #[arg(long, value_name = "TIME", value_parser = parse_duration, default_value = "15s")]
    pub linger: Duration,
    /// Time to exit before being killed
    // The config's `grace` is for sweeps of leaks, and does not apply to a healthy server.
    #[arg(long, value_name = "TIME", value_parser = parse_duration, default_value = "5s")]
    pub grace: Duration,
    /// Time limit for ending processes [default: 15s]
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    pub cleanup_timeout: Option<Duration>,
    /// The server's command line
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    pub command: Vec<OsString>,
}

#[derive(Args)]
pub struct RunArgs {
    /// Exit 3 if the command passed but leaked
    #[arg(long)]
    pub check: bool,
    /// Exit with N when --check finds a leak
    #[arg(long, value_name = "N", default_value_t = Exit::Leak.code() as u8, requires = "check")]
    pub leak_exit_code: u8,
    /// End services and other leftovers as well as leaked servers, but not shared backends or your own programs
    #[arg(long)]
    pub all: bool,
    /// Spare the server or program with this name or glob
    #[arg(long, value_name = "NAME", value_parser = excluded_name)]
    pub exclude: Vec<Glob>,
    /// Write what was found and ended to FILE, as JSON
    #[arg(long, value_name = "FILE", value_parser = path())]
    pub report: Option<PathBuf>,
    #[command(flatten)]
    pub timing: TimingArgs,
    /// The job's or host's command line
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    pub command: Vec<OsString>,
}

#[derive(Args)]
pub struct WatchArgs {
    /// Time between two scans of the processes
    #[arg(long, value_name = "TIME", value_parser = interval, default_value = "15s")]
    pub interval: Duration,
    /// End servers that stay orphaned for the --settle time
    #[arg(long)]
    pub sweep: bool,
    /// Time that a server must stay orphaned before --sweep ends it [default: two intervals]
    #[arg(long, value_name = "TIME", value_parser = parse_duration, requires = "sweep")]
    pub settle: Option<Duration>,
    /// Warn if one host holds more than N copies of a server in one directory
    #[arg(long, value_name = "N", default_value_t = DEFAULT_MAX_COPIES)]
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
    Powershell,
}

#[derive(Args)]
#[group(required = true, multiple = false)]
pub struct CompletionsArgs {
    /// The shell to print the script for
    pub shell: Option<Shell>,
    /// Print the server names that the completion scripts offer
    #[arg(long)]
    pub names: bool,
}

#[derive(Args)]
pub struct ManArgs {
    /// The command whose page to print, or "config" for the config file
    pub page: Option<String>,
    /// Write all man pages into DIR, and print none
    #[arg(long, value_name = "DIR", value_parser = path(), conflicts_with = "page")]
    pub dir: Option<PathBuf>,
}

impl Command {
    /// Whether the command runs another program, and so exits with that program's status.
    pub fn supervises(&self) -> bool {
        matches!(self, Self::Wrap(_) | Self::Run(_))
    }
}
