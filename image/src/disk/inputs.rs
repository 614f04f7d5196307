//! What a disk or a netboot folder is made of.

use std::path::Path;

use bootbench_record::plan::Plan;

use super::console::Console;
use super::entry::file_names;
use super::error::DiskError;
use super::microcode;
use crate::{Initramfs, Kernel};

/// Paths and contents.
pub(super) type Files = Vec<(String, Vec<u8>)>;

pub struct Inputs<'a> {
    pub plan: &'a Plan,
    /// In the plan's order.
    pub kernels: &'a [Kernel],
    /// The guest program with its orders and payloads. Each kernel gets a copy with its drivers.
    pub initramfs: &'a Initramfs,
    pub microcode: Option<&'a Path>,
    /// Absent for the machine's usual one.
    pub console: Option<&'a Console>,
}

impl Inputs<'_> {
    pub(super) fn console_or(&self, device: &str) -> Console {
        self.console.cloned().unwrap_or(Console::on(device))
    }

    /// Each kernel and its initramfs, and what `complete` returned for it. That runs for all
    /// kernels at once, because unpacking a package takes seconds.
    pub(super) fn kernel_files<T: Send>(
        &self,
        complete: impl Fn(usize, &mut Initramfs) -> Result<T, DiskError> + Sync,
    ) -> Result<(Files, Vec<T>), DiskError> {
        let early = self.microcode.map_or(Ok(Vec::new()), microcode::archive)?;
        let pack = &|index: usize| -> Result<_, DiskError> {
            let mut initramfs = self.initramfs.clone();
            let role = &mut initramfs.orders_mut().role;
            *role = self.plan.common_role();
            role.kernel_hash = Some(self.kernels[index].hash().into());
            let result = complete(index, &mut initramfs)?;
            let image = self.kernels[index].image().to_vec();
            let contents = [image, [early.clone(), initramfs.to_bytes()?].concat()];
            Ok((file_names(index).into_iter().zip(contents), result))
        };
        let (files, results): (Vec<_>, _) = std::thread::scope(|scope| {
            let threads: Vec<_> = (0..self.kernels.len())
                .map(|index| scope.spawn(move || pack(index)))
                .collect();
            let ended = threads.into_iter().map(|thread| thread.join());
            ended
                .map(|ended| ended.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
                .collect::<Result<_, _>>()
        })?;
        Ok((files.into_iter().flatten().collect(), results))
    }
}
