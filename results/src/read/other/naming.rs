//! Names the runs in one file by what tells them apart. Runs of one name are one variant.

use std::collections::{BTreeSet, HashMap, HashSet};

use bootbench_record::state::RELEASE;

use super::phrases;
use super::run::Run;

#[derive(Clone, Copy)]
enum Part {
    Title,
    Host,
    Release,
    Settings,
}

/// The parts that a name may consist of, the best choice first.
const CHOICES: [&[Part]; 8] = [
    &[],
    &[Part::Title],
    &[Part::Host],
    &[Part::Release],
    &[Part::Settings],
    &[Part::Title, Part::Host],
    &[Part::Title, Part::Release],
    &[Part::Host, Part::Release],
];
const ALL_PARTS: &[Part] = &[Part::Title, Part::Host, Part::Release, Part::Settings];

/// All that can tell a run from the others of its tool.
#[derive(PartialEq, Eq, Hash)]
struct Description<'a> {
    title: Option<String>,
    host: Option<&'a str>,
    release: Option<&'a str>,
    /// Only those in which the runs differ.
    settings: Vec<&'a str>,
}

impl Description<'_> {
    fn name(&self, parts: &[Part]) -> String {
        let mut words = Vec::new();
        for part in parts {
            match part {
                Part::Title => words.extend(self.title.as_deref()),
                Part::Host => words.extend(self.host),
                Part::Release => words.extend(self.release),
                Part::Settings => words.extend(&self.settings),
            }
        }
        words.join(" ")
    }
}

/// A name for each run. It is empty, for the file's name, if all runs of its tool are alike.
pub fn variant_names(runs: &[Run]) -> Vec<String> {
    let column = |run: &Run| run.column.clone().unwrap_or_default();
    let mut names: Vec<String> = runs.iter().map(column).collect();
    let tools: BTreeSet<&str> = runs.iter().map(|run| run.tool).collect();
    for tool in tools {
        let places = (0..runs.len()).filter(|&place| runs[place].tool == tool);
        let of_tool: Vec<&Run> = places.clone().map(|place| &runs[place]).collect();
        let mut unnamed: Vec<_> = places.zip(describe(&of_tool)).collect();
        unnamed.retain(|&(place, _)| runs[place].column.is_none());
        let parts = telling_parts(unnamed.iter().map(|(_, run)| run).collect());
        for (place, description) in unnamed {
            names[place] = description.name(parts);
        }
    }
    names
}

fn describe<'a>(runs: &[&'a Run]) -> Vec<Description<'a>> {
    let differing = differing_settings(runs);
    let mut title = None;
    let mut descriptions = Vec::new();
    for Run { owner, .. } in runs {
        // A title holds until the next one.
        title = owner.title.as_deref().and_then(phrases::name_in).or(title);
        let settings = differing.iter().filter_map(|name| owner.settings.get(name));
        descriptions.push(Description {
            title: title.clone(),
            host: owner.host.as_deref(),
            release: owner.state.get(RELEASE).map(String::as_str),
            settings: settings.map(String::as_str).collect(),
        });
    }
    descriptions
}

/// A setting that a run does not state is no difference.
fn differing_settings(runs: &[&Run]) -> BTreeSet<&'static str> {
    let mut first_values = HashMap::new();
    let mut differing = BTreeSet::new();
    for (&name, value) in runs.iter().flat_map(|run| &run.owner.settings) {
        if *first_values.entry(name).or_insert(value) != value {
            differing.insert(name);
        }
    }
    differing
}

/// The fewest parts that give each kind of run a name of its own.
fn telling_parts(kinds: HashSet<&Description>) -> &'static [Part] {
    let tells_apart = |parts: &&[Part]| {
        let names: HashSet<_> = kinds.iter().map(|kind| kind.name(parts)).collect();
        names.len() == kinds.len()
    };
    CHOICES.into_iter().find(tells_apart).unwrap_or(ALL_PARTS)
}
