//! Extracts a program's name from the path, package specifier or image reference by which it is given.

use crate::model::ProgramKind;

/// Returns the program's name without its folder, version, tag or `.exe`.
pub fn program_name(kind: ProgramKind, program: &str) -> String {
    let name = match kind {
        ProgramKind::Package => return package_name(program),
        ProgramKind::Image => {
            let image = before(program, &['@']);
            let untagged =
                image.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).map_or(image, |(name, _)| name);
            untagged.strip_prefix("docker.io/").unwrap_or(untagged)
        }
        ProgramKind::Module => last_name(before(program, &[':'])),
        ProgramKind::Task | ProgramKind::Nothing => program,
        ProgramKind::Binary | ProgramKind::Script if program.contains("://") => {
            last_name(before(program, &['?', '#', ';']))
        }
        // A login shell's name starts with a dash.
        ProgramKind::Binary | ProgramKind::Script => last_name(program).trim_start_matches('-'),
    };
    name.strip_suffix(".exe").unwrap_or(name).to_owned()
}

/// Returns the package's name in an npm, PyPI, Git or Go specifier.
pub fn package_name(spec: &str) -> String {
    let spec = spec.strip_prefix("npm:").or(spec.strip_prefix("jsr:")).unwrap_or(spec);
    if let Some((scope, rest)) = spec.split_once('/')
        && scope.starts_with('@')
    {
        return format!("{scope}/{}", without_version(before(rest, &['/'])));
    }
    if let Some((name, _url)) = spec.split_once(" @ ") {
        return without_version(name).to_owned();
    }
    without_version(last_name_in_path(spec)).trim_end_matches(".git").to_owned()
}

/// Returns the last path component of a URL or a Go module, skipping a major version such as `v2`.
fn last_name_in_path(spec: &str) -> &str {
    // The user and password of a URL come before its first slash, and a branch after its last name.
    let path =
        spec.split_once("://").map_or(spec, |(_, rest)| rest.split_once('/').map_or("", |(_, path)| path));
    let path = before(path, &['?', '#']);
    // As in `github:owner/repo` and `git@host:owner/repo`.
    let path = path.split_once(':').map_or(path, |(_, path)| path);
    let is_major_version =
        |name: &str| name.strip_prefix('v').is_some_and(|number| number.parse::<u8>().is_ok());
    let mut names = before(path, &['@']).trim_end_matches('/').rsplit('/');
    names.find(|name| !is_major_version(name)).unwrap_or(path)
}

/// Returns the last component of a path or a URL. A Windows path has forward slashes by now.
fn last_name(path: &str) -> &str {
    let path = path.trim_end_matches('/');
    path.rsplit('/').next().unwrap_or(path)
}

/// Returns the name without a version, extras or markers after it.
fn without_version(name: &str) -> &str {
    before(name, &['@', '=', '<', '>', '~', '!', '[', ' ', '#', '?', ';'])
}

/// Returns the text up to the first of these characters, or all of it.
fn before<'a>(text: &'a str, stops: &[char]) -> &'a str {
    text.split(stops).next().unwrap_or(text)
}
