//! A config as it was read, so that it can be replaced with nothing but its text changed.

use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rustix::fs::{Access, AtFlags, Mode};

use crate::files::{Refusal, RegularFile, Replacement, Route, decode};
use crate::os::users;

pub struct Original {
    pub text: String,
    /// With its links followed, which stay as they are.
    route: Route,
    bytes: Vec<u8>,
    limit_mib: u64,
}

impl Original {
    pub const CHANGED: &str = "was changed by another program meanwhile";

    /// Refuses a file that could not be replaced faithfully.
    pub fn read(path: &Path, limit_mib: u64, may_be_anothers: bool) -> Result<Self, Refusal> {
        let route = Route::to(path)?;
        let opened = RegularFile::open(&route)?;
        let (bytes, file) = (opened.bytes(limit_mib)?, opened.metadata);
        let text = decode(&bytes[..], bytes.len())?;
        let may_write = |name: &Path| {
            rustix::fs::accessat(&route.folder, name, Access::WRITE_OK, AtFlags::empty()).is_ok()
        };
        let fault = if file.uid() != users::own_uid() && !may_be_anothers {
            "belongs to another user"
        } else if route.guides.iter().any(|&guide| guide != file.uid()) {
            "is reached through another user's symbolic link"
        } else if file.permissions().readonly() || !may_write(route.name.as_ref()) || !may_write(".".as_ref())
        {
            "is read-only, or its folder is"
        } else if file.nlink() > 1 {
            "has hard links, which replacing it would break"
        } else if encode_like(&bytes, &text) != bytes {
            "is not valid UTF-8 or UTF-16"
        } else {
            return Ok(Self { text, route, bytes, limit_mib });
        };
        Err(Refusal::new(fault))
    }

    pub fn replace(&self, text: &str) -> Result<(), Refusal> {
        let failed = |error: io::Error| Refusal::new(format!("cannot be written: {}", error.kind()));
        let draft = self.draft(text).map_err(failed)?;
        let now = RegularFile::open(&self.route).and_then(|file| file.bytes(self.limit_mib));
        if now.ok().as_ref() != Some(&self.bytes) {
            return Err(Refusal::new(Self::CHANGED));
        }
        draft.put_in_place().map_err(failed)
    }

    /// It starts out private, since the text may hold secrets.
    fn draft(&self, text: &str) -> io::Result<Replacement<'_>> {
        let model = RegularFile::open(&self.route)?.metadata;
        let mut draft = Replacement::create(&self.route, Mode::RUSR | Mode::WUSR)?;
        draft.file.write_all(&encode_like(&self.bytes, text))?;
        std::os::unix::fs::fchown(&draft.file, Some(model.uid()), Some(model.gid()))?;
        draft.file.set_permissions(model.permissions())?;
        draft.file.sync_all()?;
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
