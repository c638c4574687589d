//! Reads the stub that a Python installer writes for each of a package's programs.
//!
//! On Unix the stub is a short script in `bin/`. On Windows it is an `.exe` in `Scripts\`, with that script in a zip
//! archive inside it. The `.exe` starts Python, and Python runs the archive.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use bstr::ByteSlice;

use super::cache::FileFormat;
use super::own_files::OwnFiles;
use crate::model::{Platform, windows_path};

/// A stub only imports one function and calls it, so a script of this many bytes is no stub.
const LONGEST_SCRIPT: usize = 1024;
/// The `.exe` of pip has about 100 KiB, and that of uv less.
const EXECUTABLE_LIMIT_MIB: u64 = 1;

/// What a stub runs.
pub struct Stub {
    pub module: String,
    /// The script that an `.exe` has Python run.
    pub embedded_code: Option<String>,
    /// The Python that an `.exe` starts. uv and pipx copy the `.exe` out of its virtual environment, which can then be
    /// found only by this path.
    pub interpreter: Option<PathBuf>,
}

/// Whether a Windows executable lies where installers put stubs.
pub fn may_be_executable_stub(path: &Path) -> bool {
    let folder = path.parent().and_then(Path::file_name).unwrap_or_default();
    Platform::NATIVE.is_windows()
        && path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("exe"))
        && ["scripts", "bin"].iter().any(|name| folder.eq_ignore_ascii_case(name))
}

/// Returns what the file runs, if it is a stub. Either `None` means that no stub was found; the inner one is cached.
pub fn read(real_path: &Path, files: &mut OwnFiles<'_>) -> Option<Arc<Option<Stub>>> {
    if may_be_executable_stub(real_path) {
        let stub = files.parse_binary(real_path, FileFormat::ConsoleExecutable, |file| {
            Ok(in_executable(&file.bytes(EXECUTABLE_LIMIT_MIB)?))
        })?;
        return if stub.is_some() { Some(stub) } else { beside_executable(real_path, files) };
    }
    let is_plain_script =
        real_path.extension().is_some_and(|extension| extension == "js" || extension == "py");
    if !real_path.parent()?.ends_with("bin") || is_plain_script {
        return None;
    }
    files.parse_text(real_path, FileFormat::ConsoleScript, |code| {
        Ok(module_called_by(code).map(|module| Stub { module, embedded_code: None, interpreter: None }))
    })
}

/// Reads the `NAME-script.py` that conda writes beside a `NAME.exe` without an archive.
fn beside_executable(real_path: &Path, files: &mut OwnFiles<'_>) -> Option<Arc<Option<Stub>>> {
    let mut name = real_path.file_stem()?.to_owned();
    name.push("-script.py");
    let script = files.file_in(real_path.parent()?, name)?;
    files.parse_text(&script, FileFormat::ConsoleExecutable, |code| {
        let embedded_code = Some(code.to_owned());
        Ok(module_called_by(code).map(|module| Stub { module, embedded_code, interpreter: None }))
    })
}

/// Finds the archive's `__main__.py`, which installers store without compression.
fn in_executable(bytes: &[u8]) -> Option<Stub> {
    const FILE_HEADER: &[u8] = b"PK\x03\x04";
    const NAME: &[u8] = b"__main__.py";
    // Offsets within a zip archive's local file header.
    const EXTRA_LENGTH_AT: usize = 28;
    const NAME_AT: usize = 30;
    let is_main = |&at: &usize| bytes.get(at + NAME_AT..).is_some_and(|rest| rest.starts_with(NAME));
    let (before, archive) = bytes.split_at(bytes.rfind_iter(FILE_HEADER).find(is_main)?);
    let extra_length = u16::from_le_bytes([archive[EXTRA_LENGTH_AT], archive[EXTRA_LENGTH_AT + 1]]);
    let content = archive.get(NAME_AT + NAME.len() + usize::from(extra_length)..)?;
    // Each record after the content starts with `PK` and a small number.
    let length = content.windows(3).position(|three| matches!(three, [b'P', b'K', 1..=7]))?;
    let code = content[..length].to_str().ok()?;
    // uv starts the script with the `#!` line. pip puts that line before the archive.
    let line = code.strip_prefix("#!").map(str::as_bytes).or_else(|| Some(before.rsplit_once_str("#!")?.1));
    Some(Stub {
        module: module_called_by(code)?,
        embedded_code: Some(code.to_owned()),
        interpreter: line.and_then(interpreter_in),
    })
}

/// Returns the absolute path that a `#!` line holds.
fn interpreter_in(line: &[u8]) -> Option<PathBuf> {
    let path = line.lines().next()?.to_str().ok()?.trim().trim_matches('"');
    windows_path::is_program_path(path).then(|| path.into())
}

/// The `notes.cli` of a short script with `from notes.cli import main` and `main()`.
fn module_called_by(code: &str) -> Option<String> {
    if code.len() >= LONGEST_SCRIPT {
        return None;
    }
    let (module, function) =
        code.lines().find_map(|line| line.strip_prefix("from ")?.split_once(" import "))?;
    code.contains(&format!("{}(", function.trim())).then(|| module.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_executables_of_pip_and_of_uv_name_their_module_and_python() {
        let shebang = "#!\"C:\\my env\\Scripts\\python.exe\"\r\n";
        let script = "import sys\nfrom notes.cli import main\nsys.exit(main())\n";
        let header = format!("PK\x03\x04{}__main__.py", "\0".repeat(26));
        for executable in [
            format!("MZ#!\0{shebang}{header}{script}PK\x01\x02"),
            format!("MZ{header}{shebang}{script}PK\x01\x02"),
        ] {
            let bytes = executable.as_bytes();
            let stub = in_executable(bytes).unwrap();
            assert_eq!(stub.module, "notes.cli");
            assert_eq!(stub.interpreter.unwrap(), Path::new(r"C:\my env\Scripts\python.exe"));
            assert!(stub.embedded_code.unwrap().ends_with(script));
            assert!((0..bytes.len() - 1).all(|length| in_executable(&bytes[..length]).is_none()));
        }
    }
}
