//! Matches an entry to a Docker container whose client is not known, by the settings that both of them show.

use bstr::{BStr, BString, ByteSlice};
use itertools::Itertools;

use super::pattern::Pattern;
use super::signature::{Signature, significant};
use crate::model::Launch;
use crate::model::text::flag_values;

/// The spellings of each option. The last is the one in a retold command.
const COMPARED: [&[&str]; 5] =
    [&["--entrypoint"], &["--name"], &["-e", "--env"], &["-v", "--volume"], &["-w", "--workdir"]];

/// `arguments` are those that the container's program got. An entry may spell out its image's own.
pub fn fits(signature: &Signature, container: &Launch, arguments: &[BString]) -> bool {
    let (wanted, options) =
        signature.args.split_at(significant(&signature.launch.args).count().min(signature.args.len()));
    let options = options.iter().map(Pattern::spelled).collect_vec();
    let are_wanted = |given: &[BString]| {
        let given = significant(given).collect_vec();
        wanted.len() == given.len() && wanted.iter().zip(given).all(|(wanted, given)| wanted.matches(given))
    };
    let has_entrypoint = |options: &[BString]| flag_values(options, "--entrypoint").next().is_some();
    (are_wanted(&container.args) || are_wanted(arguments))
        && signature.launch.has_switch('d', "detach") == container.has_switch('d', "detach")
        && has_entrypoint(&options) == has_entrypoint(&container.options)
        && COMPARED.iter().all(|spellings| has_values(container, spellings, &options))
}

fn has_values(container: &Launch, spellings: &[&str], options: &[BString]) -> bool {
    let long = spellings[spellings.len() - 1];
    let mut wanted = spellings
        .iter()
        .flat_map(|flag| flag_values(options, flag))
        .filter(|value| is_kept_as_given(long, value));
    wanted.all(|value| {
        flag_values(&container.options, long).any(|own| Pattern::from_spelled(value).matches(own))
    })
}

/// The client fills in a bare variable and a relative folder, and a volume with no source is no bind.
fn is_kept_as_given(option: &str, value: &BStr) -> bool {
    match option {
        "--env" => value.contains_str("="),
        "--volume" => value.contains_str(":") && !value.starts_with(b"."),
        _ => true,
    }
}
