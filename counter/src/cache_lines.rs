//! How two CPUs use each of the kernel's cache lines in one draw, and which lines they share.
//!
//! A line is with one CPU until the other touches it. Such a *tenure* counts only if it builds on what
//! the line held: memory that one copy frees and the other is given is not shared. The plugin is
//! compiled with this module, which therefore uses only its others.

use super::by_address::ByAddress;

pub const LINE: u64 = 64;
/// By a CPU's clock, on which an access takes 8 and a copied byte 1. Accesses up to the first apart are
/// one visit, and from the second on two. With a sharp limit, one added load could add a whole visit.
const APART: [u32; 2] = [24 * 8, 48 * 8];
/// A line must be used by each CPU in all but this fraction of the rounds.
const MISSED_ROUNDS_DIVISOR: u32 = 4;
/// Of each line. Further places are rare, and only its description lacks them.
const MOST_PLACES: usize = 24;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Kind {
    #[default]
    Load,
    Store,
    Atomic,
}

/// One load or store of the kernel's.
#[derive(Clone, Copy, Default)]
pub struct Touch {
    pub cpu: usize,
    pub address: u64,
    pub size: u64,
    pub kind: Kind,
    /// The call path's node.
    pub node: usize,
    /// It belongs to an operation. Others only tell that memory has a new owner.
    pub is_counted: bool,
    /// The data lies in the kernel's image, so it is never reused.
    pub is_global: bool,
    pub is_copying: bool,
    pub in_allocator: bool,
    /// In a function that takes a lock or changes a shared counter.
    pub is_synchronising: bool,
    /// The kernel has allocated memory since the CPU entered it.
    pub follows_allocation: bool,
}

#[derive(Clone, Copy, Default)]
struct Usage {
    visits: f32,
    writing_visits: f32,
    /// A bit for each round.
    rounds: u32,
    /// A bit for each byte.
    read: u64,
    written: u64,
}

/// How a tenure began.
#[derive(Clone, Copy, PartialEq)]
enum Origin {
    Inherited,
    /// In an allocator. Of the allocators' own data, only the locks and counters are told from that.
    Allocator,
    /// With a store to what may be new memory, and nothing has been read that was there before.
    Initialising,
}

/// A call path that touches a line in one way.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Place {
    pub node: usize,
    pub kind: Kind,
    pub count: u32,
    pub bytes: u64,
}

struct Line {
    address: u64,
    is_memory: bool,
    holder: usize,
    origin: Origin,
    tenure: Usage,
    /// Of each CPU's tenures that count.
    kept: [Usage; 2],
    /// For each CPU, the times of its last access and of its last store.
    last: [[u32; 2]; 2],
    places: Vec<Place>,
}

#[derive(Debug, PartialEq)]
pub struct Shared {
    pub address: u64,
    /// By both CPUs together.
    pub uses: f32,
    /// For each CPU, the bytes that it read and those that it wrote.
    pub bytes: [[u64; 2]; 2],
    pub places: Vec<Place>,
}

#[derive(Default)]
pub struct CacheLines {
    lines: Vec<Line>,
    indices: ByAddress<usize>,
    /// The index of the line that was touched last.
    latest: usize,
    clocks: [u32; 2],
    round: u32,
}

impl CacheLines {
    /// No visit goes on into the CPU's next entry to the kernel.
    pub fn leave_kernel(&mut self, cpu: usize) {
        self.clocks[cpu] = self.clocks[cpu].wrapping_add(APART[1]);
    }

    pub fn end_round(&mut self) {
        self.round += 1;
    }

