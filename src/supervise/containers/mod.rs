//! How a supervisor knows its command's containers. A supervisor of plain processes needs none of it.
//!
//! Docker's containers are not descendants of their container client, so the keeper does not adopt them. `wrap`
//! labels its one container (`labelled`), and `run` notes a job's containers while their clients live (`job`).

mod job;
mod labelled;

pub use self::job::{JobContainers, needs_engines};
pub use self::labelled::LabelledClient;
