//! What a workflow needs from its surroundings.

use bootbench_runner::{Observer, Target};

use crate::ending::Failure;
use crate::notice::Notice;

/// Whoever gave the command. A series builds and counts side by side, and both speak to them.
pub trait User: Sync {
    fn tell(&self, notice: Notice);

    /// Shows what a run is about to change on a machine, which may be nothing. Returns whether the
    /// command goes on.
    fn consents(&self, changes: &[String]) -> Result<bool, Failure>;

    /// Calls `work` once, with its progress shown, and with Ctrl-C turned into a request to stop.
    fn watch(&self, work: &mut dyn FnMut(Observer)) -> Result<(), Failure>;
}

#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub user: &'a dyn User,
    /// Makes a QEMU of this machine, which profiles or counts, with this many boots side by side.
    pub profiler: &'a (dyn Fn(usize) -> Box<dyn Target> + Sync),
}

/// `User::watch`, for work that has a result.
pub(crate) fn watched<T>(
    user: &dyn User,
    work: impl FnOnce(Observer) -> Result<T, Failure>,
) -> Result<T, Failure> {
    let (mut work, mut result) = (Some(work), Err(Failure::host("the work was not begun")));
    user.watch(&mut |observer| {
        if let Some(work) = work.take() {
            result = work(observer);
        }
    })?;
    result
}
