//! `collect --follow`: reads a log as it arrives.

use std::collections::HashSet;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant, SystemTime};

use bootbench_record::boot::Boot;
use bootbench_record::folder::read_plan;
use bootbench_record::params;
use bootbench_record::record::{BootId, Record};
use bootbench_record::serial::Scanner;
use bootbench_results::{Input, Problem, ProblemKind, Results};

use super::source::Source;
use crate::exit::{Exit, Failure};
use crate::output::say;
use crate::progress;

/// After the last end record, the repeat of its boot's records may still mend a damaged one.
const QUIET: Duration = Duration::from_secs(2);
const LONGEST_REPEAT: Duration = Duration::from_secs(60);

#[derive(clap::Args)]
#[group(id = "following")]
pub struct Args {
    /// Read a serial device, a pipe or a growing log as it arrives, until it ends or Ctrl-C
    #[arg(long)]
    pub follow: bool,
    /// Stop following when this many boots have ended
    #[arg(long, requires = "follow", value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    boots: Option<u32>,
    /// Stop following when as many boots have ended as this plan has
    #[arg(
        long,
        requires = "follow",
        conflicts_with = "boots",
        value_name = "PLAN.toml"
    )]
    plan: Option<PathBuf>,
    /// Set the serial device to this speed [default: keep its speed]
    #[arg(long, requires = "follow", value_name = "RATE", value_parser = clap::value_parser!(u32).range(50..))]
    baud: Option<u32>,
    /// Append the raw bytes to this file [default for a device or a pipe: bootbench-SECONDS.log]
    #[arg(long, requires = "follow", value_name = "FILE")]
    save: Option<PathBuf>,
}

/// The results, and how the following itself ended.
pub fn follow(args: &Args, input: &Input) -> Result<(Results, Exit), Failure> {
    let name = input.path.display();
    let unreadable = |error: &dyn std::fmt::Display| format!("cannot follow {name}: {error}");
    let wanted = match &args.plan {
        Some(plan) => Some(
            read_plan(plan)
                .map_err(Failure::bad_input)?
                .schedule()
                .len(),
        ),
        None => args.boots.map(|boots| boots as usize),
    };
    if input.path.is_dir() {
        return Err(Failure::bad_input(unreadable(
            &"it is a folder; leave out --follow",
        )));
    }
    let mut tally = Tally {
        wanted,
        ..Tally::default()
    };
    let mut scanner = Scanner::default();
    let exit = progress::observed(|observer| {
        let mut source = Source::open(&input.path, args.baud)
            .map_err(|error| Failure::bad_input(unreadable(&error)))?;
        let mut saved = open_copy(args, &source)?;
        say(format_args!(
            "following {name}; Ctrl-C stops and prints the results"
        ));
        let pumped = pump(
            &mut source,
            &mut saved,
            &mut scanner,
            &mut tally,
            observer.interrupted,
        );
        // What arrived before a fault is still printed.
        Ok(pumped.unwrap_or_else(|failure| {
            say(format_args!("error: {}", failure.message));
            failure.exit
        }))
    })?;
    let mut boots: Vec<Boot> =
        (scanner.finish()).map_err(|error| Failure::bad_input(unreadable(&error)))?;
    boots.retain(|boot| !tally.surplus.contains(&boot.id));
    if boots.is_empty() && exit == Exit::Done {
        let why = "it ended without a record; check the line's speed and the guest's console=";
        return Err(Failure::bad_input(unreadable(&why)));
    }
    let arrived = boots.len();
    let mut results = bootbench_results::of_boots(input, boots, &bootbench_suite::catalogue());
    if let Some(wanted) = wanted.filter(|&wanted| arrived < wanted) {
        let message = format!("only {arrived} of {wanted} boots arrived; boot the others");
        results
            .problems
            .push(Problem::new(ProblemKind::Incomplete, message));
    }
    Ok((results, exit))
}

