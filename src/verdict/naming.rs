//! The names of a server, and the entries that declare it.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::sync::Arc;

use itertools::Itertools;

use super::host::Host;
use super::profiles;
use crate::hosts::Entry;
use crate::model::marker::{self, Marker};
use crate::model::text::{self, has};
use crate::model::{Position, Process};
use crate::survey::Snapshot;

#[derive(Clone, Debug, Default)]
pub struct Names {
    pub display: String,
    /// From configs and from `wrap`.
    pub configured: Vec<String>,
    pub package: Option<String>,
    pub binary: String,
    /// All that `--server` accepts.
    pub selectable: Vec<String>,
    /// All that `--exclude` and `protect` accept: a doubtful name is enough to spare.
    pub sparing: Vec<String>,
    pub scopes: Vec<String>,
    pub entries: Vec<Arc<Entry>>,
    /// Equal for servers that differ neither in their arguments nor in their configured variables.
    pub variant: u64,
}

/// Who is on the other end of a server's wire.
#[derive(Clone, Copy)]
pub enum WireHolder<'a> {
    Known(&'a Host),
    Unidentified,
    Nobody,
}

pub fn name(chain: &[Arc<Process>], holder: WireHolder<'_>, snapshot: &Snapshot) -> Names {
    let Some(leaf) = chain.last() else { return Names::default() };
    let host = if let WireHolder::Known(host) = holder { Some(host) } else { None };
    let host_cwd = host.and_then(|host| host.process.program.cwd.as_deref());
    let fitting = snapshot.declarations.naming(chain, host_cwd, &snapshot.rules);
    let entries = entries_of(host, &fitting);
    let (wrap_name, wrap_scope) = given_to_wrap(chain).unwrap_or_default();

    let configured =
        wrap_name.into_iter().chain(entries.iter().map(|entry| entry.name.clone())).unique().collect_vec();
    let package = package(chain, leaf);
    let binary = if leaf.launch().position == Position::Nothing {
        snapshot.label(leaf)
    } else {
        leaf.launch().name.clone()
    };
    let display = configured
        .first()
        .or(package.as_ref())
        .cloned()
        .unwrap_or_else(|| script_name(leaf, &binary, snapshot));

    let own = [&display, &binary]
        .into_iter()
        .chain(&configured)
        .chain(entries.iter().flat_map(|entry| entry.names()));
    let selectable = own.chain(&package).cloned().chain(program_names(chain, leaf, snapshot));
    let selectable = selectable.filter(|name| !name.is_empty()).unique().collect_vec();
    let sparing = selectable.iter().chain(fitting.iter().flat_map(|entry| entry.names())).cloned();
    let sparing = sparing.chain(marker::doubtful_name(leaf)).unique().collect();
    let scopes = match wrap_scope {
        Some(scope) => vec![scope],
        None => profiles::of(chain, host, matches!(holder, WireHolder::Nobody), &entries, snapshot),
    };
    let variant = variant(chain, leaf, &entries);
    Names { display, configured, package, binary, selectable, sparing, scopes, entries, variant }
}

/// A leftover helper goes by its server's names too.
pub fn name_leftover(top: &Process, its_server: &[String], snapshot: &Snapshot) -> Names {
    let binary = snapshot.label(top);
    let declared =
        snapshot.declarations.running_any_of(its_server, top.status.uid).flat_map(|entry| entry.names());
    let selectable: Vec<String> = [&binary].into_iter().chain(its_server).chain(declared).cloned().collect();
    Names { display: binary.clone(), binary, sparing: selectable.clone(), selectable, ..Names::default() }
}

/// Another host's name for the same command is not this copy's.
fn entries_of(host: Option<&Host>, fitting: &[Arc<Entry>]) -> Vec<Arc<Entry>> {
    let product = host.and_then(|host| host.product.as_ref());
    let own = fitting
        .iter()
        .filter(|entry| product.is_some_and(|name| entry.hosts.contains(name)))
        .cloned()
        .collect_vec();
    if own.is_empty() { fitting.to_vec() } else { own }
}

/// The name and scope that `wrap` was given, from its own argv or from the marker that it left.
fn given_to_wrap(chain: &[Arc<Process>]) -> Option<(Option<String>, Option<String>)> {
    let Some(wrap) = chain.iter().find(|link| link.launch().is_wrap()) else {
        return chain.iter().find_map(|link| Marker::on(link)).map(|marker| (marker.name, marker.scope));
    };
    let value = |flag: &str| text::flag_values(&wrap.launch().options, flag).next().map(text::readable);
    Some((value("--name"), value("--scope").or_else(|| value("--profile"))))
}

fn package(chain: &[Arc<Process>], leaf: &Process) -> Option<String> {
    let given = chain.iter().map(|link| link.launch()).find_map(|launch| {
        let is_package = matches!(launch.position, Position::Package | Position::Image);
        launch.package.as_deref().or(is_package.then_some(&launch.name))
    });
    let manifest = leaf.program.source.manifest.as_ref().filter(|manifest| !manifest.binaries.is_empty());
    let by_manifest = manifest.filter(|_| given.is_none() || leaf.launch().name.contains('.'));
    by_manifest
        .map(|manifest| manifest.package.as_str())
        .or(given)
        .or(leaf.launch().installed_package())
        .map(str::to_owned)
}

/// Whatever else the server's program is called, by its manifest or by its launchers.
fn program_names(chain: &[Arc<Process>], leaf: &Process, snapshot: &Snapshot) -> Vec<String> {
    let mut names = Vec::new();
    if let Some(manifest) =
        leaf.program.source.manifest.as_ref().filter(|manifest| !manifest.binaries.is_empty())
    {
        names.extend(manifest.binaries.iter().chain([&manifest.package]).cloned());
    }
    names.extend(
        chain.iter().filter(|link| snapshot.kind(link).is_server()).map(|link| link.launch().name.clone()),
    );
    names.extend(leaf.launch().script_stem().map(str::to_owned));
    if leaf.launch().position == Position::Module {
        names.push(leaf.launch().name.replace('_', "-"));
    }
    names
}

fn variant(chain: &[Arc<Process>], leaf: &Process, entries: &[Arc<Entry>]) -> u64 {
    let mut hasher = DefaultHasher::new();
    let shows_arguments = chain.iter().rfind(|link| !link.program.argv.retitled).or(chain.first());
    shows_arguments.map(|link| &link.launch().args).hash(&mut hasher);
    for (name, _) in entries.iter().flat_map(|entry| &entry.env) {
        leaf.variable(name).hash(&mut hasher);
    }
    hasher.finish()
}

/// `index.js` says nothing, so it is shown with its project's folder.
fn script_name(leaf: &Process, binary: &str, snapshot: &Snapshot) -> String {
    let is_generic =
        leaf.launch().script_stem().is_some_and(|stem| has(&snapshot.rules.words.entry_names, stem));
    let folders =
        leaf.program.source.path.iter().flat_map(|path| path.ancestors().skip(1)).filter_map(Path::file_name);
    match folders
        .map(text::readable_path)
        .find(|folder| !has(&["dist", "build", "src", "lib", "bin", "out"], folder))
    {
        Some(project) if is_generic => format!("{project}/{binary}"),
        _ => binary.to_owned(),
    }
}
