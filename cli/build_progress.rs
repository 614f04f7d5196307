//! Draws a build on standard error: a bar on a terminal, and elsewhere a line now and then.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use bootbench_report::changes::Named;
use bootbench_workflow::building::Progress;
use indicatif::ProgressBar;

use crate::output::{BARS, say};
use crate::progress::{new_bar, time_left};

const BETWEEN_LINES: Duration = Duration::from_secs(60);
/// Fewer compiled files say little about the pace.
const ENOUGH_FILES: usize = 30;

/// The bar of the build at hand, and how long that had taken at its last line.
static SHOWN: Mutex<Option<(ProgressBar, Duration)>> = Mutex::new(None);

pub fn show(commit: &Named, progress: Progress, took: Duration) {
    let Progress::Building { compiled, expected } = progress else {
        return say("note: waiting for another bootbench, which is building from this repository");
    };
    let mut shown = SHOWN.lock().unwrap_or_else(PoisonError::into_inner);
    let (bar, last_line) = shown.get_or_insert_with(|| {
        say(format_args!("building {}", commit.cited()));
        (new_bar(), took)
    });
    let expected = expected.filter(|&expected| expected > compiled);
    let left = expected.filter(|_| compiled >= ENOUGH_FILES);
    let left = left.map(|expected| took.mul_f64((expected - compiled) as f64 / compiled as f64));
    let news = format!(
        "building {}: {compiled} files in {} s{}",
        commit.name,
        took.as_secs(),
        time_left(left)
    );
    if BARS.is_hidden() && took >= *last_line + BETWEEN_LINES {
        *last_line = took;
        say(&news);
    }
    bar.set_length(expected.unwrap_or(compiled + 1) as u64);
    bar.set_position(compiled as u64);
    bar.set_message(news);
}

/// `took` is absent unless it gave a kernel.
pub fn end(commit: &Named, took: Option<Duration>) {
    if let Some((bar, _)) = SHOWN.lock().unwrap_or_else(PoisonError::into_inner).take() {
        bar.finish_and_clear();
    }
    if let Some(took) = took {
        say(format_args!(
            "built {} in {:.1} s",
            commit.name,
            took.as_secs_f64()
        ));
    }
}
