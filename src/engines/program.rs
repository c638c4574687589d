//! Turns an `Engine` into a command that has its owner's rights, and no more.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use bstr::ByteSlice;
use nix::libc;

use crate::model::text::{as_path, has};
use crate::model::{Credentials, Engine, Uid};
use crate::os::users;

const MAX_LINKS: usize = 8;

pub fn command(engine: &Engine) -> io::Result<Command> {
    let mut command = Command::new(find(engine)?);
    if let Some(path) = unsafe_setting(engine) {
        return Err(refusal(&path));
    }
    command.args(engine.options.iter().map(|option| as_path(option))).env_clear();
    command.envs(engine.variables.pairs().map(|(name, value)| (as_path(name), as_path(value))));
    command.env("PATH", helpers_path(engine));
    // Root must not enter a folder for a user, who might not get there.
    let cwd = engine.cwd.as_deref().filter(|cwd| cwd.is_dir()).unwrap_or(Path::new("/"));
    let (cwd, credentials) =
        (std::ffi::CString::new(cwd.as_os_str().as_encoded_bytes())?, engine.credentials.clone());
    let open = std::fs::read_dir("/dev/fd").into_iter().flatten().flatten();
    let open: Vec<i32> = open.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
    // SAFETY: the closure makes only system calls, and allocates nothing.
    #[allow(unsafe_code)]
    unsafe {
        command.current_dir("/").pre_exec(move || {
            // A session of its own keeps it from our terminal, and lets one signal end all that it has started.
            nix::unistd::setsid()?;
            // What our caller has left open for root is not for a user's program.
            for &descriptor in open.iter().filter(|&&descriptor| descriptor > 2) {
                libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC);
            }
            if let Some(Credentials { uid, gid, groups }) = &credentials {
                nix::errno::Errno::result(libc::setgroups(groups.len() as _, groups.as_ptr()))?;
                nix::unistd::setgid((*gid).into())?;
                nix::unistd::setuid((*uid).into())?;
            }
            libc::chdir(cwd.as_ptr());
            Ok(())
        })
    };
    Ok(command)
}

fn find(engine: &Engine) -> io::Result<PathBuf> {
    let on_path = own_path().into_iter().map(|folder| folder.join(engine.kind.name()));
    let is_program =
        |path: &PathBuf| path.metadata().is_ok_and(|file| file.is_file() && file.mode() & 0o111 != 0);
    let found: Vec<PathBuf> = engine.program.iter().cloned().chain(on_path).filter(is_program).collect();
    match found.iter().find(|path| is_safe(path, engine.owner)) {
        Some(program) => Ok(program.clone()),
        None if found.is_empty() => Err(io::Error::new(io::ErrorKind::NotFound, "it is not on PATH")),
        None => Err(refusal(&found[0])),
    }
}

fn refusal(path: &Path) -> io::Error {
    let why = format!("another user could replace {}, so root does not use it", path.display());
    io::Error::new(io::ErrorKind::PermissionDenied, why)
}

/// After `sudo -E`, a client of root's has a user's HOME, and a file in there can name a program to run.
fn unsafe_setting(engine: &Engine) -> Option<PathBuf> {
    (engine.owner == 0 && !engine.is_ours).then_some(())?;
    let is_borrowed = |name: &[u8], value: &[u8]| {
        !has(&["PATH", "TMPDIR"], name)
            && std::env::var_os(as_path(name)).is_none_or(|own| own != as_path(value))
    };
    let variables = engine.variables.pairs().filter(|(name, value)| is_borrowed(name, value));
    let options = engine.options.iter().filter_map(|option| option.rsplit_str("=").next());
    let values = variables.map(|(_, value)| value).chain(options).map(as_path);
    let mut paths = values.filter_map(|value| match &engine.cwd {
        _ if value.is_absolute() => value.ancestors().find(|step| step.exists()).map(Path::to_owned),
        cwd => Some(cwd.as_ref()?.join(value)).filter(|path| path.exists()),
    });
    paths.find(|path| !is_safe(path, 0))
}

/// Where the CLI looks for ssh, runc and the like.
fn helpers_path(engine: &Engine) -> OsString {
    let given = engine.variables.get("PATH").map_or(OsStr::new(""), |list| as_path(list).as_os_str());
    let folders = std::env::split_paths(given).chain(own_path());
    std::env::join_paths(folders.filter(|folder| folder.is_absolute() && is_safe(folder, engine.owner)))
        .unwrap_or_default()
}

fn own_path() -> Vec<PathBuf> {
    std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default())
        .filter(|folder| folder.is_absolute())
        .collect()
}

/// Root runs only what nobody but root and `user` can change. Any other caller has no rights to lend.
fn is_safe(path: &Path, user: Uid) -> bool {
    users::own_uid() != 0 || is_only_controlled_by(user, path, MAX_LINKS)
}

fn is_only_controlled_by(user: Uid, path: &Path, links_left: usize) -> bool {
    // In a user namespace the machine's own root has another number, and still owns `/`.
    let owners = [0, user, Path::new("/").metadata().map_or(0, |top| top.uid())];
    path.ancestors().all(|step| {
        let Ok(file) = step.symlink_metadata() else { return false };
        if !owners.contains(&file.uid()) {
            return false;
        }
        if let Ok(target) = step.read_link() {
            let target = step.parent().unwrap_or(step).join(target);
            return links_left > 0 && is_only_controlled_by(user, &target, links_left - 1);
        }
        // In a sticky folder, such as /tmp, others can add names but replace none.
        let is_sticky = file.is_dir() && file.mode() & 0o1000 != 0 && step != path;
        // The group's bits also stand for an ACL. Whom a user trusts with that user's rights is not our affair.
        let is_users_own = user != 0 && file.uid() == user;
        is_sticky || file.mode() & if is_users_own { 0o002 } else { 0o022 } == 0
    })
}
