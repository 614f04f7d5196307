//! What an attribution says.

use bootbench_record::state::LSM;

use super::document::{
    Block, Cell, Finding, Table, Tone, fault_finding, memory_note, opening, range,
};
use super::next_steps::NextSteps;
use super::switch_prices;
use crate::attribution::remainder::{self, Cause};
use crate::attribution::{
    ALL_OFF, Attribution, Change, CostBreakdown, Effect, Share, Subject, TotalVerdict,
};
use crate::explanation::{Explanation, Kind};
use crate::words::{self, count, fine_percent, signed, some_of};

/// How many tests the finding names.
const TESTS_NAMED: usize = 3;

pub const TITLE: &str = "Each mitigation's share of the cost";
pub const LEGEND: &str = "A share is what switching off that one mitigation gives back, out of what all together give back, in time or instructions per operation. The remainder is the part that the shares do not add up to; it is negative where they overlap.";

pub fn document(attribution: &Attribution, next_steps: &NextSteps) -> Vec<Block> {
    let mut blocks = opening(findings(attribution), &attribution.warnings);
    if attribution.of == Subject::Mitigations {
        blocks.extend(shares(attribution));
        blocks.extend(remainders(attribution, &next_steps.explanation));
        blocks.extend(causes(attribution, &next_steps.explanation));
    } else {
        blocks.extend(switch_prices::list(attribution).blocks());
        blocks.extend(switch_prices::closing(attribution, next_steps));
    }
    blocks.extend(appendices(attribution));
    blocks
}

fn shares(attribution: &Attribution) -> Vec<Block> {
    let mut table = Table::new(&[
        "test",
        ">total cost",
        "mitigation",
        ">share",
        ">95% interval",
    ]);
    for breakdown in attribution.billed() {
        let shares = breakdown
            .shares
            .iter()
            .chain(&breakdown.remainder)
            .map(|share| {
                let interval = range(share.interval, fine_percent);
                [
                    share.mitigation.clone(),
                    fine_percent(share.percent),
                    interval,
                ]
            });
        table.push_group(
            vec![breakdown.metric.name().into(), total(breakdown).into()],
            shares,
        );
    }
    table.section(TITLE, [LEGEND.into()])
}

pub fn remainders(attribution: &Attribution, explanation: &Explanation) -> Vec<Block> {
    let mut table = Table::new(&["test", ">remainder", "cause"]);
    for breakdown in attribution.billed() {
        let Some(share) = breakdown.notable_remainder() else {
            continue;
        };
        let causes = remainder::causes(attribution, breakdown, explanation);
        let mut causes = Vec::from_iter(causes.iter().map(cause_in_words));
        if causes.is_empty() {
            causes.push(match share.percent < 0.0 {
                true => "Several switches remove the same cost".into(),
                false => "A cost that no one switch removes".into(),
            });
        }
        table.push_group(
            vec![
                breakdown.metric.name().into(),
                fine_percent(share.percent).into(),
            ],
            causes.into_iter().map(|cause| [cause]),
        );
    }
    table.section("Why the shares do not add up", [])
}

fn cause_in_words(cause: &Cause) -> String {
    match cause {
        Cause::Work {
            mitigations,
            instructions,
            functions,
        } => {
            let (size, place) = (words::value(*instructions), some_of(functions));
            match mitigations[..] {
                [] => format!("Only all switches together remove {size} instructions, in {place}"),
                _ => format!(
                    "The switches of {} remove the same work, so {size} instructions are billed again, in {place}",
                    some_of(mitigations)
                ),
            }
        }
        Cause::SharedKey { mitigations, key } => format!(
            "The switches of {} each change {key}, so that cost may be in each one's share",
            some_of(mitigations)
        ),
    }
}

