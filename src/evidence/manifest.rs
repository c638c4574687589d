//! What a package's manifest says about one of its programs: package.json, or a wheel's metadata.
//!
//! Three facts become witnesses: the package's name, an MCP SDK among its dependencies, and whether it is registered,
//! which means that it states its name in the MCP registry (`mcpName`, or `mcp-name:`). These three count only for the
//! package's main program: its only one, or the one that has its name, or for `python -m` its module.

use std::collections::{HashMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;

use super::cache::FileFormat;
use super::own_files::OwnFiles;
use crate::config::EntryScript;
use crate::model::Manifest;
use crate::model::text::{self, has};

/// How many folders above a script its package.json may be.
const MAX_DEPTH: usize = 5;
/// No file has a longer name, so neither has an installed package or program.
const LONGEST_NAME: usize = 255;
/// Linux opens no longer path.
const LONGEST_PATH: usize = 4096;
/// How many of the names under which a package offers one script are weighed.
const MAX_BINARY_NAMES: usize = 16;

/// The first of `dependencies` that is an MCP SDK.
pub fn sdk_among<'a>(mut dependencies: impl Iterator<Item = &'a str>, rules: &EntryScript) -> Option<String> {
    dependencies.find(|dependency| has(&rules.sdk_packages, dependency)).map(str::to_owned)
}

/// What is used of a package.json.
pub struct PackageJson {
    name: Option<String>,
    /// The file that Node loads for the package's folder.
    pub main: Option<String>,
    /// The names under which each script is offered as a program, by its `path_in_package`.
    binaries: HashMap<PathBuf, Vec<String>>,
    /// How many program names the package offers in all.
    binary_count: usize,
    /// The script that is offered under the package's own name.
    namesake: Option<PathBuf>,
    is_registered: bool,
    sdk: Option<String>,
}

impl PackageJson {
    pub fn in_folder(real_folder: &Path, files: &mut OwnFiles<'_>) -> Option<Arc<Self>> {
        let (path, rules) = (files.resolve_in(real_folder, "package.json")?, files.rules);
        files.parse_text(&path, FileFormat::PackageJson, |text| Self::parse(text, rules))
    }

    fn parse(text: &str, rules: &EntryScript) -> io::Result<Self> {
        let json: Value = serde_json::from_str(text)?;
        let (name, main) = (json["name"].as_str(), json["main"].as_str());
        if name.is_some_and(|name| name.len() > LONGEST_NAME)
            || main.is_some_and(|main| main.len() > LONGEST_PATH)
        {
            return Err(io::ErrorKind::InvalidData.into());
        }
        let unscoped = text::basename(name.unwrap_or_default());
        let offered: Vec<(&str, &Value)> = match &json["bin"] {
            Value::Object(binaries) => binaries.iter().map(|(name, file)| (name.as_str(), file)).collect(),
            // Without `bin`, the `main` file counts as the package's one program.
            Value::Null => vec![(unscoped, &json["main"])],
            file => vec![(unscoped, file)],
        };
        let (mut binaries, mut namesake) = (HashMap::<PathBuf, Vec<String>>::new(), None);
        for (binary, file) in offered.iter().filter(|(binary, _)| binary.len() <= LONGEST_NAME) {
            let Some(script) = file.as_str().and_then(|file| path_in_package(Path::new(file))) else {
                continue;
            };
            if *binary == unscoped {
                namesake = Some(script.clone());
            }
            binaries.entry(script).or_default().push((*binary).to_owned());
        }
        let lists = ["dependencies", "optionalDependencies", "peerDependencies"];
        let dependencies =
            lists.iter().filter_map(|list| json[list].as_object()).flat_map(|list| list.keys());
        Ok(Self {
            name: name.map(str::to_owned),
            main: main.map(str::to_owned),
            binaries,
            binary_count: offered.len(),
            namesake,
            is_registered: json["mcpName"].is_string(),
            sdk: sdk_among(dependencies.map(String::as_str), rules),
        })
    }
}

/// One spelling for each of a package's files: `/bin/a.js` for `./bin/a.js` too.
fn path_in_package(relative: &Path) -> Option<PathBuf> {
    text::absolute(Some(Path::new("/")), relative)
}

