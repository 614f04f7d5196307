//! Fuzzes the parser that `PARSER` names, after putting its seeds into the folder `CORPUS`.
#![no_main]

use std::env;
use std::sync::LazyLock;

use bootbench_fuzz::{Parser, with_extreme_number};

static PARSER: LazyLock<&Parser> = LazyLock::new(|| {
    let name = env::var("PARSER").unwrap_or_default();
    Parser::named(&name).expect("PARSER names a parser; use scripts/fuzz.sh")
});

libfuzzer_sys::fuzz_target!(
    init: if let Some(corpus) = env::var_os("CORPUS") {
        PARSER.sow(corpus.as_ref());
    },
    |input: &[u8]| {
        (PARSER.feed)(input);
    }
);

libfuzzer_sys::fuzz_mutator!(|room: &mut [u8], size: usize, most: usize, seed: u32| {
    let changed = seed
        .is_multiple_of(2)
        .then(|| with_extreme_number(&room[..size], seed));
    match changed.flatten().filter(|changed| changed.len() <= most) {
        Some(changed) => {
            room[..changed.len()].copy_from_slice(&changed);
            changed.len()
        }
        None => libfuzzer_sys::fuzzer_mutate(room, size, most),
    }
});
