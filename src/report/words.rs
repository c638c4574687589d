//! The sentences that give the reason for a server's state or for a decision, and the options that stand for a
//! selection.
//!
//! The sentences hold names from processes and configs, so the caller has to pass them through `Style`.
//!
//! Nothing is decided here: `verdict/` and `plan/` give each reason as a value. A suspect is a server that looks
//! leaked, without proof. A leftover is a helper whose server is gone. The job is the command that `run` supervises,
//! but a `ManagedJob` is a process that a service manager started.

use super::containers;
pub use super::containers::{label as container, tie};
pub use super::labels::{outcome, role, state};
use crate::model::secret::without_arguments;
use crate::model::{Address, Direction, Pid, Process};
use crate::os::IS_WINDOWS;
use crate::plan::{Decision, EndReason, HostPid, Include, ProcessDecision, Selection, SpareReason, Spared};
use crate::verdict::{HttpSign, NoWire, Proof, PruneReason, PrunedSubtree, Reason, Server, SuspectReason};

/// Returns the server's name and PID.
pub fn server(server: &Server) -> String {
    format!("{} ({})", server.name(), server.pid())
}

/// Returns the name and PID of the server's host, if it has one.
pub fn host(server: &Server) -> Option<String> {
    server.host.as_ref().map(|host| format!("{} ({})", host.name, host.process.pid()))
}

/// Says why the server is in its state.
pub fn reason(server: &Server) -> String {
    let holder = || host(server).unwrap_or_else(|| "a process that could not be identified".to_owned());
    match &server.reason {
        Reason::Orphaned(found) => proof(*found).into(),
        Reason::Suspect(found, why) => format!("{}, but {}", proof(*found), suspect_reason(why)),
        Reason::ReparentedUnreadable if server.is_leftover() => {
            "it was re-parented, but its connections cannot be read".into()
        }
        Reason::ReparentedUnreadable => "it was re-parented, but its wire cannot be read".into(),
        Reason::ReparentedAutomation => {
            "it was re-parented, but any Playwright or Puppeteer script may have started it".into()
        }
        Reason::ReparentedWithWindow => {
            "it was re-parented, but it has a window, and a person may have opened it".into()
        }
        Reason::DeadWireUnderParent => "its wire is dead, but its parent may have started it".into(),
        Reason::Dead(parent) => {
            let parent = parent.as_deref().unwrap_or("its parent");
            format!("it is dead, and {parent} ({}) must collect it", server.top.stat.parent)
        }
        Reason::Unreadable => "its wire cannot be read, and its host seems alive".into(),
        Reason::WrittenTo => format!("{} can write to its wire", holder()),
        Reason::StillRead(_) => format!("{} still reads its output", holder()),
        Reason::HelperInUse => "someone is still on its wire".into(),
        Reason::ContainersInit => containers::IS_INIT.into(),
        Reason::Http(sign) => http_sign(sign),
        Reason::NoWire(Direction::In, what) => format!("its stdin is {}", no_wire(*what)),
        Reason::NoWire(Direction::Out, what) => format!("its stdout is {}", no_wire(*what)),
        Reason::ServesPort(port) => format!("it serves the port that it was given, {port}"),
        Reason::OutsideClient(place) => {
            format!("someone outside its tree is connected to its {}", address(place))
        }
        Reason::ManagedJob => "a service manager started it".into(),
        Reason::HasTerminal => "it has a terminal".into(),
        Reason::Persistence(why) => containers::persistence(why),
        Reason::ContainerIsFed => containers::STDIN_IS_OPEN.into(),
        Reason::ClientMayRemain => containers::CLIENT_MAY_REMAIN.into(),
        Reason::StdinUnreadable(clients) => containers::stdin_is_unreadable(*clients),
    }
}

/// Says what shows that a server is abandoned.
fn proof(proof: Proof) -> &'static str {
    match proof {
        Proof::WireIsDead => "nobody holds the other end of its wire",
        Proof::NpmIsGone => "its input is closed, and the npm that launched it is gone",
        Proof::ServerIsGone => "its server is gone, and nobody is connected to it",
        Proof::ClientIsGone => containers::CLIENT_IS_GONE,
    }
}

