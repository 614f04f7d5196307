//! `bootbench series`: each commit against its parent.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::{self, Scope, ScopedJoinHandle};
use std::time::Instant;

use bootbench_report::changes::{Change, Changes, Coverage, Question, Reach, Status};
use bootbench_report::render::Provenance;
use bootbench_results::{Problem, ProblemKind, Results};
use bootbench_runner::Target;
use bootbench_source::{Broken, Built, Commit, KeptKernel};

use super::bench::{Bench, Side};
use super::coverage::{self, Evidence};
use super::inquiry::{Answer, AskingOnce, Folder, Inquiry, unless_dry};
use super::step::{Step, overall_warnings};
use crate::building::{Building, named, unbuildable};
use crate::compare;
use crate::ending::{Exit, Failure};
use crate::judging::Judging;
use crate::notice::Notice;
use crate::user::Context;

type Kernel = Result<Arc<KeptKernel>, Broken>;
/// A finished build, and the thread that counts it.
type Ahead<'s> = Result<(Kernel, Option<ScopedJoinHandle<'s, Result<(), Failure>>>), Failure>;

/// `None` after a dry run.
pub fn series(
    range: &str,
    inquiry: Inquiry,
    target: &mut dyn Target,
    context: Context,
) -> Result<Option<Answer>, Failure> {
    inquiry.check()?;
    let (user, abilities) = (&AskingOnce::of(context.user), target.abilities());
    let building = Building::open(&inquiry.build, &inquiry.request, &abilities, user)?;
    let commits = building.builder.history.series(range)?;
    building.check(&[&commits[0], &commits[commits.len() - 1]])?;
    let folder = Folder::open(inquiry.out)?;
    let context = Context { user, ..context };
    let bench = Bench::new(
        inquiry.request,
        folder.runs(),
        &inquiry.judging,
        &abilities,
        context,
    );
    let mut pricing = Pricing {
        report: Changes {
            question: Question::Series,
            base: named(&commits[0]),
            candidates: commits.len() - 1,
            threshold_percent: bench.judging.threshold(),
            ..Changes::default()
        },
        commits: &commits,
        building: &building,
        bench: &bench,
        folder: &folder,
        target,
        ends: Vec::new(),
        began: None,
    };
    let priced = match bench.is_counting {
        true => pricing.side_by_side(inquiry.jobs),
        // Never a build beside a timed boot.
        false => (0..commits.len())
            .try_for_each(|place| pricing.take(place, build(&building, &commits[place])?)),
    };
    unless_dry(priced.and_then(|()| pricing.finish(&inquiry.judging)))
}

fn build(building: &Building, commit: &Commit) -> Result<Kernel, Failure> {
    Ok(match building.build(commit)? {
        Built::Kernel(kernel) => Ok(kernel.into()),
        Built::Broken(broken) => Err(broken),
    })
}

/// Builds each commit, and has each new code counted once `places` has one free.
fn work_ahead<'s>(
    scope: &'s Scope<'s, '_>,
    (commits, building, bench): (&'s [Commit], &'s Building, &'s Bench),
    places: Receiver<()>,
    finished: Sender<Ahead<'s>>,
) {
    let mut counted = HashSet::new();
    for (place, commit) in commits.iter().enumerate() {
        let ahead = build(building, commit).map(|kernel| {
            let new = kernel
                .clone()
                .ok()
                .filter(|own| counted.insert(own.code().to_owned()));
            let count = new.filter(|_| places.recv().is_ok()).map(|kernel| {
                let name = commit.short_hash();
                scope.spawn(move || {
                    bench.count_ahead(Side {
                        name,
                        kernel: &kernel,
                    })
                })
            });
            (kernel, count)
        });
        let is_last = matches!((&ahead, place), (Err(_), _) | (Ok((Err(_), _)), 0));
        if finished.send(ahead).is_err() || is_last {
            break;
        }
    }
}

struct Pricing<'a> {
    commits: &'a [Commit],
    building: &'a Building<'a>,
    bench: &'a Bench<'a>,
    folder: &'a Folder,
    target: &'a mut dyn Target,
    report: Changes,
    /// The base, and the last commit that could be measured: each one's place, and its kernel.
    ends: Vec<(usize, Arc<KeptKernel>)>,
    /// When the base was done. Its build says nothing of the others'.
    began: Option<Instant>,
}

