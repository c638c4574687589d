//! `wrap`: the server does at least as well as a bare one, and nothing that is only the server's outlives it.

use std::io::{Read, Write};
use std::os::windows::io::{AsRawHandle, RawHandle};
use std::os::windows::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use windows_sys::Win32::System::Threading::{CREATE_NO_WINDOW, CREATE_SUSPENDED};

use crate::support::*;

const QUICK: &str = "wrap --linger 100ms --grace 300ms";
/// Under these times, nothing that a scene waits for can be the work of a timer.
const PATIENT: &str = "wrap --linger 1h --grace 1h";

/// Words that cmd would expand, run or split.
const HARD_WORDS: [&str; 16] = [
    "plain",
    "two words",
    "",
    "a&echo>ran",
    "a|b",
    "^caret^",
    "%OS%",
    "100%",
    "!OS!",
    "say \"hi\"",
    "\"&echo>ran&\"",
    r"C:\a folder\",
    r"ends\\",
    r#"slash\"quote"#,
    "(a),b;c=d<e>f",
    "grüße 日本",
];

fn server() -> Proc {
    process("mcp-server-git").habit(Habit::Reads)
}

/// A helper that nothing but the job ties to its server: its parent has exited, and it has no pipe and no console.
fn cut_loose(helper: &Proc) -> Proc {
    daemon("starter").habit(Habit::ExitsOnCue(0)).above(&[helper])
}

fn dismiss(s: &Stage, proc: &Proc) {
    s.cue(proc);
    s.await_death(proc);
}

fn log(s: &Stage) -> PathBuf {
    s.file("stderr.log", "")
}

/// Returns the one keeper, which is the only mcpreap.exe whose parent has exited.
pub fn keeper() -> Member {
    let is_keeper = |member: &Member| {
        listed(member.pid).is_some_and(|row| row.name == "mcpreap.exe" && listed(row.parent).is_none())
    };
    until("there is a keeper", || members().into_iter().find(is_keeper))
}

/// Runs a command that starts `recorder`, and returns the arguments that this has received.
fn received(s: &Stage, recorder: &Proc, command: &mut Command) -> Vec<String> {
    let running = command.stdin(Stdio::piped()).spawn().unwrap();
    let args = s.args(recorder);
    Output::from(running.wait_with_output().unwrap()).exited(0);
    args
}

fn recorder() -> Proc {
    process("recorder").habit(Habit::ExitsAtEof)
}

#[test]
fn the_server_gets_the_wire_itself_and_every_byte_on_it() {
    scene(|s| {
        let log = log(s);
        let wrap = s.supervisor(PATIENT, &process("server").habit(Habit::Echoes)).logging_to(&log);
        let Ends { input: Some(mut input), output: Some(mut output) } = s.start(&wrap) else { panic!() };
        let sent: Vec<u8> = (0..=255).cycle().take(1 << 20).collect();
        let mut answer = Vec::new();
        std::thread::scope(|threads| {
            let sent = &sent;
            threads.spawn(move || input.write_all(sent).unwrap());
            output.read_to_end(&mut answer).unwrap();
        });
        assert!(answer == sent);
        assert_eq!(s.await_exit(&wrap), 0);
        s.assert_ended(&[&wrap]);
        assert_eq!(std::fs::read_to_string(log).unwrap(), "");
    });
}

#[test]
fn all_32_bits_of_the_exit_code_come_back() {
    scene(|s| {
        // An access violation, and the code that means "still active".
        for code in [0xC000_0005_u32.cast_signed(), 259] {
            let server = server().habit(Habit::ExitsOnCue(code));
            let wrap = s.supervisor(PATIENT, &server);
            let _ends = s.start(&wrap);
            dismiss(s, &server);
            assert_eq!(s.await_exit(&wrap), code);
        }
    });
}

#[test]
fn a_command_that_cannot_start_has_a_shells_status() {
    scene(|s| {
        s.run("wrap -- no-such-program").exited(127).says("no-such-program: command not found");
        s.file(s.bin.join("broken.exe"), "This is no program.");
        s.run("wrap -- broken").exited(126).says("broken: ").never_says("warning");
    });
}

