//! The Windows back end on a model of Windows: verdicts, blocked questions and reused PIDs.

use std::sync::Arc;
use std::time::{Duration, Instant};

use itertools::Itertools;

use super::windows_model::{Machine, Object, State as Model};
use crate::config::{ConfigSources, Rules};
use crate::model::{Outcome, Pid};
use crate::os::windows::kernel::{Owner, PortRow, PortUsage};
use crate::os::windows::{MAX_WAITING, Windows};
use crate::plan::Plan;
use crate::stop::{Sweep, Timing};
use crate::survey::{Request, Surveyor};
use crate::verdict::{State, Verdicts};

const TIMING: Timing = Timing { grace: Duration::from_millis(20), timeout: Duration::from_secs(600) };
const SERVER: &str = "mcp-server-git";
const NOTHING: [Pid; 0] = [];

/// A machine with a host, and one back end for all of a test's scans.
struct Scene {
    machine: Machine,
    host: Pid,
    surveyor: Surveyor,
}

impl Scene {
    fn new() -> Self {
        let machine = Machine::new();
        let host = machine.change(|model| model.start(0, "editor", [None; 3]));
        let sources = ConfigSources { disabled: true, ..ConfigSources::default() };
        let system = Arc::new(Windows::new(machine.clone()));
        Self {
            machine,
            host,
            surveyor: Surveyor::new(system, Rules::built_in().unwrap(), sources, TIMING.timeout),
        }
    }

    fn change<T>(&self, change: impl FnOnce(&mut Model, Pid) -> T) -> T {
        self.machine.change(|model| change(model, self.host))
    }

    /// Starts a server under the host.
    fn server(&self) -> Pid {
        self.change(|model, host| model.start_on_pipes(host, SERVER))
    }

    fn end_host(&self) {
        self.change(Model::exit);
    }

    fn scan(&mut self) -> Verdicts {
        Verdicts::new(self.surveyor.scan(&Request::default()).unwrap())
    }

    fn state(&mut self, pid: Pid) -> State {
        self.scan().server_of(pid).unwrap().state()
    }

    fn targets(&mut self) -> Vec<Pid> {
        Plan::of_plain_sweep(&self.scan()).targets().map(|target| target.pid()).sorted().collect()
    }

    /// Runs a plain sweep, and returns each target's outcome. `between` happens after the plan is made.
    fn sweep_after(&mut self, between: impl FnOnce(&mut Model)) -> Vec<(Pid, Outcome)> {
        let mut plan = Plan::of_plain_sweep(&self.scan());
        self.machine.change(between);
        let result = Sweep::new(&mut self.surveyor, TIMING, Instant::now()).carry_out(&mut plan).unwrap();
        plan.targets().map(|target| (target.pid(), result.outcomes[&target.id()])).collect()
    }

    /// Whether a scan finds just these targets, once the questions that were blocked have come back.
    fn soon_has_targets(&mut self, expected: &[Pid]) -> bool {
        self.await_held(0);
        (0..100).any(|_| self.targets() == expected)
    }

    /// Waits until mcpreap holds this many handles. Each blocked question holds one.
    fn await_held(&self, count: usize) {
        drop(self.machine.wait_until(|model| model.processes[&Machine::OWN].handles.len() == count));
    }
}

#[test]
fn a_server_in_use_has_its_host_and_costs_no_blocked_question() {
    let mut scene = Scene::new();
    let server = scene.server();
    let verdicts = scene.scan();
    let found = verdicts.server_of(server).unwrap();
    assert_eq!((found.state(), found.host_pid()), (State::Active, Some(scene.host)));
    let model = scene.machine.state();
    assert_eq!(model.blocked, 0);
    assert!(model.processes[&Machine::OWN].handles.is_empty(), "a copy of a handle was kept");
}

