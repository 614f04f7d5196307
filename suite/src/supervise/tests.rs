//! Every way for supervised code to end badly.

use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;

use rustix::process::{Pid, Signal, getpid, getppid, kill_process};
use rustix::thread::{CpuSet, sched_getaffinity};

use super::*;

const LONG: Duration = Duration::from_secs(120);

/// A bench with one CPU. Tests take turns, so that no fork inherits another test's pipes.
pub struct Rig {
    pub bench: Bench,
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
            bench: Bench {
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
        fs::read_dir(&self.bench.scratch).unwrap().next().is_none()
    }

    fn stop(&self, limit: Duration, body: impl FnOnce() -> Result<()>) -> Stop {
        let stop = supervise(&self.bench, limit, body).unwrap_err();
        assert!(self.scratch_is_empty());
        stop
    }

    /// Leaves a file, and a process that never ends.
    fn litter(&self, leave_session: bool) -> Result<()> {
        fs::write("litter", "").or_fail("write")?;
        let stray = fork(|| {
            if leave_session {
                process::setsid().or_fail("setsid")?;
            }
            fs::write(self.notes.path().join(getpid().to_string()), "").or_fail("write")?;
            hang()
        })?;
        stray.disown();
        eventually(|| self.stray().is_some());
        Ok(())
    }

    fn stray(&self) -> Option<Pid> {
        let note = fs::read_dir(self.notes.path()).ok()?.next()?.ok()?;
        Pid::from_raw(note.file_name().to_str()?.parse().ok()?)
    }

    fn stray_is_gone(&self) -> bool {
        strays::living(self.stray().unwrap()).is_none()
    }
}

/// With one worker and no barrier.
fn supervise<T: Serialize + DeserializeOwned>(
    bench: &Bench,
    limit: Duration,
    body: impl FnOnce() -> Result<T>,
) -> Result<(T, Noise)> {
    let body = std::cell::Cell::new(Some(body));
    let work = |_, _: Barriers| body.take().unwrap()();
    let (mut results, noise) = super::supervise(bench, &bench.cpus, limit, 1, 0, work)?;
    Ok((results.remove(0), noise))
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
    let (text, noise) = supervise(&rig.bench, LONG, body).unwrap();
    assert_eq!(text.len(), 200_000);
    assert!(noise.wall_us > 0 && noise.involuntary_switches.is_some());
    assert!(rig.stray_is_gone() && rig.scratch_is_empty());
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
    let stop = Rig::new().stop(Duration::from_millis(100), hang);
    assert_eq!(stop, Stop::Timeout("still running after 0.1 s".into()));
}

#[test]
fn a_panic_keeps_its_message() {
    let stop = Rig::new().stop(LONG, || panic!("on purpose"));
    assert!(
        matches!(&stop, Stop::Failed(reason) if reason.ends_with("on purpose")),
        "{stop}"
    );
}

#[test]
fn a_death_is_seen_although_a_child_holds_the_pipe() {
    let rig = Rig::new();
    let stop = rig.stop(LONG, || {
        rig.litter(true)?;
        kill_process(getpid(), Signal::KILL).or_fail("kill")
    });
    let expected = "the test was killed by SIGKILL, most likely for lack of memory";
    assert_eq!(stop, Stop::failed(expected));
    assert!(rig.stray_is_gone());
}

#[test]
fn the_workers_end_with_their_supervisor() {
    let rig = Rig::new();
    let stop = rig.stop(LONG, || {
        rig.litter(false)?;
        kill_process(getppid().unwrap(), Signal::KILL).or_fail("kill")?;
        hang()
    });
    assert!(
        stop.to_string()
            .starts_with("the test's supervisor was killed"),
        "{stop}"
    );
    assert!(rig.stray_is_gone());
}

#[test]
fn everything_ends_with_the_caller() {
    let rig = Rig::new();
    let body = || rig.litter(true).and_then(|()| hang());
    let caller = fork(|| supervise(&rig.bench, LONG * 2, body).map(drop)).unwrap();
    eventually(|| rig.stray().is_some());
    drop(caller);
    eventually(|| rig.stray_is_gone() && rig.scratch_is_empty());
}

#[test]
fn a_missing_scratch_directory_is_named() {
    let mut rig = Rig::new();
    rig.bench.scratch.push("missing");
    let stop = supervise(&rig.bench, LONG, || Ok(())).unwrap_err();
    assert!(stop.to_string().contains("missing/job-"), "{stop}");
}
