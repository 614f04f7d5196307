//! Tests modelled on the twelve phases of bonnie++ 1.97.
//!
//! Each phase repeats until time is up, so none can be too fast to report. What the original does
//! between its phases is untimed here too.

mod common;
mod data;
mod files;
mod seeks;
mod sequential;

use crate::spec::Spec;

pub fn tests() -> Vec<Spec> {
    [sequential::TESTS, seeks::TESTS, files::TESTS].concat()
}
