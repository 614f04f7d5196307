//! Means, their standard errors, and Student's distribution.

use statrs::distribution::{ContinuousCDF, StudentsT};

const ALPHA: f64 = 0.05;
/// Less spread than this, among logarithms, is rounding error.
pub const NO_SPREAD: f64 = 1e-12;
/// A ratio of 1.02 is not further from 1 than 2%, whatever binary fractions make of it.
pub const ROUNDING: f64 = 1e-12;

/// How much chance of a false alarm a comparison may take.
#[derive(Clone, Copy, Debug)]
pub struct Alpha {
    /// The boots a side at which a budgeted run first looked at its results.
    pub first_look: Option<u32>,
    pub boots: u32,
}

impl Alpha {
    pub fn now(self) -> f64 {
        self.at(self.boots)
    }

    /// A budgeted run looks after every block. Its first look spends half of the 5%, and the
    /// later ones a series that sums to the other half, however long the run goes on.
    pub fn at(self, boots: u32) -> f64 {
        let Some(first) = self.first_look.map(|first| f64::from(first.max(1))) else {
            return ALPHA;
        };
        let boots = f64::from(boots);
        if boots <= first {
            ALPHA / 2.0
        } else {
            ALPHA / 2.0 * first / (boots * (boots - 1.0))
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Moments {
    pub len: usize,
    /// `len`, for arithmetic.
    pub count: f64,
    pub mean: f64,
    /// The sum of squared distances from the mean.
    pub squares: f64,
}

impl Moments {
    /// `values` is not empty.
    pub fn of(values: &[f64]) -> Self {
        let count = values.len() as f64;
        // Counting from the first value keeps the mean of equal values exact; halves cannot overflow.
        let origin = values.first().copied().unwrap_or_default();
        let half_step = |value: &f64| (value / 2.0 - origin / 2.0) / count;
        let half_way: f64 = values.iter().map(half_step).sum();
        let mean = (origin + half_way + half_way).clamp(f64::MIN, f64::MAX);
        let squares = values.iter().map(|value| (value - mean).powi(2)).sum();
        Self {
            len: values.len(),
            count,
            mean,
            squares,
        }
    }

    /// Of the values of both.
    pub fn with(self, other: Self) -> Self {
        let (count, step) = (self.count + other.count, other.mean - self.mean);
        Self {
            len: self.len.saturating_add(other.len),
            count,
            mean: self.mean + step * (other.count / count),
            squares: self.squares + other.squares + step.powi(2) * self.count * other.count / count,
        }
    }

    /// Of the mean. Absent for a single value.
    pub fn error(self) -> Option<StandardError> {
        let freedom = self.count - 1.0;
        (freedom > 0.0).then(|| StandardError {
            size: (self.squares / freedom / self.count).sqrt(),
            freedom,
        })
    }
}

#[derive(Clone, Copy, Debug)]
pub struct StandardError {
    pub size: f64,
    /// Degrees of freedom.
    pub freedom: f64,
}

impl StandardError {
    /// Of a sum of independent terms, by Welch and Satterthwaite.
    pub fn of_sum(terms: &[Self]) -> Self {
        let variance: f64 = terms.iter().map(|term| term.size.powi(2)).sum();
        let weight = |term: &Self| (term.size.powi(2) / variance).powi(2) / term.freedom;
        Self {
            size: variance.sqrt(),
            freedom: if variance > 0.0 {
                terms.iter().map(weight).sum::<f64>().recip()
            } else {
                1.0
            },
        }
    }

    fn distribution(self) -> Option<StudentsT> {
        // Past the upper limit the distribution no longer changes, and its inverse loses accuracy.
        StudentsT::new(0.0, 1.0, self.freedom.clamp(1.0, 1e4)).ok()
    }

    /// The chance of missing the truth by `distance` or more, either way.
    pub fn p_value(self, distance: f64) -> f64 {
        let score = distance.abs() / self.size;
        let distribution = self.distribution().filter(|_| !score.is_nan());
        distribution.map_or(1.0, |distribution| 2.0 * distribution.sf(score))
    }

    /// How many standard errors are exceeded with the chance `alpha`.
    pub fn critical(self, alpha: f64) -> f64 {
        self.distribution().map_or(f64::INFINITY, |distribution| {
            -distribution.inverse_cdf(alpha / 2.0)
        })
    }

    pub fn margin(self, alpha: f64) -> f64 {
        self.size * self.critical(alpha)
    }
}

/// The logarithms of what one machine, or one pair of boots in turns, measured on each side.
pub type Stratum = [Moments; 2];

/// `values` is not empty.
pub fn median(values: &mut [f64]) -> f64 {
    values.sort_by(f64::total_cmp);
    values[(values.len() - 1) / 2].midpoint(values[values.len() / 2])
}

/// The least and the greatest.
pub fn extent(values: impl IntoIterator<Item = f64>) -> Option<(f64, f64)> {
    (values.into_iter().map(|value| (value, value))).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
}

/// The value that stands for several boots in every report: their geometric mean, or their
/// arithmetic mean if one is not above 0. `values` is not empty.
pub fn typical(values: &[f64]) -> f64 {
    // Equal values must come back as they are, which the way through logarithms does not promise.
    if values.iter().any(|&value| value <= 0.0) || values.iter().all(|&value| value == values[0]) {
        return Moments::of(values).mean;
    }
    let logs: Vec<_> = values.iter().map(|value| value.ln()).collect();
    Moments::of(&logs).mean.exp().min(f64::MAX)
}

/// How far a variant's mean lies from the baseline's.
#[derive(Clone, Debug)]
pub struct Difference {
    /// The baseline's, then the variant's.
    pub means: [f64; 2],
    pub counts: [usize; 2],
    /// Each stratum is one boot a side.
    paired: bool,
    /// How many values each boot adds: 1, or the draws of an instruction count.
    values_per_boot: f64,
    /// Rival estimates, of which the most cautious counts. Empty if a side has one boot.
    errors: Vec<StandardError>,
}

impl Difference {
    pub fn of(cells: &[Stratum]) -> Self {
        let weight = |[old, new]: &[Moments; 2]| old.count * new.count / (old.count + new.count);
        let total: f64 = cells.iter().map(weight).sum();
        let means = [0, 1].map(|side| {
            cells
                .iter()
                .map(|cell| weight(cell) / total * cell[side].mean)
                .sum::<f64>()
        });
        let counts = [0, 1].map(|side| cells.iter().map(|cell| cell[side].len).sum::<usize>());
        let mut errors = Vec::new();
        if counts.iter().all(|&count| count > 1) {
            // Least squares, with a level for each machine and one difference for them all.
            let unexplained = |cell @ [old, new]: &[Moments; 2]| {
                let disagreement = (new.mean - old.mean) - (means[1] - means[0]);
                old.squares + new.squares + weight(cell) * disagreement.powi(2)
            };
            let freedom = (counts[0] + counts[1] - cells.len() - 1) as f64;
            let size = (cells.iter().map(unexplained).sum::<f64>() / freedom / total).sqrt();
            errors.push(StandardError { size, freedom });
            // Welch's test allows for a side that is noisier. Alone, it would trust two boots
            // that agree by luck, when the other side has many.
            if let [cell] = cells {
                let sides: Vec<_> = cell.iter().filter_map(|side| side.error()).collect();
                errors.push(StandardError::of_sum(&sides));
            }
        }
        Self {
            means,
            counts,
            paired: counts == [cells.len(); 2],
            values_per_boot: 1.0,
            errors,
        }
    }

    /// The values were draws, from this many boots on each side.
    pub fn in_boots(self, counts: [usize; 2]) -> Self {
        let [values, boots] = [self.counts, counts].map(|[old, new]| (old + new) as f64);
        Self {
            counts,
            values_per_boot: values / boots,
            ..self
        }
    }

    pub fn size(&self) -> f64 {
        self.means[1] - self.means[0]
    }

    pub fn is_replicated(&self) -> bool {
        !self.errors.is_empty()
    }

    pub fn has_spread(&self) -> bool {
        self.errors.iter().any(|error| error.size > NO_SPREAD)
    }

    /// The rival that gives the widest interval.
    pub fn cautious_error(&self) -> Option<StandardError> {
        let errors = self.errors.iter().copied();
        errors.max_by(|a, b| a.margin(ALPHA).total_cmp(&b.margin(ALPHA)))
    }

    pub fn set_error(&mut self, error: StandardError) {
        self.errors = vec![error];
    }

    pub fn p_value(&self) -> f64 {
        self.errors
            .iter()
            .map(|error| error.p_value(self.size()))
            .fold(0.0, f64::max)
    }

    pub fn margin(&self, alpha: f64) -> f64 {
        self.errors
            .iter()
            .map(|error| error.margin(alpha))
            .fold(0.0, f64::max)
    }

    /// The error to expect from `boots` a side, if they are as noisy as these.
    pub fn error_with(&self, boots: u32) -> StandardError {
        let [old, new] = self.counts.map(|count| count as f64);
        let size = self
            .errors
            .iter()
            .map(|error| error.size)
            .fold(0.0, f64::max);
        let boots = f64::from(boots);
        StandardError {
            size: size * (2.0 / boots / (old.recip() + new.recip())).sqrt(),
            freedom: if self.paired {
                boots - 1.0
            } else {
                2.0 * boots * self.values_per_boot - 2.0
            },
        }
    }
}

/// Holm's correction. The result is in the order of `p_values`.
pub fn holm(p_values: &[f64]) -> Vec<f64> {
    let mut order: Vec<_> = (0..p_values.len()).collect();
    order.sort_by(|&a, &b| p_values[a].total_cmp(&p_values[b]));
    let mut corrected = vec![1.0; order.len()];
    let mut floor = 0.0_f64;
    for (rank, &index) in order.iter().enumerate() {
        floor = floor.max(p_values[index] * (order.len() - rank) as f64);
        corrected[index] = floor.min(1.0);
    }
    corrected
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn critical_values_match_the_tables_and_invert_the_tail() {
        let error = |freedom| StandardError { size: 1.0, freedom };
        for (freedom, expected) in [(1.0, 12.7062), (4.0, 2.7764), (30.0, 2.0423), (1e9, 1.9602)] {
            assert!(
                (error(freedom).critical(0.05) - expected).abs() < 1e-3,
                "{freedom}"
            );
        }
        for freedom in [1.0, 1.3, 2.0, 7.7, 100.0, 3000.0, 1e6] {
            for alpha in [0.05, 1e-3, 1e-6] {
                let tail = error(freedom).p_value(error(freedom).critical(alpha));
                assert!(
                    (tail / alpha - 1.0).abs() < 1e-3,
                    "{freedom} {alpha} {tail}"
                );
            }
        }
    }

    #[test]
    fn holm_steps_down_and_never_reorders() {
        assert_eq!(
            holm(&[0.25, 0.0625, 0.75, 0.078125]),
            [0.5, 0.25, 0.75, 0.25]
        );
    }

    #[test]
    fn all_looks_together_spend_no_more_than_alpha() {
        for first in [1, 2, 5, 40] {
            let alpha = Alpha {
                first_look: Some(first),
                boots: first,
            };
            let spent: f64 = (first..100_000).map(|boots| alpha.at(boots)).sum();
            assert!(0.0499 < spent && spent <= ALPHA, "{spent}");
        }
    }
}
