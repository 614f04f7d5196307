//! From the plugin's file to a profile for each test.

use std::collections::{BTreeMap, HashMap, HashSet};

use bootbench_record::paths::Paths;
use bootbench_record::processor::Processor;
use bootbench_record::profile::event::{PAGE_TABLE_SWITCH, RETURN_STACK_FILL, STRING_STEP};
use bootbench_record::profile::{Method, Profile, UNNAMED, USER, add, task_name};
use bootbench_record::routines::is_placement_thunk;
use bootbench_record::symbols::Symbols;

use crate::events;
use crate::stretch::{self, Executed, Role};

/// A path with less than this share of the work is stored as part of its caller's own.
const LEAST_SHARE: f64 = 5e-5;
pub const NO_SYMBOLS: &str = "the kernel has no /proc/kallsyms, and no System.map came with it; build it with CONFIG_KALLSYMS=y, or give --kernel its tree or package";
const PAGE: u64 = 4096;
const TRAMPOLINE: &str = "[pti_trampoline]";
/// How far the plugin's total may be from that of the guest's clock.
const TOLERANCE: f64 = 0.01;
/// With the right symbols, nearly every function that ran was entered at its first instruction.
const LEAST_ENTERED: f64 = 0.75;
/// A 32-bit ARM kernel keeps its vectors here, above the helpers that it lends to programs.
const ARM_VECTORS: u64 = 0xffff_0000;
const ARM_USER_HELPERS: std::ops::Range<u64> = 0xffff_0f00..0xffff_1000;

#[derive(Debug, PartialEq)]
pub struct Counted {
    pub profile: Profile,
    /// How often each of the kernel's instructions ran, by its distance from `_stext`. Below 0 where a
    /// program's shorter run happened to do more. Placement thunks are left out.
    pub by_offset: HashMap<u64, i128>,
}

/// `system_map` names the functions if the guest could not.
pub fn profiles(counts: &str, arch: Processor, system_map: &str) -> Result<Vec<Counted>, String> {
    let (kallsyms, counts) = stretch::split(counts)
        .ok_or("QEMU's plugin did not hear the guest; try another version of QEMU")?;
    let own = Symbols::parse(kallsyms);
    let from_map = own.is_empty();
    let symbols = if from_map {
        Symbols::parse(system_map)
    } else {
        own
    };
    let code_start = Symbols::address_of("_stext", if from_map { system_map } else { kallsyms });
    if symbols.is_empty() {
        return Err(NO_SYMBOLS.into());
    }
    // For each test, what was counted and what is subtracted from that.
    let (mut sums, mut entered) = (BTreeMap::<_, [Profile; 2]>::new(), HashMap::new());
    let mut places = BTreeMap::<_, (Paths, HashMap<u64, i128>)>::new();
    // The operations of the last stretch, if that was a shorter run.
    let mut subtracted = 0;
    stretch::for_each(counts, |stretch| {
        let sign = if stretch.role == Role::Less { -1 } else { 1 };
        let (paths, by_offset) = places.entry(stretch.test).or_default();
        let fewer = std::mem::take(&mut subtracted);
        for frames in &stretch.draws {
            paths.add(frames, sign);
            match stretch.role {
                Role::Less => subtracted = stretch.operations,
                _ => {
                    let operations = stretch.operations.saturating_sub(fewer).max(1);
                    paths.end_draw(operations as f64 / stretch.draws.len() as f64);
                }
            }
        }
        let profile =
            &mut sums.entry(stretch.test).or_default()[usize::from(stretch.role == Role::Less)];
        let operations = profile.operations.get_or_insert(0);
        *operations = operations.saturating_add(stretch.operations);
        for &(name, instructions) in &stretch.tasks {
            add(&mut profile.tasks, task_name(name), instructions);
        }
        let trampolines = pages_that_switch_tables(&stretch.executed, arch);
        for instruction in &stretch.executed {
            let mut function = symbols.function_at(instruction.address);
            if let Some((name, offset)) = function {
                *entered.entry(name).or_insert(false) |= offset == 0;
                let start = code_start.filter(|_| !is_placement_thunk(name));
                if let Some(offset) = start.and_then(|start| instruction.address.checked_sub(start))
                {
                    *by_offset.entry(offset).or_default() += sign * i128::from(instruction.count);
                }
            } else if trampolines.contains(&(instruction.address / PAGE)) {
                function = Some((TRAMPOLINE, 0));
            }
            tally(profile, instruction, function, &symbols, arch);
        }
        if let Role::Test { clocked } = stretch.role {
            profile.failure = disagreement(profile, clocked);
        }
    })?;
    let properly = entered.values().filter(|at_start| **at_start).count();
    if from_map && (properly as f64) < LEAST_ENTERED * entered.len() as f64 {
        return Err(
            "the System.map beside the kernel is that of another build; build both again".into(),
        );
    }
    let counted = |(test, sums)| {
        let (paths, by_offset) = places.remove(test).unwrap_or_default();
        let profile = Profile {
            frames: paths.frames(LEAST_SHARE),
            ..finished(test, sums)
        };
        Counted { profile, by_offset }
    };
    Ok(sums.into_iter().map(counted).collect())
}

