//! Debian's kernel source, with the histories of `history.sh`. Its builds stay in the user's cache.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::{LockResult, Mutex, MutexGuard};
use std::time::{Duration, SystemTime};

use rustix::process::Signal;

use crate::support::{
    BOOTBENCH, Place, Ran, Row, Started, bootbench, number, repository, signal, wait_until,
};
use crate::{fingerprint, shell, verdicts};

const GETPPID: &str = "will-it-scale.getppid1";
const READ: &str = "will-it-scale.read1";

/// The tests take turns: one writes into the tree, and watches for any compiler.
fn turn() -> (Place, LockResult<MutexGuard<'static, ()>>) {
    static TURN: Mutex<()> = Mutex::new(());
    (Place::new(), TURN.lock())
}

fn tree() -> PathBuf {
    shell(repository(), "tests/changes/history.sh")
        .trim()
        .into()
}

/// Also checks that the checkout stays as it is.
fn on_tree(place: &Place, words: &str) -> Ran {
    let (tree, before) = (tree(), fingerprint(&tree()));
    let ran = bootbench(
        place,
        &format!("{words} --tree {} --timeout 300s", tree.display()),
    );
    assert_eq!(fingerprint(&tree), before);
    ran
}

#[test]
#[ignore = "slow: builds a kernel, and eight commits on it"]
fn a_series_says_the_right_thing_of_each_commit() {
    let (place, _turn) = turn();
    let series = format!("series base..series --tests {GETPPID},{READ},kernel.open --out cost");
    let priced = on_tree(&place, &format!("{series} --format csv"))
        .expect(4)
        .saying("closed_files");
    let changed = |test, unit| {
        let mut all = verdicts(&priced.rows(), test, unit);
        all.retain(|told| !told.ends_with("same"));
        all.join(", ")
    };
    assert_eq!(
        changed(GETPPID, "insn/op"),
        "sys: check the parent in getppid(): slower, vfs: count closed files: unbuilt, sys: make that check cheaper: faster, total: slower"
    );
    assert_eq!(
        changed(READ, "shared/op"),
        "vfs: count all reads: slower, vfs: count closed files: unbuilt, total: slower"
    );
    // The base, and the four commits with code of their own.
    assert_eq!(priced.stderr.matches("boot 1/1").count(), 5);

    let again = on_tree(&place, &format!("{series} --format mail")).expect(4);
    assert!(!again.stderr.contains("building "), "{}", again.stderr);
    let mail = again.stdout;
    println!("{mail}");
    assert!(mail.lines().count() <= 40);
    let words = Vec::from_iter(mail.split_whitespace()).join(" ");
    let entries = Vec::from_iter(words.split("\")").skip(1));
    let expected = [
        "changes no code",
        "all_reads (vfs_read): an atomic",
        "kernel/sys.c:",
        "does not build: fs/open.c:",
        "changes no code",
        "takes back 50%",
        "leaves out fs/ext4/file.c",
        "no test ran the code that it changed, in sys_setdomainname",
    ];
    for (entry, words) in entries.iter().zip(expected) {
        assert!(entry.contains(words), "no `{words}` in {entry}");
    }
}

#[test]
#[ignore = "slow: builds a kernel, and several commits on it"]
fn a_bisection_finds_a_culprit_on_each_side_of_a_merge() {
    let (place, _turn) = turn();
    let bisect = "bisect base merged --tests kernel.getppid,kernel.write,kernel.open --out who";
    let rows = on_tree(&place, &format!("{bisect} --format csv"))
        .expect(0)
        .rows();
    let [first, second] = [
        "sys: check the parent in getppid()",
        "vfs: check each write",
    ];
    for (test, [one, other]) in [
        ("kernel.getppid", ["slower", "same"]),
        ("kernel.write", ["same", "slower"]),
    ] {
        let expected = format!("{first}: {one}, {second}: {other}, rest: same, total: slower");
        assert_eq!(verdicts(&rows, test, "insn/op").join(", "), expected);
    }
    let told = on_tree(&place, bisect).expect(0).stdout;
    println!("{told}");
    assert!(told.contains("vfs_write does more") && told.contains("fs/read_write.c:"));
}

#[test]
#[ignore = "slow: builds a kernel, and makes some sixty timed boots"]
fn a_timed_bisection_finds_the_slower_system_call() {
    let bisect = "bisect base merged --tests kernel.getppid --accel tcg --variant k:nopti --threshold 20 --out who --format csv";
    let (place, _turn) = turn();
    let rows = on_tree(&place, bisect).expect(0).rows();
    assert_eq!(
        verdicts(&rows, "kernel.getppid", "ns/op")[0],
        "sys: check the parent in getppid(): slower"
    );
    assert!(
        number(&rows[0], "ci_low") > 1.2 && rows[1]["change"] == "rest",
        "{rows:?}"
    );
}

