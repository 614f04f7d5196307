//! A payload's TOML file: its keys, and the checks that need nothing but its text.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;
use std::time::Duration;

use bootbench_record::catalogue::{Better, EXACT_UNIT};
use bootbench_record::payload::{self as orders, CPU_TIMES, PLACEHOLDER};
use bootbench_record::selection::Span;
use bootbench_record::size::Size;
use serde::Deserialize;

use super::error::{Cause, FORMAT};

pub const SHELL: &str = "/bin/sh";
const DEFAULT_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
const LONGEST_NAME: usize = 32;
const MOST_REPEATS: u32 = 1000;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Definition {
    #[serde(rename = "format")]
    _format: u32,
    pub name: String,
    pub files: Option<PathBuf>,
    pub root: Option<PathBuf>,
    #[serde(default)]
    pub needs: Vec<String>,
    pub memory: Option<Size>,
    #[serde(default)]
    parallel: bool,
    #[serde(default)]
    env: BTreeMap<String, String>,
    #[serde(default)]
    setup: Vec<Setup>,
    #[serde(default, rename = "step")]
    steps: Vec<Step>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Setup {
    run: Run,
    timeout: Option<Span>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Step {
    name: String,
    label: Option<String>,
    run: Run,
    timeout: Option<Span>,
    repeat: Option<u32>,
    #[serde(default, rename = "figure")]
    figures: Vec<Figure>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Figure {
    name: String,
    pattern: String,
    unit: String,
    better: Option<Better>,
}

#[derive(Debug, Deserialize)]
#[serde(
    untagged,
    expecting = "`run` must be a shell command in quotes, or a list of words in quotes"
)]
enum Run {
    Shell(String),
    Words(Vec<String>),
}

impl Definition {
    pub fn from_toml(text: &str) -> Result<Self, Cause> {
        #[derive(Deserialize)]
        struct Versioned {
            format: Option<u32>,
        }
        // The version comes first: a newer format's unknown keys are not the cause.
        let text = text.trim_start_matches('\u{feff}');
        match toml::from_str::<Versioned>(text)?.format {
            Some(FORMAT) => Ok(toml::from_str(text)?),
            Some(other) => Err(Cause::UnknownFormat(other)),
            None => Err(Cause::Invalid(format!(
                "it names no format; start it with the line `format = {FORMAT}`"
            ))),
        }
    }

    /// The revision and the folder are left for the caller, who knows the content.
    pub fn orders(&self) -> Result<orders::Payload, Cause> {
        let name = &self.name;
        check_names("payload", [name])?;
        require(!self.steps.is_empty(), || {
            "it has nothing to time; add a [[step]] with `name` and `run`".into()
        })?;
        check_names("step", self.steps.iter().map(|step| &step.name))?;
        let setup = self.setup.iter();
        let steps = self.steps.iter();
        Ok(orders::Payload {
            name: name.clone(),
            revision: 0,
            folder: PathBuf::new(),
            rooted: true,
            parallel: self.parallel,
            env: self.environment()?,
            setup: setup
                .map(|setup| setup.run.command(setup.timeout))
                .collect::<Result<_, _>>()?,
            steps: steps
                .map(|step| step.orders(name))
                .collect::<Result<_, _>>()?,
        })
    }

    fn environment(&self) -> Result<BTreeMap<String, String>, Cause> {
        let defaults = [("PATH", DEFAULT_PATH), ("LC_ALL", "C")];
        let mut env = BTreeMap::from(defaults.map(|(key, value)| (key.into(), value.into())));
        for (key, value) in &self.env {
            let fits = !key.is_empty() && !key.contains(['=', '\0']) && !value.contains('\0');
            require(fits, || {
                format!("{key:?} = {value:?} cannot be an environment variable; correct [env]")
            })?;
            env.insert(key.clone(), value.clone());
        }
        Ok(env)
    }
}

impl Step {
    fn orders(&self, payload: &str) -> Result<orders::Step, Cause> {
        let name = &self.name;
        let repeat = self.repeat.unwrap_or(1);
        require((1..=MOST_REPEATS).contains(&repeat), || {
            format!("`repeat` of step `{name}` must be from 1 to {MOST_REPEATS}")
        })?;
        let label = self.label.clone();
        let label = label.unwrap_or_else(|| format!("{payload} {name}"));
        check_text("label", &label)?;
        check_names("figure", self.figures.iter().map(|figure| &figure.name))?;
        let figures = self.figures.iter().map(Figure::orders);
        Ok(orders::Step {
            id: format!("{payload}.{name}"),
            label,
            command: self.run.command(self.timeout)?,
            repeat,
            figures: figures.collect::<Result<_, _>>()?,
        })
    }
}

impl Figure {
    fn orders(&self) -> Result<orders::Figure, Cause> {
        let (name, pattern, unit) = (&self.name, &self.pattern, &self.unit);
        require(!CPU_TIMES.contains(&name.as_str()), || {
            format!("every step already has a result `{name}`; give the figure another name")
        })?;
        let one_line = !pattern.contains(['\n', '\r']);
        require(
            one_line && pattern.matches(PLACEHOLDER).count() == 1,
            || {
                format!(
                    "the pattern of figure `{name}` must be one line with one {PLACEHOLDER} where the \
                 number stands, such as \"total: {PLACEHOLDER} ms\""
                )
            },
        )?;
        check_text("unit", unit)?;
        require(unit != EXACT_UNIT, || {
            format!("`{unit}` is kept for exact mode; give figure `{name}` another unit")
        })?;
        let better = self.better.or(Better::of_unit(unit)).ok_or_else(|| {
            Cause::Invalid(format!(
                "the unit `{unit}` does not say which way is better; give figure `{name}` \
                 better = \"higher\" or \"lower\""
            ))
        })?;
        Ok(orders::Figure {
            name: name.clone(),
            pattern: pattern.clone(),
            unit: unit.clone(),
            better,
        })
    }
}

impl Run {
    fn command(&self, timeout: Option<Span>) -> Result<orders::Command, Cause> {
        let (first, words) = match self {
            // With `-e`, a command that fails half-way through cannot pass for a fast one.
            Self::Shell(line) => (Some(line), vec![SHELL.into(), "-ec".into(), line.clone()]),
            Self::Words(words) => (words.first(), words.clone()),
        };
        require(first.is_some_and(|first| !first.trim().is_empty()), || {
            "a `run` is empty; give it a command".into()
        })?;
        require(!words.iter().any(|word| word.contains('\0')), || {
            "a `run` holds a NUL character; remove it".into()
        })?;
        let timeout = timeout.unwrap_or(Span(Duration::from_secs(600)));
        Ok(orders::Command { words, timeout })
    }
}

/// Names are joined by dots into test ids, so they hold none themselves.
fn check_names<'a>(what: &str, names: impl IntoIterator<Item = &'a String>) -> Result<(), Cause> {
    let allowed = |c: char| c.is_ascii_alphanumeric() || "_-".contains(c);
    let mut seen = HashSet::new();
    names.into_iter().try_for_each(|name| {
        let starts_well = name.starts_with(|c: char| c.is_ascii_alphanumeric());
        require(
            starts_well && name.len() <= LONGEST_NAME && name.chars().all(allowed),
            || {
                format!(
                    "{name:?} cannot name a {what}: use up to {LONGEST_NAME} letters, digits, `_` \
                     and `-`, and start with a letter or digit"
                )
            },
        )?;
        require(seen.insert(name), || {
            format!("two {what}s are named `{name}`; rename one")
        })
    })
}

fn check_text(what: &str, text: &str) -> Result<(), Cause> {
    let fits = (1..=80).contains(&text.chars().count()) && !text.contains(char::is_control);
    require(fits && text.trim() == text, || {
        format!("{text:?} cannot be a {what}: use 1 to 80 characters, with no space at either end")
    })
}

fn require(holds: bool, otherwise: impl FnOnce() -> String) -> Result<(), Cause> {
    holds
        .then_some(())
        .ok_or_else(|| Cause::Invalid(otherwise()))
}
