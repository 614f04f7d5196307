//! A price list: options or switches down, workloads across, the dearest first.

use std::collections::HashMap;

use bootbench_record::catalogue::family;
use serde::Serialize;

use super::document::{Block, Cell, Table, Tone};
use super::plain_text::{Mail, WIDTH};
use crate::compare::{Metric, Verdict};
use crate::group;
use crate::words::distinct;

/// In a terminal. The page and the CSV have all.
const MOST_COLUMNS: usize = 6;
const TITLE_WIDTH: usize = 11;
const MAILED_COLUMNS: usize = 4;
const MAILED_WIDTH: usize = 9;
pub const CACHES: &str =
    "Counts miss what costs only in the caches, such as a shuffled or a padded layout.";

/// What one line of the list does to one workload.
pub struct Figure<'a> {
    pub metric: &'a Metric,
    pub verdict: Verdict,
    /// On one scale for all units.
    pub size: f64,
    pub text: String,
}

#[derive(Serialize)]
pub struct Prices {
    /// What a line is of: `option` or `switch`.
    pub kind: &'static str,
    /// Those that anything changed, the one that changed most first.
    pub workloads: Vec<String>,
    pub lines: Vec<(String, Vec<Price>)>,
}

#[derive(Serialize)]
pub struct Price {
    #[serde(flatten)]
    pub cell: Cell,
    /// How strongly a heat map colours it, in percent.
    pub heat: f64,
    /// 0 unless it changed.
    #[serde(skip)]
    size: f64,
}

impl Figure<'_> {
    fn workload(&self) -> String {
        match self.metric.is_sharing() {
            true => format!("{} (shared)", self.metric.test),
            false => self.metric.name(),
        }
    }
}

impl Prices {
    pub fn new(kind: &'static str, lines: &[(String, Vec<Figure>)]) -> Self {
        let figures = lines.iter().flat_map(|(_, figures)| figures);
        let mut changed = Vec::from_iter(figures.filter(|figure| figure.verdict.is_change()));
        let is_gain = |figure: &Figure| figure.verdict == Verdict::Faster;
        changed.sort_by(|a, b| (is_gain(a).cmp(&is_gain(b))).then(b.size.total_cmp(&a.size)));
        let workloads = distinct(changed.iter().map(|figure| figure.workload()));
        let largest = (changed.iter().map(|figure| figure.size)).fold(f64::MIN_POSITIVE, f64::max);
        let price = |figure: Option<&&Figure>| {
            let (cell, size) = match figure {
                Some(own) if own.verdict.is_change() => {
                    (Tone::from(own.verdict).of(&own.text), own.size)
                }
                Some(own) if own.verdict == Verdict::Same => (Tone::Plain.of("."), 0.0),
                _ => (Tone::Doubtful.of("?"), 0.0),
            };
            let heat = (size > 0.0).then(|| (8.0 + 32.0 * (size / largest).sqrt()).round());
            let heat = heat.unwrap_or(0.0);
            Price { cell, heat, size }
        };
        let line = |(name, figures): &(String, Vec<Figure>)| {
            let own: HashMap<_, _> = figures.iter().map(|own| (own.workload(), own)).collect();
            let prices = workloads.iter().map(|workload| price(own.get(workload)));
            (name.clone(), prices.collect())
        };
        Self {
            kind,
            lines: lines.iter().map(line).collect(),
            workloads,
        }
    }

    pub fn title(&self) -> String {
        format!("What each {} costs", self.kind)
    }

    /// At most `most`: the largest change of each family, then that of each line, then the next largest.
    fn columns(&self, most: usize) -> Vec<usize> {
        let all = 0..self.workloads.len();
        let by_family = group::in_order(all.clone().map(|at| (family(&self.workloads[at]), at)));
        let of_families = by_family.iter().map(|columns| columns[0]).take(most / 2);
        let of_lines = self.lines.iter().filter_map(|(_, prices)| peak(prices));
        let mut chosen = Vec::new();
        for column in of_families.chain(of_lines).chain(all) {
            if chosen.len() < most && !chosen.contains(&column) {
                chosen.push(column);
            }
        }
        chosen.sort_unstable();
        chosen
    }

