//! What a program's own files say about it. `evidence/` reads them.

use std::path::PathBuf;

#[derive(Clone, Debug, Default)]
pub struct Source {
    /// The program's file, links followed.
    pub path: Option<PathBuf>,
    pub manifest: Option<Manifest>,
    pub imports: Imports,
    /// The SDK that its package or binary is built on.
    pub sdk: Option<String>,
    /// Its file is there, and nothing shows that an installer put it there.
    pub is_loose: bool,
    /// One of its files is there and could not be read, or was too large.
    pub is_partly_unread: bool,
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
    pub dependencies: Vec<String>,
}

/// Of an entry point, and of the modules of its own that it leads to.
#[derive(Clone, Copy, Debug, Default)]
pub struct Imports {
    pub server: Option<Reach>,
    pub stdio_transport: bool,
    pub http_transport: bool,
    pub client: bool,
    /// Some of its own modules were not followed.
    pub is_cut_short: bool,
}

/// When an import is carried out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    InBranch,
    /// Whenever its file is run as the program.
    IfMain,
    Always,
}

impl Source {
    pub fn package(&self) -> Option<&str> {
        self.manifest.as_ref().map(|manifest| manifest.package.as_str())
    }
}
