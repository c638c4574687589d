//! The Linux back end, on /proc and sock_diag.

mod descriptors;
mod proc_dir;
mod procfs;
mod sockets;
pub mod tag;
mod unix_diag;

pub use self::procfs::Procfs;
