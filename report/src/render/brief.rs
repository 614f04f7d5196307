//! What a short explanation says beside its causes: the source lines, the tasks and the events.

use bootbench_record::profile::Method;
use bootbench_record::profile::event::{INTERRUPT, STRING_STEP, SYSCALL, TASK_SWITCH, WAKEUP};

use super::causes;
use super::document::{Cell, Table, Tone};
use crate::explanation::{Kind, Line, Section};
use crate::words::{signed, value};

const USUAL_SOURCE_LINES: usize = 3;
/// By default a source line or a task is named from this share of the largest cause, or of the net change.
const NOTABLE_SHARE: f64 = 0.1;
const TOP_TASKS: usize = 3;
const TOP_EVENTS: usize = 6;
/// A sampled profile's counts that are told whether they changed or not.
pub const VITAL_SIGNS: [&str; 4] = [SYSCALL, "ctxt", "pgfault", "intr"];

/// Those that changed most. `top` is how many, if the user said.
pub fn source_lines(section: &Section, top: Option<usize>) -> Vec<&Line> {
    let least = match (top, causes::of(section).next()) {
        (Some(_), _) => 0.0,
        (None, Some(largest)) => (NOTABLE_SHARE * largest.difference.abs()).max(section.luck()),
        (None, None) if section.has_causes_to_tell() => f64::INFINITY,
        (None, None) => NOTABLE_SHARE * section.total.difference.abs(),
    };
    let changed = section
        .of_kind(Kind::SourceLine)
        .filter(|line| line.changed);
    let notable = changed.filter(|line| line.difference.abs() >= least);
    notable.take(top.unwrap_or(USUAL_SOURCE_LINES)).collect()
}

/// Its place, which is the baseline's if the variant does not run it.
pub fn place(section: &Section, line: &Line) -> String {
    match line.value {
        0.0 => format!("{} (in {})", line.name, section.baseline),
        _ => line.name.clone(),
    }
}

pub fn source_table(section: &Section, top: Option<usize>) -> Table {
    let mut table = Table::new(&[">change", "line", "~"]);
    for line in source_lines(section, top) {
        let tone = if line.difference > 0.0 {
            Tone::Bad
        } else {
            Tone::Good
        };
        table.push::<Cell>([
            tone.of(signed(line.difference)),
            place(section, line).into(),
            line.text.clone().unwrap_or_default().into(),
        ]);
    }
    table
}

/// Which tasks' work changed, and which events did.
pub fn tasks_and_events(section: &Section) -> Option<String> {
    let sentences = [tasks(section), events(section), same_schedule(section)];
    let text = Vec::from_iter(sentences.into_iter().flatten()).join(" ");
    Some(text).filter(|text| !text.is_empty())
}

fn has_changed(section: &Section) -> bool {
    match section.has_causes_to_tell() {
        true => causes::of(section).next().is_some(),
        false => section.total.changed,
    }
}

fn tasks(section: &Section) -> Option<String> {
    let (net, luck) = (section.total.difference.abs(), section.luck());
    let least = if net > luck {
        NOTABLE_SHARE * net
    } else {
        luck
    };
    let tasks = section.of_kind(Kind::Task).filter(|_| has_changed(section));
    let notable = tasks.filter(|task| task.changed && task.difference.abs() >= least);
    let named = |task: &Line| format!("{} {}", task.name, signed(task.difference));
    let named = Vec::from_iter(notable.take(TOP_TASKS).map(named));
    (!named.is_empty()).then(|| format!("By task: {}.", named.join(", ")))
}

fn events(section: &Section) -> Option<String> {
    let is_told = |line: &&Line| match section.method {
        Method::Counted => line.changed && line.name != STRING_STEP,
        _ => line.changed || VITAL_SIGNS.contains(&&*line.name),
    };
    let told = |line: &Line| match (section.method, line.changed) {
        (Method::Counted, _) => format!("{} {}", line.name, signed(line.difference)),
        (_, changed) => {
            let remark = if changed { " (beyond noise)" } else { "" };
            let [old, new] = [line.baseline_value, line.value].map(value);
            format!("{} {old} to {new}{remark}", line.name)
        }
    };
    let all = section
        .of_kind(Kind::Event)
        .chain(section.of_kind(Kind::Counter));
    let mut all = Vec::from_iter(all.filter(is_told));
    all.sort_by_key(|line| (!line.changed, !is_of_schedule(line)));
    let shown = Vec::from_iter(all.iter().copied().take(TOP_EVENTS).map(told)).join(", ");
    let more = (all.len() > TOP_EVENTS).then(|| format!(" and {} more", all.len() - TOP_EVENTS));
    let per = section.per();
    (!all.is_empty()).then(|| format!("Events {per}: {shown}{}.", more.unwrap_or_default()))
}

fn is_of_schedule(event: &Line) -> bool {
    [TASK_SWITCH, WAKEUP, INTERRUPT].contains(&&*event.name)
}

/// The profiles that count all three events are those that name tasks.
fn same_schedule(section: &Section) -> Option<String> {
    let knows = section.method == Method::Counted && section.of_kind(Kind::Task).next().is_some();
    let mut changed = section.of_kind(Kind::Event).filter(|line| line.changed);
    (knows && has_changed(section) && !changed.any(is_of_schedule))
        .then(|| "Switches, waits and interrupts are unchanged.".into())
}
