//! The driver's rules, against a target that follows a script and boots nothing.

use std::cell::Cell;
use std::collections::VecDeque;
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;

use bootbench_record::measurement::Measurement;
use bootbench_record::orders::Orders;
use bootbench_record::payload::CHOSEN_OPERATIONS;
use bootbench_record::record::{BootId, End, Record, Witness};
use bootbench_record::serial;
use bootbench_record::state::State;

use super::*;
use crate::boot_log::BootLog;

#[derive(Clone, Copy)]
enum Fate {
    Good,
    Panic,
    WrongState,
    PostponedOnce,
    Refused,
    Interrupted,
    /// It asks `t.a` for this many operations, unless it is told a number.
    Chooses(u32),
}

/// Each boot claims a minute.
struct Scripted<'a> {
    plan: &'a Plan,
    store: &'a Store,
    script: fn(&Slot) -> Fate,
    queue: VecDeque<Slot>,
    postponed: HashSet<u32>,
    /// The positions in each block that it was given.
    accepted: Vec<Vec<u32>>,
}

impl Booter for Scripted<'_> {
    fn has_room(&self) -> bool {
        self.queue.len() < 4
    }

    fn accept(&mut self, block: Vec<Slot>) {
        assert!(block.iter().all(|slot| slot.block == block[0].block));
        (self.accepted).push(block.iter().map(|slot| slot.position).collect());
        self.queue.extend(block);
    }

    fn cmdline_room(&self) -> usize {
        100
    }

    fn withdraw(&mut self, unwanted: &dyn Fn(&Slot) -> bool) -> Vec<Slot> {
        let (withdrawn, kept): (Vec<_>, Vec<_>) = self.queue.drain(..).partition(unwanted);
        self.queue = kept.into();
        withdrawn
    }

    fn wait(&mut self, observer: Observer) -> Result<Vec<News>, RunError> {
        let slot = self.queue.pop_front().unwrap();
        let end = Record::End(End::default());
        let records = match (self.script)(&slot) {
            Fate::Interrupted => return Err(RunError::Interrupted),
            Fate::PostponedOnce if self.postponed.insert(slot.position) => {
                return Ok(vec![News::Postponed(vec![slot])]);
            }
            Fate::Refused => {
                let (boots, cause) = (vec![slot], "no device".into());
                return Ok(vec![News::Refused { boots, cause }]);
            }
            Fate::Panic => vec![],
            Fate::WrongState => vec![
                Record::State(State::from([("pti".into(), "?".into())])),
                end,
            ],
            Fate::Chooses(own) => {
                let mut orders = Orders::default();
                orders.apply_cmdline(&slot.variant.cmdline).unwrap();
                let chosen = orders.operations.of("t.a").unwrap_or(own);
                let mut row = Measurement::measured("t.a", 1, 1.0, "insn/op");
                (row.facts).insert(CHOSEN_OPERATIONS.into(), chosen.to_string());
                vec![Record::Test(row), end]
            }
            Fate::Good | Fate::PostponedOnce => vec![end],
        };
        let mut log = BootLog::begin(self.store, slot.clone(), observer)?;
        let id = BootId::from_entropy(&slot.position.to_le_bytes());
        for (record, number) in records.iter().zip(1..) {
            log.append(serial::encode(id, number, record).as_bytes(), observer)?;
        }
        let witness = Witness {
            role: self.plan.role(&slot),
            ..Witness::default()
        };
        Ok(vec![log.finish(Duration::from_secs(60), witness)?])
    }
}

struct Folder {
    plan: Plan,
    store: Store,
    stored_operations: Operations,
    told: Mutex<Vec<String>>,
    _root: tempfile::TempDir,
}

