//! Follows a guest's output as it arrives.

use std::collections::BTreeMap;

use bootbench_record::name::sanitise;
use bootbench_record::operations::Operations;
use bootbench_record::record::{BootId, Record};
use bootbench_record::serial::Scanner;

use crate::diagnosis::ConsoleTail;
use crate::event::{Event, Observer};

#[derive(Default)]
pub struct Console {
    scanner: Scanner,
    pub tail: ConsoleTail,
    pub boot: Option<BootId>,
    /// The variant that the guest says it is.
    pub variant: Option<String>,
    pub records: usize,
    pub results: usize,
    planned: usize,
    /// The state is sent after the wait for quiet, and before the first test.
    pub settled: bool,
    pub ended: bool,
    /// Its end record names no failure.
    pub succeeded: bool,
    /// The guest's own measuring time, once it has ended.
    pub elapsed_ms: u64,
    /// What payloads printed, by the name of a file for it.
    pub outputs: BTreeMap<String, String>,
    /// Those that its counted programs chose.
    pub operations: Operations,
}

impl Console {
    pub fn read(&mut self, bytes: &[u8], observer: Observer) {
        self.tail.push(bytes);
        self.scanner.feed(bytes, |boot, record| {
            self.boot = Some(boot);
            self.records += 1;
            match record {
                Record::Start(start) => {
                    self.variant.clone_from(&start.role.variant);
                    self.planned = start.planned.iter().map(|(_, tests)| tests.len()).sum();
                }
                Record::Test(measurement) => {
                    self.results += 1;
                    (self.operations).fill_from(&Operations::chosen_in([measurement]));
                    if !measurement.output.is_empty() {
                        let (test, copies) =
                            (sanitise(&measurement.test), measurement.copies.unwrap_or(1));
                        self.outputs
                            .insert(format!("{test}-x{copies}.txt"), measurement.output.clone());
                    }
                    observer.tell(Event::Measured {
                        test: &measurement.test,
                        done: self.results,
                        planned: self.planned,
                    });
                }
                Record::State(_) => self.settled = true,
                Record::End(end) => {
                    (self.ended, self.succeeded) = (true, end.failure.is_none());
                    self.elapsed_ms = end.elapsed_ms;
                }
                _ => {}
            }
        });
    }
}
