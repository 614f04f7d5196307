//! One side's call tree, per operation.

use std::collections::HashMap;

use bootbench_record::profile::Frame;

/// A stored path that is deeper than any kernel's stack is cut off here.
const DEEPEST: usize = 256;

#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    pub function: String,
    caller: usize,
    pub callees: Vec<usize>,
    pub own: f64,
    /// With its callees.
    pub total: f64,
    /// The standard error of `own`, and the sum of those in `total`.
    pub own_luck: f64,
    pub total_luck: f64,
}

/// The first node has no function, and calls those by which the kernel is entered.
#[derive(Clone, Debug, PartialEq)]
pub struct Tree(pub Vec<Node>);

impl Tree {
    pub const ROOT: usize = 0;

    /// The sum of several profiles' frames, each with what one of its amounts is worth.
    pub fn of<'a>(profiles: impl IntoIterator<Item = (&'a [Frame], f64)>) -> Self {
        let node = |function: &str, caller| Node {
            // It joins the functions of a path.
            function: function.replace(';', "_"),
            caller,
            callees: Vec::new(),
            own: 0.0,
            total: 0.0,
            own_luck: 0.0,
            total_luck: 0.0,
        };
        let (mut nodes, mut known) = (vec![node("", Self::ROOT)], HashMap::new());
        for (frames, scale) in profiles {
            let mut path = Vec::new();
            for Frame(depth, function, own, luck) in frames {
                path.truncate(DEEPEST.min(*depth as usize));
                let (caller, next) = (path.last().copied().unwrap_or(Self::ROOT), nodes.len());
                let index = *known.entry((caller, function)).or_insert(next);
                if index == next {
                    nodes[caller].callees.push(index);
                    nodes.push(node(function, caller));
                }
                nodes[index].own += *own as f64 * scale;
                nodes[index].own_luck += *luck as f64 * scale;
                path.push(index);
            }
        }
        for index in (1..nodes.len()).rev() {
            let node = &mut nodes[index];
            node.total += node.own;
            node.total_luck += node.own_luck;
            let Node {
                caller,
                total,
                total_luck,
                ..
            } = *node;
            nodes[caller].total += total;
            nodes[caller].total_luck += total_luck;
        }
        Self(nodes)
    }

    /// Its functions, outermost first.
    pub fn path(&self, node: usize) -> Vec<&str> {
        let upwards = std::iter::successors(Some(node), |&node| Some(self.0[node].caller));
        let nodes = upwards.take_while(|&node| node != Self::ROOT);
        let mut path: Vec<_> = nodes.map(|node| &*self.0[node].function).collect();
        path.reverse();
        path
    }

    /// Each function's own work in and below `nodes`.
    pub fn own_by_function(&self, nodes: &[usize]) -> HashMap<&str, f64> {
        let mut sums = HashMap::new();
        for node in self.below(nodes) {
            *sums.entry(&*node.function).or_default() += node.own;
        }
        sums
    }

    /// Each function's work with its callees', in the dearest of its calls in and below `nodes`.
    pub fn largest_by_function(&self, nodes: &[usize]) -> HashMap<&str, f64> {
        let mut largest = HashMap::new();
        for node in self.below(nodes) {
            let known: &mut f64 = largest.entry(&*node.function).or_default();
            *known = known.max(node.total);
        }
        largest
    }

    fn below(&self, nodes: &[usize]) -> impl Iterator<Item = &Node> + use<'_> {
        let mut waiting = nodes.to_vec();
        std::iter::from_fn(move || {
            let node = &self.0[waiting.pop()?];
            waiting.extend(&node.callees);
            Some(node)
        })
    }

    /// Each function's work with its callees', wherever it is called. A recursion counts once.
    pub fn total_by_function(&self) -> HashMap<&str, f64> {
        let mut sums = HashMap::new();
        for node in &self.0[1..] {
            if !self.path(node.caller).contains(&&*node.function) {
                *sums.entry(&*node.function).or_default() += node.total;
            }
        }
        sums
    }
}
