//! How well an entry matches a process.

/// The strength of a match, weakest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    /// Enough to give the entry's name to a known server, but not to show that a process is a server.
    Loose,
    /// A match with the title that the process wrote over its command line, which may hide arguments that differ.
    ByTitle,
    /// The same program with the same arguments.
    Exact,
}
