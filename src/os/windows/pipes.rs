//! Finds out whether the far ends of pipes are still open, without ever waiting for long.
//!
//! A pending read or write on a synchronous end holds a lock that the query needs too, and an idle server always has a
//! read pending on its stdin. Closing the far end completes all pending I/O. So a query about a dead pipe returns at
//! once, and a pipe whose query times out counts as live.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use itertools::Itertools;

use super::descriptors;
use super::kernel::{Kernel, PipeInfo, PipeState, Purpose};
use super::processes;
use super::tables::Tables;
use crate::model::{Address, Descriptor, Endpoint, Handle, Liveness, ProcessId, Socket, Wires};
use crate::os::thread_pool::ThreadPool;
use crate::os::timeout::map_with_timeout;

/// How long a batch of queries may go without progress.
const DEADLINE: Duration = Duration::from_millis(250);
/// The most queries that may be blocked, each on a thread. Beyond that a pipe is not queried, and is unknown.
pub const MAX_WAITING: usize = 200;

/// A query about an endpoint, through one descriptor of one process.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Question {
    holder: ProcessId,
    number: i32,
    endpoint: Endpoint,
}

/// The result of a query.
enum Answer {
    Given(PipeInfo),
    /// The query is still blocked, from this scan or an earlier one.
    Waiting,
    /// The query failed, as it does for a socket's handle.
    NoPipe,
    /// The handle could not be copied, or `MAX_WAITING` queries are blocked.
    NotAsked,
}

/// Queries pipes, and remembers from one scan to the next which queries are still blocked.
pub struct Prober<K: Kernel> {
    kernel: Arc<K>,
    /// The queries in progress. A blocked query cannot be cancelled, so it is not started a second time.
    waiting: Arc<Mutex<HashSet<Question>>>,
}

impl<K: Kernel> Prober<K> {
    pub fn new(kernel: Arc<K>) -> Self {
        Self { kernel, waiting: Arc::default() }
    }

    /// Describes the pipes under these descriptors.
    ///
    /// A stdin is queried only if its holder's stdout is not live. A live stdout already spares the process, and
    /// querying its stdin would only leave a thread blocked.
    pub fn probe(&self, tables: &Tables, held: &[(ProcessId, Descriptor)]) -> Wires {
        let all = held.iter().filter_map(|(holder, descriptor)| {
            Some(Question {
                holder: *holder,
                number: descriptor.number,
                endpoint: descriptor.fd_target.endpoint()?,
            })
        });
        let all = all.sorted_by_key(|question| (question.holder, question.number)).collect_vec();
        let outputs: HashMap<ProcessId, Endpoint> = all
            .iter()
            .filter(|question| question.number == 1)
            .map(|question| (question.holder, question.endpoint))
            .collect();
        // Each endpoint is queried once, through its oldest holder.
        let questions = all.into_iter().unique_by(|question| question.endpoint);
        let (mut inputs, others): (Vec<_>, Vec<_>) = questions.partition(|question| question.number == 0);

        let mut wires = Wires::default();
        self.ask_and_record(tables, others, &mut wires);
        inputs.retain(|input| {
            outputs.get(&input.holder).and_then(|output| wires.pipes.get(output)) != Some(&Liveness::Live)
        });
        self.ask_and_record(tables, inputs, &mut wires);
        wires
    }

    /// Runs the queries on other threads, and adds the results to `wires`.
    fn ask_and_record(&self, tables: &Tables, questions: Vec<Question>, wires: &mut Wires) {
        let (kernel, waiting) = (self.kernel.clone(), self.waiting.clone());
        let ask = move |question: &Question| ask(kernel.as_ref(), &waiting, *question);
        let answers = map_with_timeout(&ThreadPool::default(), questions.clone(), DEADLINE, ask);
        let answers = answers.into_iter().map(|answer| answer.unwrap_or(Answer::Waiting));
        let answered = questions.into_iter().zip(answers).collect_vec();
        for (question, answer) in &answered {
            match question.endpoint {
                Endpoint::Pipe { .. } => _ = wires.pipes.insert(question.endpoint, liveness(answer)),
                Endpoint::Socket(handle) => {
                    wires.sockets.extend(as_socket(answer, &answered).map(|socket| (handle, socket)));
                }
            }
            if let Answer::Given(info) = answer
                && let Some(maker) = self.maker_of_far_end(tables, info, question.holder)
            {
                wires.makers.insert(question.endpoint, maker);
            }
        }
    }

