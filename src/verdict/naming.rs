//! The names of a server, and the entries that declare it.
//!
//! Names are what reports show, what `--server` selects by, and what `--exclude` and `protect` spare by. The leaf is
//! the last process of the chain: the server itself. An entry "fits" if it is among the best matches for the chain, in
//! any host's config. A scope is a label that `--scope` selects by, and a marker is the variables in which `wrap`
//! leaves a server its name and scope.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::sync::Arc;

use itertools::Itertools;

use super::host::{Host, WireHolder};
use super::profiles;
use crate::hosts::Entry;
use crate::model::marker::{self, Marker};
use crate::model::text::{self, has};
use crate::model::{Launch, Manifest, Process, ProgramKind};
use crate::survey::Snapshot;

/// All that one server is called. Only `selectable` and `sparing` may hold a secret.
#[derive(Clone, Debug, Default)]
pub struct Names {
    /// The name in tables and sentences.
    pub display: String,
    /// The names that configs and `wrap` give it.
    pub configured: Vec<String>,
    /// The package or image that the server comes from.
    pub package: Option<String>,
    /// The name of the program that the leaf runs.
    pub binary: String,
    /// The names that are safe to print, and so may be suggested for `--server`.
    pub printable: Vec<String>,
    /// The names that `--server` accepts.
    pub selectable: Vec<String>,
    /// The names that `--exclude` and `protect` accept: even an unsure name is enough to spare.
    pub sparing: Vec<String>,
    /// The `--scope` of the server's `wrap`, or else the gateway's profiles that it may belong to.
    pub scopes: Vec<String>,
    /// The entries in hosts' configs that declare the server.
    pub entries: Vec<Arc<Entry>>,
    /// A hash that is equal for servers that differ neither in their arguments nor in their configured variables.
    pub variant: u64,
}

impl Names {
    /// Takes on the names of the server in whose tree `watch` saw the process, unless a config names the process.
    pub(super) fn inherit(&mut self, seen: &Self) {
        if !self.configured.is_empty() {
            return;
        }
        self.display.clone_from(&seen.display);
        self.configured.clone_from(&seen.configured);
        self.entries.clone_from(&seen.entries);
        self.scopes.clone_from(&seen.scopes);
        self.selectable.extend(seen.selectable.iter().cloned());
    }
}

/// Names the server whose processes are `chain`, from its topmost launcher down.
pub fn name(chain: &[Arc<Process>], holder: WireHolder<'_>, snapshot: &Snapshot) -> Names {
    let Some(leaf) = chain.last() else { return Names::default() };
    let host = holder.host();
    let host_cwd = host.and_then(|host| host.process.program.cwd.as_deref());
    let fitting = snapshot.declarations.naming(chain, host_cwd, &snapshot.rules);
    let entries = entries_of(host, &fitting);
    let wrap = given_to_wrap(chain);

    let entry_names = entries.iter().map(|entry| entry.name.clone());
    let configured = wrap.name.into_iter().chain(entry_names).unique().collect_vec();
    let package = package(chain, leaf);
    let binary = match leaf.launch().kind {
        ProgramKind::Nothing => snapshot.label(leaf),
        _ => leaf.launch().printable_name().to_owned(),
    };
    let display = match configured.first().or(package.as_ref()) {
        Some(name) => name.clone(),
        None => script_name(leaf, &binary, snapshot),
    };

    let mut printable = vec![display.clone(), binary.clone()];
    printable.extend(configured.iter().cloned());
    printable.extend(entries.iter().flat_map(|entry| entry.names()).cloned());
    printable.extend(package.clone());
    printable.extend(program_names(chain, leaf, snapshot));
    let printable = printable.into_iter().filter(|name| !name.is_empty()).unique().collect_vec();

    let selectable = printable.iter().cloned().chain(secret_names(chain)).unique().collect_vec();
    let mut sparing = selectable.clone();
    sparing.extend(fitting.iter().flat_map(|entry| entry.names()).cloned());
    sparing.extend(marker::inherited_name(leaf));
    let sparing = sparing.into_iter().unique().collect();

    let scopes = match wrap.scope {
        Some(scope) => vec![scope],
        None => profiles::of(chain, holder, &entries, snapshot),
    };
    let variant = variant(chain, leaf, &entries);
    Names { display, configured, package, binary, printable, selectable, sparing, scopes, entries, variant }
}

/// Names a leftover helper, which goes by its server's names too.
pub fn name_leftover(top: &Process, its_server: &[String], snapshot: &Snapshot) -> Names {
    let binary = snapshot.label(top);
    let declared =
        snapshot.declarations.running_any_of(its_server, top.status.uid).flat_map(|entry| entry.names());
    let selectable: Vec<String> = [&binary].into_iter().chain(its_server).chain(declared).cloned().collect();
    let (printable, sparing) = (selectable.clone(), selectable.clone());
    Names { display: binary.clone(), binary, printable, selectable, sparing, ..Names::default() }
}

/// The fitting entries that are in the config of the server's host. If there are none, all fitting entries.
fn entries_of(host: Option<&Host>, fitting: &[Arc<Entry>]) -> Vec<Arc<Entry>> {
    let product = host.and_then(|host| host.product.as_ref());
    let of_host = fitting
        .iter()
        .filter(|entry| product.is_some_and(|name| entry.hosts.contains(name)))
        .cloned()
        .collect_vec();
    if of_host.is_empty() { fitting.to_vec() } else { of_host }
}

