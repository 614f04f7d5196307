//! Instruction counts. Their unit of replication is the draw, of which a boot has several.

use bootbench_record::catalogue::EXACT_UNIT;
use bootbench_record::draws::Draws;
use bootbench_results::Measurement;
use statrs::distribution::{ContinuousCDF, FisherSnedecor};

use super::estimate::{Difference, Moments, StandardError};

/// Boots that differ more than their draws would this often have luck of their own.
const UNLIKE_BOOTS: f64 = 0.01;
/// The instructions for each byte with `rep movsq` and with `rep movsb`. Loops lie between the two.
const COPY_PRICES: [f64; 2] = [0.125, 1.0];
/// In instructions a draw: the kernel's work after a draw varies by this much with its ticks.
const UNTIMED_LUCK: f64 = 40_000.0;

/// What one variant counted in one test.
#[derive(Clone, Debug)]
pub struct Count {
    /// The mean of all draws.
    pub value: f64,
    /// The logarithms of the draws, or of the boots if those disagree beyond their draws.
    pub logs: Moments,
    /// Each boot's value and draws. A boot that repeats another tells nothing more, and is left out.
    boots: Vec<(f64, Draws)>,
}

impl Count {
    /// `None` unless all `rows` with a value are counts above 0. The first release stored no draws,
    /// and its counts hold only where all boots agree.
    pub fn of<'a>(rows: impl Iterator<Item = &'a Measurement>) -> Option<Self> {
        let (mut boots, mut lacks_draws) = (Vec::new(), false);
        let without_luck = Draws {
            count: 2,
            ..Draws::default()
        };
        for (row, value) in rows.filter_map(|row| Some((row, row.value?))) {
            if row.unit != EXACT_UNIT || value <= 0.0 {
                return None;
            }
            lacks_draws |= row.draws.is_none();
            boots.push((value, row.draws.unwrap_or(without_luck)));
        }
        let key = |(value, draws): &(f64, Draws)| (value.to_bits(), draws.count, draws.spread_ppm);
        boots.sort_by_key(key);
        boots.dedup_by_key(|boot| key(boot));
        (!boots.is_empty() && (boots.len() == 1 || !lacks_draws)).then(|| Self::pooled(boots))
    }

    fn pooled(boots: Vec<(f64, Draws)>) -> Self {
        let each =
            || (boots.iter()).map(|(value, draws)| (*value, f64::from(draws.count.max(1)), draws));
        let count: f64 = each().map(|(_, count, _)| count).sum();
        // Counting from the first keeps a single boot's value as it is.
        let first = boots[0].0;
        let value = first
            + each()
                .map(|(own, weight, _)| (own - first) * (weight / count))
                .sum::<f64>();
        let within: f64 =
            (each().map(|(_, count, draws)| (count - 1.0) * draws.spread().powi(2))).sum();
        let between: f64 =
            (each().map(|(own, count, _)| count * (own.ln() - value.ln()).powi(2))).sum();
        let logs = match are_alike(boots.len(), count, between, within) {
            true => Moments {
                len: boots
                    .iter()
                    .map(|(_, draws)| draws.count.max(1) as usize)
                    .sum(),
                count,
                mean: value.ln(),
                squares: within + between,
            },
            false => Moments {
                mean: value.ln(),
                ..Moments::of(&Vec::from_iter(each().map(|(own, ..)| own.ln())))
            },
        };
        Self { value, logs, boots }
    }

    /// Whether it says what it rests on, as those of the first release do not.
    pub fn is_drawn(&self) -> bool {
        self.boots.iter().all(|(_, draws)| draws.operations > 0)
    }

    /// Of the value's logarithm. Absent for a single draw.
    pub fn error(&self) -> Option<StandardError> {
        self.logs.error()
    }

    /// The mean of an amount for each operation, if every boot has it.
    fn per_operation(&self, amount: impl Fn(&Draws) -> Option<u64>) -> Option<f64> {
        let (mut sum, mut operations) = (0.0, 0.0);
        for (_, draws) in &self.boots {
            sum += amount(draws)? as f64;
            operations += draws.operations as f64;
        }
        (operations > 0.0).then(|| sum / operations)
    }

    /// Thunks, instructions that copy, copied bytes, and SLOB's instructions.
    fn spelling(&self) -> Option<[f64; 4]> {
        Some([
            self.per_operation(|draws| Some(draws.spelling?.thunks))?,
            self.per_operation(|draws| Some(draws.spelling?.copy_instructions))?,
            self.per_operation(|draws| Some(draws.spelling?.copied_bytes))?,
            self.per_operation(|draws| Some(draws.spelling?.slob_instructions))?,
        ])
    }

    /// How much of the difference to `new` only spells the same work otherwise. `None` if a side
    /// does not say.
    pub fn respelt(&self, new: &Self) -> Option<f64> {
        let [thunks, copying, bytes, slob] = self.spelling()?;
        let [new_thunks, new_copying, new_bytes, new_slob] = new.spelling()?;
        // With none at all on a side, they are the cost of the mitigation or of the allocator.
        let by_luck = |old: f64, new: f64| {
            if old > 0.0 && new > 0.0 {
                new - old
            } else {
                0.0
            }
        };
        let placed = by_luck(thunks, new_thunks) + by_luck(slob, new_slob);
        // More bytes are real work, at whatever price some spelling has for them.
        let [one, other] = COPY_PRICES.map(|price| price * (new_bytes - bytes));
        let more = new_copying - copying;
        let respelt = placed + more - more.clamp(one.min(other), one.max(other));
        Some(respelt).filter(|respelt| new.value - respelt > 0.0)
    }

    /// How much more `new` spent on refilling the allocators' caches, where that can be a boot's own
    /// luck. Several boots a side show such luck themselves.
    pub fn more_refills(&self, new: &Self) -> Option<f64> {
        let refills =
            |count: &Self| count.per_operation(|draws| Some(draws.spelling?.refill_instructions));
        let has_one_boot = self.boots.len().min(new.boots.len()) == 1;
        Some(refills(new)? - refills(self)?).filter(|_| has_one_boot)
    }

    /// The value of `new`, without what is `respelt`.
    pub fn judged_value(&self, new: &Self) -> f64 {
        new.value - self.respelt(new).unwrap_or(0.0)
    }

    /// Of the logarithms, without what is `respelt`. `None` where luck plays no part: no draw
    /// differs from its side's others, or both sides drew the very same.
    pub fn difference(&self, new: &Self) -> Option<Difference> {
        let mean = self.judged_value(new).ln();
        let difference = Difference::of(&[[self.logs, Moments { mean, ..new.logs }]]);
        let drawn = |count: &Self| {
            let each = count.boots.iter();
            Vec::from_iter(each.map(|(value, draws)| (*value, draws.count, draws.spread_ppm)))
        };
        let is_exact =
            drawn(self) == drawn(new) || difference.is_replicated() && !difference.has_spread();
        (!is_exact).then(|| difference.in_boots([self, new].map(|count| count.boots.len())))
    }

    /// Whether the untimed work changed the other way, by at least half of `change`.
    pub fn has_moved(&self, new: &Self, change: f64) -> bool {
        let untimed = |count: &Self| count.per_operation(|draws| Some(draws.untimed));
        let draws_per_operation = new.per_operation(|draws| Some(draws.count.into()));
        let (Some(old), Some(new), Some(share)) =
            (untimed(self), untimed(new), draws_per_operation)
        else {
            return false;
        };
        (old - new) * change.signum() >= (change.abs() / 2.0).max(UNTIMED_LUCK * share)
    }
}

/// Whether `boots` differ no more than their `draws` let expect, by the sums of squares between and within them.
pub fn are_alike(boots: usize, draws: f64, between: f64, within: f64) -> bool {
    let freedoms = [boots as f64 - 1.0, draws - boots as f64];
    let score = (between / freedoms[0]) / (within / freedoms[1]);
    let chance = FisherSnedecor::new(freedoms[0], freedoms[1]);
    boots == 1 || chance.is_ok_and(|chance| score.is_finite() && chance.sf(score) >= UNLIKE_BOOTS)
}
