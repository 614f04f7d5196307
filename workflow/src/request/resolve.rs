//! Makes the plan: the defaults, and the rules of resuming, extending and repeating. No I/O.

use std::collections::HashSet;
use std::fmt::Display;

use bootbench_record::plan::extension::Progress;
use bootbench_record::plan::{self, Accel, Plan, PlannedKernel, Qemu};
use bootbench_record::size::Size;
use bootbench_record::turns::Turns;
use bootbench_record::{name, params};
use bootbench_runner::{Abilities, Host};

use super::earlier::Earlier;
use super::files::{Contents, KernelContent};
use super::wanted::{Request, USUAL_SEED, WantedKernel};
use crate::ending::Failure;
use crate::notice::{NoTurns, Notice};

/// With more guests up at once, a guest's turns lie too far apart from the baseline's.
const MOST_GUESTS: u64 = 8;
/// Linux turns huge pages off below 512 MiB of usable memory. With less than this they would come
/// and go with the selected tests, and change some counts several times over.
const EXACT_MEMORY: Size = Size { mebibytes: 1024 };
/// What QEMU needs beside its guest's memory, mostly for translated code.
const QEMU_MEBIBYTES: u64 = 256;

#[derive(Debug)]
pub struct Resolved {
    /// Nothing changes it from here on.
    pub plan: Plan,
    /// It takes the place of the folder's plan, as when the run is extended.
    pub replaces_stored: bool,
    /// The folder has a log of every planned boot. A budget may still add more.
    pub has_every_boot: bool,
    pub notices: Vec<Notice>,
}

/// `earlier` is the run that the folder holds. The request must be that run's, or extend it.
pub fn resolve(
    request: &Request,
    contents: &Contents,
    earlier: Option<&Earlier>,
    abilities: &Abilities,
) -> Result<Resolved, Failure> {
    let (file, stored) = (request.plan_file.as_ref(), earlier.map(|run| &run.plan));
    let wanted = kernels(request, stored);
    check_hashes(request, &wanted, contents)?;
    let mut plan = Plan {
        format: plan::FORMAT,
        boots: request.boots(),
        budget: request.budget,
        first_look: file.and_then(|file| file.first_look),
        seed: request.seed.unwrap_or(USUAL_SEED),
        turns: None,
        group_size: file.and_then(|file| file.group_size),
        profile: request.profile,
        sharing: request.sharing,
        shard: request.shard,
        guest_hash: contents.guest_hash.clone(),
        expect: request.expect.clone(),
        scratch: request.scratch,
        device_type: None,
        target: (file.and_then(|file| file.target.clone())).unwrap_or(abilities.planned.clone()),
        tweaks: request.tweaks.clone(),
        selection: request.selection.clone(),
        qemu: machine(request, contents, stored, abilities),
        kernels: named(&wanted, &contents.kernels),
        cmdlines: request.cmdlines.clone(),
        payloads: contents.payloads.clone(),
        commands: contents.commands.clone(),
        options: request.options.clone(),
        programs: contents.programs.clone(),
    };
    plan.check().map_err(Failure::bad_input)?;

    let (group_size, obstacle) = match abilities.host {
        Some(host) => turns(request, &plan, stored, host),
        None => (None, None),
    };
    let is_on = group_size.is_some();
    plan.turns = abilities
        .host
        .map(|_| if is_on { Turns::On } else { Turns::Off });
    plan.group_size = group_size.flatten();
    match earlier {
        Some(earlier) => going_on_from(earlier, plan),
        None => Ok(Resolved {
            plan,
            replaces_stored: false,
            has_every_boot: false,
            notices: obstacle.into_iter().map(Notice::NoTurns).collect(),
        }),
    }
}

/// The kernels to open. An installed machine may come back with a newer kernel than it ran when the
/// `stored` run began, and that run keeps its own.
pub fn kernels(request: &Request, stored: Option<&Plan>) -> Vec<WantedKernel> {
    let mut kernels = request.kernels.clone();
    for (kernel, then) in kernels
        .iter_mut()
        .zip(stored.iter().flat_map(|plan| &plan.kernels))
    {
        let is_meant = (PlannedKernel::installed_release(&kernel.path).zip(then.installed()))
            .is_some_and(|(now, then)| now.is_empty() || now == then);
        if is_meant && kernel.name.as_ref().is_none_or(|name| *name == then.name) {
            *kernel = WantedKernel {
                name: Some(then.name.clone()),
                path: then.path.clone(),
                hash: then.hash.clone(),
            };
        }
    }
    kernels
}

