//! Saved mail: a message or a mailbox, whose bodies and attachments hold the results.

use std::io::{self, Read};
use std::sync::LazyLock;

use flate2::read::MultiGzDecoder;
use mailparse::{MailParseError, ParsedMail};
use regex::bytes::Regex;

use super::error::Cause;
use super::{stream, text};

/// Of the file, and of its texts once they are unpacked. Mail servers stop at about half of it.
const LARGEST: u64 = 64 << 20;
const MOST_LINES: usize = 2_000_000;
const MOST_PARTS: usize = 10_000;
const DEEPEST_FORWARD: usize = 4;

/// A block of headers, of which one says that the body is not plain to read.
static HEADER: LazyLock<Regex> = LazyLock::new(|| {
    bytes_pattern(concat!(
        r"\A(?:From .*\n)?(?:[\w.-]+:.*\n(?:[ \t].*\n)*)*?",
        r"(?i)content-(?:type:\s*(?:multipart/|message/)|transfer-encoding:\s*(?:base64|quoted))",
        r".*\n(?:[\w.-]+:.*\n|[ \t].*\n)*\r?\n",
    ))
});
static NEXT_MESSAGE: LazyLock<Regex> =
    LazyLock::new(|| bytes_pattern(r"(?m)^From \S+ +\w{3} \w{3} .*\n"));

#[expect(clippy::unwrap_used, reason = "the patterns are constant and tested")]
fn bytes_pattern(pattern: &str) -> Regex {
    Regex::new(&format!("(?-u){pattern}")).unwrap()
}

pub fn starts(head: &[u8]) -> bool {
    HEADER.is_match(head)
}

/// Every text in turn, in UTF-8. An attachment stands under its name, as under a title.
pub fn texts(stream: impl Read) -> Result<Vec<u8>, Cause> {
    let (mut mailbox, mut texts) = (Vec::new(), Vec::new());
    append(stream, &mut mailbox)?;
    let lines = || mailbox.split(|&byte| byte == b'\n');
    let boundaries = lines().filter(|line| line.starts_with(b"--") && !line.starts_with(b"---"));
    if lines().count() > MOST_LINES || boundaries.count() > MOST_PARTS {
        return Err(too_large());
    }
    for message in NEXT_MESSAGE.split(&mailbox) {
        add(&mailparse::parse_mail(message)?, 0, &mut texts)?;
    }
    Ok(texts)
}

fn add(part: &ParsedMail, forwards: usize, texts: &mut Vec<u8>) -> Result<(), Cause> {
    let kind = part.ctype.mimetype.as_str();
    if !part.subparts.is_empty() {
        for (index, inner) in part.subparts.iter().enumerate() {
            if kind != "multipart/alternative" || index == 0 {
                add(inner, forwards, texts)?;
                continue;
            }
            // Alternatives repeat the plainest, which comes first. Only their attachments are new.
            let attached = inner
                .parts()
                .filter(|part| part.subparts.is_empty() && name(part).is_some());
            for attachment in attached {
                add(attachment, forwards, texts)?;
            }
        }
        return Ok(());
    }
    let body = part.get_body_raw()?;
    if kind == "message/rfc822" && forwards < DEEPEST_FORWARD {
        return add(&mailparse::parse_mail(&body)?, forwards + 1, texts);
    }
    if kind.starts_with("image/") || kind.ends_with("-signature") {
        return Ok(());
    }
    if let Some(name) = name(part) {
        let stem = name.trim_end_matches(".gz");
        let stem = stem.rsplit_once('.').map_or(stem, |(stem, _)| stem);
        texts.extend(format!("{}:\n", stem.replace(char::is_control, " ")).bytes());
    }
    if stream::is_gzip(&body) {
        append(text::decoded(MultiGzDecoder::new(body.as_slice()))?, texts)?;
    } else if part.ctype.params.contains_key("charset") && part.ctype.charset != "us-ascii" {
        append(part.get_body()?.as_bytes(), texts)?;
    } else {
        append(text::decoded(body.as_slice())?, texts)?;
    }
    texts.extend(b"\n\n");
    Ok(())
}

fn name(part: &ParsedMail) -> Option<String> {
    let file = part.get_content_disposition().params.remove("filename");
    file.or_else(|| part.ctype.params.get("name").cloned())
}

fn append(more: impl Read, bytes: &mut Vec<u8>) -> Result<(), Cause> {
    let room = (LARGEST + 1).saturating_sub(bytes.len() as u64);
    io::copy(&mut more.take(room), bytes)?;
    match bytes.len() as u64 > LARGEST {
        true => Err(too_large()),
        false => Ok(()),
    }
}

fn too_large() -> Cause {
    Cause::unusable(format!(
        "it is mail of more than 64 MiB, {MOST_LINES} lines or {MOST_PARTS} parts, the limits; \
         save the part with the results as a file"
    ))
}

impl From<MailParseError> for Cause {
    fn from(error: MailParseError) -> Self {
        Self::unusable(format!(
            "it is mail that cannot be taken apart ({error}); save the part with the results as a file"
        ))
    }
}
