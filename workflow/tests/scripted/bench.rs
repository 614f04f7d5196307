//! A target that boots nothing, a user who takes notes, and files that pass for a kernel and a guest.

use std::collections::VecDeque;
use std::fs;
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bootbench_image::Kernel;
use bootbench_record::measurement::Measurement;
use bootbench_record::orders::GUEST_MARK;
use bootbench_record::plan::{Accel, Plan};
use bootbench_record::profile::{Method, Profile};
use bootbench_record::record::{BootId, End, Record, Start, Witness};
use bootbench_record::schedule::Slot;
use bootbench_record::serial;
use bootbench_record::state::{ARCH, PTI, State};
use bootbench_runner::{
    Abilities, BootLog, Booter, Experiment, Folders, Host, News, RunError, Store, Target, Trial,
};
use bootbench_workflow::judging::Judging;
use bootbench_workflow::request::{Request, WantedKernel};
use bootbench_workflow::run::{Findings, Outcome, Run, run};
use bootbench_workflow::{Context, Exit, Failure, Notice, Observer, User};

pub const TESTS: [&str; 2] = ["kernel.getppid", "kernel.pipe"];

/// What the targets of a test do, and what they have done.
#[derive(Default)]
pub struct Script {
    /// The user presses Ctrl-C once this many boots have been made in all.
    pub interrupt_after: Option<usize>,
    /// What the target asks the user to agree to.
    pub changes: Vec<String>,
    pub has_kvm: bool,
    pub trials: usize,
    /// The variant of each boot, after `counted ` if it only profiled.
    pub booted: Vec<String>,
}

/// In its boots a test costs 100, and 150 with the word `slow` or without `nopti`. `panic` ends one.
/// Such a word may also be a part of the kernel's release.
#[derive(Clone, Default)]
pub struct Scripted(pub Arc<Mutex<Script>>);

impl Target for Scripted {
    fn abilities(&self) -> Abilities {
        Abilities {
            is_virtual: true,
            host: Some(Host {
                jobs: 1,
                ..Host::default()
            }),
            ..Abilities::default()
        }
    }

    fn can_use_kvm(&self, _: Trial, _: Observer) -> Result<bool, RunError> {
        self.0.lock().unwrap().trials += 1;
        Ok(self.0.lock().unwrap().has_kvm)
    }

    fn check(&mut self, _: &Experiment, _: Folders) -> Result<Vec<String>, RunError> {
        Ok(self.0.lock().unwrap().changes.clone())
    }

    fn start<'a>(
        &'a mut self,
        experiment: &'a Experiment,
        store: &'a Store,
        _: Observer,
    ) -> Result<Box<dyn Booter + 'a>, RunError> {
        Ok(Box::new(Started {
            script: self,
            plan: &experiment.plan,
            kernels: &experiment.kernels,
            store,
            queue: VecDeque::new(),
        }))
    }
}

struct Started<'a> {
    script: &'a Scripted,
    plan: &'a Plan,
    kernels: &'a [Kernel],
    store: &'a Store,
    queue: VecDeque<Slot>,
}

impl Booter for Started<'_> {
    fn has_room(&self) -> bool {
        self.queue.is_empty()
    }

    fn accept(&mut self, block: Vec<Slot>) {
        self.queue.extend(block);
    }

    fn wait(&mut self, observer: Observer) -> Result<Vec<News>, RunError> {
        let (plan, slot) = (self.plan, self.queue.pop_front().unwrap());
        let mut script = self.script.0.lock().unwrap();
        if script.interrupt_after == Some(script.booted.len()) {
            return Err(RunError::Interrupted);
        }
        let kind = if plan.is_counted() { "counted " } else { "" };
        script.booted.push(format!("{kind}{}", slot.variant.name));

        let release = self.kernels[slot.variant.kernel].release().unwrap();
        let words = || slot.variant.cmdline.split(' ').chain(release.split('-'));
        let has = |word| words().any(|own| own == word);
        let cost: u32 = if has("nopti") && !has("slow") {
            100
        } else {
            150
        };
        // Timed boots differ a little, or they would have no interval.
        let (luck, unit) = if plan.is_exact() {
            (0, "insn/op")
        } else {
            (slot.block % 3, "ns/op")
        };
        let tests = TESTS
            .into_iter()
            .filter(|test| plan.selection.includes(test));
        let start = Start {
            role: plan.role(&slot),
            release: "6.1".into(),
            build: String::new(),
            cmdline: slot.variant.cmdline.clone(),
            guest_version: "0".into(),
            guest_hash: plan.guest_hash.clone().unwrap(),
            optimised: true,
            hosted: false,
            exact: plan.is_exact(),
            time: plan.selection.time,
            planned: vec![(1, tests.clone().map(String::from).collect())],
        };
        let pti = if has("nopti") { "off" } else { "on" };
        let state = State::from([(PTI.into(), pti.into()), (ARCH.into(), "x86_64".into())]);
        let mut records = vec![Record::Start(start), Record::State(state)];
        if !has("panic") {
            let value = f64::from(cost) + f64::from(luck) / 10.0;
            records.extend(
                tests
                    .clone()
                    .map(|test| Record::Test(Measurement::measured(test, 1, value, unit))),
            );
            records.push(Record::End(End::default()));
        }
        let profile = |test: &str| Profile {
            tests: vec![test.into()],
            copies: 1,
            method: Method::Counted,
            operations: Some(1),
            functions: [("entry".into(), cost.into())].into(),
            ..Profile::default()
        };
        let witness = Witness {
            role: plan.role(&slot),
            accel: plan.qemu.accel,
            profiles: tests.filter(|_| plan.is_counted()).map(profile).collect(),
            ..Witness::default()
        };
        let id = BootId::from_entropy(&script.booted.len().to_le_bytes());
        let mut log = BootLog::begin(self.store, slot, observer)?;
        for (record, number) in records.iter().zip(1..) {
            log.append(serial::encode(id, number, record).as_bytes(), observer)?;
        }
        Ok(vec![log.finish(Duration::from_secs(60), witness)?])
    }
}

