//! What one variant measured in one test. The baseline's side meets every other variant's, so all
//! that takes a pass over its boots is worked out once.

use bootbench_record::catalogue::{EXACT_UNIT, SHARED_UNIT};
use bootbench_record::measurement::Status;
use bootbench_record::payload::CHOSEN_OPERATIONS;
use bootbench_record::state::SCRATCH;
use bootbench_results::{BootResults, Measurement};

use super::count::Count;
use super::estimate::{Difference, Moments, median, typical};
use super::pairs::{ByGroup, Groups};
use super::sharing::Sharing;
use crate::group;

/// One boot's value.
#[derive(Clone, Copy)]
pub struct Observation<'a> {
    pub value: f64,
    /// The boot's index within its variant.
    pub index: usize,
    pub boot: &'a BootResults,
    pub measurement: &'a Measurement,
}

/// A side with at least one value.
pub struct Side<'a> {
    /// In the order of the boots.
    pub points: Vec<Observation<'a>>,
    /// A few observations that show whether all agree in unit, direction, guest program and
    /// the operations that a program was asked for.
    pub representatives: Vec<Observation<'a>>,
    /// The value that every boot gave, if they all agree.
    pub constant: Option<f64>,
    /// Present for instruction counts whose luck is known.
    pub count: Option<Count>,
    pub sharing: Option<Sharing>,
    /// Absent unless every value is above 0, and for sharing, which is no speed.
    pub logs: Option<LogsByMachine<'a>>,
    pub typical: f64,
    pub median: f64,
    pub least: f64,
    pub scratch_in_memory: bool,
}

impl<'a> Side<'a> {
    pub fn new(points: Vec<Observation<'a>>, groups: &Groups<'a>) -> Option<Self> {
        let first = *points.first()?;
        let mut values: Vec<_> = points.iter().map(|point| point.value).collect();
        let constant = Some(first.value).filter(|first| values.iter().all(|value| value == first));
        let least = values.iter().copied().fold(f64::MAX, f64::min);
        let sharing = Sharing::of(points.iter().map(|point| point.measurement));
        let logs = (least > 0.0 && sharing.is_none())
            .then(|| LogsByMachine::of(&log_values(&points), groups));
        let traits: [fn(&Observation<'a>) -> Option<&'a str>; 4] = [
            |point| Some(&point.measurement.unit),
            |point| point.measurement.better.map(|better| better.as_str()),
            |point| point.boot.guest_hash.as_deref(),
            |point| {
                point
                    .measurement
                    .facts
                    .get(CHOSEN_OPERATIONS)
                    .map(String::as_str)
            },
        ];
        let representatives = traits.into_iter().flat_map(|read| {
            let mut known = points.iter().filter(|point| read(point).is_some());
            let one = known.next();
            [one, known.find(|other| read(other) != one.and_then(read))]
        });
        let count = Count::of(points.iter().map(|point| point.measurement));
        Some(Self {
            representatives: representatives.flatten().copied().collect(),
            typical: (count.as_ref().map(|count| count.value))
                .or(sharing.map(|sharing| sharing.figures.mean))
                .unwrap_or_else(|| typical(&values)),
            count,
            sharing,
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

impl Observation<'_> {
    /// By the emulator, and not timed.
    pub fn is_counted(&self) -> bool {
        self.measurement.unit == EXACT_UNIT || self.is_sharing()
    }

    pub fn is_sharing(&self) -> bool {
        self.measurement.unit == SHARED_UNIT
    }
}

pub fn scratch_in_memory(boot: &BootResults) -> bool {
    let kinds = ["tmpfs", "ramfs", "rootfs", "devtmpfs"];
    (boot.state.get(SCRATCH)).is_some_and(|found| kinds.iter().any(|kind| found.starts_with(kind)))
}

/// Why a test gave no value, where that is no fault.
pub fn skip_reason(measurement: &Measurement) -> Option<String> {
    let unexplained = match measurement.status {
        Status::Skipped => "no reason was recorded",
        Status::TooFast => "too fast to time",
        _ => return None,
    };
    Some((measurement.reason.as_ref()).map_or(unexplained.into(), ToString::to_string))
}

/// The logarithm of a boot's value, or a mean of several.
#[derive(Clone, Copy)]
pub struct LogValue<'a> {
    pub boot: &'a BootResults,
    pub log: f64,
}

pub fn log_values<'a>(points: &[Observation<'a>]) -> Vec<LogValue<'a>> {
    let log = |point: &Observation<'a>| LogValue {
        boot: point.boot,
        log: point.value.ln(),
    };
    points.iter().map(log).collect()
}

pub fn log_moments(logs: &[LogValue]) -> Moments {
    Moments::of(
        &logs
            .iter()
            .map(|log_value| log_value.log)
            .collect::<Vec<_>>(),
    )
}

/// A side's logarithms, summed up for each machine and for all together.
pub struct LogsByMachine<'a> {
    pub all: LogSummary,
    machines: Vec<(Option<&'a str>, LogSummary)>,
    by_group: Option<ByGroup<'a, LogSummary>>,
}

#[derive(Clone, Copy)]
pub struct LogSummary {
    pub moments: Moments,
    /// The logarithm of the values' median.
    log_median: f64,
}

impl LogSummary {
    fn of(logs: &[LogValue]) -> Self {
        let values = logs
            .iter()
            .map(|log_value| log_value.log.exp().min(f64::MAX));
        Self {
            moments: log_moments(logs),
            log_median: median(&mut values.collect::<Vec<_>>()).ln(),
        }
    }
}

impl<'a> LogsByMachine<'a> {
    /// `logs` is not empty.
    pub fn of(logs: &[LogValue<'a>], groups: &Groups<'a>) -> Self {
        let machines = group::by_key(logs.iter().map(|log| (log.boot.machine.as_deref(), *log)));
        Self {
            all: LogSummary::of(logs),
            by_group: ByGroup::of(
                (logs.iter()).map(|log| (log.boot.turns.as_deref(), LogSummary::of(&[*log]))),
                groups,
            ),
            machines: (machines.iter())
                .map(|(machine, logs)| (*machine, LogSummary::of(logs)))
                .collect(),
        }
    }

    /// A pair for each two boots that took turns, or else for each machine that ran both sides; one
    /// of all boots if there is no such machine.
    fn pairs(&self, new: &LogsByMachine) -> Vec<[LogSummary; 2]> {
        if let (Some(old), Some(new)) = (&self.by_group, &new.by_group)
            && let Some(pairs) = old.pairs(new)
        {
            return pairs;
        }
        let shared = new.machines.iter().filter_map(|(machine, new)| {
            let place = self.machines.binary_search_by(|(old, _)| old.cmp(machine));
            Some([self.machines[place.ok()?].1, *new])
        });
        Some(shared.collect::<Vec<_>>())
            .filter(|shared| !shared.is_empty())
            .unwrap_or_else(|| vec![[self.all, new.all]])
    }

    pub fn difference(&self, new: &LogsByMachine) -> Difference {
        let pairs = self.pairs(new).into_iter();
        let strata = pairs.map(|pair| pair.map(|logs| logs.moments));
        Difference::of(&Vec::from_iter(strata))
    }

    /// The new median over this one; of several machines, the median of their ratios.
    pub fn median_ratio(&self, new: &LogsByMachine) -> f64 {
        let pairs = self.pairs(new).into_iter();
        let steps = pairs.map(|[old, new]| new.log_median - old.log_median);
        median(&mut steps.collect::<Vec<_>>()).exp()
    }
}
