//! How the CPU time of `list` grows when its input grows tenfold.

use std::time::Duration;

use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;

use crate::measure::{allow_most_descriptors, median, run_quietly};
use crate::support::*;

fn cpu_of_children() -> f64 {
    let usage = getrusage(UsageWho::RUSAGE_CHILDREN).expect("usage is known");
    (usage.user_time() + usage.system_time()).num_microseconds() as f64 / 1000.0
}

/// The median CPU time of `list`, in milliseconds.
pub fn cpu_of_list(s: &Stage) -> f64 {
    // mcpreap reads a process twice in its first second.
    std::thread::sleep(Duration::from_millis(1100));
    let once = |_| {
        let before = cpu_of_children();
        run_quietly(&mut s.command("list"));
        cpu_of_children() - before
    };
    median((0..11).map(once).collect())
}

/// `add` is given the numbers of the things to add.
fn compare(s: &Stage, what: &str, few: usize, add: impl Fn(std::ops::Range<usize>)) {
    let many = few * 10;
    let [small, large] = [0..few, few..many].map(|numbers| {
        add(numbers);
        cpu_of_list(s)
    });
    println!(
        "list, {few} then {many} {what}: {small:.1} then {large:.1} ms of CPU; ratio {:.1}",
        large / small
    );
}

/// Each checkout declares the same command in its own config, and runs it.
pub fn checkouts(s: &Stage) {
    let config = r#"{"mcpServers": {"local": {"command": "node", "args": ["${workspaceFolder}/index.js"]}}}"#;
    let checkout = |number: usize| {
        s.file(&format!("checkout{number}/.mcp.json"), config);
        let script = s.file(&format!("checkout{number}/index.js"), "serve();\n");
        piped(&format!("node {}", script.display())).within(script.parent().expect("it is in a folder"))
    };
    compare(s, "checkouts", 100, |numbers| {
        let total = numbers.end;
        for some in numbers.map(checkout).collect::<Vec<_>>().chunks(100) {
            s.start(&host("claude", &some.iter().collect::<Vec<_>>()));
        }
        s.run("list").says(&format!("{total} active"));
    });
}

/// For each client of one HTTP server, other programs hold four Unix sockets.
pub fn clients(s: &Stage) {
    allow_most_descriptors();
    let bus = s.root.join("bus");
    let server = daemon("mcp-server-git --transport http").habit(Habit::Listens);
    s.start(&server);
    s.start(&daemon("bus").habit(Habit::ListensAt(bus.clone())));
    let port = u16::try_from(s.await_note(&server, "port")).expect("it is a port");
    // No more at once than the listener's queue holds.
    const BATCH: usize = 100;
    compare(s, "clients", 500, |numbers| {
        for _ in numbers.step_by(BATCH) {
            let mut habits = vec![Habit::Connects(port); BATCH];
            habits.extend(vec![Habit::ConnectsTo(bus.clone()); 2 * BATCH]);
            s.start(&Proc { habits, ..daemon("client") });
        }
        s.run("list").says("1 service");
    });
}
