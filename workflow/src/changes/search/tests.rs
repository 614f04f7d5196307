//! The search against scripted kernels. Their figures are judged as real ones are.
//!
//! With `--nocapture`, the simulations print the figures of `docs/benchmarks.md`.

use std::collections::{BTreeSet, HashMap};

use bootbench_report::compare::{Options, Verdict, compare};
use bootbench_results::{BootResults, Measurement, Results, VariantResults};
use bootbench_source::Commit;
use fastrand::Rng;

use super::*;
use crate::changes::graph::commits;
use crate::changes::hints;

const COUNTED: Rules = Rules::of_counts(2.0);
const TIMED: Rules = Rules::of_times(2.0);
const BOOTS: u32 = 5;

/// A kernel costs 1,000 in each of two tests, and what the changes in it add.
struct Scripted {
    graph: Graph,
    hashes: Vec<String>,
    parents: HashMap<String, Vec<String>>,
    /// All the changes that a cost needs, its test, and its size.
    costs: Vec<(Vec<String>, usize, f64)>,
    broken: BTreeSet<String>,
    weights: Vec<f64>,
    /// Between timed boots. With none, the kernels are counted.
    noise: f64,
    rng: Rng,
    /// The luck of each boot of a pair's run, which more boots extend.
    runs: HashMap<[usize; 2], Vec<[f64; 2]>>,
    built: BTreeSet<usize>,
}

impl Scripted {
    /// The newest of `commits` is the first, and the older end is called `0`.
    fn of(commits: &[Commit]) -> Self {
        let (graph, hashes) = Graph::of("0", &commits[0].hash, commits);
        Self {
            weights: hints::weights(graph.last, &[], &[]),
            hashes: hashes.into_iter().map(String::from).collect(),
            parents: commits
                .iter()
                .map(|own| (own.hash.clone(), own.parents.clone()))
                .collect(),
            costs: Vec::new(),
            broken: BTreeSet::new(),
            noise: 0.0,
            rng: Rng::with_seed(1),
            runs: HashMap::new(),
            built: BTreeSet::new(),
            graph,
        }
    }

    fn line(length: usize) -> Self {
        let words = (1..=length)
            .rev()
            .map(|number| format!("{number}:{} ", number - 1));
        Self::of(&commits(&String::from_iter(words)))
    }

    /// `changes` are parted by `+`.
    fn costing(mut self, changes: impl ToString, test: usize, cost: f64) -> Self {
        let changes = changes.to_string().split('+').map(String::from).collect();
        self.costs.push((changes, test, cost));
        self
    }

    fn cost(&self, node: usize, test: usize) -> f64 {
        let (mut has, mut open) = (HashSet::new(), vec![&self.hashes[node]]);
        while let Some(hash) = open.pop() {
            open.extend(
                self.parents
                    .get(hash)
                    .filter(|_| has.insert(hash))
                    .into_iter()
                    .flatten(),
            );
        }
        let own = self
            .costs
            .iter()
            .filter(|(needs, own, _)| *own == test && needs.iter().all(|hash| has.contains(hash)));
        1000.0 + own.map(|(.., cost)| cost).sum::<f64>()
    }

    fn luck(&mut self) -> f64 {
        let normal = (0..12).map(|_| self.rng.f64()).sum::<f64>() - 6.0;
        (self.noise * normal).exp()
    }

    fn search(&mut self) -> Found {
        let rules = if self.noise > 0.0 { TIMED } else { COUNTED };
        let total = self
            .compare([0, self.graph.last], 0, rules.threshold)
            .unwrap()
            .unwrap();
        search(&self.graph.clone(), total, rules, self).unwrap()
    }

    /// The culprits, and after them the ranges.
    fn findings(&mut self) -> String {
        let found = self.search();
        let culprits = found
            .culprits
            .iter()
            .map(|([_, node], _)| self.hashes[*node].clone());
        let range = |([old, new], why, _): &([usize; 2], _, _)| {
            format!("{}..{}:{why:?}", self.hashes[*old], self.hashes[*new])
        };
        Vec::from_iter(culprits.chain(found.ranges.iter().map(range))).join(" ")
    }

