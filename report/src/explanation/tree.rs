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
}

/// The first node has no function, and calls those by which the kernel is entered.
#[derive(Clone, Debug, PartialEq)]
pub struct Tree(pub Vec<Node>);

impl Tree {
    pub const ROOT: usize = 0;

    /// `scale` is what one instruction of `frames` is worth.
    pub fn of(frames: &[Frame], scale: f64) -> Self {
        let node = |function: &str, caller, own| Node {
            // It joins the functions of a path.
            function: function.replace(';', "_"),
            caller,
            callees: Vec::new(),
            own,
            total: own,
        };
        let (mut nodes, mut path) = (vec![node("", Self::ROOT, 0.0)], Vec::new());
        for Frame(depth, function, own) in frames {
            path.truncate(DEEPEST.min(*depth as usize));
            let (caller, index) = (path.last().copied().unwrap_or(Self::ROOT), nodes.len());
            nodes[caller].callees.push(index);
            nodes.push(node(function, caller, *own as f64 * scale));
            path.push(index);
        }
        for index in (1..nodes.len()).rev() {
            let Node { caller, total, .. } = nodes[index];
            nodes[caller].total += total;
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
