//! Bytes become lines of text here, and nowhere else.

use std::io::{self, BufRead, Cursor, Read};
use std::sync::LazyLock;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs_io::DecodeReaderBytesBuilder;
use regex::Regex;

use super::number::pattern;
use super::stream::{HEAD, peek};

const LONGEST_LINE: usize = 4 << 20;

/// Quoting, and the time stamps of kernels and CI systems.
static MARGIN: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"^(?:\s*[A-Z]{0,3}> ?|\[ *\d+\.\d{3,}\] ?",
        r"|\[?(?:\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d(?:[.,]\d+)?Z?\]? )+",
    ))
});

/// UTF-8, whatever the stream's encoding.
pub fn decoded(stream: impl Read) -> io::Result<impl Read> {
    let (head, stream) = peek(stream)?;
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(&head, (head.len() as u64) < HEAD);
    // Reports have too few words to show a language, so the detector is told to expect English.
    let encoding = detector.guess(Some(b"uk"), Utf8Detection::Allow);
    Ok(DecodeReaderBytesBuilder::new()
        .encoding(Some(encoding))
        .bom_override(true)
        .build(stream))
}

/// Decoded text whose lines are bounded, end with LF, and lack the NULs that consoles pad with.
pub fn lines(stream: impl Read) -> io::Result<impl Read> {
    Ok(Lines {
        text: decoded(stream)?,
        column: 0,
        after_return: false,
    })
}

struct Lines<R> {
    text: R,
    column: usize,
    after_return: bool,
}

impl<R: Read> Read for Lines<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let (length, mut kept) = (self.text.read(buffer)?, 0);
            for at in 0..length {
                let byte = buffer[at];
                self.column += 1;
                if byte == 0 {
                    continue;
                }
                let after_return = std::mem::replace(&mut self.after_return, byte == b'\r');
                if byte == b'\n' && after_return {
                    continue;
                }
                buffer[kept] = if byte == b'\r' { b'\n' } else { byte };
                if buffer[kept] == b'\n' {
                    self.column = 0;
                }
                kept += 1;
            }
            if self.column > LONGEST_LINE {
                return Err(io::Error::other(
                    "it holds no bootbench records, and a line longer than 4 MiB, the limit for \
                     reports; check that it is the right file",
                ));
            }
            if kept > 0 || length == 0 {
                return Ok(kept);
            }
        }
    }
}

pub fn without_margin(line: &str) -> &str {
    &line[MARGIN.find(line).map_or(0, |margin| margin.end())..]
}

/// The text with each line replaced by the part that `keep` returns, under the same line numbers.
pub fn trimmed(text: impl BufRead, keep: impl FnMut(&str) -> &str) -> impl Read {
    Trimmed {
        lines: text.lines(),
        keep,
        line: Cursor::default(),
    }
}

struct Trimmed<R, F> {
    lines: io::Lines<R>,
    keep: F,
    line: Cursor<String>,
}

impl<R: BufRead, F: FnMut(&str) -> &str> Read for Trimmed<R, F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.line.fill_buf()?.is_empty()
            && let Some(line) = self.lines.next()
        {
            self.line = Cursor::new([(self.keep)(&line?), "\n"].concat());
        }
        self.line.read(buffer)
    }
}
