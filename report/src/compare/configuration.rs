//! Is it the code or the configuration? The options in which two kernels differ.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use bootbench_record::selection::Selection;
use bootbench_results::Results;
use bootbench_results::configuration::{COMPILER_OPTION, Configuration, Setting};

use super::model::{Comparison, ConfigDifference};

/// Globs over the options that are known to cost time.
const COSTLY: [(&str, &str); 5] = [
    (
        "mitigations",
        "MITIGATION_* CPU_MITIGATIONS X86_INTEL_TSX_MODE_* UNMAP_KERNEL_AT_EL0 MITIGATE_SPECTRE_* HARDEN_BRANCH_* CALL_THUNKS CALL_PADDING",
    ),
    (
        "hardening",
        "HARDENED_* INIT_ON_* INIT_STACK_* RANDOMIZE_* RANDOM_KMALLOC_* SLAB_FREELIST_* SLAB_BUCKETS STACKPROTECTOR* FORTIFY_SOURCE ZERO_CALL_USED_REGS CFI CFI_CLANG FINEIBT X86_KERNEL_IBT SHADOW_CALL_STACK ARM64_PTR_AUTH* ARM64_BTI* ARM64_SW_TTBR0_PAN LIST_HARDENED BUG_ON_DATA_CORRUPTION *STACKLEAK KSTACK_ERASE VMAP_STACK PAGE_TABLE_CHECK* SHUFFLE_PAGE_ALLOCATOR LSM AUDITSYSCALL",
    ),
    (
        "debugging",
        "DEBUG_* KASAN* KCSAN* KMSAN* KFENCE* KCOV* UBSAN* LOCKDEP LOCK_STAT PROVE_* SLUB_DEBUG* SCHED_DEBUG SCHEDSTATS PAGE_POISONING PAGE_OWNER GCOV_* FUNCTION_TRACER TRACE_IRQFLAGS MEM_ALLOC_PROFILING* FRAME_POINTER",
    ),
    ("preemption", "PREEMPT* RCU_BOOST"),
    (
        "tick rate",
        "HZ HZ_* NO_HZ* VIRT_CPU_ACCOUNTING* TICK_CPU_ACCOUNTING IRQ_TIME_ACCOUNTING CONTEXT_TRACKING_USER*",
    ),
];
/// They match `COSTLY`, and cost nothing.
const HARMLESS: &str =
    "DEBUG_INFO* DEBUG_FS* DEBUG_KERNEL DEBUG_MISC DEBUG_BUGVERBOSE *_SUPPORT PREEMPT_NOTIFIERS";
/// Linux 6.12 made options of these mitigations, which were always built before.
const ONCE_BUILT_IN: &str =
    "GDS L1TF MDS MMIO_STALE_DATA RETBLEED SPECTRE_V1 SPECTRE_V2 SRBDS SSB TAA";
/// Kconfig sets these by itself, to say what the architecture or the tools can do.
const CAPABILITIES: &str = "HAVE_* *_HAVE_* ARCH_HAS_* ARCH_SUPPORTS_* ARCH_WANT* ARCH_USE* ARCH_ENABLE_* ARCH_MIGHT_* ARCH_NO_* \
    ARCH_SELECTS_* ARCH_DEFAULT_* ARCH_CORRECT_* ARCH_CONFIGURES_* ARCH_*_POSSIBLE ARCH_*_MIN ARCH_*_MAX HAS_* \
    CC_HAS_* CC_CAN_* CC_IS_* CC_NO_* CC_IMPLICIT_* CC_MS_* AS_* LD_* LLD_VERSION GCC_VERSION CLANG_VERSION GCC1* GCC_NO_* GCC_ASM_* \
    GCC_SUPPORTS_* CLANG_SUPPORTS_* TOOLS_SUPPORT_* TOOLCHAIN_* PAHOLE_* RUSTC_* RUST_IS_AVAILABLE BINDGEN_VERSION_TEXT *_SUPPORTS_*";
const ABSENT: &str = "absent";
const COMPILER: &str = "compiler";
const OTHER: &str = "other";
const DRIVERS: &str = "drivers";

/// Linux 6.9 renamed these to begin with `MITIGATION_`.
const RENAMED: &str = "PAGE_TABLE_ISOLATION RETPOLINE RETHUNK SLS CALL_DEPTH_TRACKING CPU_UNRET_ENTRY CPU_IBPB_ENTRY CPU_IBRS_ENTRY CPU_SRSO";

impl ConfigDifference {
    pub(crate) fn is_costly(&self) -> bool {
        ![COMPILER, OTHER, DRIVERS].contains(&self.group)
    }

    pub(crate) fn is_compiler(&self) -> bool {
        self.group == COMPILER
    }

    pub(crate) fn is_driver(&self) -> bool {
        self.group == DRIVERS
    }
}

impl Comparison {
    /// `known` holds configurations by the hash of their kernel.
    pub fn add_configurations(
        &mut self,
        results: &Results,
        known: &HashMap<String, Configuration>,
    ) {
        let variants = results.variants.iter();
        let by_name: HashMap<_, _> = variants.map(|own| (own.name.as_str(), own)).collect();
        let of = |name: &str| {
            let variant = by_name.get(name)?;
            let hashes =
                BTreeSet::from_iter(variant.boots.iter().map(|boot| boot.kernel_hash.as_ref()));
            known.get(hashes.first().filter(|_| hashes.len() == 1).copied()??)
        };
        let Some(baseline) = of(&self.baseline) else {
            return;
        };
        // Variants of one kernel have the same differences, which are told for the first.
        let mut seen = vec![baseline];
        for variant in &self.variants[1..] {
            if let Some(own) = of(&variant.name).filter(|own| !seen.contains(own)) {
                self.config_differences
                    .extend(differences(&variant.name, [baseline, own]));
                seen.push(own);
            }
        }
    }
}

