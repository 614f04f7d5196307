//! Wake-up latency, modelled on cyclictest: one real-time task per CPU, idle and under load.

mod latencies;
mod waker;

use std::collections::BTreeMap;
use std::fs::File;
use std::time::Duration;

use bootbench_record::catalogue::{Better, TestInfo};
use bootbench_record::cpu_list::CpuList;
use bootbench_record::measurement::{Measurement, rounded};
use bootbench_record::selection::{Selection, Span};

use self::latencies::{Latencies, histogram};
use self::waker::{INTERVAL, PRIORITY};
use crate::counting::job::WAITS;
use crate::error::{Error, Result};
use crate::job::{Job, Work};
use crate::job_config::JobConfig;
use crate::profile::recorder::Recording;
use crate::sampler::clock::nanos;
use crate::supervise::{Crew, START_AND_END, Supervised, supervise};
use crate::workload::write_whole;

const UNIT: &str = "us";
const REVISION: u32 = 2;
/// A percentile with fewer samples beyond it says little.
const SAMPLES_BEYOND: u64 = 10;

#[derive(Clone, Copy, PartialEq)]
enum Figure {
    Min,
    Mean,
    /// Exceeded by one sample in this many.
    Percentile(u64),
    Max,
}

const FIGURES: [(&str, &str, Figure); 5] = [
    ("min", "Minimum", Figure::Min),
    ("avg", "Average", Figure::Mean),
    ("p99", "99th percentile", Figure::Percentile(100)),
    ("p999", "99.9th percentile", Figure::Percentile(1000)),
    ("max", "Maximum", Figure::Max),
];

fn id(loaded: bool, name: &str) -> String {
    format!("cyclictest.{}{name}", if loaded { "loaded_" } else { "" })
}

pub fn catalogue() -> Vec<TestInfo> {
    let states = [
        (false, "", "on an idle machine"),
        (
            true,
            " under load",
            "beside a task that forks, faults and writes files",
        ),
    ];
    let rows = states.into_iter().flat_map(|(loaded, suffix, state)| {
        FIGURES.map(|(name, figure, _)| TestInfo {
            id: id(loaded, name),
            label: format!("{figure} wake-up latency{suffix}"),
            unit: UNIT.into(),
            better: Better::Lower,
            revision: REVISION,
            control: false,
            uses_files: loaded,
            does: format!("How late a real-time task wakes {state}, on the worst CPU"),
            moved_by: "The preemption model, timers, interrupts, firmware, a hypervisor".into(),
            differs: "Like `-m -S -p90 -i200 -d0`, but deadlines missed in a stall count too"
                .into(),
        })
    });
    rows.collect()
}

pub fn jobs(selection: &Selection) -> Vec<Job> {
    let job = |(loaded, name)| {
        let rows = FIGURES
            .iter()
            .map(|&(name, _, figure)| (id(loaded, name), figure));
        let rows: Vec<_> = rows.filter(|(id, _)| selection.includes(id)).collect();
        (!rows.is_empty()).then(|| Job::new(name, Cyclic { loaded, rows }))
    };
    let runs = [(false, "cyclictest"), (true, "cyclictest.loaded")];
    runs.into_iter().filter_map(job).collect()
}

struct Cyclic {
    loaded: bool,
    rows: Vec<(String, Figure)>,
}

impl Work for Cyclic {
    fn rows(&self) -> Vec<(u32, String)> {
        self.rows.iter().map(|(id, _)| (1, id.clone())).collect()
    }

    fn limit(&self, time: Duration) -> Duration {
        time + Duration::from_secs(60)
    }

    fn bears_pausing(&self, _: bool) -> bool {
        false
    }

    fn run(&self, config: &JobConfig, _: &[Measurement]) -> Result<Vec<Measurement>> {
        if config.exact {
            return Err(Error::skipped(WAITS));
        }
        let cycles = (nanos(config.time) / INTERVAL).max(1);
        let awake = (!config.hosted).then(keep_cpus_awake).flatten();
        let cpus = match &config.placement.isolated {
            isolated if isolated.is_empty() => &config.cpus,
            isolated => isolated,
        };
        let crew = Crew {
            cpus,
            limit: self.limit(config.time),
            workers: cpus.len().try_into().unwrap_or(u32::MAX),
            barriers: START_AND_END,
            recording: Recording::Nothing,
        };
        let Supervised {
            results: threads,
            noise,
            ..
        } = supervise(config, &crew, |index, barriers| {
            waker::run(cpus[index as usize], self.loaded, cycles, barriers)
        })?;
        let facts = [
            ("policy", "SCHED_FIFO".into()),
            ("priority", PRIORITY.to_string()),
            ("interval_us", (INTERVAL / 1000).to_string()),
            ("count", cycles.to_string()),
            ("threads", threads.len().to_string()),
            ("cpus", CpuList::from_iter(cpus.clone()).to_string()),
            ("deep_idle", awake.map_or("allowed", |_| "off").into()),
        ];
        let facts = BTreeMap::from(facts.map(|(name, value)| (name.to_string(), value)));
        let measurement = |(id, figure): &(String, Figure)| match worst(&threads, *figure) {
            Err(error) => error.measurement(id, 1),
            Ok(latency) => Measurement {
                revision: Some(REVISION),
                noise: Some(noise.clone()),
                facts: facts.clone(),
                histogram: match figure {
                    Figure::Max => histogram(&threads),
                    _ => Vec::new(),
                },
                ..Measurement::measured(id, 1, rounded(latency / 1e3), UNIT)
            },
        };
        Ok(self.rows.iter().map(measurement).collect())
    }
}

/// No CPU enters a deep idle state while this is open.
fn keep_cpus_awake() -> Option<File> {
    let request = File::options()
        .write(true)
        .open("/dev/cpu_dma_latency")
        .ok()?;
    write_whole(&request, &0_i32.to_ne_bytes()).ok()?;
    Some(request)
}

fn worst(threads: &[Latencies], figure: Figure) -> Result<f64> {
    threads.iter().try_fold(0.0, |worst: f64, thread| {
        Ok(worst.max(match figure {
            Figure::Min => thread.min as f64,
            Figure::Mean => thread.mean(),
            Figure::Max => thread.max as f64,
            Figure::Percentile(one_in) if thread.count < one_in * SAMPLES_BEYOND => {
                let time = Span(Duration::from_nanos(one_in * SAMPLES_BEYOND * INTERVAL));
                return Err(Error::skipped(format!(
                    "fewer than {SAMPLES_BEYOND} samples lie beyond it: needs --time {time}"
                )));
            }
            Figure::Percentile(one_in) => thread.percentile(one_in) as f64,
        }))
    })
}
