//! Opens the files that a request names.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use bootbench_image::payload::{Packed, shipped};
use bootbench_image::{Arch, GuestProgram, Kernel};
use bootbench_record::orders::Orders;
use bootbench_record::payload::Payload;
use bootbench_record::plan::{CaseOption, Plan, PlannedCommand, PlannedFile};
use bootbench_record::selection::{Selection, is_named_family};
use bootbench_record::size::Size;
use bootbench_runner::{Experiment, Found};

use super::wanted::Request;
use crate::ending::Failure;
use crate::privacy;

/// All that a plan takes from the request's files. The lists are in the request's order.
#[derive(Clone, Debug, Default)]
pub struct Contents {
    pub kernels: Vec<KernelContent>,
    pub payloads: Vec<PlannedFile>,
    pub commands: Vec<PlannedCommand>,
    /// The hash of each shipped payload that the tests name.
    pub programs: BTreeMap<String, String>,
    pub dtb: Option<PathBuf>,
    pub guest_hash: Option<String>,
    /// The memory that the selected tests need. `None` if the usual size is enough for any of them.
    pub needed_memory: Option<Size>,
}

#[derive(Clone, Debug, Default)]
pub struct KernelContent {
    pub path: PathBuf,
    pub hash: Option<String>,
    pub release: Option<String>,
}

/// The request's kernels and payloads. The guest program is opened apart, since it depends on `arch`.
pub struct Files {
    pub contents: Contents,
    pub kernels: Vec<Kernel>,
    pub arch: &'static Arch,
    pub payloads: Vec<Packed>,
}

impl Files {
    /// `kernels` are the request's, which its target has opened.
    pub fn open(request: &Request, kernels: Vec<Found>) -> Result<Self, Failure> {
        let content = |Found { path, kernel }: &Found| KernelContent {
            path: path.clone(),
            hash: Some(kernel.hash().into()),
            release: kernel.release().map(String::from),
        };
        let mut files = Self {
            arch: common_arch(&kernels)?,
            contents: Contents {
                kernels: kernels.iter().map(content).collect(),
                dtb: request.machine.dtb.as_deref().map(absolute),
                ..Contents::default()
            },
            kernels: kernels.into_iter().map(|found| found.kernel).collect(),
            payloads: Vec::new(),
        };
        files.open_payloads(request)?;
        files.contents.needed_memory = files.needed_memory(request);
        Ok(files)
    }

    /// The user's payloads and commands, and the shipped ones that the tests name.
    fn open_payloads(&mut self, request: &Request) -> Result<(), Failure> {
        let (contents, payloads) = (&mut self.contents, &mut self.payloads);
        for PlannedFile { path, .. } in &request.payloads {
            let payload = Packed::open(path).map_err(Failure::bad_input)?;
            let (path, hash) = (absolute(path), Some(payload.hash().into()));
            contents.payloads.push(PlannedFile { path, hash });
            payloads.push(payload);
        }
        for command in &request.commands {
            let payload = Packed::command(&command.name, &command.run, &command.folder);
            let payload = payload.map_err(Failure::bad_input)?;
            contents.commands.push(PlannedCommand {
                folder: absolute(&command.folder),
                hash: Some(payload.hash().into()),
                ..command.clone()
            });
            payloads.push(payload);
        }
        let taken: Vec<_> = payloads
            .iter()
            .map(|own| own.orders().name.clone())
            .collect();
        for definition @ (name, _) in shipped::named(&request.selection, &taken) {
            let payload = Packed::shipped(definition).map_err(Failure::bad_input)?;
            contents.programs.insert(name.into(), payload.hash().into());
            payloads.push(payload);
        }
        for option in &request.options {
            (payloads.iter_mut()).for_each(|payload| payload.add_option(option));
        }
        privacy::cover_new_files(payloads);
        Ok(())
    }

    fn needed_memory(&self, request: &Request) -> Option<Size> {
        let footprint = bootbench_suite::largest_footprint(&request.selection);
        let cpus = request.machine.smp.unwrap_or(1);
        let copies = request.selection.copy_counts(cpus).pop().unwrap_or(1);
        (footprint > 0 || !self.contents.programs.is_empty() || !request.commands.is_empty())
            .then(|| Packed::ample_memory(&self.payloads, copies, footprint))
    }

