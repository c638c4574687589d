//! What one file of JavaScript, Python or Ruby imports. A comment or a string that mentions an SDK is no import.
//!
//! `modules` follows these imports to learn whether a program loads a server SDK. Each has a `Reach`, which says how
//! surely it runs: `InBranch`, `IfMain` (when its file is the program) or `Always`.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;

use super::lines::{Dialect, LogicalLine, logical_lines};
use super::statements::{Import, LONGEST_NAME, MAX_NAMES_TAKEN, find_imports, is_in_name, words};
use crate::model::Reach;

/// How many imports are followed for one program.
pub const MAX_IMPORTS: usize = 8192;
/// What JavaScript looks at to learn whether its file was run as the program.
const MAIN_TESTS: [&str; 6] = [
    "require.main",
    "module.parent",
    "import.meta.main",
    "argv[1]",
    "import.meta.url ==",
    "== import.meta.url",
];

/// One source file, reduced to what shows whether it runs a server.
#[derive(Default)]
pub struct Module {
    /// At most one more than `MAX_IMPORTS`, which is enough to show that there are too many.
    pub imports: Vec<Import>,
    /// The names in the last statement of its main block, if it has one. That is the code which runs only when this
    /// file is the program.
    pub main_words: Option<HashSet<String>>,
}

/// A line with no indentation, and the indented lines below it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Block {
    /// `if __name__ == "__main__":`
    PythonMain,
    /// An `if` or an `&&` that holds or follows one of `MAIN_TESTS`. It may have other conditions too.
    JavaScriptMain,
    /// `if TYPE_CHECKING:`, which never runs.
    TypeChecking,
    Other,
}

/// Finds the imports and the main block of one file.
pub fn scan(source: &str, dialect: Dialect) -> Module {
    let lines = logical_lines(source, dialect);
    let mut module = Module::default();
    let mut has_main_test = false;
    for block_lines in lines.chunk_by(|_, next| next.indent > 0) {
        if dialect == Dialect::JavaScript {
            has_main_test |=
                block_lines.iter().any(|line| MAIN_TESTS.iter().any(|test| line.code.contains(test)));
        }
        let heading = &block_lines[0];
        let block = match dialect {
            _ if heading.indent > 0 => Block::Other,
            Dialect::Python => python_block(&heading.code),
            Dialect::JavaScript if has_main_test && is_conditional(&heading.code) => Block::JavaScriptMain,
            Dialect::JavaScript => Block::Other,
        };
        module.add_block(block, block_lines);
    }
    add_members(&mut module.imports, &lines);
    if dialect == Dialect::Python {
        let room = MAX_IMPORTS + 1 - module.imports.len();
        let uses = uses_of_namespaces(&module.imports, &lines, room);
        add_members_of_namespaces(&mut module.imports, &uses);
        module.imports.extend(uses);
    }
    module
}

/// Whether a statement is an `if`, or has the form `condition && action`.
fn is_conditional(statement: &str) -> bool {
    match words(statement).next() {
        Some("if") => true,
        Some("const" | "let" | "var" | "function" | "async" | "export") => false,
        _ => statement.contains("&&"),
    }
}

fn python_block(heading: &str) -> Block {
    if heading.starts_with("if __name__ ==") || heading.starts_with("if __name__==") {
        Block::PythonMain
    } else if heading.starts_with("if TYPE_CHECKING") || heading.starts_with("if typing.TYPE_CHECKING") {
        Block::TypeChecking
    } else {
        Block::Other
    }
}