/// What the request says of its files without opening one. If that gives the `stored` plan, the run
/// can be reported again after its kernels and machines are gone.
pub fn stated_contents(request: &Request, stored: &Plan) -> Contents {
    let content = |WantedKernel { path, hash, .. }| KernelContent {
        path,
        hash,
        release: None,
    };
    let (file, own_guest) = (request.plan_file.as_ref(), stored.guest_hash.clone());
    Contents {
        kernels: kernels(request, Some(stored))
            .into_iter()
            .map(content)
            .collect(),
        payloads: request.payloads.clone(),
        commands: request.commands.clone(),
        programs: file.map(|file| file.programs.clone()).unwrap_or_default(),
        dtb: request.machine.dtb.clone(),
        guest_hash: match file {
            Some(file) => file.guest_hash.clone(),
            None => own_guest.filter(|_| request.guest.is_none()),
        },
        needed_memory: None,
    }
}

/// Refuses a file that no longer has the content that a plan names.
fn check_hashes(
    request: &Request,
    kernels: &[WantedKernel],
    contents: &Contents,
) -> Result<(), Failure> {
    let check = |what: &dyn Display, planned: Option<&String>, found: Option<&String>| {
        if planned.is_some() && planned != found {
            return Err(Failure::bad_input(format!(
                "{what} has changed since the plan was made; restore it, or remove its hash from a copy of the plan"
            )));
        }
        Ok(())
    };
    for (planned, found) in kernels.iter().zip(&contents.kernels) {
        check(
            &planned.path.display(),
            planned.hash.as_ref(),
            found.hash.as_ref(),
        )?;
    }
    for (planned, found) in request.payloads.iter().zip(&contents.payloads) {
        check(
            &planned.path.display(),
            planned.hash.as_ref(),
            found.hash.as_ref(),
        )?;
    }
    // What bootbench packs for a command or a shipped payload may differ between its releases.
    let is_same_release = request
        .planned_guest()
        .is_none_or(|hash| Some(hash) == contents.guest_hash.as_deref());
    let Some(file) = request.plan_file.as_ref().filter(|_| is_same_release) else {
        return Ok(());
    };
    for (planned, found) in request.commands.iter().zip(&contents.commands) {
        let what = format!("a file of --command {}", planned.name);
        check(&what, planned.hash.as_ref(), found.hash.as_ref())?;
    }
    for (name, found) in &contents.programs {
        check(
            &format!("what {name}.* needs"),
            file.programs.get(name),
            Some(found),
        )?;
    }
    Ok(())
}

fn named(wanted: &[WantedKernel], found: &[KernelContent]) -> Vec<PlannedKernel> {
    let mut taken: HashSet<_> = wanted
        .iter()
        .filter_map(|kernel| kernel.name.clone())
        .collect();
    let mut unused_name = |content: &KernelContent| {
        let file_name = content
            .path
            .file_name()
            .unwrap_or_default()
            .to_string_lossy();
        let usual = name::sanitise(content.release.as_deref().unwrap_or(&file_name));
        // A patched and an unpatched build often share a release.
        let numbered = (2..).map(|count| format!("{usual}-{count}"));
        let mut candidates = [usual.clone()].into_iter().chain(numbered);
        candidates
            .find(|name| taken.insert(name.clone()))
            .unwrap_or_default()
    };
    let planned = |(wanted, content): (&WantedKernel, &KernelContent)| PlannedKernel {
        name: wanted.name.clone().unwrap_or_else(|| unused_name(content)),
        path: content.path.clone(),
        hash: content.hash.clone(),
    };
    wanted.iter().zip(found).map(planned).collect()
}