    /// Each is cut to `width`, and numbered so that the legend can spell it out.
    fn titles(&self, columns: &[usize], width: usize) -> Vec<String> {
        let title = |(number, &column): (usize, &usize)| {
            let name = self.workloads[column].as_str();
            let case = name.split_once('.').map_or(name, |(_, case)| case);
            format!("{number}:{case:.*}", width - 2)
        };
        (1..).zip(columns).map(title).collect()
    }

    /// Also names each line's largest change, where no column shows it.
    fn legend(&self, columns: &[usize]) -> String {
        let named = |(number, &at): (usize, &usize)| format!("{number}: {}", self.workloads[at]);
        let mut parts = Vec::from_iter((1..).zip(columns).map(named));
        let more = self.workloads.len() - columns.len();
        parts.extend((more > 0).then(|| format!("and {more} more in the CSV")));
        let hidden = self.lines.iter().filter_map(|(name, prices)| {
            let at = peak(prices).filter(|at| !columns.contains(at))?;
            Some(format!(
                "{name} {} in {}",
                prices[at].cell.text, self.workloads[at]
            ))
        });
        let hidden = Vec::from_iter(hidden).join("; ");
        match hidden.is_empty() {
            true => format!("{}.", parts.join("; ")),
            false => format!("{}. The largest of those: {hidden}.", parts.join("; ")),
        }
    }

    /// Nothing if no workload changed.
    pub fn blocks(&self) -> Vec<Block> {
        let columns = self.columns(MOST_COLUMNS);
        let titles = self.titles(&columns, TITLE_WIDTH).into_iter();
        let titles = Vec::from_iter(titles.map(|title| format!(">{title}")));
        let titles = [self.kind]
            .into_iter()
            .chain(titles.iter().map(String::as_str));
        let mut table = Table::new(&Vec::from_iter(titles));
        for (name, prices) in self.lines.iter().filter(|_| !columns.is_empty()) {
            let cells = columns.iter().map(|&at| prices[at].cell.clone());
            table.push([name.clone().into()].into_iter().chain(cells));
        }
        table.section(self.title(), [self.legend(&columns)])
    }

    pub fn add_to_mail(&self, mail: &mut Mail) {
        let columns = self.columns(MAILED_COLUMNS);
        let room = WIDTH - 1 - columns.len() * (MAILED_WIDTH + 1);
        let mut add = |name: &str, cells: Vec<String>| {
            // A name is never cut, since it is what a reader searches for.
            let is_long = name.len() > room;
            if is_long {
                mail.line(0, name);
            }
            let cells =
                String::from_iter(cells.iter().map(|cell| format!(" {cell:>MAILED_WIDTH$}")));
            mail.verbatim(&format!("{:room$}{cells}", if is_long { "" } else { name }));
        };
        add(self.kind, self.titles(&columns, MAILED_WIDTH));
        for (name, prices) in &self.lines {
            let cells = columns.iter().map(|&at| prices[at].cell.text.clone());
            add(name, cells.collect());
        }
        mail.paragraph(&self.legend(&columns));
    }
}

/// The column of a line's largest change.
fn peak(prices: &[Price]) -> Option<usize> {
    let changed = (0..prices.len()).filter(|&at| prices[at].size > 0.0);
    changed.max_by(|&a, &b| prices[a].size.total_cmp(&prices[b].size))
}

pub fn marks(threshold_percent: f64) -> String {
    format!("A dot is within {threshold_percent}%, and a question mark is undecided.")
}

pub const TO_TIME: &str =
    "To time the dearest on this machine, or on another with --ssh HOST in place of --accel kvm:";

/// What follows the list in a terminal or on a page.
pub fn closing(caption: String, to_time: Option<String>) -> Vec<Block> {
    let mut blocks = Vec::from_iter((!caption.is_empty()).then_some(Block::Text(caption)));
    if let Some(command) = to_time {
        blocks.extend([Block::Text(TO_TIME.into()), Block::Command(command)]);
    }
    blocks
}
