//! The job of most tests: pinned copies of one workload, timed over one shared window.

#[cfg(test)]
mod tests;
mod threads;

use std::collections::BTreeMap;
use std::time::Duration;
use std::{env, fs, path};

use bootbench_record::cpu_list::CpuList;
use bootbench_record::measurement::{Measurement, rounded};
use bootbench_record::profile::Profile;
use serde::{Deserialize, Serialize};

use self::threads::Wait;
use crate::error::{Context, Error, Result};
use crate::fit::check_fit;
use crate::job::Work;
use crate::job_config::JobConfig;
use crate::profile::recorder::{Recorder, Recording};
use crate::profile::stretch::Stretch;
use crate::sampler::clock::{Clock, Monotonic, Watched, nanos};
use crate::sampler::window::Window;
use crate::sampler::{Sampler, Timing};
use crate::spec::Spec;
use crate::supervise::{Barriers, Crew, START_AND_END, supervise};
use crate::sys::process::pin;
use crate::workload::{Setting, Workload};

pub struct Copies {
    pub spec: Spec,
    pub count: u32,
}

#[derive(Serialize, Deserialize)]
struct Report {
    timing: Timing,
    facts: BTreeMap<String, String>,
}

impl Work for Copies {
    fn rows(&self) -> Vec<(u32, String)> {
        vec![(self.count, self.spec.id.into())]
    }

    /// All copies may share one emulated CPU, and each finishes two operations however slow.
    fn limit(&self, time: Duration) -> Duration {
        time * 2 + Duration::from_secs(40) + Duration::from_secs(20) * self.count
    }

    fn bears_pausing(&self, on_disk: bool) -> bool {
        !(on_disk && self.spec.uses_files)
    }

    fn has_profile(&self) -> bool {
        true
    }

    fn run(&self, config: &JobConfig, _: &[Measurement]) -> Result<Vec<Measurement>> {
        check_fit(&self.spec, self.count, config)?;
        let program = path::absolute(&config.program).or_fail("the guest program")?;
        let cpus = &config.cpus[..config.cpus.len().min(self.count as usize)];
        let partners = match self.spec.cross_cpu {
            true => partners(cpus, config)?,
            false => cpus.into(),
        };
        let busy = CpuList::from_iter(cpus.iter().chain(&partners).copied());
        let setting = |copy| Setting {
            program: &program,
            copy,
            copies: self.count,
            cpus,
            other_cpu: partners[copy as usize % cpus.len()],
            threads: self.spec.threads,
            exact: false,
            hosted: config.hosted,
        };
        let time = nanos(config.time);
        let work = |worker, mut barriers: Barriers| {
            let recorder = barriers.recorder;
            let wait = &mut || barriers.wait();
            if !self.spec.threads {
                pin(&[setting(worker).cpu()])?;
            }
            let folder = format!("copy-{worker}");
            fs::create_dir(&folder)
                .and_then(|()| env::set_current_dir(&folder))
                .or_fail("create a scratch directory")?;
            if !self.spec.threads {
                return Ok(vec![self.run_copy(
                    &setting(worker),
                    time,
                    recorder,
                    wait,
                )?]);
            }
            let settings = Vec::from_iter((0..self.count).map(setting));
            threads::run(&settings, wait, |setting, wait| {
                pin(&[setting.cpu()])?;
                self.run_copy(setting, time, None, wait)
            })
        };
        let crew = Crew {
            cpus: &Vec::from_iter(busy.0.clone()),
            limit: self.limit(config.time),
            workers: if self.spec.threads { 1 } else { self.count },
            barriers: START_AND_END,
            recording: if config.profiled {
                Recording::Samples
            } else {
                Recording::Nothing
            },
        };
        let mut supervised = supervise(config, &crew, work)?;
        let reports = Vec::from_iter(supervised.results.into_iter().flatten());
        let profile = (supervised.stretches.pop()).map(|all| self.profile(all, &reports));
        let mut measurement = self.measurement(reports)?;
        measurement.noise = Some(supervised.noise);
        measurement.profile = profile.map(Box::new);
        if self.spec.cross_cpu {
            let distance = config.placement.topology.distance(cpus[0], partners[0]);
            let facts = [
                ("cpus", busy.to_string()),
                ("partner", distance.words().into()),
            ];
            (measurement.facts).extend(facts.map(|(name, value)| (name.into(), value)));
        }
        Ok(vec![measurement])
    }
}

