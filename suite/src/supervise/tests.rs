//! Every way for supervised code to end badly.

use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;

use rustix::process::{Pid, Signal, getpid, getppid, kill_process};
use rustix::thread::{CpuSet, sched_getaffinity};

use super::*;

const LONG: Duration = Duration::from_secs(120);

/// A configuration with one CPU. Tests take turns, so that no fork inherits another test's pipes.
pub struct Rig {
    pub config: JobConfig,
    /// Outlives the job's own directory.
    notes: tempfile::TempDir,
    _scratch: tempfile::TempDir,
    _turn: MutexGuard<'static, ()>,
}

impl Rig {
    pub fn new() -> Self {
        static TURN: Mutex<()> = Mutex::new(());
        let scratch = tempfile::tempdir().unwrap();
        let allowed = sched_getaffinity(None).unwrap();
        Self {
            config: JobConfig {
                checkpoints: None,
                placement: Default::default(),
                profiled: false,
                surroundings: Default::default(),
                scratch: scratch.path().into(),
                program: PathBuf::from("/nonexistent"),
                cpus: (0..CpuSet::MAX_CPU)
                    .filter(|&cpu| allowed.is_set(cpu))
                    .take(1)
                    .collect(),
                time: Duration::from_millis(40),
                exact: false,
                hosted: true,
            },
            notes: tempfile::tempdir().unwrap(),
            _scratch: scratch,
            _turn: TURN.lock().unwrap_or_else(PoisonError::into_inner),
        }
    }

    pub fn scratch_is_empty(&self) -> bool {
        fs::read_dir(&self.config.scratch).unwrap().next().is_none()
    }

    fn error(&self, limit: Duration, body: impl FnOnce() -> Result<()>) -> Error {
        let error = supervise(&self.config, limit, body).unwrap_err();
        assert!(self.scratch_is_empty());
        error
    }

    /// Leaves a file, and a process that never ends.
    fn litter(&self, leave_session: bool) -> Result<()> {
        fs::write("litter", "").or_fail("write")?;
        let orphan = fork(|| {
            if leave_session {
                process::setsid().or_fail("setsid")?;
            }
            fs::write(self.notes.path().join(getpid().to_string()), "").or_fail("write")?;
            hang()
        })?;
        orphan.disown();
        eventually(|| self.orphan().is_some());
        Ok(())
    }

    fn orphan(&self) -> Option<Pid> {
        let note = fs::read_dir(self.notes.path()).ok()?.next()?.ok()?;
        Pid::from_raw(note.file_name().to_str()?.parse().ok()?)
    }

    fn orphan_is_gone(&self) -> bool {
        orphans::live_task(self.orphan().unwrap()).is_none()
    }
}

/// With one worker and no barrier.
fn supervise<T: Serialize + DeserializeOwned>(
    config: &JobConfig,
    limit: Duration,
    body: impl FnOnce() -> Result<T>,
) -> Result<(T, Noise)> {
    let body = std::cell::Cell::new(Some(body));
    let work = |_, _: Barriers| body.take().unwrap()();
    let crew = Crew {
        cpus: &config.cpus,
        limit,
        workers: 1,
        barriers: 0,
        recording: Recording::Nothing,
    };
    let mut supervised = super::supervise(config, &crew, work)?;
    Ok((supervised.results.remove(0), supervised.noise))
}

fn hang() -> Result<()> {
    thread::sleep(LONG * 2);
    Ok(())
}

fn eventually(holds: impl Fn() -> bool) {
    let deadline = Instant::now() + LONG;
    while !holds() {
        assert!(Instant::now() < deadline);
        thread::sleep(Duration::from_millis(5));
    }
}

#[test]
fn a_result_larger_than_a_pipe_arrives_and_nothing_is_left() {
    let rig = Rig::new();
    let before = (
        env::current_dir().unwrap(),
        sched_getaffinity(None).unwrap(),
    );
    let body = || rig.litter(true).map(|()| "x\n".repeat(100_000));
    let (text, noise) = supervise(&rig.config, LONG, body).unwrap();
    assert_eq!(text.len(), 200_000);
    assert!(noise.wall_us > 0 && noise.involuntary_switches.is_some());
    assert!(rig.orphan_is_gone() && rig.scratch_is_empty());
    assert_eq!(
        before,
        (
            env::current_dir().unwrap(),
            sched_getaffinity(None).unwrap()
        )
    );
}

#[test]
fn a_hang_is_a_timeout() {
    let error = Rig::new().error(Duration::from_millis(100), hang);
    assert_eq!(error, Error::Timeout("still running after 0.1 s".into()));
}

#[test]
fn a_panic_keeps_its_message() {
    let error = Rig::new().error(LONG, || panic!("on purpose"));
    assert!(
        matches!(&error, Error::Failed(reason) if reason.ends_with("on purpose")),
        "{error}"
    );
}

#[test]
fn a_death_is_seen_although_a_child_holds_the_pipe() {
    let rig = Rig::new();
    let error = rig.error(LONG, || {
        rig.litter(true)?;
        kill_process(getpid(), Signal::KILL).or_fail("kill")
    });
    let expected = "the test was killed by SIGKILL, most likely for lack of memory";
    assert_eq!(error, Error::failed(expected));
    assert!(rig.orphan_is_gone());
}

#[test]
fn the_workers_end_with_their_supervisor() {
    let rig = Rig::new();
    let error = rig.error(LONG, || {
        rig.litter(false)?;
        kill_process(getppid().unwrap(), Signal::KILL).or_fail("kill")?;
        hang()
    });
    assert!(
        error
            .to_string()
            .starts_with("the test's supervisor was killed"),
        "{error}"
    );
    assert!(rig.orphan_is_gone());
}

#[test]
fn everything_ends_with_the_caller() {
    let rig = Rig::new();
    let body = || rig.litter(true).and_then(|()| hang());
    let caller = fork(|| supervise(&rig.config, LONG * 2, body).map(drop)).unwrap();
    eventually(|| rig.orphan().is_some());
    drop(caller);
    eventually(|| rig.orphan_is_gone() && rig.scratch_is_empty());
}

#[test]
fn a_missing_scratch_directory_is_named() {
    let mut rig = Rig::new();
    rig.config.scratch.push("missing");
    let error = supervise(&rig.config, LONG, || Ok(())).unwrap_err();
    assert!(error.to_string().contains("missing/job-"), "{error}");
}
