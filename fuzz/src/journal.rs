//! Results partitions and partition tables, with their checksums made right.
//!
//! An input that starts with `{` is a header's JSON, then a line `BOOT POSITION NUMBER PART PARTS
//! PIECE` for each block. Any other is a disk.

use std::fs::File;

use bootbench_record::journal::{self, BLOCK, Header, Writer};
use bootbench_record::record::{BootId, Record};

use crate::serial::shortened;
use crate::{Parser, files, reporting};

pub const PARSER: Parser = Parser {
    name: "journal",
    feed,
    seeds,
};

const SECTOR: usize = 512;
/// The smallest partition.
const BYTES: usize = 1 << 20;
const HEADER_BYTES: usize = 16 * BLOCK;
const ID: &str = "0123456789ab";

fn feed(input: &[u8]) -> bool {
    if !input.starts_with(b"{") {
        let path = files::put("disk.img", &with_sound_gpt(input.into()));
        let partitions = journal::table::partitions(&mut File::open(&path).unwrap());
        return journal::read(&path).is_ok() && partitions.is_ok_and(|found| !found.is_empty());
    }
    let path = files::put("partition.img", &partition(input));
    let accepted = reporting::report(path.clone(), input.len());
    // The guest reads the same bytes, to find where to go on.
    let medium = File::options().read(true).write(true).open(path).unwrap();
    if let Ok(mut writer) = Writer::open(medium, Some(1)) {
        let _may_be_full = writer.append(BootId::from_entropy(b""), 1, &Record::Note("a".into()));
    }
    accepted
}

fn partition(input: &[u8]) -> Vec<u8> {
    let mut lines = input.split(|&byte| byte == b'\n');
    let json = lines.next().unwrap_or_default();
    let header = sealed(
        &[b"bootbench-header", &1_u32.to_le_bytes(), json],
        HEADER_BYTES,
    );
    let empty = Header::new(b"", BYTES as u64).encode().unwrap();
    let mut bytes = [&empty[..BLOCK], &header, &header].concat();
    for line in lines.take(BYTES / BLOCK) {
        bytes.extend(block(line).unwrap_or_else(|| sealed(&[line], BLOCK)));
    }
    bytes.resize(BYTES, 0);
    bytes
}

fn block(line: &[u8]) -> Option<Vec<u8>> {
    let words: Vec<_> = line.splitn(6, |&byte| byte == b' ').collect();
    let [boot, numbers @ .., piece] = <[_; 6]>::try_from(words).ok()?;
    let mut fields = Vec::new();
    for number in numbers {
        let number: u32 = str::from_utf8(number).ok()?.parse().ok()?;
        fields.extend(number.to_le_bytes());
    }
    fields.extend(u32::try_from(piece.len()).ok()?.to_le_bytes());
    Some(sealed(
        &[b"bbj1", ID.as_bytes(), boot, &fields, piece],
        BLOCK,
    ))
}

fn sealed(parts: &[&[u8]], length: usize) -> Vec<u8> {
    let mut bytes = parts.concat();
    bytes.resize(length - 4, 0);
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    bytes
}

/// Sets the checksums of a GPT whose entries follow its header.
fn with_sound_gpt(mut disk: Vec<u8>) -> Vec<u8> {
    if let Some((front, entries)) = disk.split_at_mut_checked(2 * SECTOR) {
        let header = &mut front[SECTOR..][..92];
        let entries = &entries[..entries.len().min(128 * usize::from(header[80]))];
        header[88..].copy_from_slice(&crc32fast::hash(entries).to_le_bytes());
        header[16..20].fill(0);
        let checksum = crc32fast::hash(header);
        header[16..20].copy_from_slice(&checksum.to_le_bytes());
    }
    disk
}

fn seeds() -> Vec<Vec<u8>> {
    let stored = files::sample("tests/fixtures/format-1/journal.img.gz");
    let path = files::put("stored.img", &stored);
    let writer = Writer::open(File::open(&path).unwrap(), None).unwrap();
    let header = Header {
        id: ID.parse().unwrap(),
        blocks: (BYTES / BLOCK) as u64,
        ..writer.header().clone()
    };
    let mut lines = vec![serde_json::to_string(&header).unwrap()];
    for (boot, position) in journal::read(&path).unwrap().unwrap().boots.iter().zip(1..) {
        for (number, record) in &boot.records {
            let json = serde_json::to_string(&shortened(record)).unwrap();
            let (first, second) = json.split_at(json.len() / 2);
            lines.push(format!("{} {position} {number} 0 2 {first}", boot.id));
            lines.push(format!("{} {position} {number} 1 2 {second}", boot.id));
        }
    }
    vec![lines.join("\n").into(), mbr(0x83), gpt()]
}

fn mbr(kind: u8) -> Vec<u8> {
    let mut sector = vec![0; SECTOR];
    (sector[450], sector[454]) = (kind, 1);
    sector[510..].copy_from_slice(&[0x55, 0xaa]);
    sector
}

/// With two entries.
fn gpt() -> Vec<u8> {
    let mut header = [b"EFI PART\0\0\x01\0\x5c".as_slice(), &[0; SECTOR - 13]].concat();
    for (offset, value) in [
        (24, 1),
        (32, 9),
        (40, 3),
        (48, 8),
        (72, 2),
        (80, 2),
        (84, 128),
    ] {
        header[offset] = value;
    }
    let mut entry = vec![0; SECTOR];
    (entry[0], entry[16], entry[32], entry[40]) = (1, 1, 3, 4);
    (entry[128], entry[160]) = (1, 5);
    [mbr(0xee), header, entry].concat()
}
