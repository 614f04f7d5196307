//! Causes, from made-up call trees.

use bootbench_record::draws::{Draws, Spelling};
use bootbench_record::profile::{Frame, Profile, add};
use bootbench_report::explanation::{Explanation, Kind, REST};
use bootbench_report::render::{NextSteps, explanation_mail, folded};
use bootbench_results::Measurement;

use crate::explanations::{OPERATIONS, between, boot, counted, words};
use crate::made_up::Unprofiled;

/// Each word is a node, callers first: a dot for each caller, the function, and its own work.
fn profile(tree: &str) -> Profile {
    let mut profile = counted(&[], &[]);
    for node in tree.split_whitespace() {
        let (function, own) = node
            .trim_start_matches('.')
            .split_once('=')
            .expect("a node");
        let depth = node.len() - node.trim_start_matches('.').len();
        let own = own.parse::<u64>().expect("a node") * OPERATIONS;
        add(&mut profile.functions, function, own);
        (profile.frames).push(Frame(
            depth.try_into().expect("a node"),
            function.into(),
            own,
            0,
        ));
    }
    profile
}

fn explained(old: &str, new: &str) -> Explanation {
    between(profile(old), profile(new))
}

/// Also checks that they add up.
fn causes(old: &str, new: &str) -> Vec<String> {
    let section = explained(old, new).sections.remove(0);
    let all = || section.lines.iter().filter(|line| line.kind == Kind::Cause);
    let sum: f64 = all().map(|line| line.difference).sum();
    assert!((sum - section.total.difference).abs() < 1e-6, "{section:?}");
    assert!(all().count() <= 20);
    let causes = all().filter(|line| line.name != REST);
    causes
        .map(|line| format!("{} {:+}", line.name, line.difference))
        .collect()
}

const OLD: &str = "sys=50 .create=100 ..alloc=80 ...clear=200 ..stamp=60 .close=40 ..free=70";

#[test]
fn a_new_callee_is_one_cause_with_all_its_work_and_so_is_one_that_went() {
    let new = OLD.replace(
        "..stamp=60",
        "..stamp=60 ..index=30 ...tree=500 ....clear=100",
    );
    assert_eq!(causes(OLD, &new), ["sys;create;index +630"]);
    assert_eq!(causes(&new, OLD), ["sys;create;index -630"]);
    let text = words(&explained(OLD, &new));
    assert!(
        text.contains("+630.0 100.0% create now calls index"),
        "{text}"
    );
    assert!(words(&explained(&new, OLD)).contains("No work was added."));
}

#[test]
fn a_rename_a_wrapper_inlining_and_a_move_are_no_cause() {
    for new in [
        OLD.replace("alloc", "alloc_noprof"),
        OLD.replace("alloc", "obtain"),
        OLD.replace("stamp", "touch").replace("clear", "zero"),
        OLD.replace("..alloc=80 ...clear", "..wrapper=6 ...alloc=80 ....clear"),
        OLD.replace("create=100 ..alloc=80 ...clear", "create=172 ..clear"),
        OLD.replace("create=100", "create=153")
            .replace("..stamp=60", ""),
        OLD.replace("create=100", "create=130")
            .replace("..stamp=60", ""),
        OLD.replace("..stamp=60", "") + " ..stamp=60",
        OLD.replace("create=100", "create=92")
            .replace("close=40", "close=44")
            .replace("..stamp=60", "")
            + " ..stamp=60",
        OLD.replace("..stamp=60", "") + " ..at_once=6 ...stamp=60",
        OLD.into(),
    ] {
        assert!(
            causes(OLD, &new).is_empty(),
            "{new}: {:?}",
            causes(OLD, &new)
        );
        assert!(causes(&new, OLD).is_empty(), "{new} as the baseline");
        assert!(words(&explained(OLD, &new)).contains("No work was added"));
    }
}

#[test]
fn a_change_below_a_renamed_caller_is_still_found() {
    let new = OLD
        .replace("create", "make")
        .replace("clear=200", "clear=260");
    assert_eq!(causes(OLD, &new), ["sys;make;alloc;clear +60"]);
    let grown = new.replace("..stamp=60", "..stamp=3060");
    assert_eq!(causes(OLD, &grown)[0], "sys;make;stamp +3000");
}

#[test]
fn a_tiny_helper_may_be_inlined_but_a_new_one_is_a_cause_and_so_is_one_that_grew_on_the_way() {
    let old = format!("{OLD} ..tiny=10");
    assert!(causes(&old, &OLD.replace("close=40", "close=41")).is_empty());
    assert_eq!(causes(OLD, &old), ["sys;close;tiny +10"]);
    let grown = OLD
        .replace("create=100", "create=200")
        .replace("..stamp=60", "");
    assert_eq!(causes(OLD, &grown), ["sys;create +40"]);
}

/// Each side's own boot counted it, in draws that spread by `spread_ppm`.
fn drawn(sides: [Profile; 2], spread_ppm: u64, spelling: [Spelling; 2]) -> Explanation {
    crate::explanations::explained([0, 1].map(|side| {
        let mut boot = boot(vec![sides[side].clone()]);
        let each = sides[side].functions.values().sum::<u64>() / OPERATIONS;
        boot.measurements[0] = Measurement {
            draws: Some(Draws {
                count: 4,
                spread_ppm,
                operations: OPERATIONS,
                untimed: 0,
                spelling: Some(spelling[side]),
            }),
            ..Measurement::measured("t.0", 1, each as f64, "insn/op")
        };
        vec![boot]
    }))
}

