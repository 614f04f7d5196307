//! Each command against a scripted target, with no boot.
#![allow(clippy::unwrap_used, reason = "a failure here should fail the test")]

mod bench;
mod changes;
mod gates;
mod profiles;
mod protocols;
mod runs;
mod targets;
