//! Follows the kernel's calls and returns, and charges each instruction to its call path.
//!
//! It reads no register and no memory. Each task has a shadow stack, a return is matched by its
//! address, and a task is known by where the kernel saves its context. The plugin is compiled with
//! this module, which therefore uses only the plugin's others.

use std::collections::HashMap;
use std::io::{self, Write};

use super::counting::{FRAME_LINE, UNNAMED_CODE};
use super::landmarks::{Landmark, Transfer};

/// No kernel stack holds as many frames. A shadow stack that does has lost its way, and begins anew.
const DEEPEST: usize = 256;
const ROOT: usize = 0;

/// The first instruction of a translated block, or the first in it of another function.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Arrival {
    pub address: u64,
    /// From `CallTree::function`.
    pub function: usize,
    /// It is the function's first instruction.
    pub is_start: bool,
    pub landmark: Landmark,
}

/// What has been executed, and takes effect at the next arrival outside a thunk.
#[derive(Clone, Copy, Default, PartialEq)]
struct Pending {
    /// A call, with the address that it returns to.
    call: Option<u64>,
    has_returned: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum EnteredBy {
    Call {
        return_to: u64,
    },
    /// A tail call, or assembly code that runs on into the next symbol.
    Jump,
    /// An interrupt or an exception, with what it came between.
    Trap(Pending),
}

#[derive(Clone, Copy)]
struct Frame {
    node: usize,
    entered_by: EnteredBy,
}

struct Node {
    caller: usize,
    function: usize,
    own: u64,
    /// Each callee's function and node.
    callees: Vec<(usize, usize)>,
}

/// How far the function that switches tasks has come.
#[derive(Clone, Copy, Default)]
enum Switch {
    #[default]
    Outside,
    /// With the address that the old task will be known by, once something is stored.
    Saving(Option<u64>),
}

pub struct CallTree {
    names: Vec<&'static str>,
    functions: HashMap<&'static str, usize>,
    nodes: Vec<Node>,
    /// The running task's.
    stack: Vec<Frame>,
    /// The other tasks', by the address that their context is loaded from first.
    parked: HashMap<u64, Vec<Frame>>,
    pending: Pending,
    switch: Switch,
    /// The node of the instructions that run now.
    charged: usize,
    /// The stack, what is pending and the switch of the CPU that does not run now, if there are two.
    other_cpu: (Vec<Frame>, Pending, Switch),
}

impl Default for CallTree {
    fn default() -> Self {
        let root = Node {
            caller: ROOT,
            function: 0,
            own: 0,
            callees: Vec::new(),
        };
        Self {
            names: vec![UNNAMED_CODE],
            functions: HashMap::from([(UNNAMED_CODE, 0)]),
            nodes: vec![root],
            stack: Vec::new(),
            parked: HashMap::new(),
            pending: Pending::default(),
            switch: Switch::Outside,
            charged: ROOT,
            other_cpu: Default::default(),
        }
    }
}

impl CallTree {
    /// The number that stands for this name.
    pub fn function(&mut self, name: &'static str) -> usize {
        *self.functions.entry(name).or_insert_with(|| {
            self.names.push(name);
            self.names.len() - 1
        })
    }

    pub fn name(&self, function: usize) -> &'static str {
        self.names[function]
    }

    pub fn charged(&self) -> usize {
        self.charged
    }

    pub fn caller_and_function(&self, node: usize) -> (usize, usize) {
        (self.nodes[node].caller, self.nodes[node].function)
    }

