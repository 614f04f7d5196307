//! The two boots that `--sharing` adds to each exact one: the first sends the kernel's symbols, and in
//! the second the plugin watches two CPUs. What they find goes into the exact boot's witness.

use std::collections::HashMap;
use std::fs;

use bootbench_record::catalogue::SHARED_UNIT;
use bootbench_record::measurement::Measurement;
use bootbench_record::operations::Operations;
use bootbench_record::record::Witness;
use bootbench_record::schedule::Slot;
use bootbench_record::serial;
use bootbench_record::sharing::Stage;

use super::files::{symbols_file, watched_file};
use super::launcher::Launcher;
use super::process::Process;
use super::watch::Watch;
use crate::boot_log::BootLog;
use crate::console::Console;
use crate::error::RunError;
use crate::event::Observer;

pub struct SharingBoots {
    stage: Stage,
    qemu: Process,
    watch: Watch,
    console: Console,
    printed: Vec<u8>,
    /// Empty in the first stage.
    symbols: String,
}

impl SharingBoots {
    /// `counted` is the log of the exact boot. If that has programs, it must have ended.
    pub fn start(launcher: &Launcher, counted: &BootLog) -> Result<Self, RunError> {
        Self::at(Stage::Symbols, launcher, counted)
    }

    fn at(stage: Stage, launcher: &Launcher, counted: &BootLog) -> Result<Self, RunError> {
        let (slot, operations): (_, &Operations) = (&counted.slot, &counted.console.operations);
        let (qemu, timeouts) = launcher.start_for_sharing(slot, stage, operations)?;
        Ok(Self {
            stage,
            qemu,
            watch: Watch::new(timeouts),
            console: Console::default(),
            printed: Vec::new(),
            symbols: String::new(),
        })
    }

    pub fn poll(
        &mut self,
        launcher: &Launcher,
        counted: &BootLog,
        observer: Observer,
    ) -> Result<(), RunError> {
        let (console, printed) = (&mut self.console, &mut self.printed);
        self.watch.poll(&mut self.qemu, |output| {
            printed.extend(output);
            console.read(output, observer);
            Ok(console)
        })?;
        if self.stage == Stage::Symbols && self.watch.is_over() && self.console.succeeded {
            let (slot, folder) = (&counted.slot, launcher.folder);
            let kernel = &launcher.experiment.kernels[slot.variant.kernel];
            let map = kernel.system_map_for_data().map_err(RunError::bad_input)?;
            let sent = take_file(launcher, &watched_file(slot))?;
            let symbols = bootbench_counter::symbols(&sent, &map.unwrap_or_default());
            let (symbols, path) = (
                symbols.map_err(naming(slot))?,
                folder.join(symbols_file(slot)),
            );
            fs::write(&path, &symbols).map_err(RunError::writing(&path))?;
            self.qemu.scratch_disk = None;
            *self = Self {
                symbols,
                ..Self::at(Stage::Copies, launcher, counted)?
            };
        }
        Ok(())
    }

    pub fn is_over(&self) -> bool {
        self.watch.is_over()
    }

    pub fn finish(
        self,
        launcher: &Launcher,
        counted: &BootLog,
        witness: &mut Witness,
    ) -> Result<(), RunError> {
        counted.keep_beside("sharing-qemu-command", &self.qemu.command_line)?;
        counted.keep_beside("sharing-console", &String::from_utf8_lossy(&self.printed))?;
        for (name, output) in &self.console.outputs {
            counted.keep_beside(name, output)?;
        }
        let boots = serial::scan(&self.printed).map_err(RunError::bad_input);
        let boot = boots?.pop();
        let failure = (self.watch.failure(&self.console)).or_else(|| boot.as_ref()?.failure());
        witness.failure = failure.map(|cause| format!("in its boot for sharing: {cause}"));
        let (Stage::Copies, Some(boot), slot) = (self.stage, boot, &counted.slot) else {
            return Ok(());
        };
        take_file(launcher, &symbols_file(slot))?;
        let watched = take_file(launcher, &watched_file(slot))?;
        let found = bootbench_counter::sharing(&watched, &self.symbols).map_err(naming(slot))?;
        let (tallies, mut profiles): (Vec<_>, Vec<_>) = found.into_iter().unzip();
        let tallies: HashMap<_, _> = tallies.iter().map(|tally| (&tally.test, tally)).collect();
        let row = |own: Measurement| Measurement {
            unit: SHARED_UNIT.into(),
            output: String::new(),
            ..match tallies.get(&own.test) {
                Some(tally) => own.with_tally(tally),
                None => own,
            }
        };
        witness.sharing = boot.measurements().into_iter().map(row).collect();
        let lines = profiles
            .iter_mut()
            .flat_map(|profile| profile.shared.iter_mut().flatten());
        let parts = lines.flat_map(|line| line.written.iter_mut().chain(&mut line.only_read));
        let kernel = &launcher.experiment.kernels[slot.variant.kernel];
        if let Err(error) = kernel.name_fields(&mut Vec::from_iter(parts)) {
            (profiles.iter_mut()).for_each(|profile| profile.gaps.push(error.to_string()));
        }
        witness.profiles.extend(profiles);
        Ok(())
    }
}

fn take_file(launcher: &Launcher, name: &str) -> Result<String, RunError> {
    let path = launcher.folder.join(name);
    match fs::read(&path).and_then(|bytes| fs::remove_file(&path).map(|()| bytes)) {
        Ok(bytes) => Ok(String::from_utf8_lossy(&bytes).into_owned()),
        Err(error) => Err(RunError::Host(format!(
            "cannot read what QEMU's plugin found: {error}"
        ))),
    }
}

fn naming(slot: &Slot) -> impl Fn(String) -> RunError {
    move |cause| RunError::BadInput(format!("`{}`: {cause}", slot.variant.name))
}