/// What each mitigation adds, where the variants have been counted.
pub fn causes(attribution: &Attribution, explanation: &Explanation) -> Vec<Block> {
    let mut table = Table::new(&["test", "mitigation", ">instructions", "events"]);
    for breakdown in attribution.billed() {
        let switches = attribution.switches.iter().chain(&attribution.all_off);
        let switches = switches.filter(|switch| switch.effect.is_billed());
        let rows = switches.filter_map(|switch| {
            let section = explanation.counted(&breakdown.metric.test, &switch.variant)?;
            let events = section.of_kind(Kind::Event).filter(|line| line.changed);
            // The section is of the switch, which takes them away.
            let events =
                events.map(|line| format!("{}\u{a0}{}", line.name, signed(-line.difference)));
            let events = Vec::from_iter(events).join(", ");
            let added = signed(-section.total.difference);
            (section.total.changed || !events.is_empty())
                .then(|| [switch.mitigation.clone(), added, events])
        });
        table.push_group(vec![breakdown.metric.name().into()], rows);
    }
    table.section(
        "What each mitigation adds to an operation (counted, emulated)",
        [],
    )
}

/// How much more the default costs than all-off.
pub fn total(breakdown: &CostBreakdown) -> String {
    breakdown.cost.map_or("-".into(), words::growth)
}

pub fn findings(attribution: &Attribution) -> Vec<Finding> {
    let fault = fault_finding(attribution.fault, &attribution.warnings);
    let mut finding = match attribution.of {
        Subject::Mitigations => of_mitigations(attribution),
        Subject::Hardening | Subject::Switches => switch_prices::finding(attribution),
    };
    finding.points.extend(doubts(attribution));
    fault.into_iter().chain([finding]).collect()
}

fn of_mitigations(attribution: &Attribution) -> Finding {
    let tests = count(attribution.bills.len(), "test");
    let all_off = attribution.all_off.as_ref().map(|switch| switch.effect);
    let single = attribution
        .bills
        .iter()
        .any(|breakdown| breakdown.total == TotalVerdict::Unreplicated);
    let headline: String = match (attribution.billed().count(), all_off) {
        (0, _) if attribution.active.as_ref().is_some_and(Vec::is_empty) => "No mitigation is active on this kernel and CPU, so there is nothing to bill.".into(),
        (0, Some(Effect::ChangedNothing)) => "mitigations=off changed nothing: no active mitigation can be switched off, so there is nothing to bill.".into(),
        (0, _) if attribution.bills.is_empty() => "No test has results both by default and with mitigations=off, so nothing can be billed.".into(),
        (0, _) if single => "A single boot cannot tell a cost from noise, so nothing is billed.".into(),
        (0, _) => format!("The mitigations' cost cannot be told from zero in any of {tests}."),
        (billed, _) => format!("The mitigations have a measurable cost in {billed} of {tests}."),
    };
    let named = attribution.billed().take(TESTS_NAMED);
    Finding {
        headline: headline.into(),
        points: named.map(|bill| Tone::Bad.of(in_words(bill))).collect(),
    }
}

/// The switches that are not billed, or without proof.
fn doubts(attribution: &Attribution) -> impl Iterator<Item = Cell> {
    const DOUBTS: [(Effect, &str); 5] = [
        (
            Effect::Lacking,
            "Not billed, since this kernel lacks it or keeps it off",
        ),
        (Effect::NeedsCgroup, "Not billed without --inside service"),
        (
            Effect::ChangedNothing,
            "Not billed, since the switch changed nothing",
        ),
        (
            Effect::Unmeasured,
            "Not billed, since no boot with the switch gave a result",
        ),
        (
            Effect::Unproven,
            "Billed without proof, since these results lack the state that would tell",
        ),
    ];
    DOUBTS.into_iter().filter_map(|(effect, words)| {
        let switches = (attribution.switches.iter()).filter(|switch| switch.effect == effect);
        let names = Vec::from_iter(switches.map(|switch| switch.mitigation.as_str())).join(", ");
        (!names.is_empty()).then(|| Tone::Doubtful.of(format!("{words}: {names}")))
    })
}

fn in_words(breakdown: &CostBreakdown) -> String {
    let cost = breakdown.cost.unwrap_or(1.0);
    let cost = words::factor(cost).map_or_else(
        || words::percent((cost - 1.0) * 100.0) + " more",
        |factor| factor + " as much",
    );
    let shares = breakdown.largest_shares();
    let largest = match shares[..] {
        [] => "no one mitigation is shown to be the largest".into(),
        [share] => format!(
            "the largest share is {}, with {}",
            share.mitigation,
            fine_percent(share.percent)
        ),
        _ => {
            let named =
                |share: &&Share| format!("{} ({})", share.mitigation, fine_percent(share.percent));
            format!(
                "the largest shares are {}",
                some_of(shares.iter().map(named))
            )
        }
    };
    format!(
        "{} costs {cost}{}; {largest}",
        breakdown.metric.name(),
        memory_note(&breakdown.metric)
    )
}

