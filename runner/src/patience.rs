//! How long to wait for a guest.

use std::time::Duration;

use crate::listening::Listening;

/// Loading modules, and the guest's own limit on waiting for quiet.
const PREPARING: Duration = Duration::from_secs(30);

/// How long a guest may stay silent before it counts as hung.
#[derive(Clone, Debug)]
pub struct Patience {
    /// Until the guest's first record, and as slack on every later wait.
    pub boot: Duration,
    /// The guest's own limit on each result, in the order of reporting.
    pub results: Vec<Duration>,
}

impl Patience {
    /// The longest that a boot can take without any one wait running out.
    pub(crate) fn whole_boot(&self) -> Duration {
        self.boot + PREPARING + self.results.iter().sum::<Duration>()
    }

    pub(crate) fn for_next_record(&self, heard: &Listening) -> Duration {
        let next = self.results.get(heard.results).copied().unwrap_or_default();
        match (heard.records, heard.results) {
            (0, _) => self.boot,
            (_, 0) => self.boot + PREPARING + next,
            _ => self.boot + next,
        }
    }
}
