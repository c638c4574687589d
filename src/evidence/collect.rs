//! Collects the witnesses and doubts in a program's command line and files, for `weigh` to judge.
//!
//! A name counts only if it is that of the program or its package, so `vim notes-mcp` has no witness. A convention is a
//! name or an argument that only servers have. A hint is a sign that other programs have too.

use std::collections::HashSet;

use bstr::ByteSlice;

use super::arguments::{Arguments, begins_with};
use super::known::{main_package, matching_rules, rows_for, subcommand_of};
use super::names;
use super::witness::{Code, Convention, Declaration, Doubt, Evidence, Hint, Witness};
use crate::config::{Rules, ServerRule};
use crate::model::text::{flag_values, has, name_words, readable};
use crate::model::{Launch, LauncherKind, Program, ProgramKind, Reach, Runtime};

/// Whether the program, its package or an argument mentions MCP. This is a cheap first test: it does not look at the
/// `[[server]]` rules or at the program's files.
pub fn has_sign_in_argv(launch: &Launch) -> bool {
    let mentions_mcp = |word: &[u8]| {
        word.windows(3).any(|three| three.eq_ignore_ascii_case(b"mcp"))
            || word.contains_str("modelcontextprotocol")
    };
    [&launch.program].into_iter().chain(&launch.args).any(|word| mentions_mcp(word))
        || launch.package.as_ref().is_some_and(|package| mentions_mcp(package.as_bytes()))
}

/// Whether it is worth opening a binary to find its SDK. A dependency counts only beside a hint or a serving verb.
pub fn may_gain_from_dependency(launch: &Launch, rules: &Rules) -> bool {
    has_sign_in_argv(launch) || launch.args.iter().any(|arg| has(&rules.words.serving_verbs, arg))
}

/// All witnesses and doubts of a program, even if they are too weak to make it a possible server.
pub fn evidence_of(program: &Program, rules: &Rules) -> Evidence {
    let (launch, rows) = (&program.launch, matching_rules(program, rules));
    let arguments = Arguments::of(&launch.args, &rows, rules);
    let mut witnesses = Vec::new();
    if launch.is_wrap() {
        witnesses.push(Witness::Declared(Declaration::RunsUnderWrap));
    }
    let mut subcommand = None;
    if let Some(row) = rows.first() {
        subcommand = subcommand_of(row, &launch.args, rules);
        witnesses.push(by_rule(row, launch, subcommand));
    }
    if !is_known_as_no_server(program, &rows, rules) {
        if rows.is_empty() {
            subcommand = mcp_subcommand(&arguments, rules);
            witnesses.extend(by_names(program, rules));
            witnesses.extend(by_arguments(&arguments, subcommand, launch, rules));
        }
        witnesses.extend(by_files(program, rules));
    }
    // A client's name and arguments are about the servers that it starts.
    let imports = program.source.imports;
    let is_only_a_client = imports.client && imports.server.is_none() && !imports.is_cut_short;
    if is_only_a_client {
        witnesses.retain(|witness| !matches!(witness, Witness::Hint(_)));
    }
    let subcommand =
        subcommand.map(String::as_str).filter(|found| begins_with(&arguments.operands, found, rules));
    let mut doubts = arguments.doubts(subcommand, launch, &rows, rules);
    if launch.is_ambiguous {
        doubts.push(Doubt::LauncherOption);
    }
    doubts.extend(doubts_in_files(program));
    Evidence { witnesses, doubts }
}

/// Whether the program's name, arguments and files are to be ignored. `rows` are its `matching_rules`.
fn is_known_as_no_server(program: &Program, rows: &[&ServerRule], rules: &Rules) -> bool {
    let (launch, words) = (&program.launch, &rules.words);
    // A title such as "sshd: mcp" is no command line.
    if has(&words.ordinary_tools, launch.key()) || launch.name.ends_with(':') {
        return true;
    }
    // The rules know the program, but not as a server with these arguments, as in `docker-mcp catalog`.
    let has_other_job = launch.args.first().is_some_and(|first| !has(&words.serving_verbs, first));
    rows.is_empty() && has_other_job && !rows_for(program, rules).is_empty()
}

fn by_rule(row: &ServerRule, launch: &Launch, subcommand: Option<&String>) -> Witness {
    if row.is_users {
        return Witness::Declared(Declaration::UsersRule);
    }
    Witness::Convention(Convention::Rule { name: launch.name.clone(), subcommand: subcommand.cloned() })
}

fn by_names(program: &Program, rules: &Rules) -> Vec<Witness> {
    let launch = &program.launch;
    let mut witnesses =
        Vec::from_iter(names::of_program(program, &rules.words).or_else(|| names::of_title(program)));
    if launch.script_stem().is_some() {
        let offered_as = program.source.manifest.iter().flat_map(|manifest| &manifest.binaries);
        witnesses.extend(offered_as.filter_map(|binary| names::of_published(ProgramKind::Binary, binary)));
    }
    // A package's name counts only for its main program. Its other programs are not its server.
    let package = namesake_package(launch).or_else(|| main_package(program, rules));
    if let Some(package) = package.filter(|package| *package != launch.name) {
        witnesses.extend(names::of_published(ProgramKind::Package, package));
    }
    witnesses
}

