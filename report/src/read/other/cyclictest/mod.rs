//! cyclictest's summary, histogram and JSON.

mod threads;

use std::collections::BTreeMap;
use std::sync::LazyLock;

use bootbench_record::state::{BUILD, RELEASE};
use regex::{Captures, Regex};
use serde::Deserialize;

use self::threads::{Thread, worst_of};
use super::page::Page;
use super::printed;
use super::runs::{Owner, Run, Runs};
use crate::read::number::pattern;

const MOST_THREADS: usize = 4096;

static PHRASE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"T:\s*(?P<thread>\d+)\s*\(\s*(?P<task>\d+)\)[\sAPI:\d-]+C:\s*(?P<cycles>\d+)\s*",
        r"Min:\s*(?P<min>-?\d+)\s*Act:\s*-?\d+\s*Avg:\s*(?P<avg>-?\d+)\s*Max:\s*(?P<max>-?\d+)",
        r"|(?P<torn>T:\s*\d+\s*\(\s*\d+\)\s*P:)",
        r"|#?\s?(?P<trailer>Total|(?:Min|Avg|Max)\s+Latencies|Histogram\s+Overflows):(?P<figures>(?:\s+\d{5,})+)",
        r"|(?m:^ *|# Histogram\s+)(?P<buckets>(?:\d{6,}\s+)+\d{6,})",
        r"|cyclictest(?P<options>(?: +-\S+(?: +\d\S*)?)+)",
        r#"|(?P<json>"file_version"\s*:)"#,
    ))
});
static NANOSECONDS: LazyLock<Regex> = LazyLock::new(|| pattern(r" (?:-[mnqSU]*N|--nsecs)"));

#[derive(Deserialize)]
struct Json {
    #[serde(default, alias = "cmdline:")]
    cmdline: String,
    #[serde(alias = "rt_test_version:")]
    rt_test_version: Option<String>,
    #[serde(default)]
    sysinfo: BTreeMap<String, serde_json::Value>,
    #[serde(default)]
    resolution_in_ns: u8,
    thread: BTreeMap<u32, Thread>,
}

/// A run that is being read. It may have a summary, a histogram, or one after the other.
#[derive(Default)]
struct Open {
    run: Run,
    in_nanoseconds: Option<bool>,
    summary: BTreeMap<usize, Thread>,
    /// The histogram's cells, row after row. Its width is known only from its trailer.
    buckets: Vec<u64>,
    trailer: BTreeMap<String, Vec<u64>>,
}

#[derive(Default)]
pub struct Reader {
    open: Option<Open>,
    /// What the last command line in the text says.
    in_nanoseconds: Option<bool>,
}

impl Reader {
    pub fn read(&mut self, page: &Page, runs: &mut Runs) {
        let mut done = 0;
        while let Some(found) = PHRASE.captures_at(page.fresh(), done) {
            let range = found.get_match().range();
            let line = page.number_at(range.start);
            done = range.end;
            if let Some(options) = found.name("options") {
                self.in_nanoseconds = Some(NANOSECONDS.is_match(options.as_str()));
            } else if found.name("torn").is_some() {
                runs.loss(
                    line,
                    "a cyclictest line is cut or damaged, and may be the worst thread's",
                );
            } else if found.name("json").is_some() {
                done = take_json(page, range.start, runs).max(done);
            } else {
                let title = page.claim_titled(range);
                self.take(&found, line, title, runs);
            }
        }
    }

    fn take(&mut self, found: &Captures, line: u64, title: Option<String>, runs: &mut Runs) {
        let numbers = |name| -> Vec<u64> {
            let text = found.name(name).map_or("", |text| text.as_str());
            text.split_whitespace()
                .filter_map(|word| word.parse().ok())
                .collect()
        };
        let thread = summary_line(found);
        let trailer = found
            .name("trailer")
            .map(|name| name.as_str()[..3].to_owned());
        let goes_on = self
            .open
            .as_ref()
            .is_some_and(|open| match (&thread, &trailer) {
                (Some((index, new)), _) => {
                    // The display repeats its lines while the run goes on.
                    let is_update = |old: &Thread| {
                        old.task == new.task
                            && old.cycles <= new.cycles
                            && old.max <= new.max
                            && (old.cycles < new.cycles || old.max == new.max)
                            && title.is_none()
                    };
                    open.trailer.is_empty() && open.summary.get(index).is_none_or(is_update)
                }
                (_, Some(name)) if open.trailer.contains_key(name) => false,
                (_, Some(_)) => {
                    title.is_none() || !open.buckets.is_empty() || !open.trailer.is_empty()
                }
                _ => open.trailer.is_empty() && (title.is_none() || !open.buckets.is_empty()),
            });
        if !goes_on {
            self.finish(runs);
        }
        let open = self.open.get_or_insert_with(|| Open {
            run: Run::new(
                "cyclictest",
                line,
                Owner {
                    title,
                    ..Owner::default()
                },
            ),
            in_nanoseconds: self.in_nanoseconds,
            ..Open::default()
        });
        open.summary.extend(thread);
        open.trailer
            .extend(trailer.map(|name| (name, numbers("figures"))));
        open.buckets.extend(numbers("buckets"));
    }

