//! Paths of a process that may live in a container.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use nix::libc;

use super::route::{MAX_LINKS, Route, add_guides, steps};
use crate::model::{Uid, text};

/// The file system as one process sees it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Root(pub Option<PathBuf>);

impl Root {
    /// Where we can open the process's link-free `path`.
    pub fn locate(&self, path: &Path) -> PathBuf {
        match &self.0 {
            Some(root) => root.join(path.strip_prefix("/").unwrap_or(path)),
            None => path.to_owned(),
        }
    }

    /// To the link-free `path`, which `guides` have led to.
    pub fn route(&self, path: &Path, guides: &[Uid]) -> io::Result<Route> {
        let top = self.0.as_deref().unwrap_or(Path::new("/"));
        Route::from_folder(top, guides.to_vec(), path.strip_prefix("/").unwrap_or(path))
    }

    /// Follows links, and adds their makers to `guides`. An absolute link inside a container must not lead out of it.
    pub fn resolve(&self, path: &Path, guides: &mut Vec<Uid>) -> io::Result<PathBuf> {
        if self.0.is_none() && fs::canonicalize(path)?.as_os_str() == path {
            return Ok(path.to_owned());
        }
        let (mut resolved, mut pending, mut links) = (PathBuf::from("/"), steps(path), 0);
        while let Some(step) = pending.pop() {
            let next = text::absolute(Some(&resolved), Path::new(&step)).unwrap_or_default();
            match fs::read_link(self.locate(&next)) {
                Ok(target) if links < MAX_LINKS && step != ".." => {
                    links += 1;
                    let link = fs::symlink_metadata(self.locate(&next))?;
                    add_guides(guides, link.uid(), fs::metadata(self.locate(&resolved))?.uid());
                    pending.extend(steps(&target));
                }
                Err(error) if error.raw_os_error() == Some(libc::EINVAL) => resolved = next,
                Err(error) => return Err(error),
                Ok(_) => return Err(io::Error::from_raw_os_error(libc::ELOOP)),
            }
        }
        Ok(resolved)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::files::read::read_text;

    #[test]
    fn an_absolute_link_stays_inside_its_root() {
        let root = tempfile::tempdir().unwrap();
        fs::create_dir(root.path().join("etc")).unwrap();
        fs::write(root.path().join("etc/passwd"), "inside").unwrap();
        std::os::unix::fs::symlink("/etc/../etc/passwd", root.path().join("entry.js")).unwrap();
        std::os::unix::fs::symlink("/loop", root.path().join("loop")).unwrap();
        let root = Root(Some(root.path().to_owned()));
        assert_eq!(
            read_text(&root.locate(&root.resolve(Path::new("/entry.js"), &mut Vec::new()).unwrap()), 1)
                .unwrap(),
            "inside"
        );
        assert_eq!(
            root.resolve(Path::new("/loop"), &mut Vec::new()).unwrap_err().raw_os_error(),
            Some(libc::ELOOP)
        );
    }
}
