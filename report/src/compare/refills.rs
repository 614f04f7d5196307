//! A count's change that may lie in what earlier work left in the kernel's allocators.
//!
//! All draws of a boot find about the same there, so their spread does not show that luck. It decides
//! only how often the allocators refill their caches, and those instructions are counted apart.

use super::model::{Interval, Row, Verdict, WhyInconclusive};

/// A larger change is taken as real, wherever it lies: `slub_debug` makes every allocation a refill.
const LARGEST_DOUBTED: f64 = 0.1;

/// Takes a verdict back that would not hold without `more_refills`, which is in the row's unit. The
/// interval then covers the ratio without them too. `threshold` is a fraction.
pub fn doubt(row: &mut Row, more_refills: f64, threshold: f64) {
    let (Some(ratio), Some(interval), Verdict::Slower | Verdict::Faster) =
        (row.ratio, row.interval, row.verdict)
    else {
        return;
    };
    let shift = (more_refills / row.baseline_value).clamp(-LARGEST_DOUBTED, LARGEST_DOUBTED);
    let way = (ratio - 1.0).signum();
    let nearest_end = if way > 0.0 {
        interval.low
    } else {
        interval.high
    };
    let still_holds =
        way * (ratio - shift - 1.0) > threshold && way * (nearest_end - shift - 1.0) > 0.0;
    if still_holds || (ratio - 1.0).abs() > LARGEST_DOUBTED {
        return;
    }
    row.verdict = Verdict::Inconclusive;
    row.obstacle = Some(WhyInconclusive::Noise);
    row.p_value = None;
    row.interval = Some(Interval {
        low: interval.low.min(interval.low - shift),
        high: interval.high.max(interval.high - shift),
    });
}
