//! Asks the person at the terminal for confirmation.

use std::io::IsTerminal;

use anyhow::{Result, ensure};

use crate::model::{Exit, Failure};
use crate::report::console;

/// Whether there is a terminal to ask on.
pub fn has_terminal() -> bool {
    std::io::stdin().is_terminal() && std::io::stderr().is_terminal()
}

/// Asks on stderr, and returns whether the answer is yes.
pub fn agrees(question: &str) -> bool {
    console::print_stderr(&format!("{question} [y/N] "));
    let mut answer = String::new();
    std::io::stdin().read_line(&mut answer).is_ok()
        && matches!(answer.trim().to_lowercase().as_str(), "y" | "yes")
}

/// Asks whether `setup` may go on. Fails if there is no terminal, or the answer is not yes.
pub fn confirm_setup(question: &str) -> Result<()> {
    ensure!(
        has_terminal(),
        "setup needs --yes when there is no terminal to ask on; --dry-run shows the change"
    );
    ensure!(agrees(question), Failure::new(Exit::Incomplete, "cancelled; nothing was changed"));
    Ok(())
}
