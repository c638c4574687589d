//! The smaller sections of `rules.toml`, most of which are lists of words.

use serde::Deserialize;

use crate::model::Glob;

/// The words by which the names and arguments of any program are judged.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Words {
    /// Tools such as `make`, whose work depends on the folder that they run in.
    pub folder_bound: Vec<String>,
    /// Programs such as `tee`, which at the end of a pipeline only log or tidy the output.
    pub output_filters: Vec<String>,
    /// Subcommands that a server may be started with, such as `serve` and `start`.
    pub serving_verbs: Vec<String>,
    /// Serving verbs after which an operand is data, as in `serve docs`. After the others it may be a further
    /// subcommand, as in `server stop`.
    pub outright_verbs: Vec<String>,
    /// Flags such as `--help`, which take no value and are not usual for a serving process.
    pub other_switches: Vec<String>,
    /// Flags such as `--stdio`, which take no value and are usual for a serving process. Any other flag without a value
    /// may make the program do another job.
    pub serving_switches: Vec<Glob>,
    /// Generic names of entry points, such as `index` and `main`. Such a file or module stands for its package.
    pub entry_names: Vec<String>,
    /// Subcommands that say outright that a program serves MCP.
    pub server_subcommands: Vec<String>,
    /// Subcommands that may mean serving MCP, but could as well be a file, a host name or a search word.
    pub doubtful_subcommands: Vec<String>,
    /// Programs whose arguments are data, so that "mcp" in them means nothing.
    pub ordinary_tools: Vec<String>,
}

/// The words that tell whether a server speaks stdio or HTTP.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TransportWords {
    /// Flags whose value names the transport.
    pub flags: Vec<String>,
    /// Variables whose value names the transport.
    pub variables: Vec<String>,
    /// The lower-case names of every transport but stdio.
    pub http_values: Vec<String>,
    /// Flags that choose HTTP by themselves.
    pub http_args: Vec<String>,
    /// Values of `--port` that name a database to connect to, and not a port to serve.
    pub database_ports: Vec<u16>,
    /// The paths of Unix sockets that runtimes open for themselves.
    pub runtime_sockets: Vec<Glob>,
}

/// The imports and dependencies that tell what a script does with MCP. `rules.toml` shows how an import is written.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EntryScript {
    /// Imports of the server side of an SDK.
    pub server_imports: Vec<Glob>,
    /// The server imports that bring the stdio transport.
    pub stdio_imports: Vec<Glob>,
    /// Imports of an HTTP transport.
    pub http_imports: Vec<Glob>,
    /// Imports of an MCP client or a test framework. Such a script may only embed a server.
    pub client_imports: Vec<Glob>,
    /// The names of the SDKs in a manifest's dependencies.
    pub sdk_packages: Vec<String>,
}

/// The words by which browsers and their profiles are recognised.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BrowserWords {
    pub programs: Vec<Glob>,
    pub crash_handlers: Vec<Glob>,
    /// Programs that run a browser in a sandbox. The browser dies with them.
    pub sandboxes: Vec<String>,
    /// Flags whose value is the profile's folder.
    pub profile_flags: Vec<String>,
    /// The temporary profiles that automation libraries make.
    pub automation_profiles: Vec<Glob>,
}

/// The editors whose binary can stand in for Node.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ElectronWords {
    pub programs: Vec<Glob>,
    /// Fragments of the paths of the scripts that are part of an editor. A process that runs one is still the
    /// editor.
    pub own_scripts: Vec<String>,
}

/// The words that apply only on Windows. A folder is given by the end of its path, in lower case with forward slashes.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WindowsWords {
    /// The folders in which a `.cmd`, `.bat` or `.ps1` file only starts an installed program.
    pub script_shim_folders: Vec<String>,
    /// The folders in which an `.exe` only starts an installed program.
    pub executable_shim_folders: Vec<String>,
    /// Programs that at the end of a pipeline of cmd only log or tidy the output.
    pub output_filters: Vec<String>,
    /// Additions to `Words::ordinary_tools`.
    pub ordinary_tools: Vec<String>,
    /// More programs for a `KeptRule`.
    pub kept: Vec<Glob>,
}

/// The labels and variables of Docker and Podman.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ContainerWords {
    /// The keys of labels that say that a container is an MCP server.
    pub server_labels: Vec<String>,
    /// The keys of labels that a manager, such as Compose, gives its containers.
    pub manager_labels: Vec<Glob>,
    /// The variables that a CLI reads to find its engine. mcpreap passes no others on.
    pub variables: Vec<Glob>,
}

/// The programs that move their wire off descriptors 0 and 1.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MovedWires {
    /// Programs that move only stdout.
    pub output: Vec<Glob>,
    /// Programs that move stdin and stdout.
    pub both: Vec<Glob>,
}

/// A tool whose `run` builds a project, and then starts or becomes the program.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BuilderRule {
    pub program: String,
    /// The flag whose value is the project's folder, or a file in that.
    pub project_flag: String,
    /// The flag whose value is the name of the program to build.
    pub name_flag: Option<String>,
    /// The folder in the project that the tool builds into.
    pub output: String,
}

/// The words that decide which arguments are masked in output.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RedactionWords {
    /// Flags whose values are shown.
    pub harmless_flags: Vec<String>,
    /// Fragments that mark a name as a secret's, wherever they stand in it.
    pub secret_fragments: Vec<String>,
    /// Short words, such as `key`, that mark a name as a secret's only if they are a whole word of it.
    pub secret_words: Vec<String>,
    /// The beginnings of well-known kinds of API keys.
    pub token_prefixes: Vec<String>,
}

/// The helper processes that only one server starts, such as its browser or its language servers.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct HelperRule {
    /// The names of the server's package and program.
    pub of: Vec<String>,
    /// Fragments of the paths where the server installs programs.
    pub paths: Vec<String>,
    /// The paths of the profiles of the server's browser.
    pub profiles: Vec<Glob>,
}

/// Programs that people keep running, such as tmux. They are pruned from the tree of a server that started them.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct KeptRule {
    pub programs: Vec<Glob>,
    /// Whole arguments by which such a program is recognised.
    pub args: Vec<String>,
    /// Variables that are set in every process started from inside such a program.
    pub variables: Vec<String>,
}