fn differences(variant: &str, sides: [&Configuration; 2]) -> Vec<ConfigDifference> {
    let globs = |list: &str| Selection::of(list.split(' ').map(String::from).collect());
    let (costly, harmless) = (COSTLY.map(|(_, list)| globs(list)), globs(HARMLESS));
    let [old, new] = sides.map(by_newest_name);
    let (mut names, capabilities) = (
        BTreeSet::from_iter(old.keys().chain(new.keys())),
        globs(CAPABILITIES),
    );
    // A kernel that does not name its compiler may have had the same.
    let has_compilers = [&old, &new]
        .iter()
        .all(|side| side.contains_key(COMPILER_OPTION));
    names
        .retain(|name| !capabilities.includes(name) && (has_compilers || *name != COMPILER_OPTION));
    let difference = |name: &String| {
        let settings = [&old, &new].map(|side| side.get(name));
        let [baseline_value, value] =
            settings.map(|setting| setting.map_or(ABSENT.into(), |setting| setting.value.clone()));
        let is_once_built_in = (name.strip_prefix("MITIGATION_"))
            .is_some_and(|name| ONCE_BUILT_IN.split(' ').any(|known| known == name));
        let unstated = if is_once_built_in { "y" } else { "n" };
        let [old, new] = settings.map(|setting| setting.map_or(unstated, |setting| &setting.value));
        let rank = match settings.iter().flatten().any(|setting| setting.is_driver) {
            true => COSTLY.len() + 1,
            false => (costly
                .iter()
                .position(|group| group.includes(name) && !harmless.includes(name)))
            .unwrap_or(COSTLY.len()),
        };
        let group = COSTLY
            .iter()
            .map(|(group, _)| *group)
            .chain([OTHER, DRIVERS])
            .nth(rank)?;
        let is_compiler = name == COMPILER_OPTION;
        let group = if is_compiler { COMPILER } else { group };
        let (variant, option) = (variant.into(), name.clone());
        (old != new).then_some((
            (!is_compiler, rank),
            ConfigDifference {
                variant,
                option,
                baseline_value,
                value,
                group,
            },
        ))
    };
    let mut found = Vec::from_iter(names.into_iter().filter_map(difference));
    found.sort_by_key(|(rank, _)| *rank);
    found
        .into_iter()
        .map(|(_, difference)| difference)
        .collect()
}

/// An option that was only renamed is no difference.
fn by_newest_name(configuration: &Configuration) -> BTreeMap<String, &Setting> {
    let newest = |name: &str| match name {
        "SPECULATION_MITIGATIONS" => "CPU_MITIGATIONS".into(),
        _ if RENAMED.split(' ').any(|old| old == name) => {
            format!("MITIGATION_{}", name.trim_start_matches("CPU_"))
        }
        _ => name.into(),
    };
    configuration
        .iter()
        .map(|(name, setting)| (newest(name), setting))
        .collect()
}

#[cfg(test)]
mod tests {
    use bootbench_results::configuration::parse;

    use super::*;

    #[test]
    fn costly_options_come_first_drivers_last_and_a_new_name_is_no_change() {
        let old = "CONFIG_HZ=250\nCONFIG_CPU_SRSO=y\n# CONFIG_A is not set\nCONFIG_DEBUG_INFO=y\n\
            # Device Drivers\nCONFIG_DEBUG_GPIO=m\n# end of Device Drivers\n";
        let new = "CONFIG_HZ=1000\r\nCONFIG_MITIGATION_SRSO=y\nCONFIG_INIT_ON_FREE_DEFAULT_ON=y\n\
            CONFIG_MITIGATION_MDS=y\n# CONFIG_MITIGATION_TAA is not set\n# CONFIG_DEBUG_INFO is not set\n";
        let found = differences("new", [&parse(old), &parse(new)]);
        let found = found.iter().map(|it| {
            format!(
                "{}: {} {} {}",
                it.group, it.option, it.baseline_value, it.value
            )
        });
        let expected = [
            "mitigations: MITIGATION_TAA absent n",
            "hardening: INIT_ON_FREE_DEFAULT_ON absent y",
            "tick rate: HZ 250 1000",
            "other: DEBUG_INFO y n",
            "drivers: DEBUG_GPIO m absent",
        ];
        assert_eq!(Vec::from_iter(found), expected);
    }

    #[test]
    fn the_compiler_comes_first_and_what_only_can_be_done_is_left_out() {
        let old = parse("# Compiler: gcc 8\nCONFIG_GCC_VERSION=8\nCONFIG_HZ=250\n");
        let new = "CONFIG_GCC_VERSION=12\nCONFIG_HZ=100\nCONFIG_HAVE_ARCH_STACKLEAK=y\n\
            CONFIG_ARCH_HAS_DEBUG_WX=y\nCONFIG_CC_HAS_SLS=y\nCONFIG_ARCH_BCM=y\n";
        let options = |new: &str| {
            let found = differences("new", [&old, &parse(new)]).into_iter();
            Vec::from_iter(found.map(|it| format!("{} {}", it.group, it.option)))
        };
        let expected = ["compiler CC_VERSION_TEXT", "tick rate HZ", "other ARCH_BCM"];
        assert_eq!(
            options(&format!("{new}CONFIG_CC_VERSION_TEXT=\"gcc 12\"")),
            expected
        );
        assert_eq!(
            options(&format!("{new}CONFIG_CC_VERSION_TEXT=\"gcc 8\"")),
            expected[1..]
        );
        assert_eq!(options(new), expected[1..]);
    }
}
