//! The guest program: PID 1 of the initramfs, and its own helper.

mod no_resolver;
#[cfg(all(target_arch = "x86_64", target_env = "gnu"))]
mod old_fstat;

fn main() -> std::process::ExitCode {
    bootbench_init::main()
}
