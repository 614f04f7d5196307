//! Results turned round: a line for each test and copy count, and on it a side for each variant.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use bootbench_record::catalogue::{Better, EXACT_UNIT, TestInfo};
use bootbench_record::outcome::Status;

use super::Subject;
use super::estimate::{Alpha, Moments, Stratum};
use crate::results::{BootResults, Measurement, Problem, Results, VariantResults};

pub struct Grid<'a> {
    /// The baseline comes first.
    pub variants: Vec<&'a VariantResults>,
    /// By copy count, then in the order of measuring.
    pub lines: Vec<Line<'a>>,
    pub problems: &'a [Problem],
    pub alpha: Alpha,
}

pub struct Line<'a> {
    pub test: &'a str,
    pub copies: Option<u32>,
    info: Option<&'a TestInfo>,
    /// In the order of the grid's variants.
    pub sides: Vec<Side<'a>>,
}

#[derive(Clone, Default)]
pub struct Side<'a> {
    pub points: Vec<Point<'a>>,
    /// Why a boot gave no value.
    pub lack: Option<Status>,
}

/// One boot's value.
#[derive(Clone, Copy)]
pub struct Point<'a> {
    pub value: f64,
    /// The boot's index within its variant.
    pub index: usize,
    pub boot: &'a BootResults,
    pub measurement: &'a Measurement,
}

impl<'a> Grid<'a> {
    /// `order` holds the indices of the variants to take.
    pub fn new(results: &'a Results, order: &[usize], catalogue: &'a [TestInfo]) -> Self {
        let variants: Vec<_> = order
            .iter()
            .map(|&index| &results.variants[index])
            .collect();
        let mut lines = Vec::new();
        let mut places = HashMap::new();
        for (side, variant) in variants.iter().enumerate() {
            for (index, boot) in variant.boots.iter().enumerate() {
                for measurement in &boot.measurements {
                    let (test, copies) = (measurement.test.as_str(), measurement.copies);
                    let place = *places.entry((test, copies)).or_insert_with(|| {
                        let info = catalogue.iter().find(|info| info.id == test);
                        let sides = vec![Side::default(); variants.len()];
                        lines.push(Line {
                            test,
                            copies,
                            info,
                            sides,
                        });
                        lines.len() - 1
                    });
                    let side = &mut lines[place].sides[side];
                    match measurement.value {
                        Some(value) => side.points.push(Point {
                            value,
                            index,
                            boot,
                            measurement,
                        }),
                        None => side.lack = Some(measurement.status),
                    }
                }
            }
        }
        lines.sort_by_key(|line| (line.copies.is_none(), line.copies));
        Self {
            alpha: alpha(&variants),
            variants,
            lines,
            problems: &results.problems,
        }
    }

    /// Every variant but the baseline, with its index.
    pub fn rivals(&self) -> impl Iterator<Item = (usize, &'a VariantResults)> {
        self.variants.iter().copied().enumerate().skip(1)
    }

    pub fn boots(&self) -> impl Iterator<Item = &'a BootResults> {
        self.variants.iter().flat_map(|variant| &variant.boots)
    }

    pub fn points(&self) -> impl Iterator<Item = &Point<'a>> {
        self.lines
            .iter()
            .flat_map(|line| &line.sides)
            .flat_map(|side| &side.points)
    }
}

/// A budgeted run has looked once after each block, so its longest variant counts the looks.
fn alpha(variants: &[&VariantResults]) -> Alpha {
    let first_look = |variant: &&VariantResults| {
        variant
            .boots
            .iter()
            .filter_map(|boot| boot.first_look)
            .min()
    };
    let budgeted = variants
        .iter()
        .filter(|variant| first_look(variant).is_some());
    let boots = budgeted
        .map(|variant| variant.boots.len())
        .max()
        .unwrap_or(0);
    Alpha {
        first_look: variants.iter().filter_map(first_look).min(),
        boots: u32::try_from(boots).unwrap_or(u32::MAX),
    }
}

