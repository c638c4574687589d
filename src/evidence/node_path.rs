//! Finds the file that a relative import of JavaScript or TypeScript means.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::manifest::PackageJson;
use super::own_files::OwnFiles;

const SCRIPT_ENDINGS: [&str; 7] = ["js", "ts", "mjs", "mts", "cjs", "cts", "tsx"];

/// Looks up one program's relative imports, each only once. All paths are real ones.
#[derive(Default)]
pub struct RelativeImports {
    /// The result of each lookup, by the importer's folder and the specifier.
    found: HashMap<(PathBuf, String), Option<PathBuf>>,
    /// The file that the package.json of each imported folder names as `main`.
    main_files: HashMap<PathBuf, Option<PathBuf>>,
}

impl RelativeImports {
    /// Returns the file that a relative import means. `None` for a package's name, and for a file that is not there.
    pub fn find(&mut self, specifier: &str, importer: &Path, files: &mut OwnFiles<'_>) -> Option<PathBuf> {
        if !specifier.starts_with('.') {
            return None;
        }
        let key = (importer.parent()?.to_owned(), specifier.to_owned());
        if let Some(known) = self.found.get(&key) {
            return known.clone();
        }
        let file = self.look_up(&key.0, Path::new(specifier), files);
        self.found.insert(key, file.clone());
        file
    }

    fn look_up(&mut self, folder: &Path, path: &Path, files: &mut OwnFiles<'_>) -> Option<PathBuf> {
        if path.extension().is_some_and(|given| SCRIPT_ENDINGS.iter().any(|extension| given == *extension)) {
            // TypeScript imports `./a.js` and means `./a.ts`.
            let sources = ["ts", "mts", "cts"].map(|extension| path.with_extension(extension));
            return files
                .file_in(folder, path)
                .or_else(|| sources.iter().find_map(|file| files.file_in(folder, file)));
        }
        let package = files.resolve_in(folder, path).filter(|found| files.is_folder(found));
        if let Some(package) = &package
            && let Some(main) = self.main_file(package, files)
        {
            return Some(main);
        }
        with_any_ending(folder, path, files).or_else(|| with_any_ending(&package?, Path::new("index"), files))
    }

    fn main_file(&mut self, package: &Path, files: &mut OwnFiles<'_>) -> Option<PathBuf> {
        let look_up = || {
            let manifest = PackageJson::in_folder(package, files)?;
            files.file_in(package, manifest.main.as_ref()?)
        };
        self.main_files.entry(package.to_owned()).or_insert_with(look_up).clone()
    }
}

fn with_any_ending(folder: &Path, stem: &Path, files: &mut OwnFiles<'_>) -> Option<PathBuf> {
    SCRIPT_ENDINGS.iter().find_map(|extension| files.file_in(folder, stem.with_added_extension(extension)))
}