impl Folder {
    /// Each letter of `variants` names one.
    fn new(settings: &str, variants: &str) -> Self {
        let tables = variants.chars().map(|name| format!("{{name = '{name}'}},"));
        let tables: String = tables.collect();
        let kernel = "kernel = [{name = 'k', path = 'k'}]";
        let text = format!("format = 1\n{settings}\n{kernel}\nvariant = [{tables}]");
        let root = tempfile::tempdir().unwrap();
        Self {
            plan: Plan::from_toml(&text).unwrap(),
            store: Store::open(root.path()).unwrap(),
            stored_operations: Operations::default(),
            told: Mutex::default(),
            _root: root,
        }
    }

    /// Returns the blocks that the target got. The results are decided at the look `decided_at`.
    fn drive(&self, script: fn(&Slot) -> Fate, decided_at: u32) -> Result<Vec<Vec<u32>>, RunError> {
        let mut target = Scripted {
            plan: &self.plan,
            store: &self.store,
            script,
            queue: VecDeque::new(),
            postponed: HashSet::new(),
            accepted: Vec::new(),
        };
        let looks = Cell::new(0);
        let open_tests = || match looks.replace(looks.get() + 1) + 1 >= decided_at {
            true => Vec::new(),
            false => vec!["t.a".into(), "t.b".into()],
        };
        let observer = Observer {
            listener: &|event| self.told.lock().unwrap().push(format!("{event:?}")),
            interrupted: &AtomicBool::new(false),
        };
        let comparing = Comparing {
            open_tests: &open_tests,
            operations: self.stored_operations.clone(),
        };
        drive(&self.plan, &self.store, &mut target, &comparing, observer).map(|()| target.accepted)
    }

    /// For each variant.
    fn logs(&self) -> Vec<usize> {
        let slots: Vec<_> = (1..20).flat_map(|block| self.plan.block(block)).collect();
        let made = || {
            slots
                .iter()
                .filter(|slot| self.store.folder().has_log(slot))
        };
        let count = |variant| made().filter(|slot| slot.variant == variant).count();
        self.plan.variants().into_iter().map(count).collect()
    }

    fn times_told(&self, words: &str) -> usize {
        let told = self.told.lock().unwrap();
        told.iter().filter(|event| event.contains(words)).count()
    }
}

fn logs_after(settings: &str, variants: &str, script: fn(&Slot) -> Fate) -> Vec<usize> {
    let folder = Folder::new(settings, variants);
    folder.drive(script, u32::MAX).unwrap();
    folder.logs()
}

fn only(when: bool, fate: Fate) -> Fate {
    if when { fate } else { Fate::Good }
}

#[test]
fn whole_blocks_are_handed_out_in_order_and_every_boot_is_told() {
    let folder = Folder::new("boots = 3", "ab");
    let blocks = folder.drive(|_| Fate::Good, 0).unwrap();
    assert_eq!(blocks, [[1, 2], [3, 4], [5, 6]]);
    let told = ["Planned(6)", "BootBegan", "BootEnded"].map(|event| folder.times_told(event));
    assert_eq!(told, [1, 6, 6]);
}

#[test]
fn a_shard_gets_its_own_blocks() {
    let blocks = Folder::new("boots = 5\nshard = '2/3'", "ab").drive(|_| Fate::Good, 0);
    assert_eq!(blocks.unwrap(), [[3, 4], [9, 10]]);
}

#[test]
fn resuming_makes_only_the_boots_without_a_log() {
    let folder = Folder::new("boots = 3", "ab");
    let cut_off = folder.drive(|slot| only(slot.position == 4, Fate::Interrupted), 0);
    assert!(matches!(cut_off, Err(RunError::Interrupted)));
    assert_eq!(
        folder.drive(|_| Fate::Good, 0).unwrap(),
        [&[4][..], &[5, 6]]
    );
    assert!(folder.drive(|_| Fate::Good, 0).unwrap().is_empty());
}

