//! The compression formats of packages, kernel images and modules, told apart by their first bytes.

use std::io::{self, BufRead, Read};

use flate2::bufread::GzDecoder;
use lzma_rust2::{LzmaReader, XzReader};
use ruzstd::decoding::{FrameDecoder, StreamingDecoder};

/// No kernel image or module is larger, even with debug information.
const LARGEST_FILE: u64 = 1 << 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compression {
    Gzip,
    Xz,
    Lzma,
    Zstd,
    Unsupported(&'static str),
}

const MAGIC: [(&[u8], Compression); 7] = [
    (b"\x1f\x8b\x08", Compression::Gzip),
    (b"\xfd7zXZ\0", Compression::Xz),
    (b"\x5d\0\0", Compression::Lzma),
    (b"\x28\xb5\x2f\xfd", Compression::Zstd),
    (b"BZh", Compression::Unsupported("bzip2")),
    (b"\x02\x21\x4c\x18", Compression::Unsupported("LZ4")),
    (b"\x89LZO", Compression::Unsupported("LZO")),
];

impl Compression {
    pub fn of(start: &[u8]) -> Option<Self> {
        let found = MAGIC.iter().find(|(magic, _)| start.starts_with(magic));
        found.map(|&(_, compression)| compression)
    }
}

/// Reads one compressed stream and ignores what follows it. Other input passes through.
pub fn reader<'a>(mut input: impl BufRead + 'a) -> io::Result<Box<dyn Read + 'a>> {
    Ok(match Compression::of(input.fill_buf()?) {
        None => Box::new(input),
        Some(Compression::Gzip) => Box::new(GzDecoder::new(input)),
        Some(Compression::Xz) => Box::new(XzReader::new(Patient(input), false)),
        Some(Compression::Lzma) => {
            let most_kibibytes = 256 << 10;
            Box::new(LzmaReader::new_mem_limit(input, most_kibibytes, None)?)
        }
        Some(Compression::Zstd) => {
            let decoder = StreamingDecoder::new(input).map_err(io::Error::other)?;
            Box::new(CheckedZstd(decoder))
        }
        Some(Compression::Unsupported(name)) => {
            let problem = format!("it is compressed with {name}, which bootbench cannot read");
            return Err(io::Error::new(io::ErrorKind::Unsupported, problem));
        }
    })
}

pub fn unpack(bytes: &[u8]) -> io::Result<Vec<u8>> {
    read_whole(&mut reader(bytes)?)
}

/// Like `read_to_end`, but an endless input cannot use up the host's memory.
pub fn read_whole(input: &mut dyn Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if input.take(LARGEST_FILE).read_to_end(&mut bytes)? as u64 == LARGEST_FILE {
        let problem = "it holds more than 1 GiB";
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, problem));
    }
    Ok(bytes)
}

/// Fills every buffer that it can: the xz reader takes a short read of padding for damage.
struct Patient<R>(R);

impl<R: Read> Read for Patient<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut filled = 0;
        while filled < buffer.len() {
            match self.0.read(&mut buffer[filled..])? {
                0 => break,
                count => filled += count,
            }
        }
        Ok(filled)
    }
}

/// The zstd reader computes the checksum, but leaves comparing it to its caller.
struct CheckedZstd<R: Read>(StreamingDecoder<R, FrameDecoder>);

impl<R: Read> Read for CheckedZstd<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        let stored = self.0.decoder.get_checksum_from_data();
        let at_end = count == 0 && !buffer.is_empty();
        if at_end && stored.is_some() && stored != self.0.decoder.get_calculated_checksum() {
            return Err(io::Error::other("the zstd checksum does not match"));
        }
        Ok(count)
    }
}