#[test]
fn a_leaked_chain_is_asked_to_exit_and_then_terminated() {
    let mut scene = Scene::new();
    let (launcher, server) = scene.change(|model, host| {
        let launcher = model.start_on_pipes(host, "uvx mcp-server-git");
        model.start(launcher, "conhost.exe 0x4", [None; 3]);
        let server = model.start_inheriting(launcher, SERVER);
        model.process(server).exits_on_ctrl_c = true;
        (launcher, server)
    });
    assert_eq!(scene.targets(), NOTHING);
    scene.end_host();
    assert_eq!(scene.sweep_after(|_| {}), [(launcher, Outcome::Killed), (server, Outcome::Terminated)]);
    let model = scene.machine.state();
    assert_eq!(
        (&model.sent_ctrl_c, &model.terminated),
        (&vec![launcher, server], &vec!["uvx mcp-server-git".into()])
    );
}

#[test]
fn one_open_far_end_spares_whoever_holds_it() {
    for number in [0, 1] {
        let mut scene = Scene::new();
        let server = scene.server();
        let heir = scene.change(|model, host| {
            let heir = model.start(host, "other", [None; 3]);
            model.give(heir, model.far_end(server, number));
            heir
        });
        scene.end_host();
        assert_eq!(scene.state(server), State::Active, "descriptor {number}");
        scene.machine.change(|model| model.exit(heir));
        assert!(scene.soon_has_targets(&[server]), "descriptor {number}");
    }
}

#[test]
fn a_blocked_question_spares_and_is_not_put_again() {
    let mut scene = Scene::new();
    let server = scene.server();
    scene.change(|model, host| model.close(host, model.far_end(server, 1)));
    for _ in 0..5 {
        assert_eq!(scene.state(server), State::Active);
    }
    // The self-check's own blocked question ends with its pipe.
    scene.await_held(1);
    assert_eq!(scene.machine.state().blocked, 1);
    scene.end_host();
    assert!(scene.soon_has_targets(&[server]));
}

#[test]
fn blocked_questions_are_bounded_and_whatever_is_not_asked_is_spared() {
    let mut scene = Scene::new();
    for _ in 0..MAX_WAITING + 20 {
        let server = scene.server();
        scene.change(|model, host| model.close(host, model.far_end(server, 1)));
    }
    for _ in 0..2 {
        assert_eq!(scene.targets(), NOTHING);
        assert!((1..=MAX_WAITING).contains(&scene.machine.state().blocked));
    }
    scene.end_host();
    scene.await_held(0);
}

#[test]
fn a_kernel_that_calls_a_pipe_with_a_pending_read_closed_fails_the_self_check() {
    let mut scene = Scene::new();
    let server = scene.server();
    scene.change(|model, host| {
        model.close(host, model.far_end(server, 1));
        model.calls_pending_closed = true;
    });
    assert_eq!(scene.targets(), NOTHING);
    assert!(scene.surveyor.fault().unwrap().contains("a held pipe that is being read as dead"));
}

#[test]
fn a_process_that_has_taken_over_a_targets_pid_is_left_alone() {
    let mut scene = Scene::new();
    let server = scene.server();
    scene.end_host();
    let outcomes = scene.sweep_after(|model| {
        model.exit(server);
        model.start_as(server, 0, "postgres", [None; 3]);
    });
    assert_eq!(outcomes, [(server, Outcome::AlreadyGone)]);
    let model = scene.machine.state();
    assert!(model.terminated.is_empty() && model.sent_ctrl_c.is_empty());
}

#[test]
fn a_parent_that_is_younger_than_its_child_is_no_parent() {
    let mut scene = Scene::new();
    // A browser's parent exits, and a server gets its PID.
    let (browser, server) = scene.change(|model, host| {
        let test_runner = model.start(0, "node tests.js", [None; 3]);
        let browser = model.start(test_runner, "chrome --headless --remote-debugging-pipe", [None; 3]);
        model.exit(test_runner);
        let ([stdin, _], [_, stdout]) = (model.pipe(host), model.pipe(host));
        (browser, model.start_as(test_runner, host, SERVER, [Some(stdin), Some(stdout), None]))
    });
    // The host exits too, and a launcher gets its PID.
    scene.end_host();
    scene.change(|model, host| model.start_as(host, 0, "uvx mcp-server-git --help", [None; 3]));
    let verdicts = scene.scan();
    let found = verdicts.server_of(server).unwrap();
    assert!(found.top.has_lost_parent() && found.host.is_none());
    assert!(found.tree.all_processes().all(|process| process.pid() != browser));
    assert_eq!(scene.targets(), [server]);
}

