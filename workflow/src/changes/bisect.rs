//! `bootbench bisect`: the commits, or the options, behind the difference between two ends.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;
use std::time::Instant;

use bootbench_report::changes::{Change, Changes, ENDS, Named, Question, Range, Status};
use bootbench_report::compare::Row;
use bootbench_report::explanation::Section;
use bootbench_report::render::Provenance;
use bootbench_results::ProblemKind;
use bootbench_runner::Target;
use bootbench_source::{Built, KeptKernel};

use super::bench::{Bench, Side};
use super::commits::Commits;
use super::inquiry::{Answer, AskingOnce, Folder, Inquiry, unless_dry};
use super::lineup::Lineup;
use super::options::Options;
use super::search::{Found, Ground, Rules, search};
use super::step::{Step, overall_warnings};
use crate::building::Building;
use crate::ending::{Exit, Failure};
use crate::notice::Notice;
use crate::user::Context;

#[derive(Clone, Copy)]
pub enum Between<'a> {
    /// The older and the newer revision.
    Commits([&'a str; 2]),
    /// A revision, and the file of its second configuration.
    Configs(&'a str, &'a Path),
}

/// `None` after a dry run.
pub fn bisect(
    between: Between,
    most_culprits: Option<usize>,
    inquiry: Inquiry,
    target: &mut dyn Target,
    context: Context,
) -> Result<Option<Answer>, Failure> {
    inquiry.check()?;
    let (user, abilities) = (&AskingOnce::of(context.user), target.abilities());
    let building = Building::open(&inquiry.build, &inquiry.request, &abilities, user)?;
    let history = &building.builder.history;
    let [good, bad] = match between {
        Between::Commits(revisions) => revisions,
        Between::Configs(revision, _) => [revision; 2],
    };
    let (good, bad) = (history.commit(good)?, history.commit(bad)?);
    building.check(&[&good, &bad])?;
    let mut lineup: Box<dyn Lineup> = match between {
        Between::Commits(_) => Box::new(Commits::between(history, [&good, &bad])?),
        Between::Configs(_, second) => {
            Box::new(Options::between(&building, &bad, second, &inquiry)?)
        }
    };
    let folder = Folder::open(inquiry.out)?;
    let context = Context { user, ..context };
    let mut bisection = Bisection {
        bench: Bench::new(
            inquiry.request,
            folder.runs(),
            &inquiry.judging,
            &abilities,
            context,
        ),
        lineup: &mut *lineup,
        building: &building,
        folder: &folder,
        target,
        kernels: HashMap::new(),
        sound: HashSet::new(),
        differing: Vec::new(),
        of_the_ends: Vec::new(),
        began: Instant::now(),
    };
    unless_dry(bisection.run(most_culprits.unwrap_or(usize::MAX)))
}

struct Bisection<'a> {
    lineup: &'a mut dyn Lineup,
    building: &'a Building<'a>,
    bench: Bench<'a>,
    folder: &'a Folder,
    target: &'a mut dyn Target,
    /// Of every node that was built, whether it could be measured. The cache may drop its kernel meanwhile.
    kernels: HashMap<usize, bool>,
    /// The nodes that have been measured in all tests that differ.
    sound: HashSet<usize>,
    /// The rows that differ between the ends, and their explanation.
    differing: Vec<Row>,
    of_the_ends: Vec<Section>,
    /// When the search did.
    began: Instant,
}

type Pair = [(String, KeptKernel); 2];

fn sides(pair: &Pair) -> [Side<'_>; 2] {
    pair.each_ref().map(|(name, kernel)| Side { name, kernel })
}