#[test]
fn the_server_has_the_callers_environment_and_folder() {
    scene(|s| {
        let lines = |command: &mut Command| {
            let output = Output::from(command.args(["/d", "/c", "set & cd"]).output().unwrap()).exited(0);
            output.out.lines().map(str::to_owned).collect::<Vec<_>>()
        };
        let mut bare = Command::new("cmd");
        s.prepare(&mut bare);
        let mut wrapped = lines(&mut s.command("wrap --name notes -- cmd"));
        assert!(wrapped.contains(&"MCPREAP_WRAP_NAME=notes".to_owned()));
        wrapped.retain(|line| !line.starts_with("MCPREAP_WRAP_"));
        assert_eq!(wrapped, lines(&mut bare));
    });
}

#[test]
fn arguments_reach_a_program_and_a_shim_intact() {
    scene(|s| {
        let (direct, shimmed) = (recorder(), recorder());
        let line = format!("wrap -- {}", quoted(s.install(&direct)));
        assert_eq!(received(s, &direct, s.command(&line).args(HARD_WORDS)), HARD_WORDS);

        s.shim(&s.bin, "npx", &shimmed);
        s.file(s.bin.join("npx"), "#!/bin/sh\n");
        assert_eq!(received(s, &shimmed, s.command("wrap -- npx").args(HARD_WORDS)), HARD_WORDS);
        assert!(!s.home.join("ran").exists());

        let refusal = Output::from(s.command("wrap -- npx").arg("one\ntwo").output().unwrap());
        refusal.exited(126).says("a batch file cannot take an argument with a line break");
    });
}

