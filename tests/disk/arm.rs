//! Cards for the Raspberry Pi, from U-Boot on, and disks for arm64 machines with UEFI.

use std::fs::{self, File};
use std::io::{Cursor, Read};
use std::process::Command;

use crate::rig::*;
use crate::support::{Place, Ran, Started, fetch_kernel, repository, wait_until};

/// QEMU's Pi resets as soon as its watchdog is armed, without counting down.
const NO_WATCHDOG: &str = "bootbench.watchdog=off";

fn script(name: &str, arch: &str) -> String {
    let mut script = Command::new(repository().join("scripts").join(name));
    let ran = Ran::from(script.arg(arch).output().unwrap());
    ran.expect(0).stdout.trim().into()
}

/// `options` are parted by commas.
fn build(place: &Place, arch: &str, kernel: &str, options: &str) -> Ran {
    script("cross.sh", arch);
    let firmware = script("fetch-firmware.sh", arch);
    let mut words = vec!["disk", "--kernel", kernel, "--firmware", &firmware];
    words.extend(["--out", STICK, "--boots", "1", "--copies", "1"]);
    words.extend(BRIEFLY.into_iter().chain(options.split(',')));
    place.bootbench(&words)
}

/// A file of the card's first partition.
fn on_card(place: &Place, name: &str) -> Vec<u8> {
    let card = fs::read(place.path(STICK)).unwrap();
    let start = u32::from_le_bytes(card[454..458].try_into().unwrap()) as usize * 512;
    let partition = Cursor::new(card[start..].to_vec());
    let volume = fatfs::FileSystem::new(partition, fatfs::FsOptions::new()).unwrap();
    let (mut file, mut bytes) = (volume.root_dir().open_file(name).unwrap(), Vec::new());
    file.read_to_end(&mut bytes).unwrap();
    bytes
}

/// QEMU stands in for the firmware: it loads U-Boot and the device tree. Returns the console's text
/// once the board is off, or has shown `until`.
fn start_pi(place: &Place, machine: &str, until: &str) -> String {
    // QEMU takes only cards whose size is a power of two.
    let card = File::options().write(true).open(place.path(STICK));
    card.unwrap().set_len(256 << 20).unwrap();
    let rest = format!(
        "-kernel u-boot.bin -dtb pi.dtb -display none -serial file:pl011.log -serial file:pins.log \
         -drive if=sd,format=raw,file={STICK}"
    );
    let mut words = machine.split(' ').chain(rest.split_whitespace());
    let mut qemu = place.command(words.next().unwrap());
    let _stale = fs::remove_file(place.path("pins.log"));
    let mut qemu = Started(qemu.args(words).spawn().unwrap());
    let console = || {
        let logs =
            ["pl011.log", "pins.log"].map(|log| fs::read(place.path(log)).unwrap_or_default());
        String::from_utf8_lossy(&logs.concat()).into_owned()
    };
    wait_until("the Pi stops", PATIENCE, || {
        qemu.0.try_wait().unwrap().is_some() || console().contains(until)
    });
    console()
}

fn start_pi_3(place: &Place, until: &str) -> String {
    place.write("u-boot.bin", on_card(place, "u-boot.bin"));
    place.write("pi.dtb", on_card(place, "bcm2837-rpi-3-b.dtb"));
    start_pi(place, "qemu-system-aarch64 -machine raspi3b", until)
}

fn outcomes(place: &Place) -> Vec<(String, bool)> {
    let found = contents(place);
    assert_eq!(found.problems, [""; 0]);
    let boots = found.boots.iter();
    Vec::from_iter(boots.map(|boot| (boot.variant().unwrap(), boot.failure().is_none())))
}

#[test]
#[ignore = "slow: boots an emulated Pi three times"]
fn a_pi_gets_past_a_panic_and_keeps_its_results() {
    let (place, kernel) = (Place::new(), fetch_kernel(&["--arch", "arm64"]));
    let options = format!(
        "--board=pi3,--variant,off:kpti=0 {NO_WATCHDOG},on:kpti=1 {NO_WATCHDOG},panic:rdinit=/none"
    );
    build(&place, "aarch64", &kernel, &options).expect(0);
    let console = start_pi_3(&place, "the plan is finished");
    let mut found = outcomes(&place);
    assert_ne!(found[2].0, "panic", "a boot must follow the panic");
    found.sort();
    let expected = [("off", true), ("on", true), ("panic", false)];
    assert_eq!(
        found,
        expected.map(|(name, good)| (name.into(), good)),
        "{console}"
    );
    let report = place.bootbench(&["compare", STICK]).expect(3);
    assert!(report.saying("panic").stdout.contains("kernel.getppid"));
}

