//! Takes a figure from a step's output.

use std::path::Path;

use bootbench_record::payload::PLACEHOLDER;

use super::output;
use crate::stop::{Attempt, Result, Stop};

/// The last match counts: a summary follows the progress reports.
pub fn find(pattern: &str, output: &Path) -> Result<f64> {
    let matcher = Pattern::new(pattern);
    let mut last = None;
    let visit = |line: &str| last = matcher.last_in(line).map(String::from).or(last.take());
    output::each_line(output, visit).or_fail("read the output")?;
    let why = match last.map(|text| number(&text).ok_or(text)) {
        Some(Ok(value)) => return Ok(value),
        Some(Err(text)) => format!(
            "`{pattern}` matches `{text}`, which is no plain number from 0 up, such as 1234.5; \
             put any unit in the pattern"
        ),
        None => format!("no line matches `{pattern}`"),
    };
    Err(Stop::Failed(output::after(&why, output)))
}

fn number(text: &str) -> Option<f64> {
    let value: f64 = text.parse().ok()?;
    (value.is_finite() && value >= 0.0).then_some(value)
}

struct Pattern {
    before: String,
    after: String,
}

impl Pattern {
    fn new(pattern: &str) -> Self {
        let pattern = output::plain(pattern);
        let (before, after) = pattern.split_once(PLACEHOLDER).unwrap_or_default();
        Self {
            before: before.into(),
            after: after.trim_start().into(),
        }
    }

    fn last_in<'a>(&self, line: &'a str) -> Option<&'a str> {
        // Next to punctuation, as in `time:`, a space makes no difference.
        let bare = self.before.trim_end();
        let before = if bare.ends_with(char::is_alphanumeric) {
            &self.before
        } else {
            bare
        };
        line.rmatch_indices(before).find_map(|(at, _)| {
            let (earlier, rest) = (&line[..at], &line[at + before.len()..]);
            let within_word = match before {
                "" => earlier.ends_with(|c: char| {
                    c.is_alphanumeric() || "+-".contains(c) || joins_digits(c)
                }),
                _ => are_one_word(earlier, before),
            };
            self.value_at(rest.trim_start()).filter(|_| !within_word)
        })
    }

    /// All that looks like the value, so that `1,234` or `12k` is refused and never read in part.
    fn value_at<'a>(&self, text: &'a str) -> Option<&'a str> {
        let unsigned = text.trim_start_matches(['+', '-']);
        let no_number = ["nan", "inf"]
            .contains(&unsigned.get(..3).unwrap_or("").to_lowercase().as_str())
            && !unsigned[3..].starts_with(char::is_alphanumeric);
        if !no_number && !starts_with_digit(unsigned.strip_prefix('.').unwrap_or(unsigned)) {
            return None;
        }
        let first_digit = text.len() - unsigned.len();
        let mut ends = (first_digit + 1..=text.len()).filter(|&end| text.is_char_boundary(end));
        let whole = ends
            .clone()
            .find(|&end| !goes_on(&text[..end], &text[end..]))?;
        let end = match self.after.as_str() {
            "" => whole,
            after => ends.by_ref().take_while(|&end| end <= whole).find(|&end| {
                let rest = text[end..].trim_start().strip_prefix(after);
                // `{} s` must not find the end of `12ms`, nor `{} 5` the middle of `25`.
                let at_edge = end == whole
                    || number(&text[..end]).is_some() && !starts_with_digit(&text[end..]);
                at_edge && rest.is_some_and(|rest| !are_one_word(after, rest))
            })?,
        };
        Some(&text[..end])
    }
}

fn goes_on(value: &str, rest: &str) -> bool {
    let mut ahead = rest.chars();
    match ahead.next() {
        Some('+' | '-') => value.ends_with(['e', 'E']) && starts_with_digit(ahead.as_str()),
        Some(c) if joins_digits(c) => starts_with_digit(ahead.as_str()),
        Some(c) => c.is_alphanumeric(),
        None => false,
    }
}

fn joins_digits(c: char) -> bool {
    ".,:'_".contains(c)
}

fn starts_with_digit(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_digit())
}

fn are_one_word(left: &str, right: &str) -> bool {
    let in_word = |c: char| c.is_alphanumeric() || c == '_';
    left.ends_with(in_word) && right.starts_with(in_word)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(pattern: &str, output: &str) -> Result<f64> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, output).unwrap();
        find(pattern, file.path())
    }

    #[test]
    fn reads_the_figures_that_benchmarks_print() {
        for (pattern, output, value) in [
            ("Time: {}", "Running in process mode\nTime: 0.512\n", 0.512),
            (
                "events per second: {}",
                "  events per second:\t 912.5\r\n",
                912.5,
            ),
            ("{} ops/sec", "12:30:01 done\n   48211 ops/sec\n", 48211.0),
            ("took {} ms", "took 12ms", 12.0),
            ("time: {}", "time:1.5e-3. runtime: 9", 0.0015),
            ("rate {}", "rate 1\rrate 2\rrate 3\nrate unknown\n", 3.0),
            ("score {}", "score \x1b[1;32m77\x1b[0m\nscore2 5", 77.0),
            ("\"iops\": {},", "{\"iops\": 7,\"bw\": 8}", 7.0),
            ("avg={},", "min=1, avg=.5,2", 0.5),
            ("{} µs", "é 4.25µs", 4.25),
            ("{}", "42\n", 42.0),
        ] {
            assert_eq!(read(pattern, output), Ok(value), "{pattern}");
        }
    }

    #[test]
    fn never_reads_part_of_a_number_or_an_earlier_one_in_its_place() {
        for value in [
            "1,234", "1.234,5", "1:23.45", "12k", "0x10", "-3", "1e999", "-nan", "inf",
        ] {
            for pattern in ["rate: {}", "rate: {} ops", "{} ops"] {
                let output = format!("rate: 5 ops\nrate: {value} ops\n");
                let stop = read(pattern, &output).unwrap_err().to_string();
                assert!(stop.contains(&format!("`{value}`")), "{stop}");
            }
        }
    }

    #[test]
    fn another_unit_is_no_match() {
        for output in ["took 12 ms", "took 12ms", "took 3 steps", ""] {
            let stop = read("took {} s", output).unwrap_err().to_string();
            assert!(stop.starts_with("no line matches"), "{stop}");
        }
    }
}
