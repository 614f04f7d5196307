//! Stacked bars of the mitigations' shares. Negative shares stack leftwards from 0.

use super::scale::{extent, rounded};
use super::{COLOURS, Key};
use crate::attribution::{Attribution, Bill, Share};
use crate::render::attribution::{billed, share_interval, share_percent, total};
use crate::render::words::row_name;

/// The narrowest segment that has room for its name, in percent of the axis.
const ROOM_FOR_A_NAME: f64 = 16.0;

pub struct Bars {
    /// Where the shares are 0 and 100%.
    pub ends: [f64; 2],
    pub bars: Vec<Bar>,
}

pub struct Bar {
    pub test: String,
    pub total: String,
    pub segments: Vec<Segment>,
}

pub struct Segment {
    pub key: Key,
    pub start: f64,
    pub width: f64,
    pub named: bool,
    pub percent: String,
    pub interval: String,
}

impl Bars {
    pub fn new(attribution: &Attribution) -> Self {
        let edges = billed(attribution)
            .flat_map(stacked)
            .flat_map(|(share, from)| [from, from + drawn(share).abs()]);
        let (low, high) = extent(edges.chain([0.0, 100.0])).unwrap_or((0.0, 100.0));
        let length = |percent: f64| rounded(100.0 * percent / (high - low));
        let segment = |(share, from): (&Share, f64)| {
            let switch = attribution
                .switches
                .iter()
                .position(|switch| switch.mitigation == share.mitigation);
            // The first colour is a grey, and is kept for the remainder.
            let colour = switch.map_or(0, |index| 1 + index % (COLOURS - 1));
            let width = length(drawn(share).abs());
            Segment {
                key: Key {
                    name: share.mitigation.clone(),
                    colour,
                },
                start: length(from - low),
                width,
                named: width >= ROOM_FOR_A_NAME,
                percent: share_percent(share.percent),
                interval: share_interval(share),
            }
        };
        let bar = |bill: &Bill| Bar {
            test: row_name(&bill.subject.test, bill.subject.copies),
            total: total(bill),
            segments: stacked(bill).map(segment).collect(),
        };
        Self {
            ends: [length(-low), length(100.0 - low)],
            bars: billed(attribution).map(bar).collect(),
        }
    }
}

/// Each share with its left edge, in percent of the total.
fn stacked(bill: &Bill) -> impl Iterator<Item = (&Share, f64)> {
    let (mut left, mut right) = (0.0, 0.0);
    bill.shares.iter().chain(&bill.remainder).map(move |share| {
        if share.percent < 0.0 {
            left += drawn(share);
            (share, left)
        } else {
            let from = right;
            right += drawn(share);
            (share, from)
        }
    })
}

/// A share of over a hundred totals is a fault in the results, and is drawn no longer than that.
fn drawn(share: &Share) -> f64 {
    share.percent.clamp(-1e4, 1e4)
}
