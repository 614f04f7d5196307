//! Which target the options name, and what they take from a plan's file.

use std::collections::BTreeMap;
use std::fs;

use bootbench_record::plan::Target as PlannedTarget;
use bootbench_workflow::request::Request;
use bootbench_workflow::targets::{Address, MachineAccess, WantedLab, WantedTarget};

use crate::bench::*;

fn on(addresses: Vec<Address>, lab: Option<WantedLab>) -> WantedTarget {
    WantedTarget {
        machines: MachineAccess {
            addresses,
            inputs: Vec::new(),
            tell: |_| {},
            health_checks_suspended: false,
        },
        tweaks: BTreeMap::new(),
        lab,
        timeout: None,
        jobs: 1,
    }
}

fn lab(device_type: Option<&str>, serve: &str) -> WantedTarget {
    let lab = WantedLab {
        url: "http://127.0.0.1:1".into(),
        device_type: device_type.map(String::from),
        job_template: None,
        token_file: None,
        serve: serve.parse().ok(),
        files_url: None,
        hands_over: true,
        should_cancel: |_| false,
    };
    on(Vec::new(), Some(lab))
}

#[test]
fn a_machine_boots_its_running_kernel_and_alone_takes_tweaks() {
    let tweaks = BTreeMap::from([("smt".into(), "off".into())]);
    let tweaked = |addresses| WantedTarget {
        tweaks: tweaks.clone(),
        ..on(addresses, None)
    };
    let mut request = Request::default();
    assert!(
        refusal(tweaked(Vec::new()).open(&mut request)).contains("--no-smt is for a real machine")
    );

    let target = tweaked(vec![Address::Here]).open(&mut request).unwrap();
    assert_eq!(target.abilities().planned, PlannedTarget::Installed);
    assert_eq!((request.kernels.len(), &request.tweaks), (1, &tweaks));
}

#[test]
fn a_lab_needs_a_device_type_and_an_address_that_its_workers_can_reach() {
    let opened = |wanted: WantedTarget| wanted.open(&mut Request::default());
    assert!(refusal(opened(lab(None, "127.0.0.1:80"))).contains("--device-type"));
    for serve in ["", "0.0.0.0:80", "127.0.0.1:0"] {
        assert!(
            refusal(opened(lab(Some("qemu"), serve))).contains("--files-url"),
            "{serve}"
        );
    }
}

#[test]
fn a_plan_keeps_its_lab_until_an_option_names_another_place() {
    let bench = Bench::new();
    let plan =
        "format = 1\nboots = 1\nkernel = [{name = 'k', path = 'kernel'}]\ndevice_type = 'board'";
    fs::write(bench.path("plan.toml"), plan).unwrap();
    let mut request = Request::read(&bench.path("plan.toml")).unwrap();
    request.guest = Some(bench.path("guest"));
    for (given, expected) in [(None, "board"), (Some("other"), "other")] {
        let target = lab(given, "127.0.0.1:80")
            .open(&mut request.clone())
            .unwrap();
        assert_eq!(
            target.abilities().planned.lab().unwrap().device_type,
            expected
        );
    }

    assert!(refusal(bench.run(&request, "out")).contains("add --lava"));
    request.choose_accelerator(None);
    bench.run(&request, "out").unwrap();
    assert_eq!(bench.plan("out").target, PlannedTarget::Qemu);
}
