//! What a process is, before its place in a tree is known: a server, a host, a browser or none of these.
//!
//! `identify` goes by the command line, the executable and the program's files. `identify_process` adds the hosts'
//! entries (matched with the help of the parent's working directory), their ledgers (files in which a host records the
//! servers that it has started), a container's labels, and the `Marker` (the variables that `wrap` leaves on a server).
//! Nothing is ended for its kind alone: `verdict/` builds the chains and trees from it.

use std::path::Path;

use bstr::{BString, ByteSlice};

use super::collect::{evidence_of, has_sign_in_argv};
use super::known::{host_by_executable, host_by_path, matching_rules};
use super::witness::{Convention, Declaration, Evidence, Hint, Witness};
use crate::config::Rules;
use crate::hosts::Declarations;
use crate::model::marker::Marker;
use crate::model::secret::without_arguments;
use crate::model::text::{self, as_word, has, readable};
use crate::model::{Container, Launch, Process, Program, ProgramKind, any_matches, paths};

/// What a process is, before its place in a tree is known.
#[derive(Clone, Debug, Default)]
pub enum Kind {
    /// A certain or a possible MCP server.
    Server(Evidence),
    /// A known MCP host, with the name of its row in the rules.
    Host(String),
    /// A host's worker that is no server, with the text in its arguments that shows it.
    GatewayChild { marker: String },
    /// A browser's main process.
    Browser { profile: Option<BString>, used_by: ProfileUse },
    /// A renderer or another child process of a browser.
    BrowserPart,
    /// A browser's crash reporter, with the folder of its reports.
    CrashHandler { database: Option<BString> },
    /// A program in a folder that only one server uses, with that server's names.
    HelperOf(Vec<String>),
    #[default]
    Other,
}

/// Who uses a browser's profile folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProfileUse {
    /// Only an MCP server.
    Mcp,
    /// Any Playwright or Puppeteer script.
    AnyAutomation,
    Person,
}

impl Kind {
    pub fn evidence(&self) -> Option<&Evidence> {
        if let Self::Server(evidence) = self { Some(evidence) } else { None }
    }

    pub fn is_server(&self) -> bool {
        matches!(self, Self::Server(_))
    }

    pub fn is_certain_server(&self) -> bool {
        self.evidence().is_some_and(Evidence::is_certain)
    }

    /// Whether such a process may be a server or a leftover helper of one, so that the scan reads more about it.
    pub fn is_candidate(&self) -> bool {
        match self {
            Self::Server(_) | Self::HelperOf(_) | Self::CrashHandler { .. } => true,
            Self::Browser { used_by, .. } => *used_by != ProfileUse::Person,
            _ => false,
        }
    }
}

/// Determines what a running process is: `identify`, plus what the hosts' configs and its environment show.
pub fn identify_process(
    process: &Process,
    parent: Option<&Process>,
    declarations: &Declarations,
    rules: &Rules,
) -> Kind {
    let mut evidence = match identify(&process.program, process.exe.as_deref(), rules) {
        Kind::Server(evidence) => evidence,
        Kind::Other => Evidence::default(),
        kind => return kind,
    };
    if process.launch().kind == ProgramKind::Image
        && let Some(container) = &process.container
        && let Some(label) = server_label(container, rules)
    {
        evidence = evidence_of(&process.program, rules)
            .with(&Witness::Convention(Convention::Label(label.clone())).into());
    }
    let host_cwd = parent.and_then(|parent| parent.program.cwd.as_deref());
    let mut declared =
        Vec::from_iter(declarations.declaring(process, host_cwd, rules).cloned().map(Declaration::Entry));
    if declared.is_empty() {
        declared.extend(declarations.entry_derived_into(process).cloned().map(Declaration::DerivedProgram));
    }
    declared.extend(declarations.recording(process).cloned().map(Declaration::Ledger));
    match Marker::on(process) {
        Some(marker) if marker.is_subject => declared.push(Declaration::StartedByWrap),
        Some(_) if evidence.witnesses.is_empty() && !is_kept(&process.program, rules) => {
            evidence = evidence_of(&process.program, rules).with(&Witness::Hint(Hint::OnWrappedWire).into());
        }
        _ => {}
    }
    evidence.witnesses.splice(0..0, declared.into_iter().map(Witness::Declared));
    if evidence.confidence().is_some() { Kind::Server(evidence) } else { Kind::Other }
}

/// The key of a label by which a container says that it is an MCP server.
pub fn server_label<'a>(container: &Container, rules: &'a Rules) -> Option<&'a String> {
    rules
        .containers
        .server_labels
        .iter()
        .find(|key| container.label(key).is_some_and(|value| value != "false"))
}

