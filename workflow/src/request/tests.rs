//! What `resolve` makes of what the host can do. Resuming and extending are tested with whole runs.

use bootbench_record::plan::{Accel, Plan, Qemu};
use bootbench_record::turns::Turns;
use bootbench_runner::{Abilities, Host};

use super::files::{Contents, KernelContent};
use super::resolve::{Resolved, resolve};
use super::wanted::{Request, WantedKernel};
use crate::notice::{NoTurns, Notice};

fn request(kernels: usize) -> Request {
    Request {
        kernels: vec![WantedKernel::default(); kernels],
        turns: Some(Turns::Auto),
        ..Request::default()
    }
}

fn on_host(jobs: usize, free_mebibytes: u64) -> Abilities {
    Abilities {
        is_virtual: true,
        host: Some(Host {
            jobs,
            free_mebibytes: Some(free_mebibytes),
            has_kvm: true,
        }),
        ..Abilities::default()
    }
}

/// The tests need 1 GiB, and every kernel is a build of Linux 6.1.
fn resolved(request: &Request, abilities: &Abilities) -> Resolved {
    let kernel = KernelContent {
        release: Some("6.1".into()),
        ..KernelContent::default()
    };
    let contents = Contents {
        kernels: vec![kernel; request.kernels.len()],
        needed_memory: "1G".parse().ok(),
        ..Contents::default()
    };
    resolve(request, &contents, None, abilities).expect("a plan")
}

#[test]
fn kernels_of_one_release_get_names_that_no_other_has() {
    let mut request = request(3);
    request.kernels[2].name = Some("6.1-2".into());
    let plan = resolved(&request, &on_host(1, 8000)).plan;
    let names: Vec<_> = plan.kernels.iter().map(|kernel| &kernel.name).collect();
    assert_eq!(names, ["6.1", "6.1-3", "6.1-2"]);
}

#[test]
fn as_many_guests_take_turns_as_fit_in_memory() {
    for (jobs, free, turns, group_size, obstacle) in [
        (1, 8000, Turns::On, None, None),
        (1, 4000, Turns::On, Some(3), None),
        (1, 2000, Turns::Off, None, Some(NoTurns::TooLittleMemory)),
        (2, 8000, Turns::Off, None, Some(NoTurns::SideBySide)),
    ] {
        let Resolved { plan, notices, .. } = resolved(&request(4), &on_host(jobs, free));
        assert_eq!((plan.turns, plan.group_size), (Some(turns), group_size));
        assert_eq!(notices, Vec::from_iter(obstacle.map(Notice::NoTurns)));
    }
}

#[test]
fn counts_take_one_boot_and_no_turns_and_say_nothing_of_it() {
    let mut request = request(2);
    request.machine.accel = Some(Accel::Icount);
    let Resolved { plan, notices, .. } = resolved(&request, &on_host(2, 8000));
    assert_eq!(
        (plan.boots, plan.takes_turns(), notices.len()),
        (1, false, 0)
    );
}

#[test]
fn memory_follows_the_tests_unless_the_user_sets_it() {
    let (mut request, host) = (request(1), on_host(1, 8000));
    assert_eq!(resolved(&request, &host).plan.qemu.memory.mebibytes, 1024);
    request.machine.memory = "256M".parse().ok();
    assert_eq!(resolved(&request, &host).plan.qemu.memory.mebibytes, 256);
}

#[test]
fn an_exact_guest_has_huge_pages_whatever_its_tests() {
    let mut request = request(1);
    request.machine.accel = Some(Accel::Icount);
    let contents = Contents {
        kernels: vec![KernelContent {
            release: Some("6.1".into()),
            ..KernelContent::default()
        }],
        ..Contents::default()
    };
    let resolved = resolve(&request, &contents, None, &on_host(1, 8000)).unwrap();
    assert_eq!(resolved.plan.qemu.memory.mebibytes, 1024);
}

#[test]
fn a_lab_chooses_its_accelerator_and_a_real_machine_has_no_settings() {
    let mut request = request(2);
    (request.machine.accel, request.machine.smp) = (Some(Accel::Tcg), Some(4));
    let lab = Abilities {
        is_virtual: true,
        ..Abilities::default()
    };
    let Plan { qemu, turns, .. } = resolved(&request, &lab).plan;
    assert_eq!((qemu.accel, qemu.smp, turns), (None, 4, None));
    assert_eq!(
        resolved(&request, &Abilities::default()).plan.qemu,
        Qemu::default()
    );
}
