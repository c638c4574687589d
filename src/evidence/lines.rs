//! Reduces source code to logical lines with no comments, regular expressions, or long or multi-line strings in them.
//! `statements` looks for imports in these lines, so that a mere mention of an SDK is not taken for one.

use std::iter::Peekable;
use std::str::Chars;

/// A longer string names no module, so its content is dropped.
const LONGEST_STRING: usize = 300;
/// After this many bytes, a list of imported names whose `}` has not come is taken to be misread.
const LONGEST_IMPORT_LIST: usize = 1 << 16;

/// The syntax of a source file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Dialect {
    /// Also for Ruby and shells, whose comments and strings are near enough.
    Python,
    /// Also for TypeScript.
    JavaScript,
}

/// One line of code, joined with the lines that continue it.
#[derive(Default)]
pub struct LogicalLine {
    /// The number of blanks before the code.
    pub indent: usize,
    /// Each run of blanks is one space. Short strings stay, in double quotes and with no quote or `;` inside.
    pub code: String,
}

/// The lines of `source` that hold any code.
pub fn logical_lines(source: &str, dialect: Dialect) -> Vec<LogicalLine> {
    let mut lexer = Lexer {
        rest: source.chars().peekable(),
        line: LogicalLine::default(),
        lines: Vec::new(),
        open_brackets: 0,
        open_braces: 0,
        substitutions: Vec::new(),
    };
    while let Some(character) = lexer.rest.next() {
        match dialect {
            Dialect::Python => lexer.read_python(character),
            Dialect::JavaScript => lexer.read_javascript(character),
        }
    }
    lexer.end_line();
    lexer.lines
}

/// The state of [`logical_lines`]. A line may be megabytes long, so the lexer examines only its start and its end.
struct Lexer<'a> {
    rest: Peekable<Chars<'a>>,
    line: LogicalLine,
    lines: Vec<LogicalLine>,
    /// How many brackets the current line has opened and not closed.
    open_brackets: usize,
    /// How many of JavaScript's braces are open, on any line.
    open_braces: usize,
    /// For each `${` of a template that is still open, the value of `open_braces` outside it.
    substitutions: Vec<usize>,
}

