//! `bootbench restore`: takes back what an unfinished run has changed on a machine.

use bootbench_workflow::targets::restore;

use crate::Ended;
use crate::options::AddressArgs;
use crate::terminal::Terminal;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("restored").args(["ssh", "here"]).required(true))]
pub struct Args {
    #[command(flatten)]
    addresses: AddressArgs,
}

pub fn execute(args: &Args) -> Ended {
    Ok(restore(&args.addresses.checked()?, &Terminal::Asks))
}
