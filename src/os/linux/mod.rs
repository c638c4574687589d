//! The Linux back end, on /proc and sock_diag.

mod credentials;
mod descriptors;
mod net_tables;
mod proc_dir;
mod procfs;
mod sockets;
mod unix_diag;

pub use self::procfs::Procfs;