#[test]
#[ignore = "slow: builds a kernel, and two more configurations of it"]
fn the_option_that_changes_a_count_is_the_first_to_be_built() {
    let (place, _turn) = turn();
    place.write(
        "other.config",
        "DEVMEM=n\nLEGACY_VSYSCALL_NONE=y\nLDISC_AUTOLOAD=n\nRANDOMIZE_KSTACK_OFFSET_DEFAULT=n\n",
    );
    let bisect =
        "bisect base --to-config other.config --tests kernel.getppid --out options --format csv";
    let found = on_tree(&place, bisect)
        .expect(0)
        .saying("among 4 options, found by trying 1 ");
    let expected = [
        "CONFIG_RANDOMIZE_KSTACK_OFFSET_DEFAULT=n: faster",
        "rest: same",
        "total: faster",
    ];
    assert_eq!(
        verdicts(&found.rows(), "kernel.getppid", "insn/op"),
        expected
    );
}

/// `--set` holds at both ends, and so takes one of the forty out of the search.
#[test]
#[ignore = "slow: builds a kernel, and some ten more configurations of it"]
fn the_costly_options_among_dozens_are_found_and_add_up() {
    let (place, _turn) = turn();
    place.write("forty.config", include_str!("forty.config"));
    let bisect = "bisect merged --set RANDOMIZE_KSTACK_OFFSET_DEFAULT=n --to-config forty.config \
        --tests kernel.read,will-it-scale.page_fault1 --out options --format csv";
    let found = (on_tree(&place, bisect).expect(0))
        .saying("overrules CONFIG_RANDOMIZE_KSTACK_OFFSET_DEFAULT=y;");
    let rows = found.saying("2 culprits among 39 options").rows();
    let mut changes = BTreeSet::from_iter(rows.iter().map(|row| row["change"].as_str()));
    changes.retain(|change| change.starts_with("CONFIG_"));
    assert_eq!(
        Vec::from_iter(changes).join(" "),
        "CONFIG_DEBUG_RSEQ=y CONFIG_TRANSPARENT_HUGEPAGE_MADVISE=y"
    );
    for test in ["kernel.read", "will-it-scale.page_fault1"] {
        let added = |row: &Row| (number(row, "ratio") - 1.0) * number(row, "baseline_value");
        let (total, parts): (Vec<_>, Vec<_>) = (rows.iter().filter(|row| row["test"] == test))
            .partition(|row| row["change"] == "total");
        let sum: f64 = parts.into_iter().map(added).sum();
        assert!((sum / added(total[0]) - 1.0).abs() < 1e-3, "{rows:?}");
    }
}

#[test]
#[ignore = "slow: builds a kernel, and kills a build on it"]
fn a_killed_build_leaves_the_checkout_alone_and_is_made_again() {
    let ((place, _turn), tree) = (turn(), tree());
    let run = "run --accel icount --tests kernel.getppid --format csv";
    on_tree(&place, &format!("{run} --kernel git:base --out base")).expect(0);
    // A commit that no cache has seen. It is on no branch.
    let unique = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_nanos();
    let script = format!(
        "export GIT_INDEX_FILE={}; git read-tree series~5
        file=$( (git show series~5:kernel/sys.c; echo 'int made_{unique} = 1;') | git hash-object -w --stdin)
        git update-index --cacheinfo 100644,$file,kernel/sys.c; git commit-tree -p base -m new $(git write-tree)",
        place.path("index").display()
    );
    let again = format!(
        "{run} --kernel git:{} --against base --out new",
        shell(&tree, &script).trim()
    );
    let before = fingerprint(&tree);
    let mut command = place.command(BOOTBENCH);
    let started = Started(
        command
            .args(again.split(' '))
            .arg("--tree")
            .arg(&tree)
            .spawn()
            .unwrap(),
    );
    let compilers = || shell(&tree, "pgrep -fc 'cc1 .*kernel/sy[s].c' || true").trim() != "0";
    wait_until("it compiles", Duration::from_secs(1800), compilers);
    signal(started.0.id(), Signal::KILL);
    assert_eq!((started.finish().code, fingerprint(&tree)), (None, before));
    assert_eq!(
        on_tree(&place, &again).expect(0).rows()[0]["verdict"],
        "slower"
    );
}
