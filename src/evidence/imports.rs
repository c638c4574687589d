//! The imports in one file of JavaScript, Python or Ruby. A comment or a string that mentions an SDK is none.

use std::collections::HashMap;

use itertools::Itertools;

use super::lines::{Dialect, logical_lines};
use crate::model::Reach;

/// No module's name is longer.
const LONGEST_NAME: usize = 200;
const BRANCH_WORDS: [&str; 14] = [
    "if", "elif", "else", "try", "except", "catch", "case", "for", "while", "with", "def", "function",
    "unless", "class",
];

#[derive(Default)]
pub struct Module {
    pub imports: Vec<Import>,
    /// The names below Python's `if __name__ == "__main__":`, if it has that.
    pub main_uses: Option<Vec<String>>,
}

pub struct Import {
    /// For Python `module:name`, or `module:` for the module itself.
    pub specifier: String,
    pub reach: Reach,
    /// It only makes a module's names reachable. Each that is used counts as an import of its own.
    pub is_namespace: bool,
}

pub fn scan(code: &str, dialect: Dialect) -> Module {
    let (lines, mut module) = (logical_lines(code, dialect), Module::default());
    let (mut heading, mut first_indent) = ("", None);
    for line in &lines {
        let indent = line.len() - line.trim_start().len();
        if indent == 0 {
            (heading, first_indent) = (line, None);
        }
        let is_in_main =
            heading.strip_prefix("if __name__").is_some_and(|rest| rest.trim_start().starts_with("=="));
        if is_in_main {
            module
                .main_uses
                .get_or_insert_default()
                .extend(line.split(is_not_in_name).filter(|word| !word.is_empty()).map(str::to_owned));
        }
        let reach = match indent {
            0 => Reach::Always,
            _ if heading.starts_with("if TYPE_CHECKING")
                || heading.starts_with("if typing.TYPE_CHECKING") =>
            {
                continue;
            }
            _ if *first_indent.get_or_insert(indent) == indent && is_in_main => Reach::IfMain,
            _ => Reach::InBranch,
        };
        if line.contains("import") || line.contains("require") || line.contains("from") {
            scan_line(line.trim(), reach, &mut module.imports);
        }
    }
    if dialect == Dialect::Python {
        module.imports.extend(uses_of_namespaces(&module.imports, &lines));
    }
    module
}

/// Whatever follows a sign of a branch on the same line may be inside it.
fn scan_line(line: &str, mut reach: Reach, imports: &mut Vec<Import>) {
    for statement in line.split(';').map(str::trim) {
        let is_declaration = ["import", "export", "}"].iter().any(|start| statement.starts_with(start));
        let mut pieces = statement.split('"').tuples();
        for (code, quoted) in pieces.by_ref() {
            let code = code.trim();
            reach = if has_branch(code) { Reach::InBranch } else { reach };
            let is_static = is_declaration && (code == "import" || code.ends_with("from"));
            let is_call = code == "require" || code.ends_with("require(") || code.ends_with("import(");
            if (is_static && !is_of_types(code)) || is_call {
                let reach = if is_static { Reach::Always } else { reach };
                imports.push(Import { specifier: quoted.to_owned(), reach, is_namespace: code == "require" });
            }
        }
        // In Python, `if x: import y`.
        let code = pieces.into_buffer().next().unwrap_or_default();
        let (condition, rest) = code.rsplit_once(':').unwrap_or(("", code));
        reach = if has_branch(condition) { Reach::InBranch } else { reach };
        for specifier in python_imports(rest.trim()) {
            imports.push(Import { is_namespace: specifier.ends_with(':'), specifier, reach });
        }
        reach = if has_branch(rest) { Reach::InBranch } else { reach };
    }
}

/// TypeScript drops such an import.
fn is_of_types(head: &str) -> bool {
    let (before, list) = head.split_once('{').unwrap_or((head, ""));
    let mut names = list
        .split('}')
        .next()
        .unwrap_or_default()
        .split(',')
        .map(str::trim)
        .filter(|name| !name.is_empty())
        .peekable();
    let has_only_list = before.trim() == "import" && names.peek().is_some();
    before.split_whitespace().nth(1) == Some("type")
        || (has_only_list && names.all(|name| name.starts_with("type ")))
}

/// One package may hold a server and a client. `fastmcp.Client` and Ruby's `MCP::Server` tell which is meant.
fn uses_of_namespaces(imports: &[Import], lines: &[String]) -> Vec<Import> {
    let namespaces = imports.iter().filter(|import| import.is_namespace).sorted_by_key(|import| import.reach);
    let reach_of: HashMap<&str, Reach> =
        namespaces.map(|import| (import.specifier.trim_end_matches(':'), import.reach)).collect();
    let mut uses = Vec::new();
    for path in lines
        .iter()
        .flat_map(|line| line.split(|c| is_not_in_name(c) && !".:".contains(c)))
        .filter(|path| path.len() < LONGEST_NAME)
    {
        let path = path
            .split_once("::")
            .map_or(path.to_owned(), |(module, rest)| format!("{}.{rest}", module.to_lowercase()));
        for (module, rest) in path.match_indices('.').map(|(at, _)| (&path[..at], &path[at + 1..])) {
            let name = rest.split(is_not_in_name).next().unwrap_or_default();
            uses.extend(reach_of.get(module).map(|reach| (format!("{module}:{name}"), *reach)));
        }
    }
    uses.into_iter()
        .unique_by(|(specifier, _)| specifier.clone())
        .map(|(specifier, reach)| Import { specifier, reach, is_namespace: false })
        .collect()
}

fn is_not_in_name(character: char) -> bool {
    !character.is_alphanumeric() && character != '_'
}

