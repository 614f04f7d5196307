//! An explanation as folded stacks, for flame graphs: `TEST;VARIANT;FUNCTION COUNT`.

use std::collections::HashSet;

use bootbench_results::escape::{inert, is_unsafe};

use crate::explanation::{Explanation, Kind};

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
            for line in section.of_kind(Kind::Function) {
                let count = ([line.baseline_value, line.value][side] * scale).round();
                if count > 0.0 {
                    text += &format!(
                        "{test};{};{} {count:.0}\n",
                        frame(variant),
                        frame(&line.name)
                    );
                }
            }
        }
    }
    inert(&text)
}