impl Module {
    /// Adds a block's imports, and its words if it is a main block. An indented line may not run, unless it stands
    /// directly in Python's main block.
    fn add_block(&mut self, block: Block, lines: &[LogicalLine]) {
        if block == Block::TypeChecking {
            return;
        }
        if matches!(block, Block::PythonMain | Block::JavaScriptMain) {
            // A server runs until the program ends, so it is started last. What comes before only prepares.
            let lines = without_handlers(last_statement(lines));
            // In `main().catch(report)`, the handler is on the same line.
            let used = lines
                .into_iter()
                .flat_map(outside_strings)
                .flat_map(words)
                .take_while(|word| *word != "catch");
            self.main_words.get_or_insert_default().extend(used.map(str::to_owned));
        }
        let body_indent = lines.get(1).map(|line| line.indent);
        for line in lines {
            let reach = match line.indent {
                0 => Reach::Always,
                indent if block == Block::PythonMain && Some(indent) == body_indent => Reach::IfMain,
                _ => Reach::InBranch,
            };
            if ["import", "require", "from"].iter().any(|keyword| line.code.contains(keyword)) {
                find_imports(&line.code, reach, &mut self.imports, MAX_IMPORTS + 1);
            }
        }
    }
}

/// The lines of the last statement directly in a block. A block of one line is its own last statement.
fn last_statement(block: &[LogicalLine]) -> &[LogicalLine] {
    let Some(first) = block.get(1) else { return block };
    let starts_statement = |line: &LogicalLine| {
        let continues_previous = !line.code.starts_with(is_in_name)
            || matches!(words(&line.code).next(), Some("elif" | "else" | "except" | "catch" | "finally"));
        line.indent == first.indent && !continues_previous
    };
    &block[block.iter().rposition(starts_statement).unwrap_or(0)..]
}

/// The parts of a statement that may start a server. Of a `try`, those are the last statements of its body and of its
/// `else`. What handles its errors, such as a logger, starts none.
fn without_handlers(statement: &[LogicalLine]) -> Vec<&[LogicalLine]> {
    let keyword = |lines: &[LogicalLine], wanted: &str| words(&lines[0].code).next() == Some(wanted);
    if !keyword(statement, "try") {
        return vec![statement];
    }
    let clauses = statement.chunk_by(|_, next| next.indent > statement[0].indent);
    clauses.filter(|clause| keyword(clause, "try") || keyword(clause, "else")).map(last_statement).collect()
}

/// The pieces of code between the strings of these lines.
fn outside_strings(lines: &[LogicalLine]) -> impl Iterator<Item = &str> {
    lines.iter().flat_map(|line| line.code.split('"').step_by(2))
}

/// Each `a.b.c` or `A::B` in the code.
fn dotted_names(lines: &[LogicalLine]) -> impl Iterator<Item = &str> {
    let is_separator = |character: char| !is_in_name(character) && character != '.' && character != ':';
    let names = outside_strings(lines).flat_map(move |code| code.split(is_separator));
    names.filter(|name| name.len() < LONGEST_NAME && name.contains(['.', ':']))
}

/// Fills in `Import::members`.
fn add_members(imports: &mut [Import], lines: &[LogicalLine]) {
    let mut members_of: HashMap<String, Vec<&str>> =
        imports.iter().flat_map(|import| &import.names).map(|name| (name.clone(), Vec::new())).collect();
    if members_of.is_empty() {
        return;
    }
    for (name, rest) in dotted_names(lines).filter_map(|dotted| dotted.split_once('.')) {
        if let Some(members) = members_of.get_mut(name)
            && let Some(member) = words(rest).next()
            && members.len() < MAX_NAMES_TAKEN
            && !members.contains(&member)
        {
            members.push(member);
        }
    }
    for import in imports {
        let members = import.names.iter().filter_map(|name| members_of.get(name)).flatten();
        import.members = members.take(MAX_NAMES_TAKEN).map(|member| (*member).to_owned()).collect();
    }
}

/// Fills in `Import::members` for Python's `import module`.
fn add_members_of_namespaces(imports: &mut [Import], uses: &[Import]) {
    let uses_of = uses.iter().filter_map(|import| import.specifier.split_once(':')).into_group_map();
    for import in imports.iter_mut().filter(|import| import.is_namespace) {
        let members = uses_of.get(import.specifier.trim_end_matches(':')).into_iter().flatten();
        import.members = members.take(MAX_NAMES_TAKEN).map(|member| (*member).to_owned()).collect();
    }
}

