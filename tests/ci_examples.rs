//! Runs the `bootbench` commands of the CI examples as they stand, and `git bisect run`.

mod support;

use std::fs;
use std::path::Path;

use support::{
    BOOTBENCH, Place, Ran, WITHOUT_PAUSES, fetch_kernel, path_from, quick_kernel, repository,
};

/// The example's `bootbench` commands, continuation lines joined.
fn commands(example: &str) -> Vec<String> {
    let text =
        fs::read_to_string(repository().join("examples/ci").join(example)).unwrap_or_default();
    let joined = text.replace("\\\n", " ");
    let lines = joined
        .lines()
        .map(str::trim)
        .filter(|line| line.starts_with("bootbench "));
    lines
        .map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "))
        .collect()
}

fn shell(place: &Place, script: &str, variables: &[(&str, &str)]) -> Ran {
    let programs = Path::new(BOOTBENCH).with_file_name("");
    let mut bash = place.command("bash");
    bash.args(["-euc", script])
        .env("PATH", path_from(&programs))
        .env("KERNEL", quick_kernel())
        .env("GITHUB_STEP_SUMMARY", "summary.md");
    bash.envs(variables.iter().copied())
        .output()
        .map(Ran::from)
        .unwrap_or_else(|error| panic!("{error}"))
}

#[test]
#[ignore = "slow: counts `quick` three times"]
fn a_kernel_passes_the_gate_against_its_own_stored_baseline() {
    let place = Place::new();
    let store = r#"bootbench run --kernel "$KERNEL" --accel icount --tests quick --out base
        mkdir ci; cp base/results.csv ci/baseline.csv; cp base/bootbench-init ci/"#;
    shell(&place, store, &[]).expect(0);
    let (github, gitlab) = (commands("github.yml"), commands("gitlab.yml"));
    for command in github.iter().chain(&gitlab[..3]) {
        shell(&place, command, &[]).expect(0);
    }
    for summary in [
        "summary.md",
        "results/summary.md",
        "results/junit.xml",
        "results/report.html",
    ] {
        assert!(place.read(summary).contains("kernel.getppid"), "{summary}");
    }
}

#[test]
fn the_examples_reports_are_no_greener_than_their_gate() {
    let header = "variant,boot,test,value,unit,status\n";
    let same = "k,1,t.a,100,insn/op,ok\n";
    for (second, opening) in [
        ("k,1,t.b,102,insn/op,ok\n", "**The gate failed"),
        ("", "**The gate could not judge"),
        ("k,1,t.b,,insn/op,lost\n", "**These results are not sound"),
    ] {
        for (example, summary) in [
            ("github.yml", "summary.md"),
            ("gitlab.yml", "results/summary.md"),
        ] {
            let place = Place::new();
            shell(&place, "mkdir ci results", &[]).expect(0);
            place.write(
                "ci/baseline.csv",
                [header, same, "k,1,t.b,100,insn/op,ok\n"].concat(),
            );
            place.write("new.csv", [header, same, second].concat());
            for command in &commands(example)[1..3] {
                shell(&place, &command.replace("new=results", "new=new.csv"), &[]).expect(0);
            }
            assert!(
                place.read(summary).starts_with(opening),
                "{example}: {opening}"
            );
            assert!(place.read("results/junit.xml").contains("<failure"));
        }
    }
}

