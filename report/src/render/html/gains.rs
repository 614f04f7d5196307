//! Bars for the work that each function gained, to the right of 0, and lost, to its left.

use super::scale::rounded;
use crate::compare::estimate::extent;
use crate::explanation::{Line, Section};
use crate::render::explanation::top_functions;

pub struct Gains<'a> {
    pub section: &'a Section,
    /// Like each bar's start and width, in percent of the axis.
    pub zero: f64,
    pub bars: Vec<(&'a Line, f64, f64)>,
}

impl<'a> Gains<'a> {
    pub fn new(section: &'a Section, top: usize) -> Option<Self> {
        let lines = top_functions(section, top);
        let size = |line: &Line| {
            if section.is_alone() {
                line.value
            } else {
                line.difference
            }
        };
        let (low, high) = extent(lines.iter().map(|line| size(line)).chain([0.0]))?;
        let length = |size: f64| rounded(100.0 * size / (high - low).max(f64::MIN_POSITIVE));
        let bar = |line| {
            (
                line,
                length(size(line).min(0.0) - low),
                length(size(line).abs()),
            )
        };
        let bars: Vec<_> = lines.into_iter().map(bar).collect();
        (!bars.is_empty()).then(|| Self {
            section,
            zero: length(-low),
            bars,
        })
    }
}
