//! Collects the witnesses in a program's command line and files. Only its program position counts.

use bstr::{BString, ByteSlice};

use super::known::{begins_with, main_package, matching_rules, rows_for, subcommand_of};
use super::names;
use super::witness::{Code, Confidence, Convention, Declaration, Doubt, Evidence, Hint, Witness};
use crate::config::Rules;
use crate::model::text::{self, has, name_words, readable};
use crate::model::{Launch, Position, Program, Runtime};

pub fn by_rule(program: &Program, rules: &Rules) -> Option<Witness> {
    let launch = &program.launch;
    if launch.is_wrap() {
        return Some(Witness::Declared(Declaration::RunsUnderWrap));
    }
    let row = *matching_rules(program, rules).first()?;
    let subcommand = subcommand_of(row, &launch.args, rules).cloned();
    if subcommand.is_none() && !row.takes_paths && does_something_else(launch, rules) {
        return None;
    }
    Some(Witness::Convention(Convention::Rule { name: launch.name.clone(), subcommand }))
}

pub fn by_name(program: &Program, rules: &Rules) -> Option<Witness> {
    let (launch, source) = (&program.launch, &program.source);
    let mut words = [&launch.program]
        .into_iter()
        .chain(&launch.args)
        .map(|word| word.as_bytes())
        .chain(launch.package.as_deref().map(str::as_bytes));
    if !words.any(mentions_mcp)
        || has(&rules.words.ordinary_tools, launch.key())
        || !rows_for(program, rules).is_empty()
    {
        return None;
    }
    let is_only_a_client = source.imports.client && !source.imports.server;
    let by_own_name = names::of_launch(launch, &rules.words)
        .filter(|_| !is_only_a_client && !does_something_else(launch, rules));
    let Some(confidence) = by_own_name else {
        return by_package(program, rules).or_else(|| by_subcommand(program, rules));
    };
    let is_belied = source.imports.is_about_something_else
        && source.manifest.is_none()
        && launch
            .script_stem()
            .is_some_and(|stem| !has(&name_words(stem), "server") && !names::is_compiled(&launch.name));
    Some(match confidence {
        Confidence::Certain if !is_belied => {
            Witness::Convention(Convention::Name(launch.position, launch.name.clone()))
        }
        _ => Witness::Hint(Hint::Name(launch.position, launch.name.clone())),
    })
}

fn mentions_mcp(word: &[u8]) -> bool {
    word.windows(3).any(|three| three.eq_ignore_ascii_case(b"mcp"))
        || word.contains_str("modelcontextprotocol")
}

/// `uvx --from weather-mcp weather`, or a package's entry script. Its other programs are not its server.
fn by_package(program: &Program, rules: &Rules) -> Option<Witness> {
    let launch = &program.launch;
    let from_flag = launch.package.as_deref().filter(|package| {
        let package_words = name_words(package);
        launch.position == Position::Package
            && name_words(&launch.name).iter().all(|word| package_words.contains(word) || word == "server")
    });
    let package =
        from_flag.or_else(|| main_package(program, rules).filter(|_| program.source.manifest.is_none()))?;
    Some(match names::of_package(package, &rules.words).filter(|_| !does_something_else(launch, rules))? {
        Confidence::Certain => Witness::Convention(Convention::Package(package.to_owned())),
        Confidence::Lead => Witness::Hint(Hint::Name(Position::Package, package.to_owned())),
    })
}

fn by_subcommand(program: &Program, rules: &Rules) -> Option<Witness> {
    let (launch, source) = (&program.launch, &program.source);
    // After a flag, the word may be that flag's value. A title such as "sshd: mcp" is no command line.
    let given: Vec<&BString> = launch.args.iter().take_while(|arg| !arg.starts_with(b"-")).collect();
    if launch.name.ends_with(':') || matches!(launch.position, Position::Task | Position::Nothing) {
        return None;
    }
    let find = |subcommands: &[String]| {
        subcommands.iter().find(|subcommand| begins_with(&given, subcommand, rules)).cloned()
    };
    let outright = find(&rules.words.server_subcommands);
    let is_sure = (outright.is_some() && launch.runtime != Some(Runtime::Shell))
        || source.imports.server
        || source.manifest.as_ref().is_some_and(|manifest| manifest.uses_sdk || manifest.registered)
        || has(&launch.args, "--stdio");
    let subcommand = outright.or_else(|| find(&rules.words.doubtful_subcommands))?;
    Some(if is_sure {
        Witness::Convention(Convention::Subcommand(subcommand))
    } else {
        Witness::Hint(Hint::Subcommand(subcommand))
    })
}

pub fn by_files(program: &Program, rules: &Rules) -> Option<Evidence> {
    let (launch, source, imports) = (&program.launch, &program.source, program.source.imports);
    let may_be_one = imports.server || (source.manifest.is_some() && !imports.client);
    if !may_be_one || !rows_for(program, rules).is_empty() || does_something_else(launch, rules) {
        return None;
    }
    let code = by_manifest(program, rules).or(imports.server.then_some(Code::ImportsSdk))?;
    let mut doubts = Vec::new();
    if matches!(code, Code::ImportsSdk | Code::Registered(_)) {
        // A general tool can have a server inside it and be running some other subcommand.
        let verb = launch.args.first().filter(|arg| {
            arg.first().is_some_and(u8::is_ascii_lowercase) && arg.find_byteset("/.=").is_none()
        });
        doubts.extend(verb.filter(|verb| !has(&rules.words.serving_verbs, verb)).map(|_| Doubt::OtherVerb));
        doubts.extend(
            ((imports.client || imports.http_transport) && !imports.stdio_transport)
                .then_some(Doubt::OnlyEmbeds),
        );
        doubts.extend(
            launch
                .script_stem()
                .filter(|stem| names::is_job(stem, &rules.words))
                .map(|_| Doubt::NamedLikeAJob),
        );
    }
    Some(Evidence { witnesses: vec![Witness::Code(code)], doubts })
}

fn by_manifest(program: &Program, rules: &Rules) -> Option<Code> {
    let manifest = program.source.manifest.as_ref()?;
    let mut binaries = manifest.binaries.iter().filter(|_| program.launch.script_stem().is_some());
    if let Some(binary) =
        binaries.find(|binary| names::of_program(binary, &rules.words) == Some(Confidence::Certain))
    {
        return Some(Code::OfferedAs(binary.clone()));
    }
    let package = manifest.is_main_binary.then(|| manifest.package.clone())?;
    if names::of_package(&package, &rules.words) == Some(Confidence::Certain) {
        return Some(Code::ProgramOf(package));
    }
    manifest.registered.then_some(Code::Registered(package))
}

fn does_something_else(launch: &Launch, rules: &Rules) -> bool {
    let first = launch.args.iter().find(|arg| !has(&["--verbose", "-v", "--debug", "--quiet", "-q"], arg));
    let first = first.map(readable).unwrap_or_default();
    if has(&rules.words.other_verbs, &first) || first.starts_with("install-") || first.starts_with("install:")
    {
        return true;
    }
    // An image can be told to run any command instead of its own.
    let command = text::basename(&first);
    let is_other_command = has(&rules.words.ordinary_tools, command) || has(&["sh", "bash"], command);
    let mut entry_points = text::flag_values(&launch.options, "--entrypoint").map(readable);
    let has_other_entry_point = entry_points.any(|entry| {
        !entry.contains("mcp") && rules.launchers.named(text::basename(&entry)).next().is_none()
    });
    launch.position == Position::Image
        && !launch.args.iter().any(|arg| arg.contains_str("mcp"))
        && (has_other_entry_point || is_other_command)
}
