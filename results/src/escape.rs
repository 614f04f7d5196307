//! Keeps names and labels from inputs as text in terminals, CI logs and spreadsheets.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};

/// What CI services obey in a job's output: GitHub's `::error::` at the start of a line, and
/// anywhere in one `##[error]`, Azure's `##vso[`, TeamCity's `##teamcity[`, GitLab's sections,
/// Travis's folds and JUnit's attachments.
static COMMAND: LazyLock<Regex> = LazyLock::new(|| {
    let anywhere =
        r"##[a-z]*\[|_(?:start|end):[0-9]|_(?:fold|time):(?:start|end):|\[\[attachment\|";
    Regex::new(&format!(r"(?m)^([^\S\n]*)(::)|((?i-u){anywhere})")).expect("a valid pattern")
});

/// Has `spell` rewrite the first character of each command. `text` must be whole lines, already
/// wrapped, since any word may come to start one.
pub fn without_commands(text: &str, spell: fn(char) -> String) -> Cow<'_, str> {
    COMMAND.replace_all(text, |found: &Captures| {
        let indent = found.get(1).map_or("", |indent| indent.as_str());
        let mut command = found[0][indent.len()..].chars();
        let first = command.next().map(spell).unwrap_or_default();
        format!("{indent}{first}{}", command.as_str())
    })
}

/// Lines that are safe in a CI log, and as wide as they were.
pub fn inert(text: &str) -> String {
    without_commands(text, |_| char::REPLACEMENT_CHARACTER.into()).into()
}

/// JSON is printed to terminals and logs too, and lets stand some of what they obey.
pub fn inert_json(json: &str) -> String {
    let spell = |c: char| format!("\\u{:04x}", u32::from(c));
    let mut safe = String::with_capacity(json.len() + 1);
    for c in json.chars() {
        match is_unsafe(c) && c != '\n' {
            true => safe += &spell(c),
            false => safe.push(c),
        }
    }
    without_commands(&safe, spell).into_owned() + "\n"
}

/// Control characters, and those that reorder or break a line without being seen.
pub fn is_unsafe(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}')
}

/// Spells unsafe characters as `\u{1b}`. White space at either end too, since readers trim it.
pub fn printable(text: &str) -> String {
    let mut spelt = String::with_capacity(text.len());
    for (at, c) in text.char_indices() {
        let at_an_end = at == 0 || at + c.len_utf8() == text.len();
        if is_unsafe(c) || (at_an_end && c.is_whitespace()) || text[at..].starts_with("\\u{") {
            spelt.extend(c.escape_unicode());
        } else {
            spelt.push(c);
        }
    }
    spelt
}

fn is_formula(text: &str) -> bool {
    text.trim_start_matches('\'')
        .starts_with(['=', '+', '-', '@'])
}

/// A leading apostrophe makes a spreadsheet take a formula for text.
pub fn to_cell(text: &str) -> String {
    let guard = if is_formula(text) { "'" } else { "" };
    let spell = |c: char| c.escape_unicode().to_string();
    format!("{guard}{}", without_commands(&printable(text), spell))
}

pub fn from_cell(cell: &str) -> String {
    let unguarded = cell.strip_prefix('\'').filter(|rest| is_formula(rest));
    let mut pieces = unguarded.unwrap_or(cell).split("\\u{");
    let mut text = String::from(pieces.next().unwrap_or_default());
    for piece in pieces {
        let spelt = piece.split_once('}').and_then(|(digits, rest)| {
            Some((char::from_u32(u32::from_str_radix(digits, 16).ok()?)?, rest))
        });
        match spelt {
            Some((c, rest)) => text.extend([c].into_iter().chain(rest.chars())),
            None => text.extend(["\\u{", piece]),
        }
    }
    text
}

/// `KEY=VALUE | KEY=VALUE`.
pub fn pairs_to_cell(
    pairs: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>,
) -> String {
    let pairs = pairs.into_iter().map(|(key, value)| {
        let key = to_cell(key.as_ref()).replace('=', "\\u{3d}");
        // An empty key must not leave a formula.
        let guard = if key.is_empty() { "'" } else { "" };
        format!("{guard}{key}={}", to_cell(value.as_ref())).replace('|', "\\u{7c}")
    });
    pairs.collect::<Vec<_>>().join(" | ")
}

pub fn pairs_from_cell(cell: &str) -> impl Iterator<Item = (String, String)> {
    let pairs = cell.split('|').filter_map(|pair| pair.split_once('='));
    pairs.map(|(key, value)| (from_cell(key.trim()), from_cell(value.trim())))
}

#[cfg(test)]
mod tests {
    use super::*;

    proptest::proptest! {
        #[test]
        fn a_cell_is_inert_and_reads_back(text in r"(\\u\{|1b|::|#|\[|\}|[-='@+ \t\r\n\x1b\u{202e}aé\\]){0,8}") {
            let cell = to_cell(&text);
            assert!(!cell.starts_with(['=', '+', '-', '@']) && !cell.contains(is_unsafe));
            assert!(!cell.trim_start().starts_with("::") && !cell.contains("##["));
            assert_eq!(from_cell(cell.trim()), text);
        }
    }
}
