//! The source lines of made-up profiles.

use bootbench_record::profile::{Profile, SourceLine};
use bootbench_report::explanation::{Explanation, Kind};

use crate::explanations::{OPERATIONS, between, counted, words};
use crate::made_up::Unprofiled;

/// Each line's number, work and text.
type Lines = [(u32, u64, String)];

fn explained(sides: [&Lines; 2], with_texts: [bool; 2]) -> Explanation {
    let [old, new] = [0, 1].map(|side| {
        let line = |(number, work, text): &(u32, u64, String)| {
            let text = if with_texts[side] { text } else { "" };
            SourceLine(*number, work * OPERATIONS, text.into())
        };
        Profile {
            lines: [("fs/a.c".into(), sides[side].iter().map(line).collect())].into(),
            ..counted(&[("f", sides[side].iter().map(|line| line.1).sum())], &[])
        }
    });
    between(old, new)
}

fn changes(explanation: &Explanation) -> Vec<String> {
    let lines = explanation.sections[0].lines.iter();
    let changed = lines.filter(|line| line.kind == Kind::SourceLine && line.changed);
    changed
        .map(|line| format!("{} {:+}", line.name, line.difference))
        .collect()
}

#[test]
fn lines_that_a_patch_only_renumbers_do_not_change_with_or_without_their_text() {
    let mut random = fastrand::Rng::with_seed(1);
    for round in 0..300 {
        let mut number = 0;
        let old = Vec::from_iter((0..60).map(|_| {
            number += random.u32(1..6);
            (
                number,
                random.u64(1..9),
                format!("text {}", random.u8(..20)),
            )
        }));
        let (at, added, grown) = (random.usize(1..30), random.u32(1..40), random.usize(35..59));
        let mut new = old.clone();
        new[at..].iter_mut().for_each(|line| line.0 += added);
        new[grown].1 += 50;
        let expected = [
            format!("fs/a.c:{} +700", old[at - 1].0 + 1),
            format!("fs/a.c:{} +50", new[grown].0),
        ];
        new.insert(at, (old[at - 1].0 + 1, 700, "planted".into()));
        let found = changes(&explained([&old, &new], [round % 2 == 0, round % 3 > 0]));
        assert_eq!(found, expected, "round {round}");
    }
}

#[test]
fn an_edited_line_is_one_change_and_a_removed_one_names_its_side_as_text() {
    let lines = |all: &[(u32, u64, &str)]| {
        Vec::from_iter(all.iter().map(|&(at, work, text)| (at, work, text.into())))
    };
    let old = lines(&[
        (1, 5, "a"),
        (2, 100, "loop(100)"),
        (3, 5, "b"),
        (8, 60, "<script>\x1b"),
    ]);
    let new = lines(&[(1, 5, "a"), (2, 300, "loop(300)"), (3, 5, "b")]);
    let explanation = explained([&old, &new], [true; 2]);
    assert_eq!(changes(&explanation), ["fs/a.c:2 +200", "fs/a.c:8 -60"]);
    let text = words(&explanation);
    assert!(
        text.contains("fs/a.c:2 loop(300) -60.00 fs/a.c:8 (in old) <script>"),
        "{text}"
    );
    assert!(!text.contains('\x1b') && !explanation.html().contains("<script>"));
}