/// Debian's kernel beside its own modules, as if it had been built without `CONFIG_EFI_STUB`.
fn without_stub(place: &Place) -> String {
    let kernel = fetch_kernel(&["--arch", "arm64"]);
    let (root, _) = kernel.split_once("/boot/").unwrap();
    for folder in ["lib", "usr"] {
        std::os::unix::fs::symlink(format!("{root}/{folder}"), place.path(folder)).unwrap();
    }
    let mut image = fs::read(&kernel).unwrap();
    let header = usize::from(image[0x3c]) | usize::from(image[0x3d]) << 8;
    image[header..][..2].fill(0);
    fs::create_dir(place.path("boot")).unwrap();
    place.write("boot/kernel", image);
    "boot/kernel".into()
}

#[test]
#[ignore = "slow: boots an emulated Pi"]
fn u_boot_starts_a_64_bit_kernel_that_is_no_efi_program() {
    let place = Place::new();
    let options = format!("--board=pi3,--variant,a:{NO_WATCHDOG}");
    build(&place, "aarch64", &without_stub(&place), &options).expect(0);
    let console = start_pi_3(&place, "the plan is finished");
    assert!(!console.contains("GRUB"), "{console}");
    assert_eq!(good_boots(&place).len(), 1, "{console}");
}

/// As a uImage of a 32-bit kernel, since QEMU would load a bare file elsewhere.
fn at_the_firmwares_address(program: &[u8]) -> Vec<u8> {
    let (length, address) = (u32::try_from(program.len()).unwrap(), 0x8000);
    let fields = [0x2705_1956, 0, 0, length, address, address, 0, 0x0502_0200];
    [
        &fields.map(u32::to_be_bytes).concat(),
        &[0; 32][..],
        program,
    ]
    .concat()
}

#[test]
#[ignore = "slow: boots an emulated Pi twice"]
fn u_boot_counts_the_boots_of_a_32_bit_kernel() {
    let (place, kernel) = (Place::new(), fetch_kernel(&["--arch", "armhf"]));
    let options = format!("--board=pi3,--variant,a:{NO_WATCHDOG},b:{NO_WATCHDOG}");
    let built = build(&place, "armv7", &kernel, &options);
    built.expect(0).saying("CONFIG_BCM2835_WDT=y");
    assert!(
        String::from_utf8(on_card(&place, "config.txt"))
            .unwrap()
            .contains("arm_64bit=0")
    );
    // QEMU starts its Pi 3 only in 64 bits, so its Pi 2 takes the card.
    let firmware = script("fetch-firmware.sh", "armv7");
    let u_boot = fs::read(format!("{firmware}/usr/lib/u-boot/rpi_2/u-boot.bin")).unwrap();
    place.write("u-boot.bin", at_the_firmwares_address(&u_boot));
    let tree = bootbench_image::Kernel::open(kernel.as_ref()).unwrap();
    place.write("pi.dtb", tree.device_tree("bcm2836-rpi-2-b.dtb").unwrap());
    let start = || {
        start_pi(
            &place,
            "qemu-system-arm -machine raspi2b",
            "the plan is finished",
        )
    };
    let console = start();
    assert_eq!(good_boots(&place).len(), 2, "{console}");
    assert!(start().contains("the plan is finished"));
}

#[test]
#[ignore = "slow: boots arm64 under UEFI twice; needs qemu-efi-aarch64"]
fn a_disk_runs_its_plan_on_arm64_with_uefi() {
    let (place, kernel) = (Place::new(), fetch_kernel(&["--arch", "arm64"]));
    build(&place, "aarch64", &kernel, "--variant,a:kpti=0,b:kpti=1").expect(0);
    let machine = format!(
        "-machine virt -cpu cortex-a72 -m 512 -nic none -display none -serial none {USB} \
         -drive if=pflash,format=raw,readonly=on,file=/usr/share/AAVMF/AAVMF_CODE.fd \
         -drive if=pflash,format=raw,snapshot=on,file=/usr/share/AAVMF/AAVMF_VARS.fd \
         -drive if=none,id=stick,format=raw,file={STICK}"
    );
    let mut qemu = place.command("qemu-system-aarch64");
    Pc::power_on(qemu.args(machine.split_whitespace())).await_power_off();
    assert_eq!(good_boots(&place).len(), 2);
}

#[test]
fn a_pi_4_gets_its_own_firmware_and_what_is_missing_is_named() {
    let (place, kernel) = (Place::new(), fetch_kernel(&["--arch", "arm64"]));
    build(&place, "aarch64", &kernel, "--board=pi4").expect(0);
    for file in [
        "start4.elf",
        "fixup4.dat",
        "bcm2711-rpi-4-b.dtb",
        "EFI/BOOT/BOOTAA64.EFI",
    ] {
        assert!(on_card(&place, file).len() > 1000, "{file}");
    }
    let script = String::from_utf8(on_card(&place, "grub.cfg")).unwrap();
    assert!(script.contains("'console=ttyS1,115200'"));
    contents(&place);

    let bare = [
        "disk", "--kernel", &kernel, "--board", "pi3", "--out", "none",
    ];
    place
        .bootbench(&bare)
        .expect(2)
        .saying("scripts/fetch-firmware.sh aarch64");
    disk(&place, "none", &["--board", "pi3"])
        .expect(2)
        .saying("is for x86_64");
}
