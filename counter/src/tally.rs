//! From the plugin's file to each program's count, and to the spelling of every count.

use std::collections::BTreeMap;

use bootbench_record::draws::{Draws, Spelling, Tally};
use bootbench_record::measurement::rounded;

use crate::stretch::{self, Role, Stretch};

/// A boot that failed has those of the tests that it finished.
pub fn tallies(file: &str) -> Result<Vec<Tally>, String> {
    let (_, counts) = stretch::split(file).unwrap_or_default();
    let mut sums: BTreeMap<&str, Sum> = BTreeMap::new();
    stretch::for_each(counts, |stretch| {
        sums.entry(stretch.test).or_default().add(&stretch);
    })?;
    let tally = |(test, sum): (&str, Sum)| sum.finish(test);
    Ok(sums.into_iter().map(tally).collect())
}

/// Operations, instructions, and the figures of a `Spelling`.
type Amounts = [i128; 7];

#[derive(Default)]
struct Sum {
    all: Amounts,
    /// The shorter run of the draw that comes next.
    less: Amounts,
    has_spelling: bool,
    /// A program's instructions for each operation, in each draw.
    values: Vec<f64>,
}

impl Sum {
    fn add(&mut self, stretch: &Stretch) {
        let spelling = stretch.spelling.unwrap_or_default();
        let own = [
            stretch.operations,
            stretch.instructions,
            spelling.thunks,
            spelling.copy_instructions,
            spelling.copied_bytes,
            spelling.slob_instructions,
            spelling.refill_instructions,
        ]
        .map(i128::from);
        self.has_spelling = stretch.spelling.is_some();
        if stretch.role == Role::Less {
            self.less = own;
            return;
        }
        let less = std::mem::take(&mut self.less);
        let net: Amounts = std::array::from_fn(|part| own[part] - less[part]);
        self.all = std::array::from_fn(|part| self.all[part] + net[part]);
        if stretch.role == Role::Draw {
            self.values.push(net[1] as f64 / net[0].max(1) as f64);
        }
    }

    fn finish(self, test: &str) -> Tally {
        let whole = |amount: i128| u64::try_from(amount.max(0)).unwrap_or(u64::MAX);
        let [
            operations,
            _,
            thunks,
            copy_instructions,
            copied_bytes,
            slob_instructions,
            refill_instructions,
        ] = self.all.map(whole);
        let (value, mut draws) = Draws::of(&self.values, operations);
        draws.spelling = (self.has_spelling).then_some(Spelling {
            thunks,
            copy_instructions,
            copied_bytes,
            slob_instructions,
            refill_instructions,
        });
        Tally {
            test: test.into(),
            value: Some(rounded(value)).filter(|&value| value > 0.0),
            draws,
        }
    }
}

#[cfg(test)]
mod tests {
    use bootbench_record::counting::COUNTS_LINE;

    use super::*;

    fn read(counts: &str) -> Vec<Tally> {
        tallies(&format!("{COUNTS_LINE}{counts}")).unwrap()
    }

    #[test]
    fn a_programs_start_and_end_are_subtracted_from_each_draw() {
        let found = read(
            "tally 5100 1 2 3 0 0\nless a.b 1\ntally 5900 11 22 33 0 0\ndraw a.b 9\n\
             tally 7100 1 2 3 0 0\nless a.b 1\ntally 8060 11 22 33 0 0\ndraw a.b 9\ndone a.b 2\n",
        );
        let draws = found[0].draws;
        assert_eq!(
            (found[0].value, draws.count, draws.operations),
            (Some(110.0), 2, 16)
        );
        assert_eq!(draws.spelling.unwrap().copied_bytes, 60);
    }

    #[test]
    fn only_the_draws_that_the_guest_stands_by_are_used() {
        let found = read(
            "tally 10\ndraw a.b 1\ntally 7\ndraw a.failed 1\ntally 99\ndraw a.b 1\ndone a.b 1\n\
             tally 0 4 5 6 0 0\ntest c.d 10 100\ntally 1",
        );
        let values = Vec::from_iter(found.iter().map(|tally| (&*tally.test, tally.value)));
        assert_eq!(values, [("a.b", Some(10.0)), ("c.d", None)]);
        assert_eq!(found[0].draws.spelling, None);
        assert_eq!(found[1].draws.spelling.unwrap().thunks, 4);
    }

    #[test]
    fn a_guest_that_never_spoke_has_no_tallies_and_a_damaged_line_is_an_error() {
        assert_eq!(tallies(""), Ok(Vec::new()));
        assert!(tallies(&format!("{COUNTS_LINE}tally x\n")).is_err());
    }
}
