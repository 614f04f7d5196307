//! The commits between two ends, and which of them a profile points at.

use std::collections::{BTreeSet, HashMap};

use bootbench_report::changes::Named;
use bootbench_report::explanation::Section;
use bootbench_source::{Commit, History, Suspects, Version};

use super::graph::Graph;
use super::hints::{self, Hints};
use super::lineup::Lineup;
use crate::building::named;
use crate::ending::Failure;

pub struct Commits<'a> {
    history: &'a History,
    graph: Graph,
    /// By node, and the reverse.
    hashes: Vec<String>,
    nodes: HashMap<String, usize>,
    suspects: Suspects<'a>,
}

impl<'a> Commits<'a> {
    pub fn between(
        history: &'a History,
        ends @ [good, bad]: [&'a Commit; 2],
    ) -> Result<Self, Failure> {
        let commits = history.between(good, bad)?;
        let (graph, hashes) = Graph::of(&good.hash, &bad.hash, &commits);
        let hashes = Vec::from_iter(hashes.into_iter().map(String::from));
        Ok(Self {
            nodes: hashes.iter().cloned().zip(0..=graph.last).collect(),
            suspects: Suspects::new(history, ends),
            history,
            graph,
            hashes,
        })
    }
}

impl Lineup for Commits<'_> {
    fn graph(&self) -> &Graph {
        &self.graph
    }

    fn kernel(&self, node: usize) -> Result<(Named, Version), Failure> {
        let commit = self.history.commit(&self.hashes[node])?;
        Ok((named(&commit), commit.into()))
    }

    fn weights(&mut self, differences: &[Section]) -> Result<Vec<f64>, Failure> {
        let hints = Hints::of(differences);
        let names = Vec::from_iter(hints.names.keys().map(String::as_str));
        let files = Vec::from_iter(hints.files.keys().map(String::as_str));
        let files = self.suspects.look_into(&names, &files)?;
        let nodes = |hashes: BTreeSet<&str>| {
            Vec::from_iter(
                hashes
                    .into_iter()
                    .filter_map(|hash| self.nodes.get(hash).copied()),
            )
        };
        let by_name = (hints.names.iter())
            .map(|(name, &share)| (share, nodes(self.suspects.of_name(&files, name))));
        let by_text = (hints.texts.iter())
            .map(|(text, &share)| (share, nodes(self.suspects.of_line(&files, text))));
        let of_code = Vec::from_iter(by_name.chain(by_text));
        Ok(hints::weights(
            self.graph.last,
            &of_code,
            &nodes(self.suspects.of_files(&files)),
        ))
    }
}
