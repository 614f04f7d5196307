//! How many operations counted programs are asked for, where their definitions leave that open.
//!
//! A guest chooses by trying, so two kernels can choose differently. Their counts cannot be compared,
//! since a stressor's later operations can cost three times as much as its first.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use crate::BadValue;
use crate::measurement::Measurement;
use crate::payload::{CHOSEN_OPERATIONS, FEWEST_COUNTED_OPERATIONS};

/// By test. As a boot parameter it is written `TEST:NUMBER,...`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Operations(BTreeMap<String, u32>);

impl Operations {
    /// The key of the boot parameter.
    pub const KEY: &str = "operations";

    /// The first row of a test decides.
    pub fn chosen_in<'a>(rows: impl IntoIterator<Item = &'a Measurement>) -> Self {
        let mut chosen = BTreeMap::new();
        for row in rows {
            if let Some(Ok(number)) = row.facts.get(CHOSEN_OPERATIONS).map(|text| text.parse())
                && number >= FEWEST_COUNTED_OPERATIONS
            {
                chosen.entry(row.test.clone()).or_insert(number);
            }
        }
        Self(chosen)
    }

    pub fn of(&self, test: &str) -> Option<u32> {
        self.0.get(test).copied()
    }

    /// Takes the numbers of the tests that it lacks.
    pub fn fill_from(&mut self, other: &Self) {
        for (test, &number) in &other.0 {
            self.0.entry(test.clone()).or_insert(number);
        }
    }

    /// Its own numbers for those tests of `other` whose number there meets `is_meant`, which gets both.
    pub fn for_tests_of(&self, other: &Self, is_meant: impl Fn(u32, u32) -> bool) -> Self {
        let mut own = self.0.clone();
        own.retain(|test, number| other.of(test).is_some_and(|its| is_meant(*number, its)));
        Self(own)
    }

    /// As many as a boot parameter of `room` bytes can give.
    pub fn within(&self, room: usize) -> Self {
        let mut length = 0;
        let mut own = self.0.clone();
        own.retain(|test, number| {
            length += format!("{test}:{number},").len();
            length <= room
        });
        Self(own)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl fmt::Display for Operations {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let each = self
            .0
            .iter()
            .map(|(test, number)| format!("{test}:{number}"));
        f.write_str(&each.collect::<Vec<_>>().join(","))
    }
}

impl FromStr for Operations {
    type Err = BadValue;

    fn from_str(text: &str) -> Result<Self, BadValue> {
        let parse = |item: &str| {
            let (test, number) = item.split_once(':')?;
            let number = number.parse().ok()?;
            (number >= FEWEST_COUNTED_OPERATIONS).then(|| (test.to_owned(), number))
        };
        let numbers: Option<_> = text.split(',').map(parse).collect();
        let wanted = "a list of TEST:NUMBER, with numbers from 8 up, such as stress-ng.pipe:8192";
        numbers.map(Self).ok_or_else(|| BadValue::new(text, wanted))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_reads_as_it_is_written_and_too_few_operations_are_refused() {
        let text = "a.b:8,c.d:2048";
        let read: Operations = text.parse().unwrap();
        assert_eq!(
            (read.of("c.d"), read.to_string()),
            (Some(2048), text.into())
        );
        for bad in ["", "a.b", "a.b:7", "a.b:8,", "a.b:x"] {
            assert!(bad.parse::<Operations>().is_err(), "{bad}");
        }
    }
}
