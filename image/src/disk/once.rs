//! The entry that an installed machine's own boot loader starts once.

use bootbench_record::params::{self, INHERITED, PREFIX};
use bootbench_record::schedule::Variant;

use super::entry::{Entry, GUARDS, file_names};
use super::error::DiskError;
use crate::Kernel;

/// Words for finding, waking and starting the machine's own system. Without them a kernel that
/// cannot start our PID 1 panics, and does not mount that system's root.
const FOR_ITS_SYSTEM: [&str; 10] = [
    "root", "nfsroot=", "ip=", "resume", "init=", "rdinit=", "rd.", "systemd.", "ds=", "ostree=",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Loader {
    Grub,
    SystemdBoot,
}

/// The words of a machine's own command line that its variants start with.
pub fn inherited_words(cmdline: &str) -> Vec<String> {
    let words = params::significant(cmdline).into_iter();
    (words.take_while(|word| word != "--"))
        .filter(|word| !FOR_ITS_SYSTEM.iter().any(|start| word.starts_with(start)))
        .collect()
}

impl Loader {
    /// The entry's text. Its files lie in a folder `bootbench`: beside `grub.cfg`, or at the top of
    /// systemd-boot's partition.
    pub fn entry(
        self,
        inherited: &[String],
        variant: &Variant,
        kernel: &Kernel,
    ) -> Result<String, DiskError> {
        let mut binding = GUARDS.map(String::from).to_vec();
        binding.extend([
            // A panic would otherwise leave its log in the EFI variables.
            "pstore.backend=none".into(),
            format!("{PREFIX}{INHERITED}={}", inherited.len()),
            format!("{PREFIX}end=reboot"),
        ]);
        let entry = Entry::after(inherited, variant, kernel, &binding)?;
        let entry = entry.check("a boot loader", |word| word.contains(char::is_control))?;
        let [image, initramfs] = file_names(entry.kernel);
        Ok(match self {
            Self::Grub => {
                let entry = entry.check_for_grub()?;
                let quoted = entry.words.iter().map(|word| format!("'{word}'"));
                include_str!("once.cfg")
                    .replace("@KERNEL@", &image)
                    .replace("@INITRAMFS@", &initramfs)
                    .replace("@NAME@", &entry.name)
                    .replace("@WORDS@", &Vec::from_iter(quoted).join(" "))
            }
            Self::SystemdBoot => format!(
                "title bootbench: {}\nlinux /bootbench/{image}\ninitrd /bootbench/{initramfs}\noptions {}\n",
                entry.name,
                entry.cmdline()
            ),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_machines_root_and_its_hibernation_image_are_not_inherited() {
        let own = "BOOT_IMAGE=(hd0,gpt2)/vmlinuz root=/dev/mapper/root ro rootflags=subvol=root \
            resume=/dev/sda3 rd.luks.uuid=luks\\x2d1 \"acpi_osi=!Windows 2012\" isolcpus=2 -- single";
        let kept = ["ro", "acpi_osi=!Windows 2012", "isolcpus=2"];
        assert_eq!(inherited_words(own), kept);
    }
}
