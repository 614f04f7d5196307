//! The words of the command line that nothing took.
//!
//! The kernel hands PID 1 the words without a dot that it has no handler for. Some of those it has
//! read all the same, and it says nothing of words with a dot. So the host looks in its image too.

use std::env;

use bootbench_record::orders::{Parameter, Standing};
use bootbench_record::params;
use bootbench_record::state::{CMDLINE_UNKNOWN, CMDLINE_UNUSED, NONE, State};

/// Read by the unpacker, the EFI stub, the boot loader or early code, in some release without a handler.
const READ_EARLY: &str = "acpi_rsdp clearcpuid crashkernel dis_ucode_ldr dtb eagerfpu edd efi forcepae fred initrd \
    kaslr mem_encrypt microcode no387 no5lvl nofxsr noibpb noibrs noinitrd nokaiser nokaslr nopti \
    nospec_store_bypass_disable nospectre_v2 nousershstk noxsave noxsaveopt noxsaves pti setcpuid \
    spec_store_bypass_disable spectre_v2 spectre_v2_user split_lock_detect tsx vga";
/// What bootbench, a lab or a board's firmware adds to every boot. A small kernel lacks some.
const PLUMBING: &str = "coherent_pool console consoleblank earlycon ip nmi_watchdog no_timer_check \
    nolapic_timer oops panic resume root rootwait softlockup_panic";
/// For the start-up programs of a distribution, as are names in capitals and runlevels.
const FOR_PROGRAMS: &str = "auto biosdevname blacklist boot break emergency fastboot forcefsck nosplash \
    ostree rescue rhgb single splash text";

/// What is known of how the kernel took its command line.
pub struct Parsing<'a> {
    /// The names of the words that PID 1 was handed.
    handed_on: Vec<String>,
    log: &'a str,
    looked_up: &'a [Parameter],
    /// The words that were given to a loaded module.
    for_modules: &'a str,
}

#[derive(Debug, PartialEq)]
enum Fate {
    Taken,
    Unknown,
    Unused,
}

impl<'a> Parsing<'a> {
    /// Only PID 1 can tell.
    pub fn new(log: &'a str, looked_up: &'a [Parameter], for_modules: &'a str) -> Self {
        let names = env::args_os().skip(1);
        let names = names.chain(env::vars_os().map(|(name, _)| name));
        Self {
            handed_on: names.map(|name| name.to_string_lossy().into()).collect(),
            log,
            looked_up,
            for_modules,
        }
    }

    /// The words of an installed machine's own system are not judged.
    pub fn state(&self, cmdline: &str) -> State {
        let [_, added] = params::inherited_and_added(cmdline);
        let listed = |fate| {
            let words = params::for_kernel(&added).filter(|word| self.fate(word) == fate);
            Some(Vec::from_iter(words).join(" ")).filter(|words| !words.is_empty())
        };
        let unknown = listed(Fate::Unknown).unwrap_or(NONE.into());
        let unused = listed(Fate::Unused).map(|words| (CMDLINE_UNUSED.into(), words));
        State::from_iter(
            [(CMDLINE_UNKNOWN.into(), unknown)]
                .into_iter()
                .chain(unused),
        )
    }

    fn fate(&self, word: &str) -> Fate {
        let (name, plain) = (params::name(word), params::plain_name(word));
        let is_in = |list: &str| list.split(' ').any(|own| params::plain_name(own) == plain);
        let looked_up = self.looked_up.iter().find(|own| own.name == plain);
        match looked_up.map(|own| own.standing) {
            _ if self.was_refused(name) => Fate::Unknown,
            _ if is_in(self.for_modules) => Fate::Taken,
            Some(Standing::Handled) => Fate::Taken,
            Some(Standing::Misspelt) => Fate::Unknown,
            Some(Standing::Foreign) => Fate::Unused,
            None if !self.handed_on.iter().any(|own| own == name) => Fate::Taken,
            None if is_in(READ_EARLY) || is_in(PLUMBING) => Fate::Taken,
            None if is_in(FOR_PROGRAMS) || !name.contains(char::is_lowercase) => Fate::Unused,
            None => Fate::Unknown,
        }
    }

    /// Whether the log complains of its value, or a module or sysctl does not know it.
    fn was_refused(&self, name: &str) -> bool {
        let (owner, own) = name.split_once('.').unwrap_or_default();
        let complaints = [
            format!("Malformed early option '{name}'"),
            format!(" for parameter `{name}'"),
            format!(
                "{}: unknown parameter '{own}' ignored",
                params::plain_name(owner)
            ),
        ];
        complaints.iter().any(|line| self.log.contains(line))
            || owner == "sysctl" && self.log.contains(&format!("sysctl parameter '{own}="))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_words_that_nothing_read_are_named() {
        let looked_up = [
            ("intel_iommu", Standing::Handled),
            ("cgroup.memroy", Standing::Misspelt),
            ("i915.modeset", Standing::Foreign),
            ("virtio_blk.poll_queues", Standing::Foreign),
            ("virtio_blk.pol", Standing::Foreign),
        ]
        .map(|(name, standing)| Parameter {
            name: name.into(),
            standing,
        });
        let handed_on = "theirs intel_iommu init_on_fre nopti splash LANG 3 no_timer_check late";
        let parsing = Parsing {
            handed_on: handed_on.split(' ').map(String::from).collect(),
            log: "Malformed early option 'init_on_alloc'\nvirtio_blk: unknown parameter 'pol' ignored",
            looked_up: &looked_up,
            for_modules: "virtio_blk.poll_queues=2 virtio_blk.pol=2",
        };
        let state = parsing.state(
            "theirs no_timer_check init_on_fre=1 init_on_free=1 init_on_alloc=x nopti splash LANG=C 3 \
             cgroup.memroy=nokmem cgroup.memory=nokmem i915.modeset=0 virtio-blk.poll_queues=2 \
             virtio_blk.pol=2 intel_iommu=off bootbench.inherited=1 -- late",
        );
        assert_eq!(
            state[CMDLINE_UNKNOWN],
            "init_on_fre=1 init_on_alloc=x cgroup.memroy=nokmem virtio_blk.pol=2"
        );
        assert_eq!(state[CMDLINE_UNUSED], "splash LANG=C 3 i915.modeset=0");
        let clean = parsing.state("nopti");
        assert_eq!(clean, State::from([(CMDLINE_UNKNOWN.into(), NONE.into())]));
    }
}