    /// Returns the living process that made both ends of a live pipe, as a parent does for its child.
    fn maker_of_far_end(&self, tables: &Tables, info: &PipeInfo, holder: ProcessId) -> Option<ProcessId> {
        if info.state != PipeState::Connected || info.server != info.client {
            return None;
        }
        processes::no_younger_than(self.kernel.as_ref(), tables, info.server?, holder)
    }
}

/// Runs one query, unless it is blocked already or too many others are. It may block for good.
fn ask<K: Kernel>(kernel: &K, waiting: &Mutex<HashSet<Question>>, question: Question) -> Answer {
    let lock = || waiting.lock().unwrap_or_else(PoisonError::into_inner);
    {
        let mut waiting = lock();
        if waiting.contains(&question) {
            return Answer::Waiting;
        }
        if waiting.len() >= MAX_WAITING {
            return Answer::NotAsked;
        }
        waiting.insert(question);
    }
    let answer = match copy_of(kernel, question) {
        Some(copy) => kernel.pipe_info(&copy).map_or(Answer::NoPipe, Answer::Given),
        None => Answer::NotAsked,
    };
    lock().remove(&question);
    answer
}

/// Copies the handle that the query is about, if its holder still lives.
fn copy_of<K: Kernel>(kernel: &K, question: Question) -> Option<K::File> {
    let holder = processes::open_again(kernel, question.holder, Purpose::CopyHandles)?;
    kernel.copy_handle(&holder.handle, descriptors::value_of(kernel, &holder, question.number)?).ok()
}

fn liveness(answer: &Answer) -> Liveness {
    match answer {
        Answer::Given(PipeInfo { state: PipeState::Closing, .. }) => Liveness::Dead,
        Answer::Given(PipeInfo { state: PipeState::Connected, .. }) | Answer::Waiting => Liveness::Live,
        Answer::Given(PipeInfo { state: PipeState::Listening, .. }) | Answer::NoPipe | Answer::NotAsked => {
            Liveness::Unknown
        }
    }
}

/// Describes a two-way pipe as the Unix socket that would stand in its place. `answered` is its whole batch. `None` if
/// the handle is no pipe's.
fn as_socket(answer: &Answer, answered: &[(Question, Answer)]) -> Option<Socket> {
    let info = match answer {
        Answer::Given(info) => info,
        Answer::NoPipe => return None,
        // Waiting for a named pipe's first client holds the lock too.
        Answer::Waiting | Answer::NotAsked => return Some(Socket::Unreadable),
    };
    let path = format!(r"\\.\pipe{}", info.name);
    // Different processes opened the two ends, so a client has connected to the pipe by its name.
    let is_dialled = info.server != info.client;
    if info.state == PipeState::Listening || (info.is_server_end && is_dialled) {
        let has_client = info.state == PipeState::Connected;
        let clients = if has_client { vec![client_end_of(info, answered)] } else { Vec::new() };
        return Some(Socket::Listener {
            address: Address::Path(path.into()),
            clients,
            has_recent_client: false,
        });
    }
    let is_open = info.state == PipeState::Connected;
    let listener_name = if is_dialled { Some(path.into()) } else { None };
    Some(Socket::Stream { peer: None, can_receive: is_open, can_send: is_open, listener_name })
}

/// Returns the client end of a named pipe, if it is among those that were queried.
fn client_end_of(server_end: &PipeInfo, answered: &[(Question, Answer)]) -> Option<Handle> {
    let is_client_end = |question: &Question, info: &PipeInfo| {
        !info.is_server_end && info.name == server_end.name && Some(question.holder.pid) == server_end.client
    };
    answered.iter().find_map(|(question, answer)| match answer {
        Answer::Given(info) if is_client_end(question, info) => Some(question.endpoint.handle()),
        _ => None,
    })
}
