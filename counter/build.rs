//! Compiles the plugin, which `cargo install` would not install as a library of its own.

use std::path::Path;
use std::process::Command;
use std::{env, io};

fn main() -> io::Result<()> {
    for source in [
        "build.rs",
        "src",
        "../record/src/counting.rs",
        "../record/src/routines.rs",
        "../record/src/symbols.rs",
    ] {
        println!("cargo::rerun-if-changed={source}");
    }
    let setting = |name: &str| env::var(name).unwrap_or_default();
    let mut rustc = Command::new(setting("RUSTC"));
    rustc.args(["src/plugin.rs", "--edition=2024", "--crate-type=cdylib"]);
    rustc.args(["-Copt-level=3", "-Cpanic=abort", "-Cstrip=symbols"]);
    rustc.args(["--target", &setting("TARGET")]);
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    // A cross build names its linker there. A library cannot be static, whatever the programs are.
    let flags = setting("CARGO_ENCODED_RUSTFLAGS");
    rustc.args(flags.split_terminator('\x1f'));
    rustc.arg("-Ctarget-feature=-crt-static");
    rustc
        .arg("-o")
        .arg(Path::new(&setting("OUT_DIR")).join("plugin.so"));
    match rustc.status()?.success() {
        true => Ok(()),
        false => Err(io::Error::other("cannot compile QEMU's plugin")),
    }
}
