//! An attribution as a price list.

use bootbench_record::catalogue::EXACT_UNIT;
use bootbench_record::folder::shell_line;
use bootbench_record::inside::Inside;
use bootbench_record::switches::hardening::{INIT_ON_ALLOC, INIT_ON_FREE};

use super::changes_brief::fine_growth;
use super::document::{Block, Cell, Finding, Tone, memory_note};
use super::next_steps::NextSteps;
use super::prices::{self, Figure, Prices};
use crate::attribution::{Attribution, Price};
use crate::compare::Verdict;
use crate::words::count;
use crate::{group, words};

/// How many switches the finding names.
const SWITCHES_NAMED: usize = 3;

pub fn list(attribution: &Attribution) -> Prices {
    let lines = group::in_order(attribution.prices.iter().map(|own| (&own.variant, own)));
    let lines = lines.into_iter().map(|prices| {
        let name = match attribution.is_of_all(prices[0]) {
            true => "(all)".into(),
            false => prices[0].mitigation.clone(),
        };
        (name, prices.into_iter().map(figure).collect())
    });
    Prices::new("switch", &Vec::from_iter(lines))
}

fn figure(price: &Price) -> Figure<'_> {
    Figure {
        metric: &price.metric,
        verdict: price.verdict,
        size: price.cost.ln().abs(),
        text: fine_growth(price.cost),
    }
}

/// Without the points on switches that are not billed.
pub fn finding(attribution: &Attribution) -> Finding {
    let billed = (attribution.switches.iter()).filter(|switch| switch.effect.is_billed());
    let billed = billed.count();
    let place = match attribution.inside() {
        Inside::Bare => String::new(),
        inside => format!(" inside a {}", inside.as_str()),
    };
    let dearest = attribution.dearest_of_each();
    let has = |verdict| attribution.prices.iter().any(|own| own.verdict == verdict);
    let headline: String = match dearest.len() {
        _ if attribution.prices.is_empty() && billed > 0 => {
            "No test has results with a switch both on and off, so nothing can be billed.".into()
        }
        _ if billed == 0 => "No switch can be billed.".into(),
        0 if has(Verdict::Unreplicated) => {
            "A single boot cannot tell a cost from noise, so nothing is billed.".into()
        }
        0 if has(Verdict::Inconclusive) => {
            format!("No single switch's cost{place} can be told from noise.")
        }
        0 => format!("No single switch has a measurable cost{place}."),
        1 => format!("1 switch of {billed} has a measurable cost{place}."),
        costly => format!("{costly} switches of {billed} have a measurable cost{place}."),
    };
    let point = |prices: &Vec<&Price>| {
        let (
            Price {
                metric,
                cost,
                mitigation,
                ..
            },
            others,
        ) = (prices[0], prices.len() - 1);
        let more = (others > 0).then(|| format!(", and less in {}", count(others, "other test")));
        Tone::Bad.of(format!(
            "{mitigation} costs {} in {}{}{}",
            fine_growth(*cost),
            metric.name(),
            memory_note(metric),
            more.unwrap_or_default()
        ))
    };
    Finding {
        headline: headline.into(),
        points: (dearest.iter().take(SWITCHES_NAMED).map(point))
            .chain(undecided(&attribution.prices))
            .collect(),
    }
}

/// What to do, if most prices are lost in noise.
fn undecided(prices: &[Price]) -> Option<Cell> {
    let is_open = |price: &&Price| price.verdict == Verdict::Inconclusive;
    let (open, all) = (prices.iter().filter(is_open).count(), prices.len());
    let remedy = match prices.iter().all(is_counted) {
        true => "raise --boots or --threshold",
        false => "raise --boots, choose fewer --tests, or count with --accel icount",
    };
    (2 * open > all)
        .then(|| Tone::Doubtful.of(format!("{open} of {all} prices are undecided: {remedy}")))
}

fn is_counted(price: &Price) -> bool {
    price.metric.unit == EXACT_UNIT
}

/// How to read the list.
pub fn caption(attribution: &Attribution) -> String {
    let mut remarks = vec![
        "A price is how much more an operation takes with a switch on than with that one alone off.".into(),
        prices::marks(attribution.threshold_percent),
    ];
    let is_billed = |name: &str| attribution.prices.iter().any(|own| own.mitigation == name);
    if is_billed(INIT_ON_ALLOC.name) && is_billed(INIT_ON_FREE.name) {
        remarks.push("Pages that init_on_free has cleared are not cleared again, so it and init_on_alloc hide part of each other's price.".into());
    }
    remarks.extend(worst_sum(attribution));
    remarks.extend(
        attribution
            .prices
            .iter()
            .any(is_counted)
            .then(|| prices::CACHES.into()),
    );
    remarks.join(" ")
}

/// Names the test in which the single switches save least like all together.
fn worst_sum(attribution: &Attribution) -> Option<String> {
    let uneven = attribution.billed().filter_map(|bill| {
        let remainder = bill.notable_remainder()?.percent;
        // In percent of the default's cost.
        let size = (remainder * (1.0 - bill.cost?.recip())).abs();
        (size > attribution.threshold_percent).then_some((size, bill, remainder))
    });
    let uneven = Vec::from_iter(uneven);
    let (_, bill, remainder) = uneven.iter().max_by(|a, b| a.0.total_cmp(&b.0))?;
    Some(format!(
        "The switches interact in {}: in {}, what they save singly adds up to {} of what all save.",
        count(uneven.len(), "test"),
        bill.metric.name(),
        words::percent(100.0 - remainder),
    ))
}

/// What follows the list in a terminal or on a page. Nothing if there is no list.
pub fn closing(attribution: &Attribution, next_steps: &NextSteps) -> Vec<Block> {
    match attribution.prices.iter().any(|price| price.weight() != 0.0) {
        true => prices::closing(
            caption(attribution),
            next_steps.to_time.as_deref().map(shell_line),
        ),
        false => Vec::new(),
    }
}
