//! A price list: options down, workloads across, the dearest first.

use serde::Serialize;

use super::changes_brief::{changed, growth, row_name};
use super::document::{Block, Cell, Table, Tone};
use super::plain_text::{Mail, WIDTH};
use crate::changes::Changes;
use crate::compare::Row;
use crate::words::{self, count, some_of};

/// In a terminal. The page and the CSV have all.
const MOST_COLUMNS: usize = 6;
const MAILED_COLUMNS: usize = 4;
const MAILED_WIDTH: usize = 9;
pub const TITLE: &str = "What each option costs";
const CACHES: &str =
    "Counts miss what costs only in the caches, such as a shuffled or a padded layout.";

#[derive(Serialize)]
pub struct Prices {
    pub workloads: Vec<String>,
    pub lines: Vec<(String, Vec<Price>)>,
}

#[derive(Serialize)]
pub struct Price {
    #[serde(flatten)]
    pub cell: Cell,
    /// How strongly a heat map colours it, in percent.
    pub heat: f64,
}

impl Prices {
    /// Of the workloads that differ between the two configurations, the one that differs most first.
    pub fn of(report: &Changes) -> Self {
        let columns = changed(&report.total);
        let mut changes = Vec::from_iter(&report.changes);
        changes.sort_by(|a, b| b.price().total_cmp(&a.price()));
        let named = changes.into_iter().map(|change| {
            (
                change.named.name.trim_start_matches("CONFIG_").to_owned(),
                &change.rows,
            )
        });
        let others = count(report.candidates - report.changes.len(), "other");
        let lines = Vec::from_iter(named.chain([
            (format!("({others})"), &report.rest),
            ("(all)".into(), &report.total),
        ]));
        let all = lines.iter().flat_map(|(_, rows)| changed(rows));
        let largest = all.map(Row::size).fold(f64::MIN_POSITIVE, f64::max);
        let price = |rows: &[Row], column: &Row| match rows.iter().find(|row| row.is_like(column)) {
            Some(row) if row.has_changed() => Price {
                cell: Tone::from(row.verdict).of(growth(row)),
                heat: (8.0 + 32.0 * (row.size() / largest).sqrt()).round(),
            },
            row => Price {
                cell: row
                    .filter(|row| !row.is_undecided())
                    .map_or(Tone::Doubtful.of("?"), |_| Tone::Plain.of(".")),
                heat: 0.0,
            },
        };
        let workload = |row: &&Row| {
            row_name(row)
                + if row.metric.is_sharing() {
                    " (shared)"
                } else {
                    ""
                }
        };
        Self {
            workloads: columns.iter().map(workload).collect(),
            lines: (lines.iter())
                .map(|(name, rows)| {
                    (
                        name.clone(),
                        columns.iter().map(|own| price(rows, own)).collect(),
                    )
                })
                .collect(),
        }
    }

    /// Each is cut to `width`, and numbered so that a legend can spell it out.
    fn titles(&self, columns: usize, width: usize) -> (Vec<String>, String) {
        let shown = || (1..).zip(self.workloads.iter().take(columns));
        let title = |(number, name): (usize, &String)| {
            let case = name.split_once('.').map_or(name.as_str(), |(_, case)| case);
            format!("{number}:{case:.*}", width - 2)
        };
        let legend =
            Vec::from_iter(shown().map(|(number, name)| format!("{number}: {name}"))).join("; ");
        let more = (self.workloads.len() > columns)
            .then(|| format!("; and {} more in the CSV", self.workloads.len() - columns));
        (
            shown().map(title).collect(),
            format!("{legend}{}.", more.unwrap_or_default()),
        )
    }

    pub fn blocks(&self) -> Vec<Block> {
        let (titles, legend) = self.titles(MOST_COLUMNS, 11);
        let titles = Vec::from_iter(titles.iter().map(|title| format!(">{title}")));
        let mut table = Table::new(&Vec::from_iter(
            ["option"]
                .into_iter()
                .chain(titles.iter().map(String::as_str)),
        ));
        for (name, prices) in self.lines.iter().filter(|_| !self.workloads.is_empty()) {
            let cells = prices
                .iter()
                .take(MOST_COLUMNS)
                .map(|price| price.cell.clone());
            table.push([name.clone().into()].into_iter().chain(cells));
        }
        table.section(TITLE, [legend])
    }

    pub fn add_to_mail(&self, mail: &mut Mail) {
        let (titles, legend) = self.titles(MAILED_COLUMNS, MAILED_WIDTH);
        let room = WIDTH - 1 - titles.len() * (MAILED_WIDTH + 1);
        let mut add = |name: &str, cells: Vec<&str>| {
            // A name is never cut, since it is what a reader searches for.
            let is_long = name.len() > room;
            if is_long {
                mail.line(0, name);
            }
            let cells =
                String::from_iter(cells.iter().map(|cell| format!(" {cell:>MAILED_WIDTH$}")));
            mail.verbatim(&format!("{:room$}{cells}", if is_long { "" } else { name }));
        };
        add("option", titles.iter().map(String::as_str).collect());
        for (name, prices) in &self.lines {
            add(
                name,
                prices
                    .iter()
                    .take(MAILED_COLUMNS)
                    .map(|price| price.cell.text.as_str())
                    .collect(),
            );
        }
        mail.paragraph(&legend);
    }
}

/// How to read the list.
pub fn remarks(report: &Changes) -> Vec<String> {
    let place = |id: &String| {
        report
            .order
            .iter()
            .position(|own| own == id)
            .map_or(0, |place| place + 1)
    };
    let culprits = report.changes.iter().map(|change| {
        format!(
            "{} as number {}",
            change.named.name,
            place(&change.named.id)
        )
    });
    let mut remarks = vec![format!(
        "A dot is within {}%, and a question mark is undecided.",
        report.threshold_percent
    )];
    remarks.extend((!report.changes.is_empty()).then(|| {
        let (all, culprits) = (count(report.order.len(), "option"), Vec::from_iter(culprits).join(", "));
        format!("The {all} were set one on top of the other, and each was priced on top of all before it: {culprits}.")
    }));
    for change in report
        .changes
        .iter()
        .filter(|change| !change.alone.is_empty())
    {
        remarks.push(match change.order_matters(report.threshold_percent) {
            Some([row, alone]) => format!(
                "The order matters for {}: {} changes by {} with it there, and by {} with it alone.",
                change.named.name,
                row_name(row),
                words::signed(row.value - row.baseline_value),
                words::signed(alone.value - alone.baseline_value)
            ),
            None => format!("{} costs the same alone.", change.named.name),
        });
    }
    remarks.extend(
        (!report.unrun.is_empty())
            .then(|| format!("No test ran the code of {}.", some_of(&report.unrun))),
    );
    remarks.extend(
        report
            .total
            .iter()
            .any(Row::is_counted)
            .then(|| CACHES.into()),
    );
    remarks
}

/// What follows the list in a terminal or on a page.
pub fn closing(report: &Changes) -> Vec<Block> {
    let mut blocks = vec![Block::Text(remarks(report).join(" "))];
    if let Some(command) = &report.to_time {
        let lead = "To time the dearest on this machine, or on another with --ssh HOST in place of --accel kvm:";
        blocks.extend([Block::Text(lead.into()), Block::Command(command.clone())]);
    }
    blocks
}
