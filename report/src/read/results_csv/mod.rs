//! The results CSV, also as a spreadsheet saves it.

mod layout;

use std::collections::HashMap;
use std::io::BufRead;

use bootbench_record::catalogue::Better;
use bootbench_record::outcome::Status;

pub use self::layout::delimiter;
use self::layout::is_header;
use super::Cause;
use super::found::{Catalogue, Found};
use super::number::{Notation, Written};
use super::problems::of_boot;
use crate::listing::csv::{FORMAT, STATE_COLUMNS};
use crate::listing::text::from_cell;
use crate::results::{BootResults, Measurement};

const MOST_ROWS: usize = 2_000_000;

struct Columns(HashMap<String, usize>, usize);

impl Columns {
    fn of(header: &csv::StringRecord) -> Result<Self, String> {
        let mut places = HashMap::new();
        for (place, name) in header.iter().enumerate() {
            let name = name.trim_start_matches(['#', ' ']).to_lowercase();
            let name = name.replace(' ', "_");
            // Without its variants, the file's boots would all be pooled.
            if let Some(before) = name.strip_suffix("variant")
                && before.contains(|c: char| !c.is_alphanumeric() && c != '_')
                && place == 0
            {
                return Err(format!(
                    "`{before}` stands before the header; remove it, here and before each row"
                ));
            }
            if !name.is_empty() && places.insert(name.clone(), place).is_some() {
                return Err(format!("two columns are called `{name}`; remove one"));
            }
        }
        if places.contains_key("baseline_value") {
            return Err("this is a comparison, which holds no boots; \
                        give what `bootbench collect --format csv` writes"
                .into());
        }
        Ok(Self(places, header.len()))
    }

    fn check_width(&self, cells: &csv::StringRecord) -> Result<(), String> {
        let needed = [
            "variant", "boot", "test", "copies", "value", "unit", "status",
        ];
        let mut places = needed.iter().filter_map(|&name| self.0.get(name));
        let spills = cells.iter().skip(self.1).any(|cell| !cell.is_empty());
        if spills || places.any(|&place| place >= cells.len()) {
            return Err(format!(
                "the row has {} cells and the header {}; \
                 check for a cut line, or a comma that needs quotes",
                cells.len(),
                self.1
            ));
        }
        Ok(())
    }
}

struct Row<'a> {
    columns: &'a Columns,
    cells: &'a csv::StringRecord,
}

impl Row<'_> {
    fn raw(&self, column: &str) -> Option<&str> {
        let cell = self.cells.get(*self.columns.0.get(column)?)?;
        Some(cell).filter(|cell| !cell.is_empty())
    }

    fn text(&self, column: &str) -> Option<String> {
        self.raw(column).map(from_cell)
    }

    /// A spreadsheet or a data frame may have turned 4 into 4.0.
    fn whole(&self, column: &str) -> Result<Option<u32>, String> {
        let parse = |cell: &str| {
            let (whole, zeros) = cell.split_once(['.', ',']).unwrap_or((cell, ""));
            let number = whole
                .parse()
                .ok()
                .filter(|_| ["", "0", "00"].contains(&zeros));
            number.ok_or_else(|| format!("`{cell}` in column `{column}` is no whole number"))
        };
        self.raw(column).map(parse).transpose()
    }

    fn boot(&self) -> Result<Found, String> {
        let name = self.text("variant");
        if name.is_none() && self.columns.0.contains_key("variant") {
            return Err("the row names no variant; fill in every row".into());
        }
        let flags = self.raw("guest").unwrap_or_default();
        let state = STATE_COLUMNS.iter();
        let state = state.filter_map(|&(column, key)| Some((key.into(), self.text(column)?)));
        let boot = BootResults {
            number: self.whole("boot").ok().flatten().unwrap_or(0),
            id: self.text("boot_id"),
            position: self.whole("position")?,
            first_look: self.whole("first_look")?,
            machine: self.text("machine"),
            accel: self.text("accel"),
            guest_hash: self.text("guest_hash"),
            kernel_hash: self.text("kernel_hash"),
            unoptimised: flags.contains("unoptimised"),
            hosted: flags.contains("hosted"),
            failure: self.text("boot_failure"),
            unmet: self.text("unmet_expectations"),
            state: state.collect(),
            ..BootResults::default()
        };
        Ok(Found {
            name: name.unwrap_or_default(),
            problems: of_boot(&boot, None).collect(),
            boot,
            ..Found::default()
        })
    }

    fn measurement(&self, catalogue: &Catalogue) -> Result<(Measurement, Option<Written>), String> {
        if let Some(format) = self.whole("format")?.filter(|&format| format != FORMAT) {
            return Err(format!(
                "it has format {format}, and this bootbench reads format {FORMAT}; \
                 upgrade bootbench"
            ));
        }
        let test = self.text("test").ok_or("the row names no test")?;
        let status = match self.raw("status") {
            Some(status) => (status.to_lowercase().parse()).map_err(|error| format!("{error}"))?,
            None => Status::Ok,
        };
        let value = match (status, self.raw("value")) {
            (Status::Ok, Some(cell)) => Some(
                Written::parse(cell)
                    .ok_or_else(|| format!("the value `{cell}` is not a finite number"))?,
            ),
            (Status::Ok, None) => {
                return Err("the value is empty; give one, or a status that says why not".into());
            }
            (_, _) => None,
        };
        let copies = self.whole("copies")?;
        if copies == Some(0) {
            return Err("`copies` is 0; leave it empty if the count is unknown".into());
        }
        let mut row = Measurement::bare(&test, copies, status);
        let listed = catalogue.get(&test).map(|test| test.label.clone());
        row.label = self.text("label").or(listed).unwrap_or(test);
        row.unit = self.text("unit").unwrap_or_default();
        row.source = self.text("source").unwrap_or_default();
        row.revision = self.whole("revision")?;
        row.reason = self.text("reason");
        row.better = match self.raw("better").map(str::to_lowercase).as_deref() {
            Some("higher") => Some(Better::Higher),
            Some("lower") => Some(Better::Lower),
            Some(other) => return Err(format!("`better` is `{other}`; write higher or lower")),
            None => catalogue.direction(&row),
        };
        Ok((row, value))
    }
}

