//! The sentences that say why a process has its role. A witness is one piece of evidence that a program is a server,
//! and a doubt is one piece against.
//!
//! A role is what a process is to MCP, such as server, launcher, helper or host. `classify` prints these sentences as
//! its evidence. A server's `leaf` is the server process itself, below its launchers. A leftover is a helper whose
//! server is gone, and a profile here is a browser's data folder.
//!
//! The sentences hold names from processes and configs, so the caller has to pass them through `Style`.

use std::cell::LazyCell;
use std::collections::HashSet;
use std::sync::Arc;

use itertools::Itertools;

use super::{advice, containers, redact, words};
use crate::evidence::{Code, Convention, Declaration, Doubt, Evidence, Hint, Kind, ProfileUse, Witness};
use crate::hosts::Entry;
use crate::model::secret::MASK;
use crate::model::{Process, ProgramKind};
use crate::os::IS_WINDOWS;
use crate::verdict::{CommandVerdict, Identity, LeftoverSign, Role, Server, Verdicts, Wire};

/// Returns the evidence that this is a server, the doubts about that, and advice on any missing proof.
pub fn of_server(server: &Server, verdicts: &Verdicts) -> Vec<String> {
    let evidence = match &server.identity {
        Identity::Server(evidence) => without_secrets(evidence, &server.chain),
        Identity::Leftover(sign) => return vec![leftover(sign)],
    };
    let mut facts = witnesses(&evidence);
    // A possible server's entries match only loosely, or it would be certain. The advice below names those entries.
    if evidence.is_certain() {
        facts.extend(server.names.entries.iter().map(|entry| declared(entry)));
    }
    facts.extend(words::tie(server));
    if matches!(server.wire, Wire::Connected { moved: true, .. }) {
        let usual_place = if IS_WINDOWS { "its standard handles" } else { "descriptors 0 and 1" };
        facts.push(format!("its wire has moved off {usual_place}"));
    }
    facts.extend(doubts(&evidence));
    facts.extend(advice::for_server(server, &verdicts.snapshot));
    facts.into_iter().unique().collect()
}

/// Says why a running process has its role.
pub fn of_process(process: &Arc<Process>, verdicts: &Verdicts) -> Vec<String> {
    let role = verdicts.role(process);
    if let Some(server) = verdicts.server_of(process.pid()) {
        return of_member(process, role, server, verdicts);
    }
    let kind = verdicts.snapshot.kind(process);
    if let Some(count) = verdicts.hosted.get(&process.pid())
        && role == Role::Host
        && !matches!(kind, Kind::Host(_))
    {
        return vec![format!("it is the client of {count} MCP server(s)")];
    }
    if kind.is_server() {
        return vec![format!("{}, but it has no wire of its own", of_kind(kind, process).join("; "))];
    }
    of_kind(kind, process)
}

/// Says why a process in the tree of `server` has its role.
fn of_member(process: &Process, role: Role, server: &Server, verdicts: &Verdicts) -> Vec<String> {
    if role == Role::Launcher {
        let position =
            format!("it stands between the host and the server ({}), on the same wire", server.leaf.pid());
        return [vec![position], of_server(server, verdicts)].concat();
    }
    if role == Role::Server || server.id() == process.id() {
        return of_server(server, verdicts);
    }
    vec![format!("it is in the tree of {}", words::server(server))]
}

/// Says why a command line that is not running would have its role.
pub fn of_command(verdict: &CommandVerdict, verdicts: &Verdicts) -> Vec<String> {
    let process = &verdict.process;
    let mut facts = of_kind(&verdict.kind, process);
    let Some(evidence) = verdict.kind.evidence() else { return facts };
    facts.extend(advice::for_command(process, evidence, &verdicts.snapshot));
    let through = &process.launch().through;
    if !through.is_empty() {
        facts.push(format!("it is started through {}", through.join(", ")));
    }
    if let Some(sign) = &verdict.serves_http {
        facts.push(format!("it would be a service: {}", words::http_sign(sign)));
    }
    facts
}

