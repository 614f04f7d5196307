//! Finds what a payload needs in a trace of one run on this machine.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

/// What makes strace write a trace that `Traced::read` understands: only calls that succeeded, with
/// every byte of a path in hexadecimal, and with the path behind each descriptor.
pub const STRACE_OPTIONS: [&str; 7] = [
    "-f",
    "-qq",
    "-z",
    "-xx",
    "-y",
    "--trace=%file",
    "--signal=none",
];

#[derive(Debug, Default, PartialEq)]
pub struct Traced {
    pub started: BTreeSet<PathBuf>,
    /// Opened, or only looked at.
    pub used: BTreeSet<PathBuf>,
}

impl Traced {
    /// From where a process starts as the guest program's worker. Only absolute paths are kept.
    pub fn read(trace: &str) -> Self {
        let quoted =
            |line: &str, index: usize| line.split('"').nth(2 * index + 1).and_then(decoded);
        let is_worker =
            |line: &str| quoted(line, 2).is_some_and(|word| word.as_os_str() == "worker");
        let mut traced = Self::default();
        for line in trace.lines().skip_while(|line| !is_worker(line)).skip(1) {
            let opened = || decoded(line.strip_suffix('>')?.rsplit_once('<')?.1);
            let path = quoted(line, 0)
                .filter(|path| path.is_absolute())
                .or_else(opened);
            match line.contains(" execve(") {
                true => traced.started.extend(path),
                false => traced.used.extend(path.filter(|path| path.is_absolute())),
            }
        }
        traced
    }
}

fn decoded(text: &str) -> Option<PathBuf> {
    let bytes = text
        .strip_prefix("\\x")?
        .split("\\x")
        .map(|byte| u8::from_str_radix(byte, 16).ok());
    Some(OsString::from_vec(bytes.collect::<Option<_>>()?).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_what_the_worker_started_and_opened() {
        let hex = |text: &str| String::from_iter(text.bytes().map(|byte| format!("\\x{byte:02x}")));
        let [early, init, worker, program, relative, odd] = [
            "/early",
            "/init",
            "worker",
            "/bin/x",
            "data",
            "/a \"b\"/data",
        ]
        .map(hex);
        let trace = format!(
            "1 stat(\"{early}\", 0) = 0\n2 execve(\"{init}\", [\"{init}\", \"{worker}\"], 0) = 0\n\
             3 execve(\"{program}\", [], 0) = 0\n3 stat(\"{relative}\", 0) = 0\n\
             3 openat(AT_FDCWD<{early}>, \"{relative}\", O_RDONLY) = 3<{odd}>\n"
        );
        let Traced { started, used } = Traced::read(&trace);
        assert_eq!(
            (started, used),
            (["/bin/x".into()].into(), ["/a \"b\"/data".into()].into())
        );
    }
}
