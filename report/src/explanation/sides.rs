//! Which profiles stand for a variant, and what they amount to per operation.

use std::collections::{BTreeMap, HashSet};

use bootbench_record::catalogue::EXACT_UNIT;
use bootbench_record::profile::{Amounts, Method, Profile};
use bootbench_record::state::{CPU_MODEL, PTI, State, VULNERABILITY};
use bootbench_results::{BootResults, Measurement, VariantResults};

use super::model::Kind;
use crate::compare::count::Count;
use crate::group;

/// How far a counted profile may be from the figure that it explains, beyond the luck of both.
const TOLERANCE: f64 = 0.01;
/// That luck, in standard errors of the figure.
const LUCK: f64 = 5.0;

/// A profile, and the boot that made it.
#[derive(Clone, Copy)]
pub struct Reading<'a> {
    pub boot: &'a BootResults,
    pub profile: &'a Profile,
}

/// What a variant has for one row.
#[derive(Default)]
pub struct Side<'a> {
    usable: Vec<Reading<'a>>,
    count: Option<Count>,
    /// Why a profile is not among them. A sampled one has the last word, since it was tried last.
    pub refusal: Option<String>,
}

/// A variant's results and profiles by test, so that no row has to search through all the others.
pub struct Profiled<'a> {
    counts: BTreeMap<&'a str, Vec<&'a Measurement>>,
    /// Under each test that a profile names.
    readings: BTreeMap<&'a str, Vec<Reading<'a>>>,
    /// The measured boots' states, without those that differ in nothing that a profile must share.
    states: Vec<&'a State>,
}

impl<'a> Profiled<'a> {
    pub fn of(measured: &'a VariantResults) -> Self {
        let counts = measured.rows().filter(|row| row.unit == EXACT_UNIT);
        let readings = measured.profiled_boots().flat_map(|boot| {
            boot.profiles
                .iter()
                .map(move |profile| Reading { boot, profile })
        });
        let readings = readings.flat_map(|reading| {
            (reading.profile.tests.iter()).map(move |test| (test.as_str(), reading))
        });
        let mut seen = HashSet::new();
        let states = measured.boots.iter().map(|boot| &boot.state);
        let states = states.filter(|state| {
            let shared = state.iter().filter(|(key, _)| must_be_shared(key, true));
            !state.is_empty() && seen.insert(Vec::from_iter(shared))
        });
        Self {
            counts: group::by_key(counts.map(|row| (row.test.as_str(), row))),
            readings: group::by_key(readings),
            states: states.collect(),
        }
    }

    pub fn side(&self, test: &str, copies: Option<u32>) -> Side<'a> {
        let mut side = Side {
            count: Count::of(self.counts.get(test).into_iter().flatten().copied()),
            ..Side::default()
        };
        let readings = self.readings.get(test).into_iter().flatten();
        for reading in readings.filter(|reading| reading.profile.explains(test, copies)) {
            match (reading.profile.failure.clone()).or_else(|| reading.unlike(&self.states)) {
                Some(refusal) => side.refusal = Some(refusal),
                None => side.usable.push(*reading),
            }
        }
        side
    }
}

/// Whether a profile's machine must agree with the measured one in this key of the state.
fn must_be_shared(key: &str, is_sampled: bool) -> bool {
    key == PTI || key.starts_with(VULNERABILITY) || is_sampled && key == CPU_MODEL
}

impl<'a> Side<'a> {
    pub fn by(&self, method: Method) -> Vec<Reading<'a>> {
        let all = self.usable.iter().copied();
        let all = all.filter(|reading| reading.profile.method == method);
        match method {
            _ if all.clone().all(|one| one.profile.shared.is_some()) => all.collect(),
            // Counts repeat, so one is enough: that with source lines, and then that of the boot with
            // most of the run's tests.
            Method::Counted => Vec::from_iter(
                all.max_by_key(|one| (!one.profile.lines.is_empty(), one.boot.profiles.len())),
            ),
            _ => all.collect(),
        }
    }

    /// Whether the run counted instructions, and `total` is not its figure.
    pub fn strays(&self, total: f64) -> bool {
        self.count.as_ref().is_some_and(|count| {
            let luck = LUCK * count.error().map_or(0.0, |error| error.size);
            (total - count.value).abs() > (TOLERANCE + luck) * count.value
        })
    }

    pub fn is_empty(&self) -> bool {
        self.usable.is_empty()
    }
}

impl<'a> Reading<'a> {
    /// How its machine differed from the one that was measured.
    fn unlike(&self, measured: &[&State]) -> Option<String> {
        let is_sampled = self.profile.method != Method::Counted;
        let own = &self.boot.state;
        let first_difference = |state: &&State| {
            let keys = own.keys().chain(state.keys());
            let mut keys = keys.filter(|key| must_be_shared(key, is_sampled));
            keys.find(|key| own.get(*key) != state.get(*key)).cloned()
        };
        let key = measured.iter().map(first_difference).min()??;
        Some(format!(
            "the machine that profiled it differs from the one measured, in {key}"
        ))
    }

    /// What its own boot counted of its test.
    pub fn count(&self) -> Option<Count> {
        let rows = self.boot.measurements.iter();
        Count::of(rows.filter(|row| self.profile.explains(&row.test, row.copies)))
    }

    pub fn amounts(&self, kind: Kind) -> &'a Amounts {
        match kind {
            Kind::Function | Kind::Cause | Kind::SourceLine | Kind::Shared => {
                &self.profile.functions
            }
            Kind::Task => &self.profile.tasks,
            Kind::Event => &self.profile.events,
            Kind::Counter => &self.profile.counters,
        }
    }

    /// What one of `amounts` is worth, in `unit`.
    pub fn scale(&self, kind: Kind) -> f64 {
        let profile = self.profile;
        let per = profile
            .operations
            .map_or(profile.wall_us as f64 / 1e6, |count| count as f64);
        let each = match (kind.is_work(), profile.method) {
            (true, Method::Cycles | Method::Timer) => {
                profile.busy_us as f64 * 1e3 / self.sum(kind).max(1.0)
            }
            _ => 1.0,
        };
        each / per.max(1e-6)
    }

    pub fn sum(&self, kind: Kind) -> f64 {
        self.amounts(kind)
            .values()
            .map(|&amount| amount as f64)
            .sum()
    }

    pub fn unit(&self, kind: Kind) -> String {
        let what = match (kind.is_work(), self.profile.method) {
            (true, Method::Counted) => "insn",
            (true, _) => "ns",
            _ => "",
        };
        format!("{what}/{}", self.profile.operations.map_or("s", |_| "op"))
    }
}
