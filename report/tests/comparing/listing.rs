//! The table of `collect`.

use bootbench_record::measurement::Status;
use bootbench_report::render;

use crate::made_up::*;

#[test]
fn boots_are_summed_up_by_the_same_mean_as_in_a_comparison() {
    for (boots, mean, shown, spread) in [
        ([1.0, 2.0, 32.0], 4.0, "4.000", "775.0%"),
        ([0.0, 1.0, 8.0], 3.0, "3.000", "266.7%"),
        ([-9.0, -2.0, 5.0], -2.0, "-2.000", "700.0%"),
    ] {
        let results = results([variant("old", &[("t.a", "us", &boots)])]);
        assert_near(compared(&results).values[0].value, mean);
        let table = render::listing(&results, &catalogue());
        let row = table.lines().find(|line| line.starts_with("t.a")).unwrap();
        let cells: Vec<_> = row.split_whitespace().collect();
        assert_eq!(cells, ["t.a", "1", shown, "us", spread, "3", "t.a"]);
        assert!(table.contains("geometric mean"), "{table}");
    }
}

#[test]
fn a_long_label_gives_way_to_the_name_of_its_test() {
    let test = "family.a_test_whose_name_is_rather_long";
    let mut old = variant("old", &[(test, "us", &STEADY)]);
    measurements(&mut old).for_each(|row| row.label = "word ".repeat(30));
    let lost = &mut old.boots[4].measurements[0];
    (lost.value, lost.status) = (None, Status::Lost);
    let table = render::listing(&results([old]), &catalogue());
    let row = table.lines().find(|line| line.contains("word")).unwrap();
    assert!(row.starts_with(test) && row.ends_with('…'), "{table}");
    assert!(row.chars().count() <= 100, "{table}");
    assert!(table.contains(&format!("{test}: lost in 1 of 5 boots")));
}