/// Says why a server that looks abandoned is only a suspect.
fn suspect_reason(why: &SuspectReason) -> String {
    match why {
        SuspectReason::OnlyPossible => "it is not certain to be an MCP server".into(),
        SuspectReason::Listens(place) => format!("it listens on {}", address(place)),
        SuspectReason::UnreadableSocket => "one of its sockets could not be examined".into(),
        SuspectReason::MayServePort(port) => format!("it may be about to serve port {port}"),
        SuspectReason::IsFork => "it was forked from a server, perhaps as a job that is to outlive it".into(),
        SuspectReason::ServesTerminal => "it serves a terminal, which would be hung up".into(),
        SuspectReason::TakesAlong(pid, why) => takes_along(*pid, *why),
        SuspectReason::UnreadableEnvironment => "its environment cannot be read".into(),
        SuspectReason::IsUsers(why) => format!("it may be someone's own ({})", prune_reason(*why)),
        SuspectReason::IsHost => "it is an MCP host, or runs one".into(),
        SuspectReason::LeftSession => "it has left its server's session".into(),
        SuspectReason::HelperListens => "it listens, so others may use it".into(),
        SuspectReason::Persistence(why) => containers::persistence(why),
        SuspectReason::HasExecSession => containers::HAS_EXEC_SESSION.into(),
        SuspectReason::HoldsUsers(why) => containers::holds_users_program(prune_reason(*why)),
        SuspectReason::EngineSilent => containers::ENGINE_IS_SILENT.into(),
        SuspectReason::ContainerMayBeUsed => containers::MAY_BE_USED.into(),
    }
}

/// Says what shows that a server speaks HTTP and not stdio.
pub fn http_sign(sign: &HttpSign) -> String {
    match sign {
        HttpSign::Given(setting) => format!("it was started with {setting}"),
        HttpSign::VariableIsSet(name) => format!("it was started with {name} set"),
        HttpSign::ContainerWithoutStdin => containers::HAS_NO_STDIN.into(),
        HttpSign::InHttpServer => "it runs in an HTTP server".into(),
        HttpSign::ListeningGateway => "it is a gateway that listens for its clients".into(),
        HttpSign::ByDefault => "it serves HTTP unless it is told otherwise".into(),
    }
}

/// Names what a server's stdin or stdout is, where that is no pipe or socket to a client.
fn no_wire(what: NoWire) -> &'static str {
    match what {
        NoWire::Null if IS_WINDOWS => "NUL",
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

/// Says which spared process would not survive a server's end.
fn takes_along(pid: Pid, why: PruneReason) -> String {
    format!("Windows would end PID {pid} with it ({})", prune_reason(why))
}

/// Says why a descendant is left out of its server's tree.
pub fn prune_reason(why: PruneReason) -> &'static str {
    match why {
        PruneReason::Protected => "a protect rule matches it",
        PruneReason::Kept => "a program that people keep running",
        PruneReason::PersonsBrowser => "a browser with no automation profile",
        PruneReason::Window => "it has a window",
        PruneReason::ServesTerminal => "it serves a terminal",
        PruneReason::SharedBackend => "it is detached and listens, so others may use it",
        PruneReason::Detached => "suspect: it was detached, perhaps to outlive its server",
        PruneReason::OtherTerminal => "it is on another terminal",
        PruneReason::InUseOutside => "someone outside this tree can write to it",
        PruneReason::Unreadable => "it could not be read",
        PruneReason::SparedBefore => "it was spared earlier in this sweep",
        PruneReason::UsersCommand => "suspect: it may be a command run for the user",
        PruneReason::EnginesHelper => containers::ENGINES_HELPER,
        PruneReason::UsedContainer => containers::MAY_SERVE_OTHERS,
    }
}

/// Returns the `--include-*` options that are set.
pub fn options(include: Include) -> Vec<&'static str> {
    let all = [
        (include.active, "--include-active"),
        (include.services, "--include-services"),
        (include.suspect, "--include-suspect"),
    ];
    all.into_iter().filter(|(is_given, _)| *is_given).map(|(_, option)| option).collect()
}

/// Returns a selection as command-line words: `--server`, `--exclude`, `--host-pid`, `--under`, `--pid` and
/// `--keep-newest`. Its other fields are left out.
pub fn selection(selection: &Selection) -> Vec<String> {
    let hosts = selection.host_pids.iter().map(|host| match host {
        HostPid::Own => "self".to_owned(),
        HostPid::Given(pid) => pid.to_string(),
    });
    let mut options: Vec<(&str, String)> =
        selection.servers.iter().map(|glob| ("--server", glob.as_str().to_owned())).collect();
    options.extend(selection.excluded.iter().map(|glob| ("--exclude", glob.as_str().to_owned())));
    options.extend(hosts.map(|host| ("--host-pid", host)));
    options.extend(selection.under.iter().map(|folder| ("--under", folder.display().to_string())));
    options.extend(selection.pids.iter().map(|pid| ("--pid", pid.to_string())));
    options.extend(selection.keep_newest.map(|copies| ("--keep-newest", copies.to_string())));
    options.into_iter().flat_map(|(name, value)| option(name, value)).collect()
}

/// Returns an option and its value as command-line words. A value that starts with a dash is attached with `=`, or it
/// would be taken for an option.
pub fn option(name: &str, value: String) -> Vec<String> {
    if value.starts_with('-') { vec![format!("{name}={value}")] } else { vec![name.to_owned(), value] }
}

