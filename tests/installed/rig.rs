//! Debian guests that stand for installed machines. `ssh` reaches them on loopback, and they reach
//! nothing.

use std::fs;
use std::process::Command;
use std::time::Duration;

use crate::support::{BOOTBENCH, Place, Ran, Started, free_port, repository, wait_until};

/// For a boot or two of an emulated Debian, on the busiest host.
pub const PATIENCE: Duration = Duration::from_secs(900);
pub const BOOT_ENDED: &str = "bootbench: all sent";
pub const BRIEFLY: &str = "--tests kernel.getppid --time 20ms --boots 1";

/// All that must be as it was. A loader's own bookkeeping changes with any boot.
const FINGERPRINT: &str = "{
    find /boot /var/lib/bootbench* /etc/systemd/system -printf '%p %y %m\n'
    find /boot -type f -printf '%p %T@\n' -exec cksum {} +
    cksum /sys/firmware/efi/efivars/*
} 2>/dev/null | grep -Ev 'random-seed|/LoaderTime|/MTC-|/LoaderRandomSeed' | sort";

/// Runs the QEMU command `machine`, with its console in `NAME.log` and its port 22 at `port`.
///
/// After a reset, QEMU 7.2 can spend many minutes on code that it translated before. So each boot
/// has a new one, which ends with the loop.
pub fn rebooting(place: &Place, name: &str, machine: &str, port: &str) -> Started {
    let script = format!(
        "while flock --no-fork {name}.lock setpriv --pdeathsig KILL \
         {machine} -accel tcg -nodefaults -display none -no-reboot \
         -chardev file,id=log,append=on,path={name}.log -serial chardev:log \
         -netdev user,id=net,restrict=on,hostfwd=tcp:127.0.0.1:{port}-:22 \
         -device virtio-net-pci,netdev=net,romfile= ; do :; done"
    );
    Started(place.command("sh").args(["-c", &script]).spawn().unwrap())
}

pub struct Guest<'a> {
    place: &'a Place,
    /// Also its name for `ssh`, which logs in as a user with sudo.
    kind: &'static str,
    port: u16,
    qemu: Option<Started>,
    fingerprint: String,
}

impl<'a> Guest<'a> {
    /// On a copy of the disk that `scripts/test-machine.sh` makes.
    pub fn start(place: &'a Place, kind: &'static str) -> Self {
        let mut script = Command::new(repository().join("scripts/test-machine.sh"));
        let made = Ran::from(script.arg(kind).output().unwrap()).expect(0);
        let folder = made.stdout.trim();
        let mut overlay = place.command("qemu-img");
        overlay.args(["create", "-f", "qcow2", "-F", "raw", "-b"]);
        overlay.args([format!("{folder}/disk.raw"), format!("{kind}.qcow2")]);
        Ran::from(overlay.output().unwrap()).expect(0);
        if kind != "bios" {
            fs::copy(
                format!("{folder}/vars.fd"),
                place.path(&format!("{kind}.fd")),
            )
            .unwrap();
        }
        let port = free_port();
        let others = fs::read_to_string(place.path("ssh_config")).unwrap_or_default();
        let host = format!(
            "Host {kind} {kind}-again\nHostName 127.0.0.1\nPort {port}\nUser tester\nIdentityFile {folder}/key\n\
             IdentitiesOnly yes\nUserKnownHostsFile {}\nStrictHostKeyChecking accept-new\nLogLevel ERROR\n\
             KexAlgorithms curve25519-sha256\n",
            place.path("known_hosts").display()
        );
        place.write("ssh_config", others + &host);
        let mut guest = Self {
            place,
            kind,
            port,
            qemu: None,
            fingerprint: String::new(),
        };
        guest.power_on();
        guest.remember();
        guest
    }

    pub fn power_on(&mut self) {
        // On an AMD model the own system runs without PTI, and so starts in half the time.
        const X86: &str = "qemu-system-x86_64 -cpu qemu64 -machine q35";
        let Self { kind, port, .. } = *self;
        let flash = |code| {
            format!(
                "-drive if=pflash,format=raw,readonly=on,file=/usr/share/{code}.fd -drive if=pflash,format=raw,file={kind}.fd"
            )
        };
        let machine = match kind {
            "bios" => format!("{X86} -device VGA"),
            "secure-boot" => format!("{X86},smm=on {}", flash("OVMF/OVMF_CODE_4M.ms")),
            "systemd-boot" | "systemd-boot-13" => format!("{X86} {}", flash("OVMF/OVMF_CODE_4M")),
            _ => format!(
                "qemu-system-aarch64 -cpu cortex-a57 -machine virt {}",
                flash("AAVMF/AAVMF_CODE")
            ),
        };
        let machine = format!(
            "{machine} -m 1G -drive if=none,id=disk,file={kind}.qcow2 -device virtio-blk-pci,drive=disk,bootindex=0"
        );
        self.qemu = Some(rebooting(self.place, kind, &machine, &port.to_string()));
    }

    pub fn cut_power(&mut self) {
        self.qemu = None;
    }

    /// Runs `script`, starts the machine anew, and remembers the state that it is then in.
    pub fn set_up(&mut self, script: &str) {
        self.shell(&format!("{script}\nsync"));
        self.cut_power();
        self.power_on();
        self.remember();
    }

    pub fn try_shell(&self, script: &str) -> Ran {
        let input = self.place.write(&format!("{}.sh", self.kind), script);
        let mut ssh = self.place.command("ssh");
        ssh.args(["-F", "ssh_config", "-o", "ConnectTimeout=10"]);
        ssh.args(["-o", "ServerAliveInterval=5", self.kind, "sudo sh -e"]);
        let ran = ssh.stdin(fs::File::open(input).unwrap()).output();
        ran.unwrap().into()
    }

    /// As root, once the machine's own system is up.
    pub fn shell(&self, script: &str) -> String {
        let is_up = "systemctl is-system-running --wait | grep -qv stopping";
        wait_until("the guest is up", PATIENCE, || {
            self.try_shell(is_up).code == Some(0)
        });
        self.try_shell(script).expect(0).stdout
    }

    /// Into the home of its user.
    pub fn upload(&self, files: &[&str]) {
        let mut scp = self.place.command("scp");
        scp.args(["-F", "ssh_config"]).args(files);
        Ran::from(scp.arg(format!("{}:", self.kind)).output().unwrap()).expect(0);
    }

    pub fn console(&self) -> String {
        self.place.read(&format!("{}.log", self.kind))
    }

    /// Until the console has shown `text` this often.
    pub fn await_console(&self, text: &str, count: usize) {
        wait_until(text, PATIENCE, || {
            self.console().matches(text).count() >= count
        });
    }

    /// Makes the present state the one to come back to.
    pub fn remember(&mut self) {
        self.fingerprint = self.shell(FINGERPRINT);
    }

    #[track_caller]
    pub fn assert_unchanged(&self) {
        let now = self.shell(FINGERPRINT);
        let only = |one: &'_ str, other: &str| {
            let lines = one
                .lines()
                .filter(|line| !other.lines().any(|known| known == *line));
            Vec::from_iter(lines.map(String::from))
        };
        assert!(self.fingerprint.contains("/boot/vmlinuz-"));
        let changes = [only(&self.fingerprint, &now), only(&now, &self.fingerprint)];
        assert!(changes.iter().all(Vec::is_empty), "gone, new: {changes:#?}");
    }

    /// `bootbench VERB --ssh`. `options` are split as a shell would.
    pub fn command(&self, verb: &str, options: &str) -> Command {
        let mut command = self.place.command("sh");
        let line = format!(
            "exec \"$0\" {verb} --ssh {} --ssh-config ssh_config {options}",
            self.kind
        );
        command.args(["-c", &line, BOOTBENCH]);
        command
    }

    pub fn bootbench(&self, verb: &str, options: &str) -> Ran {
        self.command(verb, options).output().unwrap().into()
    }

    /// How many boots into bootbench have ended well.
    pub fn boots_made(&self) -> usize {
        self.console().matches(BOOT_ENDED).count()
    }

    pub fn begin(&self, options: &str) -> Started {
        Started(self.command("run", options).spawn().unwrap())
    }
}
