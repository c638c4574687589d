//! One line of `watch`.

use serde::Serialize;

use super::document::VERSION;
use crate::model::{Outcome, Pid};
use crate::plan::{Change, WatchEvent};
use crate::report::layout::now;
use crate::report::style::{Redacted, Style};
use crate::report::words;
use crate::verdict::State;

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
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(tag = "event", rename_all = "lowercase")]
enum ChangeJson {
    Found,
    Started,
    Changed { previous_state: State },
    Ended,
    Swept { outcome: Outcome, processes: usize },
    Pile { copies: usize },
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
                Change::Swept { outcome, processes } => ChangeJson::Swept { outcome, processes },
                Change::Pile { copies } => ChangeJson::Pile { copies },
            },
            name: style.redact(server.name()),
            state: server.state(),
            pid: server.pid(),
            reason: style.redact(&words::reason(server)),
            host: server.host.as_ref().map(|host| style.redact(&host.name)),
            host_pid: server.host_pid(),
        }
    }
}
