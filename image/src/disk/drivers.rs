//! The drivers that a real machine may need. All are packed; the guest loads those whose hardware
//! it finds, which keeps the boot short and the others out of the measurement.

use std::collections::HashSet;
use std::str::FromStr;

use bootbench_record::orders::{Driver, Purpose};
use bootbench_record::{BadValue, release};

use super::error::DiskError;
use crate::{Initramfs, Kernel, KernelError, Module, Modules};

/// In load order. EHCI must claim its ports before its slower companions do.
const DRIVERS: [(Purpose, &str); 12] = [
    (
        Purpose::Cpu,
        "acpi_cpufreq cppc_cpufreq cpufreq_dt raspberrypi_cpufreq clk_raspberrypi",
    ),
    // They drive no device. The guest loads the one that it is to set.
    (
        Purpose::Cpu,
        "cpufreq_performance cpufreq_powersave cpufreq_ondemand cpufreq_conservative cpufreq_userspace",
    ),
    (
        Purpose::Cpu,
        "coretemp k10temp bcm2835_thermal bcm2711_thermal",
    ),
    // The first two make the device that iTCO_wdt drives.
    (
        Purpose::Watchdog,
        "lpc_ich i2c_i801 iTCO_wdt wdat_wdt sp5100_tco hpwdt i6300esb",
    ),
    (Purpose::Watchdog, "sbsa_gwdt bcm2835_wdt softdog"),
    (
        Purpose::Storage,
        "xhci_pci xhci_pci_renesas xhci_plat_hcd xhci_hcd ehci_pci ehci_platform ehci_hcd ohci_pci ohci_hcd uhci_hcd",
    ),
    (
        Purpose::Storage,
        "dwc2 phy_generic reset_raspberrypi pcie_brcmstb usb_storage uas sd_mod",
    ),
    (
        Purpose::Storage,
        "vmd nvme ahci ata_piix virtio_pci virtio_mmio virtio_blk virtio_scsi",
    ),
    (
        Purpose::Storage,
        "megaraid_sas mpt3sas mpt2sas mpi3mr smartpqi hpsa aacraid",
    ),
    // The first makes the devices that the next two drive.
    (
        Purpose::Storage,
        "hv_vmbus hv_storvsc pci_hyperv vmw_pvscsi xen_blkfront",
    ),
    (
        Purpose::Storage,
        "fixed gpio_regulator bcm2835_dma bcm2835 sdhci_iproc sdhci_brcmstb",
    ),
    (
        Purpose::Storage,
        "sdhci_pci sdhci_acpi rtsx_pci rtsx_pci_sdmmc mmc_block",
    ),
];

