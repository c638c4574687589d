//! Why a process has its role, in words. These hold foreign names, so they still have to pass `Style`.

use itertools::Itertools;

use super::words;
use crate::evidence::{Code, Convention, Declaration, Evidence, Hint, Kind, ProfileUse, Witness};
use crate::hosts::Entry;
use crate::model::{Position, Process};
use crate::verdict::{Identity, Imagined, LeftoverSign, Role, Server, Verdicts, Wire};

pub fn of_server(server: &Server) -> Vec<String> {
    let mut facts = match &server.identity {
        Identity::Server(evidence) => weighed(evidence),
        Identity::Leftover(sign) => return vec![leftover(sign)],
    };
    facts.extend(server.names.entries.iter().map(|entry| declared(entry)));
    if matches!(server.wire, Wire::Connected { moved: true, .. }) {
        facts.push("its wire has moved off descriptors 0 and 1".into());
    }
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
        if !imagined.kind.is_certain_server() {
            facts.push("that is only a guess, so it could be a suspect but never an orphan".into());
        }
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
    evidence.witnesses.iter().map(witness).collect()
}

fn witness(witness: &Witness) -> String {
    match witness {
        Witness::Declared(Declaration::Entry(entry)) => declared(entry),
        Witness::Declared(Declaration::RunsUnderWrap) => "it runs under `mcpreap wrap`".into(),
        Witness::Declared(Declaration::StartedByWrap) => "`mcpreap wrap` started it".into(),
        Witness::Convention(Convention::Rule { name, subcommand: None }) => {
            format!("{name} is a known MCP server")
        }
        Witness::Convention(Convention::Rule { name, subcommand: Some(words) }) => {
            format!("`{name} {words}` is an MCP server")
        }
        Witness::Convention(Convention::Name(position, name)) | Witness::Hint(Hint::Name(position, name)) => {
            format!("its {} is named {name}", noun(*position))
        }
        Witness::Convention(Convention::Package(package)) | Witness::Code(Code::ProgramOf(package)) => {
            format!("it is the program of the package {package}")
        }
        Witness::Convention(Convention::Subcommand(words)) => format!("it runs the subcommand `{words}`"),
        Witness::Code(Code::ImportsSdk) => "its entry script imports an MCP server SDK".into(),
        Witness::Code(Code::OfferedAs(binary)) => format!("its manifest offers this script as {binary}"),
        Witness::Code(Code::Registered(package)) => {
            format!("the manifest of {package} gives it a name in the MCP registry")
        }
        Witness::Hint(Hint::Subcommand(word)) => {
            format!("its first argument is `{word}`, which need not be a subcommand")
        }
        Witness::Hint(Hint::OnWrappedWire) => {
            "it is on the wire of a server that `mcpreap wrap` started".into()
        }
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
