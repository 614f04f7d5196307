//! The samples from one barrier to the next, gathered by call chain and by task.

use std::collections::HashMap;
use std::fs;
use std::rc::Rc;

use bootbench_record::counting::UNKNOWN_TASK;
use bootbench_record::profile::{Profile, SampledAddress, USER, add, task_name};
use serde::{Deserialize, Serialize};

use crate::sys::perf::Sampled;

#[derive(Default, Serialize, Deserialize)]
pub struct Stretch {
    pub profile: Profile,
    /// As a tree, since PID 1 keeps them until the last test, and its memory makes every fork dearer.
    addresses: Vec<SampledAddress>,
    /// The index of each of them, by its caller and its address.
    #[serde(skip)]
    indices: HashMap<(Option<u32>, u64), u32>,
    /// By thread id.
    #[serde(skip)]
    names: HashMap<u32, Rc<str>>,
}

impl Stretch {
    pub fn beginning_as(profile: Profile) -> Self {
        Self {
            profile,
            ..Self::default()
        }
    }

    pub fn add(&mut self, sampled: Sampled) {
        match sampled {
            Sampled::Work { thread, chain } => {
                let name = self.name_of(thread);
                add(&mut self.profile.tasks, task_name(&name), 1);
                self.add_chain(chain);
            }
            Sampled::Named { thread, name } => drop(self.names.insert(thread, name.into())),
            Sampled::Forked { thread, parent } => {
                let name = self.name_of(parent);
                self.names.insert(thread, name);
            }
            Sampled::Lost => {
                self.profile.gaps.push("the kernel dropped samples".into());
                self.profile.gaps.dedup();
            }
        }
    }

    pub fn into_profile(self, tests: Vec<String>, copies: u32) -> Profile {
        Profile {
            tests,
            copies,
            addresses: self.addresses,
            ..self.profile
        }
    }

    fn add_chain(&mut self, chain: &[u64]) {
        let mut node = None;
        for &address in chain.iter().rev() {
            let next = u32::try_from(self.addresses.len()).unwrap_or(u32::MAX);
            let index = *self.indices.entry((node, address)).or_insert(next);
            self.addresses
                .extend((index == next).then_some(SampledAddress {
                    caller: node,
                    address,
                    samples: 0,
                }));
            node = Some(index);
        }
        match node {
            Some(index) => self.addresses[index as usize].samples += 1,
            None => add(&mut self.profile.functions, USER, 1),
        }
    }

    /// The kernel reports the names that change within the stretch, and `/proc` has the others.
    fn name_of(&mut self, thread: u32) -> Rc<str> {
        let read = || match fs::read(format!("/proc/{thread}/comm")) {
            Ok(name) => String::from_utf8_lossy(name.trim_ascii_end()).into(),
            Err(_) if thread == 0 => "swapper".into(),
            Err(_) => UNKNOWN_TASK.into(),
        };
        Rc::clone(self.names.entry(thread).or_insert_with(read))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_child_has_its_parents_name_until_it_takes_its_own_and_chains_share_their_callers() {
        let (mut stretch, [parent, thread]) = (Stretch::default(), [u32::MAX - 1, u32::MAX]);
        let named = |thread, name: &str| Sampled::Named {
            thread,
            name: name.into(),
        };
        let work = |chain| Sampled::Work { thread, chain };
        for sampled in [
            work(&[]),
            named(parent, "sh"),
            Sampled::Forked { thread, parent },
            work(&[3, 2, 1]),
            named(thread, "cat"),
            work(&[3, 2, 1]),
            work(&[4, 1]),
        ] {
            stretch.add(sampled);
        }
        let profile = stretch.into_profile(Vec::new(), 1);
        let tasks = r#"{"[unknown]": 1, "cat": 2, "sh": 1}"#;
        assert_eq!(format!("{:?}", profile.tasks), tasks);
        let nodes =
            (profile.addresses.iter()).map(|node| (node.caller, node.address, node.samples));
        let expected = [
            (None, 1, 0),
            (Some(0), 2, 0),
            (Some(1), 3, 2),
            (Some(0), 4, 1),
        ];
        assert_eq!(Vec::from_iter(nodes), expected);
        assert_eq!(profile.functions[USER], 1);
    }
}
