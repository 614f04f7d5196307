//! Our own configuration, and what any other must have.

use bootbench_record::processor::Processor;

use crate::config::{Config, Setting};

const OURS: [&str; 2] = [
    include_str!("../../kernel/bootbench.config"),
    include_str!("../../kernel/like-a-distribution.config"),
];

/// Starting the guest program, its files and clocks, its console, and the names of functions.
const GUEST: &str = "MMU BLK_DEV_INITRD RD_GZIP BINFMT_ELF BINFMT_SCRIPT PROC_FS PROC_SYSCTL SYSFS DEVTMPFS \
    SHMEM TMPFS FUTEX SIGNALFD MULTIUSER POSIX_TIMERS TTY PRINTK KALLSYMS";
const X86: &str = "64BIT PCI ACPI SERIAL_8250 SERIAL_8250_CONSOLE";
const ARM: &str = "SERIAL_AMBA_PL011 SERIAL_AMBA_PL011_CONSOLE";
const ARMV7: &str = "ARCH_MULTIPLATFORM ARCH_MULTI_V7 ARCH_VIRT AEABI VFP NEON COMPAT_32BIT_TIME";
const SHARING: &str = "SMP HOTPLUG_CPU";
const SCRATCH: &str = "BLOCK BLK_DEV PCI VIRTIO_MENU VIRTIO_PCI VIRTIO_MMIO VIRTIO_BLK EXT4_FS";
/// For our own configuration: the usual ways to start, and to reach the disk that takes the results.
const MACHINE: &str = "BLOCK BLK_DEV EFI EFI_STUB PCI_MSI PCI_QUIRKS X86_X2APIC VIRTIO_MENU VIRTIO_PCI VIRTIO_BLK \
    BLK_DEV_NVME SCSI BLK_DEV_SD SCSI_VIRTIO ATA SATA_AHCI ATA_PIIX USB_SUPPORT USB USB_XHCI_HCD USB_STORAGE";
/// The first two would hide the boot's parameters, and the third puts the commit's hash into the kernel.
const OFF: &str =
    "CMDLINE_OVERRIDE CMDLINE_FORCE LOCALVERSION_AUTO MODULE_SIG_ALL MODULE_SIG_FORCE";
/// A distribution's keys are not in a checkout, and a generated one would make each build differ.
const KEYS: &str = "MODULE_SIG_KEY SYSTEM_TRUSTED_KEYS SYSTEM_REVOCATION_KEYS";

/// What the kernel will be used for.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Needs {
    pub sharing: bool,
    pub scratch: bool,
    /// It boots on a real machine, which may need modules.
    pub machine: bool,
}

fn each(names: &str, value: &str) -> impl Iterator<Item = Setting> {
    names
        .split_whitespace()
        .map(move |name| Setting::new(name, value))
}

impl Needs {
    pub(crate) fn settings(self, processor: Processor) -> Vec<Setting> {
        let wanted = [
            (GUEST, true),
            (X86, processor == Processor::X86_64),
            (ARM, processor != Processor::X86_64),
            (ARMV7, processor == Processor::Armv7),
            (SHARING, self.sharing),
            (SCRATCH, self.scratch),
        ];
        let on = wanted.into_iter().filter(|(_, is_wanted)| *is_wanted);
        let on = on.flat_map(|(names, _)| each(names, "y"));
        on.chain(each(OFF, "n")).chain(each(KEYS, "\"\"")).collect()
    }

    /// Those that `config` lacks. A guest loads no module for its tests, so Unix sockets must be built in.
    pub(crate) fn lacking_in(self, config: &Config, processor: Processor) -> Vec<Setting> {
        let mut lacking = self.settings(processor);
        lacking.extend(each("UNIX", "y").filter(|_| config.get("UNIX") == Some("m")));
        lacking.retain(|setting| !config.holds(setting));
        lacking
    }

    pub(crate) fn own_config(self, processor: Processor) -> Config {
        let drivers = each(MACHINE, "y").filter(|_| self.machine);
        let ours = Config::parse(&OURS.concat()).unwrap_or_default();
        // So that one kept kernel serves runs with sharing and without.
        let needs = Self {
            sharing: true,
            ..self
        };
        ours.with(drivers).with(needs.settings(processor))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn our_own_configuration_is_read_whole_and_gains_a_disk_only_where_it_needs_one() {
        let usual = Needs::default().own_config(Processor::X86_64);
        assert!(usual.is_built_in("UNIX") && usual.is_built_in("MEMCG"));
        assert_eq!(usual.get("BLOCK"), Some("n"));
        let scratch = Needs {
            scratch: true,
            ..Needs::default()
        };
        assert!(scratch.own_config(Processor::X86_64).is_built_in("BLOCK"));
    }
}
