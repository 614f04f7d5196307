//! What one variant measured in one test. The baseline's side meets every other variant's, so all
//! that takes a pass over its boots is worked out once.

use std::collections::BTreeMap;

use bootbench_record::catalogue::EXACT_UNIT;
use bootbench_record::measurement::Status;
use bootbench_record::state::SCRATCH;

use super::estimate::{Moments, Stratum, median};
use bootbench_results::{BootResults, Measurement};

/// One boot's value.
#[derive(Clone, Copy)]
pub struct Point<'a> {
    pub value: f64,
    /// The boot's index within its variant.
    pub index: usize,
    pub boot: &'a BootResults,
    pub measurement: &'a Measurement,
}

/// A side with at least one value.
pub struct Side<'a> {
    /// In the order of the boots.
    pub points: Vec<Point<'a>>,
    /// A few points that show whether all agree in unit, direction and guest program.
    pub witnesses: Vec<Point<'a>>,
    /// The value that every boot gave, if they all agree.
    pub constant: Option<f64>,
    /// An instruction count that did repeat.
    pub exact: bool,
    /// Absent unless every value is above 0.
    pub logs: Option<Logs<'a>>,
    /// The geometric mean where all values are above 0, else the arithmetic mean.
    pub typical: f64,
    pub median: f64,
    pub least: f64,
    pub scratch_in_memory: bool,
}

impl<'a> Side<'a> {
    pub fn new(points: Vec<Point<'a>>) -> Option<Self> {
        let first = *points.first()?;
        let mut values: Vec<_> = points.iter().map(|point| point.value).collect();
        let constant = Some(first.value).filter(|first| values.iter().all(|value| value == first));
        let least = values.iter().copied().fold(f64::MAX, f64::min);
        let logs = (least > 0.0).then(|| Logs::of(&logged(&points)));
        let traits: [fn(&Point<'a>) -> Option<&'a str>; 3] = [
            |point| Some(&point.measurement.unit),
            |point| point.measurement.better.map(|better| better.as_str()),
            |point| point.boot.guest_hash.as_deref(),
        ];
        let witnesses = traits.into_iter().flat_map(|read| {
            let mut known = points.iter().filter(|point| read(point).is_some());
            let one = known.next();
            [one, known.find(|other| read(other) != one.and_then(read))]
        });
        Some(Self {
            witnesses: witnesses.flatten().copied().collect(),
            exact: constant.is_some() && points.iter().all(Point::is_counted),
            typical: constant.unwrap_or_else(|| match &logs {
                Some(logs) => logs.all.moments.mean.exp().min(f64::MAX),
                None => Moments::of(&values).mean,
            }),
            median: median(&mut values),
            scratch_in_memory: points.iter().any(|point| scratch_in_memory(point.boot)),
            constant,
            least,
            logs,
            points,
        })
    }

    pub fn is_positive(&self) -> bool {
        self.logs.is_some()
    }
}

impl Point<'_> {
    pub fn is_counted(&self) -> bool {
        self.measurement.unit == EXACT_UNIT
    }
}

pub fn scratch_in_memory(boot: &BootResults) -> bool {
    let kinds = ["tmpfs", "ramfs", "rootfs", "devtmpfs"];
    (boot.state.get(SCRATCH)).is_some_and(|found| kinds.iter().any(|kind| found.starts_with(kind)))
}

/// Why a test gave no value, where that is no fault.
pub fn skip_reason(measurement: &Measurement) -> Option<&str> {
    let unexplained = match measurement.status {
        Status::Skipped => "no reason was recorded",
        Status::TooFast => "too fast to time",
        _ => return None,
    };
    Some(measurement.reason.as_deref().unwrap_or(unexplained))
}

/// The logarithm of a boot's value, or a mean of several.
#[derive(Clone, Copy)]
pub struct Logged<'a> {
    pub boot: &'a BootResults,
    pub log: f64,
}

pub fn logged<'a>(points: &[Point<'a>]) -> Vec<Logged<'a>> {
    let log = |point: &Point<'a>| Logged {
        boot: point.boot,
        log: point.value.ln(),
    };
    points.iter().map(log).collect()
}

pub fn log_moments(logs: &[Logged]) -> Moments {
    Moments::of(&logs.iter().map(|logged| logged.log).collect::<Vec<_>>())
}

/// A side's logarithms, summed up for each machine and for all together.
pub struct Logs<'a> {
    pub all: Group,
    machines: Vec<(Option<&'a str>, Group)>,
}

#[derive(Clone, Copy)]
pub struct Group {
    pub moments: Moments,
    /// The logarithm of the values' median.
    log_median: f64,
}

impl Group {
    fn of(logs: &[Logged]) -> Self {
        let values = logs.iter().map(|logged| logged.log.exp().min(f64::MAX));
        Self {
            moments: log_moments(logs),
            log_median: median(&mut values.collect::<Vec<_>>()).ln(),
        }
    }
}

impl<'a> Logs<'a> {
    /// `logs` is not empty.
    pub fn of(logs: &[Logged<'a>]) -> Self {
        let mut machines: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for logged in logs {
            let machine = logged.boot.machine.as_deref();
            machines.entry(machine).or_default().push(*logged);
        }
        Self {
            all: Group::of(logs),
            machines: (machines.iter())
                .map(|(machine, logs)| (*machine, Group::of(logs)))
                .collect(),
        }
    }

    /// A pair for each machine that ran both sides; one of all boots if there is no such machine.
    fn pairs(&self, new: &Logs) -> Vec<[Group; 2]> {
        let shared = new.machines.iter().filter_map(|(machine, new)| {
            let place = self.machines.binary_search_by(|(old, _)| old.cmp(machine));
            Some([self.machines[place.ok()?].1, *new])
        });
        Some(shared.collect::<Vec<_>>())
            .filter(|shared| !shared.is_empty())
            .unwrap_or_else(|| vec![[self.all, new.all]])
    }

    pub fn strata(&self, new: &Logs) -> Vec<Stratum> {
        let pairs = self.pairs(new).into_iter();
        pairs.map(|pair| pair.map(|group| group.moments)).collect()
    }

    /// The new median over this one; of several machines, the median of their ratios.
    pub fn median_ratio(&self, new: &Logs) -> f64 {
        let pairs = self.pairs(new).into_iter();
        let steps = pairs.map(|[old, new]| new.log_median - old.log_median);
        median(&mut steps.collect::<Vec<_>>()).exp()
    }
}
