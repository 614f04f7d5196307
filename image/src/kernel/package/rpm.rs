//! An `.rpm`: a lead, a signature header, a main header and a compressed cpio archive.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};

use super::limits::{Totals, Unpacked, inside};
use crate::kernel::error::{Problem, require_length};
use crate::kernel::member::Visit;

const LEAD_SIZE: u64 = 96;
/// In the signature header: the size of all that follows it.
const SIZE_TAG: u32 = 1000;
const MOST_SIGNATURE_TAGS: usize = 256;
const PATH_MAX: u64 = 4096;

pub fn walk(mut file: BufReader<File>, length: u64, visit: &mut Visit) -> Result<(), Problem> {
    let signature = Header::read(&mut file, LEAD_SIZE, length)?;
    let main_start = signature.end.next_multiple_of(8);
    if let Some(size) = signature.number(&mut file, SIZE_TAG)? {
        require_length(length, main_start + u64::from(size))?;
    }
    let main = Header::read(&mut file, main_start, length)?;
    file.seek(SeekFrom::Start(main.end))?;
    let (mut archive, mut totals) = (Unpacked::new(file)?, Totals::default());
    let declared = archive.declared_end.clone();
    loop {
        let header = cpio_header(&mut archive)?;
        let start = archive.position;
        let mut member = cpio::NewcReader::new(header.as_slice().chain(&mut archive))?;
        let entry = member.entry().clone();
        if entry.is_trailer() {
            return Ok(archive.verify_rest()?);
        }
        let (path, size) = (inside(entry.name())?, entry.file_size().into());
        totals.add(path, size)?;
        declared.set(start + size);
        // Of a file's hard links, only the last has contents.
        let is_file = entry.mode() & 0o170000 == 0o100000 && size > 0;
        if is_file && totals.visit(visit, path, size, &mut member)?.is_break() {
            return Ok(());
        }
        member.finish()?;
    }
}

/// Looks ahead at what the cpio reader would misreport, or allocate without a limit.
fn cpio_header(archive: &mut dyn Read) -> io::Result<[u8; 110]> {
    let mut header = [0; 110];
    archive.read_exact(&mut header)?;
    if header.starts_with(b"07070X") {
        let problem = "it has the payload format of RPM 6, which bootbench cannot read";
        return Err(io::Error::new(io::ErrorKind::Unsupported, problem));
    }
    match u64::from_str_radix(&String::from_utf8_lossy(&header[94..102]), 16) {
        Ok(1..=PATH_MAX) => Ok(header),
        _ => Err(io::Error::other("the payload is no cpio archive")),
    }
}

/// An index of tags, followed by their values.
struct Header {
    index: u64,
    values: u64,
    end: u64,
}

impl Header {
    fn read(file: &mut BufReader<File>, start: u64, length: u64) -> Result<Self, Problem> {
        let [magic, _, tags, size] = words(file, start)?;
        if magic != 0x8ead_e801 {
            return Err(io::Error::other("a header is missing").into());
        }
        let index = start + 16;
        let values = index + 16 * u64::from(tags);
        let end = values + u64::from(size);
        require_length(length, end)?;
        Ok(Self { index, values, end })
    }

    fn number(&self, file: &mut BufReader<File>, wanted: u32) -> io::Result<Option<u32>> {
        for position in (self.index..self.values)
            .step_by(16)
            .take(MOST_SIGNATURE_TAGS)
        {
            let [tag, _, offset] = words(file, position)?;
            if tag == wanted {
                let [value] = words(file, self.values + u64::from(offset))?;
                return Ok(Some(value));
            }
        }
        Ok(None)
    }
}

fn words<const N: usize>(file: &mut BufReader<File>, position: u64) -> io::Result<[u32; N]> {
    let mut words = [[0; 4]; N];
    file.seek(SeekFrom::Start(position))?;
    file.read_exact(words.as_flattened_mut())?;
    Ok(words.map(u32::from_be_bytes))
}
