//! What servers have, and a PC does not.

use std::fs;
use std::io::Read;

use flate2::read::GzDecoder;

use crate::rig::*;
use crate::support::{Place, kernel, repository};

#[test]
#[ignore = "slow: boots a stick through a RAID controller"]
fn a_server_reports_on_its_second_port_and_saves_through_its_raid_controller() {
    let place = Place::new();
    // The state names a blacklisted module only if the guest was about to load it.
    let variant = "slow:nopti bootbench.governor=powersave module_blacklist=cpufreq_powersave";
    let options = [
        "--bus",
        "scsi",
        "--console",
        "ttyS1",
        "--boots",
        "1",
        "--variant",
        variant,
    ];
    disk(&place, STICK, &options).expect(0);
    let hardware = "-device megasas -device scsi-hd,drive=stick,bootindex=0 \
        -chardev file,id=second,path=second.log -device isa-serial,index=1,chardev=second";
    run_to_power_off(&place, &[hardware]);
    let boot = &contents(&place).boots[0];
    assert_eq!(boot.failure(), None);
    assert_eq!(
        boot.state()["module.parameters"],
        "module_blacklist=cpufreq_powersave"
    );
    let logged = place.bootbench(&["collect", "second.log", "--format", "csv"]);
    assert_eq!(logged.expect(0).rows()[0]["status"], "ok");
}

#[test]
fn an_initramfs_holds_the_drivers_of_servers_and_clouds_behind_its_microcode() {
    let place = Place::new();
    place.write("amd.bin", b"DMA\0 and so on");
    let options = [
        "initramfs",
        "--kernel",
        &kernel(),
        "--microcode",
        "amd.bin",
        "--out",
        "out",
    ];
    place.bootbench(&options).expect(0);
    let bytes = fs::read(place.path("out")).unwrap();
    let gzip = bytes.windows(2).position(|magic| magic == b"\x1f\x8b");
    let (early, packed) = bytes.split_at(gzip.unwrap());
    let early = String::from_utf8_lossy(early);
    assert!(early.starts_with("070701") && early.contains("microcode/AuthenticAMD.bin"));
    let mut archive = Vec::new();
    GzDecoder::new(packed).read_to_end(&mut archive).unwrap();
    let archive = String::from_utf8_lossy(&archive);
    let drivers =
        "megaraid_sas mpt3sas mpi3mr smartpqi hpsa hv_vmbus hv_storvsc vmw_pvscsi xen_blkfront";
    for driver in drivers.split(' ') {
        let ordered = format!(r#""name":"{driver}","purpose":"Storage","aliases":[""#);
        assert!(archive.contains(&ordered), "{driver}");
    }
}

#[test]
fn a_published_plan_becomes_a_disk() {
    let place = Place::new();
    fs::copy(
        repository().join("examples/centos6-pti.toml"),
        place.path("plan.toml"),
    )
    .unwrap();
    fs::create_dir(place.path("kernels")).unwrap();
    for release in ["696", "696.18.7"] {
        let link = place.path(&format!("kernels/kernel-2.6.32-{release}.el6.x86_64.rpm"));
        std::os::unix::fs::symlink(kernel(), link).unwrap();
    }
    let built = place.bootbench(&["disk", "plan.toml", "--out", STICK]);
    built.expect(0).saying("boots: 20, tests: 13");
}
