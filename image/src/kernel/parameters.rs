//! Looks for boot parameters in a kernel's code. Their names stand there as C strings, such as
//! `page_alloc.shuffle` and `intel_iommu=`.

use std::collections::BTreeSet;

use bootbench_record::orders::{Parameter, Standing};
use bootbench_record::params;
use bootbench_record::switches::{is_own_word, mitigations};

/// Typing errors this many edits from a name are taken to mean it.
const MOST_EDITS: usize = 2;
const LONGEST_NAME: usize = 128;
/// Read by code that builds their names from parts.
const COMPOSED_STARTS: [&str; 4] = [params::PREFIX, "sysctl.", "id_aa64", "arm64_sw."];
const COMPOSED_ENDS: [&str; 2] = [".dyndbg", ".async_probe"];
/// For a distribution's programs, whatever the kernel has that looks like them.
const OF_PROGRAMS: [&str; 8] = [
    "fsck", "luks", "modprobe", "net", "plymouth", "rd", "systemd", "udev",
];

#[derive(Default)]
pub struct Search {
    /// Names with a dot.
    dotted: BTreeSet<String>,
    /// The others, each as a handler would spell it: with its `=`, if it has a value.
    plain: BTreeSet<String>,
    /// Every name with a dot that the code holds, and those of `plain`.
    found: BTreeSet<String>,
}

impl Search {
    pub fn for_cmdlines<'a>(cmdlines: impl Iterator<Item = &'a str>) -> Self {
        let mut search = Self::default();
        for word in cmdlines.flat_map(params::for_kernel) {
            let name = params::plain_name(&word);
            let is_composed = COMPOSED_STARTS.iter().any(|start| name.starts_with(start))
                || COMPOSED_ENDS.iter().any(|end| name.ends_with(end));
            // The guest judges these rightly by itself, so the usual plans unpack no kernel.
            let is_familiar = is_own_word(&word) || mitigations::is_chosen_by(&word);
            match name.contains('.') {
                true if !is_composed => search.dotted.insert(name),
                false if !is_familiar && word.contains('=') => search.plain.insert(name + "="),
                false if !is_familiar => search.plain.insert(name),
                _ => false,
            };
        }
        search
    }

    pub fn is_needless(&self) -> bool {
        self.dotted.is_empty() && self.plain.is_empty()
    }

    pub fn look_in(&mut self, code: &[u8]) {
        for text in code.split(|&byte| byte == 0).filter_map(name_at_end) {
            let name = params::plain_name(text);
            // Source files and modules have names with a dot too.
            let is_dotted = (name.split_once('.')).is_some_and(|(owner, own)| {
                !owner.is_empty() && !["", "c", "h", "ko"].contains(&own)
            });
            let spelt = text.replace('-', "_");
            if is_dotted {
                self.found.insert(name);
            } else if self.plain.contains(&spelt) {
                self.found.insert(spelt);
            }
        }
    }

    /// Only what the guest cannot know.
    pub fn finish(self) -> Vec<Parameter> {
        let handled = self.plain.intersection(&self.found);
        let handled = handled.map(|spelt| (params::name(spelt), Standing::Handled));
        // The data before a string may look like a part of it.
        let is_absent = |name: &&String| !self.found.iter().any(|own| own.ends_with(*name));
        let absent = self.dotted.iter().filter(is_absent);
        let absent = absent.map(|name| (name.as_str(), self.standing_of_absent(name)));
        let parameter = |(name, standing): (&str, _)| Parameter {
            name: name.into(),
            standing,
        };
        handled.chain(absent).map(parameter).collect()
    }

    fn standing_of_absent(&self, name: &str) -> Standing {
        let is_like = |own: &String| {
            owner(own) == owner(name)
                || own.len().abs_diff(name.len()) <= MOST_EDITS
                    && strsim::osa_distance(own, name) <= MOST_EDITS
        };
        let is_ours = !owner(name).is_some_and(|owner| OF_PROGRAMS.contains(&owner));
        match is_ours && self.found.iter().any(is_like) {
            true => Standing::Misspelt,
            false => Standing::Foreign,
        }
    }
}

fn owner(name: &str) -> Option<&str> {
    Some(name.split_once('.')?.0)
}

/// The name that a C string ends in, with its `=`. `None` if that is the last word of a sentence.
fn name_at_end(text: &[u8]) -> Option<&str> {
    let is_of_name = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_-.".contains(byte);
    let bare = text.strip_suffix(b"=").unwrap_or(text);
    let length = bare.iter().rev().take_while(is_of_name).count();
    let (before, name) = text.split_at(bare.len() - length);
    let is_name = (2..=LONGEST_NAME).contains(&length) && !before.ends_with(b" ");
    str::from_utf8(name).ok().filter(|_| is_name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_near_a_known_one_is_misspelt_and_a_modules_is_not() {
        let code =
            b"\xffXpage_alloc.shuffle\0cgroup.memory=\0kvm-arm.mode\0drivers/nvme.c\0net.core.x\0\
            intel_iommu=\0meltdown\0nomca\0no mitigation=\0";
        let cmdline = "page-alloc.shuffle=1 cgroup.memory=nokmem kvm-arm.mode=nvhe nopti root=a.b \
             bootbench.time=1s sysctl.vm.x=1 nvme.dyndbg cgroup.memroy=nokmem cgroups.memory=nokmem \
             cgroup.kernel=0 nvme.poll_queues=2 net.ifnames=0 intel-iommu=off meltdown=off nomca \
             mitigation=off -- late.word";
        let mut search = Search::for_cmdlines([cmdline].into_iter());
        search.look_in(code);
        let told = search.finish().into_iter();
        assert_eq!(
            Vec::from_iter(told.map(|own| format!("{} {:?}", own.name, own.standing))),
            [
                "intel_iommu Handled",
                "nomca Handled",
                "cgroup.kernel Misspelt",
                "cgroup.memroy Misspelt",
                "cgroups.memory Misspelt",
                "net.ifnames Foreign",
                "nvme.poll_queues Foreign"
            ]
        );
    }

    #[test]
    fn the_usual_variants_need_no_search() {
        let usual = [
            "nopti",
            "pti=on",
            "mitigations=off init_on_free=1 bootbench.time=1s",
        ];
        assert!(Search::for_cmdlines(usual.into_iter()).is_needless());
    }
}
