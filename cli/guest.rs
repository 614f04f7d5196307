//! The guest program: PID 1 of the initramfs, and its own helper.

fn main() -> std::process::ExitCode {
    bootbench_init::main()
}
