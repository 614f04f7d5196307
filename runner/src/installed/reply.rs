//! What a machine answers to a request: fields, each a line `LENGTH NAME` and that many bytes. The
//! last is `status`.

use std::io::{self, BufRead, Read};

/// Above any kernel together with its storage drivers.
const LARGEST: u64 = 512 << 20;
const MOST_FIELDS: usize = 10_000;
const LONGEST_LINE: u64 = 8 << 10;

#[derive(Clone, Debug, Default)]
pub struct Reply {
    /// A name may come several times.
    pub fields: Vec<(String, Vec<u8>)>,
}

impl Reply {
    pub fn read(input: &mut impl BufRead) -> io::Result<Self> {
        let (mut reply, mut input) = (Self::default(), input.take(LARGEST));
        while reply.fields.last().is_none_or(|(name, _)| name != "status") {
            let line = read_line(&mut input)?;
            let head = (line.split_once(' '))
                .and_then(|(length, name)| Some((length.parse::<u64>().ok()?, name)));
            let Some((length, name)) = head.filter(|_| reply.fields.len() < MOST_FIELDS) else {
                return Err(io::Error::other(format!("it replied `{line:.80}`")));
            };
            let mut value = Vec::new();
            if (&mut input).take(length).read_to_end(&mut value)? as u64 != length {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
            reply.fields.push((name.into(), value));
        }
        Ok(reply)
    }

    pub fn bytes(&self, name: &str) -> Option<&[u8]> {
        let found = self.fields.iter().find(|(own, _)| own == name);
        found.map(|(_, value)| &value[..])
    }

    pub fn has(&self, name: &str) -> bool {
        self.bytes(name).is_some()
    }

    /// Empty if it is absent.
    pub fn text(&self, name: &str) -> String {
        self.texts(name).next().unwrap_or_default()
    }

    pub fn texts(&self, name: &str) -> impl Iterator<Item = String> {
        let named = self.fields.iter().filter(move |(own, _)| own == name);
        named.map(|(_, value)| String::from_utf8_lossy(value).into())
    }
}

pub fn read_line(input: &mut impl BufRead) -> io::Result<String> {
    let mut line = Vec::new();
    match input.take(LONGEST_LINE).read_until(b'\n', &mut line)? {
        0 => Err(io::ErrorKind::UnexpectedEof.into()),
        _ => Ok(String::from_utf8_lossy(&line).trim_end().into()),
    }
}
