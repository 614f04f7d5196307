//! A group of processes that ends with us, even if we are killed.

use std::fs::File;
use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

/// Killing `make` would leave its compilers writing into the next build. So the group's leader is a
/// shell that waits for the end of a pipe from us, and then kills them all.
pub struct Group(Child);

impl Group {
    /// The leader holds `lock` too, so that nobody gets it while the group still runs.
    pub fn new(lock: &File) -> io::Result<Self> {
        let mut leader = Command::new("/bin/sh");
        leader
            .args(["-c", "read -r nothing; kill -s KILL 0"])
            .process_group(0);
        leader
            .stdin(Stdio::piped())
            .stdout(lock.try_clone()?)
            .stderr(Stdio::null());
        leader.spawn().map(Self)
    }

    pub fn spawn(&self, command: &mut Command) -> io::Result<Child> {
        command.process_group(self.0.id().cast_signed()).spawn()
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        // Waiting closes the pipe.
        let _gone_already = self.0.wait();
    }
}
