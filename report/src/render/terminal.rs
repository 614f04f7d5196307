//! A document as text of at most 100 columns.

use bootbench_results::escape::inert;
use textwrap::core::Word;
use unicode_width::UnicodeWidthStr;

use super::document::{Block, Cell, Table, Tone};
use crate::compare::Level;
use crate::words::plain;

const WIDTH: usize = 100;
const GAP: &str = "  ";
const BOLD: &str = "1";
/// A clipped column is not made narrower than this for the sake of the others.
const LEAST_CLIPPED: usize = 12;

/// `text` after `lead`, continued on indented lines.
fn wrapped(lead: &str, text: &str) -> String {
    let indent = " ".repeat(lead.len());
    textwrap::fill(
        &plain(text),
        wrapping(WIDTH)
            .initial_indent(lead)
            .subsequent_indent(&indent),
    )
}

/// Names hold hyphens, and should be found whole by a search.
fn wrapping(width: usize) -> textwrap::Options<'static> {
    textwrap::Options::new(width)
        .word_splitter(textwrap::WordSplitter::NoHyphenation)
        .word_separator(textwrap::WordSeparator::Custom(words))
}

/// A line may also end after the `+` that joins the names of mitigations.
fn words(line: &str) -> Box<dyn Iterator<Item = Word<'_>> + '_> {
    let spaced = textwrap::WordSeparator::AsciiSpace.find_words(line);
    Box::new(spaced.flat_map(|whole| {
        let parts = whole.word.split_inclusive('+');
        let mut parts = match parts
            .clone()
            .all(|part| part.starts_with(char::is_alphabetic))
        {
            true if whole.word.contains('+') => Vec::from_iter(parts.map(Word::from)),
            _ => vec![whole],
        };
        if let Some(last) = parts.last_mut() {
            last.whitespace = whole.whitespace;
        }
        parts
    }))
}

pub fn render(blocks: &[Block], colour: bool) -> String {
    let pen = Pen { colour };
    let mut paragraphs = Vec::new();
    let mut heading = None;
    for block in blocks {
        let lines = match block {
            Block::Heading(title) => {
                heading = Some(pen.paint(BOLD, &wrapped("", title)));
                continue;
            }
            Block::Finding(finding) => {
                let mut lines = vec![pen.paint(BOLD, &wrapped("", &finding.headline.text))];
                for point in &finding.points {
                    lines.push(pen.toned(point.tone, &wrapped(GAP, &point.text)));
                }
                lines
            }
            Block::Text(text) => vec![wrapped("", text)],
            Block::Command(command) => vec![format!("{GAP}{}", plain(command))],
            // Warnings, and the advice on alarms, go to standard error.
            Block::Warnings(warnings) => (warnings.iter())
                .filter_map(|warning| match warning.level {
                    Level::Alarm => Some(pen.paint("1;31", &wrapped("!!! ", &warning.message))),
                    Level::Warning => None,
                    Level::Note => Some(wrapped("Note: ", &warning.text())),
                })
                .collect(),
            Block::Table(table) => pen.table(table),
        };
        let lines: Vec<_> = heading.take().into_iter().chain(lines).collect();
        if !lines.is_empty() {
            paragraphs.push(lines.join("\n") + "\n");
        }
    }
    inert(&paragraphs.join("\n"))
}

#[derive(Clone, Copy)]
struct Pen {
    colour: bool,
}

impl Pen {
    fn paint(self, style: &str, text: &str) -> String {
        if self.colour && !text.is_empty() {
            format!("\x1b[{style}m{}\x1b[0m", inert(text))
        } else {
            text.into()
        }
    }

    fn toned(self, tone: Tone, text: &str) -> String {
        match tone {
            Tone::Plain => text.into(),
            Tone::Bad => self.paint("31", text),
            Tone::Good => self.paint("32", text),
            Tone::Doubtful => self.paint("33", text),
        }
    }

    /// A cell that is too wide goes on in the lines below.
    fn table(self, table: &Table) -> Vec<String> {
        let widths = widths(table);
        let (titles, rule): (Vec<Cell>, Vec<Cell>) = (table.columns.iter().zip(&widths))
            .map(|(column, &width)| (column.title.clone().into(), "-".repeat(width).into()))
            .unzip();
        let mut lines = Vec::new();
        for row in [&titles, &rule].into_iter().chain(&table.rows) {
            let texts: Vec<_> = (row.iter().zip(&table.columns).zip(&widths))
                .map(|((cell, column), &width)| match column.clipped {
                    true => clipped(plain(&cell.text), width),
                    false => plain(&cell.text),
                })
                .collect();
            let pieces: Vec<_> = texts
                .iter()
                .zip(&widths)
                .map(|(text, &width)| textwrap::wrap(text, wrapping(width)))
                .collect();
            for depth in 0..pieces.iter().map(Vec::len).max().unwrap_or(0) {
                let cells = table.columns.iter().enumerate().map(|(index, column)| {
                    let piece = pieces[index].get(depth).map_or("", |piece| piece);
                    let padding = " ".repeat(widths[index].saturating_sub(piece.width()));
                    let piece = self.toned(row[index].tone, piece);
                    if column.numeric {
                        padding + &piece
                    } else {
                        piece + &padding
                    }
                });
                lines.push(cells.collect::<Vec<_>>().join(GAP).trim_end().into());
            }
        }
        lines
    }
}

fn clipped(text: String, width: usize) -> String {
    if text.width() <= width {
        return text;
    }
    let mut kept: String = text.chars().take(width).collect();
    while kept.width() >= width && kept.pop().is_some() {}
    kept + "…"
}

/// Numbers keep their width. The widest columns of text give way until the table fits, and a word
/// is cut only when nothing else is left to give.
fn widths(table: &Table) -> Vec<usize> {
    let widest = |measure: fn(&str) -> usize| {
        let columns = table.columns.iter().enumerate();
        Vec::from_iter(columns.map(|(index, column)| {
            let texts = table.rows.iter().map(|row| &row[index].text);
            let sizes = texts
                .chain([&column.title])
                .map(|text| measure(&plain(text)));
            sizes.max().unwrap_or(0).clamp(1, WIDTH)
        }))
    };
    let mut widths = widest(|text| text.width());
    let longest_words = widest(|text| words(text).map(|word| word.word.width()).max().unwrap_or(0));
    let room = WIDTH - GAP.len() * widths.len().saturating_sub(1);
    for _ in room..widths.iter().sum() {
        let texts = (widths.iter_mut().zip(&table.columns).zip(&longest_words))
            .filter(|((_, column), _)| !column.numeric);
        let first_to_give = texts.max_by_key(|((width, column), longest_word)| {
            let can_be_clipped = column.clipped && **width > LEAST_CLIPPED;
            (can_be_clipped, **width > **longest_word, **width)
        });
        if let Some(((width, _), _)) = first_to_give {
            *width = (*width - 1).max(2);
        }
    }
    widths
}
