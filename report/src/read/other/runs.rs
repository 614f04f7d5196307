//! Gathers the runs in one file, and decides which are variants and which are repeats.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use bootbench_record::state::{RELEASE, State};

use super::phrases;
use crate::read::Cause;
use crate::read::found::{Catalogue, Contents, Found};
use crate::read::problems::{count, some_of};
use crate::results::{BootResults, Measurement, Problem, ProblemKind};

const MOST_RESULTS: usize = 300_000;
/// Two runs that agree in so many figures are one run, whatever stands above them.
const TELLING_ROWS: usize = 6;

/// Whose results these are, as far as the text says.
#[derive(Clone, Default)]
pub struct Owner {
    pub title: Option<String>,
    pub host: Option<String>,
    /// An option or a size that makes runs unlike.
    pub setting: Option<String>,
    pub version: Option<String>,
    pub state: State,
}

#[derive(Default)]
pub struct Run {
    pub tool: &'static str,
    pub line: u64,
    pub owner: Owner,
    /// The heading of a table's column. It names the variant by itself.
    pub column: Option<String>,
    /// Tells apart runs with equal figures: a time or a process id.
    pub stamp: String,
    pub rows: Vec<Measurement>,
}

impl Run {
    pub fn new(tool: &'static str, line: u64, owner: Owner) -> Self {
        Self {
            tool,
            line,
            owner,
            ..Self::default()
        }
    }

    pub fn set_copies(&mut self, copies: Option<u32>) {
        for row in &mut self.rows {
            row.copies = copies;
        }
    }

    fn digest(&self) -> u64 {
        let mut digest = DefaultHasher::new();
        (&self.stamp, &self.column, &self.owner.host).hash(&mut digest);
        self.owner.state.get(RELEASE).hash(&mut digest);
        if self.rows.len() < TELLING_ROWS {
            self.owner.title.hash(&mut digest);
        }
        for row in &self.rows {
            (&row.test, row.copies, row.value.map(f64::to_bits)).hash(&mut digest);
        }
        digest.finish()
    }
}

/// Title, host, release and setting.
type Marks = [Option<String>; 4];

#[derive(Default)]
pub struct Runs {
    runs: Vec<Run>,
    digests: HashSet<u64>,
    size: usize,
    /// The first lines that each remark is about, and how many there are.
    remarks: BTreeMap<(ProblemKind, String), (Vec<u64>, usize)>,
}

impl Runs {
    pub fn add(&mut self, mut run: Run) {
        if run.rows.is_empty() {
            return;
        }
        if run.column.is_none() && !self.digests.insert(run.digest()) {
            return self.notice(run.line, "a run that is there twice counts once");
        }
        for row in run.rows.iter_mut().filter(|row| row.source.is_empty()) {
            row.source = match &run.owner.version {
                Some(version) => format!("{} {version}", run.tool),
                None => run.tool.into(),
            };
        }
        self.size += run.rows.len();
        run.rows.shrink_to_fit();
        self.runs.push(run);
    }

    pub fn notice(&mut self, line: u64, what: impl Into<String>) {
        self.remark(ProblemKind::Notice, line, what.into());
    }

    /// Results that are there and cannot be read.
    pub fn loss(&mut self, line: u64, what: impl Into<String>) {
        self.remark(ProblemKind::Incomplete, line, what.into());
    }

    fn remark(&mut self, kind: ProblemKind, line: u64, what: String) {
        let (lines, all) = self.remarks.entry((kind, what)).or_default();
        if lines.last() != Some(&line) {
            *all += 1;
            lines.truncate(20);
            lines.push(line);
        }
    }

    pub fn check_size(&self) -> Result<(), Cause> {
        if self.size + self.remarks.len() > MOST_RESULTS {
            let why = format!("it holds over {MOST_RESULTS} results, the limit; split it");
            return Err(Cause::unusable(why));
        }
        Ok(())
    }

