//! QEMU's plugin, which every exact boot has if QEMU takes it.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use bootbench_counter::Counted;
use bootbench_record::profile::Profile;
use bootbench_record::record::Witness;
use bootbench_record::schedule::Slot;
use bootbench_record::sharing::Stage;
use bootbench_record::symbols::Symbols;

use super::{files, program};
use crate::error::RunError;
use crate::experiment::Experiment;

const PLUGIN_FILE: &str = "counter.so";

pub struct Counting<'a> {
    experiment: &'a Experiment,
    folder: &'a Path,
    /// The version of the plugin interface that this QEMU accepts.
    interface: u32,
    /// For each kernel that may lack `/proc/kallsyms`. Empty unless the plan asks for profiles.
    system_maps: Vec<Option<String>>,
}

impl<'a> Counting<'a> {
    /// `folder` is QEMU's working folder.
    pub fn prepare(
        experiment: &'a Experiment,
        folder: &'a Path,
        interface: u32,
    ) -> Result<Self, RunError> {
        let plugin = folder.join(PLUGIN_FILE);
        fs::write(&plugin, bootbench_counter::PLUGIN).map_err(RunError::writing(&plugin))?;
        let mut system_maps = Vec::new();
        for kernel in (experiment.kernels.iter()).filter(|_| experiment.plan.is_counted()) {
            let map = kernel.system_map().map_err(RunError::bad_input)?;
            system_maps.push(map.filter(|map| !Symbols::parse(map).is_empty()));
        }
        Ok(Self {
            experiment,
            folder,
            interface,
            system_maps,
        })
    }

    /// Settles on a version of the interface that QEMU takes, or returns what it said against the
    /// first. Its own version is only a good guess, since vendors patch and rename it.
    pub fn agree_on_interface(&mut self) -> Result<(), String> {
        let Some(refusal) = self.refusal(self.interface) else {
            return Ok(());
        };
        let mut others = program::PLUGIN_INTERFACES.into_iter();
        let taken = others.find(|&other| other != self.interface && self.refusal(other).is_none());
        self.interface = taken.ok_or(refusal)?;
        Ok(())
    }

    /// What QEMU says against the plugin, when it starts with that and no machine.
    fn refusal(&self, interface: u32) -> Option<String> {
        let mut qemu = Command::new(program::path(self.experiment.arch));
        qemu.args(["-nodefaults", "-no-user-config", "-machine", "none"]);
        qemu.args(["-accel", "tcg", "-display", "none", "-monitor", "stdio"]);
        qemu.args(plugin_option(Path::new("trial"), interface, ""));
        qemu.current_dir(self.folder).stdin(Stdio::piped());
        // A QEMU that cannot start at all is left to the first boot, which says so.
        let mut qemu = qemu
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()
            .ok()?;
        let _gone_if_it_refused = qemu.stdin.take()?.write_all(b"quit\n");
        let output = qemu.wait_with_output().ok()?;
        let said = String::from_utf8_lossy(&output.stderr);
        (!output.status.success()).then(|| said.lines().next().unwrap_or_default().into())
    }

    pub fn arguments(&self, slot: &Slot) -> [String; 2] {
        let profile = match self.experiment.plan.is_counted() {
            true => ",profile=on",
            false => "",
        };
        plugin_option(&file_name(slot), self.interface, profile)
    }

    pub fn arguments_for_sharing(&self, slot: &Slot, stage: Stage) -> [String; 2] {
        let more = match stage {
            // Only a plugin that profiles writes the symbols down.
            Stage::Symbols => ",profile=on".into(),
            Stage::Copies => format!(",symbols={}", files::symbols_file(slot)),
        };
        plugin_option(files::watched_file(slot).as_ref(), self.interface, &more)
    }

    /// A `System.map` has the addresses of a kernel that was not moved.
    pub fn cmdline_suffix(&self, slot: &Slot) -> &'static str {
        self.system_map(slot).map_or("", |_| " nokaslr")
    }

    fn system_map(&self, slot: &Slot) -> Option<&str> {
        self.system_maps.get(slot.variant.kernel)?.as_deref()
    }

    /// Adds what was counted in a boot that has ended.
    pub fn add_counts(
        &self,
        slot: &Slot,
        succeeded: bool,
        witness: &mut Witness,
    ) -> Result<(), RunError> {
        let path = self.folder.join(file_name(slot));
        let counts =
            match fs::read(&path).and_then(|counts| fs::remove_file(&path).map(|()| counts)) {
                Ok(counts) => String::from_utf8_lossy(&counts).into_owned(),
                Err(_) if !succeeded => return Ok(()),
                Err(error) => {
                    let message = format!("cannot read what QEMU's plugin counted: {error}");
                    return Err(RunError::Host(message));
                }
            };
        let named = |cause| RunError::BadInput(format!("`{}`: {cause}", slot.variant.name));
        witness.tallies = bootbench_counter::tallies(&counts).map_err(named)?;
        if succeeded && self.experiment.plan.is_counted() {
            let (processor, map) = (self.experiment.arch.processor, self.system_map(slot));
            let profiles = bootbench_counter::profiles(&counts, processor, map.unwrap_or_default());
            let table = self.experiment.line_tables.get(&slot.variant.kernel);
            let with_lines = |Counted { profile, by_offset }| Profile {
                lines: table
                    .map(|table| table.lines(&by_offset))
                    .unwrap_or_default(),
                ..profile
            };
            witness.profiles = profiles
                .map_err(named)?
                .into_iter()
                .map(with_lines)
                .collect();
        }
        Ok(())
    }
}

fn plugin_option(out: &Path, interface: u32, more: &str) -> [String; 2] {
    let plugin = format!(
        "./{PLUGIN_FILE},out={},interface={interface}{more}",
        out.display()
    );
    ["-plugin".into(), plugin]
}

fn file_name(slot: &Slot) -> PathBuf {
    format!("counts{}", slot.position).into()
}
