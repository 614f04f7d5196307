//! Takes off what terminals, mail, forums and web pages wrap around a report.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::read::number::pattern;

static DECORATION: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?:\x1b|\^\[|␛)\[[0-?]*[@-~]|\x1b\][^\x07\x1b]*\x07?|\x1b[()][A-Z0-9]|\[[0-9;]+m",
        r"|(?i)\[/?(?:b|i|u|code|quote|color|font|size)(?:=[^\]]*)?\]",
        r"|\*\*|`|[\x00-\x08\x0b-\x1f\x7f\u{feff}\u{200b}]",
    ))
});
/// Quoting, and the time stamps of kernels and CI systems.
static PREFIX: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"^(?: *[A-Z]{0,3}> ?|\[ *\d+\.\d+\] ?",
        r"|\[?(?:\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d(?:[.,]\d+)?Z?\]? )+",
    ))
});
static TAG: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?i)<(/?)(a|b|blockquote|body|br|code|div|em|font|h[1-6]|head|hr|html|i|li|meta|p|pre",
        r"|small|span|strong|style|table|tbody|td|th|thead|title|tr|tt|u|ul)(?:[ \t/][^<>]*)?>",
    ))
});
static QUOTED_BYTE: LazyLock<Regex> = LazyLock::new(|| pattern("=(?:C2=A0|20|09|3D)"));

#[derive(Default)]
pub struct Cleaner {
    /// Inside an HTML table's row, line ends mean nothing.
    in_row: bool,
    is_quoted_printable: bool,
    /// The start of a line that mail broke with `=`.
    unfinished: String,
}

impl Cleaner {
    /// Appends the line to `out`, with the line ends that a reader of the original would see.
    pub fn clean(&mut self, line: &str, out: &mut String) {
        self.is_quoted_printable |= line.contains("quoted-printable") || line.contains("=3D=3D");
        let may_break = self.is_quoted_printable || (70..=76).contains(&line.len());
        let broken = (line.strip_suffix('=')).filter(|start| may_break && !start.ends_with('='));
        if let Some(start) = broken.filter(|_| self.unfinished.len() < 1 << 16) {
            self.is_quoted_printable = true;
            self.unfinished.push_str(start);
            return;
        }
        let whole = std::mem::take(&mut self.unfinished) + line;
        let mut line = Cow::from(whole.as_str());
        if self.is_quoted_printable {
            line = QUOTED_BYTE.replace_all(&whole, |found: &Captures| match &found[0] {
                "=3D" => "=",
                "=09" => "\t",
                _ => " ",
            });
        }
        let line = DECORATION.replace_all(&line, "");
        let line = TAG.replace_all(&line, |tag: &Captures| self.text_for(tag));
        let line = html_escape::decode_html_entities(&line);
        for (index, piece) in line.split('\n').enumerate() {
            if index > 0 {
                out.push('\n');
            }
            let piece = &piece[PREFIX.find(piece).map_or(0, |prefix| prefix.end())..];
            match piece.is_ascii() {
                true => out.push_str(piece),
                false => out.extend(piece.chars().map(plain)),
            }
        }
        out.push(if self.in_row { ' ' } else { '\n' });
    }

    fn text_for(&mut self, tag: &Captures) -> &'static str {
        let opens = tag[1].is_empty();
        match tag[2].to_ascii_lowercase().as_str() {
            "tr" | "table" => {
                let ends_row = std::mem::replace(&mut self.in_row, opens && tag[2].len() == 2);
                if ends_row { "|\n" } else { "\n" }
            }
            "td" | "th" if opens => "| ",
            "br" | "p" | "div" if self.in_row => " ",
            "h1" | "h2" | "h3" | "h4" | "h5" | "h6" if opens => "\n## ",
            "h1" | "h2" | "h3" | "h4" | "h5" | "h6" | "br" | "p" | "div" | "hr" | "li" | "pre"
            | "title" => "\n",
            _ => "",
        }
    }
}

fn plain(c: char) -> char {
    match c {
        '\t' => c,
        '│' | '┃' | '║' | '｜' => '|',
        '−' | '–' | '—' | '‑' => '-',
        '（' => '(',
        '）' => ')',
        '：' => ':',
        '“' | '”' => '"',
        c if c.is_whitespace() => ' ',
        c => c,
    }
}
