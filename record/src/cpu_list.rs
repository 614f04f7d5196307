//! A set of CPUs, spelt as `taskset` and the kernel do: `0-3,8`.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use crate::{BadValue, stored_as_text};

/// Linux is built for at most this many.
const MOST_CPUS: usize = 8192;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CpuList(pub BTreeSet<usize>);

impl FromIterator<usize> for CpuList {
    fn from_iter<I: IntoIterator<Item = usize>>(cpus: I) -> Self {
        Self(cpus.into_iter().collect())
    }
}

impl FromStr for CpuList {
    type Err = BadValue;

    fn from_str(text: &str) -> Result<Self, BadValue> {
        let number = |text: &str| text.trim().parse().ok().filter(|&cpu| cpu < MOST_CPUS);
        let range = |part: &str| {
            let (range, stride) = part.split_once(':').unwrap_or((part, "1"));
            let (first, last) = range.split_once('-').unwrap_or((range, range));
            let (first, last, stride) = (number(first)?, number(last)?, number(stride)?);
            (first <= last && stride > 0).then(|| (first..=last).step_by(stride))
        };
        let ranges: Option<Vec<_>> = text.split(',').map(range).collect();
        let ranges = ranges.filter(|ranges| ranges.len() <= MOST_CPUS);
        (ranges.map(|ranges| ranges.into_iter().flatten().collect()))
            .ok_or_else(|| BadValue::new(text, "a list of CPUs, such as 2,3 or 4-7 or 0-14:2"))
    }
}

impl fmt::Display for CpuList {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let cpus = Vec::from_iter(&self.0);
        let runs = cpus.chunk_by(|&a, &b| a + 1 == *b).map(|run| match run {
            [first, .., last] => format!("{first}-{last}"),
            _ => run[0].to_string(),
        });
        f.write_str(&Vec::from_iter(runs).join(","))
    }
}

stored_as_text!(CpuList);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_gives_the_kernels() {
        let spelt = |text: &str| text.parse::<CpuList>().map(|list| list.to_string()).ok();
        assert_eq!(spelt("8, 0-2,3,2").unwrap(), "0-3,8");
        assert_eq!(spelt("0-7:3").unwrap(), "0,3,6");
        for bad in ["", "1,", "3-1", "0-4:0", "-1", "0x3", "8192", "1 2"] {
            assert_eq!(spelt(bad), None, "{bad}");
        }
    }
}
