//! The words for what workflows have to say.

use std::fmt::Display;

use bootbench_record::folder::shell_line;
use bootbench_record::params;
use bootbench_record::record::Record;
use bootbench_report::changes::ENDS;
use bootbench_report::render::difference_in_brief;
use bootbench_results::ProblemKind;
use bootbench_results::baseline::Additions;
use bootbench_workflow::{NoTurns, Notice};

use crate::build_progress;
use crate::output::{say, warn};
use crate::progress::time_left;

pub fn print(notice: &Notice) {
    match notice {
        Notice::Problem(problem) => match problem.kind {
            ProblemKind::Notice => note(&problem.message),
            ProblemKind::Incomplete => warn(&problem.message),
            ProblemKind::UnmetExpectation | ProblemKind::BootFailed => {
                say(format_args!("error: {}", problem.message));
            }
        },
        Notice::JudgedAsTheRun(options) => {
            note(format_args!(
                "judged as the run was, with {}",
                options.join(" ")
            ));
        }
        Notice::OneOfSeveralStored { path, chosen } => warn(format_args!(
            "{} holds several variants, and only {chosen} is compared against; --baseline picks another",
            path.display()
        )),

        Notice::OtherGuest => warn(
            "the plan was made with another guest program; to use that one, give --init the bootbench-init of its run folder",
        ),
        Notice::OutdatedGuest => note(
            "the plan's own guest program speaks another protocol, so today's repeats it; figures may differ from that run's",
        ),
        Notice::TimedSideBySide => warn(
            "timed boots side by side share caches and memory bandwidth, even on separate cores; expect wider intervals",
        ),
        Notice::NoTurns(obstacle) => note(format_args!(
            "the guests take no turns, because {}",
            match obstacle {
                NoTurns::SideBySide => "--jobs runs boots side by side",
                NoTurns::VariantChoosesTests => "a variant chooses its own tests or copies",
                NoTurns::TooLittleMemory =>
                    "the guests do not fit in this host's memory together; lower --memory",
            }
        )),
        Notice::ExtensionGivenUp { boots } => note(format_args!(
            "the extension to {boots} boots is not finished. The boots that it made are reported too, and --boots {boots} goes on with it"
        )),
        Notice::Variants(names) => say(format_args!("variants: {}", names.join(", "))),

        Notice::Wrote(path) => say(format_args!("wrote {}", path.display())),
        Notice::PageKept(path) => note(format_args!(
            "{} stays as it is, since the folder lacks what it was compared against; the run's own command renews it",
            path.display()
        )),
        Notice::NoProfiles(cause) => warn(format_args!("the report has no profiles: {cause}")),
        Notice::Recounting { test } => note(format_args!(
            "{test} counts over 1% differently alone than in the run, so all of the run's tests are counted again"
        )),
        Notice::Sampling { tests, refusal } => note(format_args!(
            "sampling {} on the run's own machine model: {}",
            tests.join(", "),
            refusal.as_deref().unwrap_or(
                "counting takes one copy of a built-in test that waits for nothing, on one CPU"
            )
        )),
        Notice::ReadingDebugInformation(kernel) => note(format_args!(
            "reading the source lines of `{kernel}` from its debug information"
        )),
        Notice::NoSourceLines(cause) => warn(format_args!(
            "no source lines from {cause}; put the kernel's own vmlinux or debug package there, or take that away"
        )),
        Notice::ProfileBootFailed(folder) => note(format_args!(
            "a boot in {} failed; delete that folder to try again",
            folder.display()
        )),
        Notice::NoAmountOfWork(tests) => note(format_args!(
            "left out {}: a latency or a score is no amount of work, and has no profile",
            tests.join(", ")
        )),
        Notice::Unexplained(text) | Notice::FaultyRun(text) => warn(text),

        Notice::Building {
            commit,
            progress,
            took,
        } => build_progress::show(commit, *progress, *took),
        Notice::BuildEnded { commit, took } => build_progress::end(commit, *took),
        Notice::Unbuilt {
            commit,
            first_error,
            log,
        } => warn(format_args!(
            "{} does not build: {first_error}\nThe whole log is {}",
            commit.name,
            log.display()
        )),
        Notice::Unbooted { commit, cause } => {
            warn(format_args!("{} is passed over: {cause}", commit.name))
        }
        Notice::OptionsAdded(settings) => note(format_args!(
            "for its guest, bootbench sets {} in its copy of your configuration",
            settings.join(", ")
        )),
        Notice::Uncommitted => {
            note("the checkout has changes that are not committed; only commits are built")
        }
        Notice::Priced { done, of, left } => say(format_args!(
            "commit {done}/{of} is done{}",
            time_left(*left)
        )),
        Notice::LaidOver {
            file,
            overruled,
            refused,
        } => {
            note(format_args!(
                "{} is a part of a configuration, and goes on top of the first",
                file.display()
            ));
            if !overruled.is_empty() {
                warn(format_args!(
                    "--set holds at both ends, and so overrules {}; to price that, put your value in the file of --config instead",
                    overruled.join(", ")
                ));
            }
            if !refused.is_empty() {
                warn(format_args!(
                    "this kernel does not take {}; check the spelling and the dependencies",
                    refused.join(", ")
                ));
            }
        }
        Notice::OrderingOptions(count) => say(format_args!(
            "asking Kconfig about each option, {count} in all"
        )),
        Notice::EndsDiffer(rows, explanation) => {
            let lines = difference_in_brief(rows, explanation, ENDS[1]);
            say(format_args!("the ends differ:\n{}", lines.join("\n")));
        }
        Notice::Narrowed {
            commits,
            builds,
            left,
        } => say(format_args!(
            "{commits} changes are in question: about {builds} more to build for a culprit{}",
            time_left(*left)
        )),
        Notice::Culprit(commit) => say(format_args!("found {}", commit.cited())),
        Notice::StepSkipped(why) => say(format_args!("bisect: {why}; skipping this commit")),

        Notice::CopyKept {
            file,
            copy,
            additions,
        } => note(format_args!(
            "the earlier {} is kept as {}: {}",
            file.display(),
            copy.display(),
            match additions {
                Additions::Lost => "not all of its text and form could stay",
                Additions::Kept | Additions::None =>
                    "it has your own columns or comments, which stay",
            }
        )),
        Notice::MixedGuests => warn(
            "the baseline now holds counts of several guest programs, and no run can match them all; accept all its tests from one run",
        ),

        Notice::Rearranged => note(
            "the runs are put in the order of their dates, which is not that of the inputs; --order given keeps that one",
        ),
        Notice::Undated(input) => warn(format_args!(
            "{input} has no date, so the runs are taken as given, though the others' dates are in another order; name the runs oldest first, or leave out those without a date"
        )),

        Notice::Following(path) => say(format_args!(
            "following {}; Ctrl-C stops and prints the results",
            path.display()
        )),
        Notice::SavingRawBytes(path) => {
            say(format_args!("saving the raw bytes in {}", path.display()))
        }
        Notice::Heard {
            boot,
            wanted,
            record,
        } => {
            let total = wanted
                .map(|wanted| format!("/{wanted}"))
                .unwrap_or_default();
            if let Some(news) = news(record) {
                say(format_args!("boot {boot}{total}: {news}"));
            }
        }
        Notice::FollowingFailed(cause) | Notice::NotRestored(cause) => {
            say(format_args!("error: {cause}"))
        }
        Notice::Restored { machine, run } => match run {
            Some(run) => say(format_args!("restored {machine}, from the run {run}")),
            None => say(format_args!("{machine} holds nothing of bootbench's")),
        },

        Notice::PayloadCommands(commands) => {
            say(
                "Nothing has run yet, and `exit` powers the guest off. The payload's commands are:",
            );
            for words in commands {
                say(format_args!("  {}", shell_line(words)));
            }
        }
    }
}

fn note(text: impl Display) {
    say(format_args!("note: {text}"));
}

fn news(record: &Record) -> Option<String> {
    Some(match record {
        Record::Start(start) => {
            let unnamed = || params::describe(&start.release, &start.cmdline);
            format!(
                "{} started",
                start.role.variant.clone().unwrap_or_else(unnamed)
            )
        }
        Record::Test(measurement) => {
            format!(
                "{} x{} {}",
                measurement.test, measurement.copies?, measurement.status
            )
        }
        Record::End(end) => {
            (end.failure.as_ref()).map_or("ended".into(), |why| format!("failed: {why}"))
        }
        _ => return None,
    })
}
