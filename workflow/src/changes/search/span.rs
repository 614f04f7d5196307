//! Two nodes of one line, and how they differ.

use std::ops::RangeInclusive;

use bootbench_report::compare::Row;

use crate::changes::graph::Graph;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Open,
    /// Smaller spans have taken its place.
    Split,
    /// Nothing within it can be measured.
    Blocked,
    Culprit,
}

pub struct Span {
    pub ends: [usize; 2],
    /// Those that the second end has, and the first lacks.
    pub changes: RangeInclusive<usize>,
    pub rows: Vec<Row>,
    /// `None` while its rows are only what its sibling leaves of the span that was split.
    pub effort: Option<u32>,
    pub state: State,
    /// Of a culprit, by node, whether that has it.
    pub present_in: Vec<bool>,
    /// It is a merge that has been looked into, and that counts as one change now.
    pub is_blamed: bool,
    /// How often a node between two that do not build has been tried.
    pub tries_among_broken: usize,
}

impl Span {
    pub fn new(graph: &Graph, ends: [usize; 2], rows: Vec<Row>, effort: Option<u32>) -> Self {
        let oldest = graph.line(ends).first().copied().unwrap_or(ends[1]);
        Self {
            changes: *graph.brought_by(oldest).start()..=ends[1],
            state: State::Open,
            present_in: Vec::new(),
            is_blamed: false,
            tries_among_broken: 0,
            ends,
            rows,
            effort,
        }
    }

    /// It may be a merge.
    pub fn is_one_change(&self, graph: &Graph) -> bool {
        graph.parent(self.ends[1]) == Some(self.ends[0])
    }

    /// Whether its rows include the effect of `settled`, a culprit or a blocked span.
    pub fn includes(&self, settled: &Self) -> bool {
        match settled.state {
            State::Culprit => self.ends.map(|end| settled.present_in[end]) == [false, true],
            _ => self.holds(settled),
        }
    }

    /// Whether all of `other` lies within it.
    pub fn holds(&self, other: &Self) -> bool {
        self.changes.contains(other.changes.start()) && self.changes.contains(other.changes.end())
    }
}
