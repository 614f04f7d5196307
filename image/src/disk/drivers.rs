//! The drivers that a real machine may need. All are packed; the guest loads those whose hardware
//! it finds, which keeps the boot short and the others out of the measurement.

use std::collections::HashSet;
use std::str::FromStr;

use bootbench_record::BadValue;
use bootbench_record::orders::{Driver, Purpose};

use super::error::DiskError;
use crate::{Initramfs, Kernel, KernelError, Module, Modules};

/// In load order. EHCI must claim its ports before its slower companions do.
const DRIVERS: [(Purpose, &str); 9] = [
    (
        Purpose::Cpu,
        "acpi_cpufreq cpufreq_dt raspberrypi_cpufreq clk_raspberrypi",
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
        "xhci_pci xhci_pci_renesas xhci_plat_hcd ehci_pci ehci_platform ohci_pci uhci_hcd",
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

const BUSES: [Bus; 5] = [
    Bus("usb", &["xhci_pci", "usb_storage", "sd_mod"]),
    Bus("nvme", &["nvme"]),
    Bus("ahci", &["ahci", "sd_mod"]),
    Bus("virtio", &["virtio_pci", "virtio_blk"]),
    Bus("sd", &["mmc_block"]),
];

impl FromStr for Bus {
    type Err = BadValue;

    fn from_str(text: &str) -> Result<Self, BadValue> {
        let known = BUSES.into_iter().find(|Bus(name, _)| *name == text);
        known.ok_or_else(|| BadValue::new(text, "a bus: use usb, nvme, ahci, virtio or sd"))
    }
}

/// Which of the drivers a kernel has, as files or built in.
pub struct Drivers(pub(super) Modules);

impl Drivers {
    /// Those of `names` that the kernel lacks, and whatever the others need and it lacks.
    pub(super) fn lacking(&self, names: &[&str]) -> Vec<String> {
        let mut needed: HashSet<String> = names.iter().map(|&name| name.into()).collect();
        // Each module comes after those that it needs.
        for module in self.0.files.iter().rev() {
            if needed.contains(&module.name) {
                needed.extend(module.info().unwrap_or_default().dependencies());
            }
        }
        let missing = self.0.missing.iter().filter(|name| needed.contains(*name));
        missing.cloned().collect()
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
    let modules = kernel.modules(&names)?;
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
    Ok(Drivers(modules))
}
