//! Which line of which source file each of a kernel's instructions came from, and the form in which
//! a run folder keeps that.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs::{self, File};
use std::io::{self, BufWriter};
use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;

use bootbench_record::profile::{SourceLine, SourceLines};
use flate2::Compression;
use flate2::write::GzEncoder;
use serde::{Deserialize, Serialize};

use crate::compression::{Allowance, LARGEST_TEXT};

const FORMAT: u32 = 1;
/// Unpacked.
const LARGEST_STORED: u64 = 1 << 30;
/// Every kernel has one of C and one of assembly among these. What stands before them in a path leads
/// to the tree, and the compiler and the assembler may spell that differently.
const KNOWN_FILES: [&str; 4] = [
    "init/main.c",
    "arch/x86/entry/entry_64.S",
    "arch/arm64/kernel/entry.S",
    "arch/arm/kernel/entry-common.S",
];
const SOURCE_ENDINGS: [&str; 4] = [".c", ".h", ".S", ".rs"];
/// A line with less than this share of the kernel's work is left out of a profile.
const LEAST_SHARE: f64 = 1e-5;
const LONGEST_TEXT: usize = 100;

/// A distance from `_stext`, and the index of the file and the line that hold from there to the next
/// row. Line 0 is no line.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Row(pub u32, pub u32, pub u32);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LineTable {
    format: u32,
    /// Relative to the kernel's tree.
    files: Vec<String>,
    rows: Vec<Row>,
    /// The tree as the compiler saw it, from the folder of the build.
    #[serde(skip)]
    root: PathBuf,
    /// The tree on this machine, and when the kernel was linked from it.
    sources: Option<(PathBuf, SystemTime)>,
}

impl LineTable {
    /// `paths` are the compiler's.
    pub(super) fn new(paths: Vec<String>, mut rows: Vec<Row>) -> Self {
        // Where one file's code ends and the next one's begins, the beginning holds.
        rows.sort_unstable_by_key(|&Row(offset, file, line)| (offset, line == 0, file, line));
        rows.dedup_by_key(|&mut Row(offset, ..)| offset);
        rows.dedup_by_key(|&mut Row(_, file, line)| (file, line));
        let paths: Vec<_> = paths.iter().map(|path| simplified(path)).collect();
        let root_of = |known: &str| {
            let ending = paths.iter().filter(|path| path.ends_with(known));
            let path = ending.min_by_key(|path| path.components().count())?;
            path.ancestors().nth(known.split('/').count())
        };
        let mut roots: Vec<_> = KNOWN_FILES.into_iter().filter_map(root_of).collect();
        let root = roots
            .first()
            .copied()
            .map(PathBuf::from)
            .unwrap_or_default();
        roots.sort_by_key(|root| std::cmp::Reverse(root.components().count()));
        let relative = |path: &PathBuf| {
            let inside = roots.iter().find_map(|root| path.strip_prefix(root).ok());
            inside.unwrap_or(path).display().to_string()
        };
        Self {
            format: FORMAT,
            files: paths.iter().map(relative).collect(),
            rows,
            root,
            sources: None,
        }
    }

    /// `folder` holds the `vmlinux`. It is the tree itself, or that of `make O=`.
    pub(super) fn find_sources(&mut self, folder: &Path, linked: SystemTime) {
        let trees = [
            folder.into(),
            folder.join("source"),
            folder.join(&self.root),
        ];
        let mut trees = trees.into_iter().flat_map(fs::canonicalize);
        let tree = trees.find(|tree| tree.join(KNOWN_FILES[0]).is_file());
        self.sources = tree
            .filter(|tree| tree.to_str().is_some())
            .zip(Some(linked));
    }

    /// `by_offset` holds how often each instruction ran, by its distance from `_stext`.
    pub fn lines(&self, by_offset: &HashMap<u64, i128>) -> SourceLines {
        let mut sums = BTreeMap::<_, BTreeMap<_, i128>>::new();
        for (&offset, count) in by_offset {
            if let Some((file, line)) = self.line_at(offset) {
                *sums.entry(file).or_default().entry(line).or_default() += count;
            }
        }
        let least = (by_offset.values().sum::<i128>() as f64 * LEAST_SHARE).max(1.0);
        let of_file = |(file, mut counts): (&str, BTreeMap<u32, i128>)| {
            counts.retain(|_, count| *count as f64 >= least);
            counts.first_key_value()?;
            let source = self.source(file).unwrap_or_default();
            let source = String::from_utf8_lossy(&source);
            let texts: Vec<_> = source.lines().collect();
            let line = |(number, count): (u32, i128)| {
                let words = texts
                    .get(number as usize - 1)
                    .map(|text| text.split_whitespace());
                let text = Vec::from_iter(words.into_iter().flatten()).join(" ");
                let count = u64::try_from(count).unwrap_or(u64::MAX);
                SourceLine(number, count, format!("{text:.LONGEST_TEXT$}"))
            };
            Some((file.into(), counts.into_iter().map(line).collect()))
        };
        sums.into_iter().filter_map(of_file).collect()
    }

