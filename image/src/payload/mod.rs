//! Packs payloads.
