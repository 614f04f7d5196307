//! A TCG plugin that counts instructions while the guest asks for it: those of a program, those that
//! are only spelling, and for a profile how often each single one runs, and by which calls.
//!
//! It declares the few calls that it needs from QEMU's manual, and serves versions 1 (QEMU 6.0) to 7
//! (QEMU 11.1) of the interface. Its arguments are `out=FILE,interface=VERSION[,profile=on]`.
#![allow(unsafe_code, non_upper_case_globals)]

#[path = "calls.rs"]
mod calls;
#[path = "../../record/src/counting.rs"]
#[allow(dead_code)]
mod counting;
#[path = "following.rs"]
mod following;
#[path = "landmarks.rs"]
mod landmarks;
#[path = "spelling.rs"]
mod spelling;
#[path = "../../record/src/symbols.rs"]
#[allow(dead_code)]
mod symbols;

use std::collections::HashMap;
use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::ptr;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU64};

use self::counting::{
    BEGIN_PROGRAM, BEGIN_TEST, FLUSH, IDLE_NOPS, MARKERS, OFF, ON, SYMBOLS, TALLY, TALLY_LINE,
};
use self::following::{Following, Step};
use self::landmarks::Transfer;
use self::spelling::{Kind, Routines};

type Id = u64;
type Handle = *mut c_void;
type OnAccess = extern "C" fn(c_uint, u32, u64, Handle);

const NO_REGISTERS: c_int = 0;
const LOADS_AND_STORES: c_int = 3;
/// From this version on, an instruction's bytes are copied out, not pointed to.
const COPIES_BYTES: c_int = 3;
/// From this version on, a callback gets data of the plugin's choice last, and not the plugin's id first.
const PASSES_DATA: c_int = 7;

/// The start of what QEMU says about itself.
#[repr(C)]
pub struct Info {
    target: *const c_char,
    oldest_version: c_int,
    version: c_int,
}

unsafe extern "C" {
    /// Before `PASSES_DATA` this and the next ignore `data`.
    fn qemu_plugin_reset(id: Id, done: extern "C" fn(), data: Handle);
    fn qemu_plugin_register_vcpu_tb_trans_cb(id: Id, callback: *const (), data: Handle);
    fn qemu_plugin_tb_vaddr(block: Handle) -> u64;
    fn qemu_plugin_tb_n_insns(block: Handle) -> usize;
    fn qemu_plugin_tb_get_insn(block: Handle, index: usize) -> Handle;
    fn qemu_plugin_insn_vaddr(instruction: Handle) -> u64;
    fn qemu_plugin_insn_size(instruction: Handle) -> usize;
    /// Before `COPIES_BYTES` it ignores the last two arguments; afterwards it returns a length.
    fn qemu_plugin_insn_data(instruction: Handle, into: *mut u8, room: usize) -> *const u8;
    fn qemu_plugin_mem_is_store(access: u32) -> bool;
    fn qemu_plugin_mem_size_shift(access: u32) -> c_uint;
    fn qemu_plugin_register_vcpu_tb_exec_cb(
        block: Handle,
        callback: *const (),
        registers: c_int,
        data: *const (),
    );
    fn qemu_plugin_register_vcpu_insn_exec_cb(
        instruction: Handle,
        callback: *const (),
        registers: c_int,
        data: *const (),
    );
    fn qemu_plugin_register_vcpu_mem_cb(
        instruction: Handle,
        callback: OnAccess,
        registers: c_int,
        accesses: c_int,
        data: Handle,
    );
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Instruction {
    address: u64,
    size: usize,
    bytes: [u8; 16],
}

/// What one execution of a translated block adds to the tally.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Block {
    instructions: u64,
    thunks: u64,
    copy_instructions: u64,
    slob_instructions: u64,
    enters_routine: bool,
    /// Its instructions in the kernel, how it ends, and whether it begins an allocator's refill.
    kernel_instructions: u64,
    transfer: Option<Transfer>,
    enters_refill: bool,
}

/// What translated code calls back for. The less that is, the faster it runs.
#[derive(Clone, Copy, PartialEq)]
enum Watched {
    Markers,
    Test,
    Program,
}

