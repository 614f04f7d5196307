//! What a command prints. It goes to a file, so that no reader runs while the command is timed.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use crate::error::{Context, Result};

/// Enough for a compiler's complaint, and still short on a serial line.
const TAIL_BYTES: u64 = 800;
const BEFORE_TAIL: &str = "; its output ends: ";
/// Binary output may hold no line end at all.
const LONGEST_LINE: u64 = 1 << 20;

/// A new file each time: a server that set-up left running still writes to its own.
pub fn create(path: &Path) -> Result<File> {
    let _ = fs::remove_file(path);
    let file = File::options().append(true).create_new(true).open(path);
    file.or_fail("create a file for the output")
}

/// Lines may end in a carriage return alone, as those of a progress display do.
pub fn each_line(path: &Path, mut visit: impl FnMut(&str)) -> io::Result<()> {
    let mut file = BufReader::new(File::open(path)?);
    let mut line = Vec::new();
    while (&mut file)
        .take(LONGEST_LINE)
        .read_until(b'\n', &mut line)?
        > 0
    {
        String::from_utf8_lossy(&line)
            .split('\r')
            .for_each(|line| visit(&spaced(line)));
        line.clear();
    }
    Ok(())
}

/// `why`, then the end of the output, all on one line.
pub fn after(why: &str, path: &Path) -> String {
    match tail(path) {
        Ok(tail) if tail.is_empty() => format!("{why}; it printed nothing"),
        Ok(tail) => format!("{why}{BEFORE_TAIL}{tail}"),
        Err(error) => format!("{why}; its output is unreadable: {error}"),
    }
}

/// One failure is the reason for many rows, and only the first needs its output.
pub fn drop_repeated_tails<'a>(reasons: impl Iterator<Item = &'a mut String>) {
    let mut seen = HashSet::new();
    for reason in reasons {
        if let Some(start) = reason.find(BEFORE_TAIL)
            && !seen.insert(reason[start..].to_owned())
        {
            reason.truncate(start);
        }
    }
}

fn tail(path: &Path) -> io::Result<String> {
    let mut file = File::open(path)?;
    let start = file.metadata()?.len().saturating_sub(TAIL_BYTES);
    file.seek(SeekFrom::Start(start))?;
    let mut bytes = Vec::new();
    file.take(TAIL_BYTES).read_to_end(&mut bytes)?;
    let text = String::from_utf8_lossy(&bytes);
    let lines = text.split(['\n', '\r']).map(plain);
    let lines: Vec<_> = lines.filter(|line| !line.is_empty()).collect();
    let cut = if start > 0 { "..." } else { "" };
    Ok(format!("{cut}{}", lines.join(" | ")))
}

/// Without colours and control characters, and with single spaces between the words.
pub fn plain(line: &str) -> String {
    spaced(line).replace(char::is_whitespace, " ")
}

/// Like `plain`, but a wide gap becomes a tab, and a special space between digits stays: only a
/// single space can be inside a number.
pub fn spaced(line: &str) -> String {
    let mut parts = line.split("\x1b[");
    let mut text = String::from(parts.next().unwrap_or_default());
    for part in parts {
        let code_end = part.split_once(|c: char| c.is_ascii_alphabetic());
        text.push_str(code_end.map_or("", |(_, rest)| rest));
    }
    let is_gap = |c: char| c.is_whitespace() || c.is_control();
    let (mut spaced, mut gap) = (String::new(), None);
    for c in text.trim_matches(is_gap).chars() {
        if is_gap(c) {
            let is_wide = gap.is_some() || c.is_control();
            gap = Some(if is_wide { '\t' } else { c });
            continue;
        }
        let in_number = c.is_ascii_digit() && spaced.ends_with(|c: char| c.is_ascii_digit());
        let kept = |gap| if gap == '\t' || in_number { gap } else { ' ' };
        spaced.extend(gap.take().map(kept));
        spaced.push(c);
    }
    spaced
}
