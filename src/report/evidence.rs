//! Why a process has its role, in words. These hold foreign names, so they still have to pass `Style`.

use itertools::Itertools;

use super::words;
use crate::evidence::{Code, Convention, Declaration, Doubt, Evidence, Hint, Kind, ProfileUse, Witness};
use crate::hosts::Entry;
use crate::model::{Position, Process};
use crate::verdict::{Identity, Imagined, LeftoverSign, Role, Server, Verdicts, Wire};

pub fn of_server(server: &Server) -> Vec<String> {
    let mut facts = match &server.identity {
        Identity::Server(evidence) => {
            evidence.witnesses.iter().filter_map(|found| witness(found, evidence)).collect_vec()
        }
        Identity::Leftover(sign) => return vec![leftover(sign)],
    };
    facts.extend(server.names.entries.iter().map(|entry| declared(entry)));
    facts.extend(words::tie(server));
    if matches!(server.wire, Wire::Connected { moved: true, .. }) {
        facts.push("its wire has moved off descriptors 0 and 1".into());
    }
    facts.extend(server.evidence().map(reservations).unwrap_or_default());
    facts.into_iter().unique().collect()
}

pub fn of_process(process: &Process, verdicts: &Verdicts) -> Vec<String> {
    let (kind, role) = (verdicts.snapshot.kind(process), verdicts.role(process));
    match (verdicts.server_of(process.pid()), verdicts.hosted.get(&process.pid())) {
        (Some(server), _) if role == Role::Launcher => {
            let place = format!(
                "it stands between the host and the server ({}), on the same wire",
                server.leaf.pid()
            );
            [vec![place], of_server(server)].concat()
        }
        (Some(server), _) if role == Role::Server || server.id() == process.id() => of_server(server),
        (Some(server), _) => vec![format!("it is in the tree of {}", words::server(server))],
        (None, Some(count)) if role == Role::Host && !matches!(kind, Kind::Host(_)) => {
            vec![format!("it is the client of {count} MCP server(s)")]
        }
        (None, _) if kind.is_server() => {
            vec![format!("{}, but it has no wire of its own", of_kind(kind).join("; "))]
        }
        (None, _) => of_kind(kind),
    }
}

pub fn of_command(imagined: &Imagined) -> Vec<String> {
    let (mut facts, through) = (of_kind(&imagined.kind), &imagined.process.launch().through);
    if imagined.role == Role::Server {
        if !through.is_empty() {
            facts.push(format!("it is started through {}", through.join(", ")));
        }
        facts.extend(
            imagined
                .serves_http
                .iter()
                .map(|sign| format!("it would be a service: {}", words::http_sign(sign))),
        );
    }
    facts
}

fn of_kind(kind: &Kind) -> Vec<String> {
    vec![match kind {
        Kind::Server(evidence) => return weighed(evidence),
        Kind::Host(name) => format!("it is {name}, a known MCP host"),
        Kind::GatewayChild { marker } => format!("its arguments contain {marker}, and it is no MCP server"),
        Kind::HelperOf(_) => "it is installed in a folder that only an MCP server uses".into(),
        Kind::Browser { used_by: ProfileUse::Mcp, .. } => {
            "its profile is one that only an MCP server uses".into()
        }
        _ => "nothing in its program position says MCP".into(),
    }]
}

fn weighed(evidence: &Evidence) -> Vec<String> {
    evidence
        .witnesses
        .iter()
        .filter_map(|found| witness(found, evidence))
        .chain(reservations(evidence))
        .unique()
        .collect()
}