struct Counter {
    id: Id,
    version: c_int,
    out: BufWriter<File>,
    is_x86: bool,
    is_profiling: bool,
    /// What a profiling plugin has heard of `/proc/kallsyms`, where it can follow calls.
    kallsyms: Option<String>,
    following: Option<Following>,
    watched: Watched,
    /// The unfinished line, while the guest sends its symbols.
    symbol: Option<Vec<u8>>,
    routines: Routines,
    /// QEMU keeps their addresses, so like the counts they are never freed.
    blocks: HashMap<Block, &'static Block>,
    counts: HashMap<Instruction, &'static AtomicU64>,
}

static COUNTER: Mutex<Option<Counter>> = Mutex::new(None);
static IS_COUNTING: AtomicBool = AtomicBool::new(false);
static INSTRUCTIONS: AtomicU64 = AtomicU64::new(0);
/// A profile's instructions that no call path has been charged with yet.
static UNCHARGED: AtomicU64 = AtomicU64::new(0);
static THUNKS: AtomicU64 = AtomicU64::new(0);
static COPY_INSTRUCTIONS: AtomicU64 = AtomicU64::new(0);
static COPIED_BYTES: AtomicU64 = AtomicU64::new(0);
static SLOB_INSTRUCTIONS: AtomicU64 = AtomicU64::new(0);
static REFILL_INSTRUCTIONS: AtomicU64 = AtomicU64::new(0);
/// How many calls deep the kernel is in a refill, from 1. 0 outside.
static REFILL_DEPTH: AtomicU64 = AtomicU64::new(0);
/// The start and the end of what the running copy routine has written.
static WRITTEN: [AtomicU64; 2] = [const { AtomicU64::new(0) }; 2];

#[unsafe(no_mangle)]
pub static qemu_plugin_version: AtomicI32 = AtomicI32::new(1);

/// QEMU checks the version before it hands over the arguments, and no one number suits all its
/// releases. So the number is taken from QEMU's command line, as soon as the plugin is loaded.
#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = {
    extern "C" fn declare_version() {
        let cmdline = std::fs::read("/proc/self/cmdline").unwrap_or_default();
        let cmdline = String::from_utf8_lossy(&cmdline);
        let mut words = cmdline.rsplit([',', '\0']);
        let version = words.find_map(|word| word.strip_prefix("interface=")?.parse().ok());
        qemu_plugin_version.store(version.unwrap_or(1), Relaxed);
    }
    declare_version
};

/// # Safety
/// `arguments` points to `count` C strings.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn qemu_plugin_install(
    id: Id,
    info: &Info,
    count: c_int,
    arguments: *const *const c_char,
) -> c_int {
    // SAFETY: the caller's promise. QEMU's own text about itself holds during this call.
    let (target, arguments) = unsafe {
        let each = (0..count.unsigned_abs() as usize).map(|index| *arguments.add(index));
        let texts = each.filter_map(|argument| CStr::from_ptr(argument).to_str().ok());
        (CStr::from_ptr(info.target), Vec::from_iter(texts))
    };
    let path = (arguments.iter()).find_map(|argument| argument.strip_prefix("out="));
    let (Some(Ok(file)), Ok(mut counter)) = (path.map(File::create), COUNTER.lock()) else {
        return 1;
    };
    let is_profiling = arguments.contains(&"profile=on");
    let counter = counter.insert(Counter {
        id,
        version: info.version,
        out: BufWriter::new(file),
        is_x86: target == c"x86_64",
        is_profiling,
        kallsyms: (is_profiling && target != c"arm").then(String::new),
        following: None,
        watched: Watched::Markers,
        symbol: None,
        routines: Routines::default(),
        blocks: HashMap::new(),
        counts: HashMap::new(),
    });
    counter.watch_translations();
    0
}

extern "C" fn on_reset() {
    with_counter(|counter| counter.watch_translations());
}

extern "C" fn on_translation_with_id(_: Id, block: Handle) {
    with_counter(|counter| counter.instrument(block));
}

extern "C" fn on_translation_with_data(block: Handle, _: Handle) {
    with_counter(|counter| counter.instrument(block));
}

/// Exact mode has one CPU, so no other thread adds to a count.
fn add(count: &AtomicU64, amount: u64) {
    if IS_COUNTING.load(Relaxed) {
        count.store(count.load(Relaxed) + amount, Relaxed);
    }
}

