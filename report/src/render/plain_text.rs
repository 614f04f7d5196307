//! Plain ASCII of at most 72 columns, which a commit message or a mailing list takes unharmed.

use bootbench_results::escape::inert;

use super::escape;

pub const WIDTH: usize = 72;

#[derive(Default)]
pub struct Mail(pub String);

impl Mail {
    pub fn paragraph(&mut self, text: &str) {
        if !self.0.is_empty() {
            self.0.push('\n');
        }
        self.line(0, text);
    }

    pub fn line(&mut self, indent: usize, text: &str) {
        let hanging = if indent > 0 { indent + 2 } else { 0 };
        self.wrap(&" ".repeat(indent), hanging, text);
    }

    /// A text that goes on below itself, and not below its `lead`.
    pub fn item(&mut self, lead: &str, text: &str) {
        let lead = ascii(lead);
        self.wrap(&lead, lead.len(), text);
    }

    /// A line of a table, which is short enough.
    pub fn verbatim(&mut self, line: &str) {
        self.0 += &format!("{}\n", ascii(line).trim_end());
    }

    pub fn finish(self) -> String {
        inert(&self.0).replace(char::REPLACEMENT_CHARACTER, "?")
    }

    fn wrap(&mut self, first: &str, hanging: usize, text: &str) {
        let rest = " ".repeat(hanging);
        // One column is kept for the guard below.
        let options =
            textwrap::Options::new(WIDTH - 1).word_splitter(textwrap::WordSplitter::NoHyphenation);
        for line in textwrap::wrap(
            &ascii(text),
            options.initial_indent(first).subsequent_indent(&rest),
        ) {
            // Git drops a comment, and ends a message where a patch seems to begin.
            let is_special = ["#", "---", "diff -", "Index: ", "From "]
                .iter()
                .any(|start| line.starts_with(start));
            self.0 += &format!("{}{line}\n", if is_special { " " } else { "" });
        }
    }
}

fn ascii(text: &str) -> String {
    let text = inert(&escape::log_line(text))
        .replace('µ', "u")
        .replace('±', "+/-");
    text.replace(|c: char| !c.is_ascii(), "?")
}
