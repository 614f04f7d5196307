//! Quietens a real machine, and records what came of each step.

use std::path::{Path, PathBuf};
use std::{fs, io};

use bootbench_record::cpu_list::CpuList;
use bootbench_record::state::{READING, State, TWEAK};
use bootbench_record::tweaks::Tweaks;

use crate::files;
use crate::state::cpus;

const KEPT: &str = "kept";
pub const UNAVAILABLE: &str = "unavailable";

const CPUS: &str = "sys/devices/system/cpu";
/// Polling, C1 and WFI wake within this many microseconds. Slower states count as deep.
const SHALLOW_LATENCY: u32 = 2;

/// The outcomes, and a note on each step that failed, or that a user asked for in vain.
pub fn apply(tweaks: &Tweaks, chosen: Option<&CpuList>) -> (State, Vec<String>) {
    Machine::at(Path::new("/")).apply(tweaks, || {
        let chosen = chosen.cloned().unwrap_or_default().0;
        let mut others = bootbench_suite::allowed_cpus().unwrap_or_default();
        others.retain(|cpu| !chosen.contains(cpu));
        chosen.into_iter().chain(others).collect()
    })
}

struct Machine<'a> {
    root: &'a Path,
    state: State,
    notes: Vec<String>,
}

impl<'a> Machine<'a> {
    fn at(root: &'a Path) -> Self {
        Self {
            root,
            state: State::new(),
            notes: Vec::new(),
        }
    }

    fn apply(mut self, tweaks: &Tweaks, usable: impl Fn() -> Vec<usize>) -> (State, Vec<String>) {
        let word = |on| if on { "on" } else { "off" };
        // SMT comes first, because it decides which CPUs the others concern.
        self.step("smt", tweaks.smt.map(|on| (word(on), self.smt(word(on)))));
        self.step("turbo", tweaks.turbo.map(|on| (word(on), self.turbo(on))));
        self.step("idle", tweaks.idle.map(|on| (word(on), self.idle(on))));
        let governor = tweaks.governor.as_deref();
        self.step("governor", governor.map(|name| (name, self.governor(name))));
        let moved = tweaks
            .move_irqs
            .then(|| ("moved", self.move_irqs(&usable())));
        self.step("irqs", moved);
        (self.state, self.notes)
    }

    /// `tried` holds what was wanted, and whether the machine has such a setting.
    fn step(&mut self, name: &str, tried: Option<(&str, io::Result<bool>)>) {
        let outcome = match &tried {
            None => KEPT.into(),
            Some((wanted, Ok(true))) => wanted.to_string(),
            Some((_, Ok(false))) => UNAVAILABLE.into(),
            Some((_, Err(error))) => format!("failed: {error}"),
        };
        let is_default = matches!(tried, Some(("performance" | "moved", Ok(_))));
        if let Some((wanted, _)) = tried.filter(|(wanted, _)| *wanted != outcome && !is_default) {
            self.notes.push(format!(
                "{name}={wanted} did not take effect ({outcome}); try the firmware's settings"
            ));
        }
        self.state.insert(format!("{TWEAK}{name}"), outcome);
    }

    fn smt(&self, wanted: &str) -> io::Result<bool> {
        let control = self.root.join(CPUS).join("smt/control");
        match files::text(&control).as_deref() {
            Some("forceoff") if wanted == "off" => Ok(true),
            None | Some("notsupported" | "notimplemented") => Ok(false),
            _ => set([control], wanted),
        }
    }

    fn turbo(&self, on: bool) -> io::Result<bool> {
        let cpus = self.root.join(CPUS);
        Ok(set([cpus.join("intel_pstate/no_turbo")], digit(!on))?
            || set([cpus.join("cpufreq/boost")], digit(on))?
            || set(self.of_each_cpu("cpufreq/boost"), digit(on))?)
    }

    fn idle(&self, on: bool) -> io::Result<bool> {
        let states = self.of_each_cpu("cpuidle").flat_map(files::paths);
        let deep = states.filter(|state| {
            let latency = files::text(state.join("latency")).and_then(|text| text.parse().ok());
            latency.is_some_and(|latency: u32| latency > SHALLOW_LATENCY)
        });
        set(deep.map(|state| state.join("disable")), digit(!on))
    }

    fn governor(&self, name: &str) -> io::Result<bool> {
        set(self.of_each_cpu("cpufreq/scaling_governor"), name)
    }

