//! What QEMU's plugin writes in a boot for sharing, as far as an explanation.

use std::hint::black_box;

use bootbench_record::catalogue::SHARED_UNIT;
use bootbench_results::{BootResults, Measurement, Results, VariantResults};

use crate::{Parser, reporting};

pub const PARSER: Parser = Parser {
    name: "sharing",
    feed,
    seeds,
};

/// The symbols, an empty line, and the plugin's file.
fn feed(input: &[u8]) -> bool {
    let text = String::from_utf8_lossy(input);
    black_box(bootbench_counter::symbols(&text, &text).ok());
    let (symbols, file) = text.split_once("\n\n").unwrap_or_default();
    let mut boot = BootResults::default();
    for (tally, profile) in bootbench_counter::sharing(file, symbols).unwrap_or_default() {
        boot.measurements.push(Measurement {
            draws: Some(tally.draws),
            ..Measurement::measured(&tally.test, 2, tally.value.unwrap_or_default(), SHARED_UNIT)
        });
        boot.profiles.push(profile);
    }
    let has_tests = !boot.measurements.is_empty();
    let variant = |name: &str| VariantResults {
        name: name.into(),
        boots: vec![boot.clone()],
    };
    black_box(reporting::explained(&Results {
        variants: ["old", "new"].map(variant).into(),
        problems: Vec::new(),
    }));
    has_tests
}

fn seeds() -> Vec<Vec<u8>> {
    let seed = "100 T _stext\n1000 D reads\n1008 d limit.1\n1040 B _end\n\n\
                shared 1000 2 f f f f \ntally 1 1\nless a.b 2\n\
                shared 1000 8.5 ff0f f ff0f f0 alloc\naccess load 9 ff00 read;check\n\
                access atomic 9 f read;_raw_spin_lock\ntally 4 4\ndraw a.b 8\ndone a.b 1\n";
    vec![seed.into()]
}
