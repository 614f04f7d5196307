//! Results as they are, for `collect`.
