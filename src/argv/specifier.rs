//! A program's name, out of the path, package specifier or image reference by which it is given.

use crate::model::{Position, text};

pub fn program_name(position: Position, program: &str) -> String {
    let name = match position {
        Position::Package => return package_name(program),
        Position::Image => {
            let image = program.split('@').next().unwrap_or(program);
            let untagged =
                image.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).map_or(image, |(name, _)| name);
            untagged.strip_prefix("docker.io/").unwrap_or(untagged)
        }
        Position::Module => text::basename(program.split(':').next().unwrap_or(program)),
        Position::Task | Position::Nothing => program,
        Position::Script if program.contains("://") => {
            text::basename(program.split(['?', '#']).next().unwrap_or(program))
        }
        // A login shell's name starts with a dash.
        Position::Binary | Position::Script => text::basename(program).trim_start_matches('-'),
    };
    name.strip_suffix(".exe").unwrap_or(name).to_owned()
}

/// A package's name out of an npm, PyPI, Git or Go specifier.
pub fn package_name(spec: &str) -> String {
    let spec = spec.strip_prefix("npm:").or(spec.strip_prefix("jsr:")).unwrap_or(spec);
    let unversioned = |name: &str| {
        name.split(['@', '=', '<', '>', '~', '!', '[', ' ', '#', '?', ';'])
            .next()
            .unwrap_or_default()
            .to_owned()
    };
    if let Some((scope, name)) = spec.split_once('/').filter(|(scope, _)| scope.starts_with('@')) {
        return format!("{scope}/{}", unversioned(name.split('/').next().unwrap_or(name)));
    }
    if let Some((name, _url)) = spec.split_once(" @ ") {
        return unversioned(name);
    }
    // The user and password of a URL come before its first slash, and a branch after its last name.
    let path =
        spec.split_once("://").map_or(spec, |(_, rest)| rest.split_once('/').map_or("", |(_, path)| path));
    let path = path.split_once(':').map_or(path, |(_, path)| path);
    let is_major_version =
        |step: &&str| step.strip_prefix('v').is_some_and(|number| number.parse::<u8>().is_ok());
    let mut steps = path.split(['@', '#']).next().unwrap_or(path).trim_end_matches('/').rsplit('/');
    unversioned(steps.find(|step| !is_major_version(step)).unwrap_or(path))
        .trim_end_matches(".git")
        .to_owned()
}
