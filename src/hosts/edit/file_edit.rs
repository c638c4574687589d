//! Plans and carries out the changes to one file.

use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::change::{EntryChange, Goal};
use super::draft::{Drafter, LeftEntry};
use super::original::{Original, Owner};
use crate::config::Rules;
use crate::files::Refusal;
use crate::hosts::document::Syntax;
use crate::hosts::location::EntryLocation;
use crate::model::text::readable_path;

/// The plan for one file, and later its outcome.
pub struct FileEdit {
    /// The file's path, as text.
    pub label: String,
    pub syntax: Syntax,
    /// The hosts that are known to read the changed entries.
    pub hosts: Vec<String>,
    /// The changes that one write makes, unless `state` is `Left`.
    pub changes: Vec<EntryChange>,
    /// The changes that cannot be made.
    pub left: Vec<LeftEntry>,
    pub state: FileState,
}

/// How far the edit of a file has come.
pub enum FileState {
    /// The new `text` is worked out, and not written yet.
    Ready {
        original: Original,
        text: String,
    },
    Written,
    /// None of the selected entries can be changed, each for the reason in `left`.
    NothingEditable,
    /// The whole file is left as it is.
    Left(Refusal),
}

/// What the files of one run have in common.
pub struct FileEditor<'a> {
    pub goal: &'a Goal,
    /// Every entry of every file, changed or not.
    pub locations: Vec<&'a EntryLocation>,
    /// The files that `--host-config` names.
    pub named: &'a [PathBuf],
    pub rules: &'a Rules,
}

impl FileEditor<'_> {
    /// Plans these changes to the file, and writes nothing.
    pub fn edit_file(&self, file: &Path, changes: Vec<EntryChange>) -> FileEdit {
        let with_known_hosts = changes.iter().filter(|change| !change.entry.origin.hosts.is_empty());
        let hosts = with_known_hosts.flat_map(|change| &change.entry.hosts).unique().cloned().collect();
        let mut file_edit = FileEdit::new(file, hosts, FileState::NothingEditable);
        for change in changes {
            match change.risk {
                Some(why) => file_edit.left.push(LeftEntry { change, why: why.to_owned() }),
                None => file_edit.changes.push(change),
            }
        }
        if !file_edit.changes.is_empty() {
            file_edit.state = self.prepare(file, &mut file_edit).unwrap_or_else(FileState::Left);
        }
        file_edit
    }

    /// Makes the new text, and moves the changes that cannot be made to `left`.
    fn prepare(&self, file: &Path, file_edit: &mut FileEdit) -> Result<FileState, Refusal> {
        let owner = if self.named.iter().any(|named| named == file) { Owner::Anyone } else { Owner::Caller };
        let original = Original::read(file, file_edit.syntax.limit_mib(), owner)?;
        let entries = self.locations.iter().copied().filter(|location| location.file == file).collect_vec();
        let drafter = Drafter::new(&original.text, file_edit.syntax, &entries, self.goal, self.rules)?;
        if !file_edit.changes.iter().all(|change| drafter.is_current(change)) {
            return Err(Refusal::new(Original::CHANGED));
        }
        let draft = drafter.draft(std::mem::take(&mut file_edit.changes));
        file_edit.changes = draft.changes;
        file_edit.left.extend(draft.left);
        Ok(match draft.text {
            Some(text) => FileState::Ready { original, text },
            None => FileState::NothingEditable,
        })
    }
}

impl FileEdit {
    pub fn new(file: &Path, hosts: Vec<String>, state: FileState) -> Self {
        Self {
            label: readable_path(file),
            syntax: Syntax::of(file),
            hosts,
            changes: Vec::new(),
            left: Vec::new(),
            state,
        }
    }

    /// Whether the file is to be written, or has been.
    pub fn is_edited(&self) -> bool {
        matches!(self.state, FileState::Ready { .. } | FileState::Written)
    }

    /// Why the whole file is left as it is.
    pub fn refusal(&self) -> Option<&Refusal> {
        if let FileState::Left(refusal) = &self.state { Some(refusal) } else { None }
    }

    /// The reason for leaving the whole file unchanged, if any, and one for each entry in `left`.
    pub fn problems(&self) -> Vec<Refusal> {
        let of_entry = |left: &LeftEntry| {
            Refusal::new(format!("holds '{}', which {}", left.change.entry.name, left.why))
        };
        self.refusal().cloned().into_iter().chain(self.left.iter().map(of_entry)).collect()
    }

    /// Writes the file if it is `Ready`.
    pub fn carry_out(&mut self) {
        if let FileState::Ready { original, text } = &self.state {
            self.state = match original.replace(text) {
                Ok(()) => FileState::Written,
                Err(refusal) => FileState::Left(refusal),
            };
        }
    }
}
