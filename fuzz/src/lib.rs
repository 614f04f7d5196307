//! What the fuzzer calls: for each parser, a way to feed it any bytes, and good inputs to start from.
//! A panic, a hang or a large allocation is a finding. Whatever a parser accepts is also used, as the
//! commands would use it.
#![allow(clippy::unwrap_used, reason = "a failure here should stop the fuzzer")]

mod baseline;
mod counts;
mod dates;
mod extremes;
mod files;
mod journal;
mod kernel;
mod lines;
mod listings;
mod machine;
mod payload;
mod plan;
mod readers;
mod reporting;
mod serial;
mod sharing;
mod shell;
mod sources;

use std::fs;
use std::path::Path;

pub use extremes::with_extreme_number;

pub struct Parser {
    pub name: &'static str,
    /// Returns whether the parser accepted the input.
    pub feed: fn(&[u8]) -> bool,
    seeds: fn() -> Vec<Vec<u8>>,
}

const PARSERS: [Parser; 15] = [
    baseline::PARSER,
    counts::PARSER,
    sharing::PARSER,
    dates::PARSER,
    serial::PARSER,
    journal::PARSER,
    plan::PARSER,
    payload::PARSER,
    shell::PARSER,
    readers::PARSER,
    kernel::PARSER,
    lines::PARSER,
    machine::PARSER,
    listings::PARSER,
    sources::PARSER,
];

impl Parser {
    pub fn named(name: &str) -> Option<&'static Self> {
        PARSERS.iter().find(|parser| parser.name == name)
    }

    pub fn sow(&self, corpus: &Path) {
        for (number, seed) in (self.seeds)().iter().enumerate() {
            fs::write(corpus.join(format!("seed-{number}")), seed).unwrap();
        }
    }
}

#[cfg(test)]
mod tests {
    /// A fuzzer whose seeds are refused at the door finds nothing.
    #[test]
    fn every_seed_is_accepted() {
        for parser in super::PARSERS {
            let seeds = (parser.seeds)();
            assert!(!seeds.is_empty(), "{}", parser.name);
            for (number, seed) in seeds.iter().enumerate() {
                assert!((parser.feed)(seed), "{}, seed {number}", parser.name);
            }
        }
    }
}
