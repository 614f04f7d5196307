//! A `.deb`: an `ar` archive whose member `data.tar.*` holds the files.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};

use md5::{Digest, Md5};

use super::{Problem, Walk, inside, require_length, verify_rest};
use crate::compression::{self, read_whole};

pub fn walk(mut file: BufReader<File>, length: u64, walk: &mut Walk) -> Result<(), Problem> {
    let sums = checksums(open_member(&mut file, length, "control.tar")?)?;
    let mut archive = open_member(&mut file, length, "data.tar")?;
    for entry in archive.entries()? {
        let entry = entry?;
        let path = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        let path = inside(&path)?;
        let (kind, size) = (entry.header().entry_type(), entry.size());
        if let Some(target) = entry.link_name_bytes().filter(|_| kind.is_hard_link()) {
            inside(&String::from_utf8_lossy(&target))?;
        }
        let mut contents = Checked {
            file: entry,
            path,
            expected: sums.get(path),
            hash: Md5::new(),
            left: size,
        };
        if kind.is_file() && walk.file(path, size, &mut contents)?.is_break() {
            return Ok(());
        }
    }
    verify_rest(archive.into_inner())
}

type Archive<'a> = tar::Archive<Box<dyn Read + 'a>>;

/// The member's header shows a truncated download before anything is unpacked.
fn open_member<'a>(
    file: &'a mut BufReader<File>,
    length: u64,
    name: &str,
) -> Result<Archive<'a>, Problem> {
    let mut header = [0; 60];
    let mut position = "!<arch>\n".len() as u64;
    while position < length {
        file.seek(SeekFrom::Start(position))?;
        file.read_exact(&mut header)?;
        let size = String::from_utf8_lossy(&header[48..58])
            .trim()
            .parse::<u64>();
        let size = size.map_err(|_| io::Error::other("a member of the archive has no size"))?;
        let end = position + header.len() as u64 + size;
        require_length(length, end)?;
        if header.starts_with(name.as_bytes()) {
            return Ok(tar::Archive::new(compression::reader(file.take(size))?));
        }
        position = end.next_multiple_of(2);
    }
    Err(io::Error::other(format!("the archive has no {name}")).into())
}

/// By path; empty for a package without `md5sums`.
fn checksums(mut control: Archive) -> io::Result<HashMap<String, String>> {
    for entry in control.entries()? {
        let mut entry = entry?;
        if entry.path_bytes().ends_with(b"md5sums") {
            let list = read_whole(&mut entry)?;
            let list = String::from_utf8_lossy(&list);
            let lines = list.lines().filter_map(|line| line.split_once("  "));
            return Ok(lines.map(|(sum, path)| (path.into(), sum.into())).collect());
        }
    }
    Ok(HashMap::new())
}

/// A walk may stop long before the compressor's own checksum, so each file that is read is checked.
struct Checked<'a, R> {
    file: R,
    path: &'a str,
    expected: Option<&'a String>,
    hash: Md5,
    left: u64,
}

impl<R: Read> Read for Checked<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read(buffer)?;
        self.hash.update(&buffer[..count]);
        self.left = self.left.saturating_sub(count as u64);
        if let Some(expected) = self.expected.take_if(|_| self.left == 0)
            && *expected != format!("{:x}", self.hash.finalize_reset())
        {
            let problem = format!("{:?} does not match its checksum", self.path);
            return Err(io::Error::other(problem));
        }
        Ok(count)
    }
}
