//! The hosts' config files: where they are, what they declare, which process an entry means, and how to edit one.
//!
//! No code here is about one host. A host is a row of `config/rules.toml`, and every file is read
//! as leniently as any host would read it.

pub mod clues;
mod collect;
mod declarations;
mod document;
pub mod edit;
mod entry;
mod index;
mod json;
pub mod ledger;
mod matching;
mod origin;
mod pattern;
mod placeholders;
mod prefix;
mod retold;
pub mod search;
mod signature;
mod site;
mod store;
mod successor;

pub use self::collect::{HostConfig, profile_at};
pub use self::declarations::Declarations;
pub use self::document::Syntax;
pub use self::entry::Entry;
pub use self::origin::{Content, Origin};
pub use self::prefix::wrapped_command;
pub use self::signature::Signature;
pub use self::site::Form;
pub use self::store::Store;
pub use self::successor::Successor;
