//! cyclictest's histogram in text: its rows, and the lines that sum it up.

use std::collections::BTreeMap;

use super::threads::Thread;

#[derive(Default)]
pub struct Histogram {
    /// The cells, row after row. Only the trailer shows how wide a row is.
    pub cells: Vec<u64>,
    /// The figures of each line under the rows, by the first word of its name.
    pub trailer: BTreeMap<String, Vec<f64>>,
}

impl Histogram {
    /// With `-H`, some lines have one more figure, for all threads together.
    pub fn threads(&self) -> Option<Vec<Thread>> {
        let line = |name| self.trailer.get(name).filter(|line| !line.is_empty());
        let (min, avg, max) = (line("Min")?, line("Avg")?, line("Max")?);
        let thread = |((&min, &avg), &max)| Thread {
            min,
            avg,
            max,
            ..Thread::default()
        };
        let is_whole = avg.len() == min.len() && (min.len()..=min.len() + 1).contains(&max.len());
        is_whole.then(|| min.iter().zip(avg).zip(max).map(thread).collect())
    }

    /// The threads with their counts. `None` unless the rows add up to the trailer.
    pub fn counted(&self, threads: &[Thread]) -> Option<Vec<Thread>> {
        let overflows = self.trailer.get("Histogram")?;
        let rows = self.cells.chunks_exact(1 + overflows.len());
        let latencies = rows.clone().map(|row| row[0]);
        (rows.remainder().is_empty() && latencies.is_sorted_by(|a, b| a < b)).then_some(())?;
        let mut threads = threads.to_vec();
        for (index, thread) in threads.iter_mut().enumerate() {
            let overflow: u64 = overflows.get(index)?.to_string().parse().ok()?;
            let counts = rows.clone().map(|row| (row[0], row[1 + index]));
            thread.histogram = counts.filter(|&(_, count)| count > 0).collect();
            let counted =
                (thread.histogram.values()).try_fold(0u64, |sum, &n| sum.checked_add(n))?;
            let edge = |bucket: Option<&u64>| bucket.map(|&latency| latency as f64);
            let is_whole = match self.trailer.get("Total") {
                Some(totals) => totals.get(index) == Some(&(counted as f64)),
                None => {
                    edge(thread.histogram.keys().next()) == Some(thread.min)
                        && (overflow > 0
                            || edge(thread.histogram.keys().last()) == Some(thread.max))
                }
            };
            thread.cycles = Some(counted.checked_add(overflow).filter(|_| is_whole)?);
        }
        Some(threads)
    }
}
