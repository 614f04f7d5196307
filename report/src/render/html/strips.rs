//! A small plot for each test, with a dot for every boot.

use super::scale::{extent, rounded};
use super::{Colours, colours};
use crate::compare::{Values, Variant};
use crate::render::words::{self, row_name};

pub struct Card {
    pub title: String,
    pub unit: String,
    /// The values at the two ends of the axis.
    pub ends: [String; 2],
    pub strips: Vec<Strip>,
}

pub struct Strip {
    pub variant: String,
    pub colour: usize,
    pub value: String,
    pub mean: f64,
    /// A position and its tooltip.
    pub dots: Vec<(f64, String)>,
}

pub fn cards(variants: &[Variant], values: &[Values]) -> Vec<Card> {
    let same_axis = |a: &Values, b: &Values| {
        let [a, b] = [a, b].map(|values| {
            (
                &values.subject.test,
                values.subject.copies,
                &values.subject.unit,
            )
        });
        a == b
    };
    let colours = colours(variants);
    values
        .chunk_by(same_axis)
        .map(|sides| card(&colours, sides))
        .collect()
}

fn card(colours: &Colours, sides: &[Values]) -> Card {
    let subject = &sides[0].subject;
    let (low, high) = extent(
        sides
            .iter()
            .flat_map(|side| &side.boots)
            .map(|boot| boot.value),
    )
    .unwrap_or_default();
    let at = |value: f64| {
        let part = Some((value - low) / (high - low)).filter(|part| part.is_finite());
        rounded(3.0 + 94.0 * part.unwrap_or(0.5))
    };
    let strip = |side: &Values| Strip {
        variant: side.variant.clone(),
        colour: colours[side.variant.as_str()],
        value: words::value(side.value),
        mean: at(side.value),
        dots: (side.boots.iter())
            .map(|boot| {
                let machine = boot
                    .machine
                    .as_ref()
                    .map_or(String::new(), |machine| format!(" on {machine}"));
                (
                    at(boot.value),
                    format!(
                        "boot {}{machine}: {} {}",
                        boot.boot, boot.value, subject.unit
                    ),
                )
            })
            .collect(),
    };
    Card {
        title: row_name(&subject.test, subject.copies),
        unit: match subject.better {
            Some(better) => format!("{}, {} is better", subject.unit, better.as_str()),
            None => subject.unit.clone(),
        },
        ends: [low, high].map(words::value),
        strips: sides.iter().map(strip).collect(),
    }
}
