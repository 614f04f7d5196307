//! Luck of the default's one exact boot, which every switch would be billed for.
//!
//! A boot can keep one state for all its draws, such as a kernel thread that runs within each. Its sign is
//! that several switches seem to save the very same.

use crate::compare::refills::LARGEST_DOUBTED;
use crate::compare::{Interval, Row, Verdict, WhyInconclusive};
use crate::group;

/// So many switches hardly remove the same work and no other.
const FEWEST_ALIKE: usize = 3;
/// As a fraction of the count.
const ALIKE: f64 = 0.0002;

/// Takes back each verdict that would not hold without such luck. Its interval then covers both ratios.
/// `threshold` is a fraction.
pub fn doubt(rows: &mut [Row], threshold: f64) {
    let counted = (rows.iter_mut()).filter(|row| row.is_counted() && row.has_changed());
    for rows in group::by_key(counted.map(|row| (row.metric.name(), row))).into_values() {
        let mut ratios = Vec::from_iter(rows.iter().filter_map(|row| row.ratio));
        ratios.retain(|ratio| (ratio - 1.0).abs() <= LARGEST_DOUBTED);
        ratios.sort_by(f64::total_cmp);
        let mut runs = ratios.windows(FEWEST_ALIKE);
        let Some(&[luck, ..]) = runs.find(|run| run[FEWEST_ALIKE - 1] - run[0] <= ALIKE) else {
            continue;
        };
        for row in rows {
            if row
                .ratio
                .is_some_and(|ratio| (ratio / luck - 1.0).abs() <= threshold)
            {
                (row.verdict, row.obstacle) = (Verdict::Inconclusive, Some(WhyInconclusive::Noise));
            }
            row.interval = row.interval.map(|Interval { low, high }| Interval {
                low: low.min(low / luck),
                high: high.max(high / luck),
            });
        }
    }
}