#[test]
fn a_line_for_cmd_means_what_it_would_mean_bare() {
    scene(|s| {
        let line = r#"/c npx -y "two  words" %SystemDrive% "a&b" c^^^^d "C:\folder\\""#;
        let (bare, wrapped) = (recorder(), recorder());
        s.shim(&s.bin, "npx", &bare);
        let mut command = Command::new("cmd");
        s.prepare(&mut command);
        let expected = received(s, &bare, command.raw_arg(line));
        assert!(
            expected.contains(&"two  words".to_owned()) && !expected.contains(&"%SystemDrive%".to_owned())
        );

        s.shim(&s.bin, "npx", &wrapped);
        let mut command = s.command("wrap");
        command.args(["--name", r#"a "quoted" name\"#, "--", "cmd"]).raw_arg(line);
        assert_eq!(received(s, &wrapped, &mut command), expected);
    });
}

#[test]
fn a_closed_wire_ends_every_descendant_and_says_so() {
    scene(|s| {
        let (log, loose) = (log(s), daemon("indexer"));
        let starter = cut_loose(&loose);
        let server = server().habit(Habit::TidiesUpOnCtrlC).above(&[&starter, &piped("worker")]);
        let wrap = s.supervisor("wrap --linger 100ms --grace 3s", &server).logging_to(&log);
        let ends = s.start(&wrap);
        dismiss(s, &starter);
        drop(ends.input);
        assert_eq!(s.await_exit(&wrap), 0);
        s.assert_ended(&[&wrap]);
        assert!(s.read_note(&server, "eof").is_some() && s.read_note(&server, "tidy").is_some());
        let said = std::fs::read_to_string(log).unwrap();
        assert!(said.contains("with KILL to 1 process (indexer") && said.contains("(--linger)"), "{said}");
    });
}

#[test]
fn the_servers_exit_ends_what_it_left_but_what_is_someone_elses() {
    scene(|s| {
        s.file(s.app_data.join(r"mcpreap\config.toml"), "[[protect]]\ncommand = \"*precious*\"\n");
        let spared = [
            daemon("precious"),
            daemon("editor").habit(Habit::ShowsWindow),
            daemon("backend").habit(Habit::Listens),
            chrome(&s.local_app_data.join(r"Google\Chrome\User Data"), ""),
        ];
        let ended = [daemon("indexer"), piped("worker"), process("dashboard").habit(Habit::Listens)];
        let helpers: Vec<&Proc> = spared.iter().chain(&ended).collect();
        let server = server().habit(Habit::ExitsOnCue(7)).above(&helpers);
        let wrap = s.supervisor(QUICK, &server);
        let _ends = s.start(&wrap);
        dismiss(s, &server);
        assert_eq!(s.await_exit(&wrap), 7);
        s.assert_ended(&ended.each_ref());
    });
}

#[test]
fn the_users_commands_are_left() {
    scene(|s| {
        let server = process("desktop-commander").habit(Habit::ExitsOnCue(0)).above(&[&piped("build")]);
        let wrap = s.supervisor(QUICK, &server);
        let _ends = s.start(&wrap);
        dismiss(s, &server);
        s.await_exit(&wrap);
    });
}

#[test]
fn the_output_ends_while_the_rest_is_still_being_ended() {
    scene(|s| {
        let server = server().habit(Habit::ExitsOnCue(0)).above(&[&daemon("indexer")]);
        let ends = s.start(&s.supervisor(PATIENT, &server));
        dismiss(s, &server);
        assert_eq!(ends.output.unwrap().read(&mut [0]).unwrap(), 0);
    });
}

#[test]
fn terminating_wrap_terminates_the_server_at_once() {
    scene(|s| {
        let server = server().habit(Habit::IgnoresCtrlC).above(&[&daemon("indexer")]);
        let wrap = s.supervisor(PATIENT, &server);
        let _ends = s.start(&wrap);
        s.kill(&wrap);
        s.await_death(&server);
    });
}

#[test]
fn nothing_of_a_chain_outlives_a_killed_host_like_node() {
    scene(|s| {
        let chain = s.memory().whose_leaf(Habit::Listens).with_helpers(&[&daemon("indexer")]);
        let wrap = s.supervisor(QUICK, &chain);
        let parent = host("claude", &[&wrap]).habit(Habit::TakesChildrenAlong);
        s.start(&parent);
        let keeper = keeper();
        s.kill(&parent);
        keeper.await_exit();
        s.assert_ended(&[&wrap]);
    });
}

#[test]
fn the_keeper_outlives_taskkill_of_the_whole_tree() {
    scene(|s| {
        let starter = cut_loose(&daemon("indexer"));
        let wrap = s.supervisor(QUICK, &server().above(&[&starter]));
        let _ends = s.start(&wrap);
        dismiss(s, &starter);
        let (keeper, mut taskkill) = (keeper(), Command::new("taskkill"));
        s.prepare(taskkill.args(["/T", "/F", "/PID", &s.pid(&wrap).to_string()]));
        taskkill.output().unwrap();
        keeper.await_exit();
        s.await_death(&wrap);
        s.assert_ended(&[&wrap]);
    });
}

#[test]
fn a_protected_server_gets_only_what_its_client_does_to_it() {
    scene(|s| {
        s.file(s.app_data.join(r"mcpreap\config.toml"), "[[protect]]\nname = \"notes\"\n");
        let server = server().above(&[&daemon("indexer")]);
        let wrap = s.supervisor(&format!("{QUICK} --name notes"), &server);
        let _ends = s.start(&wrap);
        let keeper = keeper();
        s.kill(&wrap);
        keeper.await_exit();
        s.assert_ended_alone(&[&server]);
    });
}

#[test]
fn a_broken_config_warns_once_and_ends_nothing() {
    scene(|s| {
        s.file(s.app_data.join(r"mcpreap\config.toml"), "[[protect");
        let (log, server) = (log(s), server().habit(Habit::ExitsOnCue(0)).above(&[&daemon("indexer")]));
        let wrap = s.supervisor(QUICK, &server).logging_to(&log);
        let _ends = s.start(&wrap);
        dismiss(s, &server);
        assert_eq!(s.await_exit(&wrap), 0);
        assert_eq!(std::fs::read_to_string(log).unwrap().matches("the server starts, but").count(), 1);
    });
}

#[test]
#[allow(unsafe_code, reason = "std cannot resume a process")]
fn a_server_starts_even_if_no_keeper_can() {
    #[link(name = "ntdll")]
    unsafe extern "system" {
        fn NtResumeProcess(process: RawHandle) -> i32;
    }
    scene(|s| {
        let program = s.bin.join("mcpreap.exe");
        std::fs::copy(MCPREAP, &program).unwrap();
        let mut command = Command::new(&program);
        s.prepare(command.args(["wrap", "--", "cmd", "/d", "/c", "exit 7"]).stderr(Stdio::piped()));
        let wrap = command.creation_flags(CREATE_NO_WINDOW | CREATE_SUSPENDED).spawn().unwrap();
        // As an upgrade does. The keeper would be started from the old path.
        std::fs::rename(&program, s.bin.join("mcpreap.old")).unwrap();
        // SAFETY: the handle is open.
        assert_eq!(unsafe { NtResumeProcess(wrap.as_raw_handle()) }, 0);
        Output::from(wrap.wait_with_output().unwrap()).exited(7).says("the server runs unsupervised");
    });
}

#[test]
fn a_server_goes_on_without_its_keeper() {
    scene(|s| {
        let (log, server) = (log(s), server().habit(Habit::ExitsOnCue(7)));
        let wrap = s.supervisor(QUICK, &server).logging_to(&log);
        let _ends = s.start(&wrap);
        keeper().terminate();
        until("wrap says so", || std::fs::read_to_string(&log).unwrap().contains("was killed").then_some(()));
        s.assert_ended(&[]);
        dismiss(s, &server);
        assert_eq!(s.await_exit(&wrap), 7);
    });
}

#[test]
fn the_clients_death_counts_even_if_a_sibling_holds_the_wire() {
    scene(|s| {
        let server = server();
        let wrap = s.supervisor(QUICK, &server);
        let parent = host("claude", &[&wrap, &piped("sibling")]).habit(Habit::LeaksHandles);
        s.start(&parent);
        s.kill(&parent);
        s.await_death(&wrap);
        s.assert_ended(&[&wrap]);
        // The sibling shares the console.
        assert_eq!((s.read_note(&server, "eof"), s.read_note(&server, "ctrl_c")), (None, None));
    });
}

#[test]
fn a_launchers_death_is_not_the_clients() {
    scene(|s| {
        let wrap = s.supervisor("wrap --linger 0s --grace 100ms", &server()).wire(Wire::Inherited);
        let launcher = piped("launcher").above(&[&wrap]);
        let ends = s.start(&launcher);
        s.kill(&launcher);
        // A second `wrap` shows how long the first would have taken to act.
        let control = s.supervisor(QUICK, &server());
        drop(s.start(&control));
        s.await_death(&control);
        s.assert_ended(&[&control]);
        drop(ends);
        s.await_death(&wrap);
        s.assert_ended(&[&wrap]);
    });
}

#[test]
fn unread_requests_put_the_linger_time_off_while_the_output_is_read() {
    scene(|s| {
        let wrap = s.supervisor(&format!("{QUICK} --cleanup-timeout 1h"), &process("mcp-server-git"));
        let ends = s.start(&wrap);
        ends.input.unwrap().write_all(b"request\n").unwrap();
        let control = s.supervisor("wrap --linger 2s --grace 300ms", &server());
        drop(s.start(&control).input);
        s.await_death(&control);
        s.assert_ended(&[&control]);
        drop(ends.output);
        s.await_death(&wrap);
        s.assert_ended(&[&wrap]);
    });
}

#[test]
fn ctrl_c_is_the_servers_to_act_on() {
    scene(|s| {
        let server = server().habit(Habit::TidiesUpOnCtrlC);
        let wrap = s.supervisor(PATIENT, &server);
        let _ends = s.start(&wrap);
        s.press_ctrl_c(&wrap);
        assert_eq!(s.await_exit(&wrap), 0);
        s.assert_ended(&[&wrap]);
        assert_eq!(
            (s.await_note(&server, "ctrl_c"), s.await_note(&server, "tidy")),
            ("1".into(), "1".into())
        );
    });
}

#[test]
fn a_wrap_without_a_console_makes_none() {
    scene(|s| {
        let consoles = || {
            members()
                .iter()
                .filter_map(|member| listed(member.pid))
                .filter(|row| row.name == "conhost.exe")
                .count()
        };
        let before = consoles();
        let _ends = s.start(&s.supervisor(PATIENT, &server()).console(Console::Detached));
        assert!(consoles() <= before);
    });
}

#[test]
fn list_shows_one_row_and_a_sweep_ends_it_only_once_its_wire_is_dead() {
    scene(|s| {
        let wrap = s.supervisor(&format!("{PATIENT} --name notes"), &s.memory()).console(Console::Own);
        let parent = host("claude", &[&wrap]);
        s.start(&parent);
        let keeper = keeper();
        let rows = s.json("list")["servers"].clone();
        assert_eq!(column(&rows, "name"), ["notes"], "{rows:#}");
        assert_eq!(rows[0]["pid"], s.pid(&wrap));
        assert_eq!(rows[0]["host_pid"], s.pid(&parent));
        s.spares(&[(&wrap, "active")]);
        s.sweep("--include-suspect --yes", &[]);
        assert!(keeper.is_alive());

        s.kill(&parent);
        s.sweep("--grace 300ms", &[&wrap]);
        keeper.await_exit();
    });
}
