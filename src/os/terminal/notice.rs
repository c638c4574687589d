//! The events that a full-screen program such as `top` has to handle, besides keys.

/// A signal, or a console's control event.
#[cfg_attr(windows, allow(dead_code, reason = "a console has no job control, and tells a new size as input"))]
pub enum Notice {
    Resized,
    /// This process is to stop until it is continued.
    Suspend,
    Continued,
    /// This process is to exit.
    Quit,
}

/// Who is stopped along with this process.
#[derive(Clone, Copy)]
pub enum StopScope {
    OwnProcess,
    /// The whole process group, as on Ctrl-Z. A shell notices only when all of its job has stopped.
    OwnGroup,
}
