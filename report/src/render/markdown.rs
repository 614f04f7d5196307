//! A document as GitHub's and GitLab's Markdown.

use bootbench_results::escape::inert;

use super::document::{Block, Cell, Table, Tone};
use crate::compare::{Level, Warning};
use crate::words::plain;

/// A longer table is folded away, so that it does not bury a pull request's discussion.
const LONGEST_OPEN_TABLE: usize = 20;

pub fn render(blocks: &[Block]) -> String {
    let paragraphs = blocks.iter().map(|block| match block {
        Block::Heading(title) => format!("### {}\n", escaped(title)),
        Block::Finding(finding) => {
            let mut text = format!("**{}**\n\n", escaped(finding.headline.text.trim()));
            for point in &finding.points {
                text += &format!("- {}\n", at_line_start(&point.text));
            }
            text
        }
        Block::Text(text) => at_line_start(text) + "\n",
        Block::Command(command) => format!("    {}\n", plain(command)),
        Block::Warnings(warnings) => warnings.iter().map(warning).collect::<Vec<_>>().join(">\n"),
        Block::Table(table) if table.rows.len() > LONGEST_OPEN_TABLE => {
            format!(
                "<details><summary>{} rows</summary>\n\n{}\n</details>\n",
                table.rows.len(),
                grid(table)
            )
        }
        Block::Table(table) => grid(table),
    });
    let paragraphs: Vec<_> = paragraphs.filter(|text| !text.is_empty()).collect();
    inert(&paragraphs.join("\n"))
}

fn warning(warning: &Warning) -> String {
    let lead = match warning.level {
        Level::Alarm => "**CHECK THIS FIRST:**",
        Level::Warning => "**Warning:**",
        Level::Note => "Note:",
    };
    format!("> {lead} {}\n", escaped(&warning.text()))
}

fn grid(table: &Table) -> String {
    let line = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
    let cell = |cell: &Cell| match cell.tone {
        Tone::Bad | Tone::Good => format!("**{}**", escaped(&cell.text)),
        Tone::Plain | Tone::Doubtful => escaped(&cell.text),
    };
    let titles = table.columns.iter().map(|column| escaped(&column.title));
    let rules = table
        .columns
        .iter()
        .map(|column| if column.numeric { "---:" } else { "---" }.into());
    let rows = table
        .rows
        .iter()
        .map(|row| line(row.iter().map(cell).collect()));
    [line(titles.collect()), line(rules.collect())]
        .into_iter()
        .chain(rows)
        .collect()
}

/// Text that makes no markup, link, mention or emoji.
fn escaped(text: &str) -> String {
    let letters: Vec<_> = plain(text).chars().collect();
    let mut escaped = String::new();
    for (index, &letter) in letters.iter().enumerate() {
        let next = letters.get(index + 1).copied().unwrap_or(' ');
        let in_word = index > 0 && letters[index - 1].is_alphanumeric() && next.is_alphanumeric();
        match letter {
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '&' => escaped.push_str("&amp;"),
            '_' if in_word => escaped.push(letter),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' | '!' => {
                escaped.extend(['\\', letter])
            }
            // Forges find mentions and addresses after escapes are resolved. A word joiner, which
            // is invisible, stops them.
            '@' | '#' | ':' if next != ' ' => escaped.extend([letter, '\u{2060}']),
            '.' if escaped.ends_with("www") => escaped.extend(['\u{2060}', letter]),
            _ => escaped.push(letter),
        }
    }
    escaped
}

/// At the start of a line, more characters have a meaning: they begin lists and headings.
fn at_line_start(text: &str) -> String {
    let mut text = escaped(text.trim_start());
    let digits = text.bytes().take_while(u8::is_ascii_digit).count();
    if text[digits..].starts_with(['-', '+', '#', '=', '.', ')']) {
        text.insert(digits, '\\');
    }
    text
}
