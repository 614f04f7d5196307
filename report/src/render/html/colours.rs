//! Colours, as the numbers of the style sheet's classes.

use std::collections::HashMap;

use crate::compare::Variant;

/// How many colours the style sheet has for series.
pub const COLOURS: usize = 8;

/// A variant has the same colour in every plot.
pub fn colours(variants: &[Variant]) -> Colours<'_> {
    let names = variants.iter().map(|variant| variant.name.as_str());
    names.zip((0..COLOURS).cycle()).collect()
}

pub type Colours<'a> = HashMap<&'a str, usize>;
