//! Each mitigation's share of a test's total cost.

use std::collections::{BTreeMap, HashMap};

use bootbench_record::catalogue::{Better, TestInfo};
use bootbench_results::Results;

use super::model::{CostBreakdown, Share, TotalVerdict};
use super::roles::Roles;
use crate::compare::count::Count;
use crate::compare::estimate::{Moments, StandardError};
use crate::compare::grid::{Grid, TestCase, speed_sign};
use crate::compare::side::Side;
use crate::compare::{Interval, Row, Verdict, judge};

/// A total below this fraction counts as none, even in exact counts, where a timer tick more or
/// less would otherwise be shared out.
const LEAST_TOTAL: f64 = 0.001;

const ALL_OFF: usize = 0;
const DEFAULT: usize = 1;
const FIRST_SWITCH: usize = 2;

pub fn breakdowns(results: &Results, roles: &Roles, catalogue: &[TestInfo]) -> Vec<CostBreakdown> {
    let Some(all_off) = roles.all_off else {
        return Vec::new();
    };
    let mut order = vec![all_off, roles.default];
    order.extend(roles.switches.iter().map(|(index, _)| index));
    let grid = Grid::new(results, &order, catalogue);
    let cases: HashMap<_, _> = grid
        .cases
        .iter()
        .map(|case| ((case.test, case.copies), case))
        .collect();
    let (totals, _) = judge::rows(
        &Grid::new(results, &order[..FIRST_SWITCH], catalogue),
        LEAST_TOTAL,
        judge::Noise::OfItsOwn,
    );
    let mut bills: Vec<_> = (totals.into_iter())
        .filter_map(|row| {
            let case = *cases.get(&(row.metric.test.as_str(), row.metric.copies))?;
            breakdown(row, case, &roles.switches, grid.alpha.now())
        })
        .collect();
    let cost = |breakdown: &CostBreakdown| breakdown.cost.unwrap_or(0.0);
    bills.sort_by(|a, b| a.total.cmp(&b.total).then(cost(b).total_cmp(&cost(a))));
    bills
}

fn breakdown(
    row: Row,
    case: &TestCase,
    switches: &[(usize, &str)],
    alpha: f64,
) -> Option<CostBreakdown> {
    let better = row.metric.better?;
    let cost = row.cost();
    let mut breakdown = CostBreakdown {
        default_value: row.value,
        all_off_value: row.baseline_value,
        cost: cost.map(|(cost, _)| cost),
        cost_interval: cost.and_then(|(_, interval)| interval),
        total: match row.verdict {
            Verdict::Slower => TotalVerdict::Cost,
            Verdict::Faster => TotalVerdict::Gain,
            Verdict::Same | Verdict::Inconclusive => TotalVerdict::Undetected,
            Verdict::Unreplicated => TotalVerdict::Unreplicated,
        },
        shares: Vec::new(),
        remainder: None,
        metric: row.metric,
    };
    if breakdown.total != TotalVerdict::Cost {
        return Some(breakdown);
    }
    let ends = [case.side(ALL_OFF)?, case.side(DEFAULT)?];
    let (names, measured): (Vec<_>, Vec<_>) = (case.sides[FIRST_SWITCH..].iter())
        .filter(|(_, side)| side.is_positive() && case.metric(&[ends[DEFAULT], side]).is_ok())
        .map(|(index, side)| (switches[index - FIRST_SWITCH].1, side))
        .unzip();
    let sides: Vec<_> = ends.into_iter().chain(measured).collect();
    let costs = mean_costs(&sides, better);
    let weights = |weight: &dyn Fn(usize) -> f64| (0..costs.len()).map(weight).collect::<Vec<_>>();
    let saving = |off: usize| weights(&|side| f64::from(side == DEFAULT) - f64::from(side == off));
    let total = saving(ALL_OFF);
    let unexplained = weights(&|side| match side {
        ALL_OFF => -1.0,
        DEFAULT => 1.0 - names.len() as f64,
        _ => 1.0,
    });
    breakdown.remainder = share("remainder", &unexplained, &total, &costs, alpha);
    if breakdown.remainder.is_none() {
        breakdown.total = TotalVerdict::Undetected;
    }
    breakdown.shares = (names.iter().zip(FIRST_SWITCH..))
        .filter_map(|(name, side)| share(name, &saving(side), &total, &costs, alpha))
        .collect();
    breakdown
        .shares
        .sort_by(|a, b| b.percent.total_cmp(&a.percent));
    Some(breakdown)
}

struct MeanCost {
    mean: f64,
    /// Absent for a single timed boot.
    error: Option<StandardError>,
}

