//! `bootbench explain`: the kernel functions behind a change.

use std::ffi::OsString;
use std::path::PathBuf;

use bootbench_record::selection::Span;
use bootbench_report::render::{self, NextSteps};
use bootbench_workflow::explain::{Explained, explain};
use bootbench_workflow::{Context, targets};

use crate::options::inputs;
use crate::output::{deliver, warn};
use crate::terminal::Terminal;
use crate::{Ended, compare};

#[derive(clap::Args)]
pub struct Args {
    /// A run folder made under QEMU, or any results of --profile. NAME= names its variant
    #[arg(required = true, value_name = "[NAME=]PATH")]
    inputs: Vec<OsString>,
    /// Globs over test ids [default: those that changed, or all if none did]
    #[arg(long, value_name = "GLOB,...", value_delimiter = ',')]
    tests: Vec<String>,
    /// The variant that the others are compared with [default: the run's, else the first]
    #[arg(long, value_name = "NAME")]
    baseline: Option<String>,
    /// How many causes and functions to show for each test [default: 5 causes, or else 10 functions]
    #[arg(long, value_name = "N")]
    top: Option<usize>,
    /// How to print it. `folded` is for flame graphs
    #[arg(long, value_enum, default_value = "table")]
    format: Format,
    /// Write it to this file instead of standard output
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// How long a guest may take to boot before it counts as hung
    #[arg(long, value_name = "TIME", default_value = "60s")]
    timeout: Span,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Table,
    Markdown,
    Csv,
    Json,
    Folded,
    Html,
    Mail,
}

pub fn execute(args: &Args) -> Ended {
    let context = Context {
        user: &Terminal::Asks,
        profiler: &|jobs| targets::qemu(Some(args.timeout.0), jobs),
    };
    let Explained {
        mut explanation,
        provenance,
        exit,
    } = explain(
        &inputs(&args.inputs),
        &args.tests,
        args.baseline.clone(),
        context,
    )?;
    explanation.top = args.top;
    let out = args.out.as_deref();
    let next_steps = NextSteps {
        provenance,
        ..NextSteps::default()
    };
    let common = |format: compare::Format| format.render(&explanation, &next_steps, out);
    let text = match args.format {
        Format::Table => common(compare::Format::Table),
        Format::Markdown => common(compare::Format::Markdown),
        Format::Csv => common(compare::Format::Csv),
        Format::Json => common(compare::Format::Json),
        Format::Html => common(compare::Format::Html),
        Format::Folded => render::folded(&explanation),
        Format::Mail => render::explanation_mail(&explanation, &next_steps),
    };
    deliver(&text, out)?;
    if matches!(args.format, Format::Csv | Format::Folded) {
        for warning in render::artefact_warnings(&explanation, &[]) {
            warn(warning.text());
        }
    }
    Ok(exit)
}
