//! The shape of `rules.toml`.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Context, Result};
use serde::Deserialize;

use super::protect::Protect;
use crate::model::{Glob, Runtime, any_matches};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rules {
    pub gateway_child_markers: Vec<String>,
    /// Only a config has any.
    #[serde(skip)]
    pub protect: Vec<Protect>,
    pub adopters: Vec<Glob>,
    pub words: Words,
    pub transport: TransportWords,
    pub moved_wires: MovedWires,
    #[serde(rename = "builder")]
    pub builders: Vec<BuilderRule>,
    pub containers: ContainerWords,
    pub redaction: RedactionWords,
    pub entry_script: EntryScript,
    pub browser: BrowserWords,
    #[serde(rename = "helper")]
    pub helpers: Vec<HelperRule>,
    pub kept: Vec<KeptRule>,
    #[serde(rename = "launcher")]
    pub launchers: RuleTable<LauncherRule>,
    #[serde(rename = "server")]
    pub servers: RuleTable<ServerRule>,
    #[serde(rename = "host")]
    pub hosts: RuleTable<HostRule>,
    pub folders: BTreeMap<String, Vec<String>>,
    /// Lists that a launcher's `value_flags` and `switches` can include by name.
    flag_lists: HashMap<String, Vec<String>>,
}

impl Rules {
    pub fn built_in() -> Result<Self> {
        let mut rules: Self = serde_json::from_str(include_str!(concat!(env!("OUT_DIR"), "/rules.json")))
            .context("the built-in rules are broken")?;
        for launcher in &mut rules.launchers.rows {
            let included = launcher.value_flags.iter().filter_map(|flag| rules.flag_lists.get(flag));
            let included: Vec<String> = included.flatten().cloned().collect();
            launcher.value_flags.extend(included);
            let included = launcher.switches.iter().filter_map(|flag| rules.flag_lists.get(flag.as_str()));
            let included: Vec<Glob> = included.flatten().map(|flag| Glob::new(flag)).collect();
            launcher.switches.extend(included);
        }
        Ok(rules)
    }

    /// The server whose browser profile this is, or is inside.
    pub fn owner_of_profile(&self, path: &str) -> Option<&HelperRule> {
        self.helpers.iter().find(|helper| any_matches(&helper.profiles, path))
    }

