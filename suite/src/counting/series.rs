//! When a test has been drawn often enough.

use bootbench_record::draws::Draws;

/// Two would give an interval that is six times as wide.
pub const FEWEST_DRAWS: usize = 3;
/// The spread of fewer draws is known too poorly to find a small change among many rows.
const FEWEST_UNEQUAL_DRAWS: usize = 6;
/// Draws that agree as closely as this differ by a few instructions in all.
const EQUAL: f64 = 0.0002;
/// A count that will stay this many times above the wanted error decides nothing near it.
const HOPELESS: f64 = 2.0;

pub struct Goal {
    /// The standard error of the mean, as a fraction of it.
    pub error: f64,
    /// However well they agree.
    pub least_draws: usize,
    /// Once the draws have taken this many, they go on only if that can bring the error near the goal.
    pub usual_instructions: u64,
    /// Beyond `FEWEST_DRAWS`, no draw begins once all together have taken this many instructions.
    pub most_instructions: u64,
}

/// Each draw's figure, and what they have cost.
#[derive(Default)]
pub struct Series {
    pub values: Vec<f64>,
    instructions: u64,
}

impl Series {
    /// `instructions` includes the draw's set-up.
    pub fn add(&mut self, value: f64, instructions: u64) {
        self.values.push(value);
        self.instructions = self.instructions.saturating_add(instructions);
    }

    pub fn is_enough_for(&self, goal: &Goal) -> bool {
        let count = self.values.len();
        if count < FEWEST_DRAWS {
            return false;
        }
        let spread = Draws::of(&self.values, 0).1.spread();
        let error = spread / (count as f64).sqrt();
        let is_costly = self.instructions >= goal.usual_instructions;
        let agreement = if is_costly { goal.error } else { EQUAL };
        let is_known = count >= goal.least_draws
            && (count >= FEWEST_UNEQUAL_DRAWS || spread <= agreement)
            && error <= goal.error;
        let spent = self.instructions as f64 / goal.most_instructions as f64;
        let is_hopeless = is_costly && error * spent.sqrt() > HOPELESS * goal.error;
        is_known || is_hopeless || spent >= 1.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Of a test that takes 10 instructions a draw, and gives these figures in turn.
    fn draws(figures: &[f64], least_draws: usize, most_instructions: u64) -> usize {
        let goal = Goal {
            error: 0.001,
            least_draws,
            usual_instructions: most_instructions / 4,
            most_instructions,
        };
        let mut series = Series::default();
        while !series.is_enough_for(&goal) {
            series.add(figures[series.values.len() % figures.len()], 10);
        }
        series.values.len()
    }

    #[test]
    fn draws_go_where_the_luck_is() {
        assert_eq!(draws(&[100.0], 0, 10_000), FEWEST_DRAWS);
        assert_eq!(draws(&[100.0], 12, 10_000), 12);
        assert_eq!(draws(&[100.0, 100.1], 0, 100), FEWEST_DRAWS);
        assert_eq!(draws(&[100.0, 100.1], 0, 10_000), FEWEST_UNEQUAL_DRAWS);
        assert_eq!(draws(&[99.0, 101.0], 0, 10_000), 102);
    }

    #[test]
    fn a_costly_test_stops_early_and_still_has_an_interval() {
        assert_eq!(draws(&[99.5, 100.5], 0, 200), 20);
        assert_eq!(draws(&[50.0, 100.0], 0, 200), 5);
        assert_eq!(draws(&[50.0, 100.0], 12, 1), FEWEST_DRAWS);
    }
}