extern "C" fn on_execution(_: c_uint, count: &AtomicU64) {
    add(count, 1);
    add(&UNCHARGED, 1);
}

extern "C" fn on_step(_: c_uint, step: &Step) {
    with_following(|Following { tree, .. }| {
        if let Some(arrival) = step.arrival {
            tree.charge(UNCHARGED.load(Relaxed));
            UNCHARGED.store(0, Relaxed);
            tree.arrive(arrival);
        }
        if let Some((transfer, next)) = step.transfer {
            tree.transfer(transfer, next);
        }
    });
}

extern "C" fn on_access_in_switch(_: c_uint, access: u32, address: u64, _: Handle) {
    // SAFETY: it only decodes the number that QEMU gave.
    let is_store = unsafe { qemu_plugin_mem_is_store(access) };
    with_following(|following| following.access_in_switch(address, is_store));
}

extern "C" fn on_block(_: c_uint, block: &Block) {
    if !IS_COUNTING.load(Relaxed) {
        return;
    }
    let depth = REFILL_DEPTH.load(Relaxed).max(block.enters_refill.into());
    if depth > 0 {
        add(&REFILL_INSTRUCTIONS, block.kernel_instructions);
        let depth = match block.transfer {
            None => depth,
            Some(Transfer::Call) => depth + 1,
            Some(Transfer::Return) => depth - 1,
            // So a call that never returns does not make all that follows a refill.
            Some(Transfer::ReturnFromTrap) => 0,
        };
        REFILL_DEPTH.store(depth, Relaxed);
    }
    add(&INSTRUCTIONS, block.instructions);
    add(&THUNKS, block.thunks);
    add(&COPY_INSTRUCTIONS, block.copy_instructions);
    add(&SLOB_INSTRUCTIONS, block.slob_instructions);
    if block.enters_routine {
        WRITTEN.iter().for_each(|end| end.store(0, Relaxed));
    }
}

/// `None` for a load, and while nothing is counted.
fn stored_bytes(access: u32) -> Option<u64> {
    // SAFETY: both only decode the number that QEMU gave.
    unsafe {
        (IS_COUNTING.load(Relaxed) && qemu_plugin_mem_is_store(access))
            .then(|| 1 << qemu_plugin_mem_size_shift(access))
    }
}

extern "C" fn on_access_by_string(_: c_uint, access: u32, _: u64, _: Handle) {
    add(&COPIED_BYTES, stored_bytes(access).unwrap_or(0));
}

extern "C" fn on_access_by_routine(_: c_uint, access: u32, address: u64, _: Handle) {
    if let Some(bytes) = stored_bytes(access) {
        let [start, end] = &WRITTEN;
        let before = start.load(Relaxed)..end.load(Relaxed);
        let (written, growth) = spelling::extend(before, address..address.saturating_add(bytes));
        start.store(written.start, Relaxed);
        end.store(written.end, Relaxed);
        add(&COPIED_BYTES, growth);
    }
}

extern "C" fn on_marker(_: c_uint, _: u32, address: u64, _: Handle) {
    with_counter(|counter| {
        if let Err(error) = counter.hear(address.to_le_bytes()[0]) {
            eprintln!("cannot write the counts: {error}");
            std::process::exit(1);
        }
    });
}

fn with_counter(work: impl FnOnce(&mut Counter)) {
    if let Ok(Some(counter)) = COUNTER.lock().as_deref_mut() {
        work(counter);
    }
}

fn with_following(work: impl FnOnce(&mut Following)) {
    with_counter(|counter| counter.following.as_mut().map_or((), work));
}

impl Counter {
    fn watch_translations(&self) {
        let callback = if self.version < PASSES_DATA {
            on_translation_with_id as *const ()
        } else {
            on_translation_with_data as *const ()
        };
        // SAFETY: the id is the one that QEMU gave, and the callback has this version's signature.
        unsafe { qemu_plugin_register_vcpu_tb_trans_cb(self.id, callback, ptr::null_mut()) }
    }

