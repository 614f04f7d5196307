//! `bootbench host`: the same tests on the running system.

use std::path::PathBuf;

use bootbench_image::{Arch, GuestProgram};
use bootbench_report::listing::Format;
use bootbench_report::read::Input;
use bootbench_runner::{RunError, Store, measure_here};

use crate::exit::{Ended, Exit, Failure};
use crate::options::TestArgs;
use crate::{collect, progress};

#[derive(clap::Args)]
pub struct Args {
    /// The run folder. Each call adds one run to it, which counts as a boot
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    #[command(flatten)]
    tests: TestArgs,
}

pub fn execute(args: &Args) -> Ended {
    let (orders, payloads) = args.tests.orders()?;
    let arch = host_arch()?;
    let guest = GuestProgram::find(args.tests.init.as_deref(), arch).map_err(Failure::bad_input)?;
    for payload in &payloads {
        payload.check_fits(arch, None).map_err(Failure::bad_input)?;
    }
    let store = Store::open(&args.out)?;
    progress::observed(|observer| {
        measure_here(&store, &guest, orders, &payloads, observer).map_err(|error| match error {
            RunError::Interrupted => Failure::new(
                Exit::Interrupted,
                "interrupted; earlier runs in the folder are kept",
            ),
            error => error.into(),
        })
    })?;
    let results = collect::load(&[Input {
        name: None,
        path: args.out.clone(),
    }])?;
    collect::show(&results, Format::Table, None)
}

pub fn host_arch() -> Result<&'static Arch, Failure> {
    Arch::host().ok_or_else(|| {
        Failure::bad_input("bootbench has no guest program for this machine's architecture")
    })
}
