//! How soon `top` shows its first screen, and how much CPU it takes afterwards.

use std::io::Read;
use std::time::{Duration, Instant};

use nix::time::{ClockId, clock_getcpuclockid};
use nix::unistd::Pid;

use crate::measure::{median, milliseconds, run_quietly};
use crate::parts::{fill_to, start_servers};
use crate::support::Stage;
use crate::support::screen::{Screen, spawn_on_terminal};

pub const PART: (&str, fn(&Stage)) = ("top", top);

const RUNS: usize = 21;
/// Ten of the default intervals.
const OBSERVED: Duration = Duration::from_secs(40);

fn top(s: &Stage) {
    start_servers(s, 100);
    fill_to(s, 1000);
    let list_once = || milliseconds(|| run_quietly(&mut s.command("list")));
    let (tops, lists): (Vec<f64>, Vec<f64>) = (0..RUNS).map(|_| (first_screen(s), list_once())).unzip();
    let (top, list) = (median(tops), median(lists));
    println!(
        "top, 1000 processes and 100 servers: first screen in {top:.1} ms; list: {list:.1} ms; ratio {:.2}",
        top / list
    );
    println!("top, afterwards: {:.2}% of a core at the default interval", percent_of_a_core(s));
}

/// Returns the milliseconds from the start until the last word of the first screen has been written.
fn first_screen(s: &Stage) -> f64 {
    let started = Instant::now();
    let (mut child, mut master, _) = spawn_on_terminal(s.command("top"));
    let mut output = Vec::new();
    let mut buffer = [0; 4096];
    while memchr::memmem::find(&output, b"quit").is_none() {
        let length = master.read(&mut buffer).expect("top draws");
        output.extend(&buffer[..length]);
    }
    let elapsed = started.elapsed();
    child.kill().and_then(|()| child.wait()).expect("top ends");
    elapsed.as_secs_f64() * 1000.0
}

fn percent_of_a_core(s: &Stage) -> f64 {
    let screen = Screen::open(s.command("top"));
    screen.await_text("50 orphaned, 50 active");
    let cpu_time = || {
        let now = clock_getcpuclockid(Pid::from_raw(screen.pid())).and_then(ClockId::now);
        Duration::from(now.expect("its clock can be read"))
    };
    // Each scan takes a little time of its own, so a window that began at the first screen would miss the last one.
    std::thread::sleep(Duration::from_millis(1500));
    let before = cpu_time();
    std::thread::sleep(OBSERVED);
    100.0 * (cpu_time() - before).div_duration_f64(OBSERVED)
}
