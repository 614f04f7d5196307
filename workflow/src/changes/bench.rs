//! Boots built kernels, each set of code only once, and sets the results of two beside each other.
//!
//! Counts can be compared whenever they were made, so each kernel has a run of its own. Times cannot,
//! so each pair has one, with its boots interleaved. A run's folder is named after its kernels' code.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use bootbench_image::Kernel;
use bootbench_record::folder::RunFolder;
use bootbench_record::hash::sha256;
use bootbench_record::name::sanitise;
use bootbench_record::operations::Operations;
use bootbench_record::plan::Plan;
use bootbench_record::profile::Profiling;
use bootbench_report::explanation::RowId;
use bootbench_results::{Results, VariantResults};
use bootbench_runner::{Abilities, Comparing, Store, Target};
use bootbench_source::KeptKernel;

use super::inquiry::dry_run;
use crate::booting::{self, Booted};
use crate::ending::Failure;
use crate::inputs::load_folder;
use crate::judging::Judging;
use crate::notice::Notice;
use crate::request::{Request, WantedKernel};
use crate::user::Context;
use crate::{compare, kept_kernels, profiling};

/// A built kernel, and its name in a report.
#[derive(Clone, Copy)]
pub struct Side<'a> {
    pub name: &'a str,
    pub kernel: &'a KeptKernel,
}

#[derive(Clone)]
pub struct Bench<'a> {
    request: Request,
    runs: PathBuf,
    /// Sets the folders of fewer tests apart.
    suffix: String,
    /// Without a gate.
    pub judging: Judging,
    pub context: Context<'a>,
    /// The kernels are counted on this machine.
    pub is_counting: bool,
    /// Those that the first kernel's programs chose. All others are asked for as many.
    operations: OnceLock<Operations>,
}

impl<'a> Bench<'a> {
    pub fn new(
        mut request: Request,
        runs: PathBuf,
        given: &Judging,
        target: &Abilities,
        context: Context<'a>,
    ) -> Self {
        let is_counting = request.is_exact() && target.host.is_some();
        // A count is the same with the plugin's profile, and a machine cannot be profiled afterwards.
        request.profile = match (is_counting, target.host) {
            (true, _) => Profiling::Only,
            (false, None) => Profiling::On,
            (false, Some(_)) => request.profile,
        };
        // Other options begin other runs. More boots extend these.
        let options = Request {
            boots: None,
            budget: None,
            ..request.clone()
        };
        let runs = runs.join(format!("{:.6}", sha256(format!("{options:?}").as_bytes())));
        Self {
            judging: given.without_gate(),
            suffix: String::new(),
            operations: OnceLock::new(),
            request,
            runs,
            context,
            is_counting,
        }
    }

    /// One that measures only these tests, and their sharing only if `with_sharing`.
    pub fn narrowed(&self, tests: Vec<String>, with_sharing: bool) -> Self {
        let mut narrowed = self.clone();
        narrowed.request.sharing &= with_sharing;
        narrowed.suffix = format!(
            "-{:.6}",
            sha256(format!("{tests:?}{with_sharing}").as_bytes())
        );
        narrowed.request.selection.tests = tests;
        narrowed
    }

    pub fn measures_sharing(&self) -> bool {
        self.request.sharing
    }

    /// Counts one kernel, so that `measure` finds its boots made. Several threads may call it.
    pub fn count_ahead(&self, side: Side) -> Result<(), Failure> {
        self.boot(&[side], 0, &mut *(self.context.profiler)(1))
            .map(drop)
    }

    /// The results have the two sides as their variants, in order. Each `effort` doubles the boots.
    pub fn measure(
        &self,
        sides: [Side; 2],
        effort: u32,
        target: &mut dyn Target,
    ) -> Result<Results, Failure> {
        let [old, new] = sides;
        if !self.is_counting && old.kernel.code() != new.kernel.code() {
            return Ok(self.boot(&sides, effort, target)?.1);
        }
        let (_, mut results) = self.boot(&[old], effort, target)?;
        let (_, more) = self.boot(&[new], effort, target)?;
        // The old side's boots have no place in the order of the new side's run.
        for boot in results
            .variants
            .iter_mut()
            .flat_map(|variant| &mut variant.boots)
        {
            (boot.block, boot.position, boot.first_look) = (None, None, None);
        }
        results.variants.extend(more.variants);
        results.problems.extend(more.problems);
        Ok(results)
    }

    /// As `measure`, with a profile of `rows` wherever one can be made. A timed run under QEMU is counted for it.
    pub fn profile(
        &self,
        sides: [Side; 2],
        rows: &[RowId],
        target: &mut dyn Target,
    ) -> Result<Results, Failure> {
        if !self.is_counting {
            let (mut store, _) = self.boot(&sides, 0, target)?;
            let mut own = load_folder(store.folder().root())?;
            profiling::add_counts(&mut store, &mut own, rows, self.context)?;
        }
        self.measure(sides, 0, target)
    }