#[test]
fn three_shards_merge_into_six_boots_a_side() {
    let place = Place::replaying();
    shell(
        &place,
        r#"mkdir ci; cp "$(command -v bootbench-init)" ci/"#,
        &[],
    )
    .expect(0);
    let (github, gitlab) = (commands("github-shards.yml"), commands("gitlab.yml"));
    let shards: [(&str, &[_]); 3] = [
        (&github[0], &[("SHARD", "1")]),
        (&github[0], &[("SHARD", "2")]),
        (
            &gitlab[3],
            &[("CI_NODE_INDEX", "3"), ("CI_NODE_TOTAL", "3")],
        ),
    ];
    for (command, variables) in shards {
        let command = format!("{command} {}", WITHOUT_PAUSES.join(" "));
        shell(&place, &command, variables).expect(0);
    }
    place
        .bootbench(&["compare", "shard-3", "shard-1"])
        .expect(4)
        .saying("2/3");
    for command in github[1..].iter().chain(&gitlab[4..]) {
        shell(&place, command, &[]).expect(0);
    }
    assert!(
        place.read("summary.md").contains("slower") && place.read("report.html").contains("slower")
    );

    let rows = place
        .bootbench(&[
            "collect", "shard-3", "shard-1", "shard-2", "shard-1", "--format", "csv",
        ])
        .expect(0)
        .rows();
    let boots: Vec<_> = rows
        .iter()
        .map(|row| format!("{}{}", row["variant"], row["boot"]))
        .collect();
    let expected = ["off", "on"].map(|name| (1..=6).map(move |boot| format!("{name}{boot}")));
    assert_eq!(boots, expected.into_iter().flatten().collect::<Vec<_>>());
    assert!(rows.iter().all(|row| !row["machine"].is_empty()));
}

/// The repository's "build" picks a kernel. Linux 6.1 obeys a `nopti` that stands after `--`, and
/// 6.12 does not, so the commit that moves to 6.12 turns PTI on.
fn bisect(options: &str) {
    let place = Place::new();
    let script = format!(
        r#"git init -q .; git config user.name test; git config user.email test@example.com
        commit() {{ echo "$2 # $1" >build.sh; git add build.sh; git commit -qm "$1"; }}
        old='cp "$KERNEL" bzImage' new='cp "$NEW" bzImage'
        commit start "$old"; commit one "$old"; commit two "$old"; commit broken false; commit mended "$old"
        commit 'turns PTI on' "$new"; commit later "$new"
        git bisect start HEAD HEAD~6
        git bisect run '{}/scripts/bisect.sh' --good "$KERNEL" --build 'sh build.sh' --kernel bzImage \
            --test kernel.getppid --out steps {options} --variant 'x:-- nopti'
        git log -1 --format=culprit:%s refs/bisect/bad
        for step in steps/2*/; do bootbench collect "$step" --format json; done"#,
        repository().display()
    );
    let new = fetch_kernel(&["--series", "6.12", "--flavour", "cloud"]);
    let ran = shell(&place, &script, &[("NEW", &new), ("BOOTBENCH", BOOTBENCH)])
        .expect(0)
        .saying("the build failed");
    assert!(
        ran.stdout.contains("culprit:turns PTI on"),
        "{}",
        ran.stdout
    );
    assert!(ran.stdout.contains("has the pti flag") && ran.stdout.contains("has no pti flag"));
}

#[test]
fn a_mistake_in_the_scripts_options_stops_the_bisection() {
    let place = Place::new();
    let start = "git init -q .; git -c user.name=test -c user.email=test@example.com commit -q --allow-empty -m one";
    shell(&place, start, &[]).expect(0);
    for (options, advice) in [
        (
            "--build true --kernel nowhere",
            "give --kernel what it makes",
        ),
        ("--build true", "give --kernel what it makes"),
        ("--build mkae", "check its spelling"),
        ("--build true --treshold 1", "--treshold"),
        ("--build true --test kernel.nothing", "kernel.nothing"),
    ] {
        let script = format!(
            r#"'{}/scripts/bisect.sh' --good "$KERNEL" --test kernel.getppid --out steps {options} -- --accel icount"#,
            repository().display()
        );
        shell(&place, &script, &[("BOOTBENCH", BOOTBENCH)])
            .expect(255)
            .saying(advice);
    }
}

#[test]
#[ignore = "slow: exact boots at each step of git's bisection"]
fn exact_bisection_names_the_commit_that_turns_pti_on() {
    bisect("--threshold 1 -- --accel icount");
}

#[test]
#[ignore = "slow: some thirty timed boots"]
fn timed_bisection_names_the_commit_that_turns_pti_on() {
    bisect("--threshold 200 -- --accel tcg --boots 5");
}
