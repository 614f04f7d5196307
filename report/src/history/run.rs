//! The little that a history keeps of each run.

use bootbench_record::catalogue::{Better, EXACT_UNIT};
use bootbench_record::measurement::Status;
use bootbench_record::state::{BUILD, RELEASE};
use bootbench_results::{BootResults, Measurement, ProblemKind, Results, VariantResults};

use super::dates::Dates;
use super::setting::{Circumstances, joined};
use crate::compare::count::Count;
use crate::compare::estimate::typical;
use crate::compare::sharing::Sharing;
use crate::compare::worst_fault;
use crate::group;

pub struct Run {
    pub(crate) input: String,
    pub(super) dates: Dates,
    pub(crate) fault: Option<ProblemKind>,
    pub(crate) sides: Vec<Side>,
}

/// One variant in one run.
pub(crate) struct Side {
    pub name: String,
    /// Its release, its build and the start of its hash, as far as they are known.
    pub kernel: [Option<String>; 3],
    pub(super) circumstances: Circumstances,
    pub values: Vec<Value>,
    pub blanks: Vec<Blank>,
    /// Whether any boot got as far as its tests, as the variant that it was meant to be.
    pub has_booted: bool,
    pub is_emulated: bool,
}

/// The mean of a run's boots.
pub(crate) struct Value {
    pub test: String,
    pub copies: Option<u32>,
    pub unit: String,
    pub better: Option<Better>,
    pub revision: Option<u32>,
    pub value: f64,
    pub count: Option<Count>,
    pub sharing: Option<Sharing>,
}

/// A test that a run has rows of, and no usable value for.
pub(crate) struct Blank {
    pub test: String,
    pub copies: Option<u32>,
    pub why: Lack,
}

/// Why a run has no value for a test.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Lack {
    /// With the reason that was recorded.
    Status(Status, Option<String>),
    /// It has no place on a logarithmic axis.
    NotPositive,
    MixedUnits,
    /// The run has no row of it.
    Absent,
}

impl Lack {
    /// Whether the run has figures for the test, though none that a history can use.
    pub fn has_figures(&self) -> bool {
        matches!(self, Self::NotPositive | Self::MixedUnits)
    }
}

impl Run {
    pub fn of(input: String, results: &Results) -> Self {
        Self {
            input,
            dates: Dates::of(results),
            fault: worst_fault(results),
            sides: results.variants.iter().map(Side::of).collect(),
        }
    }

    /// An input that could not be read: a gap, which keeps its number among the runs.
    pub fn unread(input: String) -> Self {
        Self {
            fault: Some(ProblemKind::Incomplete),
            ..Self::of(input, &Results::default())
        }
    }

    pub(crate) fn is_gap(&self) -> bool {
        !self.sides.iter().any(|side| side.has_booted)
    }
}

impl Side {
    fn of(variant: &VariantResults) -> Self {
        // A boot that missed an expectation did not measure what its name says.
        let boots = Vec::from_iter(variant.boots.iter().filter(|boot| boot.unmet.is_none()));
        let rows = boots.iter().flat_map(|boot| &boot.measurements);
        let (mut values, mut blanks) = (Vec::new(), Vec::new());
        for rows in group::in_order(rows.map(|row| ((&row.test, row.copies), row))) {
            match Value::of(&rows) {
                Ok(value) => values.push(value),
                Err(why) => blanks.push(Blank {
                    test: rows[0].test.clone(),
                    copies: rows[0].copies,
                    why,
                }),
            }
        }
        let hash = joined(&boots, |boot| boot.kernel_hash.as_deref());
        let is_emulated = |boot: &&BootResults| boot.is_emulated();
        Self {
            name: variant.name.clone(),
            kernel: [
                joined(&boots, |boot| boot.state.get(RELEASE).map(String::as_str)),
                joined(&boots, |boot| boot.state.get(BUILD).map(String::as_str)),
                hash.map(|hash| hash.chars().take(12).collect()),
            ],
            circumstances: Circumstances::of(&boots),
            has_booted: !values.is_empty() || boots.iter().any(|boot| boot.failure.is_none()),
            is_emulated: boots.iter().any(is_emulated),
            values,
            blanks,
        }
    }
}

impl Value {
    /// `rows` are those of one test and copy count, and not empty.
    fn of(rows: &[&Measurement]) -> Result<Self, Lack> {
        let measured = || rows.iter().filter(|row| row.value.is_some());
        let Some(first) = measured().next() else {
            let fault = rows.iter().find(|row| row.status.is_fault());
            let row = fault.unwrap_or(&rows[0]);
            return Err(Lack::Status(
                row.status,
                row.reason.as_ref().map(ToString::to_string),
            ));
        };
        let all = Vec::from_iter(rows.iter().filter_map(|row| row.value));
        if measured().any(|row| row.unit != first.unit) {
            return Err(Lack::MixedUnits);
        }
        let sharing = Sharing::of(rows.iter().copied());
        if sharing.is_none() && !all.iter().all(|&value| value > 0.0) {
            return Err(Lack::NotPositive);
        }
        let count = Count::of(rows.iter().copied());
        Ok(Self {
            test: first.test.clone(),
            copies: first.copies,
            unit: first.unit.clone(),
            better: first.better.or(Better::of_unit(&first.unit)),
            revision: first.revision,
            value: (count.as_ref().map(|count| count.value))
                .or(sharing.map(|sharing| sharing.figures.mean))
                .unwrap_or_else(|| typical(&all)),
            count,
            sharing,
        })
    }

    /// Whether it could differ in another run of the same kernel, with other tests or boot words.
    pub fn has_luck(&self) -> bool {
        !self.knows_its_luck()
            || (self.count.as_ref()).is_some_and(|count| count.logs.squares > 0.0)
            || self
                .sharing
                .is_some_and(|sharing| sharing.figures.squares > 0.0)
    }

    /// A count of a single draw does not, and is judged as a timed value is.
    pub fn knows_its_luck(&self) -> bool {
        self.is_counted() && (self.count.as_ref()).is_none_or(|count| count.error().is_some())
    }

    pub fn is_counted(&self) -> bool {
        self.unit == EXACT_UNIT || self.sharing.is_some()
    }
}