    fn instrument(&mut self, handle: Handle) {
        // SAFETY: QEMU's handles hold for the length of the callback that gave `handle`.
        let is_kernels = unsafe { qemu_plugin_tb_vaddr(handle) } >> 63 == 1;
        if is_kernels && self.watched == Watched::Markers {
            return;
        }
        // SAFETY: as above.
        let instructions = unsafe { self.instructions_of(handle) };
        let is_idle = |some: &[(Handle, Instruction)]| some.iter().all(|(_, one)| one.is_nop());
        if instructions.get(..IDLE_NOPS / 2).is_some_and(is_idle) {
            return;
        }
        let (mut block, mut function) = (Block::default(), None);
        for (handle, instruction) in instructions {
            // Before the count, so that a function's first instruction is charged to it.
            let is_switch = self.follow_instruction(handle, instruction, &mut function);
            let on_access = match MARKERS.contains(&instruction.bytes()) {
                true => Some(on_marker as OnAccess),
                false if self.watched == Watched::Markers => None,
                false => self.count_instruction(handle, instruction, &mut block),
            };
            if let Some(callback) = on_access.or(is_switch.then_some(on_access_in_switch)) {
                let (all, none) = (LOADS_AND_STORES, ptr::null_mut());
                // SAFETY: as above.
                unsafe {
                    qemu_plugin_register_vcpu_mem_cb(handle, callback, NO_REGISTERS, all, none)
                }
            }
        }
        if block != Block::default() {
            let kept = (self.blocks.entry(block)).or_insert_with(|| Box::leak(Box::new(block)));
            let (callback, data) = (on_block as *const (), ptr::from_ref(*kept).cast());
            // SAFETY: as above, and the callback takes a `Block`.
            unsafe { qemu_plugin_register_vcpu_tb_exec_cb(handle, callback, NO_REGISTERS, data) }
        }
    }

    /// # Safety
    /// `block` is being translated.
    unsafe fn instructions_of(&self, block: Handle) -> Vec<(Handle, Instruction)> {
        // SAFETY: the caller's promise. Both ways to get the bytes stay within `size`.
        unsafe {
            let read = |index| {
                let handle = qemu_plugin_tb_get_insn(block, index);
                let mut bytes = [0; 16];
                let size = qemu_plugin_insn_size(handle).min(bytes.len());
                let found = qemu_plugin_insn_data(handle, bytes.as_mut_ptr(), size);
                if self.version < COPIES_BYTES && size > 0 {
                    found.copy_to(bytes.as_mut_ptr(), size);
                }
                let address = qemu_plugin_insn_vaddr(handle);
                (
                    handle,
                    Instruction {
                        address,
                        size,
                        bytes,
                    },
                )
            };
            (0..qemu_plugin_tb_n_insns(block)).map(read).collect()
        }
    }

    /// Returns whether it lies in the function that switches tasks. `function` is for `translate`.
    fn follow_instruction(
        &mut self,
        handle: Handle,
        instruction: Instruction,
        function: &mut Option<usize>,
    ) -> bool {
        let is_watched = self.watched != Watched::Markers;
        let Some(following) = self.following.as_mut().filter(|_| is_watched) else {
            return false;
        };
        let (step, is_switch) =
            following.translate(instruction.address, instruction.bytes(), function);
        if let Some(step) = step {
            call_before(handle, on_step, step);
        }
        is_switch
    }

    /// Adds it to `block`, and returns what must hear of its loads and stores.
    fn count_instruction(
        &mut self,
        handle: Handle,
        instruction: Instruction,
        block: &mut Block,
    ) -> Option<OnAccess> {
        if self.is_profiling {
            // By instruction and not by block, since a fault leaves a block halfway.
            let count =
                (self.counts.entry(instruction)).or_insert_with(|| Box::leak(Box::default()));
            call_before(handle, on_execution, *count);
        }
        block.instructions += u64::from(self.watched == Watched::Program);
        if self.routines.is_empty() || instruction.address >> 63 == 0 {
            return None;
        }
        block.kernel_instructions += 1;
        block.transfer = Transfer::of_x86(instruction.bytes());
        let on_access = match self.routines.at(instruction.address) {
            Some((Kind::Refill, is_first)) => {
                block.enters_refill |= is_first;
                return None;
            }
            Some((Kind::Thunk, _)) => {
                block.thunks += 1;
                return None;
            }
            Some((Kind::Slob, _)) => {
                block.slob_instructions += 1;
                return None;
            }
            Some((Kind::Copy, is_first)) => {
                block.enters_routine |= is_first;
                on_access_by_routine
            }
            None if spelling::is_string_store(instruction.bytes()) => on_access_by_string,
            None => return None,
        };
        block.copy_instructions += 1;
        Some(on_access)
    }

