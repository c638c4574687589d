//! Imports run one way, between folders and within them, and the schemas' types have distinct names.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use itertools::Itertools;

/// Each file's code by its module path. Comments and tests are left out.
fn modules() -> BTreeMap<String, String> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut modules = BTreeMap::new();
    for file in
        glob::glob(&format!("{}/**/*.rs", glob::Pattern::escape(root.to_str().unwrap()))).unwrap().flatten()
    {
        let name =
            file.strip_prefix(&root).unwrap().with_extension("").to_str().unwrap().replace(['/', '\\'], "::");
        let text = std::fs::read_to_string(&file).unwrap();
        let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
        modules.insert(name, code.lines().filter(|line| !line.trim_start().starts_with("//")).join("\n"));
    }
    modules.retain(|name, _| !name.starts_with("tests::"));
    modules
}

fn after<'a>(code: &'a str, prefix: &str) -> Vec<&'a str> {
    let is_in_path = |c: char| c.is_alphanumeric() || c == '_' || c == ':';
    let mut paths = Vec::new();
    for rest in code.split(prefix).skip(1) {
        let listed = rest
            .strip_prefix('{')
            .map_or(vec![rest], |list| list.split('}').next().unwrap().split(',').collect());
        paths.extend(listed.into_iter().map(|item| item.trim().split(|c| !is_in_path(c)).next().unwrap()));
    }
    paths.retain(|path| !path.is_empty());
    paths
}

fn first_step(path: &str) -> &str {
    path.split("::").next().unwrap()
}

#[test]
fn a_folder_uses_only_those_after_it_in_main() {
    let modules = modules();
    let order = after(&modules["main"], "\nmod ");
    assert_eq!((order[0], order[order.len() - 2]), ("cli", "model"));
    let rank = |path: &str| order.iter().position(|folder| *folder == first_step(path)).unwrap();
    for (name, code) in modules.iter().filter(|(name, _)| *name != "main") {
        for used in after(code, "crate::") {
            assert!(rank(used) >= rank(name), "{name} uses {used}");
        }
    }
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    let modules = modules();
    // An item that a folder re-exports counts as all of that folder, by way of its mod.rs.
    let resolve = |path: String| {
        let prefixes = std::iter::successors(Some(path.as_str()), |path| Some(path.rsplit_once("::")?.0));
        prefixes
            .flat_map(|prefix| [prefix.to_owned(), format!("{prefix}::mod")])
            .find(|file| modules.contains_key(file))
    };
    let mut uses: BTreeMap<&String, BTreeSet<String>> = BTreeMap::new();
    for (name, code) in &modules {
        let folder = name.rsplit_once("::").map_or("", |(folder, _)| folder);
        let siblings = after(code, if name.ends_with("::mod") { "self::" } else { "super::" });
        // A file in files/windows/ is declared as a module of files/, so its siblings are in either folder.
        let sibling = |path: &str| {
            let is_above = folder == "files::windows"
                && !modules.contains_key(&format!("{folder}::{}", first_step(path)));
            format!("{}::{path}", if is_above { "files" } else { folder })
        };
        let paths =
            siblings.into_iter().map(sibling).chain(after(code, "crate::").into_iter().map(str::to_owned));
        uses.insert(name, paths.filter_map(resolve).collect());
    }
    assert!(uses[&"plan::planner".to_owned()].contains("plan::decide"));
    while let Some(leaf) =
        uses.iter().find(|(_, used)| used.iter().all(|used| !uses.contains_key(used))).map(|(name, _)| *name)
    {
        uses.remove(leaf);
    }
    assert!(uses.is_empty(), "these are in a circle, or use one: {:?}", uses.keys());
}

/// schemars tells two types with one name apart by a number, which would depend on their order.
#[test]
fn no_two_types_of_the_schemas_share_a_name() {
    let modules = modules();
    let definitions = modules.values().flat_map(|code| code.split("derive(schemars::JsonSchema)").skip(1));
    let name_of = |rest: &str| {
        let mut words =
            rest.split(|c: char| !c.is_alphanumeric()).skip_while(|word| !["struct", "enum"].contains(word));
        words.nth(1).unwrap().to_owned()
    };
    let names = definitions.map(name_of).collect_vec();
    assert!(names.contains(&"State".to_owned()));
    assert_eq!(names.iter().duplicates().collect_vec(), [&""; 0]);
}