impl Bisection<'_> {
    fn named(&self, node: usize) -> Result<Named, Failure> {
        Ok(self.lineup.kernel(node)?.0)
    }

    fn run(&mut self, most_culprits: usize) -> Result<Answer, Failure> {
        let (user, [base, tip]) = (self.bench.context.user, self.lineup.ends()?);
        let end = |name: &Named, node| {
            self.building
                .build_or_fail(name, &self.lineup.kernel(node)?.1)
        };
        let ends: Pair = [
            (ENDS[0].into(), end(&base, 0)?),
            (ENDS[1].into(), end(&tip, self.lineup.graph().last)?),
        ];
        let whole = Step::measure(&self.bench, sides(&ends), 0, self.target)?;
        let whole =
            whole.map_err(|unbooted| unbooted.failure(&[&base, &tip][unbooted.side].name))?;
        let mut report = Changes {
            question: Question::Bisection,
            base,
            tip,
            threshold_percent: self.bench.judging.threshold(),
            total: whole.comparison.rows.clone(),
            fault: whole.comparison.fault,
            warnings: overall_warnings(&whole.comparison),
            ..Changes::default()
        };
        let mut problems = whole.results.problems.iter();
        if let Some(unmet) = problems.find(|problem| problem.kind == ProblemKind::UnmetExpectation)
        {
            return Err(Failure::new(Exit::UnmetExpectation, &unmet.message));
        }
        self.differing = report
            .total
            .iter()
            .filter(|row| row.has_changed())
            .cloned()
            .collect();
        if !self.differing.is_empty() {
            self.of_the_ends =
                whole.explain(&report.total, &self.bench, sides(&ends), self.target)?;
            report.explanation.sections.clone_from(&self.of_the_ends);
            user.tell(Notice::EndsDiffer(
                report.total.clone(),
                report.explanation.clone(),
            ));
        }
        let narrowed = bench_for(&self.bench, &report.total);
        if narrowed.is_some() {
            let results = self.bench.measure(sides(&ends), 0, self.target)?;
            self.lineup.arrange(&results, &self.of_the_ends)?;
        }
        let graph = self.lineup.graph().clone();
        let last = graph.last;
        (self.kernels, self.sound) = ([(0, true), (last, true)].into(), [0, last].into());
        if let Some(bench) = narrowed {
            (self.bench, self.began) = (bench, Instant::now());
            let usual = if self.bench.is_counting {
                Rules::of_counts
            } else {
                Rules::of_times
            };
            let rules = Rules {
                most_culprits,
                ..usual(report.threshold_percent)
            };
            let total = self
                .compare([0, last], 0, rules.threshold)?
                .unwrap_or(report.total.clone());
            let found = search(&graph, total, rules, self)?;
            self.report_on(found, &mut report)?;
        }
        report.tried += self.kernels.len() - 2;
        (report.candidates, report.build) = (last, self.building.described());
        self.lineup.complete(&mut report)?;
        let exit = if report.changes.is_empty() {
            Exit::Unjudged
        } else {
            Exit::Done
        };
        self.folder
            .answer(report, Provenance::of(&whole.results), exit, user)
    }

    fn report_on(&mut self, found: Found, report: &mut Changes) -> Result<(), Failure> {
        for row in &mut report.total {
            if let Some(own) = found.total.iter().find(|own| own.is_like(row)) {
                *row = Row {
                    variant: ENDS[1].into(),
                    ..own.clone()
                };
            }
        }
        let mut sections = Vec::new();
        for (ends @ [parent, node], mut rows) in found.culprits {
            let named = self.named(node)?;
            let earlier = report
                .changes
                .iter()
                .flat_map(|change| &change.rows)
                .filter(|row| row.has_changed());
            let may_interact = earlier.clone().any(|other| {
                rows.iter()
                    .any(|own| own.has_changed() && own.is_like(other))
            });
            let alone = match may_interact {
                true => self.alone(node)?,
                false => None,
            };
            report.tried += usize::from(alone.is_some());
            if let Ok((step, pair)) = self.step(ends, 0)? {
                // The search's finer threshold stays only for a culprit that needs it.
                if step.comparison.rows.iter().any(Row::has_changed) {
                    rows.clone_from(&step.comparison.rows);
                }
                sections.extend(step.explain(&rows, &self.bench, sides(&pair), self.target)?);
                report.warnings.extend(step.own_warnings(&named.name));
            }
            report.changes.push(Change {
                named,
                alone: alone.unwrap_or_default(),
                against: Some(self.named(parent)?),
                includes: 0,
                status: Status::Measured,
                coverage: None,
                rows,
            });
        }
        sections.append(&mut report.explanation.sections);
        report.explanation.sections = sections;
        for (ends @ [from, to], why, rows) in found.ranges {
            let line = self.lineup.graph().line(ends).into_iter();
            report.ranges.push(Range {
                from: self.named(from)?,
                to: self.named(to)?,
                commits: line
                    .map(|node| self.lineup.graph().brought_by(node).count())
                    .sum(),
                why,
                rows,
            });
        }
        report.rest = found.rest;
        Ok(())
    }

    /// The rows of a culprit on the older end, without the changes before it. `None` if it has an order
    /// of its own, or cannot be measured so.
    fn alone(&mut self, node: usize) -> Result<Option<Vec<Row>>, Failure> {
        let (Some(version), Some(old)) = (self.lineup.alone(node)?, self.kernel(0)?) else {
            return Ok(None);
        };
        let name = self.named(node)?;
        let Built::Kernel(kernel) = self.building.build_as(&name, &version)? else {
            return Ok(None);
        };
        let step = Step::measure(
            &self.bench,
            sides(&[old, (name.name, kernel)]),
            0,
            self.target,
        )?;
        Ok(step.ok().map(|step| step.comparison.rows))
    }

    /// `None` if it does not build, or has not booted.
    fn kernel(&mut self, node: usize) -> Result<Option<(String, KeptKernel)>, Failure> {
        if self.kernels.get(&node) == Some(&false) {
            return Ok(None);
        }
        let (commit, version) = self.lineup.kernel(node)?;
        let kernel = match self.building.build_as(&commit, &version)? {
            Built::Kernel(kernel) => Some((commit.name, kernel)),
            Built::Broken(broken) => self
                .folder
                .unbuilt(&commit, broken, self.bench.context.user)
                .map(|_| None)?,
        };
        self.kernels.insert(node, kernel.is_some());
        Ok(kernel)
    }

    /// A test that differs between the ends, and that `step` could not compare.
    fn lacking(&self, step: &Step) -> Option<&str> {
        let is_compared =
            |sought: &&Row| step.comparison.rows.iter().any(|row| row.is_like(sought));
        self.differing
            .iter()
            .find(|row| !is_compared(row))
            .map(|row| row.metric.test.as_str())
    }

    /// Or the node that cannot be measured.
    fn step(
        &mut self,
        ends: [usize; 2],
        effort: u32,
    ) -> Result<Result<(Step, Pair), usize>, Failure> {
        let newest = ends.into_iter().rfind(|node| !self.sound.contains(node));
        let Some(old) = self.kernel(ends[0])? else {
            return Ok(Err(ends[0]));
        };
        let Some(new) = self.kernel(ends[1])? else {
            return Ok(Err(ends[1]));
        };
        let pair = [old, new];
        let (node, cause) = match Step::measure(&self.bench, sides(&pair), effort, self.target)? {
            // A kernel that skips a test which differs cannot say on which side of the change it is.
            Ok(step) => match newest.zip(self.lacking(&step)) {
                Some((node, test)) => (node, format!("it has no value for {test}")),
                None => {
                    self.sound.extend(ends);
                    return Ok(Ok((step, pair)));
                }
            },
            Err(unbooted) => (ends[unbooted.side], unbooted.cause),
        };
        self.kernels.insert(node, false);
        let commit = self.named(node)?;
        self.bench
            .context
            .user
            .tell(Notice::Unbooted { commit, cause });
        Ok(Err(node))
    }
}

