//! What an engine's CLI has answered.

/// The result of a CLI that has exited.
pub struct Response {
    pub has_succeeded: bool,
    pub output: Vec<u8>,
    /// The last line on its stderr. It is shown to people, and never parsed.
    pub complaint: String,
}
