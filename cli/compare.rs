//! `bootbench compare`

use crate::exit::{Ended, Failure};

#[derive(clap::Args)]
pub struct Args {}

pub fn execute(_args: &Args) -> Ended {
    Err(Failure::bad_input("this build cannot compare results"))
}
