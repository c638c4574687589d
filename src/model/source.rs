//! What a program's own files say about it. `evidence/` reads them.
//!
//! These facts become the witnesses and doubts by which a program counts as a server or not. An SDK is a library for
//! writing MCP servers and clients, and a transport is its part that speaks over stdio or over HTTP.

use std::path::PathBuf;

/// The facts from one program's script or binary, and from its package's manifest.
#[derive(Clone, Debug, Default)]
pub struct Source {
    /// The program's file, with symbolic links followed.
    pub path: Option<PathBuf>,
    pub manifest: Option<Manifest>,
    pub imports: Imports,
    /// The MCP SDK that the program's package or binary is built on.
    pub sdk: Option<String>,
    /// The program's file is a Windows executable that only starts Python, which runs the package's program.
    pub is_executable_stub: bool,
    /// The program's file exists or is out of reach, and nothing shows that an installer put it there.
    pub is_outside_installation: bool,
    /// One of the program's files is there and could not be read, or was too large.
    pub is_partly_unread: bool,
}

/// What a package's manifest, such as package.json, says about one of the package's scripts.
#[derive(Clone, Debug, Default)]
pub struct Manifest {
    /// The package's name.
    pub package: String,
    /// The names under which the package offers this very script. Empty for any other of its files.
    pub binaries: Vec<String>,
    /// The script is the package's only program, or the one that bears its name.
    pub is_main_binary: bool,
    /// The package has a name in the MCP registry.
    pub registered: bool,
    /// The MCP SDK among the package's dependencies.
    pub sdk: Option<String>,
}

/// The parts of an MCP SDK that a program imports, in its entry point or in the project's modules that this leads to.
#[derive(Clone, Copy, Debug, Default)]
pub struct Imports {
    /// When the SDK's server side is imported, if it is.
    pub server: Option<Reach>,
    /// The program may import a server's code just for a function or a constant. It is JavaScript that reaches the SDK
    /// only through the project's modules, and does not always import a stdio transport.
    pub may_only_borrow: bool,
    pub stdio_transport: bool,
    pub http_transport: bool,
    /// An MCP client or a test framework is imported.
    pub client: bool,
    /// Some of the project's modules were not followed.
    pub is_cut_short: bool,
}

/// When an import is carried out, from the least sure to the surest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    /// Only if some branch or function runs.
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
