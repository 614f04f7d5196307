//! What the plugin knows in a boot for sharing: each CPU's call path, what that makes of an access, and
//! from those the cache lines and the allocations. The plugin is compiled with this module.

use std::io::{self, Write};
use std::ops::Range;

use super::allocations::Allocations;
use super::cache_lines::{CacheLines, Kind, Shared, Touch};
use super::calls::CallTree;
use super::counting::{ACCESS_LINE, ACCESSES, SHARED_LINE, TALLY_LINE};
use super::landmarks::Landmark;
use super::roles::Role;
use super::steps::Step;
use super::symbols::Symbols;

/// Where the symbols do not say how far the kernel's data reach.
const USUAL_IMAGE: u64 = 64 << 20;
/// Only a kernel that has this function clears all that it allocates.
const CLEARS_ALL: &str = "early_init_on_alloc";

/// What the callers of a node make of its accesses.
#[derive(Clone, Copy, Default)]
struct Context {
    cause: Cause,
    in_allocator: bool,
    /// The function that asked for memory.
    allocating_for: Option<usize>,
    is_synchronising: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Cause {
    #[default]
    OwnTask,
    Unasked,
    OtherCpu,
}

#[derive(Clone, Copy, Default)]
struct Cpu {
    is_on: bool,
    /// How often it was switched on since the last tally.
    turns: u32,
    follows_allocation: bool,
}

/// What is known of an access when its instruction is translated.
#[derive(Clone, Copy, Default)]
pub struct Manner {
    pub is_atomic: bool,
    pub is_copying: bool,
}

pub struct Watching {
    pub tree: CallTree,
    /// By node.
    contexts: Vec<Context>,
    /// By function.
    roles: Vec<Option<Role>>,
    cpus: [Cpu; 2],
    running: usize,
    /// Of the running CPU's node.
    context: Context,
    /// From a draw's first operation to its tally.
    is_in_draw: bool,
    image: Range<u64>,
    lines: CacheLines,
    allocations: Option<Allocations>,
}

impl Watching {
    pub fn new(symbols: &str) -> Self {
        let address = |name| Symbols::address_of(name, symbols);
        let start = address("_stext").or_else(|| Symbols::parse(symbols).start());
        let start = start.unwrap_or(0);
        Self {
            tree: CallTree::default(),
            contexts: vec![Context::default()],
            roles: Vec::new(),
            cpus: Default::default(),
            running: 0,
            context: Context::default(),
            is_in_draw: false,
            image: start..address("_end").unwrap_or(start.saturating_add(USUAL_IMAGE)),
            lines: CacheLines::default(),
            allocations: address(CLEARS_ALL).map(|_| Allocations::default()),
        }
    }

    /// QEMU turns to another CPU only between blocks, and each block begins with a step.
    pub fn take(&mut self, cpu: usize, step: &Step) {
        if cpu != self.running {
            self.running = cpu;
            self.tree.turn_to_other_cpu();
        }
        if let Some(arrival) = step.arrival {
            self.tree.arrive(arrival);
            self.context = self.context_of(self.tree.charged());
            self.cpus[cpu].follows_allocation |= self.context.allocating_for.is_some();
            if arrival.landmark == Landmark::User {
                self.cpus[cpu].follows_allocation = false;
                self.lines.leave_kernel(cpu);
            }
            if let Some(allocations) = self.allocations.as_mut().filter(|_| arrival.is_start) {
                allocations.close();
            }
        }
        if let Some((transfer, next)) = step.transfer {
            self.tree.transfer(transfer, next);
        }
    }

    /// A node is younger than its caller, so the contexts grow with the tree.
    fn context_of(&mut self, node: usize) -> Context {
        while self.contexts.len() <= node {
            let (caller, function) = self.tree.caller_and_function(self.contexts.len());
            while self.roles.len() <= function {
                self.roles.push(Role::of(self.tree.name(self.roles.len())));
            }
            let mut own = self.contexts[caller];
            match self.roles[function] {
                Some(Role::Allocating) if !own.in_allocator => {
                    own.allocating_for = Some(self.tree.caller_and_function(caller).1);
                    own.in_allocator = true;
                }
                Some(Role::Freeing) => own.in_allocator = true,
                Some(Role::Lock | Role::Counter) => own.is_synchronising = true,
                Some(Role::Unasked) => own.cause = Cause::Unasked,
                Some(Role::CrossCall) => own.cause = Cause::OtherCpu,
                Some(Role::Allocating | Role::Helper) | None => {}
            }
            self.contexts.push(own);
        }
        self.contexts[node]
    }

