//! Reads results from any input.
