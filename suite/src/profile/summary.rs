//! Names the sampled addresses, and cuts a profile down to what a serial line can bear.

use std::cmp::Reverse;
use std::fs;

use bootbench_record::paths::Paths;
use bootbench_record::profile::{Amounts, OTHERS, Profile, SampledAddress, UNNAMED, USER, add};
use bootbench_record::record::{BootId, Record};
use bootbench_record::serial;
use bootbench_record::symbols::Symbols;

/// Every record is sent twice, and a test gets 16,000 bytes. A port adds one to each line.
const MOST_BYTES: usize = 7890;
/// Of those, before the call paths are added.
const MOST_BYTES_WITHOUT_PATHS: usize = 2300;
/// More never fit, so no time is spent on trying.
const MOST_FUNCTIONS: usize = 64;
const MOST_COUNTERS: usize = 16;
const MOST_TASKS: usize = 6;
/// The least share of a stored path begins here, and grows by this factor until the paths fit.
const LEAST_SHARE: (f64, f64) = (0.004, 1.3);
const LONGEST_FAILURE: usize = 200;
/// No record has a longer number.
const LONG_NUMBER: u32 = 99_999;
/// Functions of x86's two true unwinders, by ORC and by frame pointers. The third only guesses.
const UNWINDERS: [&str; 2] = [" unwind_init\n", " update_stack_state"];

/// The records of a boot's profiles. The symbols are read only now, since they would make every
/// fork dearer.
pub fn profile_records(profiles: Vec<Profile>) -> Vec<Record> {
    let text = fs::read_to_string("/proc/kallsyms").unwrap_or_default();
    let symbols = Symbols::parse(&text);
    let has_chains =
        !cfg!(target_arch = "x86_64") || UNWINDERS.iter().any(|name| text.contains(name));
    let record = |mut profile| {
        let paths = name_addresses(&mut profile, &symbols);
        note_gaps(&mut profile, !symbols.is_empty(), has_chains);
        bounded(
            profile,
            Some(paths).filter(|_| has_chains && !symbols.is_empty()),
        )
    };
    profiles.into_iter().map(record).collect()
}

fn name_addresses<'a>(profile: &mut Profile, symbols: &Symbols<'a>) -> Paths<'a> {
    let name = |address| (symbols.function_at(address)).map_or(UNNAMED, |(name, _)| name);
    let (nodes, mut paths) = (std::mem::take(&mut profile.addresses), Paths::default());
    let in_programs = profile.functions.get(USER).copied().unwrap_or(0);
    paths.add_one([USER].into_iter(), in_programs);
    let caller = |node: &&SampledAddress| nodes.get(node.caller? as usize);
    for node in nodes.iter().filter(|node| node.samples > 0) {
        // A caller's address lies after its call, and so may lie in the next function.
        let callers = std::iter::successors(caller(&node), caller);
        let mut path = vec![name(node.address)];
        path.extend(callers.map(|caller| name(caller.address.saturating_sub(1))));
        add(&mut profile.functions, path[0], node.samples.into());
        paths.add_one(path.into_iter().rev(), node.samples.into());
    }
    paths
}

fn note_gaps(profile: &mut Profile, has_symbols: bool, has_chains: bool) {
    if profile.functions.is_empty() {
        (profile.failure).get_or_insert("it was over before the first sample".into());
    } else if !has_symbols {
        (profile.gaps).push("naming sampled functions needs CONFIG_KALLSYMS=y".into());
    } else if !has_chains {
        (profile.gaps)
            .push("sampled call paths need CONFIG_UNWINDER_ORC=y or frame pointers".into());
    }
    profile.failure = (profile.failure.take()).map(|cause| format!("{cause:.LONGEST_FAILURE$}"));
}