#[test]
fn a_steady_path_is_a_cause_within_the_counts_luck_and_an_unsteady_one_is_not() {
    let sides = ["entry=100 .schedule=9000", "entry=140 .schedule=9090"].map(|tree| {
        let mut profile = profile(tree);
        profile.frames[1].3 = 50 * OPERATIONS;
        profile
    });
    let text = words(&drawn(sides, 10_000, Default::default()));
    let expected =
        "+40.00 30.8% entry does more +90.00 69.2% the rest, which is within the count's luck";
    assert!(text.contains(expected), "{text}");
}

#[test]
fn a_copy_is_a_cause_for_more_bytes_and_not_for_other_instructions() {
    let text = |bytes: u64| {
        let sides = ["sys=100 .memset=100", "sys=100 .memset_orig=300"].map(profile);
        let spelling = [(100, 800), (300, bytes)].map(|(instructions, bytes)| Spelling {
            copy_instructions: instructions * OPERATIONS,
            copied_bytes: bytes * OPERATIONS,
            ..Spelling::default()
        });
        words(&drawn(sides, 0, spelling))
    };
    assert!(text(800).contains("No work was added"), "{}", text(800));
    assert!(
        text(2400).contains("memset_orig does more"),
        "{}",
        text(2400)
    );
}

#[test]
fn the_task_and_the_schedule_are_told() {
    let text = |switches| {
        let sides = [
            (OLD.into(), 100, 2),
            (format!("{OLD} ..more=500"), 600, switches),
        ];
        let [old, new] = sides.map(|(tree, worker, switches): (String, u64, u64)| Profile {
            tasks: [
                ("server".into(), 500 * OPERATIONS),
                ("kworker".into(), worker * OPERATIONS),
            ]
            .into(),
            events: [("task_switch".into(), switches * OPERATIONS)].into(),
            ..profile(&tree)
        });
        words(&between(old, new))
    };
    let same = "By task: kworker +500.0. Switches, waits and interrupts are unchanged.";
    assert!(text(2).contains(same), "{}", text(2));
    assert!(text(3).contains("task_switch +1.000.") && !text(3).contains("unchanged"));
}

#[test]
fn causes_that_end_alike_are_told_apart() {
    let tree = |own| format!("open=5 .a=5 ..b=5 ...c={own} unlink=5 .a=5 ..b=5 ...c={own}");
    let text = words(&explained(&tree(10), &tree(50)));
    assert!(
        text.contains("c does more, under a > b (from unlink)"),
        "{text}"
    );
}

#[test]
fn placement_thunks_are_a_cause_only_where_one_side_has_none() {
    let with = |thunks| format!("{OLD} [placement_thunks]={thunks}");
    assert!(causes(&with(10), &with(40)).is_empty());
    assert_eq!(causes(OLD, &with(40)), ["[placement_thunks] +40"]);
}

#[test]
fn a_plant_in_a_helper_with_many_callers_gathers_in_at_most_twenty_causes() {
    let tree = |lock: u64| {
        let caller = |number| format!(" ..caller{number}=10 ...lock={lock}");
        let group = |group| format!(" .group{group}=5") + &String::from_iter((0..8).map(caller));
        "sys=5".to_owned() + &String::from_iter((0..6).map(group))
    };
    let found = causes(&tree(10), &tree(30));
    let sizes = found
        .iter()
        .map(|cause| cause.rsplit_once(' ').unwrap().1.parse::<f64>().unwrap());
    assert_eq!(sizes.sum::<f64>(), 960.0, "{found:?}");
}

#[test]
fn any_two_trees_give_causes_that_add_up() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut tree = || {
        let mut depth = 0;
        let node = |_| {
            let (dots, name) = (".".repeat(depth), random.u8(..12));
            depth = random.usize(..=depth + 1);
            format!("{dots}f_{name}={} ", random.u64(1..100))
        };
        String::from_iter((0..60).map(node))
    };
    for _ in 0..200 {
        let (old, new) = (tree(), tree());
        causes(&old, &new);
        assert!(causes(&old, &old).is_empty());
    }
}

#[test]
fn paths_reach_the_mail_the_stacks_and_the_page_as_text() {
    let name = format!("<script>{};", "x".repeat(90));
    let explanation = explained(OLD, &format!("{OLD} ..{name}=500"));
    let mail = explanation_mail(&explanation, &NextSteps::default());
    assert!(mail.lines().all(|line| line.len() <= 72), "{mail}");
    assert!(
        mail.contains("instructions per operation") && mail.contains("close now calls"),
        "{mail}"
    );
    assert!(folded(&explanation).contains("t.0:insn/op;old;sys;create;alloc;clear 200000\n"));
    let page = explanation.html();
    assert!(page.contains("class=\"flames\"") && !page.contains("<script>"));
    assert_eq!(
        page.matches("<section").count(),
        page.matches("</section>").count()
    );
}
