//! A config as it was read, so that it can be replaced with nothing but its text changed.

use std::io;
use std::path::Path;

use crate::files::{self, Refusal, RegularFile, Replaced, SafePath, decode};
use crate::os::users;

/// Who may own a file that is to be changed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Owner {
    Caller,
    Anyone,
}

/// A config file as it was read.
pub struct Original {
    pub text: String,
    /// The file with its links followed, so that the links stay as they are.
    safe_path: SafePath,
    /// The raw bytes, which are compared before writing to detect another program's save.
    bytes: Vec<u8>,
    limit_mib: u64,
}

impl Original {
    pub const CHANGED: &str = "was changed by another program meanwhile";

    /// Reads the file. Refuses a file that could not be replaced faithfully.
    pub fn read(path: &Path, limit_mib: u64, owner: Owner) -> Result<Self, Refusal> {
        let safe_path = SafePath::to(path)?;
        let opened = RegularFile::open(&safe_path)?;
        let bytes = opened.bytes(limit_mib)?;
        let text = decode(&bytes[..], bytes.len())?;
        let files_owner = files::owner_of(&opened.metadata).unwrap_or_else(users::own_uid);
        let fault = if files_owner != users::own_uid() && owner == Owner::Caller {
            "belongs to another user"
        } else if safe_path.link_owners.iter().any(|&link_owner| link_owner != files_owner) {
            "is reached through another user's symbolic link"
        } else if !files::may_replace(&safe_path, &opened) {
            "is read-only, or its folder is"
        } else if files::link_count(&opened.file)? > 1 {
            "has hard links, which replacing it would break"
        } else if encode_like(&bytes, &text) != bytes {
            "is not valid UTF-8 or UTF-16"
        } else {
            return Ok(Self { text, safe_path, bytes, limit_mib });
        };
        Err(Refusal::new(fault))
    }

    /// Replaces the file, unless another program has saved it since it was read.
    pub fn replace(&self, text: &str) -> Result<(), Refusal> {
        let content = encode_like(&self.bytes, text);
        match files::replace_if_unchanged(&self.safe_path, &self.bytes, &content, self.limit_mib) {
            Ok(Replaced::Yes) => Ok(()),
            Ok(Replaced::FileHasChanged) => Err(Refusal::new(Self::CHANGED)),
            // `files` has already worded these errors for the user.
            Err(error) if error.kind() == io::ErrorKind::Other => Err(error.into()),
            Err(error) => Err(Refusal::new(format!("cannot be written: {}", error.kind()))),
        }
    }
}

/// Encodes the text with the byte-order mark and the encoding of `model`.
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