#[test]
fn a_pipes_maker_is_not_taken_for_a_younger_process_with_its_pid() {
    let mut scene = Scene::new();
    let server = scene.server();
    scene.change(|model, host| {
        let heir = model.start(host, "other", [None; 3]);
        model.give(heir, model.far_end(server, 1));
        model.exit(host);
        model.start_as(host, 0, "stranger", [None; 3]);
    });
    let verdicts = scene.scan();
    let found = verdicts.server_of(server).unwrap();
    assert_eq!((found.state(), found.host_pid()), (State::Active, None));
}

#[test]
fn what_is_elevated_or_32_bit_is_listed_and_spared_with_its_whole_chain() {
    let changes: [fn(&mut Model, Pid); 2] = [
        |model, pid| model.process(pid).owner = Owner::Elevated,
        |model, pid| model.process(pid).is_32_bit = true,
    ];
    for (change, place) in changes.into_iter().cartesian_product(0..3) {
        let mut scene = Scene::new();
        let chain = scene.change(|model, host| {
            let top = model.start_on_pipes(host, "uvx mcp-server-git");
            let middle = model.start_inheriting(top, "uv tool run mcp-server-git");
            [top, middle, model.start_inheriting(middle, SERVER)]
        });
        scene.machine.change(|model| change(model, chain[place]));
        scene.end_host();
        assert!(scene.scan().server_of(chain[place]).is_some());
        assert_eq!(scene.targets(), NOTHING, "place {place}");
        assert!(!scene.machine.state().looked_into.contains(&chain[place]));
    }
}

#[test]
fn another_users_server_is_out_of_sight() {
    let mut scene = Scene::new();
    let server = scene.server();
    scene.machine.change(|model| model.process(server).owner = Owner::Other);
    scene.end_host();
    assert!(scene.scan().servers.is_empty());
}

#[test]
fn a_standard_handle_that_was_closed_proves_nothing() {
    // Its value now names nothing, something that is no file, or a dead pipe that goes the other way.
    let successors: [fn(&mut Model) -> Option<Object>; 3] =
        [|_| None, |_| Some(Object::Event), |model| Some(model.pipe(0)[1])];
    for successor in successors {
        let mut scene = Scene::new();
        let server = scene.server();
        scene.machine.change(|model| {
            model.close(server, model.standard(server, 0).unwrap());
            successor(model).map(|object| model.give(server, object));
        });
        scene.end_host();
        assert_eq!(scene.targets(), NOTHING);
    }
}

#[test]
fn a_launcher_that_has_closed_its_standard_handles_stays_in_its_chain() {
    for is_top in [true, false] {
        let mut scene = Scene::new();
        let chain = scene.change(|model, host| {
            let top = model.start_on_pipes(host, "uvx mcp-server-git");
            let middle = model.start_inheriting(top, "uv tool run mcp-server-git");
            let leaf = model.start_inheriting(middle, SERVER);
            let launcher = if is_top { top } else { middle };
            model.process(launcher).handles.clear();
            [top, middle, leaf]
        });
        assert_eq!((scene.scan().servers.len(), scene.state(chain[2])), (1, State::Active));
        scene.end_host();
        assert_eq!(scene.targets(), chain);
    }
}

#[test]
fn a_chain_whose_members_disagree_on_their_stdin_is_spared() {
    let mut scene = Scene::new();
    scene.change(|model, host| {
        let top = model.start_on_pipes(host, "uvx mcp-server-git");
        let middle = model.start_inheriting(top, "uv tool run mcp-server-git");
        let client = model.start(0, "client", [None; 3]);
        let [stdin, to_stdin] = model.pipe(client);
        model.give(client, to_stdin);
        model.start(middle, SERVER, [Some(stdin), model.standard(top, 1), None]);
        model.process(middle).handles.clear();
    });
    scene.end_host();
    assert_eq!(scene.targets(), NOTHING);
}