    fn boot(
        &self,
        sides: &[Side],
        effort: u32,
        target: &mut dyn Target,
    ) -> Result<(Store, Results), Failure> {
        let (folder, kernels, stored) = self.folder_for(sides)?;
        let mut request = Request {
            kernels,
            boots: Some((self.request.boots() << effort).max(stored.map_or(0, |plan| plan.boots))),
            ..self.request.clone()
        };
        self.follow_earlier_runs(&mut request);
        let user = self.context.user;
        let mut prepared =
            booting::prepare(&request, booting::only(&folder), target, user, |_| Ok(()))?;
        if let Some(experiment) = prepared.experiment().filter(|_| self.is_counting) {
            let table = experiment.kernels[0].line_table().unwrap_or_else(|error| {
                user.tell(Notice::NoSourceLines(error.to_string()));
                None
            });
            prepared.use_line_tables(HashMap::from_iter(table.map(|table| (0, table))));
        }
        let plan = prepared.plan().clone();
        let open_tests = || {
            let compared =
                load_folder(&folder).and_then(|own| compare::verdicts(&own, &self.judging));
            Vec::from_iter(
                compared
                    .iter()
                    .flat_map(|own| own.open_tests())
                    .map(String::from),
            )
        };
        let comparing = Comparing {
            open_tests: &open_tests,
            operations: self.operations.get().cloned().unwrap_or_default(),
        };
        let Booted::Folder(store) = prepared.boot(target, user, None, &comparing)? else {
            return Err(dry_run());
        };
        let mut results = load_folder(&folder)?;
        self.operations
            .get_or_init(|| Operations::chosen_in(results.rows()));
        let own = plan
            .variants()
            .into_iter()
            .zip(sides)
            .map(|(planned, side)| {
                let found = results
                    .variants
                    .iter_mut()
                    .find(|own| own.name == planned.name);
                VariantResults {
                    name: side.name.into(),
                    boots: found
                        .map(|own| std::mem::take(&mut own.boots))
                        .unwrap_or_default(),
                }
            });
        results.variants = own.collect();
        Ok((store, results))
    }

    /// The run folder for this code, the kernels to plan there, and the plan that it has. Another commit
    /// with the same code may have begun the run, and the run keeps that one's kernel.
    fn folder_for(
        &self,
        sides: &[Side],
    ) -> Result<(PathBuf, Vec<WantedKernel>, Option<Plan>), Failure> {
        let codes = Vec::from_iter(
            sides
                .iter()
                .map(|side| format!("{:.12}", side.kernel.code())),
        );
        let mut name = codes.join("-") + &self.suffix;
        loop {
            let folder = self.runs.join(&name);
            let stored = RunFolder::at(&folder).plan().map_err(Failure::bad_input)?;
            let kernel = |(place, side): (usize, &Side)| {
                let own = side.kernel.image_path();
                let Some(planned) = stored.as_ref().and_then(|plan| plan.kernels.get(place)) else {
                    return Some((sanitise(side.name), own));
                };
                let is_own = || {
                    Kernel::open(&own)
                        .is_ok_and(|kernel| Some(kernel.hash()) == planned.hash.as_deref())
                };
                let path = kept_kernels::original(planned).map(|_| planned.path.clone());
                Some((
                    planned.name.clone(),
                    path.or_else(|| is_own().then(|| own.clone()))?,
                ))
            };
            let wanted = |(name, path)| WantedKernel {
                name: Some(name),
                path,
                hash: None,
            };
            match sides
                .iter()
                .enumerate()
                .map(kernel)
                .collect::<Option<Vec<_>>>()
            {
                Some(kernels) => {
                    return Ok((folder, kernels.into_iter().map(wanted).collect(), stored));
                }
                // That kernel has left the cache.
                None => name += "+",
            }
        }
    }

    /// All runs must have one guest program, across an upgrade too, and one accelerator.
    fn follow_earlier_runs(&self, request: &mut Request) {
        let earlier = |path: &Path| {
            let folder = RunFolder::at(path);
            let plan = folder.plan().ok()??;
            Some((folder.kept_guest(plan.guest_hash.as_ref()?)?, plan))
        };
        let mut folders = fs::read_dir(&self.runs).into_iter().flatten().flatten();
        if let Some((guest, plan)) = folders.find_map(|entry| earlier(&entry.path())) {
            request.guest.get_or_insert(guest);
            request.machine.accel = request
                .machine
                .accel
                .or(plan.qemu.accel.filter(|_| !plan.is_exact()));
        }
    }
}
