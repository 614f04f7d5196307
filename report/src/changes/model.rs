//! A finished report of changes. It is also the JSON report, so the comments here are the
//! descriptions in the published schema.

use bootbench_results::ProblemKind;
use serde::Serialize;

use crate::compare::{Gate, Row, Verdict, Warning};
use crate::explanation::Explanation;

/// The report of `bootbench series` and `bootbench bisect` with `--format json`.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Changes {
    /// The version of this format. Fields may be added without raising it.
    pub format: u32,
    pub question: Question,
    /// The ends of `total`. Where the tip of a series cannot be measured, it is the last commit that can.
    pub base: Named,
    pub tip: Named,
    /// How many commits, or options, lie in the range.
    pub candidates: usize,
    /// How many of them and their parents a bisection built, beyond the two ends.
    pub tried: usize,
    /// The smallest change that counts.
    pub threshold_percent: f64,
    /// Every commit of a series, or the culprits of a bisection. The oldest comes first.
    pub changes: Vec<Change>,
    /// Stretches that a bisection knows to differ, and in which it can name no commit.
    pub ranges: Vec<Range>,
    /// What the culprits leave unexplained, in the tests that differ between the ends. It is no
    /// measurement, but `total` less their rows.
    pub rest: Vec<Row>,
    pub total: Vec<Row>,
    /// Of the largest changed rows. A section's `variant` is its change's `name`, or `bad` for a bisection's ends.
    pub explanation: Explanation,
    /// The gravest thing that went wrong: `incomplete`, `unmet-expectation`, `boot-failed`, or null.
    #[cfg_attr(test, schemars(with = "Option<String>"))]
    pub fault: Option<ProblemKind>,
    /// On `total`. Null without `--fail-on-regression`.
    pub gate: Option<Gate>,
    /// The gravest comes first.
    pub warnings: Vec<Warning>,
    pub build: Build,
    /// All options, in the order in which they were set.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub order: Vec<String>,
    /// Those whose code no test ran.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unrun: Vec<String>,
    /// The command that times the dearest option.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub to_time: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Question {
    #[default]
    Series,
    Bisection,
    /// A bisection between two configurations. Its changes are options.
    Options,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Named {
    /// A commit's full hash, or an option as `CONFIG_NAME=VALUE`. Empty for a whole configuration.
    pub id: String,
    /// A commit's short hash, the option, or the configuration's file.
    pub name: String,
    /// Of an option, those that came along.
    pub subject: String,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Change {
    #[serde(flatten)]
    pub named: Named,
    /// Its parent, or the nearest ancestor that could be measured. Null if it could not be itself.
    pub against: Option<Named>,
    /// How many commits between the two could not be measured. Its rows include their effects.
    pub includes: usize,
    #[serde(flatten)]
    pub status: Status,
    pub rows: Vec<Row>,
    /// Null where a row has changed, or nothing was profiled.
    pub coverage: Option<Coverage>,
    /// An option's rows on the first configuration alone, if an earlier culprit changes a test that it changes.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub alone: Vec<Row>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(tag = "status", rename_all = "kebab-case")]
pub enum Status {
    Measured,
    /// Its kernel has the code of the one that it is compared with, so it was not booted.
    SameCode,
    Unbuilt {
        first_error: String,
        /// The path of the build's whole output.
        log: String,
    },
    Unbooted {
        cause: String,
    },
}

/// Whether a test ran the code that a commit changed. If none did, its `same` rows mean nothing.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Coverage {
    pub reach: Reach,
    /// The functions or files of which that is said.
    pub places: Vec<String>,
}

/// What holds for a commit is the last of these that holds for one of its places.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Reach {
    /// This configuration leaves it out.
    NotBuilt,
    NotRun,
    /// Such as for a type, a macro or a Makefile, which have no instructions of their own.
    Unknown,
    Ran,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Range {
    /// The last commit before it, and its own last.
    pub from: Named,
    pub to: Named,
    pub commits: usize,
    pub why: WhyRange,
    pub rows: Vec<Row>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum WhyRange {
    /// The commits in it that were tried do not build or boot.
    Unmeasurable,
    /// Each of its two parts is within half the threshold.
    Spread,
    /// The most boots could not tell which of its parts differs.
    Noise,
    /// It is a merge, and the commits that it brings do not account for it.
    Merge,
}

/// How the kernels were built.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Build {
    /// The user's file. Null for bootbench's own configuration, or for none beside `command`.
    pub config: Option<String>,
    /// `--build`
    pub command: Option<String>,
    pub compiler: Option<String>,
    /// `--set`, each as `CONFIG_NAME=VALUE`.
    pub set: Vec<String>,
    /// What bootbench changed in the user's configuration, in the same form.
    pub added: Vec<String>,
}

/// The names of a bisection's ends in its `total`.
pub const ENDS: [&str; 2] = ["good", "bad"];

impl Named {
    /// As the kernel's commit messages cite a commit. An option stands by itself.
    pub fn cited(&self) -> String {
        match self.id.starts_with("CONFIG_") || self.id.is_empty() {
            true => self.name.clone(),
            false => format!("{} (\"{}\")", self.name, self.subject),
        }
    }
}

impl Changes {
    /// Of the changes with a loss, the first in a price list; and its largest loss.
    pub fn dearest(&self) -> Option<(&Change, &Row)> {
        let losses = self.changes.iter().flat_map(|change| {
            let (rows, price) = (change.rows.iter(), change.price());
            let losses = rows.filter(|row| row.verdict == Verdict::Slower);
            losses.map(move |row| (price, change, row))
        });
        let dearest =
            losses.max_by(|a, b| (a.0.total_cmp(&b.0)).then(a.2.size().total_cmp(&b.2.size())));
        dearest.map(|(_, change, row)| (change, row))
    }

    /// What its changes are called.
    pub(crate) fn noun(&self) -> &'static str {
        match self.question {
            Question::Series | Question::Bisection => "commit",
            Question::Options => "option",
        }
    }
}

impl Change {
    /// Its losses less its gains, over all tests.
    pub(crate) fn price(&self) -> f64 {
        let signed = |row: &Row| match row.verdict {
            Verdict::Slower => row.size(),
            Verdict::Faster => -row.size(),
            _ => 0.0,
        };
        self.rows.iter().map(signed).sum()
    }

    pub fn is_measured(&self) -> bool {
        matches!(self.status, Status::Measured | Status::SameCode)
    }
}
