//! A guest is the machine that was asked for, in the state of a running system, or the report says otherwise.
#![cfg(test)]

mod support;

use std::fs;
use std::os::unix::fs::PermissionsExt;

use bootbench_image::{Arch, GuestProgram};
use support::{GUEST, Place, Ran};

fn run(place: &Place, options: &str) -> Ran {
    place.run(&Vec::from_iter(options.split_whitespace()))
}

#[test]
#[ignore = "slow: counts on two CPU models"]
fn creating_a_file_costs_the_same_with_and_without_rdrand() {
    let count = |cpu: &str| {
        let place = Place::new();
        let mut command = place.command(support::BOOTBENCH);
        command.args(["run", "--kernel", &support::quick_kernel(), "--out", "out"]);
        command.args([
            "--accel",
            "icount",
            "--tests",
            "bonnie.seq_create",
            "--cpu",
            cpu,
        ]);
        command.args(["--variant", "k:", "--expect", "k:random.seeded=yes"]);
        Ran::from(command.output().unwrap()).expect(0);
        let rows = place
            .bootbench(&["collect", "out", "--format", "csv"])
            .rows();
        rows[0]["value"].parse::<f64>().unwrap()
    };
    let ratio = count("Nehalem") / count("Nehalem,+rdrand");
    assert!((0.98..1.02).contains(&ratio), "{ratio}");
}

#[test]
fn a_module_gets_its_boot_parameters_and_a_blacklist_keeps_it_out() {
    let place = Place::new();
    // The program reads what the driver really has.
    let payload = "format = 1\nname = 'disk'\nneeds = ['grep']\n[[step]]\nname = 'depth'\n\
        run = 'grep -qx 17 /sys/module/virtio_blk/parameters/queue_depth'\n";
    place.write("disk.toml", payload);
    let options = "--scratch ext4:128M --payload disk.toml --tests disk.* --time 20ms --boots 1 --turns off \
        --variant given:virtio-blk.queue_depth=17 --expect given:module.parameters=virtio_blk.queue_depth=17";
    run(&place, options).expect(0);

    let options = "--scratch ext4:128M --boots 1 --variant none:modprobe.blacklist=virtio_blk";
    run(&Place::new(), options).expect(3).saying("scratch");
}

#[test]
fn the_report_says_what_the_machine_lacked() {
    // Without its interrupt controller a kernel finds one CPU, as one built for one would.
    let options =
        "--cpu Icelake-Server --smp 2 --boots 1 --turns off --variant one:nolapic chosen:nr_cpus=1";
    let ran = run(&Place::new(), options).expect(0);
    let report = ran.stdout.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(
        report.contains("The kernel of one found only 1 CPU of the machine's 2"),
        "{report}"
    );
    ran.saying("QEMU could not give these features of the CPU Intel Xeon Processor (Icelake)");
}

#[test]
fn another_qemu_can_be_named() {
    let place = Place::new();
    let script = "#!/bin/sh\n[ $1 != --version ] || exec echo QEMU 6.2.0 of my own\nexec qemu-system-x86_64 \"$@\"";
    fs::set_permissions(
        place.write("my qemu", script),
        fs::Permissions::from_mode(0o755),
    )
    .unwrap();
    let mut command = place.run_command(&["--boots", "1"]);
    Ran::from(command.env("BOOTBENCH_QEMU", "./my qemu").output().unwrap()).expect(0);
    let rows = place
        .bootbench(&["collect", "out", "--format", "csv"])
        .rows();
    assert_eq!(rows[0]["emulator"], "QEMU 6.2.0 of my own");
}

#[test]
fn a_guest_program_for_x86_64_v3_gets_a_cpu_that_runs_it() {
    let (place, arch) = (Place::new(), Arch::named("x86_64").unwrap());
    let cpu_for = |program| {
        GuestProgram::open(program, arch)
            .unwrap()
            .emulated_cpu(arch)
    };
    assert_eq!(cpu_for(GUEST.as_ref()), "Nehalem");

    let mark = bootbench_record::orders::GUEST_MARK;
    place.write(
        "v3.c",
        format!("const char mark[] = \"{mark}\"; void _start(void) {{}}"),
    );
    let mut build = place.command("gcc");
    build.args([
        "-static",
        "-nostdlib",
        "-Wl,-z,x86-64-v3",
        "v3.c",
        "-o",
        "v3",
    ]);
    Ran::from(build.output().unwrap()).expect(0);
    let program = place.path("v3");
    assert!(cpu_for(&program).starts_with("Nehalem,+xsave,+avx,+avx2"));
}