pub fn appendices(attribution: &Attribution) -> Vec<Block> {
    let mut unbilled = Table::new(&[
        "test",
        ">total cost",
        ">95% interval",
        "why it has no shares",
    ]);
    let has_shares = attribution.of == Subject::Mitigations;
    for breakdown in attribution.bills.iter().filter(|_| has_shares) {
        let why = match breakdown.total {
            TotalVerdict::Cost => continue,
            TotalVerdict::Gain => "the default is the faster",
            TotalVerdict::Undetected => "not distinguishable from zero",
            TotalVerdict::Unreplicated => "a side has one boot",
        };
        let interval = range(breakdown.cost_interval, words::growth);
        unbilled.push([
            breakdown.metric.name(),
            total(breakdown),
            interval,
            why.into(),
        ]);
    }
    let mut fixed = Table::new(&["key", "with all off"]);
    for mitigation in &attribution.fixed {
        fixed.push([mitigation.key.clone(), mitigation.value.clone()]);
    }
    let mut blocks = unbilled.section("Tests without shares", []);
    blocks.extend(switch_table(attribution).section("What each switch did", overlaps(attribution)));
    blocks.extend(fixed.section("Compiled in: cannot be switched off, and in no bill", []));
    blocks
}

fn switch_table(attribution: &Attribution) -> Table {
    let mut table = Table::new(&["variant", "effect", "key", "found"]);
    for switch in attribution.switches.iter().chain(&attribution.all_off) {
        let effect = match switch.effect {
            Effect::TookEffect => Tone::Plain.of("took effect"),
            Effect::ChangedNothing => Tone::Doubtful.of("changed nothing"),
            Effect::Unproven => Tone::Doubtful.of("unproven"),
            Effect::Unmeasured => Tone::Bad.of("no results"),
            Effect::Lacking => Tone::Doubtful.of("lacking"),
            Effect::NeedsCgroup => Tone::Doubtful.of("needs --inside"),
        };

        // Of all together, a price list has told each already.
        let is_told = |change: &&Change| {
            attribution.of != Subject::Mitigations
                && !change.shared_with.is_empty()
                && attribution.all_off.as_ref() == Some(switch)
        };
        let changes = switch
            .changes
            .iter()
            .filter(|change| !is_told(change))
            .map(|change| [change.key.clone(), found(change)]);
        let mut rows = Vec::from_iter(changes);
        rows.extend(rows.is_empty().then(Default::default));
        table.push_group(vec![switch.variant.clone().into(), effect], rows);
    }
    table
}

/// Of a list of security modules, only those that are gone.
fn found(change: &Change) -> String {
    let is_gone = |module: &&str| !change.found.split(',').any(|own| own == *module);
    let gone = Vec::from_iter(change.default.split(',').filter(is_gone));
    match change.key == LSM && !gone.is_empty() {
        true => format!("no {}", gone.join(", ")),
        false => change.found.clone(),
    }
}

fn overlaps(attribution: &Attribution) -> Vec<String> {
    let mut notes = Vec::new();
    for switch in &attribution.switches {
        for change in switch
            .changes
            .iter()
            .filter(|change| !change.shared_with.is_empty())
        {
            let mut names: Vec<_> = change
                .shared_with
                .iter()
                .chain([&switch.mitigation])
                .collect();
            names.sort();
            notes.push(format!(
                "The switches of {} each changed {}, so their shares may overlap.",
                some_of(names),
                change.key
            ));
        }
    }
    let all_changes = attribution
        .all_off
        .iter()
        .flat_map(|switch| &switch.changes);
    let alone = some_of(
        all_changes
            .filter(|change| change.shared_with.is_empty() && change.key != LSM)
            .map(|change| &change.key),
    );
    if !alone.is_empty() {
        let all = if attribution.of == Subject::Mitigations {
            "mitigations=off"
        } else {
            ALL_OFF
        };
        notes.push(format!(
            "Only {all} changed {alone}: that cost is in the remainder."
        ));
    }
    words::distinct(notes)
}
