//! What an explanation says.

use bootbench_record::profile::{Method, OTHERS};

use super::brief::{self, VITAL_SIGNS};
use super::document::{Block, Finding, Table, Tone};
use super::{causes, shared_lines};
use crate::explanation::{Artefact, Explanation, Kind, Line, Section, cycles};
use crate::words::{self, count, fine_percent, signed, some_of, value};

/// Work that moved is told of from this share of the net change.
const NOTABLE_MOVE: f64 = 0.25;
/// How many functions a table or a plot shows by default.
pub const USUAL_TOP: usize = 10;
/// How many take the place of causes in a short explanation.
pub const BRIEF_TOP: usize = 5;

pub fn document(explanation: &Explanation) -> Vec<Block> {
    let (mut blocks, top) = (Vec::new(), explanation.top);
    for section in &explanation.sections {
        if section.is_sharing() {
            blocks.push(Block::Heading(title(section)));
            blocks.extend(shared_lines::blocks(section, top));
            continue;
        }
        blocks.extend(opening(section));
        blocks.extend(causes::table(section, top.unwrap_or(causes::USUALLY_SHOWN)).block());
        blocks.extend(brief::source_table(section, top).block());
        if top.is_some() || section.is_alone() {
            blocks.extend(function_table(section, top.unwrap_or(USUAL_TOP)).block());
            blocks.extend(closing(section));
            continue;
        }
        if !section.has_causes_to_tell() {
            blocks.extend(function_table(section, BRIEF_TOP).block());
        }
        blocks.extend(brief::tasks_and_events(section).map(Block::Text));
        blocks.extend(estimates(section));
    }
    blocks.extend(legend(explanation, top.is_some()));
    blocks
}

pub fn title(section: &Section) -> String {
    let sides = match section.is_alone() {
        true => section.variant.clone(),
        false => format!("{} against {}", section.variant, section.baseline),
    };
    let boots = count(section.boots.min(section.baseline_boots), "boot");
    let how = match section.method {
        _ if section.is_sharing() => "shared cache lines".into(),
        Method::Counted => "counted".into(),
        Method::Cycles => format!("sampled by cycles in {boots}"),
        Method::Timer => format!("sampled by timer in {boots}"),
    };
    let place = if section.emulated { ", emulated" } else { "" };
    format!("{}: {sides} ({how}{place})", section.name())
}

pub fn opening(section: &Section) -> [Block; 2] {
    let mut points = Vec::from_iter(
        section
            .artefact
            .iter()
            .map(|found| Tone::Doubtful.of(artefact(found))),
    );
    if section.unlike_the_run {
        points.push(Tone::Doubtful.of("These counts are over 1% from the run's own: the kernel did other work when it was booted again."));
    }
    points.extend(causes::nothing_added(section).map(|sentence| Tone::Plain.of(sentence)));
    let is_notable = section.moved > (NOTABLE_MOVE * section.total.difference.abs()).max(1.0);
    // Causes have already let that cancel.
    if is_notable && !section.has_causes_to_tell() {
        let moved = value(section.moved);
        points.push(format!("Beside that, {moved} left some functions and arrived in others, as when code is inlined, is renamed or takes another path.").into());
    }
    points.extend(
        section
            .gaps
            .iter()
            .map(|gap| Tone::Doubtful.of(format!("Left out: {gap}."))),
    );
    let headline = headline(section).into();
    [
        Block::Heading(title(section)),
        Block::Finding(Finding { headline, points }),
    ]
}

pub fn headline(section: &Section) -> String {
    let Line {
        baseline_value,
        value: new,
        difference,
        unit,
        ..
    } = &section.total;
    let ends = format!("from {} to {} {unit}", value(*baseline_value), value(*new));
    let any_changed = section.lines.iter().any(|line| line.changed);
    if section.is_alone() {
        format!("In all, {} {unit}.", value(*new))
    } else if section.total.changed || any_changed && section.method == Method::Counted {
        let growth = words::growth(new / baseline_value);
        format!(
            "Net change: {} {unit} ({growth}), {ends}.",
            signed(*difference)
        )
    } else if section.method == Method::Counted {
        format!("No difference: {} {unit} on both sides.", value(*new))
    } else if section.boots.min(section.baseline_boots) < 2 {
        format!("CPU time went {ends}, but one boot cannot tell a difference from noise.")
    } else if any_changed {
        format!("CPU time in all is within the noise ({ends}), but its parts changed.")
    } else {
        format!("No difference beyond the noise between boots ({ends}).")
    }
}

pub fn artefact(artefact: &Artefact) -> String {
    let [old, new] = artefact.without;
    if artefact.is_spelling {
        return format!(
            "An artefact of counting: {} of the change only spells the same work otherwise, as when a copy takes other instructions. Without it the change is {}.",
            signed(artefact.steps),
            words::growth(new / old),
        );
    }
    format!(
        "An artefact of counting: {} of the change is steps of a repeated string instruction, in {}. Each step counts as an instruction, though a real CPU does many in a cycle. Without them the count goes from {} to {} ({}); time the test to see its cost.",
        signed(artefact.steps),
        some_of(&artefact.functions),
        value(old),
        value(new),
        words::growth(new / old),
    )
}

/// Those that a table or a plot shows.
pub fn top_functions(section: &Section, top: usize) -> Vec<&Line> {
    let shows_all = section.is_alone() || section.method != Method::Counted;
    let functions = section.of_kind(Kind::Function);
    functions
        .filter(|line| shows_all || line.changed)
        .take(top)
        .collect()
}

