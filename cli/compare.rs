//! `bootbench compare`, and the report that ends a run.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use bootbench_report::compare::{self, Comparison, GateOutcome, Level, Remark, Warning};
use bootbench_report::read::Input;
use bootbench_report::render;
use bootbench_report::results::Results;
use clap::ValueEnum;

use crate::exit::{Ended, Exit, Failure};
use crate::{collect, output};

#[derive(clap::Args)]
pub struct Args {
    /// A run folder, serial log, disk image, block device, results file or another tool's report.
    /// NAME= names its variant
    #[arg(required = true, value_name = "[NAME=]PATH")]
    inputs: Vec<OsString>,
    #[command(flatten)]
    report: ReportArgs,
    /// Write the report to this file instead of standard output
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct ReportArgs {
    /// The variant that the others are compared with [default: the first]
    #[arg(long, value_name = "NAME")]
    pub baseline: Option<String>,
    /// The smallest change that counts, in percent
    #[arg(long, value_name = "PCT", value_parser = percentage, allow_negative_numbers = true)]
    #[arg(default_value_t = compare::DEFAULT_THRESHOLD)]
    threshold: f64,
    /// Exit 1 if a test is slower by more than this, and 6 if that cannot be judged
    #[arg(long, value_name = "PCT", value_parser = percentage, allow_negative_numbers = true)]
    pub fail_on_regression: Option<f64>,
    /// How to print the report
    #[arg(long, value_enum, default_value_t = Format::Table)]
    pub format: Format,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Table,
    Markdown,
    Csv,
}

fn percentage(text: &str) -> Result<f64, &'static str> {
    let number = text.strip_suffix('%').unwrap_or(text).parse::<f64>().ok();
    (number.filter(|number| number.is_finite() && number.is_sign_positive()))
        .ok_or("give a percentage of 0 or more, such as 2 or 0.5")
}

pub fn execute(args: &Args) -> Ended {
    let inputs: Vec<_> = args.inputs.iter().map(|text| Input::parse(text)).collect();
    report(&collect::load(&inputs)?, &args.report, args.out.as_deref())
}

/// Prints the comparison. The problems of `results` were already told, when they were loaded.
pub fn report(results: &Results, args: &ReportArgs, out: Option<&Path>) -> Ended {
    let comparison = compared(results, args)?;
    if comparison.variants.len() < 2 {
        let name = &comparison.baseline;
        return Err(unusable(
            results,
            format!(
                "only one variant, {name}, has results; give a second input, with a NAME= of its own if the two are alike, or print this one with `bootbench collect`"
            ),
        ));
    }
    let text = match args.format {
        Format::Table => render::table(&comparison, output::wants_colour(out)),
        Format::Markdown => render::markdown(&comparison),
        Format::Csv => render::csv(&comparison),
    };
    output::deliver(&text, out)?;
    tell(&comparison.warnings, args.format);
    let gate = comparison.gate.map_or(Exit::Done, |gate| {
        let exit = match gate.outcome {
            GateOutcome::Passed => return Exit::Done,
            GateOutcome::Unjudged => Exit::Unjudged,
            GateOutcome::Regression => Exit::Regression,
        };
        output::say(format_args!("error: {}", gate.message));
        exit
    });
    Ok(Exit::of_results(results).max(gate))
}

/// The report as one self-contained page. A single variant gets its values.
pub fn html(results: &Results, args: &ReportArgs) -> Result<String, Failure> {
    let table = render::table(&compared(results, args)?, false);
    Ok(format!(
        "<pre>{}</pre>",
        table.replace('&', "&amp;").replace('<', "&lt;")
    ))
}

/// Whether no row is left that further boots could decide.
pub fn all_decided(results: &Results, args: &ReportArgs) -> bool {
    compared(results, args).is_ok_and(|comparison| comparison.all_decided())
}

fn compared(results: &Results, args: &ReportArgs) -> Result<Comparison, Failure> {
    let options = compare::Options {
        baseline: args.baseline.as_deref(),
        threshold: args.threshold,
        fail_on_regression: args.fail_on_regression,
        catalogue: &bootbench_suite::catalogue(),
    };
    compare::compare(results, &options).map_err(|error| unusable(results, error))
}

/// Where failed boots are why a variant is missing, the input is not to blame.
fn unusable(results: &Results, cause: impl ToString) -> Failure {
    match Exit::of_results(results) {
        Exit::BootFailed => Failure::new(
            Exit::BootFailed,
            "too few variants booted for a report; mend the failed boots above",
        ),
        _ => Failure::bad_input(cause.to_string()),
    }
}

/// The gravest comes last, where the eye is when the command ends.
fn tell(remarks: &[Remark], format: Format) {
    let shows_notes = matches!(format, Format::Table | Format::Markdown);
    for (level, lead) in [
        (Level::Note, "note: "),
        (Level::Warning, "warning: "),
        (Level::Alarm, "WARNING: "),
    ] {
        let told = |remark: &&Remark| {
            remark.kind == Warning::Input || (level == Level::Note && shows_notes)
        };
        for remark in remarks
            .iter()
            .filter(|remark| remark.level == level && !told(remark))
        {
            output::say(format_args!("{lead}{}", remark.text()));
        }
    }
}
