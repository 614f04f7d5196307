//! What a profile says about where a change was made, as a weight for each commit.

use std::collections::BTreeMap;

use bootbench_report::explanation::{Kind, Line, REST, Section};

use super::coverage::in_source;

/// How the belief is shared out before any build: among the commits that touch a changed function,
/// variable or line; among those that touch their files; and among all. The last share bounds what a
/// misleading profile costs, to about two builds.
const OF_CODE: f64 = 0.6;
const OF_FILES: f64 = 0.12;
const OF_ALL: f64 = 0.28;
/// Of each kind, in each section.
const MOST_LINES: usize = 5;
/// Of a cause's function and of its callers, upwards. Any of them may hold the changed code.
const ALONG_A_PATH: [f64; 3] = [1.0, 0.5, 0.15];
/// A shorter line, such as `return 0;`, is in any commit.
const SHORTEST_TEXT: usize = 12;

/// Each with its share of the change.
#[derive(Debug, Default, PartialEq)]
pub struct Hints {
    /// Of functions and variables.
    pub names: BTreeMap<String, f64>,
    /// Of source lines.
    pub texts: BTreeMap<String, f64>,
    pub files: BTreeMap<String, f64>,
}

impl Hints {
    pub fn of(sections: &[Section]) -> Self {
        let mut hints = Self::default();
        for section in sections {
            for (line, share) in largest(section, Kind::Cause) {
                let mut shares = ALONG_A_PATH;
                // A call that came or went is its caller's doing.
                if line.baseline_value == 0.0 || line.value == 0.0 {
                    shares.swap(0, 1);
                }
                (line.name.rsplit(';').zip(shares))
                    .for_each(|(name, own)| hints.add_name(name, share * own));
            }
            for (line, share) in largest(section, Kind::Function) {
                hints.add_name(&line.name, share / 2.0);
            }
            for (line, share) in largest(section, Kind::Shared) {
                let names = line
                    .shared
                    .iter()
                    .flat_map(|shared| shared.variable.iter().chain([&shared.writer]));
                names.for_each(|name| hints.add_name(name, share));
            }
            for (line, share) in largest(section, Kind::SourceLine) {
                let file = line.name.rsplit_once(':').map_or("", |(file, _)| file);
                *hints.files.entry(file.into()).or_default() += share;
                if let Some(text) = line
                    .text
                    .as_ref()
                    .filter(|text| text.len() >= SHORTEST_TEXT)
                {
                    *hints.texts.entry(text.clone()).or_default() += share;
                }
            }
        }
        hints
    }

    fn add_name(&mut self, symbol: &str, share: f64) {
        *self.names.entry(in_source(symbol).into()).or_default() += share;
    }
}

/// The lines of one kind that changed most, each with its share of all that changed.
fn largest(section: &Section, kind: Kind) -> impl Iterator<Item = (&Line, f64)> {
    let changed = move || {
        (section.lines.iter())
            .filter(move |line| line.kind == kind && line.changed && line.name != REST)
    };
    let sum: f64 = changed().map(|line| line.difference.abs()).sum();
    changed()
        .take(MOST_LINES)
        .map(move |line| (line, line.difference.abs() / sum))
}

/// By node, for the changes 1 to `last`. Each hint has its share and the changes that touch it; a hint
/// that many touch says little of each.
pub fn weights(last: usize, of_code: &[(f64, Vec<usize>)], of_files: &[usize]) -> Vec<f64> {
    let mut weights = vec![OF_ALL / last as f64; last + 1];
    let touched = || {
        of_code
            .iter()
            .filter(|(share, nodes)| *share > 0.0 && !nodes.is_empty())
    };
    let sum: f64 = touched().map(|(share, _)| share).sum();
    let groups = touched().map(|(share, nodes)| (OF_CODE * share / sum, &nodes[..]));
    for (belief, nodes) in groups.chain([(OF_FILES, of_files)]) {
        nodes
            .iter()
            .for_each(|&node| weights[node] += belief / nodes.len() as f64);
    }
    weights
}
