//! A list of rules that can be looked up by the name of a program.

use std::collections::HashMap;

use serde::Deserialize;

use crate::model::Glob;

/// A row that applies to the programs that it lists.
pub trait Rule {
    fn programs(&self) -> &[Glob];
}

/// Rows indexed by program name, since every process on the machine is looked up.
#[derive(Debug, Deserialize)]
#[serde(from = "Vec<R>", bound = "R: Rule + Deserialize<'de>")]
pub struct RuleTable<R> {
    pub rows: Vec<R>,
    /// The indices in `rows`, by each lower-case name that has no wildcard.
    by_name: HashMap<String, Vec<usize>>,
    /// Each name with a wildcard, and the index of its row.
    by_glob: Vec<(Glob, usize)>,
}

impl<R: Rule> From<Vec<R>> for RuleTable<R> {
    fn from(rows: Vec<R>) -> Self {
        let mut by_name: HashMap<String, Vec<usize>> = HashMap::new();
        let mut by_glob = Vec::new();
        for (index, row) in rows.iter().enumerate() {
            for program in row.programs() {
                let name = program.as_str().to_ascii_lowercase();
                if program.is_literal() {
                    by_name.entry(name).or_default().push(index);
                } else {
                    by_glob.push((Glob::new(&name), index));
                }
            }
        }
        Self { rows, by_name, by_glob }
    }
}

impl<R: Rule> RuleTable<R> {
    /// The rows for a lower-case program name.
    pub fn named<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a R> {
        let exact = self.by_name.get(name).into_iter().flatten();
        let globbed = self.by_glob.iter().filter(move |(glob, _)| glob.matches(name)).map(|(_, index)| index);
        exact.chain(globbed).map(|&index| &self.rows[index])
    }

    /// Puts these rows before the others.
    pub fn prepend(&mut self, mut rows: Vec<R>) {
        if !rows.is_empty() {
            rows.append(&mut self.rows);
            *self = rows.into();
        }
    }
}