fn bounded(mut profile: Profile, paths: Option<Paths>) -> Record {
    let mut counters = Vec::from_iter(profile.counters);
    counters
        .sort_by_key(|(name, count)| (!["ctxt", "pgfault"].contains(&&**name), Reverse(*count)));
    profile.counters = counters.into_iter().take(MOST_COUNTERS).collect();
    profile.tasks = largest(&profile.tasks, MOST_TASKS);

    let keeping = |kept: usize| Profile {
        functions: largest(&profile.functions, kept),
        ..profile.clone()
    };
    let fits = |kept: &usize| length(keeping(*kept)) <= MOST_BYTES_WITHOUT_PATHS;
    let profile = keeping(Vec::from_iter(1..=MOST_FUNCTIONS).partition_point(fits));

    let shares = std::iter::successors(Some(LEAST_SHARE.0), |share| Some(share * LEAST_SHARE.1));
    let mut with_paths = shares.take_while(|&share| share < 1.0).map_while(|share| {
        Some(Profile {
            frames: paths.clone()?.frames(share),
            ..profile.clone()
        })
    });
    let fitting = with_paths.find(|profile| length(profile.clone()) <= MOST_BYTES);
    Record::Profile(fitting.unwrap_or(profile))
}

/// The others are summed up as one.
fn largest(amounts: &Amounts, kept: usize) -> Amounts {
    let (mut all, mut largest) = (Vec::from_iter(amounts), Amounts::new());
    all.sort_by_key(|&(name, samples)| (name != USER, Reverse(samples)));
    for (rank, (name, &samples)) in all.into_iter().enumerate() {
        add(
            &mut largest,
            if rank < kept { name } else { OTHERS },
            samples,
        );
    }
    largest
}

/// On a serial line.
fn length(profile: Profile) -> usize {
    serial::encode(
        BootId::from_entropy(&[]),
        LONG_NUMBER,
        &Record::Profile(profile),
    )
    .len()
}

#[cfg(test)]
mod tests {
    use bootbench_record::profile::Frame;

    use super::*;

    #[test]
    fn a_long_profile_keeps_its_total_and_its_largest_functions_and_paths_within_16_kb() {
        let many = |prefix: &str| (1..=500).map(|n| (format!("{prefix}_{n}"), n)).collect();
        let (functions, mut paths): (Amounts, _) = (many("some_kernel_function"), Paths::default());
        for (name, &samples) in &functions {
            let caller = &name[..name.len() - 1];
            paths.add_one(["entry", caller, "wrapper", name].into_iter(), samples);
        }
        let profile = Profile {
            tests: vec!["a.b".into()],
            functions: functions.clone(),
            counters: many("counter"),
            tasks: many("task"),
            ..Profile::default()
        };
        let record = bounded(profile, Some(paths));
        let sent = serial::encode(BootId::from_entropy(b"x"), 300, &record).replace('\n', "\r\n");
        assert!(2 * sent.len() <= 16_000, "{}", sent.len());
        let Record::Profile(profile) = record else {
            panic!("no profile in it");
        };
        let in_paths: u64 = profile.frames.iter().map(|Frame(_, _, own, _)| own).sum();
        let totals: [u64; 3] = [
            profile.functions.values().sum(),
            profile.tasks.values().sum(),
            in_paths,
        ];
        assert_eq!(totals, [500 * 501 / 2; 3]);
        assert_eq!(profile.functions["some_kernel_function_490"], 490);
        assert!(profile.frames.len() > 50);
    }

    #[test]
    fn a_caller_is_named_by_its_call_and_not_by_what_follows() {
        let symbols = Symbols::parse("100 T caller\n200 T callee\n");
        let node = |caller, samples| SampledAddress {
            caller,
            address: 0x200,
            samples,
        };
        let mut profile = Profile {
            addresses: vec![node(None, 0), node(Some(0), 7)],
            ..Profile::default()
        };
        let frames = name_addresses(&mut profile, &symbols).frames(0.0);
        assert_eq!(
            frames,
            [
                Frame(0, "caller".into(), 0, 0),
                Frame(1, "callee".into(), 7, 0)
            ]
        );
        assert_eq!(profile.functions, Amounts::from([("callee".into(), 7)]));
    }
}
