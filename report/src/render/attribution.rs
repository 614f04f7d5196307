//! What an attribution says.

use super::document::{Answer, Appendix, Block, Table, Tone, fault_answer, opening};
use super::words::{self, count, row_name, some_of};
use crate::attribution::{Attribution, Bill, Effect, Share, Switch, Total};

/// How many tests the answer names.
const TESTS_NAMED: usize = 3;

pub const LEGEND: &str = "A share is what switching off that one mitigation gives back, out of all that mitigations=off gives back, in time or instructions per operation. The remainder is the part that the shares do not add up to; it is negative where they overlap.";

pub fn document(attribution: &Attribution) -> Vec<Block> {
    let mut blocks = opening(answers(attribution), &attribution.warnings);
    let mut table = Table::new(&[
        "test",
        ">total cost",
        "mitigation",
        ">share",
        ">95% interval",
    ]);
    for bill in billed(attribution) {
        let mut heading = Some([
            row_name(&bill.subject.test, bill.subject.copies),
            total(bill),
        ]);
        for share in bill.shares.iter().chain(&bill.remainder) {
            let [test, total] = heading.take().unwrap_or_default();
            table.push([
                test,
                total,
                share.mitigation.clone(),
                share_percent(share.percent),
                share_interval(share),
            ]);
        }
    }
    let shares = Appendix {
        title: "Each mitigation's share of the cost",
        table,
        notes: vec![LEGEND.into()],
    };
    blocks.extend(
        [shares]
            .into_iter()
            .chain(appendices(attribution))
            .flat_map(Appendix::blocks),
    );
    blocks
}

pub fn billed(attribution: &Attribution) -> impl Iterator<Item = &Bill> {
    attribution
        .bills
        .iter()
        .filter(|bill| bill.total == Total::Cost)
}

/// How much more the default costs than all-off.
pub fn total(bill: &Bill) -> String {
    bill.cost.map_or("-".into(), |cost| {
        words::signed_percent((cost - 1.0) * 100.0)
    })
}

pub fn share_percent(percent: f64) -> String {
    if percent.abs() >= 1e3 {
        return words::percent(percent);
    }
    // Adding 0 turns -0 into 0.
    format!("{:.1}%", (percent * 10.0).round() / 10.0 + 0.0)
}

pub fn share_interval(share: &Share) -> String {
    match share.interval {
        Some(interval) if interval.low < interval.high => {
            format!(
                "{} to {}",
                share_percent(interval.low),
                share_percent(interval.high)
            )
        }
        interval => words::interval(interval),
    }
}

pub fn answers(attribution: &Attribution) -> Vec<Answer> {
    let fault = fault_answer(attribution.fault, &attribution.warnings);
    fault.into_iter().chain([answer(attribution)]).collect()
}

fn answer(attribution: &Attribution) -> Answer {
    let tests = count(attribution.bills.len(), "test");
    let all_off = attribution.all_off.as_ref().map(|switch| switch.effect);
    let single = attribution
        .bills
        .iter()
        .any(|bill| bill.total == Total::Unreplicated);
    let finding: String = match (billed(attribution).count(), all_off) {
        (0, _) if attribution.active.as_ref().is_some_and(Vec::is_empty) => "No mitigation is active on this kernel and CPU, so there is nothing to bill.".into(),
        (0, Some(Effect::ChangedNothing)) => "mitigations=off changed nothing: no active mitigation can be switched off, so there is nothing to bill.".into(),
        (0, _) if attribution.bills.is_empty() => "No test has results both by default and with mitigations=off, so nothing can be billed.".into(),
        (0, _) if single => "A single boot cannot tell a cost from noise, so nothing is billed.".into(),
        (0, _) => format!("The mitigations' cost cannot be told from zero in any of {tests}."),
        (billed, _) => format!("The mitigations have a measurable cost in {billed} of {tests}."),
    };
    let mut points: Vec<_> = billed(attribution)
        .take(TESTS_NAMED)
        .map(|bill| Tone::Bad.of(in_words(bill)))
        .collect();
    for (effect, words) in [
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
            "Billed without proof, since these results lack the machine's state",
        ),
    ] {
        let switches = attribution
            .switches
            .iter()
            .filter(|switch| switch.effect == effect);
        let names = some_of(switches.map(|switch| &switch.mitigation));
        if !names.is_empty() {
            points.push(Tone::Doubtful.of(format!("{words}: {names}")));
        }
    }
    Answer {
        finding: finding.into(),
        points,
    }
}

