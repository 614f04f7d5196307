//! A boot, put together from the records that survived.

use std::collections::{BTreeMap, HashMap, HashSet};

use crate::measurement::{Measurement, Status};
use crate::params;
use crate::profile::Profile;
use crate::record::{BootId, End, Record, Role, Start, Witness};
use crate::state::State;

#[derive(Clone, Debug, PartialEq)]
pub struct Boot {
    pub id: BootId,
    /// By number. A stream counts from 1.
    pub records: BTreeMap<u32, Record>,
    /// The highest number of which any trace was seen.
    pub highest_seen: u32,
    pub witness: Option<(BootId, Witness)>,
}

impl Boot {
    pub(crate) fn new(id: BootId) -> Self {
        Self {
            id,
            records: BTreeMap::new(),
            highest_seen: 0,
            witness: None,
        }
    }

    /// Equal for two readings of one boot, and for nothing else. Exact boots repeat down to their
    /// id, so only the host can tell them apart.
    pub fn identity(&self) -> String {
        match &self.witness {
            Some((own_id, _)) if self.start().is_some_and(|start| start.exact) => {
                own_id.to_string()
            }
            _ => self.id.to_string(),
        }
    }

    /// Fills the gaps of this reading from another reading of the same boot.
    pub fn absorb(&mut self, other: Self) {
        for (number, record) in other.records {
            self.records.entry(number).or_insert(record);
        }
        self.highest_seen = self.highest_seen.max(other.highest_seen);
        self.witness = self.witness.take().or(other.witness);
    }

    pub fn start(&self) -> Option<&Start> {
        self.records.values().find_map(|record| match record {
            Record::Start(start) => Some(start),
            _ => None,
        })
    }

    pub fn end(&self) -> Option<&End> {
        self.records.values().find_map(|record| match record {
            Record::End(end) => Some(end),
            _ => None,
        })
    }

    pub fn witness(&self) -> Option<&Witness> {
        self.witness.as_ref().map(|(_, witness)| witness)
    }

    pub fn role(&self) -> Option<&Role> {
        let witnessed = self.witness().map(|witness| &witness.role);
        witnessed.or(self.start().map(|start| &start.role))
    }

    /// The variant's name; for a boot started by hand, its release and command line. `None` if the
    /// records that would say are lost.
    pub fn variant(&self) -> Option<String> {
        self.role()?.variant.clone().or_else(|| {
            let start = self.start()?;
            Some(params::describe(&start.release, &start.cmdline))
        })
    }

    pub fn state(&self) -> State {
        let parts = self.records.values().filter_map(|record| match record {
            Record::State(state) => Some(state.clone()),
            _ => None,
        });
        let mut state: State = parts.flatten().collect();
        // A boot that never got as far as its own state has none.
        if let Some(witness) = self.witness().filter(|_| !state.is_empty()) {
            state.extend(witness.state.clone());
        }
        state
    }

    pub fn notes(&self) -> impl Iterator<Item = &str> {
        self.records.values().filter_map(|record| match record {
            Record::Note(note) => Some(note.as_str()),
            _ => None,
        })
    }

    /// Every result that arrived, then a `lost` one for each that was planned and did not.
    pub fn measurements(&self) -> Vec<Measurement> {
        let arrived = self.records.values().filter_map(|record| match record {
            Record::Test(measurement) => Some(measurement),
            _ => None,
        });
        let seen: HashSet<_> = arrived
            .clone()
            .map(|found| (found.copies, &found.test))
            .collect();
        let reason = match self.failure() {
            Some(_) => "the boot ended before it was reported",
            None => "its record was damaged",
        };
        let lost = (self.start().into_iter().flat_map(|start| &start.planned))
            .flat_map(|(copies, tests)| tests.iter().map(move |test| (*copies, test)))
            .filter(|row| !seen.contains(&(Some(row.0), row.1)))
            .map(|(copies, test)| Measurement::unmeasured(test, copies, Status::Lost, reason));
        let tallies = self.witness().into_iter().flat_map(|seen| &seen.tallies);
        let tallies: HashMap<_, _> = tallies.map(|tally| (&tally.test, tally)).collect();
        let tallied = |row: &Measurement| match tallies.get(&row.test) {
            Some(tally) => row.clone().with_tally(tally),
            None => row.clone(),
        };
        let sharing = (self.witness().into_iter()).flat_map(|seen| seen.sharing.iter().cloned());
        arrived.map(tallied).chain(lost).chain(sharing).collect()
    }

    /// Those that the guest sampled, and those that the emulator counted.
    pub fn profiles(&self) -> Vec<Profile> {
        let sampled = self.records.values().filter_map(|record| match record {
            Record::Profile(profile) => Some(profile),
            _ => None,
        });
        let counted = self.witness().into_iter().flat_map(|seen| &seen.profiles);
        sampled.chain(counted).cloned().collect()
    }

    /// How many records are known to have been sent and could not be read.
    pub fn lost_records(&self) -> usize {
        (self.highest_seen as usize).saturating_sub(self.records.len())
    }

    /// Why this boot failed. Only an end record that names no failure is success.
    pub fn failure(&self) -> Option<String> {
        let witnessed = self.witness().and_then(|witness| witness.failure.clone());
        witnessed.or_else(|| match self.end() {
            Some(end) => end.failure.clone(),
            None => {
                Some("it has no end record: the machine stopped, or the log is cut short".into())
            }
        })
    }

    /// Each `--expect` that the state does not meet. A boot without a state meets or fails none.
    pub fn unmet_expectations(&self) -> Vec<String> {
        let state = self.state();
        let expected = self.role().into_iter().flat_map(|role| &role.expect);
        expected
            .filter(|_| !state.is_empty())
            .filter_map(|expectation| expectation.unmet_in(&state))
            .collect()
    }
}

/// Sorts records that arrive in any order, and any number of times, into boots.
#[derive(Default)]
pub struct Assembler {
    streams: Vec<Boot>,
    index: HashMap<BootId, usize>,
}

impl Assembler {
    pub fn add(&mut self, id: BootId, number: u32, record: Record) {
        self.saw(id, number).records.entry(number).or_insert(record);
    }

    /// Notes that a record exists, whether or not it can be read.
    pub fn saw(&mut self, id: BootId, number: u32) -> &mut Boot {
        let index = *self.index.entry(id).or_insert_with(|| {
            self.streams.push(Boot::new(id));
            self.streams.len() - 1
        });
        let stream = &mut self.streams[index];
        stream.highest_seen = stream.highest_seen.max(number);
        stream
    }

    /// The boots, in the order in which they were first seen.
    pub fn finish(self) -> Vec<Boot> {
        let mut witnesses: HashMap<BootId, Vec<(BootId, Witness)>> = HashMap::new();
        let mut guests = Vec::new();
        for stream in self.streams {
            let Some(Record::Witness(witness)) = stream.records.get(&1) else {
                guests.push(stream);
                continue;
            };
            let guest = witness.boot.unwrap_or(stream.id);
            let heard = guest != stream.id && self.index.contains_key(&guest);
            if !heard && !witnesses.contains_key(&guest) {
                guests.push(Boot::new(guest));
            }
            witnesses
                .entry(guest)
                .or_default()
                .push((stream.id, witness.clone()));
        }
        let mut boots = Vec::new();
        for mut guest in guests {
            let mut seen_by = witnesses.remove(&guest.id).unwrap_or_default();
            let last = seen_by.pop();
            boots.extend(seen_by.into_iter().map(|witness| Boot {
                witness: Some(witness),
                ..guest.clone()
            }));
            guest.witness = last;
            boots.push(guest);
        }
        boots
    }
}
