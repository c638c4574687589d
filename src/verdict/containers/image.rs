//! Compares a container with a container client by the name of the image.
//!
//! This is for when no id, name or label shows which client started which container. A match shows only that the two
//! may belong together.

use crate::argv;
use crate::model::text::{basename, readable};
use crate::model::{Container, Process, ProgramKind};

/// The name of an image without its registry, owner and tag.
pub fn image_name(reference: &str) -> String {
    basename(&argv::program_name(ProgramKind::Image, reference)).to_owned()
}

/// Whether the container client may have started the container. Any of the client's words can be the image, in
/// case an unknown option has hidden which one is. A client also matches if its words are the command line that
/// made the container, which Podman records.
pub fn may_run(client: &Process, container: &Container) -> bool {
    let image = image_name(&container.image);
    client.program.argv.words.iter().any(|word| image_name(&readable(word)) == image)
        || container.command == client.program.argv.words
}
