//! What is known of a user.

use std::path::PathBuf;

use crate::model::Uid;

/// One user's account.
pub struct UserRecord {
    pub uid: Uid,
    pub name: String,
    pub home: PathBuf,
}
