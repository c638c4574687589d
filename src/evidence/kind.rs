//! What a process is, judged by itself alone: a server, a host, a browser or none of these.

use std::path::Path;

use bstr::{BString, ByteSlice};

use super::collect::{evidence_of, has_sign_in_argv};
use super::known::{host_by_path, matching_rules};
use super::witness::{Convention, Declaration, Evidence, Hint, Witness};
use crate::config::Rules;
use crate::hosts::Declarations;
use crate::model::marker::Marker;
use crate::model::text::{self, as_word, has, readable};
use crate::model::{Container, Launch, Position, Process, Program, any_matches};

#[derive(Clone, Debug, Default)]
pub enum Kind {
    Server(Evidence),
    Host(String),
    GatewayChild {
        marker: String,
    },
    /// A browser's main process.
    Browser {
        profile: Option<BString>,
        used_by: ProfileUse,
    },
    BrowserPart,
    CrashHandler {
        database: Option<BString>,
    },
    /// Installed where only the server with these names starts programs from.
    HelperOf(Vec<String>),
    #[default]
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProfileUse {
    Mcp,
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

    /// Whether a row of `list` could begin or end with such a process.
    pub fn is_candidate(&self) -> bool {
        match self {
            Self::Server(_) | Self::HelperOf(_) | Self::CrashHandler { .. } => true,
            Self::Browser { used_by, .. } => *used_by != ProfileUse::Person,
            _ => false,
        }
    }
}

/// As `identify`, with what only the hosts' configs and a process's environment can tell.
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
    let runs_image = process.launch().position == Position::Image;
    if let Some(label) =
        process.container.as_ref().filter(|_| runs_image).and_then(|own| server_label(own, rules))
    {
        evidence = evidence_of(&process.program, rules)
            .with(&Witness::Convention(Convention::Label(label.clone())).into());
    }
    let host_cwd = parent.and_then(|parent| parent.program.cwd.as_deref());
    let mut declared =
        Vec::from_iter(declarations.declaring(process, host_cwd, rules).cloned().map(Declaration::Entry));
    if declared.is_empty() {
        declared.extend(declarations.turning_into(process).cloned().map(Declaration::Successor));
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

pub fn server_label<'a>(container: &Container, rules: &'a Rules) -> Option<&'a String> {
    rules
        .containers
        .server_labels
        .iter()
        .find(|key| container.label(key).is_some_and(|value| value != "false"))
}

/// A rule comes first, then a name, then a path, then weaker signs.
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
    if let Some(host) = rules.hosts.named(&key).next().filter(|_| launch.position != Position::Task) {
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

fn helper(program: &Program, exe: Option<&Path>, rules: &Rules) -> Option<Kind> {
    let own_paths = [
        program.argv.words.first().map(|first| first.as_bstr()),
        Some(program.launch.program.as_bstr()),
        exe.map(as_word),
    ];
    let runs_from = |folder: &String| own_paths.iter().flatten().any(|own| text::contains(own, folder));
    let helper = rules.helpers.iter().find(|helper| helper.paths.iter().any(runs_from))?;
    (!is_kept(program, rules)).then(|| Kind::HelperOf(helper.of.clone()))
}

fn gateway_child(program: &Program, rules: &Rules) -> Option<Kind> {
    let later_words = bstr::join(" ", program.argv.words.get(1..)?).to_ascii_lowercase();
    let marker = rules.gateway_child_markers.iter().find(|marker| text::contains(&later_words, marker))?;
    Some(Kind::GatewayChild { marker: marker.clone() })
}

fn browser(launch: &Launch, key: &str, rules: &Rules) -> Option<Kind> {
    let last_value = |flag: &str| text::flag_values(&launch.args, flag).last().map(BString::from);
    let has_flag = |start: &str| launch.args.iter().any(|arg| arg.starts_with(start.as_bytes()));
    if any_matches(&rules.browser.crash_handlers, key) {
        return Some(Kind::CrashHandler { database: last_value("--database") });
    }
    any_matches(&rules.browser.programs, key).then_some(())?;
    if has_flag("--type=") || has_flag("-contentproc") {
        return Some(Kind::BrowserPart);
    }
    let profile = rules.browser.profile_flags.iter().find_map(|flag| last_value(flag));
    let used_by = match profile.as_ref().map(readable) {
        Some(profile) if rules.owner_of_profile(&profile).is_some() => ProfileUse::Mcp,
        Some(profile) if any_matches(&rules.browser.automation_profiles, &profile) => {
            ProfileUse::AnyAutomation
        }
        // With no window and a pipe to its parent, it holds nobody's tabs.
        _ if has_flag("--remote-debugging-pipe") && has_flag("--headless") => ProfileUse::AnyAutomation,
        _ => ProfileUse::Person,
    };
    Some(Kind::Browser { profile, used_by })
}

/// A daemon or a window that people keep, whoever happened to start it.
pub fn is_kept(program: &Program, rules: &Rules) -> bool {
    let (key, words) = (program.launch.key(), &program.argv.words);
    rules
        .kept
        .iter()
        .any(|kept| any_matches(&kept.programs, &key) || words.iter().any(|word| has(&kept.args, word)))
}

/// A short name for any process. An operand that may have been misread is never used: it could be a secret.
pub fn label(process: &Process, kind: &Kind) -> String {
    let (program, launch) = (&process.program, process.launch());
    let is_real_script = program.source.path.is_some() || launch.script_stem().is_some();
    match (kind, launch.position, program.argv.words.first()) {
        (Kind::Host(name), ..) => name.clone(),
        (Kind::Server(_), ..) | (_, Position::Module, _) => launch.name.clone(),
        (_, Position::Script, _) if is_real_script => launch.name.clone(),
        (.., Some(first)) => {
            text::basename(&readable(first)).trim_start_matches('-').trim_end_matches(':').to_owned()
        }
        (.., None) => process.stat.comm.clone(),
    }
}
