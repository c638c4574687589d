//! A word of an entry, in which a placeholder whose value is not known has become a wildcard.

use std::path::{Path, PathBuf};

use bstr::{BString, ByteSlice};

use crate::files;
use crate::model::text::{self, as_path, as_word};
use crate::model::{Platform, paths};

/// One part of a `Pattern`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Piece {
    Text(BString),
    /// Any text, with or without slashes.
    Anything,
    /// The name of one folder, such as a plugin's version.
    AnyFolder,
}

/// A sequence of literal text and wildcards. No text is empty, and no two texts are adjacent.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Pattern(Vec<Piece>);

impl FromIterator<Piece> for Pattern {
    fn from_iter<I: IntoIterator<Item = Piece>>(pieces: I) -> Self {
        let mut joined = Vec::new();
        for piece in pieces {
            match (joined.last_mut(), piece) {
                (_, Piece::Text(text)) if text.is_empty() => {}
                (Some(Piece::Text(last)), Piece::Text(text)) => last.extend_from_slice(&text),
                (_, piece) => joined.push(piece),
            }
        }
        Self(joined)
    }
}

impl Pattern {
    pub fn literal(text: impl AsRef<[u8]>) -> Self {
        Self::from_iter([Piece::Text(text.as_ref().into())])
    }

    pub fn of_path(path: &Path) -> Self {
        Self::literal(as_word(path))
    }

    pub fn pieces(&self) -> impl Iterator<Item = Piece> {
        self.0.iter().cloned()
    }

    /// Whether the pattern has any wildcard.
    pub fn is_wild(&self) -> bool {
        self.0.iter().any(|piece| !matches!(piece, Piece::Text(_)))
    }

    /// Whether the pattern has no wildcard, except perhaps for a plugin's version.
    pub fn is_resolved(&self) -> bool {
        !self.0.contains(&Piece::Anything)
    }

    pub fn has_text(&self) -> bool {
        self.0.iter().any(|piece| matches!(piece, Piece::Text(_)))
    }

    /// Whether the pattern matches all of `text`.
    pub fn matches(&self, text: &[u8]) -> bool {
        // Every offset in `text` up to which the pieces so far can have matched, in order.
        let mut reached = vec![0];
        for piece in &self.0 {
            let Some(&first) = reached.first() else { return false };
            reached = match piece {
                Piece::Text(literal) => reached
                    .iter()
                    .filter(|&&at| text[at..].starts_with(literal))
                    .map(|at| at + literal.len())
                    .collect(),
                Piece::Anything => (first..=text.len()).collect(),
                Piece::AnyFolder => {
                    let length = |at: usize| text[at..].find_byte(b'/').unwrap_or(text.len() - at);
                    reached.iter().map(|&at| at + length(at)).collect()
                }
            };
        }
        reached.contains(&text.len())
    }

    /// Whether the pattern matches all of `path`, in any spelling that means the same to this system.
    pub fn matches_path(&self, path: &Path) -> bool {
        if !Platform::NATIVE.is_windows() {
            return self.matches(as_word(path));
        }
        Self::from_spelled(&paths::comparable(&self.spelled())).matches(&paths::comparable(as_word(path)))
    }

    /// The pattern as a word, so that the parsers of command lines and paths can work on it.
    ///
    /// The wildcards are spelled `${any}` and `${folder}`, and a literal `$` is doubled.
    pub fn spelled(&self) -> BString {
        let spell = |piece: &Piece| match piece {
            Piece::Text(text) => text.replace("$", "$$"),
            Piece::Anything => b"${any}".to_vec(),
            Piece::AnyFolder => b"${folder}".to_vec(),
        };
        self.0.iter().flat_map(spell).collect::<Vec<u8>>().into()
    }

    /// The inverse of `spelled`.
    pub fn from_spelled(mut spelled: &[u8]) -> Self {
        let mut pieces = Vec::new();
        while let Some((text, rest)) = spelled.split_once_str("$") {
            let (piece, after) = match (rest.strip_prefix(b"{any}"), rest.strip_prefix(b"{folder}")) {
                (Some(after), _) => (Piece::Anything, after),
                (_, Some(after)) => (Piece::AnyFolder, after),
                _ => (Piece::Text("$".into()), rest.strip_prefix(b"$").unwrap_or(rest)),
            };
            pieces.extend([Piece::Text(text.into()), piece]);
            spelled = after;
        }
        pieces.into_iter().chain([Piece::Text(spelled.into())]).collect()
    }

    /// The pattern as an absolute path, where a relative one starts in `base`. `None` if it is relative and there is no
    /// base. A pattern that starts with a wildcard may be absolute already, and is returned as it is.
    pub fn below(&self, base: Option<&Self>) -> Option<Self> {
        if self.0.first() == Some(&Piece::Anything) {
            return Some(self.clone());
        }
        let base = base.map(Self::spelled);
        let path = text::absolute(base.as_ref().map(|base| as_path(base)), as_path(&self.spelled()))?;
        Some(Self::from_spelled(as_word(&path)))
    }

    /// Resolves the symbolic links in the path components before the first wildcard. `None` if that fails.
    pub fn with_links_followed(&self) -> Option<Self> {
        let [Piece::Text(start), wild @ ..] = &self.0[..] else { return None };
        let (known, rest) = start.split_at(if wild.is_empty() {
            start.len()
        } else {
            start.rfind_byteset(paths::SEPARATORS)?
        });
        let real = Self::of_path(&files::real_path(as_path(known)).ok()?);
        Some(real.pieces().chain([Piece::Text(rest.into())]).chain(wild.iter().cloned()).collect())
    }

    /// The pattern as a path, with `version` in place of a plugin's version. `None` if it has any other wildcard.
    /// Callers that know no version pass an empty one.
    pub fn path_for(&self, version: &[u8]) -> Option<PathBuf> {
        let mut path = Vec::new();
        for piece in &self.0 {
            match piece {
                Piece::Text(text) => path.extend_from_slice(text),
                Piece::AnyFolder => path.extend_from_slice(version),
                Piece::Anything => return None,
            }
        }
        Some(as_path(&path).to_owned())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_version_wildcard_is_one_folder() {
        let pattern = Pattern::from_spelled(b"/p[1]/${folder}/server.ts");
        assert!(pattern.matches(b"/p[1]/0.2/server.ts"));
        assert!(!pattern.matches(b"/p[1]/0.2/examples/server.ts"));
    }

    proptest! {
        #![proptest_config(crate::tests::properties::seeded(500))]

        #[test]
        fn no_text_is_taken_for_a_wildcard(before in r"(\$|\{any\}|\{folder\}|\PC){0,6}", after in any::<Vec<u8>>()) {
            let pattern = Pattern::from_iter([Piece::Text(before.into()), Piece::Anything, Piece::Text(after.into())]);
            prop_assert_eq!(Pattern::from_spelled(&pattern.spelled()), pattern);
        }
    }
}
