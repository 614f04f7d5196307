//! The boot partition: FAT32, which every UEFI firmware reads.

use std::io::{self, Cursor, Write};

use fatfs::{FatType, FileSystem, FormatVolumeOptions, FsOptions};

use super::layout::MIB;

/// FAT32 needs 65,525 clusters, and the smallest cluster is one sector.
const SMALLEST: u64 = 40 * MIB;

pub(super) fn size_for<'a>(files: impl Iterator<Item = &'a (String, Vec<u8>)>) -> u64 {
    let used: u64 = files.map(|(_, bytes)| bytes.len() as u64).sum();
    (used + used / 16 + 2 * MIB)
        .max(SMALLEST)
        .next_multiple_of(MIB)
}

/// The whole partition, holding each file at its path.
pub(super) fn partition(
    files: &[(String, Vec<u8>)],
    size: u64,
    serial: u32,
) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; usize::try_from(size).map_err(io::Error::other)?];
    let options = FormatVolumeOptions::new()
        .fat_type(FatType::Fat32)
        .bytes_per_cluster(if size < 300 * MIB { 512 } else { 4096 })
        .volume_id(serial)
        .volume_label(*b"BOOTBENCH  ");
    fatfs::format_volume(Cursor::new(&mut bytes[..]), options)?;

    let volume = FileSystem::new(Cursor::new(&mut bytes[..]), FsOptions::new())?;
    for (path, contents) in files {
        for (end, _) in path.match_indices('/') {
            volume.root_dir().create_dir(&path[..end])?;
        }
        volume.root_dir().create_file(path)?.write_all(contents)?;
    }
    volume.unmount()?;
    Ok(bytes)
}