/// Costs are in proportion to time per operation, so that their differences add. Where machines
/// ran every side, each machine's own speed is divided out and other machines are not used.
fn mean_costs(sides: &[&Side], better: Better) -> Vec<MeanCost> {
    let cost = |value: f64| value.powf(-speed_sign(better));
    let counts: Option<Vec<_>> = sides.iter().map(|side| side.count.as_ref()).collect();
    if let Some(counts) = counts {
        let mean_cost = |count: &Count| {
            // As the total is judged: without what only spells the first side's work otherwise.
            let mean = cost(counts[0].judged_value(count));
            let error = count.error().map(|error| StandardError {
                size: error.size * mean,
                ..error
            });
            MeanCost { mean, error }
        };
        return counts.iter().copied().map(mean_cost).collect();
    }
    let mut by_machine: BTreeMap<_, Vec<Vec<f64>>> = BTreeMap::new();
    let mut together = vec![Vec::new(); sides.len()];
    for (index, side) in sides.iter().enumerate() {
        for point in &side.points {
            let machine = by_machine.entry(&point.boot.machine);
            machine.or_insert_with(|| vec![Vec::new(); sides.len()])[index].push(cost(point.value));
            together[index].push(cost(point.value));
        }
    }
    let mut machines = Vec::from_iter(by_machine.into_values());
    machines.retain(|costs| !costs.iter().any(Vec::is_empty));
    if machines.is_empty() {
        machines.push(together);
    }
    let mut pooled = vec![Vec::new(); sides.len()];
    for costs in &machines {
        let logs: Vec<_> = costs
            .iter()
            .map(|side| Moments::of(side).mean.ln())
            .collect();
        let level = Moments::of(&logs).mean.exp();
        for (pool, side) in pooled.iter_mut().zip(costs) {
            pool.extend(side.iter().map(|cost| cost / level));
        }
    }
    // The machines' levels came out of the same boots, and took some of their scatter with them.
    let freedom: f64 = pooled.iter().map(|side| side.len() as f64 - 1.0).sum();
    let kept = 1.0 - (machines.len() as f64 - 1.0) / freedom.max(1.0);
    (pooled.iter().map(|side| Moments::of(side)))
        .map(|moments| MeanCost {
            mean: moments.mean,
            error: moments.error().map(|error| StandardError {
                size: error.size / kept.sqrt(),
                freedom: error.freedom * kept,
            }),
        })
        .collect()
}

/// The quotient of two weighted sums of the costs. Absent unless the whole is above 0.
fn share(name: &str, part: &[f64], whole: &[f64], costs: &[MeanCost], alpha: f64) -> Option<Share> {
    let sum = |weights: &[f64]| {
        weights
            .iter()
            .zip(costs)
            .map(|(weight, cost)| weight * cost.mean)
            .sum::<f64>()
    };
    let sums = [sum(part), sum(whole)];
    let percent =
        Some(100.0 * sums[0] / sums[1]).filter(|percent| sums[1] > 0.0 && percent.is_finite())?;
    let errors: Option<Vec<_>> = (part.iter().zip(whole).zip(costs))
        .filter(|((part, whole), _)| **part != 0.0 || **whole != 0.0)
        .map(|((part, whole), cost)| Some(([*part, *whole], cost.error?)))
        .collect();
    let interval = errors.and_then(|errors| fieller(sums, &errors, alpha));
    Some(Share {
        mitigation: name.into(),
        percent,
        interval,
    })
}

/// In percent: every q for which `part - q * whole` is not significantly far from 0. `errors` are
/// those of the independent means, each with its weights in the part and in the whole.
fn fieller(
    [part, whole]: [f64; 2],
    errors: &[([f64; 2], StandardError)],
    alpha: f64,
) -> Option<Interval> {
    if errors.iter().all(|(_, error)| error.size == 0.0) {
        return Some(Interval::point(100.0 * part / whole));
    }
    let terms: Vec<_> = (errors.iter())
        .map(|(weights, error)| StandardError {
            size: (weights[0] - part / whole * weights[1]).abs() * error.size,
            ..*error
        })
        .collect();
    let critical = StandardError::of_sum(&terms).critical(alpha).powi(2);
    let doubt = |a: usize, b: usize| {
        critical
            * errors
                .iter()
                .map(|(weights, error)| weights[a] * weights[b] * error.size.powi(2))
                .sum::<f64>()
    };
    let (square, linear, constant) = (
        whole * whole - doubt(1, 1),
        part * whole - doubt(0, 1),
        part * part - doubt(0, 0),
    );
    let root = (linear * linear - square * constant).max(0.0).sqrt();
    let [low, high] = [linear - root, linear + root].map(|bound| 100.0 * bound / square);
    (square > 0.0 && low.is_finite() && high.is_finite()).then_some(Interval { low, high })
}
