//! The service as a launchd agent.
//!
//! The service runs `watch --sweep`. On macOS, `setup --service` installs it as the property list that is made here,
//! and `doctor` reads the command back to check it.

use std::path::{Path, PathBuf};

use anyhow::Result;
use itertools::Itertools;

use super::command::{FOLDER_VARIABLE, ServiceCommand, plain_text};
use super::xml::{between, escaped, unescaped};

pub const NAME: &str = "mcpreap.watch";
const TEMPLATE: &str = include_str!("../../packaging/mcpreap.watch.plist");

/// Returns the agent's property list: the template, with its placeholders filled in.
pub fn text(command: &ServiceCommand, log: &Path) -> Result<String> {
    let arguments = command.words()?.into_iter().map(string_element).join("\n    ");
    let environment = match &command.config_folder {
        Some(folder) => format!(
            "  <key>EnvironmentVariables</key>\n  <dict>\n    <key>{FOLDER_VARIABLE}</key>\n    {}\n  </dict>\n",
            string_element(plain_text(folder)?)
        ),
        None => String::new(),
    };
    Ok(TEMPLATE
        .replace("{arguments}", &arguments)
        .replace("  {environment}\n", &environment)
        .replace("{log}", &string_element(plain_text(log)?)))
}

/// Whether the property list starts with the comment that `setup` writes.
pub fn is_written_by_setup(text: &str) -> bool {
    text.lines().take(2).eq(TEMPLATE.lines().take(2))
}

/// Reads the command back from a property list. `None` if its arguments or variables are not ones that
/// `setup` writes.
pub fn command_in(text: &str) -> Option<ServiceCommand> {
    let words = strings_in(between(text, "<key>ProgramArguments</key>", "</array>")?);
    let Some(variables) = between(text, "<key>EnvironmentVariables</key>", "</dict>") else {
        return ServiceCommand::from_words(&words, None);
    };
    if between(variables, "<key>", "</key>") != Some(FOLDER_VARIABLE) {
        return None;
    }
    let folder = strings_in(variables).into_iter().exactly_one().ok()?;
    ServiceCommand::from_words(&words, Some(PathBuf::from(folder)))
}

fn string_element(value: &str) -> String {
    format!("<string>{}</string>", escaped(value))
}

/// The value of each string element.
fn strings_in(xml: &str) -> Vec<String> {
    xml.split("<string>").filter_map(|rest| Some(unescaped(rest.split_once("</string>")?.0))).collect()
}
