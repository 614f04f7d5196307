//! Signals, forks, program loads and shell scripts.

use std::fs;
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rustix::io::Errno;
use rustix::process::{Signal, WaitOptions, getpid, kill_process, wait};

use crate::error::{Context, Result, ensure};
use crate::helper::Helper;
use crate::spec::{Exact, Spec, per_second};
use crate::sys::files::provide;
use crate::sys::process::{Child, fork};
use crate::sys::signal;
use crate::workload::{Setting, Timed, repeat, wrapped};

const SCRIPT: &str = "script";
const SCRIPT_TEXT: &str = "ls -l >/dev/null\n";
const LISTED_FILES: usize = 32;

const SHELL_SCRIPT: Spec = Spec {
    label: "Shell Scripts",
    unit: per_second(1),
    does: "A child starts a shell, which starts a script, which lists 32 files: 4 forks and 3 execs",
    moved_by: "fork, execve, exit and page faults",
    differs: "The static guest program stands in for the shell and ls, so nothing is linked at run time",
    exact: Exact::Varying(1),
    prepare: shell_script,
    uses_files: true,
    ..Spec::BASE
};

pub const TESTS: &[Spec] = &[
    Spec {
        id: "aim9.signal_test",
        label: "Signal Traps",
        unit: per_second(1),
        does: "Sends itself SIGUSR2, whose handler installs itself again",
        moved_by: "System call entry and exit, and saving the CPU's state for a handler",
        differs: "Each signal is checked to have arrived",
        syscalls: Some(3.0),
        exact: Exact::Ops(256),
        prepare: signals,
        ..Spec::BASE
    },
    Spec {
        id: "aim9.exec_test",
        label: "Program Loads",
        revision: 2,
        unit: per_second(1),
        does: "Forks a child that executes a program that does nothing, and waits twice",
        moved_by: "fork, execve, exit and page faults",
        differs: "Loads the static guest program, not a dynamically linked shell",
        exact: Exact::Varying(2),
        prepare: |setting| {
            let command = EMPTY.command(setting.program, &[])?;
            Ok(repeat(move || wait_twice(command.spawn()?)))
        },
        ..Spec::BASE
    },
    Spec {
        id: "aim9.fork_test",
        label: "Task Creations",
        revision: 2,
        unit: per_second(1),
        does: "Forks a child that exits at once, and waits twice",
        moved_by: "Copying and freeing page tables, copy-on-write faults and task switches",
        differs: "The parent is the guest program, whose size is not that of AIM9's driver",
        exact: Exact::Varying(8),
        prepare: |_| Ok(repeat(|| wait_twice(fork(|| Ok(()))?))),
        ..Spec::BASE
    },
    Spec {
        id: "aim9.shell_rtns_1",
        revision: 2,
        ..SHELL_SCRIPT
    },
    Spec {
        id: "aim9.shell_rtns_2",
        revision: 2,
        ..SHELL_SCRIPT
    },
    Spec {
        id: "aim9.shell_rtns_3",
        revision: 2,
        ..SHELL_SCRIPT
    },
];

pub const HELPERS: &[Helper] = &[EMPTY, SHELL, LIST];

const EMPTY: Helper = Helper {
    name: "aim9-empty",
    main: |_, _| Ok(()),
};
const SHELL: Helper = Helper {
    name: "aim9-shell",
    main: shell,
};
const LIST: Helper = Helper {
    name: "aim9-list",
    main: |_, _| list().or_fail("list the directory"),
};

fn signals(_: &Setting) -> Result<Timed> {
    let own = getpid();
    signal::count_and_reinstall(Signal::USR2)?;
    Ok(repeat(move || {
        let before = signal::caught();
        wrapped(|| kill_process(own, Signal::USR2)).or_fail("kill")?;
        ensure(
            signal::caught() == before.wrapping_add(1),
            "a signal was not delivered",
        )
    }))
}

/// The original waits until no child is left.
fn wait_twice(child: Child) -> Result<()> {
    child.wait()?;
    let second = wait(WaitOptions::empty());
    ensure(
        second.err() == Some(Errno::CHILD),
        "wait found a child too many",
    )
}

fn shell_script(setting: &Setting) -> Result<Timed> {
    fs::write(SCRIPT, SCRIPT_TEXT).or_fail("write the script")?;
    for file in 1..LISTED_FILES {
        provide(format!("file-{file:02}"))?;
    }
    let shell = SHELL.command(setting.program, &["-c", SCRIPT])?;
    Ok(repeat(move || fork(|| shell.spawn()?.wait())?.wait()))
}

/// With `-c` it starts another shell for the script; that one reads the script and runs its command.
fn shell(program: &Path, arguments: &[String]) -> Result<()> {
    let command = if arguments.first().is_some_and(|first| first == "-c") {
        SHELL.command(program, &[SCRIPT])?
    } else {
        let text = fs::read_to_string(SCRIPT).or_fail("read the script")?;
        ensure(text == SCRIPT_TEXT, "the script has changed")?;
        LIST.command(program, &[])?
    };
    command.spawn()?.wait()
}

/// Prints no dates: the work of formatting them would vary.
fn list() -> io::Result<()> {
    let names = fs::read_dir(".")?.map(|entry| Ok(entry?.file_name()));
    let mut names = names.collect::<io::Result<Vec<_>>>()?;
    if names.len() != LISTED_FILES {
        return Err(io::Error::other(format!("found {} files", names.len())));
    }
    names.sort();
    let mut output = BufWriter::new(io::stdout().lock());
    for name in names {
        let file = fs::symlink_metadata(&name)?;
        let (mode, links, size) = (file.mode(), file.nlink(), file.size());
        writeln!(output, "{mode:o} {links} {size:8} {}", name.display())?;
    }
    output.flush()
}
