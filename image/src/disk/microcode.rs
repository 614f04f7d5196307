//! Microcode for the kernel to load early: an uncompressed archive ahead of the initramfs.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Cursor, Read, Seek, SeekFrom};
use std::path::Path;

use cpio::{NewcBuilder, NewcReader};

use super::error::DiskError;

const FOLDER: &str = "kernel/x86/microcode";
const ARCHIVE_MAGIC: &[u8] = b"070701";
/// Far above all of a vendor's microcode together.
const LARGEST: u64 = 256 << 20;

/// The archive for a vendor's own file, or for an early archive such as `intel-ucode.img`.
pub fn archive(path: &Path) -> Result<Vec<u8>, DiskError> {
    let unusable = |cause: String| DiskError::Microcode {
        path: path.into(),
        cause,
    };
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(LARGEST).read_to_end(&mut bytes))
        .and_then(|_| pack(updates(&bytes)?))
        .map_err(|error| unusable(error.to_string()))
}

/// By the path at which the kernel looks for them.
fn updates(bytes: &[u8]) -> io::Result<BTreeMap<String, Vec<u8>>> {
    const ONE: &[u8] = &[1, 0, 0, 0];
    let vendor = match bytes {
        // Intel's header begins with its own version, and holds the loader's at byte 20.
        _ if bytes.starts_with(ONE) && bytes.get(20..24) == Some(ONE) => "GenuineIntel",
        _ if bytes.starts_with(b"DMA\0") => "AuthenticAMD",
        _ => return unpack(bytes),
    };
    Ok([(format!("{FOLDER}/{vendor}.bin"), bytes.into())].into())
}

/// A distribution's initramfs begins with one such archive per vendor; the rest is left behind.
fn unpack(mut rest: &[u8]) -> io::Result<BTreeMap<String, Vec<u8>>> {
    let mut updates = BTreeMap::new();
    while rest.starts_with(ARCHIVE_MAGIC) {
        let mut file = NewcReader::new(rest)?;
        let name = file.entry().name().trim_start_matches("./").to_string();
        if is_update(&name) {
            let mut update = Vec::new();
            if file.read_to_end(&mut update)? != file.entry().file_size() as usize {
                return Err(io::Error::other("it is cut short"));
            }
            updates.insert(name, update);
        }
        rest = file.finish()?;
        rest = &rest[rest.iter().take_while(|&&byte| byte == 0).count()..];
    }
    match updates.is_empty() {
        true => Err(io::Error::other("it holds no microcode")),
        false => Ok(updates),
    }
}

fn is_update(name: &str) -> bool {
    name.trim_start_matches("./").starts_with(FOLDER) && name.ends_with(".bin")
}

/// How many bytes at the start of an initramfs are archives of microcode. It reads only their
/// headers, since the file may lie at the other end of a network.
pub fn early_length(mut file: impl Read + Seek) -> io::Result<u64> {
    /// An archive with more is the initramfs proper, uncompressed.
    const MOST_ENTRIES: usize = 32;
    const WINDOW: u64 = 4096;
    let (mut offset, mut length, mut has_update) = (0, 0, false);
    for _ in 0..MOST_ENTRIES {
        let mut window = Vec::new();
        file.seek(SeekFrom::Start(offset))?;
        file.by_ref().take(WINDOW).read_to_end(&mut window)?;
        let padding = window.iter().take_while(|&&byte| byte == 0).count();
        let mut rest = &window[padding..];
        // The crate would allocate whatever length a name claims.
        let is_short = rest.get(94..100) == Some(b"000000");
        let Some(Ok(reader)) = is_short.then(|| NewcReader::new(&mut rest)) else {
            break;
        };
        let entry = reader.entry().clone();
        let header = (window.len() - rest.len()) as u64;
        offset += header + u64::from(entry.file_size()).next_multiple_of(4);
        has_update |= is_update(entry.name());
        if entry.is_trailer() && std::mem::take(&mut has_update) {
            length = offset;
        }
    }
    Ok(length)
}

fn pack(updates: BTreeMap<String, Vec<u8>>) -> io::Result<Vec<u8>> {
    let folders = ["kernel", "kernel/x86", FOLDER].map(|name| {
        (
            NewcBuilder::new(name).mode(0o040_755),
            Cursor::new(Vec::new()),
        )
    });
    let files = (updates.into_iter())
        .map(|(name, update)| (NewcBuilder::new(&name).mode(0o100_644), Cursor::new(update)));
    cpio::write_cpio(folders.into_iter().chain(files), Vec::new())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn vendors_files_and_early_archives_give_the_same_updates() {
        let intel = [1, 0, 0, 0].repeat(12);
        let amd = b"DMA\0 and so on";
        let archives = [&intel[..], amd].map(|update| pack(updates(update).unwrap()).unwrap());
        let initramfs = [&archives[0][..], &[0; 512], &archives[1], b"\x1f\x8b"].concat();
        let found = updates(&initramfs).unwrap();
        assert_eq!(found["kernel/x86/microcode/GenuineIntel.bin"], intel);
        assert_eq!(found["kernel/x86/microcode/AuthenticAMD.bin"], amd);

        let length = |bytes: &[u8]| early_length(Cursor::new(bytes)).unwrap();
        assert_eq!(length(&initramfs), initramfs.len() as u64 - 2);
        let then_others = [archives[0].clone(), pack(BTreeMap::new()).unwrap()].concat();
        assert_eq!(length(&then_others), archives[0].len() as u64);
        assert_eq!(length(b"\x1f\x8b"), 0);
    }

    #[test]
    fn anything_else_is_refused() {
        let archive = pack(updates(&b"DMA\0".repeat(100)).unwrap()).unwrap();
        for other in [
            &b""[..],
            b"text",
            &pack(BTreeMap::new()).unwrap(),
            &archive[..600],
        ] {
            assert!(updates(other).is_err());
        }
    }
}
