//! User accounts, and the folders of the user who runs mcpreap.

mod record;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

use std::path::{Path, PathBuf};

#[cfg(unix)]
pub use self::unix::{by_uid, group_that_may_write, own_config_folder, own_home, own_uid, resolve};
#[cfg(windows)]
pub use self::windows::{by_uid, group_that_may_write, own_config_folder, own_home, own_uid, resolve};

/// Returns the security identifier of this process's user, such as `S-1-5-21-1-2-3-1001`. Only Windows has them.
pub fn own_sid() -> Option<String> {
    cfg_select! {
        windows => crate::os::windows::calls::token::own_sid(),
        _ => None,
    }
}

/// Expands a `~` at the start of a path in an argument. On Windows the shell has not done that.
pub fn expand_home(path: &Path) -> PathBuf {
    if cfg!(windows)
        && let Ok(below) = path.strip_prefix("~")
        && let Some(home) = own_home()
    {
        return home.join(below);
    }
    path.to_owned()
}
