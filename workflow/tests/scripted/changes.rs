//! `series` and `bisect`, on a history whose commits are their own kernels.

use std::process::Command;

use bootbench_report::changes::{Changes, Status};
use bootbench_report::compare::Verdict;
use bootbench_report::render::{Report, changes_mail};
use bootbench_workflow::building::WantedBuild;
use bootbench_workflow::changes::{Answer, Between, Inquiry, bisect, series};
use bootbench_workflow::judging::Judging;
use bootbench_workflow::request::Request;
use bootbench_workflow::{Exit, Failure};

use crate::bench::{Bench, gate, refusal};

/// A commit for each release, tagged with its number from 0. One with `broken` in it does not build.
fn with_history(releases: &[&str]) -> Bench {
    let bench = Bench::new();
    let git = |script: &str| {
        let mut shell = Command::new("sh");
        assert!(
            shell
                .args(["-ec", script])
                .current_dir(bench.path(""))
                .status()
                .unwrap()
                .success()
        );
    };
    git("git init -q; git config user.name test; git config user.email test@example.com");
    for (number, release) in releases.iter().enumerate() {
        bench.write_kernel(release);
        let subject = format!("=SUM(1) <b>{release}</b> {}", "and so on ".repeat(9));
        git(&format!(
            "git add kernel; git commit -q --allow-empty -m '{subject}'; git tag {number}"
        ));
    }
    bench
}

fn inquiry<'a>(
    bench: &Bench,
    request: Request,
    out: &'a std::path::Path,
    judging: Judging,
) -> Inquiry<'a> {
    let command = r#"if grep -q broken kernel; then echo "a.c:1: error: no"; exit 1; fi; cp kernel "$BOOTBENCH_BUILD""#;
    Inquiry {
        request: Request {
            kernels: Vec::new(),
            ..request
        },
        build: WantedBuild {
            tree: Some(bench.path("")),
            cache: Some(bench.path("cache")),
            command: Some(command.into()),
            ..WantedBuild::default()
        },
        jobs: 2,
        out,
        judging,
    }
}

fn price(
    bench: &Bench,
    request: &Request,
    range: &str,
    judging: Judging,
) -> Result<Answer, Failure> {
    let out = bench.path("out");
    let inquiry = inquiry(bench, request.clone(), &out, judging);
    bench
        .in_context(|target, context| series(range, inquiry, target, context))
        .map(Option::unwrap)
}

fn search(bench: &Bench, request: &Request, ends: [&str; 2]) -> Result<Answer, Failure> {
    let out = bench.path("out");
    let inquiry = inquiry(bench, request.clone(), &out, Judging::default());
    bench
        .in_context(|target, context| {
            bisect(Between::Commits(ends), None, inquiry, target, context)
        })
        .map(Option::unwrap)
}

fn both_ways(bench: fn() -> Bench) -> [(Bench, Request); 2] {
    [Bench::exact, Bench::request].map(|request| {
        let bench = bench();
        let request = request(&bench, &["k:nopti"]);
        (bench, request)
    })
}

fn verdicts(report: &Changes) -> Vec<&str> {
    let each = report.changes.iter().map(|change| match change.status {
        Status::Measured => change.rows[0].verdict.as_str(),
        Status::SameCode => "same code",
        Status::Unbuilt { .. } => "unbuilt",
        Status::Unbooted { .. } => "unbooted",
    });
    each.collect()
}

#[test]
fn a_series_prices_what_it_can_and_the_same_command_resumes() {
    let history = || {
        with_history(&[
            "1", "1", "2-slow", "broken", "3-panic", "4-slow", "5", "6-slow", "broken",
        ])
    };
    for (bench, request) in both_ways(history) {
        let Answer {
            changes,
            exit,
            next_steps,
        } = price(&bench, &request, "0..8", gate(10.0)).unwrap();
        let expected = [
            "same code",
            "slower",
            "unbuilt",
            "unbooted",
            "same",
            "faster",
            "slower",
            "unbuilt",
        ];
        assert_eq!(
            (verdicts(&changes), exit),
            (expected.into(), Exit::Incomplete)
        );
        let after_the_gap = &changes.changes[4];
        assert_eq!(
            (after_the_gap.against.as_ref(), after_the_gap.includes),
            (Some(&changes.changes[1].named), 2)
        );
        assert_eq!(
            (&changes.tip, changes.total[0].verdict),
            (&changes.changes[6].named, Verdict::Slower)
        );
        assert_eq!(changes.changes[0].rows.len(), 2);

        let mail = changes_mail(&changes);
        assert!(
            mail.lines().count() <= 40 && mail.lines().all(|line| line.len() <= 72),
            "{mail}"
        );
        assert!(
            changes
                .changes
                .iter()
                .all(|change| mail.contains(&change.named.name)),
            "{mail}"
        );
        assert!(
            mail.contains("takes back 100%") && mail.contains("The gate failed"),
            "{mail}"
        );
        assert!(!changes.csv().contains(",=SUM") && !changes.page(&next_steps).contains("<b>1"));

        let boots = bench.boots();
        assert_eq!(
            price(&bench, &request, "0..8", gate(10.0)).unwrap().changes,
            changes
        );
        // A timed run tries a kernel that it has given up once more.
        assert!(
            bench.boots()
                <= boots
                    + if request.machine.accel.is_some() {
                        0
                    } else {
                        2
                    }
        );
    }
}