    /// By file, the lines that have instructions of their own. A file that the build left out is absent.
    /// One that only calls inline functions has none.
    pub fn lines_with_code(&self, files: &[&str]) -> HashMap<String, BTreeSet<u32>> {
        let wanted = Vec::from_iter(self.files.iter().map(|file| files.contains(&&**file)));
        let built = self
            .files
            .iter()
            .filter(|file| files.contains(&file.as_str()));
        let mut found = HashMap::from_iter(built.map(|file| (file.clone(), BTreeSet::new())));
        for &Row(_, file, line) in &self.rows {
            if line > 0 && wanted.get(file as usize) == Some(&true) {
                found
                    .entry(self.files[file as usize].clone())
                    .or_default()
                    .insert(line);
            }
        }
        found
    }

    fn line_at(&self, offset: u64) -> Option<(&str, u32)> {
        let after = (self.rows).partition_point(|&Row(start, ..)| u64::from(start) <= offset);
        let &Row(_, file, line) = self.rows.get(after.checked_sub(1)?)?;
        Some((self.files.get(file as usize)?.as_str(), line)).filter(|_| line > 0)
    }

    /// `None` for a file that has changed since the build, and for any but a source file in the tree.
    fn source(&self, file: &str) -> Option<Vec<u8>> {
        let (tree, linked) = self.sources.as_ref()?;
        let is_inside =
            (Path::new(file).components()).all(|part| matches!(part, Component::Normal(_)));
        let is_source = SOURCE_ENDINGS.iter().any(|ending| file.ends_with(ending));
        let path = Some(tree.join(file)).filter(|path| is_inside && is_source && path.is_file())?;
        let mut opened = File::open(path).ok()?;
        (opened.metadata().ok()?.modified().ok()? <= *linked).then_some(())?;
        Allowance::of(LARGEST_TEXT).read(&mut opened).ok()
    }

    /// JSON in gzip.
    pub fn stored(&self) -> io::Result<Vec<u8>> {
        let mut writer = BufWriter::new(GzEncoder::new(Vec::new(), Compression::fast()));
        serde_json::to_writer(&mut writer, self)?;
        writer.into_inner()?.finish()
    }

    pub fn from_stored(bytes: &[u8]) -> io::Result<Self> {
        let table: Self = serde_json::from_slice(&Allowance::of(LARGEST_STORED).unpack(bytes)?)?;
        match table.format {
            FORMAT => Ok(table),
            other => Err(io::Error::other(format!(
                "it has format {other}, and this bootbench reads format {FORMAT}"
            ))),
        }
    }
}

/// Without `.`, and without a `..` that follows a folder.
fn simplified(path: &str) -> PathBuf {
    let mut simple = PathBuf::new();
    for part in Path::new(path).components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if simple.file_name().is_some() => drop(simple.pop()),
            part => simple.push(part),
        }
    }
    simple
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn table(paths: &[&str], rows: &[Row]) -> LineTable {
        LineTable::new(paths.iter().map(|&path| path.into()).collect(), rows.into())
    }

    #[test]
    fn paths_are_relative_to_the_tree_wherever_it_was_built() {
        let expected = ["init/main.c", "include/linux/fs.h", "include/generated/x.h"];
        for root in ["", "./", "../", "/home/a b/linux/", "../../linux/"] {
            let [main, header] =
                ["init/main.c", "fs/../include/linux/fs.h"].map(|it| format!("{root}{it}"));
            assert_eq!(
                table(&[&main, &header, "./include/generated/x.h"], &[]).files,
                expected
            );
        }
        let mixed = table(&["init/main.c", "/build/arch/x86/entry/entry_64.S"], &[]);
        assert_eq!(mixed.files[1], "arch/x86/entry/entry_64.S");
    }

    #[test]
    fn a_file_that_only_calls_inline_functions_is_built_and_has_no_lines() {
        let table = table(&["thin.c", "inline.h"], &[Row(0, 1, 7)]);
        let found = table.lines_with_code(&["thin.c", "inline.h", "driver.c"]);
        let expected = [
            ("thin.c".into(), [].into()),
            ("inline.h".into(), [7].into()),
        ];
        assert_eq!(found, expected.into());
    }

    #[test]
    fn a_line_has_its_text_until_its_file_changes() {
        let tree = tempfile::tempdir().unwrap();
        let main = tree.path().join(KNOWN_FILES[0]);
        fs::create_dir(main.parent().unwrap()).unwrap();
        fs::write(&main, "one\n\t two  words\r\n").unwrap();
        let rows = [Row(8, 0, 0), Row(0, 0, 2), Row(20, 0, 0), Row(8, 0, 9)];
        let mut table = table(&KNOWN_FILES[..1], &rows);
        let written = fs::metadata(&main).unwrap().modified().unwrap();
        let counts = HashMap::from([(0, 5), (7, 5), (8, 3), (20, 4)]);
        for (linked, text) in [
            (written, "two words"),
            (written - Duration::from_secs(1), ""),
        ] {
            table.find_sources(tree.path(), linked);
            let stored = LineTable::from_stored(&table.stored().unwrap()).unwrap();
            let expected = [
                SourceLine(2, 10, text.into()),
                SourceLine(9, 3, String::new()),
            ];
            assert_eq!(stored.lines(&counts)[KNOWN_FILES[0]], expected);
        }
    }
}