/// Up to `limit` imports, one for each name that is used through a namespace.
///
/// One package may hold both a server and a client. `fastmcp.Client` and Ruby's `MCP::Server` show which is meant.
fn uses_of_namespaces(imports: &[Import], lines: &[LogicalLine], limit: usize) -> Vec<Import> {
    // Of two imports of one module, the surer is sorted last and so stays in the map.
    let namespaces = imports.iter().filter(|import| import.is_namespace).sorted_by_key(|import| import.reach);
    let reach_of: HashMap<&str, Reach> =
        namespaces.map(|import| (import.specifier.trim_end_matches(':'), import.reach)).collect();
    let longest = reach_of.keys().map(|module| module.len()).max().unwrap_or(0);
    let uses_in = |dotted: &str| {
        // Ruby's `MCP::Server` comes from `require "mcp"`.
        let dotted = match dotted.split_once("::") {
            Some((module, rest)) => format!("{}.{rest}", module.to_lowercase()),
            None => dotted.to_owned(),
        };
        let mut uses = Vec::new();
        for (dot, _) in dotted.match_indices('.').take_while(|(dot, _)| *dot <= longest) {
            let (module, rest) = (&dotted[..dot], &dotted[dot + 1..]);
            if let Some(&reach) = reach_of.get(module) {
                let name = rest.split(|character| !is_in_name(character)).next().unwrap_or_default();
                uses.push(Import {
                    names: vec![name.to_owned()],
                    ..Import::new(format!("{module}:{name}"), reach)
                });
            }
        }
        uses
    };
    dotted_names(lines).flat_map(uses_in).unique_by(|import| import.specifier.clone()).take(limit).collect()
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
            "const { FastMCP } =\n  await import('fastmcp');",
            "const App = (await import('fastmcp')).FastMCP;",
            "import('fastmcp').then(serve);",
            "import { type Tool, FastMCP } from 'fastmcp';",
            "if  __name__\t== '__main__':\r\n    main()\r\nfrom  fastmcp  import  FastMCP\r\n",
            "const quote = /['`]/g;\nimport 'fastmcp'",
            "const hasTick = (text) => /`/.test(text);\nimport 'fastmcp'",
            "const separator = /[/`]/;\nimport 'fastmcp'",
            "const list = `${items.map((item) => { return `- ${item}}` })} \\` $`;\nimport 'fastmcp'",
            "'''\\''' is no end'''\nfrom fastmcp import FastMCP",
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
            "const file = `${isServer ? `\nimport { FastMCP } from 'fastmcp';\n` : ''}`;",
            "const line = \"require('@modelcontextprotocol/sdk/server/index.js')\";",
            "import type { Server } from '@modelcontextprotocol/sdk/server/index.js';",
            "if TYPE_CHECKING:\n    from mcp.server import Server",
            "import type {\n  FastMCP,\n} from 'fastmcp';",
            "import { type FastMCP } from 'fastmcp';",
            "export { type FastMCP } from 'fastmcp';",
            "export type * from 'fastmcp';",
            "import type sdk = require('fastmcp');",
            "let app: import('fastmcp').FastMCP;",
            "type Sdk = typeof import('fastmcp');",
            "run(); /* no longer:\nimport 'fastmcp'\n*/",
            "import fastmcp",
            "import os  # unlike from mcp.server import Server",
            "from mcp.server.fastmcp.exceptions import ToolError",
        ] {
            assert_eq!(server(code), None, "{code}");
        }
    }

    #[test]
    fn no_more_imports_are_kept_than_show_that_there_are_too_many() {
        let uses = (0..10_000).map(|number| format!("a.n{number}\n")).join("");
        for (code, dialect) in [
            (format!("from a import {}", "b,".repeat(10_000)), Dialect::Python),
            (format!("import a\n{uses}"), Dialect::Python),
            ("require('a'),".repeat(10_000), Dialect::JavaScript),
        ] {
            assert_eq!(scan(&code, dialect).imports.len(), MAX_IMPORTS + 1);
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