/// The manifest for a Node script, from the nearest package.json that has a name.
pub fn of_node_script(real_path: &Path, files: &mut OwnFiles<'_>) -> Option<Manifest> {
    let folders = real_path.ancestors().skip(1).take(MAX_DEPTH);
    for folder in folders.take_while(|folder| !folder.ends_with("node_modules")) {
        let Some(package) = PackageJson::in_folder(folder, files) else { continue };
        let Some(name) = &package.name else { continue };
        let script = path_in_package(real_path.strip_prefix(folder).ok()?)?;
        let binaries = package.binaries.get(&script).map_or(&[][..], Vec::as_slice);
        let is_only_program = !binaries.is_empty() && binaries.len() == package.binary_count;
        return Some(Manifest {
            package: name.clone(),
            binaries: binaries.iter().take(MAX_BINARY_NAMES).cloned().collect(),
            is_main_binary: is_only_program || package.namesake == Some(script),
            registered: package.is_registered,
            sdk: package.sdk.clone(),
        });
    }
    None
}

/// What is used of the METADATA file of an installed Python package.
struct WheelMetadata {
    name: String,
    is_registered: bool,
    sdk: Option<String>,
}

impl WheelMetadata {
    /// Reads a wheel's METADATA file. `None` if it names no package.
    fn parse(text: &str, rules: &EntryScript) -> Option<Self> {
        let name = text.lines().find_map(|line| line.strip_prefix("Name: "))?.trim();
        if name.len() > LONGEST_NAME {
            return None;
        }
        let requirements = text
            .lines()
            .filter_map(|line| line.strip_prefix("Requires-Dist: "))
            // An extra such as `dev` says nothing of the program.
            .filter(|line| line.split_once("extra ==").is_none_or(|(_, extra)| extra.contains("mcp")))
            .filter_map(|line| line.split(['[', '<', '>', '=', '~', '!', ' ', ';']).next());
        Some(Self {
            name: name.replace('_', "-"),
            is_registered: text.contains("mcp-name:"),
            sdk: sdk_among(requirements, rules),
        })
    }
}

/// The manifest of the package in `real_site` whose program `binary` calls `module`. `binary` is `None` for
/// `python -m module`.
///
/// Only a `.dist-info` folder whose name holds that of the program or of the top module is opened.
pub fn of_wheel(
    real_site: &Path,
    binary: Option<&str>,
    module: &str,
    files: &mut OwnFiles<'_>,
) -> Option<Manifest> {
    let top_module = module.split('.').next()?;
    let stems = [binary.unwrap_or(top_module).replace(['-', '.'], "_"), top_module.to_owned()];
    let mut folders = files.names_in(real_site);
    folders.retain(|name| name.ends_with(".dist-info") && stems.iter().any(|stem| name.contains(stem)));
    folders.iter().find_map(|folder| {
        let info = files.resolve_in(real_site, folder)?;
        let offered = console_scripts(&info, files).unwrap_or_default();
        let is_its_package = match binary {
            Some(binary) => offered.contains(binary),
            None => folder.starts_with(&format!("{module}-")),
        };
        if !is_its_package {
            return None;
        }
        let (path, rules) = (files.resolve_in(&info, "METADATA")?, files.rules);
        let metadata = files
            .parse_text(&path, FileFormat::WheelMetadata, |text| Ok(WheelMetadata::parse(text, rules)))?;
        let metadata = metadata.as_ref().as_ref()?;
        Some(Manifest {
            package: metadata.name.clone(),
            binaries: vec![binary.unwrap_or(module).to_owned()],
            is_main_binary: binary.is_none_or(|binary| offered.len() == 1 || metadata.name == binary),
            registered: metadata.is_registered,
            sdk: metadata.sdk.clone(),
        })
    })
}

/// The names of the programs that the package with this `.dist-info` folder installs.
fn console_scripts(real_info: &Path, files: &mut OwnFiles<'_>) -> Option<Arc<HashSet<String>>> {
    let path = files.resolve_in(real_info, "entry_points.txt")?;
    files.parse_text(&path, FileFormat::WheelEntryPoints, |text| {
        let section = text.split("[console_scripts]").nth(1).and_then(|rest| rest.split("\n[").next());
        let lines = section.unwrap_or_default().lines();
        Ok(lines.filter_map(|line| Some(line.split_once('=')?.0.trim().to_owned())).collect())
    })
}