/// Returns the words without these options and their values.
pub fn without_options(words: &[String], options: &[&str]) -> Vec<String> {
    let mut remaining = Vec::new();
    let mut words = words.iter();
    while let Some(word) = words.next() {
        if options.contains(&word.as_str()) {
            words.next();
        } else if !word.split_once('=').is_some_and(|(name, _)| options.contains(&name)) {
            remaining.push(word.clone());
        }
    }
    remaining
}

/// Says why a process is ended. `subject` is the server that the decision was about.
pub fn why_ended(why: EndReason, subject: &Server) -> String {
    match why {
        EndReason::Orphan => reason(subject),
        EndReason::Included(given) => {
            format!("{}; {} overrides that", reason(subject), options(given).join(" "))
        }
        EndReason::OutlivedItsJob => {
            "its input is closed, and its output goes only to the finished job's log".into()
        }
        EndReason::PossibleServerOfJob => {
            "it looks like an MCP server, its wire is dead, and the finished job started it".into()
        }
        EndReason::LeftByJob => "the job left it running, and --all was given".into(),
        EndReason::WithItsClient => containers::ENDED_WITH_CLIENT.into(),
        EndReason::WrapIsOver => "the server that wrap started is over".into(),
        EndReason::PartOfTree => {
            format!("it is in the tree of {}, which is {}", server(subject), state(subject.state()))
        }
    }
}

/// Says why a process is spared, and which option would change that. `subject` is the server that the decision was
/// about.
pub fn why_spared(why: SpareReason, subject: Option<&Server>) -> String {
    match (why, subject) {
        (SpareReason::Needs(needed), Some(subject)) => {
            format!("{}; needs {}", reason(subject), options(needed).join(" "))
        }
        (SpareReason::NeedsAll, Some(subject)) => format!("{}; needs --all", reason(subject)),
        (SpareReason::Dead, Some(subject)) => reason(subject),
        (SpareReason::Dead, None) => "it is already dead".into(),
        (SpareReason::HoldsCaller, _) if IS_WINDOWS => {
            "its tree holds this process or one of its ancestors".into()
        }
        (SpareReason::HoldsCaller, _) => "its tree holds PID 1, this process or one of its ancestors".into(),
        (SpareReason::ContainersInit, _) => containers::ONLY_ENGINE_STOPS_INIT.into(),
        (SpareReason::Protected, _) => prune_reason(PruneReason::Protected).into(),
        (SpareReason::MayBeProtected, _) => {
            "a protect rule or --exclude may name it, in a host's config that is broken or empty".into()
        }
        (SpareReason::TakesAlong(pid, why), _) => takes_along(pid, why),
        (SpareReason::Excluded, _) => "--exclude names it".into(),
        (SpareReason::SeveralScopes, Some(subject)) => {
            format!("it fits several profiles ({}), and nothing tells which", subject.names.scopes.join(", "))
        }
        (SpareReason::Unsettled, _) => "it has not been an orphan for long enough".into(),
        (SpareReason::Pruned(why), Some(subject)) => {
            format!("it is pruned from the tree of {}: {}", server(subject), prune_reason(why))
        }
        (SpareReason::Pruned(why), None) => prune_reason(why).into(),
        (SpareReason::NotSelected, _) => "the rest of the selection leaves it out".into(),
        (SpareReason::NoServer, _) | (_, None) => "it belongs to no MCP server".into(),
    }
}

/// Says why a whole server is spared, and whether ending the targets may change that.
pub fn spared(spared: &Spared) -> String {
    let why = why_spared(spared.why, Some(&spared.server));
    if spared.awaits_targets {
        format!("{why}. A target holds its wire: if that leaves it orphaned, it is ended too")
    } else {
        why
    }
}

/// Says why one process is ended or spared.
pub fn process_decision(decided: &ProcessDecision) -> String {
    match (decided.decision, decided.server.as_deref()) {
        (Decision::End(why), Some(subject)) => why_ended(why, subject),
        (Decision::End(_), None) => "the supervised command left it running".into(),
        (Decision::Spare(why), subject) => why_spared(why, subject),
    }
}

/// Names a spared descendant, counts the processes below it, and appends `why`.
pub fn subtree<Why>(subtree: &PrunedSubtree<Why>, why: &str) -> String {
    let below = if subtree.below.is_empty() {
        String::new()
    } else {
        format!(" and {} below it", subtree.below.len())
    };
    format!("{} ({}){below}: {why}", short_name(&subtree.process), subtree.process.pid())
}

/// Returns the kernel's name for a process (`comm`), without arguments. A process that sets its title may put the start
/// of its arguments in that name, and they may hold a secret.
pub fn short_name(process: &Process) -> String {
    without_arguments(&process.stat.comm)
}
