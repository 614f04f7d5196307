//! An emulated PC with no serial port, and the disks around it.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::process::{Command, Stdio};
use std::time::Duration;

use bootbench_record::boot::Boot;
use bootbench_record::journal::{self, Contents};

use crate::support::{Place, Ran, Started, kernel, wait_until};

pub const STICK: &str = "stick.img";
pub const BRIEFLY: [&str; 4] = ["--tests", "kernel.getppid", "--time", "20ms"];
/// For a whole plan, on a busy host.
pub const PATIENCE: Duration = Duration::from_secs(1200);

pub const USB: &str = "-device qemu-xhci -device usb-storage,drive=stick,bootindex=0";
pub const NVME: &str = "-device nvme,serial=1,drive=stick,bootindex=0";
pub const AHCI: &str = "-device ahci,id=sata -device ide-hd,bus=sata.0,drive=stick,bootindex=0";
pub const VIRTIO: &str = "-device virtio-blk-pci,drive=stick,bootindex=0";
/// With its variables in flash. Without that, OVMF itself writes them to any disk that it finds.
pub const UEFI: &str = "-drive if=pflash,format=raw,readonly=on,file=/usr/share/OVMF/OVMF_CODE_4M.fd \
    -drive if=pflash,format=raw,snapshot=on,file=/usr/share/OVMF/OVMF_VARS_4M.fd";

/// `bootbench disk` on Linux 6.1, with `BRIEFLY` unless `options` has --tests.
pub fn disk(place: &Place, out: &str, options: &[&str]) -> Ran {
    let brief = if options.contains(&"--tests") {
        &[][..]
    } else {
        &BRIEFLY
    };
    place.bootbench(
        &[
            &["disk", "--kernel", &kernel(), "--out", out],
            brief,
            options,
        ]
        .concat(),
    )
}

/// QEMU with the stick as a drive. Each of `hardware` holds arguments parted by spaces.
pub fn machine(place: &Place, hardware: &[&str]) -> Command {
    let basics =
        "-accel tcg -cpu Nehalem -m 512 -nic none -display none -serial none -monitor stdio";
    let mut command = place.command("qemu-system-x86_64");
    command.args([&[basics], hardware].concat().join(" ").split_whitespace());
    command.args([
        "-drive",
        &format!("if=none,id=stick,format=raw,file={STICK}"),
    ]);
    command.stdin(Stdio::piped()).stdout(Stdio::null());
    command
}

pub struct Pc(Started);

impl Pc {
    pub fn power_on(machine: &mut Command) -> Self {
        Self(Started(machine.spawn().unwrap()))
    }

    pub fn is_off(&mut self) -> bool {
        self.0.0.try_wait().unwrap().is_some()
    }

    pub fn await_power_off(mut self) {
        wait_until("the machine powers off", PATIENCE, || self.is_off());
        let complaint = std::io::read_to_string(self.0.0.stderr.take().unwrap()).unwrap();
        assert!(self.0.0.wait().unwrap().success(), "{complaint}");
    }

    pub fn monitor(&mut self, command: &str) {
        writeln!(self.0.0.stdin.as_ref().unwrap(), "{command}").unwrap();
    }

    /// Waits until the VGA text screen holds `words`, and returns all of it.
    pub fn await_screen(&mut self, place: &Place, words: &str) -> String {
        let mut text = String::new();
        wait_until(&format!("the screen shows `{words}`"), PATIENCE, || {
            self.monitor("pmemsave 0xb8000 0x8000 screen");
            std::thread::sleep(Duration::from_millis(400));
            let cells = fs::read(place.path("screen")).unwrap_or_default();
            text = cells
                .iter()
                .step_by(2)
                .map(|&byte| char::from(byte))
                .collect();
            text.contains(words)
        });
        text
    }
}

pub fn run_to_power_off(place: &Place, hardware: &[&str]) {
    Pc::power_on(&mut machine(place, hardware)).await_power_off();
}

pub fn contents(place: &Place) -> Contents {
    journal::read(&place.path(STICK)).unwrap().unwrap()
}

/// The stick's boots, all of which must have succeeded.
pub fn good_boots(place: &Place) -> Vec<Boot> {
    let Contents { boots, problems } = contents(place);
    assert_eq!(problems, [""; 0]);
    for boot in &boots {
        assert_eq!(boot.failure(), None);
        assert_eq!(boot.notes().collect::<Vec<_>>(), [""; 0]);
        assert!(
            boot.measurements()
                .iter()
                .all(|measurement| measurement.value.is_some())
        );
    }
    boots
}

/// Files that must be the same afterwards.
pub struct Untouched<'a>(&'a Place, Vec<(&'a str, Vec<u8>)>);

impl<'a> Untouched<'a> {
    pub fn watch(place: &'a Place, names: &[&'a str]) -> Self {
        let files = names
            .iter()
            .map(|&name| (name, fs::read(place.path(name)).unwrap()));
        Self(place, files.collect())
    }

    pub fn check(&self) {
        for (name, before) in &self.1 {
            assert!(
                fs::read(self.0.path(name)).unwrap() == *before,
                "{name} has changed"
            );
        }
    }
}

/// Ahead of the stick on the bus, so that they are found first.
pub const BYSTANDERS: &str =
    "-drive if=virtio,format=raw,file=other.img -drive if=virtio,format=raw,file=noise.img";

/// Makes the disks of `BYSTANDERS`: another stick, and random bytes.
pub fn bystanders(place: &Place) -> Untouched<'_> {
    disk(place, "other.img", &["--scratch", "ext4:128M"]).expect(0);
    place.write("noise.img", random_bytes::<{ 1 << 16 }>().repeat(64));
    Untouched::watch(place, &["other.img", "noise.img"])
}

pub fn random_bytes<const COUNT: usize>() -> [u8; COUNT] {
    let mut bytes = [0; COUNT];
    File::open("/dev/urandom")
        .unwrap()
        .read_exact(&mut bytes)
        .unwrap();
    bytes
}