/// Says what the process's program is, leaving its wire and its relatives aside.
fn of_kind(kind: &Kind, process: &Arc<Process>) -> Vec<String> {
    vec![match kind {
        Kind::Server(evidence) => {
            let evidence = without_secrets(evidence, std::slice::from_ref(process));
            return [witnesses(&evidence), doubts(&evidence)].concat();
        }
        Kind::Host(name) => format!("it is {name}, a known MCP host"),
        Kind::GatewayChild { marker } => format!("its arguments contain {marker}, and it is no MCP server"),
        Kind::HelperOf(_) => "it is installed in a folder that only an MCP server uses".into(),
        Kind::Browser { used_by: ProfileUse::Mcp, .. } => {
            "its profile is one that only an MCP server uses".into()
        }
        _ => "nothing in its program position says MCP".into(),
    }]
}

/// Masks the names and switches in the evidence that may be secrets. They come from the command lines in `chain`, and
/// `Style` hides only the URLs in a sentence.
fn without_secrets(evidence: &Evidence, chain: &[Arc<Process>]) -> Evidence {
    let may_be_secret = |name: &str| {
        chain.iter().any(|process| process.launch().name == name && process.launch().name_may_be_secret())
    };
    let mut evidence = evidence.clone();
    for witness in &mut evidence.witnesses {
        if let Witness::Convention(Convention::Name(_, name)) | Witness::Hint(Hint::Name(_, name)) = witness
            && may_be_secret(name)
        {
            MASK.clone_into(name);
        }
    }
    // The string of `sh -c` is one word that may hold switches too, so words are split at their spaces.
    let shown_words = LazyCell::new(|| {
        let words = chain.iter().flat_map(|process| redact::words(&process.program.argv));
        words.flat_map(|word| word.split(' ').map(str::to_owned).collect_vec()).collect::<HashSet<String>>()
    });
    for doubt in &mut evidence.doubts {
        if let Doubt::Switch(switch) = doubt {
            *switch = as_shown(switch, &shown_words);
        }
    }
    evidence
}

/// Returns a switch as the redacted command line has it: whole, as `-p***` or `--***`, or wholly masked.
fn as_shown(switch: &str, shown_words: &HashSet<String>) -> String {
    let shortened = switch.chars().take(2).collect::<String>() + MASK;
    let mut forms = [switch, &shortened].into_iter();
    forms.find(|form| shown_words.contains(*form)).unwrap_or(MASK).to_owned()
}

/// Returns a sentence for each witness.
fn witnesses(evidence: &Evidence) -> Vec<String> {
    evidence.witnesses.iter().filter_map(|found| witness(found, evidence)).unique().collect()
}

/// Returns a sentence for each doubt about a possible server. The doubts about a certain server have been outweighed.
fn doubts(evidence: &Evidence) -> Vec<String> {
    if evidence.is_certain() {
        return Vec::new();
    }
    evidence.doubts.iter().map(|found| format!("but {}", doubt(found))).unique().collect()
}

