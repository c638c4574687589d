//! A config as it was read, so that it can be replaced with nothing but its text changed.

use std::fs::Metadata;
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::files::{Refusal, decode, draft_beside, read_start};
use crate::os::users;

pub struct Original {
    pub text: String,
    /// With its links followed, which stay as they are.
    path: PathBuf,
    bytes: Vec<u8>,
}

impl Original {
    pub const CHANGED: &str = "was changed by another program meanwhile";

    /// Refuses a file that could not be replaced faithfully.
    pub fn read(given: &Path, limit_mib: u64, may_be_anothers: bool) -> Result<Self, Refusal> {
        let path = given.canonicalize()?;
        let (file, own_uid) = (path.metadata()?, users::own_uid());
        let is_strangers_link =
            |link: Metadata| link.is_symlink() && ![0, own_uid, file.uid()].contains(&link.uid());
        let may_write = |path: &Path| rustix::fs::access(path, rustix::fs::Access::WRITE_OK).is_ok();
        let bytes = read_start(&path, limit_mib << 20)?;
        let text = decode(&bytes);
        let fault = if file.uid() != own_uid && !may_be_anothers {
            "belongs to another user"
        } else if given.ancestors().flat_map(Path::symlink_metadata).any(is_strangers_link) {
            "is reached through another user's symbolic link"
        } else if file.permissions().readonly() || !path.ancestors().take(2).all(may_write) {
            "is read-only, or its folder is"
        } else if file.nlink() > 1 {
            "has hard links, which replacing it would break"
        } else if encode_like(&bytes, &text) != bytes {
            "is not valid UTF-8 or UTF-16"
        } else {
            return Ok(Self { text, path, bytes });
        };
        Err(Refusal::new(fault))
    }

    pub fn replace(&self, text: &str) -> Result<(), Refusal> {
        let failed = |error: io::Error| Refusal::new(format!("cannot be written: {}", error.kind()));
        let draft = self.draft(text).map_err(failed)?;
        if read_start(&self.path, self.bytes.len() as u64 + 1).ok().as_ref() != Some(&self.bytes) {
            return Err(Refusal::new(Self::CHANGED));
        }
        draft.persist(&self.path).map(drop).map_err(|error| failed(error.error))
    }

    /// It starts out private, since the text may hold secrets.
    fn draft(&self, text: &str) -> io::Result<tempfile::NamedTempFile> {
        let (file, mut draft) = (self.path.metadata()?, draft_beside(&self.path, 0o600)?);
        draft.write_all(&encode_like(&self.bytes, text))?;
        std::os::unix::fs::fchown(draft.as_file(), Some(file.uid()), Some(file.gid()))?;
        draft.as_file().set_permissions(file.permissions())?;
        draft.as_file().sync_all()?;
        Ok(draft)
    }
}

/// With the byte-order mark of `model`, and in its encoding.
fn encode_like(model: &[u8], text: &str) -> Vec<u8> {
    let (encoding, mark) = encoding_rs::Encoding::for_bom(model).unwrap_or((encoding_rs::UTF_8, 0));
    let mut bytes = model[..mark].to_vec();
    if encoding == encoding_rs::UTF_8 {
        bytes.extend(text.as_bytes());
    } else {
        let order = if encoding == encoding_rs::UTF_16LE { u16::to_le_bytes } else { u16::to_be_bytes };
        bytes.extend(text.encode_utf16().flat_map(order));
    }
    bytes
}
