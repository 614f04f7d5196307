//! What cyclictest measured in each thread, and the worst of it.

use std::collections::BTreeMap;

use bootbench_record::outcome::Status;
use serde::Deserialize;

use crate::read::other::known::CYCLICTEST;
use crate::results::Measurement;

/// Also the form of a thread in cyclictest's JSON.
#[derive(Clone, Default, Deserialize)]
pub struct Thread {
    pub min: f64,
    pub avg: f64,
    pub max: f64,
    /// All samples, with those beyond the histogram.
    pub cycles: u64,
    #[serde(default)]
    pub histogram: BTreeMap<u64, u64>,
    #[serde(skip)]
    pub task: String,
}

impl Thread {
    /// `None` if it lies among the samples that overflowed the histogram.
    fn percentile(&self, per_mille: u64) -> Option<f64> {
        let rank = self.cycles.saturating_mul(per_mille).div_ceil(1000);
        let mut below = 0u64;
        let reached = self.histogram.iter().find(|&(_, &count)| {
            below = below.saturating_add(count);
            below >= rank
        });
        reached.map(|(&latency, _)| latency as f64)
    }
}

/// Each figure is the highest that any thread has. The copy count is the number of threads.
pub fn worst_of(threads: &[Thread], in_nanoseconds: bool) -> Vec<Measurement> {
    let (per_microsecond, nanoseconds) = if in_nanoseconds {
        (1000.0, 1)
    } else {
        (1.0, 1000)
    };
    let figures: [fn(&Thread) -> Option<f64>; 5] = [
        |thread| Some(thread.min),
        |thread| Some(thread.avg),
        |thread| Some(thread.max),
        |thread| thread.percentile(990),
        |thread| thread.percentile(999),
    ];
    let mut histogram: BTreeMap<u64, u64> = BTreeMap::new();
    for (latency, &count) in threads.iter().flat_map(|thread| &thread.histogram) {
        let sum = histogram
            .entry(latency.saturating_mul(nanoseconds))
            .or_default();
        *sum = sum.saturating_add(count);
    }
    let tests = &CYCLICTEST[..if histogram.is_empty() { 3 } else { 5 }];
    let mut rows = Vec::new();
    for (test, figure) in tests.iter().zip(figures) {
        let each = threads
            .iter()
            .map(|thread| Some(figure(thread)? / per_microsecond));
        let mut row = match each.collect::<Option<Vec<f64>>>() {
            Some(each) => {
                let mut row = test.measured(each.iter().copied().fold(f64::MIN, f64::max));
                let each: Vec<_> = each.iter().map(f64::to_string).collect();
                row.facts.insert("threads".into(), each.join(" "));
                row
            }
            None => test.unmeasured(Status::Skipped, "it lies beyond the histogram; raise -h"),
        };
        if test.name == "max" {
            row.histogram = std::mem::take(&mut histogram).into_iter().collect();
            let cycles: Vec<_> = threads
                .iter()
                .map(|thread| thread.cycles.to_string())
                .collect();
            if threads.iter().all(|thread| thread.cycles > 0) {
                row.facts.insert("cycles".into(), cycles.join(" "));
            }
        }
        row.copies = u32::try_from(threads.len()).ok();
        rows.push(row);
    }
    rows
}
