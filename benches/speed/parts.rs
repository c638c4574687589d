//! What is measured, and against what.

use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::Duration;

use nix::sys::inotify::{AddWatchFlags, InitFlags, Inotify};
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::signal::Signal;

use crate::growth::{checkouts, clients};
use crate::measure::*;
use crate::support::*;

type Part = (&'static str, fn(&Stage));

pub const ALL: [Part; 8] = [
    ("empty", empty),
    ("list", list),
    ("crowded", crowded),
    ("checkouts", checkouts),
    ("clients", clients),
    ("sweep", sweep),
    ("wrap", wrap),
    ("watch", watch),
];

fn plain(line: &str) -> Command {
    let argv = words(line);
    let mut command = Command::new(&argv[0]);
    command.args(&argv[1..]).stdin(Stdio::null());
    command
}

/// A number from a file of `Label: number` lines.
fn field(pid: i32, file: &str, label: &str) -> u64 {
    let text = std::fs::read_to_string(format!("/proc/{pid}/{file}")).expect("the process is there");
    text.lines()
        .filter_map(|line| line.strip_prefix(label)?.split_whitespace().next()?.parse::<u64>().ok())
        .sum()
}

fn servers(s: &Stage, count: usize) -> Vec<Proc> {
    (0..count)
        .map(|index| s.npx(&format!("tool{}-mcp", index % 20), &format!("tool{}", index % 20), &[]))
        .collect()
}

/// Three-process servers with names from a config, half of them orphans.
pub fn start_servers(s: &Stage, count: usize) {
    let entry = |index: usize| {
        (
            format!("name{index}"),
            serde_json::json!({"command": "npx", "args": ["-y", format!("tool{index}-mcp")]}),
        )
    };
    s.file(
        ".claude.json",
        serde_json::json!({"mcpServers": (0..20).map(entry).collect::<serde_json::Map<_, _>>()}).to_string(),
    );
    s.start(&host("claude", &servers(s, count / 2).iter().collect::<Vec<_>>()));
    s.orphan(&servers(s, count / 2).iter().collect::<Vec<_>>());
}

pub fn fill_to(s: &Stage, total: usize) {
    for index in living().len()..total {
        let mut filler = plain("sleep 100000");
        s.prepare(filler.arg0(format!("/usr/bin/service-{}", index % 200)).stdout(Stdio::null()));
        #[expect(clippy::zombie_processes, reason = "it lives as long as the namespace")]
        filler.spawn().expect("there is room for another process");
    }
    // mcpreap reads a process twice in its first second, and a real machine has few that young.
    std::thread::sleep(Duration::from_millis(1100));
}

fn empty(s: &Stage) {
    fill_to(s, 0);
    let [list, version] = race(201, [s.command("list"), s.command("--version")]);
    println!("list, no servers: {list:.2} ms; --version: {version:.2} ms; {:.2} ms more", list - version);
}

/// One server for each hundred processes.
fn list(s: &Stage) {
    let mut servers = 0;
    for total in [1000, 4000, 10_000] {
        start_servers(s, total / 100 - servers);
        servers = total / 100;
        list_against_pgrep(s, total, servers);
    }
}

/// Nearly a third of all processes are in servers' trees, and have to be read in full.
fn crowded(s: &Stage) {
    start_servers(s, 100);
    list_against_pgrep(s, 1000, 100);
}

fn list_against_pgrep(s: &Stage, total: usize, servers: usize) {
    fill_to(s, total);
    s.run("list").says(&format!("{0} orphaned, {0} active", servers / 2));
    let peak = getrusage(UsageWho::RUSAGE_CHILDREN).expect("usage is known").max_rss() as f64 / 1024.0;
    let [list, pgrep] = race(21, [s.command("list"), plain("pgrep -f mcp")]);
    let ratio = list / pgrep;
    println!(
        "list, {total} processes, {servers} servers: {list:.1} ms; pgrep: {pgrep:.1} ms; ratio {ratio:.2}; peak {peak:.1} MB"
    );
}

fn sweep(s: &Stage) {
    allow_most_descriptors();
    let leak = |trees: &[Proc]| -> Vec<i32> {
        trees.chunks(100).for_each(|some| s.orphan(&some.iter().collect::<Vec<_>>()));
        std::thread::sleep(Duration::from_millis(1100));
        trees.iter().flat_map(Proc::everyone).map(|proc| s.pid(proc)).collect()
    };
    let swept = |pids: Vec<i32>| {
        let time = milliseconds(|| _ = s.shell("ulimit -n 1024; exec mcpreap sweep").exited(0));
        assert!(!pids.into_iter().any(is_alive));
        time
    };
    let signalled = |pids: Vec<i32>| {
        milliseconds(|| {
            pids.iter().for_each(|&pid| signal(pid, Signal::SIGTERM));
            pids.iter().for_each(|&pid| until("it is dead", || (!is_alive(pid)).then_some(())));
        })
    };
    let (sweeps, signals): (Vec<f64>, Vec<f64>) =
        (0..3).map(|_| (swept(leak(&servers(s, 1000))), signalled(leak(&servers(s, 1000))))).unzip();
    let (sweep, signal) = (median(sweeps), median(signals));
    println!(
        "sweep, 3000 processes that obey TERM: {sweep:.0} ms; signalling known PIDs: {signal:.0} ms; ratio {:.2}",
        sweep / signal
    );
    let stubborn =
        || -> Vec<Proc> { (0..1000).map(|_| piped("mcp-server-git").habit(Habit::IgnoresTerm)).collect() };
    let time = median((0..3).map(|_| swept(leak(&stubborn()))).collect());
    println!("sweep, 1000 processes that ignore TERM: the grace period plus {:.0} ms", time - 2000.0);
}

fn wrap(s: &Stage) {
    let wired = |mut command: Command| {
        command.stdin(Stdio::piped());
        command
    };
    let [wrapped, bare] =
        race(201, [wired(s.command("wrap --name foo -- /bin/true")), wired(plain("/bin/true"))]);
    let wrap = s.supervisor("wrap --name foo", &process("opaque").habit(Habit::Echoes));
    let mut ends: Vec<std::fs::File> = s.start(&wrap).into_iter().map(Into::into).collect();
    // The proxy, the keeper, and the group probe beside the server.
    let keeper = s.keeper(&wrap);
    let is_probe =
        |pid: i32| pid != s.pid(&wrap.children[0]) && vitals(pid).is_some_and(|own| own.parent == keeper);
    let is_wraps = |pid: &i32| [s.pid(&wrap), keeper].contains(pid) || is_probe(*pid);
    let processes: Vec<i32> = pids().into_iter().filter(is_wraps).collect();
    let sum = |file: &str, label: &str| processes.iter().map(|pid| field(*pid, file, label)).sum::<u64>();
    std::thread::sleep(Duration::from_millis(200));
    let switches =
        || sum("status", "voluntary_ctxt_switches:") + sum("status", "nonvoluntary_ctxt_switches:");
    let before = switches();
    for _ in 0..1000 {
        std::io::Write::write_all(&mut ends[0], b"x")
            .and_then(|()| std::io::Read::read_exact(&mut ends[1], &mut [0]))
            .expect("it echoes");
    }
    std::thread::sleep(Duration::from_secs(5));
    // A page that only these processes share is private to none. Their proportional shares count it once.
    let private = (sum("smaps_rollup", "Pss_Anon:") + sum("smaps_rollup", "Private_Clean:")) as f64 / 1024.0;
    let with_code = sum("smaps_rollup", "Pss:") as f64 / 1024.0;
    println!(
        "wrap: adds {:.2} ms to a start; {private:.1} MB private, {with_code:.1} MB with shared code; {} wake-ups in 1000 messages and 5 idle seconds",
        wrapped - bare,
        switches() - before
    );
}

fn watch(s: &Stage) {
    // Each round opens the config once.
    let config = s.file(".config/mcpreap/config.toml", "");
    let observe = |checkpoints: &[usize], look: &mut dyn FnMut(i32)| {
        let opens = Inotify::init(InitFlags::IN_CLOEXEC).expect("inotify works");
        opens
            .add_watch(&config, AddWatchFlags::IN_OPEN | AddWatchFlags::IN_CLOSE_NOWRITE)
            .expect("the config is there");
        let mut child = s
            .command("watch --sweep --settle 1h --interval 2ms")
            .stdout(Stdio::null())
            .spawn()
            .expect("watch starts");
        let mut rounds = 0;
        for &checkpoint in checkpoints {
            while rounds < checkpoint {
                rounds += opens
                    .read_events()
                    .expect("events come")
                    .iter()
                    .filter(|event| event.mask == AddWatchFlags::IN_OPEN)
                    .count();
            }
            look(child.id().cast_signed());
        }
        child.kill().and_then(|()| child.wait()).expect("watch ends");
    };

    start_servers(s, 10);
    let mut sizes = Vec::new();
    observe(&[500, 5500, 10_500], &mut |pid| {
        // The fewest of several counts is that between two rounds.
        let descriptors = (0..500)
            .map(|_| std::fs::read_dir(format!("/proc/{pid}/fd")).map_or(0, Iterator::count))
            .min()
            .unwrap_or(0);
        sizes.push(format!("{} kB and {descriptors} descriptors", field(pid, "status", "RssAnon:")));
    });
    println!("watch, over 10000 rounds: from {}", sizes.join(" to "));

    // Every five rounds a server starts with a helper, and the previous one goes.
    let (mut sizes, mut started, mut previous) = (Vec::new(), 0, None);
    observe(&Vec::from_iter((1..=2000).map(|step| 5 * step)), &mut |pid| {
        let server = piped(&format!("tool{started}-mcp")).above(&[&piped("gopls")]);
        let wire = s.start(&server);
        if let Some((old, _wire)) = previous.replace((server, wire)) {
            old.everyone().into_iter().for_each(|proc| s.kill(proc));
        }
        started += 1;
        if [100, 1000, 2000].contains(&started) {
            sizes.push(format!("{} kB after {started}", field(pid, "status", "RssAnon:")));
        }
    });
    println!("watch, while servers come and go: {}", sizes.join(", "));

    start_servers(s, 90);
    fill_to(s, 1000);
    let mut run_times = Vec::new();
    observe(&[10, 210], &mut |pid| {
        let clock =
            nix::time::clock_getcpuclockid(nix::unistd::Pid::from_raw(pid)).and_then(nix::time::ClockId::now);
        run_times.push(Duration::from(clock.expect("its clock can be read")));
    });
    let per_round = (run_times[1] - run_times[0]).as_secs_f64() / 200.0;
    println!(
        "watch, 1000 processes and 100 servers: {:.1} ms of CPU a round, {:.2}% of a core at the default 15 s",
        per_round * 1000.0,
        per_round / 15.0 * 100.0
    );
}
