//! Small files that claim, or unpack to, more than any kernel does.

use tar::EntryType;

use crate::fixtures::*;

const MIB: u64 = 1 << 20;

fn header(path: &str, kind: EntryType, size: u64) -> Vec<u8> {
    let mut header = tar::Header::new_gnu();
    put(&mut header.as_old_mut().name, 0, path.as_bytes());
    header.set_entry_type(kind);
    header.set_size(size);
    header.set_cksum();
    header.as_bytes().into()
}

/// A zstd frame of `start` and then zeros, with a window of 2 to the power of `window`.
fn zstd_of_zeros(start: &[u8], zeros: u64, window: u8) -> Vec<u8> {
    let block = |size: u32, kind: u32| (size << 3 | kind).to_le_bytes()[..3].to_vec();
    let run = [block(128 << 10, 2), vec![0]].concat();
    [
        vec![0x28, 0xb5, 0x2f, 0xfd, 0, (window - 10) << 3],
        block(size(start), 0),
        start.into(),
        run.repeat(usize::try_from(zeros >> 17).unwrap()),
        block(0, 1),
    ]
    .concat()
}

#[test]
fn a_package_is_refused_for_what_it_declares_or_unpacks_to() {
    for (path, kind, declared, cause) in [
        (
            "boot/vmlinuz-1",
            EntryType::Regular,
            900 * MIB,
            "more than 256 MiB",
        ),
        (
            "boot/config-1",
            EntryType::Regular,
            900 * MIB,
            "more than 16 MiB",
        ),
        (
            "usr/filler",
            EntryType::Regular,
            400 << 30,
            "more than 32 GiB",
        ),
        (
            "usr/filler",
            EntryType::Regular,
            900 * MIB,
            "50 times its size",
        ),
        (
            "name",
            EntryType::GNULongName,
            900 * MIB,
            "header of one of its files",
        ),
        (
            "attributes",
            EntryType::XHeader,
            900 * MIB,
            "header of one of its files",
        ),
    ] {
        let data = zstd_of_zeros(&header(path, kind, declared), 900 * MIB, 20);
        assert_refused(deb_around(&[], data), cause);
    }
}

#[test]
fn a_package_may_not_have_endless_files() {
    let data = header("empty", EntryType::Regular, 0).repeat(200_001);
    assert_refused(deb_around(&[], data), "more than 200000 files");
}

#[test]
fn an_image_and_its_window_are_bounded() {
    assert_refused(zstd_of_zeros(b"", 300 * MIB, 20), "more than 256 MiB");
    assert_refused(zstd_of_zeros(b"", MIB, 31), "window or dictionary");
    assert_refused(
        [b"\x5d\0\0\0\x80".as_slice(), &[0; 30]].concat(),
        "window or dictionary",
    );
    let checked = |bytes: &[u8]| {
        let mut crc = flate2::Crc::new();
        crc.update(bytes);
        [bytes, &crc.sum().to_le_bytes()].concat()
    };
    let block_of_2_gib = checked(&[2, 0, 0x21, 1, 38, 0, 0, 0]);
    let xz = [b"\xfd7zXZ\0".into(), checked(&[0, 1]), block_of_2_gib];
    assert_refused(xz.concat(), "window or dictionary");
}

#[test]
fn a_module_is_bounded() {
    let package = deb(&[
        ("./boot/vmlinuz-6.6.6-test", bzimage()),
        (
            "./lib/modules/6.6.6-test/ext4.ko.zst",
            zstd_of_zeros(b"", 200 * MIB, 20),
        ),
    ]);
    let folder = Folder::with(&[("package", package)]);
    let error = folder.open("package").modules(&["ext4"]).unwrap_err();
    assert_says(&error.to_string(), "ext4, it takes more than 128 MiB");
}

#[test]
fn the_archive_around_a_deb_is_not_trusted() {
    for (name, size) in [
        ("/999", "4"),
        ("//", "9999999999"),
        ("#1/9999999999", "9999999999"),
    ] {
        let header = format!(
            "!<arch>\n{name:16}{:12}{:6}{:6}{:8}{size:10}`\ndata",
            0, 0, 0, 0
        );
        assert_refused(header.into(), "truncated");
    }
}
