//! The `protect` rules of mcpreap's own config, which name processes that must be spared.

use std::path::PathBuf;

use bstr::{BString, ByteSlice};
use serde::{Deserialize, Deserializer, de};

use super::strict::scalar;
use crate::model::text::{basename, readable, readable_path, undeleted};
use crate::model::{Glob, Platform, Process, Uid, paths};
use crate::os::users;

/// One rule. A process matches if every field that is given holds for it.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, remote = "Self")]
pub struct Protect {
    /// A name of the process, of its launchers, its package or its server.
    #[serde(deserialize_with = "glob")]
    pub name: Option<Glob>,
    /// The whole command line.
    #[serde(deserialize_with = "glob")]
    pub command: Option<Glob>,
    #[serde(deserialize_with = "user")]
    pub user: Option<Uid>,
    /// The folder in or below which the process runs: its real path and, on Windows, also the path as written.
    #[serde(deserialize_with = "folder")]
    pub under: Option<Vec<PathBuf>>,
}

impl Protect {
    /// Whether the rule protects the process. `names` are those of the server that the process is part of.
    pub fn matches(&self, process: &Process, names: &[String]) -> bool {
        let program = &process.program;
        let launch = process.launch();
        let process_names =
            [&launch.name, &process.stat.comm].into_iter().chain(&launch.through).chain(names);
        let all_names = process_names.map(String::as_str).chain(program.source.package()).map(str::trim);
        // A working directory that cannot be read may be under the folder, so it matches.
        let is_under = |spellings: &Vec<PathBuf>| {
            // The folder may have been deleted and made anew, as by a new checkout.
            let is_inside = |cwd: &PathBuf| {
                spellings
                    .iter()
                    .any(|folder| paths::is_within(cwd, folder) || paths::is_within(undeleted(cwd), folder))
            };
            program.cwd.as_ref().is_none_or(is_inside) || program.real_cwd.as_ref().is_some_and(is_inside)
        };
        self.name.as_ref().is_none_or(|glob| glob.matches_any(all_names))
            && self.command.as_ref().is_none_or(|glob| glob.matches_any(command_lines(&program.argv.words)))
            && self.user.is_none_or(|user| process.may_belong_to(user))
            && self.under.as_ref().is_none_or(is_under)
    }
}

/// The texts that a rule's `command` is compared with. On Windows there is a second one without the program's folder,
/// because shells and hosts there write the whole path where the user wrote only a name.
fn command_lines(words: &[BString]) -> Vec<String> {
    let joined = |words: &[BString]| bstr::join(" ", words).to_str_lossy().trim().to_owned();
    let mut lines = vec![joined(words)];
    if Platform::NATIVE.is_windows()
        && let Some((program, args)) = words.split_first()
    {
        lines.push(joined(&[&[basename(&readable(program)).into()], args].concat()));
    }
    lines
}

/// Fails for a Windows path between double quotes, such as `"C:\temp\new"`. TOML reads a tab and a line break in it,
/// and the rule would protect nothing.
fn refuse_escapes<E: de::Error>(text: &str) -> Result<(), E> {
    if Platform::NATIVE.is_windows() && text.contains(char::is_control) {
        return Err(E::custom(
            "a backslash between double quotes starts an escape; put the value in single quotes",
        ));
    }
    Ok(())
}

/// Reads a glob, without stray spaces around it. A byte that was not UTF-8 arrives as U+FFFD. It could have been any
/// letter, and becomes `*` so that the rule still matches.
fn glob<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Glob>, D::Error> {
    let text = String::deserialize(deserializer)?;
    refuse_escapes(&text)?;
    let glob =
        Glob::try_from(text.trim().replace(char::REPLACEMENT_CHARACTER, "*")).map_err(de::Error::custom)?;
    Ok(Some(glob.for_sparing()))
}

/// Reads a user's name or number.
fn user<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Uid>, D::Error> {
    let name = scalar(deserializer)?;
    users::resolve(&name).map(Some).ok_or_else(|| de::Error::custom(format!("there is no such user: {name}")))
}

/// Reads the folder of `under`. If a name in it was not UTF-8, the rule protects the whole folder above that name.
fn folder<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Vec<PathBuf>>, D::Error> {
    let mut folder = PathBuf::deserialize(deserializer)?;
    refuse_escapes(&readable_path(&folder))?;
    if let (Ok(below), Some(home)) = (folder.strip_prefix("~"), users::own_home()) {
        folder = home.join(below);
    }
    if !folder.is_absolute() {
        return Err(de::Error::custom("`under` needs an absolute path"));
    }
    while readable_path(&folder).contains(char::REPLACEMENT_CHARACTER) {
        folder.pop();
    }
    // Unix gives a working directory without links. Windows gives it as the process spelled it.
    let real = folder.canonicalize().unwrap_or_else(|_| folder.clone());
    Ok(Some(if Platform::NATIVE.is_windows() { vec![real, folder] } else { vec![real] }))
}

/// Reads a name, or a table of conditions. serde's `untagged` would lose the error's line and key.
impl<'de> Deserialize<'de> for Protect {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(NameOrTable)
    }
}

struct NameOrTable;

impl<'de> de::Visitor<'de> for NameOrTable {
    type Value = Protect;

    fn expecting(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("a name or a table")
    }

    fn visit_str<E: de::Error>(self, name: &str) -> Result<Protect, E> {
        Ok(Protect { name: glob(de::value::StrDeserializer::new(name))?, ..Protect::default() })
    }

    fn visit_map<A: de::MapAccess<'de>>(self, map: A) -> Result<Protect, A::Error> {
        // This calls the derived function, which `remote = "Self"` makes an inherent one, so it does not recurse.
        let rule = Protect::deserialize(de::value::MapAccessDeserializer::new(map))?;
        if rule == Protect::default() {
            return Err(de::Error::custom("a protect rule needs `name`, `command`, `user` or `under`"));
        }
        Ok(rule)
    }
}
