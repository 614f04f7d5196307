//! Makes `bootbench-init` static in a plain `cargo build` or `cargo install`.
//!
//! rustc asks the linker for the shared C libraries. Linker scripts of the same names, found first,
//! answer with the static archives instead. Only the guest program is linked that way.

use std::path::PathBuf;
use std::{env, fs, io};

const STAND_INS: [(&str, &str); 7] = [
    ("libc.so", "GROUP(-l:libc.a -l:libgcc.a -l:libgcc_eh.a)"),
    ("libm.so", "GROUP(-l:libm.a)"),
    ("libgcc_s.so", "GROUP(-l:libgcc_eh.a -l:libgcc.a)"),
    ("libpthread.so", "GROUP(-l:libpthread.a)"),
    ("libdl.so", "GROUP(-l:libdl.a)"),
    ("librt.so", "GROUP(-l:librt.a)"),
    ("libutil.so", "GROUP(-l:libutil.a)"),
];

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    let setting = |name: &str| env::var(name).unwrap_or_default();
    let already_static = setting("CARGO_CFG_TARGET_FEATURE").contains("crt-static");
    if already_static || setting("CARGO_CFG_TARGET_ENV") != "gnu" {
        return Ok(());
    }
    let folder = PathBuf::from(setting("OUT_DIR"));
    for (name, script) in STAND_INS {
        fs::write(folder.join(name), script)?;
    }
    // At a fixed address the exec tests pay for no relocation, and an emulator need not translate
    // the program anew each time that it starts.
    for argument in [&format!("-L{}", folder.display()), "-static", "-no-pie"] {
        println!("cargo::rustc-link-arg-bin=bootbench-init={argument}");
    }
    Ok(())
}
