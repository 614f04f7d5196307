//! Kernel files: an image or a package, and beside it a configuration, a module and a list of those
//! built in.

use std::hint::black_box;

use bootbench_image::Kernel;

use self::fixtures::*;
use crate::{Parser, files};

#[allow(dead_code, reason = "the image's own tests use the rest")]
#[path = "../../image/tests/kernels/fixtures.rs"]
pub mod fixtures;

pub const PARSER: Parser = Parser {
    name: "kernel",
    feed,
    seeds,
};

const FILES: [&str; 4] = [
    "boot/vmlinuz-6.6.6-test",
    "boot/config-6.6.6-test",
    "lib/modules/6.6.6-test/ext4.ko",
    "lib/modules/6.6.6-test/modules.builtin",
];

fn feed(input: &[u8]) -> bool {
    let [image, ..] = files::put_each(FILES, input);
    let Ok(kernel) = Kernel::open(&image).map_err(|error| black_box(error.to_string())) else {
        return false;
    };
    black_box((
        kernel.release(),
        kernel.cmdline_limit(),
        kernel.pvh_program(),
    ));
    black_box([
        kernel.check_config(true).is_ok(),
        kernel.modules(&["ext4", "virtio_blk"]).is_ok(),
        kernel.device_tree("a.dtb").is_ok(),
    ]);
    let cmdline = String::from_utf8_lossy(&input[input.len().saturating_sub(64)..]);
    black_box(Kernel::look_up(
        &[kernel],
        ["a.b c=d", &cmdline].into_iter(),
    ));
    true
}

fn seeds() -> Vec<Vec<u8>> {
    let module = module(&["depends=jbd2", "softdep=pre: crc32c post: a"]);
    let packed = [
        ("./boot/vmlinuz-6.6.6-test", bzimage()),
        ("./boot/config-6.6.6-test", GOOD_CONFIG.into()),
        ("./lib/modules/6.6.6-test/ext4.ko.zst", zstd(&module)),
    ];
    let wrapped = gzip(&arm64_image());
    let sizes = [16, size(&wrapped)].map(u32::to_le_bytes).concat();
    let zboot = [b"MZ\0\0zimg".as_slice(), &sizes, &wrapped].concat();
    // One block of LZ4, which is all one literal.
    let plain = arm64_image();
    let block = [&[0xf0, u8::try_from(plain.len() - 15).unwrap()], &plain[..]].concat();
    let lz4 = [b"\x02\x21\x4c\x18", &size(&block).to_le_bytes()[..], &block].concat();
    let images = [bzimage(), plain, zimage(), zboot, lz4];
    let beside =
        |image: &Vec<u8>| files::join(&[image, GOOD_CONFIG.as_bytes(), &module, b"fs/jbd2.ko\n"]);
    let packages = [deb(&packed), rpm(&packed), plain_rpm(&packed)];
    images.iter().map(beside).chain(packages).collect()
}

/// Without a compressor's checksum, which would hide the archive from the fuzzer.
fn plain_rpm(packed: &Files) -> Vec<u8> {
    let package = rpm(packed);
    let start = memchr::memmem::find(&package, b"\x1f\x8b\x08").unwrap();
    let mut plain = package[..start].to_vec();
    std::io::copy(
        &mut flate2::read::GzDecoder::new(&package[start..]),
        &mut plain,
    )
    .unwrap();
    plain
}
