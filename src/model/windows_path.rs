//! Normalizes and compares Windows paths, in which case does not count and either slash is a separator.
//!
//! These functions work on text, and do the same on every system. `paths` calls them where the system is Windows.

/// The extensions of the programs that Windows starts by itself.
const EXECUTABLE_EXTENSIONS: [&str; 2] = [".exe", ".com"];
/// The extensions of the scripts of cmd and of PowerShell.
const SCRIPT_EXTENSIONS: [&str; 3] = [".cmd", ".bat", ".ps1"];

/// As `str::strip_suffix`, but ignoring ASCII case.
pub fn strip_suffix<'a>(text: &'a str, suffix: &str) -> Option<&'a str> {
    let (start, end) = text.split_at_checked(text.len().checked_sub(suffix.len())?)?;
    end.eq_ignore_ascii_case(suffix).then_some(start)
}

/// Whether the path is that of a batch file or a PowerShell script.
pub fn is_shell_script(path: &str) -> bool {
    SCRIPT_EXTENSIONS.iter().any(|extension| strip_suffix(path, extension).is_some())
}

/// Returns the path without an extension that a command may leave out, such as `.exe` or `.cmd`.
pub fn without_program_extension(path: &str) -> &str {
    let mut extensions = EXECUTABLE_EXTENSIONS.iter().chain(&SCRIPT_EXTENSIONS);
    extensions.find_map(|extension| strip_suffix(path, extension)).unwrap_or(path)
}

pub fn has_program_extension(path: &str) -> bool {
    without_program_extension(path).len() < path.len()
}

/// Returns the `\a` of `C:\a`. `None` if the path does not start at the root of a drive.
pub fn below_drive(path: &str) -> Option<&str> {
    matches!(path.as_bytes(), [b'a'..=b'z' | b'A'..=b'Z', b':', b'/' | b'\\', ..]).then(|| &path[2..])
}

/// Whether the text is one program's absolute path, even if it has spaces, and not a command with arguments.
pub fn is_program_path(text: &str) -> bool {
    let Some(rest) = below_drive(text).or(text.strip_prefix(r"\\")) else { return false };
    has_program_extension(rest)
        && !rest.contains([':', '"'])
        && !rest.rsplit(' ').skip(1).any(has_program_extension)
}

/// Returns the path with single forward slashes, and without a `\\?\` in front. A UNC path keeps its leading `//`.
pub fn with_slashes(path: &str) -> String {
    let path = path.replace('\\', "/");
    let (is_on_server, rest) = match path.strip_prefix("//?/") {
        Some(rest) => rest.strip_prefix("UNC/").map_or((false, rest), |share| (true, share)),
        None => path.strip_prefix("//").map_or((false, &path[..]), |share| (true, share)),
    };
    let mut result = String::from(if is_on_server { "//" } else { "" });
    for character in rest.chars() {
        if character != '/' || !result.ends_with('/') {
            result.push(character);
        }
    }
    result
}

/// Returns the path `with_slashes`, and with each `NAME/..` and inner `.` folded away. Windows does that too, before
/// it follows any link.
pub fn normalized(path: &str) -> String {
    let path = with_slashes(path);
    let mut names: Vec<&str> = Vec::new();
    for name in path.split('/') {
        // A name with `%` or `$` is a variable, which may stand for several folders.
        let is_folder = |name: &&str| !["", ".", ".."].contains(name) && !name.contains([':', '%', '$']);
        if name == ".." && names.len() > 1 && names.last().is_some_and(is_folder) {
            names.pop();
        } else if name != "." || names.is_empty() {
            names.push(name);
        }
    }
    names.join("/")
}

/// Returns the form in which two spellings of one path, or of one part of a path, are equal.
pub fn folded(path: &str) -> String {
    with_slashes(path).to_lowercase().replace("//", "/")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_spelling_has_one_normal_form() {
        for (path, normal) in [
            (r"C:\n\node_modules\.bin\\..\@a\b/dist\.\index.js", "C:/n/node_modules/@a/b/dist/index.js"),
            (r"\\?\C:\a\b.exe", "C:/a/b.exe"),
            (r"\\?\UNC\server\share\a", "//server/share/a"),
            (r"\\server\share\\a", "//server/share/a"),
            (r".\..\a.js", "./../a.js"),
            (r"bin\..\a.exe", "bin/../a.exe"),
            (r"C:\%HERE%\..\a", "C:/%HERE%/../a"),
        ] {
            assert_eq!(normalized(path), normal);
        }
        assert_eq!(folded(r"\\?\C:\Users\ÉVA"), folded("c:/users//éva"));
    }

    #[test]
    fn a_path_with_spaces_is_told_from_a_command() {
        assert!(is_program_path(r"C:\Program Files\nodejs\npx.CMD"));
        assert!(!is_program_path(r"C:\nodejs\node.exe build.cmd"));
        assert!(!is_program_path(r"C:\bin\tool C:\other.exe"));
        assert!(!is_program_path("npx notes.exe"));
    }
}