#[test]
fn a_count_is_made_once_for_each_code_and_outlasts_an_interrupt() {
    let bench = with_history(&["1", "2-slow", "2-slow", "1", "3"]);
    let request = bench.exact(&["k:nopti"]);
    bench.target.0.lock().unwrap().interrupt_after = Some(2);
    let stopped = price(&bench, &request, "0..4", Judging::default());
    assert_eq!(stopped.map(drop).unwrap_err().exit, Exit::Interrupted);
    bench.target.0.lock().unwrap().interrupt_after = None;
    let exits =
        ["0..4", "0..2"].map(|range| price(&bench, &request, range, gate(10.0)).unwrap().exit);
    assert_eq!((exits, bench.boots()), ([Exit::Done, Exit::Regression], 3));
}

#[test]
fn an_end_that_cannot_be_measured_stops_the_command() {
    for (bench, request) in both_ways(|| with_history(&["broken", "1-panic", "2", "broken"])) {
        assert!(
            refusal(price(&bench, &request, "0..2", Judging::default()))
                .contains("a.c:1: error: no")
        );
        assert!(refusal(search(&bench, &request, ["2", "3"])).contains("a.c:1: error: no"));
        for ended in [
            price(&bench, &request, "1..2", Judging::default()),
            search(&bench, &request, ["1", "2"]),
        ] {
            assert_eq!(ended.map(drop).unwrap_err().exit, Exit::BootFailed);
        }
        assert_eq!(
            price(&bench, &request, "2..3", Judging::default())
                .unwrap()
                .exit,
            Exit::Incomplete
        );
    }
}

#[test]
fn a_bisection_passes_over_what_does_not_build_or_boot() {
    let history = || {
        with_history(&[
            "1", "2", "2", "3-slow", "broken", "4-panic", "5-slow", "6-slow", "7",
        ])
    };
    for (bench, request) in both_ways(history) {
        let Answer { changes, exit, .. } = search(&bench, &request, ["0", "7"]).unwrap();
        assert_eq!((verdicts(&changes), exit), (vec!["slower"], Exit::Done));
        assert!(changes.changes[0].named.subject.contains("3-slow"));
        assert!(
            changes.rest.iter().all(|row| row.verdict == Verdict::Same) && !changes.rest.is_empty()
        );
        assert_eq!(
            search(&bench, &request, ["0", "8"]).unwrap().exit,
            Exit::Unjudged
        );
    }
    let bench = with_history(&["1", "broken", "2-slow"]);
    let Answer { changes, exit, .. } =
        search(&bench, &bench.exact(&["k:nopti"]), ["0", "2"]).unwrap();
    assert_eq!((changes.ranges[0].commits, exit), (2, Exit::Unjudged));
}

#[test]
fn the_option_that_costs_is_named_among_those_that_differ() {
    let bench = with_history(&["1", "2-slow"]);
    let write = |name: &str, text: &str| {
        std::fs::write(bench.path(name), text)
            .map(|()| bench.path(name))
            .unwrap()
    };
    let second = write(
        "new.config",
        "CONFIG_A=y\nCONFIG_DEAR=y\nCONFIG_B=m\nCONFIG_C=y\n",
    );
    let out = bench.path("out");
    let mut inquiry = inquiry(&bench, bench.exact(&["k:nopti"]), &out, Judging::default());
    inquiry.build.config = Some(write(
        "old.config",
        "# CONFIG_A is not set\nCONFIG_C=y\nCONFIG_D=y\n",
    ));
    let command = r#"cd "$BOOTBENCH_BUILD"; git -C "$OLDPWD" show HEAD~$(grep -c DEAR=y .config | tr 01 10):kernel >Image"#;
    inquiry.build.command = Some(command.into());
    let between = Between::Configs("1", &second);
    let answer =
        bench.in_context(|target, context| bisect(between, None, inquiry, target, context));
    let Answer {
        changes,
        exit,
        next_steps,
    } = answer.unwrap().unwrap();
    assert_eq!(
        (exit, changes.order.join(" ")),
        (
            Exit::Done,
            "CONFIG_A=y CONFIG_DEAR=y CONFIG_B=m CONFIG_D=n".into()
        )
    );
    assert!(
        changes
            .csv()
            .contains("\nCONFIG_DEAR=y,,CONFIG_A=y,kernel.getppid,1,insn/op,100,150,1.5,")
    );
    let table = changes.document(&next_steps).table(false);
    for text in [table, changes_mail(&changes), changes.page(&next_steps)] {
        assert!(
            ["DEAR=y", "+50.0%", "(3 others)", "caches"]
                .iter()
                .all(|words| text.contains(words)),
            "{text}"
        );
    }
    assert!(
        changes
            .to_time
            .unwrap()
            .contains("dearest.config --tests kernel.pipe --accel kvm")
    );
    assert!(
        std::fs::read_to_string(out.join("dearest.config"))
            .unwrap()
            .contains("CONFIG_DEAR=y")
    );
}
