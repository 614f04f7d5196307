//! Latencies in a histogram with no overflow: its buckets widen with the value.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// Leading bits of a value that its bucket keeps: an error below 1%.
const FINE_BITS: u32 = 8;
/// The same for the record, which travels over a serial line.
const COARSE_BITS: u32 = 4;
const BUCKETS: usize = ((u64::BITS - FINE_BITS + 2) as usize) << (FINE_BITS - 1);

/// In nanoseconds.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Latencies {
    pub count: u64,
    pub min: u64,
    pub max: u64,
    sum: f64,
    /// Each bucket's lower edge and count.
    buckets: Vec<(u64, u64)>,
}

impl Latencies {
    /// Takes samples without allocating, until `finish`.
    pub fn new() -> Self {
        Self {
            min: u64::MAX,
            buckets: vec![(0, 0); BUCKETS],
            ..Self::default()
        }
    }

    pub fn add(&mut self, latency: u64) {
        let shift = dropped_bits(latency, FINE_BITS);
        let leading = usize::try_from(latency >> shift).unwrap_or(0);
        let bucket = &mut self.buckets[((shift as usize) << (FINE_BITS - 1)) + leading];
        *bucket = (lower_edge(latency, FINE_BITS), bucket.1 + 1);
        self.count += 1;
        self.sum += latency as f64;
        self.min = self.min.min(latency);
        self.max = self.max.max(latency);
    }

    pub fn finish(mut self) -> Self {
        self.buckets.retain(|&(_, count)| count > 0);
        self
    }

    pub fn mean(&self) -> f64 {
        self.sum / self.count as f64
    }

    /// The latency that all but one sample in `one_in` stay within.
    pub fn percentile(&self, one_in: u64) -> u64 {
        let mut beyond = self.count;
        let bucket = self.buckets.iter().find(|(_, count)| {
            beyond -= count;
            beyond <= self.count / one_in
        });
        let middle = |edge: u64| edge + (1 << dropped_bits(edge, FINE_BITS)) / 2;
        bucket.map_or(self.max, |&(edge, _)| {
            middle(edge).max(self.min).min(self.max)
        })
    }
}

/// Of all threads together.
pub fn histogram(threads: &[Latencies]) -> Vec<(u64, u64)> {
    let mut coarse = BTreeMap::new();
    for &(edge, count) in threads.iter().flat_map(|thread| &thread.buckets) {
        *coarse.entry(lower_edge(edge, COARSE_BITS)).or_default() += count;
    }
    coarse.into_iter().collect()
}

fn dropped_bits(value: u64, kept: u32) -> u32 {
    (u64::BITS - value.leading_zeros()).saturating_sub(kept)
}

fn lower_edge(value: u64, kept: u32) -> u64 {
    let shift = dropped_bits(value, kept);
    value >> shift << shift
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(samples: impl IntoIterator<Item = u64>) -> Latencies {
        let mut recorded = Latencies::new();
        samples.into_iter().for_each(|sample| recorded.add(sample));
        recorded.finish()
    }

    #[test]
    fn percentiles_are_within_half_a_percent() {
        let latencies = of((1..=100_000).map(|step| step * 10));
        assert!(latencies.percentile(100).abs_diff(990_000) < 4950);
        assert!(latencies.percentile(1000).abs_diff(999_000) < 4995);
        assert_eq!(
            (latencies.min, latencies.mean(), latencies.max),
            (10, 500_005.0, 1_000_000)
        );
    }

    #[test]
    fn no_sample_is_too_large_to_count() {
        let hour = 3_600_000_000_000;
        let latencies = of([[0; 980].as_slice(), &[hour; 19], &[u64::MAX]].concat());
        assert_eq!(latencies.max, u64::MAX);
        assert!(latencies.percentile(100).abs_diff(hour) < hour / 200);
        let counts: Vec<u64> = histogram(&[latencies])
            .iter()
            .map(|bucket| bucket.1)
            .collect();
        assert_eq!(counts, [980, 19, 1]);
    }
}
