//! One pass over a file: unpacked, bounded, scanned for records, and decoded as text.

use std::io::{self, Cursor, Read};

use bootbench_record::serial::Scanner;
use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

pub const LARGEST_FILE: u64 = 1 << 30;
pub const TOO_LARGE: &str = "it holds no results partition and is larger than 1 GiB, the limit for \
                             text; cut out the part with the results";
const LONGEST_LINE: usize = 4 << 20;
const HEAD: u64 = 64 << 10;

/// The first bytes of a stream, and the whole stream.
pub fn peek<R: Read>(mut stream: R) -> io::Result<(Vec<u8>, impl Read + use<R>)> {
    let mut head = Vec::new();
    stream.by_ref().take(HEAD).read_to_end(&mut head)?;
    Ok((head.clone(), Cursor::new(head).chain(stream)))
}

pub fn unpacked<'a>(stream: impl Read + 'a) -> io::Result<Box<dyn Read + 'a>> {
    let (head, stream) = peek(stream)?;
    Ok(match head.as_slice() {
        [0x1f, 0x8b, 8, ..] => Box::new(MultiGzDecoder::new(stream)),
        _ => Box::new(stream),
    })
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

/// Turns UTF-16 into UTF-8, drops a byte-order mark, and fails on an endless line.
pub fn decoded(stream: impl Read) -> io::Result<impl Read> {
    let (head, stream) = peek(stream)?;
    let stream = DecodeReaderBytesBuilder::new()
        .encoding(unmarked_utf16(&head))
        .bom_override(true)
        .utf8_passthru(true)
        .strip_bom(true)
        .build(stream);
    Ok(ShortLines { stream, column: 0 })
}

/// Mostly ASCII text in UTF-16 has zeros in every other byte, and hardly any in the rest.
fn unmarked_utf16(head: &[u8]) -> Option<&'static Encoding> {
    let zeros = |first| {
        (head
            .iter()
            .skip(first)
            .step_by(2)
            .filter(|&&byte| byte == 0))
        .count()
    };
    let leans = |many: usize, few: usize| many > head.len() / 8 && few < many / 8;
    match (zeros(0), zeros(1)) {
        (even, odd) if leans(odd, even) => Some(UTF_16LE),
        (even, odd) if leans(even, odd) => Some(UTF_16BE),
        _ => None,
    }
}

struct ShortLines<R> {
    stream: R,
    column: usize,
}

impl<R: Read> Read for ShortLines<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.stream.read(buffer)?;
        let mut backwards = buffer[..length].iter().rev();
        let since_end = backwards.position(|byte| b"\r\n".contains(byte));
        self.column = since_end.unwrap_or(self.column + length);
        if self.column > LONGEST_LINE {
            return Err(io::Error::other(
                "it holds no bootbench records, and a line longer than 4 MiB, the limit for \
                 reports; check that it is the right file",
            ));
        }
        Ok(length)
    }
}
