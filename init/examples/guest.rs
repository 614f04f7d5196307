//! The guest program on its own, so that `scripts/cross.sh` need not compile the host's crates.

fn main() -> std::process::ExitCode {
    bootbench_init::main()
}