/// Returns the sentence for one witness. A subcommand such as `serve` has none unless the program is built on an SDK,
/// since it shows nothing alone.
fn witness(witness: &Witness, evidence: &Evidence) -> Option<String> {
    let has_dependency = evidence.witnesses.iter().any(|other| matches!(other, Witness::Dependency(_)));
    Some(match witness {
        Witness::Declared(Declaration::Entry(entry) | Declaration::DerivedProgram(entry)) => declared(entry),
        Witness::Declared(Declaration::UsersRule) => {
            "a [[server]] row in mcpreap's config declares it".into()
        }
        Witness::Declared(Declaration::Ledger(host)) => {
            format!("{host} has recorded starting it as an MCP server")
        }
        Witness::Declared(Declaration::RunsUnderWrap) => "it runs under `mcpreap wrap`".into(),
        Witness::Declared(Declaration::StartedByWrap) => "`mcpreap wrap` started it".into(),
        Witness::Convention(Convention::Rule { name, subcommand: None }) => {
            format!("{name} is a known MCP server")
        }
        Witness::Convention(Convention::Rule { name, subcommand: Some(words) }) => {
            format!("`{name} {words}` is an MCP server")
        }
        Witness::Convention(Convention::Name(kind, name)) => {
            format!("its {} is named {name}", noun(*kind))
        }
        Witness::Convention(Convention::Arguments(words)) => format!("it runs with `{words}`"),
        Witness::Convention(Convention::Label(key)) => containers::has_label(key),
        Witness::Code(Code::ImportsSdk) => "its code imports an MCP server SDK".into(),
        Witness::Code(Code::Registered(package)) => {
            format!("the manifest of {package} gives it a name in the MCP registry")
        }
        Witness::Hint(Hint::Name(kind, name)) => {
            format!("the name of its {}, {name}, hints at MCP", noun(*kind))
        }
        Witness::Hint(Hint::Title) => "its title hints at MCP".into(),
        Witness::Hint(Hint::Arguments(words)) => format!("`{words}` in its arguments hints at MCP"),
        Witness::Hint(Hint::ImportInBranch) => {
            "its code imports an MCP server SDK, though only in a branch, or in a module from which it may only borrow".into()
        }
        Witness::Hint(Hint::ImportInOwnModule) => {
            "its code imports an MCP server SDK, though only through its own modules".into()
        }
        Witness::Hint(Hint::ImportInShellScript) => {
            "its shell script holds code that imports an MCP server SDK, and may only write that to a file".into()
        }
        Witness::Hint(Hint::OnWrappedWire) => {
            "it is on the wire of a server that `mcpreap wrap` started".into()
        }
        Witness::Dependency(sdk) => format!("it is built on the MCP SDK {sdk}"),
        Witness::ServingVerb(verb) if has_dependency => format!("it runs the subcommand `{verb}`"),
        Witness::ServingVerb(_) => return None,
        Witness::FinishedJob => "the finished job started it".into(),
    })
}

fn doubt(doubt: &Doubt) -> String {
    match doubt {
        Doubt::Operand => "its first operand is a word that may name another job".into(),
        Doubt::Switch(switch) => format!("its switch {switch} is not known to go with serving"),
        Doubt::LauncherOption => {
            "which program runs depends on whether an unknown option of its launcher takes a value".into()
        }
        Doubt::OtherCommand => containers::RUNS_OTHER_COMMAND.into(),
        Doubt::ImportsClient => "its code imports an MCP client or a test framework".into(),
        Doubt::ImportsOnlyHttp => "its code imports a transport for HTTP and none for stdio".into(),
        Doubt::NoStdioTransport => "no import of a stdio transport was found in its code".into(),
        Doubt::UnfollowedImport => "not all of its own modules could be followed".into(),
        Doubt::OtherFile => {
            "it may have started in the folder in $PWD, which has another script of that name".into()
        }
        Doubt::UnreadFile => "one of its own files is too large or could not be read".into(),
    }
}

fn noun(kind: ProgramKind) -> &'static str {
    match kind {
        ProgramKind::Script => "script",
        ProgramKind::Package => "package",
        ProgramKind::Image => "image",
        ProgramKind::Module => "module",
        ProgramKind::Binary | ProgramKind::Task | ProgramKind::Nothing => "program",
    }
}

/// Says which config declares the server, and under which name.
fn declared(entry: &Entry) -> String {
    format!("{} declares it as {}", entry.origin.label, entry.name)
}

/// Says what shows that a leftover helper belonged to an MCP server.
fn leftover(sign: &LeftoverSign) -> String {
    let what = match sign {
        LeftoverSign::AnyAutomation => return "it has an automation profile".into(),
        LeftoverSign::Profile(_) => "its profile is used",
        LeftoverSign::Folder(_) => "it is installed in a folder that is used",
        LeftoverSign::CrashDatabase(_) => "its browser is gone, and had a profile that is used",
    };
    format!("{what} only by {}", sign.server_names().first().map_or("an MCP server", String::as_str))
}