#[test]
fn a_python_server_that_has_moved_its_wire_is_judged_by_its_other_handles() {
    let mut scene = Scene::new();
    let server = scene.change(|model, host| {
        let server = model.start_on_pipes(host, "python -m mcp_server_git");
        let null = model.give(server, Object::Null);
        model.process(server).standard_handles = [null; 3];
        server
    });
    assert_eq!(scene.state(server), State::Active);
    scene.end_host();
    assert!(scene.soon_has_targets(&[server]));
}

#[test]
fn a_descendant_is_ended_only_on_the_trees_pipes_or_as_an_automated_browser() {
    let mut scene = Scene::new();
    let server = scene.server();
    let ended = scene.machine.change(|model| {
        model.start(server, "indexer --detached", [Some(Object::Null); 3]);
        model.start(server, "daemon", [None; 3]);
        let abandoned = model.start_on_pipes(server, "backend");
        model.close(server, model.far_end(abandoned, 0));
        model.close(server, model.far_end(abandoned, 1));
        let with_window = model.start_on_pipes(server, "viewer");
        model.windows.insert(with_window);
        let on_other_desktop = model.start_on_pipes(server, "worker");
        model.process(on_other_desktop).session_id = 2;
        let elevated = model.start_on_pipes(server, "installer");
        model.process(elevated).owner = Owner::Elevated;
        [
            server,
            model.start_inheriting(server, "filter"),
            model.start_on_pipes(server, "language-tool"),
            model.start(server, "chrome --headless --remote-debugging-pipe", [None; 3]),
        ]
    });
    scene.end_host();
    assert_eq!(scene.targets(), ended);
}

#[test]
fn a_browser_with_a_servers_profile_is_no_orphan_for_having_lost_its_parent() {
    let mut scene = Scene::new();
    let line = "chrome --user-data-dir=/home/me/.cache/ms-playwright/mcp-chrome";
    let browser = scene.change(|model, host| model.start(host, line, [None; 3]));
    scene.end_host();
    assert_eq!(scene.state(browser), State::Suspect);
}

#[test]
fn a_named_pipe_listener_keeps_a_server_from_being_an_orphan() {
    for (is_listening, has_pending_read, expected) in
        [(true, false, State::Suspect), (true, true, State::Suspect), (false, false, State::Service)]
    {
        let mut scene = Scene::new();
        let server = scene.server();
        scene.machine.change(|model| {
            let [server_end, client_end] = model.pipe(server);
            let end = model.end(server_end);
            (end.can_write, end.is_listening, end.has_pending_read) = (true, is_listening, has_pending_read);
            model.give(server, server_end);
            if !is_listening {
                let client = model.start(0, "client", [None; 3]);
                model.end(client_end).maker = client;
                model.give(client, client_end);
            }
        });
        scene.end_host();
        assert_eq!(scene.state(server), expected);
    }
}

#[test]
fn a_port_keeps_a_server_from_being_an_orphan_even_if_its_dead_parent_opened_it() {
    for is_inherited in [false, true] {
        let mut scene = Scene::new();
        let server = scene.server();
        let owner = if is_inherited { scene.host } else { server };
        let (port, client) = ("127.0.0.1:8931".parse().unwrap(), "127.0.0.1:50000".parse().unwrap());
        scene.machine.state().ports.push(PortRow { owner, local: port, usage: PortUsage::Listens });
        scene.end_host();
        assert_eq!(scene.state(server), State::Suspect);
        scene.machine.state().ports.extend([
            PortRow { owner, local: port, usage: PortUsage::ConnectedTo(client) },
            PortRow { owner: 4000, local: client, usage: PortUsage::ConnectedTo(port) },
        ]);
        assert_eq!(scene.state(server), State::Service);
    }
}

