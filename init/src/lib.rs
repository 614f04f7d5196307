//! The guest program. As PID 1 it prepares the machine, measures, reports and powers off.
//! Anywhere else it is only a helper of the tests, or the worker of `bootbench host`.

mod console;
mod disks;
mod drivers;
mod files;
mod modules;
mod mounts;
mod passes;
mod pid1;
mod results;
mod scratch;
mod session;
mod settle;
mod state;
mod sys;
mod thermal;
mod transcript;
mod tweaks;
mod watchdog;
mod worker;

use std::path::Path;
use std::process::ExitCode;

use bootbench_record::orders::{GUEST_MARK, ORDERS_PATH};

pub fn main() -> ExitCode {
    // A container's first process is PID 1 too, and must not power its host off.
    if rustix::process::getpid().is_init() && Path::new("/").join(ORDERS_PATH).exists() {
        pid1::run();
    }
    bootbench_suite::serve_as_helper();
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    match arguments.as_slice() {
        [role, orders, scratch] if role == "worker" => {
            worker::run(orders.as_ref(), scratch.as_ref())
        }
        [flag] if flag == "--version" => {
            // Printing the mark also keeps it in the file, where the host looks for it.
            let mark = std::hint::black_box(GUEST_MARK);
            println!("bootbench-init {} {mark}", env!("CARGO_PKG_VERSION"));
            ExitCode::SUCCESS
        }
        _ => {
            eprintln!(
                "bootbench-init runs only as PID 1 of a bootbench image; try `bootbench --help`"
            );
            ExitCode::from(2)
        }
    }
}
