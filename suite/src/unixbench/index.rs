//! The score: the geometric mean of the twelve results over their baselines, times 10.

use std::time::Duration;

use bootbench_record::catalogue::{Better, TestInfo};
use bootbench_record::measurement::{Measurement, Status, rounded};

use super::BASELINES;
use crate::error::{Error, Result};
use crate::job::Work;
use crate::job_config::JobConfig;

pub const ID: &str = "unixbench.index";
const UNIT: &str = "index";

pub fn info() -> TestInfo {
    TestInfo {
        id: ID.into(),
        label: "System Benchmarks Index Score".into(),
        unit: UNIT.into(),
        better: Better::Higher,
        revision: revision(),
        control: false,
        uses_files: super::tests().iter().any(|test| test.uses_files),
        does: "The geometric mean of the twelve results over the original's baselines, times 10"
            .into(),
        moved_by: "All twelve tests; it can hide a large loss in one of them".into(),
        differs: "Not a UnixBench score: the exec and shell tests make it higher".into(),
    }
}

/// Goes up with the revision of any of the twelve.
fn revision() -> u32 {
    1 + BASELINES
        .iter()
        .map(|(spec, _)| spec.revision - 1)
        .sum::<u32>()
}

pub struct Index {
    pub copies: u32,
}

impl Work for Index {
    fn rows(&self) -> Vec<(u32, String)> {
        vec![(self.copies, ID.into())]
    }

    fn limit(&self, _: Duration) -> Duration {
        Duration::ZERO
    }

    fn run(&self, config: &JobConfig, earlier: &[Measurement]) -> Result<Vec<Measurement>> {
        if config.exact {
            return Err(Error::skipped(
                "is made of rates, and exact mode measures none",
            ));
        }
        Ok(vec![Measurement {
            revision: Some(revision()),
            ..Measurement::measured(ID, self.copies, rounded(self.score(earlier)?), UNIT)
        }])
    }
}

impl Index {
    /// A score of fewer tests could not be compared, so there is none.
    fn score(&self, earlier: &[Measurement]) -> Result<f64> {
        let mut sum = 0.0;
        for (spec, baseline) in &BASELINES {
            let mut measurements = earlier.iter().rev();
            let measurement =
                measurements.find(|it| it.test == spec.id && it.copies == Some(self.copies));
            let reason = || format!("needs {}, which has no value", spec.id);
            match measurement.map(|measurement| (measurement.status, measurement.value)) {
                Some((_, Some(value))) => sum += (10.0 * value / baseline).ln(),
                Some((Status::Skipped, _)) => return Err(Error::Skipped(reason())),
                _ => return Err(Error::Failed(reason())),
            }
        }
        Ok((sum / BASELINES.len() as f64).exp())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn published() -> Vec<Measurement> {
        let values = [
            40858230.7, 4610.9, 5350.3, 1172325.8, 311188.0, 2578243.0, 1954746.6, 418002.3,
            14349.6, 6546.5, 884.9, 3074144.1,
        ];
        let rows = BASELINES.iter().zip(values);
        rows.map(|((spec, _), value)| Measurement::measured(spec.id, 1, value, ""))
            .collect()
    }

    #[test]
    fn gives_a_published_score() {
        let score = Index { copies: 1 }.score(&published()).unwrap();
        assert_eq!(format!("{score:.1}"), "1743.4");
    }

    #[test]
    fn needs_all_twelve_at_its_own_copy_count() {
        assert!(matches!(
            Index { copies: 2 }.score(&published()),
            Err(Error::Failed(_))
        ));
        let mut measurements = published();
        measurements[6] = Error::skipped("").measurement("unixbench.pipe", 1);
        let expected = Error::skipped("needs unixbench.pipe, which has no value");
        assert_eq!(Index { copies: 1 }.score(&measurements), Err(expected));
    }
}
