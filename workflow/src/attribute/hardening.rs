//! Which of the switches of hardening and accounting are billed.

use bootbench_record::inside::Inside;
use bootbench_record::params;
use bootbench_record::state::{CMDLINE_UNKNOWN, CMDLINE_UNUSED, LSM, State};
use bootbench_record::switches::hardening::{self, KMEM, ON, SWITCHES};
use bootbench_source::Config;

use super::variants::{Switch, Switches};

/// The security modules that start whatever `lsm=` says. Lockdown does where it matters.
const FIXED_MODULES: [&str; 5] = ["capability", "evm", "ima", "integrity", "lockdown"];
/// Of these, only the first in the list starts.
const EXCLUSIVE_MODULES: [&str; 3] = ["apparmor", "selinux", "smack"];
/// More than any kernel has that can be active together.
const MOST_MODULES: usize = 10;

pub const MOST: usize = SWITCHES.len() + MOST_MODULES;

/// With every one that can be turned on, to see which are.
pub fn to_probe() -> Switches {
    choose(|switch| switch.on.is_some())
}

/// Those that the probe found on, or may have.
pub fn found_in(state: &State) -> Switches {
    let is_taken = |word: &str| {
        let untaken = [CMDLINE_UNKNOWN, CMDLINE_UNUSED].map(|key| state.get(key));
        !(untaken.into_iter().flatten())
            .any(|words| params::words(words).iter().any(|own| own == word))
    };
    let mut switches = choose(|switch| match state.get(switch.key) {
        Some(found) => found == ON,
        None => switch.on.is_some_and(is_taken),
    });
    let modules = state.get(LSM).map(|list| Vec::from_iter(list.split(',')));
    add_modules(&mut switches, &modules.unwrap_or_default());
    switches
}

/// For a machine that cannot be looked at first. Without the kernel's `config`, the security modules
/// are billed together.
pub fn unprobed(config: Option<&str>, inside: Inside) -> Switches {
    let mut switches = choose(|switch| *switch != KMEM || inside != Inside::Bare);
    match config.and_then(|text| Config::parse(text).ok()) {
        Some(config) => add_modules(&mut switches, &configured_modules(&config)),
        None => switches.add(Switch {
            name: hardening::LSM.into(),
            on: "",
            off: only(&[]),
        }),
    }
    switches
}

fn choose(is_billed: impl Fn(&hardening::Switch) -> bool) -> Switches {
    let mut switches = Switches::default();
    for switch in SWITCHES {
        match is_billed(switch) {
            true => switches.add(Switch {
                name: switch.name.into(),
                on: switch.on.unwrap_or_default(),
                off: switch.off.into(),
            }),
            false => switches.unbilled.extend(switch.on),
        }
    }
    switches
}

/// Each is turned off by a list of the others. `apparmor=0` would let SELinux start in its place.
fn add_modules(switches: &mut Switches, active: &[&str]) {
    let (fixed, others): (Vec<_>, Vec<_>) =
        (active.iter().copied()).partition(|module| FIXED_MODULES.contains(module));
    for &module in &others {
        let rest = active.iter().copied().filter(|&other| other != module);
        switches.billed.push(Switch {
            name: module.into(),
            on: "",
            off: only(&Vec::from_iter(rest)),
        });
    }
    switches
        .all_off
        .extend((!others.is_empty()).then(|| only(&fixed)));
}

/// The word that starts these modules alone. An empty list would be no list.
fn only(modules: &[&str]) -> String {
    let list = if modules.is_empty() {
        &FIXED_MODULES[..1]
    } else {
        modules
    };
    format!("{}={}", hardening::LSM, list.join(","))
}

fn configured_modules(config: &Config) -> Vec<&str> {
    let is_built_in = |module: &&str| {
        let name = module.to_uppercase();
        let options = [format!("SECURITY_{name}"), format!("{name}_LSM")];
        FIXED_MODULES.contains(module) || options.iter().any(|option| config.is_built_in(option))
    };
    let list = config.get("LSM").unwrap_or_default().trim_matches('"');
    let mut modules = Vec::from_iter(list.split(',').filter(is_built_in));
    let first = (modules.iter().copied()).find(|module| EXCLUSIVE_MODULES.contains(module));
    modules.retain(|&module| !EXCLUSIVE_MODULES.contains(&module) || Some(module) == first);
    modules
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cmdline(switches: &Switches, common: &str, name: &str) -> Option<String> {
        let mut variants = switches.variants(common).into_iter();
        Some(variants.find(|variant| variant.name == name)?.cmdline)
    }

    #[test]
    fn what_is_on_or_cannot_be_seen_is_billed() {
        let state: State = [
            ("init_on_alloc", "on"),
            ("init_on_free", "on"),
            ("page_alloc.shuffle", "on"),
            ("slab_nomerge", "off"),
            ("psi", "off"),
            ("cgroup.kmem", "off"),
            ("schedstats", "on"),
            ("delayacct", "off"),
            ("lsm", "lockdown,capability,yama,apparmor,ima"),
            (
                "cmdline.unknown",
                "page_table_check=on audit=1 randomize_kstack_offset=on",
            ),
            ("cmdline.unused", "kfence.sample_interval=100"),
        ]
        .map(|(key, value)| (key.into(), value.into()))
        .into();
        let switches = found_in(&state);
        let names = Vec::from_iter(switches.billed.iter().map(|switch| switch.name.as_str()));
        assert_eq!(
            names.join(" "),
            "init_on_alloc init_on_free hardened_usercopy page_alloc.shuffle schedstats yama apparmor"
        );
        let line = |name| cmdline(&switches, "nosmt page_alloc.shuffle=1 -- late", name).unwrap();
        assert!(line("default").starts_with("nosmt init_on_alloc=1 init_on_free=1 "));
        assert!(line("no-apparmor").ends_with(" lsm=lockdown,capability,yama,ima -- late"));
        assert!(line("all-off").ends_with("=disable lsm=lockdown,capability,ima -- late"));
        for name in ["no-page_alloc.shuffle", "all-off"] {
            assert!(line(name).contains("shuffle=0") && !line(name).contains("shuffle=1"));
        }
    }

    #[test]
    fn a_sticks_modules_come_from_the_configuration() {
        let config = "CONFIG_LSM=\"lockdown,yama,loadpin,apparmor,selinux,bpf\"\nCONFIG_BPF_LSM=y\n\
             CONFIG_SECURITY_YAMA=y\nCONFIG_SECURITY_APPARMOR=y\nCONFIG_SECURITY_SELINUX=y\n";
        let switches = unprobed(Some(config), Inside::Bare);
        assert!(
            cmdline(&switches, "", "no-apparmor")
                .unwrap()
                .ends_with(" lsm=lockdown,yama,bpf")
        );
        for name in ["no-selinux", "no-loadpin", "no-lsm", "no-cgroup.memory"] {
            assert_eq!(cmdline(&switches, "", name), None);
        }
        let switches = unprobed(None, Inside::Service);
        assert!(
            cmdline(&switches, "", "no-lsm")
                .unwrap()
                .ends_with(" lsm=capability")
        );
        assert!(cmdline(&switches, "", "no-cgroup.memory").is_some());
    }
}
