//! What each switch costs each test, with all the others on.

use bootbench_results::Results;

use super::model::{Price, Switch};
use super::roles::Roles;
use crate::compare::grid::Grid;
use crate::compare::judge::{self, Noise};
use crate::compare::{Interval, Options, Row, Verdict};
use crate::group;

/// Each variant of `roles` against the default.
pub fn rows(results: &Results, roles: &Roles, options: &Options) -> Vec<Row> {
    let singles = roles.switches.iter().map(|(index, _)| *index);
    let order = Vec::from_iter(
        [roles.default]
            .into_iter()
            .chain(singles)
            .chain(roles.all_off),
    );
    let grid = Grid::new(results, &order, options.catalogue);
    judge::rows(&grid, options.threshold / 100.0, Noise::OfAllVariants).0
}

/// The dearest switch comes first, and `all_off` last.
pub fn of(rows: &[Row], switches: &[Switch], all_off: Option<&Switch>) -> Vec<Price> {
    let by_variant = group::by_key(rows.iter().map(|row| (&row.variant, row)));
    let prices_of = |switch: &Switch| {
        let rows = by_variant.get(&switch.variant).into_iter().flatten();
        let billed = rows.filter(|_| switch.effect.is_billed());
        let mut prices = Vec::from_iter(billed.filter_map(|row| price(row, switch)));
        prices.sort_by(|a, b| b.weight().total_cmp(&a.weight()));
        prices
    };
    let mut lines = Vec::from_iter(switches.iter().map(prices_of));
    let sum = |line: &Vec<Price>| line.iter().map(Price::weight).sum::<f64>();
    lines.sort_by(|a, b| sum(b).total_cmp(&sum(a)));
    lines.extend(all_off.map(prices_of));
    lines.concat()
}

/// The row is of turning it off, and the price of having it on.
fn price(row: &Row, switch: &Switch) -> Option<Price> {
    let (cost, interval) = row
        .cost()
        .filter(|(cost, _)| cost.is_normal() && *cost > 0.0)?;
    let is_finite = |range: &Interval| range.low.is_finite() && range.high.is_finite();
    Some(Price {
        metric: row.metric.clone(),
        mitigation: switch.mitigation.clone(),
        variant: switch.variant.clone(),
        cost: cost.recip(),
        interval: interval.map(Interval::inverse).filter(is_finite),
        verdict: match row.verdict {
            Verdict::Faster => Verdict::Slower,
            // With the switch on, the work has only left the count.
            Verdict::Slower if row.moved => Verdict::Inconclusive,
            Verdict::Slower => Verdict::Faster,
            other => other,
        },
    })
}
