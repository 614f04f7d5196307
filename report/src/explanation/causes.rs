//! Picks the few call paths that account for a change.

use std::collections::HashMap;

use bootbench_record::counting::PLACEMENT_THUNKS;

use super::alignment::Place;
use super::tree::Tree;

/// Beside the rest.
const MOST_CAUSES: usize = 19;
/// Two amounts cancel if what is left is at most this share of them.
const CANCELLING: f64 = 0.25;
/// The instructions of a call, its return and the registers that it saves.
const CALL_OVERHEAD: f64 = 12.0;
/// The same with every register saved, a stack protector, and a hook for tracing.
const DEAREST_CALL: f64 = 30.0;
/// What a timer tick can take from a share.
const ROUNDING: f64 = 0.01;
/// A callee that came or went is a cause of its own if its caller's work changed by at least this
/// share of it. Otherwise it took the place of other code there.
const STANDING_SHARE: f64 = 2.0 / 3.0;
/// The least cause is raised by this factor until few enough are left.
const STEP: f64 = 1.25;
/// A path's luck, in standard errors. Three draws know those poorly, and there are thousands of paths.
const PATHS_LUCK: f64 = 5.0;

/// A call path, with its work and its callees' on both sides, less that of the causes below it. Work
/// that only moved to or from another caller is the rest's.
pub struct Cause<'a> {
    pub path: &'a [String],
    pub work: [f64; 2],
}

impl Cause<'_> {
    pub fn difference(&self) -> f64 {
        self.work[1] - self.work[0]
    }
}

/// What a difference must reach to be a cause.
#[derive(Clone, Copy)]
pub struct Floor {
    /// Above 0.
    pub least: f64,
    /// That of the whole count. A path whose own draws agree need not reach it.
    pub luck: f64,
}

impl Floor {
    /// `errors` is the sum of the standard errors in the path's work.
    fn of(self, errors: f64) -> f64 {
        self.least.max(self.luck.min(PATHS_LUCK * errors))
    }
}

/// The largest first. The own work of the `respelt` functions is the rest's.
pub fn causes<'a>(
    root: &'a Place,
    trees: &[Tree; 2],
    floor: Floor,
    respelt: &[&str],
) -> Vec<Cause<'a>> {
    let mut search = Search {
        respelt,
        totals: trees.each_ref().map(Tree::total_by_function),
        floor,
        lets_work_move: true,
        moved: Vec::new(),
        found: Vec::new(),
    };
    loop {
        (search.found, search.moved) = Default::default();
        for entry in &root.callees {
            search.visit(entry);
        }
        // What moves must also arrive. Otherwise it only looked so, and would vanish into the rest.
        let gross: f64 = search.moved.iter().map(|work| work.abs()).sum();
        let lost = search.moved.iter().sum::<f64>().abs();
        if lost > (CANCELLING * gross).max(CANCELLING * root.difference().abs()) {
            search.lets_work_move = false;
        } else if search.found.len() > MOST_CAUSES {
            search.floor.least *= STEP;
        } else {
            break;
        }
    }
    let size = |cause: &Cause| cause.difference().abs();
    (search.found).sort_by(|a, b| size(b).total_cmp(&size(a)));
    search.found
}

/// What a place has that is in no cause yet.
#[derive(Clone, Copy, Default)]
struct Left {
    work: [f64; 2],
    /// The part of its difference that is only what a rename or inlining leaves over.
    cancelled: f64,
    /// As a `Place`'s.
    luck: f64,
}

impl Left {
    fn of(work: [f64; 2], luck: f64) -> Self {
        let cancelled = 0.0;
        Self {
            work,
            cancelled,
            luck,
        }
    }

    fn reaches(&self, floor: Floor) -> bool {
        let whole = self.work[1] - self.work[0];
        self.difference().abs().min(whole.abs()) >= floor.of(self.luck)
    }

    fn is_luck(&self, floor: Floor) -> bool {
        floor.of(self.luck) > floor.least
    }

    fn add(&mut self, other: Self) {
        self.work = [0, 1].map(|side| self.work[side] + other.work[side]);
        self.cancelled += other.cancelled;
        self.luck += other.luck;
    }

    fn difference(&self) -> f64 {
        self.work[1] - self.work[0] - self.cancelled
    }
}

/// The callees of a place that were only rearranged.
#[derive(Clone, Copy, Default)]
struct Replaced {
    /// The work of those that only one side has as functions, on each side.
    inlined: [f64; 2],
    /// That of those which the other side calls elsewhere.
    moved: f64,
}

impl Replaced {
    fn inlined(inlined: [f64; 2]) -> Self {
        let moved = 0.0;
        Self { inlined, moved }
    }

