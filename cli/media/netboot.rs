//! `bootbench netboot`: a folder for a lab's boot server.

use std::path::PathBuf;

use bootbench_workflow::Exit;
use bootbench_workflow::media::netboot;

use super::options::{MachineArgs, tell_if_private};
use crate::Ended;
use crate::building::BuildArgs;
use crate::options::{TestArgs, VariantArgs};
use crate::output::say;

#[derive(clap::Args)]
pub struct Args {
    /// The folder to write
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    #[command(flatten)]
    variants: VariantArgs,
    #[command(flatten)]
    tests: TestArgs,
    #[command(flatten)]
    machine: MachineArgs,
    #[command(flatten)]
    build: BuildArgs,
}

pub fn execute(args: &Args) -> Ended {
    let mut request = args.machine.add_to(args.variants.request(&args.tests));
    let _kept = args.build.build_kernels(&mut request, None)?;
    let written = netboot(request, args.machine.hardware(), &args.out)?;
    say(format_args!(
        "wrote {}\nFor iPXE, boot boot.ipxe for a menu, or a numbered script for one variant.",
        args.out.display()
    ));
    say(match written.has_pxelinux {
        true => "For PXELINUX, boot pxelinux.0.",
        false => {
            "For PXELINUX, add pxelinux.0 and ldlinux.c32 (Debian: pxelinux, syslinux-common)."
        }
    });
    tell_if_private(written.is_private);
    Ok(Exit::Done)
}
