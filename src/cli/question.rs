//! Asking the person at the terminal.

use std::io::IsTerminal;

use anyhow::{Result, ensure};

use crate::model::{Exit, Failure};
use crate::report::console;

pub fn is_attended() -> bool {
    std::io::stdin().is_terminal() && std::io::stderr().is_terminal()
}

pub fn agrees(question: &str) -> bool {
    console::print_aside(&format!("{question} [y/N] "));
    let mut answer = String::new();
    std::io::stdin().read_line(&mut answer).is_ok()
        && matches!(answer.trim().to_lowercase().as_str(), "y" | "yes")
}

pub fn confirm_setup(question: &str) -> Result<()> {
    ensure!(
        is_attended(),
        "setup needs --yes when there is no terminal to ask on; --dry-run shows the change"
    );
    ensure!(agrees(question), Failure::new(Exit::Incomplete, "cancelled; nothing was changed"));
    Ok(())
}