#[test]
fn a_variant_that_never_boots_costs_one_boot() {
    let b_panics = |slot: &Slot| only(slot.variant.name == "b", Fate::Panic);
    assert_eq!(logs_after("boots = 5", "abc", b_panics), [5, 1, 5]);
    assert_eq!(logs_after("boots = 5", "ab", b_panics), [1, 1]);
    assert_eq!(logs_after("boots = 5", "b", b_panics), [1]);
}

#[test]
fn a_variant_that_has_booted_is_given_up_after_two_failures_or_one_wrong_state() {
    let plan = "boots = 5\nexpect = ['b:pti=on']";
    let once = |slot: &Slot| only(slot.block == 3, Fate::Panic);
    assert_eq!(logs_after(plan, "ab", once), [5, 5]);
    fn late(slot: &Slot) -> bool {
        slot.variant.name == "b" && slot.block > 1
    }
    let panics = |slot: &Slot| only(late(slot), Fate::Panic);
    assert_eq!(logs_after(plan, "abc", panics), [5, 3, 5]);
    let wrong = |slot: &Slot| only(late(slot), Fate::WrongState);
    assert_eq!(logs_after(plan, "abc", wrong), [5, 2, 5]);
}

#[test]
fn postponed_boots_are_made_later_and_refused_ones_by_the_next_command() {
    assert_eq!(
        logs_after("boots = 3", "ab", |_| Fate::PostponedOnce),
        [3, 3]
    );

    let folder = Folder::new("boots = 3", "ab");
    let refused = folder.drive(|slot| only(slot.block == 1, Fate::Refused), 0);
    assert!(matches!(refused, Err(RunError::Host(cause)) if cause.contains("no device")));
    assert_eq!(folder.logs(), [2, 2]);
    assert_eq!(folder.drive(|_| Fate::Good, 0).unwrap(), [[1, 2]]);
}

#[test]
fn a_budget_adds_blocks_until_decided_or_spent_and_not_again_when_resumed() {
    let folder = Folder::new("boots = 2\nbudget = '11m'", "ab");
    folder.drive(|_| Fate::Good, 2).unwrap();
    assert_eq!(folder.logs(), [3, 3]);
    // Only the added block is told which tests are open: its two boots begin and end.
    assert_eq!(folder.times_told("bootbench.tests=t.a,t.b"), 4);

    let cut_off = folder.drive(|slot| only(slot.position == 8, Fate::Interrupted), u32::MAX);
    assert!(cut_off.is_err());
    assert_eq!(folder.drive(|_| Fate::Good, 0).unwrap(), [[8]]);

    for _ in 0..2 {
        folder.drive(|_| Fate::Good, u32::MAX).unwrap();
        assert_eq!(folder.logs(), [5, 5]);
    }
    assert_eq!(folder.times_told("is spent"), 2);
}

#[test]
fn a_budget_adds_nothing_once_a_variant_is_given_up() {
    let b_panics = |slot: &Slot| only(slot.variant.name == "b", Fate::Panic);
    assert_eq!(
        logs_after("boots = 2\nbudget = '1h'", "abc", b_panics),
        [2, 1, 2]
    );
}

#[test]
fn a_boot_that_chose_other_operations_than_the_baseline_is_made_again_with_its_number() {
    let script = |slot: &Slot| Fate::Chooses(if slot.variant.name == "b" { 32 } else { 128 });
    for (stored, repeats, wanted) in [("t.other:8", 1, 128), ("t.a:32", 2, 32)] {
        let mut folder = Folder::new("boots = 1\nqemu.accel = 'icount'", "abc");
        folder.stored_operations = stored.parse().unwrap();
        folder.drive(script, 0).unwrap();
        assert_eq!(folder.times_told("is booted again"), repeats);
        for slot in folder.plan.schedule() {
            let rows = folder.store.boot(&slot).unwrap().measurements();
            assert_eq!(Operations::chosen_in(&rows).of("t.a"), Some(wanted));
        }
        assert!(folder.drive(script, 0).unwrap().is_empty());
    }
}