    pub fn finish(mut self, catalogue: &Catalogue) -> Result<Contents, Cause> {
        let mut remarks = self.worded_remarks();
        if self.runs.is_empty() {
            return Err(Cause::unusable(match remarks.last() {
                Some(remark) => format!("no result in it can be read: {}", remark.message),
                None => "it holds no results: no bootbench records, results file, report of \
                         UnixBench, AIM9, bonnie++ or cyclictest, or table of their tests. \
                         Unpack an archive first; for a serial log, check console="
                    .into(),
            }));
        }
        self.runs.sort_by_key(|run| run.line);
        let names = names(&self.runs);
        let mut found: Vec<Found> = Vec::new();
        let mut variants: HashMap<String, Variant> = HashMap::new();
        for (mut run, name) in self.runs.into_iter().zip(names) {
            let variant = variants.entry(name.clone()).or_default();
            let number = variant.first_boot_with_room(&run.rows);
            if number == variant.boots.len() {
                variant.boots.push(found.len());
                found.push(Found {
                    name,
                    boot: BootResults::default(),
                    ..Found::default()
                });
            }
            let boot = &mut found[variant.boots[number]].boot;
            for row in &mut run.rows {
                row.better = catalogue.direction(row);
            }
            boot.state.append(&mut run.owner.state);
            boot.measurements.reserve_exact(run.rows.len());
            boot.measurements.append(&mut run.rows);
        }
        let repeated = variants.values().filter(|variant| variant.boots.len() > 1);
        let repeats: usize = repeated.map(|variant| variant.boots.len()).sum();
        if repeats > 0 {
            let message = format!(
                "{} that nothing tells apart count as boots of one variant; \
                 if they differ, put a title above each",
                count(repeats, "run")
            );
            remarks.push(Problem::new(ProblemKind::Notice, message));
        }
        Ok(Contents {
            remarks,
            ..Contents::of_found(found)
        })
    }

    fn worded_remarks(&self) -> Vec<Problem> {
        let word = |((kind, what), (lines, all)): (&(ProblemKind, String), &(Vec<u64>, usize))| {
            let noun = if *all == 1 { "line" } else { "lines" };
            let lines = lines.iter().copied().chain(std::iter::repeat(0)).take(*all);
            Problem::new(*kind, format!("{noun} {}: {what}", some_of(lines)))
        };
        self.remarks.iter().map(word).collect()
    }
}

#[derive(Default)]
struct Variant {
    /// Indices of its boots.
    boots: Vec<usize>,
    /// For each test and copy count, the first boot that may still take it.
    next: HashMap<(String, Option<u32>), usize>,
}

impl Variant {
    /// Runs of different tests or copy counts share a boot; a repeat is the next boot.
    fn first_boot_with_room(&mut self, rows: &[Measurement]) -> usize {
        let keys = rows.iter().map(|row| (row.test.clone(), row.copies));
        let taken = keys.clone().filter_map(|key| self.next.get(&key).copied());
        let number = taken.max().unwrap_or(0);
        self.next.extend(keys.map(|key| (key, number + 1)));
        number
    }
}

/// Each run's variant. It is empty, for the file's name, if all runs of its tool are alike.
fn names(runs: &[Run]) -> Vec<String> {
    let mut last_titles: HashMap<&str, Option<String>> = HashMap::new();
    let mut by_tool: HashMap<&str, HashSet<Marks>> = HashMap::new();
    let mut all_marks = Vec::new();
    for Run {
        tool,
        owner,
        column,
        ..
    } in runs
    {
        // A title holds until the next one.
        let title = last_titles.entry(tool).or_default();
        *title = (owner.title.as_deref().and_then(phrases::name_in)).or(title.take());
        let release = owner.state.get(RELEASE).cloned();
        let marks = [
            title.clone(),
            owner.host.clone(),
            release,
            owner.setting.clone(),
        ];
        if column.is_none() {
            by_tool.entry(tool).or_default().insert(marks.clone());
        }
        all_marks.push(marks);
    }
    let chosen: HashMap<_, _> = (by_tool.iter())
        .map(|(&tool, kinds)| (tool, telling_marks(kinds)))
        .collect();
    let name = |(run, marks): (&Run, Marks)| {
        (run.column.clone()).unwrap_or_else(|| joined(&marks, chosen[run.tool]))
    };
    runs.iter().zip(all_marks).map(name).collect()
}

/// The fewest marks that give each kind of run a name of its own.
fn telling_marks(kinds: &HashSet<Marks>) -> &'static [usize] {
    let choices: [&[usize]; 8] = [&[], &[0], &[1], &[2], &[3], &[0, 1], &[0, 2], &[1, 2]];
    let tells = |choice: &&[usize]| {
        let names: HashSet<_> = kinds.iter().map(|marks| joined(marks, choice)).collect();
        names.len() == kinds.len()
    };
    choices.into_iter().find(tells).unwrap_or(&[0, 1, 2, 3])
}

fn joined(marks: &Marks, choice: &[usize]) -> String {
    let parts: Vec<_> = choice
        .iter()
        .filter_map(|&index| marks[index].as_deref())
        .collect();
    parts.join(" ")
}
