//! The imports in one file of JavaScript, Python or Ruby. A comment or a string that mentions an SDK is none.

use itertools::Itertools;

use crate::model::Reach;

const LONGEST_PYTHON_IMPORT: usize = 4096;
const BRANCH_WORDS: [&str; 14] = [
    "if", "elif", "else", "try", "except", "catch", "case", "for", "while", "with", "def", "function",
    "unless", "class",
];

pub struct Import {
    /// For Python `module:name`, or `module:` for the module itself.
    pub specifier: String,
    pub is_python: bool,
    pub reach: Reach,
}

pub fn scan(code: &str) -> Vec<Import> {
    let (mut imports, mut heading, mut first_indent) = (Vec::new(), String::new(), None);
    for (indent, line) in code_lines(code) {
        if indent == 0 {
            (heading, first_indent) = (line.chars().take(40).collect(), None);
        }
        let reach = match indent {
            0 => Reach::Always,
            _ if heading.contains("TYPE_CHECKING") => continue,
            _ if *first_indent.get_or_insert(indent) == indent && heading.starts_with("if __name__ ==") => {
                Reach::IfMain
            }
            _ => Reach::InBranch,
        };
        if line.contains("import") || line.contains("require") || line.contains("from") {
            scan_line(&line, reach, &mut imports);
        }
    }
    imports
}

/// The code outside comments and long strings, with Python's parenthesised imports on one line.
fn code_lines(code: &str) -> Vec<(usize, String)> {
    let mut lines: Vec<(usize, String)> = Vec::new();
    let mut quote_end: Option<&str> = None;
    for (indent, line) in code.lines().map(|line| (line.len() - line.trim_start().len(), line.trim())) {
        if let Some(end) = quote_end {
            quote_end = (!line.contains(end)).then_some(end);
        } else if line.is_empty() || line.starts_with(['#', '/', '*']) {
            quote_end = (line.starts_with("/*") && !line.contains("*/")).then_some("*/");
        } else {
            let line = line.split(" //").next().and_then(|code| code.split(" #").next()).unwrap_or(line);
            quote_end = ["\"\"\"", "'''", "`"].into_iter().find(|quote| line.matches(quote).count() % 2 == 1);
            match lines.last_mut() {
                Some((_, last)) if is_unfinished_import(last) => last.push_str(line),
                _ => lines.push((indent, line.to_owned())),
            }
        }
    }
    lines
}

fn is_unfinished_import(line: &str) -> bool {
    line.starts_with("from ")
        && line.len() < LONGEST_PYTHON_IMPORT
        && line.contains('(')
        && !line.contains(')')
}

/// Whatever follows a sign of a branch on the same line may be inside it.
fn scan_line(line: &str, mut reach: Reach, imports: &mut Vec<Import>) {
    for statement in line.split(';').map(str::trim) {
        let is_declaration = ["import", "export", "}"].iter().any(|start| statement.starts_with(start));
        let is_of_types = statement.starts_with("import type ") || statement.starts_with("export type ");
        let mut pieces = statement.split(['"', '\'', '`']).tuples();
        for (code, quoted) in pieces.by_ref() {
            let code = code.trim();
            reach = if has_branch(code) { Reach::InBranch } else { reach };
            let is_static = is_declaration && (code == "import" || code.ends_with("from"));
            let is_call = code == "require" || code.ends_with("require(") || code.ends_with("import(");
            if (is_static || is_call) && !is_of_types {
                imports.push(Import {
                    specifier: quoted.to_owned(),
                    is_python: false,
                    reach: if is_static { Reach::Always } else { reach },
                });
            }
        }
        // In Python, `if x: import y`.
        let code = pieces.into_buffer().next().unwrap_or_default();
        let (condition, rest) = code.rsplit_once(':').unwrap_or(("", code));
        reach = if has_branch(condition) { Reach::InBranch } else { reach };
        imports.extend(python_imports(rest.trim()).into_iter().map(|specifier| Import {
            specifier,
            is_python: true,
            reach,
        }));
        reach = if has_branch(rest) { Reach::InBranch } else { reach };
    }
}

fn has_branch(code: &str) -> bool {
    let mut words = code.split(|c: char| !c.is_alphanumeric() && c != '_');
    ["?", "&&", "||", "=>"].iter().any(|sign| code.contains(sign))
        || words.any(|word| BRANCH_WORDS.contains(&word))
}

fn python_imports(statement: &str) -> Vec<String> {
    let is_name = |word: &&str| word.chars().all(|c| c.is_alphanumeric() || "_.*".contains(c));
    let names = |list: &str| {
        list.split([',', '(', ')'])
            .filter_map(|item| item.split_whitespace().next())
            .filter(is_name)
            .map(str::to_owned)
            .collect_vec()
    };
    match statement.strip_prefix("from ").and_then(|rest| rest.split_once(" import")) {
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
        scan(code)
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
            "if agent: log(); import fastmcp",
            "try:\n\timport fastmcp\nexcept ImportError:\n\tpass",
            "def serve():\n\n    import fastmcp",
            "if __name__ == '__main__':\n    if agent:\n        import fastmcp",
            "if (agent) {\n  await import('fastmcp');\n}",
            "const sdk = agent ? require('fastmcp') : null;",
            "if(a){b();require(\"fastmcp\")}",
            "const load = () => import('fastmcp');",
        ] {
            assert_eq!(server(code), Some(Reach::InBranch), "{code}");
        }
        assert_eq!(server("if __name__ == '__main__':\n    import fastmcp"), Some(Reach::IfMain));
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
            "import os, fastmcp\nfrom aiohttp import ClientSession",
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
            "from agents.mcp import MCPServerStdio",
            "import { x } from '@ai-sdk/mcp'",
        ] {
            assert!(is_client(code), "{code}");
        }
    }
}
