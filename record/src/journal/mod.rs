//! The results partition: an append-only journal of records that a power cut cannot spoil.
//! `docs/bare-metal.md` gives the layout byte by byte.

mod block;
pub mod counter;
pub mod file;
mod format;
mod header;
mod reader;
pub mod table;
#[cfg(test)]
mod tests;
mod writer;

pub use format::{BLOCK, JournalError};
pub use header::Header;
pub use reader::{Contents, read};
pub use writer::{Medium, Writer};