    pub fn finish(&mut self, runs: &mut Runs) {
        let Some(mut open) = self.open.take() else {
            return;
        };
        let line = open.run.line;
        let tasks = open.summary.values().map(|thread| thread.task.as_str());
        open.run.stamp = tasks.collect();
        let threads = match open.threads_of_trailer() {
            Some(mut threads) => {
                if open.buckets.is_empty() {
                    let what = "no rows of the histogram were found, so it gives no percentiles";
                    runs.notice(line, what);
                } else if open.fill_histograms(&mut threads).is_none() {
                    let what =
                        "the histogram does not add up to its totals, so it gives no percentiles";
                    runs.notice(line, what);
                }
                threads
            }
            None if open.summary.is_empty() => {
                // Other tools print columns of long numbers too.
                if open.trailer.keys().any(|name| name != "Tot") || open.buckets.first() == Some(&0)
                {
                    runs.loss(
                        line,
                        "a cyclictest histogram lacks its Min, Avg or Max Latencies",
                    );
                }
                return;
            }
            None => {
                if !open.summary.keys().copied().eq(0..open.summary.len()) {
                    runs.loss(line, "threads of this cyclictest run are missing");
                }
                open.summary.into_values().collect()
            }
        };
        if open.in_nanoseconds.is_none() && threads.iter().all(|thread| thread.min >= 500.0) {
            let what = "cyclictest's figures were taken for microseconds; \
                        if it ran with -N, put its command line above them";
            runs.notice(line, what);
        }
        open.run.rows = worst_of(&threads, open.in_nanoseconds == Some(true));
        runs.add(open.run);
    }
}

fn summary_line(found: &Captures) -> Option<(usize, Thread)> {
    let index = found.name("thread")?.as_str().parse().ok();
    let thread = Thread {
        min: printed(&found["min"])?,
        avg: printed(&found["avg"])?,
        max: printed(&found["max"])?,
        cycles: found["cycles"].parse().ok()?,
        task: found["task"].into(),
        ..Thread::default()
    };
    Some((index.filter(|&index| index < MOST_THREADS)?, thread))
}

impl Open {
    /// With `-H`, some lines have one more figure, for all threads together.
    fn threads_of_trailer(&self) -> Option<Vec<Thread>> {
        let (min, avg) = (self.trailer.get("Min")?, self.trailer.get("Avg")?);
        let max = self
            .trailer
            .get("Max")
            .filter(|max| max.len() >= min.len())?;
        let thread = |((&min, &avg), &max): ((&u64, &u64), &u64)| Thread {
            min: min as f64,
            avg: avg as f64,
            max: max as f64,
            ..Thread::default()
        };
        (avg.len() == min.len()).then(|| min.iter().zip(avg).zip(max).map(thread).collect())
    }

    /// Leaves the threads as they are unless the histogram is whole.
    fn fill_histograms(&self, threads: &mut [Thread]) -> Option<()> {
        let overflows = self.trailer.get("His")?;
        let rows = self.buckets.chunks_exact(1 + overflows.len());
        let latencies = rows.clone().map(|row| row[0]);
        (rows.remainder().is_empty() && latencies.is_sorted_by(|a, b| a < b)).then_some(())?;
        let mut filled = threads.to_vec();
        for (index, thread) in filled.iter_mut().enumerate() {
            let overflow = *overflows.get(index)?;
            let counts = rows.clone().map(|row| (row[0], row[1 + index]));
            thread.histogram = counts.filter(|&(_, count)| count > 0).collect();
            let counted =
                (thread.histogram.values()).try_fold(0u64, |sum, &n| sum.checked_add(n))?;
            let edge = |bucket: Option<&u64>| bucket.map(|&latency| latency as f64);
            let is_whole = match self.trailer.get("Tot") {
                Some(totals) => totals.get(index) == Some(&counted),
                None => {
                    edge(thread.histogram.keys().next()) == Some(thread.min)
                        && (overflow > 0
                            || edge(thread.histogram.keys().last()) == Some(thread.max))
                }
            };
            thread.cycles = counted.checked_add(overflow).filter(|_| is_whole)?;
        }
        threads.clone_from_slice(&filled);
        Some(())
    }
}

/// The last brace that `text` leaves open. Whole objects may precede a key that is not the first.
fn open_brace(text: &str) -> Option<usize> {
    let mut depth = 0;
    text.bytes().rposition(|byte| {
        depth += i64::from(byte == b'}') - i64::from(byte == b'{');
        depth < 0
    })
}

/// Reads the object whose key is at `offset`, and returns where it ends.
fn take_json(page: &Page, offset: usize, runs: &mut Runs) -> usize {
    let start = open_brace(&page.fresh()[..offset]).unwrap_or(offset);
    let line = page.number_at(start);
    let mut stream = serde_json::Deserializer::from_str(&page.fresh()[start..]).into_iter::<Json>();
    let json = match stream.next() {
        Some(Ok(json)) if json.cmdline.is_empty() || json.cmdline.contains("cyclictest") => json,
        _ => {
            runs.loss(line, "this JSON is cut or damaged, or is not cyclictest's");
            return offset;
        }
    };
    let end = start + stream.byte_offset();
    let fact = |key| Some(json.sysinfo.get(key)?.as_str()?.to_owned());
    let state = [(RELEASE, "release"), (BUILD, "version")].into_iter();
    let owner = Owner {
        title: page.claim_titled(start..end),
        host: fact("nodename"),
        version: json.rt_test_version.clone(),
        state: (state.filter_map(|(key, name)| Some((key.into(), fact(name)?)))).collect(),
        ..Owner::default()
    };
    let mut run = Run::new("cyclictest", line, owner);
    let threads: Vec<_> = json.thread.into_values().collect();
    run.stamp = threads
        .iter()
        .map(|thread| format!("{} {} ", thread.cycles, thread.avg))
        .collect();
    match threads.is_empty() || threads.iter().any(|thread| thread.cycles == 0) {
        true => runs.loss(line, "a thread of this cyclictest run measured nothing"),
        false => run.rows = worst_of(&threads, json.resolution_in_ns == 1),
    }
    runs.add(run);
    end
}