/// Those of them that no symbol covers hold PTI's entry code, which runs at an alias address.
fn pages_that_switch_tables(executed: &[Executed], arch: Processor) -> HashSet<u64> {
    let switches = executed.iter().filter(|instruction| {
        events::of_instruction(arch, &instruction.bytes, "").contains(&PAGE_TABLE_SWITCH)
    });
    switches.map(|switch| switch.address / PAGE).collect()
}

fn tally(
    profile: &mut Profile,
    Executed {
        address,
        bytes,
        count,
    }: &Executed,
    function: Option<(&str, u64)>,
    symbols: &Symbols,
    arch: Processor,
) {
    let is_kernel = || match arch {
        Processor::Armv7 => {
            let start = symbols.start().unwrap_or(ARM_VECTORS);
            *address >= start && !ARM_USER_HELPERS.contains(address)
        }
        Processor::X86_64 | Processor::Aarch64 => address >> 63 == 1,
    };
    let name = match function {
        Some((name, _)) => name,
        None if is_kernel() => UNNAMED,
        None => USER,
    };
    add(&mut profile.functions, name, *count);
    let call =
        function.and_then(|(name, offset)| events::of_call(arch, name).filter(|_| offset == 0));
    for event in events::of_instruction(arch, bytes, name)
        .iter()
        .chain(&call)
    {
        add(&mut profile.events, event, *count);
        if *event == STRING_STEP {
            add(&mut profile.string_steps, name, *count);
        }
    }
}

fn disagreement(profile: &Profile, clocked: u64) -> Option<String> {
    let counted: f64 = profile.functions.values().map(|&count| count as f64).sum();
    ((counted - clocked as f64).abs() > TOLERANCE * clocked as f64).then(|| {
        format!(
            "{counted} instructions were counted where the guest's clock has {clocked}, so the test waited for something"
        )
    })
}

fn finished(test: &str, [mut profile, less]: [Profile; 2]) -> Profile {
    for (amounts, less) in [
        (&mut profile.functions, less.functions),
        (&mut profile.tasks, less.tasks),
        (&mut profile.string_steps, less.string_steps),
        (&mut profile.events, less.events),
    ] {
        amounts.retain(|name, amount| {
            *amount = amount.saturating_sub(less.get(name).copied().unwrap_or(0));
            *amount > 0
        });
    }
    let calls = profile.events.remove(RETURN_STACK_FILL).unwrap_or(0);
    add(
        &mut profile.events,
        RETURN_STACK_FILL,
        calls / events::CALLS_PER_FILL,
    );
    let fewer = less.operations.unwrap_or(0);
    Profile {
        tests: vec![test.into()],
        copies: 1,
        method: Method::Counted,
        operations: (profile.operations).map(|operations| operations.saturating_sub(fewer)),
        ..profile
    }
}