fn has_branch(code: &str) -> bool {
    let mut words = code.split(is_not_in_name);
    ["?", "&&", "||", "=>"].iter().any(|sign| code.contains(sign))
        || words.any(|word| BRANCH_WORDS.contains(&word))
}

fn python_imports(statement: &str) -> Vec<String> {
    let is_name = |word: &&str| {
        word.len() < LONGEST_NAME && word.chars().all(|c| c.is_alphanumeric() || "_.*".contains(c))
    };
    let names = |list: &str| {
        list.split([',', '(', ')'])
            .filter_map(|item| item.split_whitespace().next())
            .filter(is_name)
            .map(str::to_owned)
            .collect_vec()
    };
    match statement.strip_prefix("from ").and_then(|rest| rest.split_once(" import")) {
        Some((module, _)) if !is_name(&module.trim()) => Vec::new(),
        Some((module, list)) => names(list).iter().map(|name| format!("{}:{name}", module.trim())).collect(),
        None => names(statement.strip_prefix("import ").unwrap_or_default())
            .into_iter()
            .map(|module| module + ":")
            .collect(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reach(code: &str, globs: &[crate::model::Glob]) -> Option<Reach> {
        let is_script = ["modelcontextprotocol", "'fastmcp'", "\"fastmcp\"", "@ai-sdk"]
            .iter()
            .any(|sign| code.contains(sign));
        scan(code, if is_script { Dialect::JavaScript } else { Dialect::Python })
            .imports
            .iter()
            .filter(|import| crate::model::any_matches(globs, &import.specifier))
            .map(|import| import.reach)
            .max()
    }

    fn server(code: &str) -> Option<Reach> {
        reach(code, &crate::config::for_tests().entry_script.server_imports)
    }

    fn is_client(code: &str) -> bool {
        reach(code, &crate::config::for_tests().entry_script.client_imports).is_some()
    }

    #[test]
    fn an_import_that_may_not_run_is_in_a_branch() {
        for code in [
            "if agent:\n    from mcp.server import Server",
            "if mode == 'agent': from mcp.server import Server",
            "if agent: log(); import mcp.server",
            "try:\n\timport mcp.server\nexcept ImportError:\n\tpass",
            "def serve():\n\n    import mcp.server",
            "if __name__ == '__main__':\n    if agent:\n        import mcp.server",
            "if (agent) {\n  await import('fastmcp');\n}",
            "const sdk = agent ? require('fastmcp') : null;",
            "if(a){b();require(\"fastmcp\")}",
            "const load = () => import('fastmcp');",
        ] {
            assert_eq!(server(code), Some(Reach::InBranch), "{code}");
        }
        assert_eq!(server("if __name__ == '__main__':\n    import mcp.server"), Some(Reach::IfMain));
    }

    #[test]
    fn a_server_imports_a_server_class_or_module() {
        for code in [
            "import {\n  McpServer,\n} from '@modelcontextprotocol/sdk/server/mcp.js';",
            "const { Server } = require(\"@modelcontextprotocol/sdk/server/index.js\");",
            "import { Server } from \"npm:@modelcontextprotocol/sdk@1.12.0/server/index.js\"",
            "\"\"\"Docs.\n\"\"\"\nimport os; from mcp.server.fastmcp import FastMCP",
            "from fastmcp import (\n    Context,  # for logging\n    FastMCP as App,\n)\nfrom httpx import Client",
            "import{a as b}from\"x\";if(a)b();import{FastMCP}from\"fastmcp\"",
            "from fastmcp.server import create_proxy",
            "'''Run it (see #12).'''\nQUOTE = '`'\nfrom fastmcp import Context, \\\n    FastMCP",
            "/* eslint-disable */ import 'fastmcp'",
            "const quote = /['`]/g;\nimport 'fastmcp'",
            "require 'mcp'\nMCP::Server.new",
            "import os, fastmcp\napp = fastmcp.FastMCP()\nfrom aiohttp import ClientSession",
            "// a stray ` in a comment\nimport { FastMCP } from \"fastmcp\";",
        ] {
            assert!(server(code) == Some(Reach::Always) && !is_client(code), "{code}");
        }
    }

    #[test]
    fn a_mention_or_a_borrowed_type_is_no_server() {
        for code in [
            "// import { Server } from '@modelcontextprotocol/sdk/server/index.js';",
            "/*\nimport { Server } from '@modelcontextprotocol/sdk/server/index.js';\n*/",
            "TEMPLATE = \"\"\"\nfrom mcp.server.fastmcp import FastMCP\n\"\"\"",
            "const template = `\nimport { Server } from '@modelcontextprotocol/sdk/server/index.js';\n`;",
            "const line = \"require('@modelcontextprotocol/sdk/server/index.js')\";",
            "import type { Server } from '@modelcontextprotocol/sdk/server/index.js';",
            "if TYPE_CHECKING:\n    from mcp.server import Server",
            "import type {\n  FastMCP,\n} from 'fastmcp';",
            "import { type FastMCP } from 'fastmcp';",
            "run(); /* no longer:\nimport 'fastmcp'\n*/",
            "import fastmcp",
            "import os  # unlike from mcp.server import Server",
            "from mcp.server.fastmcp.exceptions import ToolError",
        ] {
            assert_eq!(server(code), None, "{code}");
        }
    }

    #[test]
    fn agent_frameworks_are_clients() {
        for code in [
            "from mcp import (\n  ClientSession,\n)",
            "import fastmcp\nfastmcp.Client(url)",
            "require 'mcp'\nMCP::Client.new",
            "const sdk = await import(\n  '@ai-sdk/mcp'\n);",
            "from agents.mcp import MCPServerStdio",
            "import { x } from '@ai-sdk/mcp'",
        ] {
            assert!(is_client(code), "{code}");
        }
    }
}
