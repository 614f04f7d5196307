//! `run --lava`: the boots are made in a LAVA lab.

use std::io::{self, IsTerminal};
use std::net::SocketAddr;
use std::path::PathBuf;
use std::{env, fs};

use bootbench_record::plan::Plan;
use bootbench_runner::{Lab, LavaRun, Store, Token};

use super::booting::patience;
use crate::exit::Failure;
use crate::output::{deliver, say};
use crate::progress;

const TOKEN_VARIABLE: &str = "LAVA_TOKEN";

#[derive(clap::Args)]
#[command(next_help_heading = "LAVA")]
pub struct LavaArgs {
    /// Make the boots on this LAVA server. The token comes from LAVA_TOKEN or --token-file
    #[arg(long, value_name = "URL", requires = "device_type", conflicts_with_all = ["accel", "scratch", "jobs", "budget"])]
    lava: Option<String>,
    /// The type of device to boot on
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
    print_jobs: bool,
}

impl LavaArgs {
    pub fn lab(&self) -> Result<Option<Lab>, Failure> {
        let (Some(url), Some(device_type)) = (self.lava.clone(), self.device_type.clone()) else {
            return Ok(None);
        };
        let reachable = self
            .serve
            .filter(|address| !address.ip().is_unspecified() && address.port() != 0);
        let files_url = self.files_url.clone().or(reachable.map(|address| format!("http://{address}"))).ok_or_else(|| {
            Failure::bad_input("LAVA's workers fetch the kernel themselves; give --serve an IP:PORT of this machine that they can reach, or --files-url")
        })?;
        let template = self.job_template.as_ref().map(read_text).transpose()?;
        Ok(Some(Lab {
            url,
            device_type,
            template,
            serve: self.serve,
            files_url,
        }))
    }

    /// Returns the run folder, or nothing if the jobs were only printed.
    pub fn boot(
        &self,
        lab: &Lab,
        mut plan: Plan,
        args: &super::Args,
    ) -> Result<Option<Store>, Failure> {
        if plan.is_exact() || plan.scratch.is_some() || plan.budget.is_some() {
            return Err(Failure::bad_input(
                "exact mode, a scratch disk and a budget need local boots; take them out of the plan",
            ));
        }
        plan.device_type = Some(lab.device_type.clone());
        plan.qemu.accel = None;
        let token = (!self.print_jobs).then(|| self.token()).transpose()?;
        let experiment = args.open(plan)?;
        let orders = experiment.orders();
        let mut store = Store::open(&args.out)?;
        store.adopt(&experiment.plan, &experiment.guest)?;
        // A board's CPUs are not known here; two give the default copy counts.
        let patience = patience(&orders, 2, args.machine.timeout.0);
        let run = LavaRun::prepare(lab, &experiment, &store, patience)?;
        let Some(token) = token else {
            deliver(&run.jobs()?, None)?;
            say(format_args!(
                "the jobs fetch the files in {} from {}",
                run.files().display(),
                lab.files_url
            ));
            return Ok(None);
        };
        let ended =
            progress::observed(|observer| Ok(run.carry_out(token, observer, &offer_to_cancel)?));
        if ended.is_err() && !run.has_open_jobs() {
            store.withdraw_if_unused();
        }
        ended?;
        Ok(Some(store))
    }

    fn token(&self) -> Result<Token, Failure> {
        let text = match &self.token_file {
            Some(path) => read_text(path)?,
            None => env::var(TOKEN_VARIABLE).unwrap_or_default(),
        };
        Token::new(&text).ok_or_else(|| {
            Failure::bad_input(format!("no usable token; put one, and nothing else, in {TOKEN_VARIABLE} or in a --token-file"))
        })
    }
}

fn read_text(path: &PathBuf) -> Result<String, Failure> {
    fs::read_to_string(path)
        .map_err(|error| Failure::bad_input(format!("cannot read {}: {error}", path.display())))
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
    say(format_args!(
        "\nCancel jobs {ids}? If not, the same command takes them up again. [y/N]"
    ));
    let mut answer = String::new();
    io::stdin().read_line(&mut answer).is_ok() && answer.trim_start().starts_with(['y', 'Y'])
}
