//! The hosts' configs: where they are, which servers they declare, which process an entry means, and how to edit
//! one.
//!
//! `search_roots` and `search` find the configs. `host_config` loads one, `document` parses it, and `collect` picks
//! out its entries. `signature` works out what an entry's process would look like, `matching` compares that with a
//! live process, and `declarations` indexes it all.
//!
//! A host's paths, keys and flags are a row of `config/rules.toml`. What a row cannot express is code: the syntaxes
//! in `crushrc` and `inline`, Hermes's `ledger`, the names of plugins' files in `search`, and the forms and
//! placeholders in `keys`, `collect`, `entry` and `placeholders`. One host's field names and placeholders are accepted
//! in every host's file, so each file is read as leniently as any host would read it.

mod arguments;
mod batch_file;
mod collect;
mod containers;
mod crushrc;
mod declarations;
mod derived_program;
mod document;
pub mod edit;
mod entry;
mod fit;
mod host_config;
mod index;
mod inline;
mod json;
mod keys;
pub mod ledger;
mod location;
mod matching;
mod origin;
mod pattern;
mod placeholders;
mod prefix;
pub mod search;
pub mod search_roots;
mod signature;
mod store;
mod template;

pub use self::declarations::Declarations;
pub use self::derived_program::DerivedProgram;
pub use self::document::Syntax;
pub use self::entry::Entry;
pub use self::host_config::HostConfig;
pub use self::location::Form;
pub use self::origin::{Content, Origin, profile_at};
pub use self::prefix::{is_mcpreap, wrapped_command};
pub use self::signature::Signature;
pub use self::store::Store;
