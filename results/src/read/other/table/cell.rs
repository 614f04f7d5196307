//! What one cell holds, and what a heading says about the cells under it.

use crate::read::number::{Written, patterns};
use crate::read::other::phrases::{self, Stated};

const SCALE: &str = r"(?:[kKMG]|(?i:thousands?|millions?)|[x×] ?1[,. ]?000|[x×]? ?10\^[36])";
pub const UNIT: &str = concat!(
    r"(?i:lps|lpm|MWIPS|index|cycles|ticks|[KMG]i?(?:B ?)?(?:ps|/ ?s(?:ec)?)|insn/op",
    r"|(?:ops|loops|calls|B)?/ ?s(?:ec(?:ond)?)?|[nuµμm]?s(?:ecs?|econds)?(?:/op)?)",
);
/// A remark, an error or a footnote's mark.
pub const ASIDE: &str = r"(?:\([^()]*\)|(?:±|\+/?-) ?[\d.,]+ ?[%kKM]?|\[\^?\w\]|[*†‡¹²³]+)";

patterns! {
    MEASURE = r"^ *[(\[]?(?:(", SCALE, ") ?)??(", UNIT, r")?[)\]]?$";
    IN_HEADING = r"(?:[(\[,] ?(?:in )?|\bin )(", SCALE, "? ?", UNIT, "|", SCALE, r") ?(?:[)\],]|$)",
        r"|(?:^|[^\d ][ _]|\.\d+ )((?:", SCALE, " ?)?", UNIT, ")$";
    FIGURE = r"^(?:[*_]*|[~≈])([-+]?[\d.,](?:[\d.,'’ ]*[\d.])?(?:[eE][-+]?\d+)?) *(", SCALE, "? ?",
        UNIT, "?)_*((?: *", ASIDE, ")*)$";
    RATIO = r"^[^\w]*[\d.,]+ ?[%x×][^\w]*(?:faster|slower)?$|^(?:[x×±]|\+/?-) ?[\d.,]+$";
    MISSING = r"(?i)^(?:[-?]*|n/?a|nan|#.*[!?]|#n/a)$";
}

/// A heading taken apart: `old (4 copies), K lps`. What it does not say is empty.
#[derive(Clone, Default)]
pub struct Note {
    pub name: String,
    pub copies: Option<Stated>,
    /// Of ten: 3 for `K`.
    pub power: i32,
    pub unit: String,
}

impl Note {
    pub fn of(text: &str) -> Self {
        let found = IN_HEADING.captures(text).filter(|_| text.len() > 1);
        let found = found.and_then(|found| found.get(1).or(found.get(2)));
        let at = found.map_or(0..0, |found| found.range());
        let mut note = Self::measure(&text[at.clone()]).unwrap_or_default();
        let before = text[..at.start].strip_suffix("in ");
        let rest = [before.unwrap_or(&text[..at.start]), &text[at.end..]];
        let heading = phrases::heading(&rest.concat());
        (note.name, note.copies) = (heading.name, heading.copies);
        note
    }

    /// Nothing but a multiplier, a unit or both.
    pub fn measure(text: &str) -> Option<Self> {
        let (found, mut note) = (MEASURE.captures(text)?, Self::default());
        note.power = found.get(1).map_or(0, |scale| match scale.as_str() {
            "G" => 9,
            scale if scale.starts_with(['M', 'm']) || scale.ends_with('6') => 6,
            _ => 3,
        });
        note.unit = found.get(2).map_or("", |unit| unit.as_str()).into();
        Some(note).filter(|note| !note.is_bare())
    }

    pub fn is_bare(&self) -> bool {
        self.power == 0 && self.unit.is_empty()
    }

    /// A cell's `450 K` goes with its column's `lps`, but `450 lps` not with its column's `K`.
    pub fn within(mut self, outer: &Self) -> Self {
        self.power = if self.is_bare() { outer } else { &self }.power;
        self.unit = (if self.unit.is_empty() { outer } else { &self }.unit).clone();
        self.copies = self.copies.or(outer.copies);
        self
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Figure,
    /// A percentage, a factor or an error.
    Ratio,
    Missing,
    Text,
}

pub fn kind(text: &str) -> Kind {
    match text {
        _ if figure(text).is_some() || text.starts_with("+++") => Kind::Figure,
        _ if MISSING.is_match(text) => Kind::Missing,
        _ if RATIO.is_match(text) => Kind::Ratio,
        _ => Kind::Text,
    }
}

pub fn is_figure(text: impl AsRef<str>) -> bool {
    kind(text.as_ref()) == Kind::Figure
}

pub fn is_number(text: impl AsRef<str>) -> bool {
    matches!(kind(text.as_ref()), Kind::Figure | Kind::Ratio)
}

/// A cell's number, and its unit. The note's name is the remark that follows.
pub fn figure(text: &str) -> Option<(Written, Note)> {
    let found = FIGURE.captures(text)?;
    let mut note = Note::measure(&found[2]).unwrap_or_default();
    note.name = found[3].trim().into();
    let in_brackets = Note::measure(&found[3]).filter(|_| note.is_bare());
    Some((Written::parse(&found[1])?, in_brackets.unwrap_or(note)))
}
