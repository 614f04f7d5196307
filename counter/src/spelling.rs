//! Finds the instructions of an x86-64 kernel that say more of its spelling than of its work.
//!
//! The same copy takes 8 times as many steps with `rep movsb` as with `rep movsq`, and yet another
//! number in a loop. And the mitigation of ITS sends a return through a thunk only if it lies in the
//! lower half of a cache line. The SLOB allocator searches lists whose length depends on all that was
//! ever allocated, and so does how often the other allocators refill their caches. The plugin is
//! compiled with this module, which therefore uses only its others.

use std::ops::Range;

use super::routines::{is_copy_routine, is_placement_thunk};

/// Those of `mm/slob.c` that walk its lists. The compiler may add a suffix such as `.constprop.0`.
const SLOB_PREFIXES: [&str; 2] = ["slob_", "set_slob"];
/// Where the slab and page allocators leave their caches for each CPU, from Linux 5.10 to 7.2, without leading `_`.
const REFILL_ROUTINES: [&str; 8] = [
    "free_pcppages_bulk",
    "pcs_replace_empty_main",
    "pcs_replace_full_main",
    "refill_objects",
    "rmqueue_bulk",
    "rmqueue_pcplist",
    "slab_alloc",
    "slab_free",
];
/// A routine writes its bytes in any order, but never further than this from those before.
const WIDEST_GAP: u64 = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Copy,
    Thunk,
    Slob,
    Refill,
}

/// Where the kernel's copy routines, placement thunks, SLOB's searches and the allocators' refills lie.
#[derive(Default)]
pub struct Routines {
    found: Vec<(Range<u64>, Kind)>,
    /// The routine that ends at the next symbol.
    open: Option<(u64, Kind)>,
}

impl Routines {
    /// Takes the next line of `/proc/kallsyms`, which lists the kernel's own symbols by address.
    pub fn read(&mut self, line: &str) {
        let mut words = line.split_ascii_whitespace();
        let address = words.next().map(|hex| u64::from_str_radix(hex, 16));
        let (Some(Ok(address @ 1..)), Some(name)) = (address, words.nth(1)) else {
            return;
        };
        if let Some((start, kind)) = self.open.take_if(|(start, _)| *start < address) {
            self.found.push((start..address, kind));
        }
        // `slab_alloc` and `slab_free` themselves are the fast paths.
        let is_internal = !name.starts_with("slab_") && !name.ends_with(".cold");
        let name = name.trim_start_matches('_');
        if is_copy_routine(name) {
            self.open = Some((address, Kind::Copy));
        } else if is_placement_thunk(name) {
            self.open = Some((address, Kind::Thunk));
        } else if SLOB_PREFIXES.iter().any(|start| name.starts_with(start)) {
            self.open = Some((address, Kind::Slob));
        } else if is_internal && REFILL_ROUTINES.contains(&name.split('.').next().unwrap_or(name)) {
            self.open = Some((address, Kind::Refill));
        }
    }

    pub fn is_empty(&self) -> bool {
        self.found.is_empty()
    }

    /// With whether `address` is the routine's first.
    pub fn at(&self, address: u64) -> Option<(Kind, bool)> {
        let after = (self.found).partition_point(|(range, _)| range.start <= address);
        let (range, kind) = self.found.get(after.checked_sub(1)?)?;
        (range.contains(&address)).then_some((*kind, address == range.start))
    }
}

/// Whether these are the bytes of `rep movs` or `rep stos`.
pub fn is_string_store(bytes: &[u8]) -> bool {
    let is_prefix = |byte: &u8| matches!(byte, 0x40..=0x4f | 0x66 | 0xf3);
    matches!(bytes, [prefixes @ .., 0xa4 | 0xa5 | 0xaa | 0xab]
        if prefixes.contains(&0xf3) && prefixes.iter().all(is_prefix))
}

/// The span that a routine has written after `store`, and by how many bytes it grew. Routines write
/// the last bytes of an odd length twice, and those must count once.
pub fn extend(written: Range<u64>, store: Range<u64>) -> (Range<u64>, u64) {
    let is_near = store.start <= written.end.saturating_add(WIDEST_GAP)
        && written.start <= store.end.saturating_add(WIDEST_GAP);
    if written.is_empty() || !is_near {
        return (store.clone(), store.end - store.start);
    }
    let whole = written.start.min(store.start)..written.end.max(store.end);
    let growth = (whole.end - whole.start) - (written.end - written.start);
    (whole, growth)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_routine_reaches_to_the_next_symbol_whatever_its_aliases() {
        let mut routines = Routines::default();
        let symbols = "0 A percpu\n100 T __memcpy\n100 T __pi_memcpy\n100 T memcpy\n\
                       140 T memcpy_toio\nno symbol\n200 T its_return_thunk\n240 t after\t[module]";
        symbols.lines().for_each(|line| routines.read(line));
        let found = [0xff, 0x100, 0x13f, 0x140, 0x201, 0x240].map(|address| routines.at(address));
        let [copy, thunk] = [Kind::Copy, Kind::Thunk];
        let expected = [
            None,
            Some((copy, true)),
            Some((copy, false)),
            None,
            Some((thunk, false)),
            None,
        ];
        assert_eq!(found, expected);
    }

    #[test]
    fn slobs_searches_are_found_under_the_compilers_names() {
        let mut routines = Routines::default();
        let symbols = "100 t slob_alloc.constprop.0\n200 T kmem_cache_alloc\n300 T next";
        symbols.lines().for_each(|line| routines.read(line));
        let found = [0x1ff, 0x200].map(|address| routines.at(address));
        assert_eq!(found, [Some((Kind::Slob, false)), None]);
    }

    #[test]
    fn only_the_allocators_slow_paths_are_refills() {
        let mut routines = Routines::default();
        let symbols =
            "100 t ___slab_alloc\n200 t slab_free.constprop.0\n300 t __slab_free.cold\n400 T next";
        symbols.lines().for_each(|line| routines.read(line));
        let found = [0x100, 0x200, 0x300].map(|address| routines.at(address));
        assert_eq!(found, [Some((Kind::Refill, true)), None, None]);
    }

    #[test]
    fn hidden_addresses_name_no_routine() {
        let mut routines = Routines::default();
        routines.read("0000 T memcpy");
        routines.read("0000 T next");
        assert!(routines.is_empty());
    }

    #[test]
    fn only_repeated_moves_and_stores_are_string_stores() {
        for bytes in [&[0xf3, 0xa4][..], &[0xf3, 0x48, 0xa5], &[0x66, 0xf3, 0xab]] {
            assert!(is_string_store(bytes), "{bytes:x?}");
        }
        // A single move, a repeated comparison, and a `mov` that ends in such a byte.
        for bytes in [&[0x48, 0xa5][..], &[0xf3, 0xa6], &[0xb8, 0, 0, 0xf3, 0xa4]] {
            assert!(!is_string_store(bytes), "{bytes:x?}");
        }
    }

    #[test]
    fn bytes_count_once_in_whatever_order_they_are_written() {
        let bytes = |starts: &[u64]| {
            let mut written = 0..0;
            let growth = |&start: &u64| {
                let (whole, growth) = extend(written.clone(), start..start + 8);
                written = whole;
                growth
            };
            starts.iter().map(growth).sum::<u64>()
        };
        assert_eq!(bytes(&[1000, 1008, 1001, 1009]), 17);
        assert_eq!(bytes(&[1024, 1000, 1016, 1008]), 32);
        assert_eq!(bytes(&[1000, 9000]), 16);
    }
}
