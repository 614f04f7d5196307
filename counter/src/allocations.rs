//! Which function allocated each piece of the kernel's memory.
//!
//! A plugin sees no pointer that an allocator returns. But with `init_on_alloc=1` the allocator clears
//! just what it hands out, and those stores it sees. The plugin is compiled with this module.

use std::ops::Range;

use super::by_address::ByAddress;

const PAGE: u64 = 4096;
/// The smallest object.
const GRAIN: u64 = 8;
const GRAINS: usize = (PAGE / GRAIN) as usize;
/// `memset` need not store in order, and on arm64 it may clear an object's middle unseen, by `dc zva`.
const WIDEST_GAP: u64 = 32 << 10;

#[derive(Default)]
pub struct Allocations {
    /// For each grain its function's number, plus 1. 0 where none is known.
    pages: ByAddress<Box<[u16; GRAINS]>>,
    /// What the running routine has cleared so far, and for whom.
    open: Option<(Range<u64>, usize)>,
}

impl Allocations {
    /// A store by which an allocator clears memory for `function`.
    pub fn clear(&mut self, store: Range<u64>, function: usize) {
        let is_near = |open: &Range<u64>| {
            (open.start..=open.end.saturating_add(WIDEST_GAP)).contains(&store.start)
        };
        match &mut self.open {
            Some((open, owner)) if *owner == function && is_near(open) => {
                open.end = open.end.max(store.end);
            }
            _ => {
                self.close();
                self.open = Some((store, function));
            }
        }
    }

    /// Call it when a function begins: its stores belong to no earlier ones.
    pub fn close(&mut self) {
        let Some((range, function)) = self.open.take() else {
            return;
        };
        let number = u16::try_from(function + 1).unwrap_or(0);
        for page in range.start / PAGE..range.end.div_ceil(PAGE) {
            let first = grain(range.start.max(page * PAGE));
            let last = grain((range.end - 1).min(page * PAGE + (PAGE - 1)));
            let grains = self.pages.entry(page);
            grains.or_insert_with(|| Box::new([0; GRAINS]))[first..=last].fill(number);
        }
    }

    pub fn function_at(&self, address: u64) -> Option<usize> {
        let number = self.pages.get(&(address / PAGE))?[grain(address)];
        usize::from(number).checked_sub(1)
    }
}

fn grain(address: u64) -> usize {
    usize::try_from(address % PAGE / GRAIN).unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_object_reaches_from_its_first_store_to_its_last_and_the_latest_owner_holds() {
        let mut all = Allocations::default();
        for (stores, function) in [([4000, 5000], 7), ([4096, 4104], 9)] {
            (stores.iter()).for_each(|&start| all.clear(start..start + 8, function));
            all.close();
        }
        let found = [3999, 4000, 4096, 4111, 4112, 5007, 5008].map(|at| all.function_at(at));
        let [first, second] = [Some(7), Some(9)];
        assert_eq!(found, [None, first, second, second, first, first, None]);
    }
}
