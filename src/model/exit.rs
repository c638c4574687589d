//! Every exit status.

/// The reason for an exit status. `code` gives its number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Done,
    /// A target survived or was denied, a `--pid` was spared, or a PID named no process.
    Incomplete,
    /// Bad usage, a bad config or an unsafe environment. Nothing was signalled.
    Refused,
    /// `--check` found an orphan, or too many copies.
    Leak,
    /// `wrap` or `run` itself has failed. Their other statuses are their command's.
    Supervisor,
    /// The status of the command that `wrap` or `run` started. Only on Windows can it be above 255.
    Command(u32),
}

impl Exit {
    pub fn code(self) -> u32 {
        match self {
            Self::Done => 0,
            Self::Incomplete => 1,
            Self::Refused => 2,
            Self::Leak => 3,
            Self::Supervisor => 125,
            Self::Command(code) => code,
        }
    }

    /// Exits this process with the status. `std::process::ExitCode` would hold only 8 bits of it.
    pub fn now(self) -> ! {
        std::process::exit(self.code().cast_signed())
    }
}

/// An error with a status other than the command's usual one for errors.
///
/// `Failure::of_exec` is in files/exec_failure.rs.
#[derive(Debug)]
pub struct Failure {
    pub exit: Exit,
    message: String,
}

impl Failure {
    pub fn new(exit: Exit, message: impl Into<String>) -> Self {
        Self { exit, message: message.into() }
    }
}

impl std::fmt::Display for Failure {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Failure {}