/// For a lead: what speaks against it, and what would settle it.
fn reservations(evidence: &Evidence) -> Vec<String> {
    const DECLARATION: &str = "an entry in a host's config, a [[server]] row in mcpreap's config, or `mcpreap wrap` would settle it";
    if evidence.is_certain() {
        return Vec::new();
    }
    let with_sdk = evidence.with(&Witness::Dependency(String::new()).into());
    let other_way =
        if with_sdk.is_certain() { ". So would finding that it is built on an MCP SDK" } else { "" };
    let doubts = evidence.doubts.iter().map(|found| format!("but {}", doubt(found)));
    doubts.chain([format!("it is only a lead, and so a suspect at most; {DECLARATION}{other_way}")]).collect()
}

/// `None` for one that says nothing by itself, and has nothing to go with.
fn witness(witness: &Witness, evidence: &Evidence) -> Option<String> {
    let has_dependency = evidence.witnesses.iter().any(|other| matches!(other, Witness::Dependency(_)));
    Some(match witness {
        Witness::Declared(Declaration::Entry(entry) | Declaration::Successor(entry)) => declared(entry),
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
        Witness::Convention(Convention::Name(position, name)) => {
            format!("its {} is named {name}", noun(*position))
        }
        Witness::Convention(Convention::Arguments(words)) => format!("it runs with `{words}`"),
        Witness::Convention(Convention::Label(key)) => format!("its container has the label {key}"),
        Witness::Code(Code::ImportsSdk) => "its code imports an MCP server SDK".into(),
        Witness::Code(Code::Registered(package)) => {
            format!("the manifest of {package} gives it a name in the MCP registry")
        }
        Witness::Hint(Hint::Name(position, name)) => {
            format!("the name of its {}, {name}, hints at MCP", noun(*position))
        }
        Witness::Hint(Hint::Title) => "its title hints at MCP".into(),
        Witness::Hint(Hint::Arguments(words)) => format!("`{words}` in its arguments hints at MCP"),
        Witness::Hint(Hint::ImportInBranch) => {
            "its code imports an MCP server SDK, though only in a branch".into()
        }
        Witness::Hint(Hint::OnWrappedWire) => {
            "it is on the wire of a server that `mcpreap wrap` started".into()
        }
        Witness::Dependency(sdk) => format!("it is built on the MCP SDK {sdk}"),
        Witness::ServingVerb(verb) => has_dependency.then(|| format!("it runs the subcommand `{verb}`"))?,
        Witness::FinishedJob => "the finished job started it".into(),
    })
}

fn doubt(doubt: &Doubt) -> String {
    match doubt {
        Doubt::Operand => "its first operand is a word that may name another job".into(),
        Doubt::Switch(name) => {
            format!("{} is not known to go with serving", name.as_deref().unwrap_or("one of its switches"))
        }
        Doubt::LauncherOption => {
            "which program runs depends on whether an unknown option of its launcher takes a value".into()
        }
        Doubt::OtherCommand => "its image was told to run another command".into(),
        Doubt::ImportsClient => "its code imports an MCP client or a test framework".into(),
        Doubt::ImportsOnlyHttp => "its code imports a transport for HTTP and none for stdio".into(),
        Doubt::UnfollowedImport => "not all of its own modules could be followed".into(),
        Doubt::UnreadFile => "one of its own files is too large or could not be read".into(),
    }
}

fn noun(position: Position) -> &'static str {
    match position {
        Position::Script => "script",
        Position::Package => "package",
        Position::Image => "image",
        Position::Module => "module",
        Position::Binary | Position::Task | Position::Nothing => "program",
    }
}

fn declared(entry: &Entry) -> String {
    format!("{} declares it as {}", entry.origin.label, entry.name)
}

fn leftover(sign: &LeftoverSign) -> String {
    let what = match sign {
        LeftoverSign::AnyAutomation => return "it has an automation profile".into(),
        LeftoverSign::Profile(_) => "its profile is used",
        LeftoverSign::Folder(_) => "it is installed in a folder that is used",
        LeftoverSign::CrashDatabase(_) => "its browser is gone, and had a profile that is used",
    };
    format!("{what} only by {}", sign.server_names().first().map_or("an MCP server", String::as_str))
}
