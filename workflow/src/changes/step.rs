//! One kernel against another: the verdicts, and what a report keeps of the reasons.

use bootbench_image::Kernel;
use bootbench_report::compare::{Comparison, Level, Row, Warning, WarningKind};
use bootbench_report::explanation::{Kind, RowId, Section, explain};
use bootbench_results::{ProblemKind, Results, VariantResults};
use bootbench_runner::Target;

use super::bench::{Bench, Side};
use crate::compare;
use crate::ending::{Exit, Failure};
use crate::judging::Judging;
use crate::notice::Notice;

/// How many changed rows are explained, of each kind.
const MOST_EXPLAINED: usize = 3;

pub struct Step {
    pub results: Results,
    pub comparison: Comparison,
}

/// A side that has no value at all.
pub struct Unbooted {
    /// 0 for the old one.
    pub side: usize,
    pub cause: String,
    /// For a command that cannot do without it.
    exit: Exit,
}

impl Unbooted {
    /// For a kernel that the command cannot do without.
    pub fn failure(&self, name: &str) -> Failure {
        let advice = "Give another commit or --config; or mend the cause, and give a new --out";
        Failure::new(
            self.exit,
            format!("{name} cannot be measured: {}\n{advice}", self.cause),
        )
    }
}

/// Why it has no value. `None` if it has one.
pub fn why_unbooted(variant: &VariantResults) -> Option<String> {
    let failure = variant.boots.iter().find_map(|boot| boot.failure.clone());
    let refusal = || {
        variant
            .rows()
            .find_map(|row| Some(format!("{}: {}", row.test, row.reason.as_ref()?)))
    };
    // A panic halfway leaves values, which a report would take for all.
    let has_whole_boot = variant.boots.iter().any(|boot| boot.failure.is_none());
    let has_values = has_whole_boot && variant.rows().any(|row| row.value.is_some());
    (!has_values).then(|| {
        failure
            .or_else(refusal)
            .unwrap_or("it measured nothing".into())
    })
}

impl Step {
    pub fn measure(
        bench: &Bench,
        sides: [Side; 2],
        effort: u32,
        target: &mut dyn Target,
    ) -> Result<Result<Self, Unbooted>, Failure> {
        let results = match bench.measure(sides, effort, target) {
            Err(refusal) if refusal.exit == Exit::BadInput => {
                let unusable = sides.iter().enumerate().find_map(|(side, own)| {
                    let opened = Kernel::open(&own.kernel.image_path());
                    let cause = opened
                        .and_then(|kernel| kernel.check_config(true))
                        .err()?
                        .to_string();
                    Some(Unbooted {
                        side,
                        cause,
                        exit: Exit::BadInput,
                    })
                });
                return unusable.map(Err).ok_or(refusal);
            }
            measured => measured?,
        };
        for (side, variant) in results.variants.iter().enumerate() {
            if let Some(cause) = why_unbooted(variant) {
                let problems = results
                    .problems
                    .iter()
                    .filter(|own| own.kind == ProblemKind::BootFailed);
                problems
                    .for_each(|problem| bench.context.user.tell(Notice::Problem(problem.clone())));
                let exit = Exit::BootFailed;
                return Ok(Err(Unbooted { side, cause, exit }));
            }
        }
        let comparison = compare::verdicts(&results, &bench.judging)?;
        Ok(Ok(Self {
            results,
            comparison,
        }))
    }

    /// Judged by another `threshold`, in percent.
    pub fn rows_at(&self, threshold: f64) -> Result<Vec<Row>, Failure> {
        let judging = Judging {
            threshold: Some(threshold),
            ..Judging::default()
        };
        Ok(compare::verdicts(&self.results, &judging)?.rows)
    }

    /// Of the largest among `rows` that have changed. A timed run under QEMU is booted again for them.
    pub fn explain(
        &self,
        rows: &[Row],
        bench: &Bench,
        sides: [Side; 2],
        target: &mut dyn Target,
    ) -> Result<Vec<Section>, Failure> {
        let ids = largest_changes(rows);
        let mut explanation = explain(&self.results, sides[0].name, &ids);
        if !explanation.unexplained.is_empty() && !bench.is_counting {
            explanation = explain(&bench.profile(sides, &ids, target)?, sides[0].name, &ids);
        }
        for section in &mut explanation.sections {
            (section.lines).retain(|line| {
                line.changed || !matches!(line.kind, Kind::Function | Kind::SourceLine)
            });
        }
        Ok(explanation.sections)
    }

    /// Those that are about this step, and not about all, each with `name` before it.
    pub fn own_warnings(&self, name: &str) -> impl Iterator<Item = Warning> {
        use WarningKind::*;
        let own = (self.comparison.warnings.iter()).filter(|warning| {
            warning.level == Level::Alarm
                || matches!(warning.kind, Fault | LeftOut | WorkMoved | ControlsMoved)
        });
        own.map(move |warning| Warning {
            message: format!("{name}: {}", warning.message),
            ..warning.clone()
        })
    }
}

/// Those of a comparison of two ends. That both have one kernel is said by the commits' own lines.
pub fn overall_warnings(comparison: &Comparison) -> Vec<Warning> {
    let mut warnings = comparison.warnings.clone();
    warnings.retain(|warning| warning.kind != WarningKind::SameSetup);
    warnings
}

fn largest_changes(rows: &[Row]) -> Vec<RowId> {
    let mut changed = Vec::from_iter(rows.iter().filter(|row| row.has_changed()));
    changed.retain(|row| bootbench_suite::has_profile(&row.metric.test));
    changed.sort_by(|a, b| b.size().total_cmp(&a.size()));
    let kind = |row: &Row| (row.verdict, row.metric.is_sharing());
    let mut chosen = Vec::<&Row>::new();
    for row in changed {
        if chosen
            .iter()
            .filter(|other| kind(other) == kind(row))
            .count()
            < MOST_EXPLAINED
        {
            chosen.push(row);
        }
    }
    chosen
        .into_iter()
        .map(|row| (row.metric.test.clone(), row.metric.copies))
        .collect()
}
