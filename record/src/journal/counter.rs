//! The first block: how many boots the boot loader has started.
//!
//! GRUB can only write to a file, so the block is a tar archive that holds one GRUB environment.
//! Unlike a file on the boot partition, it travels with a copy of the results partition alone.

use std::ops::Range;

use super::format::BLOCK;

/// The file's name, and so the first bytes of every results partition.
pub const FILE: &str = "bootbench-results";
pub const VARIABLE: &str = "started";

const SIGNATURE: &str = "# GRUB Environment Block\n";
const ENVIRONMENT: Range<usize> = 512..1536;

pub(super) fn block(started: u32) -> Vec<u8> {
    let mut block = vec![0; BLOCK];
    let size = format!("{:011o}", ENVIRONMENT.len());
    let fields = [
        (0, FILE),
        (100, "0000644"),
        (124, &size),
        (148, "        0"),
        (257, "ustar\x0000"),
    ];
    for (offset, text) in fields {
        put(&mut block, offset, text);
    }
    let checksum: u32 = block.iter().copied().map(u32::from).sum();
    put(&mut block, 148, &format!("{checksum:06o}\0"));
    block[ENVIRONMENT].fill(b'#');
    let environment = format!("{SIGNATURE}{VARIABLE}={started}\n");
    put(&mut block, ENVIRONMENT.start, &environment);
    block
}

/// Of 512 bytes, from the start of the partition: the only one that differs from count to count.
pub const CHANGING_SECTOR: u64 = 1;

pub fn changing_sector(started: u32) -> Vec<u8> {
    block(started)[ENVIRONMENT][..512].into()
}

fn put(block: &mut [u8], offset: usize, text: &str) {
    block[offset..][..text.len()].copy_from_slice(text.as_bytes());
}

/// `None` unless the block is exactly as GRUB leaves it.
pub(super) fn started(found: &[u8]) -> Option<u32> {
    let environment = str::from_utf8(found.get(ENVIRONMENT)?).ok()?;
    let (_, count) = environment.lines().nth(1)?.split_once('=')?;
    count.parse().ok().filter(|&count| block(count) == found)
}
