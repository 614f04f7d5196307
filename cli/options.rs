//! The groups of options that several commands share, and the plan that they spell out.

use std::ffi::OsString;
use std::path::PathBuf;

use bootbench_image::payload::Packed;
use bootbench_record::expect::Expectation;
use bootbench_record::orders::Orders;
use bootbench_record::payload::Payload;
use bootbench_record::plan::{self, NamedCmdline, Plan, PlannedFile, PlannedKernel};
use bootbench_record::profile::Profiling;
use bootbench_record::selection::{Copies, Selection, Span};
use bootbench_results::Input;

use crate::exit::Failure;

pub const USUAL_BOOTS: u32 = 5;
pub const USUAL_SEED: u32 = 1;

#[derive(clap::Args, Default)]
#[command(next_help_heading = "Variants")]
pub struct VariantArgs {
    /// A kernel image, .deb, .rpm or built tree. NAME defaults to its release
    #[arg(long = "kernel", value_name = "[NAME=]FILE", num_args = 1..)]
    pub kernels: Vec<OsString>,
    /// A named command line, such as off:nopti. Every kernel runs with every variant
    #[arg(long = "variant", value_name = "NAME:CMDLINE", num_args = 1..)]
    pub variants: Vec<NamedCmdline>,
    /// Check the state that the guest found, such as on:pti=on. VALUE may be a glob
    #[arg(long, value_name = "NAME:KEY=VALUE", num_args = 1..)]
    pub expect: Vec<Expectation>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Tests")]
pub struct TestArgs {
    /// Globs over test ids, and the presets `all` and `quick` [default: all]
    #[arg(long, value_name = "GLOB,...", value_delimiter = ',')]
    tests: Vec<String>,
    /// Copies that run at once; `all` is one per CPU [default: 1,all]
    #[arg(long, value_name = "N,...", value_delimiter = ',')]
    copies: Vec<Copies>,
    /// Measuring time per test, copy count and boot [default: 200ms]
    #[arg(long)]
    time: Option<Span>,
    /// Also time programs of your own, as this file describes them
    #[arg(long = "payload", value_name = "FILE.toml")]
    payloads: Vec<PathBuf>,
    /// The guest program to use, instead of the one that came with bootbench
    #[arg(long, value_name = "FILE")]
    pub init: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct ProfileArgs {
    /// Also profile each test, apart from its timed samples, for `bootbench explain`
    #[arg(long, help_heading = "Tests")]
    profile: bool,
}

impl ProfileArgs {
    pub fn profiling(&self) -> Profiling {
        if self.profile {
            Profiling::On
        } else {
            Profiling::Off
        }
    }
}

impl TestArgs {
    fn selection(&self) -> Selection {
        let usual = Selection::default();
        Selection {
            tests: if self.tests.is_empty() {
                usual.tests
            } else {
                self.tests.clone()
            },
            copies: self.copies.clone(),
            time: self.time.unwrap_or(usual.time),
        }
    }

    /// Checked orders and their payloads, for the commands that need no plan.
    pub fn orders(&self) -> Result<(Orders, Vec<Packed>), Failure> {
        let opened = self.payloads.iter().map(|path| Packed::open(path));
        let payloads = opened
            .collect::<Result<Vec<_>, _>>()
            .map_err(Failure::bad_input)?;
        let orders = Orders {
            selection: self.selection(),
            payloads: payloads
                .iter()
                .map(|payload| payload.orders().clone())
                .collect(),
            ..Orders::default()
        };
        check_tests(&orders).map_err(Failure::bad_input)?;
        Ok((orders, payloads))
    }
}

/// Refuses a glob that selects nothing, and a payload that nothing selects or whose name is taken.
pub fn check_tests(orders: &Orders) -> Result<(), String> {
    let built_in = bootbench_suite::catalogue();
    for (index, payload) in orders.payloads.iter().enumerate() {
        let (name, own) = (&payload.name, payload.test_ids());
        let family = format!("{name}.");
        if built_in.iter().any(|test| test.id.starts_with(&family)) {
            return Err(format!(
                "`{name}` is a family of built-in tests; give the payload another name"
            ));
        }
        let mut earlier = orders.payloads[..index].iter().flat_map(Payload::test_ids);
        if let Some(twice) = earlier.find(|id| own.contains(id)) {
            return Err(format!("two tests are called `{twice}`; rename a payload"));
        }
        if !own.iter().any(|id| orders.selection.includes(id)) {
            return Err(format!(
                "--tests selects nothing of payload `{name}`; add '{name}.*' to it"
            ));
        }
    }
    bootbench_suite::check_selection(orders)
}

/// The plan as typed. `Experiment::open` completes and checks it.
pub fn draft_plan(variants: &VariantArgs, tests: &TestArgs, boots: u32) -> Plan {
    let kernels = variants.kernels.iter().map(|argument| {
        let Input { name, path } = Input::parse(argument);
        PlannedKernel {
            name: name.unwrap_or_default(),
            path,
            hash: None,
        }
    });
    let payloads = tests.payloads.iter().map(|path| PlannedFile {
        path: path.clone(),
        hash: None,
    });
    Plan {
        format: plan::FORMAT,
        boots,
        seed: USUAL_SEED,
        expect: variants.expect.clone(),
        selection: tests.selection(),
        kernels: kernels.collect(),
        cmdlines: variants.variants.clone(),
        payloads: payloads.collect(),
        ..Plan::default()
    }
}
