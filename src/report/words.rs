//! States, reasons and decisions in words. These hold foreign names, so they still have to pass `Style`.

use crate::model::{Address, Container, Direction, Lasting, Outcome};
use crate::plan::{Decision, EndReason, Fate, HostPid, Include, Selection, SpareReason, Spared};
use crate::verdict::{Apart, Hesitation, HttpSign, NoWire, Offshoot, Proof, Reason, Role, Server, State};

pub fn state(state: State) -> &'static str {
    match state {
        State::Orphaned => "orphaned",
        State::Suspect => "suspect",
        State::Zombie => "zombie",
        State::Unknown => "unknown",
        State::Active => "active",
        State::Service => "service",
    }
}

pub fn role(role: Role) -> &'static str {
    match role {
        Role::Server => "server",
        Role::Launcher => "launcher",
        Role::Helper => "helper",
        Role::Host => "host",
        Role::GatewayChild => "gateway-child",
        Role::Other => "other",
    }
}

pub fn outcome(outcome: Outcome) -> &'static str {
    match outcome {
        Outcome::AlreadyGone => "already gone",
        Outcome::Terminated => "terminated",
        Outcome::Killed => "killed",
        Outcome::Denied => "denied",
        Outcome::Survived => "survived",
    }
}

pub fn server(server: &Server) -> String {
    format!("{} ({})", server.name(), server.pid())
}

pub fn host(server: &Server) -> Option<String> {
    server.host.as_ref().map(|host| format!("{} ({})", host.name, host.process.pid()))
}

/// Why the server is in its state.
pub fn reason(server: &Server) -> String {
    let holder = || host(server).unwrap_or_else(|| "a process that could not be identified".to_owned());
    match &server.reason {
        Reason::Abandoned(found) => proof(*found).into(),
        Reason::Doubted(found, doubt) => format!("{}, but {}", proof(*found), hesitation(doubt)),
        Reason::ReparentedUnreadable if server.is_leftover() => {
            "it was re-parented, but its connections cannot be read".into()
        }
        Reason::ReparentedUnreadable => "it was re-parented, but its wire cannot be read".into(),
        Reason::ReparentedAutomation => {
            "it was re-parented, but any Playwright or Puppeteer script may have started it".into()
        }
        Reason::DeadWireUnderParent => "its wire is dead, but its parent may have started it".into(),
        Reason::Dead(parent) => {
            let parent = parent.as_deref().unwrap_or("its parent");
            format!("it is dead, and {parent} ({}) must collect it", server.top.stat.parent)
        }
        Reason::Unreadable => "its wire cannot be read, and its host seems alive".into(),
        Reason::WrittenTo => format!("{} can write to its wire", holder()),
        Reason::StillRead => format!("{} still reads its output", holder()),
        Reason::HelperInUse => "someone is still on its wire".into(),
        Reason::ContainersInit => "it is a container's init".into(),
        Reason::Http(sign) => http_sign(sign),
        Reason::NoWire(Direction::In, what) => format!("its stdin is {}", no_wire(*what)),
        Reason::NoWire(Direction::Out, what) => format!("its stdout is {}", no_wire(*what)),
        Reason::ServesPort(port) => format!("it serves the port that it was given, {port}"),
        Reason::OutsideClient(place) => {
            format!("someone outside its tree is connected to its {}", address(place))
        }
        Reason::ManagedJob => "a service manager started it".into(),
        Reason::HasTerminal => "it has a terminal".into(),
        Reason::Lasting(why) => lasting(why),
        Reason::ContainerIsFed => "its container's stdin is open, so it has a client".into(),
        Reason::ClientMayRemain => "a client of its image is in use, and may be its own".into(),
        Reason::StdinUnreadable(0) => "no client of its image is in use, but its stdin cannot be read".into(),
        Reason::StdinUnreadable(clients) => {
            format!(
                "its image has more containers than clients in use ({clients}), but its stdin cannot be read to tell if it has one"
            )
        }
    }
}

fn proof(proof: Proof) -> &'static str {
    match proof {
        Proof::WireIsDead => "nobody holds the other end of its wire",
        Proof::NpmIsGone => "its input is closed, and the npm that launched it is gone",
        Proof::ServerIsGone => "its server is gone, and nobody is connected to it",
        Proof::ClientIsGone => {
            "its container's stdin is closed, and no client that could be its own is in use"
        }
    }
}

