//! A whole `run --ssh` that is quick enough for every test run. GRUB, the disk, the reboots and the
//! machine's shell are real. There is no systemd, and scripts stand in for `ssh` and `sshd`.

use std::fs;

use crate::rig::{BOOT_ENDED, rebooting};
use crate::support::{
    BOOTBENCH, LONG, Place, Ran, Row, Started, fetch_kernel, free_port, number, path_from,
    quick_kernel, repository, wait_until,
};

const FINGERPRINT: &str =
    "find /boot /var/lib -printf '%p %y %m ' -type f -exec cksum {} ';' | sort";

struct SmallMachine {
    _power: Started,
    place: Place,
    port: String,
}

impl SmallMachine {
    fn start() -> Self {
        let (place, port) = (Place::new(), free_port().to_string());
        let fixture = repository().join("tests/fixtures/small-machine");
        let mut make = place.command(fixture.join("make.sh"));
        Ran::from(make.arg(quick_kernel()).output().unwrap()).expect(0);
        fs::copy(fixture.join("ssh.sh"), place.path("ssh")).unwrap();
        let qemu = "qemu-system-x86_64 -cpu qemu64 -m 256M \
            -drive if=none,id=disk,format=raw,file=disk.raw -device nvme,drive=disk,serial=1";
        let machine = Self {
            _power: rebooting(&place, "small", qemu, &port),
            place,
            port,
        };
        wait_until("the machine is up", LONG, || {
            machine.fingerprint().code == Some(0)
        });
        machine
    }

    fn run(&self, program: &str, words: &[&str]) -> Ran {
        let mut command = self.place.command(program);
        command
            .args(words)
            .env("PATH", path_from(&self.place.path("")));
        command.output().unwrap().into()
    }

    fn fingerprint(&self) -> Ran {
        self.run("ssh", &[&self.port, FINGERPRINT])
    }

    /// The rows of a command, which must leave the machine as it was.
    fn measure(&self, words: &[&str], options: &str) -> Vec<Row> {
        let before = self.fingerprint().expect(0).stdout;
        assert!(before.contains("/boot/grub/grub.cfg f 644"), "{before}");
        let common =
            "--tests kernel.getppid --time 20ms --timeout 200s --out out --yes --format csv --ssh";
        let options = options
            .split(' ')
            .chain(common.split(' '))
            .chain([&*self.port]);
        let ran = self.run(
            BOOTBENCH,
            &Vec::from_iter(words.iter().copied().chain(options)),
        );
        let rows = ran.expect(0).rows();
        assert_eq!(self.fingerprint().expect(0).stdout, before);
        rows
    }
}

#[test]
fn it_measures_its_own_kernel_and_comes_back_unchanged() {
    let machine = SmallMachine::start();
    let options = "--variant off:nopti on:pti=on --expect off:pti=off on:pti=on --boots 1";
    let rows = machine.measure(&["run"], options);
    assert!(number(&rows[0], "ratio") > 1.5, "{rows:?}");
    assert_eq!(
        machine.place.read("small.log").matches(BOOT_ENDED).count(),
        2
    );
}

/// Linux 6.1 obeys a `pti=on` that stands after `--`, and 6.12 does not.
#[test]
#[ignore = "slow: reboots a machine some thirty times"]
fn it_bisects_to_the_commit_that_turns_pti_on() {
    let machine = SmallMachine::start();
    let [old, new] =
        ["6.12", "6.1"].map(|series| fetch_kernel(&["--series", series, "--flavour", "cloud"]));
    let history = format!(
        r#"git init -q .; git config user.name test; git config user.email test@example.com
        commit() {{ echo "$2" >image; git add image; git commit -q --allow-empty -m "$1"; }}
        commit start {old}; commit remark {old}; commit PTI {new}; commit later {new}"#
    );
    machine.run("sh", &["-ec", &history]).expect(0);
    let build = r#"cd "$(dirname "$(cat image)")"; mkdir -p "$BOOTBENCH_BUILD/arch/x86/boot"
        cp vmlinuz-* "$BOOTBENCH_BUILD/arch/x86/boot/bzImage"; cp config-* "$BOOTBENCH_BUILD/.config""#;
    let words = [
        "bisect",
        "HEAD~3",
        "HEAD",
        "--build",
        build,
        "--variant",
        "x:-- pti=on",
    ];
    let rows = machine.measure(&words, "--boots 3 --threshold 100 --cache cache");
    assert_eq!(
        (&*rows[0]["subject"], &*rows[0]["verdict"]),
        ("PTI", "slower")
    );
}
