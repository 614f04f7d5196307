//! Cuts a series at its marks, and finds the steps and odd runs between them.

use std::collections::BTreeSet;
use std::ops::Range;

use bootbench_record::catalogue::Better;

use super::levels::{self, Level, Threshold};
use super::run::Run;
use super::series::{Findings, OddRun, Point, Step};
use super::setting::{Change, Setting, numbered};
use super::{counted, shared, timed};
use crate::compare::estimate::typical;
use crate::group;

/// What judging the series of one variant takes.
pub struct Judge<'a> {
    pub runs: &'a [Run],
    /// By turn.
    pub settings: &'a [Setting],
    pub threshold: Threshold,
    /// The chance of a false step that each point with luck may take.
    pub alpha: f64,
}

impl Judge<'_> {
    pub fn findings(&self, points: &[Point]) -> Findings {
        let (kinds, revisions) = self.kinds(points);
        let edges = [&[0], &partings(&kinds)[..], &[points.len()]].concat();
        let mut findings = Findings {
            has_turns: comes_back(&kinds),
            ..Findings::default()
        };
        for range in edges.windows(2).map(|pair| pair[0]..pair[1]) {
            if let Some(last) = range.start.checked_sub(1) {
                let [old, new] = [last, range.start].map(|at| self.setting(points[at]));
                let is_other_test = revisions[last] != revisions[range.start];
                let changes = old.changes(new).into_iter();
                let changes = changes.chain(is_other_test.then_some(Change::Test));
                (findings.marks).extend(changes.map(|change| (range.start, change)));
            }
            findings.longest_stretch = findings.longest_stretch.max(range.len());
            let value = points[range.start].in_runs(self.runs);
            match value.better {
                Some(better) if value.knows_its_luck() => {
                    let steps = self.counted(&points[range.clone()], &kinds[range], better);
                    findings.steps.extend(steps);
                }
                Some(better) => self.timed(points, &kinds, range, better, &mut findings),
                None => {}
            }
        }
        findings
    }

    fn setting(&self, point: Point) -> &Setting {
        &self.settings[point.turn]
    }

    /// Numbers for the points: equal where all but the host's name is alike, and equal where the
    /// test is. A unit that comes back gets a new number, so that no stretch holds two units.
    fn kinds(&self, points: &[Point]) -> (Vec<usize>, Vec<usize>) {
        let values = Vec::from_iter(points.iter().map(|point| point.in_runs(self.runs)));
        let mut revision = values.iter().find_map(|value| value.revision);
        let mut unit = 0;
        let tests = numbered(values.iter().enumerate().map(|(index, value)| {
            let last = values[index.saturating_sub(1)];
            unit += usize::from((&value.unit, value.better) != (&last.unit, last.better));
            revision = value.revision.or(revision);
            (unit, revision)
        }));
        let settings = points.iter().map(|&point| self.setting(point).kind);
        (numbered(settings.zip(&tests)), tests)
    }

    /// A count is the same on any host, so each is held to the last of its own kind.
    fn counted(&self, points: &[Point], kinds: &[usize], better: Better) -> Vec<Step> {
        let of_kinds = group::by_key(kinds.iter().zip(points.iter().copied()));
        let mut all = Vec::from_iter(of_kinds.into_values().flat_map(|points| {
            match points[0].in_runs(self.runs).sharing {
                Some(_) => shared::steps(&points, self.runs, self.threshold, self.alpha),
                None => counted::steps(&points, self.runs, better, self.threshold, self.alpha),
            }
        }));
        all.sort_by_key(|step| step.to.run);
        // Where kinds take turns, each meets the same change, and the first to do so reports it.
        all.dedup_by(|later, first| {
            later.from.run < first.to.run
                && later.verdict == first.verdict
                && !self.threshold.is_passed_by(later.ratio() / first.ratio())
        });
        all
    }

    fn timed(
        &self,
        all_points: &[Point],
        kinds: &[usize],
        range: Range<usize>,
        better: Better,
        findings: &mut Findings,
    ) {
        let (points, kinds) = (&all_points[range.clone()], &kinds[range.clone()]);
        let logs = Vec::from_iter(points.iter().map(|point| point.value.ln()));
        let machines_by = |host: fn(&Setting) -> usize| {
            numbered((points.iter().map(|&point| host(self.setting(point)))).zip(kinds))
        };
        let [mut machines, named] = [|at: &Setting| at.lasting_host, |at: &Setting| at.host]
            .map(|host: fn(&Setting) -> usize| machines_by(host));
        let mut fit = timed::fit(&logs, &machines, self.alpha);
        // If the level moves with every other new name, the names are those of unlike machines.
        let is_renamed = |at: usize| named[at] != named[at - 1];
        let renamings = (1..points.len()).filter(|&at| is_renamed(at)).count();
        let starts = fit.levels.iter().skip(1).map(|level| level[0]);
        let moved = starts.filter(|&at| is_renamed(at)).count();
        if machines != named && 2 * moved >= renamings && 2 * renamings < points.len() {
            (fit, machines) = (timed::fit(&logs, &named, self.alpha), named);
        }

        let offset = |at: usize| fit.offsets[machines[at]].exp();
        let levels = fit.levels.iter().map(|members| Level {
            first: points[members[0]],
            last: points[members[members.len() - 1]],
            value: typical(&Vec::from_iter(
                (members.iter()).map(|&at| points[at].value / offset(at)),
            )),
        });
        for mut step in levels::steps(&Vec::from_iter(levels), better, self.threshold) {
            // Its figures are those of the machine that first met it.
            let own = offset(points.partition_point(|point| point.run < step.to.run));
            (step.before, step.after) = (step.before * own, step.after * own);
            findings.steps.push(step);
        }
        let last_usual = fit.levels.last().and_then(|level| level.last());
        let odd_runs = fit.odd_runs.iter().map(|&(at, distance)| OddRun {
            point: points[at],
            ratio: distance.exp(),
            is_open: range.end == all_points.len() && Some(&at) > last_usual,
        });
        (findings.odd_runs).extend(odd_runs.filter(|odd| self.threshold.is_passed_by(odd.ratio)));
        let new_hosts = partings(&machines).into_iter();
        (findings.marks).extend(new_hosts.map(|at| (range.start + at, Change::Machine)));
        findings.has_turns |= comes_back(&machines) && fit.offsets.iter().any(|&own| own != 0.0);
    }
}

/// The places that no number is found on both sides of. `numbers` are as `numbered` gives them.
fn partings(numbers: &[usize]) -> Vec<usize> {
    let mut last_places = vec![0; numbers.len()];
    for (place, &number) in numbers.iter().enumerate() {
        last_places[number] = place;
    }
    let mut reach = 0;
    let is_parting = |&place: &usize| {
        reach = reach.max(last_places[numbers[place - 1]]);
        reach < place
    };
    (1..numbers.len()).filter(is_parting).collect()
}

/// Whether a number comes again after another.
fn comes_back(numbers: &[usize]) -> bool {
    let mut seen = BTreeSet::new();
    !(numbers.chunk_by(|a, b| a == b)).all(|spell| seen.insert(spell[0]))
}
