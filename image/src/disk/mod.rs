//! Images for real machines.
