//! Partition tables, read to learn the UUIDs that `PARTUUID=` means. Only recent kernels tell them.

use std::io::{self, BufReader, Read, Seek, SeekFrom};

use gptman::GPTHeader;

use super::format::{read_at, take_u32};

const SECTOR: u64 = 512;
const MBR_DISK_ID: usize = 440;
const MBR_ENTRIES: usize = 446;
const MBR_PROTECTIVE: u8 = 0xee;
/// As many as Linux reads.
const MOST_GPT_ENTRIES: u32 = 32_768;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Partition {
    /// As the kernel counts, from 1.
    pub number: u32,
    /// As `blkid` spells it.
    pub uuid: String,
    /// In bytes from the start of the disk.
    pub offset: u64,
}

/// Those of a GPT, or the primary ones of an MBR. None if the disk has neither.
pub fn partitions(disk: &mut (impl Read + Seek)) -> io::Result<Vec<Partition>> {
    let mbr = read_at(disk, 0, SECTOR)?;
    if let Some(found) = in_mbr(&mbr) {
        return Ok(found);
    }
    let length = disk.seek(SeekFrom::End(0))?;
    let mut disk = BufReader::new(disk);
    // The backup in the last sector serves if the first table is damaged.
    let places = [SECTOR, 4096].into_iter().flat_map(|sector| {
        let last = (length / sector).saturating_sub(1);
        [(sector, 1), (sector, last)]
    });
    let mut tables = places.flat_map(|(sector, number)| in_gpt(&mut disk, sector, number));
    Ok(tables.next().unwrap_or_default())
}

/// The table whose header is in this sector. gptman would panic on, or allocate for, odd sizes.
fn in_gpt(disk: &mut (impl Read + Seek), sector: u64, number: u64) -> Option<Vec<Partition>> {
    disk.seek(SeekFrom::Start(number * sector)).ok()?;
    let header = GPTHeader::read_from(disk).ok().filter(|header| {
        header.size_of_partition_entry == 128
            && header.number_of_partition_entries <= MOST_GPT_ENTRIES
            && header.partition_entry_lba < 1 << 48
    })?;
    let entries = header.read_partitions(disk, sector).ok()?;
    let used = entries.iter().zip(1..).filter(|(entry, _)| entry.is_used());
    let partitions = used.map(|(entry, number)| Partition {
        number,
        uuid: uuid_text(entry.unique_partition_guid),
        offset: entry.starting_lba.saturating_mul(sector),
    });
    Some(partitions.collect())
}

fn in_mbr(sector: &[u8]) -> Option<Vec<Partition>> {
    let entries = sector.get(MBR_ENTRIES..)?.strip_suffix(&[0x55, 0xaa])?;
    let disk_id = take_u32(&mut &sector[MBR_DISK_ID..])?;
    let mut found = Vec::new();
    for (entry, number) in entries.chunks_exact(16).zip(1..) {
        match entry[4] {
            0 => {}
            MBR_PROTECTIVE => return None,
            _ => found.push(Partition {
                number,
                uuid: format!("{disk_id:08x}-{number:02x}"),
                offset: u64::from(take_u32(&mut &entry[8..])?) * SECTOR,
            }),
        }
    }
    Some(found)
}

/// A GPT stores the first three groups of a UUID with their lowest byte first.
pub fn uuid_text(mut stored: [u8; 16]) -> String {
    for group in [0..4, 4..6, 6..8] {
        stored[group].reverse();
    }
    let hex = format!("{:032x}", u128::from_be_bytes(stored));
    [
        &hex[..8],
        &hex[8..12],
        &hex[12..16],
        &hex[16..20],
        &hex[20..],
    ]
    .join("-")
}