/// Determines what a program is. The first match wins: `wrap` or a server's rule, a host's executable or name, a
/// browser, a server's convention, a helper, a gateway's worker, a host's folder, and weaker evidence of a server.
pub fn identify(program: &Program, exe: Option<&Path>, rules: &Rules) -> Kind {
    let launch = &program.launch;
    // Electron starts its helpers as /proc/self/exe.
    let key = match exe.and_then(Path::file_name) {
        Some(exe) if launch.program == "/proc/self/exe" => text::readable_path(exe).to_ascii_lowercase(),
        _ => launch.key(),
    };
    if launch.is_wrap() || !matching_rules(program, rules).is_empty() {
        return Kind::Server(evidence_of(program, rules));
    }
    if launch.kind != ProgramKind::Task
        && let Some(host) = host_by_executable(launch, exe, rules).or_else(|| rules.hosts.named(&key).next())
    {
        return Kind::Host(host.name.clone());
    }
    if let Some(browser) = browser(launch, &key, rules) {
        return browser;
    }
    let source = &program.source;
    let has_sign = has_sign_in_argv(launch)
        || source.imports.server.is_some()
        || source.manifest.is_some()
        || source.sdk.is_some();
    let evidence = if has_sign { evidence_of(program, rules) } else { Evidence::default() };
    if evidence.witnesses.iter().any(|witness| matches!(witness, Witness::Convention(_))) {
        return Kind::Server(evidence);
    }
    helper(program, exe, rules)
        .or_else(|| gateway_child(program, rules))
        .or_else(|| host_by_path(program, exe, rules).map(|host| Kind::Host(host.name.clone())))
        .unwrap_or(if evidence.confidence().is_some() { Kind::Server(evidence) } else { Kind::Other })
}

/// Returns `HelperOf` for a program that runs from a folder in the rules' `[[helper]]` rows.
fn helper(program: &Program, exe: Option<&Path>, rules: &Rules) -> Option<Kind> {
    let files = [
        program.argv.words.first().map(|first| first.as_bstr()),
        Some(program.launch.program.as_bstr()),
        exe.map(as_word),
    ];
    let runs_from = |folder: &String| files.iter().flatten().any(|path| paths::has_fragment(path, folder));
    let helper = rules.helpers.iter().find(|helper| helper.paths.iter().any(runs_from))?;
    (!is_kept(program, rules)).then(|| Kind::HelperOf(helper.of.clone()))
}

fn gateway_child(program: &Program, rules: &Rules) -> Option<Kind> {
    let later_words = bstr::join(" ", program.argv.words.get(1..)?).to_ascii_lowercase();
    let later_words = paths::comparable(&later_words);
    let is_given = |marker: &&String| text::contains(&later_words, paths::comparable(marker.as_bytes()));
    let marker = rules.gateway_child_markers.iter().find(is_given)?;
    Some(Kind::GatewayChild { marker: marker.clone() })
}

/// Determines which of a browser's processes this is, if any. `key` is the program's name in lower case.
fn browser(launch: &Launch, key: &str, rules: &Rules) -> Option<Kind> {
    let last_value = |flag: &str| text::flag_values(&launch.args, flag).last().map(BString::from);
    let has_flag = |start: &str| launch.args.iter().any(|arg| arg.starts_with(start.as_bytes()));
    if any_matches(&rules.browser.crash_handlers, key) {
        return Some(Kind::CrashHandler { database: last_value("--database") });
    }
    if !any_matches(&rules.browser.programs, key) {
        return None;
    }
    if has_flag("--type=") || has_flag("-contentproc") {
        return Some(Kind::BrowserPart);
    }
    let profile = rules.browser.profile_flags.iter().find_map(|flag| last_value(flag));
    let used_by = match profile.as_ref().map(readable) {
        Some(profile) if rules.owner_of_profile(&profile).is_some() => ProfileUse::Mcp,
        Some(profile) if paths::matches_any(&rules.browser.automation_profiles, &profile) => {
            ProfileUse::AnyAutomation
        }
        // With no window and a pipe to its parent, it holds nobody's tabs.
        _ if has_flag("--remote-debugging-pipe") && has_flag("--headless") => ProfileUse::AnyAutomation,
        _ => ProfileUse::Person,
    };
    Some(Kind::Browser { profile, used_by })
}

/// Whether the program is one that people keep running, such as tmux or ssh-agent, whoever started it.
pub fn is_kept(program: &Program, rules: &Rules) -> bool {
    let (key, words) = (program.launch.key(), &program.argv.words);
    rules
        .kept
        .iter()
        .any(|kept| any_matches(&kept.programs, &key) || words.iter().any(|word| has(&kept.args, word)))
}

/// A short name for any process, for output. A word that may have been mistaken for the program is never used, since
/// it could be a secret.
pub fn label(process: &Process, kind: &Kind) -> String {
    let (program, launch) = (&process.program, process.launch());
    let is_real_script = program.source.path.is_some() || launch.script_stem().is_some();
    match (kind, launch.kind, program.argv.words.first()) {
        (Kind::Host(name), ..) => name.clone(),
        (Kind::Server(_), ..) | (_, ProgramKind::Module, _) => launch.printable_name().to_owned(),
        (_, ProgramKind::Script, _) if is_real_script => launch.printable_name().to_owned(),
        (.., Some(first)) => {
            let first = without_arguments(&readable(first));
            let name = paths::without_program_extension(text::basename(&first));
            name.trim_start_matches('-').trim_end_matches(':').to_owned()
        }
        (.., None) => process.stat.comm.clone(),
    }
}
