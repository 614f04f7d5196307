//! How long a guest may stay silent before it counts as hung.

use std::time::Duration;

use bootbench_record::orders::Orders;
use bootbench_record::schedule::Variant;

use crate::console::Console;

/// Loading modules, and the guest's own limit on waiting for quiet.
const PREPARING: Duration = Duration::from_secs(30);
/// An exact guest's clock counts instructions, and runs far slower than the host's.
const EXACT_SLOWNESS: u32 = 10;
/// In a boot for sharing the plugin follows every call, from the first on.
const WATCHED_SLOWNESS: u32 = 5;

/// What the time-outs of a run's boots are made from.
#[derive(Clone, Copy)]
pub struct TimeLimits {
    /// Until the guest's first record, and as slack on every later wait.
    pub boot: Duration,
    /// The guest's own limit on each result, in the order of reporting, with this many CPUs.
    pub results: fn(&Orders, u32) -> Vec<Duration>,
}

impl TimeLimits {
    pub(crate) fn for_boot(self, orders: &Orders, variant: &Variant, cpus: u32) -> Timeouts {
        let mut orders = orders.clone();
        let _the_guest_reports_it = orders.apply_cmdline(&variant.cmdline);
        let slowness = if orders.exact { EXACT_SLOWNESS } else { 1 };
        let boot = self.boot * orders.sharing.map_or(1, |_| WATCHED_SLOWNESS);
        let results = (self.results)(&orders, cpus).into_iter();
        Timeouts {
            boot,
            results: results.map(|limit| limit * slowness).collect(),
        }
    }
}

pub struct Timeouts {
    boot: Duration,
    results: Vec<Duration>,
}

impl Timeouts {
    /// The longest that a boot can take without any one wait running out.
    pub fn whole_boot(&self) -> Duration {
        self.boot + PREPARING + self.results.iter().sum::<Duration>()
    }

    pub fn for_next_record(&self, console: &Console) -> Duration {
        let next = self.results.get(console.results).copied();
        match (console.records, console.results) {
            (0, _) => self.boot,
            (_, 0) => self.boot + PREPARING + next.unwrap_or_default(),
            _ => self.boot + next.unwrap_or_default(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_variants_own_parameters_set_its_time_outs() {
        let limits = TimeLimits {
            boot: Duration::from_secs(1),
            results: |orders, _| vec![orders.selection.time.0; orders.selection.tests.len()],
        };
        let variant = Variant {
            name: "long".into(),
            kernel: 0,
            cmdline: "nopti bootbench.time=1h bootbench.tests=a,b".into(),
        };
        let timeouts = limits.for_boot(&Orders::default(), &variant, 1);
        assert_eq!(timeouts.whole_boot().as_secs(), 1 + 30 + 2 * 3600);
    }
}
