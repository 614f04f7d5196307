//! Lays two call trees over each other, so that what was renamed, wrapped or inlined meets its
//! counterpart. It knows no list of renames.

use std::cell::LazyCell;
use std::collections::{BTreeMap, HashMap};

use super::tree::{Node, Tree};

/// A callee that only one side has is *opened*, and its own callees are matched one by one, if the
/// other side does this share of their work. Or if they do this share of the work that the other
/// side's unmatched callees do, as under a renamed function that has also grown.
const MOST: f64 = 0.5;
/// In those two cases, the work that both sides do must be at least these shares of all its work.
const WRAPPED_SHARE: f64 = 0.25;
const GROWN_SHARE: f64 = 0.05;
/// Beyond this many callees that only one side has, no renames are looked for among them.
const MOST_UNMATCHED: usize = 200;

/// One place in both trees.
#[derive(Clone, Debug, PartialEq)]
pub struct Place {
    /// As the variant has it, if it does.
    pub path: Vec<String>,
    /// The baseline's and the variant's. It includes that of the callees which were opened.
    pub own: [f64; 2],
    /// The part of `own` that came from those. `None` if none was opened.
    pub opened: Option<[f64; 2]>,
    /// With the callees.
    pub total: [f64; 2],
    /// The standard errors of all that is in `total`, added up over both sides.
    pub luck: f64,
    /// Only one side has it. Its callees then have no counterparts either.
    pub is_one_sided: bool,
    pub callees: Vec<Place>,
}

/// The nodes of one side that stand for one place. There are several where an opened callee called
/// the same function as its caller.
type Group = Vec<usize>;
type Callees<'a> = BTreeMap<&'a str, Group>;

impl Place {
    pub fn of(trees: &[Tree; 2]) -> Self {
        align(trees, [vec![Tree::ROOT], vec![Tree::ROOT]])
    }

    /// Empty for the root.
    pub fn function(&self) -> &str {
        self.path.last().map_or("", String::as_str)
    }

    pub fn difference(&self) -> f64 {
        self.total[1] - self.total[0]
    }
}

fn align(trees: &[Tree; 2], groups: [Group; 2]) -> Place {
    let sum = |side: usize, group: &Group, part: fn(&Node) -> f64| -> f64 {
        group.iter().map(|&node| part(&trees[side].0[node])).sum()
    };
    let named = usize::from(!groups[1].is_empty());
    let path = trees[named].path(groups[named][0]);
    let mut place = Place {
        path: path.into_iter().map(String::from).collect(),
        own: [0, 1].map(|side| sum(side, &groups[side], |node| node.own)),
        opened: None,
        total: [0, 1].map(|side| sum(side, &groups[side], |node| node.total)),
        luck: (0..2)
            .map(|side| sum(side, &groups[side], |node| node.total_luck))
            .sum(),
        is_one_sided: groups.iter().any(Vec::is_empty),
        callees: Vec::new(),
    };
    let mut callees = [Callees::new(), Callees::new()];
    for side in [0, 1] {
        add_callees(&trees[side], &groups[side], &mut callees[side]);
    }
    // Most places have no callee that only one side has, and never need it.
    let work_here = LazyCell::new(|| [0, 1].map(|side| trees[side].own_by_function(&groups[side])));
    while !place.is_one_sided {
        match_renamed(&mut callees);
        let Some((side, name)) = next_to_open(trees, &callees, || &work_here) else {
            break;
        };
        let group = callees[side].remove(name).unwrap_or_default();
        let own = sum(side, &group, |node| node.own);
        place.own[side] += own;
        place.opened.get_or_insert_default()[side] += own;
        add_callees(&trees[side], &group, &mut callees[side]);
    }
    let [mut old, new] = callees;
    let mut pairs: Vec<_> = (new.into_iter())
        .map(|(name, new)| [old.remove(name).unwrap_or_default(), new])
        .collect();
    pairs.extend(old.into_values().map(|old| [old, Group::new()]));
    place.callees = pairs.into_iter().map(|pair| align(trees, pair)).collect();
    place
}

