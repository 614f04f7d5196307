//! Charges instructions to the name of the task that ran them. The plugin is compiled with this module.
//!
//! QEMU's interface reads no memory before its version 4. But a guest's memory lies in QEMU's own,
//! and the interface says where an instruction lies there. The idle task is part of the kernel's image
//! and has a known name. So the first switch to it shows both where a physical address lies, and where
//! a task keeps its name.

use std::collections::BTreeMap;
use std::io::{self, Write};

use super::counting::{TASK_LINE, UNKNOWN_TASK};

/// With its final zero.
const NAME_BYTES: usize = 16;
const IDLE_NAMES: [&[u8]; 2] = [b"swapper/0\0", b"swapper\0"];
/// A task's context is at the end of its structure, and its name at most this far before.
const FURTHEST_NAME: usize = 16 << 10;
/// No kernel image is larger, and other tasks lie much further away.
const LARGEST_IMAGE: u64 = 1 << 30;

/// Fills the buffer from QEMU's memory, and returns whether there is such an address.
pub type ReadHost = Box<dyn Fn(u64, &mut [u8]) -> bool + Send>;

pub struct Tasks {
    read: ReadHost,
    /// An instruction of the kernel's image: its address in the guest, and that in QEMU.
    landmark: Option<(u64, u64)>,
    /// Added to the physical address of a task's context, it gives QEMU's address of the task's name.
    to_name: Option<u64>,
    /// The physical address of the running task's context.
    running: Option<u64>,
    /// Its instructions since it got the CPU.
    unnamed: u64,
    work: BTreeMap<String, u64>,
}

impl Tasks {
    pub fn new(read: ReadHost) -> Self {
        Self {
            read,
            landmark: None,
            to_name: None,
            running: None,
            unnamed: 0,
            work: BTreeMap::new(),
        }
    }

    pub fn note_instruction(&mut self, in_guest: u64, in_host: u64) {
        self.landmark = Some((in_guest, in_host));
    }

    pub fn charge(&mut self, instructions: u64) {
        self.unnamed += instructions;
    }

    /// With the virtual and the physical address of the next task's context.
    pub fn switch_to(&mut self, context: u64, physical: Option<u64>) {
        self.name_running();
        self.running = physical;
        if self.to_name.is_none() {
            let found = self.idle_tasks_name(context).zip(physical);
            self.to_name = found.map(|(name, physical)| name.wrapping_sub(physical));
        }
    }

    /// Writes a `TASK_LINE` for each name, and forgets the counts. Nothing if no name could be read.
    pub fn write(&mut self, out: &mut impl Write) -> io::Result<()> {
        self.name_running();
        for (name, work) in self.work.iter().filter(|_| self.to_name.is_some()) {
            writeln!(out, "{TASK_LINE} {work} {name}")?;
        }
        self.forget_counts();
        Ok(())
    }

    pub fn forget_counts(&mut self) {
        self.unnamed = 0;
        self.work.clear();
    }

    /// QEMU's address of that name, if `context` is the idle task's.
    fn idle_tasks_name(&self, context: u64) -> Option<u64> {
        let is_near = |&(in_guest, _): &(u64, u64)| in_guest.abs_diff(context) < LARGEST_IMAGE;
        let (in_guest, in_host) = self.landmark.filter(is_near)?;
        let end = in_host.wrapping_add(context.wrapping_sub(in_guest));
        let (start, mut bytes) = (end.wrapping_sub(FURTHEST_NAME as u64), [0; FURTHEST_NAME]);
        (self.read)(start, &mut bytes).then_some(())?;
        let is_name = |field: &[u8]| IDLE_NAMES.iter().any(|name| field.starts_with(name));
        Some(start + bytes.windows(NAME_BYTES).rposition(is_name)? as u64)
    }

    /// Files the running task's work under the name that it has now.
    pub fn name_running(&mut self) {
        if self.unnamed > 0 {
            let name = self.running_name().unwrap_or(UNKNOWN_TASK.into());
            *self.work.entry(name).or_default() += std::mem::take(&mut self.unnamed);
        }
    }

    fn running_name(&self) -> Option<String> {
        let mut field = [0; NAME_BYTES];
        (self.read)(self.running?.wrapping_add(self.to_name?), &mut field).then_some(())?;
        let name = &field[..field.iter().position(|&byte| byte == 0)?];
        let is_text = !name.is_empty() && !name.iter().any(u8::is_ascii_control);
        is_text.then(|| String::from_utf8_lossy(name).into_owned())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const IMAGE: u64 = 0xffff_ffff_8100_0000;
    const DIRECT_MAP: u64 = 0xffff_8880_0000_0000;
    const HOST: u64 = 0x7f00_0000_0000;

    /// Each task is the physical address of its context, and does so many instructions.
    fn written(turns: &[(u64, u64)]) -> String {
        let mut memory = vec![0; 0x10000];
        for (at, name) in [(0x5000, "swapper/0"), (0x7000, "a server"), (0x9000, "\n")] {
            memory[at - 900..][..name.len()].copy_from_slice(name.as_bytes());
        }
        let mut tasks = Tasks::new(Box::new(move |address, buffer| {
            let rest = memory.get(usize::try_from(address - HOST).unwrap()..);
            let found = rest.and_then(|rest| rest.get(..buffer.len()));
            found.map(|found| buffer.copy_from_slice(found)).is_some()
        }));
        tasks.note_instruction(IMAGE + 0x100, HOST + 0x100);
        for &(context, instructions) in turns {
            let base = if context == 0x5000 { IMAGE } else { DIRECT_MAP };
            tasks.switch_to(base + context, Some(context));
            tasks.charge(instructions);
        }
        let mut text = Vec::new();
        tasks.write(&mut text).unwrap();
        String::from_utf8(text).unwrap()
    }

    #[test]
    fn the_idle_task_shows_where_the_others_keep_their_names() {
        let turns = [(0x5000, 1), (0x7000, 10), (0x9000, 3), (0x7000, 20)];
        assert_eq!(
            written(&[&turns[..], &[(0x9_0000, 4)]].concat()),
            "task 7 [unknown]\ntask 30 a server\ntask 1 swapper/0\n"
        );
        assert_eq!(written(&turns[1..]), "");
    }
}
