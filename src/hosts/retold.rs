//! Compares an entry with a container whose client is not known, by the settings that both of them show.

use bstr::{BStr, BString, ByteSlice};
use itertools::Itertools;

use super::pattern::Pattern;
use super::signature::{Signature, significant};
use crate::model::text::{flag_values, has, split_value};
use crate::model::{Container, Launch, Retold};

// The spellings of an option. The first is the one in a retold command.
const VARIABLE: &[&str] = &["--env", "-e"];
const VOLUME: &[&str] = &["--volume", "-v"];
const MOUNT: &[&str] = &["--mount"];
const FOLDER: &[&str] = &["--workdir", "-w"];
const ENTRYPOINT: &[&str] = &["--entrypoint"];
const NAME: &[&str] = &["--name"];

/// Whether the container has all that the entry asks for. An entry may spell out its image's own arguments.
pub fn has_all_of(signature: &Signature, container: &Launch, retold: &Retold) -> bool {
    let (wanted, options) = arguments_and_options(signature);
    let are_wanted = |given: &[BString]| {
        let given = significant(given).collect_vec();
        wanted.len() == given.len() && wanted.iter().zip(given).all(|(wanted, given)| wanted.matches(given))
    };
    let has_values = |option: &[&str]| {
        values(&options, option)
            .filter(|asked| !is_left_to_the_client(option, asked))
            .all(|asked| values(&container.options, option).any(|own| gives(option, asked, own)))
    };
    (are_wanted(&container.args) || are_wanted(&retold.arguments))
        && signature.launch.has_switch('d', "detach") == container.has_switch('d', "detach")
        && values(&options, ENTRYPOINT).count() == values(&container.options, ENTRYPOINT).count()
        && [VARIABLE, VOLUME, MOUNT, FOLDER, ENTRYPOINT, NAME].into_iter().all(has_values)
}

/// Whether each of its settings is from the entry or the image. One more may make it another program.
pub fn has_no_more_than(signature: &Signature, container: &Launch, retold: &Retold) -> bool {
    let (_, options) = arguments_and_options(signature);
    let mut given = container.options.clone();
    given.retain(|option| !has(&retold.images_options, option));
    [VARIABLE, VOLUME, MOUNT, FOLDER].into_iter().all(|option| {
        values(&given, option).all(|own| values(&options, option).any(|asked| gives(option, asked, own)))
    })
}

/// An image is the same in every folder, but a project's entry that mounts `.` is not.
pub fn is_in_its_project(signature: &Signature, container: &Container) -> bool {
    let Some(project) = &signature.entry.project else { return true };
    let (_, options) = arguments_and_options(signature);
    let mut fields = [VOLUME, MOUNT].into_iter().flat_map(|option| values(&options, option)).flat_map(paths);
    !fields.any(|path| path.starts_with(b".") || Pattern::from_spelled(path).is_wild())
        || container.folders.iter().any(|folder| folder.starts_with(project))
}

fn arguments_and_options(signature: &Signature) -> (&[Pattern], Vec<BString>) {
    let count = significant(&signature.launch.args).count().min(signature.args.len());
    let (arguments, options) = signature.args.split_at(count);
    (arguments, options.iter().map(Pattern::spelled).collect())
}

fn values<'a>(options: &'a [BString], spellings: &'a [&str]) -> impl Iterator<Item = &'a BStr> {
    spellings.iter().flat_map(|flag| flag_values(options, flag))
}

/// It drops a bare variable that it does not have, and a volume with no source is no bind.
fn is_left_to_the_client(option: &[&str], asked: &BStr) -> bool {
    (option == VARIABLE && !asked.contains(&b'=')) || (option == VOLUME && !asked.contains(&b':'))
}

/// Whether a client that is `asked` for one value would give its container the other.
fn gives(option: &[&str], asked: &BStr, own: &BStr) -> bool {
    let is_same = |asked: &[u8], own: &[u8]| Pattern::from_spelled(asked).matches(own);
    if option == VOLUME || option == MOUNT {
        // The client makes a relative source absolute.
        let is_asked = |path: &[u8]| paths(asked).any(|asked| is_same(asked, path));
        let is_relative = paths(asked).any(|asked| asked.starts_with(b"."));
        is_same(asked, own)
            || paths(own).skip(is_relative.into()).all(|path| path.is_empty() || is_asked(path))
    } else {
        is_same(asked, own) || (option == VARIABLE && asked == split_value(own).0)
    }
}

/// The fields of `SOURCE:TARGET:ro`, or the values of `type=bind,src=SOURCE,dst=TARGET`.
fn paths(mount: &BStr) -> impl Iterator<Item = &[u8]> {
    mount.split(|byte| b":,".contains(byte)).filter_map(|field| field.rsplit_str("=").next())
}