    /// Beyond the two ends.
    fn builds(&self) -> usize {
        self.built.len() - 2
    }
}

impl Ground for Scripted {
    fn compare(
        &mut self,
        ends: [usize; 2],
        effort: u32,
        threshold: f64,
    ) -> Result<Result<Vec<Row>, usize>, Failure> {
        for node in ends {
            self.built.insert(node);
            if self.broken.contains(&self.hashes[node]) {
                return Ok(Err(node));
            }
        }
        let (boots, unit, tests) = match self.noise > 0.0 {
            true => (BOOTS << effort, "ns/op", 1),
            false => (1, "insn/op", 2),
        };
        let mut run = self.runs.remove(&ends).unwrap_or_default();
        run.extend((run.len()..boots as usize).map(|_| [self.luck(), self.luck()]));
        let variant = |side: usize| {
            let costs = Vec::from_iter((0..tests).map(|test| self.cost(ends[side], test)));
            let boot = |(luck, number): (&[f64; 2], u32)| BootResults {
                number,
                block: Some(number),
                first_look: (effort > 0).then_some(BOOTS),
                measurements: (costs.iter().zip(["t.a", "t.b"]))
                    .map(|(cost, test)| Measurement::measured(test, 1, cost * luck[side], unit))
                    .collect(),
                ..BootResults::default()
            };
            VariantResults {
                name: side.to_string(),
                boots: run.iter().zip(1..).map(boot).collect(),
            }
        };
        let results = Results {
            variants: vec![variant(0), variant(1)],
            problems: Vec::new(),
        };
        self.runs.insert(ends, run);
        Ok(Ok(compare(
            &results,
            &Options {
                threshold,
                ..Options::default()
            },
        )
        .unwrap()
        .rows))
    }

    fn weights(&mut self, _: [usize; 2], _: &[Row]) -> Result<Vec<f64>, Failure> {
        Ok(self.weights.clone())
    }
}

#[test]
fn several_culprits_are_found_with_opposing_ones_and_nothing_is_left() {
    let mut kernels = Scripted::line(100)
        .costing(10, 0, 300.0)
        .costing(47, 0, -100.0)
        .costing(48, 1, 50.0)
        .costing(90, 0, 5.0);
    let found = kernels.search();
    let culprits = Vec::from_iter(found.culprits.iter().map(|(ends, _)| *ends));
    assert_eq!(culprits, [[9, 10], [46, 47], [47, 48]]);
    let rest = Vec::from_iter(
        found
            .rest
            .iter()
            .map(|row| (row.value.round(), row.verdict)),
    );
    assert_eq!(rest, [(1005.0, Verdict::Same), (1000.0, Verdict::Same)]);
}

#[test]
fn a_change_just_within_the_threshold_is_named_if_it_takes_the_ends_beyond() {
    let mut kernels = Scripted::line(100).costing(10, 0, 19.0).costing(80, 0, 4.0);
    assert_eq!(kernels.findings(), "10");
}

#[test]
fn ends_that_do_not_differ_cost_no_build() {
    let mut kernels = Scripted::line(100)
        .costing(10, 0, 300.0)
        .costing(47, 0, -295.0);
    assert_eq!((&*kernels.findings(), kernels.builds()), ("", 0));
}

#[test]
fn what_no_commit_can_be_named_for_is_a_range() {
    let creep = (1..=4).fold(Scripted::line(8), |kernels, node| {
        kernels.costing(node, 0, 9.0)
    });
    assert_eq!({ creep }.findings(), "0..2:Spread 2..4:Spread");
    for (culprit, expected) in [
        (29, "29"),
        (35, "29..71:Unmeasurable"),
        (71, "29..71:Unmeasurable"),
        (72, "72"),
    ] {
        let mut kernels = Scripted::line(100).costing(culprit, 0, 100.0);
        kernels.broken = (30..=70).map(|node| node.to_string()).collect();
        assert_eq!(kernels.findings(), expected);
        assert!(kernels.builds() <= 18, "{}", kernels.builds());
    }
}