#[test]
fn a_server_that_holds_a_pseudoconsole_is_only_a_suspect() {
    let mut scene = Scene::new();
    let server = scene.server();
    let line = "conhost.exe --headless --width 80 --height 24 --signal 0x2b8 --server 0x2b4";
    scene.machine.change(|model| model.start(server, line, [None; 3]));
    scene.end_host();
    assert_eq!(scene.state(server), State::Suspect);
}

#[test]
fn handles_are_copied_only_from_servers_their_trees_and_their_parents() {
    let mut scene = Scene::new();
    let server = scene.server();
    let bystander = scene.change(|model, host| model.start_on_pipes(host, "terminal"));
    scene.scan();
    let model = scene.machine.state();
    assert!(model.looked_into.contains(&server) && !model.looked_into.contains(&bystander));
}

#[test]
fn a_script_that_is_its_servers_client_is_no_launcher_for_the_copies_that_the_server_inherited() {
    for (line, moves_its_wire) in [(SERVER, false), ("python -m mcp_server_git", true)] {
        let mut scene = Scene::new();
        scene.change(|model, host| {
            let script = model.start_on_pipes(host, "bash client.sh");
            let server = model.start_on_pipes(script, line);
            for number in [0, 1] {
                model.give(server, model.standard(script, number).unwrap());
            }
            if moves_its_wire {
                model.process(server).standard_handles = [model.give(server, Object::Null); 3];
            }
        });
        scene.end_host();
        assert_eq!(scene.targets(), NOTHING, "{line}");
    }
}

#[test]
fn a_users_command_is_spared_although_it_has_inherited_a_copy_of_the_wire() {
    let mut scene = Scene::new();
    let server = scene.change(|model, host| {
        let server = model.start_on_pipes(host, "npx @wonderwhy-er/desktop-commander");
        let runner = model.start_inheriting(server, "desktop-commander");
        for command in [
            model.start_on_pipes(runner, "vite"),
            model.start(runner, "python app.py", [Some(Object::Null); 3]),
        ] {
            model.give(command, model.standard(runner, 0).unwrap());
        }
        [server, runner]
    });
    scene.end_host();
    assert_eq!(scene.targets(), server);
}

#[test]
fn a_launcher_whose_job_holds_a_spared_process_is_spared_too() {
    let mut scene = Scene::new();
    let server = scene.server();
    scene.machine.change(|model| {
        let outer = model.start_inheriting(server, "viewer");
        let inner = model.start_inheriting(outer, "python viewer");
        let with_window = model.start_inheriting(inner, "python viewer");
        model.windows.insert(with_window);
        model.process(outer).job = vec![inner];
        model.process(inner).job = vec![with_window];
    });
    scene.end_host();
    assert_eq!(scene.targets(), [server]);
}

#[test]
fn a_server_whose_job_holds_a_spared_process_is_no_orphan() {
    let mut scene = Scene::new();
    let server = scene.server();
    let (reader, with_window) = scene.machine.change(|model| {
        // Neither of the first two is a reason: one is merely detached, and one waits for the server's next line.
        let detached = model.start(server, "indexer", [Some(Object::Null); 3]);
        let reader = model.start_on_pipes(server, "logger");
        model.process(reader).standard_handles[1] = model.give(reader, model.standard(server, 1).unwrap());
        let with_window = model.start_inheriting(server, "viewer");
        model.windows.insert(with_window);
        model.process(server).job = vec![server, detached, reader, with_window];
        (reader, with_window)
    });
    scene.end_host();
    assert_eq!((scene.state(server), scene.targets()), (State::Suspect, vec![]));
    scene.machine.change(|model| model.exit(with_window));
    assert_eq!(scene.targets(), [server, reader]);
}

#[test]
fn the_ports_of_whoever_has_the_dead_parents_pid_are_not_the_servers() {
    let mut scene = Scene::new();
    let server = scene.server();
    scene.end_host();
    scene.change(|model, host| {
        model.start_as(host, 0, "postgres", [None; 3]);
        model.ports.push(PortRow {
            owner: host,
            local: "127.0.0.1:5432".parse().unwrap(),
            usage: PortUsage::Listens,
        });
    });
    assert_eq!(scene.state(server), State::Orphaned);
}
