//! Why the shares of a test do not add up to its total.

use std::collections::{BTreeMap, BTreeSet};

use bootbench_record::catalogue::EXACT_UNIT;

use super::model::{Attribution, CostBreakdown, Share, Switch};
use crate::explanation::{Explanation, Kind};

/// In percent of the total. A smaller remainder needs no words.
const NOTABLE: f64 = 5.0;
/// A switch is a party to a function's overlap if it removes this much of that overlap.
const LEAST_PART: f64 = 0.25;
/// A cause is named if it accounts for this much of the remainder.
const LEAST_CAUSE: f64 = 0.2;

#[derive(Debug, PartialEq)]
pub enum Cause<'a> {
    /// Counted: each of `mitigations` removes the same work. With none, only all of them together do.
    Work {
        mitigations: Vec<&'a str>,
        instructions: f64,
        /// The largest comes first.
        functions: Vec<&'a str>,
    },
    /// Not counted: the state shows that these switches have an effect in common.
    SharedKey {
        mitigations: Vec<&'a str>,
        key: &'a str,
    },
}

impl CostBreakdown {
    /// The remainder, if it is large and surely not 0.
    pub(crate) fn notable_remainder(&self) -> Option<&Share> {
        self.remainder.as_ref().filter(|remainder| {
            remainder.percent.abs() >= NOTABLE
                && (remainder.interval).is_some_and(|range| range.low * range.high > 0.0)
        })
    }
}

/// The weightiest comes first. Empty if nothing is known.
pub fn causes<'a>(
    attribution: &'a Attribution,
    breakdown: &'a CostBreakdown,
    explanation: &'a Explanation,
) -> Vec<Cause<'a>> {
    let is_billed = |switch: &&Switch| {
        let mut shares = breakdown.shares.iter();
        shares.any(|share| share.mitigation == switch.mitigation)
    };
    let switches = Vec::from_iter(attribution.switches.iter().filter(is_billed));
    let overlaps = (breakdown.remainder.as_ref()).is_some_and(|share| share.percent < 0.0);
    let all_off = attribution.all_off.as_ref();
    let counted = all_off.filter(|_| breakdown.metric.copies == Some(1));
    let savings = |switch: &Switch| {
        let section = explanation.counted(&breakdown.metric.test, &switch.variant)?;
        let lines = section.of_kind(Kind::Function);
        Some(Savings::from_iter(
            lines.map(|line| (line.name.as_str(), -line.difference)),
        ))
    };
    let each: Option<Vec<_>> = (switches.iter())
        .map(|switch| Some((switch.mitigation.as_str(), savings(switch)?)))
        .collect();
    // Instructions account for a remainder of instructions, but not for one of time.
    match counted.and_then(savings).zip(each) {
        Some((all, each)) if breakdown.metric.unit == EXACT_UNIT => by_work(&all, &each, overlaps),
        _ if overlaps => by_state(&switches),
        _ => Vec::new(),
    }
}

/// The instructions that a switch takes out of each function.
type Savings<'a> = BTreeMap<&'a str, f64>;

fn by_work<'a>(
    all: &Savings<'a>,
    each: &[(&'a str, Savings<'a>)],
    overlaps: bool,
) -> Vec<Cause<'a>> {
    let saved = |savings: &Savings, function: &str| savings.get(function).copied().unwrap_or(0.0);
    let every = each.iter().map(|(_, savings)| savings).chain([all]);
    let (mut groups, mut whole) = (BTreeMap::<_, Vec<_>>::new(), 0.0);
    for &function in BTreeSet::from_iter(every.flat_map(Savings::keys)) {
        let singly: f64 = each.iter().map(|(_, own)| saved(own, function)).sum();
        let size = (singly - saved(all, function)) * if overlaps { 1.0 } else { -1.0 };
        whole += size;
        let parties = (each.iter())
            .filter(|(_, own)| overlaps && saved(own, function) >= LEAST_PART * size)
            .map(|(name, _)| *name);
        let parties = Vec::from_iter(parties);
        if size > 0.0 && (!overlaps || parties.len() > 1) {
            groups.entry(parties).or_default().push((function, size));
        }
    }
    let mut causes = Vec::new();
    for (mitigations, mut functions) in groups {
        let instructions: f64 = functions.iter().map(|(_, size)| size).sum();
        functions.sort_by(|a, b| b.1.total_cmp(&a.1));
        let largest = functions[0].1;
        functions.retain(|(_, size)| *size >= largest / 10.0);
        if instructions >= LEAST_CAUSE * whole {
            causes.push((instructions, mitigations, functions));
        }
    }
    causes.sort_by(|a, b| b.0.total_cmp(&a.0));
    let cause = |(instructions, mitigations, functions): (_, _, Vec<(_, _)>)| Cause::Work {
        mitigations,
        instructions,
        functions: functions.into_iter().map(|(name, _)| name).collect(),
    };
    causes.into_iter().map(cause).collect()
}

fn by_state<'a>(switches: &[&'a Switch]) -> Vec<Cause<'a>> {
    let mut by_key = BTreeMap::<_, Vec<_>>::new();
    for switch in switches {
        for change in &switch.changes {
            let changers = by_key.entry(change.key.as_str()).or_default();
            changers.push(switch.mitigation.as_str());
        }
    }
    by_key.retain(|_, mitigations| mitigations.len() > 1);
    let cause = |(key, mitigations)| Cause::SharedKey { mitigations, key };
    by_key.into_iter().map(cause).collect()
}
