use std::io::{self, Cursor};

use proptest::prelude::*;

use super::format::*;
use super::reader::read_disk;
use super::*;
use crate::measurement::{Measurement, Sample};
use crate::plan::tests::example;
use crate::record::{BootId, End, Record};

const SIZE: usize = 1 << 20;
const FRONT: usize = 33 * BLOCK;
/// Each boot holds a record of one block, one of three, and an end record.
const BOOT: usize = 5 * BLOCK;

impl Medium for Cursor<&mut [u8]> {
    fn save(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn formatted(entropy: &[u8]) -> Vec<u8> {
    let mut header = Header::new(entropy, SIZE as u64);
    header.plan = Some(example());
    let mut disk = header.encode().unwrap();
    assert_eq!(disk.len(), FRONT);
    disk.resize(SIZE, 0);
    disk
}

fn id(position: u32) -> BootId {
    BootId::from_entropy(&position.to_le_bytes())
}

fn records(position: u32) -> [Record; 3] {
    let short = Measurement::measured("kernel.getppid", 1, 0.1 + f64::from(position), "ns/op");
    let mut long = short.clone();
    long.samples = vec![vec![Sample(position.into(), 1_000_000); 800]];
    let end = Record::End(End::default());
    [Record::Test(short), Record::Test(long), end]
}

fn start(disk: &mut [u8], position: u32) {
    disk[..BLOCK].copy_from_slice(&counter::block(position));
}

/// Returns whether every record was saved.
fn boot(disk: &mut [u8], position: u32) -> bool {
    start(disk, position);
    let mut writer = Writer::open(Cursor::new(disk), Some(position)).unwrap();
    let numbered = records(position).into_iter().zip(1..);
    let refused =
        numbered.filter(|(record, number)| writer.append(id(position), *number, record).is_err());
    refused.count() == 0
}

fn after_boots(count: u32) -> Vec<u8> {
    let mut disk = formatted(b"");
    assert!((1..=count).all(|position| boot(&mut disk, position)));
    disk
}

fn contents(disk: &[u8]) -> Contents {
    read_disk(&mut Cursor::new(disk)).unwrap().unwrap()
}

fn says(contents: &Contents, words: &str) -> bool {
    let mut problems = contents.problems.iter();
    problems.any(|problem| problem.contains(words))
}

/// The positions of the boots that are whole. Panics at any record that was not written so.
fn whole_boots(contents: &Contents) -> Vec<u32> {
    let mut whole = Vec::new();
    for boot in contents.boots.iter().filter(|boot| boot.highest_seen > 0) {
        let position = boot.role().unwrap().position.unwrap();
        assert_eq!(boot.id, id(position));
        let written = records(position);
        for (number, record) in &boot.records {
            assert_eq!(*record, written[*number as usize - 1]);
        }
        whole.extend((boot.records.len() == 3).then_some(position));
    }
    whole
}

#[test]
fn a_finished_plan_reads_back_without_problems() {
    let found = contents(&after_boots(12));
    assert!(whole_boots(&found).into_iter().eq(1..=12));
    assert_eq!(found.problems, [""; 0]);
}

#[test]
fn silent_boots_have_failed_and_later_ones_are_only_pending() {
    let mut disk = after_boots(1);
    boot(&mut disk, 3);
    start(&mut disk, 4);
    let found = contents(&disk);
    let failed = found.boots.iter().map(|boot| boot.failure().is_some());
    assert!(failed.eq([false, true, false, true]));
    let planned = example().schedule().swap_remove(3).variant.name;
    assert_eq!(found.boots[3].variant(), Some(planned));
    assert!(says(&found, "4 of its 12 boots"));
}

#[test]
fn every_silent_boot_of_a_long_plan_is_named() {
    let mut header = Header::new(b"", SIZE as u64);
    header.plan.insert(example()).boots = 10_000;
    let mut disk = header.encode().unwrap();
    disk.resize(SIZE, 0);
    start(&mut disk, 20_000);
    let boots = contents(&disk).boots;
    let positions = boots
        .iter()
        .map(|boot| boot.role().unwrap().position.unwrap());
    assert!(positions.eq(1..=20_000));
}

#[test]
fn a_full_journal_says_so_and_keeps_what_it_has() {
    let mut disk = formatted(b"");
    let last = (1..).find(|&position| !boot(&mut disk, position)).unwrap();
    let before = disk.clone();
    assert!(!boot(&mut disk, last + 1));
    assert!(disk[BLOCK..] == before[BLOCK..]);
    let found = contents(&disk);
    assert!(says(&found, "is full"));
    assert_eq!(found.boots.len(), last as usize);
    assert!(found.boots.iter().all(|boot| boot.failure().is_none()));
    assert_eq!(found.boots.last().unwrap().lost_records(), 1);
}

#[test]
fn what_an_earlier_journal_left_behind_is_free_space() {
    let mut disk = after_boots(12);
    disk[..FRONT].copy_from_slice(&formatted(b"another")[..FRONT]);
    boot(&mut disk, 1);
    let found = contents(&disk);
    assert_eq!(whole_boots(&found), [1]);
    assert!(!says(&found, "damaged"));
}

#[test]
fn a_partition_that_something_else_has_claimed_is_not_written() {
    // Where ext4, swap and Btrfs put their signatures.
    for offset in [1080, 4086, 65600] {
        let mut disk = formatted(b"");
        disk[offset] = 0x53;
        assert!(Writer::open(Cursor::new(&mut disk[..]), None).is_err());
    }
}

#[test]
fn other_files_are_no_journal_and_a_newer_format_is_named() {
    for other in [&b""[..], b"bootbench-results.csv", &[0x55; 200_000]] {
        assert!(matches!(read_disk(&mut Cursor::new(other)), Ok(None)));
    }
    let newer = seal(b"bootbench-header\x02".into(), 16 * BLOCK);
    let refusal = read_disk(&mut Cursor::new([counter::block(0), newer].concat()));
    assert!(matches!(refusal, Err(JournalError::UnknownFormat(2))));
}

#[test]
fn a_journal_is_found_behind_an_mbr() {
    let mut disk = vec![0; 1024];
    disk[440..444].copy_from_slice(&0xdead_beef_u32.to_le_bytes());
    (disk[466], disk[470], disk[510], disk[511]) = (0x83, 2, 0x55, 0xaa);
    disk.extend(after_boots(1));
    let partitions = table::partitions(&mut Cursor::new(&disk)).unwrap();
    assert_eq!(partitions[0].uuid, "deadbeef-02");
    assert_eq!(whole_boots(&contents(&disk)), [1]);
}

#[test]
fn a_gpt_with_sound_checksums_and_odd_contents_harms_nothing() {
    let found = |change: fn(&mut gptman::GPTHeader)| {
        let mut disk = Cursor::new(vec![0; SIZE]);
        let mut header = gptman::GPTHeader::new_from(&mut disk, 512, [1; 16]).unwrap();
        // They all start at sector 0.
        let entry = gptman::GPTPartitionEntry {
            partition_type_guid: [1; 16],
            ..gptman::GPTPartitionEntry::empty()
        };
        header
            .write_into(&mut disk, 512, &vec![entry; 128])
            .unwrap();
        change(&mut header);
        let bytes = &mut disk.get_mut()[512..];
        bytes[16..20].copy_from_slice(&header.generate_crc32_checksum().to_le_bytes());
        bytes[72..80].copy_from_slice(&header.partition_entry_lba.to_le_bytes());
        bytes[80..84].copy_from_slice(&header.number_of_partition_entries.to_le_bytes());
        bytes[84..88].copy_from_slice(&header.size_of_partition_entry.to_le_bytes());
        table::partitions(&mut disk).unwrap().len()
    };
    assert_eq!(found(|_| {}), 128);
    assert_eq!(found(|gpt| gpt.number_of_partition_entries = u32::MAX), 0);
    assert_eq!(found(|gpt| gpt.size_of_partition_entry = 256), 0);
    assert_eq!(found(|gpt| gpt.partition_entry_lba = u64::MAX), 0);
}

proptest! {
    #[test]
    fn a_copy_cut_at_any_byte_holds_all_before_the_cut(cut in 0..FRONT + 4 * BOOT) {
        match read_disk(&mut Cursor::new(&after_boots(4)[..cut])) {
            Ok(Some(found)) => {
                prop_assert_eq!(whole_boots(&found).len(), cut.saturating_sub(FRONT) / BOOT);
                prop_assert!(says(&found, "cut short"));
            }
            _ => prop_assert!(cut < 17 * BLOCK),
        }
    }

    #[test]
    fn a_power_cut_at_any_byte_costs_one_boot_at_most(cut in 0..BOOT, rest: u8) {
        let mut disk = after_boots(3);
        let torn = FRONT + 2 * BOOT + cut;
        disk[torn..FRONT + 3 * BOOT].fill(rest);
        let saved = disk[BLOCK..torn / BLOCK * BLOCK].to_vec();
        prop_assert!(boot(&mut disk, 4));
        prop_assert!(disk[BLOCK..].starts_with(&saved));
        let found = contents(&disk);
        prop_assert_eq!(found.boots.len(), 4);
        prop_assert!(!says(&found, "damaged"));
        let whole = whole_boots(&found);
        prop_assert!([1, 2, 4].iter().all(|position| whole.contains(position)));
        prop_assert!(whole.contains(&3) || found.boots[2].failure().is_some());
    }

    #[test]
    fn damage_at_any_byte_costs_only_what_it_hits(
        first in 0..FRONT + 12 * BOOT,
        flips in prop::collection::vec(1..=u8::MAX, 1..6000),
    ) {
        let mut disk = after_boots(12);
        disk[first..].iter_mut().zip(&flips).for_each(|(byte, flip)| *byte ^= flip);
        let hits = |start, end| first < end && start < first + flips.len();
        let Ok(Some(found)) = read_disk(&mut Cursor::new(&disk)) else {
            prop_assert!(hits(BLOCK, 17 * BLOCK) && hits(17 * BLOCK, FRONT));
            return Ok(());
        };
        let spared = (1..=12).filter(|&position| {
            let end = FRONT + position as usize * BOOT;
            !hits(end - BOOT, end)
        });
        prop_assert_eq!(whole_boots(&found), spared.collect::<Vec<u32>>());
        prop_assert!(says(&found, "damaged") || found.boots[11].failure().is_some());
    }

    #[test]
    fn a_gap_of_any_size_never_leads_to_overwriting(first in 0..8usize, boots in 1..8usize) {
        let mut disk = after_boots(11);
        disk[FRONT + first * BOOT..][..boots * BOOT].fill(0xff);
        let mut expected = whole_boots(&contents(&disk));
        expected.push(12);
        prop_assert!(boot(&mut disk, 12));
        prop_assert_eq!(whole_boots(&contents(&disk)), expected);
    }
}
