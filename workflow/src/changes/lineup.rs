//! What a bisection searches among: commits, or options.

use bootbench_report::changes::{Changes, Named};
use bootbench_report::explanation::Section;
use bootbench_results::Results;
use bootbench_source::Version;

use super::graph::Graph;
use crate::ending::Failure;

pub trait Lineup {
    fn graph(&self) -> &Graph;

    /// The change that leads to `node`, and what is built for it.
    fn kernel(&self, node: usize) -> Result<(Named, Version), Failure>;

    /// The ends, as a report names them.
    fn ends(&self) -> Result<[Named; 2], Failure> {
        Ok([self.kernel(0)?.0, self.kernel(self.graph().last)?.0])
    }

    /// Called once, before the search. It may change the graph, but for what its ends are.
    fn arrange(&mut self, _ends: &Results, _differences: &[Section]) -> Result<(), Failure> {
        Ok(())
    }

    /// By node, how likely each change is to have made `differences`.
    fn weights(&mut self, differences: &[Section]) -> Result<Vec<f64>, Failure>;

    /// The older end with only the change of `node`, where changes have no order of their own.
    fn alone(&self, _node: usize) -> Result<Option<Version>, Failure> {
        Ok(None)
    }

    /// Adds what only this kind of change has to a finished report.
    fn complete(&self, _report: &mut Changes) -> Result<(), Failure> {
        Ok(())
    }
}
