//! What the guests' states prove about each switch.

use std::collections::BTreeSet;

use bootbench_record::inside::Inside;
use bootbench_record::state::{CMDLINE, INSIDE, LSM, PTI, VULNERABILITY, names_a_defence};
use bootbench_record::switches::{hardening, mitigations};
use bootbench_results::{Results, VariantResults};

use super::model::{ActiveMitigation, Change, Effect, Subject, Switch};
use super::roles::{ONE_OFF, Roles};
use crate::compare::parameters::{self, is_effect, is_recorded, is_untaken};
use crate::compare::states::{self, StateValues, shown};

/// The name of all switches together.
const ALL: &str = "all";

fn is_of_mitigation(key: &str, values: &[String]) -> bool {
    (key == PTI || key.starts_with(VULNERABILITY)) && values != ["unknown"]
}

/// Without the vulnerabilities files, a state can show a change but cannot rule one out.
fn is_complete(state: &StateValues) -> bool {
    state.keys().any(|key| key.starts_with(VULNERABILITY))
}

pub fn active(variant: &VariantResults) -> Option<Vec<ActiveMitigation>> {
    let mut state = states::values(variant);
    state.retain(|key, values| is_of_mitigation(key, values));
    let in_force = |key: &str, value: &str| match key {
        PTI => value == "on",
        // No parameter keeps the kernel from sanitising pointers.
        _ => names_a_defence(value) || value.contains("sanitization"),
    };
    let active: Vec<_> = (state.iter())
        .filter(|(key, values)| values.iter().any(|value| in_force(key, value)))
        .map(|(key, _)| ActiveMitigation {
            key: key.clone(),
            value: shown(&state, key),
        })
        .collect();
    (is_complete(&state) || !active.is_empty()).then_some(active)
}

/// What is still in force with all switches off.
pub fn fixed(all_off: &VariantResults, subject: Subject) -> Vec<ActiveMitigation> {
    let state = states::values(all_off);
    let modules = ActiveMitigation {
        key: LSM.into(),
        value: shown(&state, LSM),
    };
    match subject {
        Subject::Mitigations => active(all_off).unwrap_or_default(),
        Subject::Hardening if state.contains_key(LSM) => vec![modules],
        Subject::Hardening | Subject::Switches => Vec::new(),
    }
}

/// By the command lines. Results without them are taken to be of the mitigations.
pub fn subject(results: &Results, roles: &Roles) -> Subject {
    let state = |index: usize| states::values(&results.variants[index]);
    let (default, all_off) = (state(roles.default), roles.all_off.map(state));
    // The words that all boots share may hold one too.
    let times = |state: &StateValues, word: &str| {
        let words = state.get(CMDLINE).into_iter().flatten().take(1);
        (words
            .flat_map(|line| line.split(' '))
            .filter(|own| *own == word))
        .count()
    };
    let adds = |state: &StateValues, word| times(state, word) > times(&default, word);
    let mut turning_on = hardening::SWITCHES.iter().filter_map(|switch| switch.on);
    match all_off.filter(|state| state.contains_key(CMDLINE)) {
        None => Subject::Mitigations,
        Some(_) if turning_on.all(|word| word.is_empty() || times(&default, word) > 0) => {
            Subject::Hardening
        }
        Some(all_off) if adds(&all_off, mitigations::ALL_OFF) => Subject::Mitigations,
        Some(_) => Subject::Switches,
    }
}

/// The single switches in the order of `roles`, then those that were not booted; and all together.
pub fn prove(results: &Results, roles: &Roles, subject: Subject) -> (Vec<Switch>, Option<Switch>) {
    let default = states::values(&results.variants[roles.default]);
    let judge = |index: usize, name| switch(&default, &results.variants[index], name, subject);
    let booted = roles.switches.iter();
    let mut singles = Vec::from_iter(booted.map(|&(index, name)| judge(index, name)));
    if subject == Subject::Hardening {
        let is_left_out = |own: &&hardening::Switch| {
            own.on.is_some() && roles.switches.iter().all(|(_, name)| *name != own.name)
        };
        let left_out = hardening::SWITCHES.iter().filter(is_left_out);
        singles.extend(left_out.map(|own| Switch {
            mitigation: own.name.into(),
            variant: format!("{ONE_OFF}{}", own.name),
            on: own.on.unwrap_or_default().into(),
            off: own.off.into(),
            effect: why_off(own, &default).unwrap_or(Effect::Unmeasured),
            changes: Vec::new(),
        }));
    }
    let with_sharers = |mut switch: Switch| {
        // Each module's switch changes the list of them all, and no other module.
        for change in switch.changes.iter_mut().filter(|change| change.key != LSM) {
            change.shared_with = (singles.iter())
                .filter(|other| {
                    other.variant != switch.variant
                        && other.changes.iter().any(|theirs| theirs.key == change.key)
                })
                .map(|other| other.mitigation.clone())
                .collect();
        }
        switch
    };
    (
        singles.iter().cloned().map(with_sharers).collect(),
        roles.all_off.map(|index| with_sharers(judge(index, ALL))),
    )
}

