//! What the tests that drive the programs share.
#![allow(dead_code, reason = "each test program uses its own part")]
#![allow(clippy::unwrap_used, reason = "a failure here should fail the test")]

use std::collections::BTreeMap;
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use bootbench_record::folder::RunFolder;
use tempfile::TempDir;

pub const BOOTBENCH: &str = env!("CARGO_BIN_EXE_bootbench");
pub const GUEST: &str = env!("CARGO_BIN_EXE_bootbench-init");

/// Options of `run` for the shortest boot that still measures.
pub const BRIEFLY: [&str; 6] = [
    "--accel",
    "tcg",
    "--tests",
    "kernel.getppid",
    "--time",
    "20ms",
];

/// Options of `run` with which no guest is ever paused.
pub const WITHOUT_PAUSES: [&str; 6] = ["--accel", "tcg", "--turns", "off", "--jobs", "2"];

/// In a place that replays, the folder with the recorded consoles.
const RECORDED: &str = "recorded";

/// For anything that should happen within a boot or two, on the busiest host.
pub const LONG: Duration = Duration::from_secs(200);

/// A row of a CSV report, by column name.
pub type Row = BTreeMap<String, String>;

pub fn number(row: &Row, column: &str) -> f64 {
    row[column].parse().unwrap()
}

/// Runs the program with these words, none of which holds a space.
pub fn bootbench(place: &Place, words: &str) -> Ran {
    place.bootbench(&Vec::from_iter(words.split_whitespace()))
}

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// The path that `scripts/fetch-kernel.sh` prints for these options.
pub fn fetch_kernel(options: &[&str]) -> String {
    let mut script = Command::new(repository().join("scripts/fetch-kernel.sh"));
    Ran::from(script.args(options).output().unwrap())
        .expect(0)
        .stdout
        .trim()
        .into()
}

/// Debian's Linux 6.1 for x86-64, unpacked.
pub fn kernel() -> String {
    fetch_kernel(&["--series", "6.1"])
}

/// Its cloud flavour, which starts in half the time, but lacks drivers for real disks.
pub fn quick_kernel() -> String {
    fetch_kernel(&["--series", "6.1", "--flavour", "cloud"])
}

/// Builds Debian's Linux 6.1 from `tinyconfig` and our fragment, in the folder `linux-source-6.1`.
/// `options` are turned on too, and are parted by spaces.
pub fn build_tiny_kernel(place: &Place, options: &str) {
    let recipe = r#"
        apt-get download linux-source-6.1
        dpkg-deb --fsys-tarfile linux-source*.deb | tar xO ./usr/src/linux-source-6.1.tar.xz | tar xJ
        cd linux-source-6.1
        make tinyconfig
        scripts/kconfig/merge_config.sh -m .config "$0"
        for option in $1; do scripts/config --enable "$option"; done
        make olddefconfig
        make -j"$(nproc)""#;
    let mut build = place.command("sh");
    build.args(["-ec", recipe]);
    build
        .arg(repository().join("kernel/bootbench.config"))
        .arg(options);
    Ran::from(build.output().unwrap()).expect(0);
}

/// The `PATH`, and after it the programs that `scripts/test.sh` has unpacked.
fn path() -> String {
    let unpacked = bootbench_image::cache_folder().unwrap().join("tools/bin");
    format!(
        "{}:{}",
        env::var("PATH").unwrap_or_default(),
        unpacked.display()
    )
}

/// A `PATH` in which the programs of `folder` come first.
pub fn path_from(folder: &Path) -> String {
    format!("{}:{}", folder.display(), path())
}

/// A folder of the test's own, in which `bootbench` runs.
pub struct Place(TempDir);

impl Place {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// One in which no guest boots: QEMU replays the consoles of `fixtures/replay/`, six of the
    /// variant `off` and six of `on`. They cannot be paused, so a run needs `WITHOUT_PAUSES`.
    pub fn replaying() -> Self {
        let place = Self::new();
        let mut copy = place.command("cp");
        copy.arg("-r")
            .arg(repository().join("tests/fixtures/replay"));
        Ran::from(copy.arg(RECORDED).output().unwrap()).expect(0);
        place
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        fs::write(self.path(name), content).unwrap();
        self.path(name)
    }

