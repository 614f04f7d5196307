//! Kernels, modules and packages that have the real ones' headers and nothing else.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use bootbench_image::Kernel;
use flate2::write::GzEncoder;
use ruzstd::encoding::{CompressionLevel, compress_to_vec};

pub const RELEASE: &str = "6.6.6-test";

pub const GOOD_CONFIG: &str = "CONFIG_BLK_DEV_INITRD=y\nCONFIG_RD_GZIP=y\nCONFIG_BINFMT_ELF=y\n\
    CONFIG_SIGNALFD=y\n\
    CONFIG_PROC_FS=y\nCONFIG_SYSFS=y\nCONFIG_SERIAL_8250=y\nCONFIG_SERIAL_8250_CONSOLE=y\n";

pub type Files<'a> = [(&'a str, Vec<u8>)];

pub fn config_without_serial() -> Vec<u8> {
    GOOD_CONFIG.replace("8250=y", "8250=m").into()
}

pub fn put(file: &mut [u8], at: usize, bytes: &[u8]) {
    file[at..][..bytes.len()].copy_from_slice(bytes);
}

pub fn size(bytes: &[u8]) -> u32 {
    bytes.len().try_into().unwrap()
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

pub fn zstd(bytes: &[u8]) -> Vec<u8> {
    compress_to_vec(bytes, CompressionLevel::Fastest)
}

fn banner() -> Vec<u8> {
    format!("Linux version %s\0Linux version {RELEASE} (a@b) #1\0").into()
}

pub fn bzimage() -> Vec<u8> {
    bzimage_around(&elf(62))
}

pub fn bzimage_around(vmlinux: &[u8]) -> Vec<u8> {
    let (mut file, payload) = (vec![0; 1024], gzip(vmlinux));
    file[0x1f1] = 1;
    put(&mut file, 0x1f4, &size(&payload).div_ceil(16).to_le_bytes());
    put(&mut file, 0x1fe, b"\x55\xaa\0\0HdrS\x0f\x02");
    put(&mut file, 0x20e, &0x100_u16.to_le_bytes());
    file[0x236] = 1;
    put(&mut file, 0x238, &4095_u32.to_le_bytes());
    put(&mut file, 0x300, format!("{RELEASE} (a@b) #1").as_bytes());
    [file, payload].concat()
}

pub fn arm64_image() -> Vec<u8> {
    [vec![0; 0x38], b"ARM\x64".into(), banner()].concat()
}

pub fn zimage() -> Vec<u8> {
    // The unpacker holds the magic bytes that it looks for, ahead of the real payload.
    let mut file = [vec![0; 0x40], b"\x1f\x8b\x08".into(), gzip(&banner())].concat();
    let end = size(&file).to_le_bytes();
    put(&mut file, 0x24, b"\x18\x28\x6f\x01");
    put(&mut file, 0x2c, &end);
    file
}

/// The header of a 64-bit program.
pub fn elf(machine: u8) -> Vec<u8> {
    let mut file = vec![0; 64];
    put(&mut file, 0, b"\x7fELF\x02\x01\x01");
    (file[16], file[18], file[52], file[54], file[58]) = (1, machine, 64, 56, 64);
    file
}

pub fn module(info: &[&str]) -> Vec<u8> {
    let mut text = b"\0.modinfo\0".to_vec();
    text.extend(format!("{}\0vermagic={RELEASE} SMP\0", info.join("\0")).bytes());
    // One section serves as both `.modinfo` and the table of section names.
    let mut section = vec![0; 64];
    (section[0], section[4], section[24]) = (1, 3, 192);
    put(&mut section, 32, &size(&text).to_le_bytes());
    let mut header = elf(62);
    (header[40], header[60], header[62]) = (64, 2, 1);
    [header, vec![0; 64], section, text].concat()
}

pub fn tar(files: &Files) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for (path, bytes) in files {
        let mut header = tar::Header::new_gnu();
        // The tar crate's own setter refuses the bad paths.
        put(&mut header.as_old_mut().name, 0, path.as_bytes());
        header.set_size(bytes.len() as u64);
        header.set_cksum();
        archive.append(&header, bytes.as_slice()).unwrap();
    }
    archive.into_inner().unwrap()
}

