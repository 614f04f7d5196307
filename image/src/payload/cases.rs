//! A definition's `[[test]]`: a program that does its own timing, in one case or several.

use std::collections::BTreeMap;
use std::path::{Component, PathBuf};
use std::process::{Command, Stdio};

use bootbench_record::catalogue::Better;
use bootbench_record::payload::{self as orders, FEWEST_COUNTED_OPERATIONS, PLACEHOLDER, Place};
use bootbench_record::selection::Span;
use serde::Deserialize;

use super::checks::{check_pattern, check_text, direction, require};
use super::command::Run;
use super::error::Cause;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Test {
    #[serde(default)]
    pub cases: BTreeMap<String, String>,
    /// A command that prints the names of more cases.
    #[serde(default)]
    pub cases_from: Vec<String>,
    label: Option<String>,
    run: Run,
    counted_run: Option<Run>,
    counted_operations: Option<u32>,
    timeout: Option<Span>,
    file: Option<PathBuf>,
    pattern: Option<String>,
    #[serde(default)]
    first_match: bool,
    json: Option<String>,
    /// A pattern or a pointer, as the figure's is.
    operations: Option<String>,
    unit: String,
    better: Option<Better>,
    #[serde(default)]
    skip_if: Vec<String>,
    #[serde(default)]
    fail_if: Vec<String>,
}

impl Test {
    pub fn names(&self) -> impl Iterator<Item = &String> {
        self.cases.keys()
    }

    /// Runs `cases_from` on this machine, and looks for it in `search`.
    pub fn find_cases(&mut self, search: &str) -> Result<(), Cause> {
        let Some((program, arguments)) = self.cases_from.split_first() else {
            return Ok(());
        };
        let failed =
            |why: String| Cause::Invalid(format!("`cases_from` cannot run {program:?}: {why}"));
        let mut command = Command::new(program);
        command
            .args(arguments)
            .env("PATH", search)
            .stdin(Stdio::null());
        let ran = command
            .output()
            .map_err(|error| failed(error.to_string()))?;
        if !ran.status.success() {
            return Err(failed(ran.status.to_string()));
        }
        for name in String::from_utf8_lossy(&ran.stdout).split_whitespace() {
            self.cases.entry(name.into()).or_insert_with(|| name.into());
        }
        Ok(())
    }

    pub fn orders(&self, payload: &str) -> Result<orders::Test, Cause> {
        let first = self.names().next().ok_or_else(|| {
            Cause::Invalid(
                "a [[test]] has no case; add one, such as cases = { small = \"\" }".into(),
            )
        })?;
        let owner = format!("test `{first}`");
        let place = |text: &String| match self.json {
            Some(_) => require(text.starts_with('/'), || {
                format!("a JSON pointer starts with `/`, as \"/jobs/0/iops\" does; correct {owner}")
            })
            .map(|()| Place::Json(text.clone())),
            None => check_pattern(&owner, text).map(|()| Place::Pattern(text.clone())),
        };
        let figure = self
            .pattern
            .as_ref()
            .xor(self.json.as_ref())
            .ok_or_else(|| {
                Cause::Invalid(format!(
                    "{owner} needs either `pattern` or `json`, to find its figure"
                ))
            })?;
        // It is removed before each run.
        let mut parts = self.file.iter().flat_map(|file| file.components());
        require(
            parts.all(|part| matches!(part, Component::Normal(_) | Component::CurDir)),
            || format!("the `file` of {owner} must lie in the working folder"),
        )?;
        require(!self.cases.values().any(|text| text.contains('\0')), || {
            format!("a case of {owner} holds a NUL character; remove it")
        })?;
        let is_usable = |count| {
            self.counted_run.is_some() && (count == 1 || count >= FEWEST_COUNTED_OPERATIONS)
        };
        require(self.counted_operations.is_none_or(is_usable), || {
            format!(
                "`counted_operations` of {owner} must be 1, or {FEWEST_COUNTED_OPERATIONS} or more, and needs a `counted_run`"
            )
        })?;
        let label = (self.label.clone()).unwrap_or_else(|| format!("{payload} {PLACEHOLDER}"));
        check_text("label", &label)?;
        let mut signs = self.skip_if.iter().chain(&self.fail_if);
        signs.try_for_each(|sign| check_text("text to look for", sign))?;
        Ok(orders::Test {
            cases: self.cases.clone(),
            label,
            command: self.run.command(self.timeout)?,
            counted_command: (self
                .counted_run
                .as_ref()
                .map(|run| run.command(self.timeout)))
            .transpose()?,
            counted_operations: self.counted_operations,
            revisions: BTreeMap::new(),
            file: self.file.clone(),
            figure: place(figure)?,
            first_match: self.first_match,
            operations: self.operations.as_ref().map(place).transpose()?,
            better: direction(&owner, &self.unit, self.better)?,
            unit: self.unit.clone(),
            skip_if: self.skip_if.clone(),
            fail_if: self.fail_if.clone(),
        })
    }
}