/// Boot, test and copy count.
type RowKey = (usize, String, Option<u32>);

#[derive(Default)]
struct Table {
    found: Vec<Found>,
    /// Boots and rows since the last header: files that were joined each count boots from 1.
    boots: HashMap<[Option<String>; 4], usize>,
    rows: HashMap<RowKey, (u64, Option<Written>)>,
    /// Line, boot, row and value. Values are read last, when their notation is known.
    values: Vec<(u64, usize, usize, Written)>,
    size: usize,
}

impl Table {
    fn add(&mut self, line: u64, cells: &Row, catalogue: &Catalogue) -> Result<(), String> {
        cells.columns.check_width(cells.cells)?;
        let (row, value) = cells.measurement(catalogue)?;
        let key = ["variant", "boot", "boot_id", "machine"].map(|column| cells.text(column));
        let boot = *self.boots.entry(key).or_insert(self.found.len());
        if boot == self.found.len() {
            self.found.push(cells.boot()?);
        }
        match self
            .rows
            .insert((boot, row.test.clone(), row.copies), (line, value))
        {
            Some((_, earlier)) if earlier == value => return Ok(()),
            Some((earlier, _)) => {
                return Err(format!(
                    "line {earlier} has another result for {} in the same variant, boot and copy \
                     count; give each boot its own number",
                    row.test
                ));
            }
            None => self.size += 1,
        }
        if self.size > MOST_ROWS {
            return Err(format!("it has over {MOST_ROWS} rows; split it"));
        }
        let rows = &mut self.found[boot].boot.measurements;
        self.values
            .extend(value.map(|value| (line, boot, rows.len(), value)));
        rows.push(row);
        Ok(())
    }
}

pub fn read(text: impl BufRead, delimiter: u8, catalogue: &Catalogue) -> Result<Vec<Found>, Cause> {
    let reader = csv::ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .from_reader(layout::tables(text, delimiter));
    let (mut table, mut columns) = (Table::default(), None);
    for record in reader.into_records() {
        let record = record.map_err(std::io::Error::from)?;
        let line = record.position().map_or(0, csv::Position::line);
        let cells: csv::StringRecord = record.iter().map(trim).collect();
        let located = |why| Cause::Line(line, why);
        if is_header(cells.iter()) {
            columns = Some(Columns::of(&cells).map_err(located)?);
            table.boots.clear();
        } else if let Some(columns) = columns.as_ref().filter(|_| holds_data(&cells)) {
            let cells = &cells;
            (table.add(line, &Row { columns, cells }, catalogue)).map_err(located)?;
        }
    }
    let mut notation = Notation::between(delimiter.into());
    for &(.., value) in &table.values {
        notation.observe(value);
    }
    for (line, boot, row, value) in table.values {
        let value = notation
            .value(value)
            .map_err(|why| Cause::Line(line, why))?;
        table.found[boot].boot.measurements[row].value = Some(value);
    }
    if table.found.is_empty() {
        return Err(Cause::unusable("it has a header and no rows"));
    }
    Ok(table.found)
}

fn trim(cell: &str) -> &str {
    cell.trim_matches(|c: char| c.is_whitespace() || "\u{feff}\u{1a}".contains(c))
}

/// Not an empty row, a comment, a code fence or the rule under a header.
fn holds_data(cells: &csv::StringRecord) -> bool {
    let is_comment = cells.get(0).is_some_and(|first| first.starts_with('#'))
        && cells.iter().skip(3).all(str::is_empty);
    !is_comment && cells.as_slice().contains(char::is_alphanumeric)
}