    /// The tests and payloads, without the rest of a plan.
    pub fn orders(&self, request: &Request) -> Orders {
        Orders {
            selection: request.selection.clone(),
            payloads: self
                .payloads
                .iter()
                .map(|own| own.orders().clone())
                .collect(),
            ..Orders::default()
        }
    }

    /// Refuses a glob that selects nothing, and a payload that nothing selects or whose name is taken.
    pub fn check_tests(&self, request: &Request) -> Result<(), Failure> {
        let (orders, built_in) = (self.orders(request), bootbench_suite::catalogue());
        let users = orders.payloads.iter().filter(|payload| !payload.shipped);
        for (index, payload) in users.enumerate() {
            let (name, own) = (&payload.name, payload.test_ids());
            let family = format!("{name}.");
            let may_be_replaced = is_named_family(name);
            if !may_be_replaced && built_in.iter().any(|test| test.id.starts_with(&family)) {
                return Err(Failure::bad_input(format!(
                    "`{name}` is a family of built-in tests; give the payload another name"
                )));
            }
            let mut earlier = orders.payloads[..index].iter().flat_map(Payload::test_ids);
            if let Some(twice) = earlier.find(|id| own.contains(id)) {
                return Err(Failure::bad_input(format!(
                    "two tests are called `{twice}`; rename a payload or a command"
                )));
            }
            if !own.iter().any(|id| orders.selection.includes(id)) {
                return Err(Failure::bad_input(format!(
                    "--tests selects nothing of payload `{name}`; add '{name}.*' to it"
                )));
            }
        }
        bootbench_suite::check_selection(&orders).map_err(Failure::bad_input)?;
        (request.options.iter()).try_for_each(|option| check_option(option, &orders))?;
        if request.is_exact() && bootbench_suite::countable(&orders).is_empty() {
            return Err(Failure::bad_input(
                "exact mode can count none of these tests: each waits for a timer or a disk, needs two CPUs, or is a time or a score. \
                 Select others, or time them with --accel kvm or tcg",
            ));
        }
        Ok(())
    }

    pub fn with_plan(self, plan: Plan, guest: GuestProgram) -> Experiment {
        let cmdlines = plan.cmdlines.iter().map(|variant| variant.cmdline.as_str());
        Experiment {
            parameters: Kernel::look_up(&self.kernels, cmdlines),
            plan,
            kernels: self.kernels,
            arch: self.arch,
            guest,
            payloads: self.payloads,
            line_tables: HashMap::new(),
        }
    }
}

/// A misspelt glob must not pass for a measurement with the option.
fn check_option(option: &CaseOption, orders: &Orders) -> Result<(), Failure> {
    let named = Selection::of(vec![option.tests.clone()]);
    let mut cases = orders.payloads.iter().flat_map(Payload::cases);
    if option.words.contains('\0') {
        return Err(Failure::bad_input(
            "an option holds a NUL character; remove it",
        ));
    }
    match cases.any(|(id, ..)| named.includes(&id) && orders.selects(&id)) {
        true => Ok(()),
        false => Err(Failure::bad_input(format!(
            "--option names `{}`, and no selected case of a payload matches that; add it to --tests. Built-in tests, steps and commands take no options",
            option.tests.escape_debug()
        ))),
    }
}

/// A name that is no file stays, as that of a device tree in a kernel's package.
fn absolute(path: &Path) -> PathBuf {
    let found = std::path::absolute(path).ok().filter(|_| path.exists());
    found.unwrap_or(path.into())
}

/// Without a kernel, it is this machine's.
fn common_arch(kernels: &[Found]) -> Result<&'static Arch, Failure> {
    let Some(first) = kernels.first() else {
        return Arch::host_or_refuse().map_err(Failure::bad_input);
    };
    let arch = first.kernel.arch();
    match kernels.iter().find(|other| other.kernel.arch() != arch) {
        None => Ok(arch),
        Some(other) => Err(Failure::bad_input(format!(
            "{} is for {arch} and {} for {}; a plan takes kernels of one architecture",
            first.path.display(),
            other.path.display(),
            other.kernel.arch()
        ))),
    }
}
