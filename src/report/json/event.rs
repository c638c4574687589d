//! The JSON of one event of `watch`, which is printed as one line.

use serde::Serialize;

use super::document::VERSION;
use crate::model::{Outcome, Pid};
use crate::report::layout::{now, time};
use crate::report::style::{Redacted, Style};
use crate::report::{events, words};
use crate::verdict::{Observation, Relation, State};
use crate::watch::{Change, WatchEvent};

/// One thing that happened to a server.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct EventJson {
    #[cfg_attr(test, schemars(extend("const" = VERSION)))]
    version: u64,
    time: Redacted,
    #[serde(flatten)]
    change: ChangeJson,
    name: Redacted,
    state: State,
    pid: Pid,
    reason: Redacted,
    host: Option<Redacted>,
    host_pid: Option<Pid>,
    /// An earlier observation of the process by `watch`, if the verdict draws on one.
    remembered: Option<RememberedJson>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct RememberedJson {
    /// The role that the process had while its server was active. Later releases may add values.
    seen_as: SeenAs,
    /// The time at which it was last seen in that role.
    time: Redacted,
    /// The server's name.
    server: Redacted,
    /// The PID of the process that spoke MCP.
    server_pid: Pid,
    /// The observation as a sentence.
    text: Redacted,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
enum SeenAs {
    Server,
    StdioServer,
    Helper,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(tag = "event", rename_all = "lowercase")]
enum ChangeJson {
    Found,
    Started,
    Changed {
        previous_state: State,
    },
    Ended,
    Swept {
        outcome: Outcome,
        processes: usize,
        /// The memory of the processes that were terminated or killed.
        freed_memory_bytes: u64,
    },
    Pile {
        copies: usize,
    },
}

impl EventJson {
    pub fn new(WatchEvent { server, change }: &WatchEvent, style: &Style) -> Self {
        Self {
            version: VERSION,
            time: style.redact(&now()),
            change: match *change {
                Change::Found => ChangeJson::Found,
                Change::Started => ChangeJson::Started,
                Change::Changed { from } => ChangeJson::Changed { previous_state: from },
                Change::Ended => ChangeJson::Ended,
                Change::Swept { outcome, processes, freed_memory } => {
                    ChangeJson::Swept { outcome, processes, freed_memory_bytes: freed_memory }
                }
                Change::Duplicates { copies } => ChangeJson::Pile { copies },
            },
            name: style.redact(server.name()),
            state: server.state(),
            pid: server.pid(),
            reason: style.redact(&words::reason(server)),
            host: server.host.as_ref().map(|host| style.redact(&host.name)),
            host_pid: server.host_pid(),
            remembered: server.remembered.as_ref().map(|seen| RememberedJson::new(seen, style)),
        }
    }
}

impl RememberedJson {
    fn new(seen: &Observation, style: &Style) -> Self {
        Self {
            seen_as: match seen.relation {
                Relation::Server => SeenAs::Server,
                Relation::StdioServer => SeenAs::StdioServer,
                Relation::Helper => SeenAs::Helper,
            },
            time: style.redact(&time(seen.server.at)),
            server: style.redact(&seen.server.names.display),
            server_pid: seen.server.leaf.pid(),
            text: style.redact(&events::observation(seen)),
        }
    }
}
