//! What a test can make happen on the model.

use std::io;
use std::sync::{Arc, Mutex, MutexGuard};

use bstr::BString;
use nix::errno::Errno;

use super::answers::answer;
use super::state::{Held, Task, Tasks};
use crate::model::{Handle, Pid, text};
use crate::os::macos::kernel::{Kernel, Question};
use crate::os::macos::layout::SZOMB;
use crate::os::macos::libproc::Libproc;
use crate::os::macos::processes::LAUNCHD;
use crate::os::self_check::SelfCheckIo;
use crate::os::users;

const CALLER: &str = "mcpreap list";

type Lie = Box<dyn Fn(Question<'_>, Result<Vec<u8>, Errno>) -> Result<Vec<u8>, Errno> + Send>;
type Happening = Box<dyn FnOnce(&Mac) + Send>;

#[derive(Clone, Default)]
pub struct Mac {
    tasks: Arc<Mutex<Tasks>>,
    lie: Arc<Mutex<Option<Lie>>>,
    /// Each with the number of questions that are answered before it.
    agenda: Arc<Mutex<Vec<(usize, Happening)>>>,
}

impl Mac {
    pub fn new() -> Self {
        let mac = Self::default();
        mac.start(0, "/sbin/launchd");
        mac.change(LAUNCHD, |launchd| launchd.uid += 1);
        let caller = mac.start(LAUNCHD, CALLER);
        mac.tasks().caller = caller;
        mac
    }

    /// Puts a shell between launchd and the caller.
    pub fn call_from_a_shell(&self) {
        let caller = self.start(self.start(LAUNCHD, "zsh"), CALLER);
        self.tasks().caller = caller;
    }

    pub fn open(&self) -> Libproc {
        Libproc::open(self.clone(), &mut self.clone())
    }

    /// From now on every answer passes through this.
    pub fn lie(
        &self,
        lie: impl Fn(Question<'_>, Result<Vec<u8>, Errno>) -> Result<Vec<u8>, Errno> + Send + 'static,
    ) {
        *self.lie.lock().unwrap() = Some(Box::new(lie));
    }

    pub fn after_questions(&self, count: usize, happening: impl FnOnce(&Self) + Send + 'static) {
        self.agenda.lock().unwrap().push((count, Box::new(happening)));
    }

    /// It has its parent's stdio and session. launchd gives it /dev/null and a session of its own.
    pub fn start(&self, parent: Pid, line: &str) -> Pid {
        let pid = self.tasks().last_pid + 1;
        self.tasks().last_pid = pid;
        self.start_as(pid, parent, line);
        pid
    }

    pub fn start_as(&self, pid: Pid, parent: Pid, line: &str) {
        let (mut tasks, words) = (self.tasks(), shlex::split(line).unwrap());
        let null = (0..3).map(|number| (number, Held::Device("/dev/null")));
        let mut task = match tasks.by_pid.get(&parent) {
            Some(parents) if parent != LAUNCHD => parents.clone(),
            _ => Task { group: pid, session: pid, descriptors: null.collect(), ..Task::default() },
        };
        task.descriptors.retain(|number, _| *number <= 2);
        tasks.last_serial += 1;
        (task.serial, task.version) = (tasks.last_serial, 1000 * tasks.last_serial as u32);
        task.parent = parent;
        (task.parents_serial, task.first_parents_version) =
            tasks.by_pid.get(&parent).map_or((0, 0), |parents| (parents.serial, parents.version));
        task.executable =
            if words[0].starts_with('/') { words[0].clone() } else { format!("/opt/bin/{}", words[0]) };
        (task.argc, task.arguments) = (words.len(), format!("{}\0", words.join("\0")).into_bytes());
        (task.uid, task.threads, task.variables) =
            (users::own_uid(), vec![""], Some(b"TOKEN=secret\0".to_vec()));
        tasks.by_pid.insert(pid, task);
    }

    pub fn change(&self, pid: Pid, change: impl FnOnce(&mut Task)) {
        let mut tasks = self.tasks();
        change(tasks.by_pid.get_mut(&pid).unwrap());
        tasks.disconnect_the_closed();
    }

    pub fn exec(&self, pid: Pid) {
        let mut tasks = self.tasks();
        let parents_serial = tasks.by_pid[&tasks.by_pid[&pid].parent].serial;
        let task = tasks.by_pid.get_mut(&pid).unwrap();
        (task.version, task.parents_serial) = (task.version + 1, parents_serial);
    }

    pub fn become_zombie(&self, pid: Pid) {
        self.change(pid, |task| (task.status, task.descriptors) = (SZOMB, [].into()));
        self.tasks()
            .by_pid
            .values_mut()
            .filter(|task| task.parent == pid)
            .for_each(|task| task.parent = LAUNCHD);
    }

    pub fn exit(&self, pid: Pid) {
        self.become_zombie(pid);
        self.tasks().by_pid.remove(&pid);
    }

    pub fn name_of(&self, pid: Pid) -> String {
        text::basename(&self.tasks().by_pid[&pid].executable).to_owned()
    }

    pub fn hold(&self, pid: Pid, number: i32, held: impl FnOnce(Handle) -> Held) {
        let [handle, _] = self.tasks().free_handles();
        self.change(pid, |task| _ = task.descriptors.insert(number, held(handle)));
    }

    pub fn open_device(&self, pid: Pid, number: i32, path: &'static str) {
        self.hold(pid, number, |_| Held::Device(path));
    }

    pub fn pipe(&self, reader: (Pid, i32), writer: (Pid, i32)) {
        self.join(reader, writer, |handle, peer, is_reader| Held::Pipe { handle, peer, is_reader });
    }

    /// With a `path`, the first was accepted from a listener there.
    pub fn socket_pair(&self, first: (Pid, i32), second: (Pid, i32), path: &'static str) {
        self.join(first, second, |handle, peer, is_first| Held::Unix {
            handle,
            peer,
            is_sending: true,
            path: if is_first { path } else { "" },
        });
    }

    pub fn finish_sending(&self, pid: Pid, number: i32) {
        self.change(pid, |task| match task.descriptors.get_mut(&number) {
            Some(Held::Unix { is_sending, .. }) => *is_sending = false,
            other => panic!("{other:?} is no socket"),
        });
    }

    pub fn close(&self, pid: Pid, number: i32) {
        self.change(pid, |task| _ = task.descriptors.remove(&number));
    }

    fn join(&self, first: (Pid, i32), second: (Pid, i32), end: impl Fn(Handle, Handle, bool) -> Held) {
        let mut tasks = self.tasks();
        let [one, other] = tasks.free_handles();
        for ((pid, number), held) in [(first, end(one, other, true)), (second, end(other, one, false))] {
            tasks.by_pid.get_mut(&pid).unwrap().descriptors.insert(number, held);
        }
        tasks.disconnect_the_closed();
    }

    fn tasks(&self) -> MutexGuard<'_, Tasks> {
        self.tasks.lock().unwrap()
    }

    fn let_time_pass(&self) {
        let mut agenda = self.agenda.lock().unwrap();
        agenda.extract_if(.., |(left, _)| *left == 0).for_each(|(_, happening)| happening(self));
        agenda.iter_mut().for_each(|(left, _)| *left -= 1);
    }

    fn two_free_numbers(&self) -> [i32; 2] {
        let tasks = self.tasks();
        let last = tasks.by_pid[&tasks.caller].descriptors.keys().last().unwrap();
        [last + 1, last + 2]
    }
}

impl Kernel for Mac {
    fn ask(&self, question: Question<'_>, buffer: &mut [u8]) -> Result<usize, Errno> {
        self.let_time_pass();
        let truth = answer(&self.tasks(), question);
        let told = match &*self.lie.lock().unwrap() {
            Some(lie) => lie(question, truth),
            None => truth,
        }?;
        let length = told.len().min(buffer.len());
        // Of a command line that does not fit, it is the tail that is given.
        let skipped = if matches!(question, Question::Sysctl(_)) { told.len() - length } else { 0 };
        buffer[..length].copy_from_slice(&told[skipped..][..length]);
        Ok(length)
    }

    fn session(&self, pid: Pid) -> Result<Pid, Errno> {
        self.let_time_pass();
        self.tasks()
            .by_pid
            .get(&pid)
            .filter(|task| task.status != SZOMB)
            .map(|task| task.session)
            .ok_or(Errno::ESRCH)
    }

    fn is_sandboxed(&self, pid: Pid) -> bool {
        self.tasks().by_pid.get(&pid).is_none_or(|task| task.is_sandboxed)
    }
}

impl SelfCheckIo for Mac {
    fn pid(&self) -> Pid {
        self.tasks().caller
    }

    fn parent(&self) -> Pid {
        let tasks = self.tasks();
        tasks.by_pid[&tasks.caller].parent
    }

    fn argv(&self) -> Vec<BString> {
        CALLER.split(' ').map(BString::from).collect()
    }

    fn pipe(&mut self) -> io::Result<[i32; 2]> {
        let [reader, writer] = self.two_free_numbers();
        Self::pipe(self, (self.pid(), reader), (self.pid(), writer));
        Ok([reader, writer])
    }

    fn socket_pair(&mut self) -> io::Result<[i32; 2]> {
        let [one, other] = self.two_free_numbers();
        Self::socket_pair(self, (self.pid(), one), (self.pid(), other), "");
        Ok([one, other])
    }

    fn finish_sending(&mut self, socket: i32) -> io::Result<()> {
        Self::finish_sending(self, self.pid(), socket);
        Ok(())
    }

    fn close(&mut self, number: i32) {
        Self::close(self, self.pid(), number);
    }
}
