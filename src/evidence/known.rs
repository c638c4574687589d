//! Looks a program up in the rules' `[[server]]` and `[[host]]` rows, by its name, its package or its path.

use std::path::Path;

use bstr::{BString, ByteSlice};

use super::arguments::{begins_with, operands};
use crate::config::{HostRule, Rules, ServerRule};
use crate::model::text::{self, as_word, has, readable};
use crate::model::{Launch, Program, ProgramKind, any_matches, paths};

/// The `[[server]]` rows that describe this program when it runs with these arguments. A match is a witness.
pub fn matching_rules<'a>(program: &Program, rules: &'a Rules) -> Vec<&'a ServerRule> {
    let args = &program.launch.args;
    let mut rows = rows_for(program, rules);
    rows.retain(|row| row.subcommands.is_empty() || subcommand_of(row, args, rules).is_some());
    rows.retain(|row| {
        row.needs_args.is_empty() || args.iter().any(|arg| has(&row.needs_args, text::split_value(arg).0))
    });
    rows
}

/// The `[[server]]` rows that name this program, whether or not its arguments are those of a server.
pub fn rows_for<'a>(program: &Program, rules: &'a Rules) -> Vec<&'a ServerRule> {
    let launch = &program.launch;
    if matches!(launch.kind, ProgramKind::Task | ProgramKind::Nothing) {
        return Vec::new();
    }
    let mut keys = vec![launch.key()];
    keys.extend((launch.kind == ProgramKind::Module).then(|| launch.key().replace('_', "-")));
    keys.extend(main_package(program, rules).map(str::to_ascii_lowercase));
    // A host can run as a server, as in `claude mcp serve`. That row is under the first of the host's many names.
    if launch.args.iter().any(|arg| arg.starts_with(b"mcp")) {
        let host = rules.hosts.named(&keys[0]).next().or_else(|| host_by_path(program, None, rules));
        keys.extend(host.and_then(|host| host.programs.first()).map(|first| first.as_str().to_owned()));
    }
    keys.dedup();
    keys.iter().flat_map(|key| rules.servers.named(key)).collect()
}

/// The host whose own executable this is, for a process that runs no script and no other program.
pub fn host_by_executable<'a>(launch: &Launch, exe: Option<&Path>, rules: &'a Rules) -> Option<&'a HostRule> {
    if !launch.through.is_empty() {
        return None;
    }
    let files = [Some(launch.program.as_bstr()), exe.map(as_word)];
    let is_its_own = |host: &&HostRule| {
        !host.executables.is_empty()
            && files.iter().flatten().any(|path| paths::matches_any(&host.executables, &readable(path)))
    };
    rules.hosts.rows.iter().find(is_its_own)
}

/// Whether the program's rule says that it listens at this path for its own use.
pub fn is_own_socket(program: &Program, path: &str, rules: &Rules) -> bool {
    matching_rules(program, rules).iter().any(|row| any_matches(&row.sockets, path))
}

/// The host whose folder the program, its script or its executable is installed in.
pub fn host_by_path<'a>(program: &Program, exe: Option<&Path>, rules: &'a Rules) -> Option<&'a HostRule> {
    let launch = &program.launch;
    let mut files = vec![launch.program.as_bstr()];
    files.extend(program.source.path.as_ref().map(as_word));
    if launch.kind != ProgramKind::Script && !has(&rules.words.ordinary_tools, &launch.name) {
        // A host may start its own Node under another name. Its script then looks like a binary's first operand.
        let script =
            launch.args.iter().find(|arg| !arg.starts_with(b"-")).filter(|arg| arg.ends_with(b".js"));
        files.extend(exe.map(as_word).into_iter().chain(script.map(|script| script.as_bstr())));
    }
    files.retain(|path| path.find_byteset(paths::SEPARATORS).is_some());
    let owner = |path: &[u8]| {
        let path = paths::comparable(path);
        let is_in_path = |part: &String| text::contains(&path, paths::comparable(part.as_bytes()));
        rules.hosts.rows.iter().find(|host| host.paths.iter().any(is_in_path))
    };
    files.into_iter().find_map(|path| owner(path))
}

/// The package whose main program this is. Without a manifest, as when the package has been
/// removed from under it, the path has to look like `node_modules/PACKAGE/dist/index.js`.
pub fn main_package<'a>(program: &'a Program, rules: &Rules) -> Option<&'a str> {
    let launch = &program.launch;
    if let Some(manifest) = &program.source.manifest {
        return manifest.is_main_binary.then_some(&manifest.package);
    }
    if launch.kind != ProgramKind::Script {
        return None;
    }
    let package = launch.installed_package()?;
    let stem = launch.script_stem()?;
    let is_entry = has(&rules.words.entry_names, stem) || text::basename(package).starts_with(stem);
    let mut folders =
        launch.program.rsplit_once_str(&format!("node_modules/{package}/"))?.1.rsplit_str("/").skip(1);
    (is_entry && folders.all(|folder| has(&["dist", "build", "lib", "bin"], folder))).then_some(package)
}

/// The row's subcommand with which the arguments begin.
pub fn subcommand_of<'a>(row: &'a ServerRule, args: &[BString], rules: &Rules) -> Option<&'a String> {
    let given = operands(args, row);
    row.subcommands.iter().find(|subcommand| begins_with(&given, subcommand, rules))
}

/// Whether the server may exist to run the user's commands, as desktop-commander does.
///
/// A script may be recognised only by its manifest, so this is also true if a file was unreadable and no manifest was
/// found.
pub fn runs_commands(program: &Program, rules: &Rules) -> bool {
    let may_be_any = program.source.is_partly_unread && program.source.manifest.is_none();
    may_be_any || matching_rules(program, rules).iter().any(|rule| rule.runs_commands)
}
