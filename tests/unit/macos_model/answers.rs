//! The model kernel's answers, as bytes.

use nix::errno::Errno;

use super::state::{Held, Task, Tasks, Tcp};
use crate::model::{Handle, Pid, text};
use crate::os::macos::kernel::Question;
use crate::os::macos::layout::*;
use crate::os::macos::record::Record;

const BOOT: u64 = 1_700_000_000;
const STAFF: u32 = 20;
const CPU_TICKS_PER_SECOND: u32 = 24_000_000;

pub fn answer(tasks: &Tasks, question: Question<'_>) -> Result<Vec<u8>, Errno> {
    let find = |pid: Pid| tasks.by_pid.get(&pid).ok_or(Errno::ESRCH);
    let is_ours = |task: &&Task| task.uid == tasks.by_pid[&tasks.caller].uid;
    let living = |pid| find(pid).ok().filter(|task| task.status != SZOMB).ok_or(Errno::ESRCH);
    let ours = |task| Some(task).filter(is_ours).ok_or(Errno::EPERM);
    Ok(match question {
        Question::Pids { kind: PROC_ALL_PIDS } => {
            tasks.by_pid.keys().rev().chain([&0]).flat_map(Record::encode).collect()
        }
        Question::Process { pid, flavor, argument } => {
            let finds_zombies =
                argument != 0 && [PROC_PIDTBSDINFO, PROC_PIDUNIQIDENTIFIERINFO].contains(&flavor);
            let task = if finds_zombies { find(pid) } else { living(pid) }?;
            let task = if flavor == PROC_PIDUNIQIDENTIFIERINFO { task } else { ours(task)? };
            about_process(pid, task, flavor, argument)?
        }
        Question::Descriptor { pid, number, flavor } => {
            let held = ours(living(pid)?)?.descriptors.get(&number).ok_or(Errno::EBADF)?;
            about_descriptor(*held, flavor, tasks)?
        }
        Question::Usage { pid } => {
            let second = CPU_TICKS_PER_SECOND.into();
            ours(find(pid)?)
                .map(|_| UsageInfo { user_ticks: second, system_ticks: second / 2, footprint: 5 << 20 })?
                .encode()
        }
        Question::Executable { pid } => living(pid)?.executable.clone().into_bytes(),
        Question::Sysctl(&[CTL_KERN, KERN_PROCARGS2, pid]) => {
            let task = living(pid).and_then(ours).or(Err(Errno::EINVAL))?;
            procargs(task.argc, &task.executable, &task.arguments, task.variables.as_deref())
        }
        Question::Sysctl(&[CTL_KERN, KERN_PROC, KERN_PROC_PID, pid]) => find(pid)
            .map(|task| overlay(kinfo(pid, task).encode(), rights(task).encode()))
            .unwrap_or_default(),
        Question::Sysctl([CTL_KERN, KERN_BOOTTIME]) => BootTime { seconds: BOOT }.encode(),
        Question::Sysctl([CTL_HW, HW_TB_FREQ]) => CPU_TICKS_PER_SECOND.encode(),
        Question::Pids { .. } | Question::Sysctl(_) => return Err(Errno::EINVAL),
    })
}

pub fn procargs(argc: usize, executable: &str, arguments: &[u8], variables: Option<&[u8]>) -> Vec<u8> {
    let pad = |strings: &mut Vec<u8>| strings.resize(strings.len().next_multiple_of(8), 0);
    let mut strings = format!("{executable}\0").into_bytes();
    pad(&mut strings);
    strings.extend(arguments);
    if let Some(variables) = variables {
        strings.extend(variables);
        pad(&mut strings);
        strings.extend(b"ptr_munge=\0\0\0\0arm64e_abi=os\0");
    }
    [(argc as i32).encode(), strings].concat()
}

fn chars<const LENGTH: usize>(text: &str) -> [u8; LENGTH] {
    std::array::from_fn(|index| text.bytes().take(LENGTH - 1).nth(index).unwrap_or(0))
}

/// All start within one second, in the order of their serials.
fn kinfo(pid: Pid, task: &Task) -> KinfoProc {
    KinfoProc {
        start_seconds: BOOT + 60,
        start_micros: task.serial as u32,
        status: task.status as u8,
        pid,
        parent_before_tracing: task.parent_before_tracing,
        name: chars(text::basename(&task.executable)),
        real_uid: task.uid,
        effective_uid: task.uid,
        parent: task.parent,
        group: task.group,
        terminal: task.terminal.unwrap_or(NODEV),
    }
}

fn rights(task: &Task) -> Rights {
    let mut groups = [0; 64];
    groups[..8].copy_from_slice(&[STAFF, 80].map(u32::to_ne_bytes).concat());
    Rights {
        flags: if task.is_set_id { P_SUGID } else { 0 },
        real_uid: task.uid,
        saved_uid: task.uid,
        effective_uid: task.uid,
        real_gid: STAFF,
        saved_gid: STAFF,
        group_count: 2,
        groups,
    }
}

/// Joins two views of one record.
fn overlay(one: Vec<u8>, other: Vec<u8>) -> Vec<u8> {
    one.into_iter().zip(other).map(|(one, other)| one | other).collect()
}

