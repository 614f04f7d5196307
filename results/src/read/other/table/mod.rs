//! Home-made tables. Each line and each column is read or named as left out, and a table that can
//! be read in two ways is refused.

mod cell;
mod checks;
mod columns;
mod figures;
mod header;
mod label;
mod row;
mod scan;

use std::collections::{BTreeSet, HashMap};

use self::header::Header;
use self::row::{PLAIN_CSV, Row};
use super::phrases::name_in;
use super::runs::{Owner, Run, Runs};
use crate::model::Measurement;
use crate::read::error::Cause;
use crate::read::found::Catalogue;
use crate::read::problems::some_of;

/// Variant, test and copy count.
type RowKey = (String, String, Option<u32>);
type Title = Option<String>;

pub struct Reader<'a> {
    catalogue: &'a Catalogue<'a>,
    /// The table that is open.
    header: Option<Header>,
    rows: Vec<Row>,
    /// Each variant's name as first spelt, by its lower case.
    spellings: HashMap<String, String>,
    /// What earlier tables said of a variant's test, and under which title.
    said: HashMap<RowKey, (Option<f64>, Title)>,
}

impl<'a> Reader<'a> {
    pub fn new(catalogue: &'a Catalogue<'a>) -> Self {
        let (header, rows, spellings, said) = Default::default();
        Self {
            catalogue,
            header,
            rows,
            spellings,
            said,
        }
    }

    /// Ends the open table.
    pub fn finish(&mut self, runs: &mut Runs) -> Result<(), Cause> {
        let rows = std::mem::take(&mut self.rows);
        let (Some(header), Some(first)) = (self.header.take(), rows.first()) else {
            let what = "a table was left out, since no line above it names each of its columns";
            if let Some(first) = rows.first() {
                runs.loss(first.test.line, format!("{what}. {PLAIN_CSV}"));
            }
            return Ok(());
        };
        let (line, title) = (first.test.line, header.title.as_deref().and_then(name_in));
        let (mut names, mut units, mut said) = (Vec::new(), BTreeSet::new(), Vec::new());
        for (mut name, mut results) in figures::of(&header, &rows, runs)? {
            units.extend(results.iter().map(|result| result.unit.clone()));
            if !name.is_empty() {
                name = self.reconciled(name, &mut results, &title);
                let key = |row: &Measurement| (name.clone(), row.test.clone(), row.copies);
                let value = |row: &Measurement| (row.value, title.clone());
                said.extend(results.iter().map(|row| (key(row), value(row))));
                names.extend(Some(format!("`{name}`")).filter(|name| !names.contains(name)));
            }
            // A test that a variant has twice was run twice.
            let (mut boots, mut seen) = (Vec::new(), HashMap::new());
            for result in results {
                let key = (result.test.clone(), result.copies);
                let boot = seen.entry(key).or_insert(0);
                boots.resize_with(boots.len().max(*boot + 1), Vec::new);
                boots[*boot].push(result);
                *boot += 1;
            }
            for (boot, rows) in boots.into_iter().enumerate() {
                let mut run = Run::new("table", line, Owner::default());
                run.column = Some(name.clone()).filter(|name| !name.is_empty());
                run.owner.title.clone_from(&header.title);
                (run.stamp, run.rows) = (boot.to_string(), rows);
                runs.add(run);
            }
        }
        self.said.extend(said);
        names.resize(names.len().max(1), "one, with no name of its own".into());
        if !units.is_empty() {
            let (names, units) = (some_of(names), some_of(units));
            runs.notice(line, format!("a table; variants: {names}; units: {units}"));
        }
        runs.check_size()
    }

    /// Figures that an earlier table gave count once. Other figures under another title are of
    /// another experiment, such as the same two kernels on another machine.
    fn reconciled(&mut self, name: String, rows: &mut Vec<Measurement>, title: &Title) -> String {
        let name = &*self.spellings.entry(name.to_lowercase()).or_insert(name);
        let said = |row: &Measurement| self.said.get(&(name.clone(), row.test.clone(), row.copies));
        let differing = |row| said(row).filter(|said| said.0 != row.value);
        match (rows.iter().find_map(differing), title) {
            (None, _) => rows.retain(|row| said(row).is_none()),
            (Some((_, earlier)), Some(own)) if earlier != title => return format!("{own}/{name}"),
            _ => {}
        }
        name.clone()
    }
}