/// Of the net change, or with one variant, of its work.
pub fn share(section: &Section, line: &Line) -> String {
    match section.is_alone() {
        true => fine_percent(100.0 * line.value / section.total.value),
        false if line.changed && section.total.changed => {
            fine_percent(100.0 * line.difference / section.total.difference)
        }
        false => String::new(),
    }
}

pub fn remark(section: &Section, line: &Line) -> String {
    let is_counted = section.method == Method::Counted;
    let only_in = |name: &str| format!("only in {name}");
    let remarks = [
        (!is_counted).then(|| "beyond noise".into()),
        (is_counted && line.baseline_value == 0.0).then(|| only_in(&section.variant)),
        (is_counted && line.value == 0.0).then(|| only_in(&section.baseline)),
        (line.string_steps.abs() > line.difference.abs() / 2.0).then(|| "string steps".into()),
    ];
    let remarks = remarks.into_iter().flatten().filter(|_| line.changed);
    Vec::from_iter(remarks).join(", ")
}

/// The baseline's value, the variant's and the change; one variant has only its own.
pub fn figures(section: &Section, line: &Line) -> [String; 3] {
    match section.is_alone() {
        true => [String::new(), value(line.value), String::new()],
        false => [
            value(line.baseline_value),
            value(line.value),
            signed(line.difference),
        ],
    }
}

pub fn titles(section: &Section) -> [&str; 2] {
    words::side_titles([&section.baseline, &section.variant])
}

fn table(section: &Section, title: &str, lines: Vec<&Line>) -> Table {
    let [old, new] = titles(section).map(|name| format!(">{name}"));
    let mut table = Table::new(&[title, &old, &new, ">change", ">share", ""]);
    for line in lines {
        let [old, new, change] = figures(section, line);
        let (share, remark) = match (line.kind, section.method) {
            (Kind::Function | Kind::Task, _) => (share(section, line), remark(section, line)),
            (_, Method::Counted) => Default::default(),
            _ => (String::new(), remark(section, line)),
        };
        let name = line.name.clone();
        table.push([
            name.into(),
            old.into(),
            new.into(),
            Tone::from(line).of(change),
            share.into(),
            remark.into(),
        ]);
    }
    table
}

fn function_table(section: &Section, top: usize) -> Table {
    table(section, "function", top_functions(section, top))
}

/// Tasks, events, counters, and what they would cost.
pub fn closing(section: &Section) -> Vec<Block> {
    let is_shown = |line: &&Line| {
        !line.kind.is_work()
            && (line.changed || section.is_alone() || VITAL_SIGNS.contains(&line.name.as_str()))
    };
    let tasks = section.of_kind(Kind::Task);
    let tasks = tasks.filter(|task| task.changed || section.is_alone());
    let events = section.lines.iter().filter(is_shown);
    let tables = [
        table(section, "task", tasks.take(BRIEF_TOP).collect()),
        table(section, section.per(), events.collect()),
    ];
    let tables = tables.into_iter().filter_map(Table::block);
    tables.chain(estimates(section)).collect()
}

fn estimates(section: &Section) -> Option<Block> {
    let estimates = section.estimated_cycles.iter();
    let estimates: Vec<_> = estimates
        .map(|one| format!("{} {:+}", one.cpu, one.cycles))
        .collect();
    let unpriced = match &section.unpriced_events[..] {
        [] => String::new(),
        events => format!(" It leaves out {}.", events.join(", ")),
    };
    (!estimates.is_empty()).then(|| {
        Block::Text(format!(
            "An estimate of the cycles that these events add on real CPUs: {}.{unpriced}",
            estimates.join(", ")
        ))
    })
}

/// `with_functions`: they are shown beside causes too.
pub fn legend(explanation: &Explanation, with_functions: bool) -> Option<Block> {
    let all = || explanation.sections.iter();
    let any = |holds: fn(&Section) -> bool| all().any(|own| !own.is_sharing() && holds(own));
    let sentences = [
        (all().any(Section::is_sharing), shared_lines::LEGEND.into()),
        (
            any(|section| causes::of(section).next().is_some()),
            "A cause's figure includes the functions it calls, less the causes below it.".into(),
        ),
        (with_functions && any(|_| true) || any(|section| !section.has_causes_to_tell()), "A function's figure is its own work, without that of the functions it calls.".into()),
        (
            any(|section| section.method == Method::Counted),
            "Counts cannot see caches, TLBs or pipelines.".into(),
        ),
        (
            any(|section| !section.estimated_cycles.is_empty()),
            format!(
                "Estimates price each event as {} measured it, and leave out cache and TLB misses, and CPUs that need no such mitigation.",
                cycles::SOURCE
            ),
        ),
        (
            any(|section| section.lines.iter().any(|line| line.name == OTHERS)),
            format!("A guest names only its busiest functions, so a sampled 0 may lie in {OTHERS}."),
        ),
        (
            any(|section| section.method == Method::Timer),
            "A timer cannot interrupt code that runs with interrupts off, so it charges entry code to the function that turns them on again.".into(),
        ),
        (
            any(|section| section.method != Method::Counted && section.emulated),
            "Emulation exaggerates some costs, PTI above all.".into(),
        ),
    ];
    let sentences = sentences
        .into_iter()
        .filter_map(|(holds, text)| holds.then_some(text));
    all()
        .next()
        .map(|_| Block::Text(Vec::<String>::from_iter(sentences).join(" ")))
}
