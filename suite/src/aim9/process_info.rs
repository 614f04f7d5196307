//! What a process can ask about itself and its user.

use std::ffi::CStr;
use std::hint::black_box;
use std::{env, fs};

use rustix::fs::{OFlags, fstat, stat};
use rustix::process::{self, Gid, Pid, Uid};
use rustix::time::{ClockId, clock_gettime};
use rustix::{io, stdio, system, termios};

use super::clib;
use crate::error::{Context, Result, ensure};
use crate::spec::{Exact, Spec, per_second};
use crate::sys::files::{open, seek_to};
use crate::sys::process::close;
use crate::workload::{Setting, Timed, repeat, wrapped};

const ACCOUNTS: u32 = 24;

pub const TESTS: &[Spec] = &[Spec {
    id: "aim9.misc_rtns_1",
    label: "Auxiliary Loops",
    revision: 2,
    unit: per_second(1),
    does: "Asks for its times, ids, directory, system and terminal, and looks up two users and a group",
    moved_by: "System call entry and exit",
    differs: "Look-ups read fixed files on the scratch file system, and there is never a terminal",
    syscalls: Some(33.0),
    exact: Exact::Ops(13),
    prepare,
    uses_files: true,
    ..Spec::BASE
}];

fn prepare(_: &Setting) -> Result<Timed> {
    for (file, rest) in [("passwd", ":100::/home:/bin/sh"), ("group", ":")] {
        let line = |number| format!("name{number}:x:{number}{rest}\n");
        let lines: String = (1..=ACCOUNTS).map(line).collect();
        fs::write(file, lines).or_fail("write a list of accounts")?;
    }
    let first = identity();
    Ok(repeat(move || {
        black_box(wrapped(|| clock_gettime(ClockId::ProcessCPUTime)));
        ensure(clib::times(), "times failed")?;
        wrapped(|| process::getcwd(Vec::with_capacity(4096))).or_fail("getcwd")?;
        ensure(identity() == first, "the process's ids changed")?;
        wrapped(process::getgroups).or_fail("getgroups")?;
        ensure(
            wrapped(system::uname).sysname() == c"Linux",
            "uname gave a wrong name",
        )?;
        for stream in [stdio::stdin(), stdio::stdout()] {
            ensure(
                !wrapped(|| termios::isatty(stream)),
                "/dev/null claims to be a terminal",
            )?;
        }
        black_box(env::var_os("PATH"));
        look_up(c"passwd", 0, b"name24")?;
        look_up(c"passwd", 2, b"24")?;
        look_up(c"group", 2, b"24")
    }))
}

fn identity() -> ([Uid; 2], [Gid; 2], [Option<Pid>; 3]) {
    use process::{getegid, geteuid, getgid, getpgrp, getpid, getppid, getuid};
    (
        [wrapped(getuid), wrapped(geteuid)],
        [wrapped(getgid), wrapped(getegid)],
        [
            Some(wrapped(getpid)),
            wrapped(getppid),
            Some(wrapped(getpgrp)),
        ],
    )
}

/// Makes the calls of glibc's look-up in a file, whose first stat is of its configuration.
fn look_up(table: &CStr, column: usize, key: &[u8]) -> Result<()> {
    wrapped(|| stat(table)).or_fail("stat")?;
    let file = open(table, OFlags::RDONLY)?;
    wrapped(|| fstat(&file)).or_fail("fstat")?;
    seek_to(&file, 0)?;
    let mut text = [0; 1024];
    let length = wrapped(|| io::read(&file, &mut text)).or_fail("read")?;
    close(file)?;
    let mut lines = text[..length].split(|&byte| byte == b'\n');
    let found = lines.any(|line| line.split(|&byte| byte == b':').nth(column) == Some(key));
    ensure(found, "an account is missing from its file")
}