fn hesitation(hesitation: &Hesitation) -> String {
    match hesitation {
        Hesitation::OnlyALead => "it is not certain to be an MCP server".into(),
        Hesitation::Listens(place) => format!("it listens on {}", address(place)),
        Hesitation::UnreadableSocket => "one of its sockets could not be examined".into(),
        Hesitation::MayServePort(port) => format!("it may be about to serve port {port}"),
        Hesitation::ServesTerminal => "it serves a terminal, which would be hung up".into(),
        Hesitation::UnreadableEnvironment => "its environment cannot be read".into(),
        Hesitation::Lasting(why) => lasting(why),
        Hesitation::Visited => "someone has attached to its container, or runs a command in it".into(),
        Hesitation::HoldsUsers(why) => {
            format!("its container holds what may be someone's own ({})", apart(*why))
        }
        Hesitation::EngineSilent => "its engine did not describe its container".into(),
        Hesitation::ContainerMayBeUsed => "a container that may be its own is in use or protected".into(),
    }
}

fn lasting(why: &Lasting) -> String {
    match why {
        Lasting::Managed(sign) => format!("its container belongs to a manager ({sign})"),
        Lasting::Detached => "its container was not started to end with a client".into(),
        Lasting::HasTerminal => "its container has a terminal".into(),
        Lasting::Restarts => "its container has a restart policy".into(),
        Lasting::PublishesPort => "its container publishes a port".into(),
    }
}

pub fn container(container: &Container) -> String {
    format!("{} container {} ({})", container.engine.kind.name(), container.name, container.id.short())
}

/// Which container is a server's, or that this is not known.
pub fn tie(server: &Server) -> Option<String> {
    match &server.container {
        Some(own) if server.is_container_alone() => {
            Some(format!("it is the {}, and nothing ties it to a client", container(own)))
        }
        Some(own) => Some(format!("it runs in the {}", container(own))),
        None => server
            .is_client_alone()
            .then(|| "it is a container's client, and nothing ties it to its container".into()),
    }
}

pub fn http_sign(sign: &HttpSign) -> String {
    match sign {
        HttpSign::Given(setting) => format!("it was started with {setting}"),
        HttpSign::VariableIsSet(name) => format!("it was started with {name} set"),
        HttpSign::ContainerWithoutStdin => "its container is not attached to stdin".into(),
        HttpSign::InHttpServer => "it runs in an HTTP server".into(),
        HttpSign::ListeningGateway => "it is a gateway that listens for its clients".into(),
        HttpSign::ByDefault => "it serves HTTP unless it is told otherwise".into(),
    }
}

fn no_wire(what: NoWire) -> &'static str {
    match what {
        NoWire::Null => "/dev/null",
        NoWire::Terminal => "a terminal",
        NoWire::File => "a file",
        NoWire::Network => "a network socket",
    }
}

fn address(address: &Address) -> String {
    match address {
        Address::Port(port) => format!("port {port}"),
        Address::Path(path) => format!("socket {}", crate::model::text::readable(path)),
    }
}

pub fn apart(apart: Apart) -> &'static str {
    match apart {
        Apart::Protected => "a protect rule matches it",
        Apart::Kept => "a program that people keep running",
        Apart::PersonsBrowser => "a browser with no automation profile",
        Apart::Window => "it has a window",
        Apart::ServesTerminal => "it serves a terminal",
        Apart::SharedBackend => "it is detached and listens, so others may use it",
        Apart::Detached => "suspect: it was detached, perhaps to outlive its server",
        Apart::OtherTerminal => "it is on another terminal",
        Apart::InUseOutside => "someone outside this tree can write to it",
        Apart::Unreadable => "it could not be read",
        Apart::SparedBefore => "it was spared earlier in this sweep",
        Apart::UsersCommand => "suspect: it may be a command run for the user",
        Apart::EnginesHelper => "a container's engine has started it, and ends it",
        Apart::UsedContainer => "suspect: its container may serve others",
    }
}

pub fn options(include: Include) -> Vec<&'static str> {
    let all = [
        (include.active, "--include-active"),
        (include.services, "--include-services"),
        (include.suspect, "--include-suspect"),
    ];
    all.into_iter().filter(|(is_given, _)| *is_given).map(|(_, option)| option).collect()
}

