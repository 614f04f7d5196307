//! Writes a LAVA job from a template: the boots of one block, one after another on one device.

use std::time::Duration;

use bootbench_record::params::PREFIX;
use bootbench_record::schedule::Slot;
use bootbench_record::serial::LAST_WORDS;
use minijinja::{Environment, UndefinedBehavior};
use serde_json::{Value, json};

use super::files::Offered;
use crate::{Experiment, Patience, RunError};

const QEMU_TEMPLATE: &str = include_str!("job.yaml.j2");
/// The guest's summary lines. LAVA sees `\r\r\n`, and without the line end would match half a line.
const RESULT_PATTERN: &str =
    r"= (?P<test_case_id>\S+ +x\d+) +(?P<measurement>[0-9.]+) (?P<units>\S+)\r*\n";
/// Downloading, and a board's firmware.
const LAB_SLACK: Duration = Duration::from_secs(300);

pub struct JobWriter<'a> {
    pub experiment: &'a Experiment,
    pub device_type: &'a str,
    /// The text of the user's template.
    pub template: Option<&'a str>,
    pub offered: &'a Offered,
    pub patience: &'a Patience,
}

impl JobWriter<'_> {
    pub fn write(&self, name: &str, slots: &[Slot]) -> Result<String, RunError> {
        let settings = &self.experiment.plan.qemu;
        let per_boot = self.patience.whole_boot() + LAB_SLACK;
        let context = json!({
            "device_type": self.device_type,
            "job_name": name,
            "arch": lava_arch(self.experiment.arch().name),
            "memory_mib": settings.memory.mebibytes,
            "smp": settings.smp,
            "cpu": settings.cpu,
            "machine": settings.machine,
            "boot_seconds": per_boot.as_secs(),
            "job_seconds": per_boot.as_secs() * slots.len() as u64,
            "boots": slots.iter().map(|slot| self.boot(slot)).collect::<Vec<_>>(),
        });
        let mut environment = Environment::new();
        environment.set_undefined_behavior(UndefinedBehavior::Strict);
        let job = environment
            .render_str(self.template.unwrap_or(QEMU_TEMPLATE), context)
            .map_err(|error| {
                RunError::BadInput(format!(
                    "the job template does not work: {error}; docs/lava.md lists its variables"
                ))
            })?;
        check(&job, name, slots)?;
        Ok(job + "\n")
    }

    fn boot(&self, slot: &Slot) -> Value {
        let variant = &slot.variant;
        let words = format!(
            "panic=-1 quiet {PREFIX}variant={} {}",
            variant.name, variant.cmdline
        );
        let whole = format!(
            "console={} {}",
            self.experiment.arch().console,
            words.trim()
        );
        let name = format!(
            "{}-boot{}",
            variant
                .name
                .replace(|c: char| !c.is_ascii_alphanumeric(), "_"),
            slot.block
        );
        json!({
            "variant": variant.name,
            "namespace": format!("boot{}", slot.position),
            "kernel": self.offered.kernels[variant.kernel],
            "initramfs": self.offered.initramfs,
            "dtb": self.offered.dtbs[variant.kernel],
            "cmdline": words.trim(),
            // LAVA splits `image_arg` as a shell would.
            "quoted_cmdline": format!("'{}'", whole.replace('\'', r"'\''")),
            "monitor": { "name": name, "start": r"bootbench \S+ on Linux", "end": LAST_WORDS, "pattern": RESULT_PATTERN },
        })
    }
}

/// Resuming finds a job by its name, and results find their owner by the command line.
fn check(job: &str, name: &str, slots: &[Slot]) -> Result<(), RunError> {
    let lacking = |variable: &str| {
        RunError::BadInput(format!(
            "the job template must use {variable}; docs/lava.md has an example"
        ))
    };
    let documents = yaml_rust2::YamlLoader::load_from_str(job).map_err(|error| {
        RunError::BadInput(format!("the job template does not give YAML: {error}"))
    })?;
    if documents.first().and_then(|job| job["job_name"].as_str()) != Some(name) {
        return Err(lacking("`job_name` as the job's name"));
    }
    match slots
        .iter()
        .all(|slot| job.contains(&format!("{PREFIX}variant={}", slot.variant.name)))
    {
        true => Ok(()),
        false => Err(lacking("the `cmdline` of each of `boots`")),
    }
}

fn lava_arch(name: &str) -> &str {
    match name {
        "x86_64" => "amd64",
        "aarch64" => "arm64",
        _ => "arm",
    }
}
