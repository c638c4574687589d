//! The `protect` rules of mcpreap's own config.

use std::path::PathBuf;

use bstr::ByteSlice;
use serde::{Deserialize, Deserializer, de};

use super::strict::scalar;
use crate::model::text::readable_path;
use crate::model::{Glob, Process, Uid};
use crate::os::users;

/// Matches a process for which every given field holds.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, remote = "Self")]
pub struct Protect {
    #[serde(deserialize_with = "glob")]
    pub name: Option<Glob>,
    #[serde(deserialize_with = "glob")]
    pub command: Option<Glob>,
    #[serde(deserialize_with = "user")]
    pub user: Option<Uid>,
    #[serde(deserialize_with = "folder")]
    pub under: Option<PathBuf>,
}

impl Protect {
    /// `names` are those of the server that the process is part of.
    pub fn matches(&self, process: &Process, names: &[String]) -> bool {
        let (program, launch) = (&process.program, process.launch());
        let own_names = [&launch.name, &process.stat.comm].into_iter().chain(&launch.through).chain(names);
        let all_names = own_names.map(String::as_str).chain(program.source.package()).map(str::trim);
        let command = bstr::join(" ", &program.argv.words);
        // A folder that cannot be read may be the one that the rule is about.
        let is_under = |folder: &PathBuf| program.cwd.as_ref().is_none_or(|cwd| cwd.starts_with(folder));
        self.name.as_ref().is_none_or(|glob| glob.matches_any(all_names))
            && self.command.as_ref().is_none_or(|glob| glob.matches(command.to_str_lossy().trim()))
            && self.user.is_none_or(|user| process.may_be_of(user))
            && self.under.as_ref().is_none_or(is_under)
    }
}

/// A byte that was not UTF-8 could have been any letter, and the rule must not be lost with it, or with a stray space.
fn glob<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Glob>, D::Error> {
    let text = String::deserialize(deserializer)?.trim().replace(char::REPLACEMENT_CHARACTER, "*");
    text.try_into().map(Some).map_err(de::Error::custom)
}

fn user<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Uid>, D::Error> {
    let name = scalar(deserializer)?;
    users::resolve(&name).map(Some).ok_or_else(|| de::Error::custom(format!("there is no such user: {name}")))
}

fn folder<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<PathBuf>, D::Error> {
    let mut folder = PathBuf::deserialize(deserializer)?;
    if let (Ok(below), Some(home)) = (folder.strip_prefix("~"), users::own_home()) {
        folder = home.join(below);
    }
    if !folder.is_absolute() {
        return Err(de::Error::custom("`under` needs an absolute path"));
    }
    while readable_path(&folder).contains(char::REPLACEMENT_CHARACTER) {
        folder.pop();
    }
    // Working directories come from the kernel without links, so the rule must have none either.
    Ok(Some(folder.canonicalize().unwrap_or(folder)))
}

/// A name, or a table of conditions. Not `untagged`, which would lose the error's line and key.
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
        let rule = Protect::deserialize(de::value::MapAccessDeserializer::new(map))?;
        if rule == Protect::default() {
            return Err(de::Error::custom("a protect rule needs `name`, `command`, `user` or `under`"));
        }
        Ok(rule)
    }
}
