//! Adds up the call trees of a test's draws.

use std::collections::BTreeMap;

use bootbench_record::profile::Frame;

/// A path with less than this share of the work is stored as part of its caller's own.
const LEAST_SHARE: f64 = 5e-5;
/// The plugin writes nothing deeper.
const DEEPEST: usize = 512;

#[derive(Default)]
pub struct Paths<'a> {
    /// Below 0 where a program's shorter run happened to do more.
    own: i128,
    callees: BTreeMap<&'a str, Paths<'a>>,
}

impl<'a> Paths<'a> {
    /// `frames` are a stretch's. `sign` is -1 for one that is subtracted.
    pub fn add(&mut self, frames: &[(usize, &'a str, u64)], sign: i128) {
        self.add_from(0, &mut frames.iter().peekable(), sign);
    }

    fn add_from(
        &mut self,
        depth: usize,
        frames: &mut std::iter::Peekable<std::slice::Iter<(usize, &'a str, u64)>>,
        sign: i128,
    ) {
        while let Some(&(_, function, own)) =
            frames.next_if(|frame| frame.0 == depth && depth < DEEPEST)
        {
            let callee = self.callees.entry(function).or_default();
            callee.own += sign * i128::from(own);
            callee.add_from(depth + 1, frames, sign);
        }
    }

    pub fn frames(mut self) -> Vec<Frame> {
        let least = self.total() as f64 * LEAST_SHARE;
        self.prune(least);
        let mut frames = Vec::new();
        self.write(0, &mut frames);
        frames
    }

    fn total(&self) -> i128 {
        self.own + self.callees.values().map(Self::total).sum::<i128>()
    }

    /// Returns its total.
    fn prune(&mut self, least: f64) -> i128 {
        let mut kept = 0;
        self.callees.retain(|_, callee| {
            let total = callee.prune(least);
            let stays = total > 0 && total as f64 >= least;
            *(if stays { &mut kept } else { &mut self.own }) += total;
            stays
        });
        self.own + kept
    }

    fn write(&self, depth: u32, frames: &mut Vec<Frame>) {
        for (&function, callee) in &self.callees {
            let own = u64::try_from(callee.own.max(0)).unwrap_or(u64::MAX);
            frames.push(Frame(depth, function.into(), own));
            callee.write(depth + 1, frames);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shorter_run_is_subtracted_and_crumbs_go_to_their_caller() {
        let mut paths = Paths::default();
        paths.add(
            &[(0, "exec", 500), (0, "read", 10), (1, "copy", 100_000)],
            -1,
        );
        let long = [
            (0, "read", 90),
            (1, "rare", 3),
            (1, "copy", 900_000),
            (0, "exec", 500),
        ];
        paths.add(&long, 1);
        let expected = [
            Frame(0, "read".into(), 83),
            Frame(1, "copy".into(), 800_000),
        ];
        assert_eq!(paths.frames(), expected);
    }
}
