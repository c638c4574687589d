//! What a program's own files say about it. `evidence/` reads them.

use std::path::PathBuf;

#[derive(Clone, Debug, Default)]
pub struct Source {
    /// The program's file, links followed.
    pub path: Option<PathBuf>,
    pub manifest: Option<Manifest>,
    pub imports: Imports,
}

#[derive(Clone, Debug, Default)]
pub struct Manifest {
    pub package: String,
    /// The names under which the package offers this very script. Empty for any other of its files.
    pub binaries: Vec<String>,
    /// The script is the package's only program, or the one that bears its name.
    pub is_main_binary: bool,
    /// The package has a name in the MCP registry.
    pub registered: bool,
    pub uses_sdk: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Imports {
    pub server: bool,
    pub stdio_transport: bool,
    pub http_transport: bool,
    pub client: bool,
    /// It is a script of some length that neither imports anything of MCP's nor speaks the protocol itself.
    pub is_about_something_else: bool,
}

impl Source {
    pub fn package(&self) -> Option<&str> {
        self.manifest.as_ref().map(|manifest| manifest.package.as_str())
    }
}
