//! Which tests run, in how many copies, where, and for how long.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use wildmatch::WildMatch;

use crate::catalogue::family;
use crate::cpu_list::CpuList;
use crate::inside::Inside;
use crate::{BadValue, is_default, stored_as_text};

const MOST_COPIES: u32 = 4096;

const NAMED_BUILT_IN_FAMILIES: [&str; 2] = ["will-it-scale", "memory"];
const STRESS_NG: &str = "stress-ng";
/// The programs whose definitions ship with bootbench. The preset `server` is all but stress-ng.
pub const PROGRAM_FAMILIES: [&str; 7] = [
    STRESS_NG,
    "hackbench",
    "fio",
    "sockperf",
    "redis",
    "nginx",
    "pgbench",
];
const SERVER: &str = "server";

/// Whether it lies outside `all`, and runs only when it is named.
pub fn is_named_family(family: &str) -> bool {
    NAMED_BUILT_IN_FAMILIES.contains(&family) || PROGRAM_FAMILIES.contains(&family)
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Selection {
    /// Globs over test ids, and presets.
    pub tests: Vec<String>,
    /// Empty for the default: one copy, and one per CPU.
    pub copies: Vec<Copies>,
    /// Measuring time per test, copy count and boot.
    pub time: Span,
    /// Where the tests run. Absent for the CPUs that the kernel gives any task.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cpu_list: Option<CpuList>,
    #[serde(skip_serializing_if = "is_default")]
    pub inside: Inside,
}

impl Default for Selection {
    fn default() -> Self {
        Self {
            tests: vec!["all".into()],
            copies: Vec::new(),
            time: Span(Duration::from_millis(200)),
            cpu_list: None,
            inside: Inside::Bare,
        }
    }
}

impl Selection {
    pub fn of(tests: Vec<String>) -> Self {
        Self {
            tests,
            ..Self::default()
        }
    }

    pub fn includes(&self, test: &str) -> bool {
        self.tests.iter().any(|pattern| matches(pattern, test))
    }

    /// Whether a pattern that names the test's family includes it.
    pub fn spells_out(&self, test: &str) -> bool {
        (self.tests.iter()).any(|pattern| names(pattern, family(test)) && matches(pattern, test))
    }

    pub fn names_family(&self, family: &str) -> bool {
        self.tests.iter().any(|pattern| names(pattern, family))
    }

    /// The first pattern that selects none of `known`.
    pub fn unmatched<'a>(&'a self, known: &[impl AsRef<str>]) -> Option<&'a str> {
        self.tests
            .iter()
            .map(String::as_str)
            .find(|pattern| !known.iter().any(|test| matches(pattern, test.as_ref())))
    }

    /// The copy counts, ascending. `cpus` counts the CPUs present, online or not.
    pub fn copy_counts(&self, cpus: u32) -> Vec<u32> {
        let asked = match self.copies.as_slice() {
            [] => &[Copies::Count(1), Copies::All],
            asked => asked,
        };
        let mut counts: Vec<u32> = asked
            .iter()
            .map(|copies| match *copies {
                Copies::Count(count) => count,
                Copies::All => cpus.max(1),
            })
            .collect();
        counts.sort_unstable();
        counts.dedup();
        counts
    }
}

fn names(pattern: &str, family: &str) -> bool {
    match pattern {
        SERVER => family != STRESS_NG && PROGRAM_FAMILIES.contains(&family),
        glob => (glob.trim_start_matches('*').strip_prefix(family))
            .is_some_and(|rest| rest.starts_with(['.', '*', '?'])),
    }
}

fn matches(pattern: &str, test: &str) -> bool {
    match pattern {
        SERVER => names(pattern, family(test)),
        "all" => true,
        "quick" => test.starts_with("unixbench.") || test == "kernel.getppid",
        glob => WildMatch::new(glob).matches(test),
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Copies {
    /// One per CPU.
    All,
    #[serde(untagged)]
    Count(u32),
}

impl FromStr for Copies {
    type Err = BadValue;

    fn from_str(text: &str) -> Result<Self, BadValue> {
        match text.parse() {
            Ok(count @ 1..=MOST_COPIES) => Ok(Self::Count(count)),
            _ if text == "all" => Ok(Self::All),
            _ => Err(BadValue::new(text, "a copy count: use 1 to 4096, or `all`")),
        }
    }
}

impl<'de> Deserialize<'de> for Copies {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged, expecting = "a copy count or `all`")]
        enum Written {
            Number(i64),
            Text(String),
        }
        match Written::deserialize(deserializer)? {
            Written::Number(number) => number.to_string().parse(),
            Written::Text(text) => text.parse(),
        }
        .map_err(serde::de::Error::custom)
    }
}

/// A length of time from a millisecond to a month, written as `200ms` or `10m`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span(pub Duration);

impl FromStr for Span {
    type Err = BadValue;

    fn from_str(text: &str) -> Result<Self, BadValue> {
        let allowed = Duration::from_millis(1)..=Duration::from_secs(30 * 24 * 3600);
        humantime::parse_duration(text)
            .ok()
            .filter(|time| allowed.contains(time))
            .map(Self)
            .ok_or_else(|| {
                BadValue::new(
                    text,
                    "a time from 1ms to 30d: write it like 200ms, 2s or 10m",
                )
            })
    }
}

impl fmt::Display for Span {
    /// Without spaces, so that it can be a boot parameter.
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let spaced = humantime::format_duration(self.0).to_string();
        f.write_str(&spaced.replace(' ', ""))
    }
}

stored_as_text!(Span);

#[cfg(test)]
mod tests {
    use super::*;

    fn selecting(tests: &[&str]) -> Selection {
        Selection {
            tests: tests.iter().map(|&test| test.into()).collect(),
            ..Selection::default()
        }
    }

    #[test]
    fn quick_is_unixbench_and_getppid() {
        let quick = selecting(&["quick"]);
        assert!(quick.includes("unixbench.pipe") && quick.includes("kernel.getppid"));
        assert!(!quick.includes("kernel.read"));
    }

    #[test]
    fn names_the_pattern_that_selects_nothing() {
        let selection = selecting(&["aim9.*", "bonie.*"]);
        assert_eq!(
            selection.unmatched(&["aim9.sieve", "bonnie.putc"]),
            Some("bonie.*")
        );
    }

    #[test]
    fn copies_default_to_one_and_all() {
        assert_eq!(Selection::default().copy_counts(1), [1]);
        assert_eq!(Selection::default().copy_counts(8), [1, 8]);
    }

    #[test]
    fn a_span_reads_back_as_written() {
        let span: Span = "1500ms".parse().unwrap();
        assert_eq!(span.to_string().parse::<Span>().unwrap(), span);
        assert!("0s".parse::<Span>().is_err() && "200".parse::<Span>().is_err());
    }
}
