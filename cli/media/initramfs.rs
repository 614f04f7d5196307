//! `bootbench initramfs`: one file that serves every kernel and boot loader.

use std::path::PathBuf;

use bootbench_workflow::Exit;
use bootbench_workflow::media::initramfs;
use bootbench_workflow::request::{Request, WantedKernel};

use super::options::{MicrocodeArgs, tell_if_private};
use crate::Ended;
use crate::building::BuildArgs;
use crate::options::{ProfileArgs, TestArgs, TweakArgs};
use crate::output::{say, warn};

#[derive(clap::Args)]
pub struct Args {
    /// The file to write
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// Build for this kernel's architecture, and add its drivers for a results partition
    #[arg(long, value_name = "FILE")]
    kernel: Option<PathBuf>,
    #[command(flatten)]
    tests: TestArgs,
    #[command(flatten)]
    profile: ProfileArgs,
    #[command(flatten)]
    tweaks: TweakArgs,
    #[command(flatten)]
    microcode: MicrocodeArgs,
    #[command(flatten)]
    build: BuildArgs,
}

pub fn execute(args: &Args) -> Ended {
    let kernel = args.kernel.clone().map(|path| WantedKernel {
        path,
        ..WantedKernel::default()
    });
    let mut request = Request {
        kernels: kernel.into_iter().collect(),
        tweaks: args.tweaks.settings(),
        profile: args.profile.profiling(),
        ..args.tests.request()
    };
    let _kept = args.build.build_kernels(&mut request, None)?;
    let written = initramfs(&request, args.microcode.file(), &args.out)?;
    if written.lacks_drivers {
        warn(
            "no storage driver was found for this kernel; unless they are built in, give its package or built tree to use a results partition",
        );
    }
    say(format_args!(
        "wrote {} ({} KiB, {})",
        args.out.display(),
        written.bytes / 1024,
        written.processor
    ));
    tell_if_private(written.is_private);
    Ok(Exit::Done)
}
