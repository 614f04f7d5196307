//! What a run folder keeps of its kernels for `explain`, and what it still takes from the originals.

use std::collections::HashMap;
use std::path::Path;
use std::{fs, io};

use bootbench_image::{Kernel, LineTable};
use bootbench_record::folder::RunFolder;
use bootbench_record::plan::{Plan, PlannedKernel};
use bootbench_runner::Store;

use crate::ending::Failure;
use crate::next_steps;
use crate::notice::Notice;
use crate::user::User;

/// The kernel at its planned path, if that is still the one that was measured.
pub fn original(planned: &PlannedKernel) -> Option<Kernel> {
    let is_measured = |found: &Kernel| planned.hash.as_deref() == Some(found.hash());
    Kernel::open(&planned.path).ok().filter(is_measured)
}

/// Whether the source lines of every kernel of the run in `folder` are kept, or can be read by now.
pub fn has_debug_information(folder: &Path) -> Result<bool, Failure> {
    let has_some = |kernel: &PlannedKernel| {
        RunFolder::at(folder).lines_path(kernel).exists()
            || original(kernel).is_some_and(|kernel| kernel.has_debug_information())
    };
    Ok(next_steps::local_plan(folder)?.is_some_and(|plan| plan.kernels.iter().all(has_some)))
}

/// Adds those that the folder lacks. Returns whether it then has one for every kernel.
pub fn keep_line_tables(store: &mut Store, plan: &Plan, user: &dyn User) -> Result<bool, Failure> {
    let folder = store.folder().clone();
    let is_kept = |kernel: &PlannedKernel| folder.lines_path(kernel).exists();
    for planned in plan.kernels.iter().filter(|kernel| !is_kept(kernel)) {
        let Some(kernel) = original(planned).filter(Kernel::has_debug_information) else {
            continue;
        };
        user.tell(Notice::ReadingDebugInformation(planned.name.clone()));
        match kernel.line_table() {
            Ok(table) => table.map_or(Ok(()), |table| store.keep_lines(planned, &table))?,
            Err(error) => user.tell(Notice::NoSourceLines(error.to_string())),
        }
    }
    Ok(plan.kernels.iter().all(is_kept))
}

/// Those that the folder keeps, by the kernel's index. Only a plan that counts has a use for them.
pub fn line_tables(folder: &RunFolder, plan: &Plan) -> Result<HashMap<usize, LineTable>, Failure> {
    let mut tables = HashMap::new();
    for (index, kernel) in plan
        .kernels
        .iter()
        .enumerate()
        .filter(|_| plan.is_counted())
    {
        let path = folder.lines_path(kernel);
        match fs::read(&path).and_then(|bytes| LineTable::from_stored(&bytes)) {
            Ok(table) => drop(tables.insert(index, table)),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            Err(error) => {
                return Err(Failure::bad_input(format!(
                    "cannot read {}: {error}; delete it, and explain again",
                    path.display()
                )));
            }
        }
    }
    Ok(tables)
}
