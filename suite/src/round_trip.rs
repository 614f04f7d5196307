//! A counter sent to a partner process and back: four system calls and two wake-ups.

use std::os::fd::OwnedFd;

use crate::error::{Context, Result, ensure};
use crate::sys::files::pipe;
use crate::sys::process::{fork, pin};
use crate::workload::{Timed, read_whole, repeat, write_whole};

/// One side's descriptors.
pub struct Ends {
    from: OwnedFd,
    to: OwnedFd,
}

impl Ends {
    pub fn of_pipes() -> Result<[Self; 2]> {
        let (there, back) = (pipe()?, pipe()?);
        let ends = |from, to| Self { from, to };
        Ok([ends(back.0, there.1), ends(there.0, back.1)])
    }

    pub fn of_sockets((near, far): (OwnedFd, OwnedFd)) -> Result<[Self; 2]> {
        let ends = |to: OwnedFd| to.try_clone().or_fail("dup").map(|from| Self { from, to });
        Ok([ends(near)?, ends(far)?])
    }
}

/// The partner is pinned to `cpu`. Both sides check the counter.
pub fn with_partner([near, far]: [Ends; 2], cpu: usize) -> Result<Timed> {
    let partner = fork(move || {
        pin(&[cpu])?;
        (0..u64::MAX).try_for_each(|turn| receive(&far, turn).and_then(|()| send(&far, turn)))
    })?;
    let mut turn = 0;
    Ok(repeat(move || {
        let _kept_alive = &partner;
        send(&near, turn)?;
        receive(&near, turn)?;
        turn += 1;
        Ok(())
    }))
}

fn send(ends: &Ends, turn: u64) -> Result<()> {
    write_whole(&ends.to, &turn.to_ne_bytes())
}

fn receive(ends: &Ends, turn: u64) -> Result<()> {
    let mut counter = [0; 8];
    read_whole(&ends.from, &mut counter)?;
    ensure(
        u64::from_ne_bytes(counter) == turn,
        "the counter came back changed",
    )
}
