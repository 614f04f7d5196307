//! Results turned round: a case for each test and copy count, and in it a side for each variant
//! that measured it.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use bootbench_record::catalogue::{Better, EXACT_UNIT, TestInfo};
use bootbench_record::payload::CHOSEN_OPERATIONS;
use bootbench_results::{BootResults, Measurement, Problem, Results, VariantResults};

use super::estimate::Alpha;
use super::model::Metric;
use super::pairs::{Groups, groups_of};
use super::side::{LogValue, Observation, Side};
use crate::words::row_name;

/// How many names a list that is repeated for every variant may add to a report.
const REPEATED_NAMES: usize = 10_000;

pub struct Grid<'a> {
    /// The baseline comes first.
    pub variants: Vec<&'a VariantResults>,
    /// By copy count, then in the order of measuring.
    pub cases: Vec<TestCase<'a>>,
    /// For each variant, the indices of the cases that it has a side in, ascending.
    pub measured: Vec<Vec<usize>>,
    /// For each variant.
    pub groups: Vec<Groups<'a>>,
    pub problems: &'a [Problem],
    pub alpha: Alpha,
}

pub struct TestCase<'a> {
    pub test: &'a str,
    pub copies: Option<u32>,
    /// Absent for a test that is not built in.
    pub info: Option<&'a TestInfo>,
    /// Each with the index of its variant, ascending.
    pub sides: Vec<(usize, Side<'a>)>,
    /// What gave no value, in the same order.
    pub gaps: Vec<(usize, &'a Measurement)>,
}

impl<'a> Grid<'a> {
    /// `order` holds the indices of the variants to take.
    pub fn new(results: &'a Results, order: &[usize], catalogue: &'a [TestInfo]) -> Self {
        let variants: Vec<_> = order
            .iter()
            .map(|&index| &results.variants[index])
            .collect();
        let catalogue: HashMap<_, _> = (catalogue.iter())
            .map(|info| (info.id.as_str(), info))
            .collect();
        let groups: Vec<_> = variants
            .iter()
            .map(|variant| groups_of(variant.boots.iter()))
            .collect();
        let (mut cases, mut places) = (Vec::new(), HashMap::new());
        for (side, variant) in variants.iter().enumerate() {
            let mut points: HashMap<usize, Vec<_>> = HashMap::new();
            for (index, boot) in variant.boots.iter().enumerate() {
                for measurement in &boot.measurements {
                    let (test, copies) = (measurement.test.as_str(), measurement.copies);
                    let place = *places.entry((test, copies)).or_insert_with(|| {
                        cases.push(TestCase {
                            test,
                            copies,
                            info: catalogue.get(test).copied(),
                            sides: Vec::with_capacity(1),
                            gaps: Vec::new(),
                        });
                        cases.len() - 1
                    });
                    match measurement.value {
                        Some(value) => points.entry(place).or_default().push(Observation {
                            value,
                            index,
                            boot,
                            measurement,
                        }),
                        None => cases[place].gaps.push((side, measurement)),
                    }
                }
            }
            for (place, points) in points {
                let found = Side::new(points, &groups[side]).map(|found| (side, found));
                cases[place].sides.extend(found);
            }
        }
        cases.sort_by_key(|case| (case.copies.is_none(), case.copies));
        let mut measured = vec![Vec::new(); variants.len()];
        for (place, case) in cases.iter().enumerate() {
            for (side, _) in &case.sides {
                measured[*side].push(place);
            }
        }
        Self {
            alpha: alpha(&variants),
            variants,
            cases,
            measured,
            groups,
            problems: &results.problems,
        }
    }

    /// How much of a list of `length` names each variant may repeat, so that a report grows with
    /// its input and not with the product of tests and variants.
    pub fn names_for_each(&self, length: usize) -> usize {
        length.max(REPEATED_NAMES) / (self.variants.len() - 1).max(1)
    }

    /// Every variant but the baseline, with its index.
    pub fn candidates(&self) -> impl Iterator<Item = (usize, &'a VariantResults)> {
        self.variants.iter().copied().enumerate().skip(1)
    }

    pub fn boots(&self) -> impl Iterator<Item = &'a BootResults> {
        self.variants.iter().flat_map(|variant| &variant.boots)
    }

    /// Each side of each case, with the name of its variant.
    pub fn sides(&self) -> impl Iterator<Item = (&TestCase<'a>, &'a String, &Side<'a>)> {
        self.cases.iter().flat_map(move |case| {
            (case.sides.iter()).map(move |(index, side)| (case, &self.variants[*index].name, side))
        })
    }

    pub fn points(&self) -> impl Iterator<Item = &Observation<'a>> {
        self.cases.iter().flat_map(TestCase::points)
    }
}

