//! Whether a test ran the code that a commit changed.
//!
//! A profile has the lines whose own instructions ran. A line that only calls an inline function has
//! none, so it is judged by its function. "Not run" is said only where the profiles show it.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;

use bootbench_image::Kernel;
use bootbench_record::profile::Method;
use bootbench_report::changes::{Coverage, Reach};
use bootbench_results::VariantResults;
use bootbench_source::{Edit, Place};

type Lines = HashMap<String, BTreeSet<u32>>;

/// What is known of one side's code.
#[derive(Default)]
pub struct Evidence {
    /// `None` if nothing was counted, since a sampled profile misses much that runs.
    functions_run: Option<HashSet<String>>,
    lines_run: Lines,
    /// Of the edited files. `None` without debug information.
    lines_with_code: Option<Lines>,
}

impl Evidence {
    /// `results` are those of the kernel at `image`, or of one with its code.
    pub fn of(image: &Path, results: Option<&VariantResults>, edits: &[Edit]) -> Self {
        let mut evidence = Self::default();
        let boots = results.into_iter().flat_map(VariantResults::profiled_boots);
        let kernel = Kernel::open(image).ok();
        for boot in boots {
            // The lines of another commit's kernel have other numbers.
            let is_own = kernel.as_ref().map(Kernel::hash) == boot.kernel_hash.as_deref();
            for profile in (boot.profiles.iter())
                .filter(|own| own.method == Method::Counted && own.shared.is_none())
            {
                let functions = evidence.functions_run.get_or_insert_default();
                functions.extend(
                    profile
                        .functions
                        .keys()
                        .map(|name| in_source(name).to_owned()),
                );
                for (file, lines) in &profile.lines {
                    let numbers = lines.iter().map(|line| line.0);
                    let known = evidence.lines_run.entry(file.clone()).or_default();
                    known.extend(numbers.filter(|_| is_own));
                }
            }
        }
        let files = Vec::from_iter(edits.iter().map(|edit| edit.path.as_str()));
        let table = kernel
            .filter(|_| !files.is_empty())
            .and_then(|kernel| kernel.line_table().ok()?);
        evidence.lines_with_code = table.map(|table| table.lines_with_code(&files));
        evidence
    }

    fn reach(&self, edit: &Edit) -> Reach {
        let none = BTreeSet::new();
        let run = self.lines_run.get(&edit.path);
        let is_run = |name| {
            self.functions_run
                .as_ref()
                .is_some_and(|run| run.contains(name))
        };
        let Some(with_code) = self
            .lines_with_code
            .as_ref()
            .filter(|_| edit.place != Place::Build)
        else {
            return match &edit.place {
                Place::Function(function) if is_run(&function.name) => Reach::Ran,
                _ => Reach::Unknown,
            };
        };
        let Some(with_code) = with_code.get(&edit.path) else {
            // A header, or a file of data alone, has no instructions though it is built.
            let has_functions = matches!(edit.place, Place::Function(_));
            return if has_functions && edit.path.ends_with(".c") {
                Reach::NotBuilt
            } else {
                Reach::Unknown
            };
        };
        // The file ran, and its lines' numbers are not known.
        let is_unnumbered = run.is_some_and(BTreeSet::is_empty);
        let run = run.unwrap_or(&none);
        match &edit.place {
            _ if self.functions_run.is_none() => Reach::Unknown,
            _ if edit.lines.iter().any(|line| run.contains(line)) => Reach::Ran,
            Place::Function(function)
                if is_run(&function.name) || run.range(function.lines.clone()).next().is_some() =>
            {
                match edit.lines.iter().all(|line| with_code.contains(line)) && !is_unnumbered {
                    true => Reach::NotRun,
                    false => Reach::Ran,
                }
            }
            _ if is_unnumbered || with_code.is_empty() => Reach::Unknown,
            Place::Function(function)
                if with_code.range(function.lines.clone()).next().is_some() =>
            {
                Reach::NotRun
            }
            Place::Elsewhere if run.is_empty() && !edit.path.ends_with(".h") => Reach::NotRun,
            _ => Reach::Unknown,
        }
    }
}

