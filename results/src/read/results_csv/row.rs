//! What the cells of one row of a results CSV say.

use std::collections::BTreeMap;

use bootbench_record::catalogue::Better;
use bootbench_record::draws::{Draws, Spelling};
use bootbench_record::measurement::{Noise, Status};
use bootbench_record::state::{CPUS_ONLINE, CPUS_PRESENT, MEMORY};

use crate::escape::{from_cell, pairs_from_cell};
use crate::model::{BootResults, Measurement};
use crate::problem::{Problem, ProblemKind, Subject};
use crate::read::found::{Catalogue, Found};
use crate::read::limits::{self, MOST_COLUMNS};
use crate::read::number::Written;
use crate::read::problems::of_boot;
use crate::write::csv::{DRAW_COLUMNS, FORMAT, STATE_COLUMNS};

pub struct Columns(BTreeMap<String, usize>, usize);

impl Columns {
    pub fn of(header: &csv::StringRecord) -> Result<Self, String> {
        limits::check(header.len(), MOST_COLUMNS, "columns")?;
        let mut places = BTreeMap::new();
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

    pub fn check_width(&self, cells: &csv::StringRecord) -> Result<(), String> {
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

pub struct Row<'a> {
    pub columns: &'a Columns,
    pub cells: &'a csv::StringRecord,
}

impl Row<'_> {
    fn raw(&self, column: &str) -> Option<&str> {
        let cell = self.cells.get(*self.columns.0.get(column)?)?;
        Some(cell).filter(|cell| !cell.is_empty())
    }

    pub fn text(&self, column: &str) -> Option<String> {
        self.raw(column).map(from_cell)
    }

    pub fn pairs(&self, column: &str) -> impl Iterator<Item = (String, String)> {
        pairs_from_cell(self.raw(column).unwrap_or_default())
    }

    pub fn problems(&self) -> impl Iterator<Item = Problem> {
        self.pairs("problems").filter_map(|(name, message)| {
            let (kind, _) = ProblemKind::NAMED
                .iter()
                .find(|(_, known)| *known == name)?;
            Some(Problem::new(*kind, Subject::Run, message))
        })
    }

    /// A count that a spreadsheet may have grouped or given decimals: `1,234`, `1.234,00`.
    fn count(&self, column: &str) -> Result<Option<u64>, String> {
        let parse = |cell: &str| {
            let decimals = [".0", ",0", ".00", ",00"].iter();
            let whole = decimals.fold(cell, |cell, zeros| cell.strip_suffix(zeros).unwrap_or(cell));
            let mut groups = whole.split(|c: char| c.is_whitespace() || ".,'’".contains(c));
            let digits: String = groups.clone().collect();
            let is_grouped = groups.next().is_some() && groups.all(|group| group.len() == 3);
            let count = digits.parse().ok().filter(|_| is_grouped);
            count.ok_or_else(|| format!("`{cell}` in column `{column}` is no whole number"))
        };
        self.raw(column).map(parse).transpose()
    }

    fn noise(&self) -> Result<Option<Noise>, String> {
        let (steal_us, others_us) = (self.count("steal_us")?, self.count("others_us")?);
        Ok(self.count("wall_us")?.map(|wall_us| Noise {
            wall_us,
            steal_us,
            others_us,
            ..Noise::default()
        }))
    }

    fn draws(&self) -> Result<Option<Draws>, String> {
        let [
            count,
            spread_ppm,
            operations,
            untimed,
            thunks,
            copies,
            bytes,
            slob,
            refills,
        ] = DRAW_COLUMNS.map(|column| self.count(column));
        let Some(count) = count? else {
            return Ok(None);
        };
        let (Ok(count @ 1..), Some(spread_ppm)) = (u32::try_from(count), spread_ppm?) else {
            return Err("`draws` must be 1 or more, and needs `draw_spread_ppm` beside it".into());
        };
        let spelling = match (thunks?, copies?, bytes?) {
            (Some(thunks), Some(copy_instructions), Some(copied_bytes)) => Some(Spelling {
                thunks,
                copy_instructions,
                copied_bytes,
                slob_instructions: slob?.unwrap_or(0),
                refill_instructions: refills?.unwrap_or(0),
            }),
            _ => None,
        };
        Ok(Some(Draws {
            count,
            spread_ppm,
            operations: operations?.unwrap_or(0),
            untimed: untimed?.unwrap_or(0),
            spelling,
        }))
    }

    /// A ratio near 1, so any mark in it is the decimal one.
    fn spread(&self) -> Result<Option<f64>, String> {
        let parse = |cell: &str| {
            let spread = cell.replace(',', ".").parse().ok();
            let spread = spread.filter(|spread: &f64| spread.is_finite());
            spread.ok_or_else(|| format!("`{cell}` in column `sample_spread` is no number"))
        };
        self.raw("sample_spread").map(parse).transpose()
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

    pub fn has_no_boot_number(&self) -> bool {
        !matches!(self.whole("boot"), Ok(Some(_)))
    }

    pub fn boot(&self) -> Result<Found, String> {
        let name = self.text("variant");
        if name.is_none() && self.columns.0.contains_key("variant") {
            return Err("the row names no variant; fill in every row".into());
        }
        let flags = self.raw("guest").unwrap_or_default();
        let state = STATE_COLUMNS.iter();
        let state = state.filter_map(|&(column, key)| {
            let count = [CPUS_PRESENT, CPUS_ONLINE, MEMORY]
                .contains(&key)
                .then(|| self.count(column));
            let count = count.and_then(|count| Some(count.ok()??.to_string()));
            Some((key.into(), count.or_else(|| self.text(column))?))
        });
        let boot = BootResults {
            number: self.whole("boot").ok().flatten().unwrap_or(0),
            id: self.text("boot_id"),
            block: self.whole("block")?,
            turns: self.text("turns"),
            position: self.whole("position")?,
            first_look: self.whole("first_look")?,
            machine: self.text("machine"),
            accel: self.text("accel").map(Into::into),
            emulator: self.text("emulator"),
            guest_hash: self.text("guest_hash"),
            kernel_hash: self.text("kernel_hash"),
            unoptimised: flags.contains("unoptimised"),
            hosted: flags.contains("hosted"),
            accepted: flags.contains("accepted"),
            date: self.text("date"),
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

    pub fn measurement(
        &self,
        catalogue: &Catalogue,
    ) -> Result<(Measurement, Option<Written>), String> {
        let test = self.text("test").ok_or("the row names no test")?;
        if let Some(format) = self.whole("format")?.filter(|&format| format != FORMAT) {
            return Err(format!(
                "it has format {format}, and this bootbench reads format {FORMAT}; \
                 upgrade bootbench"
            ));
        }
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
        row.reason = self.text("reason").and_then(|text| text.parse().ok());
        (row.sample_spread, row.noise) = (self.spread()?, self.noise()?);
        row.draws = self.draws()?;
        row.facts = self.pairs("facts").collect();
        row.better = match self.raw("better").map(str::to_lowercase).as_deref() {
            Some("higher") => Some(Better::Higher),
            Some("lower") => Some(Better::Lower),
            Some(other) => return Err(format!("`better` is `{other}`; write higher or lower")),
            None => catalogue.direction(&row),
        };
        Ok((row, value))
    }
}
