//! From the file of a boot for sharing to each test's figure, and to the lines behind it.

mod describe;
mod read;

use std::collections::{BTreeMap, HashMap};

use bootbench_record::draws::{Draws, Tally};
use bootbench_record::measurement::rounded;
use bootbench_record::profile::{Method, Profile};
use bootbench_record::sharing::{COPIES, SharedLine};
use bootbench_record::symbols::Symbols;

use self::read::Stretch;
use crate::stretch;

/// A figure has two decimals. Less than that comes and goes with the kernel's housekeeping.
const RESOLUTION: f64 = 0.01;
/// By how much two runs of a program can differ in the uses of what only their start and end touch:
/// a number, and a share of the uses.
const START_LUCK: (f64, f64) = (8.0, 0.2);

/// All that names the kernel's functions and data, from the file of a boot that sent its symbols.
/// `system_map` stands in for `/proc/kallsyms`, and adds the data to one without `CONFIG_KALLSYMS_ALL`.
pub fn symbols(file: &str, system_map: &str) -> Result<String, String> {
    let (kallsyms, _) = stretch::split(file)
        .ok_or("QEMU's plugin did not hear the guest; try another version of QEMU")?;
    let is_same_build = ["_stext", "_etext", "_einittext"].into_iter().all(|name| {
        let own = Symbols::address_of(name, kallsyms);
        own.is_none() || own == Symbols::address_of(name, system_map)
    });
    let all = [kallsyms, if is_same_build { system_map } else { "" }].concat();
    match Symbols::parse(&all).is_empty() {
        true => Err(crate::profile::NO_SYMBOLS.into()),
        false => Ok(all),
    }
}

/// Each test that was finished. A boot that failed has some too.
pub fn sharing(file: &str, symbols: &str) -> Result<Vec<(Tally, Profile)>, String> {
    let symbols = Symbols::parse(symbols);
    let mut sums: BTreeMap<&str, Sum> = BTreeMap::new();
    read::for_each_draw(file, |test, draw, less| {
        sums.entry(test).or_default().add(draw, less, &symbols);
    })?;
    let finish = |(test, sum): (&str, Sum)| sum.finish(test);
    Ok(sums.into_iter().map(finish).collect())
}

#[derive(Default)]
struct Sum {
    /// Each draw's figure.
    values: Vec<f64>,
    operations: u64,
    by_name: BTreeMap<String, Named>,
}

#[derive(Default)]
struct Named {
    /// The line that was used most, with its uses in that draw.
    foremost: SharedLine,
    /// For each draw, as far as the last that had it.
    uses: Vec<f64>,
    most_lines: u32,
}

impl Sum {
    /// `less` is a shorter run of a program, whose lines are those of its start and end.
    fn add(&mut self, draw: &Stretch, less: &Stretch, symbols: &Symbols) {
        let operations = draw.operations.saturating_sub(less.operations).max(1);
        let (number, mut total) = (self.values.len(), 0.0);
        for (name, lines) in beyond_start(draw, less, symbols) {
            let named = self.by_name.entry(name).or_default();
            let count = u32::try_from(lines.len()).unwrap_or(u32::MAX);
            named.most_lines = named.most_lines.max(count);
            named.uses.resize(number + 1, 0.0);
            for line in lines {
                let uses = line.uses / operations as f64;
                named.uses[number] += uses;
                total += uses;
                if uses > named.foremost.uses {
                    named.foremost = SharedLine { uses, ..line };
                }
            }
        }
        self.values.push(to_resolution(total));
        self.operations = self.operations.saturating_add(operations);
    }

    fn finish(self, test: &str) -> (Tally, Profile) {
        let count = self.values.len();
        let line = |mut named: Named| {
            named.uses.resize(count, 0.0);
            let (uses, draws) = Draws::of(&named.uses, 0);
            (to_resolution(uses) > 0.0).then(|| SharedLine {
                uses: to_resolution(uses),
                error: to_resolution(uses * draws.spread() / (count as f64).sqrt()),
                lines: named.most_lines,
                ..named.foremost
            })
        };
        let mut lines = Vec::from_iter(self.by_name.into_values().filter_map(line));
        lines.sort_by(|a, b| b.uses.total_cmp(&a.uses));
        let (value, draws) = Draws::of(&self.values, self.operations);
        let tally = Tally {
            test: test.into(),
            value: Some(rounded(value)),
            draws,
        };
        let profile = Profile {
            tests: vec![test.into()],
            copies: COPIES,
            method: Method::Counted,
            operations: Some(self.operations),
            shared: Some(lines),
            ..Profile::default()
        };
        (tally, profile)
    }
}

