//! `bootbench compare`, and the report that ends a run.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use bootbench_report::compare::{Gate, GateOutcome, Level, Warning, WarningKind};
use bootbench_report::render::{self, NextSteps, Report};
use bootbench_workflow::compare::{self, Attributed, Compared};
use bootbench_workflow::{Exit, Failure};
use clap::ValueEnum;

use crate::judging::JudgingArgs;
use crate::options::{FilterArgs, inputs};
use crate::terminal::Terminal;
use crate::{Ended, output};

#[derive(clap::Args)]
pub struct Args {
    /// A run folder, serial log, disk image, block device, results file or another tool's report.
    /// NAME= names its variant
    #[arg(required = true, value_name = "[NAME=]PATH")]
    inputs: Vec<OsString>,
    #[command(flatten)]
    filter: FilterArgs,
    #[command(flatten)]
    report: ReportArgs,
    /// Show what each switch costs, from the results of `attribute` or `disk --attribute`
    #[arg(long, conflicts_with_all = ["baseline", "fail_on_regression"])]
    attribute: bool,
    /// Write the report to this file instead of standard output
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct ReportArgs {
    #[command(flatten)]
    pub judging: JudgingArgs,
    /// How to print the report
    #[arg(long, value_enum, default_value_t = Format::Table)]
    pub format: Format,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Table,
    Markdown,
    Csv,
    Json,
    Html,
    Mail,
    Junit,
    Gobench,
    Bencher,
    Github,
}

impl Format {
    /// Whether values alone make a report, so that one variant is enough.
    fn takes_one_variant(self) -> bool {
        matches!(
            self,
            Self::Gobench | Self::Bencher | Self::Github | Self::Html | Self::Json
        )
    }

    /// Empty for the formats that only a comparison has.
    pub fn render(
        self,
        report: &impl Report,
        next_steps: &NextSteps,
        out: Option<&Path>,
    ) -> String {
        match self {
            Self::Table => report.document(next_steps).table(output::wants_colour(out)),
            Self::Markdown => report.document(next_steps).markdown(),
            Self::Csv => report.csv(),
            Self::Json => report.json(),
            Self::Html => report.page(next_steps),
            Self::Mail | Self::Junit | Self::Gobench | Self::Bencher | Self::Github => {
                String::new()
            }
        }
    }

    /// Refuses a format that only a comparison has. Cheap enough to call before booting.
    pub fn check_for_attribution(self) -> Result<(), Failure> {
        match self {
            Self::Table | Self::Markdown | Self::Csv | Self::Json | Self::Html | Self::Mail => {
                Ok(())
            }
            _ => Err(Failure::bad_input(
                "an attribution's formats are table, markdown, csv, json, html and mail; for the others, give its results to `bootbench compare`",
            )),
        }
    }
}

pub fn execute(args: &Args) -> Ended {
    let (inputs, filter) = (inputs(&args.inputs), args.filter.filter());
    let (given, format, out) = (
        args.report.judging.given(),
        args.report.format,
        args.out.as_deref(),
    );
    if args.attribute {
        format.check_for_attribution()?;
        let attributed = compare::attribute(&inputs, &filter, &given, &Terminal::Asks)?;
        return print_attribution(&attributed, format, out);
    }
    let compared = compare::compare(&inputs, &filter, &given, &Terminal::Asks)?;
    let can_be_attributed = compared.can_be_attributed;
    let ended = print_unless_alone(compared, format, out);
    if can_be_attributed {
        output::say("note: add --attribute to see what each switch costs");
    }
    ended
}

/// Fails if only one variant has results and the format needs two.
pub fn print_unless_alone(mut compared: Compared, format: Format, out: Option<&Path>) -> Ended {
    let Some(failure) = compared
        .lacks_a_variant
        .take_if(|_| !format.takes_one_variant())
    else {
        return print(&compared, format, out);
    };
    // CI shows these whatever the exit code, so they must tell of the failed boots.
    if failure.exit == Exit::BootFailed && matches!(format, Format::Markdown | Format::Junit) {
        print(&compared, format, out)?;
    }
    Err(failure)
}

pub fn print(compared: &Compared, format: Format, out: Option<&Path>) -> Ended {
    let Compared {
        comparison,
        next_steps,
        ..
    } = compared;
    let text = match format {
        Format::Mail => render::mail(comparison, next_steps),
        Format::Junit => render::junit(comparison),
        Format::Gobench => render::gobench(comparison),
        Format::Bencher => render::bencher(comparison),
        Format::Github => render::github(comparison),
        common => common.render(comparison, next_steps, out),
    };
    output::deliver(&text, out)?;
    tell(&comparison.warnings, format);
    for glob in &compared.unmatched_allowances {
        output::warn(format_args!(
            "--allow {glob} matches no test that was compared"
        ));
    }
    (comparison.gate.iter()).for_each(|gate| tell_gate(gate, compared.is_gate_inherited));
    if let Some(command) = &next_steps.acceptance {
        output::say(render::TO_ACCEPT);
        output::say(format_args!("  {command}"));
    }
    Ok(compared.exit)
}

/// An inherited gate is one that a run folder kept, and decides no exit code.
pub fn tell_gate(gate: &Gate, is_inherited: bool) {
    let lead = match gate.outcome {
        _ if is_inherited => "note: ",
        GateOutcome::Passed => "",
        GateOutcome::Unjudged | GateOutcome::Regression => "error: ",
    };
    output::say(format_args!("{lead}{}", render::log_line(&gate.message)));
}

pub fn print_attribution(attributed: &Attributed, format: Format, out: Option<&Path>) -> Ended {
    let Attributed {
        attribution,
        next_steps,
        exit,
    } = attributed;
    let text = match format {
        Format::Mail => render::attribution_mail(attribution, next_steps),
        common => common.render(attribution, next_steps, out),
    };
    output::deliver(&text, out)?;
    tell(&attribution.warnings, format);
    Ok(*exit)
}

/// The gravest comes last, where the eye is when the command ends.
pub fn tell(warnings: &[Warning], format: Format) {
    let shows_notes = matches!(format, Format::Table | Format::Markdown);
    for (level, lead) in [
        (Level::Note, "note: "),
        (Level::Warning, "warning: "),
        (Level::Alarm, "WARNING: "),
    ] {
        let told = level == Level::Note && shows_notes;
        for warning in warnings.iter().filter(|warning| warning.level == level) {
            if !told && !matches!(warning.kind, WarningKind::Fault | WarningKind::Input) {
                output::say(format_args!("{lead}{}", render::log_line(&warning.text())));
            }
        }
    }
}
