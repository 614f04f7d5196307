//! Boots the variants of a QEMU run folder again, to profile them.

use std::collections::BTreeSet;
use std::path::Path;
use std::thread::available_parallelism;

use bootbench_image::{Board, GuestProgram};
use bootbench_record::folder::RunFolder;
use bootbench_record::orders::Orders;
use bootbench_record::plan::{Plan, Target};
use bootbench_record::selection::Span;
use bootbench_report::explanation::{Explanation, RowId, Unexplained, explain};
use bootbench_results::{Input, Results, profiled_boots};
use bootbench_runner::{Request, Run, RunError, Store, TimeLimits};

use crate::exit::{Ended, Exit, Failure};
use crate::output::say;
use crate::{collect, progress};

/// Counts do not mind company, but each guest takes memory.
const MOST_JOBS: usize = 4;

/// Absent for anything but a run folder that was made under QEMU.
pub fn qemu_plan(path: &Path) -> Result<Option<Plan>, Failure> {
    let mut plan = RunFolder::at(path).plan().map_err(Failure::bad_input)?;
    plan.iter_mut().for_each(|plan| plan.resolve_paths(path));
    Ok(plan.filter(|plan| plan.target == Target::Qemu))
}

pub struct Profiler<'a> {
    folder: &'a RunFolder,
    timeout: Span,
}

impl<'a> Profiler<'a> {
    pub fn new(store: &'a Store, timeout: Span) -> Self {
        Self {
            folder: store.folder(),
            timeout,
        }
    }

    /// Those of `rows` that lack a profile, and that exact mode can run.
    pub fn count(&self, rows: &[RowId]) -> Result<(), Failure> {
        let Some(plan) = qemu_plan(self.folder.root())?.filter(has_one_cpu) else {
            return Ok(());
        };
        let countable = bootbench_suite::countable();
        let mut lacking = self.lacking(rows)?;
        lacking.retain(|row| row.copies == Some(1) && countable.contains(&row.test.as_str()));
        if lacking.is_empty() {
            return Ok(());
        }
        let tests = tests_of(&lacking);
        let orders = Orders {
            selection: plan.selection.clone(),
            ..Orders::default()
        };
        let measured = countable.iter().filter(|id| orders.selects(id));
        let is_most = 2 * tests.len() >= measured.count();
        // Where a boot fails, sampling may still work.
        if !(plan.is_exact() && is_most) {
            self.boot(plan.counting(tests), &plan)?;
            let sections = self.explained(rows)?.sections;
            if !sections.iter().any(|section| section.unlike_the_run) {
                return Ok(());
            }
            say("note: counted alone, a test does other work than in the run, so all are counted");
        }
        self.boot(plan.recounting(), &plan).map(drop)
    }

    pub fn count_or_sample(&self, rows: &[RowId]) -> Ended {
        self.count(rows)?;
        let (Some(plan), lacking) = (qemu_plan(self.folder.root())?, self.lacking(rows)?) else {
            return Ok(Exit::Done);
        };
        if lacking.is_empty() {
            return Ok(Exit::Done);
        }
        let tests = tests_of(&lacking);
        let why = (lacking.iter().find_map(|row| row.reason.as_deref())).unwrap_or(
            "counting takes one copy of a built-in test that waits for nothing, on one CPU",
        );
        say(format_args!(
            "note: sampling {} on the run's own machine model: {why}",
            tests.join(", ")
        ));
        let copies = BTreeSet::from_iter(lacking.iter().filter_map(|row| row.copies));
        let mut sampling = plan.sampling(tests, &Vec::from_iter(copies));
        let built_in = bootbench_suite::catalogue();
        if lacking
            .iter()
            .all(|row| built_in.iter().any(|test| test.id == row.test))
        {
            sampling.drop_payloads();
        }
        self.boot(sampling, &plan)
    }

    fn results(&self) -> Result<([Input; 1], Results), Failure> {
        let inputs = [Input::unnamed(self.folder.root())];
        let results = collect::load_quietly(&inputs)?;
        Ok((inputs, results))
    }

    fn lacking(&self, rows: &[RowId]) -> Result<Vec<Unexplained>, Failure> {
        Ok(self.explained(rows)?.unexplained)
    }

    fn explained(&self, rows: &[RowId]) -> Result<Explanation, Failure> {
        let (inputs, results) = self.results()?;
        let catalogue = bootbench_suite::catalogue();
        let profiled = profiled_boots(&inputs, &results, &catalogue).map_err(Failure::bad_input)?;
        let first = results.variants.first().map_or("", |variant| &variant.name);
        Ok(explain(&results, &profiled, first, rows))
    }

    fn boot(&self, plan: Plan, measured: &Plan) -> Ended {
        let out = self.folder.profile_path(&plan);
        let own_guest = (measured.guest_hash.as_ref())
            .and_then(|hash| self.folder.kept_guest(hash))
            .filter(|guest| GuestProgram::can_profile_at(guest));
        if own_guest.is_none() {
            self.check_revisions(&plan)?;
        }
        let cpus = available_parallelism().map_or(1, usize::from);
        let request = Request {
            out: &out,
            plan_folder: None,
            init: own_guest.as_deref(),
            limits: TimeLimits {
                boot: self.timeout.0,
                results: bootbench_suite::time_limits,
            },
            jobs: if plan.is_exact() {
                cpus.min(MOST_JOBS)
            } else {
                1
            },
            footprint: None,
            lab: None,
            machines: None,
        };
        let run = Run::open(plan, request, |_| Ok(())).map_err(|error| match error {
            RunError::BadInput(cause) => Failure::bad_input(format!(
                "explaining boots the run's own kernels again, and cannot: {cause}"
            )),
            other => other.into(),
        })?;
        progress::observed(|observer| Ok(run.carry_out(&Vec::new, observer)?))?;
        let exit = Exit::of_results(&collect::load_quietly(&[Input::unnamed(&out)])?);
        if exit == Exit::BootFailed {
            say(format_args!(
                "note: a boot in {} failed; delete that folder to try again",
                out.display()
            ));
        }
        Ok(exit)
    }

    /// Today's guest program stands in for one that cannot profile, if it does the same work.
    fn check_revisions(&self, plan: &Plan) -> Result<(), Failure> {
        let ((_, results), catalogue) = (self.results()?, bootbench_suite::catalogue());
        let boots = results.variants.iter().flat_map(|variant| &variant.boots);
        let changed = boots.flat_map(|boot| &boot.measurements).find(|row| {
            let today = catalogue.iter().find(|test| test.id == row.test);
            plan.selection.includes(&row.test)
                && today
                    .zip(row.revision)
                    .is_some_and(|(today, then)| today.revision != then)
        });
        changed.map_or(Ok(()), |row| {
            Err(Failure::bad_input(format!(
                "the run's guest program cannot profile, and {} has changed since; make a new run",
                row.test
            )))
        })
    }
}

fn has_one_cpu(plan: &Plan) -> bool {
    plan.qemu.smp == 1 && plan.qemu.machine.as_deref().and_then(Board::of).is_none()
}

fn tests_of(rows: &[Unexplained]) -> Vec<String> {
    Vec::from_iter(BTreeSet::from_iter(rows.iter().map(|row| row.test.clone())))
}
