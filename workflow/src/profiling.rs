//! Boots the variants of a run folder again, to profile them.

use std::collections::BTreeSet;
use std::path::Path;
use std::thread::available_parallelism;

use bootbench_image::Board;
use bootbench_record::folder::RunFolder;
use bootbench_record::operations::Operations;
use bootbench_record::orders::Orders;
use bootbench_record::plan::Plan;
use bootbench_record::profile::Method;
use bootbench_report::explanation::{Explanation, RowId, Section, Unexplained, explain};
use bootbench_results::Results;
use bootbench_runner::{Comparing, Store};

use crate::ending::{Exit, Failure};
use crate::inputs::load_folder;
use crate::notice::Notice;
use crate::request::Request;
use crate::request::files::Files;
use crate::request::guest::is_plans_outdated;
use crate::user::Context;
use crate::{booting, kept_kernels, next_steps, pages};

/// Counts do not mind company, but each guest takes memory.
const MOST_JOBS: usize = 4;

/// Counts the instructions of `rows`, and adds them to `own` and to the folder's page. The results
/// stand without profiles, so only an interrupt is an error.
pub fn add_counts(
    store: &mut Store,
    own: &mut Results,
    rows: &[RowId],
    context: Context,
) -> Result<(), Failure> {
    let Some(mut profiler) = Profiler::of(store.folder().root(), context)? else {
        return Ok(());
    };
    let mut counted = profiler.count(store, rows);
    if profiler.results != *own {
        *own = profiler.results;
        counted = counted.and(pages::keep_page(store, own, context.user));
    }
    match counted {
        Err(failure) if failure.exit != Exit::Interrupted => {
            context.user.tell(Notice::NoProfiles(failure.message));
            Ok(())
        }
        ended => ended,
    }
}

/// Its caller holds the folder's lock.
pub struct Profiler<'a> {
    folder: RunFolder,
    plan: Plan,
    /// The folder's, with the profiles that have been made so far.
    pub results: Results,
    context: Context<'a>,
}

impl<'a> Profiler<'a> {
    /// `None` for anything but a run folder whose boots can be made again here.
    pub fn of(folder: &Path, context: Context<'a>) -> Result<Option<Self>, Failure> {
        let Some(mut plan) = next_steps::local_plan(folder)? else {
            return Ok(None);
        };
        for kernel in &mut plan.kernels {
            // The original goes first while it lasts, since its package may have modules too.
            let kept = RunFolder::at(folder).image_path(kernel);
            if kept.is_file() && kept_kernels::original(kernel).is_none() {
                kernel.path = std::path::absolute(&kept).unwrap_or(kept);
            }
        }
        Ok(Some(Self {
            folder: RunFolder::at(folder),
            plan,
            results: load_folder(folder)?,
            context,
        }))
    }

    /// Those of `rows` that lack a profile, and that exact mode can run. A program is counted only
    /// where the run counted it: a timed one may have lost its time in waiting.
    fn count(&mut self, store: &mut Store, rows: &[RowId]) -> Result<(), Failure> {
        let mut countable = bootbench_suite::countable(&Orders {
            selection: self.plan.selection.clone(),
            ..Orders::default()
        });
        let counted = self.results.rows().filter(|row| row.draws.is_some());
        countable.extend(counted.map(|row| row.test.clone()));
        let countable = BTreeSet::from_iter(countable);
        let Explanation {
            sections,
            unexplained: mut lacking,
            ..
        } = self.explained(rows);
        lacking.retain(|row| row.copies == Some(1) && countable.contains(&row.test));
        let without_lines = Vec::from_iter(sections.into_iter().filter(lacks_lines));
        if lacking.is_empty() && without_lines.is_empty() || !has_one_cpu(&self.plan) {
            return Ok(());
        }
        let mut tests = BTreeSet::from_iter(tests_of(&lacking));
        if kept_kernels::keep_line_tables(store, &self.plan, self.context.user)? {
            tests.extend(without_lines.into_iter().map(|section| section.test));
        }
        if tests.is_empty() {
            return Ok(());
        }
        let tests = Vec::from_iter(tests);
        let is_most = 2 * tests.len() >= countable.len();
        // A failed boot is no error here, since sampling may still work.
        if !(self.plan.is_exact() && is_most) {
            self.boot(with_needed_payloads(self.plan.counting(tests)))?;
            let mut sections = self.explained(rows).sections.into_iter();
            let Some(unlike) = sections.find(|section| section.unlike_the_run) else {
                return Ok(());
            };
            self.context
                .user
                .tell(Notice::Recounting { test: unlike.test });
        }
        self.boot(self.plan.recounting()).map(drop)
    }

