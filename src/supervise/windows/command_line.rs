//! Makes the one string that Windows takes as a command line.
//!
//! Each program splits that string in its own way, and cmd's way is not the usual one. So a program gets the end of
//! mcpreap's own command line as it came, which is what the caller would have given it directly. A batch file, such as
//! `npx.cmd`, is run by cmd, so its arguments are quoted such that cmd neither expands nor runs anything in them.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::windows::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use windows_sys::Win32::System::Environment::GetCommandLineW;
use windows_sys::Win32::System::SystemInformation::GetSystemDirectoryW;

use crate::files;
use crate::model::{Exit, Failure};

const QUOTE: u16 = b'"' as u16;
const BACKSLASH: u16 = b'\\' as u16;
const PERCENT: u16 = b'%' as u16;
const BLANKS: [u16; 2] = [b' ' as u16, b'\t' as u16];
const LINE_BREAKS: [u16; 2] = [b'\r' as u16, b'\n' as u16];
/// The text that is inserted after each `%` for cmd: an empty substring of the variable `cd`. cmd's command line has no
/// escape for `%`. This expands to nothing, and keeps cmd from reading `%PATH%` as a variable.
const AFTER_PERCENT: &str = "%cd:~,%";

/// A command in the form that `CreateProcessW` takes.
pub struct CommandLine {
    /// The program as the caller has named it.
    pub name: OsString,
    /// The file to run.
    pub program: PathBuf,
    pub line: OsString,
}

impl CommandLine {
    /// Finds the command's program, and makes its command line. A failure has the status that a shell would give.
    pub fn new(command: &[OsString]) -> Result<Self, Failure> {
        let [name, args @ ..] = command else {
            return Err(Failure::new(Exit::Supervisor, "no command was given"));
        };
        let failure = |error: io::Error| Failure::of_exec(name, &error);
        let found = files::find_executable(name).ok_or_else(|| failure(io::ErrorKind::NotFound.into()))?;
        // This also drops trailing dots and spaces, as Windows does before it looks at the extension.
        let program = std::path::absolute(found).map_err(failure)?;
        if !is_batch_file(&program) {
            let line = as_given(command).unwrap_or_else(|| for_program(command));
            return Ok(Self { name: name.clone(), program, line: OsString::from_wide(&line) });
        }
        if args.iter().flat_map(|arg| arg.encode_wide()).any(|unit| LINE_BREAKS.contains(&unit)) {
            let message =
                format!("{}: a batch file cannot take an argument with a line break", program.display());
            return Err(Failure::new(Exit::Command(126), message));
        }
        let line = OsString::from_wide(&for_batch_file(&program, args));
        Ok(Self { name: name.clone(), program: system_folder().map_err(failure)?.join("cmd.exe"), line })
    }
}

fn is_batch_file(program: &Path) -> bool {
    let path = program.as_os_str().as_encoded_bytes().to_ascii_lowercase();
    path.ends_with(b".cmd") || path.ends_with(b".bat")
}

/// Returns the tail of this process's own command line that holds `command`, with its original quoting. `None` if this
/// process's arguments do not end with `command`.
fn as_given(command: &[OsString]) -> Option<Vec<u16>> {
    let own: Vec<OsString> = std::env::args_os().collect();
    let own_words = own.strip_suffix(command)?.len();
    Some(without_words(&own_line(), own_words).to_vec())
}

/// Returns the line without its first `count` words, by the rules with which std has split it.
fn without_words(mut line: &[u16], count: usize) -> &[u16] {
    for word in 0..count {
        let (mut is_quoted, mut is_escaped) = (false, false);
        while let [unit, rest @ ..] = line {
            if BLANKS.contains(unit) && !is_quoted {
                break;
            }
            is_quoted ^= *unit == QUOTE && !is_escaped;
            // In the program's name, a backslash escapes nothing.
            is_escaped = *unit == BACKSLASH && !is_escaped && word > 0;
            line = rest;
        }
        line = &line[line.iter().take_while(|unit| BLANKS.contains(unit)).count()..];
    }
    line
}

/// Returns a command line that the C runtime's rules split into exactly these words.
fn for_program(command: &[OsString]) -> Vec<u16> {
    let words: Vec<Vec<u16>> = command.iter().map(|word| quoted(word)).collect();
    words.join(&BLANKS[0])
}

/// Returns cmd's line for a batch file. The options turn off AutoRun commands and `!NAME!`, turn on the syntax of
/// `AFTER_PERCENT`, and have cmd strip only the outermost quotes.
fn for_batch_file(script: &Path, args: &[OsString]) -> Vec<u16> {
    let mut line: Vec<u16> = "cmd.exe /d /e:on /v:off /s /c \"".encode_utf16().collect();
    let mut words = vec![quoted(script.as_os_str())];
    // A script that compares `%1` with a plain word would not expect quotes.
    words
        .extend(args.iter().map(|arg| if is_plain(arg) { arg.encode_wide().collect() } else { quoted(arg) }));
    for unit in words.join(&BLANKS[0]) {
        line.push(unit);
        if unit == PERCENT {
            line.extend(AFTER_PERCENT.encode_utf16());
        }
    }
    line.push(QUOTE);
    line
}

/// Whether the word has only characters that mean nothing to cmd.
fn is_plain(word: &OsStr) -> bool {
    let bytes = word.as_encoded_bytes();
    !bytes.is_empty() && bytes.iter().all(|byte| byte.is_ascii_alphanumeric() || b"-_./:@+".contains(byte))
}

/// Returns the word in quotes. A quote in it is doubled: cmd knows no `\"`, and would take that for the closing one.
fn quoted(word: &OsStr) -> Vec<u16> {
    let mut text = vec![QUOTE];
    let mut backslashes = 0;
    for unit in word.encode_wide() {
        if unit == QUOTE {
            // Backslashes are escapes only in front of a quote.
            text.extend(std::iter::repeat_n(BACKSLASH, backslashes));
            text.push(QUOTE);
        }
        backslashes = if unit == BACKSLASH { backslashes + 1 } else { 0 };
        text.push(unit);
    }
    text.extend(std::iter::repeat_n(BACKSLASH, backslashes));
    text.push(QUOTE);
    text
}

#[allow(unsafe_code)]
fn own_line() -> Vec<u16> {
    // SAFETY: the string lasts as long as the process, and is read only up to its NUL.
    unsafe {
        let start = GetCommandLineW();
        (0..).map(|index| *start.add(index)).take_while(|unit| *unit != 0).collect()
    }
}

/// Returns the folder of Windows' own programs. A host may have stripped the variables that name it.
#[allow(unsafe_code)]
fn system_folder() -> io::Result<PathBuf> {
    let mut buffer = [0; 1024];
    // SAFETY: the buffer has this length.
    let length = unsafe { GetSystemDirectoryW(buffer.as_mut_ptr(), buffer.len() as u32) } as usize;
    match buffer.get(..length) {
        Some(path) if length > 0 => Ok(OsString::from_wide(path).into()),
        _ => Err(io::Error::last_os_error()),
    }
}