#[cfg(test)]
mod tests {
    use bootbench_record::counting::COUNTS_LINE;

    use super::*;

    const MAP: &str = "ffffffff81000000 T entry\nffffffff81000040 t copy.isra.0\n";
    const COUNTS: &str = "401000 0f05 10\nffffffff81000000 0f22dc 20\nffffffff81000040 f3a4 60\n\
                          fffffe0000006000 90 10\ntally 0\ntest a.b 10 100\n";

    fn read(counts: &str, kallsyms: &str, map: &str) -> Result<Vec<Profile>, String> {
        let file = format!("{kallsyms}{COUNTS_LINE}{counts}");
        let found = profiles(&file, Processor::X86_64, map)?;
        Ok(found.into_iter().map(|one| one.profile).collect())
    }

    #[test]
    fn tasks_and_offsets_leave_out_a_programs_start_and_end_too() {
        let file = format!(
            "ffffffff81000000 T _stext\n{MAP}{COUNTS_LINE}\
             ffffffff81000040 90 10\ntask 4 a b\ntask 6 kworker/0:1\ntally 10\nless a.b 1\n\
             ffffffff81000040 90 90\ntask 4 a b\ntask 86 kworker/0:2\ntally 90\ndraw a.b 9\ndone a.b 1\n"
        );
        let found = &profiles(&file, Processor::X86_64, "").unwrap()[0];
        assert_eq!(format!("{:?}", found.profile.tasks), r#"{"kworker": 80}"#);
        assert_eq!(found.by_offset, HashMap::from([(0x40, 80)]));
    }

    #[test]
    fn counts_are_summed_by_function_and_event() {
        let profiles = read(COUNTS, MAP, "").unwrap();
        let [functions, events] =
            [&profiles[0].functions, &profiles[0].events].map(|all| format!("{all:?}"));
        assert_eq!(
            functions,
            r#"{"[unnamed]": 10, "[user]": 10, "copy": 60, "entry": 20}"#
        );
        assert_eq!(
            events,
            r#"{"page_table_switch": 20, "string_step": 60, "syscall": 10}"#
        );
        assert_eq!(
            (profiles[0].string_steps["copy"], &profiles[0].failure),
            (60, &None)
        );
        assert_eq!(read(COUNTS, "", MAP).unwrap(), profiles);
    }

    #[test]
    fn a_programs_profile_leaves_out_its_start_and_end() {
        let counts = "401000 90 500\nffffffff81000000 90 10\ntally 510\nless a.b 1\n\
                      401000 90 500\nffffffff81000000 90 90\ntally 590\ndraw a.b 9\ndone a.b 1\n";
        let profile = &read(counts, MAP, "").unwrap()[0];
        assert_eq!(format!("{:?}", profile.functions), r#"{"entry": 80}"#);
        assert_eq!(profile.operations, Some(8));
    }

    #[test]
    fn unnamed_code_beside_a_page_table_switch_is_the_trampoline() {
        let counts =
            "fffffe0000006000 90 10\nfffffe0000006010 0f22dc 10\ntally 0\ntest a.b 10 20\n";
        assert_eq!(read(counts, MAP, "").unwrap()[0].functions[TRAMPOLINE], 20);
    }

    #[test]
    fn counts_that_cannot_be_trusted_give_no_profile() {
        let waited = read(&COUNTS.replace("10 100", "10 102"), MAP, "").unwrap();
        assert!(waited[0].failure.as_ref().unwrap().contains("waited"));
        assert!(
            read(COUNTS, "", "")
                .unwrap_err()
                .contains("CONFIG_KALLSYMS")
        );
        let stale = MAP.replace("040", "038");
        assert!(
            read(COUNTS, "", &stale)
                .unwrap_err()
                .contains("another build")
        );
        assert!(
            profiles(COUNTS, Processor::X86_64, MAP)
                .unwrap_err()
                .contains("did not hear")
        );
    }
}
