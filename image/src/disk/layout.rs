//! The partition table of a disk image, and the sparse writing of what goes into it.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;

use bootbench_record::journal::{BLOCK, table};
use gptman::{GPT, GPTPartitionEntry};

pub(super) const MIB: u64 = 1 << 20;
pub(super) const SECTOR: u64 = 512;

/// Type UUIDs, as a GPT stores them. That of the results is our own, so no system mounts it.
const BIOS_BOOT: [u8; 16] = *b"Hah!IdontNeedEFI";
const EFI_SYSTEM: [u8; 16] = 0x2873_2ac1_1ff8_d211_ba4b_00a0_c93e_c93b_u128.to_be_bytes();
const RESULTS: [u8; 16] = 0x5b0e_7fb3_61c4_2a4d_9e37_b007_be4c_0001_u128.to_be_bytes();
const LINUX_DATA: [u8; 16] = 0xaf3d_c60f_8384_7247_8e79_3d69_d847_7de4_u128.to_be_bytes();

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Table {
    Gpt,
    /// A Raspberry Pi 3 starts from nothing else.
    Mbr,
}

impl Table {
    pub fn boot_number(self) -> u32 {
        match self {
            Self::Gpt => 2,
            Self::Mbr => 1,
        }
    }

    pub fn results_number(self) -> u32 {
        self.boot_number() + 1
    }
}

/// What tells the results and the scratch partition from any other disk's.
#[derive(Clone, Copy)]
pub(super) struct Names {
    pub table: Table,
    pub results: Uuid,
    scratch: Uuid,
}

impl Names {
    pub fn draw(table: Table) -> io::Result<Self> {
        Ok(Self {
            table,
            results: Uuid::random()?,
            scratch: Uuid::random()?,
        })
    }

    /// As `PARTUUID=` spells the two.
    pub fn texts(self) -> [String; 2] {
        match self.table {
            Table::Gpt => [self.results, self.scratch].map(|uuid| table::uuid_text(uuid.0)),
            Table::Mbr => {
                [2, 3].map(|number| format!("{:08x}-{number:02x}", self.results.serial()))
            }
        }
    }
}

/// A partition's UUID goes into the files that decide its size, so it is drawn first.
#[derive(Clone, Copy)]
pub(super) struct Uuid(pub [u8; 16]);

impl Uuid {
    pub fn random() -> io::Result<Self> {
        let mut bytes = [0; 16];
        File::open("/dev/urandom")?.read_exact(&mut bytes)?;
        // The version and the variant of a random UUID.
        bytes[7] = bytes[7] & 0x0f | 0x40;
        bytes[8] = bytes[8] & 0x3f | 0x80;
        Ok(Self(bytes))
    }

    /// As much of it as a FAT volume's serial number holds.
    pub fn serial(self) -> u32 {
        u32::from_le_bytes([self.0[0], self.0[1], self.0[2], self.0[3]])
    }
}

/// Sizes are in bytes, and whole mebibytes.
pub(super) struct Layout {
    pub names: Names,
    pub boot_size: u64,
    pub results_size: u64,
    pub scratch_size: Option<u64>,
}

impl Layout {
    pub const BIOS_OFFSET: u64 = MIB;
    pub const BOOT_OFFSET: u64 = 2 * MIB;

    pub fn results_offset(&self) -> u64 {
        Self::BOOT_OFFSET + self.boot_size
    }

    /// Gives the empty `image` its size and its table.
    pub fn write(&self, image: &File) -> io::Result<()> {
        let end = self.results_offset() + self.results_size + self.scratch_size.unwrap_or(0);
        // The last mebibyte holds a GPT's second copy.
        image.set_len(end + MIB)?;
        match self.names.table {
            Table::Gpt => self.write_gpt(image),
            Table::Mbr => self.write_mbr(image),
        }
    }

    fn write_mbr(&self, image: &File) -> io::Result<()> {
        const DISK_ID: u64 = 440;
        /// Whether it is bootable, and its type: FAT32, data with no file system, Linux.
        const KINDS: [(u8, u8); 3] = [(0x80, 0x0c), (0, 0xda), (0, 0x83)];
        /// In place of a cylinder, head and sector.
        const BEYOND: [u8; 3] = [0xfe, 0xff, 0xff];
        let sectors = |bytes: u64| {
            let count = u32::try_from(bytes / SECTOR);
            count.map_err(|_| io::Error::other("a card holds at most 2 TiB"))
        };
        let mut table = [&self.names.results.serial().to_le_bytes()[..], &[0; 2]].concat();
        let sizes = [self.boot_size, self.results_size].into_iter();
        let mut offset = Self::BOOT_OFFSET;
        for ((flag, kind), size) in KINDS.into_iter().zip(sizes.chain(self.scratch_size)) {
            table.extend([&[flag][..], &BEYOND, &[kind], &BEYOND].concat());
            table.extend(
                [sectors(offset)?, sectors(size)?]
                    .map(u32::to_le_bytes)
                    .concat(),
            );
            offset += size;
        }
        image.write_all_at(&table, DISK_ID)?;
        image.write_all_at(&[0x55, 0xaa], SECTOR - 2)
    }

    fn write_gpt(&self, mut image: &File) -> io::Result<()> {
        let scratch = self.scratch_size.map(|size| (self.names.scratch, size));
        let mut partitions = vec![
            ("bootbench-bios", BIOS_BOOT, (Uuid::random()?, MIB)),
            (
                "bootbench-boot",
                EFI_SYSTEM,
                (Uuid::random()?, self.boot_size),
            ),
            (
                "bootbench-results",
                RESULTS,
                (self.names.results, self.results_size),
            ),
        ];
        partitions.extend(scratch.map(|scratch| ("bootbench-scratch", LINUX_DATA, scratch)));
        let mut gpt =
            GPT::new_from(&mut image, SECTOR, Uuid::random()?.0).map_err(io::Error::other)?;
        let mut offset = Self::BIOS_OFFSET;
        for ((name, kind, (uuid, size)), number) in partitions.into_iter().zip(1..) {
            gpt[number] = GPTPartitionEntry {
                partition_type_guid: kind,
                unique_partition_guid: uuid.0,
                starting_lba: offset / SECTOR,
                ending_lba: (offset + size) / SECTOR - 1,
                attribute_bits: 0,
                partition_name: name.into(),
            };
            offset += size;
        }
        gpt.write_into(&mut image).map_err(io::Error::other)?;
        GPT::write_protective_mbr_into(&mut image, SECTOR).map_err(io::Error::other)
    }
}

/// The blocks of `bytes` that are not all zeros, each with its offset.
pub(super) fn used_blocks(bytes: &[u8]) -> impl Iterator<Item = (u64, &[u8])> {
    let blocks = (0..).step_by(BLOCK).zip(bytes.chunks(BLOCK));
    blocks.filter(|(_, block)| **block != [0; BLOCK][..block.len()])
}

pub(super) fn write_sparse(image: &File, offset: u64, bytes: &[u8]) -> io::Result<()> {
    used_blocks(bytes).try_for_each(|(within, block)| image.write_all_at(block, offset + within))
}
