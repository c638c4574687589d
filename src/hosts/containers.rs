//! Matches an entry such as `docker run IMAGE` to a container.
//!
//! If the command that started the container is known, its arguments are compared like any other's. Otherwise a
//! `run` command has been reconstructed from the container's settings, and only the options that both show are
//! compared.
//!
//! A `Signature` is an entry's command, parsed like a process's command line. The answer is a `Fit`: `Exact` says that
//! the entry declares this container to be a server, and `Loose` only lends it the entry's name.

use bstr::{BStr, BString, ByteSlice};
use itertools::Itertools;

use super::arguments::by_arguments;
use super::fit::Fit;
use super::pattern::Pattern;
use super::signature::{Signature, normal, significant};
use crate::config::Rules;
use crate::model::text::{flag_values, has, split_value};
use crate::model::{Container, Launch, Program, ProgramKind, ReconstructedCommand};

// The spellings of an option. The first is the one in a reconstructed command.
const VARIABLE: &[&str] = &["--env", "-e"];
const VOLUME: &[&str] = &["--volume", "-v"];
const MOUNT: &[&str] = &["--mount"];
const FOLDER: &[&str] = &["--workdir", "-w"];
const ENTRYPOINT: &[&str] = &["--entrypoint"];
const NAME: &[&str] = &["--name"];

/// Returns how well the entry matches the container, if at all. `program` is the container's `run` command.
pub fn fit(signature: &Signature, container: &Container, program: &Program, rules: &Rules) -> Option<Fit> {
    let is_same_image = signature.launch.kind == ProgramKind::Image
        && !signature.name.is_wild()
        && signature.name.matches(normal(&program.launch.name).as_bytes());
    if !is_same_image {
        return None;
    }
    let fit = match &container.reconstructed {
        Some(reconstructed) => by_settings(signature, &program.launch, reconstructed)?,
        None => by_arguments(signature, program, rules)?,
    };
    // Only the entry of a user who can have started the container makes it a server. Another user's entry still gives
    // it a name, which a `protect` rule may match.
    let mut users = container.socket_users.iter().chain([&container.engine.owner]);
    let may_be_starter = users.any(|user| signature.entry.applies_to(Some(*user)));
    Some(if may_be_starter && is_in_its_project(signature, container) { fit } else { Fit::Loose })
}

/// Compares the entry with `container`, the `run` command that was reconstructed from the container's settings.
fn by_settings(
    signature: &Signature,
    container: &Launch,
    reconstructed: &ReconstructedCommand,
) -> Option<Fit> {
    if !has_all_of(signature, container, reconstructed) {
        return None;
    }
    Some(if has_no_more_than(signature, container, reconstructed) { Fit::Exact } else { Fit::Loose })
}

/// Whether the container has all that the entry asks for. An entry may spell out its image's default arguments.
fn has_all_of(signature: &Signature, container: &Launch, reconstructed: &ReconstructedCommand) -> bool {
    let (wanted, options) = arguments_and_options(signature);
    let are_wanted = |given: &[BString]| {
        let given = significant(given).collect_vec();
        wanted.len() == given.len() && wanted.iter().zip(given).all(|(wanted, given)| wanted.matches(given))
    };
    let has_values = |option: &[&str]| {
        values(&options, option)
            .filter(|asked| !may_leave_no_trace(option, asked))
            .all(|asked| values(&container.options, option).any(|actual| gives(option, asked, actual)))
    };
    (are_wanted(&container.args) || are_wanted(&reconstructed.arguments))
        && signature.launch.has_switch('d', "detach") == container.has_switch('d', "detach")
        && values(&options, ENTRYPOINT).count() == values(&container.options, ENTRYPOINT).count()
        && [VARIABLE, VOLUME, MOUNT, FOLDER, ENTRYPOINT, NAME].into_iter().all(has_values)
}

/// Whether each of the container's variables and mounts, and its working directory, comes from the entry or the image.
/// An extra setting may make the same image do another job.
fn has_no_more_than(signature: &Signature, container: &Launch, reconstructed: &ReconstructedCommand) -> bool {
    let (_, options) = arguments_and_options(signature);
    let mut given = container.options.clone();
    given.retain(|option| !has(&reconstructed.image_default_options, option));
    [VARIABLE, VOLUME, MOUNT, FOLDER].into_iter().all(|option| {
        values(&given, option)
            .all(|actual| values(&options, option).any(|asked| gives(option, asked, actual)))
    })
}

/// Whether the container can belong to the entry's project.
///
/// A project's entry that mounts `.` or a placeholder starts a different container in each project, so the container
/// must mount something from this one. True for any other entry.
fn is_in_its_project(signature: &Signature, container: &Container) -> bool {
    let Some(project) = &signature.entry.project else { return true };
    let (_, options) = arguments_and_options(signature);
    let mut fields = [VOLUME, MOUNT].into_iter().flat_map(|option| values(&options, option)).flat_map(paths);
    !fields.any(|path| path.starts_with(b".") || Pattern::from_spelled(path).is_wild())
        || container.folders.iter().any(|folder| folder.starts_with(project))
}

/// Splits the signature's `args` into the arguments after the image, and the options of `run`.
fn arguments_and_options(signature: &Signature) -> (&[Pattern], Vec<BString>) {
    let count = significant(&signature.launch.args).count().min(signature.args.len());
    let (arguments, options) = signature.args.split_at(count);
    (arguments, options.iter().map(Pattern::spelled).collect())
}

/// Every value of an option, in any of its spellings.
fn values<'a>(options: &'a [BString], spellings: &'a [&str]) -> impl Iterator<Item = &'a BStr> {
    spellings.iter().flat_map(|flag| flag_values(options, flag))
}

/// Whether the container's settings may lack this value although the entry asks for it.
///
/// `-e NAME` sets nothing if the container client has no such variable. `-v /data` makes an anonymous volume, which is
/// not among the bind mounts.
fn may_leave_no_trace(option: &[&str], asked: &BStr) -> bool {
    (option == VARIABLE && !asked.contains(&b'=')) || (option == VOLUME && !asked.contains(&b':'))
}

/// Whether a container client that is `asked` for a value of this option would give its container `actual`.
fn gives(option: &[&str], asked: &BStr, actual: &BStr) -> bool {
    let is_same = |asked: &[u8], actual: &[u8]| Pattern::from_spelled(asked).matches(actual);
    if option == VOLUME || option == MOUNT {
        let is_asked = |path: &[u8]| paths(asked).any(|asked| is_same(asked, path));
        // The container client makes a relative source absolute, so the first field of `actual` is then skipped.
        let is_relative = paths(asked).any(|asked| asked.starts_with(b"."));
        is_same(asked, actual)
            || paths(actual).skip(is_relative.into()).all(|path| path.is_empty() || is_asked(path))
    } else {
        is_same(asked, actual) || (option == VARIABLE && asked == split_value(actual).0)
    }
}

/// The fields of `SOURCE:TARGET:ro`, or the values of `type=bind,src=SOURCE,dst=TARGET`.
fn paths(mount: &BStr) -> impl Iterator<Item = &[u8]> {
    mount.split(|byte| b":,".contains(byte)).filter_map(|field| field.rsplit_str("=").next())
}
