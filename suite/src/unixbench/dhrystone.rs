//! Integer code with the published mix of Dhrystone 2.1: 15 calls of its own, a string copy, a
//! string comparison, records and arrays. `black_box` stands in for separate compilation.

use std::hint::black_box;

use crate::error::{Result, ensure};
use crate::spec::{Exact, LOOPS_PER_SECOND, Spec};
use crate::workload::Workload;

pub const SPEC: Spec = Spec {
    id: "unixbench.dhry2reg",
    label: "Dhrystone 2 using register variables",
    unit: LOOPS_PER_SECOND,
    control: true,
    does: "One run of integer code with calls, records, arrays and strings",
    moved_by: "The CPU's speed; SSBD and STIBP",
    differs: "Rust code with the same mix and final values, which are checked; nothing is inlined",
    syscalls: Some(0.0),
    exact: Exact::Ops(2900),
    prepare: |_| Ok(Box::new(State::new())),
    ..Spec::BASE
};

type Text = [u8; 30];

const SOME: Text = *b"DHRYSTONE PROGRAM, SOME STRING";
const FIRST: Text = *b"DHRYSTONE PROGRAM, 1'ST STRING";
const SECOND: Text = *b"DHRYSTONE PROGRAM, 2'ND STRING";

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Zero,
    One,
    Two,
    Three,
    Four,
}

#[derive(Clone, Copy, PartialEq)]
struct Record {
    link: usize,
    tagged: bool,
    kind: Kind,
    number: i32,
    text: Text,
}

struct State {
    records: [Record; 2],
    row: [i32; 50],
    grid: [[i32; 50]; 50],
    number: i32,
    flag: bool,
    letters: [u8; 2],
    texts: [Text; 2],
    runs: u64,
}

impl Workload for State {
    fn run(&mut self, count: u64) -> Result<()> {
        let mut locals = ([0; 3], Kind::Zero);
        for _ in 0..count {
            locals = black_box(self.once());
        }
        self.runs += count;
        let numbers = self
            .records
            .map(|record| (record.kind, record.number, record.text));
        let as_published = locals == ([5, 13, 7], Kind::One)
            && numbers == [(Kind::Two, 17, SOME), (Kind::One, 18, SOME)]
            && (self.number, self.flag, self.letters) == (5, true, *b"AB")
            && (self.row[8], self.texts) == (7, [FIRST, SECOND])
            && u64::from(self.grid[8][7].cast_unsigned()) == (self.runs + 10) & 0xffff_ffff;
        ensure(as_published, "the final values are wrong")
    }
}

impl State {
    fn new() -> Self {
        let record = Record {
            link: 1,
            tagged: false,
            kind: Kind::Two,
            number: 40,
            text: SOME,
        };
        let mut grid = [[0; 50]; 50];
        grid[8][7] = 10;
        Self {
            records: [record; 2],
            row: [0; 50],
            grid,
            number: 0,
            flag: false,
            letters: [0; 2],
            texts: [FIRST; 2],
            runs: 0,
        }
    }

    fn once(&mut self) -> ([i32; 3], Kind) {
        self.reset_first_letter();
        self.set_second_letter();
        let (mut a, mut b, mut c) = (black_box(2), black_box(3), 0);
        self.texts[1] = *black_box(&SECOND);
        let mut kind = Kind::One;
        self.flag = !self.first_text_is_greater();
        while a < b {
            c = 5 * a - b;
            add_with_two(a, b, &mut c);
            a += 1;
        }
        self.store_in_arrays(a, c);
        self.copy_record(black_box(0));
        for letter in b'A'..=self.letters[1] {
            if kind == self.compare_letters(letter, black_box(b'C')) {
                kind = self.map_kind(Kind::Zero);
                self.number = b;
            }
        }
        b *= a;
        a = b / c;
        b = 7 * (b - c) - a;
        self.adjust(&mut a);
        ([a, b, c], kind)
    }

    #[inline(never)]
    fn copy_record(&mut self, this: usize) {
        let next = self.records[this].link;
        self.records[next] = self.records[0];
        self.records[this].number = 5;
        self.records[next].number = self.records[this].number;
        self.records[next].link = self.follow_link();
        if self.records[next].tagged {
            self.records[this] = self.records[next];
        } else {
            self.records[next].number = 6;
            self.records[next].kind = self.map_kind(self.records[this].kind);
            self.records[next].link = self.records[0].link;
            let number = &mut self.records[next].number;
            add_with_two(*number, 10, number);
        }
    }

    #[inline(never)]
    fn adjust(&self, value: &mut i32) {
        let mut local = *value + 10;
        if self.letters[0] == b'A' {
            local -= 1;
            *value = local - self.number;
        }
    }

    #[inline(never)]
    fn follow_link(&mut self) -> usize {
        let link = self.records[0].link;
        add_with_two(10, self.number, &mut self.records[0].number);
        if link < self.records.len() { link } else { 0 }
    }

    #[inline(never)]
    fn set_second_letter(&mut self) {
        self.flag |= self.letters[0] == b'A';
        self.letters[1] = b'B';
    }

    #[inline(never)]
    fn reset_first_letter(&mut self) {
        self.letters[0] = b'A';
        self.flag = false;
    }

    #[inline(never)]
    fn map_kind(&self, kind: Kind) -> Kind {
        let fallback = if is_two(kind) { kind } else { Kind::Three };
        match kind {
            Kind::Zero => Kind::Zero,
            Kind::One if self.number > 100 => Kind::Four,
            Kind::One => Kind::Three,
            Kind::Two => Kind::One,
            Kind::Three => fallback,
            Kind::Four => Kind::Two,
        }
    }

    #[inline(never)]
    fn store_in_arrays(&mut self, offset: i32, value: i32) {
        let place = offset + 5;
        let at = place.unsigned_abs() as usize;
        self.row[at] = value;
        self.row[at + 1] = self.row[at];
        self.row[at + 30] = place;
        self.grid[at][at..=at + 1].fill(place);
        self.grid[at][at - 1] = self.grid[at][at - 1].wrapping_add(1);
        self.grid[at + 20][at] = self.row[at];
        self.number = 5;
    }

    #[inline(never)]
    fn compare_letters(&mut self, left: u8, right: u8) -> Kind {
        if left != right {
            return Kind::Zero;
        }
        self.letters[0] = left;
        Kind::One
    }

    #[inline(never)]
    fn first_text_is_greater(&mut self) -> bool {
        let at = black_box(2);
        let differ = self.compare_letters(self.texts[0][at], self.texts[1][at + 1]) == Kind::Zero;
        differ && self.texts[0] > self.texts[1]
    }
}

#[inline(never)]
fn add_with_two(left: i32, right: i32, sum: &mut i32) {
    *black_box(sum) = left + 2 + right;
}

#[inline(never)]
fn is_two(kind: Kind) -> bool {
    black_box(kind) == Kind::Two
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ends_with_the_published_values_or_fails() {
        let mut state = State::new();
        assert_eq!(state.run(3).and_then(|()| state.run(1)), Ok(()));
        state.runs += 1;
        assert!(state.run(1).is_err());
    }
}
