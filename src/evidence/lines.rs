//! Reduces source code to logical lines with no comments, long strings or regular expressions in them.

use std::iter::Peekable;
use std::str::Chars;

/// No import is longer.
const LONGEST_STRING: usize = 300;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    /// Ruby and shells are near enough.
    Python,
    JavaScript,
}

/// Each line keeps its indentation. Short strings stay, in double quotes and with no quote or `;` inside.
pub fn logical_lines(code: &str, dialect: Dialect) -> Vec<String> {
    let mut lexer =
        Lexer { rest: code.chars().peekable(), line: String::new(), lines: Vec::new(), open_brackets: 0 };
    while let Some(character) = lexer.rest.next() {
        match dialect {
            Dialect::Python => lexer.python(character),
            Dialect::JavaScript => lexer.javascript(character),
        }
    }
    lexer.end_line();
    lexer.lines
}

struct Lexer<'a> {
    rest: Peekable<Chars<'a>>,
    line: String,
    lines: Vec<String>,
    open_brackets: usize,
}

impl Lexer<'_> {
    fn python(&mut self, character: char) {
        match character {
            '#' => self.skip_line(),
            '"' | '\'' if self.rest.clone().take(2).eq([character; 2]) => {
                self.rest.nth(1);
                self.skip_past(&[character; 3]);
            }
            '"' | '\'' => self.string(character),
            '\\' => _ = (self.rest.next_if_eq(&'\r'), self.rest.next_if_eq(&'\n')),
            '\n' if self.open_brackets == 0 => self.end_line(),
            _ => {
                self.open_brackets += usize::from("([{".contains(character));
                self.open_brackets =
                    self.open_brackets.saturating_sub(usize::from(")]}".contains(character)));
                self.line.push(character);
            }
        }
    }

    fn javascript(&mut self, character: char) {
        match character {
            '/' if self.rest.next_if_eq(&'/').is_some() => self.skip_line(),
            '#' if self.rest.peek() == Some(&'!') => self.skip_line(),
            '/' if self.rest.next_if_eq(&'*').is_some() => {
                self.skip_past(&['*', '/']);
                while self.line.is_empty() && self.rest.next_if_eq(&' ').is_some() {}
            }
            '/' if self.expects_value() => _ = self.quoted('/'),
            '`' => self.skip_past(&['`']),
            '"' | '\'' => self.string(character),
            '\n' if !self.is_in_import() => self.end_line(),
            _ => self.line.push(character),
        }
    }

    /// There, a slash starts a regular expression and is no division.
    fn expects_value(&self) -> bool {
        let before = self.line.trim_end();
        before.is_empty()
            || before.ends_with(['(', ',', '=', ':', '[', '!', '&', '|', '?', '{', ';'])
            || before.ends_with("return")
    }

    fn is_in_import(&self) -> bool {
        let line = self.line.trim();
        let is_list =
            line.starts_with("import ") || line.starts_with("export {") || line.starts_with("export type {");
        (is_list && line.len() < 1 << 16 && line.contains('{') && !line.contains('}'))
            || line.ends_with("import(")
            || line.ends_with("require(")
    }

    fn string(&mut self, quote: char) {
        let text = self.quoted(quote);
        let kept = text.chars().filter(|c| text.len() <= LONGEST_STRING && !"\"';".contains(*c));
        self.line.extend(['"'].into_iter().chain(kept).chain(['"']));
    }

    /// It ends with its line at the latest, so that one misread quote costs no more than that.
    fn quoted(&mut self, quote: char) -> String {
        let mut text = String::new();
        while let Some(character) = self.rest.next_if(|next| *next != '\n').filter(|next| *next != quote) {
            text.extend(if character == '\\' { self.rest.next() } else { Some(character) });
        }
        text
    }

    fn skip_line(&mut self) {
        while self.rest.next_if(|next| *next != '\n').is_some() {}
    }

    fn skip_past(&mut self, end: &[char]) {
        while !self.rest.clone().take(end.len()).eq(end.iter().copied()) {
            match self.rest.next() {
                Some('\\') if end[0] != '*' => _ = self.rest.next(),
                Some(_) => {}
                None => return,
            }
        }
        self.rest.nth(end.len() - 1);
    }

    fn end_line(&mut self) {
        let line = std::mem::take(&mut self.line);
        self.lines.extend(Some(line).filter(|line| !line.trim().is_empty()));
    }
}