    /// Each CPU has devices of its own at one address, so `is_memory` is asked of each new line.
    pub fn touch(&mut self, touch: &Touch, is_memory: impl FnOnce() -> bool) {
        let (address, cpu) = (touch.address & !(LINE - 1), touch.cpu);
        let length = if touch.is_copying { touch.size } else { 8 };
        let now = self.clocks[cpu].wrapping_add(length.try_into().unwrap_or(0));
        if touch.is_counted {
            self.clocks[cpu] = now;
        }
        if (self.lines.get(self.latest)).is_none_or(|line| line.address != address) {
            self.latest = *self.indices.entry(address).or_insert(self.lines.len());
        }
        if self.latest == self.lines.len() {
            self.lines.push(Line {
                address,
                is_memory: is_memory(),
                holder: cpu,
                origin: Origin::of(touch),
                tenure: Usage::default(),
                kept: Default::default(),
                last: self.clocks.map(|now| [now.wrapping_sub(APART[1]); 2]),
                places: Vec::new(),
            });
        }
        self.lines[self.latest].touch(touch, now, self.round);
    }

    /// The lines that both CPUs kept using and one of them wrote. All is forgotten.
    pub fn take_shared(&mut self) -> Vec<Shared> {
        let rounds = std::mem::take(&mut self.round).max(1);
        let least = rounds - rounds / MISSED_ROUNDS_DIVISOR;
        self.indices.clear();
        let lines = self.lines.drain(..).filter(|line| line.is_memory);
        lines.filter_map(|line| line.shared(least)).collect()
    }
}

impl Origin {
    fn of(touch: &Touch) -> Self {
        match touch.kind {
            _ if touch.is_global => Self::Inherited,
            _ if touch.in_allocator => Self::Allocator,
            Kind::Store if touch.follows_allocation => Self::Initialising,
            _ => Self::Inherited,
        }
    }
}

impl Line {
    fn touch(&mut self, touch: &Touch, now: u32, round: u32) {
        if self.holder != touch.cpu {
            self.end_tenure();
            (self.holder, self.origin) = (touch.cpu, Origin::of(touch));
        }
        if !touch.is_counted {
            return;
        }
        // What reaches into the next line is rare, and left out.
        let bytes = u64::MAX >> (LINE - touch.size.clamp(1, LINE)) << (touch.address % LINE);
        let inherits = match self.origin {
            Origin::Inherited => true,
            Origin::Allocator => touch.in_allocator && touch.is_synchronising,
            Origin::Initialising => touch.kind == Kind::Load && bytes & !self.tenure.written != 0,
        };
        let [access, store] = &mut self.last[touch.cpu];
        self.tenure.visits += visit(access, now);
        self.tenure.rounds |= 1 << round.min(u32::BITS - 1);
        match touch.kind {
            Kind::Load => self.tenure.read |= bytes,
            Kind::Store | Kind::Atomic => {
                self.tenure.writing_visits += visit(store, now);
                self.tenure.written |= bytes;
            }
        }
        if inherits {
            self.origin = Origin::Inherited;
            // Most lines are one CPU's alone, and need no description.
            if self.kept[1 - touch.cpu].rounds != 0 {
                self.note_place(touch, bytes);
            }
        }
    }

    fn note_place(&mut self, touch: &Touch, bytes: u64) {
        let (node, kind) = (touch.node, touch.kind);
        // Readers must leave room for the writer, who names the line.
        let is_full = self.places.len() >= MOST_PLACES * if kind == Kind::Load { 1 } else { 2 };
        match (self.places.iter_mut()).find(|place| (place.node, place.kind) == (node, kind)) {
            Some(place) => (place.count, place.bytes) = (place.count + 1, place.bytes | bytes),
            None if is_full => {}
            None => self.places.push(Place {
                node,
                kind,
                count: 1,
                bytes,
            }),
        }
    }

    fn end_tenure(&mut self) {
        let (tenure, kept) = (
            std::mem::take(&mut self.tenure),
            &mut self.kept[self.holder],
        );
        if self.origin == Origin::Inherited {
            kept.visits += tenure.visits;
            kept.writing_visits += tenure.writing_visits;
            kept.rounds |= tenure.rounds;
            kept.read |= tenure.read;
            kept.written |= tenure.written;
        }
    }

    /// On real CPUs the line would move at most as often as one writes it and the other then comes.
    fn shared(mut self, least_rounds: u32) -> Option<Shared> {
        self.end_tenure();
        let [one, other] = self.kept;
        let uses = one.writing_visits.min(other.visits) + other.writing_visits.min(one.visits);
        let is_kept_up = (self.kept.iter()).all(|own| own.rounds.count_ones() >= least_rounds);
        (is_kept_up && uses > 0.0).then(|| Shared {
            address: self.address,
            uses,
            bytes: self.kept.map(|own| [own.read, own.written]),
            places: self.places,
        })
    }
}

