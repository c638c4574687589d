//! The macOS back end against the model kernel: what it reads, and what its self-check lets through.

use std::time::Duration;

use nix::errno::Errno;

use crate::model::{Credentials, Descriptor, FdTarget, Liveness, RunState};
use crate::os::System;
use crate::os::macos::Question;
use crate::os::macos::layout::*;
use crate::tests::macos_model::{Held, LAUNCHD, Mac};

#[test]
fn a_process_is_read_in_full_and_another_users_in_part() {
    let mac = Mac::new();
    let shell = mac.start(LAUNCHD, "zsh");
    let (pid, system) = (mac.start(shell, "node 'a b.js'"), mac.open());
    mac.change(pid, |task| (task.group, task.terminal, task.status) = (pid, Some(7), SSTOP));
    let vitals = || {
        let stat = system.stat(pid).unwrap().unwrap();
        (
            stat.id.start_ticks,
            stat.comm,
            stat.parent,
            stat.group.unwrap(),
            stat.session.unwrap(),
            stat.terminal,
            stat.run_state,
        )
    };
    let expected = (1_700_000_060_000_004, "node".to_owned(), shell, pid, shell, Some(7), RunState::Stopped);
    assert_eq!(vitals(), expected);
    let (stat, basic_info) = (system.stat(pid).unwrap().unwrap(), system.basic_info(pid).unwrap());
    assert_eq!(
        (stat.cpu, system.status(&stat).unwrap().memory_bytes),
        (Duration::from_millis(1500), 5 << 20)
    );
    assert_eq!(basic_info.argv.words, ["node", "a b.js"]);
    assert_eq!(basic_info.cwd.unwrap().to_str(), Some("/Users/me/work"));
    assert_eq!(system.stat(shell).unwrap().unwrap().terminal, None);
    assert_eq!(system.pids().unwrap(), [1, 2, shell, pid]);

    mac.change(pid, |task| task.uid += 1);
    assert_eq!(vitals(), expected);
    assert!(
        system.basic_info(pid).is_none()
            && system.environ(pid).is_none()
            && system.descriptors(pid).is_none()
    );
}

#[test]
fn a_folder_that_needs_the_users_consent_is_left_out() {
    for (folder, is_read) in
        [("Containers/app", false), ("Group Containers/team.app", false), ("Caches/app", true)]
    {
        let mac = Mac::new();
        let (pid, system) = (mac.start(LAUNCHD, "node"), mac.open());
        let path = format!("/Users/me/Library/{folder}");
        mac.lie(move |question, answer| match question {
            Question::Process { flavor: PROC_PIDVNODEPATHINFO, .. } => {
                let mut record = answer?;
                let start = record.iter().position(|&byte| byte == b'/').unwrap();
                record[start..][..path.len()].copy_from_slice(path.as_bytes());
                Ok(record)
            }
            _ => answer,
        });
        assert_eq!(system.basic_info(pid).unwrap().cwd.is_some(), is_read, "{folder}");
    }
}

#[test]
fn only_the_kernels_word_makes_a_process_gone() {
    let mac = Mac::new();
    let (pid, system) = (mac.start(LAUNCHD, "node"), mac.open());
    let id = system.stat(pid).unwrap().unwrap().id;
    // As under a sandbox.
    mac.lie(
        |question, _| if let Question::Sysctl(_) = question { Ok(Vec::new()) } else { Err(Errno::EPERM) },
    );
    assert!(system.run_state(id).is_err());
    mac.lie(|_, truth| truth);
    mac.become_zombie(pid);
    assert_eq!(system.stat(pid).unwrap().unwrap().run_state, RunState::Zombie);
    assert!(system.basic_info(pid).unwrap().argv.words.is_empty());
    mac.exit(pid);
    assert!(system.stat(pid).unwrap().is_none());
}

#[test]
fn an_answer_that_is_cut_short_is_asked_for_again() {
    let (mac, long) = (Mac::new(), "x".repeat(100_000));
    let pid = mac.start(LAUNCHD, &format!("node {long}"));
    mac.change(pid, |task| task.descriptors.extend((3..5000).map(|number| (number, Held::Kqueue))));
    mac.open_device(pid, 5000, "/dev/ptmx");
    let system = mac.open();
    assert_eq!(system.descriptors(pid).unwrap().get(5000), Some(&FdTarget::TerminalMaster));
    assert_eq!(system.basic_info(pid).unwrap().argv.words, ["node", &long]);
}