pub fn deb(files: &Files) -> Vec<u8> {
    deb_with_control(&[], files)
}

pub fn deb_with_control(control: &Files, files: &Files) -> Vec<u8> {
    deb_around(control, zstd(&tar(files)))
}

pub fn deb_around(control: &Files, data: Vec<u8>) -> Vec<u8> {
    let mut archive = ar::Builder::new(Vec::new());
    for (name, bytes) in [
        ("debian-binary", b"2.0\n".to_vec()),
        ("control.tar.gz", gzip(&tar(control))),
        ("data.tar.zst", data),
    ] {
        let header = ar::Header::new(name.into(), bytes.len() as u64);
        archive.append(&header, bytes.as_slice()).unwrap();
    }
    archive.into_inner().unwrap()
}

pub fn rpm(files: &Files) -> Vec<u8> {
    let members = files.iter().map(|(path, bytes)| {
        let entry = cpio::NewcBuilder::new(path).mode(0o100644);
        (entry, std::io::Cursor::new(bytes))
    });
    let payload = gzip(&cpio::write_cpio(members, Vec::new()).unwrap());
    let words = |words: &[u32]| words.iter().flat_map(|word| word.to_be_bytes()).collect();
    let mut lead = vec![0; 96];
    put(&mut lead, 0, b"\xed\xab\xee\xdb");
    let signature = words(&[0x8ead_e801, 0, 1, 4, 1000, 4, 0, 1, 16 + size(&payload), 0]);
    [lead, signature, words(&[0x8ead_e801, 0, 0, 0]), payload].concat()
}

pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn with(files: &Files) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        for (name, bytes) in files {
            let path = folder.path(name);
            fs::create_dir_all(path.parent().unwrap_or(Path::new("."))).unwrap();
            fs::write(path, bytes).unwrap();
        }
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn open(&self, name: &str) -> Kernel {
        Kernel::open(&self.path(name)).unwrap()
    }

    pub fn refusal(&self, name: &str) -> String {
        Kernel::open(&self.path(name)).unwrap_err().to_string()
    }
}

#[track_caller]
pub fn assert_refused(file: Vec<u8>, words: &str) {
    assert_says(&Folder::with(&[("file", file)]).refusal("file"), words);
}

#[track_caller]
pub fn assert_says(message: &str, words: &str) {
    assert!(message.contains(words), "{words:?} is not in {message:?}");
}

/// Line 4 is inlined into the second function, which begins 64 bytes after the first.
const MAIN_C: &str = "void _stext(void) {}
static inline __attribute__((always_inline)) void helper(void)
{
\t__asm__ volatile(\"nop\");
}
__attribute__((aligned(64))) void second(void) { helper(); }
typedef struct { int counter; } atomic_t;
struct row { atomic_t hits; unsigned on : 1, off : 9; union { long *next; char name[2][3]; }; };
extern volatile struct row table[4];
volatile struct row table[4];
long plain;
";

/// Writes `init/main.c` into `tree`, and compiles it in `build`, where it has the path `source`.
pub fn build_vmlinux(tree: &Path, build: &Path, source: &str, flags: &[&str]) -> Vec<u8> {
    for folder in [&tree.join("init"), build] {
        fs::create_dir_all(folder).unwrap();
    }
    fs::write(tree.join("init/main.c"), MAIN_C).unwrap();
    let mut compiler = Command::new("cc");
    compiler.args(
        "-O2 -nostdlib -static -fcf-protection=none -Wl,--build-id,-e,_stext -o vmlinux".split(' '),
    );
    assert!(
        compiler
            .args(flags)
            .arg(source)
            .current_dir(build)
            .status()
            .unwrap()
            .success()
    );
    fs::read(build.join("vmlinux")).unwrap()
}
