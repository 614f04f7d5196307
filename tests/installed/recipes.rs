//! The recipes of `docs/bare-metal.md`, run as they are written.

use std::fs;

use crate::rig::*;
use crate::support::{BOOTBENCH, GUEST, Place, repository};

/// The page's block of code that holds `words`.
fn recipe(words: &str) -> String {
    let page = fs::read_to_string(repository().join("docs/bare-metal.md")).unwrap();
    let blocks = page.split("```sh\n").skip(1);
    let mut blocks = blocks.map(|rest| rest.split("```").next().unwrap());
    blocks.find(|block| block.contains(words)).unwrap().into()
}

#[test]
#[ignore = "slow: installs Debian, and reboots it"]
fn grub_and_kexec_each_add_a_boot_to_the_partition() {
    let place = Place::new();
    let guest = Guest::start(&place, "bios");
    guest.upload(&[BOOTBENCH, GUEST]);
    guest.shell(
        "mv bootbench* /usr/local/bin; echo LOAD_KEXEC=false >/etc/default/kexec
        printf '\\0\\0\\0\\0\\203\\0\\0\\0\\0\\10\\0\\0\\0\\0\\1\\0' | dd of=/dev/vda bs=1 seek=462 conv=fsync
        addpart /dev/vda 2 2048 65536; udevadm settle",
    );
    let partition = "partition=/dev/vda2\n";
    guest.shell(&format!("{partition}{}", recipe("bootbench format")));
    for (words, boots) in [("grub-reboot", 1), ("kexec -", 2)] {
        guest.shell("true");
        guest.try_shell(&format!("{partition}{}", recipe(words)));
        guest.await_console("bootbench: all sent", boots);
    }
    let results = guest.shell("bootbench collect /dev/vda2 --format csv");
    for variant in ["on", "off"] {
        assert!(
            results.contains(&format!("\n{variant},1,kernel.getppid,")),
            "{results}"
        );
    }
}