#[test]
fn a_descriptor_that_changes_under_the_reader_is_never_dead() {
    let mac = Mac::new();
    let (pid, system) = (mac.start(LAUNCHD, "node"), mac.open());
    mac.pipe((pid, 0), (LAUNCHD, 9));
    let held = Descriptor { number: 0, fd_target: system.stdin(pid).unwrap() };
    assert_eq!(system.probe_pipe(pid, &held), Liveness::Live);
    mac.pipe((pid, 0), (LAUNCHD, 8));
    mac.close(LAUNCHD, 8);
    assert_eq!(system.probe_pipe(pid, &held), Liveness::Unknown);

    mac.after_questions(1, move |mac| mac.close(pid, 0));
    assert!(system.descriptors(pid).is_none(), "a table without stdin would say that it is closed");
}

#[test]
fn a_set_id_program_has_no_credentials() {
    let mac = Mac::new();
    let (pid, system) = (mac.start(LAUNCHD, "docker"), mac.open());
    mac.change(pid, |task| task.uid = 501);
    assert_eq!(system.credentials(pid), Some(Credentials { uid: 501, gid: 20, groups: vec![20, 80] }));
    mac.change(pid, |task| task.is_set_id = true);
    assert_eq!(system.credentials(pid), None);
}

#[test]
fn serials_that_misname_our_own_parent_are_not_used() {
    let mac = Mac::new();
    mac.call_from_a_shell();
    assert!(mac.open().serials(LAUNCHD).is_some());
    let about_serials = |question: Question<'_>| {
        matches!(question, Question::Process { flavor: PROC_PIDUNIQIDENTIFIERINFO, .. })
    };
    distort(&mac, (about_serials, |record| record[24] /= 2));
    assert!(mac.open().serials(LAUNCHD).is_none());
}

/// Changes the answers to one kind of question.
pub type Distortion = (fn(Question<'_>) -> bool, fn(&mut Vec<u8>));

fn about_pipe(question: Question<'_>) -> bool {
    matches!(question, Question::Descriptor { flavor: PROC_PIDFDPIPEINFO, .. })
}

fn about_socket(question: Question<'_>) -> bool {
    matches!(question, Question::Descriptor { flavor: PROC_PIDFDSOCKETINFO, .. })
}

fn about_process(question: Question<'_>) -> bool {
    matches!(question, Question::Process { flavor: PROC_PIDTBSDINFO, .. })
}

/// Each with what the self-check says of it.
pub const LIES: &[(&str, Distortion)] = &[
    ("read the input from a held pipe as dead", (about_pipe, |pipe| (pipe[168], pipe[176]) = (0, 0x80))),
    ("could not read the input from a held pipe", (about_pipe, |pipe| pipe[176] = 0x80)),
    ("could not read the input from a closed pipe", (about_pipe, |pipe| pipe[176] = 0)),
    (
        "read the input from a closed pipe as live",
        (about_pipe, |pipe| {
            if pipe[168] == 0 {
                (pipe[168], pipe[176]) = (99, 0);
            }
        }),
    ),
    ("could not read the input from a held pipe", (about_pipe, |pipe| pipe[0] ^= 3)),
    ("mistook the other end of the input from a held pipe", (about_pipe, |pipe| pipe[168] = pipe[160])),
    ("cannot read its own descriptors", (about_pipe, |pipe| pipe.truncate(176))),
    ("cannot read its own descriptors", (about_socket, |socket| socket.rotate_right(8))),
    ("read the input from a held socket as dead", (about_socket, |socket| socket[192] |= 0x20)),
    (
        "read the input from a half-closed socket as live",
        (about_socket, |socket| {
            socket[192] = socket[192] & !0x30 | (socket[192] & 0x10) << 1 | (socket[192] & 0x20) >> 1;
        }),
    ),
    (
        "read the output to a half-closed socket as dead",
        (about_socket, |socket| socket[192] |= (socket[192] & 0x20) >> 1),
    ),
    ("could not read the input from a closed socket", (about_socket, |socket| socket[193] = 0)),
    ("mistook the other end of the input from a held socket", (about_socket, |socket| socket[264] ^= 0x40)),
    ("misread its own PID", (about_process, |process| process[12] ^= u8::from(process[12] == 2))),
    ("misread its own parent", (about_process, |process| process[16] += u8::from(process[12] == 2))),
    (
        "misread its own arguments",
        (|question| matches!(question, Question::Sysctl([_, KERN_PROCARGS2, 2])), |strings| strings[0] -= 1),
    ),
];

pub fn distort(mac: &Mac, (is_about, change): Distortion) {
    mac.lie(move |question, truth| {
        let mut answer = truth?;
        if is_about(question) {
            change(&mut answer);
        }
        Ok(answer)
    });
}

#[test]
fn the_self_check_passes_the_truth_and_names_each_lie() {
    assert_eq!(Mac::new().open().fault(), None);
    for (complaint, distortion) in LIES {
        let mac = Mac::new();
        distort(&mac, *distortion);
        assert_eq!(mac.open().fault(), Some(format!("it {complaint}").as_str()));
    }
}