fn machine(
    request: &Request,
    contents: &Contents,
    stored: Option<&Plan>,
    abilities: &Abilities,
) -> Qemu {
    let (wanted, usual) = (&request.machine, Qemu::default());
    let accel = match (abilities.host, stored) {
        // A target that cannot count refuses this itself.
        _ if request.is_exact() => Some(Accel::Icount),
        (None, _) => None,
        // `auto` keeps to its first choice, so that a run never mixes accelerators.
        (Some(_), Some(stored)) => wanted
            .accel
            .or(stored.qemu.accel.filter(|_| !stored.is_exact())),
        (Some(host), None) => {
            wanted
                .accel
                .or(Some(if host.has_kvm { Accel::Kvm } else { Accel::Tcg }))
        }
    };
    if !abilities.is_virtual {
        return Qemu { accel, ..usual };
    }
    let least = if request.is_exact() {
        EXACT_MEMORY
    } else {
        usual.memory
    };
    let ample = least.max(contents.needed_memory.unwrap_or(least));
    Qemu {
        accel,
        cpu: wanted.cpu.clone(),
        machine: wanted.kind.clone(),
        dtb: contents.dtb.clone(),
        edition: None,
        smp: wanted.smp.unwrap_or(usual.smp),
        memory: wanted.memory.unwrap_or(ample),
    }
}

/// If the guests take turns, the most that are up together, where that is fewer than all. And if
/// they were to take turns and cannot, why.
fn turns(
    request: &Request,
    plan: &Plan,
    stored: Option<&Plan>,
    host: Host,
) -> (Option<Option<u32>>, Option<NoTurns>) {
    let is_auto = request.turns == Some(Turns::Auto);
    let is_wanted = (is_auto || request.turns == Some(Turns::On)) && !plan.is_exact();
    let needed = u64::from(plan.qemu.memory.mebibytes) + QEMU_MEBIBYTES;
    let fitting =
        (host.free_mebibytes).map_or(MOST_GUESTS, |free| (free / needed).min(MOST_GUESTS));
    let variants = plan.variants().len() as u64;
    let obstacle = if host.jobs > 1 {
        Some(NoTurns::SideBySide)
    } else if selects_its_own_tests(plan) {
        Some(NoTurns::VariantChoosesTests)
    } else if is_auto && fitting < variants.min(2) {
        Some(NoTurns::TooLittleMemory)
    } else {
        None
    };
    let is_on = is_wanted && obstacle.is_none();
    // A resumed run keeps its groups, whatever memory is free now.
    if let Some(stored) = stored.filter(|stored| is_auto || is_on == stored.takes_turns()) {
        return (stored.takes_turns().then_some(stored.group_size), None);
    }
    let group = u32::try_from(fitting.max(2))
        .ok()
        .filter(|&group| u64::from(group) < variants);
    (
        is_on.then_some(plan.group_size.or(group)),
        obstacle.filter(|_| is_wanted),
    )
}

/// Checkpoints are matched by position, so all guests that take turns must run the same tests.
fn selects_its_own_tests(plan: &Plan) -> bool {
    let mut own = (plan.cmdlines.iter()).flat_map(|variant| params::own(&variant.cmdline));
    own.any(|(key, _)| key == "tests" || key == "copies")
}

/// Resumes the earlier run, extends it, or gives up the unmade part of its extension.
fn going_on_from(earlier: &Earlier, mut plan: Plan) -> Result<Resolved, Failure> {
    let stored = &earlier.plan;
    let progress = Progress {
        has_every_boot: earlier.has_every_boot_of(stored),
        began_with_budget: earlier.began_with_budget,
    };
    let kept = stored.cut_back_to(&plan, progress);
    if kept != *stored {
        plan.first_look = kept.first_look;
    }
    plan.continue_from(&kept);
    // Only a finished run can be extended.
    let allowed = if earlier.has_every_boot_of(&kept) {
        kept.extended_to(&plan)
    } else {
        kept
    };
    let changed = allowed.differences(&plan);
    if !changed.is_empty() {
        return Err(Failure::bad_input(format!(
            "{} holds a run of another plan (changed: {}); repeat its command to resume it, or give a new --out",
            earlier.folder.root().display(),
            changed.join(", ")
        )));
    }
    // A job template can be mended until it works, and the plan names the last.
    let has_new_template = earlier.logs.is_some() && stored.target != plan.target;
    let given_up = (stored.boots > plan.boots).then_some(stored.boots);
    Ok(Resolved {
        replaces_stored: allowed != *stored || has_new_template,
        has_every_boot: earlier.has_every_boot_of(&plan),
        notices: given_up
            .into_iter()
            .map(|boots| Notice::ExtensionGivenUp { boots })
            .collect(),
        // It has no effect, but is part of the id that the earlier boots bear.
        plan: Plan {
            qemu: Qemu {
                edition: stored.qemu.edition,
                ..plan.qemu
            },
            ..plan
        },
    })
}