impl Lexer<'_> {
    fn read_python(&mut self, character: char) {
        match character {
            '#' => self.skip_line(),
            '"' | '\'' if self.rest.clone().take(2).eq([character; 2]) => {
                self.rest.nth(1);
                self.skip_long_string(character);
            }
            '"' | '\'' => self.push_string(character),
            '\\' => {
                self.rest.next_if_eq(&'\r');
                self.rest.next_if_eq(&'\n');
            }
            '\n' if self.open_brackets == 0 => self.end_line(),
            _ => self.push(character),
        }
    }

    fn read_javascript(&mut self, character: char) {
        match character {
            '/' if self.rest.next_if_eq(&'/').is_some() => self.skip_line(),
            '#' if self.rest.peek() == Some(&'!') => self.skip_line(),
            '/' if self.rest.next_if_eq(&'*').is_some() => {
                self.skip_block_comment();
                // The spaces between a comment and the code are no indentation.
                while self.line.code.is_empty() && self.rest.next_if_eq(&' ').is_some() {}
            }
            '/' if self.slash_starts_regex() => self.skip_regex(),
            '`' => self.skip_template_text(),
            '{' => self.open_brace(),
            '}' => self.close_brace(),
            '"' | '\'' => self.push_string(character),
            '\n' if !self.import_may_continue() => self.end_line(),
            _ => self.push(character),
        }
    }

    fn open_brace(&mut self) {
        self.open_braces += 1;
        self.push('{');
    }

    /// Reads a `}`, after which a template's text goes on if it ends a `${`.
    fn close_brace(&mut self) {
        self.open_braces = self.open_braces.saturating_sub(1);
        self.push('}');
        if self.substitutions.pop_if(|outside| *outside == self.open_braces).is_some() {
            self.skip_template_text();
        }
    }

    /// Whether a value has to come next, so that a slash cannot be a division.
    fn slash_starts_regex(&self) -> bool {
        let before = self.line.code.trim_end();
        before.is_empty()
            || before.ends_with(['(', ',', '=', ':', '[', '!', '&', '|', '?', '{', ';'])
            || before.ends_with("=>")
            || before.ends_with("return")
    }

    /// Whether the line so far may be the first part of a JavaScript import.
    fn import_may_continue(&self) -> bool {
        let code = self.line.code.trim_end();
        let starts_list =
            ["import ", "export {", "export type {"].iter().any(|start| code.starts_with(start));
        let is_in_list = starts_list && self.open_brackets > 0 && code.len() < LONGEST_IMPORT_LIST;
        is_in_list || ["import(", "require(", "="].iter().any(|end| code.ends_with(end))
    }

    fn push(&mut self, character: char) {
        match character {
            '(' | '[' | '{' => self.open_brackets += 1,
            ')' | ']' | '}' => self.open_brackets = self.open_brackets.saturating_sub(1),
            _ => {}
        }
        let line = &mut self.line;
        if !character.is_whitespace() {
            line.code.push(character);
        } else if line.code.is_empty() {
            line.indent += 1;
        } else if !line.code.ends_with(' ') {
            line.code.push(' ');
        }
    }

    fn push_string(&mut self, quote: char) {
        let text = self.read_quoted(quote);
        self.line.code.push('"');
        if text.len() <= LONGEST_STRING {
            self.line.code.extend(text.chars().filter(|character| !"\"';".contains(*character)));
        }
        self.line.code.push('"');
    }

    /// The text up to the closing `quote`. It stops at the end of the line, so a misread quote spoils only that line.
    fn read_quoted(&mut self, quote: char) -> String {
        let mut text = String::new();
        while let Some(character) = self.rest.next_if(|next| *next != '\n') {
            match character {
                '\\' => text.extend(self.rest.next()),
                _ if character == quote => break,
                _ => text.push(character),
            }
        }
        text
    }

    fn skip_line(&mut self) {
        while self.rest.next_if(|next| *next != '\n').is_some() {}
    }

    fn skip_block_comment(&mut self) {
        while let Some(character) = self.rest.next() {
            if character == '*' && self.rest.next_if_eq(&'/').is_some() {
                return;
            }
        }
    }

    /// Skips the rest of a Python string that ends with three of these quotes.
    fn skip_long_string(&mut self, quote: char) {
        let mut quotes_in_a_row = 0;
        while quotes_in_a_row < 3
            && let Some(character) = self.rest.next()
        {
            quotes_in_a_row = if character == quote { quotes_in_a_row + 1 } else { 0 };
            if character == '\\' {
                self.rest.next();
            }
        }
    }

    /// Skips a template's text up to its end or its next `${`. What follows that is code, which may hold templates too.
    fn skip_template_text(&mut self) {
        while let Some(character) = self.rest.next() {
            match character {
                '\\' => _ = self.rest.next(),
                '`' => return,
                '$' if self.rest.next_if_eq(&'{').is_some() => {
                    self.substitutions.push(self.open_braces);
                    self.open_brace();
                    return;
                }
                _ => {}
            }
        }
    }

    /// Skips the rest of a regular expression, or of the line. A slash inside `[…]` does not end it.
    fn skip_regex(&mut self) {
        let mut is_in_class = false;
        while let Some(character) = self.rest.next_if(|next| *next != '\n') {
            match character {
                '\\' => _ = self.rest.next(),
                '[' => is_in_class = true,
                ']' => is_in_class = false,
                '/' if !is_in_class => return,
                _ => {}
            }
        }
    }

    fn end_line(&mut self) {
        self.open_brackets = 0;
        let line = std::mem::take(&mut self.line);
        if !line.code.is_empty() {
            self.lines.push(line);
        }
    }
}
