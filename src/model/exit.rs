//! Every exit status.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Done,
    /// A target survived or was denied, a `--pid` was spared, or a PID named no process.
    Incomplete,
    /// Bad usage, a bad config or an unsafe environment. Nothing was signalled.
    Refused,
    Leak,
    /// An error of `wrap` or `run` themselves, whose other statuses are their command's.
    Supervisor,
    Command(u8),
}

impl Exit {
    pub fn code(self) -> u8 {
        match self {
            Self::Done => 0,
            Self::Incomplete => 1,
            Self::Refused => 2,
            Self::Leak => 3,
            Self::Supervisor => 125,
            Self::Command(code) => code,
        }
    }
}

/// An error with a status other than the command's usual one for errors.
#[derive(Debug)]
pub struct Failure {
    pub exit: Exit,
    message: String,
}

impl Failure {
    pub fn new(exit: Exit, message: impl Into<String>) -> Self {
        Self { exit, message: message.into() }
    }

    /// With the status that a shell would give.
    pub fn of_exec(program: &std::ffi::OsStr, error: &std::io::Error) -> Self {
        let (code, why) = match error.kind() {
            std::io::ErrorKind::NotFound => (127, "command not found".to_owned()),
            kind => (126, kind.to_string()),
        };
        Self::new(Exit::Command(code), format!("{}: {why}", program.display()))
    }
}

impl std::fmt::Display for Failure {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Failure {}
