//! A `.deb`: an `ar` archive whose member `data.tar.*` holds the files.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};

use super::{Problem, Walk, inside, require_length, verify_rest};
use crate::compression;

pub fn walk(mut file: BufReader<File>, length: u64, walk: &mut Walk) -> Result<(), Problem> {
    let size = seek_data(&mut file, length)?;
    let mut archive = tar::Archive::new(compression::reader(file.take(size))?);
    for entry in archive.entries()? {
        let mut entry = entry?;
        let path = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        let path = inside(&path)?;
        let kind = entry.header().entry_type();
        if let Some(target) = entry.link_name_bytes().filter(|_| kind.is_hard_link()) {
            inside(&String::from_utf8_lossy(&target))?;
        }
        if kind.is_file() && walk.file(path, entry.size(), &mut entry)?.is_break() {
            return Ok(());
        }
    }
    verify_rest(archive.into_inner())
}

/// Returns the member's size. Its header shows a truncated download before anything is unpacked.
fn seek_data(file: &mut BufReader<File>, length: u64) -> Result<u64, Problem> {
    let mut header = [0; 60];
    let mut position = "!<arch>\n".len() as u64;
    loop {
        let start = position + header.len() as u64;
        if position >= length {
            return Err(io::Error::other("the archive has no data.tar").into());
        }
        file.seek(SeekFrom::Start(position))?;
        file.read_exact(&mut header)?;
        let size = String::from_utf8_lossy(&header[48..58])
            .trim()
            .parse::<u64>();
        let size = size.map_err(|_| io::Error::other("a member of the archive has no size"))?;
        require_length(length, start + size)?;
        if header.starts_with(b"data.tar") {
            return Ok(size);
        }
        position = (start + size).next_multiple_of(2);
    }
}
