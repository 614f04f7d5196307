//! Samples a job's CPUs between its barriers. It lives in the supervisor.

use std::cell::RefCell;
use std::io;
use std::time::Duration;

use bootbench_record::profile::event::SYSCALL;
use bootbench_record::profile::{Amounts, Method, Profile, add};

use super::counters::{Counters, drop_impossible};
use super::stretch::Stretch;
use crate::error::{Error, Result};
use crate::noise::Reading;
use crate::sys::perf::{Event, Ring, Source};

/// Primes, so that samples fall in step with no loop and no tick: about 2,000 a second.
const CYCLES_PER_SAMPLE: u64 = 1_200_007;
const NANOSECONDS_PER_SAMPLE: u64 = 499_979;
/// How often `drain` must be called.
pub const DRAIN_INTERVAL: Duration = Duration::from_millis(200);

/// What a supervisor records beside the noise.
#[derive(Clone, Copy, PartialEq)]
pub enum Recording {
    Nothing,
    Samples,
    /// For work whose system calls no catalogue knows.
    SamplesAndSystemCalls,
}

pub struct Recorder<'a> {
    cpus: &'a [usize],
    /// What every stretch begins as.
    blank: Profile,
    rings: Vec<Ring>,
    counters: Counters,
    open: RefCell<Option<(Stretch, Reading, Amounts)>>,
    closed: RefCell<Vec<Stretch>>,
}

impl<'a> Recorder<'a> {
    pub fn new(recording: Recording, cpus: &'a [usize]) -> Result<Option<Self>> {
        if recording == Recording::Nothing {
            return Ok(None);
        }
        let open = |method, source, period| {
            let events = cpus.iter().map(|&cpu| Event::open(source, cpu, period));
            Ok((method, events.collect::<io::Result<Vec<_>>>()?))
        };
        let (method, events) = open(Method::Cycles, Source::CYCLES, CYCLES_PER_SAMPLE)
            .or_else(|_| open(Method::Timer, Source::CPU_CLOCK, NANOSECONDS_PER_SAMPLE))
            .map_err(|error: io::Error| {
                Error::skipped(format!(
                    "perf_event_open: {error}; sampling needs CONFIG_PERF_EVENTS=y"
                ))
            })?;
        let (mut blank, mut counters) = (
            Profile {
                method,
                ..Profile::default()
            },
            Counters::open(cpus),
        );
        if recording == Recording::SamplesAndSystemCalls
            && !counters.add_system_calls(SYSCALL, cpus)
        {
            blank
                .gaps
                .push("counting system calls needs CONFIG_FTRACE_SYSCALLS=y".into());
        }
        Ok(Some(Self {
            cpus,
            blank,
            rings: events.into_iter().map(Ring::of).collect::<Result<_>>()?,
            counters,
            open: RefCell::default(),
            closed: RefCell::default(),
        }))
    }

    pub fn begin(&self) {
        self.drain();
        let stretch = Stretch::beginning_as(self.blank.clone());
        let totals = self.counters.read();
        self.open
            .replace(Some((stretch, Reading::now(self.cpus), totals)));
        self.switch(true);
    }

    /// A worker switches it off for its untimed work.
    pub fn switch_cpu(&self, cpu: usize, on: bool) {
        let mut rings = self.cpus.iter().zip(&self.rings);
        if let Some((_, ring)) = rings.find(|(own, _)| **own == cpu) {
            ring.event.switch(on);
        }
    }

    fn switch(&self, on: bool) {
        self.rings.iter().for_each(|ring| ring.event.switch(on));
    }

    /// Samples outside a stretch are dropped.
    pub fn drain(&self) {
        let mut open = self.open.borrow_mut();
        for ring in &self.rings {
            ring.drain(|sampled| {
                if let Some((stretch, ..)) = open.as_mut() {
                    stretch.add(sampled);
                }
            });
        }
    }

    pub fn end(&self) {
        self.switch(false);
        let now = Reading::now(self.cpus);
        self.drain();
        let Some((mut stretch, then, totals)) = self.open.take() else {
            return;
        };
        let profile = &mut stretch.profile;
        profile.wall_us = now.since(&then).wall_us;
        profile.busy_us = now.busy_us_since(&then, self.cpus);
        for (name, total) in self.counters.read() {
            let amounts = if name == SYSCALL {
                &mut profile.events
            } else {
                &mut profile.counters
            };
            let count = totals
                .get(&name)
                .and_then(|&before| total.checked_sub(before));
            add(amounts, &name, count.unwrap_or(0));
        }
        let cpu_microseconds = profile.wall_us.saturating_mul(self.cpus.len() as u64);
        if drop_impossible(&mut profile.counters, cpu_microseconds) {
            (profile.gaps).push("the PMU's counts, which are impossibly high".into());
        }
        self.closed.borrow_mut().push(stretch);
    }

    pub fn stretches(self) -> Vec<Stretch> {
        self.closed.into_inner()
    }
}
