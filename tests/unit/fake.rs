//! A machine in memory, for tests. As in a kernel, a pipe is live while anyone holds its other end.
//! As on macOS, the two ends have different handles.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use anyhow::Result;

use crate::model::*;
use crate::os::{BasicInfo, Interrupt, PidView, PinnedProcess, ProcessControl, System, Wait, users};

pub const INIT: Pid = 1;
/// What a path that starts with a slash lacks to be absolute.
pub const DRIVE: &str = if cfg!(windows) { "C:" } else { "" };

#[derive(Clone, Default)]
struct FakeProcess {
    stat: Stat,
    argv: Vec<bstr::BString>,
    cwd: PathBuf,
    exe: Option<PathBuf>,
    environ: Vec<(String, String)>,
    descriptors: Vec<Descriptor>,
    hides_descriptors: bool,
    hides_environment: bool,
    terminal_idle: Option<Duration>,
}

#[derive(Clone)]
pub struct Fake {
    pub caller: Pid,
    rows: BTreeMap<Pid, FakeProcess>,
    sockets: HashMap<Handle, Socket>,
    /// Held by processes that nobody can see.
    hidden_ends: HashSet<Endpoint>,
    last_pid: Pid,
    last_handle: Handle,
    readings: Arc<AtomicU64>,
    /// Every pipe reads as dead, which a self-check finds out.
    pub misreads_pipes: bool,
    pub is_checked: Arc<AtomicBool>,
}

/// Who has the far end of a pipe.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Holder {
    Nobody,
    Parent,
    Process(Pid),
    Hidden,
}

/// A process that has just been started.
pub struct Started<'a> {
    fake: &'a mut Fake,
    pub pid: Pid,
}

impl Fake {
    pub fn new() -> Self {
        let mut fake = Self {
            caller: INIT,
            rows: BTreeMap::new(),
            sockets: HashMap::new(),
            hidden_ends: HashSet::new(),
            last_pid: 0,
            last_handle: 0,
            readings: Arc::default(),
            misreads_pipes: false,
            is_checked: Arc::default(),
        };
        fake.start(0, "/sbin/init").daemon();
        fake.caller = fake.start(INIT, "mcpreap").daemon().pid;
        fake
    }

    /// The child has its parent's stdio, group, session and directory.
    pub fn start(&mut self, parent: Pid, line: &str) -> Started<'_> {
        self.last_pid += 1;
        let pid = self.last_pid;
        let mut row = self
            .rows
            .get(&parent)
            .cloned()
            .unwrap_or(FakeProcess { cwd: on_a_drive("/srv".as_ref()), ..FakeProcess::default() });
        row.argv = text::split_shell_words(line.as_bytes()).unwrap();
        row.exe = None;
        row.descriptors.retain(|descriptor| descriptor.number <= 2);
        (row.hides_descriptors, row.hides_environment) = (false, false);
        row.stat.id = ProcessId { pid, start_ticks: 100 * pid as u64 };
        row.stat.parent = parent;
        row.stat.comm = text::basename(&text::readable(&row.argv[0])).chars().take(15).collect();
        row.stat.cpu = Duration::from_secs(pid as u64);
        self.rows.insert(pid, row);
        Started { fake: self, pid }
    }

    /// Adopted by init, with nobody on its wire.
    pub fn orphan(&mut self, line: &str) -> Started<'_> {
        self.start(INIT, line).session().wire(Holder::Nobody, Holder::Nobody)
    }

    /// On a wire that its parent holds.
    pub fn serve(&mut self, parent: Pid, line: &str) -> Started<'_> {
        self.start(parent, line).wire(Holder::Parent, Holder::Parent)
    }

    /// Its descriptors close, and init adopts its children.
    pub fn exit(&mut self, pid: Pid) {
        self.rows.remove(&pid);
        self.rows.values_mut().filter(|row| row.stat.parent == pid).for_each(|row| row.stat.parent = INIT);
    }

    /// Lets a stranger take over the PID.
    pub fn reuse(&mut self, pid: Pid, line: &str) {
        self.exit(pid);
        let stranger = self.start(INIT, line).daemon().pid;
        let mut row = self.rows.remove(&stranger).unwrap();
        row.stat.id = ProcessId { pid, start_ticks: 59_000 };
        (row.stat.group, row.stat.session) = (Some(pid), Some(pid));
        self.rows.insert(pid, row);
    }

    pub fn disconnect_clients(&mut self) {
        for socket in self.sockets.values_mut() {
            if let Socket::Listener { clients, .. } = socket {
                clients.clear();
            }
        }
    }

    /// A process that was started earlier.
    pub fn process(&mut self, pid: Pid) -> Started<'_> {
        Started { fake: self, pid }
    }

    fn hold(&mut self, pid: Pid, number: Option<i32>, fd_target: FdTarget) {
        let descriptors = &mut self.rows.get_mut(&pid).unwrap().descriptors;
        let number = number.unwrap_or(10 + descriptors.len() as i32);
        descriptors.retain(|descriptor| descriptor.number != number);
        descriptors.push(Descriptor { number, fd_target });
    }

    fn socket(&mut self, holder: Pid, socket: Socket) -> Handle {
        self.last_handle += 1;
        self.sockets.insert(self.last_handle, socket);
        self.hold(holder, None, FdTarget::Endpoint(Endpoint::Socket(self.last_handle)));
        self.last_handle
    }
}

