//! The results partition.
