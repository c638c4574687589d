//! The system's part in running `doctor`'s test server, which is a copy of mcpreap under another name.
//!
//! The copy must share nothing with the caller but its stdio, so it calls `close_inherited_descriptors` when it starts.

use std::fs::File;
use std::io;
use std::path::Path;
use std::process::Command;

/// Whether a wire can be a pair of sockets, besides a pair of pipes.
pub const HAS_SOCKET_PAIRS: bool = cfg!(unix);

/// Returns the command that starts `program` under `name`, where the caller's Ctrl-C does not reach it.
///
/// The caller's variables are left out. LANG is set, since macOS reports an empty environment and an unreadable one
/// alike.
pub fn command(program: &Path, name: &str) -> Command {
    let mut command = Command::new(program);
    command.env_clear().env("LANG", "C").current_dir("/");
    #[cfg(unix)]
    {
        use std::os::unix::process::CommandExt;
        command.arg0(name).process_group(0);
    }
    // `Command` cannot set argv[0] here, so the name is the first argument. Some system libraries do not load without
    // SystemRoot.
    #[cfg(windows)]
    {
        use std::os::windows::process::CommandExt;
        command.arg(name).creation_flags(windows_sys::Win32::System::Threading::CREATE_NO_WINDOW);
        command.envs(std::env::var_os("SystemRoot").map(|root| ("SystemRoot", root)));
    }
    command
}

/// Whether this process was started by `command` under `name`.
pub fn is_named(name: &str) -> bool {
    std::env::args_os().nth(if cfg!(windows) { 1 } else { 0 }).is_some_and(|word| word == name)
}

/// Returns the reading and the writing endpoint of a pipe, or the two of a socket pair where there are any.
#[cfg(unix)]
pub fn channel(of_sockets: bool) -> io::Result<(File, File)> {
    use std::os::fd::OwnedFd;
    let (reader, writer): (OwnedFd, OwnedFd) = if of_sockets {
        std::os::unix::net::UnixStream::pair().map(|(reader, writer)| (reader.into(), writer.into()))?
    } else {
        io::pipe().map(|(reader, writer)| (reader.into(), writer.into()))?
    };
    Ok((reader.into(), writer.into()))
}

/// Returns the reading and the writing endpoint of a pipe.
#[cfg(windows)]
pub fn channel(_of_sockets: bool) -> io::Result<(File, File)> {
    use std::os::windows::io::OwnedHandle;
    let (reader, writer) = io::pipe()?;
    Ok((OwnedHandle::from(reader).into(), OwnedHandle::from(writer).into()))
}

/// Duplicates this process's stderr. `doctor` puts a pipe's reading endpoint there, and closes the other one to make the
/// copy exit.
pub fn stderr() -> io::Result<File> {
    #[cfg(unix)]
    return Ok(std::os::fd::AsFd::as_fd(&io::stderr()).try_clone_to_owned()?.into());
    #[cfg(windows)]
    Ok(std::os::windows::io::AsHandle::as_handle(&io::stderr()).try_clone_to_owned()?.into())
}

/// Closes every descriptor above stderr. Windows hands on only the handles that are marked for it.
pub fn close_inherited_descriptors() {
    #[cfg(unix)]
    {
        let names = crate::files::list(Path::new("/dev/fd")).unwrap_or_default();
        let numbers = names.iter().filter_map(|name| name.to_str()?.parse::<std::os::fd::RawFd>().ok());
        for number in numbers.filter(|&number| number > 2) {
            let _ = nix::unistd::close(number);
        }
    }
}