impl Pricing<'_> {
    /// The next commit is built while `jobs` earlier ones are counted.
    fn side_by_side(&mut self, jobs: usize) -> Result<(), Failure> {
        let work @ (_, building, _) = (self.commits, self.building, self.bench);
        thread::scope(|scope| {
            let ((free_place, places), (finished, built)) = (channel(), channel());
            let free = |count| (0..count).for_each(|_| _ = free_place.send(()));
            scope.spawn(move || work_ahead(scope, work, places, finished));
            // The base goes alone, since it chooses what the others' programs are asked for.
            free(1);
            let taken = built
                .into_iter()
                .enumerate()
                .try_for_each(|(place, ahead)| {
                    let (kernel, count) = ahead?;
                    if let Some(count) = count {
                        // `take` asks for the same again, and judges a kernel that is refused.
                        match count
                            .join()
                            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
                        {
                            Err(failure) if failure.exit != Exit::BadInput => {
                                return Err(failure);
                            }
                            _ => free(if place == 0 { jobs } else { 1 }),
                        }
                    }
                    self.take(place, kernel)
                });
            building.is_cancelled.store(true, Ordering::Relaxed);
            taken
        })
    }

    fn take(&mut self, place: usize, kernel: Kernel) -> Result<(), Failure> {
        let (commit, user) = (&self.commits[place], self.bench.context.user);
        let change = match (kernel, self.ends.last().cloned()) {
            (Err(broken), None) => return Err(unbuildable(&named(commit), &broken)),
            (Ok(kernel), None) => {
                if self.bench.is_counting {
                    self.step([&(0, kernel.clone()); 2])?
                        .map_err(|cause| Failure::new(Exit::BootFailed, cause))?;
                }
                (self.ends, self.began) = (vec![(0, kernel); 2], Some(Instant::now()));
                return Ok(());
            }
            (Err(broken), Some(_)) => {
                unmeasured(commit, self.folder.unbuilt(&named(commit), broken, user)?)
            }
            (Ok(kernel), Some(earlier)) => self.price(&earlier, (place, kernel))?,
        };
        self.report.changes.push(change);
        let (done, of) = (place, self.commits.len() - 1);
        let left = self
            .began
            .map(|began| began.elapsed())
            // Commits that needed no boot say nothing of the time that the others take.
            .filter(|took| done < of && took.as_secs() > 0)
            .map(|took| took.mul_f64((of - done) as f64 / done as f64));
        user.tell(Notice::Priced { done, of, left });
        Ok(())
    }

    fn sides<'k>(&self, ends: [&'k (usize, Arc<KeptKernel>); 2]) -> [(String, &'k KeptKernel); 2] {
        let [old, mut new] =
            ends.map(|(place, kernel)| (self.commits[*place].short_hash().to_owned(), &**kernel));
        new.0.extend((old.0 == new.0).then_some('+'));
        [old, new]
    }

    /// Or why the newer one does not boot. The older one has booted before, unless it is the base.
    fn step(
        &mut self,
        ends: [&(usize, Arc<KeptKernel>); 2],
    ) -> Result<Result<Step, String>, Failure> {
        let own = self.sides(ends);
        let sides = own.each_ref().map(|(name, kernel)| Side { name, kernel });
        match Step::measure(self.bench, sides, 0, self.target)? {
            Err(unbooted) if unbooted.side == 0 => Err(unbooted.failure(sides[0].name)),
            step => Ok(step.map_err(|unbooted| unbooted.cause)),
        }
    }

    fn price(
        &mut self,
        earlier: &(usize, Arc<KeptKernel>),
        own: (usize, Arc<KeptKernel>),
    ) -> Result<Change, Failure> {
        let (ends, commit) = ([earlier, &own], &self.commits[own.0]);
        let mut change = Change {
            against: Some(named(&self.commits[earlier.0])),
            includes: own.0 - earlier.0 - 1,
            ..unmeasured(commit, Status::SameCode)
        };
        if earlier.1.code() == own.1.code() {
            change.coverage = self
                .coverage(ends, None)?
                .filter(|coverage| coverage.reach == Reach::NotBuilt);
        } else {
            let step = match self.step(ends)? {
                Ok(step) => step,
                Err(cause) => return Ok(unmeasured(commit, Status::Unbooted { cause })),
            };
            let (rows, names) = (step.comparison.rows.clone(), self.sides(ends));
            if rows.iter().any(|row| row.has_changed()) {
                let sides = names.each_ref().map(|(name, kernel)| Side { name, kernel });
                let sections = step.explain(&rows, self.bench, sides, self.target)?;
                self.report.explanation.sections.extend(sections);
            } else {
                change.coverage = self.coverage(ends, Some(&step.results))?;
            }
            self.report
                .warnings
                .extend(step.own_warnings(commit.short_hash()));
            self.report.fault = self.report.fault.max(step.comparison.fault);
            (change.status, change.rows) = (Status::Measured, rows);
        }
        self.ends[1] = own;
        Ok(change)
    }

    fn coverage(
        &self,
        ends: [&(usize, Arc<KeptKernel>); 2],
        results: Option<&Results>,
    ) -> Result<Option<Coverage>, Failure> {
        let edits = self
            .building
            .builder
            .history
            .edits(ends.map(|(place, _)| &self.commits[*place]))?;
        let evidence = |side: usize| {
            let own = Vec::from_iter(
                edits
                    .iter()
                    .flatten()
                    .filter(|edit| edit.side == side)
                    .cloned(),
            );
            Evidence::of(
                &ends[side].1.image_path(),
                results.map(|results| &results.variants[side]),
                &own,
            )
        };
        Ok(edits
            .as_ref()
            .and_then(|edits| coverage::of(edits, &[0, 1].map(evidence))))
    }

    fn finish(mut self, judging: &Judging) -> Result<Answer, Failure> {
        let ends = self.ends.clone();
        let total = self.step([&ends[0], &ends[1]])?;
        let mut results = total
            .map_err(|cause| Failure::new(Exit::BootFailed, cause))?
            .results;
        let report = &mut self.report;
        let is_whole = report.changes.iter().all(Change::is_measured) && report.fault.is_none();
        let gap = "a commit of the series could not be measured whole";
        results
            .problems
            .extend((!is_whole).then(|| Problem::gap(gap)));
        let mut comparison = compare::verdicts(&results, judging)?;
        if ends[0].1.code() == ends[1].1.code() {
            comparison.rows = comparison
                .rows
                .iter()
                .map(|row| row.unchanged_at(row.baseline_value))
                .collect();
        }
        report.warnings.extend(
            overall_warnings(&comparison)
                .into_iter()
                .filter(|own| !own.message.contains(gap)),
        );
        (report.total, report.gate) = (comparison.rows, comparison.gate);
        (report.tip, report.build) = (named(&self.commits[ends[1].0]), self.building.described());
        report.fault = report.fault.max(comparison.fault);
        fill_in_same_code(report);
        let at_gate = Exit::of_gate(report.gate.as_ref());
        // A failed boot of a commit that has other boots, or of none, leaves the rest measured.
        let at_fault = match report.fault {
            Some(ProblemKind::BootFailed) => Exit::Incomplete,
            fault => Exit::of_fault(fault),
        };
        let (provenance, user) = (Provenance::of(&results), self.bench.context.user);
        self.folder
            .answer(self.report, provenance, at_gate.max(at_fault), user)
    }
}

fn unmeasured(commit: &Commit, status: Status) -> Change {
    Change {
        named: named(commit),
        against: None,
        includes: 0,
        status,
        rows: Vec::new(),
        coverage: None,
        alone: Vec::new(),
    }
}

/// A commit that was not booted has the values of the last one that was, or of the base.
fn fill_in_same_code(report: &mut Changes) {
    let mut level = Vec::from_iter(
        report
            .total
            .iter()
            .map(|row| row.unchanged_at(row.baseline_value)),
    );
    for change in &mut report.changes {
        match change.status {
            Status::Measured => {
                level = change
                    .rows
                    .iter()
                    .map(|row| row.unchanged_at(row.value))
                    .collect()
            }
            Status::SameCode => change.rows.clone_from(&level),
            Status::Unbuilt { .. } | Status::Unbooted { .. } => {}
        }
        change
            .rows
            .iter_mut()
            .for_each(|row| row.variant.clone_from(&change.named.name));
    }
}