/// `None` if it is on in the `default` state, or may be.
fn why_off(switch: &hardening::Switch, default: &StateValues) -> Option<Effect> {
    let is = |key: &str, value: &str| default.get(key).is_some_and(|found| *found == [value]);
    if *switch == hardening::KMEM && is(INSIDE, Inside::Bare.as_str()) {
        return Some(Effect::NeedsCgroup);
    }
    let is_lacking = is_untaken(switch.on?, default) || is(switch.key, hardening::OFF);
    is_lacking.then_some(Effect::Lacking)
}

/// The keys that can prove a switch's effect. Others may differ by chance.
#[derive(Clone, Copy)]
enum Evidence<'a> {
    Mitigations,
    Key(&'a str),
    /// For the user's own words: every key on which each side's boots agree.
    AnySteadyKey,
}

impl Evidence<'_> {
    fn changes(self, states: [&StateValues; 2]) -> Vec<String> {
        let counts = |key: &str, state: &StateValues| match (self, state.get(key)) {
            (Self::Mitigations, found) => found.is_some_and(|own| is_of_mitigation(key, own)),
            (Self::Key(own), _) => key == own,
            (Self::AnySteadyKey, found) => is_effect(key) && found.is_none_or(|own| own.len() == 1),
        };
        let mut keys = states::differences(states);
        keys.retain(|key| states.iter().all(|state| counts(key, state)));
        keys
    }
}

fn switch(default: &StateValues, variant: &VariantResults, name: &str, subject: Subject) -> Switch {
    let state = states::values(variant);
    let [before, after] = [default, &state].map(parameters::words);
    let only_in = |own: &BTreeSet<&str>, other| {
        Vec::from_iter(own.difference(other).map(|word| word.to_string()))
    };
    let (on, off) = (only_in(&before, &after), only_in(&after, &before));
    let differing = || on.iter().chain(&off);
    let of_hardening = hardening::named(name).filter(|_| subject == Subject::Hardening);
    let evidence = match of_hardening {
        Some(own) => Evidence::Key(own.key),
        None if differing().all(|word| mitigations::is_chosen_by(word)) => Evidence::Mitigations,
        None => Evidence::AnySteadyKey,
    };
    let changes = evidence.changes([default, &state]).into_iter();
    let changes = Vec::from_iter(changes.map(|key| Change {
        default: shown(default, &key),
        found: shown(&state, &key),
        key,
        shared_with: Vec::new(),
    }));
    let unchanged = || {
        let would_show = |state: &StateValues| match evidence {
            Evidence::Mitigations => is_complete(state),
            // Nothing is billed that may never have been on.
            Evidence::Key(key) => {
                state.contains_key(key) || of_hardening.is_some_and(|own| own.on.is_none())
            }
            Evidence::AnySteadyKey => differing().all(|word| is_recorded(word, state)),
        };
        let is_ignored =
            differing().all(|word| is_untaken(word, default) || is_untaken(word, &state));
        match evidence {
            Evidence::AnySteadyKey if is_ignored => Effect::Lacking,
            _ if would_show(default) && would_show(&state) => Effect::ChangedNothing,
            _ => Effect::Unproven,
        }
    };
    let effect = if !variant.boots.iter().any(states::measured_anything) {
        Effect::Unmeasured
    } else if changes.is_empty() {
        (of_hardening.and_then(|own| why_off(own, default))).unwrap_or_else(unchanged)
    } else {
        Effect::TookEffect
    };
    Switch {
        mitigation: name.into(),
        variant: variant.name.clone(),
        on: on.join(" "),
        off: off.join(" "),
        effect,
        changes,
    }
}
