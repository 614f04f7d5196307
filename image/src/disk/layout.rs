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

/// The numbers by which GRUB finds these two partitions.
pub(super) const BOOT_NUMBER: u32 = 2;
pub(super) const RESULTS_NUMBER: u32 = 3;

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

    pub fn text(self) -> String {
        table::uuid_text(self.0)
    }
}

/// Sizes are in bytes, and whole mebibytes.
pub(super) struct Layout {
    pub boot_size: u64,
    pub results: (Uuid, u64),
    pub scratch: Option<(Uuid, u64)>,
}

impl Layout {
    pub const BIOS_OFFSET: u64 = MIB;
    pub const BOOT_OFFSET: u64 = 2 * MIB;

    pub fn results_offset(&self) -> u64 {
        Self::BOOT_OFFSET + self.boot_size
    }

    /// Gives the empty `image` its size and its table.
    pub fn write(&self, mut image: &File) -> io::Result<()> {
        let mut partitions = vec![
            ("bootbench-bios", BIOS_BOOT, (Uuid::random()?, MIB)),
            (
                "bootbench-boot",
                EFI_SYSTEM,
                (Uuid::random()?, self.boot_size),
            ),
            ("bootbench-results", RESULTS, self.results),
        ];
        partitions.extend((self.scratch).map(|scratch| ("bootbench-scratch", LINUX_DATA, scratch)));
        let used: u64 = partitions.iter().map(|(_, _, (_, size))| size).sum();
        // The last mebibyte holds the table's second copy.
        image.set_len(Self::BIOS_OFFSET + used + MIB)?;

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
