//! Bars for the work that each function gained, to the right of 0, and lost, to its left.

use serde::Serialize;

use super::scale::rounded;
use crate::compare::estimate::extent;
use crate::explanation::{Line, Section};
use crate::render::document::Tone;
use crate::render::explanation::{self, top_functions};

#[derive(Serialize)]
pub struct Gains<'a> {
    has_two_sides: bool,
    titles: [&'a str; 2],
    unit: &'a str,
    /// Like each bar's start and width, in percent of the axis.
    zero: f64,
    bars: Vec<Bar<'a>>,
}

#[derive(Serialize)]
struct Bar<'a> {
    name: &'a str,
    remark: String,
    /// Of the baseline, of the variant, and the difference.
    figures: [String; 3],
    share: String,
    tone: Tone,
    start: f64,
    width: f64,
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
        let bar = |line: &'a Line| Bar {
            name: &line.name,
            remark: explanation::remark(section, line),
            figures: explanation::figures(section, line),
            share: explanation::share(section, line),
            tone: line.into(),
            start: length(size(line).min(0.0) - low),
            width: length(size(line).abs()),
        };
        let bars: Vec<_> = lines.into_iter().map(bar).collect();
        (!bars.is_empty()).then(|| Self {
            has_two_sides: !section.is_alone(),
            titles: explanation::titles(section),
            unit: &section.total.unit,
            zero: length(-low),
            bars,
        })
    }
}