impl<'a> Line<'a> {
    /// What the given sides measured, or why their values must not be mixed.
    pub fn subject(&self, sides: &[usize]) -> Result<Subject, String> {
        let points = || sides.iter().flat_map(|&side| &self.sides[side].points);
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
        let mut stated = points().filter_map(|point| point.measurement.better);
        let better = stated.next();
        if stated.any(|other| Some(other) != better) {
            return Err("the inputs disagree on which way is better".into());
        }
        let listed = self
            .info
            .filter(|info| info.unit == first.unit)
            .map(|info| info.better);
        Ok(Subject {
            test: self.test.into(),
            label: first.label.clone(),
            copies: self.copies,
            unit: first.unit.clone(),
            better: better.or(Better::of_unit(&first.unit)).or(listed),
            control: self.info.is_some_and(|info| info.control),
        })
    }

    /// Scores are computed from other rows, so they add nothing to a mean of rows.
    pub fn is_derived(&self) -> bool {
        matches!(self.test, "unixbench.index" | "unixbench.partial_index")
    }
}

impl Side<'_> {
    pub fn values(&self) -> Vec<f64> {
        self.points.iter().map(|point| point.value).collect()
    }

    pub fn is_positive(&self) -> bool {
        !self.points.is_empty() && self.points.iter().all(|point| point.value > 0.0)
    }

    /// The value that every boot gave, if they all agree.
    pub fn constant(&self) -> Option<f64> {
        let first = self.points.first()?.value;
        self.points
            .iter()
            .all(|point| point.value == first)
            .then_some(first)
    }

    /// An instruction count that did repeat.
    pub fn is_exact(&self) -> bool {
        self.constant().is_some()
            && self
                .points
                .iter()
                .all(|point| point.measurement.unit == EXACT_UNIT)
    }

    pub fn logs(&self) -> Vec<Logged<'_>> {
        self.points
            .iter()
            .map(|point| Logged {
                boot: point.boot,
                log: point.value.ln(),
            })
            .collect()
    }

    /// The geometric mean where there is one, else the arithmetic mean.
    pub fn typical(&self) -> f64 {
        match self.constant() {
            Some(value) => value,
            None if self.is_positive() => log_moments(&self.logs()).mean.exp().min(f64::MAX),
            None => Moments::of(&self.values()).mean,
        }
    }
}

/// The logarithm of a boot's value, or a mean of several.
#[derive(Clone, Copy)]
pub struct Logged<'a> {
    pub boot: &'a BootResults,
    pub log: f64,
}

pub fn log_moments(logs: &[Logged]) -> Moments {
    Moments::of(&logs.iter().map(|logged| logged.log).collect::<Vec<_>>())
}

/// A stratum for each machine that ran both sides; one of all boots if there is no such machine.
pub fn strata(sides: [&[Logged]; 2]) -> Vec<Stratum> {
    let mut machines: BTreeMap<Option<&str>, Stratum> = BTreeMap::new();
    for (side, logs) in sides.iter().enumerate() {
        for logged in *logs {
            machines.entry(logged.boot.machine.as_deref()).or_default()[side].push(logged.log);
        }
    }
    machines.retain(|_, stratum| stratum.iter().all(|side| !side.is_empty()));
    if machines.is_empty() {
        return vec![sides.map(|logs| logs.iter().map(|logged| logged.log).collect())];
    }
    machines.into_values().collect()
}

/// For each boot of a side that has all of `lines`: the mean logarithm of its speed in them.
pub fn mean_speeds<'a>(lines: &[(&Line<'a>, Better)], side: usize) -> Vec<Logged<'a>> {
    let mut sums = BTreeMap::new();
    for (line, better) in lines {
        for point in &line.sides[side].points {
            let (_, sum, count) = sums.entry(point.index).or_insert((point.boot, 0.0, 0));
            *sum += speed_sign(*better) * point.value.ln();
            *count += 1;
        }
    }
    (sums.into_values())
        .filter(|&(_, _, count)| count == lines.len())
        .map(|(boot, sum, count)| Logged {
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
