//! The code that differs between two commits, by the function that it stands in.

use std::path::Path;

use crate::error::Error;
use crate::git;
use crate::history::{Commit, History};
use crate::outline::{Function, Outline};
use crate::patch::{self, Patch, patches};

/// Each is read from git on both sides. A larger change is a merge, of which some test runs something.
const MOST_FILES: usize = 300;
const OUTSIDE_THE_KERNEL: [&str; 4] = ["Documentation/", "tools/", "samples/", "LICENSES/"];
/// Lines that begin so never become an instruction.
const INERT: [&str; 3] = ["#include", "EXPORT_SYMBOL", "MODULE_"];

/// Lines of code in one place, as one side has them.
#[derive(Clone, Debug, PartialEq)]
pub struct Edit {
    pub path: String,
    /// 0 for the old commit's lines, and 1 for the new one's.
    pub side: usize,
    pub lines: Vec<u32>,
    pub place: Place,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Place {
    Function(Function),
    /// Data, a type or a macro that was there before, or assembly.
    Elsewhere,
    /// A file that steers the build.
    Build,
}

impl History {
    /// Comments and new declarations are no edits. `None` if too many files differ.
    pub fn edits(&self, commits: [&Commit; 2]) -> Result<Option<Vec<Edit>>, Error> {
        let diff = |options: &[&str], paths: &[&str]| {
            let mut diff = self.git();
            diff.args(["--literal-pathspecs", "diff-tree", "-r"])
                .args(options);
            git::text(
                diff.args(commits.map(|commit| &commit.hash))
                    .arg("--")
                    .args(paths),
            )
        };
        let names = diff(&["--name-only", "-z"], &[])?;
        let paths = Vec::from_iter(names.split('\0').filter(|path| kind_of(path).is_some()));
        if paths.len() > MOST_FILES {
            return Ok(None);
        }
        let mut edits = Vec::new();
        let text = match paths.is_empty() {
            true => String::new(),
            false => diff(&patch::OPTIONS, &paths)?,
        };
        for patch in patches(&text) {
            for (side, commit) in commits.into_iter().enumerate() {
                if let Some(text) = self.file(commit, &patch.path)? {
                    edits.extend(on_side(&patch, side, &text));
                }
            }
        }
        Ok(Some(edits))
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    C,
    Assembly,
    Build,
}

fn kind_of(path: &str) -> Option<Kind> {
    let name = Path::new(path).file_name()?.to_str()?;
    match name.rsplit_once('.').map(|(_, ending)| ending) {
        _ if OUTSIDE_THE_KERNEL
            .iter()
            .any(|folder| path.starts_with(folder)) =>
        {
            None
        }
        _ if ["Makefile", "Kbuild", "Kconfig"]
            .iter()
            .any(|own| name.starts_with(own)) =>
        {
            Some(Kind::Build)
        }
        Some("c" | "h") => Some(Kind::C),
        Some("S" | "rs") => Some(Kind::Assembly),
        Some("tbl" | "lds") => Some(Kind::Build),
        _ => None,
    }
}

/// `text` is the file on that side.
fn on_side(patch: &Patch, side: usize, text: &str) -> Vec<Edit> {
    let (kind, outline) = (kind_of(&patch.path), Outline::of(text));
    let mut edits = Vec::<Edit>::new();
    for hunk in &patch.hunks {
        let is_addition = hunk.sides[0].is_empty();
        for &(line, _) in &hunk.sides[side] {
            let code = outline.code_at(line);
            let is_punctuation = code.replace("else", "").chars().all(|c| "{} ".contains(c));
            let is_condition = ["#if", "#el", "#undef"]
                .iter()
                .any(|word| code.starts_with(word));
            let place = match (kind, outline.function_at(line)) {
                _ if is_punctuation || INERT.iter().any(|word| code.starts_with(word)) => continue,
                // A new object file, or a new option, is told by the code that comes with it.
                (Some(Kind::Build), _) if code.starts_with('#') => continue,
                (Some(Kind::Build), _) if is_addition && code.ends_with(".o") => continue,
                (Some(Kind::Build), _) if is_addition && patch.path.contains("Kconfig") => continue,
                (Some(Kind::Build), _) => Place::Build,
                (Some(Kind::C), Some(function)) => Place::Function(function.clone()),
                (Some(Kind::C), None)
                    if is_addition && !is_condition && !outline.is_in_definition(line) =>
                {
                    continue;
                }
                _ => Place::Elsewhere,
            };
            match edits.last_mut().filter(|last| last.place == place) {
                Some(last) => last.lines.push(line),
                None => edits.push(Edit {
                    path: patch.path.clone(),
                    side,
                    lines: vec![line],
                    place,
                }),
            }
        }
    }
    edits
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_and_new_declarations_are_no_edits() {
        let file =
            "#include <a.h>\nint new;\nint old = 2;\nvoid f(void)\n{\n\t/* why */\n\tnew++;\n}\n";
        let diff = "--- a/f.c\n+++ b/f.c\n@@ -0,0 +1,2 @@\n+\n+\n@@ -1 +3 @@\n-\n+\n@@ -3,0 +6,2 @@\n+\n+\n";
        let edits = on_side(&patches(diff)[0], 1, file);
        let function = Function {
            name: "f".into(),
            lines: 4..=8,
        };
        assert_eq!(
            Vec::from_iter(edits.into_iter().map(|edit| (edit.lines, edit.place))),
            [
                (vec![3], Place::Elsewhere),
                (vec![7], Place::Function(function))
            ]
        );
    }
}
