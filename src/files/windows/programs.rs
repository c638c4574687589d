//! The Windows rules for finding a command's file, and the explanations for a file that does not start.

use std::ffi::{OsStr, OsString};
use std::fs::Metadata;
use std::io;
use std::os::windows::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use windows_sys::Win32::Foundation::{
    ERROR_BAD_EXE_FORMAT, ERROR_ELEVATION_REQUIRED, ERROR_EXE_MACHINE_TYPE_MISMATCH,
    ERROR_FILENAME_EXCED_RANGE, MAX_PATH,
};
use windows_sys::Win32::Storage::FileSystem::GetShortPathNameW;

/// The extensions of programs and batch files, in Windows's default order. The others in PATHEXT, such as `.js`, are
/// documents that only a shell opens.
const EXTENSIONS: [&str; 4] = [".com", ".exe", ".bat", ".cmd"];
/// If this variable is set, Windows does not look for a command in the working directory.
const NO_WORKING_DIRECTORY: &str = "NoDefaultCurrentDirectoryInExePath";

/// Whether the regular file at `path` is a program or a batch file.
pub fn is_executable(path: &Path, _file: &Metadata) -> bool {
    has_extension(path)
}

/// The names that the file of a command may have, in the order of PATHEXT.
///
/// A file without one of `EXTENSIONS` is never a candidate: beside `npx.cmd` there is an `npx`, which is an sh script.
pub fn file_names(command: &Path) -> Vec<PathBuf> {
    if has_extension(command) {
        return vec![command.to_owned()];
    }
    let preferred = std::env::var("PATHEXT").unwrap_or_default();
    let rank =
        |extension: &str| preferred.split(';').position(|listed| listed.eq_ignore_ascii_case(extension));
    // Hosts often do not pass PATHEXT on, so an extension that it does not list is still tried, after the others.
    let mut extensions = EXTENSIONS;
    extensions.sort_by_key(|extension| rank(extension).unwrap_or(usize::MAX));
    let with_extension = |extension| OsString::from_iter([command.as_os_str(), OsStr::new(extension)]).into();
    extensions.map(with_extension).into()
}

/// The folders in which to look for a command that is given without one.
///
/// Most hosts look in the working directory first. Here it comes last, so that a file in a project cannot take the
/// place of an installed program.
pub fn command_folders() -> Vec<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let mut folders: Vec<PathBuf> =
        std::env::split_paths(&path).filter(|folder| !folder.as_os_str().is_empty()).collect();
    folders.extend(system_folders());
    if std::env::var_os(NO_WORKING_DIRECTORY).is_none() {
        folders.push(".".into());
    }
    folders
}

/// The folders in which Windows finds a command such as `cmd`, whatever PATH is.
pub fn system_folders() -> Vec<PathBuf> {
    let root = std::env::var_os("SystemRoot").map(PathBuf::from);
    root.into_iter().flat_map(|root| [root.join("System32"), root]).collect()
}

/// Whether the caller can start the file.
pub fn may_start(file: &Path) -> bool {
    has_extension(file) && file.is_file()
}

/// Says what is missing when starting a file that exists fails with "not found".
pub fn why_not_found(_file: &Path) -> String {
    "the file exists, but a program or folder that it needs is missing".to_owned()
}

/// Says why a program that was found did not start.
pub fn why_not_started(error: &io::Error) -> String {
    match error.raw_os_error().map(i32::cast_unsigned) {
        Some(ERROR_BAD_EXE_FORMAT) => "the file is no Windows program".to_owned(),
        Some(ERROR_EXE_MACHINE_TYPE_MISMATCH) => "the program is for another kind of processor".to_owned(),
        Some(ERROR_ELEVATION_REQUIRED) => "the program runs only as an administrator".to_owned(),
        Some(ERROR_FILENAME_EXCED_RANGE) => "the command line is too long".to_owned(),
        _ if error.kind() == io::ErrorKind::PermissionDenied => error.kind().to_string(),
        _ => error.to_string(),
    }
}

/// Returns the folder's path in short names, such as `C:\PROGRA~1`, which have no spaces. Not every drive has them.
pub fn short_name(folder: &Path) -> Option<PathBuf> {
    let long: Vec<u16> = folder.as_os_str().encode_wide().chain([0]).collect();
    let mut short = [0; MAX_PATH as usize];
    // SAFETY: the path ends in NUL, and the buffer has the length that the call is told.
    #[allow(unsafe_code)]
    let length = unsafe { GetShortPathNameW(long.as_ptr(), short.as_mut_ptr(), MAX_PATH) };
    if length == 0 || length >= MAX_PATH {
        return None;
    }
    let short = &short[..length as usize];
    if short.contains(&u16::from(b' ')) { None } else { Some(OsString::from_wide(short).into()) }
}

/// Whether the path ends in one of `EXTENSIONS`.
fn has_extension(path: &Path) -> bool {
    let Some(extension) = path.extension() else { return false };
    EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(&known[1..]))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::files::path_search::find_in_folders;

    #[test]
    fn a_name_leads_to_the_first_folders_program_and_never_to_a_script() {
        let folders = [tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap()];
        for (folder, name) in
            [(0, "npx"), (0, "npx.js"), (0, "npx.cmd"), (1, "npx.exe"), (1, "python3.12.exe"), (1, "sh")]
        {
            std::fs::write(folders[folder].path().join(name), "").unwrap();
        }
        let path = std::env::join_paths(folders.iter().map(|folder| folder.path())).unwrap();
        let find = |name| find_in_folders(&path, name, may_start);
        assert_eq!(find("npx"), Some(folders[0].path().join("npx.cmd")));
        assert_eq!(find("npx.EXE"), Some(folders[1].path().join("npx.EXE")));
        assert_eq!(find("python3.12"), Some(folders[1].path().join("python3.12.exe")));
        assert_eq!(find("sh"), None);
    }
}