    /// Whether that accounts for this change in the place's work. Calls cost instructions, so the side
    /// with more of them may be much dearer. The other may not.
    fn can_leave(self, change: f64) -> bool {
        let [old, new] = self.inlined;
        let either_way = CALL_OVERHEAD.max(CANCELLING * (old + new + self.moved));
        let for_calls = DEAREST_CALL.max(STANDING_SHARE * (new - old).abs());
        change.abs() <= either_way || change * (new - old) > 0.0 && change.abs() <= for_calls
    }
}

struct Search<'a, 't> {
    respelt: &'t [&'t str],
    totals: [HashMap<&'t str, f64>; 2],
    floor: Floor,
    lets_work_move: bool,
    /// The difference at each place whose work only moved.
    moved: Vec<f64>,
    found: Vec<Cause<'a>>,
}

impl<'a> Search<'a, '_> {
    /// Works from the callees up: a place is a cause once enough has gathered in it.
    fn visit(&mut self, place: &'a Place) -> Left {
        // Both sides take these wherever the linker happened to put their code.
        if place.function() == PLACEMENT_THUNKS && !place.is_one_sided {
            return Left::default();
        }
        if self.only_moved(place) {
            self.moved.push(place.difference());
            return Left::default();
        }
        let (own, below) = match place.is_one_sided && !self.is_respelt(place) {
            true => (Left::of(place.total, place.luck), Left::default()),
            false => self.gather(place),
        };
        let mut whole = own;
        whole.add(below);
        // The luck of its callees must not hide a steady change of its own.
        let (cause, left) = match [whole, own].map(|part| part.reaches(self.floor)) {
            [true, _] => (whole, Left::default()),
            [false, true] if below.is_luck(self.floor) => (own, below),
            _ => return whole,
        };
        let (path, work) = (&place.path[..], cause.work);
        self.found.push(Cause { path, work });
        left
    }

    /// Its own part, with the callees that took the place of other code; and what the others leave.
    fn gather(&mut self, place: &'a Place) -> (Left, Left) {
        let (mut own, mut replaced) = (place.own, place.opened.map(Replaced::inlined));
        if self.is_respelt(place) {
            own = [0.0; 2];
        }
        let (mut one_sided, mut apart) = (Vec::new(), Vec::new());
        for callee in &place.callees {
            let has_moved = self.only_moved(callee);
            if has_moved {
                replaced.get_or_insert_default().moved += callee.difference().abs();
            }
            match callee.is_one_sided && !has_moved && !self.is_respelt(callee) {
                true => one_sided.push(callee),
                false => apart.push(callee),
            }
        }
        one_sided.sort_by(|a, b| b.difference().abs().total_cmp(&a.difference().abs()));
        let came_and_went: f64 = one_sided.iter().map(|callee| callee.difference()).sum();
        let mut unexplained = own[1] - own[0] + came_and_went;
        for callee in one_sided {
            // Most of a tiny function is its call, so inlining it gives its caller very little.
            let is_tiny = callee.callees.is_empty() && callee.difference().abs() <= DEAREST_CALL;
            let standing_share = if is_tiny { 1.0 } else { STANDING_SHARE };
            if unexplained / callee.difference() >= standing_share - ROUNDING {
                unexplained -= callee.difference();
                apart.push(callee);
            } else {
                let inlined = &mut replaced.get_or_insert_default().inlined;
                *inlined = [0, 1].map(|side| inlined[side] + callee.total[side]);
                own = [0, 1].map(|side| own[side] + callee.total[side]);
            }
        }
        let is_residue = replaced.is_some_and(|replaced| replaced.can_leave(unexplained));
        let own = Left {
            work: own,
            cancelled: if is_residue { own[1] - own[0] } else { 0.0 },
            luck: place.luck - apart.iter().map(|callee| callee.luck).sum::<f64>(),
        };
        let mut below = Left::default();
        for callee in apart {
            below.add(self.visit(callee));
        }
        (own, below)
    }

    fn is_respelt(&self, place: &Place) -> bool {
        self.respelt.contains(&place.function())
    }

    /// Whether it is work that both sides do, only for other callers.
    fn only_moved(&self, place: &Place) -> bool {
        let size = place.difference().abs();
        self.lets_work_move
            && size >= self.floor.of(place.luck)
            && self.moved_work(place) >= (1.0 - CANCELLING) * size
    }

    /// A function has moved if its work changed here, and hardly at all over the whole tree.
    fn moved_work(&self, place: &Place) -> f64 {
        let size = place.difference().abs();
        match self.totals.each_ref().map(|all| all.get(place.function())) {
            [Some(old), Some(new)] if (new - old).abs() <= CANCELLING * size => size,
            _ if place.is_one_sided => place
                .callees
                .iter()
                .map(|callee| self.moved_work(callee))
                .sum(),
            _ => 0.0,
        }
    }
}