    pub fn read(&self, name: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.path(name)).unwrap()).into()
    }

    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env("PATH", path());
        if self.path(RECORDED).exists() {
            command.env("RECORDED", self.path(RECORDED));
            command.env("BOOTBENCH_QEMU", self.path(RECORDED).join("qemu.sh"));
        }
        command.current_dir(self.0.path()).stdin(Stdio::null());
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn bootbench(&self, arguments: &[&str]) -> Ran {
        self.command(BOOTBENCH)
            .args(arguments)
            .output()
            .unwrap()
            .into()
    }

    /// `bootbench run` on Linux 6.1 into the folder `out`, with `BRIEFLY` unless `options` has --tests.
    pub fn run_command(&self, options: &[&str]) -> Command {
        let brief = if options.contains(&"--tests") {
            &BRIEFLY[..2]
        } else {
            &BRIEFLY
        };
        let mut command = self.command(BOOTBENCH);
        command
            .args(["run", "--kernel", &quick_kernel(), "--out", "out"])
            .args(brief)
            .args(options);
        command
    }

    pub fn start(&self, options: &[&str]) -> Started {
        Started(self.run_command(options).spawn().unwrap())
    }

    pub fn run(&self, options: &[&str]) -> Ran {
        self.run_command(options).output().unwrap().into()
    }

    /// `run`, with `script` in place of QEMU.
    pub fn run_with_qemu(&self, script: &str, options: &[&str]) -> Ran {
        let program = self.write("qemu-system-x86_64", script);
        fs::set_permissions(program, fs::Permissions::from_mode(0o755)).unwrap();
        let mut command = self.run_command(options);
        command.env("PATH", path_from(self.0.path()));
        command.output().unwrap().into()
    }

    /// The processes whose working folder is in this place, by id and name.
    pub fn processes(&self) -> Vec<(u32, String)> {
        let inside = |process: fs::DirEntry| {
            let id = process.file_name().to_str()?.parse().ok()?;
            let name = fs::read_to_string(process.path().join("comm")).ok()?;
            let folder = fs::read_link(process.path().join("cwd")).ok()?;
            folder
                .starts_with(self.0.path())
                .then(|| (id, name.trim().into()))
        };
        fs::read_dir("/proc")
            .unwrap()
            .flatten()
            .filter_map(inside)
            .collect()
    }

    /// Those of the finished boots in the folder `out`.
    pub fn logs(&self) -> Vec<PathBuf> {
        RunFolder::at(self.path("out")).logs().unwrap_or_default()
    }

    /// The folders in `parent` that bootbench made for its working files.
    pub fn work_folders(&self, parent: &str) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.path(parent)).into_iter().flatten();
        let paths = entries.flatten().map(|entry| entry.path());
        paths.filter(|path| is_work_folder(path)).collect()
    }

    /// The QEMUs that hold a guest, oldest first.
    pub fn guests(&self) -> Vec<u32> {
        let has_guest = |id: &u32| {
            fs::read_link(format!("/proc/{id}/cwd")).is_ok_and(|folder| is_work_folder(&folder))
        };
        let qemus = self.processes().into_iter();
        let qemus = qemus.filter_map(|(id, name)| name.starts_with("qemu").then_some(id));
        qemus.filter(has_guest).collect()
    }

    /// Waits for one.
    pub fn running_qemu(&self) -> u32 {
        let mut found = None;
        wait_until("QEMU boots", LONG, || {
            found = self.guests().first().copied();
            found.is_some()
        });
        found.unwrap()
    }

    /// Boots x86-64 QEMU as a user would by hand, and returns the serial log once QEMU has ended.
    pub fn qemu(&self, arguments: &[&str], limit: Duration) -> String {
        let mut command = self.command("qemu-system-x86_64");
        command.args([
            "-accel", "tcg", "-cpu", "Nehalem", "-m", "512", "-nic", "none", "-display", "none",
        ]);
        let mut qemu = Started(
            command
                .args(["-serial", "file:serial.log"])
                .args(arguments)
                .spawn()
                .unwrap(),
        );
        wait_until("QEMU ends", limit, || qemu.0.try_wait().unwrap().is_some());
        self.read("serial.log")
    }
}

fn is_work_folder(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default();
    name.to_string_lossy().starts_with("bootbench-work-")
}

/// A child that does not outlive a failed test.
pub struct Started(pub Child);

impl Started {
    /// For children that print less than a pipe holds.
    pub fn finish(mut self) -> Ran {
        let status = self.0.wait().unwrap();
        let stdout = std::io::read_to_string(self.0.stdout.take().unwrap()).unwrap();
        let stderr = std::io::read_to_string(self.0.stderr.take().unwrap()).unwrap();
        Ran {
            code: status.code(),
            stdout,
            stderr,
        }
    }
}

impl Drop for Started {
    fn drop(&mut self) {
        let _gone_already = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// A port on loopback that nothing listens on.
pub fn free_port() -> u16 {
    let free = TcpListener::bind("127.0.0.1:0").unwrap();
    free.local_addr().unwrap().port()
}

pub fn signal(process: u32, signal: rustix::process::Signal) {
    let process = rustix::process::Pid::from_raw(process.try_into().unwrap()).unwrap();
    rustix::process::kill_process(process, signal).unwrap();
}

pub fn wait_until(what: &str, limit: Duration, mut happened: impl FnMut() -> bool) {
    let began = Instant::now();
    while !happened() {
        assert!(began.elapsed() < limit, "gave up waiting until {what}");
        thread::sleep(Duration::from_millis(50));
    }
}

pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        Self {
            code: output.status.code(),
            stdout: String::from_utf8_lossy(&output.stdout).into(),
            stderr: String::from_utf8_lossy(&output.stderr).into(),
        }
    }
}

impl Ran {
    #[track_caller]
    pub fn expect(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "\n{}\n{}", self.stdout, self.stderr);
        self
    }

    /// Asserts that standard error holds `words`.
    #[track_caller]
    pub fn saying(self, words: &str) -> Self {
        assert!(
            self.stderr.contains(words),
            "no `{words}` in:\n{}",
            self.stderr
        );
        self
    }

    /// Standard output, as CSV.
    pub fn rows(&self) -> Vec<Row> {
        csv::Reader::from_reader(self.stdout.as_bytes())
            .deserialize()
            .map(Result::unwrap)
            .collect()
    }
}
