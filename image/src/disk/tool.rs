//! The host's programs that a disk image needs.

use std::io::ErrorKind;
use std::process::{Command, Stdio};

use super::error::DiskError;

/// Runs `program`, which Debian ships in `package`.
pub(super) fn run(
    program: &'static str,
    package: &'static str,
    prepare: impl Fn(&mut Command) -> &mut Command,
) -> Result<(), DiskError> {
    let failed = |cause: String| DiskError::Tool { program, cause };
    // Users other than root seldom have /usr/sbin on their path. Fedora says grub2 for grub.
    let renamed = program.replace("grub-", "grub2-");
    for path in [program, &format!("/usr/sbin/{program}"), &renamed] {
        match prepare(Command::new(path).stdin(Stdio::null())).output() {
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(error) => return Err(failed(error.to_string())),
            Ok(output) if output.status.success() => return Ok(()),
            Ok(output) => {
                let said = String::from_utf8_lossy(&output.stderr);
                return Err(failed(format!("{} ({})", said.trim(), output.status)));
            }
        }
    }
    let (what, package) = (program.into(), package.into());
    Err(DiskError::NotInstalled { what, package })
}
