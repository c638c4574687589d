//! What a script's own files say about it: its package manifest and its imports.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::imports;
use crate::config::EntryScript;
use crate::files::{self, MANIFEST_LIMIT, Root};
use crate::model::text::{self, readable_path};
use crate::model::{Imports, Manifest, Source};

const SCRIPT_LIMIT: u64 = 256 * 1024;
/// How far above a script its package.json may be.
const MANIFEST_DEPTH: usize = 5;

pub fn of_script(root: &Root, script: &Path, rules: &EntryScript) -> Source {
    let Some(path) = entry_file(root, script) else { return Source::default() };
    let code = root.read_start(&path, SCRIPT_LIMIT).unwrap_or_default();
    let mut source = Source { imports: imports::scan(&code, rules), ..Source::default() };
    if let Some(module) = console_script_module(&path, &code) {
        let site = site_packages(root, &path);
        source.manifest = site.iter().find_map(|site| python_manifest(root, site, &path, module));
        if !source.imports.server {
            // The module may only hand on to the package's real entry point.
            source.imports =
                Imports { is_about_something_else: false, ..of_module(root, &site, module, rules).imports };
        }
    } else if !path.extension().is_some_and(|extension| extension == "py" || extension == "sh") {
        source.manifest = npm_manifest(root, &path, rules);
    }
    Source { path: Some(path), ..source }
}

pub fn of_module(root: &Root, search_path: &[PathBuf], module: &str, rules: &EntryScript) -> Source {
    let stem = module.replace('.', "/");
    let files = [format!("{stem}.py"), format!("{stem}/__main__.py"), format!("{stem}/__init__.py")];
    for path in search_path.iter().flat_map(|folder| files.iter().map(|file| folder.join(file))) {
        if let Some(code) = root.read_start(&path, SCRIPT_LIMIT) {
            return Source {
                path: root.resolve(&path),
                manifest: None,
                imports: imports::scan(&code, rules),
            };
        }
    }
    Source::default()
}

/// Node adds `.js`, and both Node and Python run a folder.
fn entry_file(root: &Root, script: &Path) -> Option<PathBuf> {
    let path = root.resolve(script).or_else(|| root.resolve(&script.with_extension("js")))?;
    if !root.locate(&path).is_dir() {
        return Some(path);
    }
    let manifest = root.package_json(&path).unwrap_or_default();
    let names = [manifest["main"].as_str().unwrap_or("index.js"), "__main__.py"];
    names.iter().find_map(|name| root.resolve(&path.join(name))).or(Some(path))
}

fn npm_manifest(root: &Root, script: &Path, rules: &EntryScript) -> Option<Manifest> {
    let folders = script.ancestors().skip(1).take(MANIFEST_DEPTH);
    let (folder, json) =
        folders.take_while(|folder| !folder.ends_with("node_modules")).find_map(|folder| {
            Some((folder, root.package_json(folder).filter(|json| json["name"].is_string())?))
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
    Some(Manifest {
        package: package.to_owned(),
        is_main_binary: !binaries.is_empty()
            && (binaries.len() == offered.len() || text::has(&binaries, unscoped)),
        binaries,
        registered: json["mcpName"].is_string(),
        uses_sdk: rules.sdk_packages.iter().any(|sdk| json["dependencies"].get(sdk).is_some()),
    })
}

/// The module that an installer's stub in `bin/` calls.
fn console_script_module<'a>(path: &Path, code: &'a str) -> Option<&'a str> {
    const LONGEST_STUB: usize = 1024;
    (path.parent()?.ends_with("bin") && code.len() < LONGEST_STUB).then_some(())?;
    code.lines().find_map(|line| Some(line.strip_prefix("from ")?.split_once(" import ")?.0))
}

/// The package folders of the environment whose `bin/` holds `program`.
pub fn site_packages(root: &Root, program: &Path) -> Vec<PathBuf> {
    let Some(lib) = program.parent().and_then(Path::parent).map(|prefix| prefix.join("lib")) else {
        return Vec::new();
    };
    let versions =
        files::list(&root.locate(&lib)).into_iter().filter(|name| readable_path(name).starts_with("python"));
    versions.map(|version| lib.join(version).join("site-packages")).collect()
}

fn python_manifest(root: &Root, site: &Path, script: &Path, module: &str) -> Option<Manifest> {
    let binary = readable_path(script.file_name()?);
    let likely = [binary.replace(['-', '.'], "_"), module.split('.').next()?.to_owned()];
    let is_likely =
        |name: &String| name.ends_with(".dist-info") && likely.iter().any(|stem| name.contains(stem));
    files::list(&root.locate(site)).iter().map(readable_path).filter(is_likely).find_map(|name| {
        let info = site.join(name);
        let entry_points = root.read_start(&info.join("entry_points.txt"), MANIFEST_LIMIT)?;
        let section = entry_points.split("[console_scripts]").nth(1)?.split("\n[").next()?;
        let offered: Vec<&str> =
            section.lines().filter_map(|line| Some(line.split_once('=')?.0.trim())).collect();
        offered.contains(&binary.as_str()).then_some(())?;
        let metadata = root.read_start(&info.join("METADATA"), MANIFEST_LIMIT)?;
        let package = metadata.lines().find_map(|line| line.strip_prefix("Name: "))?.trim().replace('_', "-");
        let requires_sdk = |line: &str| {
            let requirement = line.strip_prefix("Requires-Dist: ").unwrap_or_default();
            matches!(requirement.split(['[', '<', '>', '=', '~', ' ', ';']).next(), Some("mcp" | "fastmcp"))
        };
        Some(Manifest {
            is_main_binary: offered.len() == 1 || package == binary,
            binaries: vec![binary.clone()],
            registered: metadata.contains("mcp-name:"),
            uses_sdk: metadata.lines().any(requires_sdk),
            package,
        })
    })
}
