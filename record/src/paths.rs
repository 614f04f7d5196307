//! Adds up call paths, and cuts their tree down to the frames that a profile stores.

use std::collections::BTreeMap;
use std::iter::Peekable;
use std::slice::Iter;

use crate::profile::Frame;

/// No kernel's stack is as deep.
const DEEPEST: usize = 512;

/// A path's depth from 0, its function, and its own amount there. Callers come first.
pub type Listed<'a> = (usize, &'a str, u64);

#[derive(Clone, Default)]
pub struct Paths<'a> {
    root: Node<'a>,
    /// Of the draws that have ended.
    draws: f64,
    operations: f64,
}

#[derive(Clone, Default)]
struct Node<'a> {
    /// Below 0 where a program's shorter run happened to do more.
    own: i128,
    /// What `own` was when the last draw ended.
    before: i128,
    /// Of each draw's own amount for one operation: their sum, and that of their squares.
    moments: [f64; 2],
    /// The standard errors of its own amount and of the callees that it has taken in, added up.
    luck: f64,
    callees: BTreeMap<&'a str, Node<'a>>,
}

impl<'a> Paths<'a> {
    /// `path` has the outermost function first.
    pub fn add_one(&mut self, path: impl Iterator<Item = &'a str>, amount: u64) {
        let mut node = &mut self.root;
        for function in path.take(DEEPEST) {
            node = node.callees.entry(function).or_default();
        }
        node.own += i128::from(amount);
    }

    /// `sign` is -1 to subtract them.
    pub fn add(&mut self, frames: &[Listed<'a>], sign: i128) {
        self.root.add(0, &mut frames.iter().peekable(), sign);
    }

    /// All that was added since the last time is one draw, of so many operations.
    pub fn end_draw(&mut self, operations: f64) {
        self.draws += 1.0;
        self.operations += operations;
        self.root.for_each(&mut |node| {
            let each = (node.own - node.before) as f64 / operations;
            node.before = node.own;
            node.moments = [node.moments[0] + each, node.moments[1] + each * each];
        });
    }

    /// A path with less than `least_share` of the work becomes part of its caller's own.
    pub fn frames(mut self, least_share: f64) -> Vec<Frame> {
        let (draws, operations, mut total) = (self.draws, self.operations, 0);
        self.root.for_each(&mut |node| {
            let [sum, squares] = node.moments;
            let variance = (squares - sum * sum / draws) / (draws - 1.0);
            // One draw says nothing of its luck, so all of it may be.
            node.luck = match draws {
                0.0 => 0.0,
                1.0 => node.own.abs() as f64,
                _ => (variance.max(0.0) / draws).sqrt() * operations,
            };
            total += node.own;
        });
        self.root.prune(total as f64 * least_share);
        let mut frames = Vec::new();
        self.root.write(0, &mut frames);
        frames
    }
}

impl<'a> Node<'a> {
    fn add(&mut self, depth: usize, frames: &mut Peekable<Iter<Listed<'a>>>, sign: i128) {
        while let Some(&(_, function, own)) =
            frames.next_if(|frame| frame.0 == depth && depth < DEEPEST)
        {
            let callee = self.callees.entry(function).or_default();
            callee.own += sign * i128::from(own);
            callee.add(depth + 1, frames, sign);
        }
    }

    fn for_each(&mut self, visit: &mut dyn FnMut(&mut Self)) {
        visit(self);
        (self.callees.values_mut()).for_each(|callee| callee.for_each(visit));
    }

    /// Returns its amount and its luck, with its callees'.
    fn prune(&mut self, least: f64) -> (i128, f64) {
        let mut kept = (0, 0.0);
        self.callees.retain(|_, callee| {
            let (total, luck) = callee.prune(least);
            let stays = total > 0 && total as f64 >= least;
            match stays {
                true => kept = (kept.0 + total, kept.1 + luck),
                false => (self.own, self.luck) = (self.own + total, self.luck + luck),
            }
            stays
        });
        (self.own + kept.0, self.luck + kept.1)
    }

    #[allow(
        clippy::cast_possible_truncation,
        clippy::cast_sign_loss,
        reason = "the cast saturates"
    )]
    fn write(&self, depth: u32, frames: &mut Vec<Frame>) {
        for (&function, callee) in &self.callees {
            let own = u64::try_from(callee.own.max(0)).unwrap_or(u64::MAX);
            frames.push(Frame(
                depth,
                function.into(),
                own,
                callee.luck.round() as u64,
            ));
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
            Frame(0, "read".into(), 83, 0),
            Frame(1, "copy".into(), 800_000, 0),
        ];
        assert_eq!(paths.frames(5e-5), expected);
    }

    #[test]
    fn only_a_path_that_varies_for_each_operation_has_luck() {
        let mut paths = Paths::default();
        paths.add(&[(0, "steady", 100)], 1);
        paths.end_draw(10.0);
        paths.add(&[(0, "steady", 300), (0, "tick", 60)], 1);
        paths.end_draw(30.0);
        let expected = [
            Frame(0, "steady".into(), 400, 0),
            Frame(0, "tick".into(), 60, 40),
        ];
        assert_eq!(paths.frames(0.0), expected);
    }
}
