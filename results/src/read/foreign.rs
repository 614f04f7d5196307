//! Files that hold results in a wrapper which is not read, told apart so that a refusal can name it.

use crate::read::error::Cause;

const ZIP: &[u8] = b"PK\x03\x04";

/// The first bytes, what they show, and what unpacks it.
const WRAPPERS: [(&[u8], &str, &str); 8] = [
    (
        b"\xfd7zXZ\0",
        "compressed with xz",
        "unpack it with `unxz -k`",
    ),
    (
        b"\x28\xb5\x2f\xfd",
        "compressed with zstd",
        "unpack it with `unzstd`",
    ),
    (
        b"\x50\x2a\x4d\x18",
        "compressed with zstd",
        "unpack it with `unzstd`",
    ),
    (
        b"BZh91AY",
        "compressed with bzip2",
        "unpack it with `bunzip2 -k`",
    ),
    (
        b"\x04\x22\x4d\x18",
        "compressed with LZ4",
        "unpack it with `unlz4`",
    ),
    (
        b"7z\xbc\xaf\x27\x1c",
        "a 7-Zip archive",
        "unpack it with `7z x`",
    ),
    (
        b"QFI\xfb",
        "a qcow2 disk image",
        "convert it with `qemu-img convert -O raw`",
    ),
    (
        ZIP,
        "a zip archive or a workbook",
        "unpack it with `unzip`, or save the sheet as CSV",
    ),
];

pub fn refusal(head: &[u8]) -> Option<Cause> {
    let (_, what, remedy) = WRAPPERS
        .iter()
        .find(|(magic, ..)| head.starts_with(magic))?;
    let why = format!("it is {what}, which bootbench does not read; {remedy}");
    Some(Cause::unusable(why))
}

pub fn is_archive(head: &[u8]) -> bool {
    head.starts_with(ZIP)
}

/// A partition table, or a results partition alone.
pub fn is_disk_image(head: &[u8]) -> bool {
    let has = |at: usize, magic: &[u8]| head.get(at..).is_some_and(|rest| rest.starts_with(magic));
    let has_table = has(510, b"\x55\xaa") && [0, 0x80].contains(&head[446]);
    has_table || has(0, b"bootbench-results\0")
}
