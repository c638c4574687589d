//! Builds the command that runs an engine's CLI, with the rights of the engine's owner and no more.
//!
//! An `Engine` is worked out from other users' processes. So root runs no program, and passes on no path, that a
//! user other than root or the engine's owner could have replaced.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use bstr::ByteSlice;
use nix::libc;

use crate::files::{find_on_path, is_only_controlled_by};
use crate::model::text::{as_path, has};
use crate::model::{Credentials, Engine, Uid};
use crate::os::users;

/// Returns the command for the engine's CLI, with the options and variables that select that engine.
pub fn command(engine: &Engine) -> io::Result<Command> {
    let program = find(engine)?;
    let mut command = Command::new(&program);
    // OrbStack's `docker-tools` is a multi-call binary, which chooses the tool by `argv[0]`.
    if program.ends_with("docker-tools") {
        command.arg0(engine.kind.name());
    }
    if let Some(path) = unsafe_setting(engine) {
        return Err(refusal(&path));
    }
    command.args(engine.options.iter().map(|option| as_path(option))).env_clear();
    command.envs(engine.variables.pairs().map(|(name, value)| (as_path(name), as_path(value))));
    command.env("PATH", helpers_path(engine));
    run_as_owner(&mut command, engine)?;
    Ok(command)
}

/// Has the command start in a new session, as the engine's owner, and in the engine's working directory.
fn run_as_owner(command: &mut Command, engine: &Engine) -> io::Result<()> {
    let cwd = engine.cwd.as_deref().filter(|cwd| cwd.is_dir()).unwrap_or(Path::new("/"));
    let cwd = std::ffi::CString::new(cwd.as_os_str().as_encoded_bytes())?;
    let credentials = engine.credentials.clone();
    let open = std::fs::read_dir("/dev/fd").into_iter().flatten().flatten();
    let open: Vec<i32> = open.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
    // SAFETY: the closure makes only system calls, and allocates nothing.
    #[allow(unsafe_code)]
    unsafe {
        command.current_dir("/").pre_exec(move || {
            // A new session keeps the CLI from our terminal, and lets one signal end all that it has started.
            nix::unistd::setsid()?;
            // Descriptors that root's mcpreap has inherited must not reach a user's program.
            for &descriptor in open.iter().filter(|&&descriptor| descriptor > 2) {
                libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC);
            }
            if let Some(Credentials { uid, gid, groups }) = &credentials {
                nix::errno::Errno::result(libc::setgroups(groups.len() as _, groups.as_ptr()))?;
                nix::unistd::setgid((*gid).into())?;
                nix::unistd::setuid((*uid).into())?;
            }
            // This comes last, since root must not enter a folder for a user who could not get there.
            libc::chdir(cwd.as_ptr());
            Ok(())
        })
    };
    Ok(())
}

/// Returns the CLI to run: the engine's program or else the first on PATH, of those that are safe.
fn find(engine: &Engine) -> io::Result<PathBuf> {
    if let Some(program) = first_program(engine, |path| is_safe(path, engine.owner)) {
        return Ok(program);
    }
    match first_program(engine, |_| true) {
        Some(unsafe_program) => Err(refusal(&unsafe_program)),
        None => Err(io::Error::new(io::ErrorKind::NotFound, "it is not on PATH")),
    }
}

/// Returns the first executable CLI that `is_wanted` accepts. Relative folders on PATH do not count.
fn first_program(engine: &Engine, is_wanted: impl Fn(&Path) -> bool) -> Option<PathBuf> {
    let fits = |path: &Path| {
        path.metadata().is_ok_and(|file| file.is_file() && file.mode() & 0o111 != 0) && is_wanted(path)
    };
    if let Some(program) = &engine.program
        && fits(program)
    {
        return Some(program.clone());
    }
    find_on_path(engine.kind.name(), |path| path.is_absolute() && fits(path))
}

fn refusal(path: &Path) -> io::Error {
    let why = format!("another user could replace {}, so root does not use it", path.display());
    io::Error::new(io::ErrorKind::PermissionDenied, why)
}

/// Returns a path in the variables or options of root's container client that another user could change.
///
/// After `sudo -E`, such a client has a user's HOME, and a file in there can name a program to run.
fn unsafe_setting(engine: &Engine) -> Option<PathBuf> {
    if engine.owner != 0 || engine.is_ours {
        return None;
    }
    let differs_from_own = |name: &[u8], value: &[u8]| {
        !has(&["PATH", "TMPDIR"], name)
            && std::env::var_os(as_path(name)).is_none_or(|own| own != as_path(value))
    };
    let variables = engine.variables.pairs().filter(|(name, value)| differs_from_own(name, value));
    let options = engine.options.iter().filter_map(|option| option.rsplit_str("=").next());
    let values = variables.map(|(_, value)| value).chain(options).map(as_path);
    values.filter_map(|value| existing_path(value, engine.cwd.as_deref())).find(|path| !is_safe(path, 0))
}

/// Returns the file that a value names, if it names any. Of an absolute path, that is the longest part that exists.
fn existing_path(value: &Path, cwd: Option<&Path>) -> Option<PathBuf> {
    if value.is_absolute() {
        return value.ancestors().find(|ancestor| ancestor.exists()).map(Path::to_owned);
    }
    Some(cwd?.join(value)).filter(|path| path.exists())
}

/// The PATH on which the CLI finds ssh, runc and the like: the safe folders of the engine's PATH and of mcpreap's
/// own.
fn helpers_path(engine: &Engine) -> OsString {
    let given = engine.variables.get("PATH").map_or(OsStr::new(""), |list| as_path(list).as_os_str());
    let own = std::env::var_os("PATH").unwrap_or_default();
    let folders = std::env::split_paths(given).chain(std::env::split_paths(&own));
    std::env::join_paths(folders.filter(|folder| folder.is_absolute() && is_safe(folder, engine.owner)))
        .unwrap_or_default()
}

/// Whether mcpreap may use `path` for `user`. Root runs only what nobody but root and `user` can change. Any other
/// caller may use every path, since a replaced program would gain no rights of root's.
fn is_safe(path: &Path, user: Uid) -> bool {
    users::own_uid() != 0 || is_only_controlled_by(user, path)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{EngineKind, Environ};

    #[test]
    fn orbstacks_binary_is_called_as_docker() {
        let folder = tempfile::tempdir().unwrap();
        let program = folder.path().join("docker-tools");
        std::os::unix::fs::symlink("/bin/sh", &program).unwrap();
        let engine = Engine {
            kind: EngineKind::named("docker-tools").unwrap(),
            program: Some(program),
            options: vec!["-c".into(), "echo $0".into()],
            variables: Environ::default(),
            cwd: None,
            owner: users::own_uid(),
            credentials: None,
            is_ours: true,
        };
        assert_eq!(command(&engine).unwrap().output().unwrap().stdout, b"docker\n");
    }
}