fn in_words(bill: &Bill) -> String {
    let cost = bill.cost.unwrap_or(1.0);
    let cost = words::factor(cost).map_or_else(
        || words::percent((cost - 1.0) * 100.0) + " more",
        |factor| factor + " as much",
    );
    let shown = |share: &&Share| share.interval.is_some_and(|interval| interval.low > 0.0);
    let largest = match bill.shares.first().filter(shown) {
        Some(share) => format!(
            "the largest share is {}, with {}",
            share.mitigation,
            share_percent(share.percent)
        ),
        None => "no one mitigation is shown to be the largest".into(),
    };
    format!(
        "{} costs {cost}{}; {largest}",
        row_name(&bill.subject.test, bill.subject.copies),
        words::setting(&bill.subject)
    )
}

pub fn appendices(attribution: &Attribution) -> Vec<Appendix> {
    let mut unbilled = Table::new(&[
        "test",
        ">total cost",
        ">95% interval",
        "why it has no shares",
    ]);
    for bill in &attribution.bills {
        let why = match bill.total {
            Total::Cost => continue,
            Total::Gain => "the default is the faster",
            Total::Undetected => "not distinguishable from zero",
            Total::Unreplicated => "a side has one boot",
        };
        let interval = match bill.cost_interval {
            Some(bounds) if bounds.low < bounds.high => [bounds.low, bounds.high]
                .map(|cost| words::signed_percent((cost - 1.0) * 100.0))
                .join(" to "),
            bounds => words::interval(bounds),
        };
        unbilled.push([
            row_name(&bill.subject.test, bill.subject.copies),
            total(bill),
            interval,
            why.into(),
        ]);
    }
    let mut fixed = Table::new(&["key", "under mitigations=off"]);
    for mitigated in &attribution.fixed {
        fixed.push([mitigated.key.clone(), mitigated.value.clone()]);
    }
    vec![
        Appendix {
            title: "Tests without shares",
            table: unbilled,
            notes: Vec::new(),
        },
        Appendix {
            title: "What each switch did",
            table: switch_table(attribution),
            notes: overlaps(attribution),
        },
        Appendix {
            title: "Compiled in: cannot be switched off, and in no bill",
            table: fixed,
            notes: Vec::new(),
        },
    ]
}

fn switch_table(attribution: &Attribution) -> Table {
    let mut table = Table::new(&["variant", "effect", "key", "found"]);
    for switch in attribution.switches.iter().chain(&attribution.all_off) {
        let effect = match switch.effect {
            Effect::TookEffect => Tone::Plain.of("took effect"),
            Effect::ChangedNothing => Tone::Doubtful.of("changed nothing"),
            Effect::Unproven => Tone::Doubtful.of("unproven"),
            Effect::Unmeasured => Tone::Bad.of("no results"),
        };
        let mut heading = Some([switch.variant.clone().into(), effect]);
        let changes = switch
            .changes
            .iter()
            .map(|change| [change.key.clone(), change.found.clone()]);
        for [key, found] in changes.chain(switch.changes.is_empty().then(Default::default)) {
            let [variant, effect] = heading.take().unwrap_or_default();
            table.push([variant, effect, key.into(), found.into()]);
        }
    }
    table
}

fn overlaps(attribution: &Attribution) -> Vec<String> {
    let changes = |switch: &'_ Switch| {
        let shared = switch
            .changes
            .iter()
            .filter(|change| !change.shared_with.is_empty());
        let sentences = shared.map(|change| {
            let mut names: Vec<_> = change
                .shared_with
                .iter()
                .chain([&switch.mitigation])
                .collect();
            names.sort();
            format!(
                "The switches of {} each changed {}, so their shares may overlap.",
                some_of(names),
                change.key
            )
        });
        sentences.collect::<Vec<_>>()
    };
    let mut notes = words::distinct(attribution.switches.iter().flat_map(changes));
    let all_changes = attribution
        .all_off
        .iter()
        .flat_map(|switch| &switch.changes);
    let alone = some_of(
        all_changes
            .filter(|change| change.shared_with.is_empty())
            .map(|change| &change.key),
    );
    if !alone.is_empty() {
        notes.push(format!(
            "Only mitigations=off changed {alone}: that cost is in the remainder."
        ));
    }
    notes
}
