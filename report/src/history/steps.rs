//! Finds where a series of timed runs changes its level, against its own run-to-run noise.

use crate::compare::estimate::{NO_SPREAD, StandardError, median};

/// How many runs on each side of a place are compared. Short windows find a bad night, and long
/// ones a small step.
const WINDOWS: [usize; 6] = [1, 2, 4, 8, 16, 32];
/// A move between two runs that is this many times their median is taken for a step, not for noise.
/// It is four standard deviations.
const WILD: f64 = 6.0;

/// The index of each first point at a new level. `alpha` is the chance of a false one at any point.
pub fn find(logs: &[f64], alpha: f64) -> Vec<usize> {
    let Some(series) = Series::of(logs, alpha / WINDOWS.len() as f64) else {
        return Vec::new();
    };
    let (mut edges, mut open) = (vec![0, logs.len()], vec![(0, logs.len())]);
    while let Some((start, end)) = open.pop() {
        let windows = (start + 1..end).flat_map(|at| {
            WINDOWS.map(|width| [at.saturating_sub(width).max(start), at, end.min(at + width)])
        });
        if let Some(best @ [_, at, _]) = series.strongest(windows)
            && series.is_step(best)
        {
            edges.push(at);
            open.extend([(start, at), (at, end)]);
        }
    }
    edges.sort_unstable();
    // Now that each level is known whole, its edges are placed anew, and kept if they still hold.
    let mut index = 1;
    while index + 1 < edges.len() {
        let (start, end) = (edges[index - 1], edges[index + 1]);
        let near = edges[index].saturating_sub(WINDOWS[5]).max(start + 1)
            ..end.min(edges[index] + WINDOWS[5]);
        if series.is_step([start, edges[index], end]) {
            edges[index] = series
                .strongest(near.map(|at| [start, at, end]))
                .map_or(edges[index], |best| best[1]);
            index += 1;
        } else {
            edges.remove(index);
        }
    }
    edges[1..edges.len() - 1].into()
}

/// The start of the runs before a place, the place, and the end of those after it.
type Window = [usize; 3];

struct Series {
    /// Of the first 0, 1, 2... points.
    sums: Vec<f64>,
    noise: StandardError,
    alpha: f64,
}

impl Series {
    fn of(logs: &[f64], alpha: f64) -> Option<Self> {
        let mut moves = Vec::from_iter(logs.windows(2).map(|pair| (pair[1] - pair[0]).abs()));
        if moves.len() < 3 {
            return None;
        }
        let usual = median(&mut moves);
        let calm = match usual > NO_SPREAD {
            true => moves.partition_point(|&size| size <= WILD * usual),
            // A coarse unit mostly repeats its value, and its few moves are noise all the same.
            false => moves.len() - 1,
        };
        let squares: f64 = moves[..calm].iter().map(|size| size * size).sum();
        let noise = StandardError {
            size: (squares / 2.0 / calm as f64).sqrt().max(1e3 * NO_SPREAD),
            // Neighbouring moves share a run.
            freedom: calm as f64 * 2.0 / 3.0,
        };
        let sums = logs.iter().scan(0.0, |sum, log| {
            *sum += log - logs[0];
            Some(*sum)
        });
        Some(Self {
            sums: [0.0].into_iter().chain(sums).collect(),
            noise,
            alpha,
        })
    }

    /// The difference of the two means, scaled to have the noise of one run.
    fn contrast(&self, [start, at, end]: Window) -> f64 {
        let (before, after) = ((at - start) as f64, (end - at) as f64);
        let difference =
            (self.sums[end] - self.sums[at]) / after - (self.sums[at] - self.sums[start]) / before;
        difference.abs() / (before.recip() + after.recip()).sqrt()
    }

    fn strongest(&self, windows: impl Iterator<Item = Window>) -> Option<Window> {
        let scored = windows.map(|window| (self.contrast(window), window));
        Some(scored.max_by(|a, b| a.0.total_cmp(&b.0))?.1)
    }

    fn is_step(&self, window: Window) -> bool {
        self.noise.p_value(self.contrast(window)) <= self.alpha
    }
}
