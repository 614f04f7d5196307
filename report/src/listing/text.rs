//! Keeps names and labels from inputs as text in terminals and spreadsheets, reversibly.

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
    format!("{guard}{}", printable(text))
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
        fn a_cell_is_inert_and_reads_back(text in r"(\\u\{|1b|\}|[-='@+ \t\r\n\x1b\u{202e}aé\\]){0,8}") {
            let cell = to_cell(&text);
            assert!(!cell.starts_with(['=', '+', '-', '@']) && !cell.contains(is_unsafe));
            assert_eq!(from_cell(cell.trim()), text);
        }
    }
}
