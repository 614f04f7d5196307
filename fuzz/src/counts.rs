//! What QEMU's plugin writes, with the kernel's symbols in it, as far as an explanation.

use std::hint::black_box;

use bootbench_record::counting::COUNTS_LINE;
use bootbench_record::processor::Processor;
use bootbench_results::{BootResults, Measurement, Results, VariantResults};

use crate::{Parser, reporting};

pub const PARSER: Parser = Parser {
    name: "counts",
    feed,
    seeds,
};

fn feed(input: &[u8]) -> bool {
    let text = String::from_utf8_lossy(input);
    black_box(bootbench_counter::tallies(&text).ok());
    let variant = |arch: Processor| {
        let counted = bootbench_counter::profiles(&text, arch, &text).ok()?;
        let boot = BootResults {
            measurements: vec![Measurement::measured("a.b", 1, 1.0, "insn/op")],
            profiles: counted.into_iter().map(|one| one.profile).collect(),
            ..BootResults::default()
        };
        Some(VariantResults {
            name: arch.to_string(),
            boots: vec![boot],
        })
    };
    let results = Results {
        variants: Processor::ALL.into_iter().filter_map(variant).collect(),
        problems: Vec::new(),
    };
    !black_box(reporting::explained(&results)).is_empty()
}

fn seeds() -> Vec<Vec<u8>> {
    let counts = "401000 0f05 10\nffffffff81000000 0f22dc 20\nffffffff81000040 010000d4 70\nframe 0 entry 20\nframe 1 copy 30\ndrawn\nframe 0 entry 0\nframe 1 copy 40\ndrawn\ntask 100 a name\ntally 0 1 2 3 4 5\ntest a.b 10 100\n\
                  401000 90 5\ntally 5\nless c.d 1\n401000 90 9\ntally 9\ndraw c.d 8\ndone c.d 1\n";
    let symbols = "ffffffff81000000 T entry\nffffffff81000040 t copy.isra.0\t[module]\n";
    vec![format!("{symbols}{COUNTS_LINE}{counts}").into()]
}