impl Ground for Bisection<'_> {
    fn compare(
        &mut self,
        ends: [usize; 2],
        effort: u32,
        threshold: f64,
    ) -> Result<Result<Vec<Row>, usize>, Failure> {
        // Timing a kernel against its own code could only find noise.
        if !self.bench.is_counting
            && let (Some((_, old)), Some((_, new))) = (self.kernel(ends[0])?, self.kernel(ends[1])?)
            && old.code() == new.code()
        {
            return Ok(Ok(Vec::new()));
        }
        match self.step(ends, effort)? {
            Ok((step, _)) => step.rows_at(threshold).map(Ok),
            Err(node) => Ok(Err(node)),
        }
    }

    fn weights(&mut self, ends: [usize; 2], rows: &[Row]) -> Result<Vec<f64>, Failure> {
        // Counts come with their profiles. A timed span would have to be booted again for its own.
        let own = match self.bench.is_counting {
            true => self.step(ends, 0)?.ok(),
            false => None,
        };
        let own =
            own.map(|(step, pair)| step.explain(rows, &self.bench, sides(&pair), self.target));
        (self.lineup).weights(own.transpose()?.as_ref().unwrap_or(&self.of_the_ends))
    }

    fn narrowed(&mut self, commits: usize, builds: u32) {
        let tried = self.kernels.len() - 2;
        let left = (tried > 0).then(|| {
            self.began
                .elapsed()
                .mul_f64(f64::from(builds) / tried as f64)
        });
        self.bench.context.user.tell(Notice::Narrowed {
            commits,
            builds,
            left,
        });
    }

    fn found(&mut self, culprit: usize) {
        if let Ok(commit) = self.named(culprit) {
            self.bench.context.user.tell(Notice::Culprit(commit));
        }
    }
}

/// A bench for only the tests that differ, or failing those, that seem to. `None` if there are none.
fn bench_for<'a>(bench: &Bench<'a>, total: &[Row]) -> Option<Bench<'a>> {
    let mut sought = Vec::from_iter(total.iter().filter(|row| row.has_changed()));
    if sought.is_empty() {
        sought.extend(
            (total.iter())
                .filter(|row| row.is_undecided() && row.seems_changed(bench.judging.threshold())),
        );
    }
    let tests = BTreeSet::from_iter(sought.iter().map(|row| row.metric.test.clone()));
    let with_sharing = sought.iter().any(|row| row.metric.is_sharing());
    let is_all = total.iter().all(|row| tests.contains(&row.metric.test))
        && with_sharing == bench.measures_sharing();
    // A score is made of other tests.
    let needs_all = is_all || !tests.iter().all(|test| bootbench_suite::has_profile(test));
    (!tests.is_empty()).then(|| match needs_all {
        true => bench.clone(),
        false => bench.narrowed(tests.into_iter().collect(), with_sharing),
    })
}
