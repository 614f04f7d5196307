//! `bootbench initramfs`: one file that serves every kernel and boot loader.

use std::path::PathBuf;

use bootbench_image::{Initramfs, Kernel};

use crate::exit::{Ended, Exit, Failure};
use crate::host::{guest_program, host_arch};
use crate::options::TestArgs;
use crate::output::{say, write_file};

#[derive(clap::Args)]
pub struct Args {
    /// The file to write
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// Build for this kernel's architecture
    #[arg(long, value_name = "FILE")]
    kernel: Option<PathBuf>,
    #[command(flatten)]
    tests: TestArgs,
}

pub fn execute(args: &Args) -> Ended {
    let (orders, payloads) = args.tests.orders()?;
    let kernel = args
        .kernel
        .as_deref()
        .map(Kernel::open)
        .transpose()
        .map_err(Failure::bad_input)?;
    let arch = kernel
        .as_ref()
        .map_or_else(host_arch, |kernel| Ok(kernel.arch()))?;
    let guest = guest_program(args.tests.init.as_deref(), arch)?;
    let mut initramfs = Initramfs::new(&guest, orders);
    for payload in &payloads {
        let added = payload
            .check_fits(arch, None)
            .and_then(|()| payload.add_to(&mut initramfs));
        added.map_err(Failure::bad_input)?;
    }
    let bytes = initramfs.to_bytes().map_err(Failure::bad_input)?;
    write_file(&args.out, &bytes)?;
    say(format_args!(
        "wrote {} ({} KiB, {})",
        args.out.display(),
        bytes.len() / 1024,
        arch.name
    ));
    Ok(Exit::Done)
}