/// How a disk is attached: a name, and the drivers without which no such disk is reached.
#[derive(Clone, Copy, Debug)]
pub struct Bus(&'static str, &'static [&'static str]);

const BUSES: [Bus; 7] = [
    Bus("usb", &["xhci_pci", "usb_storage", "sd_mod"]),
    Bus("nvme", &["nvme"]),
    Bus("ahci", &["ahci", "sd_mod"]),
    Bus("virtio", &["virtio_pci", "virtio_blk"]),
    Bus("scsi", &["sd_mod"]),
    Bus("xen", &["xen_blkfront"]),
    Bus("sd", &["mmc_block"]),
];

impl Bus {
    pub const USB: Self = BUSES[0];
    pub const SD: Self = BUSES[6];
}

impl FromStr for Bus {
    type Err = BadValue;

    fn from_str(text: &str) -> Result<Self, BadValue> {
        let known = BUSES.into_iter().find(|Bus(name, _)| *name == text);
        known.ok_or_else(|| {
            BadValue::new(text, "a bus: use usb, nvme, ahci, virtio, scsi, xen or sd")
        })
    }
}

/// Which of the drivers a kernel has, as files or built in.
pub struct Drivers {
    pub(super) modules: Modules,
    version: (u32, u32),
}

impl Drivers {
    pub(super) fn of(kernel: &Kernel, names: &[&str]) -> Result<Self, KernelError> {
        Ok(Self {
            modules: kernel.modules(names)?,
            version: release::version(kernel.release().unwrap_or_default()),
        })
    }

    /// Those of `names` that the kernel lacks, and whatever the others need and it lacks.
    pub(super) fn lacking(&self, names: &[&str]) -> Vec<String> {
        let mut needed: HashSet<String> = names.iter().map(|&name| name.into()).collect();
        // Each module comes after those that it needs.
        for module in self.modules.files.iter().rev() {
            if needed.contains(&module.name) {
                needed.extend(module.info().unwrap_or_default().dependencies());
            }
        }
        // Before Linux 3.18, the PCI part of a USB controller's driver is no module of its own.
        let is_missing = |name: &str| self.modules.missing.iter().any(|missing| missing == name);
        if self.version < (3, 18) && !(is_missing("xhci_hcd") && is_missing("ehci_hcd")) {
            needed.remove("xhci_pci");
        }
        let missing = self
            .modules
            .missing
            .iter()
            .filter(|name| needed.contains(*name));
        missing.cloned().collect()
    }

    pub(super) fn builds_in(&self, name: &str) -> bool {
        let is_file = self.modules.files.iter().any(|module| module.name == name);
        !is_file && self.lacking(&[name]).is_empty()
    }

    pub fn reaches_any_disk(&self) -> bool {
        BUSES
            .iter()
            .any(|Bus(_, drivers)| self.lacking(drivers).is_empty())
    }

    /// Refuses a kernel that could not reach the disk, or mount its scratch partition.
    pub(super) fn check(
        &self,
        kernel: &str,
        Bus(bus, drivers): Bus,
        file_system: Option<&str>,
    ) -> Result<(), DiskError> {
        let require = |names, purpose: &str, hint| match self.lacking(names) {
            missing if missing.is_empty() => Ok(()),
            missing => Err(DiskError::MissingDrivers {
                kernel: kernel.into(),
                purpose: purpose.into(),
                missing,
                hint,
            }),
        };
        let hint = ". If the disk is attached otherwise, say how with --bus";
        require(drivers, &format!("reach the disk over {bus}"), hint)?;
        require(file_system.as_slice(), "mount the scratch partition", "")
    }
}

pub(super) fn usual_drivers() -> impl Iterator<Item = (Purpose, &'static str)> {
    (DRIVERS.iter()).flat_map(|&(purpose, names)| names.split(' ').map(move |name| (purpose, name)))
}

/// `wanted` are those to load for their hardware. Any other is loaded only when one needs it.
pub(super) fn describe(module: &Module, wanted: &[(Purpose, &str)]) -> Driver {
    let purpose = wanted.iter().find(|(_, name)| *name == module.name);
    let info = module.info().unwrap_or_default();
    Driver {
        name: module.name.clone(),
        purpose: purpose.map(|&(purpose, _)| purpose),
        aliases: purpose.map_or(Vec::new(), |_| info.aliases()),
        needs: info.dependencies().collect(),
    }
}

/// With `file_system`, the guest also loads that, whatever hardware it finds.
pub fn add_drivers(
    initramfs: &mut Initramfs,
    kernel: &Kernel,
    file_system: Option<&str>,
) -> Result<Drivers, KernelError> {
    let wanted: Vec<(Purpose, &str)> = usual_drivers().collect();
    // Asked for first, the file system comes first in the load order, right after all that it needs.
    let names: Vec<&str> = (file_system
        .into_iter()
        .chain(wanted.iter().map(|&(_, name)| name)))
    .collect();
    let drivers = Drivers::of(kernel, &names)?;
    let modules = &drivers.modules;
    let position =
        (modules.files.iter()).position(|module| Some(module.name.as_str()) == file_system);
    let (always, on_demand) = modules
        .files
        .split_at(position.map_or(0, |index| index + 1));
    initramfs.add_modules(&Modules {
        files: always.into(),
        ..Modules::default()
    });
    for module in on_demand {
        initramfs.add_driver(describe(module, &wanted), module);
    }
    Ok(drivers)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_old_kernel_reaches_usb_without_xhci_pci() {
        let reaches = |version, missing: &str| {
            let modules = Modules {
                missing: missing.split(' ').map(String::from).collect(),
                ..Modules::default()
            };
            Drivers { modules, version }
                .check("k", Bus::USB, None)
                .is_ok()
        };
        assert!(reaches((2, 6), "xhci_pci xhci_hcd ehci_pci"));
        assert!(!reaches((2, 6), "xhci_pci xhci_hcd ehci_hcd"));
        assert!(!reaches((3, 18), "xhci_pci"));
    }
}