/// The `--name` and `--scope` of a `wrap`.
#[derive(Default)]
struct WrapOptions {
    name: Option<String>,
    scope: Option<String>,
}

/// What `wrap` was given, from its argv or from the marker that it left.
fn given_to_wrap(chain: &[Arc<Process>]) -> WrapOptions {
    if let Some(wrap) = chain.iter().find(|process| process.launch().is_wrap()) {
        let value = |flag: &str| text::flag_values(&wrap.launch().options, flag).next().map(text::readable);
        return WrapOptions { name: value("--name"), scope: value("--scope").or_else(|| value("--profile")) };
    }
    match chain.iter().find_map(|process| Marker::on(process)) {
        Some(marker) => WrapOptions { name: marker.name, scope: marker.scope },
        None => WrapOptions::default(),
    }
}

/// The package or image that the server comes from.
fn package(chain: &[Arc<Process>], leaf: &Process) -> Option<String> {
    let given = chain.iter().find_map(|process| package_in_command(process.launch()));
    let in_manifest = manifest_with_binaries(leaf).map(|manifest| manifest.package.as_str());
    // In `npx tsx server.ts` the command names only the runner's package, so for a file the manifest comes first.
    let runs_a_file = leaf.launch().name.contains('.');
    let package = if runs_a_file { in_manifest.or(given) } else { given.or(in_manifest) };
    package.or(leaf.launch().installed_package()).map(str::to_owned)
}

/// The package or image that a command line names, unless that name may be a secret.
fn package_in_command(launch: &Launch) -> Option<&str> {
    if let Some(package) = &launch.package {
        return Some(package);
    }
    if !matches!(launch.kind, ProgramKind::Package | ProgramKind::Image) || launch.name_may_be_secret() {
        return None;
    }
    Some(&launch.name)
}

fn manifest_with_binaries(process: &Process) -> Option<&Manifest> {
    process.program.source.manifest.as_ref().filter(|manifest| !manifest.binaries.is_empty())
}

/// The other printable names of the server's program, from its manifest and from its launchers.
fn program_names(chain: &[Arc<Process>], leaf: &Process, snapshot: &Snapshot) -> Vec<String> {
    let mut names = Vec::new();
    if let Some(manifest) = manifest_with_binaries(leaf) {
        names.extend(manifest.binaries.iter().chain([&manifest.package]).cloned());
    }
    for process in chain {
        if snapshot.kind(process).is_server() && !process.launch().name_may_be_secret() {
            names.push(process.launch().name.clone());
        }
    }
    if !leaf.launch().name_may_be_secret() {
        names.extend(other_spellings(leaf.launch()));
    }
    names
}

/// The names that may be secrets, and so are never printed. They may also be ordinary names, so `--server`,
/// `--exclude` and `protect` still match them.
fn secret_names(chain: &[Arc<Process>]) -> Vec<String> {
    let mut names = Vec::new();
    for launch in chain.iter().map(|process| process.launch()) {
        if launch.name_may_be_secret() && !launch.name.is_empty() {
            names.push(launch.name.clone());
            names.extend(other_spellings(launch));
        }
    }
    names
}

/// A script's name without its extension, or a module's name with hyphens: `mcp-server-git` for `mcp_server_git`.
fn other_spellings(launch: &Launch) -> Vec<String> {
    let mut names = Vec::from_iter(launch.script_stem().map(str::to_owned));
    if launch.kind == ProgramKind::Module {
        names.push(launch.name.replace('_', "-"));
    }
    names
}

/// The hash for `Names::variant`.
fn variant(chain: &[Arc<Process>], leaf: &Process, entries: &[Arc<Entry>]) -> u64 {
    let mut hasher = DefaultHasher::new();
    let shows_arguments = chain.iter().rfind(|process| !process.program.argv.retitled).or(chain.first());
    shows_arguments.map(|process| &process.launch().args).hash(&mut hasher);
    // Servers that differ only in what their names leave out, such as a key in a URL, are no copies of each other.
    for launch in chain.iter().map(|process| process.launch()) {
        if launch.name_may_be_secret() || text::contains(&launch.program, "://") {
            launch.program.hash(&mut hasher);
        }
    }
    for (name, _) in entries.iter().flat_map(|entry| &entry.env) {
        leaf.variable(name).hash(&mut hasher);
    }
    hasher.finish()
}

/// The binary's name, after its project's folder if the name is generic: `notes/index.js` for `notes/dist/index.js`.
fn script_name(leaf: &Process, binary: &str, snapshot: &Snapshot) -> String {
    const BUILD_FOLDERS: [&str; 6] = ["dist", "build", "src", "lib", "bin", "out"];
    let is_generic =
        leaf.launch().script_stem().is_some_and(|stem| has(&snapshot.rules.words.entry_names, stem));
    if !is_generic {
        return binary.to_owned();
    }
    let folders = leaf.program.source.path.iter().flat_map(|path| path.ancestors().skip(1));
    let mut names = folders.filter_map(Path::file_name).map(text::readable_path);
    match names.find(|name| !has(&BUILD_FOLDERS, name)) {
        Some(project) => format!("{project}/{binary}"),
        None => binary.to_owned(),
    }
}
