//! The results CSV and the results JSON, as `collect` writes them.

pub mod csv;
pub mod json;
