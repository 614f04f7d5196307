//! Whether a new run takes turns, and how many guests are up at once.

use bootbench_record::params;
use bootbench_record::plan::Plan;
use bootbench_record::turns::Turns;

use crate::event::Observer;
use crate::experiment::Experiment;

/// With more, a guest's turns lie too far apart from the baseline's.
const MOST_GUESTS: u64 = 8;
/// What QEMU needs beside its guest's memory, mostly for translated code.
const QEMU_MEBIBYTES: u64 = 256;

/// Replaces `auto`, and an `on` that cannot be had.
pub fn choose_turns(experiment: &mut Experiment, jobs: usize, observer: Observer) {
    let plan = &mut experiment.plan;
    if !plan.takes_turns() && plan.turns != Some(Turns::Auto) {
        return;
    }
    let needed = u64::from(plan.qemu.memory.mebibytes) + QEMU_MEBIBYTES;
    let fitting =
        available_mebibytes().map_or(MOST_GUESTS, |free| (free / needed).min(MOST_GUESTS));
    let variants = plan.variants().len() as u64;
    let obstacle = if jobs > 1 {
        Some("--jobs runs boots side by side")
    } else if !experiment.guest.takes_turns() {
        Some("the guest program is too old for them")
    } else if selects_its_own_tests(plan) {
        Some("a variant chooses its own tests or copies")
    } else if fitting < variants.min(2) && plan.turns == Some(Turns::Auto) {
        Some("the guests do not fit in this host's memory together; lower --memory")
    } else {
        None
    };
    if let Some(obstacle) = obstacle.filter(|_| !plan.is_exact()) {
        observer.notice(&format!("the guests take no turns, because {obstacle}"));
    }
    let is_on = obstacle.is_none() && !plan.is_exact();
    plan.turns = Some(if is_on { Turns::On } else { Turns::Off });
    let group = u32::try_from(fitting.max(2))
        .ok()
        .filter(|&group| u64::from(group) < variants);
    plan.group_size = plan.group_size.or(group).filter(|_| is_on);
}

/// Guests find each other by the numbers of their jobs.
fn selects_its_own_tests(plan: &Plan) -> bool {
    let mut own = (plan.cmdlines.iter()).flat_map(|variant| params::own(&variant.cmdline));
    own.any(|(key, _)| key == "tests" || key == "copies")
}

/// In a container, its limit counts too.
fn available_mebibytes() -> Option<u64> {
    let number = |text: &str| text.split_whitespace().next()?.parse::<u64>().ok();
    let memory = std::fs::read_to_string("/proc/meminfo").ok()?;
    let free = number(memory.split_once("MemAvailable:")?.1)? >> 10;
    let limit = std::fs::read_to_string("/sys/fs/cgroup/memory.max").unwrap_or_default();
    Some(number(&limit).map_or(free, |bytes| free.min(bytes >> 20)))
}
