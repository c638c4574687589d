//! The functions of `users` on Unix.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::record::UserRecord;
use crate::model::{Uid, text};

/// Whether libc may be asked about accounts. A static glibc can crash when it loads a name service's module, so that
/// build reads /etc/passwd and /etc/group itself.
const HAS_NAME_SERVICES: bool = !cfg!(all(target_env = "gnu", target_feature = "crt-static"));

/// Returns this process's effective user.
pub fn own_uid() -> Uid {
    nix::unistd::geteuid().as_raw()
}

pub fn by_uid(uid: Uid) -> Option<UserRecord> {
    if HAS_NAME_SERVICES {
        nix::unistd::User::from_uid(uid.into()).ok()?.map(UserRecord::from)
    } else {
        local_accounts().into_iter().find(|account| account.uid == uid)
    }
}

/// The UID for a login name or a number.
pub fn resolve(user: &str) -> Option<Uid> {
    let account = if HAS_NAME_SERVICES {
        nix::unistd::User::from_name(user).ok().flatten().map(UserRecord::from)
    } else {
        local_accounts().into_iter().find(|account| account.name == user)
    };
    account.map(|account| account.uid).or_else(|| user.parse().ok())
}

/// Returns the members of the file's group, or nobody if the group may not write to the file.
pub fn group_that_may_write(path: &Path) -> Vec<Uid> {
    match path.metadata() {
        Ok(file) if file.mode() & 0o020 != 0 => members_of(file.gid()),
        _ => Vec::new(),
    }
}

/// Returns the users who have this group as a supplementary group.
fn members_of(gid: u32) -> Vec<Uid> {
    let names = if HAS_NAME_SERVICES {
        nix::unistd::Group::from_gid(gid.into()).ok().flatten().map(|group| group.mem)
    } else {
        std::fs::read("/etc/group").unwrap_or_default().lines().find_map(|line| parse_members(line, gid))
    };
    names.iter().flatten().filter_map(|name| resolve(name)).collect()
}

/// Returns `$HOME` if that is absolute, and otherwise the account's home folder.
pub fn own_home() -> Option<PathBuf> {
    let from_environment = std::env::var_os("HOME").map(PathBuf::from).filter(|home| home.is_absolute());
    from_environment.or_else(|| by_uid(own_uid()).map(|account| account.home))
}

/// Returns `$XDG_CONFIG_HOME` if that is absolute, and otherwise `~/.config`.
pub fn own_config_folder() -> Option<PathBuf> {
    let given = std::env::var_os("XDG_CONFIG_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    given.or_else(|| Some(own_home()?.join(".config")))
}

fn local_accounts() -> Vec<UserRecord> {
    std::fs::read("/etc/passwd").unwrap_or_default().lines().filter_map(parse_account).collect()
}

/// Parses a line of /etc/passwd.
fn parse_account(line: &[u8]) -> Option<UserRecord> {
    let [name, _, uid, _, _, home, ..] = line.split_str(":").collect::<Vec<_>>()[..] else { return None };
    let uid = uid.to_str().ok()?.parse().ok()?;
    Some(UserRecord { uid, name: text::readable(name), home: text::as_path(home).to_owned() })
}

/// Returns the members' names from a line of /etc/group, if it is the wanted group's.
fn parse_members(line: &[u8], wanted: u32) -> Option<Vec<String>> {
    let [_, _, gid, members] = line.split_str(":").collect::<Vec<_>>()[..] else { return None };
    if gid != wanted.to_string().as_bytes() {
        return None;
    }
    Some(members.split_str(",").map(text::readable).collect())
}

impl From<nix::unistd::User> for UserRecord {
    fn from(user: nix::unistd::User) -> Self {
        Self { uid: user.uid.as_raw(), name: user.name, home: user.dir }
    }
}
