//! What a workflow has to say on its way. The command line puts it into words.

use std::path::PathBuf;
use std::time::Duration;

use bootbench_record::record::Record;
use bootbench_report::changes::Named;
use bootbench_report::compare::Row;
use bootbench_report::explanation::Explanation;
use bootbench_results::Problem;
use bootbench_results::baseline::Additions;
use bootbench_source::Progress;

#[derive(Clone, Debug, PartialEq)]
pub enum Notice {
    /// Something is wrong with the results that were read.
    Problem(Problem),
    /// These options were not given, and are taken from the run folder.
    JudgedAsTheRun(Vec<String>),
    /// `--against` names results of several variants.
    OneOfSeveralStored {
        path: PathBuf,
        chosen: String,
    },

    /// The plan names a guest program that is not at hand.
    OtherGuest,
    /// The plan's own guest program speaks another protocol, so today's repeats it.
    OutdatedGuest,
    TimedSideBySide,
    NoTurns(NoTurns),
    /// The command asks for fewer boots than the run was last extended to.
    ExtensionGivenUp {
        boots: u32,
    },
    /// The variants that an attribution has derived.
    Variants(Vec<String>),

    Wrote(PathBuf),
    /// This page was not renewed, since its folder lacks the stored side of its comparison.
    PageKept(PathBuf),
    /// Counting failed for this cause, after the results were safe.
    NoProfiles(String),
    /// A test counted otherwise alone than in the run, so all of the run's are counted again.
    Recounting {
        test: String,
    },
    /// These tests are sampled and not counted. `refusal` is why a count could not be used.
    Sampling {
        tests: Vec<String>,
        refusal: Option<String>,
    },
    /// Of the kernel with this name. A debug package takes many seconds.
    ReadingDebugInformation(String),
    /// Which debug information cannot be used, and why.
    NoSourceLines(String),
    /// A boot failed in this folder of profiles.
    ProfileBootFailed(PathBuf),
    /// These tests have no profile by their nature.
    NoAmountOfWork(Vec<String>),
    /// Which rows lack a profile, and why.
    Unexplained(String),

    /// A build is under way.
    Building {
        commit: Named,
        progress: Progress,
        took: Duration,
    },
    /// `took` is absent unless it gave a kernel.
    BuildEnded {
        commit: Named,
        took: Option<Duration>,
    },
    /// A commit is passed over, since it does not build.
    Unbuilt {
        commit: Named,
        first_error: String,
        log: PathBuf,
    },
    /// A bisection passes over a commit that it cannot measure.
    Unbooted {
        commit: Named,
        cause: String,
    },
    /// What was set in the user's configuration, for the guest.
    OptionsAdded(Vec<String>),
    /// The checkout holds changes beyond the commit that is measured.
    Uncommitted,
    /// A series has so many of its commits behind it.
    Priced {
        done: usize,
        of: usize,
        left: Option<Duration>,
    },
    /// The second configuration is a part of one, and has been laid over the first.
    LaidOver {
        file: PathBuf,
        /// Its options that `--set` gives another value.
        overruled: Vec<String>,
        /// Its options that Kconfig did not take.
        refused: Vec<String>,
    },
    /// Kconfig is asked about each of so many options, which takes a second each.
    OrderingOptions(usize),
    /// What a bisection is going to look for.
    EndsDiffer(Vec<Row>, Explanation),
    /// A bisection is looking among so many commits, and expects about so many more builds for one culprit.
    Narrowed {
        commits: usize,
        builds: u32,
        left: Option<Duration>,
    },
    Culprit(Named),
    /// A step of `git bisect run` is skipped, for this cause.
    StepSkipped(String),

    /// `accept` has kept the baseline's earlier file.
    CopyKept {
        file: PathBuf,
        copy: PathBuf,
        additions: Additions,
    },
    /// The baseline now holds counts of several guest programs.
    MixedGuests,

    /// One run of a history has this fault.
    FaultyRun(String),
    /// The dates have put a history's runs in another order than the inputs.
    Rearranged,
    /// This input has no date, and the others' dates are not in the order of the inputs.
    Undated(String),

    Following(PathBuf),
    SavingRawBytes(PathBuf),
    /// A record has arrived from the boot with this number, of `wanted`.
    Heard {
        boot: usize,
        wanted: Option<usize>,
        record: Box<Record>,
    },
    /// Following has ended for this cause. What arrived before is still reported.
    FollowingFailed(String),

    /// `restore` has taken back the changes of this run, or has found none.
    Restored {
        machine: String,
        run: Option<String>,
    },
    /// Why a machine could not be restored.
    NotRestored(String),

    /// What a payload's shell is there to try.
    PayloadCommands(Vec<Vec<String>>),
}

/// Why the guests of a timed run take no turns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoTurns {
    SideBySide,
    VariantChoosesTests,
    TooLittleMemory,
}