    /// Tests fill the CPUs from the first on, so interrupts go to the last.
    fn move_irqs(&mut self, usable: &[usize]) -> io::Result<bool> {
        let [_, .., last] = *usable else {
            return Ok(false);
        };
        let mask = format!("{:x}{}", 1u32 << (last % 32), ",00000000".repeat(last / 32));
        let folder = self.root.join("proc/irq");
        let masks = files::paths(folder.clone()).map(|irq| irq.join("smp_affinity"));
        let masks: Vec<_> = masks.filter(|path| path.exists()).collect();
        // The kernel refuses for timers and for queues that belong to one CPU.
        let moved = masks
            .iter()
            .filter(|path| fs::write(path, &mask).is_ok())
            .count();
        self.state.insert(
            format!("{READING}irqs_moved"),
            format!("{moved} of {}", masks.len()),
        );
        if moved > 0 {
            fs::write(folder.join("default_smp_affinity"), &mask)?;
        }
        Ok(moved > 0)
    }

    /// `name` under each online CPU.
    fn of_each_cpu(&self, name: &'static str) -> impl Iterator<Item = PathBuf> {
        let online = cpus::folders(&self.root.join(CPUS))
            .filter(|cpu| files::text(cpu.join("online")).as_deref() != Some("0"));
        online.map(move |cpu| cpu.join(name))
    }
}

fn digit(on: bool) -> &'static str {
    if on { "1" } else { "0" }
}

/// Sets each of the files that exists, and reads it back. Returns whether any exists.
fn set(paths: impl IntoIterator<Item = PathBuf>, value: &str) -> io::Result<bool> {
    let mut any = false;
    for path in paths.into_iter().filter(|path| path.exists()) {
        let holds = || files::text(&path).as_deref() == Some(value);
        if !holds() {
            fs::write(&path, value)?;
        }
        if !holds() {
            return Err(io::Error::other("the kernel ignored it"));
        }
        any = true;
    }
    Ok(any)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::files::tests::tree;

    const FILES: [(&str, &str, &str); 10] = [
        ("sys/devices/system/cpu/smt/control", "on", "off"),
        ("sys/devices/system/cpu/intel_pstate/no_turbo", "0", "1"),
        (
            "sys/devices/system/cpu/cpu0/cpufreq/scaling_governor",
            "powersave",
            "performance",
        ),
        (
            "sys/devices/system/cpu/cpu0/cpuidle/state1/latency",
            "2",
            "2",
        ),
        (
            "sys/devices/system/cpu/cpu0/cpuidle/state1/disable",
            "0",
            "0",
        ),
        (
            "sys/devices/system/cpu/cpu0/cpuidle/state2/latency",
            "85",
            "85",
        ),
        (
            "sys/devices/system/cpu/cpu0/cpuidle/state2/disable",
            "0",
            "1",
        ),
        ("sys/devices/system/cpu/cpu1/online", "0", "0"),
        (
            "sys/devices/system/cpu/cpu1/cpufreq/scaling_governor",
            "powersave",
            "powersave",
        ),
        ("proc/irq/9/smp_affinity", "ff", "2,00000000"),
    ];

    fn all_switches() -> Tweaks {
        Tweaks {
            turbo: Some(false),
            smt: Some(false),
            idle: Some(false),
            ..Tweaks::default()
        }
    }

    #[test]
    fn each_tweak_sets_its_files_and_no_others() {
        let root = tree(FILES.map(|(path, before, _)| (path, before)));
        let (state, notes) = Machine::at(root.path()).apply(&all_switches(), || vec![0, 33]);
        for (path, _, after) in FILES {
            assert_eq!(
                files::text(root.path().join(path)).unwrap(),
                after,
                "{path}"
            );
        }
        assert!(
            state
                .values()
                .eq(["1 of 1", "performance", "off", "moved", "off", "off"])
        );
        assert!(notes.is_empty());
    }

    #[test]
    fn tweaks_that_are_turned_off_change_nothing() {
        let root = tree(FILES.map(|(path, before, _)| (path, before)));
        let tweaks = Tweaks {
            governor: None,
            move_irqs: false,
            ..Tweaks::default()
        };
        let (state, _) = Machine::at(root.path()).apply(&tweaks, || vec![0, 1]);
        for (path, before, _) in FILES {
            assert_eq!(
                files::text(root.path().join(path)).unwrap(),
                before,
                "{path}"
            );
        }
        assert!(state.values().eq([KEPT; 5]));
    }

    #[test]
    fn a_failure_and_a_switch_that_is_missing_get_a_note() {
        let root = tree([("sys/devices/system/cpu/cpufreq/boost/a folder", "")]);
        let (state, notes) = Machine::at(root.path()).apply(&all_switches(), || vec![0]);
        assert!(state["tweak.turbo"].starts_with("failed: "));
        assert_eq!(state["tweak.governor"], UNAVAILABLE);
        let about = notes.iter().map(|note| note.split('=').next().unwrap());
        assert!(about.eq(["smt", "turbo", "idle"]));
    }
}
