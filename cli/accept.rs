//! `bootbench accept`: makes or renews a stored baseline, test by test.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use bootbench_record::catalogue::EXACT_UNIT;
use bootbench_report::render;
use bootbench_results::{Input, Results, baseline, to_csv};

use crate::collect;
use crate::exit::{Ended, Exit, Failure};
use crate::options::FilterArgs;
use crate::output::{deliver, say, warn, write_file};

#[derive(clap::Args)]
pub struct Args {
    /// A run folder, or any other results
    #[arg(value_name = "[NAME=]RESULTS")]
    results: OsString,
    /// The stored baseline, a results CSV. It is made if need be, and its other tests stay
    #[arg(long, value_name = "BASELINE.csv")]
    into: PathBuf,
    #[command(flatten)]
    filter: FilterArgs,
    /// Of several variants, only this one [default: those that the baseline has]
    #[arg(long, value_name = "NAME")]
    variant: Option<String>,
}

pub fn execute(args: &Args) -> Ended {
    let mut new = args
        .filter
        .apply(collect::load(&[Input::parse(&args.results)])?)?;
    if let Some(name) = &args.variant {
        let names =
            Vec::from_iter(new.variants.iter().map(|variant| variant.name.clone())).join(", ");
        new.variants.retain(|variant| variant.name == *name);
        if new.variants.is_empty() {
            return Err(Failure::bad_input(format!(
                "--variant {name} names no variant; they are: {names}"
            )));
        }
    }
    check_sound(&new)?;
    let path = &args.into;
    let before = match fs::read(path) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Vec::new(),
        read => read.map_err(|error| {
            Failure::bad_input(format!(
                "cannot read {}: {error}; give --into a CSV file",
                path.display()
            ))
        })?,
    };
    let mut stored = match before.is_empty() {
        true => Results::default(),
        false => collect::load_quietly(&[Input::unnamed(path)])?,
    };
    let changes = baseline::accept(&mut stored, &new.variants).map_err(Failure::bad_input)?;
    if !before.is_empty() && baseline::has_additions(&before) {
        keep_copy(path, &before)?;
    }
    let folder = path.parent().unwrap_or(Path::new(""));
    fs::create_dir_all(folder).map_err(|error| Failure::writing(folder, &error))?;
    write_file(path, to_csv(&stored).as_bytes())?;
    deliver(&render::acceptance(&changes), None)?;
    let boots = stored.variants.iter().flat_map(|variant| &variant.boots);
    let counted = boots.filter(|boot| boot.measurements.iter().any(|row| row.unit == EXACT_UNIT));
    if BTreeSet::from_iter(counted.map(|boot| &boot.guest_hash)).len() > 1 {
        warn(
            "the baseline now holds counts of several guest programs, and no run can match them all; accept all its tests from one run",
        );
    }
    Ok(Exit::Done)
}

/// A baseline with a fault in it would fail every later gate.
fn check_sound(new: &Results) -> Result<(), Failure> {
    let mut boots = new.variants.iter().flat_map(|variant| &variant.boots);
    let (exit, why) = match new.rows().find(|row| row.status.is_fault()) {
        _ if boots.clone().any(|boot| boot.failure.is_some()) => {
            (Exit::BootFailed, "a boot failed; measure again".into())
        }
        _ if boots.any(|boot| boot.unmet.is_some()) => (
            Exit::UnmetExpectation,
            "an expectation was not met; measure again".into(),
        ),
        Some(row) => (
            Exit::Incomplete,
            format!(
                "{} has no result; measure again, or choose others with --tests",
                row.test
            ),
        ),
        None if new.rows().next().is_none() => (
            Exit::BadInput,
            "there are no results; check them with `bootbench collect`".into(),
        ),
        None => return Ok(()),
    };
    Err(Failure::new(exit, format!("nothing was accepted: {why}")))
}

fn keep_copy(path: &Path, content: &[u8]) -> Result<(), Failure> {
    let mut names = (1..).map(|number| PathBuf::from(format!("{}.old{number}", path.display())));
    let copy = names
        .find(|name| name.symlink_metadata().is_err())
        .unwrap_or_default();
    (File::create_new(&copy).and_then(|mut file| file.write_all(content)))
        .map_err(|error| Failure::writing(&copy, &error))?;
    say(format_args!(
        "note: {} held more than bootbench writes, so it is kept as {}",
        path.display(),
        copy.display()
    ));
    Ok(())
}
