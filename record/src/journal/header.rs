//! The header: written once, by the host, and stored twice.

use std::io::{Read, Seek};

use serde::{Deserialize, Serialize};

use super::counter;
use super::format::{BLOCK, BLOCK_BYTES, FORMAT, JournalError, read_at, seal, take_u32, unseal};
use crate::plan::Plan;
use crate::record::BootId;

const MAGIC: &[u8] = b"bootbench-header";
const LENGTH: usize = 16 * BLOCK;
/// The counter's block and both headers lie before this block.
pub(super) const FIRST_ENTRY: u64 = 1 + 2 * (LENGTH / BLOCK) as u64;
const FEWEST_BLOCKS: u64 = 256;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Header {
    /// Random, and repeated in every block.
    pub id: BootId,
    /// The size of the partition.
    pub blocks: u64,
    /// The UUID of this partition. Absent if it was formatted as a file.
    pub partition: Option<String>,
    /// The UUID of the one other partition that the guest may write, on the same disk.
    pub scratch: Option<String>,
    /// The boots to expect. Absent where the user's own boot loader starts them.
    pub plan: Option<Plan>,
}

impl Header {
    /// The header of a partition of `bytes` that names nothing yet.
    pub fn new(entropy: &[u8], bytes: u64) -> Self {
        Self {
            id: BootId::from_entropy(entropy),
            blocks: bytes / BLOCK_BYTES,
            partition: None,
            scratch: None,
            plan: None,
        }
    }

    /// What to write at the start of a partition to make it an empty journal.
    pub fn encode(&self) -> Result<Vec<u8>, JournalError> {
        if self.blocks < FEWEST_BLOCKS {
            return Err(JournalError::TooSmall);
        }
        let json = serde_json::to_vec(self).map_err(std::io::Error::from)?;
        let bytes = [MAGIC, &FORMAT.to_le_bytes(), &json].concat();
        if bytes.len() + size_of::<u32>() > LENGTH {
            return Err(JournalError::PlanTooLarge);
        }
        let copy = seal(bytes, LENGTH);
        Ok([counter::block(0), copy.clone(), copy].concat())
    }

    fn decode(bytes: &[u8]) -> Result<Option<Self>, JournalError> {
        let Some(mut rest) = unseal(bytes, LENGTH).and_then(|body| body.strip_prefix(MAGIC)) else {
            return Ok(None);
        };
        match take_u32(&mut rest) {
            Some(FORMAT) | None => {}
            Some(other) => return Err(JournalError::UnknownFormat(other)),
        }
        let json = rest.split(|&byte| byte == 0).next().unwrap_or_default();
        Ok(serde_json::from_slice(json).ok().filter(|header: &Self| {
            (FEWEST_BLOCKS..u64::MAX >> 16).contains(&header.blocks)
                && header.plan.as_ref().is_none_or(|plan| plan.check().is_ok())
        }))
    }
}

/// All that lies before the first entry.
pub(super) struct Superblock {
    pub header: Header,
    /// The boot loader's count, unless it is damaged.
    pub started: Option<u32>,
    /// Every byte is as it should be, so nothing else has claimed the partition since.
    pub intact: bool,
}

impl Superblock {
    /// `None` if no journal begins at `offset`.
    pub fn read(
        medium: &mut (impl Read + Seek),
        offset: u64,
    ) -> Result<Option<Self>, JournalError> {
        let bytes = read_at(medium, offset, FIRST_ENTRY * BLOCK_BYTES)?;
        let (first, rest) = bytes.split_at(BLOCK.min(bytes.len()));
        let mut copies = Vec::new();
        for copy in rest.chunks(LENGTH) {
            copies.extend(Header::decode(copy)?);
        }
        let started = counter::started(first);
        let intact = copies.len() == 2 && started.is_some();
        let ours = first.starts_with(format!("{}\0", counter::FILE).as_bytes());
        match copies.pop() {
            None if ours => Err(JournalError::DamagedHeader),
            None => Ok(None),
            Some(header) => Ok(Some(Self {
                header,
                started,
                intact,
            })),
        }
    }
}