fn add_callees<'a>(tree: &'a Tree, callers: &Group, callees: &mut Callees<'a>) {
    for &node in callers.iter().flat_map(|&caller| &tree.0[caller].callees) {
        (callees.entry(&tree.0[node].function).or_default()).push(node);
    }
}

fn unmatched<'a>(callees: &[Callees<'a>; 2], side: usize) -> Vec<&'a str> {
    let names = callees[side].keys().copied();
    let names = names.filter(|name| !callees[1 - side].contains_key(name));
    names.take(MOST_UNMATCHED).collect()
}

/// Files the baseline's callee under the variant's name, where one name is the other with words
/// added: `pipe_write` and `anon_pipe_write`.
fn match_renamed(callees: &mut [Callees; 2]) {
    let mut new_names = unmatched(callees, 1);
    for old in unmatched(callees, 0) {
        let distances = new_names.iter().enumerate();
        let distances = distances.filter_map(|(index, new)| Some((words_added(old, new)?, index)));
        if let Some((_, index)) = distances.min() {
            let group = callees[0].remove(old).unwrap_or_default();
            callees[0].insert(new_names.remove(index), group);
        }
    }
}

/// `None` unless all words of one name are in the other, and are at least half of it.
fn words_added(one: &str, other: &str) -> Option<usize> {
    let mut both = [one, other].map(|name| {
        let words = name.split('_').filter(|word| !word.is_empty());
        words.collect::<Vec<_>>()
    });
    both.sort_by_key(Vec::len);
    let [short, long] = both;
    let is_within = short.iter().all(|word| long.contains(word));
    (is_within && 2 * short.len() >= long.len()).then(|| long.len() - short.len())
}

/// A callee that only one side has, and whose callees do work that the other side does too, here or
/// below. `work_here` gives each side's work there, by function.
fn next_to_open<'a, 'w>(
    trees: &[Tree; 2],
    callees: &[Callees<'a>; 2],
    work_here: impl Fn() -> &'w [HashMap<&'w str, f64>; 2],
) -> Option<(usize, &'a str)> {
    let total = |side: usize, name: &str| -> f64 {
        let nodes = callees[side][name].iter();
        nodes.map(|&node| trees[side].0[node].total).sum()
    };
    let names = [0, 1].map(|side| unmatched(callees, side));
    let homeless = [0, 1].map(|side| {
        names[side]
            .iter()
            .map(|name| total(side, name))
            .sum::<f64>()
    });
    let lone = [0, 1].map(|side| {
        let nodes = names[side].iter().flat_map(|name| &callees[side][name]);
        trees[side].largest_by_function(&nodes.copied().collect::<Group>())
    });
    let mut candidates: Vec<_> = (0..2)
        .flat_map(|side| names[side].iter().map(move |&name| (side, name)))
        .collect();
    // One that the other side calls further down will be met there, once its wrappers are opened.
    candidates.sort_by_key(|&(side, name)| work_here()[1 - side].contains_key(name));
    candidates.into_iter().find(|&(side, name)| {
        let (tree, [own, other]) = (&trees[side], [side, 1 - side].map(|of| &work_here()[of]));
        let nodes = callees[side][name].iter();
        let below: Group = nodes
            .flat_map(|&node| tree.0[node].callees.clone())
            .collect();
        // In a fixed order, so that the sums repeat to their last digits.
        let largest_in_common = (tree.largest_by_function(&below).into_iter())
            .filter_map(|(name, work)| Some(work.min(*lone[1 - side].get(name)?)))
            .fold(0.0, f64::max);
        let below = BTreeMap::from_iter(tree.own_by_function(&below));
        let shared = below.iter().map(|(name, &work)| {
            let elsewhere = own.get(name).unwrap_or(&0.0) - work;
            (other.get(name).unwrap_or(&0.0) - elsewhere).clamp(0.0, work)
        });
        let (shared, total) = (
            shared.sum::<f64>().max(largest_in_common),
            total(side, name),
        );
        let is_wrapper =
            shared >= MOST * below.values().sum::<f64>() && shared >= WRAPPED_SHARE * total;
        let has_grown = homeless[1 - side] > 0.0
            && shared >= MOST * homeless[1 - side]
            && shared >= GROWN_SHARE * total;
        shared > 0.0 && (is_wrapper || has_grown)
    })
}
