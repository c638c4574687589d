//! Resolves the paths of a process whose root folder may not be ours, as in a container.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::root::Root;
use super::safe_path::{SafePath, add_link_owners};
use super::walk::{MAX_LINKS, walk};
use crate::model::Uid;

/// The limit on the total length of the paths that one `Resolver` looks up. It counts bytes and not lookups, because
/// the kernel's work for a lookup grows with the path's length.
const MAX_LOOKUP_BYTES: usize = 16 << 20;

/// A resolver of paths below a `Root`, which remembers whose links it has followed.
pub struct Resolver<'a> {
    root: &'a Root,
    /// The other users whose links have led to any result so far. As root, mcpreap opens only files that they could.
    link_owners: Vec<Uid>,
    /// How many bytes of paths have been looked up so far.
    lookup_bytes: usize,
}

impl<'a> Resolver<'a> {
    pub fn new(root: &'a Root) -> Self {
        Self { root, link_owners: Vec::new(), lookup_bytes: 0 }
    }

    /// Returns `path` with its links followed. A relative path starts in `real_folder`, which must have no links in it.
    /// Both paths and the result are as the process sees them, below its root.
    ///
    /// An absolute link in a container stays inside that container.
    pub fn resolve(&mut self, real_folder: &Path, path: &Path) -> io::Result<PathBuf> {
        let mut link_owners = self.link_owners.clone();
        let mut resolved = real_folder.to_owned();
        walk(path, MAX_LINKS, |step| {
            self.lookup_bytes += resolved.as_os_str().len() + step.name.len();
            if self.is_exhausted() {
                return Err(io::Error::other("too many paths were looked up"));
            }
            if step.name == "." {
                return Ok(None);
            }
            if step.name == ".." {
                resolved.pop();
                return Ok(None);
            }
            let next = resolved.join(step.name);
            let found = fs::symlink_metadata(self.root.locate(&next))?;
            if !found.is_symlink() {
                resolved = next;
                return Ok(None);
            }
            let folder = fs::metadata(self.root.locate(&resolved))?;
            add_link_owners(&mut link_owners, found.uid(), folder.uid());
            fs::read_link(self.root.locate(&next)).map(Some)
        })?;
        self.link_owners = link_owners;
        Ok(resolved)
    }

    /// Whether the resolver has reached its limit, so that `resolve` fails from here on.
    pub fn is_exhausted(&self) -> bool {
        self.lookup_bytes > MAX_LOOKUP_BYTES
    }

    /// The `SafePath` by which to open a result of `resolve`.
    pub fn safe_path(&self, real_path: &Path) -> io::Result<SafePath> {
        let top = self.root.0.as_deref().unwrap_or(Path::new("/"));
        SafePath::from_folder(top, self.link_owners.clone(), real_path.strip_prefix("/").unwrap_or(real_path))
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;
    use crate::files::read::RegularFile;

    #[test]
    fn a_link_stays_inside_its_root() {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir(folder.path().join("etc")).unwrap();
        fs::write(folder.path().join("etc/passwd"), "inside").unwrap();
        symlink("/etc/../etc/passwd", folder.path().join("absolute")).unwrap();
        symlink("../../../../etc/./passwd", folder.path().join("relative")).unwrap();
        symlink("/loop", folder.path().join("loop")).unwrap();
        let root = Root(Some(folder.path().to_owned()));
        let mut resolver = Resolver::new(&root);
        for link in ["/absolute", "../relative"] {
            let real_path = resolver.resolve(Path::new("/etc"), Path::new(link)).unwrap();
            assert_eq!(real_path, Path::new("/etc/passwd"));
            let file = RegularFile::open(&resolver.safe_path(&real_path).unwrap()).unwrap();
            assert_eq!(file.text(1).unwrap(), "inside");
        }
        let error = resolver.resolve(Path::new("/"), Path::new("loop")).unwrap_err();
        assert_eq!(error.raw_os_error(), Some(nix::libc::ELOOP));
    }
}