    /// Outermost first.
    pub fn path(&self, node: usize) -> Vec<&'static str> {
        let callers = std::iter::successors(Some(node), |&node| Some(self.nodes[node].caller));
        let own = callers.take_while(|&node| node != ROOT);
        let mut path = Vec::from_iter(own.map(|node| self.names[self.nodes[node].function]));
        path.reverse();
        path
    }

    /// Call it before the other CPU's next arrival.
    pub fn turn_to_other_cpu(&mut self) {
        let own = (std::mem::take(&mut self.stack), self.pending, self.switch);
        (self.stack, self.pending, self.switch) = std::mem::replace(&mut self.other_cpu, own);
        self.charged = self.top();
    }

    /// Call it before each arrival, with the instructions since the last time.
    pub fn charge(&mut self, instructions: u64) {
        self.nodes[self.charged].own += instructions;
    }

    pub fn arrive(&mut self, at: Arrival) {
        let is_within = self.top_function() == Some(at.function);
        match at.landmark {
            // Its instructions are those of the function that uses it.
            Landmark::Thunk if !self.stack.is_empty() => {}
            Landmark::Thunk | Landmark::PlacementThunk | Landmark::User => {
                // A program is no caller of the kernel's functions.
                if at.landmark == Landmark::User {
                    self.stack.clear();
                    self.pending = Pending::default();
                }
                self.charged = self.callee(ROOT, at.function);
                return;
            }
            Landmark::TaskStart => self.begin_anew(at.function),
            Landmark::Interrupt | Landmark::Exception if is_within && self.has_just_trapped() => {}
            Landmark::Interrupt => self.trap(ROOT, at.function),
            Landmark::Exception => self.trap(self.top(), at.function),
            Landmark::Switch | Landmark::None => {
                if at.is_start && at.landmark == Landmark::Switch {
                    self.switch = Switch::Saving(None);
                }
                self.follow(at, is_within);
            }
        }
        if self.stack.len() > DEEPEST {
            self.begin_anew(at.function);
        }
        self.charged = self.top();
    }

    /// `next` is the address of the instruction after this one.
    pub fn transfer(&mut self, transfer: Transfer, next: u64) {
        match transfer {
            Transfer::Call => self.pending.call = Some(next),
            Transfer::Return => self.pending.has_returned = true,
            Transfer::ReturnFromTrap => {
                let is_trap = |frame: &Frame| matches!(frame.entered_by, EnteredBy::Trap(_));
                if let Some(depth) = self.stack.iter().rposition(is_trap)
                    && let EnteredBy::Trap(interrupted) = self.stack[depth].entered_by
                {
                    self.stack.truncate(depth);
                    self.pending = interrupted;
                }
            }
        }
    }

    /// A store of the function that switches tasks. With `first_counts`, a task is later loaded
    /// from its first store's address, and otherwise from its last's.
    pub fn save(&mut self, address: u64, first_counts: bool) {
        if let Switch::Saving(earlier) = self.switch {
            self.switch = Switch::Saving(earlier.filter(|_| first_counts).or(Some(address)));
        }
    }

    /// A load of that function. Returns whether it is of the next task's context, as the first after
    /// the stores is.
    pub fn load(&mut self, address: u64) -> bool {
        let (Switch::Saving(Some(old)), Some(function)) = (self.switch, self.top_function()) else {
            return false;
        };
        self.switch = Switch::Outside;
        let next = self.parked.remove(&address).unwrap_or_default();
        self.parked
            .insert(old, std::mem::replace(&mut self.stack, next));
        if self.stack.is_empty() {
            self.push(ROOT, function, EnteredBy::Jump);
        }
        true
    }

    /// Writes a `FRAME_LINE` for each node that ran or leads to one that did, and forgets the counts.
    pub fn write(&mut self, out: &mut impl Write) -> io::Result<()> {
        // A node is younger than its caller, so one pass from the end finds those that are needed.
        let mut is_needed = vec![false; self.nodes.len()];
        for (index, node) in self.nodes.iter().enumerate().rev() {
            is_needed[index] =
                node.own > 0 || node.callees.iter().any(|&(_, callee)| is_needed[callee]);
        }
        let below = |node: &Node, depth: usize| {
            let needed = node.callees.iter().filter(|(_, node)| is_needed[*node]);
            Vec::from_iter(needed.map(|&(_, node)| (node, depth)))
        };
        let mut waiting = below(&self.nodes[ROOT], 0);
        while let Some((index, depth)) = waiting.pop() {
            let node = &self.nodes[index];
            let name = self.names[node.function];
            writeln!(out, "{FRAME_LINE} {depth} {name} {}", node.own)?;
            waiting.extend(below(node, depth + 1));
        }
        self.forget_counts();
        Ok(())
    }

    pub fn forget_counts(&mut self) {
        self.nodes.iter_mut().for_each(|node| node.own = 0);
    }

    fn follow(&mut self, at: Arrival, is_within: bool) {
        let Pending { call, has_returned } = std::mem::take(&mut self.pending);
        let returning = EnteredBy::Call {
            return_to: at.address,
        };
        let ends_here = |frame: &Frame| frame.entered_by == returning;
        if has_returned && let Some(depth) = self.stack.iter().rposition(ends_here) {
            self.stack.truncate(depth);
            // The caller's last instruction may have been the call.
            if self.top_function() != Some(at.function) {
                self.jump(at.function);
            }
            return;
        }
        match call {
            // A call to a label of the same function only fills the CPU's stack of returns.
            _ if is_within && !(at.is_start && call.is_some()) => {}
            Some(return_to) => self.push(self.top(), at.function, EnteredBy::Call { return_to }),
            // A retpoline jumps by returning. Any other return leads to a caller that was never seen.
            None if has_returned && !at.is_start => self.begin_anew(at.function),
            None => self.jump(at.function),
        }
    }

    /// A jump back into a function that was left by jumps ends those, so that no loop grows the stack.
    fn jump(&mut self, function: usize) {
        let is_no_jump = |frame: &Frame| frame.entered_by != EnteredBy::Jump;
        let base = self.stack.iter().rposition(is_no_jump).unwrap_or(0);
        let is_meant = |frame: &Frame| self.nodes[frame.node].function == function;
        match self.stack[base..].iter().position(is_meant) {
            Some(found) => self.stack.truncate(base + found + 1),
            None => self.push(self.top(), function, EnteredBy::Jump),
        }
    }

    /// A trap that came from a program begins a path of its own.
    fn trap(&mut self, caller: usize, function: usize) {
        let is_call = |frame: &Frame| matches!(frame.entered_by, EnteredBy::Call { .. });
        let is_in_kernel = self.stack.iter().any(is_call);
        let interrupted = EnteredBy::Trap(std::mem::take(&mut self.pending));
        self.push(
            if is_in_kernel { caller } else { ROOT },
            function,
            interrupted,
        );
    }

    fn begin_anew(&mut self, function: usize) {
        self.stack.clear();
        self.pending = Pending::default();
        self.push(ROOT, function, EnteredBy::Jump);
    }

    fn has_just_trapped(&self) -> bool {
        (self.stack.last()).is_some_and(|frame| matches!(frame.entered_by, EnteredBy::Trap(_)))
    }

    fn push(&mut self, caller: usize, function: usize, entered_by: EnteredBy) {
        let node = self.callee(caller, function);
        self.stack.push(Frame { node, entered_by });
    }

    fn callee(&mut self, caller: usize, function: usize) -> usize {
        let mut known = self.nodes[caller].callees.iter();
        if let Some(&(_, node)) = known.find(|(own, _)| *own == function) {
            return node;
        }
        let node = self.nodes.len();
        self.nodes[caller].callees.push((function, node));
        self.nodes.push(Node {
            caller,
            function,
            own: 0,
            callees: Vec::new(),
        });
        node
    }

    fn top(&self) -> usize {
        self.stack.last().map_or(ROOT, |frame| frame.node)
    }

    fn top_function(&self) -> Option<usize> {
        (self.stack.last()).map(|frame| self.nodes[frame.node].function)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Words are `NAME+OFFSET` for one instruction, `call`, `ret`, `iret`, `store=N` and `load=N`.
    /// A call returns to one past the offset before it. Gives each path that ran, with its count.
    fn paths(script: &'static str) -> Vec<String> {
        let (mut tree, mut address) = (CallTree::default(), 0);
        for word in script.split_whitespace() {
            match (word, word.split_once('=')) {
                ("call", _) => tree.transfer(Transfer::Call, address + 1),
                ("ret", _) => tree.transfer(Transfer::Return, 0),
                ("iret", _) => tree.transfer(Transfer::ReturnFromTrap, 0),
                (_, Some(("store", at))) => tree.save(at.parse().unwrap(), false),
                (_, Some((_, at))) => assert!(tree.load(at.parse().unwrap())),
                _ => {
                    let (name, offset) = word.split_once('+').unwrap_or((word, "0"));
                    let (function, offset) = (tree.function(name), offset.parse().unwrap());
                    address = function as u64 * 100 + offset;
                    tree.arrive(Arrival {
                        address,
                        function,
                        is_start: offset == 0,
                        landmark: match name {
                            "user" => Landmark::User,
                            name => Landmark::of(name, offset),
                        },
                    });
                    tree.charge(1);
                }
            }
        }
        let (mut text, mut path, mut found) = (Vec::new(), Vec::new(), Vec::new());
        tree.write(&mut text).unwrap();
        let text = String::from_utf8(text).unwrap();
        for line in text.lines() {
            let words = Vec::from_iter(line.split(' '));
            path.truncate(words[1].parse().unwrap());
            path.push(words[2]);
            found.push(format!("{} {}", path.join(";"), words[3]));
        }
        found.sort();
        found
    }

    #[test]
    fn a_tail_call_stands_below_its_caller_and_returns_past_it() {
        assert_eq!(
            paths("user entry call a b ret entry+1 call b ret entry+2 user"),
            ["entry 3", "entry;a 1", "entry;a;b 1", "entry;b 1", "user 2"]
        );
    }

    #[test]
    fn a_retpoline_is_a_call_or_a_jump_and_no_frame() {
        assert_eq!(
            paths(
                "a call __x86_indirect_thunk_rax ret b __x86_indirect_thunk_rax ret c \
                 its_return_thunk ret a+1"
            ),
            ["a 3", "a;b 2", "a;b;c 1", "its_return_thunk 1"]
        );
    }

    #[test]
    fn an_interrupt_has_a_path_of_its_own_even_between_a_call_and_its_callee() {
        assert_eq!(
            paths("a call asm_sysvec_tick call t ret asm_sysvec_tick+1 iret b ret a+1"),
            ["a 2", "a;b 1", "asm_sysvec_tick 2", "asm_sysvec_tick;t 1"]
        );
    }

    #[test]
    fn a_fault_in_the_kernel_is_charged_to_the_function_that_took_it() {
        assert_eq!(
            paths("a call copy asm_exc_page_fault iret copy+5 ret a+1 user asm_exc_page_fault"),
            [
                "a 2",
                "a;copy 2",
                "a;copy;asm_exc_page_fault 1",
                "asm_exc_page_fault 1",
                "user 1"
            ]
        );
    }

    #[test]
    fn each_task_returns_through_its_own_callers() {
        let found = paths(
            "read call schedule call __switch_to_asm store=1 load=2 ret ret_from_fork user \
             write call schedule call __switch_to_asm store=2 load=1 ret schedule+1 ret read+1 \
             call done",
        );
        for path in [
            "read;schedule 2",
            "read;done 1",
            "write;schedule 1",
            "ret_from_fork 1",
        ] {
            assert!(found.contains(&path.into()), "{path} in {found:?}");
        }
    }

    #[test]
    fn jumps_to_and_fro_and_calls_to_a_label_grow_no_path() {
        assert_eq!(paths("a b a+1 b+1 a+2 call a+4 call a+6"), ["a 5", "a;b 2"]);
    }
}
