//! Finds all that belongs to a number as a program printed it, so that none is read in part.

use std::ops::Range;

/// Only `+` and `-` make a plain number. The others are minus signs, dashes and bounds.
const SIGNS: &str = "+-−‐‑‒–—―﹣－＋±<≤≥";
/// These join the digits on both sides.
const JOINTS: &str = ".,:'_’‘ʼ´`·٫٬，．^-−–";
const TIMES_TEN: [&str; 3] = ["10^", "10**", "10⁻"];

/// The numerals that are not part of a word such as `x86`, in order.
pub fn all_in(line: &str) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let mut done = 0;
    for (start, _) in line.char_indices() {
        let Some(length) = (start >= done).then(|| length(&line[start..])).flatten() else {
            continue;
        };
        if line[..start].ends_with(|c: char| c.is_alphanumeric() || c == '_') {
            done = start + line[start..start + length].find(' ').unwrap_or(length);
        } else {
            done = start + length;
            found.push(start..done);
        }
    }
    found
}

/// Of the numeral that `text` starts with: `1,234`, `1 234`, `−3`, `12k` or `nan`, each whole.
pub fn length(text: &str) -> Option<usize> {
    let signed = (text.strip_prefix("− ")).or(text.strip_prefix(|c| SIGNS.contains(c)));
    let unsigned = signed.unwrap_or(text);
    let letters = unsigned.chars().take(9).take_while(|c| c.is_alphanumeric());
    let word: String = letters.map(|c| c.to_ascii_lowercase()).collect();
    let digits = unsigned.strip_prefix('.').unwrap_or(unsigned);
    if !starts_with_digit(digits) && !["nan", "inf", "infinity"].contains(&word.as_str()) {
        return None;
    }
    let (first, mut end) = (text.len() - unsigned.len(), text.len() - digits.len());
    while let Some(more) = continuation(&text[first..end], &text[end..]) {
        end += more;
    }
    Some(end)
}

/// How many bytes at the start of `rest` still belong to the numeral that began with `so_far`.
fn continuation(so_far: &str, rest: &str) -> Option<usize> {
    let next = rest.chars().next()?;
    let beyond = &rest[next.len_utf8()..];
    let power = rest
        .trim_start_matches(' ')
        .strip_prefix(['x', '×', '*', '·']);
    let power = power.map(|power| power.trim_start_matches(' '));
    if let Some(power) = power.filter(|power| is_power_of_ten(power)) {
        return Some(rest.len() - power.len());
    }
    let belongs = match next {
        ' ' => is_next_group(so_far, beyond) || is_exponent(beyond),
        '+' => so_far.ends_with(['e', 'E']) && starts_with_digit(beyond),
        '\t' => false,
        _ if next.is_whitespace() => starts_with_digit(beyond),
        _ if JOINTS.contains(next) => starts_with_digit(beyond.trim_start_matches(['-', '−'])),
        _ => next.is_alphanumeric(),
    };
    belongs.then_some(next.len_utf8())
}

/// Whether one space between the two may be a thousands separator.
fn is_next_group(so_far: &str, beyond: &str) -> bool {
    let is_digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    let last_group = so_far.rsplit(' ').next().unwrap_or_default();
    let leads = (1..=3).contains(&last_group.len()) && is_digits(last_group);
    let digits_beyond = beyond.bytes().take_while(u8::is_ascii_digit).count();
    leads && !so_far.starts_with('0') && digits_beyond == 3
}

fn is_exponent(text: &str) -> bool {
    let power = text.strip_prefix(['e', 'E']);
    let power = power.and_then(|power| power.strip_prefix(['+', '-', '−']));
    power.is_some_and(starts_with_digit)
}

fn is_power_of_ten(text: &str) -> bool {
    let is_raised = |power: &str| power.starts_with(|c: char| c.is_numeric() && !c.is_ascii());
    TIMES_TEN.iter().any(|start| text.starts_with(start))
        || text.strip_prefix("10").is_some_and(is_raised)
}

fn starts_with_digit(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_digit())
}
