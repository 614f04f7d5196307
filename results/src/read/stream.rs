//! One pass over a file: unpacked, bounded, and scanned for records.

use std::io::{self, Cursor, Read};

use bootbench_record::serial::Scanner;
use flate2::read::MultiGzDecoder;

pub const LARGEST_FILE: u64 = 1 << 30;
pub const TOO_LARGE: &str = "it holds no results partition and is larger than 1 GiB, the limit for \
                             text; cut out the part with the results";
const TOO_LARGE_UNPACKED: &str =
    "it unpacks to more than 1 GiB, the limit for text; cut out the part with the results";
pub const HEAD: u64 = 1 << 20;

/// The first bytes of a stream, and the whole stream.
pub fn peek<R: Read>(mut stream: R) -> io::Result<(Vec<u8>, impl Read + use<R>)> {
    let mut head = Vec::new();
    stream.by_ref().take(HEAD).read_to_end(&mut head)?;
    Ok((head.clone(), Cursor::new(head).chain(stream)))
}

pub fn is_gzip(head: &[u8]) -> bool {
    head.starts_with(b"\x1f\x8b\x08")
}

/// Counts the line ends. That is many times quicker than reading, so limits are checked by it first.
pub fn survey(mut stream: impl Read) -> io::Result<usize> {
    let (mut buffer, mut size, mut lines) = (vec![0; 1 << 16], 0, 0);
    loop {
        let length = stream.read(&mut buffer)?;
        size += length as u64;
        lines += memchr::memchr_iter(b'\n', &buffer[..length]).count();
        if size > LARGEST_FILE {
            return Err(io::Error::other(TOO_LARGE_UNPACKED));
        } else if length == 0 {
            return Ok(lines);
        }
    }
}

pub fn unpacked<'a>(stream: impl Read + 'a, is_gzip: bool) -> Box<dyn Read + 'a> {
    match is_gzip {
        true => Box::new(MultiGzDecoder::new(stream)),
        false => Box::new(stream),
    }
}

/// Shows every byte to a scanner on its way.
pub struct Scanned<R> {
    stream: R,
    pub scanner: Scanner,
    size: u64,
}

impl<R> Scanned<R> {
    pub fn new(stream: R) -> Self {
        Self {
            stream,
            scanner: Scanner::default(),
            size: 0,
        }
    }
}

impl<R: Read> Read for Scanned<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.stream.read(buffer)?;
        self.size += length as u64;
        if self.size > LARGEST_FILE {
            return Err(io::Error::other(TOO_LARGE));
        }
        self.scanner.feed(&buffer[..length], |_, _| {});
        Ok(length)
    }
}
