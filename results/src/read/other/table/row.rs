//! Cuts a line of a table into cells.

use super::cell::{ASIDE, Note, UNIT};
use super::label::{LABEL, Test};
use crate::read::error::Cause;
use crate::read::number::patterns;
use crate::read::other::cells::cells;

patterns! {
    GAPPED = r"\S+(?: \S+)*";
    WORD = r"\S+(?: [kKMG%x](?:$| ))?(?: *", UNIT, r"(?:$|\s))?(?:\s*", ASIDE, ")*";
    /// What still belongs to a label among words: `(lps):`, or a line of dots.
    LABEL_TAIL = r"^[*_]*(?:\s*[(\[][^()]*[)\]])*(?:\s*[:=]|\s*\.{2,})?";
    /// Bullets, row numbers and footnotes' marks.
    TRIMMING = r"^[\s*•-]*(?:\d{1,3}[.)]?\s+)?|\[\^?\w\]|[¹²³]|[:. ]+$";
}

#[derive(Clone, Copy, PartialEq)]
pub enum Parting {
    Mark(char),
    /// Two spaces or more, or tabs.
    Gaps,
    Words,
}

impl Parting {
    /// The ways to cut a line, the surest first.
    pub fn all(line: &str) -> impl Iterator<Item = Self> {
        let marks = "|;\t,".chars().filter(|&mark| line.contains(mark));
        let plain = (!line.contains('|')).then_some([Self::Gaps, Self::Words]);
        marks.map(Self::Mark).chain(plain.into_iter().flatten())
    }

    /// A border does not make a cell.
    pub fn split(self, line: &str) -> Vec<String> {
        let inner = line.trim().strip_prefix('|').unwrap_or(line).trim();
        let found = match self {
            Self::Mark('|') => return cells(inner.strip_suffix('|').unwrap_or(inner), '|'),
            Self::Mark(mark) => return cells(line, mark),
            Self::Gaps => GAPPED.find_iter(line),
            Self::Words => WORD.find_iter(line),
        };
        found.map(|cell| cell.as_str().trim().into()).collect()
    }
}

/// Plain columns with a `-` wherever they are blank under a name of their header.
pub fn fill_blanks(line: &str, header: &str) -> String {
    let mut filled = line.to_owned() + &" ".repeat(header.len() + 1);
    for name in GAPPED.find_iter(header).filter(|name| name.start() > 1) {
        let under = filled.get(name.start() - 1..=name.end());
        if under.is_some_and(|under| under.bytes().all(|byte| byte == b' ')) {
            filled.replace_range(name.start()..=name.start(), "-");
        }
    }
    filled
}

#[derive(Clone)]
pub struct Row {
    pub test: Test,
    /// What the label says besides the test. Its name is the subheading above the row.
    pub note: Note,
    pub parting: Parting,
    /// How many cells stand before the label.
    pub at: usize,
    /// All cells but the label.
    pub cells: Vec<String>,
}

impl Row {
    /// `None` if the label's cell says more than a unit and a copy count.
    pub fn cut(text: &str, test: &Test, parting: Parting) -> Option<Self> {
        let (before, after) = (text.get(..test.at.start)?, text.get(test.at.end..)?);
        let mut cells = if parting == Parting::Words {
            // AIM9 puts a description after the figures, with or without a name before them.
            let after = LABEL.replace(after, "");
            let (tail, after) = after.split_at(LABEL_TAIL.find(&after)?.end());
            let before = parting.split(&TRIMMING.replace(before, ""));
            [before, vec![format!("\0{tail}")], parting.split(after)].concat()
        } else {
            parting.split(&format!("{before}\0{after}"))
        };
        let at = cells.iter().position(|cell| cell.contains('\0'))?;
        let label = cells.remove(at);
        let mut note = Note::of(TRIMMING.replace_all(&label, "").replace('\0', "").trim());
        // In plain columns, the one unit of a row often has no name above it.
        let is_plain = !matches!(parting, Parting::Mark(_)) && note.name.is_empty();
        let units = (at..cells.len()).filter(|&at| Note::measure(&cells[at]).is_some());
        if let ([only], true) = (&Vec::from_iter(units)[..], is_plain) {
            note = Note::measure(&cells.remove(*only))?.within(&note);
        }
        note.name.is_empty().then(|| Self {
            test: test.clone(),
            note,
            parting,
            at,
            cells,
        })
    }
}

pub const PLAIN_CSV: &str = "A plain CSV always works: the header `variant,boot,test,value,unit`, \
                         then rows such as `old,1,unixbench.pipe,812400.5,lps`";

pub fn refusal(line: u64, why: &str) -> Cause {
    Cause::Line(line, format!("{why}. {PLAIN_CSV}"))
}
