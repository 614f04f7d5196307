//! Copies as threads of one worker, whose main thread waits at the barriers for them all.

use std::sync::mpsc;
use std::thread;

use crate::error::{Context, Error, Result};
use crate::supervise::START_AND_END;

/// Sleeps until all copies are at the next barrier, and returns when that was.
pub type Wait<'a> = &'a mut dyn FnMut() -> Result<u64>;

/// A thread for each of `settings`. Where several fail, the others' errors only echo the first's.
pub fn run<S: Sync, T: Send>(
    settings: &[S],
    wait: Wait,
    work: impl Fn(&S, Wait) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let gone = || Error::failed("another thread failed");
    let work = &work;
    let results = thread::scope(|scope| {
        let (mut threads, mut lines) = (Vec::new(), Vec::new());
        for setting in settings {
            let ((arrive, arrived), (release, released)) = (mpsc::channel(), mpsc::channel());
            let mut wait = move || {
                let time = arrive.send(()).ok().and_then(|()| released.recv().ok());
                time.ok_or_else(gone)
            };
            let thread =
                thread::Builder::new().spawn_scoped(scope, move || work(setting, &mut wait));
            threads.push(thread.or_fail("start a thread")?);
            lines.push((arrived, release));
        }
        for _ in 0..START_AND_END {
            if lines.iter().any(|(arrived, _)| arrived.recv().is_err()) {
                break;
            }
            let time = wait()?;
            for (_, release) in &lines {
                let _its_result_says_why = release.send(time);
            }
        }
        drop(lines);
        let panicked = |_| Err(Error::failed("a thread panicked"));
        Ok(Vec::from_iter(
            threads
                .into_iter()
                .map(|thread| thread.join().unwrap_or_else(panicked)),
        ))
    })?;
    let mut errors = results.iter().filter_map(|result| result.as_ref().err());
    match errors.find(|error| **error != gone()) {
        Some(cause) => Err(cause.clone()),
        None => results.into_iter().collect(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn threads_share_each_release_and_one_failure_is_the_reason_for_all() {
        let work = |&fails: &bool, wait: Wait| match fails {
            true => Err(Error::skipped("no such call")),
            false => Ok([wait()?, wait()?]),
        };
        let mut times = 7..;
        let wait = &mut || Ok(times.next().unwrap());
        assert_eq!(run(&[false; 2], wait, work), Ok(vec![[7, 8]; 2]));
        let failed = run(&[false, true, false], wait, work);
        assert_eq!(failed, Err(Error::skipped("no such call")));
    }
}
