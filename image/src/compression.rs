//! The compression formats of packages, kernel images and modules, told apart by their first bytes.

use std::io::{self, BufRead, Read};

use flate2::bufread::GzDecoder;
use lzma_rust2::{LzmaReader, XzReader};
use ruzstd::decoding::errors::FrameDecoderError;
use ruzstd::decoding::{FrameDecoder, StreamingDecoder};

/// Of an image, packed and unpacked together. One built with sanitizers has about half of it.
pub const LARGEST_IMAGE: u64 = 256 << 20;
/// Of a configuration, a device tree or a list of files.
pub const LARGEST_TEXT: u64 = 16 << 20;
/// That of `zstd --ultra -22`, and twice that of `xz -9`.
const LARGEST_WINDOW: u32 = 128 << 20;
/// The window, and the decoder's own tables.
const MOST_KIBIBYTES: u32 = (LARGEST_WINDOW >> 10) + (8 << 10);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compression {
    Gzip,
    Xz,
    Lzma,
    Zstd,
    /// The legacy format, which the kernel uses.
    Lz4,
    Unsupported(&'static str),
}

const MAGIC: [(&[u8], Compression); 7] = [
    (b"\x1f\x8b\x08", Compression::Gzip),
    (b"\xfd7zXZ\0", Compression::Xz),
    (b"\x5d\0\0", Compression::Lzma),
    (b"\x28\xb5\x2f\xfd", Compression::Zstd),
    (b"BZh", Compression::Unsupported("bzip2")),
    (b"\x02\x21\x4c\x18", Compression::Lz4),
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
        Some(Compression::Xz) => {
            let mut decoder = XzReader::new_mem_limit(input, false, MOST_KIBIBYTES);
            // Each block states its own dictionary.
            let read = move |buffer: &mut [u8]| decoder.read(buffer).map_err(blame_window);
            Box::new(ReadWith(read))
        }
        Some(Compression::Lzma) => {
            let decoder = LzmaReader::new_mem_limit(input, MOST_KIBIBYTES, None);
            Box::new(decoder.map_err(blame_window)?)
        }
        Some(Compression::Zstd) => {
            let decoder = StreamingDecoder::new_with_max_window_size(input, LARGEST_WINDOW.into());
            Box::new(CheckedZstd(decoder.map_err(|error| match error {
                FrameDecoderError::WindowSizeTooBig { .. } => window_too_large(),
                error => io::Error::other(error),
            })?))
        }
        Some(Compression::Lz4) => Box::new(legacy_lz4(input)?),
        Some(Compression::Unsupported(name)) => {
            let problem = format!("it is compressed with {name}, which bootbench cannot read");
            return Err(io::Error::new(io::ErrorKind::Unsupported, problem));
        }
    })
}

/// The format marks no end, and the kernel puts other bytes after it. But only its last block is short.
fn legacy_lz4(mut input: impl Read) -> io::Result<impl Read> {
    const BLOCK: usize = 8 << 20;
    let (mut word, mut block, mut is_last) = ([0; 4], io::Cursor::new(Vec::new()), false);
    input.read_exact(&mut word)?;
    Ok(ReadWith(move |buffer: &mut [u8]| {
        if block.fill_buf()?.is_empty() && !is_last {
            input.read_exact(&mut word)?;
            let mut packed = input.by_ref().take(u32::from_le_bytes(word).into());
            let packed = Allowance::of(2 * BLOCK as u64).read(&mut packed)?;
            let unpacked = lz4_flex::decompress(&packed, BLOCK).map_err(io::Error::other)?;
            is_last = unpacked.len() < BLOCK;
            block = io::Cursor::new(unpacked);
        }
        block.read(buffer)
    }))
}

/// `what` says which limit was passed, and follows the file's name.
pub fn too_large(what: impl Into<String>) -> io::Error {
    io::Error::new(io::ErrorKind::FileTooLarge, what.into())
}

/// Memory for files that are read whole, so that no input can use up the host's.
pub struct Allowance {
    limit: u64,
    left: u64,
}

impl Allowance {
    pub fn of(limit: u64) -> Self {
        Self { limit, left: limit }
    }

    pub fn spend(&mut self, size: u64) -> io::Result<()> {
        let left = self.left.checked_sub(size);
        self.left = left.unwrap_or(0);
        let what = || format!("it takes more than {} MiB", self.limit >> 20);
        left.map(drop).ok_or_else(|| too_large(what()))
    }

    /// What was read is spent even if reading fails.
    pub fn read(&mut self, input: &mut dyn Read) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        let read = input.take(self.left + 1).read_to_end(&mut bytes);
        self.spend(bytes.len() as u64)?;
        read.map(|_| bytes)
    }

    pub fn unpack(&mut self, bytes: &[u8]) -> io::Result<Vec<u8>> {
        self.read(&mut reader(bytes)?)
    }
}

fn window_too_large() -> io::Error {
    too_large(format!(
        "it is compressed with a window or dictionary of more than {} MiB",
        LARGEST_WINDOW >> 20
    ))
}

fn blame_window(error: io::Error) -> io::Error {
    match error.kind() {
        io::ErrorKind::OutOfMemory => window_too_large(),
        _ => error,
    }
}

/// A reader made of its `read` function.
pub struct ReadWith<F>(pub F);

impl<F: FnMut(&mut [u8]) -> io::Result<usize>> Read for ReadWith<F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0(buffer)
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
