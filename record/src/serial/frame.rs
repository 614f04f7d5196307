//! One line of a record: `@bb1:BOOT:NUMBER.PART+TEXT;CHECKSUM`, with `=` for `+` in the last part.
//! Every later format keeps the marker, the version and the checksum where they are.

use std::fmt::Write;

use super::spelling::respell;
use crate::record::{BootId, Record};

pub const FORMAT: u32 = 1;
pub(super) const MARKER: &str = "@bb";
pub(super) const WIDTH: usize = 78;
const CHECKSUM_DIGITS: usize = 8;

/// The lines of a record, each with its line end. `number` counts from 1 within the boot.
pub fn encode(boot: BootId, number: u32, record: &Record) -> String {
    // Records hold only maps with text keys, which cannot fail to serialise.
    let text = respell(&serde_json::to_string(record).unwrap_or_default());
    let mut rest = text.as_str();
    let mut lines = String::new();
    for part in 1u32.. {
        let head = format!("{MARKER}{FORMAT}:{boot}:{number}.{part}");
        let room = WIDTH - head.len() - "+;".len() - CHECKSUM_DIGITS;
        let (piece, after) = rest.split_at(room.min(rest.len()));
        let link = if after.is_empty() { '=' } else { '+' };
        let body = format!("{head}{link}{piece}");
        let _infallible = writeln!(lines, "{body};{:08x}", crc32fast::hash(body.as_bytes()));
        rest = after;
        if rest.is_empty() {
            break;
        }
    }
    lines
}

#[derive(Debug)]
pub(super) struct Frame<'a> {
    pub boot: BootId,
    pub number: u32,
    pub part: u32,
    pub is_last: bool,
    pub text: &'a str,
}

#[derive(Debug, thiserror::Error)]
#[error("its records have format {0}, and this bootbench reads format {FORMAT}; upgrade bootbench")]
pub struct NewerFormat(pub u32);

/// Reads the frame at the start of `candidate`, if its checksum holds. Anything may follow it.
pub(super) fn check(candidate: &str) -> Option<Result<Frame<'_>, NewerFormat>> {
    let (body, after) = candidate.split_once(';')?;
    let checksum = u32::from_str_radix(after.get(..CHECKSUM_DIGITS)?, 16).ok()?;
    if checksum != crc32fast::hash(body.as_bytes()) {
        return None;
    }
    let (format, fields) = body.strip_prefix(MARKER)?.split_once(':')?;
    match format.parse().ok()? {
        FORMAT => parse_fields(fields).map(Ok),
        other => Some(Err(NewerFormat(other))),
    }
}

fn parse_fields(fields: &str) -> Option<Frame<'_>> {
    let (boot, rest) = fields.split_once(':')?;
    let (number, rest) = rest.split_once('.')?;
    let (part, rest) = rest.split_at(rest.find(['+', '='])?);
    Some(Frame {
        boot: boot.parse().ok()?,
        number: number.parse().ok()?,
        part: part.parse().ok()?,
        is_last: rest.starts_with('='),
        text: &rest[1..],
    })
}