/// The options for a selection by name, host, folder and PID.
pub fn selection(selection: &Selection) -> Vec<String> {
    let hosts = selection.host_pids.iter().map(|host| match host {
        HostPid::Own => "self".to_owned(),
        HostPid::Given(pid) => pid.to_string(),
    });
    let mut options: Vec<(&str, String)> =
        selection.servers.iter().map(|glob| ("--server", glob.as_str().to_owned())).collect();
    options.extend(hosts.map(|host| ("--host-pid", host)));
    options.extend(selection.under.iter().map(|folder| ("--under", folder.display().to_string())));
    options.extend(selection.pids.iter().map(|pid| ("--pid", pid.to_string())));
    options.extend(selection.keep_newest.map(|kept| ("--keep-newest", kept.to_string())));
    options.into_iter().flat_map(|(name, value)| option(name, value)).collect()
}

/// A value that starts with a dash would be taken for an option of its own.
pub fn option(name: &str, value: String) -> Vec<String> {
    if value.starts_with('-') { vec![format!("{name}={value}")] } else { vec![name.to_owned(), value] }
}

pub fn why_ended(why: EndReason, subject: &Server) -> String {
    match why {
        EndReason::Orphan => reason(subject),
        EndReason::Included(given) => {
            format!("{}; {} overrides that", reason(subject), options(given).join(" "))
        }
        EndReason::OutlivedItsJob => {
            "its input is closed, and its output goes only to the finished job's log".into()
        }
        EndReason::LeadOfJob => {
            "it looks like an MCP server, its wire is dead, and the finished job started it".into()
        }
        EndReason::LeftByJob => "the job left it running, and --all was given".into(),
        EndReason::WithItsClient => {
            "its stdin is closed, and every client that could be its own is ended".into()
        }
        EndReason::WrapIsOver => "the server that wrap started is over".into(),
        EndReason::PartOfTree => {
            format!("it is in the tree of {}, which is {}", server(subject), state(subject.state()))
        }
    }
}

/// Also says what would change that. `subject` is the server that the decision was about.
pub fn why_spared(why: SpareReason, subject: Option<&Server>) -> String {
    match (why, subject) {
        (SpareReason::Needs(needed), Some(subject)) => {
            format!("{}; needs {}", reason(subject), options(needed).join(" "))
        }
        (SpareReason::NeedsAll, Some(subject)) => format!("{}; needs --all", reason(subject)),
        (SpareReason::Dead, Some(subject)) => reason(subject),
        (SpareReason::Dead, None) => "it is already dead".into(),
        (SpareReason::HoldsCaller, _) => "its tree holds PID 1, this process or one of its ancestors".into(),
        (SpareReason::ContainersInit, _) => "it is a container's init, which only its engine may stop".into(),
        (SpareReason::Protected, _) => apart(Apart::Protected).into(),
        (SpareReason::MayBeProtected, _) => {
            "a protect rule or --exclude may name it, in a host's config that is broken or empty".into()
        }
        (SpareReason::Excluded, _) => "--exclude names it".into(),
        (SpareReason::SeveralScopes, Some(subject)) => {
            format!("it fits several profiles ({}), and nothing tells which", subject.names.scopes.join(", "))
        }
        (SpareReason::Unsettled, _) => "it has not been an orphan for long enough".into(),
        (SpareReason::Apart(why), Some(subject)) => {
            format!("it is pruned from the tree of {}: {}", server(subject), apart(why))
        }
        (SpareReason::Apart(why), None) => apart(why).into(),
        (SpareReason::NotSelected, _) => "the rest of the selection leaves it out".into(),
        (SpareReason::NoServer, _) | (_, None) => "it belongs to no MCP server".into(),
    }
}

pub fn spared(spared: &Spared) -> String {
    let why = why_spared(spared.why, Some(&spared.server));
    if spared.awaits_targets {
        format!("{why}. A target holds its wire: if that leaves it orphaned, it is ended too")
    } else {
        why
    }
}

pub fn fate(fate: &Fate) -> String {
    match (fate.decision, fate.server.as_deref()) {
        (Decision::End(why), Some(subject)) => why_ended(why, subject),
        (Decision::End(_), None) => "the supervised command left it running".into(),
        (Decision::Spare(why), subject) => why_spared(why, subject),
    }
}

/// A descendant that is left, and why.
pub fn offshoot<Why>(offshoot: &Offshoot<Why>, why: &str) -> String {
    let below = if offshoot.below.is_empty() {
        String::new()
    } else {
        format!(" and {} below it", offshoot.below.len())
    };
    format!("{} ({}){below}: {why}", offshoot.process.stat.comm, offshoot.process.pid())
}