/// The name that a function of a profile has in the sources.
pub fn in_source(symbol: &str) -> &str {
    let entries = ["__x64_", "__arm64_", "__do_", "__se_"];
    let call = entries.iter().find_map(|entry| symbol.strip_prefix(entry));
    call.filter(|call| call.starts_with("sys_"))
        .unwrap_or(symbol)
}

/// `None` for a commit that edits no code.
pub fn of(edits: &[Edit], sides: &[Evidence; 2]) -> Option<Coverage> {
    let each = Vec::from_iter(
        edits
            .iter()
            .map(|edit| (sides[edit.side].reach(edit), edit)),
    );
    // Where the new side's numbers decide a function, the old side's lack of them leaves no doubt.
    let is_settled = |edit: &Edit| {
        each.iter().any(|(reach, other)| {
            *reach != Reach::Unknown && other.side != edit.side && is_same_place(edit, other)
        })
    };
    let told = each
        .iter()
        .filter(|(reach, edit)| *reach != Reach::Unknown || !is_settled(edit));
    let reach = told.clone().map(|(reach, _)| *reach).max()?;
    let mut places = Vec::new();
    for (_, edit) in told.filter(|(own, _)| *own == reach) {
        let place = match &edit.place {
            Place::Function(function) if reach != Reach::NotBuilt && !function.name.is_empty() => {
                &function.name
            }
            _ => &edit.path,
        };
        places.extend((!places.contains(place)).then(|| place.clone()));
    }
    Some(Coverage { reach, places })
}

fn is_same_place(one: &Edit, other: &Edit) -> bool {
    match (&one.place, &other.place) {
        (Place::Function(own), Place::Function(its)) => {
            one.path == other.path && own.name == its.name
        }
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use bootbench_source::Function;

    use super::*;

    /// In `a.c`, `hot` has the lines 10 to 19, and `cold` 20 to 29. `inlined` is not in the profile.
    fn reach(path: &str, function: Option<(&str, u32)>, lines: &[u32]) -> Reach {
        let of_file = |lines: &[u32]| ("a.c".to_owned(), BTreeSet::from_iter(lines.to_vec()));
        let evidence = Evidence {
            functions_run: Some(["hot".into()].into()),
            lines_run: [of_file(&[11, 31])].into(),
            lines_with_code: Some(
                [
                    of_file(&[11, 15, 21, 31]),
                    ("idle.c".into(), [5].into()),
                    ("thin.c".into(), [].into()),
                ]
                .into(),
            ),
        };
        let function = function.map(|(name, first)| Function {
            name: name.into(),
            lines: first..=first + 9,
        });
        evidence.reach(&Edit {
            path: path.into(),
            side: 1,
            lines: lines.into(),
            place: function.map_or(Place::Elsewhere, Place::Function),
        })
    }

    #[test]
    fn code_is_called_untested_only_where_the_profiles_show_it() {
        use Reach::*;
        for (path, function, lines, expected) in [
            ("a.c", Some(("hot", 10)), &[11][..], Ran),
            ("a.c", Some(("hot", 10)), &[12], Ran),
            ("a.c", Some(("hot", 10)), &[15], NotRun),
            ("a.c", Some(("hot", 10)), &[12, 15], Ran),
            ("a.c", Some(("cold", 20)), &[22], NotRun),
            ("a.c", Some(("inlined", 30)), &[32], Ran),
            ("a.c", Some(("only_calls", 40)), &[42], Unknown),
            ("a.c", None, &[3], Unknown),
            ("idle.c", None, &[3], NotRun),
            ("thin.c", Some(("hot", 1)), &[3], Ran),
            ("thin.c", Some(("cold", 1)), &[3], Unknown),
            ("thin.c", None, &[3], Unknown),
            ("driver.c", Some(("probe", 1)), &[3], NotBuilt),
            ("a.h", Some(("wrapper", 1)), &[3], Unknown),
        ] {
            assert_eq!(
                reach(path, function, lines),
                expected,
                "{path} {function:?} {lines:?}"
            );
        }
    }
}