    /// Samples what cannot be counted.
    pub fn count_or_sample(&mut self, store: &mut Store, rows: &[RowId]) -> Result<Exit, Failure> {
        self.count(store, rows)?;
        let mut lacking = self.explained(rows).unexplained;
        // Only the run's own boots can name what it shares.
        lacking.retain(|row| !self.plan.sharing || row.copies == Some(1));
        if lacking.is_empty() {
            return Ok(Exit::Done);
        }
        let tests = tests_of(&lacking);
        self.context.user.tell(Notice::Sampling {
            tests: tests.clone(),
            refusal: lacking.iter().find_map(|row| row.reason.clone()),
        });
        let copies: BTreeSet<_> = lacking.iter().filter_map(|row| row.copies).collect();
        let copies: Vec<_> = copies.into_iter().collect();
        self.boot(with_needed_payloads(self.plan.sampling(tests, &copies)))
    }

    fn explained(&self, rows: &[RowId]) -> Explanation {
        let first = self
            .results
            .variants
            .first()
            .map_or("", |variant| &variant.name);
        explain(&self.results, first, rows)
    }

    fn boot(&mut self, plan: Plan) -> Result<Exit, Failure> {
        let (mut out, user) = (self.folder.profile_path(&plan), self.context.user);
        let line_tables = kept_kernels::line_tables(&self.folder, &plan)?;
        // The same plan may have been counted before there was debug information.
        if !line_tables.is_empty() {
            (out.as_mut_os_string()).push(format!("-lines{}", line_tables.len()));
        }
        let cpus = available_parallelism().map_or(1, usize::from);
        let mut target = (self.context.profiler)(if plan.is_exact() {
            cpus.min(MOST_JOBS)
        } else {
            1
        });
        let guest_hash = self.plan.guest_hash.clone();
        let request = Request::of(Plan { guest_hash, ..plan }, self.folder.root());
        // Another guest program may do other work, which would explain nothing.
        let unusable_guest = |why: &str| {
            let command = self.folder.repeat_command(&self.plan);
            Failure::bad_input(format!(
                "its guest program {why}. Repeat the run, and explain that:\n  {command}"
            ))
        };
        let check = |files: &Files| {
            let is_same = files.contents.guest_hash == self.plan.guest_hash;
            is_same
                .then_some(())
                .ok_or_else(|| unusable_guest("is gone"))
        };
        let prepared = if is_plans_outdated(&request) {
            Err(unusable_guest(
                "speaks another protocol than this bootbench",
            ))
        } else {
            booting::prepare(&request, booting::only(&out), &mut *target, user, check)
        };
        let mut prepared = prepared.map_err(|failure| match failure.exit {
            Exit::BadInput => Failure::bad_input(format!(
                "explaining must boot the run again, and cannot: {}",
                failure.message
            )),
            _ => failure,
        })?;
        prepared.use_line_tables(line_tables);
        let comparing = Comparing {
            operations: Operations::chosen_in(self.results.rows()),
            ..Comparing::default()
        };
        let booted = prepared.boot(&mut *target, user, None, &comparing);
        self.results = load_folder(self.folder.root())?;
        booted?;
        let exit = Exit::of_results(&load_folder(&out)?);
        if exit == Exit::BootFailed {
            user.tell(Notice::ProfileBootFailed(out));
        }
        Ok(exit)
    }
}

/// Whether debug information would add to it.
pub fn lacks_lines(section: &Section) -> bool {
    section.method == Method::Counted && !section.is_sharing() && !section.has_lines()
}

/// Without the user's own programs, if its tests are all built in.
fn with_needed_payloads(mut plan: Plan) -> Plan {
    let built_in = bootbench_suite::catalogue();
    if (plan.selection.tests.iter()).all(|id| built_in.iter().any(|test| test.id == *id)) {
        plan.drop_payloads();
    }
    plan
}

fn has_one_cpu(plan: &Plan) -> bool {
    plan.qemu.smp == 1 && plan.qemu.machine.as_deref().and_then(Board::of).is_none()
}

fn tests_of(rows: &[Unexplained]) -> Vec<String> {
    let tests: BTreeSet<_> = rows.iter().map(|row| row.test.clone()).collect();
    tests.into_iter().collect()
}