/// On Windows, returns `C:/srv` for `/srv`.
fn on_a_drive(folder: &Path) -> PathBuf {
    Path::new(DRIVE).join(folder)
}

impl Started<'_> {
    fn row(&mut self) -> &mut FakeProcess {
        self.fake.rows.get_mut(&self.pid).unwrap()
    }

    pub fn pipe(mut self, number: i32, direction: Direction, holder: Holder) -> Self {
        self.fake.last_handle += 2;
        let near =
            Endpoint::Pipe { handle: self.fake.last_handle - 1, peer: self.fake.last_handle, direction };
        let far = Wires::default().far_endpoint(near).unwrap();
        self.fake.hold(self.pid, Some(number), FdTarget::Endpoint(near));
        let parent = self.row().stat.parent;
        match holder {
            Holder::Nobody => {}
            Holder::Parent => self.fake.hold(parent, None, FdTarget::Endpoint(far)),
            Holder::Process(pid) => self.fake.hold(pid, None, FdTarget::Endpoint(far)),
            Holder::Hidden => _ = self.fake.hidden_ends.insert(far),
        }
        self
    }

    pub fn wire(self, writer: Holder, reader: Holder) -> Self {
        self.pipe(0, Direction::In, writer).pipe(1, Direction::Out, reader)
    }

    pub fn open(self, number: i32, fd_target: FdTarget) -> Self {
        self.fake.hold(self.pid, Some(number), fd_target);
        self
    }

    pub fn session(mut self) -> Self {
        let pid = self.pid;
        (self.row().stat.group, self.row().stat.session) = (Some(pid), Some(pid));
        self
    }

    /// As on a back end that knows neither groups nor sessions.
    pub fn without_session(mut self) -> Self {
        (self.row().stat.group, self.row().stat.session) = (None, None);
        self
    }

    pub fn daemon(self) -> Self {
        self.session().open(0, FdTarget::Null).open(1, FdTarget::Null).open(2, FdTarget::Null)
    }

    pub fn terminal(mut self) -> Self {
        self.row().stat.terminal = Some(self.pid);
        let terminal = FdTarget::Terminal("/dev/pts/1".into());
        self.session().open(0, terminal.clone()).open(1, terminal)
    }

    /// Its terminal has had no input for this long.
    pub fn idle(mut self, seconds: u64) -> Self {
        self.row().terminal_idle = Some(Duration::from_secs(seconds));
        self
    }

    pub fn exec(mut self, line: &str) -> Self {
        self.row().argv = text::split_shell_words(line.as_bytes()).unwrap();
        self
    }

    /// Runs this executable with a Windows command line.
    #[cfg(windows)]
    pub fn runs(mut self, exe: &str, line: &str) -> Self {
        (self.row().exe, self.row().argv) = (Some(exe.into()), command_line::split(line));
        self.row().stat.comm = text::basename(exe).to_owned();
        self.without_session()
    }

    pub fn within(mut self, folder: impl AsRef<Path>) -> Self {
        self.row().cwd = on_a_drive(folder.as_ref());
        self
    }

    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.row().environ.push((name.to_owned(), value.to_owned()));
        self
    }

    pub fn listens(self, port: u16, client: Option<Pid>) -> Self {
        let client = client.map(|client| self.fake.socket(client, Socket::Tcp { remote_port: port }));
        let clients = client.into_iter().map(Some).collect();
        self.fake.socket(
            self.pid,
            Socket::Listener { address: Address::Port(port), clients, has_recent_client: false },
        );
        self
    }

    /// Connected to the Unix socket at `path`.
    pub fn dials(self, path: &str) -> Self {
        self.socket(Socket::Stream {
            peer: None,
            can_receive: true,
            can_send: true,
            listener_name: Some(path.into()),
        })
    }

    pub fn socket(self, socket: Socket) -> Self {
        self.fake.socket(self.pid, socket);
        self
    }

    /// Puts the other end of a pipe of `other`'s on its descriptor `number`.
    pub fn joins(self, number: i32, other: Pid, others_number: i32) -> Self {
        let theirs =
            self.fake.rows[&other].descriptors.iter().find(|held| held.number == others_number).unwrap();
        let far = Wires::default().far_endpoint(theirs.fd_target.endpoint().unwrap()).unwrap();
        self.open(number, FdTarget::Endpoint(far))
    }

    pub fn hides_environment(mut self) -> Self {
        self.row().hides_environment = true;
        self
    }

    pub fn hides_descriptors(mut self) -> Self {
        self.row().hides_descriptors = true;
        self
    }

    pub fn stopped(mut self) -> Self {
        self.row().stat.run_state = RunState::Stopped;
        self
    }

    pub fn zombie(mut self) -> Self {
        self.row().stat.run_state = RunState::Zombie;
        self.row().argv.clear();
        self.hides_descriptors()
    }
}

