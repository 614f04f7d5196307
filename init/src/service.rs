//! `--inside`: moves PID 1, and so all that it starts, into a cgroup as systemd makes one.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use bootbench_record::inside::Inside;
use bootbench_record::state::{CONTROLLERS, INSIDE, NONE, State};
use bootbench_record::switches::hardening::KMEM;
use bootbench_suite::Surroundings;

use crate::state::hardening;
use crate::{files, mounts};

const ROOT: &str = "/sys/fs/cgroup";
const LEVELS: [&str; 2] = ["system.slice", "bootbench.service"];
/// As systemd does, it gets by without those that the kernel lacks, so that each can be priced.
const WANTED_CONTROLLERS: [&str; 3] = ["cpu", "memory", "pids"];
/// Four times what the kernel charges ahead.
const TRIAL_BYTES: usize = 1 << 20;

/// Where the tests will run, and what the state says of that.
pub fn enter(inside: Inside) -> (Surroundings, State) {
    let mut state = State::from([hardening::entry(KMEM.key, false)]);
    let entered = match inside {
        Inside::Bare => Ok(Surroundings::Bare),
        Inside::Service => join_cgroup(&mut state).map(|()| Surroundings::Service),
        Inside::Container => join_cgroup(&mut state).and_then(|()| Surroundings::container()),
    };
    let reached = if entered.is_ok() {
        inside.as_str()
    } else {
        NONE
    };
    state.insert(INSIDE.into(), reached.into());
    let lacking =
        |cause| Surroundings::Unavailable(format!("--inside {} {cause}", inside.as_str()));
    (entered.unwrap_or_else(lacking), state)
}

fn join_cgroup(state: &mut State) -> Result<(), String> {
    mounts::mount_on("cgroup2", ROOT, "cgroup2")
        .map_err(|_| "needs cgroup v2, of Linux 4.5 or later with CONFIG_CGROUPS=y")?;
    let offered = files::text(format!("{ROOT}/cgroup.controllers")).unwrap_or_default();
    let mut controllers = Vec::from(WANTED_CONTROLLERS);
    controllers.retain(|wanted| offered.split(' ').any(|own| own == *wanted));
    let mut folder = Path::new(ROOT).to_owned();
    let mut make = || {
        for level in LEVELS {
            for controller in &controllers {
                fs::write(
                    folder.join("cgroup.subtree_control"),
                    format!("+{controller}"),
                )?;
            }
            folder.push(level);
            fs::create_dir(&folder)?;
        }
        fs::write(folder.join("cgroup.procs"), "0")
    };
    make().map_err(|error| format!("cannot make a cgroup: {error}"))?;
    let listed = Some(controllers.join(" ")).filter(|list| !list.is_empty());
    state.insert(CONTROLLERS.into(), listed.unwrap_or(NONE.into()));
    if controllers.contains(&"memory") {
        let is_charged = is_charged_for_a_pipe(&folder)
            .map_err(|error| format!("cannot try the memory controller: {error}"))?;
        state.extend([hardening::entry(KMEM.key, is_charged)]);
    }
    Ok(())
}

/// No file tells whether the kernel's memory is accounted, but what a pipe holds is such memory.
fn is_charged_for_a_pipe(cgroup: &Path) -> io::Result<bool> {
    let charged = || {
        let text = fs::read_to_string(cgroup.join("memory.current"))?;
        text.trim().parse::<usize>().map_err(io::Error::other)
    };
    let (_reader, writer) = rustix::pipe::pipe()?;
    rustix::pipe::fcntl_setpipe_size(&writer, TRIAL_BYTES)?;
    let (mut writer, page, before) = (File::from(writer), [0; 4096], charged()?);
    (0..TRIAL_BYTES / page.len()).try_for_each(|_| writer.write_all(&page))?;
    Ok(charged()? >= before + TRIAL_BYTES / 2)
}