/// The lines of `draw` by name, each with the uses that it has over those in the shorter run `less`.
///
/// A program's start touches thousands of lines, and not the very same in each run. So a line must
/// stand out from the start's luck, and so must all lines of its name together.
fn beyond_start(
    draw: &Stretch,
    less: &Stretch,
    symbols: &Symbols,
) -> BTreeMap<String, Vec<SharedLine>> {
    let stands_out = |added: f64, at_start: f64| {
        less.operations == 0 || added >= START_LUCK.0 + START_LUCK.1 * at_start
    };
    let (mut by_address, mut by_name) = (HashMap::new(), HashMap::new());
    for line in &less.lines {
        by_address.insert(line.address, line.uses);
        let name = describe::line(line, symbols).name();
        *by_name.entry(name).or_insert(0.0) += line.uses;
    }
    let mut found: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for line in &draw.lines {
        let at_start = by_address.get(&line.address).copied().unwrap_or(0.0);
        let uses = line.uses - at_start;
        if stands_out(uses, at_start) {
            let line = describe::line(line, symbols);
            let lines = found.entry(line.name()).or_default();
            lines.push(SharedLine { uses, ..line });
        }
    }
    found.retain(|name, lines| {
        let added = lines.iter().map(|line| line.uses).sum();
        stands_out(added, by_name.get(name).copied().unwrap_or(0.0))
    });
    found
}

fn to_resolution(figure: f64) -> f64 {
    rounded((figure / RESOLUTION).round() * RESOLUTION)
}

#[cfg(test)]
mod tests {
    use bootbench_record::counting::COUNTS_LINE;
    use bootbench_record::sharing::{Overlap, Writing};

    use super::*;

    const SYMBOLS: &str = "100 T _stext\n200 T _etext\n1000 D reads\n1008 D limit\n1040 B _end\n";

    fn only_test(file: &str) -> (f64, Vec<SharedLine>) {
        let (tally, profile) = sharing(file, SYMBOLS).unwrap().remove(0);
        (tally.value.unwrap(), profile.shared.unwrap())
    }

    /// Of one line at `address` with these masks and accesses.
    fn described(address: &str, rest: &str) -> SharedLine {
        let file = format!("shared {address} 8 {rest}\ntally 1 1\ndraw a.b 8\ndone a.b 1\n");
        only_test(&file).1.remove(0)
    }

    #[test]
    fn a_lock_is_charged_to_its_caller_and_allocated_memory_names_its_allocator() {
        let line = described(
            "9000",
            "f f f f alloc_super\naccess atomic 9 f open;add;_raw_spin_lock;queued_spin_lock_slowpath",
        );
        assert_eq!((&*line.name(), line.writing), ("add", Writing::Lock));
        assert_eq!(line.allocated_by.as_deref(), Some("alloc_super"));
        assert_eq!(line.write_paths, ["open;add"]);
    }

    #[test]
    fn the_bytes_of_each_cpu_tell_false_sharing_from_true() {
        let overlap = |masks| described("1000", &format!("{masks} \naccess store 9 f a")).overlap;
        let found = ["f f f f", "f f f0 f0", "0 f f 0", "ff0f f ff0f f"].map(overlap);
        use Overlap::{Both, False, True};
        assert_eq!(found, [True, False, True, Both]);
    }

    #[test]
    fn a_global_is_named_by_what_is_written_and_its_neighbour_by_what_is_read() {
        let line = described(
            "1000",
            "ffff ff ffff ff \naccess load 9 ff00 read;check\naccess load 9 ff read;count\n\
             access store 9 ff read;count",
        );
        assert_eq!(line.name(), "reads (count)");
        assert_eq!(line.only_read[0].variable, "limit");
        assert_eq!(line.read_paths, ["read;check"]);
    }

    #[test]
    fn a_programs_start_is_subtracted_with_its_luck_and_a_failed_draw_is_left_out() {
        let run = |uses, line| {
            format!(
                "shared 9000 {} f f f f \naccess store 1 f exec\n\
                 shared 1000 {uses} f f f f \naccess store 1 f read\ntally 1 1\n{line}\n",
                50 + uses / 4
            )
        };
        let other_page = "shared 8000 9 f f f f \naccess store 1 f exec\n";
        let draw = run(4, "less a.b 2") + other_page + &run(32, "draw a.b 16");
        let (value, lines) = only_test(&format!("{draw}{}done a.b 1\n", run(999, "draw a.b 1")));
        assert_eq!((value, lines.len(), lines[0].uses), (2.0, 1, 2.0));
    }

    #[test]
    fn nothing_shared_is_a_figure_but_a_cpu_that_was_not_heard_is_an_error() {
        assert_eq!(
            only_test("tally 4 4\ndraw a.b 8\ndone a.b 1\n"),
            (0.0, vec![])
        );
        assert!(sharing("tally 8 0\ndraw a.b 8\ndone a.b 1\n", SYMBOLS).is_err());
    }

    #[test]
    fn only_a_map_of_the_same_build_adds_its_data() {
        let with = |etext| {
            symbols(
                &format!("100 T _stext\n{etext} T _etext\n{COUNTS_LINE}"),
                SYMBOLS,
            )
        };
        assert!(with(200).unwrap().contains("reads"));
        assert!(!with(208).unwrap().contains("reads"));
        assert!(symbols(COUNTS_LINE, "").is_err());
    }
}
