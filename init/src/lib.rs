//! The guest program. As PID 1 it prepares the machine, measures, reports and powers off.
//! Anywhere else it is only a helper of the tests, the worker of `bootbench host`, or the keeper
//! of a results file.

mod console;
mod disks;
mod drivers;
mod files;
mod modules;
mod mounts;
mod passes;
mod pid1;
mod random;
mod repeated_boot;
mod results;
mod results_file;
mod scratch;
mod second_cpu;
mod service;
mod session;
mod settle;
mod state;
mod sys;
mod thermal;
mod transcript;
mod tweaks;
mod watchdog;
mod worker;

use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

use bootbench_record::journal::JournalError;
use bootbench_record::orders::{GUEST_MARK, NEEDS_AVX_MARK, ORDERS_PATH, RESULTS_FILE_ROLE};

pub fn main() -> ExitCode {
    // A container's first process is PID 1 too, and must not power its host off.
    if rustix::process::getpid().is_init() && Path::new("/").join(ORDERS_PATH).exists() {
        pid1::run();
    }
    bootbench_suite::serve_as_helper();
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    match arguments.as_slice() {
        [role, file] if role == RESULTS_FILE_ROLE => answer(results_file::log(file.as_ref())),
        [role, file, partition, size] if role == RESULTS_FILE_ROLE => {
            let size = size.to_string_lossy().parse().unwrap_or(0);
            answer(results_file::clear(file.as_ref(), partition.as_ref(), size))
        }
        [role, orders, scratch] if role == "worker" => {
            worker::run(orders.as_ref(), scratch.as_ref())
        }
        [flag] if flag == "--version" => {
            // Printing the mark also keeps it in the file, where the host looks for it.
            let mark = std::hint::black_box(GUEST_MARK);
            if cfg!(target_feature = "avx") {
                std::hint::black_box(NEEDS_AVX_MARK);
            }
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

fn answer(text: Result<String, JournalError>) -> ExitCode {
    match text.and_then(|text| Ok(std::io::stdout().write_all(text.as_bytes())?)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("cannot use the results file: {error}");
            ExitCode::FAILURE
        }
    }
}
