//! The fields of bonnie++'s CSV line, in each of its three formats.

use std::sync::LazyLock;

use regex::Regex;

use super::{PHASES, measurements};
use crate::read::number::pattern;
use crate::read::other::known::BONNIE;
use crate::read::other::printed;
use crate::read::other::runs::{Owner, Run};

static FORMAT: LazyLock<Regex> = LazyLock::new(|| pattern(r"1[.,]9([3-8])[a-z]?$"));
pub static VERSION: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[12](?:[.,]\d{1,2}[\w.]*)?$"));
static SIZE: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(?:\d+[MGT]\S*)?$"));

/// Where the fields of a CSV record lie.
pub struct CsvLayout {
    /// From 1.93 on, a record starts with its format and the program's version.
    pub is_named: bool,
    transfers: usize,
    files: usize,
    pub width: usize,
}

impl CsvLayout {
    pub fn at(fields: &[String]) -> Option<Self> {
        let [first, second, rest @ ..] = fields else {
            return None;
        };
        let (is_named, transfers, files, width) = match FORMAT.captures(first) {
            Some(format) if VERSION.is_match(second) && &format[1] == "8" => (true, 9, 26, 50),
            Some(_) if VERSION.is_match(second) => (true, 7, 24, 48),
            _ if SIZE.is_match(second) && rest.len() > 9 => {
                // Without a size, only the empty transfer fields show what this is.
                let is_plausible = !second.is_empty() || rest.iter().take(12).all(String::is_empty);
                (is_plausible && !first.is_empty()).then_some((false, 2, 15, 27))?
            }
            _ => return None,
        };
        Some(Self {
            is_named,
            transfers,
            files,
            width,
        })
    }

    pub fn run(&self, fields: &[String], line: u64) -> Option<Run> {
        let pairs = |start: usize| Some(fields.get(start..start + 2 * PHASES)?.chunks(2));
        let pairs: Vec<_> = pairs(self.transfers)?.chain(pairs(self.files)?).collect();
        // A share of the CPU is small and comes only with a rate, so shifted fields show.
        let is_sound = |pair: &&[String]| {
            pair[0].is_empty() == pair[1].is_empty()
                && printed(&pair[1]).is_none_or(|cpu| cpu < 1e4)
        };
        pairs[..2 * PHASES - 1].iter().all(is_sound).then_some(())?;
        let rates: Vec<_> = pairs.iter().map(|pair| pair[0].as_str()).collect();
        let (host, size) = if self.is_named { (2, 5) } else { (0, 1) };
        let owner = Owner {
            host: Some(fields[host].clone()),
            setting: Some(fields[size].clone()),
            version: self.is_named.then(|| fields[1].replace(',', ".")),
            ..Owner::default()
        };
        let mut run = Run::new("bonnie++", line, owner);
        run.rows = measurements(&BONNIE, &rates).filter(|rows| !rows.is_empty())?;
        let copies = fields[3].split(['.', ',']).next()?.parse().ok();
        run.set_copies(copies.filter(|_| self.is_named));
        Some(run)
    }
}
