//! What a script imports. Only import statements count: a comment or a string that mentions an SDK does not.

use crate::config::EntryScript;
use crate::model::{Glob, Imports};

/// A shorter script may be only a stub for code elsewhere.
const SUBSTANTIAL: usize = 200;

pub fn scan(code: &str, rules: &EntryScript) -> Imports {
    let mentions_mcp =
        |text: &str| ["mcp", "MCP", "Mcp", "modelcontextprotocol"].iter().any(|word| text.contains(word));
    let needs_an_import = code.len() > SUBSTANTIAL && !code.contains("jsonrpc");
    if !mentions_mcp(code) {
        return Imports { is_about_something_else: needs_an_import, ..Imports::default() };
    }
    let imported: Vec<String> =
        statements(code).iter().flat_map(|statement| imported_by(statement)).collect();
    let has = |globs: &[Glob]| globs.iter().any(|glob| glob.matches_any(&imported));
    Imports {
        server: has(&rules.server_imports),
        stdio_transport: has(&rules.stdio_imports),
        http_transport: has(&rules.http_imports),
        client: has(&rules.client_imports),
        is_about_something_else: needs_an_import && !imported.iter().any(|import| mentions_mcp(import)),
    }
}

/// The code outside comments and long strings, with Python's parenthesised imports on one line.
fn statements(code: &str) -> Vec<String> {
    let mut statements: Vec<String> = Vec::new();
    let mut quote_end: Option<&str> = None;
    for line in code.lines().map(str::trim) {
        if let Some(end) = quote_end {
            quote_end = (!line.contains(end)).then_some(end);
        } else if line.starts_with(['#', '/', '*']) {
            quote_end = (line.starts_with("/*") && !line.contains("*/")).then_some("*/");
        } else {
            let line = line.split(" //").next().and_then(|code| code.split(" #").next()).unwrap_or(line);
            quote_end = ["\"\"\"", "'''", "`"].into_iter().find(|quote| line.matches(quote).count() % 2 == 1);
            let is_open = |last: &&mut String| {
                last.starts_with("from ") && last.len() < 4096 && last.contains('(') && !last.contains(')')
            };
            match statements.last_mut().filter(is_open) {
                Some(open) => open.push_str(line),
                None => statements.extend(line.split(';').map(|statement| statement.trim().to_owned())),
            }
        }
    }
    statements
}

/// A specifier for JavaScript and Ruby. For Python `module:name`, or `module:` for the module itself.
fn imported_by(statement: &str) -> Vec<String> {
    let mut quoted = statement.split(['"', '\'', '`']);
    let (head, specifier) = (quoted.next().unwrap_or_default(), quoted.next());
    let first_words = |list: &str| -> Vec<String> {
        list.split([',', '(', ')'])
            .filter_map(|item| item.split_whitespace().next())
            .map(str::to_owned)
            .collect()
    };
    if let Some(specifier) = specifier {
        let is_import =
            ["import ", "import{", "} from ", "require "].iter().any(|start| head.starts_with(start))
                || ["require(", "import("].iter().any(|call| head.ends_with(call));
        Vec::from_iter((is_import && !head.starts_with("import type")).then(|| specifier.to_owned()))
    } else if let Some((module, names)) =
        head.strip_prefix("from ").and_then(|rest| rest.split_once(" import"))
    {
        first_words(names).iter().map(|name| format!("{}:{name}", module.trim())).collect()
    } else {
        first_words(head.strip_prefix("import ").unwrap_or_default())
            .into_iter()
            .map(|module| module + ":")
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scan(code: &str) -> Imports {
        super::scan(code, &crate::config::for_tests().entry_script)
    }

    #[test]
    fn a_server_imports_a_server_class_or_module() {
        for code in [
            "import {\n  McpServer,\n} from '@modelcontextprotocol/sdk/server/mcp.js';",
            "const { Server } = require(\"@modelcontextprotocol/sdk/server/index.js\");",
            "import { Server } from \"npm:@modelcontextprotocol/sdk@1.12.0/server/index.js\"",
            "\"\"\"Docs.\n\"\"\"\nimport os; from mcp.server.fastmcp import FastMCP",
            "from fastmcp import (\n    Context,  # for logging\n    FastMCP as App,\n)\nfrom httpx import Client",
            "import os, fastmcp\nfrom aiohttp import ClientSession",
            "// a stray ` in a comment\nimport { FastMCP } from \"fastmcp\";",
        ] {
            assert!(scan(code).server && !scan(code).client, "{code}");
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
            "import os  # unlike from mcp.server import Server",
            "from mcp.server.fastmcp.exceptions import ToolError",
        ] {
            assert!(!scan(code).server, "{code}");
        }
    }

    #[test]
    fn agent_frameworks_are_clients() {
        for code in [
            "from mcp import (\n  ClientSession,\n)",
            "from agents.mcp import MCPServerStdio",
            "import { x } from '@ai-sdk/mcp'",
        ] {
            assert!(scan(code).client, "{code}");
        }
    }
}
