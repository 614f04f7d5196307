//! Sets the source lines of two profiles beside each other. A patch renumbers all lines below it, so
//! those of each file are first paired, in their order.

use std::collections::{BTreeMap, BTreeSet};

use bootbench_record::profile::SourceLine;

use super::lines::{LEAST_COUNTED, Sides, rounded};
use super::model::{Kind, Line};

/// What speaks for a pair: the same text, the same work, and that it has moved as far as the last pair.
const SAME_TEXT: i32 = 8;
const SAME_WORK: i32 = 4;
const SAME_SHIFT: i32 = 3;
/// Every pair costs this much, so that two lines which have nothing in common stay apart.
const PAIRING: i32 = 1;
/// Work is the same within this share.
const TOLERANCE: f64 = 0.02;
/// No test runs as many lines of one file, on both sides multiplied. Beyond it numbers alone are paired.
const MOST_PAIRS: usize = 25_000_000;

#[derive(Clone, Copy)]
struct Ran<'a> {
    number: u32,
    work: f64,
    text: &'a str,
}

type Pair<'a> = [Option<Ran<'a>>; 2];

/// The largest difference comes first. Empty unless both sides have lines.
pub fn of(sides: &Sides) -> Vec<Line> {
    let readings = sides.each_ref().map(|side| side[0]);
    if readings.iter().any(|one| one.profile.lines.is_empty()) {
        return Vec::new();
    }
    let [old_hash, new_hash] = readings.map(|one| one.boot.kernel_hash.as_ref());
    let is_one_kernel = old_hash.is_some() && old_hash == new_hash;
    let files = BTreeSet::from_iter(readings.iter().flat_map(|one| one.profile.lines.keys()));
    let (mut lines, unit) = (Vec::new(), readings[0].unit(Kind::Function));
    for file in files {
        let [old, new] = readings.map(|one| {
            let (own, scale) = (one.profile.lines.get(file), one.scale(Kind::Function));
            let each = own.into_iter().flatten();
            Vec::from_iter(each.map(|SourceLine(number, count, text)| Ran {
                number: *number,
                work: *count as f64 * scale,
                text,
            }))
        });
        let pairs = match is_one_kernel || old.len() * new.len() > MOST_PAIRS {
            true => apart(&old, &new),
            false => paired(&old, &new),
        };
        for (number, (work, text)) in by_number(&pairs) {
            let [baseline_value, value] = work.map(|work| rounded(work, 12));
            let difference = rounded(value - baseline_value, 9);
            lines.push(Line {
                kind: Kind::SourceLine,
                name: format!("{file}:{number}"),
                unit: unit.clone(),
                baseline_value,
                value,
                difference,
                changed: difference.abs() >= LEAST_COUNTED,
                string_steps: 0.0,
                text: Some(text.into()).filter(|_| !text.is_empty()),
                shared: None,
            });
        }
    }
    lines.sort_by(|a, b| {
        (b.difference.abs().total_cmp(&a.difference.abs())).then(b.value.total_cmp(&a.value))
    });
    lines
}

/// A pair has the variant's number and text. A line that only the baseline ran keeps its own number,
/// and so joins the variant's line of that number, as one that was edited in place should.
fn by_number<'a>(pairs: &[Pair<'a>]) -> BTreeMap<u32, ([f64; 2], &'a str)> {
    let mut lines = BTreeMap::<_, ([f64; 2], &str)>::new();
    for &[old, new] in pairs {
        let Some(named) = new.or(old) else { continue };
        let (work, text) = lines.entry(named.number).or_insert(([0.0; 2], named.text));
        work[0] += old.map_or(0.0, |old| old.work);
        work[1] += new.map_or(0.0, |new| new.work);
        *text = new.map_or(text, |new| new.text);
    }
    lines
}

fn apart<'a>(old: &[Ran<'a>], new: &[Ran<'a>]) -> Vec<Pair<'a>> {
    let old = old.iter().map(|&old| [Some(old), None]);
    old.chain(new.iter().map(|&new| [None, Some(new)]))
        .collect()
}

/// The pairing for which most speaks, found as a longest common subsequence is.
fn paired<'a>(old: &[Ran<'a>], new: &[Ran<'a>]) -> Vec<Pair<'a>> {
    // For the lines so far, the best score and its last pair's shift; and for each pair of places,
    // whether the best way there took a line of the baseline, and one of the variant.
    let (mut best, mut ways) = (vec![(0, 0); new.len() + 1], Vec::new());
    for old_line in old {
        let mut before_both = best[0];
        for (index, new_line) in new.iter().enumerate() {
            let shift = i64::from(new_line.number) - i64::from(old_line.number);
            let gain = evidence(old_line, new_line, shift == before_both.1);
            let choices = [
                ((before_both.0 + gain, shift), [true, true]),
                (best[index + 1], [true, false]),
                (best[index], [false, true]),
            ];
            let choices = choices.into_iter().max_by_key(|((score, _), _)| *score);
            let (chosen, way) = choices.unwrap_or_default();
            before_both = std::mem::replace(&mut best[index + 1], chosen);
            ways.push(way);
        }
    }
    let (mut pairs, mut left) = (Vec::new(), [old.len(), new.len()]);
    while left[0] > 0 && left[1] > 0 {
        let way = ways[(left[0] - 1) * new.len() + left[1] - 1];
        left = [0, 1].map(|side| left[side] - usize::from(way[side]));
        pairs.push([0, 1].map(|side| way[side].then(|| [old, new][side][left[side]])));
    }
    pairs.extend(apart(&old[..left[0]], &new[..left[1]]));
    pairs
}

fn evidence(old: &Ran, new: &Ran, has_same_shift: bool) -> i32 {
    let has_texts = !old.text.is_empty() && !new.text.is_empty();
    let has_same_work = (old.work - new.work).abs() <= TOLERANCE * old.work;
    let signs = [
        (has_texts && old.text == new.text, SAME_TEXT),
        (has_texts && old.text != new.text, -SAME_WORK),
        (has_same_work, SAME_WORK),
        (has_same_shift, SAME_SHIFT),
    ];
    let weights = signs.into_iter().filter(|(holds, _)| *holds);
    weights.map(|(_, weight)| weight).sum::<i32>() - PAIRING
}