pub struct Bench {
    folder: tempfile::TempDir,
    pub target: Scripted,
    pub notices: Mutex<Vec<Notice>>,
    pub is_dry_run: bool,
}

impl User for Bench {
    fn tell(&self, notice: Notice) {
        self.notices.lock().unwrap().push(notice);
    }

    fn consents(&self, _: &[String]) -> Result<bool, Failure> {
        Ok(!self.is_dry_run)
    }

    fn watch(&self, work: &mut dyn FnMut(Observer)) -> Result<(), Failure> {
        work(Observer {
            listener: &|_| {},
            interrupted: &AtomicBool::new(false),
        });
        Ok(())
    }
}

impl Bench {
    pub fn new() -> Self {
        let bench = Self {
            folder: tempfile::tempdir().unwrap(),
            target: Scripted::default(),
            notices: Mutex::default(),
            is_dry_run: false,
        };
        bench.write_kernel("6.1.0");
        bench.write_guest("guest", GUEST_MARK);
        bench
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// An arm64 image, which is the least that passes for a kernel.
    pub fn write_kernel(&self, release: &str) {
        let banner = format!("Linux version {release} (a@b) #1 SMP\n\0");
        fs::write(
            self.path("kernel"),
            [&[0; 0x38][..], b"ARM\x64\0\0\0\0", banner.as_bytes()].concat(),
        )
        .unwrap();
    }

    /// The header of an arm64 program, and then `mark`.
    pub fn write_guest(&self, name: &str, mark: &str) -> PathBuf {
        let mut file = [&b"\x7fELF\x02\x01\x01"[..], &[0; 57], mark.as_bytes()].concat();
        (file[16], file[18], file[52], file[54], file[58]) = (2, 183, 64, 56, 64);
        fs::write(self.path(name), file).unwrap();
        self.path(name)
    }

    /// Each of `variants` is `NAME:CMDLINE`.
    pub fn request(&self, variants: &[&str]) -> Request {
        let mut request = Request {
            kernels: vec![WantedKernel {
                path: self.path("kernel"),
                ..WantedKernel::default()
            }],
            cmdlines: variants.iter().map(|text| text.parse().unwrap()).collect(),
            guest: Some(self.path("guest")),
            ..Request::default()
        };
        request.select(TESTS.map(String::from).into(), Vec::new(), None);
        request
    }

    pub fn exact(&self, variants: &[&str]) -> Request {
        let mut request = self.request(variants);
        request.machine.accel = Some(Accel::Icount);
        request
    }

    pub fn in_context<T>(&self, work: impl FnOnce(&mut dyn Target, Context) -> T) -> T {
        let context = Context {
            user: self,
            profiler: &|_| Box::new(self.target.clone()),
        };
        work(&mut self.target.clone(), context)
    }

    pub fn run(&self, request: &Request, out: &str) -> Result<Outcome, Failure> {
        self.judged(request, out, Judging::default(), None)
    }

    pub fn judged(
        &self,
        request: &Request,
        out: &str,
        judging: Judging,
        against: Option<&str>,
    ) -> Result<Outcome, Failure> {
        let wanted = Run {
            request: request.clone(),
            out: &self.path(out),
            judging,
            against: against.map(|name| bootbench_results::Input::unnamed(&self.path(name))),
        };
        self.in_context(|target, context| run(wanted, target, context))
    }

    pub fn plan(&self, out: &str) -> Plan {
        bootbench_record::folder::read_plan(&self.path(out).join("plan.toml")).unwrap()
    }

    pub fn boots(&self) -> usize {
        self.target.0.lock().unwrap().booted.len()
    }

    pub fn was_told(&self, notice: &Notice) -> bool {
        self.notices.lock().unwrap().contains(notice)
    }
}

pub fn findings(outcome: Result<Outcome, Failure>) -> Findings {
    match outcome.unwrap() {
        Outcome::Measured { findings, .. } => *findings,
        Outcome::HandedOver(_) | Outcome::Nothing => panic!("nothing was measured"),
    }
}

pub fn exit(outcome: Result<Outcome, Failure>) -> Exit {
    if let Err(failure) = &outcome {
        return failure.exit;
    }
    match findings(outcome) {
        Findings::Compared(compared) => compared.exit,
        Findings::Alone(alone) => alone.exit(),
        Findings::Attributed(attributed) => attributed.exit,
        Findings::NothingToAttribute => Exit::Done,
    }
}

/// The message of a refusal with exit code 2.
#[track_caller]
pub fn refusal<T>(outcome: Result<T, Failure>) -> String {
    let failure = outcome.map(drop).unwrap_err();
    assert_eq!(failure.exit, Exit::BadInput, "{}", failure.message);
    failure.message
}

pub fn gate(percent: f64) -> Judging {
    Judging {
        fail_on_regression: Some(percent),
        ..Judging::default()
    }
}
