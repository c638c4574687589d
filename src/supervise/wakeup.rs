//! The reasons for which the keeper stops waiting.

/// Why `Keeper::next_wakeup` has returned. The child is the process of the supervised command.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wakeup {
    /// The child has exited.
    Exited,
    /// A TERM has come. The child has received it too, directly or from the keeper.
    Terminate,
    /// An INT has come that is not from the terminal. It needs no further forwarding to the child.
    Interrupted,
    /// A watched descriptor is ready, or on Windows a `Keeper::watch` has fired. `wrap` watches its host this way.
    Ready,
    Timeout,
}

/// Why it is time to end a wrapped server's tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// A TERM has come. The server has received it too, directly or from the keeper.
    Terminated,
    ServerExited,
    /// The host has died or has closed the server's stdin, and the server still runs after `--linger`.
    ClientLeft,
}