#[test]
fn a_merge_is_looked_into_and_is_blamed_only_for_what_it_alone_does() {
    // The branch `s` began before the older end, and took the main line's `a` in on its way.
    let history = commits("z:m m:b,s3 b:a a:0 s3:back back:s2,a s2:s1 s1:older");
    for (costs, expected) in [
        (&["a", "s2"][..], "a s2"),
        (&["s1", "s3", "z"], "s1 s3 z"),
        (&["b+s1"], "m"),
        (&["m", "a"], "a m"),
    ] {
        let costing = |kernels: Scripted, changes| kernels.costing(changes, 0, 100.0);
        let mut kernels = costs.iter().fold(Scripted::of(&history), costing);
        assert_eq!(kernels.findings(), expected, "{costs:?}");
    }
}

/// Each commit builds on any earlier one, and a fifth are merges. A last few merge all that is left.
fn tangle(rng: &mut Rng, length: usize) -> Vec<Commit> {
    let (mut words, mut tips) = (Vec::new(), BTreeSet::from([0]));
    for number in 1.. {
        let mut parents = vec![rng.choice(&tips).copied().unwrap()];
        match rng.u8(..10) {
            _ if number > length && tips.len() == 1 => break,
            2 if number <= length => parents[0] = rng.usize(..number),
            chance if chance < 2 || number > length => {
                parents.extend(tips.iter().find(|&&tip| tip != parents[0]).copied())
            }
            _ => {}
        }
        tips.retain(|tip| !parents.contains(tip));
        tips.insert(number);
        words.insert(
            0,
            format!(
                "{number}:{}",
                Vec::from_iter(parents.iter().map(usize::to_string)).join(",")
            ),
        );
    }
    commits(&words.join(" "))
}

#[test]
fn in_any_history_the_culprits_are_those_that_were_planted() {
    for seed in 0..300 {
        let rng = &mut Rng::with_seed(seed);
        let history = tangle(rng, 60);
        let mut kernels = Scripted::of(&history);
        let ordinary = history.iter().filter(|commit| commit.parents.len() == 1);
        let count = rng.usize(1..=3);
        let planted = BTreeSet::from_iter(
            rng.choose_multiple(ordinary, count)
                .iter()
                .map(|own| own.hash.clone()),
        );
        for (hash, cost) in planted.iter().zip([400.0, -170.0, 90.0]) {
            kernels = kernels.costing(hash, 0, cost);
        }
        let hinted = rng.choose_multiple(1..=kernels.graph.last, count);
        kernels.weights = hints::weights(kernels.graph.last, &[(1.0, hinted)], &[]);
        assert_eq!(
            BTreeSet::from_iter(kernels.findings().split(' ').map(String::from)),
            planted,
            "seed {seed}"
        );
    }
}

/// The median, the mean and the most builds for one culprit among 1,000 commits, of which 50 touch the
/// profile's file and 4 its function.
fn builds_among_a_thousand(is_misleading: bool) -> (usize, f64, usize) {
    let builds = (0..201).map(|seed| {
        let rng = &mut Rng::with_seed(seed);
        let mut nodes = Vec::from_iter(1..=1000);
        rng.shuffle(&mut nodes);
        let culprit = nodes[if is_misleading { 999 } else { 0 }];
        let mut kernels = Scripted::line(1000).costing(culprit, 0, 100.0);
        kernels.weights = hints::weights(1000, &[(1.0, nodes[..4].into())], &nodes[..50]);
        assert_eq!(kernels.findings(), culprit.to_string());
        kernels.builds()
    });
    let mut builds = Vec::from_iter(builds);
    builds.sort();
    (
        builds[100],
        builds.iter().sum::<usize>() as f64 / 201.0,
        builds[200],
    )
}

