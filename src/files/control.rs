//! Checks that no other user can change what a path leads to, so that root may run or trust it.

use std::fs::Metadata;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::status::is_same_file;
use super::walk::{Step, walk};
use crate::model::Uid;

/// A path with more links than this is not trusted.
const MAX_LINKS: usize = 8;
const STICKY: u32 = 0o1000;
const GROUP_MAY_WRITE: u32 = 0o020;
const OTHERS_MAY_WRITE: u32 = 0o002;

/// Whether only root and `user` can change the file at `path`, or any folder or link on the way to it.
///
/// A path that is relative or missing is never trusted.
pub fn is_only_controlled_by(user: Uid, path: &Path) -> bool {
    if !path.is_absolute() {
        return false;
    }
    // The owner of `/` is trusted too: in a user namespace, that is the machine's root under another UID.
    let trusted = [0, user, Path::new("/").metadata().map_or(0, |top| top.uid())];
    let mut real_path = PathBuf::new();
    let walked = walk(path, MAX_LINKS, |step| {
        if step.name == ".." {
            real_path.pop();
        } else if step.name != "." {
            real_path.push(&step.name);
        }
        let file = real_path.symlink_metadata()?;
        if !trusted.contains(&file.uid()) || is_writable_by_others(&file, &step, user) {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        if !file.is_symlink() {
            return Ok(None);
        }
        let target = real_path.read_link()?;
        real_path.pop();
        Ok(Some(target))
    });
    // A link in /proc can lead to another file than the one that its text names.
    walked.is_ok() && is_same_file(path, &real_path)
}

/// Whether the file's mode lets anyone but its owner change what the path leads to.
fn is_writable_by_others(file: &Metadata, step: &Step, user: Uid) -> bool {
    // The mode of a link means nothing.
    if file.is_symlink() {
        return false;
    }
    // In a sticky folder, such as /tmp, others can add names but replace none.
    if file.is_dir() && file.mode() & STICKY != 0 && !step.is_last_of_its_path {
        return false;
    }
    // A user other than root may let a group write that user's own files: they are used only with that user's rights.
    if user != 0 && file.uid() == user {
        return file.mode() & OTHERS_MAY_WRITE != 0;
    }
    // If the file has an ACL, the group bits are its mask. So this also catches write access that an ACL grants.
    file.mode() & (GROUP_MAY_WRITE | OTHERS_MAY_WRITE) != 0
}

#[cfg(test)]
mod tests {
    use std::fs::{self, Permissions};
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    #[test]
    fn every_folder_and_link_on_the_way_counts() {
        let top = tempfile::tempdir().unwrap();
        let top = top.path().canonicalize().unwrap();
        let set_mode = |path: &Path, mode| fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
        set_mode(&top, 0o755);
        for (name, mode) in [("closed", 0o755), ("open", 0o777), ("sticky", 0o1777), ("open/inner", 0o755)] {
            let folder = top.join(name);
            fs::create_dir(&folder).unwrap();
            set_mode(&folder, mode);
            fs::write(folder.join("tool"), "").unwrap();
            set_mode(&folder.join("tool"), 0o755);
        }
        for (link, target) in [
            ("to-closed", "closed"),
            ("to-inner", "open/inner"),
            ("to-sticky", "sticky"),
            ("open/back", "../closed/tool"),
            ("loop", "loop"),
        ] {
            symlink(target, top.join(link)).unwrap();
        }
        let is_trusted =
            |path: &str| is_only_controlled_by(rustix::process::geteuid().as_raw(), &top.join(path));
        for path in ["closed/tool", "to-closed/tool", "to-closed/", "sticky/tool", "sticky/../closed/tool"] {
            assert!(is_trusted(path), "{path}");
        }
        for path in [
            "open/tool",
            "open/back",
            "open/../closed/tool",
            "to-inner/tool",
            "to-inner/",
            "sticky",
            "to-sticky/tool",
            "loop",
            "missing",
        ] {
            assert!(!is_trusted(path), "{path}");
        }
    }
}
