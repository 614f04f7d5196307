//! Partition tables, read to learn the UUIDs that `PARTUUID=` means. Only recent kernels tell them.

use std::io::{self, BufReader, Read, Seek};

use gptman::GPT;

use super::{read_at, take_u32};

const SECTOR: u64 = 512;
const MBR_DISK_ID: usize = 440;
const MBR_ENTRIES: usize = 446;
const MBR_PROTECTIVE: u8 = 0xee;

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
    let Ok(gpt) = GPT::find_from(&mut BufReader::new(disk)) else {
        return Ok(Vec::new());
    };
    let used = gpt.iter().filter(|(_, entry)| entry.is_used());
    Ok(used
        .map(|(number, entry)| Partition {
            number,
            uuid: uuid_text(entry.unique_partition_guid),
            offset: entry.starting_lba.saturating_mul(gpt.sector_size),
        })
        .collect())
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
pub fn uuid_text(stored: [u8; 16]) -> String {
    let groups: [&[usize]; 5] = [
        &[3, 2, 1, 0],
        &[5, 4],
        &[7, 6],
        &[8, 9],
        &[10, 11, 12, 13, 14, 15],
    ];
    let spell = |group: &[usize]| -> String {
        let digits = group.iter().map(|&index| format!("{:02x}", stored[index]));
        digits.collect()
    };
    groups.map(spell).join("-")
}
