//! Recognises an Electron editor's binary that runs a script as Node would. Editors tell extensions to start their
//! servers this way.

use super::launch::parse;
use crate::config::Rules;
use crate::model::text::{as_path, readable_path};
use crate::model::{Argv, Launch, ProgramKind, any_matches, paths};

/// The variable that makes Electron act as Node. Without it, the same command line opens the script in the editor.
pub const RUN_AS_NODE: &str = "ELECTRON_RUN_AS_NODE";

/// Parses an editor's command line as Node's. `None` if it has no script, or one that is part of the editor.
///
/// The caller has to check that `RUN_AS_NODE` is set.
pub fn parse_as_node(argv: &Argv, rules: &Rules) -> Option<Launch> {
    let (binary, args) = argv.words.split_first()?;
    // Chromium starts its renderer, GPU and utility processes with `--type=`.
    let is_chromium_child = args.iter().any(|arg| arg.starts_with(b"--type="));
    if args.is_empty() || is_chromium_child {
        return None;
    }
    let name = readable_path(as_path(binary).file_name()?).to_ascii_lowercase();
    if !any_matches(&rules.electron.programs, paths::without_program_extension(&name)) {
        return None;
    }
    let words = [&["node".into()], args].concat();
    let launch = parse(&Argv { words, retitled: argv.retitled }, rules);
    let is_part_of_editor =
        rules.electron.own_scripts.iter().any(|folder| paths::has_fragment(&launch.program, folder));
    if launch.kind == ProgramKind::Nothing || is_part_of_editor {
        return None;
    }
    Some(launch)
}
