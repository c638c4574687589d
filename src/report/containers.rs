//! What the reports say about servers in Docker or Podman containers.
//!
//! A container client is the `docker run` or `podman run` process that a host starts. The container is not its
//! descendant, so the two are one server only if they are tied: an id, a name or a label shows that the client started
//! that container. In the sentences here, "client" is that process. The sentences hold names from processes and
//! containers, so the caller has to pass them through `Style`.

use std::sync::Arc;

use super::labels;
use super::layout::count;
use super::quoting::quoted;
use crate::model::text::readable;
use crate::model::{Container, Outcome, Persistence, Process};
use crate::stop::{ContainerResult, SweepResult};
use crate::verdict::Server;

// The reasons for a state or a decision, which `words` chooses from.
pub const IS_INIT: &str = "it is a container's init";
pub const STDIN_IS_OPEN: &str = "its container's stdin is open, so it has a client";
pub const CLIENT_MAY_REMAIN: &str = "a client of its image is in use, and may be its own";
pub const CLIENT_IS_GONE: &str =
    "its container's stdin is closed, and no client that could be its own is in use";
pub const HAS_EXEC_SESSION: &str = "someone has attached to its container, or runs a command in it";
pub const ENGINE_IS_SILENT: &str = "its engine did not describe its container";
pub const MAY_BE_USED: &str = "a container that may be its own is in use or protected";
pub const HAS_NO_STDIN: &str = "its container is not attached to stdin";
pub const ENGINES_HELPER: &str = "a container's engine has started it, and ends it";
pub const MAY_SERVE_OTHERS: &str = "suspect: its container may serve others";
pub const ENDED_WITH_CLIENT: &str = "its stdin is closed, and every client that could be its own is ended";
pub const ONLY_ENGINE_STOPS_INIT: &str = "it is a container's init, which only its engine may stop";

// The evidence for and against a container's being a server, which `evidence` chooses from.
pub const RUNS_OTHER_COMMAND: &str = "its image was told to run another command";

/// Says that a container's label marks it as a server.
pub fn has_label(key: &str) -> String {
    format!("its container has the label {key}")
}

/// Says why a container whose stdin cannot be read may or may not be in use.
/// `clients_in_use` counts the container clients of its image.
pub fn stdin_is_unreadable(clients_in_use: usize) -> String {
    if clients_in_use == 0 {
        return "no client of its image is in use, but its stdin cannot be read".into();
    }
    format!(
        "its image has more containers than clients in use ({clients_in_use}), but its stdin cannot be read to tell if it has one"
    )
}

/// Says that a process in the container may be a person's, for the reason `why`.
pub fn holds_users_program(why: &str) -> String {
    format!("its container holds what may be someone's own ({why})")
}

/// Says what shows that a container is meant to outlive its client.
pub fn persistence(why: &Persistence) -> String {
    match why {
        Persistence::Managed(sign) => format!("its container belongs to a manager ({sign})"),
        Persistence::Detached => "its container was not started to end with a client".into(),
        Persistence::HasTerminal => "its container has a terminal".into(),
        Persistence::Restarts => "its container has a restart policy".into(),
        Persistence::PublishesPort => "its container publishes a port".into(),
    }
}

/// Returns the container's engine, name and short ID.
pub fn label(container: &Container) -> String {
    format!("{} container {} ({})", container.engine.kind.name(), container.name, container.id.short())
}

/// Says which container is the server's, or that this is not known. `None` if no container is involved.
pub fn tie(server: &Server) -> Option<String> {
    let Some(container) = &server.container else {
        if server.is_untied_client() {
            return Some("it is a container's client, and nothing ties it to its container".into());
        }
        return None;
    };
    if server.is_untied_container() {
        return Some(format!("it is the {}, and nothing ties it to a client", label(container)));
    }
    Some(format!("it runs in the {}", label(container)))
}

/// Returns the remark in a row of `list`: the engine's name or, with no tie, "client only" or "container only".
pub fn row_remark(server: &Server) -> Option<&'static str> {
    let Some(container) = &server.container else {
        return if server.is_untied_client() { Some("client only") } else { None };
    };
    Some(if server.is_untied_container() { "container only" } else { container.engine.kind.name() })
}

/// Returns the note below a list that has both a container and a container client with no tie.
pub fn untied_note(servers: &[Arc<Server>]) -> Option<&'static str> {
    let has_client = servers.iter().any(|server| server.is_untied_client());
    let has_container = servers.iter().any(|server| server.is_untied_container());
    if !has_client || !has_container {
        return None;
    }
    Some("A container and its client are shown apart unless --name, --cidfile or wrap ties them.")
}

/// Says what a sweep did to a container. `stopped` is `None` in a dry run.
pub fn stop_remark(container: &Container, stopped: Option<&ContainerResult>) -> String {
    let name = label(container);
    let Some(stopped) = stopped else { return format!("would stop the {name}") };
    if matches!(stopped.outcome, Outcome::Terminated | Outcome::Killed) {
        return format!("stopped the {name}");
    }
    let outcome = labels::outcome(stopped.outcome);
    match &stopped.complaint {
        Some(why) => format!("the {name}: {outcome}; {why}"),
        None => format!("the {name}: {outcome}"),
    }
}

/// Says how many of its containers a sweep stopped. `None` if it had none to stop.
pub fn tally(result: &SweepResult) -> Option<String> {
    if result.containers.is_empty() {
        return None;
    }
    let stopped = result.containers.values().filter(|stopped| !stopped.outcome.is_failure()).count();
    Some(format!("{stopped} of {} stopped.", count(result.containers.len(), "container")))
}

/// The sentence before the commands of `commands_for_survivor`.
pub const STOP_BY_HAND: &str = "KILL would strand its container. To find it, and stop it by its ID:";

/// Returns the commands that find and stop the container of a process that survived a sweep. `None` unless the
/// process is a container client that is not itself in a container.
pub fn commands_for_survivor(survivor: &Process) -> Option<[String; 2]> {
    let launch = survivor.launch();
    if !launch.is_container_client() || survivor.container.is_some() {
        return None;
    }
    let engine = launch.through.first()?;
    let mut find = format!("{engine} ps");
    // A container client's program is its image.
    if !launch.name_may_be_secret() {
        find += &format!(" --filter ancestor={}", quoted(&readable(&launch.program)));
    }
    Some([find, format!("{engine} stop ID")])
}
