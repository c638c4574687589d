//! What a package's manifest says about one of its programs: package.json, or a wheel's metadata.

use std::path::Path;

use serde_json::Value;

use super::own_files::OwnFiles;
use crate::model::Manifest;
use crate::model::text::{self, has};

/// How far above a script its package.json may be.
const MAX_DEPTH: usize = 5;

pub fn of_node_script(script: &Path, files: &mut OwnFiles<'_>) -> Option<Manifest> {
    let mut folders =
        script.ancestors().skip(1).take(MAX_DEPTH).take_while(|folder| !folder.ends_with("node_modules"));
    let (folder, json) = folders.find_map(|folder| {
        Some((folder, files.json(&folder.join("package.json")).filter(|json| json["name"].is_string())?))
    })?;
    let package = json["name"].as_str()?;
    let unscoped = text::basename(package);
    let offered: Vec<(&str, &Value)> = match &json["bin"] {
        Value::Object(binaries) => binaries.iter().map(|(name, file)| (name.as_str(), file)).collect(),
        Value::Null => vec![(unscoped, &json["main"])],
        file => vec![(unscoped, file)],
    };
    let is_script = |file: &Value| {
        file.as_str()
            .and_then(|file| text::absolute(Some(folder), Path::new(file)))
            .is_some_and(|file| file == script)
    };
    let binaries: Vec<String> =
        offered.iter().filter(|(_, file)| is_script(file)).map(|(name, _)| (*name).to_owned()).collect();
    let lists =
        ["dependencies", "optionalDependencies", "peerDependencies"].map(|list| json[list].as_object());
    Some(Manifest {
        package: package.to_owned(),
        is_main_binary: !binaries.is_empty() && (binaries.len() == offered.len() || has(&binaries, unscoped)),
        binaries,
        registered: json["mcpName"].is_string(),
        dependencies: lists.into_iter().flatten().flat_map(|list| list.keys().cloned()).collect(),
    })
}

/// For the installed `binary` that calls `module`, or for the module itself if it is run with `-m`.
pub fn of_wheel(
    site: &Path,
    binary: Option<&str>,
    module: &str,
    files: &mut OwnFiles<'_>,
) -> Option<Manifest> {
    let top_module = module.split('.').next()?;
    let stems = [binary.unwrap_or(top_module).replace(['-', '.'], "_"), top_module.to_owned()];
    let mut names = files.names_in(site);
    names.retain(|name| name.ends_with(".dist-info") && stems.iter().any(|stem| name.contains(stem)));
    names.iter().find_map(|name| {
        let info = site.join(name);
        let entry_points = files.text(&info.join("entry_points.txt")).unwrap_or_default();
        let offered = console_scripts(&entry_points);
        binary
            .map_or(name.starts_with(&format!("{module}-")), |binary| offered.contains(&binary))
            .then_some(())?;
        let metadata = files.text(&info.join("METADATA"))?;
        let package = metadata.lines().find_map(|line| line.strip_prefix("Name: "))?.trim().replace('_', "-");
        let requirements = metadata.lines().filter_map(|line| line.strip_prefix("Requires-Dist: "));
        // An extra such as `dev` says nothing of the program.
        let requirements = requirements
            .filter(|line| line.split_once("extra ==").is_none_or(|(_, extra)| extra.contains("mcp")));
        Some(Manifest {
            is_main_binary: binary.is_none_or(|binary| offered.len() == 1 || package == binary),
            binaries: vec![binary.unwrap_or(module).to_owned()],
            registered: metadata.contains("mcp-name:"),
            dependencies: requirements
                .filter_map(|line| line.split(['[', '<', '>', '=', '~', '!', ' ', ';']).next())
                .map(str::to_owned)
                .collect(),
            package,
        })
    })
}

fn console_scripts(entry_points: &str) -> Vec<&str> {
    let section = entry_points.split("[console_scripts]").nth(1).and_then(|rest| rest.split("\n[").next());
    section.unwrap_or_default().lines().filter_map(|line| Some(line.split_once('=')?.0.trim())).collect()
}