fn about_process(pid: Pid, task: &Task, flavor: i32, argument: u64) -> Result<Vec<u8>, Errno> {
    Ok(match flavor {
        PROC_PIDTBSDINFO => {
            let KinfoProc {
                start_seconds,
                start_micros,
                real_uid,
                effective_uid,
                parent,
                group,
                terminal,
                ..
            } = kinfo(pid, task);
            let flags = if task.parent_before_tracing == 0 { 0 } else { PROC_FLAG_TRACED };
            let (status, name, start_micros) =
                (task.status, chars(text::basename(&task.executable)), start_micros.into());
            BsdInfo {
                flags,
                status,
                pid,
                parent,
                effective_uid,
                real_uid,
                name,
                group,
                terminal,
                start_seconds,
                start_micros,
            }
            .encode()
        }
        PROC_PIDUNIQIDENTIFIERINFO => {
            let Task { serial: own, parents_serial: parent, version, first_parents_version, .. } = *task;
            UniqueInfo { own, parent, version, first_parents_version }.encode()
        }
        PROC_PIDVNODEPATHINFO => FolderInfo { path: chars("/Users/me/work") }.encode(),
        PROC_PIDLISTFDS => {
            let listed = task
                .descriptors
                .iter()
                .map(|(&number, held)| DescriptorInfo { number, kind: kind_of(*held) });
            listed.flat_map(|info| info.encode()).collect()
        }
        PROC_PIDLISTTHREADS => (0..task.threads.len() as u64).flat_map(|thread| thread.encode()).collect(),
        PROC_PIDTHREADINFO => {
            ThreadInfo { name: chars(task.threads.get(argument as usize).ok_or(Errno::ESRCH)?) }.encode()
        }
        _ => return Err(Errno::EINVAL),
    })
}

fn kind_of(held: Held) -> u32 {
    match held {
        Held::Pipe { .. } => PROX_FDTYPE_PIPE,
        Held::Unix { .. } | Held::UnixListener { .. } | Held::Tcp(_) | Held::Udp { .. } => PROX_FDTYPE_SOCKET,
        Held::Device(_) | Held::Fifo | Held::Revoked => PROX_FDTYPE_VNODE,
        Held::Kqueue => 5,
    }
}

fn about_descriptor(held: Held, flavor: i32, tasks: &Tasks) -> Result<Vec<u8>, Errno> {
    Ok(match (flavor, held) {
        (PROC_PIDFDPIPEINFO, Held::Pipe { handle, peer, is_reader }) => {
            let (open_flags, status) =
                (if is_reader { FREAD } else { FWRITE }, if peer == 0 { PIPE_EOF } else { 0 });
            PipeInfo { open_flags, handle, peer, status }.encode()
        }
        (PROC_PIDFDVNODEPATHINFO, Held::Device(path)) => {
            FileInfo { mode: S_IFCHR | 0o666, path: chars(path) }.encode()
        }
        (PROC_PIDFDVNODEPATHINFO, Held::Fifo) => {
            FileInfo { mode: S_IFIFO | 0o600, path: chars("/tmp/fifo") }.encode()
        }
        (PROC_PIDFDVNODEPATHINFO, Held::Revoked) => return Err(Errno::ENOENT),
        (PROC_PIDFDSOCKETINFO, _) => about_socket(held, tasks).ok_or(Errno::ENOTSOCK)?,
        _ => return Err(Errno::EBADF),
    })
}

fn about_socket(held: Held, tasks: &Tasks) -> Option<Vec<u8>> {
    let mut info = SocketInfo {
        handle: held.handle()?,
        style: SOCK_STREAM,
        family: AF_UNIX,
        options: 0,
        state: 0,
        queued: 0,
        kind: SOCKINFO_UN,
    };
    let unix = |peer: Handle, path, peers_path| {
        UnixInfo { peer, path: chars(path), peers_path: chars(peers_path) }.encode()
    };
    let protocol = match held {
        Held::Unix { peer, is_sending, path, .. } => match tasks.held(peer) {
            Some(Held::Unix { is_sending: is_sent_to, path: peers_path, .. }) => {
                info.state |= SOI_S_ISCONNECTED | if is_sending { 0 } else { SOI_S_CANTSENDMORE };
                info.state |= if is_sent_to { 0 } else { SOI_S_CANTRCVMORE };
                unix(peer, path, peers_path)
            }
            _ => {
                info.state = SOI_S_ISDISCONNECTED | SOI_S_CANTSENDMORE | SOI_S_CANTRCVMORE;
                unix(0, path, "")
            }
        },
        Held::UnixListener { path, queued, .. } => {
            (info.options, info.queued) = (SO_ACCEPTCONN, queued);
            unix(0, path, "")
        }
        Held::Tcp(Tcp { local_port, remote_port, state, .. }) => {
            (info.family, info.kind) = (2, SOCKINFO_TCP);
            info.options = if state == TSI_S_LISTEN { SO_ACCEPTCONN } else { 0 };
            internet(local_port, remote_port, state)
        }
        Held::Udp { port, .. } => {
            (info.family, info.kind, info.style) = (2, SOCKINFO_IN, 2);
            internet(port, 0, 0)
        }
        _ => return None,
    };
    Some(overlay(info.encode(), protocol))
}

fn internet(local_port: u16, remote_port: u16, state: i32) -> Vec<u8> {
    let loopback = u128::from(u32::from(std::net::Ipv4Addr::LOCALHOST)).to_be_bytes();
    let (local_port, remote_port) = (local_port.to_be().into(), remote_port.to_be().into());
    InternetInfo {
        remote_port,
        local_port,
        versions: INI_IPV4,
        remote_address: loopback,
        local_address: loopback,
        state,
    }
    .encode()
}
