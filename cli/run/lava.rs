//! The options of `run --lava`.

use std::io::{self, IsTerminal};
use std::net::SocketAddr;
use std::path::PathBuf;

use bootbench_workflow::targets::WantedLab;

use crate::output::{is_agreed, say};

#[derive(clap::Args)]
#[command(next_help_heading = "LAVA")]
pub struct LavaArgs {
    /// Make the boots on this LAVA server. The token comes from LAVA_TOKEN or --token-file
    #[arg(long, value_name = "URL", conflicts_with_all = ["accel", "scratch", "jobs", "budget", "ssh", "here"])]
    lava: Option<String>,
    /// The type of device to boot on [default: the plan's]
    #[arg(long, value_name = "TYPE", requires = "lava")]
    device_type: Option<String>,
    /// A file that holds the token
    #[arg(long, value_name = "FILE", requires = "lava")]
    token_file: Option<PathBuf>,
    /// Serve the kernels and the initramfs to LAVA's workers on this address
    #[arg(long, value_name = "IP:PORT", requires = "lava")]
    serve: Option<SocketAddr>,
    /// Where the workers find a copy of the run folder's files/, or reach --serve from outside
    #[arg(long, value_name = "URL", requires = "lava")]
    files_url: Option<String>,
    /// A job template for your boards, instead of the one for QEMU devices
    #[arg(long, value_name = "FILE", requires = "lava")]
    job_template: Option<PathBuf>,
    /// Write the run folder's files/ and print the jobs, but submit nothing
    #[arg(long, requires = "lava")]
    pub print_jobs: bool,
}

impl LavaArgs {
    pub fn wanted(&self) -> Option<WantedLab> {
        Some(WantedLab {
            url: self.lava.clone()?,
            device_type: self.device_type.clone(),
            job_template: self.job_template.clone(),
            token_file: self.token_file.clone(),
            serve: self.serve,
            files_url: self.files_url.clone(),
            hands_over: self.print_jobs,
            should_cancel: offer_to_cancel,
        })
    }
}

fn offer_to_cancel(jobs: &[u64]) -> bool {
    if jobs.is_empty() {
        return false;
    }
    let ids = jobs
        .iter()
        .map(u64::to_string)
        .collect::<Vec<_>>()
        .join(", ");
    if !io::stdin().is_terminal() {
        say(format_args!("these jobs are still in the lab: {ids}"));
        return false;
    }
    is_agreed(&format!(
        "\nCancel jobs {ids}? If not, the same command takes them up again."
    ))
}