/// A budgeted run has looked once after each block, so its longest variant counts the looks.
fn alpha<'a>(variants: &[&'a VariantResults]) -> Alpha {
    let first_looks =
        |variant: &&'a VariantResults| variant.boots.iter().filter_map(|boot| boot.first_look);
    let budgeted = (variants.iter()).filter(|variant| first_looks(variant).next().is_some());
    // The baseline of a block that is split into groups boots once for each.
    let looks = |variant: &&VariantResults| {
        let again =
            |pair: &&[BootResults]| pair[0].block.is_some() && pair[0].block == pair[1].block;
        variant.boots.len() - variant.boots.windows(2).filter(again).count()
    };
    let boots = budgeted.map(looks).max().unwrap_or(0);
    Alpha {
        first_look: variants.iter().flat_map(first_looks).min(),
        boots: u32::try_from(boots).unwrap_or(u32::MAX),
    }
}

impl<'a> TestCase<'a> {
    pub fn name(&self) -> String {
        row_name(self.test, self.copies)
    }

    pub fn side(&self, variant: usize) -> Option<&Side<'a>> {
        let place = self.sides.binary_search_by_key(&variant, |(side, _)| *side);
        Some(&self.sides[place.ok()?].1)
    }

    pub fn points(&self) -> impl Iterator<Item = &Observation<'a>> {
        self.sides.iter().flat_map(|(_, side)| &side.points)
    }

    /// Why a variant has no side here.
    pub fn lack(&self, variant: usize) -> &'static str {
        let end = self.gaps.partition_point(|(side, _)| *side <= variant);
        let last = self.gaps[..end].last().filter(|(side, _)| *side == variant);
        last.map_or("missing", |(_, gap)| gap.status.as_str())
    }

    /// Which way is better, if `variants` variants measured the same thing here, all above 0.
    pub fn common_direction(&self, variants: usize) -> Option<Better> {
        let sides: Vec<_> = self.sides.iter().map(|(_, side)| side).collect();
        let common = sides.len() == variants && sides.iter().all(|side| side.is_positive());
        self.metric(&sides).ok().filter(|_| common)?.better
    }

    pub fn uses_files(&self) -> bool {
        self.info.is_some_and(|info| info.uses_files)
    }

    /// What the given sides measured, or why their values must not be mixed.
    pub fn metric(&self, sides: &[&Side]) -> Result<Metric, String> {
        let points = || sides.iter().flat_map(|side| &side.representatives);
        let first = points().next().ok_or("not measured")?.measurement;
        let units: BTreeSet<_> = points()
            .map(|point| point.measurement.unit.as_str())
            .collect();
        if units.len() > 1 {
            return Err(format!(
                "unlike units ({})",
                Vec::from_iter(units).join(" and ")
            ));
        }
        let guests: BTreeSet<_> = points()
            .filter_map(|point| point.boot.guest_hash.as_ref())
            .collect();
        if first.unit == EXACT_UNIT && guests.len() > 1 {
            return Err(
                "instruction counts from unlike guest programs (pin one with --init)".into(),
            );
        }
        // A program's later operations can cost several times as much as its first.
        let chosen = points().filter_map(|point| point.measurement.facts.get(CHOSEN_OPERATIONS));
        if BTreeSet::from_iter(chosen).len() > 1 {
            return Err("counted over unlike numbers of operations (count both sides in one run, or one with --against)".into());
        }
        let mut stated = points().filter_map(|point| point.measurement.better);
        let better = stated.next();
        if stated.any(|other| Some(other) != better) {
            return Err("the inputs disagree on which way is better".into());
        }
        let listed = self
            .info
            .filter(|info| info.unit == first.unit)
            .map(|info| info.better);
        Ok(Metric {
            test: self.test.into(),
            label: first.label.clone(),
            copies: self.copies,
            unit: first.unit.clone(),
            better: better.or(Better::of_unit(&first.unit)).or(listed),
            control: self.info.is_some_and(|info| info.control),
            files_in_memory: self.uses_files() && sides.iter().any(|side| side.scratch_in_memory),
        })
    }

    /// Scores are computed from other rows, so they add nothing to a mean of rows.
    pub fn is_derived(&self) -> bool {
        matches!(self.test, "unixbench.index" | "unixbench.partial_index")
    }
}

/// For each boot of a side that has all of `cases`: the mean logarithm of its speed in them.
pub fn mean_speeds<'a>(cases: &[(&TestCase<'a>, Better)], side: usize) -> Vec<LogValue<'a>> {
    let mut sums = BTreeMap::new();
    for (case, better) in cases {
        for point in case.side(side).into_iter().flat_map(|side| &side.points) {
            let (_, sum, count) = sums.entry(point.index).or_insert((point.boot, 0.0, 0));
            *sum += speed_sign(*better) * point.value.ln();
            *count += 1;
        }
    }
    (sums.into_values())
        .filter(|&(_, _, count)| count == cases.len())
        .map(|(boot, sum, count)| LogValue {
            boot,
            log: sum / count as f64,
        })
        .collect()
}

/// Turns the logarithm of a value into that of a speed.
pub fn speed_sign(better: Better) -> f64 {
    match better {
        Better::Higher => 1.0,
        Better::Lower => -1.0,
    }
}
