//! One step of `git bisect run`, for those who want git in charge: builds what is checked out, and
//! holds it against a kernel that is known to be good.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use bootbench_image::Kernel;
use bootbench_record::folder::RunFolder;
use bootbench_record::hash::sha256;
use bootbench_report::compare::Verdict;
use bootbench_report::render::Report;
use bootbench_results::Input;
use bootbench_runner::Target;
use bootbench_source::{Repository, build_in_place};

use crate::compare::Compared;
use crate::ending::{Exit, Failure, write_file};
use crate::judging::Judging;
use crate::notice::Notice;
use crate::request::{Request, WantedKernel};
use crate::run::{Findings, Outcome, Run, run};
use crate::user::Context;

/// A shell's codes for a command that it cannot start, and for one that Ctrl-C ended.
const NOT_STARTED: [i32; 2] = [126, 127];
const INTERRUPTED: i32 = 130;

pub struct Step {
    /// Without kernels.
    pub request: Request,
    pub good: PathBuf,
    pub command: String,
    /// What the command makes.
    pub kernel: PathBuf,
    /// In percent.
    pub threshold: f64,
    pub out: Option<PathBuf>,
    /// As typed. All steps of one bisection have the same.
    pub arguments: String,
}

/// `Done` is good, `Regression` is bad, and `Unjudged` is to be skipped. A failure must stop the
/// bisection, since every further step would meet it too.
pub fn step(
    step: Step,
    target: &mut dyn Target,
    context: Context,
) -> Result<(Exit, Option<Compared>), Failure> {
    let repository = Repository::open(Path::new("."))?;
    let usual_out = format!("bootbench-bisect/{:.10}", sha256(step.arguments.as_bytes()));
    let out = step
        .out
        .clone()
        .unwrap_or(repository.git_folder().join(usual_out));
    let good = out.join("good");
    let kernel = |name: &str, path: &Path| WantedKernel {
        name: Some(name.into()),
        path: path.into(),
        hash: None,
    };
    let mut measure = |request, out: &Path, judging, against| {
        let wanted = Run {
            request,
            out,
            judging,
            against,
        };
        match run(wanted, target, context)? {
            Outcome::Measured {
                findings,
                interruption: None,
            } => Ok(*findings),
            Outcome::Measured {
                interruption: Some(failure),
                ..
            } => Err(failure),
            Outcome::HandedOver(_) | Outcome::Nothing => Err(Failure::bad_input(
                "a step must be booted to be judged; leave out --dry-run and --print-jobs",
            )),
        }
    };

    // Made once. It proves the options, and its guest program serves every step.
    let mut request = step.request;
    let proof = Request {
        kernels: vec![kernel("good", &step.good)],
        boots: Some(1),
        budget: None,
        ..request.clone()
    };
    match measure(proof, &good, Judging::default(), None)? {
        Findings::Alone(alone) if alone.exit() == Exit::Done => {}
        Findings::Alone(alone) => {
            return Err(Failure::new(
                alone.exit(),
                "the good kernel cannot be measured; mend what is said above",
            ));
        }
        _ => {
            return Err(Failure::bad_input(
                "a bisection takes at most one --variant",
            ));
        }
    }
    request.guest = Some(RunFolder::at(&good).guest_path());

    let skip = |why: String| {
        context.user.tell(Notice::StepSkipped(why));
        Ok((Exit::Unjudged, None))
    };
    match build_in_place(&step.command)?.code() {
        Some(0) => {}
        Some(INTERRUPTED) | None => {
            return Err(Failure::new(Exit::Interrupted, "the build was interrupted"));
        }
        Some(code) if NOT_STARTED.contains(&code) => {
            return Err(Failure::bad_input(
                "the shell cannot start a program of --build; check its spelling, or install it",
            ));
        }
        Some(_) => return skip("the build failed".into()),
    }
    Kernel::open(&step.kernel).map_err(|error| {
        Failure::bad_input(format!("{error}\nThe build succeeded, so give --kernel what it makes, such as the folder of its O="))
    })?;

    let against = request.is_exact().then(|| Input {
        name: Some("good".into()),
        path: good,
    });
    request.kernels = Vec::from_iter(against.is_none().then(|| kernel("good", &step.good)));
    request.kernels.push(kernel("step", &step.kernel));
    let now = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
    let now = now.replace(['-', ':', 'Z'], "").replace('T', "-");
    let folder = out.join(format!("{now}-{:.12}", repository.resolve("HEAD")?));
    let judging = Judging {
        threshold: Some(step.threshold),
        fail_on_regression: Some(step.threshold),
        ..Judging::default()
    };
    let compared = match measure(request, &folder, judging, against) {
        Ok(Findings::Compared(compared)) => compared,
        Ok(_) => return skip("nothing was compared".into()),
        // The options have been proven, so this is the kernel's own fault.
        Err(failure) if matches!(failure.exit, Exit::BadInput | Exit::BootFailed) => {
            return skip(failure.message);
        }
        Err(failure) => return Err(failure),
    };
    write_file(
        &folder.with_extension("csv"),
        compared.comparison.csv().as_bytes(),
    )?;
    let is_open = (compared.comparison.rows.iter()).any(|row| row.verdict == Verdict::Inconclusive);
    let exit = match compared.exit {
        Exit::Done if !is_open => Exit::Done,
        Exit::Regression => Exit::Regression,
        _ => skip("there is no verdict".into())?.0,
    };
    Ok((exit, Some(compared)))
}
