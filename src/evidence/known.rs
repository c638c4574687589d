//! Which rows of the rules describe a program.

use std::path::Path;

use bstr::{BString, ByteSlice};

use super::arguments::{begins_with, operands};
use crate::config::{HostRule, Rules, ServerRule};
use crate::model::text::{self, as_word, has};
use crate::model::{Position, Program};

/// The rows that describe this program when it runs with these arguments.
pub fn matching_rules<'a>(program: &Program, rules: &'a Rules) -> Vec<&'a ServerRule> {
    let args = &program.launch.args;
    let mut rows = rows_for(program, rules);
    rows.retain(|row| row.subcommands.is_empty() || subcommand_of(row, args, rules).is_some());
    rows.retain(|row| {
        row.needs_args.is_empty() || args.iter().any(|arg| has(&row.needs_args, text::split_value(arg).0))
    });
    rows
}

/// The rows for this program, whatever its arguments.
pub fn rows_for<'a>(program: &Program, rules: &'a Rules) -> Vec<&'a ServerRule> {
    let launch = &program.launch;
    if matches!(launch.position, Position::Task | Position::Nothing) {
        return Vec::new();
    }
    let mut keys = vec![launch.key()];
    keys.extend((launch.position == Position::Module).then(|| launch.key().replace('_', "-")));
    keys.extend(main_package(program, rules).map(str::to_ascii_lowercase));
    // A host goes by many names, and any of them may be followed by its server subcommand.
    if launch.args.iter().any(|arg| arg.starts_with(b"mcp")) {
        let host = rules.hosts.named(&keys[0]).next().or_else(|| host_by_path(program, None, rules));
        keys.extend(host.and_then(|host| host.programs.first()).map(|first| first.as_str().to_owned()));
    }
    keys.dedup();
    keys.iter().flat_map(|key| rules.servers.named(key)).collect()
}

pub fn host_by_path<'a>(program: &Program, exe: Option<&Path>, rules: &'a Rules) -> Option<&'a HostRule> {
    let launch = &program.launch;
    let mut paths = vec![launch.program.as_bstr()];
    paths.extend(program.source.path.as_ref().map(as_word));
    if launch.position != Position::Script && !has(&rules.words.ordinary_tools, &launch.name) {
        // A host may start its own Node under another name.
        let script =
            launch.args.iter().find(|arg| !arg.starts_with(b"-")).filter(|arg| arg.ends_with(b".js"));
        paths.extend(exe.map(as_word).into_iter().chain(script.map(|script| script.as_bstr())));
    }
    paths.retain(|path| path.contains(&b'/'));
    let owner = |path: &[u8]| {
        rules.hosts.rows.iter().find(|host| host.paths.iter().any(|part| text::contains(path, part)))
    };
    paths.into_iter().find_map(|path| owner(path))
}

/// The package whose main program this is. Without a manifest, as when the package has been
/// removed from under it, the path has to look like `node_modules/PACKAGE/dist/index.js`.
pub fn main_package<'a>(program: &'a Program, rules: &Rules) -> Option<&'a str> {
    let launch = &program.launch;
    if let Some(manifest) = &program.source.manifest {
        return manifest.is_main_binary.then_some(&manifest.package);
    }
    let package = launch.installed_package().filter(|_| launch.position == Position::Script)?;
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

/// A package's manifest is what tells the rules which server it is, so one that cannot be read may be such a server's.
pub fn runs_commands(program: &Program, rules: &Rules) -> bool {
    let may_be_any = program.source.is_partly_unread && program.source.manifest.is_none();
    may_be_any || matching_rules(program, rules).iter().any(|rule| rule.runs_commands)
}