#[test]
fn a_profile_saves_half_of_the_builds_and_a_misleading_one_costs_few() {
    let [helped, misled] = [false, true].map(builds_among_a_thousand);
    println!(
        "builds (median, mean, most): with the profile {helped:.1?}, misled by it {misled:.1?}"
    );
    assert!(helped.0 <= 5 && misled.0 <= 14);
}

/// The peer halves, with five boots of each commit, and calls it bad beyond 5% of the good end's mean.
fn with_a_fixed_limit(kernels: &mut Scripted) -> usize {
    let mut mean = |node| {
        (0..BOOTS)
            .map(|_| kernels.cost(node, 0) * kernels.luck())
            .sum::<f64>()
    };
    let (limit, mut good, mut bad) = (1.05 * mean(0), 0, 1000);
    while good + 1 < bad {
        let middle = (good + bad) / 2;
        *(if mean(middle) > limit {
            &mut bad
        } else {
            &mut good
        }) = middle;
    }
    bad
}

fn simulate_noise(trials: u64) {
    let (mut right, mut wrong, mut boots, mut peer_wrong) = (0, 0, 0, 0);
    for seed in 0..trials {
        let mut rng = Rng::with_seed(seed);
        let culprit = rng.usize(1..=1000);
        let mut kernels = Scripted {
            noise: 0.03,
            rng,
            ..Scripted::line(1000).costing(culprit, 0, 100.0)
        };
        let found = kernels.search().culprits;
        wrong += u64::from(found.iter().any(|([_, node], _)| *node != culprit));
        right += u64::from(found.iter().any(|([_, node], _)| *node == culprit));
        boots += kernels
            .runs
            .values()
            .map(|run| 2 * run.len() as u64)
            .sum::<u64>();
        peer_wrong += u64::from(with_a_fixed_limit(&mut kernels) != culprit);
    }
    let boots = boots / trials;
    println!(
        "of {trials} timed: {right} right, {wrong} with a wrong commit, {boots} boots each; a fixed limit is wrong in {peer_wrong}"
    );
    assert!(100 * wrong <= trials && 100 * right >= 97 * trials);
}

#[test]
fn noise_seldom_names_a_wrong_commit() {
    simulate_noise(200);
}

#[test]
#[ignore = "slow: 5,000 simulated bisections"]
fn noise_names_a_wrong_commit_at_most_once_in_a_hundred() {
    simulate_noise(5000);
}

/// The median and the most builds for three costly options. With `suspects`, the profile points at that
/// many, of which the three are some, and they are set first.
fn builds_among_options(options: usize, suspects: Option<usize>) -> (usize, usize) {
    let builds = (0..101).map(|seed| {
        let rng = &mut Rng::with_seed(seed);
        let costly = rng.choose_multiple(1..=suspects.unwrap_or(options), 3);
        let costs = costly.iter().zip([300.0, 100.0, 50.0]);
        let mut kernels = costs.fold(Scripted::line(options), |kernels, (option, cost)| {
            kernels.costing(option, 0, cost)
        });
        let hinted = Vec::from_iter(1..=suspects.unwrap_or(0));
        kernels.weights = hints::weights(options, &[(1.0, hinted)], &[]);
        assert_eq!(kernels.search().culprits.len(), 3);
        // All three change one test, so the later two are priced alone as well.
        kernels.builds() + 2
    });
    let mut builds = Vec::from_iter(builds);
    builds.sort();
    (builds[50], builds[100])
}

#[test]
fn the_builds_for_three_costly_options_grow_with_the_logarithm_of_all() {
    let cases = [(40, None), (40, Some(6)), (400, None), (400, Some(6))];
    let builds = cases.map(|(options, suspects)| builds_among_options(options, suspects));
    println!("builds (median, most) for {cases:?}: {builds:?}");
    assert!(builds[0].0 <= 16 && builds[1].0 <= 8 && builds[2].0 <= builds[0].0 + 11);
}
