//! Says what a shared line is: its variable, who writes and reads it, and how.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use bootbench_record::profile::UNNAMED;
use bootbench_record::routines::is_copy_routine;
use bootbench_record::sharing::{Overlap, Part, SharedLine, Writing};
use bootbench_record::symbols::Symbols;

use super::read::{Access, Line};
use crate::roles::Role;

const MOST_PATHS: usize = 3;

/// Without its figures.
pub fn line(line: &Line, symbols: &Symbols) -> SharedLine {
    let (mut stores, loads): (Vec<_>, Vec<_>) = line.accesses.iter().partition(|one| one.is_store);
    // A lock names its line, though the data that it guards be written more often.
    let writing = stores
        .iter()
        .map(|one| writing(one))
        .max()
        .unwrap_or_default();
    stores.retain(|one| self::writing(one) == writing);
    let write_paths = busiest(&stores);
    let writer = write_paths
        .first()
        .map_or(UNNAMED, |path| last_function(path));
    let by_writer = stores
        .iter()
        .filter(|one| last_function(charged(one.path)) == writer);
    let named_bytes = by_writer.fold(0, |bytes, one| bytes | one.bytes);

    let written = line.written[0] | line.written[1];
    let only_read = (line.read[0] & line.read[1]) & !written;
    let uses = |cpu: usize| line.read[cpu] | line.written[cpu];
    let is_true = line.written[0] & uses(1) != 0 || line.written[1] & uses(0) != 0;
    let writes = |function: &str| {
        let mut all = line.accesses.iter().filter(|one| one.is_store);
        all.any(|one| last_function(charged(one.path)) == function)
    };
    let is_reader =
        |one: &&Access| one.bytes & only_read != 0 || !writes(last_function(charged(one.path)));
    SharedLine {
        variable: (parts(line.address, named_bytes, symbols).into_iter().next())
            .map(|part| part.variable),
        writer: writer.into(),
        writing,
        overlap: match (is_true, only_read) {
            (false, _) => Overlap::False,
            (true, 0) => Overlap::True,
            (true, _) => Overlap::Both,
        },
        written: parts(line.address, written, symbols),
        only_read: parts(line.address, only_read, symbols),
        allocated_by: line.allocated_by.map(String::from),
        read_paths: busiest(&Vec::from_iter(loads.into_iter().filter(is_reader))),
        write_paths,
        ..SharedLine::default()
    }
}

fn writing(store: &Access) -> Writing {
    let mut helpers = store.path[charged(store.path).len()..].split(';');
    match helpers.any(|function| Role::of(function) == Some(Role::Lock)) {
        true => Writing::Lock,
        false if store.is_atomic => Writing::Atomic,
        false => Writing::Plain,
    }
}

/// The path as far as the function on whose behalf locks and helpers work.
fn charged(mut path: &str) -> &str {
    let is_helper = |function| {
        matches!(
            Role::of(function),
            Some(Role::Lock | Role::Counter | Role::Helper)
        ) || is_copy_routine(function)
    };
    while let Some((callers, _)) = path.rsplit_once(';').filter(|&(_, last)| is_helper(last)) {
        path = callers;
    }
    path
}

fn last_function(path: &str) -> &str {
    path.rsplit(';').next().unwrap_or(path)
}

/// Counts within a third of the highest are a tie, which the name settles. So luck seldom renames a line.
fn busiest(accesses: &[&Access]) -> Vec<String> {
    let mut counts = BTreeMap::new();
    for access in accesses {
        *counts.entry(charged(access.path)).or_insert(0) += access.count;
    }
    let most = counts.values().copied().max().unwrap_or(0);
    let mut paths = Vec::from_iter(counts);
    paths.sort_by_key(|&(path, count)| {
        let rank = if 3 * count > 2 * most { most } else { count };
        (Reverse(rank), last_function(path))
    });
    let paths = paths.into_iter().take(MOST_PATHS);
    paths.map(|(path, _)| path.into()).collect()
}

/// The global data under the bits of `bytes`.
fn parts(line: u64, bytes: u64, symbols: &Symbols) -> Vec<Part> {
    let mut parts: Vec<Part> = Vec::new();
    let addresses = (0..64)
        .filter(|byte| bytes >> byte & 1 == 1)
        .map(|byte| line | byte);
    for (variable, offset) in addresses.filter_map(|address| symbols.variable_at(address)) {
        match parts.last_mut() {
            Some(last) if last.variable == variable && last.offset + last.length == offset => {
                last.length += 1;
            }
            _ => parts.push(Part {
                variable: variable.into(),
                offset,
                length: 1,
                fields: Vec::new(),
            }),
        }
    }
    parts
}