/// How much of a visit an access is, by the time since the `last`, which it then is.
fn visit(last: &mut u32, now: u32) -> f32 {
    let gap = now.wrapping_sub(std::mem::replace(last, now));
    let [near, far] = APART;
    (gap.clamp(near, far) - near) as f32 / (far - near) as f32
}

#[cfg(test)]
mod tests {
    use super::Kind::{Atomic, Load, Store};
    use super::*;

    const HEAP: u64 = 0x1000;
    const OPERATIONS: usize = 5;

    fn at(address: u64, kind: Kind) -> Touch {
        Touch {
            address,
            kind,
            size: 8,
            is_counted: true,
            ..Touch::default()
        }
    }

    /// The uses in each operation, where `operation` gets the CPU and the round.
    fn figure(operation: impl Fn(usize, u32) -> Vec<Touch>) -> f32 {
        let mut lines = CacheLines::default();
        for round in 0..4 {
            for cpu in [0, 1].into_iter().flat_map(|cpu| [cpu; OPERATIONS]) {
                for touch in operation(cpu, round) {
                    lines.touch(&Touch { cpu, ..touch }, || touch.address >= HEAP);
                }
                lines.leave_kernel(cpu);
            }
            lines.end_round();
        }
        let uses: f32 = lines.take_shared().iter().map(|line| line.uses).sum();
        uses / (8 * OPERATIONS) as f32
    }

    #[test]
    fn a_line_is_shared_if_both_use_it_and_one_writes_it() {
        assert_eq!(figure(|_, _| vec![at(HEAP, Load), at(HEAP, Atomic)]), 1.0);
        assert_eq!(figure(|_, _| vec![at(HEAP, Load)]), 0.0);
        assert_eq!(figure(|cpu, _| vec![at(HEAP, [Store, Load][cpu])]), 0.5);
        let own = |step: u64| figure(|cpu, _| vec![at(HEAP + step * cpu as u64, Store)]);
        assert_eq!([own(8), own(LINE)], [1.0, 0.0]);
        assert_eq!(figure(|_, _| vec![at(0, Store)]), 0.0, "a device");
    }

    #[test]
    fn accesses_become_two_visits_gradually_as_they_move_apart() {
        let apart = |between| {
            let others = vec![at(2 * HEAP, Load); between];
            figure(|_, _| [&[at(HEAP, Store)], &others[..], &[at(HEAP, Store)]].concat())
        };
        assert_eq!([0, 23, 35, 47, 500].map(apart), [1.0, 1.0, 1.5, 2.0, 2.0]);
    }

    #[test]
    fn a_line_must_come_back_in_three_rounds_of_four() {
        let until =
            |last| figure(|_, round| Vec::from_iter((round < last).then(|| at(HEAP, Store))));
        assert_eq!([2, 3].map(until), [0.0, 0.75]);
    }

    #[test]
    fn reused_memory_is_not_shared_but_the_allocators_locks_and_globals_are() {
        let allocating = Touch {
            in_allocator: true,
            ..at(HEAP, Store)
        };
        let after = |first: Touch| figure(|_, _| vec![first, at(HEAP, Load), at(HEAP, Atomic)]);
        let [mut lock, mut global, mut unwatched] = [allocating; 3];
        (lock.is_synchronising, global.is_global) = (true, true);
        unwatched.is_counted = false;
        assert_eq!([allocating, unwatched].map(after), [0.0; 2]);
        assert_eq!([lock, global].map(after), [1.0; 2]);
    }

    #[test]
    fn new_memory_is_known_by_being_written_before_it_is_read() {
        let first = Touch {
            follows_allocation: true,
            ..at(HEAP, Store)
        };
        let reading = |offset| figure(|_, _| vec![first, at(HEAP + offset, Load)]);
        assert_eq!([0, 8].map(reading), [0.0, 1.0]);
    }
}
