//! How far a run's boots have come, and the time that the others will take.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

/// In boots. Less tells too little of the pace.
const LEAST_PROGRESS: f64 = 0.5;

#[derive(Default)]
pub struct Pace {
    pub planned: usize,
    pub done: usize,
    /// When the first boot began.
    began: Option<Instant>,
    /// When each running boot began, by its position.
    running: BTreeMap<u32, Instant>,
    /// How long the last finished boot was up, with the turns of the others.
    last_lifetime: Option<Duration>,
}

impl Pace {
    pub fn plan(&mut self, more: usize) {
        self.planned = self.done + more;
    }

    pub fn begin(&mut self, position: u32, now: Instant) {
        self.began.get_or_insert(now);
        self.running.insert(position, now);
    }

    pub fn end(&mut self, position: u32, now: Instant) {
        self.done += 1;
        let lifetime = self.running.remove(&position).map(|began| now - began);
        self.last_lifetime = lifetime.filter(|time| !time.is_zero());
    }

    /// `None` until there is enough to judge by, and at the end. Running boots count in part, since
    /// those that take turns end together. Until one has ended, each is as far as `measured`, a fraction.
    pub fn left(&self, measured: f64, now: Instant) -> Option<Duration> {
        let part_done = |began: &Instant| match self.last_lifetime {
            Some(lifetime) => (now - *began).div_duration_f64(lifetime).min(1.0),
            None => measured,
        };
        let progress = self.done as f64 + self.running.values().map(part_done).sum::<f64>();
        let to_go = self.planned as f64 - progress;
        let began = (self.began).filter(|_| progress >= LEAST_PROGRESS && to_go > 0.0)?;
        Some((now - began).mul_f64(to_go / progress))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Of 80 boots that began at these seconds, when the first ends after 100.
    fn seconds_left(begins: &[u64]) -> Option<u64> {
        let (mut pace, zero) = (Pace::default(), Instant::now());
        let at = |seconds| zero + Duration::from_secs(seconds);
        pace.plan(80);
        for (position, &seconds) in (1..).zip(begins) {
            pace.begin(position, at(seconds));
        }
        assert_eq!(pace.left(0.0, at(99)), None);
        pace.end(1, at(100));
        pace.left(0.0, at(100)).map(|left| left.as_secs())
    }

    #[test]
    fn boots_that_ran_beside_the_finished_one_count_as_far_as_they_have_come() {
        assert_eq!(seconds_left(&[0]), Some(7900));
        assert_eq!(seconds_left(&[0; 8]), Some(900));
        assert_eq!(seconds_left(&[0, 75]), Some(6300));
    }
}
