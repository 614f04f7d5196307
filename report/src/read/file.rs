//! Chooses a file's reader by its content.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::os::unix::fs::FileTypeExt;
use std::path::Path;

use bootbench_record::boot::Boot;
use bootbench_record::journal;

use super::found::{Catalogue, Contents};
use super::stream::{self, LARGEST_FILE, Scanned, TOO_LARGE};
use super::{Cause, other, results_csv, results_json};
use crate::results::{Problem, ProblemKind};

pub fn scan_log(path: &Path) -> Result<Vec<Boot>, Cause> {
    boots_in(Scanned::new(File::open(path)?))
}

pub fn read(path: &Path, catalogue: &Catalogue) -> Result<Contents, Cause> {
    if path == Path::new("-") {
        return read_stream(io::stdin().lock(), catalogue);
    }
    let metadata = path.metadata()?;
    if metadata.file_type().is_char_device() {
        return Err(Cause::unusable(
            "it is a character device; read a serial line with `bootbench collect --follow`",
        ));
    }
    if let Some(journal) = journal::read(path)? {
        let incomplete = |why| Problem::new(ProblemKind::Incomplete, why);
        return Ok(Contents {
            remarks: journal.problems.into_iter().map(incomplete).collect(),
            ..Contents::of_boots(journal.boots)
        });
    }
    if metadata.file_type().is_block_device() {
        return Err(Cause::unusable(
            "it holds no results partition; check the device's name with lsblk",
        ));
    }
    if metadata.len() > LARGEST_FILE {
        return Err(Cause::unusable(TOO_LARGE));
    }
    read_stream(File::open(path)?, catalogue)
}

/// Records win over any text around them, which includes the guest's own rounded summary.
fn read_stream(stream: impl Read, catalogue: &Catalogue) -> Result<Contents, Cause> {
    let mut scanned = Scanned::new(stream::unpacked(stream)?);
    let text = read_text(&mut scanned, catalogue);
    match boots_in(scanned)? {
        boots if boots.is_empty() => text,
        boots => Ok(Contents::of_boots(boots)),
    }
}

fn boots_in(mut rest: Scanned<impl Read>) -> Result<Vec<Boot>, Cause> {
    io::copy(&mut rest, &mut io::sink())?;
    Ok(rest.scanner.finish()?)
}

fn read_text(stream: impl Read, catalogue: &Catalogue) -> Result<Contents, Cause> {
    let (head, text) = stream::peek(stream::decoded(stream)?)?;
    let (head, text) = (String::from_utf8_lossy(&head), BufReader::new(text));
    if results_json::starts(&head) {
        results_json::read(&head, text)
    } else if let Some(layout) = results_csv::layout(&head) {
        results_csv::read(text, &layout, catalogue).map(Contents::of_found)
    } else {
        other::read(text, catalogue)
    }
}
