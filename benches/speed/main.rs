//! Fills a private PID namespace, runs the commands in turn, and prints ratios. `cargo bench` runs
//! all parts, and `cargo bench -- list` one of them. It measures, and never fails on a figure.
//!
//! Windows has a single part of its own.

#[cfg(target_os = "linux")]
mod growth;
#[cfg(target_os = "linux")]
mod large_files;
#[cfg(any(target_os = "linux", windows))]
mod measure;
#[cfg(target_os = "linux")]
mod parts;
#[cfg(target_os = "linux")]
#[path = "../../tests/support/mod.rs"]
mod support;
#[cfg(target_os = "linux")]
mod top;
#[cfg(windows)]
mod windows;

#[cfg(target_os = "linux")]
fn main() {
    use support::isolation::Isolation;

    let wanted: Vec<String> = std::env::args().skip(1).filter(|arg| !arg.starts_with('-')).collect();
    let all = parts::ALL.iter().chain([&large_files::PART, &top::PART]);
    for (name, measure) in all.filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|word| word == name))
    {
        if Isolation::current().is_some() {
            measure(&support::Stage::new());
        } else {
            assert!(Isolation::best() >= Isolation::Namespace, "the benchmark needs a private PID namespace");
            assert!(Isolation::best().command().arg(name).status().expect("unshare runs").success());
        }
    }
}

#[cfg(windows)]
fn main() {
    windows::main();
}

#[cfg(not(any(target_os = "linux", windows)))]
fn main() {
    eprintln!("the benchmark needs Linux or Windows");
}
