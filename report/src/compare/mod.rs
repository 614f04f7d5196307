//! What changed, and how surely.
