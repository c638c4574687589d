//! Clocks and medians.

use std::process::{Command, Stdio};
use std::time::Instant;

pub fn milliseconds(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64() * 1000.0
}

pub fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

pub fn run_quietly(command: &mut Command) {
    assert!(command.stdout(Stdio::null()).status().expect("the command runs").success(), "{command:?}");
}

/// The median time of each command. They take turns, so that all meet the same machine.
pub fn race<const N: usize>(runs: usize, mut commands: [Command; N]) -> [f64; N] {
    let rounds: Vec<[f64; N]> =
        (0..runs).map(|_| commands.each_mut().map(|command| milliseconds(|| run_quietly(command)))).collect();
    std::array::from_fn(|index| median(rounds.iter().map(|round| round[index]).collect()))
}

#[cfg(unix)]
pub fn allow_most_descriptors() {
    use nix::sys::resource::{Resource, getrlimit, setrlimit};

    let most = getrlimit(Resource::RLIMIT_NOFILE).expect("the limit is known").1;
    setrlimit(Resource::RLIMIT_NOFILE, most, most).expect("the limit can be raised");
}
