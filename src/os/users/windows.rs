//! The functions of `users` on Windows, where no user is looked at but the one who runs mcpreap.

use std::path::{Path, PathBuf};

use super::record::UserRecord;
use crate::model::Uid;
use crate::os::windows::calls::token;

pub fn own_uid() -> Uid {
    token::own_uid()
}

pub fn by_uid(uid: Uid) -> Option<UserRecord> {
    if uid != own_uid() {
        return None;
    }
    Some(UserRecord { uid, name: std::env::var("USERNAME").ok()?, home: own_home()? })
}

/// The UID for this user's name, in any case, or for a number.
pub fn resolve(user: &str) -> Option<Uid> {
    let own = by_uid(own_uid()).filter(|own| own.name.to_lowercase() == user.to_lowercase());
    own.map(|own| own.uid).or_else(|| user.parse().ok())
}

/// Returns nobody, since a file has no such group here.
pub fn group_that_may_write(_path: &Path) -> Vec<Uid> {
    Vec::new()
}

/// Returns `%USERPROFILE%`, or the account's profile folder if that is not set.
pub fn own_home() -> Option<PathBuf> {
    std::env::home_dir().filter(|home| home.is_absolute())
}

/// Returns `%APPDATA%` if that is absolute, and otherwise its usual place.
pub fn own_config_folder() -> Option<PathBuf> {
    let given = std::env::var_os("APPDATA").map(PathBuf::from).filter(|folder| folder.is_absolute());
    given.or_else(|| Some(own_home()?.join(r"AppData\Roaming")))
}
