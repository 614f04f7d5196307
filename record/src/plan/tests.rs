use super::*;

const TEXT: &str = r#"
    format = 1
    boots = 6
    expect = ["on:pti=on"]
    measure = { tests = ["quick"], copies = [1, "all"] }
    kernel = [{ name = "k", path = "vmlinuz" }]
    variant = [{ name = "off", cmdline = "nopti" }, { name = "on", cmdline = "pti=on" }]
"#;

pub(crate) fn example() -> Plan {
    Plan::from_toml(TEXT).unwrap()
}

fn refusal(from: &str, to: &str) -> String {
    Plan::from_toml(&TEXT.replace(from, to))
        .unwrap_err()
        .to_string()
}

#[test]
fn a_plan_reads_back_as_stored() {
    assert_eq!(
        Plan::from_toml(&example().to_toml().unwrap()).unwrap(),
        example()
    );
}

#[test]
fn refusals_name_the_cause() {
    assert!(refusal("format = 1", "format = 2\nnovel = 1").contains("upgrade"));
    assert!(refusal("boots = 6", "boots = 6\nbots = 1").contains("bots"));
    assert!(refusal("\"off\"", "\"on\"").contains("two variants"));
    assert!(refusal("on:pti", "of:pti").contains("names no variant"));
    assert!(refusal("on:pti", "on:kpti").contains("names no key"));
}

#[test]
fn a_plan_that_would_fill_the_memory_is_refused() {
    let mut plan = example();
    plan.cmdlines = vec![plan.cmdlines[0].clone(); 501];
    assert!(plan.check().unwrap_err().to_string().contains("split it"));
}

#[test]
fn shards_and_moved_files_share_an_id() {
    let mut other = example();
    other.shard = "2/3".parse().ok();
    other.kernels[0].path = "elsewhere".into();
    assert_eq!(other.id(), example().id());
    other.boots += 1;
    assert_ne!(other.id(), example().id());
}

#[test]
fn a_device_type_alone_is_a_lab_with_the_id_that_its_logs_carry() {
    let plan = Plan::from_toml(&format!("device_type = 'qemu'{TEXT}")).unwrap();
    assert_eq!(plan.lab().unwrap().device_type, "qemu");
    assert_eq!(plan.id(), "1690bc2f4d5b");
    assert_eq!(plan.differences(&example()), ["target or LAVA device type"]);
    let stored = plan.to_toml().unwrap();
    assert!(stored.contains("[target.lava]"), "{stored}");
    assert_eq!(Plan::from_toml(&stored).unwrap(), plan);
    assert!(refusal("boots = 6", "boots = 6\ntarget = 'host'").contains("qemu"));
}

#[test]
fn tweaks_are_part_of_the_plan() {
    let plan = Plan::from_toml(&format!("tweaks.turbo = 'off'{TEXT}")).unwrap();
    assert_eq!(plan.differences(&example()), ["tweaks"]);
    assert_ne!(plan.id(), example().id());
    assert!(refusal("boots = 6", "boots = 6\ntweaks.turbo = 'of'").contains("on, off and keep"));
}
