//! Tests modelled on AIM9.

use crate::helper::Helper;
use crate::spec::Spec;

pub const HELPERS: &[Helper] = &[];

pub fn tests() -> Vec<Spec> {
    Vec::new()
}
