//! The two hashes of a payload: the one that a plan pins, and the revision of its tests.

use bootbench_record::hash::{sha256, sha256_u64};
use bootbench_record::payload::Payload;

/// Raise it when bootbench changes the work of every payload, as by giving commands more variables.
const METHOD: u32 = 3;

/// Of the definition as it is written, and of `content`, the hash of all that is packed. Stored
/// plans hold it, so the text that is hashed belongs to the plan's format and must not change.
pub fn pin(orders: &Payload, content: &str) -> String {
    let mut work = work_of_steps(orders, content);
    let has_more = !orders.tests().is_empty()
        || orders.makes_copies
        || orders.user.is_some()
        || orders.has_server();
    if has_more {
        work += &work_of_tests(orders);
    }
    let pinned = Payload {
        revision: short_hash(&work),
        ..orders.clone()
    };
    sha256(format!("{content}{}", json(&pinned)).as_bytes())
}

/// Covers the work alone: a new label or time-out leaves results comparable.
pub fn revision(orders: &Payload, content: &str) -> u32 {
    let first_matches: Vec<_> = orders.tests().iter().map(|test| test.first_match).collect();
    let parts = (work_of_steps(orders, content), work_of_tests(orders));
    let counted = orders.tests().iter().filter_map(|test| {
        Some((
            &test.counted_command.as_ref()?.words,
            test.counted_operations,
        ))
    });
    let counted: Vec<_> = counted.collect();
    short_hash(&json(&(METHOD, parts, first_matches, counted)))
}

/// Of a case whose text `--option` has made into `text`.
pub fn revision_with(payloads_revision: u32, text: &str) -> u32 {
    short_hash(&json(&(payloads_revision, text)))
}

fn work_of_steps(orders: &Payload, content: &str) -> String {
    let setup: Vec<_> = orders.setup.iter().map(|command| &command.words).collect();
    let steps: Vec<_> = (orders.steps().iter())
        .map(|step| (&step.command.words, step.repeat, &step.figures))
        .collect();
    json(&(content, orders.parallel, &orders.env, setup, steps))
}

fn work_of_tests(orders: &Payload) -> String {
    let tests: Vec<_> = (orders.tests().iter())
        .map(|test| (&test.cases, &test.command.words, &test.figure))
        .collect();
    json(&(tests, orders.makes_copies, orders.user))
}

/// 31 bits, for readers of the results that have only signed integers.
fn short_hash(text: &str) -> u32 {
    (sha256_u64(text.as_bytes()) >> 33) as u32
}

fn json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).unwrap_or_default()
}