    fn hear(&mut self, byte: u8) -> io::Result<()> {
        match byte {
            ON | OFF => IS_COUNTING.store(byte == ON, Relaxed),
            BEGIN_TEST => self.begin(Watched::Test),
            BEGIN_PROGRAM => self.begin(Watched::Program),
            TALLY => self.write_tally()?,
            SYMBOLS => self.symbol = Some(Vec::new()),
            FLUSH => {
                self.symbol = None;
                if let Some(kallsyms) = self.kallsyms.take() {
                    self.following = Following::new(kallsyms.leak(), self.is_x86);
                }
                self.out.flush()?;
            }
            text => self.hear_text(text)?,
        }
        Ok(())
    }

    fn hear_text(&mut self, byte: u8) -> io::Result<()> {
        let Some(line) = &mut self.symbol else {
            return self.out.write_all(&[byte]);
        };
        line.push(byte);
        if byte == b'\n' {
            let text = String::from_utf8_lossy(line);
            if self.is_x86 {
                self.routines.read(&text);
            }
            self.kallsyms.iter_mut().for_each(|all| all.push_str(&text));
            if self.is_profiling {
                self.out.write_all(line)?;
            }
            line.clear();
        }
        Ok(())
    }

    fn begin(&mut self, watched: Watched) {
        IS_COUNTING.store(false, Relaxed);
        self.take_counts();
        take_totals();
        UNCHARGED.store(0, Relaxed);
        (self.following.iter_mut()).for_each(|following| following.tree.forget_counts());
        if std::mem::replace(&mut self.watched, watched) != watched {
            // SAFETY: the id is the one that QEMU gave. It drops all translated code, and then
            // calls back, after this callback has returned.
            unsafe { qemu_plugin_reset(self.id, on_reset, ptr::null_mut()) }
        }
    }

    fn write_tally(&mut self) -> io::Result<()> {
        for (instruction, count) in self.take_counts() {
            write!(self.out, "{:x} ", instruction.address)?;
            for byte in instruction.bytes() {
                write!(self.out, "{byte:02x}")?;
            }
            writeln!(self.out, " {count}")?;
        }
        if let Some(Following { tree, .. }) = &mut self.following {
            tree.charge(UNCHARGED.swap(0, Relaxed));
            tree.write(&mut self.out)?;
        }
        let [instructions, thunks, copies, bytes, slob, refills] = take_totals();
        write!(self.out, "{TALLY_LINE} {instructions}")?;
        if !self.routines.is_empty() {
            write!(self.out, " {thunks} {copies} {bytes} {slob} {refills}")?;
        }
        writeln!(self.out)
    }

    fn take_counts(&self) -> Vec<(Instruction, u64)> {
        let ran = self
            .counts
            .iter()
            .filter(|(_, count)| count.load(Relaxed) > 0);
        ran.map(|(instruction, count)| (*instruction, count.swap(0, Relaxed)))
            .collect()
    }
}

/// Has QEMU call back each time that the instruction begins. Only for `Counter::instrument`'s helpers.
fn call_before<T>(instruction: Handle, callback: extern "C" fn(c_uint, &T), data: &'static T) {
    let (callback, data) = (callback as *const (), ptr::from_ref(data).cast());
    // SAFETY: `instrument` has the handle from QEMU, and the callback takes this very data.
    unsafe { qemu_plugin_register_vcpu_insn_exec_cb(instruction, callback, NO_REGISTERS, data) }
}

fn take_totals() -> [u64; 6] {
    [
        &INSTRUCTIONS,
        &THUNKS,
        &COPY_INSTRUCTIONS,
        &COPIED_BYTES,
        &SLOB_INSTRUCTIONS,
        &REFILL_INSTRUCTIONS,
    ]
    .map(|total| total.swap(0, Relaxed))
}

impl Instruction {
    fn bytes(&self) -> &[u8] {
        &self.bytes[..self.size]
    }

    /// Of x86, arm64, ARM or Thumb.
    fn is_nop(&self) -> bool {
        matches!(
            self.bytes(),
            [0x90] | [0x1f, 0x20, 0x03, 0xd5] | [0x00, 0xf0, 0x20, 0xe3] | [0x00, 0xbf]
        )
    }
}
