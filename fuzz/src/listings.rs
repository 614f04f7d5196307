//! What other programs list: strace's trace of a payload, and a kernel's configuration.

use bootbench_image::payload::traced::Traced;
use bootbench_results::configuration;

use crate::Parser;

pub const PARSER: Parser = Parser {
    name: "listings",
    feed,
    seeds,
};

fn feed(input: &[u8]) -> bool {
    let text = String::from_utf8_lossy(input);
    let (traced, options) = (Traced::read(&text), configuration::parse(&text));
    traced != Traced::default() || !options.is_empty()
}

fn seeds() -> Vec<Vec<u8>> {
    let trace = r#"1 execve("\x2f", ["\x2f", "\x77\x6f\x72\x6b\x65\x72"], 0) = 0
2 execve("\x2f\x61", [], 0) = 0
2 openat(AT_FDCWD, "\x62", O_RDONLY) = 3<\x2f\x62>"#;
    let options = "CONFIG_HZ=250\n# Device Drivers\nCONFIG_A=m\n# CONFIG_B is not set\n";
    vec![trace.into(), options.into()]
}
