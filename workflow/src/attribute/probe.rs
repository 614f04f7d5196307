//! The probe: one short boot, in a folder of its own, that shows which switches are on.

use std::path::Path;
use std::time::Duration;

use bootbench_record::folder::RunFolder;
use bootbench_record::plan::NamedCmdline;
use bootbench_record::selection::{Copies, Selection, Span};
use bootbench_record::state::{INSIDE, NONE, State};
use bootbench_results::Input;
use bootbench_runner::{Comparing, Folders, MainRun, Target};

use crate::booting::{self, Booted};
use crate::ending::{Exit, Failure};
use crate::inputs::load;
use crate::request::Request;
use crate::request::files::Files;
use crate::user::User;

/// Beside those of the switches: `default` and `all-off`.
const OTHER_VARIANTS: usize = 2;

pub struct Probe {
    pub cmdline: String,
    /// That the main run can have.
    pub most_switches: usize,
}

impl Probe {
    /// `None` after a dry run. The main run, which goes to `out`, is to be made as the probe was, so
    /// `request` gets its accelerator and its installed kernel.
    pub fn state(
        &self,
        request: &mut Request,
        out: &Path,
        target: &mut dyn Target,
        user: &dyn User,
    ) -> Result<Option<State>, Failure> {
        let folder = out.join("probe");
        let has_begun = |folder: &Path| RunFolder::at(folder).plan_path().exists();
        // The main run may have the machines by now, and would be the probe's rival. It refuses a
        // changed command by itself.
        if has_begun(out) && has_begun(&folder) {
            return stored_state(&folder, user).map(Some);
        }
        // A misspelt test or a missing file should not cost a boot.
        Files::open(request, Vec::new())?.check_tests(request)?;
        let folders = Folders {
            out: &folder,
            main_run: Some(MainRun {
                out,
                most_boots: (self.most_switches + OTHER_VARIANTS) * request.boots() as usize,
            }),
        };
        let prepared = booting::prepare(
            &shortened(request, &self.cmdline),
            folders,
            target,
            user,
            |_| Ok(()),
        )?;
        let probed = prepared.plan().clone();
        let Booted::Folder(_locked) = prepared.boot(target, user, None, &Comparing::default())?
        else {
            return Ok(None);
        };
        request.machine.accel = probed.qemu.accel;
        // A machine may come back from the probe with a newer kernel than the one that was probed.
        for (kernel, probed) in request.kernels.iter_mut().zip(probed.kernels) {
            if probed.installed().is_some() {
                kernel.path = probed.path;
            }
        }
        stored_state(&folder, user).map(Some)
    }
}

/// One boot of one short test, on the same kernel and machine.
fn shortened(request: &Request, cmdline: &str) -> Request {
    Request {
        kernels: request.kernels.clone(),
        cmdlines: vec![NamedCmdline {
            name: "probe".into(),
            cmdline: cmdline.into(),
        }],
        selection: Selection {
            tests: vec!["kernel.getppid".into()],
            copies: vec![Copies::Count(1)],
            time: Span(Duration::from_millis(1)),
            cpu_list: None,
            inside: request.selection.inside,
        },
        boots: Some(1),
        seed: request.seed,
        tweaks: request.tweaks.clone(),
        machine: request.machine.clone(),
        guest: request.guest.clone(),
        ..Request::default()
    }
}

fn stored_state(folder: &Path, user: &dyn User) -> Result<State, Failure> {
    let results = load(&[Input::unnamed(folder)], user)?;
    let boots = results.variants.iter().flat_map(|variant| &variant.boots);
    let state = boots
        .map(|boot| &boot.state)
        .find(|state| !state.is_empty());
    if state.is_some_and(|state| state.get(INSIDE).is_some_and(|inside| inside == NONE)) {
        let reason = results.rows().find_map(|row| row.reason.as_ref());
        return Err(Failure::bad_input(format!(
            "this kernel skips every test, so there is nothing to bill: {}; leave out --inside, and give a new --out",
            reason.map(ToString::to_string).unwrap_or_default()
        )));
    }
    state.cloned().ok_or_else(|| {
        Failure::new(
            Exit::BootFailed,
            "the first boot failed, so it is not known which switches are on; mend it, and give a new --out",
        )
    })
}