/// The `weather-mcp` of `uvx --from weather-mcp weather`: a package that the program is named after.
fn namesake_package(launch: &Launch) -> Option<&str> {
    if launch.kind != ProgramKind::Package {
        return None;
    }
    let package = launch.package.as_deref()?;
    let package_words: HashSet<String> = name_words(package).into_iter().collect();
    let is_namesake =
        name_words(&launch.name).iter().all(|word| package_words.contains(word) || word == "server");
    is_namesake.then_some(package)
}

/// The subcommand about MCP, such as `mcp serve`, with which the operands begin.
fn mcp_subcommand<'a>(arguments: &Arguments<'_>, rules: &'a Rules) -> Option<&'a String> {
    let mut known = rules.words.server_subcommands.iter().chain(&rules.words.doubtful_subcommands);
    known.find(|subcommand| begins_with(&arguments.operands, subcommand, rules))
}

/// The strongest witness in the arguments of a program that no rule matches. `subcommand` is its `mcp_subcommand`.
fn by_arguments(
    arguments: &Arguments<'_>,
    subcommand: Option<&String>,
    launch: &Launch,
    rules: &Rules,
) -> Option<Witness> {
    if matches!(launch.kind, ProgramKind::Task | ProgramKind::Nothing) {
        return None;
    }
    let words = &rules.words;
    let is_given = |switch: &str| has(&arguments.switches, switch);
    let hint = |said: String| Witness::Hint(Hint::Arguments(said));
    // A shell script with such arguments may as well manage a server.
    let convention = |said: String| match launch.runtime {
        Some(Runtime::Shell) => hint(said),
        _ => Witness::Convention(Convention::Arguments(said)),
    };
    if is_given("--mcp-stdio") {
        return Some(convention("--mcp-stdio".to_owned()));
    }
    if let Some(subcommand) = subcommand {
        return Some(if is_given("--stdio") {
            convention(format!("{subcommand} --stdio"))
        } else if words.server_subcommands.contains(subcommand) {
            convention(subcommand.clone())
        } else {
            hint(subcommand.clone())
        });
    }
    // `--mcp` with a value is how a client is told of its servers.
    let is_value = |next: &[u8]| !next.starts_with(b"-") && !has(&words.serving_verbs, next);
    if is_given("--mcp") && !flag_values(&launch.args, "--mcp").any(|next| is_value(next)) {
        return Some(hint("--mcp".to_owned()));
    }
    let verb = arguments.operands.first().filter(|first| has(&words.serving_verbs, first))?;
    Some(Witness::ServingVerb(readable(verb)))
}

fn by_files(program: &Program, rules: &Rules) -> Vec<Witness> {
    let source = &program.source;
    let mut witnesses = Vec::new();
    match source.imports.server {
        None => {}
        // A shell imports nothing. The text is in a here-document, which may as well be written to a file.
        Some(_) if is_shell_script(program, rules) => {
            witnesses.push(Witness::Hint(Hint::ImportInShellScript));
        }
        Some(Reach::InBranch) => witnesses.push(Witness::Hint(Hint::ImportInBranch)),
        Some(_) if source.imports.may_only_borrow => witnesses.push(Witness::Hint(Hint::ImportInOwnModule)),
        Some(Reach::IfMain | Reach::Always) => witnesses.push(Witness::Code(Code::ImportsSdk)),
    }
    if let Some(manifest) = &source.manifest
        && manifest.registered
        && manifest.is_main_binary
    {
        witnesses.push(Witness::Code(Code::Registered(manifest.package.clone())));
    }
    witnesses.extend(source.sdk.clone().map(Witness::Dependency));
    witnesses
}

/// Whether a shell runs the program's file, as in `timeout 60 bash setup` or `timeout 60 ./setup.sh`.
fn is_shell_script(program: &Program, rules: &Rules) -> bool {
    let launch = &program.launch;
    if launch.launcher_kind == Some(LauncherKind::Script) || launch.name.ends_with(".sh") {
        return true;
    }
    let Some(nearest_launcher) = launch.through.last() else { return false };
    let is_shell = rules.launchers.named(nearest_launcher).any(|row| row.runtime == Some(Runtime::Shell));
    // `sh -c ./notes.py` only starts the file, whose first line names its interpreter.
    is_shell && launch.script_stem().is_none()
}

fn doubts_in_files(program: &Program) -> impl Iterator<Item = Doubt> {
    let imports = program.source.imports;
    let doubts = [
        (imports.client, Doubt::ImportsClient),
        (imports.http_transport && !imports.stdio_transport, Doubt::ImportsOnlyHttp),
        (imports.may_only_borrow && !imports.stdio_transport, Doubt::NoStdioTransport),
        (program.source.is_partly_unread, Doubt::UnreadFile),
        (program.may_run_other_file, Doubt::OtherFile),
        (imports.is_cut_short, Doubt::UnfollowedImport),
    ];
    doubts.into_iter().filter(|(holds, _)| *holds).map(|(_, doubt)| doubt)
}
