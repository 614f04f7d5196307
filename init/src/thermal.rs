//! How hot the CPUs get, and how often they slow down for it. Read between tests only.

use std::path::{Path, PathBuf};

use bootbench_record::state::{READING, State};

use crate::files;
use crate::state::cpus;

/// Parts of the names of the sensors that sit in a CPU.
const CPU_SENSORS: [&str; 5] = ["coretemp", "k10temp", "x86_pkg_temp", "cpu", "soc"];

pub struct ThermalMonitor {
    /// Each holds thousandths of a degree.
    sensors: Vec<PathBuf>,
    throttle_counters: Vec<PathBuf>,
    first: Option<i64>,
    highest: Option<i64>,
    throttles_before: Option<i64>,
}

impl ThermalMonitor {
    /// `sys` is where sysfs is mounted.
    pub fn start(sys: &Path) -> Self {
        let classes = [
            ("class/hwmon", "name", "temp1_input"),
            ("class/thermal", "type", "temp"),
        ];
        let sensors = classes.into_iter().flat_map(|(class, name, value)| {
            files::paths(sys.join(class)).filter_map(move |sensor| {
                let name = files::text(sensor.join(name))?;
                let in_cpu = CPU_SENSORS.iter().any(|part| name.contains(part));
                in_cpu.then(|| sensor.join(value))
            })
        });
        let throttle_counters: Vec<_> = cpus::folders(&sys.join("devices/system/cpu"))
            .flat_map(|cpu| {
                ["core", "package"]
                    .map(|part| cpu.join(format!("thermal_throttle/{part}_throttle_count")))
            })
            .collect();
        let sensors: Vec<_> = sensors.collect();
        let first = numbers(&sensors).max();
        Self {
            throttles_before: sum(&throttle_counters),
            highest: first,
            first,
            sensors,
            throttle_counters,
        }
    }

    pub fn sample(&mut self) {
        self.highest = self.highest.max(numbers(&self.sensors).max());
    }

    /// The readings that this machine offers, and a note if it throttled.
    pub fn readings(&self) -> (State, Option<String>) {
        let throttles = sum(&self.throttle_counters)
            .zip(self.throttles_before)
            .map(|(now, before)| now - before);
        let degrees = |thousandths: i64| (thousandths + 500) / 1000;
        let readings = [
            ("temperature_start_c", self.first.map(degrees)),
            ("temperature_max_c", self.highest.map(degrees)),
            ("throttles", throttles),
        ];
        let state = (readings.into_iter())
            .filter_map(|(name, value)| Some((format!("{READING}{name}"), value?.to_string())))
            .collect();
        let note = throttles.filter(|&count| count > 0).map(|_| {
            "the CPUs throttled for heat while the tests ran; improve the cooling, or turn turbo off".into()
        });
        (state, note)
    }
}

fn numbers(paths: &[PathBuf]) -> impl Iterator<Item = i64> {
    paths
        .iter()
        .filter_map(|path| files::text(path)?.parse().ok())
}

fn sum(paths: &[PathBuf]) -> Option<i64> {
    numbers(paths).reduce(i64::saturating_add)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::files::tests::tree;

    #[test]
    fn follows_the_cpu_and_not_the_disk() {
        let (sensor, counter) = (
            "class/hwmon/hwmon1/temp1_input",
            "devices/system/cpu/cpu0/thermal_throttle/core_throttle_count",
        );
        let sys = tree([
            ("class/hwmon/hwmon0/name", "nvme"),
            ("class/hwmon/hwmon0/temp1_input", "99000"),
            ("class/hwmon/hwmon1/name", "coretemp"),
            (sensor, "41600"),
            (counter, "7"),
        ]);
        let mut thermal = ThermalMonitor::start(sys.path());
        assert_eq!(thermal.readings().1, None);
        for (path, value) in [(sensor, "88000"), (counter, "10"), (sensor, "60000")] {
            std::fs::write(sys.path().join(path), value).unwrap();
            thermal.sample();
        }
        let (state, note) = thermal.readings();
        assert!(state.values().eq(["88", "42", "3"]));
        assert!(note.unwrap().contains("throttled"));
    }
}
