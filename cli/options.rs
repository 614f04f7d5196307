//! The groups of options that several commands share, and the request that they spell out.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use bootbench_record::cpu_list::CpuList;
use bootbench_record::expect::Expectation;
use bootbench_record::inside::Inside;
use bootbench_record::plan::{CaseOption, NamedCmdline, PlannedCommand, PlannedFile};
use bootbench_record::profile::Profiling;
use bootbench_record::selection::{Copies, Span};
use bootbench_results::Input;
use bootbench_workflow::Failure;
use bootbench_workflow::attribute::{Billing, Of};
use bootbench_workflow::inputs::Filter;
use bootbench_workflow::request::{Request, WantedKernel};
use bootbench_workflow::targets::{Address, addresses};

#[derive(clap::Args)]
#[command(next_help_heading = "Variants")]
pub struct VariantArgs {
    /// A kernel image, .deb, .rpm or built tree, or git:REV to build one. NAME defaults to its release
    #[arg(long = "kernel", value_name = "[NAME=]FILE", num_args = 1..)]
    pub kernels: Vec<OsString>,
    #[command(flatten)]
    pub cmdlines: CmdlineArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Variants")]
pub struct CmdlineArgs {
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
    /// Globs over test ids, and the presets `all`, `quick` and `server` [default: all]
    #[arg(long, value_name = "GLOB,...", value_delimiter = ',')]
    tests: Vec<String>,
    /// Copies that run at once; `all` is one per CPU [default: 1,all]
    #[arg(long, value_name = "N,...", value_delimiter = ',')]
    copies: Vec<Copies>,
    /// Measuring time per test, copy count and boot [default: 200ms]
    #[arg(long)]
    time: Option<Span>,
    /// The CPUs that copies run on, as for taskset, isolated ones included
    #[arg(long, value_name = "LIST")]
    cpu_list: Option<CpuList>,
    /// Where the tests run: bare, service (a cgroup as systemd makes one) or container (that, with
    /// namespaces and a seccomp filter)
    #[arg(long, value_name = "WHERE", default_value = "bare")]
    inside: Inside,
    /// Also time programs of your own, as this file describes them
    #[arg(long = "payload", value_name = "FILE.toml")]
    payloads: Vec<PathBuf>,
    /// Time this shell command, as the test command.NAME. Without --tests, only the commands run
    #[arg(long = "command", value_name = "NAME:COMMAND")]
    commands: Vec<PlannedCommand>,
    /// Add words to the matching cases of payloads, such as 'stress-ng.mmap:--mmap-bytes 4m'
    #[arg(long = "option", value_name = "GLOB:WORDS")]
    options: Vec<CaseOption>,
    /// The guest program to use, instead of the one that came with bootbench
    #[arg(long, value_name = "FILE")]
    pub init: Option<PathBuf>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Switches")]
#[group(id = "billing", conflicts_with = "plan")]
pub struct BillingArgs {
    /// What to bill [default: mitigations, unless there is a --switch]
    #[arg(long, value_enum)]
    of: Option<OfArg>,
    /// Your own way to turn something off, such as thp:transparent_hugepage=never. It is billed as no-NAME
    #[arg(long = "switch", value_name = "NAME:CMDLINE", num_args = 1..)]
    switches: Vec<NamedCmdline>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum OfArg {
    /// The CPU's
    Mitigations,
    /// Clearing memory, checked copies, security modules, audit, accounting and the like
    Hardening,
}

impl BillingArgs {
    pub fn billing(&self) -> Billing {
        Billing {
            of: self.of.map(|of| match of {
                OfArg::Mitigations => Of::Mitigations,
                OfArg::Hardening => Of::Hardening,
            }),
            own: self.switches.clone(),
        }
    }
}

/// Chooses among tests that have been measured.
#[derive(clap::Args)]
pub struct FilterArgs {
    /// Only these tests [default: all]
    #[arg(long, value_name = "GLOB,...", value_delimiter = ',')]
    tests: Vec<String>,
}

impl FilterArgs {
    pub fn filter(&self) -> Filter {
        Filter(self.tests.clone())
    }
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

#[derive(clap::Args)]
#[command(next_help_heading = "Machine")]
pub struct TweakArgs {
    /// Keep the CPUs from raising their clock above its base rate
    #[arg(long)]
    no_turbo: bool,
    /// Use one thread of each core
    #[arg(long)]
    no_smt: bool,
    /// Keep the CPUs out of their deep idle states
    #[arg(long)]
    no_idle: bool,
}

impl TweakArgs {
    /// As a plan holds them.
    pub fn settings(&self) -> BTreeMap<String, String> {
        let options = [
            ("turbo", self.no_turbo),
            ("smt", self.no_smt),
            ("idle", self.no_idle),
        ];
        let asked = options.into_iter().filter(|(_, is_off)| *is_off);
        asked.map(|(name, _)| (name.into(), "off".into())).collect()
    }
}

#[derive(clap::Args)]
pub struct AddressArgs {
    /// An installed machine, reached by ssh as root or with sudo. Several share the blocks of a run
    #[arg(long, value_name = "HOST")]
    ssh: Vec<String>,
    /// Given to `ssh -F`
    #[arg(long, value_name = "FILE", requires = "ssh")]
    ssh_config: Option<PathBuf>,
    /// This machine. Needs root
    #[arg(long)]
    pub here: bool,
}

impl AddressArgs {
    pub fn checked(&self) -> Result<Vec<Address>, Failure> {
        addresses(&self.ssh, self.ssh_config.as_deref(), self.here)
    }
}

impl TestArgs {
    /// Whether the user has said what to measure.
    pub fn names_any(&self) -> bool {
        !(self.tests.is_empty() && self.commands.is_empty() && self.payloads.is_empty())
    }

    /// With no kernel yet.
    pub fn request(&self) -> Request {
        let payload = |path: &PathBuf| PlannedFile {
            path: path.clone(),
            hash: None,
        };
        let mut request = Request {
            payloads: self.payloads.iter().map(payload).collect(),
            commands: self.commands.clone(),
            options: self.options.clone(),
            guest: self.init.clone(),
            ..Request::default()
        };
        request.select(self.tests.clone(), self.copies.clone(), self.time);
        request.selection.cpu_list.clone_from(&self.cpu_list);
        request.selection.inside = self.inside;
        request
    }

    /// To repeat the plan in this file, with the guest program that these options name.
    pub fn repeating(&self, plan: &Path) -> Result<Request, Failure> {
        Ok(Request {
            guest: self.init.clone(),
            ..Request::read(plan)?
        })
    }
}

impl VariantArgs {
    pub fn request(&self, tests: &TestArgs) -> Request {
        Request {
            kernels: self.kernels.iter().map(kernel).collect(),
            ..self.cmdlines.request(tests)
        }
    }
}

impl CmdlineArgs {
    /// With no kernel yet.
    pub fn request(&self, tests: &TestArgs) -> Request {
        Request {
            cmdlines: self.variants.clone(),
            expect: self.expect.clone(),
            ..tests.request()
        }
    }
}

/// `[NAME=]FILE`
pub fn kernel(argument: &OsString) -> WantedKernel {
    let Input { name, path } = Input::parse(argument);
    WantedKernel {
        name,
        path,
        hash: None,
    }
}

pub fn inputs(arguments: &[OsString]) -> Vec<Input> {
    arguments.iter().map(|text| Input::parse(text)).collect()
}
