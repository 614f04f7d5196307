//! One block of the journal. Each says in full whose it is, so none depends on its neighbours.

use super::format::{BLOCK, seal, take_u32, unseal};
use crate::record::BootId;

const MAGIC: &[u8] = b"bbj1";
/// The magic, two ids, five numbers and the checksum.
const OVERHEAD: usize = MAGIC.len() + 2 * BootId::DIGITS + 6 * size_of::<u32>();
pub(super) const ROOM: usize = BLOCK - OVERHEAD;

/// A piece of one record's JSON.
pub(super) struct Block<'a> {
    pub boot: BootId,
    /// The boot's position in the plan, or 0.
    pub position: u32,
    /// The record's number, or 0 in the mark of a full journal.
    pub number: u32,
    /// Counts from 0.
    pub part: u32,
    pub parts: u32,
    pub piece: &'a [u8],
}

/// How every block of one journal begins. The id keeps out what an earlier journal left behind.
pub(super) fn prefix(journal: BootId) -> Vec<u8> {
    [MAGIC, journal.to_string().as_bytes()].concat()
}

impl<'a> Block<'a> {
    pub fn encode(&self, prefix: &[u8]) -> Vec<u8> {
        let length = u32::try_from(self.piece.len()).unwrap_or(u32::MAX);
        let numbers = [self.position, self.number, self.part, self.parts, length];
        let mut bytes = prefix.to_vec();
        bytes.extend(self.boot.to_string().bytes());
        bytes.extend(numbers.into_iter().flat_map(u32::to_le_bytes));
        bytes.extend(self.piece);
        seal(bytes, BLOCK)
    }

    pub fn decode(bytes: &'a [u8], prefix: &[u8]) -> Option<Self> {
        if !bytes.starts_with(prefix) {
            return None;
        }
        let (boot, mut rest) = unseal(bytes, BLOCK)?[prefix.len()..].split_at(BootId::DIGITS);
        Some(Self {
            boot: str::from_utf8(boot).ok()?.parse().ok()?,
            position: take_u32(&mut rest)?,
            number: take_u32(&mut rest)?,
            part: take_u32(&mut rest)?,
            parts: take_u32(&mut rest)?,
            piece: take_u32(&mut rest).and_then(|length| rest.get(..length as usize))?,
        })
    }
}
