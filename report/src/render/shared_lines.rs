//! What an explanation says of shared cache lines.

use bootbench_record::sharing::{Overlap, Part, SharedLine, Writing};

use super::document::{Block, Cell, Finding, Table, Tone};
use super::plain_text::Mail;
use crate::explanation::{Line, Section};
use crate::words::{self, count, shared, some_of};

const USUALLY_LISTED: usize = 5;
const USUALLY_DESCRIBED: usize = 3;
/// Of a call path, only the innermost functions are shown.
const PATH_LENGTH: usize = 4;
pub const LEGEND: &str = "A line's figure is how often in an operation a copy uses it while the other does too, and one of them writes. That shows that CPUs contend, and not what it costs.";

/// All but the title. `top` is how many lines, if the user said.
pub fn blocks(section: &Section, top: Option<usize>) -> Vec<Block> {
    let gaps = section.gaps.iter();
    let mut blocks = vec![Block::Finding(Finding {
        headline: headline(section).into(),
        points: gaps
            .map(|gap| Tone::Doubtful.of(format!("Left out: {gap}.")))
            .collect(),
    })];
    blocks.extend(table(section, top).block());
    blocks.extend(described(section, top).map(|(line, shared)| {
        Block::Finding(Finding {
            headline: Tone::from(line).of(format!("{}:", line.name)),
            points: points(shared).into_iter().map(Cell::from).collect(),
        })
    }));
    blocks
}

pub fn add_to_mail(mail: &mut Mail, section: &Section, top: Option<usize>) {
    for (line, found) in described(section, top) {
        let figure = match line.changed {
            true => format!("{:+.2}", line.difference),
            false => shared(line.value),
        };
        mail.item(
            &format!("{figure:>9}  "),
            &format!("{}: {}", line.name, kind(found)),
        );
        (points(found).iter()).for_each(|point| mail.item(&" ".repeat(13), point));
    }
}

pub fn headline(section: &Section) -> String {
    let [old, new] = [section.total.baseline_value, section.total.value].map(shared);
    let changed = section.lines.iter().filter(|line| line.changed).count();
    match (section.is_alone(), section.lines.is_empty(), changed) {
        (true, true, _) => "No cache line is shared.".into(),
        (false, true, _) => "No cache line is shared on either side.".into(),
        (true, ..) => format!("In all, {new} shared/op."),
        (false, _, 0) => format!("No line came, went or changed: from {old} to {new} shared/op."),
        (false, ..) => format!(
            "Net change: {:+.2} shared/op, from {old} to {new}.",
            section.total.difference
        ),
    }
}

fn table(section: &Section, top: Option<usize>) -> Table {
    let titles = words::side_titles([&section.baseline, &section.variant]);
    let [old, new] = titles.map(|name| format!(">{name}"));
    let mut table = Table::new(&[">change", &old, &new, "line", "what it is"]);
    let listed = top.unwrap_or(USUALLY_LISTED);
    let mut push = |change: Cell, [old, new]: [f64; 2], name: String, kind: String| {
        let old = (!section.is_alone()).then(|| shared(old));
        let rest = [old.unwrap_or_default(), shared(new), name, kind].map(Cell::from);
        table.push([change].into_iter().chain(rest));
    };
    for line in section.lines.iter().take(listed) {
        let change = line.changed.then(|| format!("{:+.2}", line.difference));
        let (change, kind) = (
            Tone::from(line).of(change.unwrap_or_default()),
            line.shared.as_ref().map(kind),
        );
        push(
            change,
            [line.baseline_value, line.value],
            line.name.clone(),
            kind.unwrap_or_default(),
        );
    }
    if let Some(rest @ [_, ..]) = section.lines.get(listed..) {
        let add = |[old, new]: [f64; 2], line: &Line| [old + line.baseline_value, new + line.value];
        let name = format!("{} more", rest.len());
        push(
            Cell::default(),
            rest.iter().fold([0.0; 2], add),
            name,
            String::new(),
        );
    }
    table
}

/// Those that changed, or if none did, those that are used most.
fn described(section: &Section, top: Option<usize>) -> impl Iterator<Item = (&Line, &SharedLine)> {
    let has_changes = top.is_none() && section.lines.iter().any(|line| line.changed);
    let lines = section
        .lines
        .iter()
        .filter(move |line| line.changed || !has_changes);
    let lines = lines.filter_map(|line| Some((line, line.shared.as_ref()?)));
    lines.take(top.unwrap_or(USUALLY_DESCRIBED))
}

pub fn kind(line: &SharedLine) -> String {
    let writing = match line.writing {
        Writing::Plain => "plain data",
        Writing::Atomic => "an atomic",
        Writing::Lock => "a lock",
    };
    let overlap = match line.overlap {
        Overlap::True => "true sharing",
        Overlap::False => "false sharing",
        Overlap::Both => "true and false sharing",
    };
    let lines = (line.lines > 1).then(|| format!(", in {}", count(line.lines as usize, "line")));
    format!("{writing}, {overlap}{}", lines.unwrap_or_default())
}

fn points(line: &SharedLine) -> Vec<String> {
    let by = |verb: &'static str| move |path: &String| format!("{verb} in {}", innermost(path));
    let mut points = Vec::from_iter(line.write_paths.iter().map(by("written")));
    points.extend(line.read_paths.iter().map(by("read")));
    points.extend((line.allocated_by.iter()).map(|function| format!("allocated by {function}")));
    let (written, only_read) = (named(&line.written), named(&line.only_read));
    let is_only_its_variable = line.variable.as_ref() == Some(&written);
    points.extend(match (line.overlap, written.is_empty()) {
        (Overlap::False, true) => Some("the CPUs use different bytes of it".into()),
        (Overlap::False, false) => Some(format!(
            "the CPUs use different bytes of it, and write {written}"
        )),
        (_, false) if !is_only_its_variable => Some(format!("the CPUs write {written}")),
        _ => None,
    });
    if line.overlap != Overlap::True && !only_read.is_empty() {
        points.push(format!("they only read {only_read}, in the same line"));
    } else if line.overlap == Overlap::Both {
        points.push("other bytes of the line are only read".into());
    }
    points
}

fn innermost(path: &str) -> String {
    let functions = Vec::from_iter(path.split(';'));
    functions[functions.len().saturating_sub(PATH_LENGTH)..].join(" > ")
}

/// Without debug information, a field is known only by its offset.
fn named(parts: &[Part]) -> String {
    let names = parts
        .iter()
        .flat_map(|part| match (&part.fields[..], part.offset) {
            ([], 0) => vec![part.variable.clone()],
            ([], offset) => vec![format!("{}+{offset}", part.variable)],
            (fields, _) => Vec::from_iter(
                fields
                    .iter()
                    .map(|field| format!("{}{field}", part.variable)),
            ),
        });
    some_of(words::distinct(names))
}
