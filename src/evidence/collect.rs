//! Collects the witnesses and doubts in a program's command line and files. Only its program position counts.

use bstr::ByteSlice;

use super::arguments::{Arguments, begins_with};
use super::known::{main_package, matching_rules, rows_for, subcommand_of};
use super::names;
use super::witness::{Code, Convention, Declaration, Doubt, Evidence, Hint, Witness};
use crate::config::{Rules, ServerRule};
use crate::model::text::{flag_values, has, name_words, readable};
use crate::model::{Launch, Position, Program, Reach, Runtime};

/// Cheap, and never wrong when it says that the command line has neither a convention nor a hint.
pub fn has_sign_in_argv(launch: &Launch) -> bool {
    let mentions_mcp = |word: &[u8]| {
        word.windows(3).any(|three| three.eq_ignore_ascii_case(b"mcp"))
            || word.contains_str("modelcontextprotocol")
    };
    [&launch.program].into_iter().chain(&launch.args).any(|word| mentions_mcp(word))
        || launch.package.as_ref().is_some_and(|package| mentions_mcp(package.as_bytes()))
}

/// Whether it is worth opening a binary to see what it is built on.
pub fn may_gain_from_dependency(launch: &Launch, rules: &Rules) -> bool {
    has_sign_in_argv(launch) || launch.args.iter().any(|arg| has(&rules.words.serving_verbs, arg))
}

/// All that speaks for and against it, whether or not that adds up to anything.
pub fn evidence_of(program: &Program, rules: &Rules) -> Evidence {
    let (launch, rows) = (&program.launch, matching_rules(program, rules));
    let arguments = Arguments::of(&launch.args, &rows, rules);
    let mut witnesses =
        Vec::from_iter(launch.is_wrap().then_some(Witness::Declared(Declaration::RunsUnderWrap)));
    let mut subcommand = None;
    if let Some(row) = rows.first() {
        subcommand = subcommand_of(row, &launch.args, rules);
        witnesses.push(by_rule(row, launch, subcommand));
    }
    // The rules have the last word on the subcommands of a program that they know.
    // A title such as "sshd: mcp" is no command line.
    let has_other_job = !launch.args.first().is_none_or(|first| has(&rules.words.serving_verbs, first));
    let is_known_otherwise = rows.is_empty() && has_other_job && !rows_for(program, rules).is_empty();
    if !is_known_otherwise && !has(&rules.words.ordinary_tools, launch.key()) && !launch.name.ends_with(':') {
        if rows.is_empty() {
            subcommand = telling_subcommand(&arguments, rules);
            witnesses.extend(by_names(program, rules));
            witnesses.extend(by_arguments(&arguments, subcommand, launch, rules));
        }
        witnesses.extend(by_files(program));
    }
    let subcommand =
        subcommand.map(String::as_str).filter(|found| begins_with(&arguments.operands, found, rules));
    let mut doubts = arguments.doubts(subcommand, launch, &rows, rules);
    doubts.extend(launch.is_ambiguous.then_some(Doubt::LauncherOption));
    doubts.extend(doubts_in_files(program));
    Evidence { witnesses, doubts }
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
        witnesses.extend(offered_as.filter_map(|binary| names::of_published(Position::Binary, binary)));
    }
    // `uvx --from weather-mcp weather`, or a package's main program. Its other programs are not its server.
    let from_flag = launch.package.as_deref().filter(|package| {
        let package_words = name_words(package);
        launch.position == Position::Package
            && name_words(&launch.name).iter().all(|word| package_words.contains(word) || word == "server")
    });
    let package =
        from_flag.or_else(|| main_package(program, rules)).filter(|package| *package != launch.name);
    witnesses.extend(package.and_then(|package| names::of_published(Position::Package, package)));
    witnesses
}

fn telling_subcommand<'a>(arguments: &Arguments<'_>, rules: &'a Rules) -> Option<&'a String> {
    let mut telling = rules.words.server_subcommands.iter().chain(&rules.words.doubtful_subcommands);
    telling.find(|subcommand| begins_with(&arguments.operands, subcommand, rules))
}

fn by_arguments(
    arguments: &Arguments<'_>,
    subcommand: Option<&String>,
    launch: &Launch,
    rules: &Rules,
) -> Option<Witness> {
    if matches!(launch.position, Position::Task | Position::Nothing) {
        return None;
    }
    let is_given = |switch: &str| has(&arguments.switches, switch);
    let (said, is_outright) = match subcommand {
        _ if is_given("--mcp-stdio") => ("--mcp-stdio".to_owned(), true),
        Some(subcommand) if is_given("--stdio") => (format!("{subcommand} --stdio"), true),
        Some(subcommand) => (subcommand.clone(), rules.words.server_subcommands.contains(subcommand)),
        // With a value, it is how a client is told of its servers.
        None if is_given("--mcp")
            && flag_values(&launch.args, "--mcp")
                .all(|next| next.starts_with(b"-") || has(&rules.words.serving_verbs, next)) =>
        {
            ("--mcp".to_owned(), false)
        }
        None => {
            let verb = arguments.operands.first().filter(|first| has(&rules.words.serving_verbs, first));
            return verb.map(|verb| Witness::ServingVerb(readable(verb)));
        }
    };
    // A shell script with such arguments may as well manage a server.
    let is_outright = is_outright && launch.runtime != Some(Runtime::Shell);
    Some(if is_outright {
        Witness::Convention(Convention::Arguments(said))
    } else {
        Witness::Hint(Hint::Arguments(said))
    })
}

fn by_files(program: &Program) -> Vec<Witness> {
    let source = &program.source;
    let mut witnesses = Vec::from_iter(source.imports.server.map(|reach| match reach {
        Reach::InBranch => Witness::Hint(Hint::ImportInBranch),
        Reach::IfMain | Reach::Always => Witness::Code(Code::ImportsSdk),
    }));
    let registered =
        source.manifest.as_ref().filter(|manifest| manifest.registered && manifest.is_main_binary);
    witnesses.extend(registered.map(|manifest| Witness::Code(Code::Registered(manifest.package.clone()))));
    witnesses.extend(source.sdk.clone().map(Witness::Dependency));
    witnesses
}

fn doubts_in_files(program: &Program) -> impl Iterator<Item = Doubt> {
    let imports = program.source.imports;
    let doubts = [
        (imports.client, Doubt::ImportsClient),
        (imports.http_transport && !imports.stdio_transport, Doubt::ImportsOnlyHttp),
        (program.source.is_partly_unread, Doubt::UnreadFile),
        (imports.is_cut_short, Doubt::UnfollowedImport),
    ];
    doubts.into_iter().filter(|(holds, _)| *holds).map(|(_, doubt)| doubt)
}
