//! Finds the changes that account for a difference between two ends, with as few builds as it can.
//!
//! It keeps spans: two nodes of one line, and how they differ. It takes the span with the largest
//! difference that no culprit explains, and splits it where half of its weight lies. With equal weights
//! that is halving. A culprit is a span of one change, so it is always measured against its parent. A
//! span is split only once it is proven to differ; an open one gets more boots.

mod probe;
mod span;
#[cfg(test)]
mod tests;

use std::collections::HashSet;

use bootbench_report::changes::{WhyRange, remainder};
use bootbench_report::compare::Row;

use self::span::{Span, State};
use super::graph::Graph;
use crate::ending::Failure;

/// A change inside a merge is tried by itself once it has this share of a span's weight.
const WORTH_A_DETOUR: f64 = 1.0 / 3.0;
/// How far the ends of a merged branch are moved inwards, where they do not build.
const MOST_MOVES: usize = 4;

/// Builds and measures for the search.
pub trait Ground {
    /// The rows of the second node against the first, or the node that cannot be measured. Each `effort`
    /// doubles the boots. `threshold` is in percent.
    fn compare(
        &mut self,
        ends: [usize; 2],
        effort: u32,
        threshold: f64,
    ) -> Result<Result<Vec<Row>, usize>, Failure>;

    /// By node, how likely each change is to have caused `rows`, which differ between `ends`.
    fn weights(&mut self, ends: [usize; 2], rows: &[Row]) -> Result<Vec<f64>, Failure>;

    /// The search is looking among `changes`, and expects about `builds` more.
    fn narrowed(&mut self, _changes: usize, _builds: u32) {}

    fn found(&mut self, _culprit: usize) {}
}

#[derive(Clone, Copy)]
pub struct Rules {
    /// In percent.
    pub threshold: f64,
    /// A culprit is proven with at least this effort. Of many noisy steps, some look proven by chance.
    pub proving_effort: u32,
    pub most_effort: u32,
    pub most_culprits: usize,
}

impl Rules {
    /// A step gets up to 4 times its draws.
    pub const fn of_counts(threshold: f64) -> Self {
        Self {
            threshold,
            proving_effort: 0,
            most_effort: 2,
            most_culprits: usize::MAX,
        }
    }

    /// Parts are held to half the threshold. Otherwise a change that is just beyond it, or that is beyond
    /// it only with a little from elsewhere, would be in neither half.
    fn threshold_of(self, graph: &Graph, ends: [usize; 2]) -> f64 {
        match ends == [0, graph.last] {
            true => self.threshold,
            false => self.threshold / 2.0,
        }
    }

    /// A culprit has at least twice the boots, and a step gets up to 8 times.
    pub const fn of_times(threshold: f64) -> Self {
        Self {
            proving_effort: 1,
            most_effort: 3,
            ..Self::of_counts(threshold)
        }
    }
}

#[derive(Debug, Default)]
pub struct Found {
    pub total: Vec<Row>,
    /// The oldest first. Each with its parent, and its rows against that.
    pub culprits: Vec<([usize; 2], Vec<Row>)>,
    pub ranges: Vec<([usize; 2], WhyRange, Vec<Row>)>,
    /// Of the rows that differ between the ends.
    pub rest: Vec<Row>,
}

/// `total` is the newer end against the older one, with no further effort.
pub fn search(
    graph: &Graph,
    total: Vec<Row>,
    rules: Rules,
    ground: &mut dyn Ground,
) -> Result<Found, Failure> {
    let mut search = Search {
        spans: vec![Span::new(graph, [0, graph.last], total, Some(0))],
        unmeasurable: HashSet::new(),
        tried_alone: HashSet::new(),
        graph,
        rules,
        ground,
    };
    while search.in_state(State::Culprit).count() < rules.most_culprits && search.go_on()? {}
    Ok(search.found())
}

struct Search<'a> {
    graph: &'a Graph,
    rules: Rules,
    ground: &'a mut dyn Ground,
    /// The first is that of the two ends.
    spans: Vec<Span>,
    unmeasurable: HashSet<usize>,
    tried_alone: HashSet<usize>,
}

