//! GRUB for both firmwares, and the script with which it works through a plan.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use bootbench_record::journal::counter;

use super::entry::{Entry, file_names};
use super::error::DiskError;
use super::layout::{BOOT_NUMBER, Layout, RESULTS_NUMBER, SECTOR};
use super::tool;

pub(super) const SCRIPT_PATH: &str = "grub.cfg";
/// The driver of the watchdog that the script arms.
pub(super) const WATCHDOG_DRIVER: &str = "i6300esb";

const MODULES: &str =
    "boot echo fat halt linux loadenv memrw normal part_gpt reboot regexp setpci sleep tar test";

/// GRUB, built from what the host has installed.
pub(super) struct Grub {
    pub efi: Vec<u8>,
    boot_sector: Vec<u8>,
    core: Vec<u8>,
}

impl Grub {
    pub fn build() -> Result<Self, DiskError> {
        let bios = platform("i386-pc", "boot.img", "grub-pc-bin")?;
        let efi = platform("x86_64-efi", "kernel.img", "grub-efi-amd64-bin")?;
        let boot_sector = fs::read(bios.join("boot.img")).map_err(|error| DiskError::Tool {
            program: "GRUB's boot.img",
            cause: error.to_string(),
        })?;
        Ok(Self {
            // Without its video driver, the kernel would be handed no screen.
            efi: make_image(&efi, "efi_gop")?,
            core: make_image(&bios, "biosdisk")?,
            boot_sector,
        })
    }

    /// Does what `grub-bios-setup` would: tells each of the first two stages where the next lies.
    pub fn install_for_bios(&self, image: &File) -> io::Result<()> {
        const CODE_LENGTH: usize = 440;
        const CORE_SECTOR: u64 = 0x5c;
        const DRIVE_CHECK: u64 = 0x66;
        const REST_OF_CORE_SECTOR: u64 = 0x1f4;
        let sector = Layout::BIOS_OFFSET / SECTOR;
        image.write_all_at(
            &self.boot_sector[..CODE_LENGTH.min(self.boot_sector.len())],
            0,
        )?;
        image.write_all_at(&sector.to_le_bytes(), CORE_SECTOR)?;
        // Two no-ops turn on the check for firmware that passes a wrong drive number.
        image.write_all_at(&[0x90, 0x90], DRIVE_CHECK)?;
        image.write_all_at(&self.core, Layout::BIOS_OFFSET)?;
        image.write_all_at(
            &(sector + 1).to_le_bytes(),
            Layout::BIOS_OFFSET + REST_OF_CORE_SECTOR,
        )
    }
}

fn platform(name: &str, file: &str, package: &'static str) -> Result<PathBuf, DiskError> {
    let mut folders = ["/usr/lib/grub", "/usr/share/grub2"]
        .map(|root| Path::new(root).join(name))
        .into_iter();
    let what = format!("GRUB for {name}");
    (folders.find(|folder| folder.join(file).exists()))
        .ok_or(DiskError::NotInstalled { what, package })
}

fn make_image(platform: &Path, driver: &str) -> Result<Vec<u8>, DiskError> {
    // It insists on syncing its output, which a pipe refuses.
    let output = tempfile::NamedTempFile::new().map_err(DiskError::Temporary)?;
    tool::run("grub-mkimage", "grub-common", |command| {
        // With no disk named, GRUB takes the one that it was booted from, never a look-alike.
        command
            .args(["--prefix", &format!("(,gpt{BOOT_NUMBER})/")])
            .arg("--format")
            .args(platform.file_name())
            .arg("--output")
            .arg(output.path())
            .arg("--directory")
            .arg(platform)
            .args(MODULES.split(' '))
            .arg(driver)
    })?;
    fs::read(output.path()).map_err(DiskError::Temporary)
}

/// `boots` holds each boot's position and entry. `watched` says of each kernel whether it can take
/// the watchdog over, so that GRUB may arm it.
pub(super) fn script(boots: &[(u32, Entry)], watched: &[bool]) -> String {
    let mut script = include_str!("grub.cfg")
        .replace(
            "@COUNTER@",
            &format!("gpt{RESULTS_NUMBER})/{}", counter::FILE),
        )
        .replace("@STARTED@", counter::VARIABLE);
    let mut before = 0;
    for ((position, entry), number) in boots.iter().zip(1..) {
        let ([kernel, initramfs], watched) = (file_names(entry.kernel), watched[entry.kernel]);
        let title = format!("boot {number} of {}: {}", boots.len(), entry.name);
        let words: String = entry
            .words
            .iter()
            .map(|word| format!(" '{word}'"))
            .collect();
        script += &format!(
            "start_after {before} {position} '{title}' {watched} /{kernel} /{initramfs}{words}\n"
        );
        before = *position;
    }
    script + "stop 'the plan is finished. Read this disk with: bootbench compare DEVICE'\n"
}