impl System for Fake {
    fn capabilities(&self) -> Capabilities {
        Capabilities { wires: true, unique_handles: true, ..Capabilities::default() }
    }

    fn pid_view(&self) -> PidView {
        PidView { own_pid: Some(self.caller), foreign_table: false }
    }

    fn clock(&self) -> Clock {
        // `snapshot` waits for the next tick.
        Clock { now_ticks: 60_000 + self.readings.fetch_add(1, Ordering::Relaxed), ticks_per_second: 100 }
    }

    fn epoch(&self) -> String {
        "fake-boot fake-namespace".to_owned()
    }

    fn pids(&self) -> Result<Vec<Pid>> {
        Ok(self.rows.keys().copied().collect())
    }

    fn basic_info(&self, pid: Pid) -> Option<BasicInfo> {
        let row = self.rows.get(&pid)?;
        let cwd = Some(row.cwd.clone());
        Some(BasicInfo {
            argv: Argv::new(row.argv.clone(), |_| row.exe.is_some()),
            uid: users::own_uid(),
            cwd,
        })
    }

    fn stat(&self, pid: Pid) -> std::io::Result<Option<Stat>> {
        Ok(self
            .rows
            .get(&pid)
            .map(|row| Stat { has_lost_parent: Some(row.stat.parent == INIT), ..row.stat.clone() }))
    }

    fn status(&self, stat: &Stat) -> Option<Status> {
        Some(Status {
            uid: Some(users::own_uid()),
            memory_bytes: (stat.id.pid as u64) << 20,
            ..Status::default()
        })
    }

    fn group(&self, pid: Pid) -> Option<Pid> {
        self.rows.get(&pid)?.stat.group
    }

    fn exe(&self, pid: Pid) -> Option<PathBuf> {
        self.rows.get(&pid)?.exe.clone()
    }

    fn environ(&self, pid: Pid) -> Option<Environ> {
        Some(Environ::from_pairs(self.rows.get(&pid).filter(|row| !row.hides_environment)?.environ.clone()))
    }

    fn descriptors(&self, pid: Pid) -> Option<Descriptors> {
        let row = self.rows.get(&pid).filter(|row| !row.hides_descriptors && self.fault().is_none())?;
        Some(Descriptors(row.descriptors.clone()))
    }

    fn stdin(&self, pid: Pid) -> Option<FdTarget> {
        self.descriptors(pid)?.get(0).cloned()
    }

    fn terminal_idle_time(&self, pid: Pid, _descriptor: &Descriptor) -> Option<Duration> {
        self.rows.get(&pid)?.terminal_idle
    }

    fn probe_pipe(&self, _pid: Pid, descriptor: &Descriptor) -> Liveness {
        let far = Wires::default().far_endpoint(descriptor.fd_target.endpoint().unwrap()).unwrap();
        let mut held = self.rows.values().flat_map(|row| &row.descriptors);
        let is_held =
            self.hidden_ends.contains(&far) || held.any(|held| held.fd_target.endpoint() == Some(far));
        if is_held && !self.misreads_pipes { Liveness::Live } else { Liveness::Dead }
    }

    fn populated_groups(&self, groups: &HashSet<Pid>) -> HashSet<Pid> {
        self.rows.values().filter_map(|row| row.stat.group).filter(|group| groups.contains(group)).collect()
    }

    fn passes_check(&self) -> bool {
        self.is_checked.store(true, Ordering::Relaxed);
        !self.misreads_pipes
    }

    fn fault(&self) -> Option<&str> {
        (self.misreads_pipes && self.is_checked.load(Ordering::Relaxed)).then_some("it misread a pipe")
    }

    fn sockets(&self, _holders: &HashMap<Handle, (Pid, i32)>) -> HashMap<Handle, Socket> {
        self.sockets.clone()
    }
}

/// This machine never changes. `live::LiveMachine` is the one that takes signals.
impl ProcessControl for Fake {
    fn pin(&self, pid: Pid) -> Option<Box<dyn PinnedProcess + '_>> {
        panic!("a dry run tried to signal {pid}")
    }

    fn wait_for_exit(&self, process: ProcessId, _: std::time::Instant, _: Option<&Interrupt>) -> Wait {
        panic!("a dry run waited for {process:?}")
    }
}