impl Search<'_> {
    fn in_state(&self, state: State) -> impl Iterator<Item = &Span> {
        self.spans.iter().filter(move |span| span.state == state)
    }

    /// Those that differ between the ends, or until one is proven to, those that seem to.
    fn sought(&self) -> Vec<Row> {
        let mut rows = self.spans[0].rows.clone();
        let is_any_proven = rows.iter().any(Row::has_changed);
        rows.retain(|row| {
            row.has_changed() || !is_any_proven && row.is_undecided() && self.seems_changed(row)
        });
        rows
    }

    fn seems_changed(&self, row: &Row) -> bool {
        row.seems_changed(self.rules.threshold)
    }

    /// What `span` differs by in the likes of `rows`, beyond the spans within it that have one of `states`.
    fn left_of(&self, span: &Span, rows: &[Row], states: &[State]) -> Vec<Row> {
        let mut settled = Vec::from_iter(
            self.spans
                .iter()
                .filter(|own| states.contains(&own.state) && span.includes(own)),
        );
        // A culprit can lie in a span that could not be split, and is then part of that one's rows.
        let all = settled.clone();
        settled.retain(|own| {
            !all.iter()
                .any(|outer| outer.holds(own) && outer.changes != own.changes)
        });
        let mut left = remainder(
            &span.rows,
            &Vec::from_iter(settled.iter().flat_map(|own| &own.rows)),
            self.rules.threshold_of(self.graph, span.ends),
        );
        left.retain(|own| rows.iter().any(|row| row.is_like(own)));
        left
    }

    fn unexplained(&self, span: &Span, rows: &[Row]) -> Vec<Row> {
        self.left_of(span, rows, &[State::Culprit, State::Blocked])
    }

    /// Takes one step. Returns whether there was one to take.
    fn go_on(&mut self) -> Result<bool, Failure> {
        let mut rest = self.unexplained(&self.spans[0], &self.sought());
        rest.retain(|row| self.seems_changed(row));
        let is_rest_proven = rest.iter().any(Row::has_changed);
        let mut best = None::<(f64, usize, Option<Vec<Row>>)>;
        for (index, span) in self
            .spans
            .iter()
            .enumerate()
            .filter(|(_, span)| span.state == State::Open)
        {
            let left = self.unexplained(span, &rest);
            let largest = |is_meant: fn(&Row) -> bool| {
                left.iter()
                    .filter(|row| is_meant(row))
                    .map(Row::size)
                    .reduce(f64::max)
            };
            let step = match (span.effort, largest(Row::has_changed)) {
                // It needs no further build.
                (Some(_), Some(size)) if span.is_one_change(self.graph) => Some((size + 1e3, true)),
                (Some(_), Some(size)) => Some((size, true)),
                _ if !is_rest_proven || span.effort >= Some(self.rules.most_effort) => None,
                (Some(effort), None) => {
                    largest(Row::is_undecided).map(|size| (size / f64::from(effort + 2), false))
                }
                (None, _) => largest(|_| true).map(|size| (size, false)),
            };
            if let Some((urgency, is_proven)) =
                step.filter(|(urgency, _)| best.as_ref().is_none_or(|(most, ..)| urgency >= most))
            {
                best = Some((urgency, index, is_proven.then_some(left)));
            }
        }
        match best {
            Some((_, index, Some(left))) => self.narrow(index, &left).map(|()| true),
            Some((_, index, None)) => self.raise(index).map(|()| true),
            None if is_rest_proven => Ok(self.blame_a_merge(&rest)),
            None => self.settle(&rest),
        }
    }

    /// Measures a span, or measures it with twice the boots.
    fn raise(&mut self, index: usize) -> Result<(), Failure> {
        let span = &mut self.spans[index];
        let effort = span.effort.map_or(0, |effort| effort + 1);
        match self.ground.compare(
            span.ends,
            effort,
            self.rules.threshold_of(self.graph, span.ends),
        )? {
            Ok(rows) => (span.rows, span.effort) = (rows, Some(effort)),
            Err(_) if span.state == State::Open && index > 0 => span.state = State::Blocked,
            Err(_) => span.effort = Some(self.rules.most_effort),
        }
        Ok(())
    }

    /// Where the rest seems changed and is not proven to be, the figures that it is made of get more boots.
    fn settle(&mut self, rest: &[Row]) -> Result<bool, Failure> {
        let parts = self
            .spans
            .iter()
            .enumerate()
            .filter(|(index, span)| *index == 0 || span.state == State::Culprit);
        let least = parts
            .min_by_key(|(_, span)| span.effort)
            .filter(|(_, span)| span.effort < Some(self.rules.most_effort));
        match least.filter(|_| rest.iter().any(Row::is_undecided)) {
            Some((index, _)) => self.raise(index).map(|()| true),
            None => Ok(false),
        }
    }

    /// `left` is what the span is proven to differ by.
    fn narrow(&mut self, index: usize, left: &[Row]) -> Result<(), Failure> {
        let span = &self.spans[index];
        let (ends @ [old, new], changes) = (span.ends, span.changes.clone());
        if span.is_one_change(self.graph) {
            return match self.graph.is_merge(new) && !span.is_blamed {
                true => self.enter_merge(index),
                false if span.effort < Some(self.rules.proving_effort) => self.raise(index),
                false => {
                    let span = &mut self.spans[index];
                    (span.state, span.present_in) = (State::Culprit, self.graph.having(new));
                    self.ground.found(new);
                    Ok(())
                }
            };
        }
        let mut weights = self.ground.weights(ends, left)?;
        let known = self.in_state(State::Culprit).map(|culprit| culprit.ends[1]);
        known
            .chain(self.tried_alone.iter().copied())
            .for_each(|node| weights[node] *= 1e-6);
        let own = &weights[changes.clone()];
        self.ground.narrowed(own.len(), probe::expected_builds(own));

        let line = self.graph.line(ends);
        let likeliest = changes
            .max_by(|&a, &b| weights[a].total_cmp(&weights[b]))
            .unwrap_or(new);
        if weights[likeliest] >= WORTH_A_DETOUR * own.iter().sum::<f64>()
            && line.binary_search(&likeliest).is_err()
            && self.tried_alone.insert(likeliest)
            && let Some(parent) = self.graph.parent(likeliest)
        {
            return self.add([parent, likeliest]).map(drop);
        }
        let masses = Vec::from_iter(
            line.iter()
                .map(|&node| weights[self.graph.brought_by(node)].iter().sum()),
        );
        let is_broken = Vec::from_iter(line.iter().map(|node| self.unmeasurable.contains(node)));
        let Some(place) = probe::choose(
            &masses,
            &is_broken,
            &mut self.spans[index].tries_among_broken,
        ) else {
            self.spans[index].state = State::Blocked;
            return Ok(());
        };
        let middle = line[place];
        match self.add([old, middle])? {
            None => {
                let (whole, first) = (&self.spans[index], &self.spans[self.spans.len() - 1]);
                let rows = remainder(
                    &whole.rows,
                    &Vec::from_iter(&first.rows),
                    self.rules.threshold_of(self.graph, [middle, new]),
                );
                self.spans
                    .push(Span::new(self.graph, [middle, new], rows, None));
                self.spans[index].state = State::Split;
            }
            // An end that has booted before fails now, so no probe can be held against it.
            Some(node) if node != middle => self.spans[index].state = State::Blocked,
            Some(_) => {}
        }
        Ok(())
    }

    /// Measures a new span. Returns the end that cannot be measured, if there is one.
    fn add(&mut self, ends: [usize; 2]) -> Result<Option<usize>, Failure> {
        Ok(
            match self
                .ground
                .compare(ends, 0, self.rules.threshold_of(self.graph, ends))?
            {
                Ok(rows) => {
                    self.spans.push(Span::new(self.graph, ends, rows, Some(0)));
                    None
                }
                Err(node) => {
                    self.unmeasurable.insert(node);
                    Some(node)
                }
            },
        )
    }

    /// Each branch is held against the commit that it began at, since it lacks what came after that.
    fn enter_merge(&mut self, index: usize) -> Result<(), Failure> {
        self.spans[index].state = State::Split;
        for ends @ [base, _] in self.graph.branches(self.spans[index].ends[1]) {
            let nodes = [vec![base], self.graph.line(ends)].concat();
            let mut usable = &nodes[..];
            for _ in 0..=MOST_MOVES {
                let [old, .., new] = *usable else { break };
                usable = match self.add([old, new])? {
                    None => break,
                    Some(node) if node == old => &usable[1..],
                    Some(_) => &usable[..usable.len() - 1],
                };
            }
        }
        Ok(())
    }

    /// The smallest spans that still differ in the likes of `rest`, and that are done with.
    fn dead_ends(&self, rest: &[Row]) -> Vec<usize> {
        let differs = |span: &Span| match span.state {
            State::Split => self.unexplained(span, rest).iter().any(Row::has_changed),
            State::Blocked => self
                .left_of(span, rest, &[State::Culprit])
                .iter()
                .any(Row::has_changed),
            State::Open | State::Culprit => false,
        };
        let all =
            Vec::from_iter((0..self.spans.len()).filter(|&index| differs(&self.spans[index])));
        let holds_another = |&index: &usize| {
            let own = &self.spans[index];
            let mut inner = all
                .iter()
                .filter(|&&other| other > index)
                .map(|&other| &self.spans[other]);
            own.state == State::Split
                && inner.any(|other| other.state == State::Split && own.holds(other))
        };
        all.iter()
            .copied()
            .filter(|index| !holds_another(index))
            .collect()
    }

    /// A merge on the main line is itself the culprit where nothing that it brings is. One on a branch may
    /// only have brought the main line's own changes there. Returns whether there was one.
    fn blame_a_merge(&mut self, rest: &[Row]) -> bool {
        let main_line = self.graph.line([0, self.graph.last]);
        let blamed = self.dead_ends(rest).into_iter().find(|&index| {
            let span = &self.spans[index];
            let mut settled = self
                .in_state(State::Culprit)
                .chain(self.in_state(State::Blocked));
            span.is_one_change(self.graph)
                && main_line.binary_search(&span.ends[1]).is_ok()
                && !settled.any(|own| span.holds(own))
        });
        blamed
            .map(|index| {
                (self.spans[index].state, self.spans[index].is_blamed) = (State::Open, true)
            })
            .is_some()
    }

    fn found(&self) -> Found {
        let mut sought = self.sought();
        sought.retain(Row::has_changed);
        let rest = self.left_of(&self.spans[0], &sought, &[State::Culprit]);
        let culprits = self
            .in_state(State::Culprit)
            .map(|span| (span.ends, span.rows.clone()));
        let mut culprits = Vec::from_iter(culprits);
        culprits.sort_by_key(|([_, node], _)| *node);
        let changed = Vec::from_iter(rest.iter().filter(|row| row.has_changed()).cloned());
        let range = |index: usize| {
            let span = &self.spans[index];
            let is_open = |part: &Span| {
                span.holds(part)
                    && self
                        .unexplained(part, &changed)
                        .iter()
                        .any(Row::is_undecided)
            };
            let why = match span.state {
                State::Blocked => WhyRange::Unmeasurable,
                _ if span.is_one_change(self.graph) => WhyRange::Merge,
                _ if self.in_state(State::Open).any(is_open) => WhyRange::Noise,
                _ => WhyRange::Spread,
            };
            (
                span.ends,
                why,
                self.left_of(span, &sought, &[State::Culprit]),
            )
        };
        let is_cut_short = culprits.len() >= self.rules.most_culprits;
        Found {
            ranges: self
                .dead_ends(&changed)
                .into_iter()
                .filter(|_| !is_cut_short)
                .map(range)
                .collect(),
            total: self.spans[0].rows.clone(),
            culprits,
            rest,
        }
    }
}
