//! A differential flame graph: each call path as wide as its work, and coloured by how that changed.

use serde::Serialize;

use super::scale::rounded;
use crate::explanation::{Place, Section};
use crate::render::document::Tone;
use crate::words::{signed, value};

/// A path with less than this share of the work is drawn as part of its caller, unless it changed
/// by `LEAST_CHANGE` of all that did.
const LEAST_WIDTH: f64 = 0.01;
const LEAST_CHANGE: f64 = 0.05;
/// In percent: how strong the colour is of a path that came or went, and of one that hardly changed.
const STRENGTHS: (f64, f64) = (70.0, 12.0);

/// The boxes in the order of the page, each caller before its callees.
#[derive(Serialize)]
pub struct Flames<'a> {
    frames: Vec<Frame<'a>>,
}

#[derive(Serialize)]
struct Frame<'a> {
    name: &'a str,
    figures: String,
    tone: Tone,
    strength: f64,
    /// Its width, and that of the part which no drawn callee covers, in thousandths of the whole.
    width: f64,
    own_width: f64,
    /// How many boxes end after this one, itself included.
    closes: usize,
}

impl<'a> Flames<'a> {
    pub fn new(section: &'a Section) -> Option<Self> {
        let root = &section.paths.as_ref()?.root;
        let gross: f64 = root
            .callees
            .iter()
            .map(|entry| entry.difference().abs())
            .sum();
        let drawing = Drawing {
            unit: &section.total.unit,
            whole: width(root).max(f64::MIN_POSITIVE),
            least_change: (LEAST_CHANGE * gross).max(0.5),
        };
        let mut frames = Vec::new();
        drawing.add(root, &mut frames);
        Some(Self { frames })
    }
}

/// The larger side's, so that a path which is gone still shows.
fn width(place: &Place) -> f64 {
    place.own[0].max(place.own[1]) + place.callees.iter().map(width).sum::<f64>()
}

struct Drawing<'a> {
    unit: &'a str,
    whole: f64,
    least_change: f64,
}

impl Drawing<'_> {
    fn add<'a>(&self, place: &'a Place, frames: &mut Vec<Frame<'a>>) {
        let is_drawn = |callee: &&Place| {
            width(callee) >= LEAST_WIDTH * self.whole
                || callee.difference().abs() >= self.least_change
        };
        let drawn: Vec<_> = place.callees.iter().filter(is_drawn).collect();
        let covered: f64 = drawn.iter().map(|callee| width(callee)).sum();
        let ([old, new], difference) = (place.total, place.difference());
        let part = difference.abs() / old.max(new).max(f64::MIN_POSITIVE);
        frames.push(Frame {
            name: if place.path.is_empty() {
                "all"
            } else {
                place.function()
            },
            figures: format!(
                "{}, from {} to {} {}",
                signed(difference),
                value(old),
                value(new),
                self.unit
            ),
            tone: match difference {
                0.5.. => Tone::Bad,
                ..=-0.5 => Tone::Good,
                _ => Tone::Plain,
            },
            strength: (STRENGTHS.1 + (STRENGTHS.0 - STRENGTHS.1) * part.sqrt()).round(),
            // CSS shares out only a part of the room if the widths add up to less than 1.
            width: rounded(1000.0 * width(place) / self.whole).max(1.0),
            own_width: rounded(1000.0 * (width(place) - covered) / self.whole),
            closes: 0,
        });
        drawn
            .into_iter()
            .for_each(|callee| self.add(callee, frames));
        if let Some(last) = frames.last_mut() {
            last.closes += 1;
        }
    }
}
