//! Appends one boot's records. A block that holds a saved record is never written again.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};

use super::block::{self, Block};
use super::format::{BLOCK, BLOCK_BYTES, JournalError, read_at};
use super::header::{FIRST_ENTRY, Header, Superblock};
use crate::record::{BootId, Record};

/// Kept back for the end record of the boot that fills the journal, and the mark that says so.
const RESERVED: u64 = 2;
/// How many blocks the search for the end looks at in each step.
const WINDOW: u64 = 16;

/// A results partition.
pub trait Medium: Read + Write + Seek {
    /// Returns once all that was written would survive a power cut.
    fn save(&mut self) -> io::Result<()>;
}

impl Medium for File {
    fn save(&mut self) -> io::Result<()> {
        self.sync_data()
    }
}

impl Medium for Box<dyn Medium> {
    fn save(&mut self) -> io::Result<()> {
        (**self).save()
    }
}

pub struct Writer<M> {
    medium: M,
    superblock: Superblock,
    prefix: Vec<u8>,
    position: u32,
    next: u64,
    full: bool,
    has_written: bool,
}

impl<M: Medium> Writer<M> {
    /// Writes nothing yet. `position` is this boot's in the plan.
    pub fn open(mut medium: M, position: Option<u32>) -> Result<Self, JournalError> {
        let superblock = Superblock::read(&mut medium, 0)?.ok_or(JournalError::NoHeader)?;
        if !superblock.intact
            || medium.seek(SeekFrom::End(0))? / BLOCK_BYTES < superblock.header.blocks
        {
            return Err(JournalError::DamagedHeader);
        }
        let mut writer = Self {
            medium,
            prefix: block::prefix(superblock.header.id),
            superblock,
            position: position.unwrap_or(0),
            next: FIRST_ENTRY,
            full: false,
            has_written: false,
        };
        writer.full = writer.last_saved(writer.mark(), 1)?.is_some();
        writer.next = writer.find_end()?;
        Ok(writer)
    }

    pub fn header(&self) -> &Header {
        &self.superblock.header
    }

    /// How many boots the boot loader has started from this disk.
    pub fn started(&self) -> u32 {
        self.superblock.started.unwrap_or(0)
    }

    pub fn is_full(&self) -> bool {
        self.full
    }

    /// Returns once the record is on the disk. `number` counts from 1 within the boot.
    pub fn append(
        &mut self,
        boot: BootId,
        number: u32,
        record: &Record,
    ) -> Result<(), JournalError> {
        let json = serde_json::to_vec(record).map_err(io::Error::from)?;
        let blocks = self.encode(boot, number, &json);
        let count = (blocks.len() / BLOCK) as u64;
        let limit = match record {
            Record::End(_) if self.has_written => self.mark(),
            _ if self.full => return Err(JournalError::Full),
            _ => self.superblock.header.blocks - RESERVED,
        };
        // After damage, the search for the end may have stopped in a gap.
        while self.next + count <= limit {
            let Some(saved) = self.last_saved(self.next, count)? else {
                let first = self.next;
                self.next += count;
                self.has_written = true;
                return Ok(self.write(first, &blocks)?);
            };
            self.next = saved + 1;
        }
        if !self.full {
            self.full = true;
            self.write(self.mark(), &self.encode(boot, 0, b"full"))?;
        }
        Err(JournalError::Full)
    }

    /// The block that says that the journal is full.
    fn mark(&self) -> u64 {
        self.superblock.header.blocks - 1
    }

    fn encode(&self, boot: BootId, number: u32, json: &[u8]) -> Vec<u8> {
        let pieces = json.chunks(block::ROOM);
        let parts = u32::try_from(pieces.len()).unwrap_or(u32::MAX);
        let blocks = pieces.zip(0..).map(|(piece, part)| Block {
            boot,
            position: self.position,
            number,
            part,
            parts,
            piece,
        });
        blocks
            .flat_map(|block| block.encode(&self.prefix))
            .collect()
    }

    fn write(&mut self, first: u64, blocks: &[u8]) -> io::Result<()> {
        self.medium.seek(SeekFrom::Start(first * BLOCK_BYTES))?;
        self.medium.write_all(blocks)?;
        self.medium.save()
    }

    /// Bisects, because reading every earlier boot from a slow stick would take minutes.
    fn find_end(&mut self) -> io::Result<u64> {
        let (mut low, mut high) = (FIRST_ENTRY, self.mark());
        while low < high {
            let middle = low.midpoint(high);
            match self.last_saved(middle, WINDOW.min(self.mark() - middle))? {
                Some(saved) => low = saved + 1,
                None => high = middle,
            }
        }
        Ok(low)
    }

    /// The last sound block among `count` from `first` on.
    fn last_saved(&mut self, first: u64, count: u64) -> io::Result<Option<u64>> {
        let bytes = read_at(&mut self.medium, first * BLOCK_BYTES, count * BLOCK_BYTES)?;
        let sound = |bytes| Block::decode(bytes, &self.prefix).is_some();
        let found = bytes.chunks(BLOCK).rposition(sound);
        Ok(found.map(|index| first + index as u64))
    }
}