impl Copies {
    /// `recorder` is told of untimed work.
    fn run_copy(
        &self,
        setting: &Setting,
        time: u64,
        recorder: Option<&Recorder>,
        wait: Wait,
    ) -> Result<Report> {
        let mut workload = (self.spec.prepare)(setting)?;
        let timing = match recorder {
            Some(recorder) => {
                let clock = Watched(|is_timed| recorder.switch_cpu(setting.cpu(), is_timed));
                self.time(&clock, &mut *workload, time, wait)?
            }
            None => self.time(&Monotonic, &mut *workload, time, wait)?,
        };
        wait()?;
        let per_second = Window::of(std::slice::from_ref(&timing))?.per_second();
        let facts = workload.conclude(per_second)?.into_iter();
        let facts = facts.map(|(name, value)| (name.into(), value)).collect();
        Ok(Report { timing, facts })
    }

    fn time(
        &self,
        clock: &impl Clock,
        workload: &mut dyn Workload,
        time: u64,
        wait: Wait,
    ) -> Result<Timing> {
        let mut sampler = Sampler::new(clock, workload, self.spec.latency_ops);
        if !self.spec.comes_warm {
            sampler.warm_up(time)?;
        }
        sampler.measure(wait()?, time)
    }

    fn profile(&self, stretch: Stretch, reports: &[Report]) -> Profile {
        let sum = |part: fn(&Timing) -> u64| {
            reports
                .iter()
                .map(|report| part(&report.timing))
                .sum::<u64>()
        };
        let mut profile = stretch.into_profile(vec![self.spec.id.into()], self.count);
        profile.operations = Some(sum(Timing::operations));
        let (timed, running) = (sum(Timing::timed), sum(|timing| timing.end - timing.start));
        if timed < running {
            let busy = u128::from(profile.busy_us) * u128::from(timed) / u128::from(running);
            profile.busy_us = busy.try_into().unwrap_or(u64::MAX);
            profile.counters.clear();
            profile
                .gaps
                .push("counters would include the test's untimed work".into());
        }
        profile
    }

    fn measurement(&self, reports: Vec<Report>) -> Result<Measurement> {
        let mut facts = reports
            .first()
            .map(|first| first.facts.clone())
            .unwrap_or_default();
        let timings: Vec<Timing> = reports.into_iter().map(|report| report.timing).collect();
        let window = Window::of(&timings)?;
        let (value, unit) = (window.value(self.spec.unit), self.spec.unit.name());
        let mut note = |name: &str, value: String| facts.insert(name.into(), value);
        if self.count > 1 {
            note("window_us", format!("{:.0}", window.length / 1e3));
        }
        if let Some(operations) = self.spec.latency_ops {
            let cpu: f64 = timings.iter().map(|timing| timing.cpu as f64).sum();
            let share = (cpu / (window.length * window.copies)).min(1.0);
            let worst = timings.iter().map(|timing| timing.worst).max().unwrap_or(0);
            note("cpu_percent", format!("{:.0}", share * 100.0));
            note("worst_latency_us", worst.div_ceil(1000).to_string());
            note("latency_ops", operations.to_string());
        }
        Ok(Measurement {
            revision: Some(self.spec.revision),
            samples: timings.into_iter().map(|timing| timing.samples).collect(),
            facts,
            ..Measurement::measured(self.spec.id, self.count, rounded(value), unit)
        })
    }
}

/// Of each of `cpus`. Two threads of a core are taken only at the user's word.
fn partners(cpus: &[usize], config: &JobConfig) -> Result<Vec<usize>> {
    let (pool, placement) = (&config.cpus, &config.placement);
    let partner = |(index, &cpu): (usize, &usize)| {
        let sibling = placement.is_chosen.then(|| pool[(index + 1) % pool.len()]);
        placement.topology.partner(cpu, pool).or(sibling)
    };
    let partners: Option<_> = cpus.iter().enumerate().map(partner).collect();
    partners.ok_or_else(|| {
        Error::skipped("needs two cores; to measure between one's threads, give --cpu-list")
    })
}
