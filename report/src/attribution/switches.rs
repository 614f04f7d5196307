//! What the guests' states prove about each switch.

use bootbench_record::state::{PTI, VULNERABILITY, names_a_defence};
use bootbench_results::{Results, VariantResults};

use super::model::{ActiveMitigation, Change, Effect, Switch};
use super::roles::Roles;
use crate::compare::states::{self, StateValues, shown};

fn evidence(variant: &VariantResults) -> StateValues {
    let mut found = states::values(variant);
    found.retain(|key, values| {
        (key == PTI || key.starts_with(VULNERABILITY)) && *values != ["unknown"]
    });
    found
}

/// Without the vulnerabilities files, a state can show a change but cannot rule one out.
fn is_complete(state: &StateValues) -> bool {
    state.keys().any(|key| key.starts_with(VULNERABILITY))
}

pub fn active(variant: &VariantResults) -> Option<Vec<ActiveMitigation>> {
    let state = evidence(variant);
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

/// The single switches in the order of `roles`, and `mitigations=off`.
pub fn prove(results: &Results, roles: &Roles) -> (Vec<Switch>, Option<Switch>) {
    let default = evidence(&results.variants[roles.default]);
    let judge = |index: usize, mitigation| switch(&default, &results.variants[index], mitigation);
    let singles: Vec<_> = roles
        .switches
        .iter()
        .map(|&(index, name)| judge(index, name))
        .collect();
    let with_sharers = |mut switch: Switch| {
        for change in &mut switch.changes {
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
        roles.all_off.map(|index| with_sharers(judge(index, "all"))),
    )
}

fn switch(default: &StateValues, variant: &VariantResults, mitigation: &str) -> Switch {
    let state = evidence(variant);

    let changes: Vec<_> = (states::differences([default, &state]).into_iter())
        .map(|key| Change {
            default: shown(default, &key),
            found: shown(&state, &key),
            key,
            shared_with: Vec::new(),
        })
        .collect();
    let effect = if !variant.boots.iter().any(states::measured_anything) {
        Effect::Unmeasured
    } else if !changes.is_empty() {
        Effect::TookEffect
    } else if is_complete(default) && is_complete(&state) {
        Effect::ChangedNothing
    } else {
        Effect::Unproven
    };
    Switch {
        mitigation: mitigation.into(),
        variant: variant.name.clone(),
        effect,
        changes,
    }
}
