//! What containers add to the verdicts. Nothing here has an effect on a machine without containers or their clients.
//!
//! A container client is a command such as `docker run -i`. It is tied to its container if an id, a name or a label
//! shows that the two belong together, and both then make one server. An untied container is a server by itself.

mod image;
pub mod pairing;
pub mod tied;
pub mod untied;
pub mod usage;
