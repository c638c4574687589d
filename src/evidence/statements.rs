//! Finds the import statements in one logical line of JavaScript, Python or Ruby.
//!
//! They show whether a program loads a server SDK. A logical line is a line joined with those that continue it, without
//! comments, and with every string in double quotes. A `Reach` says how surely code runs: `InBranch`, `IfMain` (when
//! its file is the program) or `Always`.

use itertools::Itertools;

use crate::model::Reach;

/// A longer word is not taken for the name of a module or of anything in one.
pub const LONGEST_NAME: usize = 200;
/// How many names are kept for one import. They show whether the importer uses anything of a module's main block.
pub const MAX_NAMES_TAKEN: usize = 32;
/// After one of these operators, or one of `BRANCH_WORDS`, the rest of a line may not run.
const BRANCH_SIGNS: [&str; 4] = ["?", "&&", "||", "=>"];
const BRANCH_WORDS: [&str; 14] = [
    "if", "elif", "else", "try", "except", "catch", "case", "for", "while", "with", "def", "function",
    "unless", "class",
];
/// The words of a JavaScript import that name nothing in the imported module.
const IMPORT_KEYWORDS: [&str; 11] =
    ["import", "export", "from", "require", "await", "as", "default", "type", "const", "let", "var"];
const PROMISE_METHODS: [&str; 3] = ["then", "catch", "finally"];

/// One module that a file imports, or in Python one name of a module.
pub struct Import {
    /// For Python `module:name`, or `module:` for the module itself. Otherwise the quoted text.
    pub specifier: String,
    pub reach: Reach,
    /// The statement is Python's `import module` or Ruby's `require`. Each `module.name` in the file then counts as a
    /// further import.
    pub is_namespace: bool,
    /// The names in the statement: `a` and `b` for `import { a, b } from "x"`.
    pub names: Vec<String>,
    /// What the file uses of those names: `main` for `a.main()`.
    pub members: Vec<String>,
}

impl Import {
    pub fn new(specifier: String, reach: Reach) -> Self {
        Self { specifier, reach, is_namespace: false, names: Vec::new(), members: Vec::new() }
    }
}

/// Appends the line's imports to `imports`, until that has `limit` of them. `reach` is how surely the line runs.
///
/// Whatever follows a sign of a branch on the same line may be inside that branch.
pub fn find_imports(line: &str, mut reach: Reach, imports: &mut Vec<Import>, limit: usize) {
    for statement in line.split(';').map(str::trim) {
        let is_declaration = ["import", "export", "}"].iter().any(|start| statement.starts_with(start));
        let mut pieces = statement.split('"');
        let mut code = pieces.next().unwrap_or_default();
        for (quoted, after) in pieces.tuples() {
            if imports.len() >= limit {
                return;
            }
            reach = reach_after(code, reach);
            imports.extend(QuotedText { before: code.trim(), quoted, after, is_declaration }.import(reach));
            code = after;
        }
        // Python allows `if x: import y`.
        let (condition, rest) = code.rsplit_once(':').unwrap_or(("", code));
        reach = reach_after(condition, reach);
        let room = limit.saturating_sub(imports.len());
        imports.extend(python_imports(rest.trim(), reach).take(room));
        reach = reach_after(rest, reach);
    }
}

/// The names and keywords in a piece of code.
pub fn words(code: &str) -> impl Iterator<Item = &str> {
    code.split(|character| !is_in_name(character)).filter(|word| (1..LONGEST_NAME).contains(&word.len()))
}

pub fn is_in_name(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// How surely the code that follows `code` on its line runs.
fn reach_after(code: &str, reach: Reach) -> Reach {
    let has_branch = BRANCH_SIGNS.iter().any(|sign| code.contains(sign))
        || words(code).any(|word| BRANCH_WORDS.contains(&word));
    if has_branch { Reach::InBranch } else { reach }
}

/// A string literal with the code on either side, which shows whether the string names a module.
struct QuotedText<'a> {
    before: &'a str,
    quoted: &'a str,
    after: &'a str,
    /// Its statement may be JavaScript's `import ... from` or `export ... from`.
    is_declaration: bool,
}

impl QuotedText<'_> {
    /// The import of the module that the string names. `None` for any other string.
    fn import(&self, reach: Reach) -> Option<Import> {
        let is_static = self.is_declaration && (self.before == "import" || self.before.ends_with("from"));
        let is_ruby = self.before == "require";
        let is_call = self.before.ends_with("require(") || self.before.ends_with("import(");
        if !(is_static || is_ruby || is_call) || self.imports_only_types() {
            return None;
        }
        let names = words(self.before).filter(|word| !IMPORT_KEYWORDS.contains(word)).chain(self.member());
        Some(Import {
            is_namespace: is_ruby,
            names: names.take(MAX_NAMES_TAKEN).map(str::to_owned).collect(),
            // JavaScript loads a static import before it runs any of the file.
            ..Import::new(self.quoted.to_owned(), if is_static { Reach::Always } else { reach })
        })
    }

    /// The `main` of `require("x").main`.
    fn member(&self) -> Option<&str> {
        words(self.after.trim_start().strip_prefix(").")?).next()
    }

    /// Whether TypeScript drops the import, so that the module is never loaded.
    fn imports_only_types(&self) -> bool {
        if self.before.ends_with("import(") {
            // At run time `import()` gives a promise, which has no other members.
            let names_a_type = self.member().is_some_and(|member| !PROMISE_METHODS.contains(&member));
            return names_a_type || self.before.ends_with("typeof import(");
        }
        let (head, list) = self.before.split_once('{').unwrap_or((self.before, ""));
        if head.split_whitespace().nth(1) == Some("type") {
            return self.is_declaration;
        }
        let list = list.split('}').next().unwrap_or_default();
        let mut names = list.split(',').map(str::trim).filter(|name| !name.is_empty()).peekable();
        let has_only_list = matches!(head.trim(), "import" | "export") && names.peek().is_some();
        has_only_list && names.all(|name| name.starts_with("type "))
    }
}

/// The imports of `import a, b` or `from a import b, c`. Any other statement has none.
fn python_imports(statement: &str, reach: Reach) -> impl Iterator<Item = Import> {
    let (package, list) = match statement.strip_prefix("from ").and_then(|rest| rest.split_once(" import")) {
        Some((package, list)) if is_python_name(package) => (Some(package), list),
        Some(_) => (None, ""),
        None => (None, statement.strip_prefix("import ").unwrap_or_default()),
    };
    let names = list.split([',', '(', ')']).filter_map(|item| item.split_whitespace().next());
    names.filter(|name| is_python_name(name)).map(move |name| match package {
        Some(package) => {
            Import { names: vec![name.to_owned()], ..Import::new(format!("{package}:{name}"), reach) }
        }
        None => Import { is_namespace: true, ..Import::new(format!("{name}:"), reach) },
    })
}

fn is_python_name(word: &str) -> bool {
    word.len() < LONGEST_NAME
        && word.chars().all(|character| is_in_name(character) || ".*".contains(character))
}
