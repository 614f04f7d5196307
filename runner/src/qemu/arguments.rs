//! QEMU's command line.

use bootbench_image::{Arch, Board};
use bootbench_record::params::{PREFIX, SEED};
use bootbench_record::plan::{Accel, Plan, Qemu};
use bootbench_record::processor::Processor;
use bootbench_record::schedule::Variant;
use bootbench_record::scratch::Scratch;
use bootbench_record::sharing::{COPIES, Stage};
use bootbench_record::size::Size;

use super::files::Files;

fn machine_type<'a>(arch: &'a Arch, settings: &'a Qemu) -> &'a str {
    settings.machine.as_deref().unwrap_or(arch.machine)
}

/// A real board has its own number of CPUs, whatever the settings say.
pub fn cpu_count(arch: &Arch, settings: &Qemu) -> u32 {
    Board::of(machine_type(arch, settings)).map_or(settings.smp, |board| board.cpus)
}

/// What the runner needs, then the variant's own words, which can override it.
pub fn cmdline(arch: &Arch, settings: &Qemu, variant: &Variant) -> String {
    let mut words = vec![format!("console={} panic=-1 quiet", arch.console)];
    let is_x86 = arch.processor == Processor::X86_64;
    if settings.accel != Some(Accel::Icount) {
        words.push(format!("{PREFIX}variant={}", variant.name));
    }
    match settings.accel {
        // Calibrating that timer spins for 100 million instructions, which is a third of a boot's
        // time. With one CPU, the HPET gives the same ticks.
        Some(Accel::Icount) if is_x86 && settings.smp == 1 => words.push("nolapic_timer".into()),
        // On a busy host the emulated timer misses the check, and the kernel panics.
        Some(Accel::Tcg) | None if is_x86 => words.push("no_timer_check".into()),
        _ => {}
    }
    words.push(variant.cmdline.clone());
    words.retain(|word| !word.is_empty());
    words.join(" ")
}

/// The machine and the variant of a boot for sharing. Its words come last, so that they hold.
pub fn for_sharing(
    arch: &Arch,
    plan: &Plan,
    mut variant: Variant,
    stage: Stage,
) -> (Qemu, Variant) {
    // With the first, both boots have the same symbols. By the second the plugin sees allocations.
    variant.cmdline += " nokaslr init_on_alloc=1";
    if arch.processor == Processor::X86_64 {
        // The kernel might hang if it started the second CPU itself, so the guest program does.
        variant.cmdline += " maxcpus=1";
    }
    let smp = if stage == Stage::Copies { COPIES } else { 1 };
    // The kernel sizes the batches of its per-CPU counters by the memory for each CPU. With half a GiB,
    // that of `vm_committed_as` is just under the 128 MiB that tests map, so it is shared by luck.
    let mebibytes = plan.qemu.memory.mebibytes.saturating_mul(smp);
    let settings = Qemu {
        smp,
        memory: Size { mebibytes },
        ..plan.qemu.clone()
    };
    (
        settings,
        variant.with_parameter(Stage::KEY, &stage.to_string()),
    )
}

/// An exact boot would repeat to the last digit, so each block after the first draws other luck.
pub fn seeded(plan: &Plan, variant: Variant, block: u32) -> Variant {
    match plan.is_exact() && block > 1 {
        true => variant.with_parameter(SEED, &block.to_string()),
        false => variant,
    }
}

/// `emulated_cpu` is the model for an emulated machine whose settings name none.
pub fn arguments(
    arch: &Arch,
    settings: &Qemu,
    emulated_cpu: &str,
    files: &Files,
    cmdline: &str,
) -> Vec<String> {
    let machine = machine_type(arch, settings);
    let board = Board::of(machine);
    let mut words: Vec<String> = ["-nodefaults", "-no-user-config", "-no-reboot"]
        .map(String::from)
        .into();
    let mut add = |option: &str, value: &str| words.extend([option.into(), value.into()]);
    add("-display", "none");
    add("-nic", "none");
    add("-serial", "stdio");
    add("-machine", machine);
    match settings.accel {
        Some(Accel::Kvm) => add("-accel", "kvm"),
        Some(Accel::Icount) => {
            add("-accel", "tcg");
            add("-icount", "shift=0,sleep=off");
            add("-rtc", "clock=vm,base=2020-01-01");
            // QEMU hands the guest random seeds, through the device tree or RDRAND.
            add("-seed", "1");
        }
        Some(Accel::Tcg) | None => add("-accel", "tcg"),
    }
    let usual_cpu = match settings.accel {
        Some(Accel::Kvm) => "host",
        _ => board.map_or(emulated_cpu, |board| board.cpu),
    };
    add("-cpu", settings.cpu.as_deref().unwrap_or(usual_cpu));
    add("-smp", &cpu_count(arch, settings).to_string());
    if board.is_none() {
        add("-m", &settings.memory.to_string());
    }
    add("-kernel", &files.kernel);
    add("-initrd", &files.initramfs);
    if let Some(dtb) = &files.dtb {
        add("-dtb", dtb);
    }
    if let Some(scratch) = &files.scratch {
        let cache = if files.is_uncached { ",cache=none" } else { "" };
        add(
            "-drive",
            &format!("file={scratch},format=raw,if=none,id=scratch{cache}"),
        );
        add(
            "-device",
            &format!(
                "{},drive=scratch,serial={}",
                arch.virtio_blk_device,
                Scratch::DISK_SERIAL
            ),
        );
    }
    add("-append", cmdline);
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    fn line(accel: Accel) -> String {
        let arch = Arch::named("x86_64").unwrap();
        let settings = Qemu {
            accel: Some(accel),
            ..Qemu::default()
        };
        let variant = Variant {
            name: "off".into(),
            kernel: 0,
            cmdline: "nopti".into(),
        };
        let files = Files {
            kernel: "k".into(),
            watched_kernel: None,
            initramfs: "i".into(),
            dtb: None,
            scratch: None,
            is_uncached: false,
        };
        arguments(
            arch,
            &settings,
            arch.emulated_cpu,
            &files,
            &cmdline(arch, &settings, &variant),
        )
        .join(" ")
    }

    #[test]
    fn each_of_two_watched_cpus_has_the_memory_of_the_count() {
        let plan = Plan::default();
        let variant = Variant {
            name: "k".into(),
            kernel: 0,
            cmdline: String::new(),
        };
        let (settings, _) = for_sharing(Arch::of(Processor::X86_64), &plan, variant, Stage::Copies);
        assert_eq!(settings.memory.bytes(), 2 * plan.qemu.memory.bytes());
    }

    #[test]
    fn emulation_uses_an_intel_cpu_and_no_network() {
        assert_eq!(
            line(Accel::Tcg),
            "-nodefaults -no-user-config -no-reboot -display none -nic none -serial stdio -machine pc \
             -accel tcg -cpu Nehalem -smp 1 -m 512M -kernel k -initrd i \
             -append console=ttyS0 panic=-1 quiet bootbench.variant=off no_timer_check nopti"
        );
        assert!(line(Accel::Kvm).contains("-accel kvm -cpu host"));
    }

    #[test]
    fn only_an_emulated_timer_goes_unchecked() {
        assert!(line(Accel::Kvm).ends_with("=off nopti"));
    }

    #[test]
    fn a_variants_name_does_not_reach_an_exact_boot() {
        assert!(line(Accel::Icount).ends_with("quiet nolapic_timer nopti"));
    }
}
