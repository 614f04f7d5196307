//! The drivers that a real machine may need. All are packed; the guest loads those whose hardware
//! it finds, which keeps the boot short and the others out of the measurement.

use std::collections::HashSet;
use std::str::FromStr;

use bootbench_record::BadValue;
use bootbench_record::orders::{Driver, Purpose};
use object::{Object, ObjectSection};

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

/// How a disk is attached.
#[derive(Clone, Copy, Debug)]
pub struct Bus {
    pub name: &'static str,
    /// The drivers without which no such disk is reached.
    drivers: &'static [&'static str],
}

impl Bus {
    const ALL: [Self; 5] = [
        Self::new("usb", &["xhci_pci", "usb_storage", "sd_mod"]),
        Self::new("nvme", &["nvme"]),
        Self::new("ahci", &["ahci", "sd_mod"]),
        Self::new("virtio", &["virtio_pci", "virtio_blk"]),
        Self::new("sd", &["mmc_block"]),
    ];

    const fn new(name: &'static str, drivers: &'static [&'static str]) -> Self {
        Self { name, drivers }
    }
}

impl FromStr for Bus {
    type Err = BadValue;

    fn from_str(text: &str) -> Result<Self, BadValue> {
        let known = Self::ALL.into_iter().find(|bus| bus.name == text);
        known.ok_or_else(|| BadValue::new(text, "a bus: use usb, nvme, ahci, virtio or sd"))
    }
}

/// Which of the drivers a kernel has, as files or built in.
pub struct Packed(Modules);

impl Packed {
    /// Those of `names` that the kernel lacks, and whatever the others need and it lacks.
    pub(super) fn lacking(&self, names: &[&str]) -> Vec<String> {
        let needed = closure(&self.0, names);
        let missing = self.0.missing.iter().filter(|name| needed.contains(*name));
        missing.cloned().collect()
    }

    pub(super) fn lacking_for(&self, bus: Bus) -> Vec<String> {
        self.lacking(bus.drivers)
    }

    pub fn reaches_any_disk(&self) -> bool {
        Bus::ALL.iter().any(|&bus| self.lacking_for(bus).is_empty())
    }
}

/// With `file_system`, the guest also loads that, whatever hardware it finds.
pub fn add_drivers(
    initramfs: &mut Initramfs,
    kernel: &Kernel,
    file_system: Option<&str>,
) -> Result<Packed, KernelError> {
    let wanted: Vec<(Purpose, &str)> = (DRIVERS.iter())
        .flat_map(|&(purpose, names)| names.split(' ').map(move |name| (purpose, name)))
        .collect();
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
        let purpose = wanted.iter().find(|(_, name)| *name == module.name);
        let driver = Driver {
            name: module.name.clone(),
            purpose: purpose.map(|&(purpose, _)| purpose),
            aliases: purpose.map_or(Vec::new(), |_| info(module, "alias=")),
            needs: needs(module),
        };
        initramfs.add_file(&driver.path(), 0o644, module.bytes.clone());
        initramfs.orders_mut().drivers.push(driver);
    }
    Ok(Packed(modules))
}

fn closure(modules: &Modules, names: &[&str]) -> HashSet<String> {
    let mut needed: HashSet<String> = names.iter().map(|&name| name.into()).collect();
    // Each module comes after those that it needs.
    for module in modules.files.iter().rev() {
        if needed.contains(&module.name) {
            needed.extend(needs(module));
        }
    }
    needed
}

fn needs(module: &Module) -> Vec<String> {
    let list = info(module, "depends=").join(",").replace('-', "_");
    list.split_terminator(',').map(String::from).collect()
}

fn info(module: &Module, key: &str) -> Vec<String> {
    let file = object::File::parse(&module.bytes[..]).ok();
    let section = file.and_then(|file| file.section_by_name(".modinfo")?.data().ok());
    let text = String::from_utf8_lossy(section.unwrap_or_default());
    let values = text.split('\0').filter_map(|entry| entry.strip_prefix(key));
    values.map(String::from).collect()
}
