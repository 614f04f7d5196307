//! Which profiles stand for a variant, and what they amount to per operation.

use bootbench_record::catalogue::EXACT_UNIT;
use bootbench_record::profile::{Amounts, Method, Profile};
use bootbench_record::state::{CPU_MODEL, PTI, VULNERABILITY};
use bootbench_results::{BootResults, VariantResults};

use super::model::Kind;

/// How far a counted profile may be from the figure that it explains.
const TOLERANCE: f64 = 0.01;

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
    exact_figure: Option<f64>,
    /// Why a profile is not among them. A sampled one has the last word, since it was tried last.
    pub refusal: Option<String>,
}

impl<'a> Side<'a> {
    pub fn new(
        measured: &VariantResults,
        boots: &'a [BootResults],
        test: &str,
        copies: Option<u32>,
    ) -> Self {
        let mut rows = measured.boots.iter().flat_map(|boot| &boot.measurements);
        let exact = rows.find(|row| row.test == test && row.unit == EXACT_UNIT);
        let mut side = Self {
            exact_figure: exact.and_then(|row| row.value),
            ..Self::default()
        };
        for boot in boots {
            for profile in boot
                .profiles
                .iter()
                .filter(|profile| profile.explains(test, copies))
            {
                let reading = Reading { boot, profile };
                match profile.failure.clone().or_else(|| reading.unlike(measured)) {
                    Some(refusal) => side.refusal = Some(refusal),
                    None => side.usable.push(reading),
                }
            }
        }
        side
    }

    pub fn by(&self, method: Method) -> Vec<Reading<'a>> {
        let all = self.usable.iter().copied();
        let all = all.filter(|reading| reading.profile.method == method);
        match method {
            // Counts repeat, so one is enough: that of the boot with most of the run's tests.
            Method::Counted => Vec::from_iter(all.max_by_key(|one| one.boot.profiles.len())),
            _ => all.collect(),
        }
    }

    /// Whether the run counted instructions, and `total` is not its figure.
    pub fn strays(&self, total: f64) -> bool {
        (self.exact_figure).is_some_and(|exact| (total - exact).abs() > TOLERANCE * exact)
    }

    pub fn is_empty(&self) -> bool {
        self.usable.is_empty()
    }
}

impl<'a> Reading<'a> {
    /// How its machine differed from the one that was measured.
    fn unlike(&self, measured: &VariantResults) -> Option<String> {
        let is_sampled = self.profile.method != Method::Counted;
        let matters = |key: &&String| {
            *key == PTI || key.starts_with(VULNERABILITY) || is_sampled && *key == CPU_MODEL
        };
        let own = &self.boot.state;
        let first_difference = |boot: &'_ BootResults| {
            let mut keys = own.keys().chain(boot.state.keys()).filter(matters);
            keys.find(|key| own.get(*key) != boot.state.get(*key))
                .cloned()
        };
        let boots = measured.boots.iter().filter(|boot| !boot.state.is_empty());
        let key = boots.map(first_difference).min()??;
        Some(format!(
            "the machine that profiled it differs from the one measured, in {key}"
        ))
    }

    pub fn amounts(&self, kind: Kind) -> &'a Amounts {
        match kind {
            Kind::Function => &self.profile.functions,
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
        let each = match (kind, profile.method) {
            (Kind::Function, Method::Cycles | Method::Timer) => {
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
        let what = match (kind, self.profile.method) {
            (Kind::Function, Method::Counted) => "insn",
            (Kind::Function, _) => "ns",
            _ => "",
        };
        format!("{what}/{}", self.profile.operations.map_or("s", |_| "op"))
    }
}