fn open_copy(args: &Args, source: &Source) -> Result<Option<(PathBuf, File)>, Failure> {
    let seconds = SystemTime::UNIX_EPOCH
        .elapsed()
        .unwrap_or_default()
        .as_secs();
    let fallback = || (!source.grows).then(|| format!("bootbench-{seconds}.log").into());
    let Some(path) = args.save.clone().or_else(fallback) else {
        return Ok(None);
    };
    if source.is_at(&path) {
        return Err(Failure::bad_input(
            "--save names the input itself; give another file",
        ));
    }
    let file = File::options().append(true).create(true).open(&path);
    let file = file.map_err(|error| Failure::bad_input(unsaved(&path, &error)))?;
    say(format_args!("saving the raw bytes in {}", path.display()));
    Ok(Some((path, file)))
}

fn unsaved(path: &Path, error: &std::io::Error) -> String {
    format!(
        "cannot write {}: {error}; give --save a place with room",
        path.display()
    )
}

fn pump(
    source: &mut Source,
    saved: &mut Option<(PathBuf, File)>,
    scanner: &mut Scanner,
    tally: &mut Tally,
    interrupted: &AtomicBool,
) -> Result<Exit, Failure> {
    let mut buffer = vec![0; 64 << 10];
    let mut last_heard = Instant::now();
    while !tally.is_done(last_heard) {
        if interrupted.load(Ordering::SeqCst) {
            return Ok(Exit::Interrupted);
        }
        let read = source.read(&mut buffer);
        let bytes =
            match read.map_err(|error| Failure::host(format!("the input failed: {error}")))? {
                None => break,
                Some(0) => continue,
                Some(length) => &buffer[..length],
            };
        last_heard = Instant::now();
        scanner.feed(bytes, |id, record| tally.note(id, record));
        if let Some((path, file)) = saved {
            (file.write_all(bytes)).map_err(|error| Failure::host(unsaved(path, &error)))?;
        }
    }
    Ok(Exit::Done)
}

#[derive(Default)]
struct Tally {
    wanted: Option<usize>,
    begun: Vec<BootId>,
    /// Boots past the wanted number.
    surplus: HashSet<BootId>,
    /// When the last wanted boot ended.
    ended_at: Option<Instant>,
}

impl Tally {
    fn is_done(&self, last_heard: Instant) -> bool {
        let has_settled =
            |at: Instant| last_heard.elapsed() > QUIET || at.elapsed() > LONGEST_REPEAT;
        !self.surplus.is_empty() || self.ended_at.is_some_and(has_settled)
    }

    fn note(&mut self, id: BootId, record: &Record) {
        if matches!(record, Record::Witness(_)) {
            return;
        }
        let number = match self.begun.iter().rposition(|&begun| begun == id) {
            Some(index) => index + 1,
            None if self.wanted == Some(self.begun.len()) => {
                self.surplus.insert(id);
                return;
            }
            None => {
                self.begun.push(id);
                self.begun.len()
            }
        };
        if matches!(record, Record::End(_)) && self.wanted == Some(number) {
            self.ended_at = Some(Instant::now());
        }
        if let Some(news) = news(record) {
            let total = self.wanted.map(|wanted| format!("/{wanted}"));
            say(format_args!(
                "boot {number}{}: {news}",
                total.unwrap_or_default()
            ));
        }
    }
}

fn news(record: &Record) -> Option<String> {
    Some(match record {
        Record::Start(start) => {
            let unnamed = || params::describe(&start.release, &start.cmdline);
            format!(
                "{} started",
                start.role.variant.clone().unwrap_or_else(unnamed)
            )
        }
        Record::Test(measurement) if measurement.profile.is_none() => {
            format!(
                "{} x{} {}",
                measurement.test, measurement.copies?, measurement.status
            )
        }
        Record::End(end) => {
            (end.failure.as_ref()).map_or("ended".into(), |why| format!("failed: {why}"))
        }
        _ => return None,
    })
}
