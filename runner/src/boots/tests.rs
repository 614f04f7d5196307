use std::cell::Cell;
use std::sync::atomic::AtomicBool;

use bootbench_record::record::{BootId, End, Record, Witness};
use bootbench_record::serial;

use super::*;
use crate::store::Draft;

/// Boots take a minute each, in no time, and those that `fails` picks leave no end record.
struct Pretend<'a> {
    store: &'a Store,
    fails: fn(&Slot) -> bool,
}

impl Booter for Pretend<'_> {
    fn boot(&self, slot: &Slot, _: &[Slot], _: Observer) -> Result<String, RunError> {
        let id = BootId::from_entropy(&slot.position.to_le_bytes());
        let mut log = Draft::begin(&self.store.folder().log_path(slot))?;
        if !(self.fails)(slot) {
            log.append(serial::encode(id, 1, &Record::End(End::default())).as_bytes())?;
        }
        log.publish_log(Witness {
            boot: Some(id),
            wall_ms: 60_000,
            ..Witness::default()
        })?;
        Ok(String::new())
    }
}

/// How many boots each variant gets. A plan with a budget is run twice over.
fn boots_made(
    settings: &str,
    variants: &[&str],
    fails: fn(&Slot) -> bool,
    decided_at: u32,
) -> Vec<usize> {
    let tables: String = variants
        .iter()
        .map(|name| format!("[[variant]]\nname = '{name}'\n"))
        .collect();
    let plan = Plan::from_toml(&format!(
        "format = 1\n{settings}\nkernel = [{{name = 'k', path = 'k'}}]\n{tables}"
    ))
    .unwrap();
    let root = tempfile::tempdir().unwrap();
    let store = Store::open(root.path()).unwrap();
    store.create(&store.folder().logs_path()).unwrap();
    let looks = Cell::new(0);
    let decided = || {
        looks.set(looks.get() + 1);
        looks.get() >= decided_at
    };
    let course = Course {
        plan: &plan,
        store: &store,
        lanes: vec![vec![]],
        decided: &decided,
    };
    let observer = Observer {
        listener: &|_| {},
        interrupted: &AtomicBool::new(false),
    };
    for _ in 0..if plan.budget.is_some() { 2 } else { 1 } {
        carry_out(
            &course,
            &Pretend {
                store: &store,
                fails,
            },
            observer,
        )
        .unwrap();
    }
    let logs = store.folder().logs().unwrap();
    let count = |name| {
        logs.iter()
            .filter(|log| log.to_string_lossy().ends_with(&format!("-{name}.log")))
            .count()
    };
    variants.iter().map(count).collect()
}

#[test]
fn a_variant_that_never_boots_costs_one_boot() {
    let b_fails = |slot: &Slot| slot.variant.name == "b";
    assert_eq!(
        boots_made("boots = 5", &["a", "b", "c"], b_fails, 0),
        [5, 1, 5]
    );
    assert_eq!(boots_made("boots = 5", &["a", "b"], b_fails, 0), [1, 1]);
    assert_eq!(boots_made("boots = 5", &["b"], b_fails, 0), [1]);
}

#[test]
fn one_failure_among_good_boots_stops_nothing() {
    assert_eq!(
        boots_made("boots = 5", &["a", "b"], |slot| slot.block == 3, 0),
        [5, 5]
    );
}

#[test]
fn a_budget_adds_blocks_until_decided_or_spent_and_not_again_when_repeated() {
    let settings = "boots = 2\nbudget = '11m'";
    assert_eq!(boots_made(settings, &["a", "b"], |_| false, 2), [3, 3]);
    assert_eq!(
        boots_made(settings, &["a", "b"], |_| false, u32::MAX),
        [5, 5]
    );
}
