//! Draws a run's events on standard error: a line per boot, and on a terminal a bar as well.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};
use std::time::{Duration, Instant};

use bootbench_workflow::{Event, Failure, Observer};
use indicatif::{HumanDuration, ProgressBar, ProgressStyle};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use crate::output::{BARS, say};
use crate::pace::Pace;

/// The bar's steps per boot.
const STEPS: usize = 1000;

/// No work is being observed, so a signal ends the program at once.
static IS_IDLE: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);
/// A series observes its builds and its boots side by side, and Ctrl-C is meant for all.
static IS_INTERRUPTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);
/// How many pieces of work are being observed. `None` until the signals are caught.
static OBSERVED: Mutex<Option<usize>> = Mutex::new(None);

fn count_observed(change: isize) -> Result<(), Failure> {
    let mut observed = OBSERVED.lock().unwrap_or_else(PoisonError::into_inner);
    let count = observed.unwrap_or(0).saturating_add_signed(change);
    IS_IDLE.store(count == 0, Ordering::SeqCst);
    let are_caught = observed.replace(count).is_some();
    for signal in [SIGINT, SIGTERM, SIGHUP]
        .into_iter()
        .filter(|&signal| !are_caught && !is_ignored(signal))
    {
        signal_hook::flag::register_conditional_shutdown(signal, 130, IS_IDLE.clone())
            .and_then(|_| signal_hook::flag::register(signal, IS_INTERRUPTED.clone()))
            .map_err(|error| Failure::host(format!("cannot catch signal {signal}: {error}")))?;
    }
    Ok(())
}

/// Runs `work` with its progress shown, and with Ctrl-C turned into a request to stop.
pub fn observed(work: &mut dyn FnMut(Observer)) -> Result<(), Failure> {
    count_observed(1)?;
    let progress = Mutex::new(Progress::new());
    let listener = |event: Event| {
        progress
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .show(event)
    };
    work(Observer {
        listener: &listener,
        interrupted: &IS_INTERRUPTED,
    });
    count_observed(-1)
}

/// `nohup` asks for a run to outlive its terminal by ignoring SIGHUP.
fn is_ignored(signal: i32) -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status
        .lines()
        .find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    signal == SIGHUP && mask.is_some_and(|mask| mask >> (signal - 1) & 1 == 1)
}

pub fn new_bar() -> ProgressBar {
    let style = ProgressStyle::with_template("[{bar:24}] {wide_msg}")
        .unwrap_or(ProgressStyle::default_bar());
    BARS.add(ProgressBar::new(0).with_style(style.progress_chars("=> ")))
}

/// To follow a statement.
pub fn time_left(left: Option<Duration>) -> String {
    left.map(|left| format!(", about {} left", HumanDuration(left)))
        .unwrap_or_default()
}

struct Progress {
    bar: ProgressBar,
    pace: Pace,
    variant: String,
}

impl Progress {
    fn new() -> Self {
        Self {
            bar: new_bar(),
            pace: Pace::default(),
            variant: String::new(),
        }
    }

    fn show(&mut self, event: Event) {
        match event {
            Event::Planned(more) => self.pace.plan(more),
            Event::BootBegan(slot) => {
                self.pace.begin(slot.position, Instant::now());
                self.variant.clone_from(&slot.variant.name);
                self.draw(0, "booting");
            }
            Event::Measured {
                test,
                done,
                planned,
            } => self.draw(STEPS * done.min(planned) / planned.max(1), test),
            Event::BootEnded {
                slot,
                took,
                failure,
            } => {
                self.pace.end(slot.position, Instant::now());
                let head = format!(
                    "boot {}/{} ({})",
                    self.pace.done, self.pace.planned, slot.variant.name
                );
                say(match failure {
                    Some(failure) => format!("{head} failed: {failure}"),
                    None => format!(
                        "{head} took {:.1} s{}",
                        took.as_secs_f64(),
                        time_left(self.pace.left(0.0, Instant::now()))
                    ),
                });
            }
            Event::Notice(text) => say(format!("note: {text}")),
        }
    }

    fn draw(&self, steps_into_boot: usize, doing: &str) {
        let Pace { done, planned, .. } = self.pace;
        let measured = steps_into_boot as f64 / STEPS as f64;
        self.bar.set_length((planned * STEPS) as u64);
        self.bar
            .set_position((done * STEPS + steps_into_boot) as u64);
        self.bar.set_message(format!(
            "boot {}/{planned} ({}){}: {doing}",
            done + 1,
            self.variant,
            time_left(self.pace.left(measured, Instant::now()))
        ));
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
