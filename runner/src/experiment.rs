//! A plan together with the files that it names, opened and checked.

use std::collections::HashMap;
use std::path::Path;

use bootbench_image::payload::Packed;
use bootbench_image::{Arch, Board, GuestProgram, Initramfs, Kernel, LineTable};
use bootbench_record::orders::{Orders, Parameter};
use bootbench_record::plan::{NamedCmdline, Plan};
use bootbench_record::size::Size;
use bootbench_record::switches::hardening::{is_in_static_key, needs_static_keys};
use bootbench_record::tweaks::Tweaks;

use crate::error::RunError;

pub struct Experiment {
    /// Resolved: every kernel has a name, and every file its hash.
    pub plan: Plan,
    /// In the plan's order. The running system needs none.
    pub kernels: Vec<Kernel>,
    pub arch: &'static Arch,
    pub guest: GuestProgram,
    pub payloads: Vec<Packed>,
    /// For the orders. They are looked up once, since that unpacks the kernels.
    pub parameters: Vec<Parameter>,
    /// For counted profiles, by the kernel's index.
    pub line_tables: HashMap<usize, LineTable>,
}

impl Experiment {
    /// `memory` is the guest's, where it is known.
    pub fn check_payloads(&self, memory: Option<Size>) -> Result<(), RunError> {
        (self.payloads.iter())
            .try_for_each(|payload| payload.check_fits(self.arch, memory))
            .map_err(RunError::bad_input)?;
        let needed = Packed::room_for(&self.payloads);
        match memory.filter(|&memory| self.payloads.len() > 1 && memory < needed) {
            Some(memory) => Err(RunError::BadInput(format!(
                "together the payloads need {needed} of memory, and the guest has {memory}; add --memory {needed}"
            ))),
            None => Ok(()),
        }
    }

    /// Refuses a list that names a CPU which the machine does not have.
    pub(crate) fn check_cpu_list(&self, count: u32) -> Result<(), String> {
        let list = self.plan.selection.cpu_list.as_ref();
        match list.and_then(|list| list.0.last()) {
            Some(&last) if last >= count as usize => Err(format!(
                "--cpu-list names CPU {last}, and the machine's last is {}",
                count.saturating_sub(1)
            )),
            _ => Ok(()),
        }
    }

    /// The guest would refuse a misspelt parameter too, but with nobody there to see it.
    pub fn check_unattended(&self) -> Result<(), RunError> {
        for NamedCmdline { name, cmdline } in &self.plan.cmdlines {
            let refused = |why| RunError::BadInput(format!("the command line of `{name}`: {why}"));
            self.orders().apply_cmdline(cmdline).map_err(refused)?;
        }
        (self.kernels.iter())
            .try_for_each(|kernel| kernel.check_config(false))
            .map_err(RunError::bad_input)
    }

    /// The orders that all boots share.
    pub fn orders(&self) -> Orders {
        Orders {
            selection: self.plan.selection.clone(),
            role: self.plan.common_role(),
            payloads: self
                .payloads
                .iter()
                .map(|payload| payload.orders().clone())
                .collect(),
            tweaks: Tweaks::of(&self.plan.tweaks).unwrap_or_default(),
            profile: self.plan.profile,
            reads_static_keys: (self.plan.expect.iter()).any(|own| is_in_static_key(&own.key))
                || (self.plan.cmdlines.iter()).any(|own| needs_static_keys(&own.cmdline)),
            parameters: self.parameters.clone(),
            ..Orders::default()
        }
    }

    /// The plan's device tree, or else the one that its machine needs.
    pub(crate) fn device_tree(&self, kernel: &Kernel) -> Result<Option<Vec<u8>>, RunError> {
        let (arch, settings) = (self.arch, &self.plan.qemu);
        let machine = settings.machine.as_deref().unwrap_or(arch.machine);
        let usual = Board::of(machine).map(|board| board.dtb);
        let found = match &settings.dtb {
            Some(path) if path.exists() => std::fs::read(path)
                .map_err(|error| format!("cannot read {}: {error}", path.display())),
            named => match named.as_deref().and_then(Path::to_str).or(usual) {
                Some(name) => kernel.device_tree(name).map_err(|error| error.to_string()),
                None => return Ok(None),
            },
        };
        found.map(Some).map_err(RunError::BadInput)
    }

    /// The guest program, `orders` and the payloads.
    pub fn initramfs(&self, orders: Orders) -> Result<Initramfs, RunError> {
        let mut initramfs = Initramfs::new(&self.guest, orders);
        for payload in &self.payloads {
            payload
                .add_to(&mut initramfs)
                .map_err(RunError::bad_input)?;
        }
        Ok(initramfs)
    }
}
