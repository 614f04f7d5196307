//! An explanation as folded stacks, for flame graphs: `TEST;VARIANT;CALLER;FUNCTION COUNT`.

use std::collections::HashSet;

use bootbench_results::escape::{inert, is_unsafe};

use crate::explanation::{Explanation, Kind, Section};

/// Readers want whole numbers, so counts are per this many operations.
const OPERATIONS: f64 = 1000.0;

pub fn folded(explanation: &Explanation) -> String {
    let frame =
        |name: &str| name.replace(|c: char| c == ';' || c.is_whitespace() || is_unsafe(c), "_");
    let (mut text, mut seen) = (String::new(), HashSet::new());
    for section in &explanation.sections {
        // A flame graph adds its roots up, so each says what it counts.
        let test = frame(&format!("{}:{}", section.name(), section.total.unit));
        let scale = if section.total.unit.ends_with("/op") {
            OPERATIONS
        } else {
            1.0
        };
        for (side, variant) in [&section.baseline, &section.variant]
            .into_iter()
            .enumerate()
        {
            if !seen.insert((test.clone(), variant)) {
                continue;
            }
            for (path, work) in stacks(section, side) {
                let count = (work * scale).round();
                if count > 0.0 {
                    let frames: Vec<_> = [&**variant].into_iter().chain(path).map(frame).collect();
                    text += &format!("{test};{} {count:.0}\n", frames.join(";"));
                }
            }
        }
    }
    inert(&text)
}

/// Each call path of a side with its own work, or without paths each function.
fn stacks(section: &Section, side: usize) -> Vec<(Vec<&str>, f64)> {
    match section.paths.as_ref().map(|paths| &paths.trees[side]) {
        Some(tree) => (tree.0.iter().enumerate())
            .map(|(index, node)| (tree.path(index), node.own))
            .collect(),
        None if section.is_sharing() => (section.lines.iter())
            .filter_map(|line| {
                let shared = line.shared.as_ref()?;
                let path = shared
                    .write_paths
                    .first()?
                    .split(';')
                    .chain(shared.variable.as_deref());
                Some((path.collect(), [line.baseline_value, line.value][side]))
            })
            .collect(),
        None => (section.of_kind(Kind::Function))
            .map(|line| (vec![&*line.name], [line.baseline_value, line.value][side]))
            .collect(),
    }
}
