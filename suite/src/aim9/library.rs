//! The C library's strings, sorting and searching.

use std::ffi::CStr;
use std::hint::black_box;

use super::clib::{self, Text};
use super::common::{CONTROL, checking};
use crate::spec::{Exact, Spec, per_second};

pub const TESTS: &[Spec] = &[
    Spec {
        id: "aim9.string_rtns",
        label: "String Manipulations",
        does: "Prints and parses numbers and a date, classifies 1,023 bytes, and builds and searches a 1 KiB string",
        differs: "The date is fixed and in UTC, so no time zone file is looked at",
        exact: Exact::Ops(5),
        prepare: |_| checking(strings()),
        ..CONTROL
    },
    Spec {
        id: "aim9.sort_rtns_1",
        label: "Sort Operations",
        unit: per_second(5),
        does: "Three qsorts of 10,000 ordered integers and 2,000 binary searches, which count as 5",
        differs: "Order and search results are checked",
        exact: Exact::Ops(1),
        prepare: |_| checking(sorts()),
        ..CONTROL
    },
];

const SORTED: i32 = 10_000;

fn strings() -> impl FnMut() -> bool {
    let bytes: Vec<u8> = (1..=127).cycle().take(1023).collect();
    let classes = |bytes: &[u8]| {
        bytes
            .iter()
            .map(|&byte| clib::classes_of(byte))
            .sum::<usize>()
    };
    let (expected, mut text) = (classes(&bytes), Text::new());
    move || {
        let mut fill = |piece: &CStr| {
            text.clear();
            (0..1023 / piece.count_bytes()).all(|_| text.append(piece))
        };
        clib::through_text(black_box(-1_234_567), black_box(1234.5625)) == (-1_234_567, 1234.5625)
            && classes(black_box(&bytes)) == expected
            && fill(c"kernel ")
            && fill(c"0123456789")
            && text.lacks(c"xyz")
            && clib::date_is(1_000_000_000, c"Sun Sep  9 01:46:40 2001\n")
    }
}

fn sorts() -> impl FnMut() -> bool {
    clib::keep_freed_memory();
    let mut even: Vec<i32> = (0..SORTED).map(|number| 2 * number).collect();
    let highest = 2 * (SORTED - 1);
    move || {
        clib::sort::<false>(&mut even);
        clib::sort::<true>(&mut even);
        let reversed = even[0] == highest;
        clib::sort::<false>(&mut even);
        let mut keys = (0..highest).step_by(20);
        reversed && keys.all(|key| clib::search(&even, key) && !clib::search(&even, key + 1))
    }
}