    pub fn host(&self, name: &str) -> Option<&HostRule> {
        self.hosts.rows.iter().find(|host| host.name == name)
    }
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Words {
    pub folder_bound: Vec<String>,
    pub output_filters: Vec<String>,
    pub serving_verbs: Vec<String>,
    pub outright_verbs: Vec<String>,
    pub other_switches: Vec<String>,
    pub serving_switches: Vec<Glob>,
    pub entry_names: Vec<String>,
    pub server_subcommands: Vec<String>,
    pub doubtful_subcommands: Vec<String>,
    pub ordinary_tools: Vec<String>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TransportWords {
    pub flags: Vec<String>,
    pub variables: Vec<String>,
    pub http_values: Vec<String>,
    pub http_args: Vec<String>,
    pub database_ports: Vec<u16>,
    pub runtime_sockets: Vec<Glob>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EntryScript {
    pub server_imports: Vec<Glob>,
    pub stdio_imports: Vec<Glob>,
    pub http_imports: Vec<Glob>,
    pub client_imports: Vec<Glob>,
    pub sdk_packages: Vec<String>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BrowserWords {
    pub programs: Vec<Glob>,
    pub crash_handlers: Vec<Glob>,
    pub sandboxes: Vec<String>,
    pub profile_flags: Vec<String>,
    pub automation_profiles: Vec<Glob>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ContainerWords {
    /// The keys of labels that say that a container is an MCP server.
    pub server_labels: Vec<String>,
    /// The keys of labels that a manager gives its own.
    pub manager_labels: Vec<Glob>,
    /// What a CLI reads to find its engine. It is given no others.
    pub variables: Vec<Glob>,
}

/// The programs that move their wire off descriptors 0 and 1.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MovedWires {
    pub output: Vec<Glob>,
    pub both: Vec<Glob>,
}

/// A tool whose `run` builds a project, and then starts or becomes the program.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BuilderRule {
    pub program: String,
    /// Its value is the project's folder, or a file in that.
    pub project_flag: String,
    pub name_flag: Option<String>,
    /// The folder in the project that it builds into.
    pub output: String,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RedactionWords {
    pub harmless_flags: Vec<String>,
    pub secret_fragments: Vec<String>,
    pub secret_words: Vec<String>,
    pub token_prefixes: Vec<String>,
}

/// What only one server starts.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct HelperRule {
    /// The server's package and program.
    pub of: Vec<String>,
    /// Fragments of the paths where it installs programs.
    pub paths: Vec<String>,
    /// Its browser's profiles.
    pub profiles: Vec<Glob>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct KeptRule {
    pub programs: Vec<Glob>,
    /// Whole arguments that give it away.
    pub args: Vec<String>,
    /// Set in all that is started from inside it.
    pub variables: Vec<String>,
}

/// What a launcher's first operand is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Runs {
    #[default]
    Command,
    Package,
    Script,
    Module,
    Image,
    Task,
    TaskOrScript,
    /// A shell's command string.
    Line,
    /// It learns its command some other way.
    Nothing,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LauncherRule {
    pub programs: Vec<Glob>,
    /// Tried in order. The empty one needs no word.
    pub subcommands: Vec<String>,
    pub runs: Runs,
    /// Set for an interpreter, which is the program it runs. Any other launcher is its parent.
    pub runtime: Option<Runtime>,
    pub value_flags: Vec<String>,
    pub switches: Vec<Glob>,
    /// The likelier guess at an option that is in neither list.
    pub assumes_values: bool,
    pub package_flags: Vec<String>,
    pub dir_flags: Vec<String>,
    pub script_flags: Vec<String>,
    pub module_flags: Vec<String>,
    pub shell_flags: Vec<String>,
    /// With one of these there is no program to find.
    pub inline_flags: Vec<String>,
    /// Short flags combine, as in `-it`.
    pub clusters: bool,
    /// `NAME=value` words may come before the command.
    pub assignments: bool,
    pub after_dashes: bool,
    pub skipped_operands: usize,
    pub serves_http: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ServerRule {
    /// Binaries, scripts, modules, packages or images.
    pub programs: Vec<Glob>,
    /// If any are listed, the program is a server only with one of them.
    pub subcommands: Vec<String>,
    pub needs_args: Vec<String>,
    pub value_flags: Vec<String>,
    pub pair_flags: Vec<String>,
    /// Its own switches that go with serving.
    pub switches: Vec<Glob>,
    /// Its operands are folders or names, whatever they look like.
    pub takes_paths: bool,
    /// It exists to run the user's commands, which are not its helpers.
    pub runs_commands: bool,
    /// It listens for OAuth or a dashboard even in stdio mode.
    pub may_listen: bool,
    pub always_stdio: bool,
    pub http_by_default: bool,
    pub stdio_if_given_url: bool,
    pub http_args: Vec<String>,
    pub stdio_args: Vec<String>,
    pub http_variables: Vec<String>,
    pub stdio_variables: Vec<String>,
    /// It comes from a config, and so is a declaration.
    #[serde(skip)]
    pub is_users: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct HostRule {
    pub name: String,
    pub aliases: Vec<String>,
    pub programs: Vec<Glob>,
    /// Fragments of the path of its executable or script.
    pub paths: Vec<String>,
    /// Where its files keep servers, besides `mcpServers`. A `/` separates keys.
    pub keys: Vec<String>,
    pub user: Vec<String>,
    pub system: Vec<String>,
    pub project: Vec<String>,
    /// Root folders of plugins.
    pub plugins: Vec<String>,
    /// A plugin's server is called `PREFIX:PLUGIN:SERVER`.
    pub plugin_prefix: Option<String>,
    /// Flags and variables whose values are config files or JSON.
    pub document_flags: Vec<String>,
    pub document_variables: Vec<String>,
    pub toml_flags: Vec<String>,
    pub command_flags: Vec<String>,
    pub profiles: Option<Profiles>,
    /// Variables in `user` that name an administrator's file, which `setup` leaves alone.
    pub managed_variables: Vec<String>,
    /// What it does to a word in `args`. `setup` moves the command there.
    pub expands_tilde_in_args: bool,
    pub literal_args: bool,
    /// With such a word on its command line, one process serves several sessions.
    pub shared_if: Vec<Glob>,
}

/// Each profile is a home of its own, below `folder`.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Profiles {
    pub folder: String,
    pub variable: String,
    pub flags: Vec<String>,
    /// Where in a profile's home its servers' stderr goes.
    pub log: String,
    /// Where in the default home it records its children.
    pub ledger: Option<String>,
}

pub trait Rule {
    fn programs(&self) -> &[Glob];
}

macro_rules! impl_row {
    ($($row:ty),*) => {$(
        impl Rule for $row {
            fn programs(&self) -> &[Glob] {
                &self.programs
            }
        }
    )*};
}
impl_row!(LauncherRule, ServerRule, HostRule);

/// Rows indexed by program name, since every process on the machine is looked up.
#[derive(Debug, Deserialize)]
#[serde(from = "Vec<R>", bound = "R: Rule + Deserialize<'de>")]
pub struct RuleTable<R> {
    pub rows: Vec<R>,
    by_name: HashMap<String, Vec<usize>>,
    by_glob: Vec<(Glob, usize)>,
}

impl<R: Rule> From<Vec<R>> for RuleTable<R> {
    fn from(rows: Vec<R>) -> Self {
        let mut by_name: HashMap<String, Vec<usize>> = HashMap::new();
        let mut by_glob = Vec::new();
        for (index, row) in rows.iter().enumerate() {
            for program in row.programs() {
                let name = program.as_str().to_ascii_lowercase();
                if program.is_literal() {
                    by_name.entry(name).or_default().push(index);
                } else {
                    by_glob.push((Glob::new(&name), index));
                }
            }
        }
        Self { rows, by_name, by_glob }
    }
}

impl<R: Rule> RuleTable<R> {
    /// The rows for a lower-case program name.
    pub fn named<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a R> {
        let exact = self.by_name.get(name).into_iter().flatten();
        let globbed = self.by_glob.iter().filter(move |(glob, _)| glob.matches(name)).map(|(_, index)| index);
        exact.chain(globbed).map(|&index| &self.rows[index])
    }

    pub fn prepend(&mut self, mut rows: Vec<R>) {
        if !rows.is_empty() {
            rows.append(&mut self.rows);
            *self = rows.into();
        }
    }
}

#[cfg(test)]
pub fn for_tests() -> &'static Rules {
    static RULES: std::sync::LazyLock<Rules> = std::sync::LazyLock::new(|| Rules::built_in().unwrap());
    &RULES
}