    /// Whether an access of this manner can matter now. Finding out what it is takes longer.
    pub fn heeds(&self, manner: Manner) -> bool {
        let is_clearing = manner.is_copying && self.context.allocating_for.is_some();
        is_clearing || self.is_in_draw && (self.context.in_allocator || self.is_counting())
    }

    fn is_counting(&self) -> bool {
        match self.context.cause {
            Cause::OwnTask => self.cpus[self.running].is_on,
            Cause::Unasked => false,
            Cause::OtherCpu => self.cpus[1 - self.running].is_on,
        }
    }

    pub fn access(
        &mut self,
        bytes: Range<u64>,
        is_store: bool,
        manner: Manner,
        is_memory: impl FnOnce() -> bool,
    ) {
        let owner = (self.context.allocating_for).filter(|_| manner.is_copying && is_store);
        if let Some((allocations, owner)) = self.allocations.as_mut().zip(owner) {
            allocations.clear(bytes.clone(), owner);
        }
        if !self.is_in_draw {
            return;
        }
        let touch = Touch {
            cpu: self.running,
            address: bytes.start,
            size: bytes.end - bytes.start,
            kind: match (is_store, manner.is_atomic) {
                (false, _) => Kind::Load,
                (true, false) => Kind::Store,
                (true, true) => Kind::Atomic,
            },
            node: self.tree.charged(),
            is_counted: self.is_counting(),
            is_global: self.image.contains(&bytes.start),
            is_copying: manner.is_copying,
            in_allocator: self.context.in_allocator,
            is_synchronising: self.context.is_synchronising,
            follows_allocation: self.cpus[self.running].follows_allocation,
        };
        self.lines.touch(&touch, is_memory);
    }

    /// For the running CPU.
    pub fn switch(&mut self, is_on: bool) {
        let cpu = &mut self.cpus[self.running];
        (cpu.is_on, cpu.turns) = (is_on, cpu.turns + u32::from(is_on));
        self.is_in_draw |= is_on;
    }

    pub fn end_round(&mut self) {
        self.lines.end_round();
    }

    /// Returns the shared lines, and each CPU's turns.
    pub fn end_draw(&mut self) -> (Vec<Shared>, [u32; 2]) {
        self.is_in_draw = false;
        let turns = std::mem::take(&mut self.cpus).map(|cpu| cpu.turns);
        (self.lines.take_shared(), turns)
    }

    pub fn write_tally(&mut self, out: &mut impl Write) -> io::Result<()> {
        let (lines, [one, other]) = self.end_draw();
        for line in lines {
            write!(out, "{SHARED_LINE} {:x} {}", line.address, line.uses)?;
            for mask in line.bytes.as_flattened() {
                write!(out, " {mask:x}")?;
            }
            writeln!(out, " {}", self.allocator_of(&line).unwrap_or_default())?;
            for place in line.places {
                let (kind, path) = (ACCESSES[place.kind as usize], self.tree.path(place.node));
                let (count, bytes, path) = (place.count, place.bytes, path.join(";"));
                writeln!(out, "{ACCESS_LINE} {kind} {count} {bytes:x} {path}")?;
            }
        }
        writeln!(out, "{TALLY_LINE} {one} {other}")
    }

    /// Of the line's first byte that is written.
    fn allocator_of(&self, line: &Shared) -> Option<&'static str> {
        let first = (line.bytes[0][1] | line.bytes[1][1]).trailing_zeros();
        let allocations = self.allocations.as_ref()?;
        let function = allocations.function_at(line.address + u64::from(first))?;
        Some(self.tree.name(function))
    }
}
