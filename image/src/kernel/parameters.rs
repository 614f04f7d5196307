//! Looks for parameters with a dot in a kernel's code. Their names stand there as C strings, such as
//! `page_alloc.shuffle` and `cgroup.memory=`.

use std::collections::BTreeSet;

use bootbench_record::orders::ForeignParameter;
use bootbench_record::params;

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

/// The names on these command lines that can be looked for.
pub fn dotted_names<'a>(cmdlines: impl Iterator<Item = &'a str>) -> BTreeSet<String> {
    let is_composed = |name: &str| {
        COMPOSED_STARTS.iter().any(|start| name.starts_with(start))
            || COMPOSED_ENDS.iter().any(|end| name.ends_with(end))
    };
    (cmdlines.flat_map(params::for_kernel))
        .map(|word| params::plain_name(&word))
        .filter(|name| name.contains('.') && !is_composed(name))
        .collect()
}

/// Every C string in `code` that ends like such a name, from where it begins to.
pub fn names_in(code: &[u8]) -> impl Iterator<Item = String> {
    let is_of_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-.".contains(byte);
    code.split(|&byte| byte == 0).filter_map(move |text| {
        let text = text.strip_suffix(b"=").unwrap_or(text);
        let length = text
            .iter()
            .rev()
            .take_while(|byte| is_of_name(byte))
            .count();
        let name = str::from_utf8(&text[text.len() - length..]).ok()?;
        // A file's name has a shorter ending.
        let (owner, own) = name.split_once('.')?;
        (length <= LONGEST_NAME && !owner.is_empty() && !["", "c", "h", "ko"].contains(&own))
            .then(|| params::plain_name(name))
    })
}

/// `None` if `known` holds it. The data before a string may look like a part of it.
pub fn foreign(name: String, known: &BTreeSet<String>) -> Option<ForeignParameter> {
    if known.iter().any(|own| own.ends_with(&name)) {
        return None;
    }
    let owner_of = |name: &str| name.split('.').next().unwrap_or_default().to_owned();
    let owner = owner_of(&name);
    let is_like = |own: &String| {
        owner_of(own) == owner
            || own.len().abs_diff(name.len()) <= MOST_EDITS
                && strsim::osa_distance(own, &name) <= MOST_EDITS
    };
    let is_misspelt = !OF_PROGRAMS.contains(&owner.as_str()) && known.iter().any(is_like);
    Some(ForeignParameter { name, is_misspelt })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_near_a_known_one_is_misspelt_and_a_modules_is_not() {
        let code = b"\xffXpage_alloc.shuffle\0cgroup.memory=\0kvm-arm.mode\0drivers/nvme.c\0see net.core.x\0";
        let known = BTreeSet::from_iter(names_in(code));
        let cmdline = "page-alloc.shuffle=1 cgroup.memory=nokmem kvm-arm.mode=nvhe nopti root=a.b \
             bootbench.time=1s sysctl.vm.x=1 nvme.dyndbg cgroup.memroy=nokmem cgroups.memory=nokmem \
             cgroup.kernel=0 nvme.poll_queues=2 net.ifnames=0 -- late.word";
        let foreign = (dotted_names([cmdline].into_iter()).into_iter())
            .filter_map(|name| foreign(name, &known))
            .map(|own| format!("{} {}", own.name, own.is_misspelt));
        assert_eq!(
            Vec::from_iter(foreign),
            [
                "cgroup.kernel true",
                "cgroup.memroy true",
                "cgroups.memory true",
                "net.ifnames false",
                "nvme.poll_queues false"
            ]
        );
    }
}
