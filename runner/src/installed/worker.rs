//! A thread for each machine, so that all boot at once.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Sender};
use std::thread::{self, JoinHandle};

use super::machine::Machine;

type Task = Box<dyn FnOnce(&mut Machine) + Send>;

/// Dropping it breaks off the task at hand.
pub struct Worker {
    tasks: Option<Sender<Task>>,
    stop: Arc<AtomicBool>,
    thread: Option<JoinHandle<()>>,
}

impl Worker {
    pub fn start(mut machine: Machine) -> Self {
        let (tasks, queue) = mpsc::channel::<Task>();
        let stop = machine.link.stop.clone();
        let work = move || queue.iter().for_each(|task| task(&mut machine));
        Self {
            tasks: Some(tasks),
            stop,
            thread: Some(thread::spawn(work)),
        }
    }

    /// What `task` returns goes to `results`.
    pub fn give<T: Send + 'static>(
        &self,
        results: &Sender<T>,
        task: impl FnOnce(&mut Machine) -> T + Send + 'static,
    ) {
        let results = results.clone();
        let task: Task = Box::new(move |machine| drop(results.send(task(machine))));
        let _seen_by_has_died = self.tasks.as_ref().map(|tasks| tasks.send(task));
    }

    pub fn has_died(&self) -> bool {
        self.thread.as_ref().is_none_or(JoinHandle::is_finished)
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.stop.store(true, Ordering::Relaxed);
        self.tasks = None;
        let _reported_by_the_panic_hook = self.thread.take().map(JoinHandle::join);
    }
}
