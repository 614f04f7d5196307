//! The changes between two ends, as numbered nodes.
//!
//! Node 0 is the older end. The changes are numbered from 1, each after all that it builds on, so that
//! those which a merge brings come right before it. A stretch of a line is then a range of numbers.

use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;

use bootbench_source::Commit;

#[derive(Clone, Debug, Default)]
struct Node {
    /// What it is compared with: the first parent, or the one that leads to the older end.
    parent: Option<usize>,
    /// Of a merge, its other parents. Those before the older end count as that end.
    merged: Vec<usize>,
    /// The first of the changes that it brings, or else itself.
    first: usize,
}

#[derive(Clone, Debug)]
pub struct Graph {
    /// After the newer end come the commits from before the older one on which branches began.
    nodes: Vec<Node>,
    /// The newer end.
    pub last: usize,
}

impl Graph {
    /// `commits` are all that `bad` has and `good` lacks. Also returns the hash of each node.
    pub fn of<'a>(good: &'a str, bad: &'a str, commits: &'a [Commit]) -> (Self, Vec<&'a str>) {
        let mut parents: HashMap<_, Vec<_>> = (commits.iter())
            .map(|commit| {
                (
                    commit.hash.as_str(),
                    commit.parents.iter().map(String::as_str).collect(),
                )
            })
            .collect();
        lead_to_good(good, bad, commits, &mut parents);

        let (mut hashes, mut numbers) = (vec![good], HashMap::from([(good, 0)]));
        let mut firsts = vec![0];
        // Each commit on the way down, how many of its parents are done, and the number of its first change.
        let mut path = vec![(bad, 0, 0)];
        while let Some((hash, done, first)) = path.last_mut() {
            let own = &parents[*hash];
            if *done == 1.min(own.len()) {
                *first = hashes.len();
            }
            *done += 1;
            match own.get(*done - 1) {
                Some(&parent) if parents.contains_key(parent) && !numbers.contains_key(parent) => {
                    path.push((parent, 0, 0))
                }
                Some(_) => {}
                None => {
                    numbers.insert(*hash, hashes.len());
                    hashes.push(*hash);
                    firsts.push(*first);
                    path.pop();
                }
            }
        }
        let (last, mut nodes) = (hashes.len() - 1, vec![Node::default()]);
        for number in 1..=last {
            let parent = parents[hashes[number]].first().map(|&parent| {
                *numbers.entry(parent).or_insert_with(|| {
                    hashes.push(parent);
                    hashes.len() - 1
                })
            });
            let merged = parents[hashes[number]].iter().skip(1);
            let merged = merged.map(|hash| numbers.get(hash).copied().filter(|&own| own <= last));
            nodes.push(Node {
                parent,
                merged: merged.map(Option::unwrap_or_default).collect(),
                first: firsts[number],
            });
        }
        nodes.resize(hashes.len(), Node::default());
        (Self { nodes, last }, hashes)
    }

    /// Of `last` changes, each of which builds on the one before.
    pub fn in_a_line(last: usize) -> Self {
        let node = |number: usize| Node {
            parent: number.checked_sub(1),
            merged: Vec::new(),
            first: number,
        };
        let nodes = (0..=last).map(node).collect();
        Self { nodes, last }
    }

    pub fn parent(&self, node: usize) -> Option<usize> {
        self.nodes[node].parent
    }

    /// `node`, and all that it brings.
    pub fn brought_by(&self, node: usize) -> RangeInclusive<usize> {
        self.nodes[node].first..=node
    }

    pub fn is_merge(&self, node: usize) -> bool {
        !self.nodes[node].merged.is_empty()
    }

    /// By node, whether it has `change`. A branch can have one that another merge brings.
    pub fn having(&self, change: usize) -> Vec<bool> {
        let mut has = vec![false; self.nodes.len()];
        for number in change..=self.last {
            let Node { parent, merged, .. } = &self.nodes[number];
            has[number] = number == change || parent.iter().chain(merged).any(|&own| has[own]);
        }
        has
    }

    /// The nodes after `old` on the way to `new`, which is the last of them.
    pub fn line(&self, [old, new]: [usize; 2]) -> Vec<usize> {
        let back = std::iter::successors(Some(new), |&node| self.parent(node));
        let mut line = Vec::from_iter(back.take_while(|&node| node != old));
        line.reverse();
        line
    }

    /// The ends of each branch that `merge` brings: where it began, and its tip.
    pub fn branches(&self, merge: usize) -> Vec<[usize; 2]> {
        let (mut branches, least) = (Vec::new(), self.nodes[merge].first);
        let mut tip = merge - 1;
        while tip >= least {
            let mut start = tip;
            while self.nodes[start].first > least
                && self.parent(start) == Some(self.nodes[start].first - 1)
            {
                start = self.nodes[start].first - 1;
            }
            // A history of its own has no kernel before its first commit.
            let base = self.parent(start).unwrap_or(start);
            branches.extend((base != tip).then_some([base, tip]));
            tip = self.nodes[start].first - 1;
        }
        branches
    }
}

/// Along one way from `bad` down to `good`, makes each commit's first parent the next on that way.
fn lead_to_good<'a>(
    good: &'a str,
    bad: &'a str,
    commits: &'a [Commit],
    parents: &mut HashMap<&'a str, Vec<&'a str>>,
) {
    let mut children = HashMap::<_, Vec<_>>::new();
    for commit in commits {
        (commit.parents.iter()).for_each(|parent| {
            children
                .entry(parent.as_str())
                .or_default()
                .push(commit.hash.as_str())
        });
    }
    let (mut after_good, mut open) = (HashSet::from([good]), vec![good]);
    while let Some(hash) = open.pop() {
        let own = children.get(hash).into_iter().flatten();
        open.extend(own.filter(|&&child| after_good.insert(child)));
    }
    let mut hash = bad;
    while let Some(own) = parents.get_mut(hash)
        && let Some(place) = own.iter().position(|parent| after_good.contains(parent))
    {
        own[..=place].rotate_right(1);
        hash = own[0];
    }
}

/// Each word is a commit and its parents, such as `m:a,b`.
#[cfg(test)]
pub fn commits(words: &str) -> Vec<Commit> {
    let commit = |word: &str| {
        let (hash, parents) = word.split_once(':').unwrap();
        Commit {
            hash: hash.into(),
            subject: String::new(),
            parents: parents.split_terminator(',').map(String::from).collect(),
        }
    };
    words.split_whitespace().map(commit).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_merge_comes_right_after_what_it_brings() {
        // `s` began before the good end, `t` at `a`, and `r` has no parent. `n` has the good end second.
        let commits = commits("z:m m:b,s2,t,r2 b:n n:old,a a:good s1:older s2:s1 t:a r1: r2:r1");
        let (graph, hashes) = Graph::of("good", "z", &commits);
        assert_eq!(hashes.join(" "), "good a n b s1 s2 t r1 r2 m z older");
        let names =
            |nodes: &[usize]| Vec::from_iter(nodes.iter().map(|&node| hashes[node])).join(" ");
        assert_eq!(names(&graph.line([0, graph.last])), "a n b m z");
        assert_eq!([2, 9].map(|merge| graph.brought_by(merge)), [2..=2, 4..=9]);
        let branches = Vec::from_iter(graph.branches(9).iter().map(|ends| names(ends)));
        assert_eq!(branches, ["r1 r2", "a t", "older s2"]);
    }
}
