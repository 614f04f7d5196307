//! Numbers and lists as people read them.

use std::collections::HashSet;
use std::fmt::Display;

use bootbench_results::ProblemKind;
use bootbench_results::escape::is_unsafe;

/// How many items of a list a sentence names.
pub const NAMED: usize = 4;
const LONGEST_TITLE: usize = 12;

/// Text from an input, with nothing in it that could steer a terminal, break a line, reorder its
/// neighbours or be illegal in XML.
pub fn plain(text: &str) -> String {
    let steers = |c: char| is_unsafe(c) || matches!(c, '\u{fffe}' | '\u{ffff}');
    text.replace(['\n', '\t'], " ").replace(steers, "\u{fffd}")
}

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// `a, b and c`, or the first few and how many more.
pub fn some_of(items: impl IntoIterator<Item = impl Display>) -> String {
    let items: Vec<_> = items.into_iter().collect();
    first_of(&items, items.len())
}

/// The same, for `total` items of which only the first few are looked at.
pub fn first_of(items: impl IntoIterator<Item = impl Display>, total: usize) -> String {
    let named = if total > NAMED + 1 { NAMED } else { total };
    let items = items.into_iter().take(named);
    let mut items: Vec<_> = items.map(|item| item.to_string()).collect();
    items.extend((named < total).then(|| format!("{} more", total - named)));
    match items.pop() {
        Some(last) if !items.is_empty() => format!("{} and {last}", items.join(", ")),
        only => only.unwrap_or_default(),
    }
}

/// Without repeats, in the order given.
pub fn distinct(items: impl IntoIterator<Item = String>) -> Vec<String> {
    let mut seen = HashSet::new();
    items
        .into_iter()
        .filter(|item| seen.insert(item.clone()))
        .collect()
}

pub fn fault(kind: ProblemKind) -> &'static str {
    match kind {
        ProblemKind::BootFailed => "a boot failed",
        ProblemKind::UnmetExpectation => "an expectation was not met",
        ProblemKind::Incomplete | ProblemKind::Notice => "a test failed or results were lost",
    }
}

/// How every report of a run that went wrong begins.
pub fn unsound(kind: ProblemKind) -> String {
    format!("These results are not sound: {}.", fault(kind))
}

pub fn copies(copies: Option<u32>) -> String {
    match copies {
        Some(1) => "1 copy".into(),
        Some(number) => format!("{number} copies"),
        None => "unknown copies".into(),
    }
}

/// For a column of copy counts.
pub fn copies_cell(copies: Option<u32>) -> String {
    copies.map_or("?".into(), |copies| copies.to_string())
}

pub fn row_name(test: &str, copy_count: Option<u32>) -> String {
    match copy_count {
        Some(1) => test.into(),
        _ => format!("{test} ({})", copies(copy_count)),
    }
}

/// With `digits` significant digits, or more where the whole part has more.
fn significant(value: f64, digits: usize) -> String {
    let size = value.abs();
    if size == 0.0 {
        return "0".into();
    }
    if !(1e-3..1e5).contains(&size) {
        return format!("{:.1e}", value.clamp(f64::MIN, f64::MAX));
    }
    let lower_powers = [0.01, 0.1, 1.0, 10.0, 100.0, 1000.0]
        .iter()
        .filter(|&&power| power <= size)
        .count();
    format!("{value:.*}", (digits + 2).saturating_sub(lower_powers))
}

/// Four digits, such as `40.86M`.
pub fn value(value: f64) -> String {
    // Rounding comes first, or 999,999 would be `1000.0k`.
    let value: f64 = format!("{value:.3e}").parse().unwrap_or(value);
    let prefixes = [(1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k")];
    let prefix = prefixes
        .into_iter()
        .find(|(scale, _)| value.abs() >= *scale);
    match prefix.filter(|_| (1e4..1e15).contains(&value.abs())) {
        Some((scale, prefix)) => significant(value / scale, 4) + prefix,
        None => significant(value, 4),
    }
}

/// A figure of sharing, which has two decimals.
pub fn shared(figure: f64) -> String {
    match figure {
        0.0 => "0".into(),
        ..1e4 => format!("{figure:.2}"),
        _ => value(figure),
    }
}

/// Without trailing zeros, for the label of an axis.
pub fn round_value(number: f64) -> String {
    let text = value(number);
    let (digits, suffix) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    match digits.contains('.') {
        true => format!(
            "{}{suffix}",
            digits.trim_end_matches('0').trim_end_matches('.')
        ),
        false => text,
    }
}

pub fn signed(change: f64) -> String {
    format!("{}{}", if change > 0.0 { "+" } else { "" }, value(change))
}

/// The names of the baseline and a variant, if they fit above columns of numbers.
pub fn side_titles(names: [&str; 2]) -> [&str; 2] {
    match names.iter().all(|name| name.len() <= LONGEST_TITLE) {
        true => names,
        false => ["baseline", "variant"],
    }
}

pub fn signed_percent(change: f64) -> String {
    format!("{}{}", if change > 0.0 { "+" } else { "" }, percent(change))
}

pub fn ratio(ratio: f64) -> String {
    if (0.01..1.0).contains(&ratio) {
        format!("{ratio:.3}")
    } else {
        significant(ratio, if ratio < 1.0 { 2 } else { 4 })
    }
}

/// A ratio as a change: 1.5 is `+50%`.
pub fn growth(ratio: f64) -> String {
    signed_percent((ratio - 1.0) * 100.0)
}

/// With one decimal, unless that is too long.
pub fn fine_percent(value: f64) -> String {
    if value.abs() >= 1e3 {
        return percent(value);
    }
    // Adding 0 turns -0 into 0.
    format!("{:.1}%", (value * 10.0).round() / 10.0 + 0.0)
}

pub fn percent(percent: f64) -> String {
    // Rounding must not turn a loss of nearly everything into one of everything.
    significant(
        percent,
        if (99.0..100.0).contains(&percent.abs()) {
            4
        } else {
            2
        },
    ) + "%"
}

/// `3.2 times`, for a ratio too large to read well in percent.
pub fn factor(ratio: f64) -> Option<String> {
    (ratio >= 2.0).then(|| significant(ratio, 2) + " times")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_stay_short() {
        let values = [
            0.0, 0.012345, 2.467, 345.0, 9608.766, 40858230.7, -12346.0, 1e300,
        ];
        assert_eq!(
            values.map(value),
            [
                "0", "0.01235", "2.467", "345.0", "9609", "40.86M", "-12.35k", "1.0e300"
            ]
        );
        assert_eq!(
            [0.0526, 0.9996, 1.0237, 19.04].map(ratio),
            ["0.053", "1.000", "1.024", "19.04"]
        );
        assert_eq!(
            [2.37, 86.0, 99.7, 155.0].map(percent),
            ["2.4%", "86%", "99.70%", "155%"]
        );
    }

    #[test]
    fn long_lists_are_cut() {
        assert_eq!(some_of(1..=1), "1");
        assert_eq!(some_of(1..=3), "1, 2 and 3");
        assert_eq!(some_of(1..=9), "1, 2, 3, 4 and 5 more");
    }
}
