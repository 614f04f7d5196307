//! `bootbench explain`: the kernel functions behind a change.

use std::ffi::OsString;
use std::path::PathBuf;

use bootbench_record::selection::Span;
use bootbench_report::explanation;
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
    /// How many functions a table or a plot shows for each test
    #[arg(long, value_name = "N", default_value_t = explanation::USUAL_TOP)]
    top: usize,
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
    let common = match args.format {
        Format::Table => Some(compare::Format::Table),
        Format::Markdown => Some(compare::Format::Markdown),
        Format::Csv => Some(compare::Format::Csv),
        Format::Json => Some(compare::Format::Json),
        Format::Html => Some(compare::Format::Html),
        Format::Folded => None,
    };
    let text = match common {
        Some(format) => format.render(
            &explanation,
            &NextSteps {
                provenance,
                ..NextSteps::default()
            },
            out,
        ),
        None => render::folded(&explanation),
    };
    deliver(&text, out)?;
    if matches!(args.format, Format::Csv | Format::Folded) {
        for warning in render::artefact_warnings(&explanation, &[]) {
            warn(warning.text());
        }
    }
    Ok(exit)
}
